-- by_type
SELECT type, count(*) FROM flat_events GROUP BY 1 ORDER BY 1;
-- one_country
SELECT count(*) FROM flat_events WHERE geo_country = 'CA';
-- slow_pages
SELECT count(*), max(load_ms) FROM flat_events WHERE load_ms > 1000;
-- load_by_browser
SELECT device_browser, avg(load_ms)::float8 FROM flat_events GROUP BY 1 ORDER BY 1;
-- daily_revenue
SELECT ts::date, order_currency, sum(order_total) FROM flat_events WHERE type = 'order' GROUP BY 1, 2 ORDER BY 1, 2;
-- users_by_plan
SELECT user_plan, count(DISTINCT user_id) FROM flat_events GROUP BY 1 ORDER BY 1;
-- top_pages
SELECT page_path, count(*) FROM flat_events WHERE user_verified GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- one_user
SELECT type, count(*) FROM flat_events WHERE user_id = 41234 GROUP BY 1 ORDER BY 1;
-- recent_errors
SELECT error_code, count(*) FROM flat_events WHERE seq > 1000100000 AND error_message LIKE '%reset%' GROUP BY 1 ORDER BY 1;
-- scroll_depth
SELECT avg(CASE WHEN type = 'scroll' THEN value::integer END)::float8 FROM flat_events;
-- top_searches
SELECT value, count(*) FROM flat_events WHERE type = 'search' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- has_campaign
SELECT utm_source, count(*) FROM flat_events WHERE utm_source IS NOT NULL GROUP BY 1 ORDER BY 1;
-- contains
SELECT count(*) FROM flat_events WHERE type = 'click' AND device_os = 'iOS';
-- jsonpath
SELECT count(*) FROM flat_events WHERE user_age >= 65 AND screen_w > 1500;
-- basket_sizes
SELECT nitems, count(*) FROM flat_events WHERE type = 'cart' GROUP BY 1 ORDER BY 1;
-- bought_one
SELECT count(DISTINCT event_id) FROM flat_items WHERE sku = 'SKU-100500';
-- best_sellers
SELECT sku, sum(quantity * price) FROM flat_items GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- by_region
SELECT region, count(*), avg(user_age)::float8 FROM flat_events JOIN countries ON code = geo_country GROUP BY 1 ORDER BY 1;
