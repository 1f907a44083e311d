-- Defining rollups, and keeping them exact while a table changes.
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/rollups.sql

CREATE VIEW state AS SELECT table_name, rollup_name, tablets, rolled_up, too_large, failed, stored_rows FROM columnstore.rollups;
\set sites 'SELECT pg_temp.try($$SELECT site, count(*), sum(price), max(load) FROM t GROUP BY 1$$)'

-- Bad definitions.
\set VERBOSITY default
SELECT columnstore.add_rollup('t', 'r', 'nothing');
SELECT columnstore.add_rollup('t', 'r', 'site', 'sum(tag)');
SELECT columnstore.add_rollup('t', 'r', 'site + random()');
SELECT columnstore.add_rollup('t', 'r', 'ts > now()');
SELECT columnstore.add_rollup('t', 'r', 'load::text');
SELECT columnstore.add_rollup('t', 'r', 'site', $$max(to_char(ts, 'Mon'))$$);
SELECT columnstore.add_rollup('t', 'r', '(SELECT max(id) FROM plain.t)');
SELECT columnstore.add_rollup('t', 'r', '(SELECT site)');
SELECT columnstore.add_rollup('t', 'r', 'site; DROP TABLE t');
SELECT columnstore.add_rollup('t', 'r', 'site', 'count(*) FROM plain.t --');
SELECT columnstore.add_rollup('t', 'r', 'generate_series(1, site)');
SELECT columnstore.add_rollup('t', 'r', 'site', 'count(*) OVER ()');
SELECT columnstore.add_rollup('t', 'r', 'count(*)');
SELECT columnstore.add_rollup('t', 'r', 'site, site');
SELECT columnstore.add_rollup('t', 'r', '(site, tag)');
SELECT columnstore.add_rollup('t', 'r', 'site + 1 / 0');
SELECT columnstore.add_rollup('t', 'r', 'site', 'sum(price) / 2');
SELECT columnstore.add_rollup('t', 'r', 'site', 'count(DISTINCT visitor)');
SELECT columnstore.add_rollup('t', 'r', 'site', 'array_agg(visitor)');
SELECT columnstore.add_rollup('t', 'r', 'site', 'percentile_disc(0.5) WITHIN GROUP (ORDER BY load)');
SELECT columnstore.add_rollup('t', 'r', (SELECT string_agg('id + ' || g, ', ') FROM generate_series(1, 33) g));
SELECT columnstore.add_rollup('t', '', 'site');
SELECT columnstore.add_rollup('t', NULL, 'site');
SELECT columnstore.add_rollup('plain.t', 'r', 'site');
SELECT columnstore.drop_rollup('t', 'r');
SELECT columnstore.drop_rollup('t', 'r', if_exists => true);
SELECT columnstore.merge_states('\x01'::bytea, 0), columnstore.make_state(1);
SELECT columnstore.partial('sum', 1);
TABLE state;

-- Tablets that came first are read until a compaction has rolled them up.
CALL pg_temp.both('INSERT INTO t SELECT * FROM pg_temp.rows_of(1, 7000)');
SELECT columnstore.add_rollup('t', 'by "site"', 'site, tag', 'sum(price), max(load)');
SELECT columnstore.add_rollup('t', 'by "site"', 'site');
:sites;
CALL columnstore.compact('t');
:sites;
SELECT rollup_name, group_by, aggregates, bytes > 0, problem FROM columnstore.rollups;
TABLE state;

-- New rows: in the log, in a buffer, and aborted.
CALL pg_temp.both('INSERT INTO t SELECT * FROM pg_temp.rows_of(7001, 7010)');
:sites;
BEGIN;
CALL pg_temp.both('INSERT INTO t SELECT * FROM pg_temp.rows_of(7011, 9000)');
:sites;
SAVEPOINT s;
CALL pg_temp.both('INSERT INTO t SELECT * FROM pg_temp.rows_of(9001, 12000)');
ROLLBACK TO s;
:sites;
COMMIT;

-- A tablet with a deleted row is read, until compaction has remade its rollup.  A lock changes nothing.
SELECT count(*) FROM (SELECT FROM t WHERE id % 1000 = 0 FOR UPDATE) locked;
:sites;
CALL pg_temp.both('DELETE FROM t WHERE id BETWEEN 1500 AND 1600 OR load = 511.875');
CALL pg_temp.both('UPDATE t SET site = 9 WHERE id = 6000');
:sites;
CALL columnstore.compact('t');
:sites;
SELECT sum(dead_rows) > 0 FROM columnstore.tablets WHERE table_name = 't'::regclass;

