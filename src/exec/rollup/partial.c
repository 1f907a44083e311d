/*
 * partial.c
 *		The states of each kind of aggregate.
 *
 * Counts, sums and extremes are merged by PostgreSQL's own aggregates, the variances of
 * floats by its own functions, and sketches by theirs.  Any other aggregate with a combine
 * function goes through the pair in partial_generic.c.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "exec/agg/accumulator.h"
#include "exec/rollup/partial.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_agg.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* One aggregate being split. */
typedef struct Split
{
	const Aggref   *aggref;
	List		   *args;
	Expr		   *filter;
	CsStateSupplier supplier;
	void		   *argument;
	bool			has_failed;
} Split;

static Oid
own_schema(void)
{
	return get_namespace_oid("columnstore", false);
}

/* One of the extension's functions, with a given type of last argument if that is valid. */
static Oid
own_function(const char *name, Oid last_type)
{
	CatCList *list = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid		  function = InvalidOid;

	for (int i = 0; i < list->n_members; i++)
	{
		Form_pg_proc form = (Form_pg_proc) GETSTRUCT(&list->members[i]->tuple);

		if (form->pronamespace == own_schema() && form->pronargs > 0 &&
			(!OidIsValid(last_type) || form->proargtypes.values[form->pronargs - 1] == last_type))
			function = form->oid;
	}
	ReleaseSysCacheList(list);
	return function;
}

static Oid
aggregate_field(const Aggref *aggref, AttrNumber field)
{
	return GetSysCacheOid1(AGGFNOID, field, ObjectIdGetDatum(aggref->aggfnoid));
}

static Oid
state_type_of(const Aggref *aggref)
{
	Oid types[FUNC_MAX_ARGS];
	int ntypes = get_aggregate_argtypes(unconstify(Aggref *, aggref), types);

	return resolve_aggregate_transtype(
		aggref->aggfnoid, aggregate_field(aggref, Anum_pg_aggregate_aggtranstype), types, ntypes);
}

/* Two of these are equal() if they compute the same. */
static Aggref *
make_aggregate(Oid function, Oid type, List *args, Expr *filter, Oid collation)
{
	Aggref	 *aggref = makeNode(Aggref);
	ListCell *cell;

	aggref->aggfnoid = function;
	aggref->aggtype = type;
	aggref->aggcollid = type_is_collatable(type) ? collation : InvalidOid;
	aggref->inputcollid = collation;
	foreach(cell, args)
	{
		aggref->aggargtypes = lappend_oid(aggref->aggargtypes, exprType(lfirst(cell)));
		aggref->args =
			lappend(aggref->args,
					makeTargetEntry(lfirst(cell), (AttrNumber) (foreach_current_index(cell) + 1),
									NULL, false));
	}
	aggref->aggfilter = filter;
	aggref->aggstar = args == NIL;
	aggref->aggkind = AGGKIND_NORMAL;
	aggref->aggsplit = AGGSPLIT_SIMPLE;
	aggref->aggno = aggref->aggtransno = aggref->location = -1;
	aggref->aggtranstype = state_type_of(aggref);
	return aggref;
}

static Expr *
call(Oid function, List *args)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), args, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

static Expr *
cast(Expr *arg, Oid type)
{
	return (Expr *) coerce_to_target_type(NULL, (Node *) arg, exprType((Node *) arg), type, -1,
										  COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
}

static Expr *
constant(Oid type, Datum value)
{
	return (Expr *) makeConst(type, -1, InvalidOid, sizeof(int64), value, false, true);
}

static Expr *
zero(Oid type)
{
	return constant(type, 0);
}

static Const *
text_of(const char *string)
{
	return makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(string), false,
					 false);
}

Expr *
cs_partial_or(Expr *arg, Datum otherwise)
{
	CoalesceExpr *coalesce = makeNode(CoalesceExpr);

	coalesce->coalescetype = exprType((Node *) arg);
	coalesce->args = list_make2(arg, constant(coalesce->coalescetype, otherwise));
	coalesce->location = -1;
	return (Expr *) coalesce;
}

