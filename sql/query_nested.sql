-- Paths, arrays and records in scans, aggregations and joins; and inverted indexes.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET max_parallel_workers_per_gather = 0;
CREATE TYPE spot AS (x int, name text);
CREATE DOMAIN document AS jsonb;
CREATE TABLE query_heap.e USING heap AS
SELECT id, kind,
	jsonb_strip_nulls(jsonb_build_object('n', id, 'tag', tag, 'price', price, 'big', CASE WHEN id = 7777 THEN 1e12 ELSE 1 END,
		'user', jsonb_build_object('id', visitor, 'ok', kind > 2),
		'mixed', CASE kind WHEN 1 THEN to_jsonb(tag) WHEN 2 THEN 'true' ELSE to_jsonb(id % 10) END,
		'items', CASE WHEN kind < 2 THEN jsonb_build_array(jsonb_build_object('sku', 'k' || id % 50, 'n', id % 3),
			jsonb_build_object('sku', 'k' || id % 51, 'n', 7)) END,
		'rare' || id, CASE WHEN id % 1000 = 0 THEN id END))::document AS doc,
	(ARRAY[tag, 'v' || id / 3, 'w' || id % 5])[1:id % 4] AS tags, ROW(id, tag)::spot AS spot
FROM t WHERE id <= 12000 ORDER BY id;
CREATE TABLE e (LIKE query_heap.e) USING columnstore WITH (autovacuum_enabled = off);
CREATE TABLE indexed (LIKE e) USING columnstore WITH (autovacuum_enabled = off);
SELECT columnstore.configure('indexed', inverted => ARRAY['kind', 'tags', $$doc->'items'$$, $$doc->>'tag'$$]);
SET columnstore.tablet_rows = 4096;
INSERT INTO e TABLE query_heap.e;
INSERT INTO indexed TABLE query_heap.e;
CALL columnstore.compact('e', major => true);
CALL columnstore.compact('indexed', major => true);
CREATE VIEW query_heap.indexed AS TABLE query_heap.e;
ANALYZE e, indexed, query_heap.e;

