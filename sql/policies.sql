-- What each policy does to rows, beside the same done to a heap table by hand.
CREATE SCHEMA policies;
SET search_path = policies;
SET default_table_access_method = columnstore;
SET client_min_messages = warning;
SET columnstore.tablet_rows = 1000;
CREATE FUNCTION differences(a regclass, b regclass, OUT rows bigint, OUT differences bigint, OUT problems bigint)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT (SELECT count(*) FROM %1$s), count(*), (SELECT count(*) FROM columnstore.verify(%1$L))
		FROM ((TABLE %1$s EXCEPT ALL TABLE %2$s) UNION ALL (TABLE %2$s EXCEPT ALL TABLE %1$s)) d', a, b)
		INTO rows, differences, problems;
END $$;
-- Rows are whole days and a half old, so that none is near a cutoff.
CREATE FUNCTION ago(days int) RETURNS timestamptz STABLE RETURN now() - (days * 24 + 12) * interval '1 hour';

-- ttl: whole tablets, parts of tablets and the log.  A row without a time stays.
CREATE TABLE t (id int PRIMARY KEY, ts timestamptz, body text);
INSERT INTO t SELECT i, CASE WHEN i <> 1500 THEN ago(100 - i / 100) END, 'row ' || i FROM generate_series(1, 6000) i;
CALL columnstore.compact('t', major => true);
INSERT INTO t VALUES (-1, ago(200)), (-2, ago(1)), (-3, '-infinity'), (-4, 'infinity');
DELETE FROM t WHERE id = 7;
CREATE TABLE t_heap USING heap AS SELECT * FROM t WHERE ts < now() - interval '65 days' IS NOT TRUE;
SELECT columnstore.configure('t', time_column => 'ts', ttl => interval '65 days');
SELECT * FROM columnstore.preview('t');
SELECT count(*) FROM t;
CALL columnstore.compact('t');
SELECT * FROM differences('t', 't_heap');
SELECT * FROM columnstore.preview('t');
SELECT tablets, dead_rows, needs_compaction FROM columnstore.tables WHERE table_name = 't'::regclass;
-- The index has let go of the keys.
INSERT INTO t VALUES (1, ago(0));
SET enable_seqscan = off;
SELECT id FROM t WHERE id IN (1, 2, 1500, 3599, 3600) ORDER BY id;
RESET enable_seqscan;
DROP TABLE t, t_heap;

-- Dates, in a sorted run, and a time column that is newer than the tablets.
CREATE TABLE t (id int, day date);
SELECT columnstore.configure('t', order_by => 'day', time_column => 'day', ttl => '10 days');
INSERT INTO t SELECT i, current_date - i % 5 * 4 FROM generate_series(1, 5000) i;
CALL columnstore.compact('t', major => true);
SELECT current_date - day AS age, count(*) FROM t GROUP BY 1 ORDER BY 1;
ALTER TABLE t ADD seen timestamp DEFAULT '2000-01-01';
INSERT INTO t VALUES (0, NULL, localtimestamp);
SELECT columnstore.configure('t', time_column => 'seen');
CALL columnstore.compact('t');
SELECT id FROM t;
DROP TABLE t;

-- keep_latest: 1.0 and 1.00 are one key and so are nulls, a null time is the oldest, and of equal times the later row wins.
CREATE TABLE t (id int, site numeric, device text, ts timestamptz);
INSERT INTO t SELECT i, CASE i % 3 WHEN 0 THEN 1.0 WHEN 1 THEN 1.00 END, 'd' || i % 101,
	ago(nullif(i % 7, 0)) FROM generate_series(1, 3000) i;
CREATE VIEW ranked AS
	SELECT *, row_number() OVER (PARTITION BY site, device ORDER BY ts DESC NULLS LAST, id DESC) FROM t;
CREATE TABLE three USING heap AS SELECT id, site, device, ts FROM ranked WHERE row_number <= 3;
CREATE TABLE one USING heap AS SELECT id, site, device, ts FROM ranked WHERE row_number = 1;
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'site, device', keep_versions => 3);
SELECT * FROM columnstore.preview('t');
CALL columnstore.compact('t');
SELECT * FROM differences('t', 'three');
SELECT columnstore.reset('t', 'keep_versions');
CALL columnstore.compact('t');
SELECT * FROM differences('t', 'one');
INSERT INTO t VALUES (-1, NULL, 'd5', ago(0)), (-2, 1, 'd5', ago(50));
CALL columnstore.compact('t');
SELECT id FROM t WHERE id < 0 OR (site IS NULL AND device = 'd5');
DROP TABLE t, three, one CASCADE;

