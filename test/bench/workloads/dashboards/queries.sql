-- monthly_revenue
SELECT date_trunc('month', created_at), sum(subtotal - coalesce(discount, 0)) FROM sales WHERE status <> 'cancelled' GROUP BY 1 ORDER BY 1;
-- weekly_by_channel
SELECT CAST(date_trunc('week', created_at + INTERVAL '1 day') AS date) - 1, channel, count(*) FROM sales WHERE created_at >= DATE '2026-01-01' GROUP BY 1, 2 ORDER BY 1, 2;
-- weekday_heatmap
SELECT CAST(extract(dow FROM created_at) AS integer) + 1, CAST(extract(hour FROM created_at) AS integer), count(*), avg(quantity) FROM sales GROUP BY 1, 2 ORDER BY 1, 2;
-- binned_subtotal
SELECT floor(subtotal / 25.0) * 25.0, count(*) FROM sales GROUP BY 1 ORDER BY 1;
-- filter_values
SELECT DISTINCT city FROM sales WHERE city IS NOT NULL ORDER BY 1 LIMIT 1000;
-- search_box
SELECT product FROM sales WHERE lower(product) LIKE '%wick mar%' GROUP BY 1 ORDER BY 1 LIMIT 100;
-- monthly_customers
SELECT date_trunc('month', created_at), count(DISTINCT customer) FROM sales GROUP BY 1 ORDER BY 1;
-- return_share
SELECT category, sum(CASE WHEN status = 'returned' THEN 1.0 ELSE 0.0 END) / count(*), avg(rating) FROM sales GROUP BY 1 ORDER BY 1;
-- pivot_table
SELECT country, channel, GROUPING(country, channel), sum(subtotal), count(*) FROM sales GROUP BY CUBE (country, channel) ORDER BY 3, 1, 2;
-- rollup_by_year
SELECT extract(year FROM created_at), category, status, sum(quantity) FROM sales GROUP BY ROLLUP (1, 2, 3) ORDER BY 1 NULLS LAST, 2 NULLS LAST, 3 NULLS LAST;
-- cumulative_sales
SELECT day, sum(total) OVER (ORDER BY day) FROM (SELECT CAST(created_at AS date) AS day, sum(subtotal) AS total FROM sales GROUP BY 1) AS daily ORDER BY 1;
-- best_customers
SELECT email, count(*), sum(subtotal), max(created_at) FROM sales GROUP BY 1 HAVING count(*) >= 5 ORDER BY 3 DESC, 1 LIMIT 50;
-- cohorts
SELECT date_trunc('quarter', first_order), count(*), avg(orders) FROM (SELECT min(created_at) AS first_order, count(*) AS orders FROM sales GROUP BY customer) AS customers GROUP BY 1 ORDER BY 1;
-- mail_domains
SELECT substring(email, position('@' IN email) + 1), count(*) FROM sales WHERE is_gift GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- days_to_ship
SELECT country, avg(extract(epoch FROM shipped_at - created_at) / 86400) FROM sales WHERE shipped_at IS NOT NULL GROUP BY 1 ORDER BY 1;
-- column_profile
SELECT count(coupon), count(DISTINCT coupon), count(DISTINCT product), min(subtotal), max(subtotal), stddev_pop(quantity) FROM sales;
-- top_series
SELECT date_trunc('month', created_at), product, sum(subtotal) FROM sales WHERE product IN (SELECT product FROM sales GROUP BY 1 ORDER BY sum(subtotal) DESC, 1 LIMIT 5) GROUP BY 1, 2 ORDER BY 1, 2;
-- table_page
SELECT id, created_at, email, product, subtotal FROM sales WHERE country IN ('BA', 'CA') AND coupon IS NOT NULL ORDER BY subtotal DESC, id LIMIT 100 OFFSET 400;
-- size_classes
SELECT CASE WHEN subtotal < 10 THEN 'small' WHEN subtotal < 100 THEN 'medium' ELSE 'large' END, coalesce(coupon, 'none'), count(*) FROM sales GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 30;
-- request_rate
SELECT floor(extract(epoch FROM time) / 300) * 300, count(*) FROM requests GROUP BY 1 ORDER BY 1;
-- cpu_by_host
SELECT floor(extract(epoch FROM time) / 3600) * 3600, host, avg(cpu) FROM requests WHERE time BETWEEN '2026-09-05 00:00:00' AND '2026-09-06 00:00:00' AND host IN ('node-001.prod', 'node-017.prod', 'node-120.prod') GROUP BY 1, 2 ORDER BY 1, 2;
-- error_rate
SELECT date_trunc('hour', time), service, 100.0 * count(*) FILTER (WHERE status >= 500) / count(*) FROM requests GROUP BY 1, 2 ORDER BY 1, 2;
-- latency_percentiles
SELECT date_trunc('hour', time), percentile_cont(0.5) WITHIN GROUP (ORDER BY duration_ms), percentile_cont(0.99) WITHIN GROUP (ORDER BY duration_ms) FROM requests GROUP BY 1 ORDER BY 1;
-- latency_box_plot
SELECT service, percentile_disc(ARRAY[0.25, 0.5, 0.75]) WITHIN GROUP (ORDER BY bytes), mode() WITHIN GROUP (ORDER BY status) FROM requests WHERE method = 'POST' GROUP BY 1 ORDER BY 1;
-- latest_per_host
SELECT DISTINCT ON (host) host, time, cpu FROM requests WHERE cpu IS NOT NULL ORDER BY host, time DESC;
-- status_classes
SELECT method || ' ' || CAST(status - status % 100 AS text), count(*), sum(bytes) FROM requests GROUP BY 1 ORDER BY 1;
-- slow_paths
SELECT path, count(*), avg(duration_ms), max(duration_ms) FROM requests GROUP BY 1 HAVING count(*) > 20 ORDER BY 3 DESC, 1 LIMIT 25;
-- log_panel
SELECT time, host, message FROM requests WHERE message ILIKE '%timeout%' ORDER BY time DESC, host, message LIMIT 200;
-- one_trace
SELECT time, service, path, duration_ms FROM requests WHERE trace_id = 'e10adc3949ba59ab' ORDER BY 1, 2;
-- traces_per_day
SELECT CAST(time AS date), count(DISTINCT trace_id), count(DISTINCT host) FROM requests WHERE status <> 304 GROUP BY 1 ORDER BY 1;
