/*
 * choice.c
 *		CASE, COALESCE, NULLIF, GREATEST and LEAST: each row takes its value
 *		from one branch.  IS DISTINCT FROM and short lists are rewritten so too.
 *
 * A branch is evaluated only for the rows that take it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "exec/batch/interner.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "storage/type.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#define MAX_LIST_LENGTH 12

/* A value that is computed once, and then compared by conditions. */
typedef struct Operand
{
	CsOperand value;
	CsExpr	 *source;
} Operand;

typedef struct Branch
{
	CsExpr *condition; /* NULL takes the rows whose result is not null */
	CsExpr *result;

	/* For the current batch: the rows that take it and are not null. */
	CsMask	 rows;
	CsVector vector;
} Branch;

typedef struct Choice
{
	CsExpr		expr;
	List	   *operands;
	CsInterner *labels;		/* if the results are by-reference constants */
	uint64		generation; /* of the labels */
	CsCompiler *compiler;
	int			nbranches;
	Branch		branches[FLEXIBLE_ARRAY_MEMBER];
} Choice;

/* Bring the branches that are taken to one scale, if they all fit. */
static bool
align_decimals(Branch **taken, int ntaken, CsBatch *batch, CsVector *result)
{
	CsVector *decimals = cs_arena_alloc(&batch->scratch->arena, ntaken * sizeof(CsVector));
	int		  scale = 0;
	bool	  uniform = true;
	uint8	 *dscales;

	for (int i = 0; i < ntaken; i++)
	{
		if (!cs_vector_decimals(batch->scratch, &taken[i]->vector, &taken[i]->rows, batch->nrows,
								&decimals[i]))
			return false;
		scale = Max(scale, decimals[i].scale);
	}
	for (int i = 0; i < ntaken; i++)
	{
		if (!cs_vector_rescale(batch->scratch, &decimals[i], batch->nrows, scale))
			return false;
		uniform &= decimals[i].dscales == NULL;
	}
	dscales = uniform ?
				  NULL :
				  memset(cs_scratch_array(batch->scratch, batch->nrows, 1), scale, batch->nrows);
	for (int i = 0; i < ntaken; i++)
	{
		taken[i]->vector = decimals[i];
		if (decimals[i].dscales != NULL)
			cs_mask_foreach(row, &taken[i]->rows)
				dscales[row] = decimals[i].dscales[row];
	}
	*result = (CsVector){.form = CS_FORM_DECIMAL, .scale = scale, .dscales = dscales};
	return true;
}

/* The code of a constant branch in every lane. */
static const int64 *
label_lanes(Choice *node, Branch *branch, CsBatch *batch)
{
	int64 *lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	CsMask first = {{1}};
	CsRows rows = cs_rows_of(batch->scratch, &first, 1);

	cs_interner_add(node->labels, batch->scratch, branch->vector.values, &rows, lanes);
	cs_lanes_fill(lanes, batch->nrows, lanes[0]);
	return lanes;
}

static CsVector
merge_branches(Choice *node, Branch **taken, int ntaken, CsBatch *batch)
{
	CsScratch *scratch = batch->scratch;
	int64	  *lanes = cs_scratch_lanes(scratch, batch->nrows);
	CsVector   result = {0};
	bool	   decimal =
		node->expr.type.kind == CS_KIND_NUMERIC && align_decimals(taken, ntaken, batch, &result);

	if (node->labels != NULL && node->generation != node->compiler->generation)
	{
		cs_interner_reset(node->labels);
		node->generation = node->compiler->generation;
	}
	result.has_bounds = decimal || node->expr.type.kind == CS_KIND_INT;
	result.min = PG_INT64_MAX;
	result.max = PG_INT64_MIN;
	for (int i = 0; i < ntaken; i++)
	{
		const CsVector *vector = &taken[i]->vector;
		const int64	   *values = CS_LANES(vector);

		if (node->labels != NULL)
			values = label_lanes(node, taken[i], batch);
		else if (!decimal && vector->form != CS_FORM_DATUM)
		{
			CsRows rows = cs_rows_of(scratch, &taken[i]->rows, batch->nrows);

			values = (const int64 *) cs_vector_datums(scratch, vector, &rows);
		}
		cs_lanes_blend(lanes, values, &taken[i]->rows);
		result.has_bounds &= vector->has_bounds;
		result.min = Min(result.min, vector->min);
		result.max = Max(result.max, vector->max);
	}
	if (node->labels != NULL)
		return cs_interner_vector(node->labels, scratch, lanes, batch->nrows);
	result.values = (Datum *) lanes;
	return result;
}

