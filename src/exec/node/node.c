/*
 * node.c
 *		Filter a node's batches, and pass them on as rows or as batches.
 *
 * A parent that takes rows may stop at any of them, and a heap would never look
 * at the rest.  So unless the node is known to be drained, qualifiers are tried
 * cautiously, and one that might fail is left to be checked row by row.
 */
#include "postgres.h"

#include "exec/batch/lanes.h"
#include "exec/node/node.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

/* A wide row's values lie on more memory pages than the processor keeps at hand. */
#define LOOKAHEAD_NCOLUMNS 16

/* So where most rows of a batch are wanted, with so many columns, they are put together in strips. */
#define MIN_STRIP_NCOLUMNS 64

int cs_memory_budget;

Node *
cs_node_create(Size nbytes, const CsNodeMethods *methods)
{
	CsNode *node = palloc0(nbytes);

	NodeSetTag(node, T_CustomScanState);
	node->state.methods = &methods->exec;
	node->methods = methods;
	return (Node *) node;
}

CsNode *
cs_node_of(PlanState *state)
{
	return IsA(state, CustomScanState) &&
				   ((CustomScanState *) state)->methods->BeginCustomScan == cs_node_begin ?
			   (CsNode *) state :
			   NULL;
}

static bool
list_row_columns(Node *expr, CsNode *node)
{
	if (expr == NULL)
		return false;
	if (!IsA(expr, Var))
		return expression_tree_walker(expr, list_row_columns, node);
	if (((Var *) expr)->varattno > 0)
		node->row_columns = bms_add_member(node->row_columns, ((Var *) expr)->varattno - 1);
	else if (((Var *) expr)->varattno == InvalidAttrNumber)
		for (int i = 0; i < node->slot->tts_tupleDescriptor->natts; i++)
			if (!TupleDescAttr(node->slot->tts_tupleDescriptor, i)->attisdropped)
				node->row_columns = bms_add_member(node->row_columns, i);
	return false;
}

