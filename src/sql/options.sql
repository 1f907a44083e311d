CREATE FUNCTION configure(table_name regclass, order_by text DEFAULT NULL, bloom text DEFAULT NULL,
						  compression text DEFAULT NULL, auto_compact boolean DEFAULT NULL,
						  inverted text[] DEFAULT NULL)
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_configure' LANGUAGE c;
COMMENT ON FUNCTION configure IS 'set options of a table and its partitions';

CREATE FUNCTION reset(table_name regclass,
					  VARIADIC options text[] DEFAULT '{order_by, bloom, compression, auto_compact, inverted}')
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_reset' LANGUAGE c;
COMMENT ON FUNCTION reset IS 'return options of a table to its parent''s, or to the defaults';

CREATE FUNCTION definition_info(regclass, OUT inverted text[], OUT time_column text, OUT ttl interval,
								OUT keep_latest text, OUT keep_versions integer, OUT compact_query text,
								OUT compact_after interval, OUT cold_after interval, OUT problem text)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_definition_info' LANGUAGE c STRICT ROWS 1;

-- A command may set a label, or drop what one needs, before it opens any columnstore table.
CREATE FUNCTION load_library() RETURNS event_trigger AS 'MODULE_PATHNAME', 'columnstore_load' LANGUAGE c;
CREATE EVENT TRIGGER columnstore_load ON ddl_command_start EXECUTE FUNCTION load_library();
ALTER EVENT TRIGGER columnstore_load ENABLE ALWAYS;

CREATE FUNCTION check_ddl() RETURNS event_trigger AS 'MODULE_PATHNAME', 'columnstore_check_ddl' LANGUAGE c;
CREATE EVENT TRIGGER columnstore_check_ddl ON ddl_command_end EXECUTE FUNCTION check_ddl();
ALTER EVENT TRIGGER columnstore_check_ddl ENABLE ALWAYS;
