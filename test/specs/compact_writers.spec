# Compaction waits for no writer, and changes neither who waits for whom nor the outcome.
# Row 50 starts in the log, and row 250 in a tablet.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session first
setup { SET columnstore.tablet_rows = 100; BEGIN; }
step update { UPDATE t SET n = n + 1 WHERE id IN (50, 250); }
step delete { DELETE FROM t WHERE id IN (50, 250); }
step insert { INSERT INTO t SELECT g, 1 FROM generate_series(1001, 1250) g; }
step share { SELECT count(*) FROM (SELECT FROM t WHERE id IN (50, 250) FOR SHARE) s; }
step key_share { SELECT count(*) FROM (SELECT FROM t WHERE id IN (50, 250) FOR KEY SHARE) s; }
step open { DECLARE c CURSOR FOR SELECT FROM t WHERE id = 50; MOVE c; }
step update_current { UPDATE t SET n = 7 WHERE CURRENT OF c; }
step commit { COMMIT; }
step abort { ROLLBACK; }

session second
setup { SET columnstore.tablet_rows = 100; }
step add { UPDATE t SET n = n + 10 WHERE id IN (50, 250); }
step add_if_zero { UPDATE t SET n = n + 10 WHERE id % 200 = 50 AND n = 0; }
step others { UPDATE t SET n = n WHERE id IN (49, 51, 249, 251); }
step remove { DELETE FROM t WHERE id IN (50, 250); }
step nowait { SELECT FROM t WHERE id = 250 FOR UPDATE NOWAIT; }
step skip { SELECT id FROM t WHERE id IN (49, 50, 250, 251) ORDER BY id FOR UPDATE SKIP LOCKED; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step finish { COMMIT; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step compact { CALL columnstore.compact('t'); }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step verify { SELECT count(*) AS problems FROM columnstore.verify('t'); }
step show { SELECT id, n, (SELECT count(*) FROM t) FROM t WHERE id IN (50, 250) ORDER BY id; }

# A waiter follows the update to a version that has moved.
permutation update others add major vacuum commit show verify
permutation update add_if_zero major update major commit show verify
permutation update add major abort major show verify
permutation delete add major commit major show verify
permutation delete major abort vacuum add show verify
permutation snapshot update commit major vacuum add finish show

# Locks stay, and pass to new versions.
permutation share major vacuum nowait skip add commit show verify
permutation key_share add major vacuum remove commit show verify

# Uncommitted rows move into tablets.
permutation insert major show commit show verify
permutation insert major abort show vacuum show verify
permutation open major update_current commit show verify
