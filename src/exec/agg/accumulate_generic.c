/*
 * accumulate_generic.c
 *		Any aggregate that has a combine function, run through its own functions.
 *
 * Those expect to be called by an Agg node, and ask it for memory.  They are
 * given one that has just the fields that they can reach.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "exec/agg/accumulator.h"
#include "exec/batch/lanes.h"
#include "executor/nodeAgg.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "storage/type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

typedef enum Progress
{
	UNTOUCHED, /* stands for the initial value */
	HAS_VALUE,
	HAS_NULL
} Progress;

typedef struct GenericState
{
	Datum value; /* 0 unless HAS_VALUE */
	int64 progress;
} GenericState;

StaticAssertDecl(CS_NWORDS(GenericState) == CS_GENERIC_NWORDS, "CS_GENERIC_NWORDS is wrong");

typedef struct Regression
{
	double count;
	double x_sum;
	double x_squares;
	double y_sum;
	double y_squares;
	double products;
} Regression;

/* What a common transition function would do to a state that has a value.  False if it must be called. */
typedef bool (*Shortcut)(Datum state, const Datum **args, int row);

typedef struct Generic
{
	Shortcut	  shortcut; /* or NULL */
	AggState	 *caller;
	CsType		  type;		 /* of the transition value */
	CsType		  flat_type; /* and of it when flattened */
	NullableDatum initial;

	/* Ready to be called; all but the first may be NULL. */
	FunctionCallInfo transition;
	FunctionCallInfo combine;
	FunctionCallInfo serialize;
	FunctionCallInfo deserialize;
	FunctionCallInfo final;
} Generic;

/* float8_regr_accum(), on which corr, covar and regr rest. */
static bool
take_pair(Datum state, const Datum **args, int row)
{
	double		y = DatumGetFloat8(args[0][row]);
	double		x = DatumGetFloat8(args[1][row]);
	Regression *old = (Regression *) ARR_DATA_PTR((ArrayType *) state);
	Regression new = {old->count + 1, .x_sum = old->x_sum + x, .y_sum = old->y_sum + y};
	double weight = 1 / (new.count * old->count);
	double x_distance = x * new.count - new.x_sum;
	double y_distance = y * new.count - new.y_sum;

	new.x_squares = old->x_squares + x_distance *x_distance *weight;
	new.y_squares = old->y_squares + y_distance *y_distance *weight;
	new.products = old->products + x_distance *y_distance	*weight;
	if (!isfinite(new.x_squares + new.y_squares + new.products))
		return false;
	*old = new;
	return true;
}

/* From 17, intervals can be infinite, and their sums have a private state. */
#if PG_VERSION_NUM < 170000
static bool
add_interval(Datum state, const Datum **args, int row)
{
	Interval	   *sum = DatumGetIntervalP(state);
	const Interval *value = DatumGetIntervalP(args[0][row]);
	Interval new;

	if (pg_add_s64_overflow(sum->time, value->time, &new.time) ||
		pg_add_s32_overflow(sum->day, value->day, &new.day) ||
		pg_add_s32_overflow(sum->month, value->month, &new.month))
		return false;
	*sum = new;
	return true;
}

/* The state of an average is an array of the sum and of an interval that counts. */
static bool
count_interval(Datum state, const Datum **args, int row)
{
	Interval *both = (Interval *) ARR_DATA_PTR((ArrayType *) state);

	if (!add_interval(IntervalPGetDatum(both), args, row))
		return false;
	both[1].time++;
	return true;
}
#endif

/* A user's aggregate could start these functions from any state. */
static Shortcut
shortcut_for(const Aggref *aggref, Oid transition, Datum initial)
{
	if (aggref->aggfnoid >= FirstGenbkiObjectId)
		return NULL;
	if (transition == F_FLOAT8_REGR_ACCUM &&
		VARSIZE(initial) == ARR_OVERHEAD_NONULLS(1) + sizeof(Regression))
		return take_pair;
#if PG_VERSION_NUM < 170000
	if (transition == F_INTERVAL_PL || transition == F_INTERVAL_ACCUM)
		return transition == F_INTERVAL_PL ? add_interval : count_interval;
#endif
	return NULL;
}

HeapTuple
cs_aggregate_lookup(const Aggref *aggref)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	return tuple;
}

/* From 16 these can be combined, although their results show the order of the rows. */
static bool
lists_its_input(Oid function)
{
	return function == F_ARRAY_AGG_ANYNONARRAY || function == F_ARRAY_AGG_ANYARRAY ||
		   function == F_STRING_AGG_TEXT_TEXT || function == F_STRING_AGG_BYTEA_BYTEA;
}

