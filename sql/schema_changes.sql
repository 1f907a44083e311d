-- Adding, dropping, renaming and retyping columns
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int, gone float8, word varchar(10));
CREATE TABLE twin (LIKE t) USING heap;
CREATE PROCEDURE on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE replace(statement, '$t', 't');
	EXECUTE replace(statement, '$t', 'twin');
END $$;
CREATE FUNCTION same(query text DEFAULT 'TABLE $t') RETURNS boolean LANGUAGE sql AS
	$$SELECT differences(replace(query, '$t', 't'), replace(query, '$t', 'twin')) = 0$$;
CALL on_both($$INSERT INTO $t SELECT g, g, 'w' || g % 9 FROM generate_series(1, 450) g$$);

-- No rewrite is needed.  Rows on both sides of each change are in one buffer's transaction.
SELECT pg_relation_filenode('t') AS file \gset
BEGIN;
CALL on_both($$INSERT INTO $t SELECT g, g, 'x' FROM generate_series(1001, 1250) g$$);
CALL on_both($$ALTER TABLE $t ADD late int DEFAULT 7, ADD note text DEFAULT 'none', ADD empty date$$);
CALL on_both($$INSERT INTO $t SELECT g, g, 'y', NULL, NULL FROM generate_series(2001, 2250) g$$);
CALL on_both($$ALTER TABLE $t DROP gone, ALTER late SET DEFAULT 8, ALTER word TYPE text$$);
CALL on_both($$INSERT INTO $t SELECT g, 'longer than ten' FROM generate_series(3001, 3250) g$$);
CALL on_both($$ALTER TABLE $t RENAME note TO gone$$);
COMMIT;
SELECT pg_relation_filenode('t') = :file AS same_file, same(), same('SELECT r FROM $t r');
\set totals 'SELECT count(*), count(late), sum(late), min(late), max(gone), count(empty), count(*) FILTER (WHERE late = 7) FROM t'
:totals;
SELECT late, gone, count(*) FROM t WHERE late = 7 OR late IS NULL GROUP BY 1, 2 ORDER BY 1;
SELECT count(*) FROM t WHERE late > 7;
SELECT count(*) FROM t WHERE gone = 'none' AND id % 2 = 0;

-- Merges and rewrites keep the old default, and keep stored nulls apart from it.
CALL columnstore.compact('t');
:totals;
CALL columnstore.compact('t', major => true);
:totals;
VACUUM FULL t;
:totals;

-- A column that was rolled back leaves its number to one of another type.
BEGIN;
ALTER TABLE t ADD doomed bigint DEFAULT 1;
INSERT INTO t (id, doomed) SELECT g, g FROM generate_series(1, 450) g;
SELECT sum(doomed) FROM t;
ROLLBACK;
CALL on_both($$ALTER TABLE $t ADD heir text DEFAULT 'heir'$$);
SELECT same(), min(heir), count(*) FROM t WHERE heir LIKE 'h%';
CALL columnstore.compact('t', major => true);
SELECT same();

-- Rewrites read rows by the old descriptor.
CALL on_both($$UPDATE $t SET late = 9 WHERE id % 50 = 0$$);
CALL on_both($$ALTER TABLE $t ALTER id TYPE numeric USING id * 1.5, ALTER word TYPE int USING length(word), DROP empty$$);
CALL on_both($$ALTER TABLE $t ADD twice numeric GENERATED ALWAYS AS (id * 2) STORED$$);
SELECT same();
ALTER TABLE t ADD serial_number serial;
SELECT count(DISTINCT serial_number) FROM t;

-- A type or collation that changes without a rewrite orders the same bytes differently.
CREATE TABLE reordered AS
	SELECT g - 200 AS n, chr(65 + g % 2 * 32 + g / 20) COLLATE "C" AS word, timestamp '2020-01-01' + g * interval '1 hour' AS at
	FROM generate_series(1, 400) g;
SELECT pg_relation_filenode('reordered') AS file \gset
SET timezone = 'UTC';
\set ECHO none
\i sql/include/collations.sql
\set ECHO all
ALTER TABLE reordered ALTER n TYPE oid, ALTER word TYPE text COLLATE "en-x-icu", ALTER at TYPE timestamptz;
SELECT pg_relation_filenode('reordered') = :file AS same_file;
CREATE TABLE reordered_heap USING heap AS TABLE reordered;
\set words 'SELECT min(word), max(word), (SELECT count(*) FROM %1$s WHERE word < \'b\') FROM %1$s'
\set ordered 'SELECT min(n), max(n), (SELECT count(*) FROM reordered WHERE n > 150) AS above, (SELECT count(*) FROM reordered WHERE n = 4294967295) AS top, (SELECT count(*) FROM reordered WHERE at < \'2020-01-02 00:00+03\') AS first_day FROM reordered'
:ordered;
SELECT differences(format(:'words', 'reordered'), format(:'words', 'reordered_heap'));
SELECT n FROM reordered ORDER BY n DESC LIMIT 2;
SELECT n, count(*) FROM reordered GROUP BY n ORDER BY n DESC LIMIT 2;
CALL columnstore.compact('reordered', major => true);
:ordered;
SELECT differences(format(:'words', 'reordered'), format(:'words', 'reordered_heap'));

-- The last column goes.
ALTER TABLE reordered DROP n, DROP word, DROP at;
INSERT INTO reordered SELECT FROM generate_series(1, 250);
CALL columnstore.compact('reordered', major => true);
SELECT count(*), count(r), min(r::text) FROM reordered r;

-- A composite type gains and loses fields.
CREATE TYPE pair AS (a int, b text);
CREATE TABLE nested AS SELECT ROW(g, 'b' || g)::pair AS value FROM generate_series(1, 250) g;
INSERT INTO nested VALUES (ROW(251, 'log'));
ALTER TYPE pair ADD ATTRIBUTE c int, DROP ATTRIBUTE a;
SELECT value FROM nested ORDER BY (value).b DESC LIMIT 2;

\set ECHO none
\i sql/include/end.sql
