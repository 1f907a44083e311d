-- Aggregates, grouping and grouping sets.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET max_parallel_workers_per_gather = 0;

-- Footers answer for tablets whose rows all count.
SELECT pg_temp.explain($$SELECT count(*), min(ts), sum(price) FROM t$$);
SELECT pg_temp.explain($$SELECT tag, count(*) FROM t GROUP BY 1 HAVING count(*) > 1 ORDER BY 2 DESC LIMIT 2$$);

SELECT pg_temp.compare($$SELECT count(*), count(tag), sum(kind), avg(visitor), sum(price), min(page), max(load), stddev(price) FROM t$$);
SELECT pg_temp.compare($$SELECT count(*), sum(price), max(tag) FROM t WHERE id < 0$$);
SELECT pg_temp.compare($$SELECT kind, tag, avg(price), var_pop(id), sum(load), bool_and(id > 9), bit_or(id) FROM t GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT date_trunc('day', ts), count(*) FILTER (WHERE tag = 'red'), sum(CASE WHEN kind > 2 THEN price END) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT nullif(id / 500, 9) * 1e9, CASE WHEN kind > 0 THEN kind * 1000000007::bigint END, count(*) FROM t GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT visitor, count(*), max(ts) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT page, count(*), avg(price), min(tag) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT page, visitor, price, load, count(*) FROM t GROUP BY 1, 2, 3, 4 HAVING count(*) > 0$$);
SELECT pg_temp.compare($$SELECT page, sum(price) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5$$);
SELECT pg_temp.compare($$SELECT visitor, avg(kind), avg(price) FROM t GROUP BY 1 HAVING avg(kind) > 2.5 AND avg(-id) < avg(price) ORDER BY 3 DESC NULLS LAST, 1 LIMIT 300$$);
SELECT pg_temp.compare($$SELECT visitor, avg(kind - 3) FROM t GROUP BY 1 ORDER BY 2, 1 LIMIT 3000$$);
SELECT pg_temp.compare($$SELECT id / 20000, tag, min(page), max(page) FILTER (WHERE kind = 1) FROM t GROUP BY GROUPING SETS (1, 2)$$);
SELECT pg_temp.compare($$SELECT kind, round(corr(id, load)::numeric, 9), round(regr_slope(load, price)::numeric, 9), covar_pop(id, nullif(id, 9)::float8 * 'NaN') FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT tag, sum(price * interval '1 mon 1 s'), avg(ts - '2026-02-01') FROM t GROUP BY 1$$);
SELECT sum(interval '100000000 days' + kind * interval '1 s') FROM t;
SELECT pg_temp.compare($$SELECT n, count(*) FROM (SELECT count(*) n FROM t GROUP BY visitor, kind) s GROUP BY 1$$);

SELECT pg_temp.compare($$SELECT kind, tag, grouping(kind, tag), count(*), sum(price), min(page) FROM t GROUP BY CUBE (kind, tag)$$);
SELECT pg_temp.compare($$SELECT tag, page, visitor, count(*) FROM t GROUP BY ROLLUP (tag, page, visitor)$$);
SELECT pg_temp.compare($$SELECT kind, tag, count(DISTINCT visitor), avg(interval '1 s' * id) FROM t GROUP BY GROUPING SETS (kind, tag, ())$$);

SELECT pg_temp.compare($$SELECT kind, percentile_cont(0.3) WITHIN GROUP (ORDER BY load), mode() WITHIN GROUP (ORDER BY visitor) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT tag, percentile_disc('{{0, 0.5}, {NULL, 1}}'::float8[]) WITHIN GROUP (ORDER BY ts DESC) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT percentile_cont('{0.1, 0.999}'::float8[]) WITHIN GROUP (ORDER BY load), percentile_cont('{}'::float8[]) WITHIN GROUP (ORDER BY load) FROM t$$);
SELECT pg_temp.compare($$SELECT kind, mode() WITHIN GROUP (ORDER BY page DESC), mode() WITHIN GROUP (ORDER BY load), mode() WITHIN GROUP (ORDER BY ARRAY[tag]) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT tag, percentile_disc('{0.2, 1}'::float8[]) WITHIN GROUP (ORDER BY price), percentile_disc(0.5) WITHIN GROUP (ORDER BY ts - '2026-01-01' DESC) FROM t GROUP BY 1$$);
SELECT percentile_cont('{0.5, 2}'::float8[]) WITHIN GROUP (ORDER BY load) FROM t;

