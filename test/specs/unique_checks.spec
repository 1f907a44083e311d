# A second inserter of a key waits for the first, wherever the first one's row is: 1001 is in the log, 1150 in a
# tablet and 1249 in its backend's memory.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session first
setup { SET columnstore.tablet_rows = 100; BEGIN; }
step load { INSERT INTO t SELECT g, 1 FROM generate_series(1001, 1250) g; }
step delete { DELETE FROM t WHERE id = 250; }
step savepoint { SAVEPOINT s; }
step undo { ROLLBACK TO s; }
step commit { COMMIT; }
step abort { ROLLBACK; }

session second
setup { SET columnstore.tablet_rows = 100; }
step logged { INSERT INTO t VALUES (1001, 2); }
step stored { INSERT INTO t VALUES (1150, 2); }
step buffered { INSERT INTO t VALUES (1249, 2); }
step deleted { INSERT INTO t VALUES (250, 2); }
step upsert { INSERT INTO t VALUES (1249, 2) ON CONFLICT (id) DO UPDATE SET n = t.n + 2; }
step load_too { INSERT INTO t SELECT g, 2 FROM generate_series(1500, 1249, -1) g; }
step probe { SET enable_seqscan = off; SET columnstore.vectorize = off; SELECT count(*) FROM t WHERE id > 1000; RESET enable_seqscan; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step compact { CALL columnstore.compact('t'); }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step verify { SELECT count(*) AS problems FROM columnstore.verify('t'); }
step purge { DELETE FROM t WHERE id < 10; }
step show { SELECT n, count(*) FROM t GROUP BY n ORDER BY n; }

permutation load logged major commit show
permutation load stored major commit show
permutation load buffered major commit show
permutation load buffered major abort show
permutation load upsert major commit show
permutation load upsert major abort show
permutation load load_too major commit show verify
permutation load load_too major abort show verify
permutation savepoint load buffered undo commit show
permutation delete deleted major commit show
permutation delete deleted major abort show

# Neither a reader nor VACUUM takes the entries of buffered rows for dead.
permutation purge load probe vacuum commit probe buffered show