bool
cs_generic_is_mergeable(const Aggref *aggref)
{
	HeapTuple		  tuple = cs_aggregate_lookup(aggref);
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	bool			  mergeable = aggref->aggkind == AGGKIND_NORMAL && aggref->aggorder == NIL &&
					 !lists_its_input(aggref->aggfnoid) && OidIsValid(form->aggcombinefn) &&
					 get_typlen(aggref->aggtranstype) >= -1 && aggref->aggtranstype != RECORDOID &&
					 (aggref->aggtranstype != INTERNALOID ||
					  (OidIsValid(form->aggserialfn) && OidIsValid(form->aggdeserialfn)));

	ReleaseSysCache(tuple);
	return mergeable;
}

static FunctionCallInfo
prepare_call(Generic *generic, Oid function, Expr *expr, int nargs, Oid collation)
{
	FunctionCallInfo call = palloc0(SizeForFunctionCallInfo(nargs));
	FmgrInfo		*info = palloc(sizeof(FmgrInfo));

	fmgr_info(function, info);
	fmgr_info_set_expr((Node *) expr, info);
	InitFunctionCallInfoData(*call, info, nargs, collation, (Node *) generic->caller, NULL);
	return call;
}

void
cs_generic_prepare(CsAccumulator *accumulator, Aggref *aggref, ExprContext *econtext)
{
	Generic			 *generic = accumulator->extra = palloc0(sizeof(Generic));
	HeapTuple		  tuple = cs_aggregate_lookup(aggref);
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	Datum			  initial =
		SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &generic->initial.isnull);
	Oid	  state_type = aggref->aggtranstype;
	Oid	  collation = aggref->inputcollid;
	Oid	  types[FUNC_MAX_ARGS];
	int	  nargs = get_aggregate_argtypes(aggref, types);
	Expr *expr;

	generic->caller = makeNode(AggState);
	generic->caller->tmpcontext = econtext;
	generic->caller->curpertrans = palloc0(sizeof(AggStatePerTransData));
	generic->caller->curpertrans->aggref = aggref;
	generic->type = cs_type_of(state_type);
	if (!generic->initial.isnull)
	{
		Oid input;
		Oid parameter;

		getTypeInputInfo(state_type, &input, &parameter);
		generic->initial.value =
			OidInputFunctionCall(input, TextDatumGetCString(initial), parameter, -1);
	}

	generic->shortcut = shortcut_for(aggref, form->aggtransfn, generic->initial.value);
	build_aggregate_transfn_expr(types, nargs, 0, aggref->aggvariadic, state_type, collation,
								 form->aggtransfn, InvalidOid, &expr, NULL);
	generic->transition = prepare_call(generic, form->aggtransfn, expr, nargs + 1, collation);
	if (OidIsValid(form->aggcombinefn))
	{
		build_aggregate_transfn_expr(&state_type, 1, 0, false, state_type, collation,
									 form->aggcombinefn, InvalidOid, &expr, NULL);
		generic->combine = prepare_call(generic, form->aggcombinefn, expr, 2, collation);
	}
	if (OidIsValid(form->aggserialfn))
	{
		build_aggregate_serialfn_expr(form->aggserialfn, &expr);
		generic->serialize = prepare_call(generic, form->aggserialfn, expr, 1, InvalidOid);
		build_aggregate_deserialfn_expr(form->aggdeserialfn, &expr);
		generic->deserialize = prepare_call(generic, form->aggdeserialfn, expr, 2, InvalidOid);
	}
	if (OidIsValid(form->aggfinalfn))
	{
		nargs = form->aggfinalextra ? nargs + 1 : 1;
		build_aggregate_finalfn_expr(types, nargs, state_type, aggref->aggtype, collation,
									 form->aggfinalfn, &expr);
		generic->final = prepare_call(generic, form->aggfinalfn, expr, nargs, collation);
		for (int i = 1; i < nargs; i++)
			generic->final->args[i].isnull = true;
	}
	ReleaseSysCache(tuple);

	generic->flat_type = generic->serialize ? cs_type_of(BYTEAOID) : generic->type;
	cs_accumulator_refer(accumulator, generic->flat_type);
}

/* True if the function is strict and an argument from first on is null. */
static bool
is_skipped(FunctionCallInfo call, int first)
{
	for (int i = first; call->flinfo->fn_strict && i < call->nargs; i++)
		if (call->args[i].isnull)
			return true;
	return false;
}

static NullableDatum
invoke(FunctionCallInfo call, NullableDatum first)
{
	Datum result;

	call->args[0] = first;
	if (is_skipped(call, 0))
		return (NullableDatum){0, true};
	call->isnull = false;
	result = FunctionCallInvoke(call);
	return (NullableDatum){result, call->isnull};
}

static NullableDatum
value_of(const GenericState *state)
{
	return (NullableDatum){state->value, state->progress != HAS_VALUE};
}

