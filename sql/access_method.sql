-- ALTER TABLE ... SET ACCESS METHOD
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, gone int, body text) USING heap;
CREATE TABLE refers (id int REFERENCES t) USING heap;
INSERT INTO t SELECT g, g, md5(g::text) FROM generate_series(1, 450) g;
UPDATE t SET body = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 9000) i) WHERE id = 7;
INSERT INTO refers VALUES (7);
ALTER TABLE t DROP gone, ADD late text DEFAULT 'late';
DELETE FROM t WHERE id % 10 = 0;
CREATE TABLE twin USING heap AS TABLE t;
CREATE VIEW state AS
	SELECT amname, pg_relation_size(reltoastrelid) > 0 AS toasts, differences('TABLE t', 'TABLE twin')
	FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE c.oid = 't'::regclass;
PREPARE total AS SELECT count(*), sum(length(body)) FROM t;
EXECUTE total;

ALTER TABLE t SET ACCESS METHOD columnstore;
TABLE state;
SELECT * FROM layout('t');
EXECUTE total;
INSERT INTO t VALUES (449);
DELETE FROM t WHERE id = 7;

-- The way back takes the log and buffered rows, and leaves deleted ones.
BEGIN;
DELETE FROM t WHERE id > 400;
DELETE FROM twin WHERE id > 400;
INSERT INTO twin SELECT g, 'new', NULL FROM generate_series(1001, 1250) g;
INSERT INTO t SELECT g, 'new', NULL FROM generate_series(1001, 1250) g;
SAVEPOINT s;
ALTER TABLE t SET ACCESS METHOD heap;
TABLE state;
ROLLBACK TO s;
TABLE state;
ALTER TABLE t SET ACCESS METHOD heap;
COMMIT;
TABLE state;
EXECUTE total;

CREATE MATERIALIZED VIEW m USING heap AS TABLE t;
ALTER MATERIALIZED VIEW m SET ACCESS METHOD columnstore;
SELECT differences('TABLE m', 'TABLE twin'), * FROM layout('m');

-- The extension cannot go while a table needs it.
DROP EXTENSION columnstore;

\set ECHO none
\i sql/include/end.sql
