-- Regular expressions agree with heap, whichever engine runs them.
\set ECHO none
\i sql/include/kernels.sql

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))];
SELECT setseed(0.25);

CREATE TABLE h USING heap AS
SELECT id, (SELECT coalesce(string_agg(pick('a', 'a', 'a', 'b', 'b', 'ab', 'c', '/', 'A', '1', ' ', E'\n', 'é', 'É', 'i', 'İ'), ''), '')
			FROM generate_series(1, id % 9)) AS s
FROM generate_series(1, 600) id;
INSERT INTO h VALUES (601, NULL), (602, repeat('ab', 3000)), (603, 'https://www.example.org/a/b'), (604, 'http://www./');
CREATE TABLE t AS TABLE h;

-- Whether there is a match.
SELECT * FROM verdicts('s ~ %1$L, s !~* %1$L, s ~* %1$L COLLATE "en-x-icu", s ~* %1$L COLLATE "tr-x-icu"',
	'', 'aab', '^a.*b$', '(a|ab)(c|bc)*$', 'a+?b', '[^a/]{2,3}', '[]a-]', '[[:upper:]]\d', '\w\s\W', '\mab\M', 'a\yb?\Y', 'éa',
	'[à-ÿ]a', 'aIa', '(?i)AB', '\Aa\Z', 'a$\n', '(aa|b|a)\w+[^a]{2}', '(.)\1', 'a(?=b)', '***=a', '(?n)^a', '[[.a.]]', '(', 'a{2,1}');
SELECT * FROM verdicts('%s', $$s SIMILAR TO '%(a|b)_/%'$$, $$regexp_like(s, 'AB', 'i')$$, $$regexp_like(s, 'a b', 'x')$$,
	$$regexp_like(s, 'a', 'g')$$, $$'aab' ~ s$$);

-- Where it and its groups lie.  PCRE2 would give other answers for those left to the evaluator.
\set places 'regexp_match(s, %1$L), substring(s, %1$L), regexp_substr(s, %1$L), regexp_replace(s, %1$L, ''<\\2\\&\\\\\\1\\x\\''), regexp_replace(s, %1$L, ''-'', ''gi'')'
SELECT * FROM verdicts(:'places', '', 'a*', '(a*)(ab?)(b*)', '^https?://(?:www\.)?([^/]+)/.*$', '(.*)/(.*)', '^(ab|a|c)(b*)', 'c(ab)?',
	'(\w+)\s', '\y', '$', 'a|ab', 'a*(?:ab)?(b*)', '(a|b)*', '(a+?)(a*)');

-- Control characters go on beyond ASCII, even in the C locale.
TRUNCATE h, t;
INSERT INTO h SELECT id, 'a' || chr(id) FROM generate_series(1, 300) id;
INSERT INTO t TABLE h;
SELECT * FROM verdicts($$s ~ %1$L COLLATE "C", s ~* %1$L COLLATE "en-x-icu", regexp_replace(s COLLATE "C", %1$L, '')$$,
	'[[:cntrl:]]', 'a[^[:cntrl:]é]');

-- PostgreSQL takes over where backtracking would not end.
TRUNCATE h, t;
INSERT INTO h SELECT id, repeat('a', 40) || id FROM generate_series(1, 3000) id;
INSERT INTO t TABLE h;
SELECT verdict($$s ~ '^(a|aa)+\d$'$$);

-- Random patterns.
CREATE FUNCTION pattern(depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	pattern text = '';
BEGIN
	FOR i IN 0 .. floor(random() * 3.5) LOOP
		pattern = pattern || CASE
			WHEN random() < 0.08 THEN pick('^', '$', '\m', '\M', '\y')
			WHEN depth > 0 AND random() < 0.25 THEN pick('(', '(', '(?:') || pattern(depth - 1) || ')'
			WHEN random() < 0.2 THEN pick('(', '(?:') || pick('a', 'ab', 'ba', 'ab|a', 'a|ab', 'a|b', 'ab|c', 'aa|b|a', '.b|a', 'é|b')
				|| pick(')', ')', ')?', ')?', ')*')
			ELSE pick('a', 'a', 'b', 'b', 'c', '/', '.', '[ab]', '[^a]', '[^/]', '\w', '\S', 'é', '[bé]', 'i', 'A')
				|| pick('', '', '', '', '*', '*', '+', '?', '{2}', '{1,2}', '{0,2}', pick('{2,}', '*?')) END;
	END LOOP;
	RETURN pattern || CASE WHEN random() < 0.04 THEN '|' || pattern(0) ELSE '' END;
END $$;
TRUNCATE h, t;
INSERT INTO h SELECT id, (SELECT string_agg(pick('a', 'a', 'a', 'b', 'b', 'b', 'c', '/', 'A', pick(' ', 'é', 'É', 'İ', 'i')), '')
						  FROM generate_series(0, id % 8))
FROM generate_series(1, 200) id;
INSERT INTO t TABLE h;
\set npatterns 300
\getenv npatterns TEST_PATTERNS
WITH patterns AS MATERIALIZED (SELECT pattern(2) AS p, pick('C', 'C', 'en-x-icu') AS c FROM generate_series(1, :npatterns)),
verdicts AS MATERIALIZED (
	SELECT p, verdict(format('s ~ %1$L COLLATE %2$I, s ~* %1$L COLLATE %2$I', p, c)) AS matches,
		verdict(replace(format(:'places', p), '(s,', format('(s COLLATE %I,', c))) AS places
	FROM patterns)
SELECT string_agg(p, '  ') FILTER (WHERE 'DIFFERS' IN (matches, places)), avg((matches = 'kernel')::int) > 0.95,
	avg((places = 'kernel')::int) > 0.5
FROM verdicts;
\set ECHO none
\i sql/include/end.sql
