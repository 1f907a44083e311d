-- Partitions and UNION ALL feed one aggregation.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET max_parallel_workers_per_gather = 0;
CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (60000) USING columnstore WITH (autovacuum_enabled = off);
CREATE TABLE p2 (load float8, price numeric, tag text, page text, visitor bigint, kind smallint, ts timestamp, id int)
	USING columnstore WITH (autovacuum_enabled = off);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (60000) TO (149000);
CREATE TABLE p3 PARTITION OF p DEFAULT USING heap;
INSERT INTO p SELECT * FROM t;
ANALYZE p;
CREATE VIEW query_heap.p AS SELECT * FROM query_heap.t;

SELECT pg_temp.explain($$SELECT kind, count(*) FROM p GROUP BY 1$$);
SELECT pg_temp.explain($$SELECT count(*), max(ts) FROM p WHERE id < (SELECT 100)$$);
SELECT pg_temp.compare($$SELECT page, count(*), count(DISTINCT kind), sum(price) FROM p GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT count(*), sum(visitor), min(price) FROM p$$);
SELECT pg_temp.compare($$SELECT * FROM p ORDER BY load DESC NULLS LAST, id LIMIT 10$$);
SELECT pg_temp.compare($$SELECT tag, sum(n) FROM (SELECT tag, kind n FROM t WHERE id < 9000 UNION ALL SELECT page, 1 FROM p) u GROUP BY 1$$);
SELECT split_part(pg_temp.compare($$SELECT count(*) FROM (SELECT id, textout(page) FROM t UNION ALL SELECT id, textout(page) FROM query_heap.t OFFSET 0) s WHERE id > 5$$), ',', 1);

-- Partitions share the bound of a top-N, and the most promising is read first.
SELECT pg_temp.explain($$SELECT id FROM p WHERE id < 149000 ORDER BY ts DESC LIMIT 3$$);
SELECT pg_temp.compare($$SELECT g, (SELECT sum(id) + g FROM (SELECT id FROM p ORDER BY price DESC NULLS LAST, id LIMIT 50) s) FROM generate_series(1, 3) g$$);
SELECT pg_temp.compare($$SELECT g, id FROM generate_series(1, 3) g, LATERAL (SELECT id FROM p WHERE kind = g ORDER BY page, id LIMIT 5) s$$);

CALL pg_temp.clean_up();
