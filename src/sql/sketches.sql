-- The batch engine knows these aggregates by name: see exec/agg/sketches.c.
CREATE FUNCTION sketch_combine(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_sketch_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION sketch_serialize(internal) RETURNS bytea
	AS 'MODULE_PATHNAME', 'columnstore_sketch_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION sketch_deserialize(bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_sketch_deserialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION sketch_state(internal) RETURNS bytea
	AS 'MODULE_PATHNAME', 'columnstore_sketch_state' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION distinct_add(internal, anyelement) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_distinct_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION distinct_add_state(internal, bytea) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_distinct_add_state' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION distinct_count(internal) RETURNS bigint
	AS 'MODULE_PATHNAME', 'columnstore_distinct_count' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE approx_count_distinct(value anyelement) (
	sfunc = distinct_add, finalfunc = distinct_count, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_count_distinct(anyelement) IS 'number of distinct values, within about 1%';
CREATE AGGREGATE approx_count_distinct_state(value anyelement) (
	sfunc = distinct_add, finalfunc = sketch_state, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_count_distinct_state(anyelement) IS 'sketch of distinct values';
CREATE AGGREGATE approx_count_distinct_merge(state bytea) (
	sfunc = distinct_add_state, finalfunc = distinct_count, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_count_distinct_merge(bytea) IS 'number of distinct values in sketches';

CREATE FUNCTION percentile_add(internal, float8) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_percentile_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_add(internal, float8, float8) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_percentile_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_add(internal, float8, float8[]) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_percentile_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_add_state(internal, bytea, float8) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_percentile_add_state' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_add_state(internal, bytea, float8[]) RETURNS internal
	AS 'MODULE_PATHNAME', 'columnstore_percentile_add_state' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_result(internal) RETURNS float8
	AS 'MODULE_PATHNAME', 'columnstore_percentile_result' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION percentile_results(internal) RETURNS float8[]
	AS 'MODULE_PATHNAME', 'columnstore_percentile_result' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE approx_percentile(value float8, fraction float8) (
	sfunc = percentile_add, finalfunc = percentile_result, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_percentile(float8, float8) IS 'percentile, within 1% in rank';
CREATE AGGREGATE approx_percentile(value float8, fractions float8[]) (
	sfunc = percentile_add, finalfunc = percentile_results, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_percentile(float8, float8[]) IS 'percentiles, within 1% in rank';
CREATE AGGREGATE approx_percentile_state(value float8) (
	sfunc = percentile_add, finalfunc = sketch_state, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_percentile_state(float8) IS 'sketch of a distribution';
CREATE AGGREGATE approx_percentile_merge(state bytea, fraction float8) (
	sfunc = percentile_add_state, finalfunc = percentile_result, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_percentile_merge(bytea, float8) IS 'percentile of sketches';
CREATE AGGREGATE approx_percentile_merge(state bytea, fractions float8[]) (
	sfunc = percentile_add_state, finalfunc = percentile_results, stype = internal, sspace = 2048, parallel = safe,
	combinefunc = sketch_combine, serialfunc = sketch_serialize, deserialfunc = sketch_deserialize);
COMMENT ON AGGREGATE approx_percentile_merge(bytea, float8[]) IS 'percentiles of sketches';
