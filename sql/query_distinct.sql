-- DISTINCT in aggregates and in SELECT, and DISTINCT ON.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SELECT pg_temp.compare($$SELECT count(DISTINCT visitor), count(DISTINCT page), sum(DISTINCT price), count(DISTINCT load) FROM t$$);
SELECT pg_temp.compare($$SELECT kind, count(DISTINCT visitor), count(DISTINCT tag) FILTER (WHERE id % 2 = 0), count(*) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT page, count(DISTINCT kind), count(*), sum(price), max(tag) FILTER (WHERE kind = 1) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT kind, count(DISTINCT (tag, price)), count(DISTINCT ROW(tag)), count(DISTINCT tag) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT page, count(DISTINCT (tag, kind)), count(*) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT visitor, count(DISTINCT tag) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT CASE WHEN kind = 0 THEN page END, count(DISTINCT id), count(*) FROM t GROUP BY 1$$);

SELECT pg_temp.compare($$SELECT DISTINCT tag, kind FROM t$$);
SELECT pg_temp.compare($$SELECT DISTINCT page FROM t ORDER BY 1 LIMIT 10$$);
SELECT pg_temp.compare($$SELECT DISTINCT count(*) FROM t GROUP BY page$$);

SET max_parallel_workers_per_gather = 0;
EXPLAIN (COSTS OFF) SELECT DISTINCT ON (tag) tag, id FROM t ORDER BY tag, ts DESC;
SELECT pg_temp.compare($$SELECT DISTINCT ON (tag) * FROM t ORDER BY tag, ts DESC$$);
SELECT pg_temp.compare($$SELECT DISTINCT ON (visitor, kind) page, price FROM t ORDER BY visitor, kind, price DESC, tag, id$$);
SELECT pg_temp.compare($$SELECT DISTINCT ON (page) id FROM t ORDER BY page, load NULLS FIRST, id LIMIT 20$$);

-- Of equal keys, the first row's is shown.
SELECT pg_temp.compare($$SELECT DISTINCT ON (round(kind, id % 3)) round(kind, id % 3), id FROM t ORDER BY round(kind, id % 3), id DESC$$);

CALL pg_temp.clean_up();
