-- approx_count_distinct and approx_percentile.
\i sql/include/query.sql

-- Distinct counts do not depend on the plan, and small groups' percentiles are exact.
SELECT pg_temp.compare('SELECT columnstore.approx_count_distinct(' || arg || ') FROM t')
FROM unnest('{id, ts, visitor, page, tag, price, load, load::real, price / 3, page::bpchar, ts - ts::date, "(kind, tag)",
	"ARRAY[id % 5000]", id::money, to_jsonb(page), md5(page)::uuid}'::text[]) arg;
SELECT pg_temp.compare('SELECT kind, tag, columnstore.approx_count_distinct(page) FILTER (WHERE load > 100), count(*) FROM t GROUP BY ROLLUP (1, 2)');
SELECT pg_temp.compare('SELECT id / 5000, columnstore.approx_count_distinct(page) FROM t GROUP BY 1');
SELECT pg_temp.compare('SELECT visitor, columnstore.approx_count_distinct(price), columnstore.approx_percentile(load, 0.5) FROM t GROUP BY 1');
SELECT pg_temp.compare('SELECT id / 2000, columnstore.approx_percentile(price, ''{0, 0.5, NULL, 1}''::float8[]) FROM t GROUP BY 1');
SELECT pg_temp.compare('SELECT kind, columnstore.approx_count_distinct_state(visitor) FROM t GROUP BY 1');
SELECT pg_temp.compare('SELECT id / 2000, columnstore.approx_percentile(load, id / 2000 / 100.0), columnstore.approx_percentile(DISTINCT load, 0.3) FROM t GROUP BY 1');
SELECT pg_temp.compare('SELECT columnstore.approx_count_distinct(id), columnstore.approx_percentile(id, 0.5) FROM t WHERE id < 0');
SELECT count(*), bool_and(exact) FROM (
	SELECT columnstore.approx_percentile(load, '{0, 0.01, 0.5, 0.9, 1}'::float8[]) = percentile_disc('{0, 0.01, 0.5, 0.9, 1}'::float8[]) WITHIN GROUP (ORDER BY load)
		AND columnstore.approx_count_distinct(id % 256) = count(DISTINCT id % 256) AS exact
	FROM t GROUP BY id / 2560) groups;

-- They have kernels.
EXPLAIN (COSTS OFF) SELECT columnstore.approx_count_distinct(page), columnstore.approx_percentile(load, 0.5) FROM t;

-- Equal values count once.
CREATE TABLE twins USING columnstore AS
	SELECT n::numeric, f::float8, i::interval, c::char(3)
	FROM (VALUES ('1.0', '0', '1 mon', 'a'), ('1.00', '-0', '30 days', 'a '), ('1', 'NaN', '720 hours', NULL), ('NaN', '-NaN', NULL, 'a')) v (n, f, i, c), generate_series(1, 500);
SELECT columnstore.approx_count_distinct(n), columnstore.approx_count_distinct(f), columnstore.approx_count_distinct(i),
	columnstore.approx_count_distinct(c), columnstore.approx_percentile(f, '{0.1, 0.9}'::float8[]) FROM twins;

-- Large inputs: by the engine and by PostgreSQL's executor, alone and in parallel, directly and from stored states.
CREATE FUNCTION pg_temp.is_close(source text, value text) RETURNS boolean LANGUAGE plpgsql
SET parallel_setup_cost = 0 SET min_parallel_table_scan_size = 0 SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
	fractions constant float8[] := '{0.001, 0.1, 0.5, 0.75, 0.99}';
	margins constant float8[] := '{0.0003, 0.01, 0.01, 0.01, 0.002}';
	low float8[];
	high float8[];
	ndistinct bigint;
	found record;
BEGIN
	EXECUTE format('SELECT percentile_disc($1) WITHIN GROUP (ORDER BY v), percentile_disc($2) WITHIN GROUP (ORDER BY v), count(DISTINCT v)
		FROM (SELECT (%s)::float8 v FROM t) s', value) INTO low, high, ndistinct
		USING ARRAY(SELECT f - m FROM unnest(fractions, margins) u (f, m)), ARRAY(SELECT f + m FROM unnest(fractions, margins) u (f, m));
	FOR variant IN 0..2 LOOP
		PERFORM set_config('max_parallel_workers_per_gather', (variant % 2 * 2)::text, true);
		EXECUTE format(CASE WHEN variant < 2 THEN 'SELECT columnstore.approx_percentile(%1$s, %3$L::float8[]) p, columnstore.approx_count_distinct(%1$s) n FROM %2$s' ELSE
			'SELECT columnstore.approx_percentile_merge(p, %3$L::float8[]) p, columnstore.approx_count_distinct_merge(n) n FROM (
				SELECT columnstore.approx_percentile_state(%1$s) p, columnstore.approx_count_distinct_state(%1$s) n FROM %2$s GROUP BY floor(ln(id) * 5)) s' END,
			value, source, fractions) INTO found;
		IF abs(found.n - ndistinct) > 0.03 * ndistinct OR NOT (SELECT bool_and(p BETWEEN l AND h) FROM unnest(found.p, low, high) u (p, l, h)) THEN
			RETURN false;
		END IF;
	END LOOP;
	RETURN true;
END $$;
SELECT value, pg_temp.is_close('t', value), pg_temp.is_close('query_heap.t', value)
FROM unnest('{id, -id, load, kind, exp(hashint4(id) / 4e6::float8), id % 2 * id}'::text[]) value;

-- Enough values that most are only sampled.
SELECT bool_and(abs(p / 3e6 - f) < 0.01) FROM unnest('{0.01, 0.5, 0.9}'::float8[],
	(SELECT columnstore.approx_percentile(id * 20 + n, '{0.01, 0.5, 0.9}'::float8[]) FROM t, generate_series(0, 19) n)) u (f, p);

-- Stored states must stay as they are: rollups hold them.
SELECT columnstore.approx_count_distinct_state(1), columnstore.approx_count_distinct_state('a'::text),
	columnstore.approx_count_distinct_state(1.50), columnstore.approx_count_distinct_state(1.5::float8);
SELECT md5(columnstore.approx_count_distinct_state(id)) FROM t;
SELECT columnstore.approx_percentile_state(1.5);

-- Errors.
SELECT columnstore.approx_percentile(load, 1.5) FROM t;
SELECT columnstore.approx_percentile(load, '{-1}'::float8[]) FROM query_heap.t;
SELECT columnstore.approx_percentile(load, id / 1e6) FROM t WHERE id < 10;
SELECT columnstore.approx_percentile(load, NULL::float8) FROM t;
SELECT columnstore.approx_count_distinct(point(id, id)) FROM t;
SELECT columnstore.approx_count_distinct_merge(tag::bytea) FROM t;
SELECT columnstore.approx_percentile_merge(s, 0.5) FROM (SELECT columnstore.approx_count_distinct_state(1) s) s;

-- A state with any one byte changed is merged or refused.
CREATE FUNCTION pg_temp.takes(state bytea) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	PERFORM columnstore.approx_percentile_merge(state, 0.5) FROM generate_series(1, 3);
	RETURN true;
EXCEPTION WHEN invalid_binary_representation THEN
	RETURN false;
END $$;
SELECT pg_temp.takes(set_byte(s, place, byte)), count(*)
FROM (SELECT columnstore.approx_percentile_state(id) s FROM query_heap.t WHERE id <= 9000) s, generate_series(0, 70) place, unnest('{0, 30, 255}'::int[]) byte
GROUP BY 1 ORDER BY 1;

CALL pg_temp.clean_up();
