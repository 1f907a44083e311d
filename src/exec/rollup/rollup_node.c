/*
 * rollup_node.c
 *		The node that puts out a table's rows as partial aggregates.
 *
 * Its child scans the table, and offers it each tablet.  It takes those whose stored
 * rollup covers exactly the rows that the snapshot sees, and filters that rollup by the
 * child's qualifiers.  All other rows come from the child, and are rolled up here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/expr/bucket.h"
#include "exec/node/input.h"
#include "exec/rollup/roller.h"
#include "exec/scan/scan.h"
#include "exec/scan/tablet_batches.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/rollups.h"
#include "utils/date.h"
#include "utils/memutils.h"

/* Of one stored value, on its way to a group. */
#define STORED_VALUE_COST (cpu_operator_cost / 4)

typedef struct Taken
{
	const CsEntry *entry;
	CsRollupItem   item;
} Taken;

typedef struct CsRollupNode
{
	CsNode	 node;
	CsInput *input;
	bool	 input_has_ended;
	bool	 was_rescanned;
	bool	 empties_roller;

	/* These two are made when they are first needed. */
	CsRoller		*roller;
	CsTabletBatches *stored;

	uint64		  fingerprint;
	CsProjection *projection; /* from the stored chunks to the scan tuple */
	List		 *edge_times;
	CsTable		 *table;
	List		 *taken;
	int			  nread; /* of those */
	uint64		  nestimated_rows;
} CsRollupNode;

/* The first time that is on the other side of a comparison from those before it. */
static bool
find_edge(CsRollupNode *rollup, int edgeno, List *edge, Timestamp *time)
{
	CsExpr *expr = list_nth(rollup->edge_times, edgeno);
	bool	isnull;
	Datum	value = cs_expr_constant(expr, &isnull);
	int		overflow;

	if (isnull)
		return false;
	if (expr->type.length == sizeof(Timestamp))
		*time = DatumGetTimestamp(value);
	else if (list_nth_int(edge, CS_EDGE_IS_ZONED))
		*time = date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow);
	else
		*time = date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow);
	if (!TIMESTAMP_NOT_FINITE(*time))
		*time += list_nth_int(edge, CS_EDGE_IS_AFTER);
	return true;
}

/* Do the starts of a stored rollup's buckets stand for all their times, as the plan assumes? */
static bool
has_fit_buckets(CsRollupNode *rollup, const CsEntry *entry, const CsRollupItem *item)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(cs_node_private(&rollup->node, CS_ROLLUP_EDGES),
								   cs_node_private(&rollup->node, CS_ROLLUP_LOCAL_BUCKETS)))
	{
		int		  number = foreach_current_index(cell);
		CsGrain	  grain = list_nth_int(lfirst(cell), CS_BUCKET_GRAIN);
		CsSummary keys = *cs_tablet_summary(cs_rollups_open(rollup->table, entry, item)->tablet,
											list_nth_int(lfirst(cell), CS_BUCKET_CHUNK));
		Timestamp time;

		if (number >= list_length(rollup->edge_times) ?
				!cs_buckets_are_local(grain, &keys) :
				find_edge(rollup, number, lfirst(cell), &time) &&
					cs_buckets_straddle(grain, &keys, time))
			return false;
	}
	return true;
}

static bool
sees_all_live_rows(CsView *view, int tabletno)
{
	const CsEntry *entry = cs_view_entry(view, tabletno);
	const CsMask  *visible;
	CsMatch		   match = cs_view_visible_rows(view, tabletno, &visible);
	uint32		   nvisible = 0;

	for (uint32 i = 0; match == CS_MATCH_MAYBE && i < cs_entry_nvectors(entry); i++)
		nvisible += cs_mask_count(&visible[i]);
	return match == CS_MATCH_ALL || nvisible == entry->nrows - entry->ndead;
}