-- After the first run only the keys of new rows compete, whatever their type.
CREATE TYPE pair AS (a int, b text);
CREATE TYPE colour AS ENUM ('red', 'green', 'blue');
CREATE TABLE t (ts date, small int2, big int8, word varchar, padded char(8), id uuid, colour colour, flag bool,
				ratio float4, amount numeric, pair pair, cash money, bytes bytea);
CREATE VIEW sample AS
	SELECT date '2000-01-01' + i AS ts, k - 700 AS small, k * -1e12 AS big, 'w' || k AS word, k::text AS padded,
		md5(k::text)::uuid AS id, (enum_range(NULL::colour))[k % 3 + 1], k % 2 = 0 AS flag, k / 4.0 AS ratio, round(k, i % 3), (k, 'p')::pair AS pair,
		k::money AS cash, int4send(k)
	FROM generate_series(1, 3100) i, mod(i * 7, 1500) k;
CREATE PROCEDURE add(first int, last int) BEGIN ATOMIC
	INSERT INTO t SELECT * FROM sample WHERE ts - '2000-01-01' BETWEEN first AND last;
END;
CREATE TABLE outcomes (key text, rows bigint, keys bigint) USING heap;
\set ECHO none
SELECT unnest(ARRAY['TRUNCATE t', format($$DO 'BEGIN PERFORM columnstore.configure(''t'', time_column => ''ts'', keep_latest => ''%s''); END'$$, key),
	'CALL add(1, 3000)', $$CALL columnstore.compact('t')$$, 'CALL add(3001, 3100)', $$CALL columnstore.compact('t')$$,
	format('INSERT INTO outcomes SELECT %L, count(*), count(DISTINCT (%1$s)) FROM t', key)])
FROM unnest('{small, big, word, padded, id, colour, flag, ratio, amount, pair, cash, bytes, "flag, word"}'::text[]) key \gexec
\set ECHO all
TABLE outcomes;
DROP TABLE t CASCADE;

-- compact_query: rows that are old enough become hours, and later rows join their hour.
CREATE TABLE t (ts timestamptz, gone int, campaign int, n int CHECK (n > 0), cost numeric(10, 2),
				twice int GENERATED ALWAYS AS (2 * n) STORED);
ALTER TABLE t DROP gone;
CREATE INDEX ON t (campaign);
INSERT INTO t SELECT date_trunc('day', ago(i % 4 * 2)) + i * interval '1 second', i % 3, 1 + i % 5, i * 0.01
	FROM generate_series(1, 10000) i;
CREATE TABLE raw USING heap AS TABLE t;
CREATE VIEW wanted AS
	SELECT date_trunc('hour', ts) AS ts, campaign, sum(n) AS n, sum(cost) AS cost, sum(twice) AS twice
	FROM raw WHERE ts < ago(2) + interval '14 hours' GROUP BY 1, 2
	UNION ALL SELECT * FROM raw WHERE ts >= ago(2) + interval '14 hours';
SELECT columnstore.configure('t', time_column => 'ts', compact_after => '1 day 20 hours',
	compact_query => $$SELECT date_trunc('hour', ts), campaign, sum(n), sum(cost) FROM rows GROUP BY 1, 2$$);
SELECT * FROM columnstore.preview('t');
CALL columnstore.compact('t');
SELECT * FROM differences('t', 'wanted');
CREATE TABLE places USING heap AS SELECT ctid AS place FROM t;
CREATE VIEW moved AS SELECT count(*) AS moved FROM t WHERE ctid NOT IN (TABLE places);
WITH late AS (INSERT INTO t VALUES (date_trunc('day', ago(4)) + interval '10 min', 1, 7, 0.5) RETURNING *)
	INSERT INTO raw TABLE late;
