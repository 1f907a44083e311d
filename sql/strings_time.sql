-- Kernels on times agree with heap, around the changes of each kind of time zone.
\set ECHO none
\i sql/include/kernels.sql
SET timezone = UTC;

-- Vectors of near cross one change, and those of far sixty.
CREATE TABLE h USING heap AS
SELECT id, near, near AT TIME ZONE 'UTC' AS near_tz, far, far AT TIME ZONE 'UTC' AS far_tz, far::date AS day
FROM generate_series(1, 5000) id, LATERAL (SELECT
	(ARRAY['2018-03-09', '2018-03-30', '2018-10-05', '2018-11-02', '2018-02-16'])[1 + id / 1001]::timestamp
		+ id % 1001 * interval '5 minutes' AS near,
	CASE WHEN id % 50 <> 0 THEN timestamp '1990-01-01' + abs(hashint4(id)) % 1000000 * interval '15 minutes'
		+ id % 3 * interval '0.4 s' END AS far) v;
SET columnstore.tablet_rows = 1000;
CREATE TABLE t AS TABLE h;

CREATE FUNCTION in_zones(template text, VARIADIC arguments text[])
RETURNS TABLE (zone text, verdict text, count bigint, others text) LANGUAGE plpgsql AS $$
BEGIN
	FOREACH zone IN ARRAY '{UTC, America/New_York, America/Sao_Paulo, Australia/Lord_Howe, Asia/Kathmandu, Pacific/Apia}'::text[] LOOP
		PERFORM set_config('timezone', zone, true);
		RETURN QUERY SELECT zone, * FROM verdicts(template, VARIADIC arguments);
	END LOOP;
END $$;

SELECT * FROM in_zones('date_trunc(%1$L, near_tz), date_trunc(%1$L, far_tz), date_trunc(%1$L, far), date_trunc(%1$L, far_tz, ''Europe/London'')',
	'second', 'minute', 'hour', 'day', 'week', 'month', 'year');
SELECT * FROM in_zones('extract(%1$s FROM near_tz), extract(%1$s FROM far_tz), date_part(%1$L, far_tz), extract(%1$s FROM far)',
	'epoch', 'second', 'minute', 'hour', 'dow', 'week');

-- Only extract() knows this name for minutes.
SELECT * FROM verdicts('%s(''mm'', far)', 'date_part', 'date_trunc');

-- Apia skipped a day in 2011.
SELECT * FROM in_zones('%1$s_tz::date, %1$s_tz::time, %1$s_tz::timestamp, %1$s::timestamptz, %1$s::date::timestamptz, '
	'%1$s_tz + interval ''1 day -1 hour'', %1$s_tz - interval ''180 days'', to_char(%1$s_tz, ''YYYY-MM-DD Dy''), to_char(%1$s_tz, ''DD hh24'')',
	'near', 'far');
SELECT * FROM verdicts('near AT TIME ZONE %1$L, far AT TIME ZONE %1$L, far_tz AT TIME ZONE %1$L',
	'America/New_York', 'Europe/Dublin', 'PST', 'UTC+3', 'MSK', 'Nowhere');
SELECT * FROM verdicts('%s', 'near - far, near_tz - far_tz', 'near - far > ''10 years'', near - far <= far - near',
	'extract(epoch FROM far - near), date_part(''epoch'', far - near)',
	'to_timestamp(date_part(''epoch'', far) / 7)', 'date_bin(''7 hours'', far_tz, ''2001-01-01'')', 'extract(month FROM day)',
	'far + id * interval ''7 minutes'', far_tz - id % 99 * interval ''1 hour''', 'to_char(far_tz, ''HH12:MI am'')',
	'far + interval ''1 month''', 'to_timestamp(id * 1e15::float8)');

-- Rules repeat every 400 years beyond PostgreSQL's tables.
TRUNCATE h, t;
INSERT INTO h (id, far) SELECT id, timestamp '1800-01-01' + id * interval '73 days' FROM generate_series(1, 8000) id;
INSERT INTO t TABLE h;
SELECT * FROM verdicts('far AT TIME ZONE %L', 'America/New_York', 'Europe/Paris');
\set ECHO none
\i sql/include/end.sql
