/*
 * expr.c
 *		Compile expressions, and evaluate their leaves.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "exec/expr/memo.h"
#include "exec/expr/nested.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/view.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

typedef struct Column
{
	CsExpr expr;
	int	   column;
} Column;

typedef struct Constant
{
	CsExpr		expr;
	CsCompiler *compiler;
	Expr	   *source;
	ExprState  *state;
	uint64		generation; /* of the value */
	Datum		value;
	bool		isnull;
	bool		owned; /* is the value ours to free? */

	CsVector vector;
	int64	*lanes;
	int		 nfilled;
	int		 nallocated;
} Constant;

bool
cs_expr_fits_lanes(Node *expr)
{
	return exprType(expr) != CSTRINGOID && exprType(expr) != UNKNOWNOID;
}

static bool
has_unsupported_node(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
			return ((Var *) node)->varattno <= 0 || !cs_expr_fits_lanes(node);
		case T_SubLink:
		case T_SubPlan:
		case T_AlternativeSubPlan:
		case T_CurrentOfExpr:
			return true;
		default:
			return expression_tree_walker(node, has_unsupported_node, context);
	}
}

bool
cs_expr_is_supported(Node *expr)
{
	return !has_unsupported_node(expr, NULL) && !contain_volatile_functions(expr);
}

void
cs_compiler_init(CsCompiler *compiler, ExprContext *econtext)
{
	*compiler =
		(CsCompiler){.context = CurrentMemoryContext, .econtext = econtext, .generation = 1};
}

void
cs_compiler_on_release(CsCompiler *compiler, void (*release)(void *), void *argument)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	*callback = (MemoryContextCallback){release, argument};
	compiler->releases = lappend(compiler->releases, callback);
}

void
cs_compiler_release(CsCompiler *compiler)
{
	ListCell *cell;

	foreach(cell, compiler->releases)
		((MemoryContextCallback *) lfirst(cell))
			->func(((MemoryContextCallback *) lfirst(cell))->arg);
}

MemoryContext
cs_compiler_rebind(CsCompiler *compiler, MemoryContext *context)
{
	if (*context == NULL)
		*context = AllocSetContextCreate(compiler->context, "columnstore bound values",
										 ALLOCSET_SMALL_SIZES);
	MemoryContextReset(*context);
	return MemoryContextSwitchTo(*context);
}

static const CsVector *
evaluate_operand(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	return ((CsOperand *) expr)->vector;
}

Var *
cs_compiler_add_operand(CsCompiler *compiler, CsOperand *operand, Expr *source)
{
	operand->expr =
		(CsExpr){.evaluate = evaluate_operand, .type = cs_type_of(exprType((Node *) source))};
	compiler->operands = lappend(compiler->operands, operand);
	compiler->operand_sources = lappend(compiler->operand_sources, source);
	return makeVar(CS_OPERAND_VARNO, list_length(compiler->operands), exprType((Node *) source),
				   exprTypmod((Node *) source), exprCollation((Node *) source), 0);
}

static Node *
restore_operands(Node *node, CsCompiler *compiler)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varno == CS_OPERAND_VARNO)
		return restore_operands(list_nth(compiler->operand_sources, ((Var *) node)->varattno - 1),
								compiler);
	return expression_tree_mutator(node, restore_operands, compiler);
}

List *
cs_compiler_fallbacks(CsCompiler *compiler)
{
	return (List *) restore_operands((Node *) compiler->fallbacks, compiler);
}

void *
cs_expr_create(Size nbytes, Oid typid)
{
	CsExpr *expr = palloc0(nbytes);

	expr->type = cs_type_of(typid);
	return expr;
}

const CsVector *
cs_expr_nulls(CsExpr *expr, CsBatch *batch)
{
	CsVector vector;

	cs_vector_repeat(&vector, cs_scratch_lanes(batch->scratch, batch->nrows), batch->nrows, 0, true,
					 expr->type);
	return cs_scratch_vector(batch->scratch, &vector);
}

static const CsVector *
evaluate_column(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	return cs_batch_column(batch, ((Column *) expr)->column);
}

CsExpr *
cs_expr_column(CsType type, int column)
{
	Column *node = palloc(sizeof(Column));

	*node = (Column){{.evaluate = evaluate_column, .type = type}, column};
	return &node->expr;
}

Datum
cs_expr_constant(CsExpr *expr, bool *isnull)
{
	Constant   *node = (Constant *) expr;
	CsCompiler *compiler = node->compiler;

	if (node->generation != compiler->generation)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(compiler->context);
		Datum		  value;

		if (node->owned)
			pfree(DatumGetPointer(node->value));
		node->owned = false;
		if (IsA(node->source, Const))
		{
			value = ((Const *) node->source)->constvalue;
			node->isnull = ((Const *) node->source)->constisnull;
		}
		else
		{
			if (node->state == NULL)
				node->state = ExecInitExpr(node->source, NULL);
			value = ExecEvalExprSwitchContext(node->state, compiler->econtext, &node->isnull);
		}
		node->value = node->isnull ? 0 : cs_lane_from_datum(value, expr->type);
		if (!node->isnull && !cs_type_is_by_value(expr->type))
		{
			if (node->value == value)
				node->value = datumCopy(value, false, expr->type.length);
			node->owned = true;
		}
		node->generation = compiler->generation;
		node->nfilled = 0;
		MemoryContextSwitchTo(caller_context);
	}
	*isnull = node->isnull;
	return node->value;
}

