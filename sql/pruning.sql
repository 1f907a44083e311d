-- Comparisons that look unlike the column still skip tablets, and fetches are costed
\set ECHO none
\i sql/include/begin.sql

SET columnstore.tablet_rows = 1000;
SET max_parallel_workers_per_gather = 0;
CREATE DOMAIN code AS int CHECK (VALUE > 0);
CREATE DOMAIN label AS text;
CREATE TABLE t AS
	SELECT g::bigint AS big, g::smallint AS small, g::code AS code, to_char(g, 'FM00000')::varchar(5) AS name,
		to_char(g, 'FM00000')::char(7) AS padded, to_char(g, 'FM00000')::label AS label, g * 0.5 AS amount, date '2000-01-01' + g AS day
	FROM generate_series(1, 10000) g;

CREATE FUNCTION tablets_skipped(condition text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT * FROM t WHERE ' || condition INTO plan;
	RETURN (SELECT sum((item->'value')::int) FROM jsonb_path_query(plan, 'strict $.**.keyvalue()', silent => true) item
			WHERE item->>'key' ~ '^Tablets Skipped');
END $$;
SELECT condition, tablets_skipped(condition) FROM unnest(ARRAY[
	'big = 1500', 'small > 9500::bigint', 'code = 1500', 'code IN (1500, 7500)', '1500 >= code', 'name = ''01500''',
	'name IN (''01500'', ''07500'')', 'name LIKE ''015%''', 'padded = ''01500''', 'label = ''01500''', 'amount < 100',
	'day < timestamp ''2001-01-01 12:00''']) condition;

-- An index serves a few rows, and a scan serves many.
SET columnstore.tablet_rows = 100000;
CREATE TABLE scattered AS SELECT g * 7919 % 200003 AS key, md5(g::text) AS body FROM generate_series(1, 200000) g;
CREATE INDEX ON scattered (key);
ANALYZE scattered;
SELECT scans_of('SELECT max(body) FROM scattered WHERE key = 77') ~ 'Index' AS few,
	scans_of('SELECT max(body) FROM scattered WHERE key < 40000') ~ 'Index' AS many;

\set ECHO none
\i sql/include/end.sql
