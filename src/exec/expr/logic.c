/*
 * logic.c
 *		AND, OR, NOT and the IS tests, on masks.
 *
 * As in PostgreSQL, an argument is not evaluated for a row that an earlier one
 * has decided.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/expr/expr.h"

typedef struct Logic
{
	CsExpr expr;
	int	   variety; /* a BoolExprType, NullTestType or BoolTestType */
	List  *args;
} Logic;

static void
negate(CsTruth *truth, const CsMask *rows)
{
	for (int w = 0; w < CS_MASK_NWORDS; w++)
		truth->trues.words[w] = rows->words[w] & ~(truth->trues.words[w] | truth->nulls.words[w]);
}

/* AND is the negation of OR over negated arguments, and NOT that of OR over one. */
static void
test_connective(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	Logic	 *node = (Logic *) expr;
	CsMask	  open = *rows;
	ListCell *cell;

	cs_mask_clear(&truth->trues);
	cs_mask_clear(&truth->nulls);
	foreach(cell, node->args)
	{
		CsTruth arg;

		if (cs_mask_is_empty(&open))
			break;
		cs_expr_test(lfirst(cell), batch, &open, &arg);
		if (node->variety == AND_EXPR)
			negate(&arg, &open);
		cs_mask_or(&truth->trues, &arg.trues);
		cs_mask_or(&truth->nulls, &arg.nulls);
		cs_mask_remove(&open, &arg.trues);
	}
	cs_mask_and(&truth->nulls, &open);
	if (node->variety != OR_EXPR)
		negate(truth, rows);
}

static void
test_null(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	Logic *node = (Logic *) expr;

	truth->trues = *rows;
	cs_mask_clear(&truth->nulls);
	cs_mask_remove(&truth->trues, cs_expr_evaluate(linitial(node->args), batch, rows)->nulls);
	if (node->variety == IS_NULL)
		negate(truth, rows);
}

static void
test_boolean(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	Logic *node = (Logic *) expr;
	int	   variety = node->variety;

	cs_expr_test(linitial(node->args), batch, rows, truth);
	if (variety == IS_FALSE || variety == IS_NOT_FALSE)
		negate(truth, rows);
	else if (variety == IS_UNKNOWN || variety == IS_NOT_UNKNOWN)
		truth->trues = truth->nulls;
	cs_mask_clear(&truth->nulls);
	if (variety == IS_NOT_TRUE || variety == IS_NOT_FALSE || variety == IS_NOT_UNKNOWN)
		negate(truth, rows);
}

static CsExpr *
create(CsCompiler *compiler, void (*test)(CsExpr *, CsBatch *, const CsMask *, CsTruth *),
	   int variety, List *args)
{
	Logic	 *node = cs_expr_create(sizeof(Logic), BOOLOID);
	ListCell *cell;

	node->expr.test = test;
	node->variety = variety;
	foreach(cell, args)
		node->args = lappend(node->args, cs_expr_compile(compiler, lfirst(cell)));
	return &node->expr;
}

CsExpr *
cs_logic_compile(CsCompiler *compiler, Expr *expr)
{
	if (IsA(expr, BoolExpr))
		return create(compiler, test_connective, ((BoolExpr *) expr)->boolop,
					  ((BoolExpr *) expr)->args);
	if (IsA(expr, NullTest) && !((NullTest *) expr)->argisrow &&
		cs_expr_fits_lanes((Node *) ((NullTest *) expr)->arg))
		return create(compiler, test_null, ((NullTest *) expr)->nulltesttype,
					  list_make1(((NullTest *) expr)->arg));
	if (IsA(expr, BooleanTest))
		return create(compiler, test_boolean, ((BooleanTest *) expr)->booltesttype,
					  list_make1(((BooleanTest *) expr)->arg));
	return NULL;
}
