# Write skew is caught when rows are buffered, compacted, skipped by their bounds or counted from footers.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session a
setup { SET columnstore.tablet_rows = 100; BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_count { SELECT count(*) FROM t; }
step a_none { SELECT count(*) FROM t WHERE n > 0; }
step a_row { SET LOCAL enable_seqscan = off; SET LOCAL columnstore.vectorize = off; SELECT n FROM t WHERE id = 350; }
step a_load { INSERT INTO t SELECT g, 1 FROM generate_series(1001, 1250) g; }
step a_delete { DELETE FROM t WHERE id = 250; }
step a_commit { COMMIT; }

session b
setup { SET columnstore.tablet_rows = 100; BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_count { SELECT count(*) FROM t; }
step b_none { SELECT count(*) FROM t WHERE n > 0; }
step b_row { SET LOCAL enable_seqscan = off; SET LOCAL columnstore.vectorize = off; SELECT n FROM t WHERE id = 250; }
step b_other { SET LOCAL enable_seqscan = off; SET LOCAL columnstore.vectorize = off; SELECT n FROM t WHERE id = 251; }
step b_load { INSERT INTO t SELECT g, 1 FROM generate_series(2001, 2250) g; }
step b_delete { DELETE FROM t WHERE id = 350; }
step b_commit { COMMIT; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step major { CALL columnstore.compact('t', major => true); }

permutation major a_count b_count a_load b_load a_commit b_commit
permutation a_load b_load major a_count b_count a_commit b_commit
permutation a_load b_load major a_none b_none a_commit b_commit
permutation a_delete b_delete major a_count b_count a_commit b_commit
permutation a_row b_row major a_delete b_delete a_commit b_commit

# Neighbours in a tablet do not conflict.
permutation a_row b_other major a_delete b_delete a_commit b_commit
