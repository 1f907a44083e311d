-- Cursors scroll, keep their snapshot and name their current row
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t AS SELECT g AS id, 0 AS n FROM generate_series(1, 300) g;
INSERT INTO t SELECT g, 0 FROM generate_series(301, 310) g;
DELETE FROM t WHERE id IN (1, 100, 101, 300, 310) OR id BETWEEN 201 AND 298;

-- Reads a cursor to its end and back, and then in steps.  Whatever the order of rows, it is the same each way.
CREATE FUNCTION scroll(query text, OUT count int, OUT retraced boolean) LANGUAGE plpgsql AS $$
DECLARE
	c refcursor;
	id int;
	ids int[] = '{}';
BEGIN
	OPEN c SCROLL FOR EXECUTE query;
	LOOP FETCH c INTO id; EXIT WHEN NOT found; ids = ids || id; END LOOP;
	count = cardinality(ids);
	retraced = true;
	FOR i IN REVERSE count .. 0 LOOP FETCH PRIOR FROM c INTO id; retraced = retraced AND id IS NOT DISTINCT FROM ids[i]; END LOOP;
	FOR i IN 1 .. count LOOP
		FETCH ABSOLUTE i * 37 % count + 1 FROM c INTO id;
		retraced = retraced AND id = ids[i * 37 % count + 1];
	END LOOP;
	CLOSE c;
END $$;
SELECT * FROM scroll('SELECT id FROM t');
SELECT * FROM scroll('SELECT id FROM t WHERE id % 3 = 0 AND id > 50');
SET columnstore.vectorize = off;
SELECT * FROM scroll('SELECT id FROM t');
SELECT * FROM scroll('SELECT id FROM t WHERE id % 3 = 0 AND id > 50');
RESET columnstore.vectorize;

BEGIN;
INSERT INTO t SELECT g, 1 FROM generate_series(1001, 1250) g;
DECLARE early CURSOR FOR SELECT n, count(*) FROM t GROUP BY n ORDER BY n;
DECLARE plain CURSOR FOR SELECT id FROM t;
INSERT INTO t SELECT g, 2 FROM generate_series(2001, 2250) g;
DELETE FROM t WHERE n = 0;
SAVEPOINT s;
MOVE 10 IN plain;
UPDATE t SET n = 3;
ROLLBACK TO s;
FETCH ALL FROM early;
MOVE ALL IN plain;
\echo :ROW_COUNT
ROLLBACK;

BEGIN;
DECLARE c CURSOR FOR SELECT id FROM t WHERE id IN (150, 305);
MOVE c;
UPDATE t SET n = n + 1 WHERE CURRENT OF c;
UPDATE t SET n = n + 1 WHERE CURRENT OF c;
MOVE c;
UPDATE t SET n = n + 2 WHERE CURRENT OF c;
DECLARE locking CURSOR FOR SELECT id FROM t WHERE id < 4 ORDER BY id FOR UPDATE;
FETCH locking;
DELETE FROM t WHERE CURRENT OF locking RETURNING id;
DELETE FROM t WHERE CURRENT OF locking RETURNING id;
COMMIT;
SELECT * FROM t WHERE n > 0 OR id < 4 ORDER BY id;

-- Also where a scan of the whole table would be cheaper.
CREATE TABLE tiny AS SELECT 1 AS id;
ANALYZE tiny;
BEGIN;
DECLARE c CURSOR FOR SELECT * FROM tiny;
MOVE c;
UPDATE tiny SET id = 2 WHERE CURRENT OF c RETURNING id;
COMMIT;

DECLARE held SCROLL CURSOR WITH HOLD FOR SELECT id FROM t WHERE id = 150;
DELETE FROM t;
CALL columnstore.compact('t', major => true);
FETCH ALL FROM held;
CLOSE held;

\set ECHO none
\i sql/include/end.sql
