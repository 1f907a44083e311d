/*
 * call.c
 *		Run a kernel if there is one that accepts the batch, and otherwise
 *		PostgreSQL's evaluator.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "exec/expr/memo.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "shims.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static const CsKernel *const families[] = {
	cs_integer_kernels, cs_quotient_kernels, cs_float_kernels, cs_time_kernels,
	cs_text_kernels,	cs_like_kernels,	 cs_regex_kernels};

void *
cs_call_state(CsCall *call, Size nbytes, bool *stale)
{
	if (call->state == NULL)
		call->state = MemoryContextAllocZero(call->compiler->context, nbytes);
	*stale = call->generation != call->compiler->generation;
	call->generation = call->compiler->generation;
	return call->state;
}

bool
cs_call_constant(CsCall *call, int argno, Datum *value)
{
	bool isnull = true;

	if (cs_expr_is_constant(call->args[argno]))
		*value = cs_expr_constant(call->args[argno], &isnull);
	return !isnull;
}

bool
cs_arguments_decimals(CsArguments *args, CsVector *decimals)
{
	for (int a = 0; a < 2; a++)
		if (!cs_vector_decimals(args->scratch, args->vectors[a], &args->rows, args->nrows,
								&decimals[a]))
			return false;
	return true;
}

bool
cs_arguments_align(CsArguments *args, CsVector *decimals)
{
	int scale;

	if (!cs_arguments_decimals(args, decimals))
		return false;
	scale = Max(decimals[0].scale, decimals[1].scale);
	return cs_vector_rescale(args->scratch, &decimals[0], args->nrows, scale) &&
		   cs_vector_rescale(args->scratch, &decimals[1], args->nrows, scale);
}

/* Without a parent node, the expression is never given to the JIT. */
static void
prepare_fallback(CsCall *call)
{
	MemoryContext caller_context = MemoryContextSwitchTo(call->compiler->context);
	TupleDesc	  descriptor = CreateTemplateTupleDesc(call->nargs);

	for (int i = 0; i < call->nargs; i++)
		TupleDescInitEntry(descriptor, i + 1, NULL, call->argtypes[i], -1, 0);
	if (call->fallback_state == NULL)
		call->fallback_state = ExecInitExpr(call->fallback, NULL);
	call->fallback_econtext = CreateExprContext(call->compiler->econtext->ecxt_estate);
	call->fallback_econtext->ecxt_outertuple =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual));
	MemoryContextSwitchTo(caller_context);
}

static const CsVector *
fall_back(CsCall *call, CsBatch *batch, const CsVector **vectors, const CsMask *mask)
{
	CsScratch	   *scratch = batch->scratch;
	CsRows			rows = cs_rows_of(scratch, mask, batch->nrows);
	const Datum	  **datums = cs_arena_alloc(&scratch->arena, call->nargs * sizeof(Datum *));
	Datum		   *results = (Datum *) cs_scratch_lanes(scratch, batch->nrows);
	CsMask			nulls = {0};
	TupleTableSlot *slot;
	MemoryContext	caller_context;

	if (scratch->cautious && (scratch->refused || !call->infallible))
	{
		scratch->refused = true;
		return cs_expr_nulls(&call->expr, batch);
	}
	if (call->fallback_econtext == NULL)
		prepare_fallback(call);
	for (int a = 0; a < call->nargs; a++)
	{
		bool isnull;

		/* A constant decimal need not become a numeric again for each row. */
		if (cs_expr_is_constant(call->args[a]) && vectors[a]->form == CS_FORM_DECIMAL)
		{
			int64 *lanes = cs_scratch_lanes(scratch, batch->nrows);

			cs_lanes_fill(lanes, batch->nrows, cs_expr_constant(call->args[a], &isnull));
			datums[a] = (Datum *) lanes;
		}
		else
			datums[a] = cs_vector_datums(scratch, vectors[a], &rows);
	}

	slot = call->fallback_econtext->ecxt_outertuple;
	caller_context = MemoryContextSwitchTo(call->fallback_econtext->ecxt_per_tuple_memory);
	for (int i = 0; i < rows.count; i++)
	{
		int	  row = rows.list[i];
		bool  isnull;
		Datum value;

		CHECK_FOR_INTERRUPTS();
		for (int a = 0; a < call->nargs; a++)
		{
			slot->tts_values[a] = datums[a][row];
			slot->tts_isnull[a] = vectors[a]->nulls != NULL && cs_mask_test(vectors[a]->nulls, row);
		}
		value = ExecEvalExpr(call->fallback_state, call->fallback_econtext, &isnull);
		if (isnull)
			cs_mask_set(&nulls, row);
		else
			results[row] = cs_lane_copy(scratch, value, call->expr.type);
		ResetExprContext(call->fallback_econtext);
	}
	MemoryContextSwitchTo(caller_context);
	return cs_scratch_vector(
		scratch, &(CsVector){.values = results, .nulls = cs_scratch_nulls(scratch, &nulls)});
}

