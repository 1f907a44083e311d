CREATE PROCEDURE compact(table_name regclass DEFAULT NULL, major boolean DEFAULT false,
						 verbose boolean DEFAULT false)
	AS 'MODULE_PATHNAME', 'columnstore_compact' LANGUAGE c;
COMMENT ON PROCEDURE compact IS 'carry out policies, turn the log into tablets, merge tablets and give back space';

CREATE FUNCTION preview(regclass, OUT table_name regclass, OUT policy text, OUT removed_rows bigint,
						OUT added_rows bigint, OUT whole_tablets bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_preview' LANGUAGE c STRICT ROWS 4;
COMMENT ON FUNCTION preview IS 'what the policies of a table would remove now';

CREATE FUNCTION verify(regclass, OUT table_name regclass, OUT problem text, OUT detail text)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_verify' LANGUAGE c STRICT ROWS 1;
COMMENT ON FUNCTION verify IS 'read all of a table and return one row for each problem';

-- The parameters are those of compaction/progress.c.
CREATE VIEW progress AS
	SELECT p.pid, p.relid::regclass AS table_name, a.backend_type, a.xact_start AS started_at,
		(ARRAY['finding free pages', 'folding the log', 'merging tablets', 'shrinking the file',
			   'carrying out a policy'])[p.param17::int] AS phase,
		greatest(p.param18, p.param19) AS rows_total, p.param19 AS rows_written, p.param20 AS bytes_written
	FROM pg_stat_get_progress_info('VACUUM') p JOIN pg_stat_activity a USING (pid)
	WHERE p.param17 > 0 AND a.datname = current_database();
COMMENT ON VIEW progress IS 'one row for each running compaction';
GRANT SELECT ON progress TO PUBLIC;
