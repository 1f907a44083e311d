/*
 * condition.c
 *		Turn qualifiers into tablet predicates.
 *
 * The shape is fixed when the plan starts.  The values, which may be parameters
 * or stable expressions, are bound when the first tablet is met after a rescan.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/compare.h"
#include "exec/condition.h"
#include "exec/lanes.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

typedef enum Shape
{
	ALL_OF,
	ANY_OF,
	FIXED, /* needs no binding */
	COMPARISON,
	LIST,
	PREFIX
} Shape;

struct CsCondition
{
	Shape shape;
	List *children;
	bool  exact; /* does it hold for no other rows? */

	int			 chunk;
	CsType		 type;
	CsComparison comparison;
	CsExpr		*value;

	CsCompiler	 *compiler;
	uint64		  generation;
	MemoryContext context; /* of the predicate */
	CsPredicate	 *predicate;
	CsMatch		  verdict; /* for every row, if there is no predicate */
	CsKeyFilter	  filter;  /* what a search may take from the predicate */
	Datum		  ends[2];
};

CsCursor *
cs_place_cursor(CsPlace *place, int chunk)
{
	if (place->visits[chunk] != place->visit)
	{
		if (chunk >= cs_tablet_nchunks(place->tablet))
			return NULL;
		if (place->cursors[chunk] == NULL)
			place->cursors[chunk] = cs_cursor_create(place->context);
		cs_cursor_open(place->cursors[chunk], place->tablet, place->source, chunk);
		place->visits[chunk] = place->visit;
	}
	return place->cursors[chunk];
}

static Var *
column_of(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) ? (Var *) node : NULL;
}

static CsCondition *
create(CsCompiler *compiler, Shape shape, Var *column)
{
	CsCondition *condition = palloc(sizeof(CsCondition));

	*condition = (CsCondition){
		.shape = shape, .exact = true, .compiler = compiler, .verdict = CS_MATCH_MAYBE};
	if (column != NULL)
	{
		condition->chunk = CS_CHUNK_OF_ATTNO(column->varattno);
		condition->type = cs_type_of(column->vartype);
	}
	return condition;
}

static CsCondition *
create_null_test(CsCompiler *compiler, Var *column, bool negated)
{
	CsCondition *condition = create(compiler, FIXED, column);

	condition->predicate = cs_predicate_null(negated);
	return condition;
}

static CsCondition *
create_boolean(CsCompiler *compiler, Expr *expr, bool value)
{
	Var			*column = column_of((Node *) expr);
	CsCondition *condition = column ? create(compiler, FIXED, column) : NULL;

	if (condition != NULL)
		condition->predicate =
			cs_predicate_set(condition->type, (Datum[]){BoolGetDatum(value)}, 1, false);
	return condition;
}

/* The column must be stored in the operator's order, and not just be relabeled to its type. */
static CsCondition *
create_comparison(CsCompiler *compiler, Shape shape, Node *left, const CsComparison *comparison)
{
	Var			*column = column_of(left);
	CsCondition *condition = column ? create(compiler, shape, column) : NULL;

	if (condition == NULL ||
		comparison->kind !=
			(condition->type.kind == CS_KIND_FLOAT4 ? CS_KIND_FLOAT8 : condition->type.kind))
		return NULL;
	condition->comparison = *comparison;
	return condition;
}

static CsCondition *
compile_operator(CsCompiler *compiler, Shape shape, List *args, CsComparison comparison)
{
	Node		*left = linitial(args);
	Node		*right = lsecond(args);
	CsCondition *condition;

	if (shape == COMPARISON && contain_var_clause(right))
	{
		cs_comparison_commute(&comparison);
		right = left;
		left = lsecond(args);
	}
	if (contain_var_clause(right) ||
		(condition = create_comparison(compiler, shape, left, &comparison)) == NULL)
		return NULL;
	condition->value = cs_expr_compile(compiler, (Expr *) right);
	return condition;
}

static CsCondition *
compile_connective(CsCompiler *compiler, BoolExpr *expr)
{
	CsCondition *condition = create(compiler, expr->boolop == AND_EXPR ? ALL_OF : ANY_OF, NULL);
	ListCell	*cell;

	foreach(cell, expr->args)
	{
		CsCondition *child = cs_condition_compile(compiler, lfirst(cell));

		if (child != NULL)
			condition->children = lappend(condition->children, child);
		else if (condition->shape == ANY_OF)
			return NULL;
		else
			condition->exact = false;
	}
	return condition->children != NIL ? condition : NULL;
}