static bool
take_tablet(void *argument, CsView *view, int tabletno, uint32 nvectors, CsOffer offer)
{
	CsRollupNode *rollup = argument;
	Taken		  taken = {cs_view_entry(view, tabletno)};
	MemoryContext caller;
	bool		  fits;

	/* A search by sort key may have left fewer rows than the rollup has. */
	rollup->table = cs_view_table(view);
	if (!cs_rollups_find(rollup->table, taken.entry, rollup->fingerprint, &taken.item) ||
		taken.item.outcome != CS_ROLLUP_STORED || taken.item.nrows > nvectors * CS_VECTOR_NROWS ||
		!sees_all_live_rows(view, tabletno))
		return false;
	caller = MemoryContextSwitchTo(rollup->node.scratch.context);
	fits = has_fit_buckets(rollup, taken.entry, &taken.item);
	MemoryContextSwitchTo(rollup->node.compiler.context);
	if (fits && offer == CS_OFFER_TAKE)
		rollup->taken =
			lappend(rollup->taken, memcpy(palloc(sizeof(Taken)), &taken, sizeof(Taken)));
	if (fits && offer == CS_OFFER_ESTIMATE)
		rollup->nestimated_rows += taken.item.nrows;
	MemoryContextSwitchTo(caller);
	return fits;
}

static CsBatch *
next_stored(CsRollupNode *rollup)
{
	CsNode *node = &rollup->node;

	while (rollup->stored != NULL || rollup->taken != NIL)
	{
		CsBatch *batch = rollup->stored != NULL ? cs_tablet_batches_next(rollup->stored) : NULL;
		Taken	*taken;

		if (batch != NULL && cs_node_filter(node, cs_projection_apply(rollup->projection, batch)))
			return &rollup->projection->batch;
		if (batch != NULL)
			continue;
		if (rollup->nread == list_length(rollup->taken))
			break;
		if (rollup->stored == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(node->compiler.context);

			rollup->stored = cs_tablet_batches_create(
				intVal(lthird(cs_node_private(node, CS_ROLLUP_IDENTITY))), NULL, &node->scratch);
			MemoryContextSwitchTo(caller);
		}
		taken = list_nth(rollup->taken, rollup->nread++);
		cs_tablet_batches_open(rollup->stored,
							   cs_rollups_open(rollup->table, taken->entry, &taken->item));
	}
	return NULL;
}

static void
take_rows(CsRollupNode *rollup)
{
	CsNode	*node = &rollup->node;
	CsBatch *batch = cs_input_next(rollup->input);

	/* The child may only have paused, if it has given us a tablet. */
	rollup->input_has_ended = batch == NULL && rollup->nread == list_length(rollup->taken);
	if (batch != NULL && rollup->roller == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->compiler.context);

		rollup->roller = cs_roller_create(cs_node_private(node, CS_ROLLUP_KEYS),
										  cs_node_private(node, CS_ROLLUP_STATES));
		MemoryContextSwitchTo(caller);
	}
	if (batch != NULL)
		cs_roller_add(rollup->roller, batch);
	rollup->empties_roller =
		rollup->roller != NULL && (rollup->input_has_ended || cs_roller_is_full(rollup->roller));
}

static void
free_roller(CsRollupNode *rollup)
{
	if (rollup->roller != NULL)
		cs_roller_free(rollup->roller);
	rollup->roller = NULL;
	rollup->empties_roller = false;
}

/* A partition leaves its memory to the next. */
static void
release_memory(CsRollupNode *rollup)
{
	free_roller(rollup);
	if (rollup->stored != NULL)
		cs_tablet_batches_release(rollup->stored);
	cs_arena_free(&rollup->node.scratch.arena);
	cs_compiler_release(&rollup->node.compiler);
}