static Expr *
or_zero(Expr *arg)
{
	return cs_partial_or(arg, 0);
}

static Expr *
supply(Split *split, Aggref *state)
{
	Expr *supplied = split->has_failed ? NULL : split->supplier(split->argument, state);

	split->has_failed |= supplied == NULL;
	return supplied != NULL ? supplied : (Expr *) makeNullConst(state->aggtype, -1, InvalidOid);
}

/* InvalidOid for a type whose sum has no special place here. */
static Oid
sum_of(Oid type)
{
	static const Oid sums[][2] = {{INT2OID, F_SUM_INT2},		 {INT4OID, F_SUM_INT4},
								  {INT8OID, F_SUM_INT8},		 {NUMERICOID, F_SUM_NUMERIC},
								  {FLOAT4OID, F_SUM_FLOAT4},	 {FLOAT8OID, F_SUM_FLOAT8},
								  {INTERVALOID, F_SUM_INTERVAL}, {MONEYOID, F_SUM_MONEY}};

	for (int i = 0; i < lengthof(sums); i++)
		if (sums[i][0] == type)
			return sums[i][1];
	return InvalidOid;
}

static Aggref *
make_sum(Expr *arg, Expr *filter)
{
	Oid function = sum_of(exprType((Node *) arg));

	return make_aggregate(function, get_func_rettype(function), list_make1(arg), filter,
						  InvalidOid);
}

bool
cs_partial_is_sum(const Aggref *state)
{
	return state->aggargtypes != NIL && state->aggfnoid == sum_of(linitial_oid(state->aggargtypes));
}

Aggref *
cs_partial_count(Expr *arg, Expr *filter)
{
	return make_aggregate(arg != NULL ? F_COUNT_ANY : F_COUNT_, INT8OID,
						  arg != NULL ? list_make1(arg) : NIL, filter, InvalidOid);
}

/* The total of a state that is a count or a sum.  That of bigints is a numeric. */
static Expr *
total(Split *split, Aggref *state)
{
	return (Expr *) make_sum(supply(split, state), split->filter);
}

static Expr *
total_count(Split *split)
{
	return total(split, cs_partial_count(split->args != NIL ? linitial(split->args) : NULL,
										 split->aggref->aggfilter));
}

static Expr *
total_sum(Split *split, Expr *arg)
{
	return total(split, make_sum(arg, split->aggref->aggfilter));
}

/* The transition state of avg() and the variances of floats. */
static Expr *
moments(Expr *count, Expr *sum, Expr *squares)
{
	ArrayExpr *state = makeNode(ArrayExpr);

	state->array_typeid = FLOAT8ARRAYOID;
	state->element_typeid = FLOAT8OID;
	state->elements =
		list_make3(count, call(F_FLOAT8PL, list_make2(or_zero(sum), zero(FLOAT8OID))), squares);
	state->location = -1;
	return (Expr *) state;
}

/* By avg()'s own final function, which unlike a division does not mind underflow. */
static Expr *
float_mean(Split *split)
{
	Expr *sum = total_sum(split, cast(linitial(split->args), FLOAT8OID));

	return call(F_FLOAT8_AVG, list_make1(moments(or_zero(cast(total_count(split), FLOAT8OID)), sum,
												 zero(FLOAT8OID))));
}

static Expr *
float_spread(Split *split)
{
	Expr *arg = linitial(split->args);
	Expr *filter = split->aggref->aggfilter;
	Expr *wide = cast(arg, FLOAT8OID);
	Expr *count = or_zero(cast(supply(split, cs_partial_count(arg, filter)), FLOAT8OID));
	Expr *sum = supply(split, make_sum(wide, filter));
	Expr *variance = supply(
		split, make_aggregate(F_VAR_POP_FLOAT8, FLOAT8OID, list_make1(wide), filter, InvalidOid));
	Expr *squares = or_zero(call(F_FLOAT8MUL, list_make2(variance, copyObject(count))));

	return call(aggregate_field(split->aggref, Anum_pg_aggregate_aggfinalfn),
				list_make1(make_aggregate(own_function("merge_moments", InvalidOid), FLOAT8ARRAYOID,
										  list_make1(moments(count, sum, squares)), split->filter,
										  InvalidOid)));
}

