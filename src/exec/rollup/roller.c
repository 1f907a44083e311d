/*
 * roller.c
 *		A table of groups that is emptied, not spilled, when it is full.
 *
 * Partial aggregates are merged again later, so a group may come out many times.
 */
#include "postgres.h"

#include <float.h>

#include "exec/agg/grouper.h"
#include "exec/agg/stream.h"
#include "exec/node/plan.h"
#include "exec/rollup/roller.h"
#include "executor/executor.h"

#define MAX_NBYTES (32 * 1024 * 1024)

/* Up to this size a sum of reals cannot overflow. */
#define HUGE_FLOAT4 1e26

struct CsRoller
{
	EState	  *estate; /* owns the memory */
	CsCompiler compiler;
	CsScratch  scratch;
	List	  *keys;
	List	  *streams;
	List	  *aggregates;
	CsGrouper *grouper;

	/* The rows of the last batch that are yet to be added, one to a filling. */
	CsRows			waiting;
	CsScratch	   *rows_scratch;
	const CsVector *key_vectors[CS_GROUPS_MAX_NKEYS];

	bool		 is_emptying;
	CsGroupRange range;
	CsBatch		 batch;
};

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsRoller *roller = batch->owner;
	CsGroups *groups = &roller->grouper->groups;
	CsRows	  rows;

	if (column < groups->nkeys)
		return cs_grouper_key(roller->grouper, batch->scratch, &roller->range, column);
	rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
	return cs_aggregate_finalize(list_nth(roller->aggregates, column - groups->nkeys),
								 batch->scratch, groups->memory,
								 roller->range.rows + groups->nkeys + 1, groups->stride, &rows);
}

static void
start_afresh(CsRoller *roller)
{
	cs_grouper_begin(roller->grouper, Min((Size) cs_memory_budget * 1024 / 2, MAX_NBYTES));
	roller->is_emptying = false;
}

CsRoller *
cs_roller_create(List *keys, List *states)
{
	EState		 *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	CsRoller	 *roller = palloc0(sizeof(CsRoller));
	List		 *equalities = NIL;
	List		 *accumulators;
	int			  nwords = 0;
	ListCell	 *cell;

	roller->estate = estate;
	cs_compiler_init(&roller->compiler, CreateExprContext(estate));
	cs_scratch_init(&roller->scratch);
	foreach(cell, keys)
	{
		roller->keys = lappend(roller->keys, cs_expr_compile(&roller->compiler, lfirst(cell)));
		equalities = lappend(equalities, cs_equality_of(lfirst(cell), InvalidOid));
	}
	foreach(cell, states)
		roller->aggregates =
			lappend(roller->aggregates,
					cs_streams_add(&roller->streams, &roller->compiler, lfirst(cell), &nwords));
	accumulators = cs_streams_compile(roller->streams, &roller->compiler);
	roller->grouper = cs_grouper_create(equalities, accumulators, nwords, 0, 0, estate);
	cs_batch_init(&roller->batch, list_length(keys) + list_length(states), &roller->scratch,
				  load_column, roller);
	start_afresh(roller);
	MemoryContextSwitchTo(caller);
	return roller;
}

void
cs_roller_free(CsRoller *roller)
{
	FreeExecutorState(roller->estate);
}

/* The query may yet discard such rows, and must not fail because their sum overflows. */
static void
find_huge_rows(CsStream *stream, CsBatch *batch, CsMask *rows)
{
	for (int a = 0; a < list_length(stream->args); a++)
	{
		CsType		 type = ((CsExpr *) list_nth(stream->args, a))->type;
		CsMask		 huge = stream->mask;
		CsMask		 unbounded; /* infinities and NaN, which are no overflow */
		const int64 *lanes;

		if (type.kind != CS_KIND_FLOAT4 && type.kind != CS_KIND_FLOAT8)
			continue;
		cs_mask_remove(&huge, stream->vectors[a]->nulls);
		lanes = cs_vector_doubles(batch->scratch, stream->vectors[a], type, batch->nrows);
		cs_doubles_keep_huge(&huge, lanes,
							 type.kind == CS_KIND_FLOAT4 ? HUGE_FLOAT4 : CS_HUGE_DOUBLE);
		unbounded = huge;
		cs_doubles_keep_huge(&unbounded, lanes, DBL_MAX);
		cs_mask_remove(&huge, &unbounded);
		cs_mask_or(rows, &huge);
	}
}

