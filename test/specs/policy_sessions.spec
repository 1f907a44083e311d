# Policies beside old snapshots and writers.  They wait for no row, and nobody loses one.
# Rows 1 to 200 are old: two whole tablets.  Each of 100 devices has one row in each tablet.

setup
{
	SET client_min_messages = warning;
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, device int, ts timestamp, n int) USING columnstore;
	INSERT INTO t SELECT g, g % 100, CASE WHEN g <= 200 THEN '2001-01-01' ELSE timestamp '3001-01-01' END + g * interval '1 s', 1
		FROM generate_series(1, 300) g;
	SELECT columnstore.configure('t', time_column => 'ts');
	CREATE FUNCTION gate() RETURNS boolean STABLE LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
}
setup { CALL columnstore.compact('t'); }
teardown { DROP TABLE t; DROP FUNCTION gate; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*), sum(n) FROM t; }
step read { SELECT count(*), sum(n) FROM t; }
step read_by_index
{
	SET LOCAL enable_seqscan = off; SET LOCAL columnstore.vectorize = off;
	SELECT count(*), sum(n) FROM t WHERE id > 0;
}
step change_old { UPDATE t SET n = 5 WHERE id = 150; }
step finish { COMMIT; }

session writer
step update { BEGIN; UPDATE t SET n = n + 10 WHERE id = 50; }
step lock { BEGIN; SELECT id FROM t WHERE id = 50 FOR KEY SHARE; }
step insert { BEGIN; INSERT INTO t VALUES (1000, 50, '2001-01-01', 100); }
step update_kept { UPDATE t SET n = n + 10 WHERE id = 200; }
step update_replaced { UPDATE t SET n = n + 10 WHERE id = 50 RETURNING id; }
step commit { COMMIT; }
step abort { ROLLBACK; }

session keeper
step close { SELECT pg_advisory_lock(1); }
step open { SELECT pg_advisory_unlock(1); }

session maintainer
setup { SET columnstore.tablet_rows = 100; SET client_min_messages = warning; }
step ttl { DO $$BEGIN PERFORM columnstore.configure('t', ttl => '1 day'); END$$; }
step latest { DO $$BEGIN PERFORM columnstore.configure('t', keep_latest => 'device'); END$$; }
step cold { DO $$BEGIN PERFORM columnstore.configure('t', cold_after => '1 day'); END$$; }
# Row 200 is a group by itself, and comes out as it is.
step query
{
	DO $$BEGIN PERFORM columnstore.configure('t', compact_after => '1 day', compact_query =>
		'SELECT min(id), min(device), min(ts), sum(n) FROM rows WHERE gate() GROUP BY id = 200'); END$$;
}
step aids
{
	DO $$BEGIN
		PERFORM columnstore.add_rollup('t', 'total', aggregates => 'count(*), sum(n)');
		PERFORM columnstore.configure('t', inverted => ARRAY['device']);
	END$$;
}
step probe { SELECT count(*), min(id), (SELECT count(*) FROM t WHERE device = 7) AS device_7 FROM t; }
step compact { CALL columnstore.compact('t'); }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step show { SELECT count(*), sum(n), (SELECT count(*) FROM columnstore.verify('t')) AS problems FROM t; }

# An old snapshot keeps its rows through later compactions, but cannot change one that is gone.
permutation ttl snapshot compact major vacuum show read read_by_index change_old finish major show
permutation latest snapshot compact major vacuum show read read_by_index change_old finish major show
permutation query snapshot compact major vacuum show read read_by_index change_old finish major show
permutation cold snapshot compact major vacuum show read read_by_index change_old finish major show

# Rollups, inverted indexes and footers leave out a tablet that has ended but is still there.
permutation aids compact ttl snapshot compact show probe read finish

# What a writer has in hand is left to the next run.
permutation ttl update compact show commit show compact show
permutation ttl lock compact show commit compact show
permutation ttl insert compact show commit compact show
permutation latest update compact show abort compact show
permutation latest insert compact show commit compact show
permutation query update compact show commit show compact show
permutation query insert compact show commit show compact show
permutation cold update compact show commit compact show

# Half-way nobody sees a change.  A writer waits, and finds its row if that was kept.
permutation query close compact read update_kept(compact) open show
permutation query close compact update_replaced(compact) open show
permutation query close compact insert commit open show compact show
