/*
 * aggregate.c
 *		Which accumulators each aggregate needs, and what it makes of them.
 *
 * Results of type numeric come from the same numeric operations as PostgreSQL's,
 * so they have the same digits.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "encoding/decimal.h"
#include "exec/agg/aggregate.h"
#include "exec/agg/percentile.h"
#include "exec/agg/sketches.h"
#include "exec/batch/lanes.h"
#include "exec/expr/compare.h"
#include "exec/node/topn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "shims.h"
#include "storage/type.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#define MIN_VECTORIZED_NAVERAGES 64

typedef enum Function
{
	GENERIC,
	REPLAYED,
	FIRST,
	SKETCH,
	COUNT,
	SUM,
	AVG,
	VAR_POP,
	VAR_SAMP,
	STDDEV_POP,
	STDDEV_SAMP,
	LEAST,
	GREATEST,
	PERCENTILE_CONT,
	PERCENTILE_DISC,
	MODE
} Function;

struct CsAggregate
{
	Function				 function;
	CsType					 type; /* of the result */
	CsAccumulator			*accumulator;
	CsAccumulator			*squares; /* for an exact variance */
	int						 column;  /* of the first row */
	const CsSketchAggregate *sketch;
	CsExpr					*fraction;
	Oid						 element_type; /* of the result, if there is an array of fractions */
	bool					 descending;
	SortSupport				 order; /* if the values are sorted */

	/* For many exact averages: the quotient of a batch of sums and counts. */
	CsCompiler *compiler;
	CsExpr	   *quotient;
	CsBatch		operands;
};

/* One group's values, for a percentile. */
typedef struct Collected
{
	const CsAggregate *aggregate;
	CsLaneList		  *list;
	Datum			  *sorted; /* or NULL */
	int64			   length;
} Collected;

#define EVERY_NUMBER(name) \
	case name##_INT2: \
	case name##_INT4: \
	case name##_INT8: \
	case name##_NUMERIC: \
	case name##_FLOAT4: \
	case name##_FLOAT8

/* The operator that says which of two values min or max prefers, or InvalidOid. */
static Oid
sort_operator(const Aggref *aggref)
{
	HeapTuple tuple = cs_aggregate_lookup(aggref);
	Oid		  operator=((Form_pg_aggregate) GETSTRUCT(tuple))->aggsortop;

	ReleaseSysCache(tuple);
	return aggref->aggfnoid < FirstGenbkiObjectId ? operator: InvalidOid;
}

/* Is an operator the order of integers or floats?  Tells also if it is the reverse. */
static bool
orders_lanes(Oid operator, bool * descending)
{
	CsComparison comparison;

	if (!cs_comparison_of(operator, InvalidOid, &comparison) || comparison.kind >= CS_KIND_NUMERIC)
		return false;
	*descending = comparison.relation == CS_GT;
	return true;
}

static Function
known_function_of(const Aggref *aggref)
{
	Oid	 operator;
	bool descending;

	switch (aggref->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return COUNT;
			EVERY_NUMBER(F_SUM) : return SUM;
			EVERY_NUMBER(F_AVG) : return AVG;
			EVERY_NUMBER(F_VAR_POP) : return VAR_POP;
			EVERY_NUMBER(F_VAR_SAMP) : EVERY_NUMBER(F_VARIANCE) : return VAR_SAMP;
			EVERY_NUMBER(F_STDDEV_POP) : return STDDEV_POP;
			EVERY_NUMBER(F_STDDEV_SAMP) : EVERY_NUMBER(F_STDDEV) : return STDDEV_SAMP;
		case F_PERCENTILE_CONT_FLOAT8_FLOAT8:
		case F_PERCENTILE_CONT__FLOAT8_FLOAT8:
			return PERCENTILE_CONT;
		case F_PERCENTILE_DISC_FLOAT8_ANYELEMENT:
		case F_PERCENTILE_DISC__FLOAT8_ANYELEMENT:
			return PERCENTILE_DISC;
		case F_MODE:
			return MODE;
		default:
			if (cs_sketch_aggregate(aggref) != NULL)
				return SKETCH;
			operator= sort_operator(aggref);
			if (!OidIsValid(operator) ||
				(get_typbyval(aggref->aggtype) && !orders_lanes(operator, & descending)))
				return GENERIC;
			return strcmp(get_opname(operator), ">") == 0 ? GREATEST : LEAST;
	}
}

