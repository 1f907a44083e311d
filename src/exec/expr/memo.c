/*
 * memo.c
 *		Evaluate a function once for each distinct value.
 *
 * The key is a dictionary code, a by-value Datum or a decimal; or, for a
 * function such as date_trunc('month', ...), the day that the value lies
 * in.  A call on a memo's result joins its body, so a chain of calls costs
 * one lookup.  A costly call on a few columns is keyed by their combination.
 * The text of a path of a nested column counts as a column.  Only the values in use are ever evaluated.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/cache.h"
#include "exec/batch/combination.h"
#include "exec/batch/interner.h"
#include "exec/batch/lanes.h"
#include "exec/batch/sweep.h"
#include "exec/expr/lazy.h"
#include "exec/expr/memo.h"
#include "exec/expr/question.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "storage/type.h"

#define MAX_RESULTS_NBYTES (2 * 1024 * 1024)

/* The texts of paths, and any columns beside them, that a body has operands for. */
typedef struct Leaves
{
	CsBatch	  batch; /* of their values */
	CsBatch	 *outer;
	int		  count;
	Expr	 *sources[CS_COMBINATION_MAX_NCOLUMNS];
	CsExpr	 *exprs[CS_COMBINATION_MAX_NCOLUMNS];
	CsOperand operands[CS_COMBINATION_MAX_NCOLUMNS];
	Var		 *vars[CS_COMBINATION_MAX_NCOLUMNS];
	int		  npaths;
	int		  nuses;
	bool	  has_choice;
} Leaves;

typedef struct Memo
{
	CsExpr		  expr;
	CsExpr		 *input; /* or NULL for a combination */
	CsCombination combination;
	CsExpr		 *body;	  /* over a batch whose every column is the input, if there is one */
	CsCall		 *first;  /* the innermost call of the body, if that is a chain */
	Leaves		 *leaves; /* or NULL */
	CsCompiler	 *compiler;
	bool		  slow;
	uint64		  generation;

	CsBatch			batch;
	const CsVector *column;
	CsCache			cache;
	CsSweep			sweep;
	bool			may_sweep; /* can the body refuse whatever might fail? */

	/* If the keys are classes: this batch's values, their classes and their rows. */
	bool		 is_coarse;
	const int64 *members;
	const int64 *classes;
	CsRows		 member_rows;

	/* Results are lanes, decimals of one scale, or else codes of an interner. */
	CsForm	   form;
	int		   scale; /* -1 until known */
	CsInterner results;
	int64	   min;
	int64	   max;
} Memo;

static const CsVector *
load_input(CsBatch *batch, int column)
{
	Memo *memo = batch->owner;

	if (memo->input != NULL)
		return memo->column;
	return cs_combination_unpack(&memo->combination, batch->scratch, column, memo->column,
								 batch->nrows);
}

static const CsVector *
load_leaf(CsBatch *batch, int column)
{
	Leaves *leaves = (Leaves *) batch;

	return cs_expr_evaluate(leaves->exprs[column], leaves->outer, &batch->active);
}

static const CsVector *
evaluate_body_on(Memo *memo, CsBatch *batch, const CsMask *rows)
{
	for (int i = 0; memo->leaves != NULL && i < memo->leaves->count; i++)
		memo->leaves->operands[i].vector = cs_batch_column(batch, i);
	return cs_expr_evaluate(memo->body, batch, rows);
}

static const CsVector *
evaluate_body(Memo *memo, const CsVector *input, const CsMask *rows, int nrows)
{
	cs_batch_begin(&memo->batch, nrows);
	memo->column = input;
	return evaluate_body_on(memo, &memo->batch, rows);
}

static void
forget_answers(Memo *memo)
{
	cs_cache_clear(&memo->cache);
	cs_sweep_abandon(&memo->sweep);
}