static void
store(Generic *generic, GenericState *state, NullableDatum next)
{
	if (next.isnull)
		next.value = 0;
	if (!cs_type_is_by_value(generic->type) && next.value != state->value)
	{
		MemoryContext caller_context =
			MemoryContextSwitchTo(generic->caller->curaggcontext->ecxt_per_tuple_memory);

		if (!next.isnull)
			next.value = datumCopy(next.value, false, generic->type.length);
		if (state->value != 0)
			pfree(DatumGetPointer(state->value));
		MemoryContextSwitchTo(caller_context);
	}
	*state = (GenericState){next.value, next.isnull ? HAS_NULL : HAS_VALUE};
}

/* Without an initial value, a strict function starts from its first input. */
static void
advance(Generic *generic, FunctionCallInfo call, GenericState *state)
{
	CHECK_FOR_INTERRUPTS();
	if (is_skipped(call, 1))
		return;
	if (state->progress == UNTOUCHED && generic->initial.isnull && call->flinfo->fn_strict)
	{
		store(generic, state, call->args[1]);
		return;
	}
	if (state->progress == UNTOUCHED)
		store(generic, state, generic->initial);
	store(generic, state, invoke(call, value_of(state)));
}

static void
take_row(Generic *generic, CsUpdate *update, const Datum **datums, GenericState *state, int row)
{
	for (int a = 0; a < generic->transition->nargs - 1; a++)
		generic->transition->args[a + 1] =
			(NullableDatum){datums[a][row], update->vectors[a]->nulls &&
												cs_mask_test(update->vectors[a]->nulls, row)};
	advance(generic, generic->transition, state);
}

void
cs_generic_take(CsAccumulator *accumulator, ExprContext *memory, void *state,
				const NullableDatum *args)
{
	Generic *generic = accumulator->extra;

	generic->caller->curaggcontext = memory;
	memcpy(generic->transition->args + 1, args,
		   (generic->transition->nargs - 1) * sizeof(NullableDatum));
	advance(generic, generic->transition, state);
}

static void
update_generic(CsAccumulator *accumulator, CsUpdate *update)
{
	Generic		*generic = accumulator->extra;
	const Datum *datums[FUNC_MAX_ARGS];

	generic->caller->curaggcontext = update->memory;
	for (int a = 0; a < generic->transition->nargs - 1; a++)
		datums[a] = cs_vector_datums(update->scratch, update->vectors[a], &update->rows);
	/* The functions that have shortcuts are strict. */
	for (int a = 0; generic->shortcut != NULL && a < generic->transition->nargs - 1; a++)
		update->rows = cs_rows_without(update->scratch, &update->rows, update->vectors[a]->nulls);
	CS_FOR_EACH_STATE(GenericState, state, row, update, {
		if (generic->shortcut == NULL || state->progress != HAS_VALUE ||
			!generic->shortcut(state->value, datums, row))
			take_row(generic, update, datums, state, row);
	});
}

static void
take_state(Generic *generic, GenericState *state, const GenericState *other)
{
	if (other->progress == UNTOUCHED)
		return;
	generic->combine->args[1] =
		generic->deserialize ? invoke(generic->deserialize, value_of(other)) : value_of(other);
	advance(generic, generic->combine, state);
}

static void
merge_generic(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	Generic *generic = accumulator->extra;

	generic->caller->curaggcontext = update->memory;
	CS_FOR_EACH_STATE(GenericState, state, row, update,
					  take_state(generic, state, (const GenericState *) (others + row * stride)));
}

static void
flatten_generic(CsAccumulator *accumulator, ExprContext *memory, void *words)
{
	Generic		 *generic = accumulator->extra;
	GenericState *state = words;

	generic->caller->curaggcontext = memory;
	if (state->progress == HAS_VALUE && generic->serialize != NULL)
		store(generic, state, invoke(generic->serialize, value_of(state)));
	if (state->progress == HAS_VALUE)
		state->value = cs_lane_from_datum(state->value, generic->flat_type);
}

const CsAccumulatorKind cs_accumulate_generic = {CS_NWORDS(GenericState), true,
												 .update = update_generic, .merge = merge_generic,
												 .flatten = flatten_generic};

Datum
cs_generic_finalize(CsAccumulator *accumulator, ExprContext *memory, void *words, bool *isnull)
{
	Generic		 *generic = accumulator->extra;
	GenericState *state = words;
	NullableDatum result;

	generic->caller->curaggcontext = memory;
	if (state->progress == UNTOUCHED)
		store(generic, state, generic->initial);
	result = generic->final ? invoke(generic->final, value_of(state)) : value_of(state);
	*isnull = result.isnull;
	return result.value;
}