/* The square of a numeric without a declared precision may not fit a numeric. */
static bool
can_square(const Aggref *aggref)
{
	Node *arg = (Node *) linitial_node(TargetEntry, aggref->args)->expr;

	return exprType(arg) != NUMERICOID || exprTypmod(arg) >= 0;
}

static Function
function_of(const Aggref *aggref)
{
	Function function = known_function_of(aggref);

	if (function >= VAR_POP && function <= STDDEV_SAMP && !can_square(aggref))
		function = GENERIC;
	if (aggref->aggkind == AGGKIND_NORMAL &&
		(aggref->aggorder != NIL ||
		 (function == GENERIC && (aggref->aggdistinct != NIL || !cs_generic_is_mergeable(aggref)))))
		return REPLAYED;
	return function;
}

/* Unless the values can be ordered as integers, they are sorted by their operator. */
static void
prepare_order(CsAggregate *aggregate, Aggref *aggref, CsType type)
{
	SortGroupClause *clause = linitial(aggref->aggorder);

	if (orders_lanes(clause->sortop, &aggregate->descending) &&
		(aggregate->function != MODE || type.kind == CS_KIND_INT))
		return;
	aggregate->order = palloc(sizeof(SortSupportData));
	cs_order_prepare(
		aggregate->order,
		list_make3_oid(clause->sortop,
					   exprCollation((Node *) linitial_node(TargetEntry, aggref->args)->expr),
					   false));
}

/* An operator is InvalidOid if it cannot hash. */
List *
cs_aggregate_distinct_keys(const Aggref *aggref, List **operators)
{
	SortGroupClause *clause;
	Expr			*arg;
	ListCell		*cell;

	*operators = NIL;
	if (aggref->aggdistinct == NIL || function_of(aggref) == REPLAYED ||
		function_of(aggref) == LEAST || function_of(aggref) == GREATEST)
		return NIL;
	clause = linitial(aggref->aggdistinct);
	arg = linitial_node(TargetEntry, aggref->args)->expr;
	if (!IsA(arg, RowExpr) || ((RowExpr *) arg)->args == NIL || clause->eqop != RECORD_EQ_OP)
	{
		*operators = list_make1_oid(clause->hashable ? clause->eqop : InvalidOid);
		return list_make1(arg);
	}
	foreach(cell, ((RowExpr *) arg)->args)
	{
		Oid				type = exprType(lfirst(cell));
		TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);
		bool			usable = OidIsValid(entry->lt_opr) && OidIsValid(entry->eq_opr) &&
					  entry->typlen >= -1 && type != RECORDOID &&
					  op_hashjoinable(entry->eq_opr, type);

		*operators = lappend_oid(*operators, usable ? entry->eq_opr : InvalidOid);
	}
	return ((RowExpr *) arg)->args;
}

