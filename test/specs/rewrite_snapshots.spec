# Rewrites, index builds and index cleanup keep every version that an old snapshot needs.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session reader
setup { SET columnstore.tablet_rows = 100; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step read { SELECT count(*), sum(id), sum(n) FROM t; }
step read_index
{
	SET LOCAL enable_seqscan = off;
	SET LOCAL columnstore.vectorize = off;
	SELECT count(*), sum(id), sum(n) FROM t WHERE id > 0;
}
step update_updated { UPDATE t SET n = 9 WHERE id = 3; }
step update_deleted { UPDATE t SET n = 9 WHERE id = 2; }
step commit { COMMIT; }

session writer
setup { SET columnstore.tablet_rows = 100; }
step change { DELETE FROM t WHERE id % 2 = 0; UPDATE t SET n = 1 WHERE id % 3 = 0; INSERT INTO t VALUES (401, 1); }
step churn { DO 'BEGIN FOR i IN 1 .. 10 LOOP UPDATE t SET n = n + 1; COMMIT; END LOOP; END'; }
step probe { SET enable_seqscan = off; SET enable_bitmapscan = off; SET columnstore.vectorize = off; SELECT count(*) FROM t WHERE id > 0; }
step vacuum { VACUUM t; }
step full { VACUUM FULL t; }
step cluster { CLUSTER t USING t_pkey; }
step reindex { REINDEX TABLE t; }
step freeze { BEGIN; TRUNCATE t; COPY t (id) FROM PROGRAM 'seq 1 250' (FREEZE); COMMIT; }
step show { SELECT count(*), sum(id), sum(n), (SELECT count(*) FROM columnstore.verify('t')) AS problems FROM t; }

permutation change full read read_index update_updated commit show
permutation change cluster read read_index update_deleted commit show
permutation change reindex read_index commit show
permutation change churn probe vacuum read_index commit show

# Frozen rows are the exception, as on heap.
permutation freeze read commit
