-- Partitioned and inheriting tables
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE p (id int PRIMARY KEY, kind text, n numeric) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (1000);
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (1000) TO (2000) USING heap;
CREATE TABLE p3 (dropped float8, n numeric, kind text, id int NOT NULL);
ALTER TABLE p3 DROP dropped;
ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (2000) TO (3000);
CREATE TABLE rest PARTITION OF p DEFAULT PARTITION BY HASH (id);
CREATE TABLE rest0 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE rest1 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE twin (LIKE p) USING heap;

INSERT INTO twin SELECT g, 'kind ' || g % 3, g * 0.5 FROM generate_series(1, 3999, 2) g;
INSERT INTO p TABLE twin;
COPY twin (id) FROM PROGRAM 'seq 0 2 3998';
COPY p (id) FROM PROGRAM 'seq 0 2 3998';
SELECT tableoid::regclass, count(*), sum(n) FROM p GROUP BY 1 ORDER BY 1;
SELECT kind, count(*), sum(n), max(id) FROM p WHERE id > 500 AND n < 1800 GROUP BY kind ORDER BY kind;

-- Rows move between partitions of both methods.
UPDATE p SET id = 3999 - id + 10000 * (id % 7 = 0)::int WHERE id % 7 = 0;
UPDATE twin SET id = 3999 - id + 10000 * (id % 7 = 0)::int WHERE id % 7 = 0;
UPDATE p SET id = (id - 10000) / 7 * 7 WHERE id >= 10000;
UPDATE twin SET id = (id - 10000) / 7 * 7 WHERE id >= 10000;
INSERT INTO p VALUES (5, 'upserted'), (2005, 'upserted') ON CONFLICT (id) DO UPDATE SET kind = excluded.kind;
UPDATE twin SET kind = 'upserted' WHERE id IN (5, 2005);
SELECT differences('TABLE p', 'TABLE twin');

-- The functions take a partitioned table.
CALL columnstore.compact('p');
SELECT * FROM layout('p3');
SELECT * FROM columnstore.verify('p');
VACUUM (ANALYZE) p;
SELECT relname, reltuples FROM pg_class WHERE relname IN ('p', 'p3') ORDER BY 1;
SELECT differences('TABLE p', 'TABLE twin');

-- Attaching checks the rows, buffered ones too.
ALTER TABLE p DETACH PARTITION p3;
BEGIN;
INSERT INTO p3 (id) SELECT generate_series(5001, 5250);
DELETE FROM p3 WHERE id BETWEEN 5001 AND 5249;
ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (2000) TO (3000);
ROLLBACK;
ALTER TABLE p ATTACH PARTITION p3 FOR VALUES FROM (2000) TO (3000);
CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (3000) TO (4000);
SET enable_partitionwise_aggregate = on;
SET enable_partitionwise_join = on;
SELECT count(*), sum(a.n) FROM p a JOIN p b USING (id);
SELECT count(*) FROM (SELECT FROM p GROUP BY id HAVING count(*) = 1) s;
TRUNCATE p;
SELECT count(*) FROM p;

-- Partitions with a sort key return their rows in order, and are pruned.
CREATE TABLE sorted (key int, id int) PARTITION BY LIST (key);
CREATE TABLE sorted0 PARTITION OF sorted FOR VALUES IN (0);
CREATE TABLE sorted1 PARTITION OF sorted FOR VALUES IN (1);
SELECT columnstore.configure('sorted', order_by => 'id');
INSERT INTO sorted SELECT g % 2, g * 37 % 10007 FROM generate_series(1, 10000) g;
CALL columnstore.compact('sorted', major => true);
INSERT INTO sorted VALUES (0, 5000), (1, 5000);
ANALYZE sorted;
CREATE FUNCTION in_order(condition text, OUT merges boolean, OUT count bigint, OUT ascending boolean) LANGUAGE plpgsql AS $$
DECLARE
	query text = format('SELECT id FROM sorted WHERE %s ORDER BY id', condition);
	plan text;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
	merges = plan ~ 'Merge Append';
	EXECUTE format('SELECT count(*), bool_and(id >= previous) FROM (SELECT id, lag(id) OVER () AS previous FROM (%s) q) s', query)
	INTO count, ascending;
END $$;
SELECT condition, o.* FROM unnest(ARRAY['key = 1', 'key = (SELECT 1)', 'id <> 7']) condition, in_order(condition) o;

-- A parent's scan includes its children.
CREATE TABLE parent (id int, n int);
CREATE TABLE child (extra text) INHERITS (parent);
CREATE TABLE heap_child () INHERITS (parent) USING heap;
INSERT INTO parent SELECT g, 1 FROM generate_series(1, 300) g;
INSERT INTO child SELECT g, 10, 'x' FROM generate_series(1, 300) g;
INSERT INTO heap_child SELECT g, 100 FROM generate_series(1, 300) g;
DELETE FROM parent WHERE id > 200;
SELECT count(*), sum(n) FROM parent;
SELECT count(*), sum(n) FROM ONLY parent;
SELECT n, count(*) FROM parent WHERE id <= 150 GROUP BY n ORDER BY n;
SELECT * FROM parent ORDER BY id DESC, n DESC LIMIT 4;

\set ECHO none
\i sql/include/end.sql