SELECT * FROM columnstore.preview('t');
CALL columnstore.compact('t');
SELECT * FROM differences('t', 'wanted'), moved;
-- A rewrite forgets which rows were done.  They come out as they are, and stay where they are.
VACUUM FULL t;
TRUNCATE places;
INSERT INTO places SELECT ctid FROM t;
CALL columnstore.compact('t');
SELECT * FROM differences('t', 'wanted'), moved;
SELECT needs_compaction FROM columnstore.tables WHERE table_name = 't'::regclass;
SET enable_seqscan = off;
SELECT (SELECT sum(n) FROM t WHERE campaign = 1) = (SELECT sum(n) FROM raw WHERE campaign = 1) AS index_agrees;
RESET enable_seqscan;
DROP TABLE t, raw, places CASCADE;

-- Rows that were too young for one run, in tablets, are due in the next.  Some have no bucket, and one is wider than a page.
CREATE TABLE t (ts timestamptz, paid date, note text, n int);
INSERT INTO t SELECT ago(i % 2 * 3), CASE WHEN i % 3 > 0 THEN date '2001-01-01' + i % 5 END, 'a', 1 FROM generate_series(1, 3000) i;
SELECT columnstore.configure('t', time_column => 'ts', compact_after => '3 days',
	compact_query => 'SELECT max(ts), paid, max(note), sum(n) FROM rows GROUP BY paid');
CALL columnstore.compact('t');
SELECT count(*), sum(n) FROM t;
INSERT INTO t VALUES (ago(9), NULL, repeat('z', 20000), 1);
CALL columnstore.compact('t');
SELECT count(*), sum(n), max(n) FILTER (WHERE length(note) = 20000) FROM t;
SELECT FROM columnstore.configure('t', compact_after => '1 hour');
CALL columnstore.compact('t');
SELECT paid - date '2001-01-01' AS day, length(note), n FROM t ORDER BY 1;
DROP TABLE t;

-- Filters, queries over all rows, and duplicates.
CREATE TABLE t (kind text, n int);
INSERT INTO t VALUES ('debug', 1), ('a', 1), ('a', 1), ('b', 2), (NULL, 3);
SELECT columnstore.configure('t', compact_query => $$SELECT * FROM rows WHERE kind IS DISTINCT FROM 'debug';$$);
CALL columnstore.compact('t');
SELECT ctid, * FROM t ORDER BY 1;
SELECT columnstore.configure('t', compact_query => 'SELECT DISTINCT * FROM rows');
SELECT * FROM columnstore.preview('t');
SELECT columnstore.configure('t', compact_query => $$
	WITH kept AS (SELECT * FROM rows WHERE kind = 'b')
	SELECT kind, sum(n) FROM rows WHERE kind IS DISTINCT FROM 'b' GROUP BY 1 UNION ALL TABLE kept$$);
ALTER TABLE t RENAME kind TO "Sort of";
CALL columnstore.compact('t');
INSERT INTO t VALUES ('a', 10), ('b', 10);
CALL columnstore.compact('t');
SELECT * FROM t ORDER BY 1, 2;
SELECT columnstore.configure('t', compact_query => compact_query) FROM columnstore.policies WHERE table_name = 't'::regclass;
SELECT * FROM columnstore.preview('t');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE false');
CALL columnstore.compact('t');
SELECT count(*) FROM t;
DROP TABLE t;

-- Policies keep to the time zone in which they were set, and literals keep their meaning.
CREATE TABLE t (ts timestamptz, n int);
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
INSERT INTO t VALUES ('01/02/2020 08:00', 1), ('01/02/2020 20:00', 2), ('31/01/2020 23:00', 4);
SELECT columnstore.configure('t', compact_query => $$SELECT date_trunc('day', ts), sum(n) FROM rows
	WHERE ts <> '31/01/2020 23:00' GROUP BY 1$$);
SET TimeZone = 'America/Lima';
SET DateStyle = 'ISO, MDY';
CALL columnstore.compact('t');
SELECT ts AT TIME ZONE 'UTC' AS utc, n FROM t ORDER BY 1;
SELECT columnstore.configure('t', time_zone => 'UTC');
CALL columnstore.compact('t');
SELECT ts AT TIME ZONE 'UTC' AS utc, n FROM t ORDER BY 1;
DROP TABLE t;
CREATE TABLE t (ts timestamp, hours int);
INSERT INTO t SELECT localtimestamp - h * interval '1 hour', h FROM generate_series(0, 9) h;
SELECT columnstore.configure('t', time_column => 'ts', ttl => '90 minutes');
RESET TimeZone;
RESET DateStyle;
CALL columnstore.compact('t');
SELECT hours, time_zone FROM t, columnstore.policies WHERE table_name = 't'::regclass ORDER BY 1;
DROP TABLE t;

