-- Tables for sqlsmith, of access method :am, in every state that rows can be in.  It takes columns by their types.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS columnstore;

-- sqlsmith cannot make arguments of these types, and would waste most of its statements on them.
CREATE TEMP TABLE unusable AS SELECT '{anyrange, anymultirange, anyenum, anycompatiblerange}'::regtype[]::oid[] AS types;
DELETE FROM pg_operator USING unusable WHERE ARRAY[oprleft, oprright] && types;
DELETE FROM pg_proc USING unusable WHERE proargtypes::oid[] && types OR prorettype = ANY (types);

-- These of PostgreSQL's functions warn or give internal errors for most arguments, so whether they do says only which rows
-- a plan has reached.
DELETE FROM pg_proc WHERE proname ~ '^pg_advisory_unlock|^intervaltypmodout$|^pg_(terminate|cancel)_backend$|^pg_log_backend';

SET ROLE smith;
SET default_table_access_method = :am;

CREATE TABLE facts AS
SELECT i AS id, (i % 40)::int2 AS small, nullif(hashint4(i) % 50, 7) AS kind, hashint8(i)::int8 * 1000003 AS big,
    i % 3 = 0 AS flag, CASE i % 500 WHEN 0 THEN 'NaN' ELSE i / 8.0 END::float8 AS weight, (i % 90 / 4.0)::float4 AS ratio,
    (i % 977 / 100.0)::numeric(10,2) AS price, 1.0 / i AS fraction, nullif('city ' || i % 20, 'city 3') AS city,
    md5(i::text)::varchar AS hash, (i % 7)::text::char(3) AS code, date '2024-01-01' + i / 100 AS day,
    timestamp '2024-01-01' + i * interval '1 min' AS at, timestamptz '2024-03-30 0:00Z' + i * interval '1 min' AS zoned,
    i % 50 * interval '13 h' AS span, md5(i::text)::uuid AS uid, int4send(i % 9) AS bytes, ARRAY[i % 5, i % 11] AS numbers,
    ARRAY['tag' || i % 6] AS tags, jsonb_build_object('a', i % 4, 'b', ARRAY['x' || i % 3], 'c', nullif(i % 2, 0)) AS payload
FROM generate_series(1, 4000) i;

CREATE TABLE kinds (kind int PRIMARY KEY, name text, since date);
INSERT INTO kinds SELECT i, 'kind ' || i % 9, date '2024-01-01' + i FROM generate_series(0, 30) i;
CREATE TABLE heap_kinds USING heap AS TABLE kinds;
CREATE TABLE empty (LIKE kinds);

CREATE TABLE parts (id int, kind int, city text, price numeric, at timestamp) PARTITION BY RANGE (id);
CREATE TABLE part1 PARTITION OF parts FOR VALUES FROM (0) TO (2000);
CREATE TABLE part2 PARTITION OF parts FOR VALUES FROM (2000) TO (2100) USING heap;
CREATE TABLE part3 PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT id, kind, city, price, at FROM facts;
CREATE INDEX ON parts (kind);
CREATE VIEW totals AS SELECT kind, city, count(*), sum(price), max(at) FROM facts GROUP BY 1, 2;

SELECT :'am' = 'columnstore' AS is_columnstore \gset
\if :is_columnstore
    SELECT columnstore.configure('facts', order_by => 'city, at', bloom => 'hash', inverted => '{tags, kind}', auto_compact => false);
    SELECT columnstore.add_rollup('facts', 'kinds', 'small, flag', 'count(*), sum(price), max(at)');
    CALL columnstore.compact(major => true);
\endif
DELETE FROM facts WHERE id % 31 = 0 AND city < 'city 13';
UPDATE facts SET kind = NULL WHERE id % 97 = 0 AND city < 'city 13';
ALTER TABLE facts ADD added int DEFAULT 5;
ANALYZE facts, kinds, heap_kinds, parts;