/* Evaluate a kernel's arguments, and keep the rows where none is null. */
static void
gather_arguments(CsCall *call, CsBatch *batch, const CsMask *rows, CsArguments *args)
{
	args->scratch = batch->scratch;
	args->nrows = batch->nrows;
	args->rows = *rows;
	cs_mask_clear(&args->leftovers);
	for (int a = 0; a < call->nargs; a++)
	{
		args->vectors[a] = cs_expr_evaluate(call->args[a], batch, rows);
		cs_mask_remove(&args->rows, args->vectors[a]->nulls);
	}
}

static void
report_fallback(CsCall *call)
{
	MemoryContext caller_context = MemoryContextSwitchTo(call->compiler->context);

	if (call->source != NULL)
		call->compiler->fallbacks = lappend(call->compiler->fallbacks, call->source);
	call->source = NULL;
	MemoryContextSwitchTo(caller_context);
}

static const CsVector *
evaluate_kernel(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	CsCall	   *call = (CsCall *) expr;
	CsArguments args;
	CsMask		nulls = *rows;
	CsVector	result = {0};

	gather_arguments(call, batch, rows, &args);
	if (cs_mask_is_empty(&args.rows))
		return cs_expr_nulls(expr, batch);
	if (call->kernel->compute == NULL || !call->kernel->compute(call, &args, &result))
	{
		const CsVector *all = fall_back(call, batch, args.vectors, rows);

		if (call->kernel->compute != NULL && call->kernel->coarsen == NULL &&
			!batch->scratch->refused)
			report_fallback(call);
		return all;
	}
	if (!cs_mask_is_empty(&args.leftovers))
	{
		const CsVector *rest = fall_back(call, batch, args.vectors, &args.leftovers);

		cs_lanes_blend((int64 *) result.values, CS_LANES(rest), &args.leftovers);
		cs_mask_remove(&args.rows, rest->nulls);
	}
	cs_mask_remove(&nulls, &args.rows);
	result.nulls = cs_scratch_nulls(batch->scratch, &nulls);
	return cs_scratch_vector(batch->scratch, &result);
}

static void
test_kernel(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	CsCall		   *call = (CsCall *) expr;
	CsArguments		args;
	const CsVector *rest;

	gather_arguments(call, batch, rows, &args);
	truth->trues = args.rows;
	truth->nulls = *rows;
	cs_mask_remove(&truth->nulls, &args.rows);
	if (!cs_mask_is_empty(&args.rows) && !call->kernel->test(call, &args, &truth->trues))
	{
		if (!batch->scratch->cautious || call->infallible)
			report_fallback(call);
		args.leftovers = args.rows;
	}
	if (cs_mask_is_empty(&args.leftovers))
		return;
	rest = fall_back(call, batch, args.vectors, &args.leftovers);
	cs_mask_remove(&truth->trues, &args.leftovers);
	cs_mask_foreach(row, &args.leftovers)
		if (DatumGetBool(rest->values[row]))
			cs_mask_set(&truth->trues, row);
}

