-- Hash joins in batches.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/query.sql

SET max_parallel_workers_per_gather = 0;

-- Which side is built, and whether workers pay, depends on ANALYZE's sample.
CREATE FUNCTION pg_temp.joins(query text) RETURNS text LANGUAGE sql AS $$
	SELECT split_part(answer, ',', 1) || ', joins: ' || regexp_count(answer, 'ColumnstoreJoin') FROM pg_temp.compare(query) answer
$$;
CREATE TABLE d USING columnstore AS
	SELECT nullif(i * 3, 300) AS id, i % 7 AS kind, (i % 30000)::bigint * 1000003 AS visitor, 'name ' || i AS name,
		(ARRAY['red', 'green', 'grey', NULL])[1 + i % 4] AS tag, round(i * 0.01, 2 + i % 2) AS price, (i % 4100) / 8.0::float8 AS load
	FROM generate_series(60000, 1, -1) i;
CREATE TABLE query_heap.d USING heap AS TABLE d;
CREATE TABLE small USING heap AS SELECT i::smallint AS kind, 'kind ' || i AS label FROM generate_series(2, 9) i;
CREATE TABLE query_heap.small USING heap AS TABLE small;
ANALYZE d, query_heap.d, small, query_heap.small;

-- The build side's keys prune and filter the probe side, through other joins and aggregations.
SELECT pg_temp.explain($$SELECT count(*), max(page) FROM t JOIN d USING (id) WHERE name IN ('name 7', 'name 20000')$$);
SELECT pg_temp.explain($$SELECT sum(n) FROM (SELECT id, count(*) AS n FROM t GROUP BY 1) g JOIN d USING (id) WHERE name = 'name 7'$$);

-- Each kind of join, on unique and repeated keys, with and without other conditions.
SELECT kind || ' on ' || condition || ': ' || pg_temp.joins(format(
		'SELECT count(*), count(t.id), count(d.id), sum(t.price), sum(d.price), max(name), min(page), count(DISTINCT d.tag) FROM t %s JOIN d ON %s', kind, condition))
	FROM unnest(ARRAY['INNER', 'LEFT', 'RIGHT', 'FULL']) kind,
		unnest(ARRAY['t.id = d.id', 't.visitor = d.visitor', 't.id = d.id AND t.kind = d.kind', 't.visitor = d.visitor AND t.load > d.load']) condition;
SELECT test || ' on ' || condition || ': ' || pg_temp.joins(format('SELECT count(*), sum(id) FROM %s WHERE %s (SELECT FROM %s WHERE %s)', a, test, b, condition))
	FROM (VALUES ('t', 'd'), ('d', 't')) sides (a, b), unnest(ARRAY['EXISTS', 'NOT EXISTS']) test,
		unnest(ARRAY['t.id = d.id', 't.visitor = d.visitor', 't.visitor = d.visitor AND t.kind <> d.kind']) condition;

-- Keys of other types, expressions, and values that are equal without being identical.
SELECT pg_temp.joins($$SELECT t.id, d.price FROM t JOIN d USING (price) WHERE t.kind = 1$$);
SELECT pg_temp.joins($$SELECT t.id, name FROM t JOIN d ON t.load = d.load AND t.tag = d.tag AND t.kind = d.kind WHERE t.id < 9000$$);
SELECT pg_temp.joins($$SELECT t.id, d.id FROM t JOIN d ON 'name ' || t.id = name AND t.kind + 1 > d.kind$$);
SELECT pg_temp.joins($$SELECT label, d.tag, count(*) FROM t JOIN small USING (kind) LEFT JOIN d ON d.id = t.id + 1 GROUP BY 1, 2$$);
SELECT pg_temp.joins($$SELECT t.id, name FROM t JOIN d USING (visitor) ORDER BY d.price DESC, t.id, name LIMIT 7$$);

-- No equality at all.
SELECT pg_temp.joins($$SELECT kind, count(*) FROM t, (SELECT avg(price) FROM d) d WHERE price > avg GROUP BY 1$$);
SELECT pg_temp.joins($$SELECT label, count(id) FROM small LEFT JOIN t ON t.kind BETWEEN small.kind AND small.kind + 1 GROUP BY 1$$);

-- One key for most rows, and a side without rows.
SELECT pg_temp.joins($$SELECT count(*), max(page), max(name) FROM d JOIN t ON greatest(t.id, 140000) = d.id + 2$$);
SELECT pg_temp.joins($$SELECT count(*), count(name) FROM t FULL JOIN (SELECT * FROM d WHERE name = '') d USING (id)$$);

-- Rescans, which keep the table unless its rows depend on the parameter.
SELECT pg_temp.joins($$SELECT g, (SELECT sum(d.price) FROM t JOIN d USING (id) WHERE t.kind = g AND d.kind < 2) FROM generate_series(0, 3) g$$);
SELECT pg_temp.joins($$SELECT g, s.* FROM generate_series(0, 3) g, LATERAL (SELECT count(t.id), count(*) AS n FROM t RIGHT JOIN d ON t.id = d.id + g WHERE d.kind >= g) s$$);

-- A probe side that turns out small filters the build side.
SELECT trim(line) FROM pg_temp.explain($$SELECT count(*), max(name) FROM t LEFT JOIN d USING (id) WHERE t.id + t.kind NOT BETWEEN 30 AND 1e9 + t.kind$$) line
	WHERE line ~ ' on |Join Keys';
SELECT pg_temp.joins($$SELECT g, (SELECT max(name) FROM t LEFT JOIN d USING (id) WHERE t.id + t.kind NOT BETWEEN g AND 1e9 + t.kind) FROM generate_series(10, 30, 10) g$$);

