/*
 * input.c
 *		Read any child plan as batches of its output.
 *
 * Our own nodes are asked for batches directly.  Below an Append, which returns
 * its children's slots untouched, they leave a batch with us and return a slot
 * that means nothing; so PostgreSQL still prunes partitions and shares them
 * among workers.  A SubqueryScan or Result over batches is bypassed, and its work
 * done here.  The rows of every other plan are copied into batches.
 */
#include "postgres.h"

#include "exec/batch/lanes.h"
#include "exec/node/input.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

/* A batch of copied rows ends early when they take this much. */
#define MAX_COPIED_NBYTES (1024 * 1024)

/* A worker opens each member of an Append, at this share of parallel_setup_cost. */
#define MEMBER_SETUP_SHARE 0.1

struct CsInput
{
	PlanState *child;
	CsNode	  *node; /* if the child is ours */

	/* If the child is bypassed. */
	CsInput		 *inner;
	CsCompiler	  compiler;
	List		 *quals;
	CsProjection *projection;

	/* Otherwise. */
	List	 *members; /* the CsNodes below an Append */
	CsBatch	 *delivered;
	bool	  finished;
	int		  ncolumns;
	CsType	 *types;
	CsVector *vectors;
	CsMask	 *nulls;
	int		  ncopied;
	CsScratch scratch;
	CsBatch	  batch;
};

static const CsVector *
load_copied(CsBatch *batch, int column)
{
	CsInput *input = batch->owner;

	input->vectors[column].nulls =
		cs_mask_is_empty(&input->nulls[column]) ? NULL : &input->nulls[column];
	return &input->vectors[column];
}

static void
find_members(CsInput *input, PlanState *state)
{
	CsNode *node = cs_node_of(state);

	if (IsA(state, AppendState))
		for (int i = 0; i < ((AppendState *) state)->as_nplans; i++)
			find_members(input, ((AppendState *) state)->appendplans[i]);
	else if (node != NULL && cs_node_take_batches(node))
	{
		node->delivery = &input->delivered;
		input->members = lappend(input->members, node);
	}
}

/* No batch holds a cstring. */
static bool
fits_batches(PlanState *state)
{
	TupleDesc descriptor = ExecGetResultType(state);

	for (int i = 0; i < descriptor->natts; i++)
		if (TupleDescAttr(descriptor, i)->attlen < -1)
			return false;
	return true;
}

/* The child of a node that only filters and projects, if that may give batches. */
static PlanState *
child_to_reach(PlanState *state)
{
	PlanState *child = NULL;

	if (IsA(state, SubqueryScanState) && state->state->es_epq_active == NULL)
		child = ((SubqueryScanState *) state)->subplan;
	else if (IsA(state, ResultState) && ((Result *) state->plan)->resconstantqual == NULL)
		child = outerPlanState(state);
	if (child == NULL || !fits_batches(child) ||
		!cs_expr_is_supported((Node *) list_make2(state->plan->targetlist, state->plan->qual)))
		return NULL;
	return cs_node_of(child) != NULL || IsA(child, AppendState) || child_to_reach(child) != NULL ?
			   child :
			   NULL;
}

CsInput *
cs_input_create(PlanState *child)
{
	CsInput	 *input = palloc0(sizeof(CsInput));
	ListCell *cell;

	input->child = child;
	if (cs_node_of(child) != NULL && cs_node_take_batches(cs_node_of(child)))
		input->node = cs_node_of(child);
	else if (child_to_reach(child) != NULL)
	{
		input->inner = cs_input_create(child_to_reach(child));
		cs_compiler_init(&input->compiler, child->ps_ExprContext);
		foreach(cell, child->plan->qual)
			input->quals = lappend(input->quals, cs_expr_compile(&input->compiler, lfirst(cell)));
		input->projection = cs_projection_create(&input->compiler, child->plan->targetlist);
	}
	else
	{
		TupleDesc descriptor = ExecGetResultType(child);

		find_members(input, child);
		input->ncolumns = descriptor->natts;
		input->types = palloc(input->ncolumns * sizeof(CsType));
		input->vectors = palloc0(input->ncolumns * sizeof(CsVector));
		input->nulls = palloc(input->ncolumns * sizeof(CsMask));
		for (int i = 0; i < input->ncolumns; i++)
			input->types[i] = cs_type_of(TupleDescAttr(descriptor, i)->atttypid);
		cs_scratch_init(&input->scratch);
		cs_batch_init(&input->batch, input->ncolumns, &input->scratch, load_copied, input);
	}
	return input;
}

