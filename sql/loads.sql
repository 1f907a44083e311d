-- Each way of putting rows into a table, and what becomes of rows that are still buffered
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int, body text);
SELECT count(*), pg_relation_size('t') FROM t;

-- A few rows go to the log, and many become tablets.
INSERT INTO t VALUES (1, 'one'), (2, NULL), (NULL, '');
COPY t FROM stdin;
3	tab\there
\.
SELECT * FROM t ORDER BY id;
SELECT * FROM layout('t');
INSERT INTO t SELECT g, 'row ' || g FROM generate_series(4, 1000) g;
SELECT * FROM layout('t');
COPY t (id) FROM PROGRAM 'seq 1001 5000';
SELECT count(*), sum(id), count(body) FROM t;
COPY (SELECT * FROM t WHERE id IN (3, 999, 4999) ORDER BY id) TO stdout;

-- A statement does not see its own rows, and the next one does.
BEGIN;
INSERT INTO t SELECT * FROM t;
WITH added AS (INSERT INTO t SELECT g FROM generate_series(1, 250) g RETURNING id)
SELECT (SELECT count(*) FROM added) AS added, (SELECT count(*) FROM t) AS seen;
SELECT count(*) FROM t;
ROLLBACK;
SELECT count(*) FROM t;

-- A load that fails leaves nothing.
INSERT INTO t SELECT 1 / (g - 450) FROM generate_series(1, 500) g;
COPY t (id) FROM PROGRAM 'seq 1 2500; echo x';
SELECT count(*) FROM t;

CREATE TABLE copied AS SELECT * FROM t;
SELECT * INTO selected FROM t WHERE id <= 2;
SELECT * FROM layout('copied');
SELECT differences('TABLE t', 'TABLE copied'), (SELECT count(*) FROM selected);
BEGIN;
TRUNCATE copied;
COPY copied (id) FROM PROGRAM 'seq 1 250' (FREEZE);
COMMIT;
SELECT count(*), sum(id) FROM copied;

-- Buffered rows follow savepoints.
CREATE TABLE b (id int);
CREATE PROCEDURE load(first int) LANGUAGE sql AS 'INSERT INTO b SELECT generate_series(first, first + 249)';
BEGIN;
CALL load(1000);
SAVEPOINT outer_one;
CALL load(2000);
SAVEPOINT inner_one;
CALL load(3000);
RELEASE inner_one;
SELECT count(*) FROM b;
CALL load(4000);
ROLLBACK TO outer_one;
CALL load(5000);
COMMIT;
SELECT id / 1000 AS load, count(*) FROM b GROUP BY 1 ORDER BY 1;

-- They follow their file, too.
BEGIN;
CALL load(1000);
TRUNCATE b;
CALL load(2000);
TRUNCATE b;
CALL load(3000);
SAVEPOINT s;
TRUNCATE b;
CALL load(4000);
ROLLBACK TO s;
DROP TABLE b;
ROLLBACK TO s;
COMMIT;
SELECT id / 1000 AS load, count(*) FROM b GROUP BY 1 ORDER BY 1;
BEGIN;
CALL load(4000);
DROP TABLE b;
CREATE TABLE b (id int);
CALL load(5000);
COMMIT;
SELECT id / 1000 AS load, count(*) FROM b GROUP BY 1 ORDER BY 1;

-- A procedure commits as it goes.
DO $$
BEGIN
	FOR i IN 6 .. 9 LOOP
		CALL load(i * 1000);
		IF i % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
	END LOOP;
END $$;
SELECT id / 1000 AS load, count(*) FROM b GROUP BY 1 ORDER BY 1;

-- Parallel workers see buffered rows, also of a table that only a function reads.
CREATE FUNCTION count_b() RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE AS
	'BEGIN RETURN (SELECT count(*) FROM b); END';
ALTER TABLE b SET (parallel_workers = 2);
ALTER TABLE t SET (parallel_workers = 2);
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL parallel_leader_participation = off;
SET LOCAL columnstore.vectorize = off;
CALL load(1000);
SELECT scans_of('SELECT count(*) FROM b'), count(*) FROM b;
CALL load(2000);
SELECT scans_of('SELECT id FROM t WHERE CASE id WHEN 1 THEN count_b() = 1250 END');
SELECT id FROM t WHERE CASE id WHEN 1 THEN count_b() = 1250 END;
CALL load(3000);
CREATE TABLE in_parallel AS SELECT * FROM b WHERE id % 2 = 0;
SET LOCAL columnstore.vectorize = on;
CALL load(4000);
CREATE TABLE grouped AS SELECT id / 1000 AS load, count(*) FROM b GROUP BY 1;
COMMIT;
SELECT count(*) FROM in_parallel;
SELECT * FROM grouped ORDER BY 1;

-- Toasted values outlive their source.
CREATE TABLE source USING heap AS
	SELECT g AS id, repeat('ab', 20000 + g) AS compressed, (SELECT string_agg(md5((g * i)::text), '') FROM generate_series(1, 400) i) AS external
	FROM generate_series(1, 150) g;
CREATE TABLE toasted (LIKE source, nested text[]);
INSERT INTO toasted SELECT *, ARRAY[external] FROM source;
SELECT md5(string_agg(compressed || external, '' ORDER BY id)) AS digest FROM source \gset
DROP TABLE source;
SELECT md5(string_agg(compressed || external, '' ORDER BY id)) = :'digest', bool_and(nested[1] = external) FROM toasted;

-- Generated and identity columns are computed before rows are stored.
CREATE TABLE computed (id int GENERATED ALWAYS AS IDENTITY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED);
INSERT INTO computed (n) SELECT generate_series(1, 250);
COPY computed (n) FROM PROGRAM 'seq 251 1500';
UPDATE computed SET n = -n WHERE id % 3 = 0;
CALL columnstore.compact('computed');
SELECT count(*), bool_and(twice = 2 * n AND id = abs(n)), count(twice) FROM computed;

\set ECHO none
\i sql/include/end.sql
