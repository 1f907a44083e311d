-- Kernels on strings agree with heap.
\set ECHO none
\i sql/include/kernels.sql

-- s has a dictionary and u has none.  Lengths lie on both sides of a block of 16 bytes.
CREATE TABLE h USING heap AS
SELECT id, s, s || id AS u, left(s, 9)::char(12) AS padded, id % 23 - 6 AS n
FROM generate_series(1, 4500) id, LATERAL (
	SELECT CASE WHEN id % 37 <> 0 THEN string_agg(
		(ARRAY['a', 'b', 'ab', '/', '//', ' ', 'Link', 'link', 'LINK', 'é', 'É', 'Жук', 'жук', '日', '%', '_',
			   U&'L\0130N\212A', 'x@y.org', repeat('long ', 7)])[1 + abs(hashint4(id % 900 * 64 + i)) % 19], '') END
	FROM generate_series(1, id % 900 % 14) i UNION ALL SELECT '' ORDER BY 1 DESC NULLS LAST LIMIT 1) v (s);
UPDATE h SET s = NULL, u = NULL, padded = NULL WHERE id % 37 = 0;
UPDATE h SET u = repeat('ab/', 3000) || 'Link' WHERE id % 1000 = 1;
CREATE TABLE t AS SELECT * FROM h WHERE id > 30 ORDER BY id;
INSERT INTO t SELECT * FROM h WHERE id <= 30;
SELECT column_name, encodings ~ 'dictionary', encodings ~ 'fsst' FROM columnstore.columns
WHERE table_name = 't'::regclass AND type = 'text' ORDER BY 1;

\set patterns '''%'', '''', ''a%'', ''%a'', ''%link%'', ''%Link%long%'', ''a%b%/'', ''%l_nk%'', ''_'', ''%\\%\\_%'', ''%жук%'', ''%É_%'', ''%long long long long long long long %'', ''%x@y.org'''
SELECT * FROM verdicts('s LIKE %1$L, u NOT LIKE %1$L, padded LIKE %1$L', :patterns);
SELECT * FROM verdicts('s ILIKE %1$L, u NOT ILIKE %1$L, padded ILIKE %1$L', :patterns);
SELECT * FROM verdicts('s ILIKE %1$L COLLATE "en-x-icu", u ILIKE %1$L COLLATE "tr-x-icu", u ILIKE %1$L COLLATE "lt-x-icu"', :patterns);
SELECT * FROM verdicts('%s', $$s ILIKE ANY ('{%link%, a%}')$$, $$u || 'a' !~ ALL ('{^a, NULL, k$}')$$);
SELECT * FROM verdicts('u LIKE %s', 's', $$'%\'$$);

\set needles '''/'', ''//'', ''ab'', ''é'', ''long long long long l'', '' '''
SELECT * FROM verdicts('strpos(u, %1$L), starts_with(s, %1$L), replace(u, %1$L, ''<>''), replace(s, %1$L, '''')', :needles);
SELECT * FROM verdicts('split_part(u, %1$L, 1), split_part(s, %1$L, 3), split_part(u, %1$L, -1), split_part(s, %1$L, -2)', :needles);
SELECT * FROM verdicts('substr(u, %1$s), substr(s, %1$s, 17), left(u, %1$s), right(s, %1$s)',
	'n', '0', '1', '16', '17', '-3', '2147483647', '(-2147483648)::int');
SELECT * FROM verdicts('%s', 'length(s), length(u), octet_length(u), octet_length(padded), padded::text',
	'btrim(u), ltrim(s, ''ab/''), rtrim(s, ''b ''), s || u, position('''' IN s), position(s IN u)',
	'substr(u, 2, n)', 'split_part(s, ''/'', 0)', 'btrim(s, ''é'')');
SELECT * FROM verdicts('lower(u COLLATE %1$I), upper(s COLLATE %1$I)', 'C', 'en-x-icu');
SELECT verdict('lower(u COLLATE "tr-x-icu"), upper(s COLLATE "tr-x-icu")') IN ('kernel', 'evaluator');

-- An expression of one column is computed once for each entry, and only for those that rows reach.
SELECT * FROM verdicts('%s', $$substr(s, position('@' IN s) + 1)$$, $$coalesce(s, 'none')$$, $$nullif(s, 'a')$$,
	$$CASE WHEN s LIKE 'a%' THEN 1 WHEN s IS NULL THEN 2 WHEN s LIKE '%b' THEN length(s) END$$,
	$$CASE s WHEN 'a' THEN 'one' WHEN 'b' THEN upper(s) END$$, $$s LIKE '%ink%' OR s LIKE '%ук%'$$,
	$$CASE WHEN s <> '' THEN 100 / length(s) END$$, $$CASE WHEN s <> 'a' THEN 100 / length(s) END$$);

-- A few columns with few values are computed once for each combination.
SELECT * FROM verdicts('%s', $$concat(padded, ' / ', nullif(n, 0))$$, $$padded::text || n::text || left(s, 1)$$, $$left(u, n) || s$$,
	$$greatest(s, 'b', u), least(s COLLATE "C", u)$$);
SELECT * FROM verdicts('lower(u COLLATE %1$I) LIKE ''%%link%%'', lower(s COLLATE %1$I) NOT LIKE ''%%É%%''', 'C', 'en-x-icu');

-- C strings stay within the evaluator.
SELECT * FROM verdicts('%s', 'textout(u) IS NULL', 'CASE WHEN n > 0 THEN u::cstring END IS NOT NULL', 'textin(textout(u))');
SELECT count(*) FROM (SELECT textout(u) AS c FROM t OFFSET 0) s WHERE textin(c) LIKE '%4500';

-- What a simple CASE compares with may have placeholders of its own.
SELECT * FROM verdicts('CASE n WHEN %s THEN 1 END', 'CASE id % 2 WHEN 0 THEN 3 END', 'cardinality(ARRAY[id, n]::int8[])',
	CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'length(json_array(id RETURNING text))' ELSE 'length(json_build_array(id)::text)' END)
WHERE verdict NOT IN ('kernel', 'evaluator');

-- A row after the last one wanted raises no error.
CREATE TABLE arrays AS SELECT id, array_fill(id, ARRAY[1 + id / 5]) AS a FROM generate_series(1, 9) id;
SELECT id FROM arrays WHERE ARRAY[a, '{0}'] IS NOT NULL LIMIT 1;

-- The right to run a function is checked when a query starts.
CREATE FUNCTION private(n int) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN n; END';
REVOKE ALL ON FUNCTION private FROM PUBLIC;
BEGIN;
DECLARE sums CURSOR FOR SELECT sum(private(id)), sum(id + private(1)) FROM t;
DECLARE two CURSOR FOR SELECT id FROM t WHERE private(id) = 2;
SET LOCAL ROLE pg_read_all_data;
FETCH sums;
FETCH two;
SELECT sum(private(id)) FROM t WHERE id < 0;
ROLLBACK;

-- Entries of rows that are gone raise no error.
DELETE FROM h WHERE s = '';
DELETE FROM t WHERE s = '';
SELECT * FROM verdicts('%s', '100 / length(s)', $$CASE WHEN s = '' THEN current_setting('no.such')::int END$$);

SET columnstore.simd = off;
SELECT * FROM verdicts('s ILIKE %1$L, u LIKE %1$L, length(u), substr(u, n)', :patterns);
\set ECHO none
\i sql/include/end.sql