static const CsVector *
evaluate_choice(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	Choice	*node = (Choice *) expr;
	Branch **taken = cs_arena_alloc(&batch->scratch->arena, node->nbranches * sizeof(Branch *));
	int		 ntaken = 0;
	CsMask	 open = *rows;
	CsMask	 nulls = *rows;
	CsVector result;

	for (int i = 0; i < list_length(node->operands); i++)
	{
		Operand *operand = list_nth(node->operands, i);

		operand->value.vector = cs_expr_evaluate(operand->source, batch, rows);
	}
	for (int i = 0; i < node->nbranches && !cs_mask_is_empty(&open); i++)
	{
		Branch *branch = &node->branches[i];

		branch->rows = open;
		if (branch->condition != NULL)
		{
			cs_expr_filter(branch->condition, batch, &branch->rows);
			cs_mask_remove(&open, &branch->rows);
			if (cs_mask_is_empty(&branch->rows))
				continue;
		}
		branch->vector = *cs_expr_evaluate(branch->result, batch, &branch->rows);
		cs_mask_remove(&branch->rows, branch->vector.nulls);
		cs_mask_remove(&open, &branch->rows);
		cs_mask_remove(&nulls, &branch->rows);
		if (!cs_mask_is_empty(&branch->rows))
			taken[ntaken++] = branch;
	}
	if (ntaken == 0)
		return cs_expr_nulls(expr, batch);
	result = ntaken == 1 && node->labels == NULL ? taken[0]->vector :
												   merge_branches(node, taken, ntaken, batch);
	result.nulls = cs_scratch_nulls(batch->scratch, &nulls);
	return cs_scratch_vector(batch->scratch, &result);
}

static Choice *
create(CsCompiler *compiler, Oid typid, int nbranches)
{
	Choice *node = cs_expr_create(offsetof(Choice, branches) + nbranches * sizeof(Branch), typid);

	node->expr.evaluate = evaluate_choice;
	node->compiler = compiler;
	return node;
}

/* Returns the Var that stands for the operand. */
static Var *
add_operand(Choice *node, Expr *source)
{
	Operand *operand = palloc(sizeof(Operand));

	operand->source = cs_expr_compile(node->compiler, source);
	node->operands = lappend(node->operands, operand);
	return cs_compiler_add_operand(node->compiler, &operand->value, source);
}

static void
add_branch(Choice *node, Expr *condition, Expr *result)
{
	Branch *branch = &node->branches[node->nbranches++];

	branch->condition = condition ? cs_expr_compile(node->compiler, condition) : NULL;
	branch->result = cs_expr_compile(node->compiler, result);
}

/* Constant strings make a dictionary, which spares grouping a hash for each row. */
static CsExpr *
finish(Choice *node)
{
	CsType type = node->expr.type;

	if (cs_type_is_by_value(type) || type.kind == CS_KIND_NUMERIC)
		return &node->expr;
	for (int i = 0; i < node->nbranches; i++)
		if (!cs_expr_is_constant(node->branches[i].result))
			return &node->expr;
	node->labels = palloc(sizeof(CsInterner));
	cs_interner_init(node->labels, cs_equality_create(type, InvalidOid, InvalidOid));
	return &node->expr;
}

/*
 * A simple CASE has its placeholder on the left of each comparison, perhaps coerced.  Those on
 * the right, and that for the elements of an array coercion, belong to other nodes.
 */
