-- by_type
SELECT payload->>'type', count(*) FROM events GROUP BY 1 ORDER BY 1;
-- one_country
SELECT count(*) FROM events WHERE (payload->'geo'->>'country') = 'CA';
-- slow_pages
SELECT count(*), max((payload->'page'->>'load_ms')::integer) FROM events WHERE (payload->'page'->>'load_ms')::integer > 1000;
-- load_by_browser
SELECT payload->'device'->>'browser', avg((payload->'page'->>'load_ms')::integer)::float8 FROM events GROUP BY 1 ORDER BY 1;
-- daily_revenue
SELECT ts::date, payload->'order'->>'currency', sum((payload->'order'->>'total')::numeric(12,2)) FROM events WHERE (payload->>'type') = 'order' GROUP BY 1, 2 ORDER BY 1, 2;
-- users_by_plan
SELECT payload#>>'{user,plan}', count(DISTINCT (payload#>>'{user,id}')::integer) FROM events GROUP BY 1 ORDER BY 1;
-- top_pages
SELECT payload->'page'->>'path', count(*) FROM events WHERE (payload->'user'->'verified')::boolean GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- one_user
SELECT payload->>'type', count(*) FROM events WHERE (payload->'user'->>'id')::integer = 41234 GROUP BY 1 ORDER BY 1;
-- recent_errors
SELECT (payload['error']['code'])::integer, count(*) FROM events WHERE (payload->>'seq')::bigint > 1000100000 AND (payload->'error'->>'message') LIKE '%reset%' GROUP BY 1 ORDER BY 1;
-- scroll_depth
SELECT avg(CASE WHEN (payload->>'type') = 'scroll' THEN (payload->>'value')::integer END)::float8 FROM events;
-- top_searches
SELECT payload->>'value', count(*) FROM events WHERE (payload->>'type') = 'search' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- has_campaign
SELECT payload->'utm'->>'source', count(*) FROM events WHERE payload ? 'utm' GROUP BY 1 ORDER BY 1;
-- contains
SELECT count(*) FROM events WHERE payload @> '{"type": "click", "device": {"os": "iOS"}}';
-- jsonpath
SELECT count(*) FROM events WHERE payload @@ '$.user.age >= 65 && $.device.screen.w > 1500';
-- basket_sizes
SELECT jsonb_array_length(payload->'items'), count(*) FROM events WHERE (payload->>'type') = 'cart' GROUP BY 1 ORDER BY 1;
-- bought_one
SELECT count(*) FROM events WHERE payload @> '{"items": [{"sku": "SKU-100500"}]}';
-- best_sellers
SELECT item->>'sku', sum((item->>'quantity')::integer * (item->>'price')::numeric(12,2)) FROM events, jsonb_array_elements(payload->'items') item GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- by_region
SELECT region, count(*), avg((payload->'user'->>'age')::integer)::float8 FROM events JOIN countries ON code = (payload->'geo'->>'country') GROUP BY 1 ORDER BY 1;
