/*
 * condition.c
 *		Turn qualifiers into tablet predicates.
 *
 * The shape is fixed when the plan starts.  The values, which may be parameters
 * or stable expressions, are bound when the first tablet is met after a rescan.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/compare.h"
#include "exec/expr/condition.h"
#include "exec/expr/question.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

typedef enum Shape
{
	ALL_OF,
	ANY_OF,
	FIXED, /* needs no binding */
	IS_NULL_TERM,
	PRESENT_TERM,
	TRUE_TERM,
	FALSE_TERM,
	QUESTION,
	COMPARISON,
	LIST,
	PREFIX
} Shape;

struct CsCondition
{
	Shape shape;
	List *children;
	bool  exact;	  /* does it hold for no other rows? */
	bool  may_fail;	  /* can its qualifier raise an error? */
	bool  is_ordered; /* may an OR fail before it reaches a part that holds? */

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

	/* On a nested column, the predicate goes into a pattern. */
	CsTerm	   *term;
	CsQuestion *question;
	List	   *routes; /* to its subject */
	CsPattern  *pattern;
	CsBinding	binding;
};

static Node *
unrelabeled(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

static Var *
column_of(Node *node)
{
	return IsA(unrelabeled(node), Var) ? (Var *) unrelabeled(node) : NULL;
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
create_nested(CsCompiler *compiler, Shape shape, Var *column)
{
	CsCondition *condition = create(compiler, shape, column);

	cs_arena_init(&condition->binding.arena, compiler->context);
	return condition;
}

/* NULL unless the expression is a column or a term. */
static CsCondition *
create_on(CsCompiler *compiler, Node *expr, Shape column_shape, Shape term_shape)
{
	CsCondition *condition;
	CsTerm		*term;

	if (column_of(expr) != NULL)
		return create(compiler, column_shape, column_of(expr));
	if ((term = cs_term_of(compiler, unrelabeled(expr))) == NULL)
		return NULL;
	condition = create_nested(compiler, term_shape, term->column);
	condition->term = term;
	condition->may_fail = term->may_fail;
	condition->type = term->stored;
	return condition;
}

static CsCondition *
create_null_test(CsCompiler *compiler, Expr *expr, bool negated)
{
	CsCondition *condition =
		create_on(compiler, (Node *) expr, FIXED, negated ? PRESENT_TERM : IS_NULL_TERM);

	if (condition != NULL && condition->term == NULL)
		condition->predicate = cs_predicate_null(negated);
	return condition;
}

static void
bind_set(CsCondition *condition, const Datum *values, int nvalues, bool negated)
{
	condition->predicate = cs_predicate_set(condition->type, values, nvalues, negated);
	condition->filter.values = values;
	condition->filter.nvalues = negated ? 0 : nvalues;
}

static void
bind_boolean(CsCondition *condition, bool value)
{
	condition->ends[0] = BoolGetDatum(value);
	bind_set(condition, condition->ends, 1, false);
}

static CsCondition *
create_boolean(CsCompiler *compiler, Expr *expr, bool value)
{
	CsCondition *condition =
		create_on(compiler, (Node *) expr, FIXED, value ? TRUE_TERM : FALSE_TERM);

	if (condition != NULL && condition->term == NULL)
		bind_boolean(condition, value);
	return condition;
}

static CsCondition *
create_comparison(CsCompiler *compiler, Shape shape, Node *left, const CsComparison *comparison)
{
	CsCondition *condition = create_on(compiler, left, shape, shape);

	if (condition == NULL ||
		!cs_comparison_suits(comparison, condition->term != NULL ?
											 cs_type_of(condition->term->type) :
											 condition->type))
		return NULL;
	condition->comparison = *comparison;
	return condition;
}

/* The rows in which a question is true, or else false. */
static CsCondition *
compile_question(CsCompiler *compiler, Expr *expr, bool value)
{
	CsQuestion	 question;
	CsCondition *condition;
	Var			*column;
	List		*routes;

	if (!cs_question_of((Node *) expr, &question))
		return NULL;
	routes = cs_routes_to(compiler, question.subject, &column);
	condition = create_nested(compiler, QUESTION, column);
	condition->question = memcpy(palloc(sizeof(CsQuestion)), &question, sizeof(CsQuestion));
	condition->routes = routes;
	condition->may_fail = cs_question_may_fail(&question);
	condition->comparison.relation = value ? CS_EQ : CS_NE;
	condition->value = cs_expr_compile(compiler, question.operand);
	return condition;
}

static CsCondition *
compile_boolean(CsCompiler *compiler, Expr *expr, bool value)
{
	CsCondition *condition = compile_question(compiler, expr, value);

	return condition != NULL ? condition : create_boolean(compiler, expr, value);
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

		condition->is_ordered = condition->shape == ANY_OF && condition->may_fail;
		condition->may_fail |= child != NULL ? child->may_fail : contain_leaked_vars(lfirst(cell));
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
		case T_BooleanTest:
			if (boolean_test->booltesttype != IS_TRUE && boolean_test->booltesttype != IS_FALSE)
				return NULL;
			return compile_boolean(compiler, boolean_test->arg,
								   boolean_test->booltesttype == IS_TRUE);
		case T_BoolExpr:
			return is_notclause(qual) ? compile_boolean(compiler, get_notclausearg(qual), false) :
										compile_connective(compiler, (BoolExpr *) qual);
		case T_NullTest:
			if (null_test->argisrow)
				return NULL;
			return create_null_test(compiler, null_test->arg,
									null_test->nulltesttype == IS_NOT_NULL);
		case T_OpExpr:
			if (op->opfuncid == F_TEXTLIKE && OidIsValid(op->inputcollid) &&
				get_collation_isdeterministic(op->inputcollid))
				return compile_operator(compiler, PREFIX, op->args,
										(CsComparison){.kind = CS_KIND_BYTES});
			if (!cs_comparison_of(op->opno, op->inputcollid, &comparison))
				return compile_boolean(compiler, qual, true);
			return compile_operator(compiler, COMPARISON, op->args, comparison);
		case T_ScalarArrayOpExpr:
			if (contain_var_clause(lsecond(list->args)))
				return compile_question(compiler, qual, true);
			if (!cs_comparison_of(list->opno, list->inputcollid, &comparison) ||
				comparison.relation != (list->useOr ? CS_EQ : CS_NE))
				return NULL;
			return compile_operator(compiler, LIST, list->args, comparison);
		default:
			return compile_boolean(compiler, qual, true);
	}
}

/* Restate an operand in the stored type.  False if there is no such value. */
static bool
convert_operand(const CsCondition *condition, CsComparison *comparison, Datum *value, int64 *slack)
{
	*slack = 0;
	if (condition->term != NULL)
		*value = cs_term_operand(condition->term, *value);
	return !comparison->mixes_times || cs_comparison_convert(comparison, value, slack);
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

	value = cs_comparison_operand(value, comparison.right_type);
	if (!convert_operand(condition, &comparison, &value, &slack) ||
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
	bool   has_nulls;
	int	   nvalues;
	Datum *values = cs_comparison_operands(array, &nvalues, &has_nulls);

	for (int i = 0; i < nvalues; i++)
	{
		CsComparison comparison = condition->comparison;
		int64		 slack;

		if (!convert_operand(condition, &comparison, &values[i], &slack) || slack != 0)
			return;
	}

	/* Even a null differs from all of no values, and nothing differs from a null. */
	if (negated && nvalues == 0 && !has_nulls)
		condition->verdict = CS_MATCH_ALL;
	else if (negated ? has_nulls : nvalues == 0)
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
	CsBound bounds[2];

	if (!cs_prefix_bounds((CsSlice){prefix, length}, bounds))
		return;
	condition->exact = strcmp(prefix + length, "%") == 0;
	bind_range(condition, &bounds[0], &bounds[1]);
}

/* Forget the predicate, and switch to the context for the next.  Returns the caller's. */
static MemoryContext
unbind(CsCondition *condition)
{
	condition->pattern = NULL;
	condition->binding.visit = 0;
	condition->predicate = NULL;
	condition->filter =
		(CsKeyFilter){(AttrNumber) (condition->chunk - CS_CHUNK_OF_ATTNO(0)), condition->type};
	condition->exact = true;
	condition->verdict = CS_MATCH_MAYBE;
	return cs_compiler_rebind(condition->compiler, &condition->context);
}

static CsPattern *
pattern_of_question(CsCondition *condition, Datum value, bool isnull)
{
	CsPattern *no;
	CsPattern *yes = cs_question_pattern(condition->question, value, isnull, &no);

	return cs_routes_pattern(condition->routes, condition->comparison.relation == CS_EQ ? yes :
												no != NULL								? no :
															 cs_pattern_not(yes));
}

static void
bind_term(CsCondition *condition)
{
	if (condition->term != NULL && condition->predicate != NULL)
		condition->pattern = cs_term_pattern(condition->term, condition->predicate,
											 condition->filter.values, condition->filter.nvalues);
}

static void
bind_value(CsCondition *condition, Datum value, bool isnull)
{
	MemoryContext caller_context = unbind(condition);
	Shape		  shape = condition->shape;

	if (shape == QUESTION)
		condition->pattern = pattern_of_question(condition, value, isnull);
	else if (shape == PRESENT_TERM)
		condition->pattern = cs_term_presence(condition->term);
	else if (shape == IS_NULL_TERM)
		condition->pattern = cs_pattern_not(cs_term_presence(condition->term));
	else if (shape == TRUE_TERM || shape == FALSE_TERM)
		bind_boolean(condition, shape == TRUE_TERM);
	else if (isnull)
		condition->verdict = CS_MATCH_NONE;
	else if (shape == COMPARISON)
		bind_comparison(condition, value);
	else if (shape == LIST)
		bind_list(condition, DatumGetArrayTypeP(value));
	else
		bind_prefix(condition, DatumGetTextP(value));

	/* Though no value can change the verdict, computing one may fail. */
	if (condition->term != NULL && condition->may_fail && condition->verdict != CS_MATCH_MAYBE)
	{
		if (condition->verdict == CS_MATCH_NONE)
			bind_set(condition, condition->ends, 0, false);
		condition->verdict = CS_MATCH_MAYBE;
	}
	bind_term(condition);
	MemoryContextSwitchTo(caller_context);
}

/* A top-N's limit and a join's keys are bound by their owners. */
static void
bind_if_stale(CsCondition *condition)
{
	bool  isnull = false;
	Datum value = 0;

	if (condition->generation == condition->compiler->generation || condition->shape == FIXED ||
		(condition->shape == COMPARISON && condition->value == NULL))
		return;
	if (condition->value != NULL)
		value = cs_expr_constant(condition->value, &isnull);
	bind_value(condition, value, isnull);
	condition->generation = condition->compiler->generation;
}

AttrNumber
cs_condition_column(const CsCondition *condition)
{
	return condition->value != NULL && condition->term == NULL && condition->question == NULL ?
			   (AttrNumber) (condition->chunk - CS_CHUNK_OF_ATTNO(0)) :
			   InvalidAttrNumber;
}

bool
cs_condition_is_equality(const CsCondition *condition)
{
	return condition->shape == COMPARISON && condition->term == NULL &&
		   condition->comparison.relation == CS_EQ;
}

const CsKeyFilter *
cs_condition_key_filter(CsCondition *condition)
{
	bind_if_stale(condition);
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
		either->children = lappend(either->children, create_null_test(compiler, key, false));
	return either;
}

void
cs_condition_set_limit(CsCondition *condition, Datum value, bool isnull)
{
	CsCondition *range = linitial(condition->children);

	if (isnull && list_length(condition->children) == 1)
	{
		MemoryContextSwitchTo(unbind(range));
		range->verdict = CS_MATCH_ALL;
	}
	else
		bind_value(range, value, isnull);
}

CsCondition *
cs_condition_of_keys(CsCompiler *compiler, Expr *key)
{
	return cs_type_of(exprType((Node *) key)).kind == CS_KIND_INT ?
			   create_on(compiler, (Node *) key, FIXED, FIXED) :
			   NULL;
}

static Datum
stored_key(const CsCondition *condition, int64 key)
{
	return condition->term != NULL ? cs_term_operand(condition->term, key) : key;
}

void
cs_condition_set_keys(CsCondition *condition, const int64 *keys, int nkeys, const int64 *bounds)
{
	MemoryContext caller_context = unbind(condition);

	if (keys != NULL && nkeys == 0)
		condition->verdict = CS_MATCH_NONE;
	else if (keys != NULL)
	{
		Datum *values = palloc(nkeys * sizeof(Datum));

		for (int i = 0; i < nkeys; i++)
			values[i] = stored_key(condition, keys[i]);
		bind_set(condition, values, nkeys, false);
	}
	else if (bounds != NULL)
		bind_range(condition, &(CsBound){stored_key(condition, bounds[0]), true},
				   &(CsBound){stored_key(condition, bounds[1]), true});
	bind_term(condition);
	MemoryContextSwitchTo(caller_context);
}

/* Has a condition without children something to test in this tablet, or only its verdict? */
static bool
is_testable(CsCondition *condition, const CsPlace *place)
{
	bind_if_stale(condition);
	return (condition->predicate != NULL || condition->pattern != NULL) &&
		   cs_place_has_column(place, condition->chunk);
}

static const CsCheck *
check_of(CsCondition *condition, const CsPlace *place)
{
	return cs_check_bind(&condition->binding, condition->pattern, place, condition->chunk);
}

static CsMatch
match_predicate(CsCondition *condition, CsPlace *place, CsEvidence evidence)
{
	if (!is_testable(condition, place))
		return condition->verdict;
	if (condition->pattern != NULL)
		return cs_check_match(check_of(condition, place), place, evidence);
	return cs_place_match(place, condition->chunk, condition->predicate, evidence);
}

static bool
filter_by_predicate(CsCondition *condition, CsPlace *place, CsMask *rows)
{
	CsMatch match;
	CsMask	sure;

	if (is_testable(condition, place) && condition->pattern != NULL)
	{
		cs_check_test(check_of(condition, place), place, place->vectorno, rows, &sure);
		return memcmp(rows, &sure, sizeof(CsMask)) == 0;
	}
	if ((match = match_predicate(condition, place, CS_BY_ZONE)) == CS_MATCH_NONE)
		cs_mask_clear(rows);
	return match != CS_MATCH_MAYBE ||
		   (is_testable(condition, place) &&
			cs_cursor_filter(cs_place_cursor(place, condition->chunk), place->vectorno,
							 condition->predicate, rows));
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
	return match == CS_MATCH_ALL && (!condition->exact || condition->is_ordered) ? CS_MATCH_MAYBE :
																				   match;
}

bool
cs_condition_filter(CsCondition *condition, CsPlace *place, CsMask *rows)
{
	bool	  exact = true;
	CsMask	  passed = {0};
	ListCell *cell;

	if (condition->children == NIL)
		return filter_by_predicate(condition, place, rows) && condition->exact;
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

CsFinding
cs_condition_search(CsSearch *search, int depth, CsPlace *place, const void *argument)
{
	CsCondition *condition = (CsCondition *) argument;
	CsFinding	 finding = CS_FOUND_NOTHING;

	StaticAssertStmt(sizeof(ListCell) == sizeof(void *), "a list's cells are its pointers");
	if (condition->children != NIL)
		finding = cs_search_parts(
			search, depth, place, condition->shape == ALL_OF, cs_condition_search,
			(const void *const *) list_head(condition->children), list_length(condition->children));
	else if (is_testable(condition, place) && condition->pattern != NULL)
		finding = cs_check_search(search, depth, place, check_of(condition, place));
	else if (is_testable(condition, place) && condition->filter.nvalues > 0)
		finding = cs_search_chunk(search, depth, place, condition->chunk, condition->predicate);
	return condition->exact && !condition->is_ordered ? finding : Min(finding, CS_FOUND_CANDIDATES);
}