CsCondition *
cs_condition_compile(CsCompiler *compiler, Expr *qual)
{
	OpExpr			  *op = (OpExpr *) qual;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) qual;
	NullTest		  *null_test = (NullTest *) qual;
	BooleanTest		  *boolean_test = (BooleanTest *) qual;
	CsComparison	   comparison;

	check_stack_depth();
	switch (nodeTag(qual))
	{
		case T_Var:
			return create_boolean(compiler, qual, true);
		case T_BooleanTest:
			if (boolean_test->booltesttype != IS_TRUE && boolean_test->booltesttype != IS_FALSE)
				return NULL;
			return create_boolean(compiler, boolean_test->arg,
								  boolean_test->booltesttype == IS_TRUE);
		case T_BoolExpr:
			return is_notclause(qual) ? create_boolean(compiler, get_notclausearg(qual), false) :
										compile_connective(compiler, (BoolExpr *) qual);
		case T_NullTest:
			if (null_test->argisrow || column_of((Node *) null_test->arg) == NULL)
				return NULL;
			return create_null_test(compiler, column_of((Node *) null_test->arg),
									null_test->nulltesttype == IS_NOT_NULL);
		case T_OpExpr:
			if (op->opfuncid == F_TEXTLIKE && OidIsValid(op->inputcollid) &&
				get_collation_isdeterministic(op->inputcollid))
				return compile_operator(compiler, PREFIX, op->args,
										(CsComparison){.kind = CS_KIND_BYTES});
			if (!cs_comparison_of(op->opno, op->inputcollid, &comparison))
				return NULL;
			return compile_operator(compiler, COMPARISON, op->args, comparison);
		case T_ScalarArrayOpExpr:
			if (!cs_comparison_of(list->opno, list->inputcollid, &comparison) ||
				comparison.relation != (list->useOr ? CS_EQ : CS_NE))
				return NULL;
			return compile_operator(compiler, LIST, list->args, comparison);
		default:
			return NULL;
	}
}

/* An operand as a predicate wants it.  False if there is no such value. */
static bool
convert_operand(CsComparison *comparison, Datum *value, int64 *slack)
{
	*slack = 0;
	if (comparison->right_type == FLOAT4OID)
		*value = Float8GetDatum(DatumGetFloat4(*value));
	return !comparison->mixes_times || cs_comparison_convert(comparison, value, slack);
}

static void
bind_set(CsCondition *condition, const Datum *values, int nvalues, bool negated)
{
	condition->predicate = cs_predicate_set(condition->type, values, nvalues, negated);
	condition->filter.values = values;
	condition->filter.nvalues = negated ? 0 : nvalues;
}

static void
bind_range(CsCondition *condition, const CsBound *lower, const CsBound *upper)
{
	condition->predicate = cs_predicate_range(condition->type, lower, upper);
	if (lower != NULL)
	{
		condition->ends[0] = lower->value;
		condition->filter.lower = &condition->ends[0];
	}
	if (upper != NULL)
	{
		condition->ends[1] = upper->value;
		condition->filter.upper = &condition->ends[1];
	}
}

static void
bind_comparison(CsCondition *condition, Datum value)
{
	CsComparison comparison = condition->comparison;
	int64		 slack;
	bool		 inclusive;

	if (!convert_operand(&comparison, &value, &slack) ||
		(slack != 0 && comparison.relation == CS_NE))
		return;
	condition->exact = slack == 0;
	inclusive = (comparison.relation & CS_EQ) != 0;
	condition->ends[0] = value;
	if (slack == 0 && (comparison.relation == CS_EQ || comparison.relation == CS_NE))
		bind_set(condition, condition->ends, 1, !inclusive);
	else
		bind_range(condition,
				   comparison.relation & CS_LT ? NULL : &(CsBound){value - slack, inclusive},
				   comparison.relation & CS_GT ? NULL : &(CsBound){value + slack, inclusive});
}

