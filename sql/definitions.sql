-- Stored definitions, by way of the option "inverted".  policies.sql has those that are queries.
CREATE SCHEMA definitions;
SET search_path = definitions;
SET default_table_access_method = columnstore;
CREATE VIEW shown AS
	SELECT table_name, o.inverted, needs_compaction
	FROM columnstore.tables t JOIN pg_class c ON c.oid = table_name, columnstore.definition_info(table_name) o
	WHERE relnamespace = 'definitions'::regnamespace ORDER BY relname;

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE t (id int, "Tag's" text[], country varchar(2), payload jsonb, mood mood);
SELECT columnstore.configure('t', inverted => ARRAY['"Tag''s"', 'COUNTRY -- two letters', $$payload->'a'->>'b,''c'$$,
													$$payload #> '{d,e}'$$, $$payload['f']$$, 'mood']);
TABLE shown;
SELECT columnstore.configure('t', inverted => inverted) FROM shown;
TABLE shown;

-- An error changes nothing.
\set VERBOSITY terse
SELECT columnstore.configure('t', inverted => ARRAY[item]) FROM (VALUES ('nothing')) v (item);
SELECT columnstore.configure('t', inverted => '{ctid}');
SELECT columnstore.configure('t', inverted => '{rows}');
SELECT columnstore.configure('t', inverted => '{*}');
SELECT columnstore.configure('t', inverted => '{NULL}');
SELECT columnstore.configure('t', inverted => '{"id, country"}');
SELECT columnstore.configure('t', inverted => '{lower(country)}');
SELECT columnstore.configure('t', inverted => '{payload->0}');
SELECT columnstore.configure('t', inverted => '{payload->country}');
SELECT columnstore.configure('t', inverted => ARRAY[$$country->'a'$$]);
SELECT columnstore.configure('t', inverted => ARRAY['payload' || repeat($$->'a'$$, 13)]);
SELECT columnstore.configure('t', inverted => '{random()}');
SELECT columnstore.configure('t', inverted => '{"(SELECT id FROM t)"}');
SELECT columnstore.configure('t', inverted => '{"id; DROP TABLE t; SELECT 1"}');
SELECT columnstore.configure('t', inverted => '{"id FROM rows UNION SELECT id"}');
SELECT columnstore.configure('t', inverted => '{"DISTINCT id"}');
SELECT columnstore.configure('t', inverted => '{"id INTO other"}');
SELECT columnstore.configure('t', inverted => ARRAY[repeat(' ', 2000000) || 'id']);
SECURITY LABEL FOR columnstore ON TABLE t IS 'inverted=''SELECT id';
SECURITY LABEL FOR columnstore ON TABLE t IS 'rollup=''SELECT 1''';
\set VERBOSITY default

-- A session that has not loaded the library swaps two names, and cannot drop what is needed.
\c
ALTER TABLE definitions.t RENAME country TO spare;
ALTER TABLE definitions.t RENAME id TO country;
ALTER TABLE definitions.t RENAME spare TO id;
\c
SET session_replication_role = replica;
DROP TYPE definitions.mood CASCADE;
\c
SET search_path = definitions;
SET default_table_access_method = columnstore;
ALTER TABLE t DROP id;
ALTER TABLE t DROP country;
ALTER TABLE t ALTER payload TYPE text;
ALTER TABLE t ALTER id TYPE text;
VACUUM FULL t;
TABLE shown;
DO $$BEGIN ALTER TABLE t DROP id; EXCEPTION WHEN dependent_objects_still_exist THEN END$$;
SELECT columnstore.reset('t');
SELECT count(*) FROM pg_seclabel WHERE objoid = 't'::regclass;
ALTER TABLE t DROP id;
DROP TABLE t;

-- A tablet is rewritten once if it lacks an index.  In a sorted run it keeps its place and its dead rows.
SET columnstore.tablet_rows = 1000;
CREATE TABLE plain (id int PRIMARY KEY, tag text);
CREATE TABLE sorted (LIKE plain INCLUDING ALL);
SELECT columnstore.configure('sorted', order_by => 'tag');
INSERT INTO plain SELECT i, 'tag ' || i % 77 FROM generate_series(1, 3000) i;
INSERT INTO sorted TABLE plain;
CALL columnstore.compact('plain', major => true);
CALL columnstore.compact('sorted', major => true);
DELETE FROM plain WHERE id % 100 = 0;
DELETE FROM sorted WHERE id % 100 = 0;
CREATE VIEW written AS
	SELECT table_name, compacted_rows FROM columnstore.tables WHERE table_name IN ('plain', 'sorted')
	ORDER BY table_name::text;
TABLE written;
SELECT columnstore.configure(name, inverted => '{tag}') FROM unnest('{plain,sorted}'::regclass[]) name;
CALL columnstore.compact('plain');
CALL columnstore.compact('sorted');
TABLE written;
ALTER TABLE plain RENAME tag TO label;
CALL columnstore.compact('plain');
CALL columnstore.compact('sorted');
TABLE written;
SELECT * FROM columnstore.verify('sorted');
SELECT count(*) FROM (TABLE plain INTERSECT ALL TABLE sorted) same;
SELECT * FROM sorted WHERE id IN (99, 100, 101) ORDER BY id;
DROP TABLE plain, sorted CASCADE;

-- Unless a new column's default makes it too large for one tablet.
SET columnstore.tablet_rows = 2000;
CREATE TABLE sorted (id int);
SELECT columnstore.configure('sorted', order_by => 'id');
INSERT INTO sorted SELECT generate_series(1, 1500);
CALL columnstore.compact('sorted', major => true);
ALTER TABLE sorted ADD filler text DEFAULT repeat('x', 100000);
SELECT columnstore.configure('sorted', inverted => '{id}');
CALL columnstore.compact('sorted');
SELECT stored_rows, raw_bytes / 1024 / 1024 AS mb FROM columnstore.tablets WHERE table_name = 'sorted'::regclass ORDER BY 1;
SELECT count(*), sum(id), min(length(filler)) FROM sorted;
DROP TABLE sorted;

-- Partitions follow by the names of columns, unless they have their own.
CREATE TABLE top (a int, b text, c jsonb) PARTITION BY LIST (a);
SELECT columnstore.configure('top', inverted => ARRAY['b', $$c->'k'$$]);
\c
ALTER TABLE definitions.top RENAME b TO name;
\c
ALTER TABLE definitions.top DROP name;
SET search_path = definitions;
SET default_table_access_method = columnstore;
CREATE TABLE one (c jsonb, gone int, name text, a int);
ALTER TABLE one DROP gone;
ALTER TABLE top ATTACH PARTITION one FOR VALUES IN (1);
CREATE TABLE two PARTITION OF top FOR VALUES IN (2);
CREATE TABLE three PARTITION OF top FOR VALUES IN (3);
SELECT columnstore.configure('two', inverted => '{a}');
SELECT columnstore.configure('three', inverted => '{}');
ALTER TABLE top RENAME c TO doc;
TABLE shown;
ALTER TABLE top DETACH PARTITION one;
TABLE shown;

-- Composite types are needed like others.  So are an array's element type, and names with quotes.
CREATE TYPE pair AS (a int, b int);
CREATE TYPE colour AS ENUM ('red');
CREATE FUNCTION "it's"(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1;
CREATE FUNCTION "5"" disk"(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1;
CREATE TABLE t (n int);
SELECT columnstore.configure('t', compact_query => $$SELECT "it's"("5"" disk"(n)) FROM rows
	WHERE (n, n)::pair IS NOT NULL AND n < cardinality('{red}'::colour[])$$);
\set VERBOSITY terse
DROP TYPE pair;
ALTER TYPE pair RENAME TO couple;
DROP TYPE colour;
DROP FUNCTION "it's";
DROP FUNCTION "5"" disk";
\set VERBOSITY default
ALTER TYPE pair RENAME ATTRIBUTE a TO c;
DROP TABLE t;
DROP TYPE pair, colour;

-- A table may go together with the type of a column that it needs.
CREATE TABLE moods (mood mood);
SELECT columnstore.configure('moods', inverted => '{mood}');
SET client_min_messages = warning;
DROP SCHEMA definitions CASCADE;