-- Tables in the order of the key join piece by piece, in little memory.
SET columnstore.tablet_rows = 20000;
CREATE TABLE heads USING columnstore AS SELECT i * 2 AS id, i % 1000 AS size FROM generate_series(1, 160000) i;
CREATE TABLE lines USING columnstore AS SELECT i / 3 AS id, i % 3 AS place FROM generate_series(1, 600000) i;
INSERT INTO heads VALUES (7, 1), (NULL, 2), (8, 3);
CREATE TABLE query_heap.heads USING heap AS TABLE heads;
CREATE TABLE query_heap.lines USING heap AS TABLE lines;
ANALYZE heads, lines, query_heap.heads, query_heap.lines;
SET columnstore.memory_budget = '512kB';
SELECT pg_temp.joins(query), (SELECT string_agg(trim(line), ', ') FROM pg_temp.explain(query) line WHERE line ~ 'Type|Piece|Spilled') FROM unnest(ARRAY[
	'SELECT place, sum(size) FROM heads JOIN lines USING (id) GROUP BY 1',
	'SELECT place, sum(size) FROM heads LEFT JOIN lines ON heads.id = lines.id AND place = size % 4 GROUP BY 1',
	'SELECT sum(size) FROM heads WHERE NOT EXISTS (SELECT FROM lines WHERE lines.id = heads.id AND place > size)']) query;
RESET columnstore.memory_budget;

-- Workers share a build side whose unmatched rows are wanted.
SELECT pg_temp.compare($$SELECT count(*), count(d.id), sum(place), max(name) FROM lines FULL JOIN (SELECT * FROM d WHERE kind < 2) d ON d.id = lines.id * 5$$);

-- Partitions with the same bounds join one by one too.
CREATE TABLE parts (LIKE heads) PARTITION BY HASH (id);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING columnstore;
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING columnstore;
INSERT INTO parts TABLE heads;
ANALYZE parts;
CREATE VIEW query_heap.parts AS TABLE query_heap.heads;
SELECT pg_temp.joins('SELECT sum(a.size * b.size) FROM parts a JOIN parts b USING (id)');
SET enable_partitionwise_join = on;
SELECT pg_temp.joins('SELECT sum(a.size * b.size) FROM parts a JOIN parts b USING (id)');

-- NOT IN is an anti join, with its rules for nulls and for no rows.
SELECT pg_temp.joins(format('SELECT count(*), count(x) FROM (SELECT nullif(id, 5) AS x FROM t) t WHERE x NOT IN (SELECT id FROM d WHERE %s)', condition)),
	pg_temp.joins(format('SELECT id FROM t WHERE price NOT IN (SELECT max(price) FROM d WHERE %s GROUP BY load) AND id < 900', condition))
	FROM unnest(ARRAY['kind = 1', 'kind = 2', 'kind = 8']) condition;

-- Nested ones do not multiply without end.
SELECT count(*) < 1000 FROM pg_temp.explain('SELECT FROM small WHERE kind NOT IN ' ||
	repeat('(SELECT kind FROM d WHERE id < 30 AND id NOT IN ', 6) || '(SELECT kind FROM small)' || repeat(')', 6));

-- A correlated aggregate is a join, unless computing it for other rows might fail.
SELECT pg_temp.joins($$SELECT id, (SELECT count(*) + 1 FROM t WHERE t.id = d.id AND kind > 2), (SELECT max(page) FROM t WHERE d.visitor = t.visitor) FROM d WHERE id % 1700 = 0$$);
SELECT pg_temp.joins($$SELECT id FROM d WHERE id < 90 AND price < (SELECT avg(price) / 1000 FROM t WHERE t.tag = d.tag AND t.kind = d.kind)$$);
SELECT pg_temp.joins($$SELECT id, (SELECT sum(1 / (id - 1)) FROM t WHERE t.id = d.id) FROM d WHERE id < 30$$);
SELECT pg_temp.joins(format('SELECT id, (SELECT %s FROM t WHERE t.id::numeric = d.id) FROM d WHERE id < 9', aggregate)) FROM unnest(ARRAY[
	$$max(CASE id WHEN 1 THEN date 'infinity' ELSE ts::date END - date '2026-01-01')$$,
	$$count(ARRAY[CASE id WHEN 1 THEN ARRAY[1] ELSE ARRAY[1, 2] END, ARRAY[1, 2]])$$,
	$$json_object_agg(nullif(id > 1, false), kind)$$]) aggregate;

-- Any other subquery's scan indexes the table once it has read it often enough.
SELECT pg_temp.joins(query), (SELECT trim(line) FROM pg_temp.explain(query) line WHERE line ~ 'Indexed') FROM unnest(ARRAY[
	$$SELECT id, (SELECT page FROM t WHERE t.load = d.load ORDER BY price DESC, id LIMIT 1) FROM d WHERE id < 150$$,
	$$SELECT id, ARRAY(SELECT id FROM t WHERE t.price = d.price * 100 ORDER BY 1) FROM d WHERE id < 150$$]) query;

-- Footers stand in for statistics.
CREATE TABLE unanalyzed USING columnstore AS SELECT id FROM t;
CREATE FUNCTION pg_temp.estimate(query text, OUT nrows float8) LANGUAGE plpgsql AS $$
DECLARE
	plan json;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	nrows := plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;
SELECT pg_temp.estimate('SELECT FROM unanalyzed a JOIN unanalyzed b USING (id)') BETWEEN 100000 AND 200000;

CALL pg_temp.clean_up();
