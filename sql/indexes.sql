-- Indexes of each kind
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int, word text, tags int[], place point, area circle);
CREATE PROCEDURE load(first int, last int) LANGUAGE sql AS $$
	INSERT INTO t SELECT g, 'w' || g % 50, ARRAY[g % 7, g % 11], point(g % 40, g / 40), circle(point(g, g), g % 7)
	FROM generate_series(first, last) g $$;

-- Some rows come before the indexes and some after; some of each are aborted, deleted or updated.
CALL load(1, 1000);
BEGIN; CALL load(1, 300); ROLLBACK;
DELETE FROM t WHERE id % 13 = 0;
CREATE UNIQUE INDEX t_id ON t (id);
CREATE INDEX t_partial ON t (id) INCLUDE (word) WHERE word = 'w7';
CREATE INDEX CONCURRENTLY t_expression ON t (upper(word));
CREATE INDEX t_hash ON t USING hash (word);
CREATE INDEX t_gin ON t USING gin (tags);
CREATE INDEX t_gist ON t USING gist (area);
CREATE INDEX t_spgist ON t USING spgist (place);
CALL load(1001, 2000);
BEGIN; CALL load(2001, 2300); ROLLBACK;
UPDATE t SET word = 'w7', tags = '{3}' WHERE id % 17 = 0;
DELETE FROM t WHERE id % 19 = 0;
CREATE TABLE twin USING heap AS TABLE t;

SET columnstore.vectorize = off;
SET enable_seqscan = off;
CREATE VIEW answers AS
	SELECT condition, scans_of('SELECT * FROM t WHERE ' || condition),
		differences('SELECT * FROM t WHERE ' || condition, 'SELECT * FROM twin WHERE ' || condition)
	FROM unnest(ARRAY['id BETWEEN 90 AND 1500', 'word = ''w7'' AND id > 0', 'upper(word) = ''W8''', 'word = ''w9''',
					  'tags @> ''{3}''', 'area && circle ''(700,700),400''', 'place <@ box ''(3,3),(9,40)''']) condition;
SET enable_bitmapscan = off;
SELECT * FROM answers WHERE condition !~ 'tags';
RESET enable_bitmapscan;
SET enable_indexscan = off;
TABLE answers;
RESET enable_indexscan;

-- Compaction leaves the entries right, and VACUUM removes those of dead rows.
CALL columnstore.compact('t', major => true);
SELECT count(*), sum(differences) FROM answers;
VACUUM t;
SELECT count(*), sum(differences) FROM answers;
SELECT reltuples = (SELECT count(*) FROM twin) FROM pg_class WHERE oid = 't_id'::regclass;
BEGIN; CALL load(2001, 2300); ROLLBACK;
REINDEX TABLE t;
REINDEX INDEX CONCURRENTLY t_id;
SELECT count(*), sum(differences) FROM answers;

-- Backward, index-only and nearest-neighbour scans
SELECT id FROM t ORDER BY id DESC LIMIT 3;
SET enable_bitmapscan = off;
SELECT scans_of('SELECT count(*) FROM t WHERE id < 100'), count(*) FROM t WHERE id < 100;
RESET enable_bitmapscan;
-- Older minor releases lose the TID of a row that they reorder, on heap too.
SELECT id, word, CASE WHEN ctid <> '(4294967295,0)' THEN xmin <> 0 ELSE true END AS has_xmin FROM t ORDER BY area <-> point '(200,301)' LIMIT 5;
SELECT scans_of('SELECT id FROM t ORDER BY area <-> point ''(200,301)'' LIMIT 5');

-- A bitmap that has no room for single rows, and one that workers share and build again for each outer row
SET columnstore.tablet_rows = 100000;
CREATE TABLE big AS SELECT g AS id, g % 100 AS key FROM generate_series(1, 400000) g;
DELETE FROM big WHERE id % 1000 = 1;
SET maintenance_work_mem = '128MB';
SET min_parallel_table_scan_size = 0;
CREATE INDEX big_key ON big (key);
ANALYZE big;
SET work_mem = '64kB';
SET enable_indexscan = off;
SET enable_material = off;
SET max_parallel_workers_per_gather = 0;
SELECT scans_of('SELECT count(*) FROM big WHERE key < 3'), count(*), sum(id) FROM big WHERE key < 3;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_index_scan_size = 0;
\set query 'SELECT * FROM (SELECT count(*), sum(id) FROM big WHERE key < 3) s RIGHT JOIN (VALUES (1), (2), (3)) v ON true'
SELECT scans_of(:'query');
:query;
RESET enable_indexscan;

-- Updates that leave a key alone do not make its index grow.
CREATE TABLE counters (id int PRIMARY KEY, n int);
INSERT INTO counters SELECT g, 0 FROM generate_series(1, 100) g;
DO $$ BEGIN FOR i IN 1 .. 100 LOOP UPDATE counters SET n = n + 1; COMMIT; END LOOP; END $$;
SELECT sum(n), pg_relation_size('counters_pkey') <= 8 * 8192 FROM counters;

CREATE INDEX ON t USING brin (id);
CREATE TABLE with_brin (id int) USING heap;
CREATE INDEX ON with_brin USING brin (id);
ALTER TABLE with_brin SET ACCESS METHOD columnstore;

\set ECHO none
\i sql/include/end.sql
