-- columnstore.configure() and columnstore.reset()
CREATE SCHEMA options;
SET search_path = options;
SET default_table_access_method = columnstore;
CREATE VIEW shown AS
	SELECT table_name, order_by, bloom, compression, auto_compact
	FROM columnstore.tables JOIN pg_class c ON c.oid = table_name
	WHERE relnamespace = 'options'::regnamespace ORDER BY relname;

CREATE TABLE t (site int, "Seen ""at""" timestamptz, body text, doc jsonb, off bool, n numeric);
TABLE shown;
SELECT columnstore.configure('t', order_by => ' SITE asc,"Seen ""at""" Desc ', bloom => 'body, site off, "off"',
							 compression => 'fast, doc zstd', auto_compact => false);
TABLE shown;

-- What is shown can be set again, and an option that is not named stays.
SELECT columnstore.configure('t', order_by, bloom, compression) FROM shown;
TABLE shown;
SELECT columnstore.configure('t', bloom => 'off');
TABLE shown;

-- An error changes nothing.
SELECT columnstore.configure('t', order_by => 'nothing');
SELECT columnstore.configure('t', order_by => 'ctid');
SELECT columnstore.configure('t', order_by => 'doc');
SELECT columnstore.configure('t', order_by => 'site, site DESC');
SELECT columnstore.configure('t', order_by => 'site DESC NULLS LAST');
SELECT columnstore.configure('t', order_by => 'site upward');
SELECT columnstore.configure('t', order_by => 'site,');
SELECT columnstore.configure('t', order_by => '"site');
SELECT columnstore.configure('t', order_by => 'lower(body)');
SELECT columnstore.configure('t', order_by => 'site, body, off, n, "Seen ""at"""');
SELECT columnstore.configure('t', order_by => 'n', bloom => 'nothing');
SELECT columnstore.configure('t', bloom => 'on, off');
SELECT columnstore.configure('t', bloom => 'body perhaps');
SELECT columnstore.configure('t', compression => 'gzip');
SELECT columnstore.configure(NULL, order_by => 'n');
SELECT columnstore.configure('shown', order_by => 'bloom');
SELECT columnstore.reset('t', 'bloom', 'colour');
SECURITY LABEL FOR columnstore ON TABLE t IS 'bloom=perhaps';
SECURITY LABEL FOR columnstore ON SCHEMA options IS 'bloom=on';
CREATE ROLE regress_stranger;
GRANT USAGE ON SCHEMA options TO regress_stranger;
GRANT ALL ON t TO regress_stranger;
SET ROLE regress_stranger;
SELECT columnstore.configure('t', order_by => 'n');
SELECT columnstore.reset('t');
RESET ROLE;
DROP OWNED BY regress_stranger;
DROP ROLE regress_stranger;
BEGIN READ ONLY;
SELECT columnstore.configure('t', order_by => 'n');
ROLLBACK;
BEGIN;
SELECT columnstore.configure('t', order_by => 'n');
SELECT order_by FROM shown;
ROLLBACK;
TABLE shown;

-- Options follow renames and rewrites.
INSERT INTO t (site) VALUES (2), (1);
ALTER TABLE t RENAME "Seen ""at""" TO at;
ALTER TABLE t RENAME TO events;
ALTER TABLE events ALTER site TYPE bigint;
VACUUM FULL events;
TRUNCATE events;
ALTER TABLE events SET ACCESS METHOD heap;
SELECT columnstore.configure('events', order_by => 'n');
ALTER TABLE events SET ACCESS METHOD columnstore;
TABLE shown;

-- A column leaves the key when it is dropped or can no longer be sorted.
SELECT columnstore.configure('events', order_by => 'site, n, at DESC');
ALTER TABLE events DROP site, ALTER n TYPE jsonb USING to_jsonb(n);
TABLE shown;

SELECT columnstore.reset('events', 'order_by', 'auto_compact');
TABLE shown;
SELECT columnstore.reset('events');
TABLE shown;
SELECT count(*) FROM pg_seclabel WHERE objoid = 'events'::regclass;
DROP TABLE events;

-- They decide how tablets are written.
CREATE TABLE packed (id int, plain text, squeezed text, usual text, kind int);
SELECT columnstore.configure('packed', bloom => 'off, kind', compression => 'plain none, squeezed zstd');
INSERT INTO packed SELECT i, s, s, s, i % 1000 FROM generate_series(1, 5000) i, concat('street number ', i) s;
CALL columnstore.compact('packed', major => true);
SELECT column_name, encodings, bloom_bytes > 0 AS has_bloom FROM columnstore.columns WHERE table_name = 'packed'::regclass;
SELECT count(*) FROM packed WHERE plain = squeezed AND squeezed = usual AND kind = 7;
DROP TABLE packed;

-- Partitions take each option from the nearest level that has it, by the names of columns.
CREATE TABLE top (a int, b text, c date) PARTITION BY RANGE (a);
CREATE TABLE early PARTITION OF top FOR VALUES FROM (0) TO (10);
SELECT columnstore.configure('top', order_by => 'c DESC, b', bloom => 'b', auto_compact => false);
CREATE TABLE middle (c date, gone int, b text, a int) PARTITION BY RANGE (a);
ALTER TABLE middle DROP gone;
CREATE TABLE deep1 PARTITION OF middle FOR VALUES FROM (10) TO (20);
CREATE TABLE deep2 PARTITION OF middle FOR VALUES FROM (20) TO (30);
TABLE shown;
ALTER TABLE top ATTACH PARTITION middle FOR VALUES FROM (10) TO (30);
TABLE shown;
SELECT columnstore.configure('middle', order_by => 'a', compression => 'zstd');
SELECT columnstore.configure('deep2', order_by => '', bloom => '', auto_compact => true);
TABLE shown;
SELECT columnstore.reset('middle');
ALTER TABLE top DETACH PARTITION early;
TABLE shown;

SET client_min_messages = warning;
DROP SCHEMA options CASCADE;
