CREATE FUNCTION add_rollup(table_name regclass, rollup_name text, group_by text DEFAULT NULL,
						   aggregates text DEFAULT 'count(*)')
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_add_rollup' LANGUAGE c;
COMMENT ON FUNCTION add_rollup IS 'keep partial aggregates with each tablet, for queries to use';

CREATE FUNCTION drop_rollup(table_name regclass, rollup_name text, if_exists boolean DEFAULT false)
	RETURNS void AS 'MODULE_PATHNAME', 'columnstore_drop_rollup' LANGUAGE c;
COMMENT ON FUNCTION drop_rollup IS 'remove a rollup';

CREATE FUNCTION rollup_info(regclass, OUT rollup_name text, OUT group_by text, OUT aggregates text,
							OUT tablets bigint, OUT rolled_up bigint, OUT too_large bigint, OUT failed bigint,
							OUT stored_rows bigint, OUT bytes bigint, OUT problem text)
	RETURNS SETOF record AS 'MODULE_PATHNAME', 'columnstore_rollup_info' LANGUAGE c STRICT ROWS 1;

CREATE VIEW rollups AS
	SELECT t.table_name, i.*
	FROM (SELECT objoid::regclass AS table_name FROM pg_seclabel
		  WHERE provider = 'columnstore' AND classoid = 'pg_class'::regclass AND objsubid = 0
			AND (has_table_privilege(objoid, 'SELECT') OR pg_has_role('pg_read_all_stats', 'USAGE'))) t,
		rollup_info(t.table_name) i;
COMMENT ON VIEW rollups IS 'one row for each rollup';
GRANT SELECT ON rollups TO PUBLIC;

-- The rest is for the planner alone: see exec/rollup/partial.c and exec/rollup/partial_generic.c.
CREATE FUNCTION partial(text, VARIADIC "any") RETURNS bytea
	AS 'MODULE_PATHNAME', 'columnstore_partial' LANGUAGE c STABLE PARALLEL SAFE;
CREATE AGGREGATE merge_moments(float8[]) (
	sfunc = float8_combine, stype = float8[], initcond = '{0,0,0}', combinefunc = float8_combine, parallel = safe);
CREATE FUNCTION state_take_row(internal, VARIADIC "any") RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_state_take_row' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION state_take_state(internal, bytea, anyelement) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_state_take_state' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION state_combine(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_state_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION state_serialize(internal) RETURNS bytea
	AS 'MODULE_PATHNAME', 'columnstore_state_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION state_deserialize(bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_state_deserialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION state_finish(internal, bytea, anyelement) RETURNS anyelement
	AS 'MODULE_PATHNAME', 'columnstore_state_finish' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE make_state(VARIADIC "any") (
	sfunc = state_take_row, stype = internal, finalfunc = state_serialize, finalfunc_modify = read_write,
	combinefunc = state_combine, serialfunc = state_serialize, deserialfunc = state_deserialize, parallel = safe);
CREATE AGGREGATE merge_states(bytea, anyelement) (
	sfunc = state_take_state, stype = internal, finalfunc = state_finish, finalfunc_extra, finalfunc_modify = read_write,
	combinefunc = state_combine, serialfunc = state_serialize, deserialfunc = state_deserialize, parallel = safe);
