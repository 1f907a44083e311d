-- UPDATE, DELETE, MERGE, upserts and row locks, on rows in the log, in a buffer and in tablets
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, n int, note text);
INSERT INTO t SELECT g, 0, 'row ' || g FROM generate_series(1, 450) g;
SELECT * FROM layout('t');

UPDATE t SET n = n + 1 WHERE id IN (1, 300);
WITH gone AS (DELETE FROM t WHERE id IN (2, 301) RETURNING *) SELECT * FROM gone ORDER BY id;
SELECT * FROM t WHERE id IN (1, 2, 300, 301) ORDER BY id;

-- Each row is updated once, however many new versions the scan could meet.
UPDATE t SET n = n + 1;
BEGIN;
SET LOCAL enable_seqscan = off;
UPDATE t SET id = id + 1000 WHERE id > 0;
UPDATE t SET id = id - 1000 WHERE id > 0;
COMMIT;
UPDATE t SET n = n + 10 FROM generate_series(1, 3) twice WHERE id % 2 = 0;
WITH first AS (UPDATE t SET n = n + 100 WHERE id = 5) DELETE FROM t WHERE id = 6;
SELECT n, count(*), sum(id) FROM t GROUP BY n ORDER BY n;

-- Rows of this transaction, while they are buffered.
BEGIN;
INSERT INTO t SELECT g, -1 FROM generate_series(1001, 1250) g;
SET LOCAL enable_seqscan = off;
SET LOCAL columnstore.vectorize = off;
SELECT id, n FROM t WHERE id = 1249 FOR UPDATE;
UPDATE t SET n = -2 WHERE id = 1249;
DELETE FROM t WHERE id = 1250;
INSERT INTO t VALUES (1248, -3), (1250, -4) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
COMMIT;
SELECT id, n FROM t WHERE id > 1246 ORDER BY id;

-- Upserts
INSERT INTO t SELECT g, 7 FROM generate_series(440, 700) g ON CONFLICT (id) DO UPDATE SET n = t.n * 1000 + excluded.n;
INSERT INTO t SELECT g, 8 FROM generate_series(690, 710) g, generate_series(1, 2) ON CONFLICT DO NOTHING;
SELECT n, count(*) FROM t WHERE id BETWEEN 440 AND 710 GROUP BY n ORDER BY n;
INSERT INTO t VALUES (9000, 1), (9000, 2) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
INSERT INTO t VALUES (400, 1), (400, 2) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
INSERT INTO t VALUES (400, 1) ON CONFLICT (id) DO UPDATE SET n = 0 WHERE t.note IS NULL RETURNING *;

MERGE INTO t USING (SELECT generate_series(700, 900) AS id) s ON t.id = s.id
WHEN MATCHED AND t.n = 7 THEN DELETE
WHEN MATCHED THEN UPDATE SET note = 'merged'
WHEN NOT MATCHED THEN INSERT VALUES (s.id, 9, 'new');
SELECT note, count(*), min(id) FROM t WHERE id BETWEEN 700 AND 900 GROUP BY note ORDER BY note;
MERGE INTO t USING (VALUES (400), (400)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 0;

-- Changes that are rolled back leave the rows as they were, and free to be changed again.
CREATE TABLE before USING heap AS TABLE t;
BEGIN;
SELECT count(*) FROM (SELECT FROM t FOR SHARE) locked;
SAVEPOINT s;
UPDATE t SET n = 0;
DELETE FROM t;
ROLLBACK TO s;
SELECT differences('TABLE t', 'TABLE before');
DELETE FROM t;
ROLLBACK;
UPDATE t SET n = n;
CALL columnstore.compact('t');
SELECT differences('TABLE t', 'TABLE before');

-- More savepoints lock one row than a page has marks.
DO $$
BEGIN
	FOR i IN 1 .. 1000 LOOP
		BEGIN
			PERFORM FROM t WHERE id = 400 FOR KEY SHARE;
			UPDATE t SET n = i WHERE id = 400;
			PERFORM 1 / (i % 2);
		EXCEPTION WHEN division_by_zero THEN
		END;
	END LOOP;
END $$;
SELECT n FROM t WHERE id = 400;

-- System columns.  A row keeps its ctid and xmin through compaction.
BEGIN;
INSERT INTO t VALUES (5000) RETURNING xmin = pg_current_xact_id()::xid AS own, xmax, cmin;
INSERT INTO t VALUES (5000), (5001) ON CONFLICT (id) DO UPDATE SET n = 1 RETURNING id, xmax = 0 AS inserted;
COMMIT;
CREATE TABLE places USING heap AS SELECT ctid AS place, xmin AS inserter, id FROM t;
CALL columnstore.compact('t', major => true);
SELECT differences('SELECT ctid, xmin, id FROM t', 'TABLE places');
SELECT id FROM t WHERE ctid = (SELECT place FROM places WHERE id = 5001);
SELECT id FROM t WHERE ctid = ANY ('{"(0,0)", "(0,300)", "(4000000000,1)"}');
DELETE FROM t WHERE ctid IN (SELECT place FROM places WHERE id > 1000);
SELECT max(id) FROM t;

\set ECHO none
\i sql/include/end.sql