/* Is it like max(), whose result is one more input to it? */
static bool
merges_itself(const Aggref *aggref)
{
	HeapTuple		  tuple = cs_aggregate_lookup(aggref);
	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	bool merges = form->aggtransfn == form->aggcombinefn && !OidIsValid(form->aggfinalfn) &&
				  func_strict(form->aggtransfn) && list_length(aggref->args) == 1 &&
				  heap_attisnull(tuple, Anum_pg_aggregate_agginitval, NULL);

	ReleaseSysCache(tuple);
	return merges;
}

static Expr *
merge_itself(Split *split)
{
	const Aggref *aggref = split->aggref;
	Aggref		 *state = make_aggregate(aggref->aggfnoid, aggref->aggtype, split->args,
										 aggref->aggfilter, aggref->inputcollid);

	return (Expr *) make_aggregate(aggref->aggfnoid, aggref->aggtype,
								   list_make1(supply(split, state)), split->filter,
								   aggref->inputcollid);
}

/* A sketch's aggregate has two halves named after it.  The second takes its other arguments. */
static Oid
sketch_half(const Aggref *aggref, const char *suffix, Oid last_type)
{
	if (aggref->aggfnoid < FirstNormalObjectId || aggref->args == NIL ||
		get_func_namespace(aggref->aggfnoid) != own_schema())
		return InvalidOid;
	return own_function(psprintf("%s_%s", get_func_name(aggref->aggfnoid), suffix), last_type);
}

static Expr *
merge_sketches(Split *split, Oid maker)
{
	const Aggref *aggref = split->aggref;
	List		 *others = list_copy_tail(split->args, 1);
	Oid			  merger = sketch_half(aggref, "merge",
							   others != NIL ? getBaseType(exprType(llast(others))) : BYTEAOID);
	Aggref		 *state = make_aggregate(maker, BYTEAOID, list_make1(linitial(split->args)),
										 aggref->aggfilter, aggref->inputcollid);

	if (!OidIsValid(merger) || contain_var_clause((Node *) others))
		return NULL;
	return (Expr *) make_aggregate(merger, aggref->aggtype, lcons(supply(split, state), others),
								   split->filter, InvalidOid);
}

static Expr *
merge_generically(Split *split)
{
	const Aggref *aggref = split->aggref;
	Aggref		 *original =
		make_aggregate(aggref->aggfnoid, aggref->aggtype, split->args, NULL, aggref->inputcollid);
	Aggref *state;
	Aggref *merger;

	if (aggref->aggvariadic || !cs_generic_is_mergeable(original))
		return NULL;
	original->args = NIL;
	state = make_aggregate(own_function("make_state", InvalidOid), BYTEAOID, split->args,
						   aggref->aggfilter, aggref->inputcollid);
	state->aggdirectargs = list_make1(text_of(nodeToString(original)));
	merger = make_aggregate(
		own_function("merge_states", InvalidOid), aggref->aggtype,
		list_make2(supply(split, state), makeNullConst(aggref->aggtype, -1, InvalidOid)),
		split->filter, aggref->aggcollid);
	merger->aggdirectargs = state->aggdirectargs;
	return (Expr *) merger;
}

