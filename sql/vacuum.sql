-- VACUUM, ANALYZE and the statistics that drive autovacuum
\set ECHO none
\i sql/include/begin.sql

CREATE TABLE t (id int PRIMARY KEY, key int, body text) WITH (autovacuum_enabled = off);
CREATE VIEW counters AS
	SELECT n_tup_ins, n_tup_upd, n_tup_del, n_live_tup, n_dead_tup, vacuum_count, analyze_count
	FROM pg_stat_user_tables WHERE relid = 't'::regclass;
CREATE VIEW class AS SELECT * FROM pg_class WHERE oid = 't'::regclass;
VACUUM (ANALYZE) t;
SELECT reltuples, relhasindex FROM class;

SET columnstore.tablet_rows = 5000;
INSERT INTO t SELECT g, g % 10, md5(g::text) FROM generate_series(1, 20000) g;
UPDATE t SET key = NULL WHERE id % 10 = 0;
DELETE FROM t WHERE id > 16000;
BEGIN; INSERT INTO t SELECT generate_series(30001, 30500); ROLLBACK;
SELECT pg_stat_force_next_flush();
TABLE counters;

ANALYZE t;
SELECT reltuples FROM class;
SELECT attname, null_frac, n_distinct, correlation > 0.3 AS correlated
FROM pg_stats WHERE schemaname = 'test' AND tablename = 't' ORDER BY 1;
SELECT pg_stat_force_next_flush();
TABLE counters;

-- VACUUM empties the log, cleans the index and moves the horizons.
SELECT pg_current_xact_id()::xid AS recent \gset
VACUUM t;
SELECT * FROM layout('t');
SELECT reltuples, relhasindex, relallvisible, age(relfrozenxid) < age(:'recent'::xid) AS frozen, mxid_age(relminmxid) FROM class;
SELECT reltuples FROM pg_class WHERE oid = 't_pkey'::regclass;
SELECT pg_stat_force_next_flush();
TABLE counters;
SELECT count(*), sum(id), count(key) FROM t;

-- Scans are counted.
SELECT pg_stat_force_next_flush();
SELECT seq_scan AS scans, seq_tup_read AS nread, idx_tup_fetch AS nfetched FROM pg_stat_user_tables WHERE relid = 't'::regclass \gset
SELECT max(body || id) FROM t;
SET columnstore.vectorize = off;
SELECT max(body || id) FROM t;
SET enable_seqscan = off;
SELECT key FROM t WHERE id = 77;
RESET enable_seqscan;
RESET columnstore.vectorize;
SELECT pg_stat_force_next_flush();
SELECT seq_scan - :scans AS scans, seq_tup_read - :nread >= 32000 AS read_all, idx_tup_fetch - :nfetched AS nfetched
FROM pg_stat_user_tables WHERE relid = 't'::regclass;

-- Under churn the size levels off, and an emptied table gives its pages back.
SELECT pg_relation_size('t') AS full_size \gset
SELECT 'UPDATE t SET key = key + 1', 'VACUUM t' FROM generate_series(1, 5) \gexec
SELECT pg_relation_size('t') < 2.5 * :full_size;
DELETE FROM t;
VACUUM (TRUNCATE off, INDEX_CLEANUP off) t;
SELECT pg_relation_size('t') >= :full_size / 2, reltuples FROM pg_class WHERE oid = 't_pkey'::regclass;
VACUUM (FREEZE) t;
SELECT pg_relation_size('t') <= 4 * 8192, reltuples FROM pg_class WHERE oid = 't_pkey'::regclass;

-- ANALYZE counts rows that are still buffered, and estimates from a sample when there are many.
SET columnstore.tablet_rows = 1000000;
BEGIN;
INSERT INTO t SELECT g, g % 10, md5(g::text) FROM generate_series(1, 50000) g;
SET LOCAL default_statistics_target = 1;
ANALYZE t;
SELECT reltuples BETWEEN 49000 AND 51000 FROM class;
COMMIT;

\set ECHO none
\i sql/include/end.sql
