-- Pruning, filters and top-N.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET max_parallel_workers_per_gather = 0;

-- Tablets and zones are skipped for constants, lists, other types and stable expressions.
SELECT pg_temp.explain($$SELECT id FROM t WHERE id BETWEEN 60000 AND 60010$$);
SELECT pg_temp.explain($$SELECT id FROM t WHERE id IN (5, 70000::bigint)$$);
SELECT pg_temp.explain($$SELECT id FROM t WHERE ts >= date '2026-04-15'$$);
SELECT pg_temp.explain($$SELECT id FROM t WHERE ts > now() + interval '500 years'$$);
SELECT pg_temp.explain($$SELECT id FROM t WHERE page = 'http://example.org/5000/none'$$);
SELECT pg_temp.explain($$SELECT id FROM t WHERE id = (SELECT 77)$$);

-- An expression without a kernel is named.
SELECT pg_temp.explain($$SELECT id FROM t WHERE id < 100 AND md5(tag) LIKE 'b%'$$);

SELECT pg_temp.compare($$SELECT * FROM t WHERE tag <> '' AND load > 511 AND kind IN (1, 2)$$);
SELECT pg_temp.compare($$SELECT id FROM t WHERE price IS NULL AND (tag = 'red' OR page LIKE '%/77/%')$$);
SELECT pg_temp.compare($$SELECT g, (SELECT sum(price) FROM t WHERE id BETWEEN g AND g + 9) FROM generate_series(1, 150020, 15001) g$$);

-- A row that LIMIT never reaches raises no error.
SELECT id FROM t WHERE 100 / (id - 500) < 1 LIMIT 2;
SELECT count(*) FROM t WHERE 100 / (id - 500) < 1;

-- The running bound of a top-N skips what cannot enter.
SELECT pg_temp.explain($$SELECT * FROM t ORDER BY ts LIMIT 3$$);
SELECT pg_temp.compare($$SELECT * FROM t ORDER BY price DESC, id LIMIT 10 OFFSET 5$$);
SELECT pg_temp.compare($$SELECT * FROM t WHERE tag = 'red' ORDER BY load DESC NULLS LAST, page, id LIMIT 100$$);
SELECT pg_temp.compare($$SELECT id FROM t ORDER BY kind, price NULLS FIRST, load DESC, id DESC LIMIT 2500$$);
SELECT pg_temp.compare($$SELECT id FROM t ORDER BY page DESC, id LIMIT 7$$);

-- UPDATE and DELETE prune too.
BEGIN;
SELECT pg_temp.explain($$UPDATE t SET kind = 9 WHERE id = 60000$$);
SELECT pg_temp.explain($$DELETE FROM t WHERE id < 10$$);
ROLLBACK;

-- An UPDATE fetches a vector's rows together, but not once it turns out to want few of them.
BEGIN;
SELECT pg_temp.explain($$UPDATE t SET kind = 9 WHERE id < 5000 AND kind = 1$$);
SELECT pg_temp.explain($$UPDATE t SET kind = 9 WHERE id BETWEEN 10241 AND 20000 AND id % 100 + random() < 1$$);
ROLLBACK;

-- A table of a few rows is changed without batches.
CREATE TEMP TABLE few USING columnstore AS SELECT generate_series(1, 10) AS id;
ANALYZE few;
EXPLAIN (COSTS OFF) DELETE FROM few WHERE id = 1;

SET columnstore.vectorize = off;
EXPLAIN (COSTS OFF) SELECT count(*) FROM t WHERE id = 1;

CALL pg_temp.clean_up();