static void
bind_list(CsCondition *condition, ArrayType *array)
{
	bool   negated = condition->comparison.relation == CS_NE;
	CsType type = cs_type_of(ARR_ELEMTYPE(array));
	Datum *values;
	bool  *nulls;
	int	   nelements;
	int	   nvalues = 0;

	deconstruct_array(array, ARR_ELEMTYPE(array), type.length, cs_type_is_by_value(type),
					  type.align, &values, &nulls, &nelements);
	for (int i = 0; i < nelements; i++)
	{
		CsComparison comparison = condition->comparison;
		int64		 slack;

		if (nulls[i])
			continue;
		values[nvalues] = cs_lane_from_datum(values[i], type);
		if (!convert_operand(&comparison, &values[nvalues++], &slack) || slack != 0)
			return;
	}

	/* Even a null differs from all of no values, and nothing differs from a null. */
	if (negated && nelements == 0)
		condition->verdict = CS_MATCH_ALL;
	else if (negated ? nvalues < nelements : nvalues == 0)
		condition->verdict = CS_MATCH_NONE;
	else
		bind_set(condition, values, nvalues, negated);
}

/* No character of a server encoding contains an ASCII byte. */
static void
bind_prefix(CsCondition *condition, text *pattern)
{
	char   *prefix = text_to_cstring(pattern);
	int		length = strcspn(prefix, "%_\\");
	CsBound lower = {PointerGetDatum(cstring_to_text_with_len(prefix, length)), true};

	if (length == 0 || (uint8) prefix[length - 1] == PG_UINT8_MAX)
		return;
	condition->exact = strcmp(prefix + length, "%") == 0;
	prefix[length - 1]++;
	bind_range(condition, &lower,
			   &(CsBound){PointerGetDatum(cstring_to_text_with_len(prefix, length)), false});
}