CsAggregateSupport
cs_aggregate_support(Aggref *aggref)
{
	Function  function = function_of(aggref);
	List	 *operators;
	ListCell *cell;

	if (!cs_expr_is_supported((Node *) aggref))
		return CS_AGGREGATE_UNSUPPORTED;
	foreach(cell, aggref->args)
		if (get_typlen(exprType((Node *) lfirst_node(TargetEntry, cell)->expr)) < -1)
			return CS_AGGREGATE_UNSUPPORTED;
	if (function >= PERCENTILE_CONT)
		return contain_var_clause((Node *) aggref->aggdirectargs) ? CS_AGGREGATE_UNSUPPORTED :
																	CS_AGGREGATE_COLLECTING;
	/* Copying a state that grows, such as an array, would take quadratic time. */
	if (function == REPLAYED && (!get_typbyval(aggref->aggtranstype) || aggref->args == NIL ||
								 list_length(aggref->args) > CS_ROWS_MAX_NARGS))
		return CS_AGGREGATE_UNSUPPORTED;
	if (function == REPLAYED)
		return aggref->aggorder != NIL || aggref->aggdistinct != NIL ? CS_AGGREGATE_COLLECTING :
																	   CS_AGGREGATE_SHOWS_ORDER;
	cs_aggregate_distinct_keys(aggref, &operators);
	if (aggref->aggkind != AGGKIND_NORMAL || list_member_oid(operators, InvalidOid))
		return CS_AGGREGATE_UNSUPPORTED;
	return CS_AGGREGATE_SUPPORTED;
}

double
cs_aggregate_extra_cost(const Aggref *aggref)
{
	Function function = function_of(aggref);

	if (function == SKETCH)
		return get_typbyval(linitial_oid(aggref->aggargtypes)) ? 0.5 : 1.5;
	return function == GENERIC || function == REPLAYED ? 1 : 0;
}

static CsAccumulator *
accumulate(const CsAccumulatorKind *kind, int variant, List *args, List **accumulators, int *nwords)
{
	CsAccumulator *accumulator;
	ListCell	  *cell;

	foreach(cell, *accumulators)
	{
		accumulator = lfirst(cell);
		if (accumulator->kind == kind && accumulator->variant == variant &&
			accumulator->extra == NULL && equal(accumulator->args, args))
			return accumulator;
	}
	accumulator = palloc(sizeof(CsAccumulator));
	*accumulator = (CsAccumulator){kind, variant, args, .offset = *nwords, kind->nwords};
	if (args != NIL)
		accumulator->type = cs_type_of(exprType(linitial(args)));
	if (kind == &cs_accumulate_decimal_sum || kind == &cs_accumulate_list ||
		kind == &cs_accumulate_rows || kind == &cs_accumulate_extreme_value)
		cs_accumulator_refer(accumulator, kind == &cs_accumulate_extreme_value ?
											  accumulator->type :
											  cs_type_of(BYTEAOID));
	*accumulators = lappend(*accumulators, accumulator);
	*nwords += kind->nwords;
	return accumulator;
}