static void
copy_row(CsInput *input, TupleTableSlot *slot)
{
	int row = input->ncopied++;

	if (row == 0)
	{
		cs_scratch_reset(&input->scratch);
		for (int i = 0; i < input->ncolumns; i++)
		{
			input->vectors[i].values = (Datum *) cs_scratch_lanes(&input->scratch, CS_VECTOR_NROWS);
			cs_mask_clear(&input->nulls[i]);
		}
	}
	slot_getallattrs(slot);
	for (int i = 0; i < input->ncolumns; i++)
	{
		if (slot->tts_isnull[i])
			cs_mask_set(&input->nulls[i], row);
		else
			unconstify(Datum *, input->vectors[i].values)[row] =
				cs_lane_copy(&input->scratch, slot->tts_values[i], input->types[i]);
	}
}

static CsBatch *
next_from_slots(CsInput *input)
{
	Size max_nbytes = MAX_COPIED_NBYTES + input->ncolumns * CS_VECTOR_NROWS * sizeof(Datum);

	while (!input->finished && input->ncopied < CS_VECTOR_NROWS &&
		   (input->ncopied == 0 || cs_arena_nbytes(&input->scratch.arena) < max_nbytes))
	{
		TupleTableSlot *slot;

		input->delivered = NULL;
		slot = ExecProcNode(input->child);
		if (input->delivered != NULL)
		{
			if (input->child->instrument != NULL)
				InstrUpdateTupleCount(input->child->instrument,
									  cs_mask_count(&input->delivered->active) - 1);
			return input->delivered;
		}
		if (TupIsNull(slot))
			input->finished = true;
		else
			copy_row(input, slot);
	}
	if (input->ncopied == 0)
		return NULL;
	cs_batch_begin(&input->batch, input->ncopied);
	input->ncopied = 0;
	return &input->batch;
}

static CsBatch *
next_from_inner(CsInput *input)
{
	CsBatch *batch;

	while ((batch = cs_input_next(input->inner)) != NULL)
	{
		ListCell *cell;

		foreach(cell, input->quals)
			cs_expr_filter(lfirst(cell), batch, &batch->active);
		if (!cs_mask_is_empty(&batch->active))
			return cs_projection_apply(input->projection, batch);
	}
	return NULL;
}

/* This does for a batch what ExecProcNode() does for a row. */
CsBatch *
cs_input_next(CsInput *input)
{
	PlanState *child = input->child;
	CsBatch	  *batch;

	if (input->node == NULL && input->inner == NULL)
		return next_from_slots(input);
	check_stack_depth();
	if (child->chgParam != NULL)
		ExecReScan(child);
	if (child->instrument != NULL)
		InstrStartNode(child->instrument);
	batch = input->node ? cs_node_next_batch(input->node) : next_from_inner(input);
	if (child->instrument != NULL)
		InstrStopNode(child->instrument, batch ? cs_mask_count(&batch->active) : 0);
	return batch;
}

void
cs_input_rescan(CsInput *input)
{
	for (CsInput *level = input; level != NULL; level = level->inner)
	{
		level->finished = false;
		level->ncopied = 0;
		level->compiler.generation++;
	}
	if (input->child->chgParam == NULL)
		ExecReScan(input->child);
}

/* The column of its input that a plan outputs unchanged, or -1. */
static int
source_column(const Plan *plan, int column)
{
	Expr *expr = list_nth_node(TargetEntry, plan->targetlist, column)->expr;

	return IsA(expr, Var) ? ((Var *) expr)->varattno - 1 : -1;
}

bool
cs_input_sift(CsInput *input, int column, const CsSieve *sieve)
{
	bool	  is_used = false;
	ListCell *cell;

	check_stack_depth();
	if (input->inner != NULL)
		return source_column(input->child->plan, column) >= 0 &&
			   cs_input_sift(input->inner, source_column(input->child->plan, column), sieve);
	foreach(cell, cs_input_nodes(input))
	{
		CsNode *node = lfirst(cell);
		int		source = source_column(node->state.ss.ps.plan, column);

		/* Volatile qualifiers must see every row. */
		if (source >= 0 && node->top == NULL &&
			!contain_volatile_functions((Node *) node->state.ss.ps.plan->qual))
			is_used |= node->methods->sift(node, source, sieve);
	}
	return is_used;
}

List *
cs_input_nodes(CsInput *input)
{
	return input->node ? list_make1(input->node) : input->members;
}

Cost
cs_input_estimate(CsInput *input)
{
	Cost	  cost = input->child->plan->total_cost;
	ListCell *cell;

	if (input->inner != NULL)
		return cs_input_estimate(input->inner);
	if (input->node != NULL)
		return input->node->methods->estimate(input->node);
	if (IsA(input->child, AppendState) &&
		list_length(input->members) == ((AppendState *) input->child)->as_nplans)
	{
		cost = 0;
		foreach(cell, input->members)
			cost += Max(((CsNode *) lfirst(cell))->methods->estimate(lfirst(cell)) -
							MEMBER_SETUP_SHARE * parallel_setup_cost,
						0);
	}
	return cost;
}
