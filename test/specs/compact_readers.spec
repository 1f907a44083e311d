# Compaction waits for no reader, and no reader can tell that it ran, even once new rows have been given free pages.
# Rows 1 to 100 start in the log, and the others in tablets.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int PRIMARY KEY, n int) USING columnstore;
	INSERT INTO t SELECT g, 0 FROM generate_series(1, 400) g;
}
teardown { DROP TABLE IF EXISTS t; }

session reader
setup { SET columnstore.tablet_rows = 100; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step begin { BEGIN; }
step plain { SET LOCAL columnstore.vectorize = off; }
step read { SELECT count(*), sum(id), sum(n) FROM t; }
step read_index
{
	SET LOCAL enable_seqscan = off;
	SET LOCAL columnstore.vectorize = off;
	SELECT count(*), sum(id), sum(n) FROM t WHERE id > 0;
}
step open { DECLARE c SCROLL CURSOR FOR SELECT id, n FROM t; MOVE 10 IN c; }
step reread
{
	DO $$
	DECLARE
		c refcursor = 'c';
		r record;
		nleft int = 0;
		total int = 0;
	BEGIN
		LOOP FETCH c INTO r; EXIT WHEN NOT found; nleft = nleft + 1; END LOOP;
		LOOP FETCH PRIOR FROM c INTO r; EXIT WHEN NOT found; total = total + r.id + r.n; END LOOP;
		RAISE NOTICE '% rows were left, and all add up to %', nleft, total;
	END $$;
}
step commit { COMMIT; }

session writer
setup { SET columnstore.tablet_rows = 100; }
step change { DELETE FROM t WHERE id % 2 = 0; UPDATE t SET n = 1 WHERE id % 3 = 0; INSERT INTO t VALUES (401, 1); }
step load { INSERT INTO t SELECT g, 2 FROM generate_series(1001, 2000) g; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step compact { CALL columnstore.compact('t'); }
step major { CALL columnstore.compact('t', major => true); }
step vacuum { VACUUM t; }
step verify { SELECT count(*) AS problems FROM columnstore.verify('t'); }
step log { SELECT log_rows, dead_rows FROM columnstore.tables WHERE table_name = 't'::regclass; }

# A snapshot that has not touched the table yet, and one that has
permutation snapshot change major log vacuum load major read read_index commit major log read verify
permutation snapshot read change compact vacuum load major read plain read read_index commit read verify

# A cursor keeps its version of the directory, also when the rows that it skips are dropped meanwhile.
permutation begin open change major vacuum load major reread read commit verify
permutation begin plain open change major vacuum load major reread read commit verify
permutation change begin open major log vacuum load major reread commit verify
permutation change begin plain open major log vacuum load major reread commit verify
