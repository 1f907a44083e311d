-- Which queries a rollup answers, and that they answer as on heap.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/rollups.sql

SELECT columnstore.add_rollup('t', 'daily', group_by => 'ts::date, site, tag', aggregates => $$count(*), sum(price),
	avg(load), min(visitor), max(tag || 'x'), sum(visitor), avg(site), stddev(price), stddev(load), corr(id, 2 * id), bool_or(load > 511),
	sum(price) FILTER (WHERE load > 100), sum(ts - '2026-01-01'), avg(ts - '2026-01-01'),
	columnstore.approx_count_distinct(visitor), columnstore.approx_percentile(load, 0.5)$$);
SELECT columnstore.add_rollup('t', 'sites', group_by => 'site', aggregates => 'sum(price)');
CALL pg_temp.both('INSERT INTO t SELECT * FROM pg_temp.rows_of(1, 11000)');
CALL pg_temp.both($$CREATE TABLE sites USING heap AS SELECT g AS site, 'site ' || g % 2 AS name, g * 1.5 AS rate
	FROM generate_series(0, 3) g UNION ALL SELECT 1, 'again', 2$$);
CALL pg_temp.both($$CREATE TABLE days AS SELECT date '2026-01-22' + g AS day, g % 7 > 4 AS off FROM generate_series(0, 20) g$$);
ANALYZE t, sites, days;

EXPLAIN (COSTS OFF) SELECT site, count(*), avg(price) FROM t WHERE tag <> 'red' GROUP BY 1;

-- The cheapest that fits, with coarser keys, filters and expressions.
SELECT pg_temp.try($$SELECT ts::date, site, tag, count(*), sum(price), avg(load) FROM t GROUP BY 1, 2, 3$$);
SELECT pg_temp.try($$SELECT site, count(*), sum(price), avg(price), count(price) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT count(*), min(visitor), max(tag || 'x'), avg(visitor), bool_or(load > 511) FROM t WHERE site IN (1, 2)$$);
SELECT pg_temp.try($$SELECT upper(tag), site % 2, sum(price) / count(*) FROM t WHERE tag LIKE 'r%' OR site = 0 GROUP BY 1, 2$$);
SELECT pg_temp.try($$SELECT count(*), sum(price), avg(load), stddev(price), corr(id, 2 * id), min(visitor) FROM t WHERE site % 9 = 8$$);
SELECT pg_temp.try($$SELECT site, sum(price) FROM t GROUP BY 1 HAVING count(price) > 1999 ORDER BY sum(price) DESC LIMIT 2$$);
SELECT pg_temp.try($$SELECT * FROM (SELECT site, count(*) AS n FROM t GROUP BY 1) s WHERE n IN (1, 2200)$$);
SELECT pg_temp.try($$SELECT DISTINCT tag, site FROM t$$);
SELECT pg_temp.try($$SELECT site, sum(sum(price)) OVER (ORDER BY count(price), site) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT site, tag, grouping(tag), count(*), avg(load) FROM t GROUP BY CUBE (site, tag)$$);
SELECT pg_temp.try($$SELECT count(*), sum(p) FROM (SELECT site AS s, price AS p FROM t) v WHERE s = (SELECT 3)$$);
SELECT pg_temp.try($$SELECT g, (SELECT sum(price) FROM t WHERE site > g) FROM generate_series(0, 5) g$$);

-- Aggregates of keys, FILTER and CASE.
SELECT pg_temp.try($$SELECT count(DISTINCT site), count(tag), min(tag), sum(site), avg(site * 1.5), sum(site::float8), count(1) FROM t$$);
SELECT pg_temp.try($$SELECT site, count(*) FILTER (WHERE tag = 'red'), sum(price) FILTER (WHERE load > 100), avg(load) FILTER (WHERE tag IS NULL) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT sum(CASE WHEN site = 1 THEN price ELSE 0 END), count(CASE tag WHEN 'red' THEN price END), min(CASE WHEN site > 2 THEN visitor END) FROM t$$);

-- Aggregates with combine functions, and sketches.
SELECT pg_temp.try($$SELECT tag, stddev(price), round(corr(id, 2 * id)::numeric, 6), sum(ts - '2026-01-01'), avg(ts - '2026-01-01') FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT site, columnstore.approx_count_distinct(visitor), columnstore.approx_count_distinct(tag),
	columnstore.approx_percentile(load, 0.9), columnstore.approx_percentile(load, ARRAY[0, 0.25]) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT tag, stddev(load)::real, var_pop(load)::real, (var_samp(load) FILTER (WHERE site = 9))::real FROM t GROUP BY 1$$);
-- PostgreSQL's own node merges them when it must sort.
SELECT pg_temp.try($$SELECT site::text::money, stddev(price), avg(load), count(*), columnstore.approx_count_distinct(visitor) FROM t GROUP BY 1$$);

