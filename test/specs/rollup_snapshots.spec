# A rollup answers for a tablet only if the snapshot sees exactly the rows that it was made from.

setup
{
	SET columnstore.tablet_rows = 100;
	CREATE TABLE t (id int, kind int) USING columnstore;
	SELECT columnstore.add_rollup('t', 'kinds', 'kind', 'sum(id)');
	INSERT INTO t SELECT g, g % 2 FROM generate_series(1, 400) g;
	CREATE FUNCTION totals(OUT nrows bigint, OUT total bigint, OUT from_rollups int) LANGUAGE plpgsql STABLE AS $$
	BEGIN
		SELECT count(*), sum(id) INTO nrows, total FROM t WHERE kind = 0;
		from_rollups := rolled_up();
	END $$;
	CREATE FUNCTION rolled_up() RETURNS int LANGUAGE plpgsql AS $$
	DECLARE
		plan jsonb;
	BEGIN
		EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT sum(id) FROM t WHERE kind = 0' INTO plan;
		RETURN jsonb_path_query_first(plan, 'strict $.**."Tablets Answered by Rollup"');
	END $$;
}
teardown { DROP TABLE t; DROP FUNCTION totals, rolled_up; }

session a
setup { SET columnstore.tablet_rows = 100; }
step a_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_totals { SELECT * FROM totals(); }
step a_cursor { DECLARE c CURSOR FOR SELECT count(*), sum(id) FROM t WHERE kind = 0; }
step a_fetch { FETCH c; }
step a_load { INSERT INTO t SELECT g, 0 FROM generate_series(1001, 1300) g; }
step a_delete { DELETE FROM t WHERE id = 150; }
step a_commit { COMMIT; }

session b
setup { SET columnstore.tablet_rows = 100; }
step b_begin { BEGIN; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_totals { SELECT * FROM totals(); }
step b_load { INSERT INTO t SELECT g, 0 FROM generate_series(2001, 2300) g; }
step b_delete { DELETE FROM t WHERE id = 250; }
step b_redefine
{
	SELECT columnstore.drop_rollup('t', 'kinds');
	SELECT columnstore.add_rollup('t', 'kinds', 'kind', 'max(id), sum(id)');
}
step b_commit { COMMIT; }
step b_rollback { ROLLBACK; }

session maintainer
setup { SET columnstore.tablet_rows = 100; }
step compact { CALL columnstore.compact('t'); }

# An old snapshot keeps a deleted row and misses new ones, through compactions.
permutation a_repeatable a_totals b_delete b_load compact a_totals b_totals a_commit compact a_totals

# Rows of a transaction in progress are in tablets, and in their rollups, but count only for itself.
permutation b_begin b_load b_delete compact a_totals b_totals b_rollback a_totals compact a_totals

# A cursor does not see its own transaction's later changes.
permutation a_repeatable a_cursor a_load a_delete a_fetch a_totals a_commit

# Another definition under the same name.
permutation a_repeatable a_totals b_redefine a_totals compact a_totals a_commit

# Write skew is caught, whether the reads or the writes come first.
permutation compact a_serializable b_serializable a_totals b_totals a_load b_load a_commit b_commit
permutation compact a_serializable b_serializable a_load b_load a_totals b_totals a_commit b_commit
permutation compact a_serializable b_serializable a_delete b_delete a_totals b_totals a_commit b_commit