-- Paths prune like columns: through casts, operators, jsonpath and fields.
SELECT pg_temp.explain($$SELECT doc->'user'->>'id' FROM e WHERE (doc->>'n')::int BETWEEN 5000 AND 5010$$);
SELECT pg_temp.explain($$SELECT id FROM e WHERE doc['n']::float8 < 10.5 OR doc #>> '{n}' = '11000'$$);
SELECT pg_temp.explain($$SELECT id FROM e WHERE doc @> '{"n": 5000.0, "user": {}}'$$);
SELECT pg_temp.explain($$SELECT id FROM e WHERE doc @@ '$.n > 11990 && $.user.ok == true'$$);
SELECT pg_temp.explain($$SELECT id FROM e WHERE doc->'user' ? 'absent' OR 'zzz' = ANY (tags) OR cardinality(tags) > 3$$);
SELECT pg_temp.explain($$SELECT (spot).name FROM e WHERE (spot).x = 9$$);
SELECT pg_temp.explain($$SELECT id FROM e ORDER BY (doc->>'n')::int DESC LIMIT 3$$);
SELECT pg_temp.explain($$SELECT sum((doc->>'price')::numeric), max((doc->'n')::int), count(doc->>'tag'), sum((spot).x) FROM e$$);
SELECT pg_temp.explain($$SELECT count(*) FROM e JOIN (VALUES (5000), (5001)) v (n) ON n = (doc->>'n')::int$$);
SET plan_cache_mode = force_generic_plan;
PREPARE by_path (text[], int) AS SELECT count(*) FROM e WHERE (doc #>> $1)::int < $2;
SELECT pg_temp.explain($$EXECUTE by_path('{n}', 100)$$);
EXECUTE by_path('{items,1,n}', 8);
RESET plan_cache_mode;

-- What the chunks cannot answer is left to PostgreSQL's functions.
SELECT pg_temp.explain($$SELECT sum((doc->>'rare5000')::int) FROM e WHERE doc @? 'strict $.tag'$$);

SELECT pg_temp.compare($$SELECT doc->>'tag', doc->'user'->>'ok', sum((doc->>'price')::numeric(8,2)) FROM e GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT doc->>'mixed', doc->'tag', count(*), max(doc #>> '{items,-1,sku}'), min(tags[2]) FROM e GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT a.doc->>'tag', sum((b.doc->>'n')::int) FROM e a JOIN e b ON a.doc->'user'->>'id' = b.doc->'user'->>'id' GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT doc->'user', lag(doc->>'tag') OVER (ORDER BY id) FROM e WHERE doc ?| '{rare1000,items}'$$);
SELECT pg_temp.compare($$SELECT k, (SELECT count(doc->k) FROM e WHERE doc ? k OR tags && ARRAY[k]) FROM unnest('{tag,items,red,NULL}'::text[]) k$$);

-- A join's estimates come from a sample of the paths, and from the lengths of the arrays.
CREATE FUNCTION pg_temp.estimate(query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	RETURN round((plan->0->'Plan'->'Plan Rows')::numeric, -3);
END $$;
SELECT pg_temp.estimate($$SELECT FROM e JOIN t USING (id) WHERE doc @> '{"user": {"ok": true}}'$$);
SELECT pg_temp.estimate($$SELECT unnest(tags) FROM e$$);

-- A cast fails where heap's does, and only there.
SELECT count(*) FROM e WHERE (doc->>'big')::int > 5;
SELECT count(*) FROM e WHERE (doc->>'big')::int NOT IN (1, NULL);
SELECT count(*) FROM e WHERE (doc->>'big')::int <> ALL ('{}');
SELECT count(*) FROM e WHERE (doc->>'big')::int = 1 OR doc ? 'n';
SELECT count(*) FROM e WHERE (doc->>'price')::int < 0;
SELECT count(*) FROM e WHERE (doc->'mixed')::int = 11;
SELECT count(*) FROM e WHERE jsonb_array_length(doc->'user') = 11;
SELECT count(*) FROM e WHERE id <> 7777 AND (doc->>'big')::int > 5;
SELECT sum(CASE WHEN kind > 2 THEN (doc->>'mixed')::int END), sum((doc->>'mixed')::int) FILTER (WHERE kind > 2) FROM e;
SELECT id, (doc->>'big')::int FROM e WHERE id > 7770 AND (doc->>'big')::int = 1 LIMIT 2;
SELECT count(*) FROM e, jsonb_array_elements(doc->'user');
SELECT x FROM e, jsonb_array_elements(CASE WHEN id = 7 THEN doc->'items' ELSE doc END) x WHERE id > 6 LIMIT 1;

-- Elements stay in batches.
SELECT pg_temp.explain($$SELECT i->>'sku', sum((i->>'n')::int) FROM e, jsonb_array_elements(doc->'items') i WHERE i @> '{"n": 7}' GROUP BY 1$$);
SELECT pg_temp.explain($$SELECT unnest(tags), count(*) FROM e WHERE id < 100 GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT tag, n, count(*) FROM e LEFT JOIN unnest(tags) WITH ORDINALITY u(tag, n) ON true GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT x, count(*) FROM (SELECT jsonb_array_elements_text(doc->'items') x FROM e) s GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT a, b, count(*) FROM e, unnest(tags) a, unnest(tags) b WHERE a < b GROUP BY 1, 2$$);
CREATE TABLE query_heap.routes USING heap AS SELECT kind, array_agg(spot) AS spots FROM query_heap.e GROUP BY kind, id / 20;
CREATE TABLE routes USING columnstore AS TABLE query_heap.routes;
CALL columnstore.compact('routes');
SELECT pg_temp.explain($$SELECT s.name, sum(s.x) FROM routes, unnest(spots) s WHERE s.x > 5 GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT s.name, kind, n, sum(s.x) FROM routes LEFT JOIN unnest(spots) WITH ORDINALITY s (x, name, n) ON true GROUP BY 1, 2, 3$$);
SELECT pg_temp.compare($$SELECT DISTINCT upper(unnest(tags)) FROM e$$);
SELECT pg_temp.compare($$SELECT g, (SELECT count(x) FROM e, unnest(tags) x WHERE kind = g) FROM generate_series(1, 3) g$$);

-- Inverted indexes combine, and a count reads no vector.
SELECT pg_temp.explain($$SELECT id FROM indexed WHERE tags @> '{v1001}'$$);
SELECT pg_temp.explain($$SELECT count(*) FROM indexed WHERE kind IN (1, 2, 3) AND (tags && '{red,w1}' OR doc->>'tag' = 'blue')$$);
SELECT pg_temp.explain($$SELECT count(*) FROM indexed WHERE doc @> '{"items": [{"sku": "k7", "n": 1}]}'$$);
SELECT pg_temp.compare($$SELECT count(*) FROM indexed WHERE kind IN (1, 2, 3) AND (tags && '{red,w1}' OR doc->>'tag' = 'blue')$$);
SELECT pg_temp.compare($$SELECT id FROM indexed WHERE doc @> '{"items": [{"sku": "k7", "n": 1}]}'$$);
BEGIN;
DECLARE both_ways SCROLL CURSOR FOR SELECT id, tags[2] FROM indexed WHERE tags && '{v1,v2002}';
FETCH ALL both_ways;
FETCH BACKWARD ALL both_ways;
COMMIT;

-- Deleted rows, the log, a later column, and a sort key that leaves several ranges of a tablet.
SELECT columnstore.configure('indexed', order_by => 'kind');
CALL columnstore.compact('indexed', major => true);
SELECT pg_temp.compare($$SELECT count(*) FROM indexed WHERE kind IN (1, 2, 6)$$);
DROP VIEW query_heap.indexed;
ALTER TABLE query_heap.e RENAME TO indexed;
UPDATE indexed SET doc = doc || '{"tag": "blue"}' WHERE doc->>'tag' = 'red' AND (doc->>'n')::int % 100 = 0;
UPDATE query_heap.indexed SET doc = doc || '{"tag": "blue"}' WHERE doc->>'tag' = 'red' AND (doc->>'n')::int % 100 = 0;
ALTER TABLE indexed ADD later jsonb DEFAULT '{"a": [1]}';
ALTER TABLE query_heap.indexed ADD later jsonb DEFAULT '{"a": [1]}';
SELECT pg_temp.compare($$SELECT count(*) FROM indexed WHERE doc->>'tag' IN ('red', 'green')$$);
SELECT pg_temp.compare($$SELECT later->'a'->>0, count(*) FROM indexed WHERE doc->>'tag' = 'blue' AND later ? 'a' GROUP BY 1$$);

-- A policy sees the members that the query does not name.
CREATE ROLE regress_nested;
GRANT USAGE ON SCHEMA query_columnstore TO regress_nested;
GRANT SELECT ON e TO regress_nested;
ALTER TABLE e ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON e USING (doc->>'tag' = 'red' AND (doc->>'n')::int + 0 * random() < 30);
SET ROLE regress_nested;
SELECT array_agg(doc->'n') FROM e;
RESET ROLE;

CALL pg_temp.clean_up();
DROP ROLE regress_nested;
