-- A columnstore table and a heap with the same rows, and a way to see how a query on the first was answered.
\set ECHO none
CREATE SCHEMA plain;
CREATE SCHEMA rolled;
SET search_path = rolled;
SET timezone = 'UTC';
SET columnstore.tablet_rows = 2000;

CREATE FUNCTION pg_temp.rows_of(first int, last int)
RETURNS TABLE (id int, ts timestamp, site smallint, tag text, visitor bigint, price numeric, load float8)
LANGUAGE sql AS $$
	SELECT i, timestamp '2026-01-20' + i * interval '3 minutes', i % 5, (ARRAY['red', 'blue', NULL])[1 + abs(hashint4(i) % 3)],
		abs(hashint4(i / 3) % 700), CASE WHEN i % 11 <> 0 THEN abs(hashint4(i + 2) % 10000) * 0.01 END,
		CASE WHEN i % 13 <> 0 THEN abs(hashint4(i + 3) % 4096) / 8.0 END
	FROM generate_series(first, last) i
$$;

-- Runs a statement in both schemas.
CREATE PROCEDURE pg_temp.both(statement text) LANGUAGE plpgsql SET search_path = '' SET default_table_access_method = heap AS $$
BEGIN
	SET LOCAL search_path = plain;
	EXECUTE statement;
	SET LOCAL search_path = rolled;
	SET LOCAL default_table_access_method = columnstore;
	EXECUTE statement;
END $$;

CREATE FUNCTION pg_temp.answer(query text, schema text) RETURNS text[] LANGUAGE plpgsql SET search_path = '' AS $$
DECLARE
	line text;
	lines text[] := '{}';
BEGIN
	PERFORM set_config('search_path', schema || ', public', true);
	EXECUTE format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query) INTO lines;
	RETURN coalesce(lines, '{}');
EXCEPTION WHEN data_exception OR insufficient_privilege THEN
	RETURN ARRAY[SQLERRM];
END $$;

-- The rollups in a plan, the tablets that they answered for, and the tablets that were read.
CREATE FUNCTION pg_temp.how(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT json) ' || query INTO plan;
	RETURN coalesce(format('%s for %s tablets, read %s',
		(SELECT string_agg(DISTINCT name->>0, ' and ') FROM jsonb_path_query(plan, 'strict $.**.Rollup') name),
		(SELECT sum(n::int) FROM jsonb_path_query(plan, 'strict $.**."Tablets Answered by Rollup"') n),
		(SELECT sum(n::int) FROM jsonb_path_query(plan, 'strict $.**."Tablets Read"') n)) ||
		CASE WHEN plan @? 'strict $.**.Rollup' THEN '' END, 'no rollup');
EXCEPTION WHEN data_exception OR insufficient_privilege THEN
	RETURN SQLERRM;
END $$;

-- Compares a query with the heap's answer, alone and in parallel.
CREATE FUNCTION pg_temp.try(query text) RETURNS text LANGUAGE plpgsql
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
	expected text[] := pg_temp.answer(query, 'plain');
	how text := pg_temp.how(query);
BEGIN
	FOR nworkers IN 0..1 LOOP
		PERFORM set_config('max_parallel_workers_per_gather', nworkers::text, true);
		IF pg_temp.answer(query, 'rolled') <> expected THEN
			RETURN format('DIFFERS with %s workers: %s, not %s', nworkers, pg_temp.answer(query, 'rolled'), expected);
		END IF;
	END LOOP;
	RETURN format('%s rows as on heap: %s', cardinality(expected), how);
END $$;

CREATE PROCEDURE pg_temp.clean_up() LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
	ASSERT NOT EXISTS (SELECT FROM columnstore.tables t, columnstore.verify(t.table_name)
		WHERE t.table_name IN (SELECT oid FROM pg_class WHERE relnamespace = 'rolled'::regnamespace));
	DROP SCHEMA plain, rolled CASCADE;
END $$;

CALL pg_temp.both('CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT * FROM pg_temp.rows_of(1, 0)');
\pset tuples_only on
\pset format unaligned
\set ECHO all
