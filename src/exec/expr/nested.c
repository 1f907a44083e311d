/*
 * nested.c
 *		Follow paths through the chunks of a shredded column, and ask questions of them.
 *
 * A step to a member or field reads nothing: it only names another chunk.  Rows that
 * the chunks cannot answer, and inputs that are not lazy, go to the general form of
 * the expression.  That is compiled when first needed, and raises whatever errors there are.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "exec/expr/check.h"
#include "exec/expr/nested.h"
#include "exec/expr/question.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/jsonb.h"
#include "utils/memutils.h"

typedef struct Nested
{
	CsExpr		expr;
	CsCompiler *compiler;
	Expr	   *source;
	Expr	   *input_source;
	CsExpr	   *input;
	bool		infallible;
	CsExpr	   *general; /* over the operand in place of the input */
	CsOperand	operand;
} Nested;

typedef struct Reader
{
	Nested	   nested;
	CsReading  reading;
	CsRoute	  *route;
	CsPlace	   place; /* for chunks of elements, whose rows are chosen here */
	CsSpelling spelling;
} Reader;

typedef struct Asker
{
	Nested		  nested;
	CsQuestion	  question;
	CsExpr		 *operand;
	uint64		  generation;
	MemoryContext context;
	CsPattern	 *patterns[2]; /* for true and for false */
	CsBinding	  bindings[2];
} Asker;

typedef struct Replacement
{
	Expr *input;
	Var	 *operand;
} Replacement;

static const CsVector *evaluate_loosely(CsExpr *expr, CsBatch *batch, const CsMask *rows);

static Node *
replace_input(Node *node, Replacement *replacement)
{
	return node == (Node *) replacement->input ?
			   (Node *) replacement->operand :
			   expression_tree_mutator(node, replace_input, replacement);
}

/* The general form, ready to be evaluated on an input. */
static CsExpr *
general(Nested *node, CsBatch *batch, const CsVector *input, const CsMask *rows)
{
	if (node->general == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(node->compiler->context);
		Replacement	  replacement = {
			  node->input_source,
			  cs_compiler_add_operand(node->compiler, &node->operand, node->input_source)};

		node->general = cs_call_compile_trusted(
			node->compiler, (Expr *) replace_input((Node *) node->source, &replacement),
			node->infallible);
		MemoryContextSwitchTo(caller_context);
	}
	node->operand.vector = cs_lazy_settle(batch, input, rows);
	return node->general;
}

static const CsVector *
evaluate_generally(Nested *node, CsBatch *batch, const CsVector *input, const CsMask *rows)
{
	return cs_expr_evaluate(general(node, batch, input, rows), batch, rows);
}

static bool
is_shredded(const CsVector *vector)
{
	const CsLazy *lazy = cs_lazy_of(vector);

	return lazy != NULL && lazy->is_shredded;
}

/* One element of each row's array, which may not have it.  NULL if no row does. */
static const CsVector *
take_element(Reader *reader, CsBatch *batch, const CsVector *arrays, const CsMask *rows,
			 int32 index)
{
	const CsLazy *lazy = cs_lazy_of(arrays);
	CsTablet	 *tablet = cs_lazy_tablet(lazy);
	CsScratch	 *scratch = batch->scratch;
	uint32		 *codes = cs_scratch_array(scratch, batch->nrows, sizeof(uint32));
	uint32		 *positions = cs_scratch_array(scratch, CS_VECTOR_NROWS, sizeof(uint32));
	CsFrame		 *frame = cs_arena_alloc(&scratch->arena, sizeof(CsFrame));
	uint32		  by_lane[CS_VECTOR_NROWS];
	CsMask		  lanes = {0};
	CsMask		  nulls;
	CsMask		  present = *rows;
	CsMask		  found = {0};
	CsRows		  list;
	uint32		  firsts[CS_VECTOR_NROWS];
	uint32		  ends[CS_VECTOR_NROWS];
	CsVector	 *result;

	cs_lazy_filter(arrays, cs_nested_child(tablet, lazy->chunk, CS_BRANCH_LENGTHS),
				   cs_tags_predicate(CS_TAGS_ANY), &present);
	list = cs_rows_of(scratch, &present, batch->nrows);
	cs_lazy_extents(arrays, &reader->place, &list, firsts, ends);
	for (int i = 0; i < list.count; i++)
	{
		int	  row = list.list[i];
		int64 position = (int64) (index < 0 ? ends[i] : firsts[i]) + index;

		if (position < firsts[i] || position >= ends[i])
			continue;
		cs_mask_set(&found, row);
		cs_mask_set(&lanes, arrays->codes[row]);
		by_lane[arrays->codes[row]] = position;
	}

	/* Several rows may share a lane, in any order. */
	*frame = (CsFrame){&reader->place, scratch, cs_dict_next_serial(), .positions = positions};
	cs_mask_foreach(lane, &lanes)
	{
		positions[frame->nlanes] = by_lane[lane];
		by_lane[lane] = frame->nlanes++;
	}
	memset(codes, 0, batch->nrows * sizeof(uint32));
	cs_mask_foreach(row, &found)
		codes[row] = by_lane[arrays->codes[row]];
	cs_mask_fill(&nulls, batch->nrows);
	cs_mask_remove(&nulls, &found);
	result = cs_lazy_create(scratch, frame,
							cs_nested_child(tablet, lazy->chunk, CS_BRANCH_ELEMENTS), codes);
	result->nulls = cs_scratch_nulls(scratch, &nulls);
	return frame->nlanes > 0 ? result : NULL;
}