static const CsVector *
evaluate_fallback(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	CsCall			*call = (CsCall *) expr;
	const CsVector **vectors =
		cs_arena_alloc(&batch->scratch->arena, call->nargs * sizeof(CsVector *));

	for (int a = 0; a < call->nargs; a++)
		vectors[a] = cs_expr_evaluate(call->args[a], batch, rows);
	return fall_back(call, batch, vectors, rows);
}

/* Add an argument to a list, and return the Var that stands for it. */
static Node *
extract_argument(Node *node, List **args)
{
	*args = lappend(*args, node);
	return (Node *) makeVar(OUTER_VAR, list_length(*args), exprType(node), exprTypmod(node),
							exprCollation(node), 0);
}

static Node *
extract_vars(Node *node, void *args)
{
	if (node == NULL)
		return NULL;
	if (!IsA(node, Var))
		return expression_tree_mutator(node, extract_vars, args);
	for (int i = 0; i < list_length(*(List **) args); i++)
		if (equal(node, list_nth(*(List **) args, i)))
			return (Node *) makeVar(OUTER_VAR, i + 1, exprType(node), exprTypmod(node),
									exprCollation(node), 0);
	return extract_argument(node, args);
}

/*
 * Split a node that always evaluates all its operands into those and the rest.
 * Literals stay in place too, because functions may look for them.
 */
static List *
extract_operands(List *operands, List **args)
{
	List	 *rest = NIL;
	ListCell *cell;

	foreach(cell, operands)
	{
		Node *var = extract_argument(lfirst(cell), args);

		rest = lappend(rest, IsA(lfirst(cell), Const) ? lfirst(cell) : var);
	}
	return rest;
}

static bool
fit_lanes(List *operands)
{
	ListCell *cell;

	foreach(cell, operands)
		if (!cs_expr_fits_lanes(lfirst(cell)))
			return false;
	return true;
}

#define FLAT_COPY(type, node) ((type *) memcpy(palloc(sizeof(type)), node, sizeof(type)))