/* Turn results into the memo's form.  False if that form had to change. */
static bool
encode_results(Memo *memo, const CsVector *vector, const CsRows *rows, int64 *answers)
{
	CsScratch *scratch = memo->batch.scratch;
	CsRows	   present = cs_rows_without(scratch, rows, vector->nulls);
	CsVector   lanes = *vector;

	if (present.count == 0)
		return true;
	if (memo->form == CS_FORM_DICT)
	{
		cs_interner_add(&memo->results, scratch, cs_vector_datums(scratch, vector, &present),
						&present, answers);
		return true;
	}
	if (memo->form == CS_FORM_DECIMAL)
	{
		if (!cs_vector_decimals(scratch, vector, present.mask, rows->nlanes, &lanes) ||
			lanes.dscales != NULL || (memo->scale >= 0 && lanes.scale != memo->scale))
		{
			memo->form = CS_FORM_DICT;
			forget_answers(memo);
			return false;
		}
		memo->scale = lanes.scale;
	}
	lanes = cs_vector_bounded(&lanes, present.mask, true);
	memo->min = Min(memo->min, lanes.min);
	memo->max = Max(memo->max, lanes.max);
	cs_lanes_blend(answers, CS_LANES(&lanes), present.mask);
	return true;
}

/* A value of each class.  Keys mostly come in the order of their rows. */
static const Datum *
find_members(Memo *memo, const CsVector *keys, const CsRows *rows)
{
	int64		 *members = cs_scratch_lanes(memo->batch.scratch, rows->nlanes);
	const uint16 *list = memo->member_rows.list;
	int			  next = 0;

	for (int i = 0; i < rows->count; i++)
	{
		while (memo->classes[list[next]] != CS_LANES(keys)[rows->list[i]])
			next = next + 1 < memo->member_rows.count ? next + 1 : 0;
		members[rows->list[i]] = memo->members[list[next]];
	}
	return (Datum *) members;
}

static bool
resolve(void *argument, const CsVector *keys, const CsRows *rows, int64 *answers, CsMask *nulls)
{
	Memo		   *memo = argument;
	CsScratch	   *scratch = memo->batch.scratch;
	CsVector		input = *keys;
	const CsVector *vector;

	/* A chain uses its input once, and may not need it decoded. */
	if (keys->form == CS_FORM_DICT && memo->first == NULL)
		input = (CsVector){.values = cs_vector_datums(scratch, keys, rows)};
	else if (memo->is_coarse)
		input = (CsVector){.values = find_members(memo, keys, rows)};
	vector = evaluate_body(memo, &input, rows->mask, rows->nlanes);
	if (vector->nulls != NULL)
	{
		*nulls = *vector->nulls;
		cs_mask_and(nulls, rows->mask);
	}
	return !scratch->refused && encode_results(memo, vector, rows, answers);
}

/* The body need not be strict, so one null row is evaluated on behalf of all. */
static bool
answer_nulls(Memo *memo, const CsVector *input, const CsMask *null_rows, int nrows, int64 *answers,
			 CsMask *nulls)
{
	CsMask			one = {0};
	CsRows			rows;
	const CsVector *vector;
	int				word = 0;

	while (null_rows->words[word] == 0)
		word++;
	one.words[word] = null_rows->words[word] & -null_rows->words[word];
	rows = cs_rows_of(memo->batch.scratch, &one, nrows);
	vector = evaluate_body(memo, input, &one, nrows);
	if (vector->nulls != NULL && cs_mask_test(vector->nulls, rows.list[0]))
	{
		cs_mask_or(nulls, null_rows);
		return true;
	}
	if (!encode_results(memo, vector, &rows, answers))
		return false;
	cs_mask_foreach(row, null_rows)
		answers[row] = answers[rows.list[0]];
	return true;
}