static bool
any_has(const CsVector *vector, int chunk, CsPredicate *predicate, const CsMask *rows)
{
	CsMask found = *rows;

	if (chunk != CS_NO_CHUNK)
		cs_lazy_filter(vector, chunk, predicate, &found);
	return chunk != CS_NO_CHUNK && !cs_mask_is_empty(&found);
}

static bool
any_is(const CsVector *vector, int tags, const CsMask *rows)
{
	CsMask found = *rows;

	cs_nested_keep(vector, tags, &found);
	return !cs_mask_is_empty(&found);
}

/*
 * Move *vector on by one step, or set it to NULL if no row has such a value.  If no one
 * chunk has the values, returns false with *vector set to what they must be taken from.
 */
static bool
take_step(Reader *reader, CsBatch *batch, const CsVector **vector, const CsMask *rows,
		  const CsStep *step)
{
	const CsVector *from = *vector;
	CsTablet	   *tablet = cs_lazy_tablet(cs_lazy_of(from));
	int				chunk = cs_lazy_of(from)->chunk;
	CsAccess		access = reader->route->access;
	int				child = CS_NO_CHUNK;

	if (access == CS_ACCESS_FIELD)
		child = cs_nested_field(tablet, chunk, step->index);
	else if (access == CS_ACCESS_ELEMENT)
	{
		if (any_has(from, cs_nested_child(tablet, chunk, CS_BRANCH_HEADERS),
					cs_tags_predicate(CS_TAGS_ANY), rows))
			return false;
		*vector = take_element(reader, batch, from, rows, step->index);
		return true;
	}
	else if (access == CS_ACCESS_INDEX && (step->index == 0 || step->index == -1) &&
			 any_is(from, CS_TAGS_BUT(CS_TAGS_CONTAINER), rows))
		return false;
	else if (step->has_index && any_is(from, CS_TAGS(ARRAY), rows))
	{
		if ((step->key != 0 && any_is(from, CS_TAGS(OBJECT), rows)) ||
			cs_nested_child(tablet, chunk, CS_BRANCH_ELEMENTS) == CS_NO_CHUNK)
			return false;
		*vector = take_element(reader, batch, from, rows, step->index);
		return true;
	}
	else if (step->key != 0)
	{
		int rest = cs_nested_child(tablet, chunk, CS_BRANCH_REST);

		child = cs_nested_member(tablet, chunk, cs_slice_of(cs_json_string_type, step->key));
		if (child == CS_NO_CHUNK && any_has(from, rest, cs_tags_predicate(CS_TAGS_ANY), rows))
		{
			*vector = cs_lazy_move(batch->scratch, from, rest);
			return false;
		}
	}
	*vector = child != CS_NO_CHUNK ? cs_lazy_move(batch->scratch, from, child) : NULL;
	return true;
}

/* What #> or #>> gives for the steps from one on. */
static const CsVector *
finish_path(Reader *reader, CsBatch *batch, const CsVector *vector, const CsMask *mask, int first)
{
	CsScratch	 *scratch = batch->scratch;
	int			  nnames = reader->route->nsteps - first;
	Datum		 *names = cs_arena_alloc(&scratch->arena, nnames * sizeof(Datum));
	Datum		 *results = (Datum *) cs_scratch_lanes(scratch, batch->nrows);
	CsRows		  rows = cs_rows_of(scratch, mask, batch->nrows);
	const Datum	 *values;
	CsMask		  nulls;
	MemoryContext caller_context;

	for (int i = 0; i < nnames; i++)
		names[i] = reader->route->steps[first + i].key;
	vector = cs_lazy_settle(batch, vector, mask);
	values = cs_vector_datums(scratch, vector, &rows);
	rows = cs_rows_without(scratch, &rows, vector->nulls);
	cs_mask_fill(&nulls, batch->nrows);
	caller_context = MemoryContextSwitchTo(scratch->context);
	cs_mask_foreach(row, rows.mask)
	{
		bool isnull;

		results[row] = jsonb_get_element(DatumGetJsonbP(values[row]), names, nnames, &isnull,
										 reader->reading.ending == CS_END_TEXT);
		if (!isnull)
			cs_mask_unset(&nulls, row);
	}
	MemoryContextSwitchTo(caller_context);
	return cs_scratch_vector(
		scratch, &(CsVector){.values = results, .nulls = cs_scratch_nulls(scratch, &nulls)});
}

