-- Policies that are refused, that fail, and whose rights they run with.
CREATE SCHEMA policy_errors;
SET search_path = policy_errors;
SET default_table_access_method = columnstore;
CREATE VIEW errors AS
	SELECT table_name, live_rows, log_rows, last_error FROM columnstore.tables JOIN pg_class c ON c.oid = table_name
	WHERE relnamespace = 'policy_errors'::regnamespace AND last_error IS NOT NULL ORDER BY relname;
CREATE TABLE t (ts timestamptz, k int, n int);
CREATE TABLE other (k int PRIMARY KEY, doc json) USING heap;

-- Without a launcher or pg_cron, only writes bring a worker.
SELECT columnstore.configure('t', time_column => 'ts', ttl => '1 day');
SELECT columnstore.reset('t');

\set VERBOSITY terse
SET client_min_messages = warning;
SELECT columnstore.configure('t', time_column => 'nothing');
SELECT columnstore.configure('t', time_column => 'k');
SELECT columnstore.configure('t', time_column => 'ts, ts');
SELECT columnstore.configure('t', time_column => 'ts::date');
SELECT columnstore.configure('t', time_zone => 'Atlantis');
SELECT columnstore.configure('t', ttl => '1 day');
SELECT columnstore.configure('t', cold_after => '1 day');
SELECT columnstore.configure('t', keep_latest => 'k');
SELECT columnstore.configure('t', time_column => 'ts', ttl => '0');
SELECT columnstore.configure('t', time_column => 'ts', ttl => '-1 day');
SELECT columnstore.configure('t', time_column => 'ts', cold_after => '10000 years');
SELECT columnstore.configure('t', time_column => 'ts', keep_versions => 2);
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'k', keep_versions => 0);
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'k + 1');
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'k, k');
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => ' ');
SELECT columnstore.configure('t', time_column => 'ts', compact_after => '1 day');
SELECT columnstore.configure('t', compact_query => 'TABLE rows', compact_after => '1 day');
SELECT columnstore.configure('other', compact_query => 'TABLE rows');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, k FROM rows');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, k, nothing FROM rows');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, k, n::text FROM rows');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, n, k FROM rows');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, k, count(*) FROM rows GROUP BY 1, 2');
SELECT columnstore.configure('t', compact_query => 'SELECT ts, k, round(avg(n)) FROM rows GROUP BY 1, 2');
SELECT columnstore.configure('t', compact_query => 'SELECT now(), 1, 2');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE random() < 0.5');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE k IN (SELECT k FROM other)');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM t');
SELECT columnstore.configure('t', compact_query => 'WITH d AS (DELETE FROM other) TABLE rows');
SELECT columnstore.configure('t', compact_query => 'TABLE rows; TABLE rows');
SELECT columnstore.configure('t', compact_query => 'DELETE FROM rows');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE k = $1');
CREATE FUNCTION pg_temp.brief() RETURNS boolean IMMUTABLE RETURN true;
CREATE DOMAIN pg_temp.brief AS int;
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE pg_temp.brief()');
SELECT columnstore.configure('t', compact_query => 'SELECT * FROM rows WHERE k::pg_temp.brief > 0');
ALTER TABLE t ADD doc json;
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'doc');
ALTER TABLE t DROP doc;
CREATE MATERIALIZED VIEW summary AS TABLE t;
SELECT columnstore.configure('summary', time_column => 'ts', ttl => '1 day');
DROP MATERIALIZED VIEW summary;
SELECT count(*) FROM pg_seclabel WHERE objoid = 't'::regclass;

-- What a policy needs cannot be taken away.
CREATE FUNCTION keeps(k int) RETURNS boolean IMMUTABLE RETURN 10 / k > 0;
SELECT columnstore.configure('t', time_column => 'ts', ttl => '1 day', compact_query => 'SELECT * FROM rows WHERE keeps(k)');
SELECT columnstore.reset('t', 'time_column');
ALTER TABLE t DROP n;
ALTER TABLE t ALTER ts TYPE text;
ALTER TABLE t ALTER k TYPE bigint;
ALTER TABLE t ALTER n TYPE bigint;
DROP FUNCTION keeps;
ALTER FUNCTION keeps RENAME TO holds;
ALTER FUNCTION keeps VOLATILE;
ALTER FUNCTION keeps COST 5;
ALTER SCHEMA policy_errors RENAME TO elsewhere;

-- A policy that fails changes nothing, but the others and compaction go on.
INSERT INTO t VALUES (now() - interval '2 days', 1, 1), (now(), 20, 2), (now(), 0, 3);
\set VERBOSITY default
CALL columnstore.compact('t');
\set VERBOSITY terse
VACUUM t;
TABLE errors;
SELECT * FROM columnstore.preview('t');
UPDATE t SET k = 1 WHERE k = 0;
CALL columnstore.compact('t');
TABLE errors;
SELECT k, n FROM t;
ALTER TABLE t ADD extra int;
CALL columnstore.compact('t');
SELECT problem FROM columnstore.policies WHERE table_name = 't'::regclass;
SELECT columnstore.reset('t');
CALL columnstore.compact('t');
TABLE errors;
DROP TABLE t;

