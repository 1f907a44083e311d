-- Workers, rescans and the memory budget.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

CREATE FUNCTION pg_temp.workers(query text) RETURNS SETOF text LANGUAGE sql AS
	$$SELECT trim(line) FROM pg_temp.explain(query) line WHERE line ~ 'Workers Launched|Parallel Custom'$$;
SET max_parallel_workers_per_gather = 1;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 20;

-- A worker is launched for the whole table, but not when bounds leave only the log.
SELECT regexp_replace(w, ' \(actual.*', '') FROM pg_temp.workers($$SELECT page, count(*) FROM t GROUP BY 1 ORDER BY 2 LIMIT 1$$) w;
SET parallel_setup_cost = 40;
SELECT regexp_replace(w, ' \(actual.*', '') FROM pg_temp.workers($$SELECT max(page || tag) FROM t WHERE page IN ('a', 'b') AND md5(tag) > ''$$) w;
RESET parallel_setup_cost;

-- A Gather that is scanned again, and one that is left early.
SET enable_material = off;
SET enable_memoize = off;
SET enable_hashjoin = off;
SELECT pg_temp.compare($$SELECT g, n FROM generate_series(1, 3) g LEFT JOIN (SELECT page, count(DISTINCT kind) n FROM t GROUP BY 1) s ON n > g + 5$$);
SELECT pg_temp.compare($$SELECT g, n FROM generate_series(1, 3) g LEFT JOIN (SELECT sum(price) n FROM t WHERE kind > 1) s ON n > g$$);
SELECT pg_temp.compare($$SELECT count(*) FROM (SELECT page, visitor FROM t GROUP BY 1, 2 LIMIT 10) s$$);
SELECT pg_temp.compare($$SELECT g, (SELECT count(DISTINCT page) FROM t WHERE kind BETWEEN g AND g + 1) FROM generate_series(1, 3) g$$);
SELECT pg_temp.compare($$SELECT page, count(*) FROM t GROUP BY 1 UNION ALL SELECT tag, count(DISTINCT visitor) FROM t GROUP BY 1$$);
RESET enable_material;
RESET enable_memoize;
RESET enable_hashjoin;

-- Without the leader, and without any worker to be had.
SET parallel_leader_participation = off;
SELECT pg_temp.compare($$SELECT page, count(DISTINCT kind), sum(price) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT count(*), count(DISTINCT page) FROM t WHERE kind = 3$$);
SET max_parallel_workers = 0;
SELECT pg_temp.compare($$SELECT page, count(DISTINCT kind), sum(price) FROM t GROUP BY 1$$);
RESET max_parallel_workers;
RESET parallel_leader_participation;

-- Values that are larger than a partition's buffer, in keys and in states.
SELECT pg_temp.compare($$SELECT md5(k), md5(v) FROM (SELECT repeat(page, 1 + (id % 500 = 0)::int * 4000) k, max(repeat(tag, id % 3000)) v FROM t WHERE id % 20 = 0 GROUP BY 1) s$$);

-- The least budget, at which partitions are split again.
SET columnstore.memory_budget = '64kB';
SET max_parallel_workers_per_gather = 0;
SELECT count(*), sum(n), sum(length(page)) FROM (SELECT page, visitor, count(DISTINCT tag) n FROM t GROUP BY 1, 2) s
UNION ALL
SELECT count(*), sum(n), sum(length(page)) FROM (SELECT page, visitor, count(DISTINCT tag) n FROM query_heap.t GROUP BY 1, 2) s;
SET temp_file_limit = '100kB';
\set VERBOSITY sqlstate
SELECT count(DISTINCT page) FROM t;
\set VERBOSITY default
RESET temp_file_limit;

CALL pg_temp.clean_up();