static Node *
replace_placeholder(Node *node, void *operand)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, CaseTestExpr))
		return operand;
	if (IsA(node, OpExpr))
	{
		OpExpr *comparison = memcpy(palloc(sizeof(OpExpr)), node, sizeof(OpExpr));

		comparison->args = list_copy(comparison->args);
		linitial(comparison->args) = replace_placeholder(linitial(comparison->args), operand);
		return (Node *) comparison;
	}
	if (IsA(node, ArrayCoerceExpr))
	{
		ArrayCoerceExpr *inner =
			memcpy(palloc(sizeof(ArrayCoerceExpr)), node, sizeof(ArrayCoerceExpr));

		inner->arg = (Expr *) replace_placeholder((Node *) inner->arg, operand);
		return (Node *) inner;
	}
	return expression_tree_mutator(node, replace_placeholder, operand);
}

static CsExpr *
compile_case(CsCompiler *compiler, CaseExpr *expr)
{
	Choice	 *node = create(compiler, expr->casetype, list_length(expr->args) + 1);
	Var		 *operand = expr->arg ? add_operand(node, expr->arg) : NULL;
	ListCell *cell;

	foreach(cell, expr->args)
	{
		CaseWhen *when = lfirst(cell);

		add_branch(
			node, operand ? (Expr *) replace_placeholder((Node *) when->expr, operand) : when->expr,
			when->result);
	}
	add_branch(node, NULL, expr->defresult);
	return finish(node);
}

static CsExpr *
compile_coalesce(CsCompiler *compiler, CoalesceExpr *expr)
{
	Choice	 *node = create(compiler, expr->coalescetype, list_length(expr->args));
	ListCell *cell;

	foreach(cell, expr->args)
		add_branch(node, NULL, lfirst(cell));
	return finish(node);
}

static Expr *
make_comparison(Oid operator, Expr * left, Expr *right, Oid collation)
{
	Expr *comparison = make_opclause(operator, BOOLOID, false, left, right, InvalidOid, collation);

	set_opfuncid((OpExpr *) comparison);
	return comparison;
}

/* The extreme of the arguments from first up to end. */
static Expr *
extreme_of(const MinMaxExpr *expr, int first, int end)
{
	MinMaxExpr *part;

	if (end - first == 1)
		return list_nth(expr->args, first);
	part = memcpy(palloc(sizeof(MinMaxExpr)), expr, sizeof(MinMaxExpr));
	part->args = list_truncate(list_copy_tail(expr->args, first), end - first);
	return (Expr *) part;
}