/* One vector, but for some rows of another. */
static const CsVector *
merge(CsBatch *batch, const CsVector *most, const CsMask *rows, const CsVector *rest,
	  const CsMask *rest_rows)
{
	int64 *lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	CsMask nulls = *rows;

	for (int i = 0; i < 2; i++)
	{
		const CsVector *part = i == 0 ? most : rest;
		CsRows			all = cs_rows_of(batch->scratch, i == 0 ? rows : rest_rows, batch->nrows);
		CsRows			present = cs_rows_without(batch->scratch, &all, part->nulls);

		cs_lanes_blend(lanes, (const int64 *) cs_vector_datums(batch->scratch, part, &present),
					   present.mask);
		cs_mask_remove(&nulls, present.mask);
	}
	return cs_scratch_vector(
		batch->scratch,
		&(CsVector){.values = (Datum *) lanes, .nulls = cs_scratch_nulls(batch->scratch, &nulls)});
}

static const CsVector *
end_in_scalar(Reader *reader, CsBatch *batch, const CsVector *input, const CsVector *vector,
			  const CsMask *rows, CsMask *left)
{
	const CsVector *most =
		cs_nested_scalar(reader->reading.ending, reader->reading.type, batch, vector, left);

	if (cs_mask_is_empty(left))
		return most;
	return merge(batch, most, rows, evaluate_generally(&reader->nested, batch, input, left), left);
}

static const CsVector *
read_loosely(Reader *reader, CsBatch *batch, const CsMask *rows)
{
	Nested		   *node = &reader->nested;
	CsRoute		   *route = reader->route;
	CsEnding		ending = reader->reading.ending;
	const CsVector *input = evaluate_loosely(node->input, batch, rows);
	const CsVector *vector = input;
	CsMask			present = *rows;

	cs_mask_remove(&present, input->nulls);
	if (cs_mask_is_empty(&present))
		return cs_expr_nulls(&node->expr, batch);
	if (!is_shredded(input))
		return evaluate_generally(node, batch, input, rows);
	cs_route_bind(route);
	for (int i = 0; i < route->nsteps && vector != NULL; i++)
	{
		if (is_shredded(vector) && take_step(reader, batch, &vector, &present, &route->steps[i]))
			cs_mask_remove(&present, vector != NULL ? vector->nulls : NULL);
		else if (i > 0 && ending != CS_END_PARSED)
			return finish_path(reader, batch, vector, rows, i);
		else
			return evaluate_generally(node, batch, i == 0 ? vector : input, rows);
	}
	if (vector == NULL || route->nsteps < 0)
		return cs_expr_nulls(&node->expr, batch);
	if (ending == CS_END_VALUE)
		return vector;
	if (!is_shredded(vector))
		return evaluate_generally(node, batch, input, rows);
	if (ending == CS_END_TEXT)
		return cs_nested_text(&reader->spelling, batch, vector, &present);
	return end_in_scalar(reader, batch, input, vector, rows, &present);
}

static const CsVector *
evaluate_reading(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	Reader		   *reader = (Reader *) expr;
	const CsVector *vector = read_loosely(reader, batch, rows);
	const CsVector *entries = NULL;

	if (reader->reading.type == JSONBOID && is_shredded(vector))
	{
		CsMask present = *rows;

		cs_mask_remove(&present, vector->nulls);
		entries = cs_nested_entries(&reader->spelling, batch, vector, &present);
	}
	return entries != NULL ? entries : cs_lazy_settle(batch, vector, rows);
}

/* As cs_expr_evaluate(), but a lazy result may be loose. */
static const CsVector *
evaluate_loosely(CsExpr *expr, CsBatch *batch, const CsMask *rows)
{
	check_stack_depth();
	return expr->evaluate == evaluate_reading ? read_loosely((Reader *) expr, batch, rows) :
												cs_expr_evaluate(expr, batch, rows);
}

