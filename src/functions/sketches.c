/*
 * sketches.c
 *		The functions of approx_count_distinct() and approx_percentile(), which PostgreSQL's
 *		own executor calls.
 *
 * A final function is not given the aggregate's arguments, so the state keeps the
 * fractions.  Serialized, it is a Header, any array of them, and the sketch.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/agg/sketches.h"
#include "fmgr.h"
#include "sketch/hll.h"
#include "sketch/quantiles.h"
#include "utils/datum.h"

PG_FUNCTION_INFO_V1(columnstore_distinct_add);
PG_FUNCTION_INFO_V1(columnstore_distinct_add_state);
PG_FUNCTION_INFO_V1(columnstore_distinct_count);
PG_FUNCTION_INFO_V1(columnstore_percentile_add);
PG_FUNCTION_INFO_V1(columnstore_percentile_add_state);
PG_FUNCTION_INFO_V1(columnstore_percentile_result);
PG_FUNCTION_INFO_V1(columnstore_sketch_combine);
PG_FUNCTION_INFO_V1(columnstore_sketch_serialize);
PG_FUNCTION_INFO_V1(columnstore_sketch_deserialize);
PG_FUNCTION_INFO_V1(columnstore_sketch_state);

typedef struct State
{
	CsSketch	 *sketch;
	CsSketchMerge merge;
	NullableDatum fractions;
	bool		  is_array;
} State;

typedef struct Header
{
	int32		  vl_len_;
	bool		  is_quantiles;
	bool		  is_array;
	NullableDatum fractions;
} Header;

static MemoryContext
enter_aggregate(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "a function of a sketch was called outside an aggregate");
	return MemoryContextSwitchTo(context);
}

/* The state in the first argument, or a new one like the model. */
static State *
state_like(FunctionCallInfo fcinfo, const State *model)
{
	State *state = PG_ARGISNULL(0) ? NULL : (State *) PG_GETARG_POINTER(0);

	if (state == NULL)
	{
		state = palloc(sizeof(State));
		*state = (State){NULL, model->merge, model->fractions, model->is_array};
		if (state->is_array && !state->fractions.isnull)
			state->fractions.value = datumCopy(state->fractions.value, false, -1);
	}
	else if (state->fractions.isnull != model->fractions.isnull ||
			 (!model->fractions.isnull &&
			  !datumIsEqual(state->fractions.value, model->fractions.value, !model->is_array, -1)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the fraction of approx_percentile must be the same for all rows of a group"));
	return state;
}

static State
model_of_call(FunctionCallInfo fcinfo, CsSketchMerge merge)
{
	State model = {NULL, merge};

	if (PG_NARGS() > 2)
	{
		model.fractions = fcinfo->args[2];
		model.is_array = get_fn_expr_argtype(fcinfo->flinfo, 2) != FLOAT8OID;
		if (model.is_array && !model.fractions.isnull)
			model.fractions.value = PointerGetDatum(PG_DETOAST_DATUM(model.fractions.value));
	}
	return model;
}

static Datum
state_as_it_is(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	return PG_GETARG_DATUM(0);
}

static Datum
take_state(FunctionCallInfo fcinfo, const State *other)
{
	MemoryContext caller = enter_aggregate(fcinfo);
	State		 *state = state_like(fcinfo, other);

	if (other->sketch != NULL)
		state->sketch = state->merge(state->sketch, other->sketch);
	MemoryContextSwitchTo(caller);
	PG_RETURN_POINTER(state);
}

static Datum
take_stored(FunctionCallInfo fcinfo, CsSketchMerge merge)
{
	State other = model_of_call(fcinfo, merge);

	if (PG_ARGISNULL(1))
		return state_as_it_is(fcinfo);
	other.sketch = (CsSketch *) PG_GETARG_BYTEA_P(1);
	return take_state(fcinfo, &other);
}

Datum
columnstore_distinct_add(PG_FUNCTION_ARGS)
{
	MemoryContext caller;
	State		 *state;
	uint64		  hash;

	if (fcinfo->flinfo->fn_extra == NULL)
	{
		caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
		fcinfo->flinfo->fn_extra =
			cs_hasher_create(get_fn_expr_argtype(fcinfo->flinfo, 1), PG_GET_COLLATION());
		MemoryContextSwitchTo(caller);
	}
	if (PG_ARGISNULL(1))
		return state_as_it_is(fcinfo);
	hash = cs_hasher_hash(fcinfo->flinfo->fn_extra, PG_GETARG_DATUM(1));
	caller = enter_aggregate(fcinfo);
	state = state_like(fcinfo, &(State){NULL, cs_hll_merge});
	cs_hll_add(&state->sketch, hash);
	MemoryContextSwitchTo(caller);
	PG_RETURN_POINTER(state);
}

Datum
columnstore_percentile_add(PG_FUNCTION_ARGS)
{
	State		  model = model_of_call(fcinfo, cs_quantiles_merge);
	MemoryContext caller;
	State		 *state;

	if (PG_ARGISNULL(1))
		return state_as_it_is(fcinfo);
	caller = enter_aggregate(fcinfo);
	state = state_like(fcinfo, &model);
	cs_quantiles_add(&state->sketch, cs_sketch_key(PG_GETARG_FLOAT8(1)));
	MemoryContextSwitchTo(caller);
	PG_RETURN_POINTER(state);
}

Datum
columnstore_distinct_add_state(PG_FUNCTION_ARGS)
{
	return take_stored(fcinfo, cs_hll_merge);
}

Datum
columnstore_percentile_add_state(PG_FUNCTION_ARGS)
{
	return take_stored(fcinfo, cs_quantiles_merge);
}

static const State *
state_with_values(FunctionCallInfo fcinfo, int argno)
{
	const State *state = PG_ARGISNULL(argno) ? NULL : (State *) PG_GETARG_POINTER(argno);

	return state != NULL && state->sketch != NULL ? state : NULL;
}

Datum
columnstore_sketch_combine(PG_FUNCTION_ARGS)
{
	const State *other = state_with_values(fcinfo, 1);

	return other != NULL ? take_state(fcinfo, other) : state_as_it_is(fcinfo);
}

static CsSketch *
copy_of_sketch(const State *state)
{
	return (state->merge == cs_hll_merge ? cs_hll_copy : cs_quantiles_copy)(state->sketch);
}

static Size
array_nbytes(bool is_array, NullableDatum fractions)
{
	return is_array && !fractions.isnull ? VARSIZE(DatumGetPointer(fractions.value)) : 0;
}

Datum
columnstore_sketch_serialize(PG_FUNCTION_ARGS)
{
	const State *state = (State *) PG_GETARG_POINTER(0);
	CsSketch	*sketch = state->sketch != NULL ? copy_of_sketch(state) : NULL;
	Size		 offset = sizeof(Header) + array_nbytes(state->is_array, state->fractions);
	Size		 nbytes = offset + (sketch != NULL ? VARSIZE(sketch) : 0);
	Header		*header = palloc0(nbytes);

	SET_VARSIZE(header, nbytes);
	header->is_quantiles = state->merge == cs_quantiles_merge;
	header->is_array = state->is_array;
	header->fractions.isnull = state->fractions.isnull;
	if (offset > sizeof(Header))
		memcpy(header + 1, DatumGetPointer(state->fractions.value), offset - sizeof(Header));
	else
		header->fractions.value = state->fractions.value;
	if (sketch != NULL)
		memcpy((char *) header + offset, sketch, nbytes - offset);
	PG_RETURN_BYTEA_P(header);
}

/* The result is only fit to be combined into another state. */
Datum
columnstore_sketch_deserialize(PG_FUNCTION_ARGS)
{
	Header *header = (Header *) PG_GETARG_BYTEA_P_COPY(0);
	State  *state = palloc(sizeof(State));
	Size	offset;

	*state = (State){NULL, header->is_quantiles ? cs_quantiles_merge : cs_hll_merge,
					 header->fractions, header->is_array};
	if (state->is_array)
		state->fractions.value = PointerGetDatum(header + 1);
	offset = sizeof(Header) + array_nbytes(state->is_array, state->fractions);
	if (offset < VARSIZE(header))
		state->sketch = (CsSketch *) ((char *) header + offset);
	PG_RETURN_POINTER(state);
}

Datum
columnstore_sketch_state(PG_FUNCTION_ARGS)
{
	const State *state = state_with_values(fcinfo, 0);

	if (state == NULL)
		PG_RETURN_NULL();
	PG_RETURN_BYTEA_P(copy_of_sketch(state));
}

Datum
columnstore_distinct_count(PG_FUNCTION_ARGS)
{
	const State *state = state_with_values(fcinfo, 0);

	PG_RETURN_INT64(state != NULL ? cs_hll_count(state->sketch) : 0);
}

Datum
columnstore_percentile_result(PG_FUNCTION_ARGS)
{
	const State *state = state_with_values(fcinfo, 0);

	if (state == NULL || state->fractions.isnull)
		PG_RETURN_NULL();
	return cs_sketch_percentiles(state->sketch, state->fractions.value, state->is_array);
}