/* The second half wins if it is beyond the first, or that is null.  Halving keeps the tree shallow. */
static CsExpr *
compile_extreme(CsCompiler *compiler, MinMaxExpr *expr)
{
	TypeCacheEntry *type = lookup_type_cache(expr->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid				beyond = expr->op == IS_GREATEST ? type->gt_opr : type->lt_opr;
	int				nargs = list_length(expr->args);
	Choice		   *node = create(compiler, expr->minmaxtype, 3);
	Expr		   *sides[2];

	if (!OidIsValid(beyond) || nargs < 2)
		return NULL;
	sides[0] = extreme_of(expr, 0, (nargs + 1) / 2);
	sides[1] = extreme_of(expr, (nargs + 1) / 2, nargs);
	for (int i = 0; i < lengthof(sides); i++)
		if (!IsA(sides[i], Const))
			sides[i] = (Expr *) add_operand(node, sides[i]);
	add_branch(node, make_comparison(beyond, sides[1], sides[0], expr->inputcollid), sides[1]);
	add_branch(node, NULL, sides[0]);
	add_branch(node, NULL, sides[1]);
	return &node->expr;
}

/* A Var or a Const needs no operand. */
static Expr *
shared(Choice *node, Expr *source)
{
	return IsA(source, Const) || IsA(source, Var) ? source : (Expr *) add_operand(node, source);
}

/* Built-in equality is null only if an argument is. */
static CsExpr *
compile_distinct(CsCompiler *compiler, DistinctExpr *expr)
{
	Choice *node = create(compiler, BOOLOID, 2);
	Expr   *sides[2] = {shared(node, linitial(expr->args)), shared(node, lsecond(expr->args))};
	List   *tests = NIL;

	for (int i = 0; i < lengthof(sides); i++)
	{
		NullTest *test = makeNode(NullTest);

		test->arg = sides[i];
		test->nulltesttype = IS_NOT_NULL;
		tests = lappend(tests, test);
	}
	add_branch(node, NULL,
			   make_notclause(make_comparison(expr->opno, sides[0], sides[1], expr->inputcollid)));
	add_branch(node, NULL, make_orclause(tests));
	return &node->expr;
}

/* A few integers, or patterns, are tested faster by their operator's kernel one by one. */
static CsExpr *
compile_list(CsCompiler *compiler, ScalarArrayOpExpr *expr)
{
	Const	  *constant = lsecond(expr->args);
	ArrayType *array;
	CsType	   type;
	Datum	  *values;
	bool	  *nulls;
	int		   count;
	Choice	  *node;
	Expr	  *operand;
	List	  *tests = NIL;

	if (!IsA(constant, Const) || constant->constisnull)
		return NULL;
	array = DatumGetArrayTypeP(constant->constvalue);
	type = cs_type_of(ARR_ELEMTYPE(array));
	count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	if (count == 0 || count > MAX_LIST_LENGTH ||
		(type.kind != CS_KIND_INT && !cs_call_matches_patterns(expr->opfuncid)))
		return NULL;
	deconstruct_array(array, ARR_ELEMTYPE(array), type.length, cs_type_is_by_value(type),
					  type.align, &values, &nulls, &count);
	node = create(compiler, BOOLOID, 1);
	operand = shared(node, linitial(expr->args));
	for (int i = 0; i < count; i++)
	{
		Const *element = makeConst(ARR_ELEMTYPE(array), -1, constant->constcollid, type.length,
								   values[i], nulls[i], cs_type_is_by_value(type));

		tests = lappend(tests,
						make_comparison(expr->opno, operand, (Expr *) element, expr->inputcollid));
	}
	add_branch(node, NULL, expr->useOr ? make_orclause(tests) : make_andclause(tests));
	return node->operands == NIL ? node->branches[0].result : &node->expr;
}

static CsExpr *
compile_nullif(CsCompiler *compiler, NullIfExpr *expr)
{
	Choice *node = create(compiler, expr->opresulttype, 2);
	Expr   *operand = (Expr *) add_operand(node, linitial(expr->args));
	Expr   *equal = make_comparison(expr->opno, operand, lsecond(expr->args), expr->inputcollid);

	add_branch(node, equal, (Expr *) makeNullConst(expr->opresulttype, -1, expr->opcollid));
	add_branch(node, NULL, operand);
	return &node->expr;
}

CsExpr *
cs_choice_compile(CsCompiler *compiler, Expr *expr)
{
	if (IsA(expr, CaseExpr))
		return compile_case(compiler, (CaseExpr *) expr);
	if (IsA(expr, CoalesceExpr))
		return compile_coalesce(compiler, (CoalesceExpr *) expr);
	if (IsA(expr, DistinctExpr) && ((OpExpr *) expr)->opfuncid < FirstGenbkiObjectId &&
		func_strict(((OpExpr *) expr)->opfuncid) &&
		cs_type_is_by_value(cs_type_of(exprType(linitial(((OpExpr *) expr)->args)))))
		return compile_distinct(compiler, (DistinctExpr *) expr);
	if (IsA(expr, ScalarArrayOpExpr) &&
		((ScalarArrayOpExpr *) expr)->opfuncid < FirstGenbkiObjectId)
		return compile_list(compiler, (ScalarArrayOpExpr *) expr);
	if (IsA(expr, MinMaxExpr))
		return compile_extreme(compiler, (MinMaxExpr *) expr);
	if (IsA(expr, NullIfExpr) && func_strict(((NullIfExpr *) expr)->opfuncid))
		return compile_nullif(compiler, (NullIfExpr *) expr);
	return NULL;
}
