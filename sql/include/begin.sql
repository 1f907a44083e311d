-- Starts a test in a schema of its own.  Tablets are small, so that a few hundred rows fill the log, a write
-- buffer and several tablets.
CREATE SCHEMA test;
SET search_path = test;
SET default_table_access_method = columnstore;
SET columnstore.tablet_rows = 100;

CREATE FUNCTION layout(relation regclass, OUT in_log boolean, OUT in_tablets boolean) LANGUAGE sql AS
	'SELECT log_rows > 0, tablets > 0 FROM columnstore.tables WHERE table_name = relation';

-- The kinds of scan in a query's plan.
CREATE FUNCTION scans_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	RETURN (SELECT string_agg(DISTINCT node->>0, ', ' ORDER BY node->>0)
			FROM jsonb_path_query(plan, 'strict $.**."Node Type"') node WHERE node->>0 ~ 'Scan|Gather');
END $$;

-- The number of rows that only one of two queries returns.
CREATE FUNCTION differences(a text, b text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	count bigint;
BEGIN
	EXECUTE format('WITH a AS (SELECT r::text FROM (%s) r), b AS (SELECT r::text FROM (%s) r)
		SELECT count(*) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a)) d', a, b) INTO count;
	RETURN count;
END $$;
\set ECHO all
