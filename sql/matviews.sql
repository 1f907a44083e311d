-- Materialized views
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t AS SELECT g AS id, g % 300 AS key FROM generate_series(1, 1000) g;
CREATE VIEW query AS SELECT key, count(*), sum(id) FROM t GROUP BY key;
CREATE MATERIALIZED VIEW m AS TABLE query WITH NO DATA;
SELECT count(*) FROM m;
REFRESH MATERIALIZED VIEW m;
SELECT * FROM layout('m');
SELECT count(*), differences('TABLE m', 'TABLE query') FROM m;

CREATE UNIQUE INDEX ON m (key);
DELETE FROM t WHERE key < 20 OR id % 7 = 0;
INSERT INTO t SELECT g, g FROM generate_series(1000, 1200) g;
REFRESH MATERIALIZED VIEW CONCURRENTLY m;
SELECT count(*), differences('TABLE m', 'TABLE query') FROM m;
CALL columnstore.compact('m', major => true);
VACUUM (ANALYZE) m;
SELECT * FROM m WHERE key = 21;

BEGIN;
TRUNCATE t;
REFRESH MATERIALIZED VIEW m;
SELECT count(*) FROM m;
ROLLBACK;
SELECT count(*), differences('TABLE m', 'TABLE query') FROM m;
DELETE FROM m;

\set ECHO none
\i sql/include/end.sql
