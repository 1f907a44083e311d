# Compaction replaces every tablet while parallel workers are in the middle of a scan.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int, n int) USING columnstore WITH (parallel_workers = 2);
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 2000) g;
	DELETE FROM t WHERE id % 10 = 0;
	CREATE FUNCTION pause(int) RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE COST 100000 AS
		'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
	CREATE FUNCTION is_parallel(query text) RETURNS boolean LANGUAGE plpgsql AS
		'DECLARE plan text; BEGIN EXECUTE ''EXPLAIN (FORMAT json) '' || query INTO plan; RETURN plan ~ ''Workers''; END';
}
teardown { DROP TABLE t; DROP FUNCTION pause, is_parallel; }

session reader
setup
{
	SET max_parallel_workers_per_gather = 2;
	SET parallel_setup_cost = 0;
	SET parallel_tuple_cost = 0;
	SET min_parallel_table_scan_size = 0;
	SET jit = off;
}
step vectorized { SET columnstore.vectorize = on; }
step plain { SET columnstore.vectorize = off; }
step plan { SELECT is_parallel('SELECT count(*), sum(id), sum(n) FROM t WHERE pause(id)'); }
step read { SELECT count(*), sum(id), sum(n) FROM t WHERE pause(id); }

session writer
setup { SET columnstore.tablet_rows = 100; }
step hold { SELECT pg_advisory_lock(1); }
step change { DELETE FROM t WHERE id % 2 = 0; UPDATE t SET n = 1 WHERE id % 3 = 0; }
step load { INSERT INTO t SELECT g, 2 FROM generate_series(3001, 5000) g; }
step release { SELECT pg_advisory_unlock(1); }

session maintainer
setup { SET columnstore.tablet_rows = 700; }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step verify { SELECT count(*) AS problems FROM columnstore.verify('t'); }

permutation vectorized plan hold read change major vacuum load major release read verify
permutation plain plan hold read change major vacuum load major release read verify