-- Aggregates with an ORDER BY, or without a combine function.
SELECT pg_temp.compare($$SELECT visitor, array_agg(tag ORDER BY load DESC, id), string_agg(DISTINCT tag, ','), sum(load ORDER BY id) FROM t GROUP BY 1$$);
SELECT pg_temp.compare($$SELECT kind, jsonb_object_agg(id, price ORDER BY id) FILTER (WHERE id < 3), array_agg(DISTINCT tag ORDER BY tag DESC) FROM t GROUP BY ROLLUP (1)$$);
SELECT pg_temp.compare($$SELECT array_agg(id) FROM (SELECT id FROM t ORDER BY page, id) s$$);
SELECT pg_temp.compare($$SELECT visitor, length(string_agg(tag, ',')) FROM (TABLE t UNION ALL TABLE t UNION ALL TABLE t UNION ALL TABLE t) u GROUP BY 1$$);

-- Equal keys may be spelt differently, and each group shows a spelling that it has.
SELECT pg_temp.compare($$SELECT id % 9000, round(kind, id % 3), count(*) FROM t GROUP BY 1, 2$$);
SELECT pg_temp.compare($$SELECT id % 2, load * (0.5 - id % 2) * 0, rpad(tag, 5 + id % 2)::bpchar FROM t GROUP BY 1, 2, 3$$);
SELECT pg_temp.compare($$SELECT kind, CASE kind WHEN 1 THEN interval '1 day' ELSE '24 hours' END FROM t GROUP BY 1, 2$$);

-- An ORDER BY of constants drops no group ahead of HAVING, and reads no row past the LIMIT.
SELECT kind FROM t WHERE kind = 1 GROUP BY kind, visitor HAVING md5(sum(id)::text) ^@ 'aa' ORDER BY kind LIMIT 3;
SELECT kind FROM t WHERE kind = 1 AND 1 / (id - 70001) < 5 ORDER BY kind LIMIT 1;

-- A parameter may be a key, and the LIMIT or a fraction too.
SET plan_cache_mode = force_generic_plan;
PREPARE by_limit (bigint) AS SELECT $1, kind, count(*) FROM t GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT $1;
PREPARE distinct_by_limit (bigint) AS SELECT DISTINCT $1, kind FROM t ORDER BY 2 LIMIT $1;
PREPARE by_fraction (float8) AS SELECT $1, percentile_cont($1) WITHIN GROUP (ORDER BY load) FROM t GROUP BY 1, kind % 2 ORDER BY 2;
EXECUTE by_limit(2);
EXECUTE distinct_by_limit(2);
EXECUTE by_fraction(0.5);
RESET plan_cache_mode;

-- A primary key does not determine the columns of the tables that inherit it.
CREATE TABLE elder (id int PRIMARY KEY, kind int) USING columnstore;
CREATE TABLE heir () INHERITS (elder) USING columnstore;
INSERT INTO heir SELECT id % 10, kind FROM t;
ANALYZE elder, heir;
SELECT count(kind), sum(n) FROM (SELECT kind, count(*) AS n FROM elder GROUP BY id) s;

-- Past the budget, groups go to files.
SET columnstore.memory_budget = '1MB';
SELECT pg_temp.explain($$SELECT page, visitor FROM t GROUP BY 1, 2 HAVING count(*) > 5$$);

CALL pg_temp.clean_up();