-- Joins on keys.
SELECT pg_temp.try($$SELECT name, count(*), sum(price), sum(rate), max(rate), count(DISTINCT rate) FROM t JOIN sites USING (site) GROUP BY 1$$);
SELECT pg_temp.try($$SELECT name, count(*), count(name), avg(load) FROM t LEFT JOIN sites s ON s.site = t.site AND tag = 'red' GROUP BY 1$$);
SELECT pg_temp.try($$SELECT off, ts::date, name, sum(price) FROM t JOIN days ON day = ts::date JOIN sites USING (site) GROUP BY 1, 2, 3$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE site IN (SELECT site FROM sites) AND NOT EXISTS (SELECT FROM days WHERE day = ts::date)$$);
SELECT pg_temp.try($$SELECT name, date_trunc('month', ts), count(*) FROM t JOIN sites USING (site) GROUP BY 1, 2$$);
SELECT pg_temp.try($$SELECT DISTINCT CASE WHEN site > 2 THEN date_trunc('year', ts) ELSE ts::date END FROM t WHERE ts::date <> '2026-01-03'$$);
SELECT pg_temp.try($$SELECT day, count(*), count(site), sum(price), avg(load), stddev(load)::real FROM days LEFT JOIN t ON ts::date = day + 9 GROUP BY 1$$);
SELECT pg_temp.try($$SELECT name, extract(month FROM ts), count(*), sum(rate), min(visitor) FROM sites s FULL JOIN t ON t.site = s.site + 2 GROUP BY ROLLUP (1, 2)$$);

-- A day tells its week and month, and whether it is before another.  A tablet with an edge inside a day is read.
SELECT pg_temp.try($$SELECT date_trunc('week', ts), extract(month FROM ts), extract(dow FROM ts), count(*) FROM t GROUP BY 1, 2, 3$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE ts >= '2026-01-23' AND ts < date '2026-02-05'$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE ts BETWEEN '2026-01-23' AND '2026-02-05'$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE '2026-01-23 12:00' < ts AND ts <= '2026-02-04 23:59:59.999999'$$);

-- These need the rows.
SELECT pg_temp.try($$SELECT site, count(*) FROM t WHERE visitor > 5 GROUP BY 1$$);
SELECT pg_temp.try($$SELECT date_trunc('hour', ts), count(*) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE ts = '2026-01-23'$$);
SELECT pg_temp.try($$SELECT site, max(price), count(*) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT count(DISTINCT visitor) FROM t$$);
SELECT pg_temp.try($$SELECT length(string_agg(tag, '')) FROM t$$);
SELECT pg_temp.try($$SELECT name, stddev(price) FROM sites LEFT JOIN t USING (site) GROUP BY 1$$);
SELECT pg_temp.try($$SELECT name, count(*) FROM t JOIN sites ON sites.site = visitor GROUP BY 1$$);
SELECT pg_temp.try($$SELECT count(*) FROM t WHERE site + random() < 2$$);
SELECT pg_temp.try($$SELECT count(*) FROM t TABLESAMPLE bernoulli (100)$$);
SET columnstore.use_rollups = off;
SELECT pg_temp.try($$SELECT site, count(*) FROM t GROUP BY 1$$);
RESET columnstore.use_rollups;

-- Prepared statements follow the definitions.
PREPARE by_site(int, timestamp) AS SELECT count(*), sum(price) FROM t WHERE site = $1 AND ts >= $2;
SET plan_cache_mode = force_generic_plan;
SELECT pg_temp.how($$EXECUTE by_site(1, '2026-02-01')$$), pg_temp.how($$EXECUTE by_site(1, '2026-02-01 10:00')$$);
EXECUTE by_site(1, '2026-02-01 10:00');
SELECT columnstore.drop_rollup('t', 'daily');
SELECT pg_temp.how($$EXECUTE by_site(1, '2026-02-01')$$);
EXECUTE by_site(1, '2026-02-01 10:00');
RESET plan_cache_mode;

-- Buckets of a timestamptz are those of UTC, and serve the zones that have the same.
CALL pg_temp.both('CREATE TABLE z (at timestamptz, n int)');
SELECT columnstore.add_rollup('z', 'hourly', $$date_trunc('hour', at)$$, 'sum(n)');
CALL pg_temp.both($$INSERT INTO z SELECT timestamptz '2026-03-20' + g * interval '5 minutes', g FROM generate_series(1, 7000) g$$);
SELECT zone, pg_temp.try($$SELECT date_trunc('hour', at), at::date, sum(n) FROM z GROUP BY 1, 2$$),
	pg_temp.try($$SELECT sum(n) FROM z WHERE at >= date '2026-03-30'$$)
FROM unnest(ARRAY['UTC', 'Europe/Berlin', 'Asia/Kolkata', 'Australia/Lord_Howe']) zone, set_config('timezone', zone, true);
SELECT columnstore.drop_rollup('z', 'hourly'), columnstore.add_rollup('z', 'daily', 'at::date', 'sum(n)');
CALL columnstore.compact('z');
SELECT zone, pg_temp.try($$SELECT date_trunc('month', at), sum(n) FROM z WHERE at >= '2026-03-22 00:00+00' GROUP BY 1$$)
FROM unnest(ARRAY['UTC', 'Europe/London', 'America/New_York']) zone, set_config('timezone', zone, true);

