/*
 * expr.h
 *		Expressions evaluated a batch at a time.
 *
 * An expression is evaluated only for the rows that it is asked about, and
 * raises just the errors that PostgreSQL's evaluator would raise on those rows.
 */
#ifndef CS_EXPR_H
#define CS_EXPR_H

#include "exec/batch/batch.h"
#include "nodes/execnodes.h"

/* The rows asked about for which a condition is true, and null. */
typedef struct CsTruth
{
	CsMask trues;
	CsMask nulls;
} CsTruth;

/* A node has evaluate, test or both. */
typedef struct CsExpr
{
	const CsVector *(*evaluate)(struct CsExpr *expr, CsBatch *batch, const CsMask *rows);
	void (*test)(struct CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth);
	CsType type;
} CsExpr;

/* What the expressions of one plan node share. */
typedef struct CsCompiler
{
	MemoryContext context;
	ExprContext	 *econtext;		   /* gives parameters their values */
	uint64		  generation;	   /* goes up when those may have changed */
	List		 *fallbacks;	   /* the Exprs that have no kernel */
	List		 *operands;		   /* CsOperands */
	List		 *operand_sources; /* and their Exprs */
	List		 *releases;		   /* MemoryContextCallbacks */
	bool		  within_memo;	   /* is the body of one being compiled? */
} CsCompiler;

/* A value that the node above has computed for the current batch. */
typedef struct CsOperand
{
	CsExpr			expr;
	const CsVector *vector;
} CsOperand;

/* Does the batch engine take it?  Volatile functions and subplans go row by row. */
extern bool cs_expr_is_supported(Node *expr);

/* A vector cannot hold C strings, so the evaluator takes them together with what uses them. */
extern bool cs_expr_fits_lanes(Node *expr);

extern void cs_compiler_init(CsCompiler *compiler, ExprContext *econtext);

/* Free what expressions have remembered, by calling what they have asked for. */
extern void cs_compiler_release(CsCompiler *compiler);
extern void cs_compiler_on_release(CsCompiler *compiler, void (*release)(void *), void *argument);

/* Returns the Var that stands for the operand, whose value is that of source. */
extern Var *cs_compiler_add_operand(CsCompiler *compiler, CsOperand *operand, Expr *source);

/* Switch to an emptied context, made if it is NULL, for what lasts one generation.  Returns the caller's. */
extern MemoryContext cs_compiler_rebind(CsCompiler *compiler, MemoryContext *context);

/* The expressions that have no kernel, as the user wrote them. */
extern List *cs_compiler_fallbacks(CsCompiler *compiler);

/* A Var stands for column varattno - 1 of the batch. */
extern CsExpr *cs_expr_compile(CsCompiler *compiler, Expr *expr);

/* The result lasts as long as the batch.  Evaluate a node once for each batch. */
extern const CsVector *cs_expr_evaluate(CsExpr *expr, CsBatch *batch, const CsMask *rows);
extern void cs_expr_test(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth);

/* Keep the rows for which a condition is true. */
extern void cs_expr_filter(CsExpr *expr, CsBatch *batch, CsMask *rows);

/* An expression without Vars is evaluated when first needed, once for each generation. */
extern bool	 cs_expr_is_constant(const CsExpr *expr);
extern Datum cs_expr_constant(CsExpr *expr, bool *isnull);

/* For the kinds of node. */
extern void			  *cs_expr_create(Size nbytes, Oid typid);
extern CsExpr		  *cs_expr_column(CsType type, int column);
extern const CsVector *cs_expr_nulls(CsExpr *expr, CsBatch *batch);

/* In logic.c and choice.c: NULL unless the expression is of their kind. */
extern CsExpr *cs_logic_compile(CsCompiler *compiler, Expr *expr);
extern CsExpr *cs_choice_compile(CsCompiler *compiler, Expr *expr);

/* Vars with this number stand for CsCompiler.operands. */
#define CS_OPERAND_VARNO ROWID_VAR

#endif