-- Rewrites, sort keys and changes of columns.
VACUUM FULL t;
:sites;
SELECT columnstore.configure('t', order_by => 'site, ts');
CALL columnstore.compact('t', major => true);
:sites;
CALL pg_temp.both('ALTER TABLE t ALTER price TYPE numeric(9, 1)');
:sites;
CALL pg_temp.both('ALTER TABLE t RENAME tag TO colour');
SELECT group_by FROM columnstore.rollups;
SELECT pg_temp.try($$SELECT colour, count(*) FROM t GROUP BY 1$$);
ALTER TABLE t DROP COLUMN colour;
ALTER TABLE t ALTER price TYPE text;
CALL pg_temp.both($$ALTER TABLE t ADD COLUMN zone text DEFAULT 'west'$$);
SELECT columnstore.add_rollup('t', 'zones', 'zone'), columnstore.add_rollup('t', 'total', aggregates => 'sum(visitor)');
CALL columnstore.compact('t');
SELECT pg_temp.try($$SELECT zone, count(*) FROM t GROUP BY 1$$), pg_temp.try($$SELECT avg(visitor) FROM t$$);
SELECT columnstore.drop_rollup('t', 'zones'), columnstore.drop_rollup('t', 'total');

-- Tablets that are older than a column give its default to a rollup that has other columns too.
CALL pg_temp.both($$ALTER TABLE t ADD COLUMN weight numeric DEFAULT 1.5, ADD COLUMN blank int$$);
SELECT columnstore.add_rollup('t', 'weights', 'site, blank', 'sum(weight)');
VACUUM t;
SELECT pg_temp.try($$SELECT site, blank, sum(weight) FROM t GROUP BY 1, 2$$);
SELECT columnstore.drop_rollup('t', 'weights');

-- A load's last tablet is rolled up as it commits, when the statement's snapshot has gone.
CREATE FUNCTION parity(n int) RETURNS int IMMUTABLE RETURN (SELECT n % 2);
CREATE TABLE late (id int) USING columnstore;
SELECT columnstore.add_rollup('late', 'parities', 'parity(id + parity(3))');
INSERT INTO late SELECT generate_series(1, 1500);
SELECT * FROM state WHERE rollup_name = 'parities';
DROP TABLE late;