-- An aggregate is rewritten alike in the target list and as a sort key, whatever comes between.
CREATE TABLE documents USING columnstore AS SELECT to_jsonb(i % 3) AS j, 'w' || i % 2 AS w FROM generate_series(1, 10) i;
SELECT columnstore.add_rollup('documents', 'all', 'j, w', $$count(nullif(j, '1'))$$);
SELECT count(nullif(j, '1')) FILTER (WHERE w = 'w0'), count(nullif(j, '1')) FROM documents ORDER BY 1;

-- A key that is computed from an expression of GROUP BY is not used in its place.
CALL pg_temp.both('CREATE TABLE k (n int)');
SELECT columnstore.add_rollup('k', 'all', 'n % 5, 60 / (n % 5)');
CALL pg_temp.both('INSERT INTO k SELECT g FROM generate_series(1, 5000) g WHERE g % 5 > 0');
SELECT pg_temp.try($$SELECT n % 5, 60 / (n % 5), max(60 / (n % 5)) FROM k GROUP BY ROLLUP (n % 5)$$);
CALL pg_temp.both('INSERT INTO k VALUES (0)');
SELECT pg_temp.try($$SELECT 60 / (n % 5) FROM k GROUP BY n % 5 HAVING count(*) > 1$$);

-- Equal keys that differ stay apart.
CALL pg_temp.both('CREATE TABLE e (n numeric, f float8, i interval, c bpchar)');
SELECT columnstore.add_rollup('e', 'all', 'n, f, i, c', 'sum(n)');
CALL pg_temp.both($$INSERT INTO e SELECT ('{1.0,1.00,NaN}'::numeric[])[1 + g % 3], ('{0,-0}'::float8[])[1 + g % 2],
	('{1 mon,30 days}'::interval[])[1 + g / 7 % 2], ('{x,"x "}'::bpchar[])[1 + g / 11 % 2]
	FROM generate_series(1, 3000) g$$);
SELECT pg_temp.try($$SELECT n::text, f::text, i::text, octet_length(c), count(*), sum(n) FROM e GROUP BY 1, 2, 3, 4$$);
SELECT pg_temp.try($$SELECT count(*), count(DISTINCT n) FROM e GROUP BY f, i, c$$);

-- Partitions: columns in another order, a heap, an index, and a rollup of one partition's own.
CALL pg_temp.both($$CREATE TABLE p (LIKE t) PARTITION BY RANGE (id);
	CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (4000);
	CREATE TABLE p2 (load float8, price numeric, visitor bigint, tag text, site smallint, ts timestamp, id int);
	ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (4000) TO (9000);
	CREATE TABLE p3 PARTITION OF p DEFAULT USING heap;
	CREATE INDEX ON p3 (site)$$);
SELECT columnstore.add_rollup('p', 'daily', 'ts::date, site, tag', 'sum(price), stddev(price)');
SELECT columnstore.add_rollup('p2', 'sites', 'site', 'sum(price)');
CALL pg_temp.both('INSERT INTO p SELECT * FROM t');
ANALYZE p;
EXPLAIN (COSTS OFF) SELECT site, sum(price) FROM p GROUP BY 1;
SELECT pg_temp.try($$SELECT site, avg(price) FROM p GROUP BY 1$$);
SELECT pg_temp.try($$SELECT ts::date, stddev(price) FROM p WHERE site = 2 GROUP BY 1$$);
SELECT pg_temp.try($$SELECT name, ts::date, count(*) FROM p JOIN sites USING (site) GROUP BY 1, 2$$);
SET enable_partitionwise_aggregate = on;
SELECT pg_temp.try($$SELECT tag, count(*), stddev(price) FROM p GROUP BY 1$$);
RESET enable_partitionwise_aggregate;

-- A heap partition has no tablets by which a join could go piece by piece.
CALL pg_temp.both($$CREATE TABLE q (id int) PARTITION BY RANGE (id);
	CREATE TABLE q1 PARTITION OF q FOR VALUES FROM (0) TO (4000);
	CREATE TABLE q2 PARTITION OF q FOR VALUES FROM (4000) TO (9000);
	CREATE TABLE q3 PARTITION OF q DEFAULT;
	INSERT INTO q SELECT generate_series(1, 70000)$$);
SELECT columnstore.add_rollup('p', 'ids', 'id');
ANALYZE q;
SET enable_partitionwise_join = on;
SELECT split_part(pg_temp.try($$SELECT sum(p.id) FROM p JOIN q USING (id)$$), ':', 1);
RESET enable_partitionwise_join;

-- The library is loaded in the middle of planning this.
\connect
EXPLAIN (COSTS OFF) SELECT tag, count(*) FROM rolled.p WHERE site = 1 GROUP BY 1;
SET client_min_messages = warning;
DROP SCHEMA plain, rolled CASCADE;