static Expr *
merge(Split *split)
{
	const Aggref *aggref = split->aggref;
	Oid			  maker;

	switch (aggref->aggfnoid)
	{
		case F_COUNT_:
		case F_COUNT_ANY:
			return or_zero(cast(total_count(split), INT8OID));
		case F_AVG_INT2:
		case F_AVG_INT4:
		case F_AVG_INT8:
		case F_AVG_NUMERIC:
			return call(F_NUMERIC_DIV,
						list_make2(total_sum(split, linitial(split->args)), total_count(split)));
		case F_AVG_FLOAT4:
		case F_AVG_FLOAT8:
			return float_mean(split);
		default:
			break;
	}
	if (cs_partial_is_sum(aggref))
		return cast(total_sum(split, linitial(split->args)), aggref->aggtype);
	if (aggref->aggfnoid < FirstGenbkiObjectId &&
		aggregate_field(aggref, Anum_pg_aggregate_aggcombinefn) == F_FLOAT8_COMBINE)
		return float_spread(split);
	if (merges_itself(aggref))
		return merge_itself(split);
	maker = sketch_half(aggref, "state", InvalidOid);
	return OidIsValid(maker) ? merge_sketches(split, maker) : merge_generically(split);
}

Expr *
cs_partial_merge(const Aggref *aggref, Expr *filter, CsStateSupplier supplier, void *argument)
{
	Split split = {aggref, get_tlist_exprs(aggref->args, true), filter, supplier, argument};
	Expr *result;

	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL || aggref->aggdistinct != NIL)
		return NULL;
	result = merge(&split);
	return split.has_failed ? NULL : result;
}

Aggref *
cs_partial_original(const Aggref *aggref)
{
	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggdirectargs == NIL)
		return NULL;
	return stringToNode(
		TextDatumGetCString(linitial_node(Const, aggref->aggdirectargs)->constvalue));
}

bool
cs_partial_ignores_repeats(const Aggref *aggref)
{
	const char *name = get_func_name(aggref->aggfnoid);

	if (aggref->aggdistinct != NIL)
		return true;
	if (aggref->aggfnoid >= FirstGenbkiObjectId)
		return strcmp(name, "approx_count_distinct") == 0 &&
			   get_func_namespace(aggref->aggfnoid) == own_schema();
	return strcmp(name, "bit_and") == 0 || strcmp(name, "bit_or") == 0 ||
		   OidIsValid(aggregate_field(aggref, Anum_pg_aggregate_aggsortop));
}

static Expr *
unless_null(Expr *arg, Expr *count)
{
	NullTest *test = makeNode(NullTest);
	CaseWhen *when = makeNode(CaseWhen);
	CaseExpr *choice = makeNode(CaseExpr);

	test->arg = arg;
	test->nulltesttype = IS_NOT_NULL;
	when->expr = (Expr *) test;
	when->result = count;
	choice->casetype = INT8OID;
	choice->args = list_make1(when);
	choice->defresult = zero(INT8OID);
	test->location = when->location = choice->location = -1;
	return (Expr *) choice;
}

Expr *
cs_partial_repeat(const Aggref *state, Expr *arg, Expr *count)
{
	Oid type = state->aggtype;
	Oid times = type == INT8OID	   ? F_INT8MUL :
				type == NUMERICOID ? F_NUMERIC_MUL :
				type == FLOAT8OID  ? F_FLOAT8MUL :
									 InvalidOid;

	if (state->aggfnoid == F_COUNT_ANY)
		return unless_null(arg, count);
	if (cs_partial_is_sum(state) && OidIsValid(times))
		return call(times, list_make2(cast(arg, type), cast(count, type)));
	return cs_partial_ignores_repeats(state) && exprType((Node *) arg) == type ? arg : NULL;
}

Expr *
cs_partial_marker(const Aggref *state)
{
	List *args = get_tlist_exprs(state->args, true);

	if (state->aggfilter != NULL)
		args = lappend(args, state->aggfilter);

	/* An estimate would call it, if its arguments were constant. */
	if (!contain_var_clause((Node *) args))
	{
		CoerceToDomainValue *unknown = makeNode(CoerceToDomainValue);

		*unknown = (CoerceToDomainValue){unknown->xpr, BOOLOID, -1, .location = -1};
		args = lappend(args, unknown);
	}
	args = lcons(text_of(get_func_name(state->aggfnoid)), args);
	return (Expr *) makeFuncExpr(own_function("partial", InvalidOid), state->aggtype, args,
								 state->aggcollid, InvalidOid, COERCE_EXPLICIT_CALL);
}