/* Choose the keys to look up.  False if the body had better see the input itself. */
static bool
choose_keys(Memo *memo, const CsVector *input, const CsRows *present, CsVector *keys)
{
	const CsKernel *kernel = memo->first ? memo->first->kernel : NULL;

	*keys = *input;
	if (input->form == CS_FORM_DICT)
		return cs_lazy_of(input) == NULL;
	if (present->count == 0 || cs_cache_is_futile(&memo->cache))
		return false;
	if (input->form == CS_FORM_DECIMAL)
		return memo->slow && input->dscales == NULL;
	if (!cs_type_is_by_value(memo->input->type))
		return false;
	if (kernel != NULL && kernel->coarsen != NULL)
	{
		CsArguments args = {memo->batch.scratch, present->nlanes, *present->mask, {input}};
		bool		is_coarse = kernel->coarsen(memo->first, &args, keys);

		if (is_coarse != memo->is_coarse)
			forget_answers(memo);
		memo->is_coarse = is_coarse;
		memo->members = CS_LANES(input);
		memo->classes = CS_LANES(keys);
		memo->member_rows = *present;
		if (is_coarse)
			return true;
		*keys = *input;
	}
	return memo->slow;
}

static bool
look_up(Memo *memo, const CsVector *keys, const CsRows *present, int64 *answers, CsMask *nulls)
{
	CsScratch *scratch = memo->batch.scratch;

	return (keys->form == CS_FORM_DICT && memo->may_sweep &&
			cs_sweep_lookup(&memo->sweep, scratch, keys, present, answers, nulls)) ||
		   cs_cache_lookup(&memo->cache, scratch, keys, present, answers, nulls);
}

static void
release(void *memo)
{
	cs_cache_release(&((Memo *) memo)->cache);
	cs_sweep_release(&((Memo *) memo)->sweep);
	cs_interner_release(&((Memo *) memo)->results);
}

static void
forget(Memo *memo)
{
	CsType type = memo->expr.type;

	if (memo->generation == 0)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(memo->compiler->context);

		memo->form = cs_type_is_by_value(type)	  ? CS_FORM_DATUM :
					 type.kind == CS_KIND_NUMERIC ? CS_FORM_DECIMAL :
													CS_FORM_DICT;
		cs_interner_init(&memo->results, cs_equality_create(type, InvalidOid, InvalidOid));
		MemoryContextSwitchTo(caller_context);
	}
	memo->generation = memo->compiler->generation;
	memo->scale = -1;
	memo->min = PG_INT64_MAX;
	memo->max = PG_INT64_MIN;
	forget_answers(memo);
	cs_interner_reset(&memo->results);
}

/* Answer the rows, of which those that are not present have a null input. */
static const CsVector *
answer(Memo *memo, CsBatch *batch, const CsVector *input, const CsVector *keys, const CsMask *rows,
	   const CsRows *present)
{
	CsExpr	  *expr = &memo->expr;
	CsScratch *scratch = batch->scratch;
	CsMask	   null_rows = *rows;
	CsMask	   nulls;
	CsVector   result;
	int64	  *answers;

	cs_mask_remove(&null_rows, present->mask);

	/* This goes round again only when the results change their form. */
	answers = cs_scratch_lanes(scratch, batch->nrows);
	do
	{
		if (scratch->refused)
			return cs_expr_nulls(expr, batch);
		cs_mask_clear(&nulls);
	} while (!look_up(memo, keys, present, answers, &nulls) ||
			 (!cs_mask_is_empty(&null_rows) &&
			  !answer_nulls(memo, input, &null_rows, batch->nrows, answers, &nulls)));

	if (memo->form == CS_FORM_DICT)
		result = cs_interner_vector(&memo->results, scratch, answers, batch->nrows);
	else
		result =
			(CsVector){.form = memo->form,
					   .values = (Datum *) answers,
					   .scale = Max(memo->scale, 0),
					   .min = memo->min,
					   .max = memo->max,
					   .has_bounds = memo->min <= memo->max && (memo->form == CS_FORM_DECIMAL ||
																expr->type.kind == CS_KIND_INT)};
	result.nulls = cs_scratch_nulls(scratch, &nulls);
	return cs_scratch_vector(scratch, &result);
}