/* Forget the predicate, and switch to the context for the next.  Returns the caller's. */
static MemoryContext
unbind(CsCondition *condition)
{
	if (condition->context == NULL)
		condition->context = AllocSetContextCreate(condition->compiler->context,
												   "columnstore predicate", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(condition->context);
	condition->predicate = NULL;
	condition->filter =
		(CsKeyFilter){(AttrNumber) (condition->chunk - CS_CHUNK_OF_ATTNO(0)), condition->type};
	condition->exact = true;
	condition->verdict = CS_MATCH_MAYBE;
	return MemoryContextSwitchTo(condition->context);
}

static void
bind_value(CsCondition *condition, Datum value, bool isnull)
{
	MemoryContext caller_context = unbind(condition);

	if (isnull)
		condition->verdict = CS_MATCH_NONE;
	else if (condition->shape == COMPARISON)
		bind_comparison(condition, value);
	else if (condition->shape == LIST)
		bind_list(condition, DatumGetArrayTypeP(value));
	else
		bind_prefix(condition, DatumGetTextP(value));
	MemoryContextSwitchTo(caller_context);
}

static CsPredicate *
predicate_of(CsCondition *condition)
{
	if (condition->value != NULL && condition->generation != condition->compiler->generation)
	{
		bool  isnull;
		Datum value = cs_expr_constant(condition->value, &isnull);

		bind_value(condition, value, isnull);
		condition->generation = condition->compiler->generation;
	}
	return condition->predicate;
}

AttrNumber
cs_condition_column(const CsCondition *condition)
{
	return condition->value != NULL ? (AttrNumber) (condition->chunk - CS_CHUNK_OF_ATTNO(0)) :
									  InvalidAttrNumber;
}

bool
cs_condition_is_equality(const CsCondition *condition)
{
	return condition->shape == COMPARISON && condition->comparison.relation == CS_EQ;
}

const CsKeyFilter *
cs_condition_key_filter(CsCondition *condition)
{
	predicate_of(condition);
	return condition->verdict == CS_MATCH_NONE ? NULL : &condition->filter;
}

CsCondition *
cs_condition_of_order(CsCompiler *compiler, Expr *key, Oid operator, Oid collation,
					  bool nulls_first)
{
	CsCondition *either = create(compiler, ANY_OF, NULL);
	CsCondition *range;
	CsComparison comparison;

	if (!cs_comparison_of(operator, collation, &comparison))
		return NULL;
	comparison.relation |= CS_EQ;
	if ((range = create_comparison(compiler, COMPARISON, (Node *) key, &comparison)) == NULL)
		return NULL;
	either->children = list_make1(range);
	if (nulls_first)
		either->children =
			lappend(either->children, create_null_test(compiler, column_of((Node *) key), false));
	return either;
}

void
cs_condition_set_limit(CsCondition *condition, Datum value, bool isnull)
{
	CsCondition *range = linitial(condition->children);

	bind_value(range, value, isnull);
	if (isnull && list_length(condition->children) == 1)
		range->verdict = CS_MATCH_ALL;
}

CsCondition *
cs_condition_of_keys(CsCompiler *compiler, AttrNumber attno, CsType type)
{
	CsCondition *condition = create(compiler, FIXED, NULL);

	condition->chunk = CS_CHUNK_OF_ATTNO(attno);
	condition->type = type;
	return condition;
}

void
cs_condition_set_keys(CsCondition *condition, const int64 *keys, int nkeys, const int64 *bounds)
{
	MemoryContext caller_context = unbind(condition);

	if (keys != NULL && nkeys == 0)
		condition->verdict = CS_MATCH_NONE;
	else if (keys != NULL)
		bind_set(condition, memcpy(palloc(nkeys * sizeof(Datum)), keys, nkeys * sizeof(Datum)),
				 nkeys, false);
	else if (bounds != NULL)
		bind_range(condition, &(CsBound){bounds[0], true}, &(CsBound){bounds[1], true});
	MemoryContextSwitchTo(caller_context);
}

static CsMatch
match_predicate(CsCondition *condition, CsPlace *place, CsEvidence evidence)
{
	CsPredicate *predicate = predicate_of(condition);
	CsMatch		 match;

	if (predicate == NULL || condition->chunk >= cs_tablet_nchunks(place->tablet))
		return condition->verdict;
	if (evidence == CS_BY_ZONE)
		return cs_cursor_match_zone(cs_place_cursor(place, condition->chunk), place->vectorno,
									predicate);
	match = cs_tablet_match_bounds(place->tablet, condition->chunk, predicate);
	if (evidence == CS_BY_BLOOM && match == CS_MATCH_MAYBE)
		match = cs_tablet_match_bloom(place->tablet, place->source, condition->chunk, predicate);
	return match;
}

CsMatch
cs_condition_match(CsCondition *condition, CsPlace *place, CsEvidence evidence)
{
	CsMatch	  match = condition->shape == ALL_OF ? CS_MATCH_ALL : CS_MATCH_NONE;
	ListCell *cell;

	if (condition->children == NIL)
		match = match_predicate(condition, place, evidence);
	foreach(cell, condition->children)
	{
		CsMatch child = cs_condition_match(lfirst(cell), place, evidence);

		match = condition->shape == ALL_OF ? Min(match, child) : Max(match, child);
	}
	return match == CS_MATCH_ALL && !condition->exact ? CS_MATCH_MAYBE : match;
}

bool
cs_condition_filter(CsCondition *condition, CsPlace *place, CsMask *rows)
{
	bool	  exact = true;
	CsMask	  passed = {0};
	ListCell *cell;

	if (condition->children == NIL)
	{
		CsMatch	  match = match_predicate(condition, place, CS_BY_ZONE);
		CsCursor *cursor = condition->predicate ? cs_place_cursor(place, condition->chunk) : NULL;

		if (match == CS_MATCH_NONE)
			cs_mask_clear(rows);
		return (match != CS_MATCH_MAYBE ||
				(cursor != NULL &&
				 cs_cursor_filter(cursor, place->vectorno, condition->predicate, rows))) &&
			   condition->exact;
	}
	foreach(cell, condition->children)
	{
		CsMask open = *rows;

		if (condition->shape == ALL_OF)
			exact &= cs_mask_is_empty(rows) || cs_condition_filter(lfirst(cell), place, rows);
		else
		{
			cs_mask_remove(&open, &passed);
			exact &= cs_mask_is_empty(&open) || cs_condition_filter(lfirst(cell), place, &open);
			cs_mask_or(&passed, &open);
		}
	}
	if (condition->shape == ANY_OF)
		*rows = passed;
	return exact && condition->exact;
}
