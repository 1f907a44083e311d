# Compaction and schema changes take turns.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session owner
setup { SET columnstore.tablet_rows = 100; }
step begin { BEGIN; }
step truncate { TRUNCATE t; INSERT INTO t SELECT g, 1 FROM generate_series(1, 250) g; }
step drop { DROP TABLE t; }
step drop_column { ALTER TABLE t DROP n; }
step to_heap { ALTER TABLE t SET ACCESS METHOD heap; }
step index { CREATE INDEX CONCURRENTLY t_n ON t (n); }
step commit { COMMIT; }
step abort { ROLLBACK; }
step show { SELECT count(*), sum(id), sum(n), count(n) FROM t; }
step by_index
{
	SET enable_seqscan = off;
	SET columnstore.vectorize = off;
	SELECT n, count(*) FROM t WHERE n >= 0 GROUP BY n ORDER BY n;
	RESET enable_seqscan;
}

session writer
setup { SET columnstore.tablet_rows = 100; }
step write { BEGIN; INSERT INTO t SELECT g, 1 FROM generate_series(1001, 1250) g; UPDATE t SET n = 2 WHERE id IN (50, 250); }
step finish { COMMIT; }

session late_writer
setup { SET columnstore.tablet_rows = 100; }
step write_late { BEGIN; INSERT INTO t SELECT g, 3 FROM generate_series(2001, 2250) g; }
step finish_late { COMMIT; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step compact { CALL columnstore.compact('t'); }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step verify { SELECT count(*) AS problems FROM columnstore.verify('t'); }

permutation begin truncate major commit show verify
permutation begin truncate major abort show verify
permutation begin drop major commit
permutation begin drop major abort show verify
permutation begin drop_column major abort show verify
permutation begin to_heap major commit show

# The late writer starts before the index takes entries, so the build's last pass has to find its rows.
permutation write major index write_late finish finish_late major by_index verify
permutation write index major finish by_index vacuum by_index verify
