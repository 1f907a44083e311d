-- The views, verify() and compact(): what they show, whom they serve and what they refuse
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int, flag boolean, word text) WITH (autovacuum_enabled = off);
CREATE TABLE plain (id int) USING heap;
CREATE VIEW state AS SELECT live_rows, log_rows, dead_rows, tablets FROM columnstore.tables WHERE table_name = 't'::regclass;
TABLE state;
CALL columnstore.compact('t');
SELECT * FROM columnstore.verify('t');

SET columnstore.tablet_rows = 1000;
INSERT INTO t SELECT g, true, 'word ' || g % 3 FROM generate_series(1, 900) g;
DELETE FROM t WHERE id <= 100;
TABLE state;
CALL columnstore.compact('t');
TABLE state;
DELETE FROM t WHERE id <= 110;
CALL columnstore.compact('t');
TABLE state;
SELECT stored_rows, dead_rows, bytes > 0, compression_ratio > 1 FROM columnstore.tablets WHERE table_name = 't'::regclass;
SELECT column_name, type, encodings <> '', bytes < raw_bytes FROM columnstore.columns WHERE table_name = 't'::regclass ORDER BY 1;
CALL columnstore.compact('t', major => true);
TABLE state;

-- Small tablets are merged, and a second call finds nothing to do.
SELECT 'INSERT INTO t SELECT generate_series(1, 10)', 'CALL columnstore.compact(''t'')' FROM generate_series(1, 4) \gexec
SELECT live_rows, tablets < 5 AS merged FROM state;
SELECT array_agg(tablet_id ORDER BY tablet_id) AS ids FROM columnstore.tablets WHERE table_name = 't'::regclass \gset
CALL columnstore.compact('t');
SELECT array_agg(tablet_id ORDER BY tablet_id) = :'ids' FROM columnstore.tablets WHERE table_name = 't'::regclass;

CALL columnstore.compact('plain');
CALL columnstore.compact('state');
CALL columnstore.compact(1);
SELECT * FROM columnstore.verify('plain');
SELECT * FROM columnstore.verify(1);

-- Compaction does not roll back.
BEGIN;
CALL columnstore.compact('t');
ROLLBACK;
CREATE FUNCTION compact_inside() RETURNS void LANGUAGE plpgsql AS $$BEGIN CALL columnstore.compact('t'); END$$;
\set VERBOSITY terse
SELECT compact_inside();
\set VERBOSITY default
DO $$BEGIN INSERT INTO t VALUES (0); CALL columnstore.compact('t'); END$$;
SELECT * FROM layout('t');

CREATE ROLE regress_columnstore_user;
GRANT USAGE, CREATE ON SCHEMA test TO regress_columnstore_user;
INSERT INTO t VALUES (0);
SET ROLE regress_columnstore_user;
CREATE TABLE own (id int);
INSERT INTO own VALUES (1);
CALL columnstore.compact('t');
SELECT * FROM columnstore.verify('t');
SELECT * FROM columnstore.tablet_info('t');
CALL columnstore.compact();
SELECT table_name, log_rows FROM columnstore.tables WHERE table_name IN ('t'::regclass, 'own');
SELECT (SELECT count(*) FROM columnstore.tablets WHERE table_name = 't'::regclass) AS tablets,
	(SELECT count(*) FROM columnstore.columns WHERE table_name = 't'::regclass) AS columns;
RESET ROLE;
GRANT SELECT ON t TO regress_columnstore_user;
SET ROLE regress_columnstore_user;
SELECT table_name, log_rows FROM columnstore.tables WHERE table_name = 't'::regclass;
SELECT * FROM columnstore.verify('t');
CALL columnstore.compact('t');
RESET ROLE;
DROP OWNED BY regress_columnstore_user;
DROP ROLE regress_columnstore_user;

\set ECHO none
\i sql/include/end.sql
