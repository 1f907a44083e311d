-- A columnstore table and a heap with the same rows, and a way to compare queries on them.
\set ECHO none
CREATE SCHEMA query_heap;
CREATE SCHEMA query_columnstore;
SET search_path = query_columnstore;
SET timezone = 'UTC';

CREATE FUNCTION pg_temp.rows_of(first int, last int)
RETURNS TABLE (id int, ts timestamp, kind smallint, visitor bigint, page text, tag text, price numeric, load float8)
LANGUAGE sql AS $$
	SELECT i, timestamp '2026-01-01' + i * interval '1 minute', i % 7, (hashint4(i / 3) % 30000)::bigint * 1000003,
		'http://example.org/' || abs(hashint4(i) % 9000) || repeat('/x', i % 5),
		(ARRAY['red', 'green', 'blue', '', NULL])[1 + abs(hashint4(i + 1) % 5)],
		CASE WHEN i % 11 <> 0 THEN abs(hashint4(i + 2) % 100000) * 0.01 END,
		CASE WHEN i % 13 <> 0 THEN abs(hashint4(i + 3) % 4096) / 8.0 END
	FROM generate_series(first, last) i
$$;

-- Three tablets, some deleted rows and some rows in the log.
CREATE TABLE t USING columnstore WITH (autovacuum_enabled = off) AS SELECT * FROM pg_temp.rows_of(1, 50000);
INSERT INTO t SELECT * FROM pg_temp.rows_of(50001, 100000);
INSERT INTO t SELECT * FROM pg_temp.rows_of(100001, 150000);
INSERT INTO t SELECT * FROM pg_temp.rows_of(150001, 150020);
DELETE FROM t WHERE id > 140000 AND id % 100 = 0;
CREATE TABLE query_heap.t USING heap AS SELECT * FROM t;
ANALYZE t, query_heap.t;

CREATE FUNCTION pg_temp.answer(query text, schema text, OUT nrows bigint, OUT digest text) LANGUAGE plpgsql
SET search_path = '' AS $$
BEGIN
	PERFORM set_config('search_path', schema, true);
	EXECUTE format('CREATE TEMP TABLE answer AS SELECT q::text AS line FROM (%s) q', query);
	SELECT count(*), md5(string_agg(line, ',' ORDER BY line)) INTO nrows, digest FROM pg_temp.answer;
	DROP TABLE pg_temp.answer;
END $$;

-- The plan with its counters, less what depends on the machine, and spelled alike on every release.
CREATE FUNCTION pg_temp.explain(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, BUFFERS OFF) ' || query LOOP
		CONTINUE WHEN line ~ '^(Planning|Execution) Time|Sort Method';
		line := regexp_replace(line, 'kB: \d+', 'kB: N', 'g');
		line := regexp_replace(line, '(rows=\d+)\.00', '\1');
		RETURN NEXT replace(replace(line, ' (returns $0)', ''), '(InitPlan 1).col1', '$0');
	END LOOP;
END $$;

-- Runs a query alone and in parallel, with the default memory budget and a small one.
CREATE FUNCTION pg_temp.compare(query text) RETURNS text LANGUAGE plpgsql
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
SET max_parallel_workers_per_gather = 0 SET columnstore.memory_budget = '64MB' AS $$
DECLARE
	expected record := pg_temp.answer(query, 'query_heap');
	plan text := (SELECT string_agg(line, ' ') FROM pg_temp.explain(query) line);
BEGIN
	FOR variant IN 0..3 LOOP
		PERFORM set_config('max_parallel_workers_per_gather', (variant % 2 * 2)::text, true),
			set_config('columnstore.memory_budget', CASE WHEN variant < 2 THEN '64MB' ELSE '2MB' END, true);
		IF pg_temp.answer(query, 'query_columnstore') IS DISTINCT FROM expected THEN
			RETURN 'differs in variant ' || variant;
		END IF;
	END LOOP;
	RETURN format('%s rows as on heap, by %s%s', expected.nrows,
		(SELECT string_agg(m[1], ' ') FROM regexp_matches(plan, '(Columnstore\w+|\w*Aggregate|Unique|Seq Scan|Top-N)', 'g') m),
		(SELECT ', also in parallel' FROM pg_temp.explain(query) line WHERE line ~ 'Workers Launched: [1-9]' LIMIT 1));
END $$;

CREATE PROCEDURE pg_temp.clean_up() LANGUAGE sql SET client_min_messages = warning AS
	'DROP SCHEMA query_heap, query_columnstore CASCADE';
\pset tuples_only on
\pset format unaligned
\set ECHO all