void
cs_node_begin(CustomScanState *state, EState *estate, int eflags)
{
	CsNode	   *node = (CsNode *) state;
	CustomScan *plan = cs_node_plan(node);
	List	   *quals = list_nth(plan->custom_exprs, CS_EXPRS_QUALS);
	List	   *top_keys = list_nth(plan->custom_exprs, CS_EXPRS_TOP_KEYS);

	node->flags = linitial_int(cs_node_private(node, CS_PRIVATE_FLAGS));
	node->nparticipants = 1;
	node->rowid_column = -1;
	node->slot = ExecStoreAllNullTuple(state->ss.ss_ScanTupleSlot);
	list_row_columns((Node *) list_make2(plan->scan.plan.targetlist, plan->scan.plan.qual), node);
	if (!(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		cs_scratch_init(&node->scratch);
	cs_compiler_init(&node->compiler, state->ss.ps.ps_ExprContext);

	node->nquals = list_length(quals);
	node->quals = palloc0(node->nquals * sizeof(CsQual));
	for (int i = 0; i < node->nquals; i++)
	{
		int nfallbacks = list_length(node->compiler.fallbacks);

		node->quals[i].source = list_nth(quals, i);
		node->quals[i].expr = cs_expr_compile(&node->compiler, node->quals[i].source);

		/* The right to run a function is checked now, and not by whoever fetches from a cursor. */
		if (list_length(node->compiler.fallbacks) > nfallbacks)
			node->quals[i].state = ExecInitQual(list_make1(node->quals[i].source), NULL);
	}
	if (top_keys != NIL)
		node->top =
			cs_topn_create(&node->compiler, top_keys, cs_node_private(node, CS_PRIVATE_TOP_ORDER),
						   list_nth(plan->custom_exprs, CS_EXPRS_TOP_COUNTS));
	node->methods->begin(node, eflags);
}

void
cs_node_end(CustomScanState *state)
{
	((CsNode *) state)->methods->end((CsNode *) state);
}

void
cs_node_rescan(CustomScanState *state)
{
	CsNode *node = (CsNode *) state;

	if (state->ss.ps.chgParam != NULL)
		node->compiler.generation++;
	node->rows.count = node->position = 0;
	node->methods->rescan(node);
	if (state->ss.ss_currentRelation != NULL)
		ExecScanReScan(&state->ss);
}

bool
cs_node_filter(CsNode *node, CsBatch *batch)
{
	CsScratch *scratch = batch->scratch;

	scratch->cautious = !(node->flags & CS_PLAN_DRAINED);
	for (node->first_unchecked = 0; node->first_unchecked < node->nquals; node->first_unchecked++)
	{
		CsMask rows = batch->active;

		if (node->quals[node->first_unchecked].satisfied)
			continue;
		cs_expr_filter(node->quals[node->first_unchecked].expr, batch, &rows);
		if (scratch->refused)
			break;
		batch->active = rows;
	}
	scratch->cautious = scratch->refused = false;
	return !cs_mask_is_empty(&batch->active);
}

static bool
check_quals(CsNode *node, TupleTableSlot *slot, int first)
{
	ExprContext *econtext = node->state.ss.ps.ps_ExprContext;

	econtext->ecxt_scantuple = slot;
	for (CsQual *qual = node->quals + first; qual < node->quals + node->nquals; qual++)
	{
		if (qual->state == NULL)
		{
			MemoryContext caller_context = MemoryContextSwitchTo(node->compiler.context);

			qual->state = ExecInitQual(list_make1(qual->source), NULL);
			MemoryContextSwitchTo(caller_context);
		}
		if (!ExecQualAndReset(qual->state, econtext))
			return false;
	}
	return true;
}

/* Get a batch ready for store_row(). */
static void
unpack(CsNode *node, CsBatch *batch)
{
	int			  natts = node->slot->tts_tupleDescriptor->natts;
	MemoryContext caller_context = MemoryContextSwitchTo(node->compiler.context);

	for (int i = node->first_unchecked; i < node->nquals; i++)
		list_row_columns((Node *) node->quals[i].source, node);
	if (node->sources == NULL)
		node->sources = palloc(natts * sizeof(CsStripColumn));
	MemoryContextSwitchTo(caller_context);
	node->batch = batch;
	node->rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
	node->nsources = 0;
	for (int column = -1; (column = bms_next_member(node->row_columns, column)) >= 0;)
	{
		const CsVector *vector = cs_batch_column(batch, column);

		node->sources[node->nsources++] = (CsStripColumn){
			column, cs_vector_datums(batch->scratch, vector, &node->rows), vector->nulls};
	}
	node->uses_strip = node->nsources >= Max(MIN_STRIP_NCOLUMNS, natts / 2) &&
					   node->rows.count >= Max(CS_STRIP_NROWS, batch->nrows / 2);
	if (node->uses_strip && node->strip.values == NULL)
	{
		MemoryContextSwitchTo(node->compiler.context);
		cs_strip_init(&node->strip, natts);
		MemoryContextSwitchTo(caller_context);
	}
	cs_strip_forget(&node->strip);
	if (node->rowid_column >= 0)
		node->rowids = cs_batch_column(batch, node->rowid_column)->values;
}

static inline void
gather_row(const CsStripColumn *sources, int nsources, int row, TupleTableSlot *slot)
{
	const CsStripColumn *end = sources + nsources;

	for (const CsStripColumn *source = sources; source < end; source++)
	{
		if (end - source > LOOKAHEAD_NCOLUMNS)
		{
			const CsStripColumn *ahead = source + LOOKAHEAD_NCOLUMNS;

			__builtin_prefetch(ahead->values + row);
			if (ahead->nulls != NULL)
				__builtin_prefetch(&ahead->nulls->words[row / 64]);
		}
		slot->tts_values[source->index] = source->values[row];
		slot->tts_isnull[source->index] = source->nulls != NULL && cs_mask_test(source->nulls, row);
	}
}

/* The slot's values are never its own, unless a parent has materialized it. */
static inline TupleTableSlot *
store_row(CsNode *node, int row)
{
	TupleTableSlot *slot = node->slot;

	if (unlikely(TTS_SHOULDFREE(slot) || TTS_EMPTY(slot)))
		ExecStoreAllNullTuple(slot);
	if (node->uses_strip)
		cs_strip_read(&node->strip, node->sources, node->nsources, row, slot->tts_values,
					  slot->tts_isnull);
	else
		gather_row(node->sources, node->nsources, row, slot);
	if (node->rowid_column >= 0)
		cs_rowid_to_tid(node->rowids[row], &slot->tts_tid);
	return slot;
}

static TupleTableSlot *
next_row(ScanState *state)
{
	CsNode *node = (CsNode *) state;
	bool	backward =
		ScanDirectionIsBackward(state->ps.state->es_direction) || (node->flags & CS_PLAN_REVERSED);

	for (;;)
	{
		node->position += backward ? -1 : 1;
		if (node->position < 0 || node->position >= node->rows.count)
		{
			CsBatch *batch = node->methods->produce(node, backward);

			node->rows.count = node->position = 0;
			if (batch == NULL)
				return ExecClearTuple(node->slot);
			unpack(node, batch);
			node->position = backward ? node->rows.count - 1 : 0;
		}
		store_row(node, node->rows.list[node->position]);
		if (likely(node->first_unchecked == node->nquals) ||
			check_quals(node, node->slot, node->first_unchecked))
			return node->slot;
		CHECK_FOR_INTERRUPTS();
	}
}

static bool
recheck_row(ScanState *state, TupleTableSlot *slot)
{
	return check_quals((CsNode *) state, slot, 0);
}

/* EvalPlanQual offers a row in the table's kind of slot, but our expressions expect a virtual one. */
static TupleTableSlot *
scan_for_recheck(ScanState *state, EPQState *recheck)
{
	TupleTableSlot **offered = &recheck->relsubs_slot[((Scan *) state->ps.plan)->scanrelid - 1];
	TupleTableSlot	*original = *offered;
	TupleTableSlot	*result;

	if (!TupIsNull(original))
	{
		*offered = ExecCopySlot(state->ss_ScanTupleSlot, original);
		(*offered)->tts_tid = original->tts_tid;
		(*offered)->tts_tableOid = original->tts_tableOid;
	}
	result = ExecScan(state, next_row, recheck_row);
	*offered = original;
	return result;
}

TupleTableSlot *
cs_node_exec(CustomScanState *state)
{
	CsNode		   *node = (CsNode *) state;
	ExprContext	   *econtext = state->ss.ps.ps_ExprContext;
	TupleTableSlot *slot;

	if (node->delivery != NULL)
	{
		if ((*node->delivery = cs_node_next_batch(node)) == NULL)
			return NULL;
		if (state->ss.ps.instrument != NULL)
			InstrUpdateTupleCount(state->ss.ps.instrument,
								  cs_mask_count(&(*node->delivery)->active) - 1);
		return TTS_EMPTY(node->slot) ? ExecStoreAllNullTuple(node->slot) : node->slot;
	}
	if (state->ss.ss_currentRelation != NULL && state->ss.ps.state->es_epq_active != NULL)
		return scan_for_recheck(&state->ss, state->ss.ps.state->es_epq_active);
	if (state->ss.ss_currentRelation != NULL)
		return ExecScan(&state->ss, next_row, recheck_row);

	/* Under EvalPlanQual, ExecScan() would expect a join's row to be there already. */
	while (slot = next_row(&state->ss), !TupIsNull(slot))
	{
		ResetExprContext(econtext);
		econtext->ecxt_scantuple = slot;
		if (ExecQual(state->ss.ps.qual, econtext))
			return state->ss.ps.ps_ProjInfo ? ExecProject(state->ss.ps.ps_ProjInfo) : slot;
		InstrCountFiltered1(state, 1);
	}
	return NULL;
}

static const CsVector *
load_target(CsBatch *batch, int column)
{
	CsProjection *projection = (CsProjection *) batch;

	projection->source->active = batch->active;
	return cs_expr_evaluate(projection->targets[column], projection->source, &batch->active);
}

CsProjection *
cs_projection_create(CsCompiler *compiler, List *targetlist)
{
	CsProjection *projection = palloc(sizeof(CsProjection));

	cs_batch_init(&projection->batch, list_length(targetlist), NULL, load_target, NULL);
	projection->targets = palloc(list_length(targetlist) * sizeof(CsExpr *));
	for (int i = 0; i < list_length(targetlist); i++)
		projection->targets[i] =
			cs_expr_compile(compiler, list_nth_node(TargetEntry, targetlist, i)->expr);
	return projection;
}

CsBatch *
cs_projection_apply(CsProjection *projection, CsBatch *source)
{
	cs_batch_begin(&projection->batch, source->nrows);
	projection->batch.active = source->active;
	projection->batch.scratch = source->scratch;
	projection->source = source;
	return &projection->batch;
}

bool
cs_node_only_picks_columns(const CsNode *node)
{
	ListCell *cell;

	foreach(cell, node->state.ss.ps.plan->targetlist)
	{
		Var *column = (Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(column, Var) || column->varattno <= 0)
			return false;
	}
	return true;
}

bool
cs_node_take_batches(CsNode *node)
{
	Plan   *plan = node->state.ss.ps.plan;
	EState *estate = node->state.ss.ps.state;
	bool	is_plain = cs_node_only_picks_columns(node);

	if (estate->es_epq_active != NULL ||
		(!is_plain && !cs_expr_is_supported((Node *) plan->targetlist)))
		return false;

	/* EXPLAIN compiles a target list only to tell what has no kernel. */
	if (is_plain && estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return true;
	node->projection = cs_projection_create(&node->compiler, plan->targetlist);
	node->flags |= CS_PLAN_DRAINED;
	node->row_columns = NULL;
	list_row_columns((Node *) plan->qual, node);
	return true;
}

CsBatch *
cs_node_next_batch(CsNode *node)
{
	PlanState *state = &node->state.ss.ps;
	CsBatch	  *batch;

	while ((batch = node->methods->produce(node, false)) != NULL)
	{
		if (state->qual != NULL)
		{
			unpack(node, batch);
			cs_mask_foreach(row, &batch->active)
			{
				CHECK_FOR_INTERRUPTS();
				state->ps_ExprContext->ecxt_scantuple = store_row(node, row);
				if (!ExecQualAndReset(state->qual, state->ps_ExprContext))
				{
					cs_mask_unset(&batch->active, row);
					InstrCountFiltered1(state, 1);
				}
			}
		}
		if (!cs_mask_is_empty(&batch->active))
			return cs_projection_apply(node->projection, batch);
	}
	return NULL;
}
