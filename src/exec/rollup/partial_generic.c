/*
 * partial_generic.c
 *		Make and merge stored states of any aggregate that has a combine function.
 *
 * make_state() and merge_states() run the functions of the original aggregate.  Those
 * trust the states that they are given, so only the planner may call the pair.  It names
 * the original in a direct argument, which SQL cannot give to an ordinary aggregate.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "exec/agg/accumulator.h"
#include "exec/rollup/partial.h"
#include "miscadmin.h"
#include "shims.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

/* The first word is a value, or 0. */
typedef struct State
{
	CsAccumulator *original;
	int64		   words[CS_GENERIC_NWORDS];
} State;

static void refuse_call(void) __attribute__((noreturn));

static void
refuse_call(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("partial states of rollups cannot be used directly"));
}

static AggState *
caller_of(FunctionCallInfo fcinfo)
{
	if (AggCheckCallContext(fcinfo, NULL) != AGG_CONTEXT_AGGREGATE)
		refuse_call();
	return (AggState *) fcinfo->context;
}

/* Each call of an aggregate has its own FmgrInfos, which remember the original. */
static CsAccumulator *
original_of(FunctionCallInfo fcinfo)
{
	Aggref		  *call = AggGetAggref(fcinfo);
	CsAccumulator *original = fcinfo->flinfo->fn_extra;
	MemoryContext  caller;
	Aggref		  *aggref;
	AclResult	   rights;

	if (original != NULL)
		return original;
	caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	if (call == NULL || (aggref = cs_partial_original(call)) == NULL)
		refuse_call();
	rights = object_aclcheck(ProcedureRelationId, aggref->aggfnoid, GetUserId(), ACL_EXECUTE);
	if (rights != ACLCHECK_OK)
		aclcheck_error(rights, OBJECT_AGGREGATE, get_func_name(aggref->aggfnoid));
	original = palloc(sizeof(CsAccumulator));
	*original = (CsAccumulator){&cs_accumulate_generic, .nwords = CS_GENERIC_NWORDS};
	cs_generic_prepare(original, aggref, caller_of(fcinfo)->tmpcontext);
	MemoryContextSwitchTo(caller);
	return fcinfo->flinfo->fn_extra = original;
}

/* The first argument, or else a new state. */
static State *
running_state(FunctionCallInfo fcinfo)
{
	State *state;

	if (!PG_ARGISNULL(0))
		return (State *) PG_GETARG_POINTER(0);
	state = MemoryContextAllocZero(caller_of(fcinfo)->curaggcontext->ecxt_per_tuple_memory,
								   sizeof(State));
	state->original = original_of(fcinfo);
	return state;
}

/* The result stays flat, which is how merging wants it. */
static State
unpack(bytea *packed)
{
	char *bytes = VARDATA_ANY(packed);
	State state = {0};
	bool  isnull;

	state.words[1] = (uint8) *bytes++;
	state.words[0] = (int64) datumRestore(&bytes, &isnull);
	return state;
}

static Datum
merge(FunctionCallInfo fcinfo, const State *flat)
{
	State *state = running_state(fcinfo);

	if (flat != NULL)
		cs_accumulate_generic.merge(state->original,
									&(CsUpdate){.memory = caller_of(fcinfo)->curaggcontext,
												.states = state->words,
												.offsets = &(uint32){0},
												.rows = {.count = 1, .nlanes = 1}},
									flat->words, 0);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(columnstore_state_take_row);
Datum
columnstore_state_take_row(PG_FUNCTION_ARGS)
{
	State *state = running_state(fcinfo);

	cs_generic_take(state->original, caller_of(fcinfo)->curaggcontext, state->words,
					fcinfo->args + 1);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(columnstore_state_take_state);
Datum
columnstore_state_take_state(PG_FUNCTION_ARGS)
{
	State flat;

	original_of(fcinfo);
	if (PG_ARGISNULL(1))
		return merge(fcinfo, NULL);
	flat = unpack(PG_GETARG_BYTEA_PP(1));
	return merge(fcinfo, &flat);
}

PG_FUNCTION_INFO_V1(columnstore_state_combine);
Datum
columnstore_state_combine(PG_FUNCTION_ARGS)
{
	return merge(fcinfo, PG_ARGISNULL(1) ? NULL : (State *) PG_GETARG_POINTER(1));
}

/* The second word in one byte, then the value. */
PG_FUNCTION_INFO_V1(columnstore_state_serialize);
Datum
columnstore_state_serialize(PG_FUNCTION_ARGS)
{
	State *state = (State *) PG_GETARG_POINTER(0);
	int	   length = state->original->references[0];
	Size   nbytes;
	char  *packed;
	char  *end;

	cs_accumulate_generic.flatten(state->original, caller_of(fcinfo)->curaggcontext, state->words);
	nbytes = VARHDRSZ + 1 +
			 datumEstimateSpace(state->words[0], state->words[0] == 0, length == 0, length);
	packed = palloc(nbytes);
	SET_VARSIZE(packed, nbytes);
	end = VARDATA(packed);
	*end++ = (char) state->words[1];
	datumSerialize(state->words[0], state->words[0] == 0, length == 0, length, &end);
	PG_RETURN_POINTER(packed);
}

PG_FUNCTION_INFO_V1(columnstore_state_deserialize);
Datum
columnstore_state_deserialize(PG_FUNCTION_ARGS)
{
	State *state = palloc(sizeof(State));

	*state = unpack(PG_GETARG_BYTEA_PP(0));
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(columnstore_state_finish);
Datum
columnstore_state_finish(PG_FUNCTION_ARGS)
{
	State *state = running_state(fcinfo);

	return cs_generic_finalize(state->original, caller_of(fcinfo)->curaggcontext, state->words,
							   &fcinfo->isnull);
}

PG_FUNCTION_INFO_V1(columnstore_partial);
Datum
columnstore_partial(PG_FUNCTION_ARGS)
{
	refuse_call();
	PG_RETURN_NULL();
}