/* Set the call's fallback and collation.  Returns its arguments, and the function if it is a plain call. */
static List *
split(CsCall *call, Expr *expr, Oid *function)
{
	List *args = NIL;

	if (IsA(expr, FuncExpr) && fit_lanes(((FuncExpr *) expr)->args))
	{
		FuncExpr *copy = FLAT_COPY(FuncExpr, expr);

		copy->args = extract_operands(copy->args, &args);
		call->fallback = (Expr *) copy;
		*function = copy->funcid;
	}
	else if ((IsA(expr, OpExpr) || IsA(expr, DistinctExpr)) && fit_lanes(((OpExpr *) expr)->args))
	{
		OpExpr *copy = FLAT_COPY(OpExpr, expr);

		copy->args = extract_operands(copy->args, &args);
		call->fallback = (Expr *) copy;
		*function = IsA(expr, OpExpr) ? copy->opfuncid : InvalidOid;
	}
	else if (IsA(expr, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *copy = FLAT_COPY(ScalarArrayOpExpr, expr);

		copy->args = extract_operands(copy->args, &args);
		call->fallback = (Expr *) copy;
	}
	else if (IsA(expr, CoerceViaIO) && cs_expr_fits_lanes((Node *) ((CoerceViaIO *) expr)->arg))
	{
		CoerceViaIO *copy = FLAT_COPY(CoerceViaIO, expr);

		copy->arg = (Expr *) extract_argument((Node *) copy->arg, &args);
		if (copy->resulttype == TEXTOID || copy->resulttype == VARCHAROID)
			getTypeOutputInfo(exprType((Node *) copy->arg), function, &(bool){false});
		call->fallback = (Expr *) copy;
	}
	else
		call->fallback = (Expr *) extract_vars((Node *) expr, &args);
	call->collation = exprInputCollation((Node *) expr);
	return args;
}

Oid
cs_call_function(Node *expr, List **args)
{
	Oid function = IsA(expr, OpExpr)   ? ((OpExpr *) expr)->opfuncid :
				   IsA(expr, FuncExpr) ? ((FuncExpr *) expr)->funcid :
										 InvalidOid;

	if (OidIsValid(function))
		*args = IsA(expr, OpExpr) ? ((OpExpr *) expr)->args : ((FuncExpr *) expr)->args;
	return function;
}

bool
cs_call_is_allowed(Oid function)
{
	return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
}

static const CsKernel *
find_in(const CsKernel *kernel, Oid function)
{
	for (; OidIsValid(kernel->function); kernel++)
		if (kernel->function == function)
			return kernel;
	return NULL;
}

bool
cs_call_matches_patterns(Oid function)
{
	return find_in(cs_like_kernels, function) != NULL ||
		   find_in(cs_regex_kernels, function) != NULL;
}

static const CsKernel *
find_kernel(CsCall *call, Expr *expr, Oid function)
{
	if (!OidIsValid(function) || function >= FirstGenbkiObjectId || !cs_call_is_allowed(function))
		return NULL;
	for (int f = 0; f < lengthof(families); f++)
		if (find_in(families[f], function) != NULL)
			return find_in(families[f], function);
	return IsA(expr, OpExpr) ? cs_compare_kernel(call, ((OpExpr *) expr)->opno) : NULL;
}

/* Has it more digits than a decimal may hold, which a rounder would spare it? */
static bool
has_many_digits(Node *node)
{
	Oid function = cs_call_function(node, &(List *){NIL});

	return (function == F_NUMERIC_DIV || function == F_NUMERIC_FLOAT8 ||
			function == F_NUMERIC_FLOAT4) &&
		   contain_var_clause(node);
}

/* Stacking arrays counts as leakproof, but fails if their dimensions differ. */
static bool
stacks_arrays(Node *node, void *context)
{
	return node != NULL && ((IsA(node, ArrayExpr) && ((ArrayExpr *) node)->multidims) ||
							expression_tree_walker(node, stacks_arrays, context));
}

static CsExpr *
compile_call(CsCompiler *compiler, Expr *expr, CsCall *rounder, bool infallible)
{
	CsCall *call = cs_expr_create(sizeof(CsCall), exprType((Node *) expr));
	Oid		function = InvalidOid;
	List   *args = split(call, expr, &function);
	bool	has_code;

	call->compiler = compiler;
	call->source = expr;
	call->rounder = rounder;
	call->kernel = find_kernel(call, expr, function);
	call->nargs = list_length(args);
	call->args = palloc(call->nargs * sizeof(CsExpr *));
	call->argtypes = palloc(call->nargs * sizeof(Oid));
	for (int a = 0; a < call->nargs; a++)
	{
		Expr *arg = list_nth(args, a);

		check_stack_depth();
		call->args[a] = cs_kernel_rounds(call->kernel) && has_many_digits((Node *) arg) ?
							compile_call(compiler, arg, call, false) :
							cs_expr_compile(compiler, arg);
		call->argtypes[a] = exprType((Node *) arg);
	}
	has_code =
		call->kernel != NULL && (call->kernel->compute != NULL || call->kernel->test != NULL);
	call->infallible |= infallible || !(contain_leaked_vars((Node *) call->fallback) ||
										stacks_arrays((Node *) call->fallback, NULL));

	if (call->kernel == NULL)
	{
		/* The right to run a function is checked when the query starts, whatever rows it has. */
		call->fallback_state = ExecInitExpr(call->fallback, NULL);
		call->expr.evaluate = evaluate_fallback;
		report_fallback(call);
	}
	else if (call->kernel->test != NULL)
		call->expr.test = test_kernel;
	else
		call->expr.evaluate = evaluate_kernel;
	return cs_memo_wrap(call, expr, !has_code);
}

CsExpr *
cs_call_compile(CsCompiler *compiler, Expr *expr)
{
	return compile_call(compiler, cs_like_simplify(expr), NULL, false);
}

CsExpr *
cs_call_compile_trusted(CsCompiler *compiler, Expr *expr, bool infallible)
{
	return compile_call(compiler, expr, NULL, infallible);
}