static Expr *
call(Oid function, Oid type, List *args)
{
	return (Expr *) makeFuncExpr(function, type, args, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

static Expr *
square(Expr *arg, CsType type)
{
	if (type.kind == CS_KIND_INT)
		arg = call(type.length == 2 ? F_NUMERIC_INT2 :
				   type.length == 4 ? F_NUMERIC_INT4 :
									  F_NUMERIC_INT8,
				   NUMERICOID, list_make1(arg));
	return call(F_NUMERIC_MUL, NUMERICOID, list_make2(arg, arg));
}

static void
prepare_fraction(CsAggregate *aggregate, const Aggref *aggref, Expr *fraction)
{
	aggregate->fraction = cs_expr_compile(aggregate->compiler, fraction);
	if (!cs_type_is_by_value(aggregate->fraction->type))
		aggregate->element_type = get_element_type(aggref->aggtype);
}

CsAggregate *
cs_aggregate_create(CsCompiler *compiler, Aggref *aggref, List *args, List **accumulators,
					int *nwords)
{
	CsAggregate *aggregate = palloc0(sizeof(CsAggregate));
	Function	 function = aggregate->function = function_of(aggref);
	CsType		 type = args ? cs_type_of(exprType(linitial(args))) : (CsType){0};
	AclResult	 rights =
		object_aclcheck(ProcedureRelationId, aggref->aggfnoid, GetUserId(), ACL_EXECUTE);
	const CsAccumulatorKind *kind;
	int						 variant = 0;

	if (rights != ACLCHECK_OK)
		aclcheck_error(rights, OBJECT_AGGREGATE, get_func_name(aggref->aggfnoid));
	InvokeFunctionExecuteHook(aggref->aggfnoid);
	aggregate->type = cs_type_of(aggref->aggtype);
	aggregate->compiler = compiler;

	if (function == REPLAYED)
		kind = &cs_accumulate_rows;
	else if (function == SKETCH)
	{
		aggregate->sketch = cs_sketch_aggregate(aggref);
		kind = aggregate->sketch->kind;
		variant = aggregate->sketch->is_quantiles;
		if (list_length(args) > 1)
			prepare_fraction(aggregate, aggref, lsecond(args));
		args = list_make1(linitial(args));
	}
	else if (function == GENERIC || function == COUNT)
		kind = function == GENERIC ? &cs_accumulate_generic : &cs_accumulate_count;
	else if (function >= PERCENTILE_CONT)
	{
		kind = &cs_accumulate_list;
		prepare_order(aggregate, aggref, type);
		variant = aggregate->order != NULL;
		if (function != MODE)
			prepare_fraction(aggregate, aggref, linitial(aggref->aggdirectargs));
	}
	else if (function == LEAST || function == GREATEST)
	{
		kind =
			cs_type_is_by_value(type) ? &cs_accumulate_extreme_lane : &cs_accumulate_extreme_value;
		variant = function == GREATEST;
	}
	else if (type.kind == CS_KIND_FLOAT4 || type.kind == CS_KIND_FLOAT8)
	{
		kind = &cs_accumulate_moments;
		variant = function == SUM ? CS_MOMENTS_SUM :
				  function == AVG ? CS_MOMENTS_MEAN :
									CS_MOMENTS_VARIANCE;
	}
	else
	{
		kind = type.length == 2 || type.length == 4 ? &cs_accumulate_integer_sum :
													  &cs_accumulate_decimal_sum;
		if (function >= VAR_POP)
			aggregate->squares =
				accumulate(&cs_accumulate_decimal_sum, 0, list_make1(square(linitial(args), type)),
						   accumulators, nwords);
	}
	aggregate->accumulator = accumulate(kind, variant, args, accumulators, nwords);

	if (function == GENERIC || function == REPLAYED)
	{
		(function == GENERIC ? cs_generic_prepare : cs_rows_prepare)(aggregate->accumulator, aggref,
																	 compiler->econtext);
		compiler->fallbacks = lappend(compiler->fallbacks, aggref);
	}
	else if (function == SKETCH)
		cs_sketch_prepare(aggregate->accumulator, aggref);
	else if (kind == &cs_accumulate_extreme_value)
		cs_extreme_prepare(aggregate->accumulator, sort_operator(aggref), aggref->inputcollid);
	return aggregate;
}

List *
cs_aggregate_create_first(List *args, List *order, List **accumulators, int *nwords)
{
	CsAccumulator *accumulator = accumulate(&cs_accumulate_first, 0, args, accumulators, nwords);
	List		  *aggregates = NIL;

	cs_first_prepare(accumulator, order);
	*nwords += accumulator->nwords;
	for (int i = 0; i < list_length(args); i++)
	{
		CsAggregate *aggregate = palloc(sizeof(CsAggregate));

		*aggregate = (CsAggregate){FIRST, .accumulator = accumulator, .column = i};
		aggregates = lappend(aggregates, aggregate);
	}
	return aggregates;
}

#define NUMERIC(function, a, b) DirectFunctionCall2(numeric_##function, a, b)

static Datum
numeric_of(int64 value, CsScratch *scratch)
{
	return cs_decimal_to_numeric(value, 0, 0, &scratch->arena);
}

static Datum
exact_variance(Function function, int64 count, Datum sum, Datum squares, CsScratch *scratch)
{
	bool  sample = function == VAR_SAMP || function == STDDEV_SAMP;
	Datum n = numeric_of(count, scratch);
	Datum spread = NUMERIC(sub, NUMERIC(mul, n, squares), NUMERIC(mul, sum, sum));
	Datum variance;
	int	  scale;

	if (numeric_is_nan(DatumGetNumeric(spread)))
		return spread;
	if (DatumGetBool(NUMERIC(le, spread, numeric_of(0, scratch))))
		return numeric_of(0, scratch);
	variance = NUMERIC(div, spread, NUMERIC(mul, n, numeric_of(count - sample, scratch)));
	if (function == VAR_POP || function == VAR_SAMP)
		return variance;

	/* The root is wanted at the variance's scale.  With enough digits, rounding twice is harmless. */
	scale = DatumGetInt32(DirectFunctionCall1(numeric_scale, variance));
	variance =
		NUMERIC(round, variance, Int32GetDatum(2 * scale + 2 * VARSIZE(DatumGetPointer(variance))));
	return NUMERIC(round, DirectFunctionCall1(numeric_sqrt, variance), Int32GetDatum(scale));
}

static Datum
float_result(Function function, CsType type, const CsMoments *state)
{
	double variance =
		state->squares / (state->count - (function == VAR_SAMP || function == STDDEV_SAMP));

	if (function == SUM && type.kind == CS_KIND_FLOAT4)
	{
		if (isinf((float) state->sum) && !isinf(state->sum))
			float_overflow_error();
		return Float4GetDatum(state->sum);
	}
	if (function == SUM || function == AVG)
		return Float8GetDatum(function == SUM ? state->sum : state->sum / state->count);
	return Float8GetDatum(function == VAR_POP || function == VAR_SAMP ? variance : sqrt(variance));
}

/* sum, avg and the variances. */
static Datum
number_result(CsAggregate *aggregate, int64 *states, CsScratch *scratch, bool *isnull)
{
	Function				 function = aggregate->function;
	const CsAccumulatorKind *kind = aggregate->accumulator->kind;
	void					*state = states + aggregate->accumulator->offset;
	int64					 count =
		   kind == &cs_accumulate_decimal_sum ? ((CsDecimalSum *) state)->count : *(int64 *) state;
	Datum sum;

	if ((*isnull = count <= (function == VAR_SAMP || function == STDDEV_SAMP)))
		return 0;
	if (kind == &cs_accumulate_moments)
		return float_result(function, aggregate->type, state);
	if (kind == &cs_accumulate_integer_sum && function == SUM)
		return ((CsIntegerSum *) state)->sum;
	sum = kind == &cs_accumulate_integer_sum ? numeric_of(((CsIntegerSum *) state)->sum, scratch) :
											   cs_decimal_sum_value(state, scratch);
	if (function == SUM || function == AVG)
		return function == SUM ? sum : NUMERIC(div, sum, numeric_of(count, scratch));
	return exact_variance(
		function, count, sum,
		cs_decimal_sum_value((CsDecimalSum *) (states + aggregate->squares->offset), scratch),
		scratch);
}

static Datum
from_integer_order(int64 lane, CsType type)
{
	if (type.kind == CS_KIND_INT)
		return lane;
	return type.kind == CS_KIND_FLOAT8 ? cs_float_flip(lane) :
										 Float4GetDatum(cs_lane_to_double(cs_float_flip(lane)));
}

static Datum
ranked_value(const Collected *list, int64 rank)
{
	const CsAggregate *aggregate = list->aggregate;

	if (list->sorted != NULL)
		return list->sorted[rank];
	return from_integer_order(
		cs_list_select(list->list, aggregate->descending ? list->length - 1 - rank : rank),
		aggregate->accumulator->type);
}

static Datum
percentile(const void *values, double fraction)
{
	const Collected *list = values;
	int64			 length = list->length;
	double			 place = fraction * (length - 1);
	double			 low;

	if (list->aggregate->function == PERCENTILE_DISC)
		return ranked_value(list, Max(ceil(fraction * length) - 1, 0));
	low = DatumGetFloat8(ranked_value(list, floor(place)));
	if (floor(place) == place)
		return Float8GetDatum(low);
	return Float8GetDatum(low + (place - floor(place)) *
									(DatumGetFloat8(ranked_value(list, ceil(place))) - low));
}

/* PostgreSQL checks one fraction even if there are no values, but not an array of them. */
static Datum
list_result(CsAggregate *aggregate, CsLaneList *list, bool *isnull)
{
	Datum	  fraction = aggregate->fraction ? cs_expr_constant(aggregate->fraction, isnull) : 0;
	Collected values = {aggregate, list, NULL, cs_list_length(list)};

	if (!OidIsValid(aggregate->element_type))
		cs_percentile_check(DatumGetFloat8(fraction));
	if ((*isnull |= cs_list_length(list) == 0))
		return 0;
	if (aggregate->order != NULL)
		values.sorted =
			cs_list_sort(list, aggregate->accumulator->type, aggregate->order, &values.length);
	if (aggregate->function == MODE)
		return values.sorted != NULL ?
				   cs_sorted_mode(values.sorted, values.length, aggregate->order) :
				   (Datum) cs_list_mode(list, aggregate->descending);
	return cs_percentiles(fraction, aggregate->element_type, percentile, &values);
}

static Datum
sketch_result(CsAggregate *aggregate, const CsSketch *sketch, bool *isnull)
{
	NullableDatum fractions = {0};

	if (aggregate->fraction != NULL)
		fractions.value = cs_expr_constant(aggregate->fraction, &fractions.isnull);
	return cs_sketch_result(aggregate->sketch, sketch, fractions,
							OidIsValid(aggregate->element_type), isnull);
}

static Datum
result_of(CsAggregate *aggregate, CsScratch *scratch, ExprContext *memory, int64 *states,
		  bool *isnull)
{
	CsAccumulator *accumulator = aggregate->accumulator;
	int64		  *state = states + accumulator->offset;
	Datum		   value;

	switch (aggregate->function)
	{
		case GENERIC:
			value = cs_generic_finalize(accumulator, memory, state, isnull);
			return *isnull ? 0 : cs_lane_copy(scratch, value, aggregate->type);
		case REPLAYED:
			value = cs_rows_finalize(accumulator, (CsLaneList *) *state, isnull);
			return *isnull ? 0 : cs_lane_copy(scratch, value, aggregate->type);
		case SKETCH:
			return sketch_result(aggregate, (CsSketch *) *state, isnull);
		case FIRST:
			return cs_first_value(state, aggregate->column, isnull);
		case LEAST:
		case GREATEST:
			if (accumulator->kind == &cs_accumulate_extreme_value)
			{
				*isnull = *state == 0;
				return *state;
			}
			*isnull = !((CsExtremeLane *) state)->seen;
			return from_integer_order(accumulator->variant ? ~*state : *state, aggregate->type);
		case PERCENTILE_CONT:
		case PERCENTILE_DISC:
		case MODE:
			return list_result(aggregate, (CsLaneList *) *state, isnull);
		default:
			return number_result(aggregate, states, scratch, isnull);
	}
}

/* Sums stay decimals for whatever comes next, if they all fit at one scale. */
static bool
sums_as_decimals(const int64 *states, int stride, const CsRows *rows, CsVector *result,
				 CsMask *nulls)
{
	int scale = -1;

	for (int i = 0; i < rows->count; i++)
	{
		const CsDecimalSum *state = (const CsDecimalSum *) (states + rows->list[i] * stride);

		unconstify(Datum *, result->values)[rows->list[i]] = state->sum;
		if (state->count == 0)
			cs_mask_set(nulls, rows->list[i]);
		else if (state->rest != 0 || state->sum != (int64) state->sum ||
				 state->scale > CS_DECIMAL_MAX_SCALE || state->dscale != state->scale ||
				 (scale >= 0 && state->scale != scale))
			return false;
		else
			scale = state->scale;
	}
	result->form = CS_FORM_DECIMAL;
	result->scale = Max(scale, 0);
	return true;
}

static const CsVector *
load_operand(CsBatch *batch, int column)
{
	return (const CsVector *) batch->owner + column;
}

/* NULL unless the sums are decimals. */
static const CsVector *
averages(CsAggregate *aggregate, CsScratch *scratch, const int64 *states, int stride,
		 const CsRows *rows)
{
	bool	 integers = aggregate->accumulator->kind == &cs_accumulate_integer_sum;
	int64	*sums = cs_scratch_lanes(scratch, rows->nlanes);
	int64	*counts = cs_scratch_lanes(scratch, rows->nlanes);
	CsVector operands[2] = {{CS_FORM_DECIMAL, .values = (Datum *) sums},
							{CS_FORM_DECIMAL, .values = (Datum *) counts}};
	CsMask	 nulls = {0};

	if (!integers && !sums_as_decimals(states, stride, rows, &operands[0], &nulls))
		return NULL;
	for (int i = 0; i < rows->count; i++)
	{
		int			row = rows->list[i];
		const void *state = states + (Size) row * stride;

		counts[row] = integers ? ((const CsIntegerSum *) state)->count :
								 ((const CsDecimalSum *) state)->count;
		if (integers)
			sums[row] = ((const CsIntegerSum *) state)->sum;
		if (counts[row] == 0)
			cs_mask_set(&nulls, row);
	}
	operands[0].nulls = operands[1].nulls = cs_scratch_nulls(scratch, &nulls);

	if (aggregate->quotient == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(aggregate->compiler->context);

		aggregate->quotient =
			cs_expr_compile(aggregate->compiler,
							call(F_NUMERIC_DIV, NUMERICOID,
								 list_make2(makeVar(OUTER_VAR, 1, NUMERICOID, -1, InvalidOid, 0),
											makeVar(OUTER_VAR, 2, NUMERICOID, -1, InvalidOid, 0))));
		cs_batch_init(&aggregate->operands, 2, scratch, load_operand, NULL);
		MemoryContextSwitchTo(caller_context);
	}
	aggregate->operands.owner = operands;
	cs_batch_begin(&aggregate->operands, rows->nlanes);
	return cs_expr_evaluate(aggregate->quotient, &aggregate->operands, rows->mask);
}

const CsVector *
cs_aggregate_finalize(CsAggregate *aggregate, CsScratch *scratch, ExprContext *memory,
					  int64 *states, int stride, const CsRows *rows)
{
	CsAccumulator  *accumulator = aggregate->accumulator;
	Datum		   *values = (Datum *) cs_scratch_lanes(scratch, rows->nlanes);
	CsVector		result = {.values = values};
	CsMask			nulls = {0};
	const CsVector *quotients;
	MemoryContext	caller_context;

	/* The result is kept for the batch, so it must not be one that caution has refused. */
	if (aggregate->function == AVG && accumulator->kind != &cs_accumulate_moments &&
		rows->count >= MIN_VECTORIZED_NAVERAGES && !scratch->cautious &&
		(quotients = averages(aggregate, scratch, states + accumulator->offset, stride, rows)) !=
			NULL)
		return quotients;
	caller_context = MemoryContextSwitchTo(scratch->context);

	if (aggregate->function == COUNT)
		for (int row = 0; row < rows->nlanes; row++)
			values[row] = states[row * stride + accumulator->offset];
	else if (aggregate->function != SUM || accumulator->kind != &cs_accumulate_decimal_sum ||
			 !sums_as_decimals(states + accumulator->offset, stride, rows, &result, &nulls))
		for (int i = 0; i < rows->count; i++)
		{
			int	 row = rows->list[i];
			bool isnull = false;

			values[row] = result_of(aggregate, scratch, memory, states + row * stride, &isnull);
			if (isnull)
				cs_mask_set(&nulls, row);
		}
	MemoryContextSwitchTo(caller_context);
	result.nulls = cs_scratch_nulls(scratch, &nulls);
	return cs_scratch_vector(scratch, &result);
}
