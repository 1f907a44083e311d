-- Temporary and unlogged tables, and tablespaces
\set ECHO none
\i sql/include/begin.sql

CREATE TEMP TABLE scratch (id int PRIMARY KEY, n int);
INSERT INTO scratch SELECT g, g FROM generate_series(1, 450) g;
UPDATE scratch SET n = 0 WHERE id % 2 = 0;
DELETE FROM scratch WHERE id > 400;
CALL columnstore.compact('scratch');
VACUUM (ANALYZE) scratch;
SELECT * FROM layout('scratch');
SELECT count(*), sum(n) FROM scratch;
SELECT n FROM scratch WHERE id = 399;

CREATE TEMP TABLE emptied (id int PRIMARY KEY) ON COMMIT DELETE ROWS;
BEGIN;
INSERT INTO emptied SELECT generate_series(1, 250);
COMMIT;
BEGIN;
INSERT INTO emptied SELECT generate_series(1, 350);
SELECT count(*), max(id) FROM emptied;
CREATE TEMP TABLE dropped (id int) ON COMMIT DROP;
INSERT INTO dropped SELECT generate_series(1, 250);
COMMIT;
SELECT count(*), to_regclass('dropped') FROM emptied;

CREATE UNLOGGED TABLE t (id int PRIMARY KEY, note text);
INSERT INTO t SELECT g, 'row ' || g FROM generate_series(1, 450) g;
DELETE FROM t WHERE id % 10 = 0;
CREATE TABLE twin USING heap AS TABLE t;
ALTER TABLE t SET LOGGED;
SELECT relpersistence, differences('TABLE t', 'TABLE twin') FROM pg_class WHERE oid = 't'::regclass;
ALTER TABLE t SET UNLOGGED;
SELECT relpersistence, differences('TABLE t', 'TABLE twin') FROM pg_class WHERE oid = 't'::regclass;

-- A move takes marks and buffered rows along.
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_columnstore LOCATION '';
DELETE FROM t WHERE id < 50;
BEGIN;
INSERT INTO t SELECT generate_series(1001, 1250);
SAVEPOINT s;
ALTER TABLE t SET TABLESPACE regress_columnstore;
INSERT INTO t SELECT generate_series(2001, 2250);
ROLLBACK TO s;
INSERT INTO t SELECT generate_series(3001, 3250);
ALTER TABLE t SET TABLESPACE regress_columnstore;
INSERT INTO t SELECT generate_series(4001, 4250);
COMMIT;
SELECT id / 1000 AS load, count(*) FROM t GROUP BY 1 ORDER BY 1;
INSERT INTO t VALUES (3250);
ALTER TABLE t SET TABLESPACE pg_default;
SELECT count(*) FROM t;
DROP TABLESPACE regress_columnstore;

\set ECHO none
\i sql/include/end.sql