/* Each row of a lazy vector has a code of its own. */
static bool
has_lazy_column(const CsCombination *combination, CsBatch *batch)
{
	for (int i = 0; i < combination->ncolumns; i++)
		if (cs_lazy_of(cs_batch_column(batch, combination->columns[i])) != NULL)
			return true;
	return false;
}

static const CsVector *
evaluate_combination(Memo *memo, CsBatch *batch, const CsMask *rows)
{
	CsRows	 present = cs_rows_of(batch->scratch, rows, batch->nrows);
	CsVector keys;
	bool	 changed = false;
	bool	 packed = !cs_cache_is_futile(&memo->cache) &&
				  !has_lazy_column(&memo->combination, batch) &&
				  cs_combination_pack(&memo->combination, batch, &present, &changed, &keys);

	if (changed)
		forget_answers(memo);
	return packed ? answer(memo, batch, NULL, &keys, rows, &present) :
					evaluate_body_on(memo, batch, rows);
}

static const CsVector *
evaluate_memo(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	Memo		   *memo = (Memo *) expr;
	CsMask			present_mask = *rows;
	const CsVector *input;
	CsRows			present;
	CsVector		keys;

	memo->batch.scratch = batch->scratch;
	if (memo->generation != memo->compiler->generation ||
		cs_interner_nbytes(&memo->results) > MAX_RESULTS_NBYTES)
		forget(memo);
	if (memo->input == NULL && memo->leaves != NULL)
	{
		memo->leaves->outer = batch;
		batch = &memo->leaves->batch;
		batch->scratch = memo->batch.scratch;
		cs_batch_begin(batch, memo->leaves->outer->nrows);
		batch->active = *rows;
	}
	if (memo->input == NULL)
		return evaluate_combination(memo, batch, rows);
	input = cs_expr_evaluate(memo->input, batch, rows);
	cs_mask_remove(&present_mask, input->nulls);
	present = cs_rows_of(batch->scratch, &present_mask, batch->nrows);
	if (!choose_keys(memo, input, &present, &keys))
		return evaluate_body(memo, input, rows, batch->nrows);
	return answer(memo, batch, input, &keys, rows, &present);
}

static bool
has_dictionaries(CsType type)
{
	return !cs_type_is_by_value(type) && type.kind != CS_KIND_NUMERIC;
}

static Memo *
create(CsCompiler *compiler, CsExpr *input, int ncolumns)
{
	Memo *memo = palloc0(sizeof(Memo));

	memo->expr.evaluate = evaluate_memo;
	memo->compiler = compiler;
	memo->input = input;
	cs_batch_init(&memo->batch, ncolumns, NULL, load_input, memo);
	cs_cache_init(&memo->cache, resolve, memo);
	cs_sweep_init(&memo->sweep, resolve, memo);
	memo->may_sweep = true;
	cs_compiler_on_release(compiler, release, memo);
	return memo;
}

/* Where the input may prove not worth remembering, a slow call had better go by the results. */
static bool
may_join(const Memo *memo, bool slow)
{
	return !slow ||
		   (memo->input != NULL && (memo->slow || !cs_type_is_by_value(memo->input->type)));
}

static bool
add_columns(Node *node, CsCombination *combination)
{
	Var	  *var = (Var *) node;
	CsType type;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, add_columns, combination);
	for (int i = 0; i < combination->ncolumns; i++)
		if (var->varno != CS_OPERAND_VARNO && combination->columns[i] == var->varattno - 1)
			return false;
	type = cs_type_of(var->vartype);
	if (var->varno == CS_OPERAND_VARNO || combination->ncolumns == CS_COMBINATION_MAX_NCOLUMNS ||
		(type.kind != CS_KIND_INT && !has_dictionaries(type)))
		return true;
	combination->columns[combination->ncolumns++] = var->varattno - 1;
	return false;
}

