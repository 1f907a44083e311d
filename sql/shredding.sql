-- jsonb, arrays and records come back from their chunks byte for byte, and columnstore.columns shows the paths
\set ECHO none
\i sql/include/begin.sql
SET columnstore.tablet_rows = 1500;
SELECT setseed(0.8);

CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE sql AS
	'SELECT choices[1 + floor(random() * cardinality(choices))::int]';
CREATE FUNCTION document(depth int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
	RETURN CASE floor(random() * CASE WHEN depth > 0 THEN 8 ELSE 4 END)
		WHEN 0 THEN pick('{null, true, false, "{}", [], "\"\""}'::text[]::jsonb[])
		WHEN 1 THEN pick('{1, 1.0, 1.00, 0, 0.000, -5, 1e3, 0.1}'::jsonb[])
		WHEN 2 THEN to_jsonb(round((random() * 1000)::numeric, 2))
		WHEN 3 THEN to_jsonb(repeat('é', (random() * 20)::int))
		WHEN 4 THEN (SELECT coalesce(jsonb_agg(document(depth - 1)), '[]')
					 FROM generate_series(1, CASE WHEN random() < 0.02 THEN 40 ELSE (random() * 3)::int END))
		ELSE (SELECT coalesce(jsonb_object_agg(pick(ARRAY['a', 'a', 'b', 'ab', '', 'é', (random() * 1e6)::int::text]),
											   document(depth - 1)), '{}')
			  FROM generate_series(1, (random() * 4)::int)) END;
END $$;

CREATE PROCEDURE copy_table(name text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('CREATE TABLE %I AS TABLE %I', name, name || '_heap');
	EXECUTE format('CREATE INDEX ON %I (id)', name);
END $$;
-- The rows that differ from heap's in any byte.
CREATE FUNCTION changed(name text, OUT in_batches bigint, OUT by_row bigint, OUT by_lookup bigint) LANGUAGE plpgsql AS $$
DECLARE
	scan text := format('SELECT count(*) FROM %I h FULL JOIN (TABLE %I OFFSET 0) c USING (id) WHERE (h::record *= c) IS NOT TRUE',
						name || '_heap', name);
BEGIN
	EXECUTE scan INTO in_batches;
	SET LOCAL columnstore.vectorize = off;
	EXECUTE scan INTO by_row;
	EXECUTE format('SELECT count(*) FROM %I h WHERE id %% 37 = 0 AND NOT EXISTS (SELECT FROM %I c WHERE c.id = h.id AND h::record *= c::record OFFSET 0)',
				   name || '_heap', name) INTO by_lookup;
END $$;
CREATE FUNCTION paths(relation regclass) RETURNS TABLE (name name, path text, type text, stored_values bigint) LANGUAGE sql AS
	'SELECT column_name, path, type, stored_values FROM columnstore.columns WHERE table_name = relation AND path IS NOT NULL';

-- Random documents.
CREATE TABLE documents_heap USING heap AS
	SELECT id, CASE WHEN id % 17 > 0 THEN document(3) END AS d,
		CASE WHEN id % 3 = 0 THEN jsonb_build_object('n', pick('{1e400, 1e-400, 123456789012345678901234567890.5}'::numeric[])) END AS odd
	FROM generate_series(1, 3000) id;
CALL copy_table('documents');
SELECT * FROM changed('documents');
SELECT count(*) > 50 AS has_paths, bool_or(path = '$[*].a') AS within_arrays, bool_or(path = '$.""') AS empty_key,
	bool_or(path ~ '[0-9]') AS ids
FROM paths('documents');
SELECT columnstore.configure('documents', order_by => 'id DESC', inverted => '{d}');
CALL columnstore.compact('documents', major => true);
SELECT * FROM changed('documents');
SELECT column_name, index_bytes > 0 AS is_indexed FROM columnstore.columns WHERE table_name = 'documents'::regclass AND path IS NULL;

-- Arrays: bounds, dimensions and null elements, of every alignment.
CREATE DOMAIN labels AS text[];
CREATE TABLE arrays_heap USING heap AS
	SELECT id,
		CASE id % 7 WHEN 0 THEN '{}' WHEN 1 THEN array_fill(id, ARRAY[2, 3]) WHEN 2 THEN array_fill(id, ARRAY[2], ARRAY[-5])
			WHEN 3 THEN ARRAY[NULL, id] WHEN 4 THEN NULL WHEN 5 THEN array_replace(ARRAY[NULL, id], NULL, 0) ELSE ARRAY[id] END AS integers,
		ARRAY[id::text, NULL, repeat('x', id % 200), '']::labels AS texts,
		ARRAY[1.0, 1.00, id / 8.0, pick('{NaN, 1, NULL}'::numeric[])] AS numerics,
		ARRAY[id / 10.0, '-0', 'NaN']::float8[] AS floats,
		ARRAY[id::int2, -1::int2, NULL] AS smalls,
		ARRAY[md5(id::text)::uuid] AS uuids,
		ARRAY[make_interval(days => id), NULL] AS intervals,
		ARRAY[left(md5(id::text), 12)::macaddr, '01:02:03:04:05:06'] AS addresses,
		ARRAY[jsonb_build_object('k', id), NULL] AS documents,
		format('%s 2', id)::int2vector AS vector,
		ARRAY[id % 3] AS few
	FROM generate_series(1, 2000) id;
CALL copy_table('arrays');
SELECT * FROM changed('arrays');
SELECT * FROM paths('arrays');

-- Records, whose type changes while older values stay.
CREATE TYPE place AS (x float8, y float8);
CREATE TYPE visit AS (flag bool, name text, old int8, amount numeric, at place, stops place[], note jsonb, query tsquery);
CREATE TABLE records_heap USING heap AS
	SELECT id, CASE WHEN id % 9 > 0 THEN
			ROW(id % 2 = 0, nullif(repeat('n', id % 150), ''), id, id / 4.0, CASE WHEN id % 5 > 0 THEN ROW(id, NULL)::place END,
				ARRAY[ROW(1, id), NULL]::place[], jsonb_build_object('id', id), 'a & b')::visit END AS v
	FROM generate_series(1, 1000) id;
CALL copy_table('records');
SELECT * FROM changed('records');
ALTER TYPE visit DROP ATTRIBUTE old, ADD ATTRIBUTE "new one" int2;
INSERT INTO records_heap SELECT id, ROW(NULL, 'n', 1, NULL, NULL, NULL, NULL, id)::visit FROM generate_series(1001, 1200) id;
INSERT INTO records SELECT * FROM records_heap WHERE id > 1000;
CALL columnstore.compact('records', major => true);
SELECT * FROM changed('records');
SELECT * FROM paths('records');

-- A record with a compressed field stays whole.
CREATE TABLE long_names USING heap AS SELECT id, repeat('n', 5000) AS name FROM generate_series(1, 1600) id;
CREATE TABLE compressed_heap USING heap AS SELECT id, l FROM long_names l;
CALL copy_table('compressed');
SELECT * FROM changed('compressed');

-- Past the limits, the rest goes to the remainder.
CREATE TABLE limits_heap USING heap AS
	SELECT id, (SELECT jsonb_object_agg('k' || k, k + id) FROM generate_series(1, 300) k) AS wide,
		(repeat('{"a": [', 2000) || id || repeat(']}', 2000))::jsonb AS deep,
		jsonb_build_object('by_id', jsonb_build_object(md5(id::text), id)) AS ids,
		(SELECT jsonb_object_agg(k, id) FROM generate_series(1, CASE id WHEN 37 THEN 100000 ELSE 1 END) k) AS huge
	FROM generate_series(1, 100) id;
CALL copy_table('limits');
CALL columnstore.compact('limits');
SELECT * FROM changed('limits');
SELECT column_name, count(path) AS paths, count(*) FILTER (WHERE encodings ~ 'remainder') AS remainders,
	sum(bytes) FILTER (WHERE path IS NOT NULL) = sum(bytes) FILTER (WHERE path IS NULL) AS sizes_add_up
FROM columnstore.columns WHERE table_name = 'limits'::regclass AND column_name <> 'id' GROUP BY 1 ORDER BY 1;

-- A few long documents that repeat do better in a dictionary.
CREATE TABLE repeated AS SELECT (SELECT jsonb_object_agg(k, g % 3) FROM generate_series(1, 50) k) FROM generate_series(1, 1500) g;
SELECT path, encodings ~ 'dictionary' FROM columnstore.columns WHERE table_name = 'repeated'::regclass;

-- Keys are data.
CREATE TABLE secrets AS
	SELECT jsonb_build_object('a key', pick('{1, null, true, "\"s\""}'::text[]::jsonb[])) AS a, jsonb_build_object('b', g) AS b
	FROM generate_series(1, 1500) g;
CREATE ROLE regress_shredding IN ROLE pg_read_all_stats;
GRANT USAGE ON SCHEMA test TO regress_shredding;
SET ROLE regress_shredding;
SELECT column_name, path FROM columnstore.columns WHERE table_name = 'secrets'::regclass;
RESET ROLE;
GRANT SELECT (a) ON secrets TO regress_shredding;
SET ROLE regress_shredding;
SELECT * FROM paths('secrets');
RESET ROLE;
GRANT SELECT ON secrets TO regress_shredding;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
SET ROLE regress_shredding;
SELECT * FROM columnstore.path_info('secrets');
RESET ROLE;
DROP OWNED BY regress_shredding;
DROP ROLE regress_shredding;
\set ECHO none
\i sql/include/end.sql
