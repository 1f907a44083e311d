\echo Use "CREATE EXTENSION columnstore" to load this file. \quit

GRANT USAGE ON SCHEMA @extschema@ TO PUBLIC;

CREATE FUNCTION handler(internal) RETURNS table_am_handler
	AS 'MODULE_PATHNAME', 'columnstore_handler' LANGUAGE c;
CREATE ACCESS METHOD columnstore TYPE TABLE HANDLER handler;
COMMENT ON ACCESS METHOD columnstore IS 'columnar tables with vectorized execution';