/* A call that has several varying arguments is costly if it is slow or builds strings. */
static CsExpr *
wrap_combination(CsCall *call, Expr *expr, bool slow)
{
	CsCombination combination = {0};
	int			  ncolumns = 0;
	Memo		 *memo;

	if (!(slow || call->expr.type.kind == CS_KIND_BYTES) || call->compiler->within_memo ||
		add_columns((Node *) expr, &combination))
		return &call->expr;
	for (int i = 0; i < combination.ncolumns; i++)
		ncolumns = Max(ncolumns, combination.columns[i] + 1);
	memo = create(call->compiler, NULL, ncolumns);
	memo->combination = combination;
	memo->body = &call->expr;
	memo->expr.type = call->expr.type;
	memo->slow = true;
	return &memo->expr;
}

CsExpr *
cs_memo_wrap(CsCall *call, Expr *expr, bool slow)
{
	CsExpr **varying = NULL;
	Memo	*memo;

	for (int a = 0; a < call->nargs; a++)
	{
		if (cs_expr_is_constant(call->args[a]))
			continue;
		if (varying != NULL)
			return wrap_combination(call, expr, slow);
		varying = &call->args[a];
	}
	Assert(varying != NULL);

	if ((*varying)->evaluate == evaluate_memo && may_join((Memo *) *varying, slow))
	{
		memo = (Memo *) *varying;
		*varying = memo->body;
	}
	else if (slow || call->kernel->coarsen != NULL || has_dictionaries((*varying)->type))
	{
		memo = create(call->compiler, *varying, 1);
		memo->first = call;
		*varying = cs_expr_column(memo->input->type, 0);
	}
	else
		return &call->expr;

	memo->body = &call->expr;
	memo->expr.type = call->expr.type;
	memo->slow |= slow;
	return &memo->expr;
}

typedef struct Uses
{
	Var *var;
	bool is_chain; /* is the Var used once, and only through calls? */
} Uses;

static bool
is_choice(const Node *node)
{
	return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, MinMaxExpr) ||
		   IsA(node, NullIfExpr);
}

static bool
uses_other_vars(Node *node, Uses *uses)
{
	if (node == NULL)
		return false;
	if (!IsA(node, Var))
	{
		uses->is_chain &= !is_choice(node);
		return expression_tree_walker(node, uses_other_vars, uses);
	}
	if (uses->var == NULL)
	{
		uses->var = (Var *) node;
		return uses->var->varno == CS_OPERAND_VARNO;
	}
	uses->is_chain = false;
	return ((Var *) node)->varno != uses->var->varno ||
		   ((Var *) node)->varattno != uses->var->varattno;
}

/* Is it a condition of a simple CASE? */
static bool
compares_operand(Node *node)
{
	return IsA(node, OpExpr) &&
		   IsA(strip_implicit_coercions(linitial(((OpExpr *) node)->args)), CaseTestExpr);
}

/* A part without Vars is computed even when cautious, and might fail in a branch that no row takes. */
static bool
has_computed_constant(Node *node, void *context)
{
	if (node == NULL || IsA(node, Const) || IsA(strip_implicit_coercions(node), CaseTestExpr) ||
		(IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN))
		return false;
	if (!IsA(node, List) && !IsA(node, CaseWhen) && !contain_var_clause(node) &&
		!compares_operand(node))
		return true;
	return expression_tree_walker(node, has_computed_constant, context);
}

static int
find_leaf(const Leaves *leaves, const Node *node)
{
	int i = 0;

	while (i < leaves->count && !equal(node, leaves->sources[i]))
		i++;
	return i;
}

/* Giving up at one keeps a long chain of operators from being searched at each of its links. */
static bool
is_document(const Node *node)
{
	return node != NULL &&
		   (IsA(node, OpExpr) || IsA(node, FuncExpr) || IsA(node, SubscriptingRef)) &&
		   exprType(node) == JSONBOID;
}