static const CsVector *
evaluate_constant(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	Constant *node = (Constant *) expr;
	bool	  isnull;
	Datum	  value = cs_expr_constant(expr, &isnull);

	if (node->nfilled < batch->nrows)
	{
		node->nfilled = batch->nrows <= 64 ? 64 : CS_VECTOR_NROWS;
		if (node->nallocated < node->nfilled)
		{
			node->lanes =
				MemoryContextAlloc(node->compiler->context, node->nfilled * sizeof(int64));
			node->nallocated = node->nfilled;
		}
		cs_vector_repeat(&node->vector, node->lanes, node->nfilled, value, isnull, expr->type);
	}
	return &node->vector;
}

bool
cs_expr_is_constant(const CsExpr *expr)
{
	return expr->evaluate == evaluate_constant;
}

static CsExpr *
compile(CsCompiler *compiler, Expr *expr)
{
	CsExpr *result;

	check_stack_depth();
	if (IsA(expr, Var) && ((Var *) expr)->varno == CS_OPERAND_VARNO)
		return list_nth(compiler->operands, ((Var *) expr)->varattno - 1);
	if (IsA(expr, Var))
		return cs_expr_column(cs_type_of(((Var *) expr)->vartype), ((Var *) expr)->varattno - 1);
	if (!contain_var_clause((Node *) expr))
	{
		Constant *node = cs_expr_create(sizeof(Constant), exprType((Node *) expr));

		node->expr.evaluate = evaluate_constant;
		node->compiler = compiler;
		node->source = expr;

		/* As for a call, rights are checked now. */
		if (!IsA(expr, Const) && !IsA(expr, Param))
			node->state = ExecInitExpr(expr, NULL);
		return &node->expr;
	}
	if (IsA(expr, RelabelType))
	{
		CsType from = cs_type_of(exprType((Node *) ((RelabelType *) expr)->arg));
		CsType to = cs_type_of(((RelabelType *) expr)->resulttype);

		/* Only a user's cast relabels a numeric as something else. */
		if ((from.kind == CS_KIND_NUMERIC) == (to.kind == CS_KIND_NUMERIC) &&
			cs_type_is_by_value(from) == cs_type_is_by_value(to) &&
			(from.kind == to.kind || from.length == -1))
			return compile(compiler, ((RelabelType *) expr)->arg);
	}
	if ((result = cs_nested_compile(compiler, expr)) != NULL ||
		(result = cs_memo_compile(compiler, expr)) != NULL ||
		(result = cs_logic_compile(compiler, expr)) != NULL ||
		(result = cs_choice_compile(compiler, expr)) != NULL)
		return result;
	return cs_call_compile(compiler, expr);
}

CsExpr *
cs_expr_compile(CsCompiler *compiler, Expr *expr)
{
	MemoryContext caller_context = MemoryContextSwitchTo(compiler->context);
	CsExpr		 *result = compile(compiler, expr);

	MemoryContextSwitchTo(caller_context);
	return result;
}

CS_KERNEL(void, keep_nonzero, (CsMask *mask, const int64 *lanes), (mask, lanes))
{
	CS_MASK_KEEP(mask, i, lanes[i] != 0);
}

const CsVector *
cs_expr_evaluate(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	CsTruth truth;
	int64  *lanes;

	check_stack_depth();
	if (cs_mask_is_empty(rows))
		return cs_expr_nulls(expr, batch);
	if (expr->evaluate != NULL)
		return expr->evaluate(expr, batch, rows);

	expr->test(expr, batch, rows, &truth);
	lanes = cs_lanes_of_mask(batch->scratch, &truth.trues, batch->nrows);
	return cs_scratch_vector(batch->scratch,
							 &(CsVector){.values = (Datum *) lanes,
										 .has_bounds = true,
										 .max = 1,
										 .nulls = cs_scratch_nulls(batch->scratch, &truth.nulls)});
}

void
cs_expr_test(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	const CsVector *vector;

	check_stack_depth();
	if (expr->test != NULL && !cs_mask_is_empty(rows))
	{
		expr->test(expr, batch, rows, truth);
		return;
	}
	vector = cs_expr_evaluate(expr, batch, rows);
	truth->trues = truth->nulls = *rows;
	cs_mask_remove(&truth->trues, vector->nulls);
	cs_mask_remove(&truth->nulls, &truth->trues);
	keep_nonzero(&truth->trues, CS_LANES(vector));
}

void
cs_expr_filter(CsExpr *expr, CsBatch *batch, CsMask *rows)
{
	CsTruth truth;

	cs_expr_test(expr, batch, rows, &truth);
	*rows = truth.trues;
}
