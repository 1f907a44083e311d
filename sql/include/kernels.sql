-- Compares expressions on a columnstore table t and a heap h, which have an id.  As keys of groups they run in batches.
\i sql/include/begin.sql
\set ECHO none
\i sql/include/collations.sql
SET columnstore.tablet_rows = 2000;
SET max_parallel_workers_per_gather = 0;
SET jit = off;
-- Plans must not depend on whether the tables have been analyzed yet.
SET enable_hashagg = off;
SET enable_sort = off;

CREATE FUNCTION digest(expression text, relation text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	digest text;
BEGIN
	EXECUTE format('WITH q AS MATERIALIZED (SELECT id, %1$s FROM %2$s GROUP BY id, %1$s)
		SELECT md5(string_agg(q::text, '','' ORDER BY id)) FROM q', expression, relation) INTO digest;
	RETURN digest;
EXCEPTION WHEN data_exception OR feature_not_supported THEN
	RETURN 'error: ' || SQLERRM;
END $$;

-- What computed an expression, or how it went wrong.
CREATE FUNCTION verdict(expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	expected text = digest(expression, 'h');
	plan text;
BEGIN
	IF digest(expression, 't') <> expected THEN
		RETURN 'DIFFERS';
	ELSIF expected LIKE 'error%' THEN
		RETURN expected;
	END IF;
	EXECUTE format('EXPLAIN (ANALYZE, FORMAT json) SELECT id, %1$s FROM t GROUP BY id, %1$s', expression) INTO plan;
	RETURN CASE WHEN plan NOT LIKE '%ColumnstoreAgg%' THEN 'NO BATCHES'
		WHEN plan LIKE '%No Kernel For%' THEN 'evaluator' ELSE 'kernel' END;
END $$;

-- The verdicts on a template filled with each argument, and the arguments of all but the usual one.
CREATE FUNCTION verdicts(template text, VARIADIC arguments text[])
RETURNS TABLE (verdict text, count bigint, arguments text) LANGUAGE sql AS $$
	SELECT v, count(*), CASE WHEN v <> 'kernel' THEN string_agg(a, '  ' ORDER BY n) END
	FROM unnest(arguments) WITH ORDINALITY u (a, n), verdict(format(template, a)) v GROUP BY v ORDER BY v
$$;
\pset format unaligned
\pset tuples_only on
\set ECHO all
