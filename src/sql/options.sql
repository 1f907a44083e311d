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
