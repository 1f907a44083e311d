CREATE FUNCTION configure(table_name regclass, order_by text DEFAULT NULL, bloom text DEFAULT NULL,
						  compression text DEFAULT NULL, auto_compact boolean DEFAULT NULL,
						  inverted text[] DEFAULT NULL, time_column text DEFAULT NULL,
						  ttl interval DEFAULT NULL, keep_latest text DEFAULT NULL,
						  keep_versions integer DEFAULT NULL, compact_query text DEFAULT NULL,
						  compact_after interval DEFAULT NULL, cold_after interval DEFAULT NULL,
						  time_zone text DEFAULT NULL)
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_configure' LANGUAGE c;
COMMENT ON FUNCTION configure IS 'set options of a table and its partitions';

CREATE FUNCTION reset(table_name regclass,
					  VARIADIC options text[] DEFAULT '{order_by, bloom, compression, auto_compact, inverted,
						time_column, ttl, keep_latest, keep_versions, compact_query, compact_after, cold_after,
						time_zone}')
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_reset' LANGUAGE c;
COMMENT ON FUNCTION reset IS 'return options of a table to its parent''s, or to the defaults';

CREATE FUNCTION definition_info(regclass, OUT inverted text[], OUT time_column text, OUT ttl interval,
								OUT keep_latest text, OUT keep_versions integer, OUT compact_query text,
								OUT compact_after interval, OUT cold_after interval, OUT time_zone text,
								OUT problem text)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_definition_info' LANGUAGE c STRICT ROWS 1;

CREATE VIEW policies AS
	SELECT c.oid::regclass AS table_name, d.time_column, d.ttl, d.keep_latest, d.keep_versions,
		d.compact_query, d.compact_after, d.cold_after, d.time_zone, d.problem
	FROM pg_class c LEFT JOIN pg_am a ON a.oid = c.relam,
		definition_info(CASE WHEN (a.amname = 'columnstore' OR c.relkind = 'p')
			AND (has_table_privilege(c.oid, 'SELECT') OR pg_has_role('pg_read_all_stats', 'USAGE')) THEN c.oid END) d
	WHERE num_nonnulls(d.time_column, d.compact_query, d.problem) > 0;
COMMENT ON VIEW policies IS 'one row for each table that has policies';
GRANT SELECT ON policies TO PUBLIC;

-- A command may set a label, or drop what one needs, before it opens any columnstore table.
CREATE FUNCTION load_library() RETURNS event_trigger AS 'MODULE_PATHNAME', 'columnstore_load' LANGUAGE c;
CREATE EVENT TRIGGER columnstore_load ON ddl_command_start EXECUTE FUNCTION load_library();
ALTER EVENT TRIGGER columnstore_load ENABLE ALWAYS;

CREATE FUNCTION check_ddl() RETURNS event_trigger AS 'MODULE_PATHNAME', 'columnstore_check_ddl' LANGUAGE c;
CREATE EVENT TRIGGER columnstore_check_ddl ON ddl_command_end EXECUTE FUNCTION check_ddl();
ALTER EVENT TRIGGER columnstore_check_ddl ENABLE ALWAYS;
