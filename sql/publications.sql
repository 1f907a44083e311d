-- A write that subscribers would miss is refused
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, n int);
CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parts DEFAULT;
INSERT INTO t SELECT generate_series(1, 250);
SET client_min_messages = error;
CREATE PUBLICATION regress_columnstore FOR TABLE t, parts;

INSERT INTO t VALUES (0);
\set VERBOSITY terse
INSERT INTO t VALUES (0) ON CONFLICT DO NOTHING;
COPY t (id) FROM PROGRAM 'seq 1001 3000';
UPDATE t SET n = 1;
DELETE FROM t;
INSERT INTO parts VALUES (1);

-- Locks, maintenance and rewrites change no row.
SELECT id FROM t WHERE id = 1 FOR UPDATE;
CALL columnstore.compact('t');
VACUUM FULL t;
ALTER TABLE t ALTER n TYPE bigint;

ALTER PUBLICATION regress_columnstore SET (publish = 'delete');
INSERT INTO t VALUES (0);
UPDATE t SET n = 1;
DELETE FROM t;
DROP PUBLICATION regress_columnstore;
DELETE FROM t WHERE id > 100;

CREATE PUBLICATION regress_columnstore FOR TABLES IN SCHEMA test;
INSERT INTO t VALUES (-1);
CREATE TEMP TABLE unpublished AS TABLE t;
DROP PUBLICATION regress_columnstore;
SELECT count(*), sum(n) FROM t;

\set ECHO none
\i sql/include/end.sql