-- A function that is replaced takes its rollups with it.
CREATE FUNCTION band(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1 / 100; END';
SELECT columnstore.add_rollup('t', 'bands', 'band(visitor)');
CALL columnstore.compact('t');
SELECT pg_temp.try($$SELECT rolled.band(visitor), count(*) FROM t GROUP BY 1$$);
CREATE OR REPLACE FUNCTION band(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1 / 200; END';
SELECT pg_temp.try($$SELECT rolled.band(visitor), count(*) FROM t GROUP BY 1$$);
CALL columnstore.compact('t');
SELECT pg_temp.try($$SELECT rolled.band(visitor), count(*) FROM t GROUP BY 1$$);
SELECT columnstore.drop_rollup('t', 'bands');

-- No write fails for a rollup, nor does a query for rows that it discards.
CALL pg_temp.both('CREATE TABLE odd (id int, kind int, divisor int, huge float8)');
CALL pg_temp.both('CREATE TABLE kinds USING heap AS SELECT 0 AS kind');
SELECT columnstore.add_rollup('odd', 'quotients', 'kind', 'sum(100 / divisor)');
SELECT columnstore.add_rollup('odd', 'sums', 'kind', 'sum(huge)');
SELECT columnstore.add_rollup('odd', 'ids', 'id');
CALL pg_temp.both($$INSERT INTO odd SELECT g, g % 2, CASE WHEN g IN (1, 6501) THEN 0 ELSE 7 END,
	CASE WHEN g % 2 = 1 AND g % 3000 < 9 THEN 1e308 ELSE 1 END FROM generate_series(1, 6900) g$$);
SELECT * FROM state WHERE table_name = 'odd'::regclass ORDER BY 2;
SELECT pg_temp.try($$SELECT sum(100 / divisor) FROM odd WHERE kind = 0$$);
SELECT pg_temp.try($$SELECT sum(100 / divisor) FROM odd$$);
SELECT pg_temp.try($$SELECT sum(100 / divisor) FILTER (WHERE kind = 0) FROM odd$$);
SELECT pg_temp.try($$SELECT sum(100 / divisor) FROM odd JOIN kinds USING (kind)$$);
SELECT pg_temp.try($$SELECT sum(huge) FROM odd JOIN kinds USING (kind)$$);
SELECT pg_temp.try($$SELECT sum(huge) FROM odd$$);
SELECT pg_temp.try($$SELECT id, count(*) FROM odd GROUP BY 1$$);

-- Nor does a function that comes back to the table while its rows are being written.
CALL pg_temp.both('CREATE TABLE nested (n int)');
CREATE FUNCTION peek(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN EXISTS (SELECT FROM rolled.nested WHERE n = $1); END';
SELECT columnstore.add_rollup('nested', 'peeks', 'peek(n)');
CALL pg_temp.both('INSERT INTO nested SELECT generate_series(1, 4000)');
SELECT tablets, failed, pg_temp.try('SELECT count(*), sum(n) FROM nested') FROM state WHERE rollup_name = 'peeks';

-- Rights.  A definition runs as the table's owner, whoever writes.
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
GRANT USAGE ON SCHEMA plain, rolled TO PUBLIC;
CREATE FUNCTION as_owner(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS
	$$BEGIN ASSERT current_user = 'regress_owner' AND current_setting('search_path') !~ 'rolled'; RETURN $1 % 2; END$$;
ALTER TABLE t OWNER TO regress_owner;
SELECT columnstore.add_rollup('t', 'owned', 'as_owner(visitor)');
CALL columnstore.compact('t');
SELECT rolled_up = tablets FROM state WHERE rollup_name = 'owned';
CALL pg_temp.both('GRANT SELECT (site, colour) ON t TO regress_reader');
SET ROLE regress_reader;
SELECT columnstore.add_rollup('t', 'mine', 'site');
SELECT columnstore.drop_rollup('t', 'owned');
SELECT count(*) FROM columnstore.rollups;
SELECT * FROM columnstore.rollup_info('t');
SELECT pg_temp.try($$SELECT site, count(*) FROM t GROUP BY 1$$);
SELECT pg_temp.try($$SELECT site, sum(price) FROM t GROUP BY 1$$);
RESET ROLE;

-- A policy on keys filters the rollup, before a function can see them.  Any other needs the rows.
CREATE FUNCTION leak(smallint) RETURNS bool LANGUAGE plpgsql STABLE COST 0.001 AS 'BEGIN ASSERT $1 < 2; RETURN true; END';
CALL pg_temp.both($$GRANT SELECT ON t TO regress_reader; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
	CREATE POLICY by_site ON t USING (site < length(current_user) - 12)$$);
SET ROLE regress_reader;
SELECT pg_temp.try($$SELECT colour, count(*), sum(price) FROM t WHERE rolled.leak(site) GROUP BY 1$$);
RESET ROLE;
CALL pg_temp.both('CREATE POLICY by_visitor ON t AS RESTRICTIVE USING (visitor < 100)');
SET ROLE regress_reader;
SELECT pg_temp.try($$SELECT colour, count(*), sum(price) FROM t GROUP BY 1$$);
RESET ROLE;

-- A partition's rollups come from its parent.
CREATE TABLE p (site int) PARTITION BY LIST (site);
SELECT columnstore.add_rollup('p', 'sites', 'site');
CREATE TABLE p1 PARTITION OF p DEFAULT USING columnstore;
INSERT INTO p SELECT g % 3 FROM generate_series(1, 3000) g;
SELECT * FROM state WHERE rollup_name = 'sites';
SELECT columnstore.drop_rollup('p1', 'sites');

-- The pages of rollups that were dropped come back.
SELECT sum(bytes) > 0 FROM columnstore.rollups WHERE table_name = 'odd'::regclass;
SELECT columnstore.drop_rollup('odd', rollup_name) FROM state WHERE table_name = 'odd'::regclass;
CALL columnstore.compact('odd', verbose => true);

-- A table that has become a heap keeps its rollups, unused, until they are dropped.
CREATE TABLE former (site int) USING columnstore;
SELECT columnstore.add_rollup('former', 'unused', 'site');
ALTER TABLE former SET ACCESS METHOD heap;
SELECT * FROM state WHERE rollup_name = 'unused';

SET default_transaction_read_only = on;
SELECT columnstore.add_rollup('p', 'more', 'site');
SELECT columnstore.drop_rollup('former', 'unused');
RESET default_transaction_read_only;
SELECT columnstore.drop_rollup('former', 'unused');

CALL pg_temp.clean_up();
DROP ROLE regress_owner, regress_reader;
