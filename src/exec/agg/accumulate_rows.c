/*
 * accumulate_rows.c
 *		Aggregates whose states cannot be merged, or that have an ORDER BY.
 *
 * A group's arguments are collected in a list: for each row a lane of bits for those that
 * are not null, and then those.  The aggregate's own functions run when the group is whole.
 */
#include "postgres.h"

#include "exec/agg/accumulator.h"
#include "exec/node/topn.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/type.h"

typedef struct Replay
{
	CsAccumulator generic;
	ExprContext	 *memory; /* for one group */
	int			  nargs;
	CsType		  types[CS_ROWS_MAX_NARGS];
	bool		  is_distinct;
	int			  nkeys;
	int			  key_args[CS_ROWS_MAX_NARGS];
	SortSupport	  keys;
} Replay;

/* The clauses of a DISTINCT begin with those of the ORDER BY. */
void
cs_rows_prepare(CsAccumulator *accumulator, Aggref *aggref, ExprContext *econtext)
{
	Replay	 *replay = accumulator->extra = palloc0(sizeof(Replay));
	List	 *order = NIL;
	ListCell *cell;

	replay->generic.nwords = cs_accumulate_generic.nwords;
	cs_generic_prepare(&replay->generic, aggref, econtext);
	replay->memory = CreateExprContext(econtext->ecxt_estate);
	replay->is_distinct = aggref->aggdistinct != NIL;
	foreach(cell, accumulator->args)
		replay->types[replay->nargs++] = cs_type_of(exprType(lfirst(cell)));
	foreach(cell, replay->is_distinct ? aggref->aggdistinct : aggref->aggorder)
	{
		SortGroupClause *clause = lfirst(cell);
		TargetEntry		*key = get_sortgroupclause_tle(clause, aggref->args);

		replay->key_args[replay->nkeys++] = key->resno - 1;
		order = list_concat(order, cs_order_of(clause, (Node *) key->expr));
	}
	replay->keys = palloc(replay->nkeys * sizeof(SortSupportData));
	cs_order_prepare(replay->keys, order);
}

static void
append_row(const Replay *replay, CsUpdate *update, const Datum **datums, void *state, int row)
{
	uint64 present = 0;

	for (int a = 0; a < replay->nargs; a++)
		if (update->vectors[a]->nulls == NULL || !cs_mask_test(update->vectors[a]->nulls, row))
			present |= UINT64CONST(1) << a;
	cs_list_append(state, update, present, (CsType){CS_KIND_INT});
	for (int a = 0; a < replay->nargs; a++)
		if (present >> a & 1)
			cs_list_append(state, update, datums[a][row], replay->types[a]);
}

static void
update_rows(CsAccumulator *accumulator, CsUpdate *update)
{
	const Replay *replay = accumulator->extra;
	const Datum	 *datums[CS_ROWS_MAX_NARGS];

	for (int a = 0; a < replay->nargs; a++)
		datums[a] = cs_vector_datums(update->scratch, update->vectors[a], &update->rows);
	CS_FOR_EACH_STATE(int64, state, row, update, append_row(replay, update, datums, state, row));
}

const CsAccumulatorKind cs_accumulate_rows = {CS_LIST_NWORDS, true, .update = update_rows,
											  .merge = cs_list_merge};

static const int64 *
read_row(const Replay *replay, const int64 *lane, NullableDatum *args)
{
	uint64 present = *lane++;

	for (int a = 0; a < replay->nargs; a++)
		args[a] = present >> a & 1 ? (NullableDatum){cs_list_read(&lane, replay->types[a])} :
									 (NullableDatum){0, true};
	return lane;
}

static int
compare_rows(const void *left, const void *right, void *argument)
{
	const Replay *replay = argument;
	int			  sign = 0;

	for (int k = 0; k < replay->nkeys && sign == 0; k++)
	{
		NullableDatum a = ((const NullableDatum *) left)[replay->key_args[k]];
		NullableDatum b = ((const NullableDatum *) right)[replay->key_args[k]];

		sign = ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &replay->keys[k]);
	}
	return sign;
}

static void
replay_sorted(Replay *replay, const int64 *first, const int64 *end, void *state)
{
	NullableDatum  args[CS_ROWS_MAX_NARGS];
	NullableDatum *rows;
	Size		   nargs = replay->nargs;
	Size		   nrows = 0;

	for (const int64 *lane = first; lane < end; nrows++)
		lane = read_row(replay, lane, args);
	rows = MemoryContextAllocHuge(CurrentMemoryContext, nrows * nargs * sizeof(NullableDatum));
	for (Size i = 0; i < nrows; i++)
		first = read_row(replay, first, rows + i * nargs);
	qsort_interruptible(rows, nrows, nargs * sizeof(NullableDatum), compare_rows, replay);
	for (NullableDatum *row = rows; row < rows + nrows * nargs; row += nargs)
		if (row == rows || !replay->is_distinct || compare_rows(row - nargs, row, replay) != 0)
			cs_generic_take(&replay->generic, replay->memory, state, row);
}

Datum
cs_rows_finalize(CsAccumulator *accumulator, const CsLaneList *list, bool *isnull)
{
	Replay		 *replay = accumulator->extra;
	const int64	 *lane = list != NULL ? list->lanes : NULL;
	const int64	 *end = list != NULL ? lane + cs_list_length(list) : NULL;
	int64		  state[CS_GENERIC_NWORDS] = {0};
	NullableDatum args[CS_ROWS_MAX_NARGS];
	MemoryContext caller_context;
	Datum		  result;

	ReScanExprContext(replay->memory);
	caller_context = MemoryContextSwitchTo(replay->memory->ecxt_per_tuple_memory);
	if (replay->nkeys > 0)
		replay_sorted(replay, lane, end, state);
	while (replay->nkeys == 0 && lane != end)
	{
		lane = read_row(replay, lane, args);
		cs_generic_take(&replay->generic, replay->memory, state, args);
	}
	result = cs_generic_finalize(&replay->generic, replay->memory, state, isnull);
	MemoryContextSwitchTo(caller_context);
	return result;
}