-- A temporary table, from a procedure that is serializable by default.
CREATE TEMP TABLE brief AS SELECT ago(i % 2 * 9) AS ts, 1 AS n FROM generate_series(1, 3000) i;
SELECT columnstore.configure('brief', time_column => 'ts', ttl => '5 days', compact_query => 'SELECT ts, sum(n) FROM rows GROUP BY 1');
SET default_transaction_isolation = serializable;
DO $$BEGIN PERFORM FROM brief; CALL columnstore.compact('brief'); ASSERT current_setting('transaction_isolation') = 'serializable'; END$$;
RESET default_transaction_isolation;
SELECT n FROM brief;
DROP TABLE brief;

-- Partitions, with their columns in other orders.  A key's rows compete across them.
CREATE TABLE t (ts timestamptz, device int, n bigint) PARTITION BY RANGE (n);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (100);
CREATE TABLE t2 (n bigint, device int, ts timestamptz);
ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (100) TO (200);
SELECT columnstore.configure('t', time_column => 'ts', ttl => '30 days', keep_latest => 'device');
CREATE TABLE t3 PARTITION OF t FOR VALUES FROM (200) TO (300);
CREATE TABLE exempt PARTITION OF t FOR VALUES FROM (300) TO (400);
SELECT columnstore.configure('exempt', time_column => '');
INSERT INTO t VALUES (ago(3), 1, 1), (ago(2), 1, 101), (ago(1), 1, 201), (ago(1), 2, 2), (ago(2), 2, 102),
	(ago(40), 3, 3), (ago(41), 3, 103), (ago(50), 1, 301);
SELECT table_name, time_column, ttl, keep_latest FROM columnstore.policies ORDER BY table_name::text;
SELECT * FROM columnstore.preview('t');
CALL columnstore.compact('t');
SELECT device, n FROM t ORDER BY n;
SELECT columnstore.reset('t');
INSERT INTO t VALUES (ago(1), 2, 5), (ago(1), 2, 110), (ago(1), 1, 210);
SELECT columnstore.configure('t', compact_query => 'SELECT max(ts), device, max(n) FROM rows GROUP BY device');
CALL columnstore.compact('t');
SELECT device, n FROM t ORDER BY n;
DROP TABLE t;

-- cold_after: old tablets are rewritten once, smaller, also inside a sorted run.
SET columnstore.tablet_rows = 5000;
CREATE TABLE t (id int, ts timestamptz, url text, n int, price numeric, ratio float8, tags text[]);
INSERT INTO t SELECT i, ago(40 - i / 500), 'https://example.org/' || md5((i % 1500)::text) || '/' || i % 7,
	CASE WHEN i % 9 > 0 THEN (i % 50) * (i % 3) END, i % 100 * 0.25, sqrt(i % 300), ARRAY['t' || i % 5]
	FROM generate_series(1, 20000) i;
CREATE TABLE t_heap USING heap AS TABLE t;
CREATE TABLE sorted (LIKE t);
SELECT columnstore.configure('sorted', order_by => 'ts');
INSERT INTO sorted TABLE t;
CALL columnstore.compact('t', major => true);
CALL columnstore.compact('sorted', major => true);
CREATE VIEW sizes AS
	SELECT table_name, compacted_rows, (SELECT sum(bytes) FROM columnstore.tablet_info(table_name)) AS bytes
	FROM columnstore.tables WHERE table_name IN ('t', 'sorted');
CREATE TABLE before USING heap AS TABLE sizes;
CREATE VIEW cooled AS
	SELECT table_name, s.compacted_rows - b.compacted_rows AS rewritten, s.bytes < 0.8 * b.bytes AS is_smaller
	FROM sizes s JOIN before b USING (table_name) ORDER BY table_name::text;
SELECT columnstore.configure(table_name, time_column => 'ts', cold_after => '15 days') FROM before;
SELECT * FROM columnstore.preview('t');
CALL columnstore.compact('t');
CALL columnstore.compact('sorted');
TABLE cooled;
SELECT * FROM differences('t', 't_heap') UNION ALL SELECT * FROM differences('sorted', 't_heap');
TRUNCATE before;
INSERT INTO before TABLE sizes;
CALL columnstore.compact('t', major => true);
CALL columnstore.compact('sorted', major => true);
TABLE cooled;

DROP SCHEMA policies CASCADE;