-- Its rows must be fit for the table, and for the query.
CREATE TABLE t (k smallint NOT NULL UNIQUE, n smallint CHECK (n <> 13)) PARTITION BY RANGE (k);
CREATE TABLE part PARTITION OF t FOR VALUES FROM (0) TO (10);
INSERT INTO t VALUES (1, 20000), (2, 20000), (3, 1);
SELECT columnstore.configure('t', compact_query => 'SELECT 1, n FROM rows');
CALL columnstore.compact('t');
SELECT columnstore.configure('t', compact_query => 'SELECT nullif(k, 3), n FROM rows');
CALL columnstore.compact('t');
SELECT columnstore.configure('t', compact_query => 'SELECT k, 13 FROM rows');
CALL columnstore.compact('t');
SELECT columnstore.configure('t', compact_query => 'SELECT 10, max(n) FROM rows');
CALL columnstore.compact('t');
SELECT columnstore.configure('t', compact_query => 'SELECT 1, sum(n) FROM rows');
CALL columnstore.compact('t');
SELECT columnstore.configure('t', compact_query => 'SELECT k, n + 1 FROM rows');
CALL columnstore.compact('t');
SELECT ctid, * FROM t ORDER BY k;
DROP TABLE t;

-- Triggers and foreign keys that would be bypassed, whichever comes first.
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE t (id int PRIMARY KEY, ts timestamptz, k int REFERENCES other, UNIQUE (ts) DEFERRABLE);
CREATE TRIGGER on_update BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION nothing();
CREATE TABLE child (id int REFERENCES t);
SELECT columnstore.configure('t', time_column => 'ts', ttl => '1 day');
SELECT columnstore.configure('t', time_column => 'ts', keep_latest => 'k');
SELECT columnstore.configure('t', time_column => 'ts', cold_after => '1 day');
DROP TABLE child;
SELECT columnstore.configure('t', ttl => '1 day');
SELECT columnstore.configure('t', compact_query => 'TABLE rows');
\c
CREATE TABLE policy_errors.child (id int REFERENCES policy_errors.t);
SET search_path = policy_errors;
SET default_table_access_method = columnstore;
SET client_min_messages = warning;
CREATE TRIGGER on_delete AFTER DELETE ON t EXECUTE FUNCTION nothing();
CREATE TRIGGER on_insert AFTER INSERT ON t EXECUTE FUNCTION nothing();
ALTER TABLE t DROP CONSTRAINT t_k_fkey;
SELECT columnstore.configure('t', compact_query => 'TABLE rows');
DROP TABLE t;
CREATE TABLE t (ts timestamptz) PARTITION BY RANGE (ts);
CREATE TABLE part (LIKE t);
CREATE TRIGGER on_delete AFTER DELETE ON part FOR EACH ROW EXECUTE FUNCTION nothing();
SELECT columnstore.configure('t', time_column => 'ts', ttl => '1 day');
ALTER TABLE t ATTACH PARTITION part DEFAULT;
CREATE TRIGGER on_delete AFTER DELETE ON t EXECUTE FUNCTION nothing();
DROP TABLE t, part;

-- A label that is set by hand is checked whenever it is used.
CREATE TABLE t (k int);
INSERT INTO t VALUES (1);
SECURITY LABEL FOR columnstore ON COLUMN t.k IS 'compact_query=''k''';
SECURITY LABEL FOR columnstore ON TABLE t IS 'compact_query=''SELECT k FROM rows WHERE random() > 2''';
CALL columnstore.compact('t');
SECURITY LABEL FOR columnstore ON TABLE t IS 'compact_query=''SELECT k FROM policy_errors.other''';
CALL columnstore.compact('t');
SECURITY LABEL FOR columnstore ON TABLE t IS 'compact_query=''TABLE rows; DROP TABLE policy_errors.other''';
CALL columnstore.compact('t');
SECURITY LABEL FOR columnstore ON TABLE t IS NULL;
CREATE TRIGGER on_delete AFTER DELETE ON t EXECUTE FUNCTION nothing();
SECURITY LABEL FOR columnstore ON TABLE t IS 'compact_query=''SELECT k FROM rows WHERE false''';
CALL columnstore.compact('t');
TABLE t;
DROP TABLE t;

-- The query runs as the owner, restricted, with a fixed search path, and sees rows past row-level security.
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
GRANT ALL ON SCHEMA policy_errors TO regress_owner, regress_reader;
SET ROLE regress_owner;
CREATE TABLE t (note text);
INSERT INTO t VALUES ('secret');
GRANT SELECT ON t TO regress_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE FUNCTION escape(note text) RETURNS text STABLE RETURN set_config('role', 'none', true) || note;
SELECT columnstore.configure('t', compact_query => 'SELECT escape(note) FROM rows');
RESET ROLE;
CALL columnstore.compact('t');
SET ROLE regress_owner;
SELECT columnstore.configure('t', compact_query => 'SELECT note::int::text FROM rows');
CALL columnstore.compact('t');
SET ROLE regress_reader;
SELECT * FROM columnstore.preview('t');
SELECT last_error FROM columnstore.tables WHERE table_name = 't'::regclass;
SET ROLE regress_owner;
SELECT columnstore.configure('t', compact_query => $$SELECT current_user || ': ' || current_setting('search_path') FROM rows$$);
RESET ROLE;
SET default_transaction_read_only = on;
CALL columnstore.compact('t');
RESET default_transaction_read_only;
CALL columnstore.compact('t');
TABLE t;

DROP SCHEMA policy_errors CASCADE;
DROP ROLE regress_owner, regress_reader;
