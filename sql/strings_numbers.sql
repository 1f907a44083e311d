-- Kernels that divide and round agree with heap, to the last digit.
\set ECHO none
\i sql/include/kernels.sql

CREATE TABLE h USING heap AS
SELECT id, hashint4(id) % 2000 AS i, nullif(hashint4(id + 1) % 9, 0) AS j, hashint4(id) % 100000 * 0.01 AS price,
	round(hashint8extended(id, 0) % (10 ^ (id % 13))::bigint * 0.001, id % 4) AS mixed,
	1700000000000000 * 0.000001 + id * 0.25 AS epoch, hashint8extended(id, 1) AS big
FROM generate_series(1, 4500) id;
CREATE TABLE t AS TABLE h;

\set quotients '''price / 25.0'', ''price / -0.5'', ''mixed / j'', ''price / nullif(mixed, 0)'', ''id / 8.0'', ''epoch / 300'', ''i / 9999.0'''
SELECT * FROM verdicts('%s', 'price / 25.0', 'epoch / 300', 'big / 3.0', 'price / mixed');
SELECT * FROM verdicts('floor(%1$s), ceil(%1$s), trunc(%1$s), round(%1$s), (%1$s)::bigint', :quotients, 'price', 'mixed', 'epoch');
SELECT * FROM verdicts('round(%1$s, 2), trunc(%1$s, 1), round(%1$s, 5)', :quotients, 'price', 'mixed');
SELECT * FROM verdicts('%s', 'i / j, i % j', 'i / 7, i % 7, id / 7, id % 7, big / 1000, big % -1000', 'id / i',
	'(-2147483648)::int / j');

SELECT * FROM verdicts('%s', 'greatest(i, j, 3), least(j, NULL, i), greatest(price, id), least(i::float8, ''NaN'', j)',
	'i & 12, i | j, big >> 40, big & i', 'i >> j', 'price::numeric(5, 1), (price / 7)::numeric(9, 4)', 'price::numeric(3, 1)');

-- Beyond 64 bits.
SELECT * FROM verdicts('round(%1$s, 2), ceil(%1$s), trunc(%1$s, 1), (%1$s)::float8', 'price / j * 100', '1 - price / 8', 'price / 3 + i / 7.0',
	'big * 0.00001 * 0.001 * price');
SELECT * FROM verdicts('%s', 'i IS DISTINCT FROM j, j + 1 IS NOT DISTINCT FROM nullif(j, 2) + 1', 'j IN (1, 2, NULL), i % 9 NOT IN (1, 5)',
	'big::text, j::text, (id * 1000)::varchar');

-- Floats keep 15 digits, or 6.
SELECT * FROM verdicts('round((%1$s)::numeric, 2), trunc((%1$s)::numeric, 7), floor((%1$s)::numeric)',
	'price::float8', 'price::float8::float4', 'i / 7::float8', 'i / 1024::float8', '(i / 64::float8)::float4', 'big::float8');

SELECT q, sum(differences(format(query, q, key, 't'), format(query, q, key, 'h')))
FROM unnest(ARRAY[:quotients, 'big / 0.000003', 'i * 0 / 3.0', 'price / 100', 'mixed / j * 1.5 - price', 'big * price',
				  'price::float8::numeric',
				  '((id + 1000) / 7::float8 * 10 ^ (id % 20 - 10)::float8)::numeric', '(i::real / 7::real)::numeric',
				  '(1 - 0.5 ^ (id % 60)::float8)::numeric']) q, unnest('{id, j}'::text[]) key,
	format('SELECT %%2$s, sum(%%1$s), avg(%%1$s), var_pop(%%1$s) FROM %%3$s GROUP BY 1') query
GROUP BY q ORDER BY q;

-- A join or unnest repeats the rows of quotients.
SELECT differences(format(query, 't'), format(query, 'h')) FROM unnest(ARRAY[
	'SELECT j, sum(q) FROM (SELECT j, price / j AS q FROM %1$s OFFSET 0) s JOIN (SELECT j FROM %1$s WHERE id < 30) d USING (j) GROUP BY j',
	'SELECT sum(q * e) FROM (SELECT ARRAY[i, j] AS a, price / j AS q FROM %s OFFSET 0) s, unnest(a) e']) query;

-- The first of equal extremes wins, however many arguments there are.
SELECT verdict('greatest(j, j + 0.0, NULL, j + 0.00, 3.000), least(NULL, 2.0, j + 0.00, 2, j)');
SELECT differences(format(query, 't'), format(query, 'h'))
FROM (SELECT format('SELECT sum(greatest(%s)) FROM %%s WHERE id < 9', string_agg('j + ' || n, ', ')) FROM generate_series(1, 6000) n) q (query);
\set ECHO none
\i sql/include/end.sql