static void
bind_question(Asker *asker)
{
	CsCompiler	 *compiler = asker->nested.compiler;
	bool		  isnull;
	Datum		  operand = cs_expr_constant(asker->operand, &isnull);
	MemoryContext caller_context = cs_compiler_rebind(compiler, &asker->context);

	asker->patterns[0] =
		cs_question_pattern(&asker->question, operand, isnull, &asker->patterns[1]);
	asker->bindings[0].visit = asker->bindings[1].visit = 0;
	asker->generation = compiler->generation;
	MemoryContextSwitchTo(caller_context);
}

/* Take from the open rows those that a pattern is sure of, and those that it is unsure of. */
static void
ask(Asker *asker, int which, const CsVector *input, CsMask *open, CsMask *sure, CsMask *unsure)
{
	const CsLazy *lazy = cs_lazy_of(input);
	CsMask		  possible = *open;

	cs_lazy_test(input, cs_check_test,
				 cs_check_bind(&asker->bindings[which], asker->patterns[which], lazy->frame->place,
							   lazy->chunk),
				 &possible, sure);
	cs_mask_remove(open, &possible);
	cs_mask_remove(&possible, sure);
	cs_mask_or(unsure, &possible);
}

static void
test_question(CsExpr *expr, CsBatch *batch, const CsMask *rows, CsTruth *truth)
{
	Asker		   *asker = (Asker *) expr;
	const CsVector *input =
		cs_lazy_settle(batch, evaluate_loosely(asker->nested.input, batch, rows), rows);
	CsMask	open = *rows;
	CsMask	unsure = {0};
	CsTruth rest;

	cs_mask_remove(&open, input->nulls);
	truth->nulls = *rows;
	cs_mask_remove(&truth->nulls, &open);
	cs_mask_clear(&truth->trues);
	if (!is_shredded(input))
		unsure = open;
	else
	{
		if (asker->generation != asker->nested.compiler->generation)
			bind_question(asker);
		ask(asker, 0, input, &open, &truth->trues, &unsure);
		if (asker->patterns[1] != NULL)
		{
			ask(asker, 1, input, &open, &rest.trues, &unsure);
			cs_mask_or(&truth->nulls, &open);
		}
	}
	if (cs_mask_is_empty(&unsure))
		return;
	cs_expr_test(general(&asker->nested, batch, input, &unsure), batch, &unsure, &rest);
	cs_mask_or(&truth->trues, &rest.trues);
	cs_mask_or(&truth->nulls, &rest.nulls);
}

static void *
create(Size nbytes, CsCompiler *compiler, Expr *source, Expr *input, bool infallible)
{
	Nested *node = cs_expr_create(nbytes, exprType((Node *) source));

	node->compiler = compiler;
	node->source = source;
	node->input_source = input;
	node->input = cs_expr_compile(compiler, input);
	node->infallible = infallible;
	return node;
}

static void
release_place(void *place)
{
	cs_place_release(place);
}

static CsExpr *
compile_reading(CsCompiler *compiler, Expr *expr, const CsReading *reading)
{
	Reader *reader =
		create(sizeof(Reader), compiler, expr, reading->input, !cs_reading_may_fail(reading));

	reader->nested.expr.evaluate = evaluate_reading;
	reader->reading = *reading;
	reader->route = cs_route_create(compiler, reading);
	if (reading->access != CS_ACCESS_NONE && reading->access != CS_ACCESS_KEY &&
		reading->access != CS_ACCESS_FIELD)
	{
		reader->place.context = AllocSetContextCreate(compiler->context, "columnstore elements",
													  ALLOCSET_START_SMALL_SIZES);
		cs_compiler_on_release(compiler, release_place, &reader->place);
	}
	return &reader->nested.expr;
}

static CsExpr *
compile_question(CsCompiler *compiler, Expr *expr, const CsQuestion *question)
{
	Asker *asker =
		create(sizeof(Asker), compiler, expr, question->subject, !cs_question_may_fail(question));

	asker->nested.expr.test = test_question;
	asker->question = *question;
	asker->operand = cs_expr_compile(compiler, question->operand);
	for (int i = 0; i < lengthof(asker->bindings); i++)
		cs_arena_init(&asker->bindings[i].arena, compiler->context);
	return &asker->nested.expr;
}

CsExpr *
cs_nested_compile(CsCompiler *compiler, Expr *expr)
{
	CsReading  reading;
	CsQuestion question;

	if (cs_reading_of((Node *) expr, &reading))
		return compile_reading(compiler, expr, &reading);
	return cs_question_of((Node *) expr, &question) ? compile_question(compiler, expr, &question) :
													  NULL;
}
