-- Sort keys: sorted runs, searches by key, ordered scans and lookup joins.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET columnstore.autocompact = off;
SET max_parallel_workers_per_gather = 0;
SET columnstore.tablet_rows = 20000;
CREATE PROCEDURE pg_temp.on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE replace(statement, 'TWIN', 'query_heap.t');
	EXECUTE replace(statement, 'TWIN', 'query_columnstore.t');
END $$;

-- Is a query's order that of heap, row for row?
CREATE FUNCTION pg_temp.same_order(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
	same bool;
BEGIN
	EXECUTE format('SELECT ARRAY(SELECT q::text FROM (%s) q) = ARRAY(SELECT q::text FROM (%s) q)',
		replace(query, 'TWIN', 'query_heap.t'), replace(query, 'TWIN', 'query_columnstore.t')) INTO same;
	RETURN same;
END $$;

-- Compaction sorts what was loaded before, and no row changes its id.
CREATE INDEX ON t (id);
CREATE TEMP TABLE ids AS SELECT id, ctid AS tid, xmin::text AS inserter FROM t;
SELECT columnstore.configure('t', order_by => 'kind, ts DESC');
CALL columnstore.compact('t');
SELECT count(*) FROM t JOIN ids USING (id) WHERE t.ctid = tid AND t.xmin::text = inserter;
SELECT count(*) FROM columnstore.verify('t');

-- A prefix of the key is searched for, in the run and in the log.
CALL pg_temp.on_both('INSERT INTO TWIN SELECT * FROM pg_temp.rows_of(200001, 200700)');
SELECT pg_temp.explain($$SELECT sum(price) FROM t WHERE kind = 3 AND ts = '2026-01-08 00:03'$$);
SELECT pg_temp.explain($$SELECT sum(price) FROM t WHERE kind IN (1, 6) AND ts BETWEEN '2026-02-01' AND '2026-02-02'$$);
SELECT pg_temp.explain($$SELECT sum(price) FROM t WHERE kind > 100$$);
SELECT pg_temp.explain($$SELECT ts FROM t WHERE kind = 2 ORDER BY ts DESC LIMIT 10$$);
SELECT line FROM pg_temp.explain($$SELECT count(*) FROM (VALUES (1, timestamp '2026-01-01 00:01'), (2, '2026-01-01 00:09')) v (kind, ts) JOIN t USING (kind, ts)$$) line
	WHERE line !~ 'Filter';

-- Marks, a second run, a load that aborts and nulls in the key.
CALL pg_temp.on_both('UPDATE TWIN SET kind = NULL WHERE id % 101 = 0');
CALL pg_temp.on_both('UPDATE TWIN SET ts = NULL WHERE id % 103 = 0');
CALL pg_temp.on_both('DELETE FROM TWIN WHERE id % 17 = 0');
BEGIN;
INSERT INTO t SELECT * FROM pg_temp.rows_of(1, 5000);
ROLLBACK;
CREATE TEMP VIEW comparisons AS
	SELECT condition, pg_temp.compare('SELECT * FROM t WHERE ' || condition)
	FROM unnest(ARRAY[$$kind = 3 AND ts > '2026-04-01'$$, $$kind = 0 AND ts <= date '2026-01-03'$$, $$kind IN (6, NULL, 1, 1) AND ts < '2026-01-02'$$,
		'kind BETWEEN 5 AND 9 AND id < 3000', 'kind IS NULL', 'kind = 4 AND ts IS NULL', 'kind < 0', 'id IN (5, 17, 101, 200005)']) condition;
TABLE comparisons;

-- The largest run is read in order, either way, and the other rows are merged in.
ANALYZE t;
EXPLAIN (COSTS OFF) SELECT kind, ts FROM t ORDER BY kind, ts DESC;
EXPLAIN (COSTS OFF) SELECT ts FROM t WHERE kind = 2 ORDER BY ts;
SELECT pg_temp.same_order('SELECT kind, ts FROM TWIN ORDER BY kind, ts DESC'),
	pg_temp.same_order('SELECT kind, ts FROM TWIN ORDER BY kind DESC, ts'),
	pg_temp.same_order('SELECT ts FROM TWIN WHERE kind = 2 ORDER BY ts'),
	pg_temp.same_order('SELECT ts FROM TWIN WHERE kind = 2 ORDER BY ts DESC NULLS LAST');

CALL columnstore.compact('t', major => true);
TABLE comparisons;
SELECT count(*) FROM columnstore.verify('t');
SELECT count(*), sum(dead_rows) FROM columnstore.tablets WHERE table_name = 't'::regclass;

-- Strings with a long common prefix, numerics and floats as keys.
SELECT columnstore.configure('t', order_by => 'page DESC, price');
CALL columnstore.compact('t');
CALL pg_temp.on_both('INSERT INTO TWIN SELECT * FROM pg_temp.rows_of(300001, 300900)');
SELECT pg_temp.explain($$SELECT id FROM t WHERE page = 'http://example.org/5000/x'$$);
SELECT pg_temp.compare($$SELECT * FROM t WHERE page IN ('http://example.org/5000/x', 'http://example.org/8999', '') AND price > 100$$);
SELECT pg_temp.compare($$SELECT * FROM t WHERE page LIKE 'http://example.org/77%'$$);
CALL pg_temp.on_both($$UPDATE TWIN SET price = 'NaN', load = CASE WHEN id % 2 = 0 THEN '-0' ELSE 'NaN' END::float8 WHERE id % 997 = 0$$);
SELECT columnstore.configure('t', order_by => 'price');
CALL columnstore.compact('t');
SELECT pg_temp.compare($$SELECT * FROM t WHERE price IN (12.5, 'NaN', 0.00001)$$);
SELECT pg_temp.compare($$SELECT * FROM t WHERE price > 999.985$$);
SELECT columnstore.configure('t', order_by => 'load DESC');
CALL columnstore.compact('t');
SELECT pg_temp.compare($$SELECT * FROM t WHERE load IN (0, 'NaN')$$);
SELECT count(*) FROM columnstore.verify('t');

-- Without its key a table keeps its runs until they are rewritten.
SELECT columnstore.configure('t', order_by => '');
CALL pg_temp.on_both('DELETE FROM TWIN WHERE load > 200');
CALL columnstore.compact('t');
SELECT pg_temp.compare($$SELECT * FROM t WHERE id % 3 = 0$$);
SELECT count(*) FROM columnstore.verify('t');

DROP VIEW comparisons;
CALL pg_temp.clean_up();