static CsBatch *
produce(CsNode *node, bool backward)
{
	CsRollupNode *rollup = (CsRollupNode *) node;
	CsBatch		 *batch;

	while ((batch = next_stored(rollup)) == NULL)
	{
		/* The child has filtered these. */
		node->first_unchecked = node->nquals;
		if (rollup->empties_roller && (batch = cs_roller_next(rollup->roller)) != NULL)
			break;
		rollup->empties_roller = false;
		if (rollup->input_has_ended)
			break;
		take_rows(rollup);
	}

	if (batch == NULL && !rollup->was_rescanned)
		release_memory(rollup);
	return batch;
}

static void
begin(CsNode *node, int eflags)
{
	CsRollupNode *rollup = (CsRollupNode *) node;
	PlanState	 *state = &node->state.ss.ps;
	List		 *identity = cs_node_private(node, CS_ROLLUP_IDENTITY);
	ListCell	 *cell;

	outerPlanState(state) =
		ExecInitNode(outerPlan(state->plan), state->state, eflags & ~EXEC_FLAG_REWIND);
	rollup->input = cs_input_create(outerPlanState(state));
	if (identity == NIL)
		return;
	rollup->fingerprint = DatumGetUInt64(lsecond_node(Const, identity)->constvalue);
	rollup->projection =
		cs_projection_create(&node->compiler, cs_node_private(node, CS_ROLLUP_SOURCES));
	foreach(cell, (List *) list_nth(cs_node_plan(node)->custom_exprs, CS_ROLLUP_EDGE_TIMES))
		rollup->edge_times =
			lappend(rollup->edge_times, cs_expr_compile(&node->compiler, lfirst(cell)));
	foreach(cell, cs_input_nodes(rollup->input))
		cs_scan_offer_tablets(lfirst(cell), take_tablet, rollup);
}

static void
rescan(CsNode *node)
{
	CsRollupNode *rollup = (CsRollupNode *) node;

	if (!rollup->input_has_ended || rollup->empties_roller)
		free_roller(rollup);
	if (rollup->stored != NULL)
		cs_tablet_batches_close(rollup->stored);
	list_free_deep(rollup->taken);
	rollup->taken = NIL;
	rollup->nread = 0;
	rollup->was_rescanned |= rollup->input_has_ended;
	rollup->input_has_ended = false;
	cs_input_rescan(rollup->input);
}

static void
end(CsNode *node)
{
	free_roller((CsRollupNode *) node);
	ExecEndNode(outerPlanState(node));
}

/* The child may skip the tablets and rows that a sieve on a key rejects. */
static bool
sift(CsNode *node, int column, const CsSieve *sieve)
{
	List *keys = cs_node_private(node, CS_ROLLUP_KEYS);

	return column < list_length(keys) && IsA(list_nth(keys, column), Var) &&
		   cs_input_sift(((CsRollupNode *) node)->input,
						 list_nth_node(Var, keys, column)->varattno - 1, sieve);
}

static Cost
estimate(CsNode *node)
{
	CsRollupNode *rollup = (CsRollupNode *) node;
	Cost		  child;

	rollup->nestimated_rows = 0;
	child = cs_input_estimate(rollup->input);

	/* Rolling rows up takes about twice as long as scanning them. */
	return 3 * child + (double) rollup->nestimated_rows * STORED_VALUE_COST *
						   node->slot->tts_tupleDescriptor->natts;
}

static void
explain(CsNode *node, List *context, ExplainState *es)
{
	List *identity = cs_node_private(node, CS_ROLLUP_IDENTITY);

	if (identity != NIL)
		ExplainPropertyText("Rollup", strVal(linitial(identity)), es);
}

static const CsNodeMethods methods = {
	.exec = CS_NODE_EXEC_METHODS("ColumnstoreRollup"),
	.begin = begin,
	.rescan = rescan,
	.end = end,
	.explain = explain,
	.produce = produce,
	.sift = sift,
	.estimate = estimate,
};

static Node *
create_state(CustomScan *plan)
{
	return cs_node_create(sizeof(CsRollupNode), &methods);
}

const CustomScanMethods cs_rollup_methods = {"ColumnstoreRollup", create_state};
