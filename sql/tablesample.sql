-- TABLESAMPLE
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int);
SELECT count(*) FROM t TABLESAMPLE SYSTEM (100);
SET columnstore.tablet_rows = 10000;
INSERT INTO t SELECT generate_series(1, 50000);
DELETE FROM t WHERE id % 10 = 0;

SELECT count(*) FROM t TABLESAMPLE SYSTEM (100);
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (100);
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (0);
SELECT count(*) BETWEEN 4200 AND 4800 AS a_tenth, count(*) = count(DISTINCT id) AS once_each, bool_and(id % 10 > 0) AS live
FROM t TABLESAMPLE BERNOULLI (10) REPEATABLE (1);
SELECT count(*) BETWEEN 16000 AND 29000 AS a_half, count(*) = count(DISTINCT id) AS once_each
FROM t TABLESAMPLE SYSTEM (50) REPEATABLE (1);

-- A repeatable sample survives compaction and rescans.
CREATE VIEW sample AS
	SELECT * FROM t TABLESAMPLE SYSTEM (10) REPEATABLE (2) UNION ALL SELECT * FROM t TABLESAMPLE BERNOULLI (1) REPEATABLE (2);
CREATE TABLE before USING heap AS TABLE sample;
CALL columnstore.compact('t', major => true);
SELECT count(*) > 0, differences('TABLE sample', 'TABLE before') FROM before;
SELECT percent, (SELECT count(*) FROM t TABLESAMPLE SYSTEM (percent)) FROM (VALUES (100), (0), (100)) v (percent);

BEGIN;
INSERT INTO t SELECT generate_series(1, 2500);
SELECT count(*) FROM t TABLESAMPLE SYSTEM (100);
ROLLBACK;

\set ECHO none
\i sql/include/end.sql
