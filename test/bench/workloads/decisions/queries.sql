-- below_usual
SELECT count(*), sum(i.price) FROM items i JOIN products p USING (product_id) WHERE p.brand = 'Brand 23' AND i.quantity < (SELECT 0.3 * avg(j.quantity) + 0.0001234 FROM items j WHERE j.product_id = p.product_id);
-- cheapest_vendor
SELECT p.name, v.name, i.price FROM products p JOIN items i USING (product_id) JOIN vendors v USING (vendor_id) WHERE p.category = 'Category 120' AND i.price = (SELECT min(j.price) FROM items j JOIN vendors w USING (vendor_id) WHERE j.product_id = p.product_id AND w.country_id < 20) ORDER BY 3 DESC, 1, 2 LIMIT 50;
-- last_order_column
SELECT c.customer_id, (SELECT max(o.ordered_on) FROM orders o WHERE o.customer_id = c.customer_id), (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id AND o.channel = 'web') FROM customers c WHERE c.credit > 9900 ORDER BY 1;
-- above_overall
SELECT segment, count(*), sum(credit) FROM customers c WHERE credit > (SELECT avg(credit) FROM customers WHERE credit > 0) AND NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id AND o.channel = 'phone') GROUP BY 1 ORDER BY 1;
-- large_shares
SELECT vendor_id, sum(price * quantity) FROM items WHERE carrier = 'sea' GROUP BY 1 HAVING sum(price * quantity) > (SELECT sum(price * quantity) * 0.0002 FROM items WHERE carrier = 'sea') ORDER BY 2 DESC, 1;
-- only_late_vendor
SELECT v.name, count(*) FROM vendors v JOIN items a USING (vendor_id) WHERE v.country_id = 7 AND a.shipped_on > a.promised_on AND EXISTS (SELECT 1 FROM items b WHERE b.order_id = a.order_id AND b.vendor_id <> a.vendor_id) AND NOT EXISTS (SELECT 1 FROM items c WHERE c.order_id = a.order_id AND c.vendor_id <> a.vendor_id AND c.shipped_on > c.promised_on) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50;
-- came_back
SELECT o.channel, count(*) FROM orders o WHERE o.ordered_on BETWEEN DATE '2024-01-01' AND DATE '2024-03-31' AND EXISTS (SELECT 1 FROM orders n WHERE n.customer_id = o.customer_id AND n.ordered_on > o.ordered_on AND n.ordered_on <= o.ordered_on + 30) GROUP BY 1 ORDER BY 1;
-- never_returned
SELECT brand, count(*) FROM products WHERE product_id NOT IN (SELECT product_id FROM items WHERE returned) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- not_by_air
SELECT channel, count(*) FROM orders WHERE order_id NOT IN (SELECT order_id FROM items WHERE carrier = 'air') GROUP BY 1 ORDER BY 1;
-- top_vendor
WITH revenue AS (SELECT vendor_id, sum(price * (1 - discount)) AS total FROM items WHERE shipped_on >= DATE '2024-01-01' AND shipped_on < DATE '2024-04-01' GROUP BY 1) SELECT v.name, total FROM vendors v JOIN revenue USING (vendor_id) WHERE total = (SELECT max(total) FROM revenue);
-- year_over_year
WITH yearly AS (SELECT o.customer_id, extract(year FROM o.ordered_on)::int AS year, sum(i.price) AS spent FROM orders o JOIN items i USING (order_id) WHERE o.ordered_on >= DATE '2024-01-01' AND o.ordered_on < DATE '2026-01-01' GROUP BY 1, 2) SELECT count(*), sum(b.spent - a.spent) FROM yearly a JOIN yearly b ON a.customer_id = b.customer_id AND a.year = 2024 AND b.year = 2025 WHERE b.spent > a.spent;
-- bought_together
SELECT p.category, q.category, count(*) FROM items a JOIN items b ON a.order_id = b.order_id AND a.position < b.position JOIN products p ON p.product_id = a.product_id JOIN products q ON q.product_id = b.product_id WHERE p.brand = 'Brand 5' GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 20;
-- next_item
SELECT a.carrier, b.carrier, count(*), avg(b.shipped_on - a.shipped_on) FROM items a JOIN items b ON b.order_id = a.order_id AND b.position = a.position + 1 GROUP BY 1, 2 ORDER BY 1, 2;
-- market_share
SELECT extract(year FROM o.ordered_on), sum(CASE WHEN m.country = 'Country 3' THEN i.price ELSE 0 END), sum(i.price) FROM products p, vendors v, items i, orders o, customers c, countries n, countries m, countries hub WHERE p.product_id = i.product_id AND v.vendor_id = i.vendor_id AND i.order_id = o.order_id AND o.customer_id = c.customer_id AND c.country_id = n.country_id AND v.country_id = m.country_id AND hub.country_id = n.country_id % 7 AND hub.continent <> 'Oceania' AND n.continent = 'America' AND p.category = 'Category 2' GROUP BY 1 ORDER BY 1;
-- trade_lanes
SELECT m.country, n.country, extract(year FROM i.shipped_on), sum(i.price * (1 - i.discount)) FROM vendors v, items i, orders o, customers c, countries m, countries n WHERE v.vendor_id = i.vendor_id AND o.order_id = i.order_id AND c.customer_id = o.customer_id AND v.country_id = m.country_id AND c.country_id = n.country_id AND ((m.country = 'Country 1' AND n.country = 'Country 2') OR (m.country = 'Country 2' AND n.country = 'Country 1')) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- skewed_pairs
SELECT v.country_id, count(*), max(c.credit) FROM customers c JOIN vendors v USING (country_id) WHERE c.segment = 'government' AND c.credit > 9000 AND v.vendor_id % 4 = 0 GROUP BY 1 ORDER BY 1;
-- heavy_customers
SELECT a.channel, b.channel, count(*) FROM orders a JOIN orders b USING (customer_id) WHERE a.ordered_on >= DATE '2026-03-01' AND b.ordered_on < a.ordered_on GROUP BY 1, 2 ORDER BY 1, 2;
-- by_text_key
SELECT s.category, count(*), sum(p.cost - s.usual) FROM products p JOIN (SELECT brand, category, min(cost) AS usual FROM products GROUP BY 1, 2) s USING (brand, category) JOIN items i USING (product_id) WHERE i.discount > 0.05 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;
-- both_channels
SELECT count(*), count(w.customer_id), count(s.customer_id), sum(coalesce(w.n, 0) - coalesce(s.n, 0)) FROM (SELECT customer_id, count(*) AS n FROM orders WHERE channel = 'web' GROUP BY 1) w FULL JOIN (SELECT customer_id, count(*) AS n FROM orders WHERE channel = 'store' GROUP BY 1) s ON w.customer_id = s.customer_id;
-- best_per_country
SELECT country, name, sales FROM (SELECT n.country, v.name, sum(i.price) AS sales, rank() OVER (PARTITION BY n.country ORDER BY sum(i.price) DESC) AS place FROM items i JOIN vendors v USING (vendor_id) JOIN countries n USING (country_id) WHERE i.product_id IN (SELECT product_id FROM products WHERE name LIKE 'coral%') GROUP BY 1, 2) ranked WHERE place <= 2 ORDER BY 1, 3 DESC, 2;