/* Each stream has its own rows among these. */
static void
add_rows(CsRoller *roller, CsRows rows)
{
	MemoryContext caller = MemoryContextSwitchTo(roller->estate->es_query_cxt);
	CsUpdate	  update = {roller->rows_scratch, .rows = rows};
	ListCell	 *cell;

	cs_groups_find(&roller->grouper->groups, roller->key_vectors, &update);
	foreach(cell, roller->streams)
		cs_stream_accumulate(lfirst(cell), &update);
	MemoryContextSwitchTo(caller);
}

static void
add_some_rows(CsRoller *roller, const CsMask *mask)
{
	ListCell *cell;

	foreach(cell, roller->streams)
	{
		CsStream *stream = lfirst(cell);
		CsMask	 *own = cs_arena_alloc(&roller->rows_scratch->arena, sizeof(CsMask));

		*own = stream->mask;
		cs_mask_and(own, mask);
		stream->rows = cs_rows_of(roller->rows_scratch, own, roller->waiting.nlanes);
	}
	if (!cs_mask_is_empty(mask))
		add_rows(roller, cs_rows_of(roller->rows_scratch, mask, roller->waiting.nlanes));
}

static void
add_waiting_row(CsRoller *roller)
{
	CsMask one = {0};

	cs_mask_set(&one, roller->waiting.list[--roller->waiting.count]);
	add_some_rows(roller, &one);
}

void
cs_roller_add(CsRoller *roller, CsBatch *batch)
{
	CsRows	  rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
	CsMask	  huge = {0};
	CsMask	  others = batch->active;
	ListCell *cell;

	Assert(!roller->is_emptying && roller->waiting.count == 0);
	roller->rows_scratch = batch->scratch;
	foreach(cell, roller->keys)
		roller->key_vectors[foreach_current_index(cell)] =
			cs_expr_evaluate(lfirst(cell), batch, &batch->active);
	cs_streams_take(roller->streams, batch, &rows);
	foreach(cell, roller->streams)
		find_huge_rows(lfirst(cell), batch, &huge);
	if (cs_mask_is_empty(&huge))
	{
		add_rows(roller, rows);
		return;
	}
	roller->waiting = cs_rows_of(batch->scratch, &huge, batch->nrows);
	cs_mask_remove(&others, &huge);
	add_some_rows(roller, &others);
}

uint32
cs_roller_ngroups(const CsRoller *roller)
{
	return roller->grouper->groups.ngroups;
}

bool
cs_roller_is_full(const CsRoller *roller)
{
	const CsGroups *groups = &roller->grouper->groups;
	Size			nbytes = cs_groups_nbytes(groups);

	/* The entries of a borrowed dictionary are copied in when another comes. */
	for (int k = 0; k < groups->nkeys; k++)
		if (groups->keys[k].coder.borrowed != NULL)
			nbytes += (Size) groups->ngroups * groups->keys[k].coder.borrowed->mean_nbytes;
	return roller->waiting.count > 0 || groups->ngroups + CS_VECTOR_NROWS > groups->max_ngroups ||
		   nbytes > roller->grouper->budget;
}

CsBatch *
cs_roller_next(CsRoller *roller)
{
	cs_scratch_reset(&roller->scratch);
	for (;;)
	{
		if (!roller->is_emptying)
			cs_grouper_finish(roller->grouper);
		roller->is_emptying = true;
		if (cs_grouper_next(roller->grouper, &roller->range))
			break;
		start_afresh(roller);
		if (roller->waiting.count == 0)
			return NULL;
		add_waiting_row(roller);
	}
	cs_batch_begin(&roller->batch, roller->range.count);
	return &roller->batch;
}
