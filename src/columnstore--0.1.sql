\echo Use "CREATE EXTENSION columnstore" to load this file. \quit

GRANT USAGE ON SCHEMA @extschema@ TO PUBLIC;

CREATE FUNCTION handler(internal) RETURNS table_am_handler
	AS 'MODULE_PATHNAME', 'columnstore_handler' LANGUAGE c;
CREATE ACCESS METHOD columnstore TYPE TABLE HANDLER handler;
COMMENT ON ACCESS METHOD columnstore IS 'columnar tables with vectorized execution';

CREATE FUNCTION configure(table_name regclass, order_by text DEFAULT NULL, bloom text DEFAULT NULL,
						  compression text DEFAULT NULL, auto_compact boolean DEFAULT NULL)
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_configure' LANGUAGE c;
COMMENT ON FUNCTION configure IS 'set options of a table and its partitions';

CREATE FUNCTION reset(table_name regclass,
					  VARIADIC options text[] DEFAULT '{order_by, bloom, compression, auto_compact}')
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_reset' LANGUAGE c;
COMMENT ON FUNCTION reset IS 'return options of a table to its parent''s, or to the defaults';

-- Options are security labels, and a restore may set one before it opens any columnstore table.
CREATE FUNCTION load_library() RETURNS event_trigger AS 'MODULE_PATHNAME', 'columnstore_load' LANGUAGE c;
CREATE EVENT TRIGGER columnstore_labels ON ddl_command_start WHEN TAG IN ('SECURITY LABEL')
	EXECUTE FUNCTION load_library();

CREATE PROCEDURE compact(table_name regclass DEFAULT NULL, major boolean DEFAULT false,
						 verbose boolean DEFAULT false)
	AS 'MODULE_PATHNAME', 'columnstore_compact' LANGUAGE c;
COMMENT ON PROCEDURE compact IS 'turn the log into tablets, merge tablets and give back space';

CREATE FUNCTION verify(regclass, OUT table_name regclass, OUT problem text, OUT detail text)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_verify' LANGUAGE c STRICT ROWS 1;
COMMENT ON FUNCTION verify IS 'read all of a table and return one row for each problem';

-- The views below are the interface to these.
CREATE FUNCTION table_info(regclass, OUT live_rows bigint, OUT log_rows bigint, OUT dead_rows bigint,
						   OUT tablets bigint, OUT sorted_runs bigint, OUT file_bytes bigint,
						   OUT needs_compaction boolean)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_table_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION option_info(regclass, OUT order_by text, OUT bloom text, OUT compression text,
							OUT auto_compact boolean)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_option_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION status_info(regclass, OUT compactions bigint, OUT compacted_rows bigint,
							OUT last_compaction timestamptz, OUT last_error text, OUT last_error_at timestamptz)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_status_info' LANGUAGE c STRICT ROWS 1;
CREATE FUNCTION tablet_info(regclass, OUT tablet_id bigint, OUT stored_rows bigint, OUT dead_rows bigint,
							OUT bytes bigint, OUT raw_bytes bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_tablet_info' LANGUAGE c STRICT ROWS 10;
CREATE FUNCTION chunk_info(regclass, OUT tablet_id bigint, OUT attnum smallint, OUT encoding text,
						   OUT bytes bigint, OUT raw_bytes bigint, OUT bloom_bytes bigint)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_chunk_info' LANGUAGE c STRICT ROWS 100;

CREATE VIEW visible_tables AS
	SELECT c.oid::regclass AS table_name
	FROM pg_class c JOIN pg_am a ON a.oid = c.relam
	WHERE a.amname = 'columnstore'
		AND (has_table_privilege(c.oid, 'SELECT') OR pg_has_role('pg_read_all_stats', 'USAGE'));

CREATE VIEW tablets AS
	SELECT t.table_name, i.*, round(i.raw_bytes::numeric / i.bytes, 1) AS compression_ratio
	FROM visible_tables t, tablet_info(t.table_name) i;
COMMENT ON VIEW tablets IS 'one row for each tablet';

CREATE VIEW tables AS
	SELECT t.table_name, i.*,
		(SELECT round(sum(raw_bytes) / sum(bytes), 1) FROM tablet_info(t.table_name)) AS compression_ratio,
		nullif(o.order_by, '') AS order_by, o.bloom, o.compression, o.auto_compact, s.*
	FROM visible_tables t CROSS JOIN option_info(t.table_name) o
		LEFT JOIN table_info(t.table_name) i ON true LEFT JOIN status_info(t.table_name) s ON true;
COMMENT ON VIEW tables IS 'one row for each columnstore table';

CREATE VIEW columns AS
	SELECT t.table_name, a.attname AS column_name, format_type(a.atttypid, a.atttypmod) AS type,
		c.encodings, c.bytes, c.bloom_bytes, c.raw_bytes, round(c.raw_bytes::numeric / nullif(c.bytes, 0), 1) AS compression_ratio
	FROM visible_tables t CROSS JOIN
		LATERAL (SELECT attnum, string_agg(DISTINCT encoding, ', ') AS encodings, sum(bytes)::bigint AS bytes,
						sum(bloom_bytes)::bigint AS bloom_bytes, sum(raw_bytes)::bigint AS raw_bytes
				 FROM chunk_info(t.table_name) GROUP BY attnum ORDER BY attnum) c
		JOIN pg_attribute a ON a.attrelid = t.table_name AND a.attnum = c.attnum AND NOT a.attisdropped;
COMMENT ON VIEW columns IS 'one row for each column that tablets hold';

-- The parameters are those of compaction/progress.c.
CREATE VIEW progress AS
	SELECT p.pid, p.relid::regclass AS table_name, a.backend_type, a.xact_start AS started_at,
		(ARRAY['finding free pages', 'folding the log', 'merging tablets', 'shrinking the file'])[p.param17::int] AS phase,
		greatest(p.param18, p.param19) AS rows_total, p.param19 AS rows_written, p.param20 AS bytes_written
	FROM pg_stat_get_progress_info('VACUUM') p JOIN pg_stat_activity a USING (pid)
	WHERE p.param17 > 0 AND a.datname = current_database();
COMMENT ON VIEW progress IS 'one row for each running compaction';

GRANT SELECT ON tables, tablets, columns, progress TO PUBLIC;
