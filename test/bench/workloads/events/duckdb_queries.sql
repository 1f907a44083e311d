-- users_by_plan
SELECT payload->>'$.user.plan', count(DISTINCT (payload->>'$.user.id')::integer) FROM events GROUP BY 1 ORDER BY 1;
-- recent_errors
SELECT (payload->>'$.error.code')::integer, count(*) FROM events WHERE (payload->>'seq')::bigint > 1000100000 AND (payload->>'$.error.message') LIKE '%reset%' GROUP BY 1 ORDER BY 1;
-- has_campaign
SELECT payload->>'$.utm.source', count(*) FROM events WHERE json_exists(payload, '$.utm') GROUP BY 1 ORDER BY 1;
-- contains
SELECT count(*) FROM events WHERE (payload->>'type') = 'click' AND (payload->>'$.device.os') = 'iOS';
-- jsonpath
SELECT count(*) FROM events WHERE (payload->>'$.user.age')::integer >= 65 AND (payload->>'$.device.screen.w')::integer > 1500;
-- basket_sizes
SELECT json_array_length(payload, '$.items'), count(*) FROM events WHERE (payload->>'type') = 'cart' GROUP BY 1 ORDER BY 1;
-- bought_one
SELECT count(*) FROM events WHERE list_contains(payload->>'$.items[*].sku', 'SKU-100500');
-- best_sellers
SELECT item->>'sku', sum((item->>'quantity')::integer * (item->>'price')::numeric(12,2)) FROM (SELECT unnest(payload->'$.items[*]') AS item FROM events) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
