-- VACUUM FULL and CLUSTER
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, key int, gone int);
CREATE INDEX t_key ON t (key DESC);
INSERT INTO t SELECT g, g * 37 % 1009, g FROM generate_series(1, 1000) g;
ALTER TABLE t DROP gone, ADD late text DEFAULT 'late';
UPDATE t SET late = NULL WHERE id % 7 = 0;
DELETE FROM t WHERE id % 5 = 0;
BEGIN; INSERT INTO t SELECT generate_series(2001, 2250); DELETE FROM t; ROLLBACK;
CREATE TABLE twin USING heap AS TABLE t;
CREATE VIEW state AS
	SELECT differences('TABLE t', 'TABLE twin'), live_rows, log_rows, dead_rows,
		(SELECT bool_and(key <= previous) FROM (SELECT key, lag(key) OVER (ORDER BY ctid) AS previous FROM t) s) AS clustered
	FROM columnstore.tables WHERE table_name = 't'::regclass;

SELECT pg_current_xact_id()::xid AS recent \gset
VACUUM FULL t;
TABLE state;
SELECT reltuples, age(relfrozenxid) < age(:'recent'::xid) AS frozen FROM pg_class WHERE oid = 't'::regclass;
INSERT INTO t VALUES (999);

-- By sorting, and by scanning the index
SET enable_indexscan = off;
CLUSTER t USING t_key;
TABLE state;
RESET enable_indexscan;
CLUSTER t USING t_pkey;
TABLE state;
SET enable_sort = off;
CLUSTER t USING t_key;
RESET enable_sort;
TABLE state;

-- A transaction's own changes keep their owner.
BEGIN;
INSERT INTO t SELECT g, 0 FROM generate_series(2001, 2250) g;
UPDATE t SET key = -1 WHERE id < 10;
DELETE FROM t WHERE id > 2200;
CLUSTER t;
SELECT count(*), count(*) FILTER (WHERE xmin = pg_current_xact_id()::xid) AS own FROM t;
ROLLBACK;
TABLE state;

TRUNCATE t;
VACUUM FULL t;
CLUSTER t;
SELECT count(*), pg_relation_size('t') FROM t;

\set ECHO none
\i sql/include/end.sql
