-- Constraints hold on every path by which rows arrive
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0), code text NOT NULL DEFAULT '');
INSERT INTO t SELECT g, g FROM generate_series(1, 450) g;

-- The first row of the key is in the log, in a tablet, or in the buffer.
INSERT INTO t VALUES (1);
INSERT INTO t VALUES (400);
INSERT INTO t SELECT least(g, 1249) FROM generate_series(1001, 1250) g;
COPY t (id) FROM PROGRAM 'seq 1001 2550; echo 2549';
COPY t (id, n) FROM PROGRAM 'seq -f %g,1 1001 2550; echo 0,-1' (FORMAT csv);
INSERT INTO t SELECT g, 1, nullif(g, 1249) FROM generate_series(1001, 1250) g;
UPDATE t SET id = 400 WHERE id = 1;

-- Aborted and deleted rows free their keys.
INSERT INTO t SELECT generate_series(1001, 1250);
BEGIN;
DELETE FROM t WHERE id > 1000;
INSERT INTO t SELECT generate_series(1001, 1250);
COMMIT;
SELECT count(*) FROM t;

-- A new constraint checks the rows that are there, buffered or not, and not the dead ones.
BEGIN;
INSERT INTO t SELECT g, CASE g WHEN 2249 THEN 449 END FROM generate_series(2001, 2250) g;
SAVEPOINT s;
ALTER TABLE t ADD UNIQUE (n);
ROLLBACK TO s;
ALTER TABLE t ADD CHECK (id <> 2250);
ROLLBACK TO s;
ALTER TABLE t ALTER n SET NOT NULL;
ROLLBACK TO s;
DELETE FROM t WHERE id > 1000;
ALTER TABLE t ADD UNIQUE (n), ADD CHECK (id <> 2250), ALTER n SET NOT NULL;
COMMIT;

CREATE TABLE nulls (a int, b int, UNIQUE NULLS NOT DISTINCT (a, b));
INSERT INTO nulls SELECT g, NULL FROM generate_series(1, 450) g;
INSERT INTO nulls VALUES (400, NULL);
INSERT INTO nulls VALUES (400, NULL), (NULL, NULL) ON CONFLICT DO NOTHING RETURNING *;

CREATE TABLE deferred (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
INSERT INTO deferred SELECT generate_series(1, 450);
UPDATE deferred SET id = id + 1;
BEGIN;
INSERT INTO deferred SELECT generate_series(451, 700);
COMMIT;

CREATE TABLE bookings (during int4range, EXCLUDE USING gist (during WITH &&));
INSERT INTO bookings SELECT int4range(g * 10, g * 10 + 10) FROM generate_series(1, 450) g;
CALL columnstore.compact('bookings');
INSERT INTO bookings VALUES ('[4005,4006)');
INSERT INTO bookings SELECT int4range(least(g, 1249) * 10, least(g, 1249) * 10 + 5) FROM generate_series(1001, 1250) g;
INSERT INTO bookings VALUES ('[4005,4006)'), ('[0,5)') ON CONFLICT DO NOTHING RETURNING *;

-- Foreign keys, to and from heap too
CREATE TABLE child (id int, parent int REFERENCES t ON UPDATE CASCADE ON DELETE SET NULL);
CREATE TABLE heap_child (parent int REFERENCES t) USING heap;
CREATE TABLE heap_parent (id int PRIMARY KEY) USING heap;
INSERT INTO child SELECT g, g FROM generate_series(1, 451) g;
INSERT INTO child SELECT g, g FROM generate_series(1, 450) g;
INSERT INTO heap_child VALUES (300);
UPDATE t SET id = -id WHERE id > 400;
DELETE FROM t WHERE id <= 200;
SELECT sign(parent), count(*) FROM child GROUP BY 1 ORDER BY 1;
DELETE FROM t WHERE id = 300;
INSERT INTO heap_parent SELECT generate_series(1, 449);
ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES heap_parent;
INSERT INTO heap_parent VALUES (450);
ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES heap_parent ON DELETE CASCADE;
DELETE FROM heap_parent WHERE id > 100;
SELECT count(*) FROM child;

CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree DEFERRABLE INITIALLY DEFERRED);
INSERT INTO tree SELECT g, 451 - g FROM generate_series(1, 450) g;
BEGIN;
INSERT INTO tree SELECT g, g + 1 FROM generate_series(1001, 1250) g;
UPDATE tree SET parent = parent WHERE id = 1250;
COMMIT;
SELECT count(*) FROM tree;

\set ECHO none
\i sql/include/end.sql