/* True if there are too many, or some other part of a nested column is used. */
static bool
add_leaves(Node *node, Leaves *leaves)
{
	CsReading reading;
	bool	  is_path = node != NULL && cs_reading_of(node, &reading);
	CsType	  type;

	if (node == NULL || (!is_path && !IsA(node, Var)))
	{
		leaves->has_choice |= node != NULL && is_choice(node);
		return is_document(node) || expression_tree_walker(node, add_leaves, leaves);
	}
	type = cs_type_of(exprType(node));
	if (is_path ? cs_reading_may_fail(&reading) || cs_plain_use_of(node) == NULL :
				  ((Var *) node)->varno == CS_OPERAND_VARNO)
		return true;
	if (type.kind != CS_KIND_INT && TypeCategory(exprType(node)) != TYPCATEGORY_STRING)
		return true;
	leaves->nuses++;
	if (find_leaf(leaves, node) < leaves->count)
		return false;
	if (leaves->count == CS_COMBINATION_MAX_NCOLUMNS)
		return true;
	leaves->npaths += is_path;
	leaves->sources[leaves->count++] = (Expr *) node;
	return false;
}

static Node *
replace_leaves(Node *node, Leaves *leaves)
{
	return node != NULL && find_leaf(leaves, node) < leaves->count ?
			   (Node *) leaves->vars[find_leaf(leaves, node)] :
			   expression_tree_mutator(node, replace_leaves, leaves);
}

/* NULL unless the expression would be remembered if its paths were columns.  Sets *body. */
static Memo *
create_over_paths(CsCompiler *compiler, Expr *expr, Expr **body)
{
	Leaves	found = {0};
	Leaves *leaves;
	Memo   *memo;

	if (add_leaves((Node *) expr, &found) || found.npaths == 0)
		return NULL;
	if (found.count == 1 ? (found.nuses == 1 && !found.has_choice) ||
							   !has_dictionaries(cs_type_of(exprType((Node *) found.sources[0]))) :
						   cs_type_of(exprType((Node *) expr)).kind != CS_KIND_BYTES)
		return NULL;
	leaves = memcpy(palloc(sizeof(Leaves)), &found, sizeof(Leaves));
	for (int i = 0; i < leaves->count; i++)
	{
		leaves->exprs[i] = cs_expr_compile(compiler, leaves->sources[i]);
		leaves->vars[i] =
			cs_compiler_add_operand(compiler, &leaves->operands[i], leaves->sources[i]);
	}
	cs_batch_init(&leaves->batch, leaves->count, NULL, load_leaf, NULL);
	memo = create(compiler, leaves->count == 1 ? leaves->exprs[0] : NULL, leaves->count);
	memo->leaves = leaves;
	memo->slow = leaves->count > 1;
	memo->combination = (CsCombination){leaves->count, {0, 1, 2}};
	*body = (Expr *) replace_leaves((Node *) expr, leaves);
	return memo;
}

static bool
has_reading(Node *node, void *context)
{
	return node != NULL && (cs_reading_of(node, &(CsReading){0}) ||
							expression_tree_walker(node, has_reading, context));
}

CsExpr *
cs_memo_compile(CsCompiler *compiler, Expr *expr)
{
	Uses  uses = {.is_chain = true};
	Expr *body = expr;
	Memo *memo;

	if (compiler->within_memo)
		return NULL;
	if ((memo = create_over_paths(compiler, expr, &body)) == NULL)
	{
		if (uses_other_vars((Node *) expr, &uses) || uses.is_chain ||
			!has_dictionaries(cs_type_of(uses.var->vartype)) || has_reading((Node *) expr, NULL))
			return NULL;
		memo = create(compiler, cs_expr_compile(compiler, (Expr *) uses.var), uses.var->varattno);
	}
	memo->may_sweep = !has_computed_constant((Node *) expr, NULL);
	compiler->within_memo = true;
	memo->body = cs_expr_compile(compiler, body);
	compiler->within_memo = false;
	memo->expr.type = memo->body->type;
	return &memo->expr;
}
