/*
 * agg.c
 *		The node that groups and aggregates.
 *
 * Each grouping set has a grouper.  A plain stream takes the child's rows.  For a
 * DISTINCT stream each set has another grouper, on its keys and the argument,
 * whose groups are the stream's rows.
 *
 * Two shortcuts spare work.  A set is fed by the groups of a finer one, if there is
 * one.  And with many groups and one DISTINCT stream, its grouper alone takes the
 * rows and carries the plain streams' states.  It is partitioned by the set's keys,
 * so each partition yields finished groups.
 *
 * In parallel, all participants read the child, then drain the DISTINCT groupers,
 * then emit different groups.  They wait for each other between these phases, and
 * never after returning a row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/agg/grouper.h"
#include "exec/agg/stream.h"
#include "exec/batch/lanes.h"
#include "exec/node/input.h"
#include "exec/scan/scan.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/barrier.h"
#include "utils/lsyscache.h"
#include "utils/wait_event.h"

/* With fewer groups than this, partitions by their keys would be uneven. */
#define MIN_CARRIED_NGROUPS 2000

typedef enum Phase
{
	READING,
	DEDUPLICATING
} Phase;

typedef enum Counter
{
	MEMORY_KB,
	SPILLED_KB
} Counter;

typedef struct Set
{
	List	   *keys; /* numbers among the node's */
	List	   *groupings;
	CsGrouper  *grouper;
	CsGrouper **deduplicators; /* by stream; NULL for a plain one */
	bool		takes_rows;	   /* or do other groupers give it all its groups? */
	bool		is_fed;		   /* by a finer set */
} Set;

typedef struct AggShared
{
	Barrier			 barrier;
	SharedFileSet	 files;
	CsExchangeShared exchanges[FLEXIBLE_ARRAY_MEMBER]; /* by grouper */
} AggShared;

typedef struct CsAgg
{
	CsNode	 node;
	CsInput *input;
	List	*keys; /* Vars of the input */
	List	*aggregates;
	List	*streams;
	int		 nsets;
	Set		*sets;
	List	*groupers; /* all of them */
	int		 carrier;  /* the stream whose deduplicator carries the others' states, or -1 */

	bool		 started;
	bool		 ranks;
	int			 setno;
	CsGroupRange range;
	CsBatch		 batch;

	/* A DISTINCT stream's rows, whose one column is its argument. */
	CsBatch			distinct_batch;
	const CsVector *distinct_values;
} CsAgg;

/* keys has the set's keys, and room for the stream's distinct values. */
static void
deduplicate(CsAgg *agg, Set *set, int streamno, const CsVector **keys, CsUpdate *update)
{
	CsStream *stream = list_nth(agg->streams, streamno);

	memcpy(keys + list_length(set->keys), stream->vectors,
		   list_length(stream->distinct) * sizeof(CsVector *));
	cs_grouper_find(set->deduplicators[streamno], keys, update);
}

static void
take_batch(CsAgg *agg, CsBatch *batch)
{
	CsRows			rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
	const CsVector *keys[CS_GROUPS_MAX_NKEYS];
	ListCell	   *cell;

	cs_streams_take(agg->streams, batch, &rows);
	for (Set *set = agg->sets; set < agg->sets + agg->nsets; set++)
	{
		CsUpdate update = {batch->scratch, .rows = rows};

		if (set->is_fed)
			continue;
		for (int k = 0; k < list_length(set->keys); k++)
			keys[k] = cs_batch_column(
				batch, list_nth_node(Var, agg->keys, list_nth_int(set->keys, k))->varattno - 1);
		if (agg->carrier >= 0)
			deduplicate(agg, set, agg->carrier, keys, &update);
		else if (set->takes_rows)
			cs_grouper_find(set->grouper, keys, &update);
		foreach(cell, agg->streams)
		{
			CsStream *stream = lfirst(cell);

			if (stream->distinct == NIL)
				cs_stream_accumulate(stream, &update);
			else if (stream->rows.count > 0 && agg->carrier < 0)
				deduplicate(agg, set, foreach_current_index(cell), keys,
							&(CsUpdate){batch->scratch, .rows = stream->rows});
		}
	}
}

static const CsVector *
load_distinct_values(CsBatch *batch, int column)
{
	return ((CsAgg *) batch->owner)->distinct_values;
}

static void
take_distinct(CsAgg *agg, Set *set, CsStream *stream, CsGrouper *deduplicator)
{
	CsScratch	   *scratch = &agg->node.scratch;
	CsBatch		   *batch = &agg->distinct_batch;
	int				nkeys = list_length(set->keys);
	const CsVector *keys[CS_GROUPS_MAX_NKEYS];
	CsGroupRange	range;

	while (cs_grouper_next(deduplicator, &range))
	{
		CsUpdate update = {scratch};

		CHECK_FOR_INTERRUPTS();
		cs_scratch_reset(scratch);
		for (int k = 0; k <= nkeys; k++)
			keys[k] = cs_grouper_key(deduplicator, scratch, &range, k);
		agg->distinct_values = keys[nkeys];
		cs_batch_begin(batch, range.count);
		stream->mask = batch->active;
		stream->rows = update.rows = cs_rows_of(scratch, &stream->mask, range.count);
		cs_stream_evaluate(stream, stream->args, batch);
		cs_grouper_find(set->grouper, keys, &update);
		cs_stream_accumulate(stream, &update);
		cs_groups_merge(deduplicator->groups.accumulators, &update,
						range.rows + deduplicator->groups.nkeys + 1, deduplicator->groups.stride);
	}
}

/* With nrows 0, only says whether it would. */
static bool
take_footer(void *argument, CsNode *scan, uint32 nrows)
{
	CsAgg		 *agg = argument;
	CsStream	 *stream = linitial(agg->streams);
	CsUpdate	  found = {&agg->node.scratch};
	MemoryContext caller_context;
	bool		  possible = true;
	ListCell	 *cell;

	if (nrows > 0 && !take_footer(agg, scan, 0))
		return false;
	cs_scratch_reset(found.scratch);
	caller_context = MemoryContextSwitchTo(found.scratch->context);
	if (nrows > 0)
		cs_grouper_find(agg->sets->grouper, NULL, &found);
	foreach(cell, stream->accumulators)
	{
		CsAccumulator	*accumulator = lfirst(cell);
		Expr			*arg = accumulator->args ? linitial(accumulator->args) : NULL;
		const CsSummary *summary = arg ? cs_scan_summary(scan, arg) : NULL;
		CsUpdate		 update = found;

		update.states += accumulator->offset;
		if (accumulator->kind->absorb == NULL ||
			(arg != NULL && (summary == NULL || summary->type.kind != accumulator->type.kind)))
			possible = false;
		else if (nrows == 0)
			possible &= accumulator->kind->absorb(accumulator, NULL, summary, 0);
		else if (summary == NULL || summary->nnulls < nrows)
			accumulator->kind->absorb(accumulator, &update, summary,
									  nrows - (summary ? summary->nnulls : 0));
	}
	MemoryContextSwitchTo(caller_context);
	return possible;
}

static Phase
last_phase(const CsAgg *agg)
{
	return list_length(agg->groupers) > agg->nsets && agg->carrier < 0 ? DEDUPLICATING : READING;
}

static void
run_phase(CsAgg *agg, Phase phase)
{
	CsBatch *batch;

	while (phase == READING && (batch = cs_input_next(agg->input)) != NULL)
		take_batch(agg, batch);
	for (int i = agg->nsets - 1; i >= 0; i--)
	{
		Set *set = &agg->sets[i];

		/* Without keys there is a group even if there are no rows. */
		if (set->keys == NIL)
			cs_grouper_find(set->grouper, NULL, &(CsUpdate){0});
		for (int s = 0; s < list_length(agg->streams); s++)
		{
			if (set->deduplicators[s] != NULL && phase == READING)
				cs_grouper_finish(set->deduplicators[s]);
			else if (set->deduplicators[s] != NULL)
				take_distinct(agg, set, list_nth(agg->streams, s), set->deduplicators[s]);
		}
		if (phase == last_phase(agg))
			cs_grouper_finish(set->grouper);
	}
}

static void
start(CsAgg *agg)
{
	CsNode	  *node = &agg->node;
	AggShared *shared = node->shared;
	Size budget = (Size) cs_memory_budget * 1024 / node->nparticipants / list_length(agg->groupers);
	ListCell *cell;

	foreach(cell, agg->groupers)
	{
		int id = foreach_current_index(cell);

		cs_grouper_begin(lfirst(cell), budget);
		if (shared != NULL && (agg->carrier < 0 || lfirst(cell) != agg->sets->grouper))
			cs_exchange_attach(cs_grouper_share(lfirst(cell)), &shared->exchanges[id],
							   node->state.ss.ps.state->es_query_dsa, &shared->files, id);
	}
	for (int phase = shared ? BarrierAttach(&shared->barrier) : READING; phase <= last_phase(agg);
		 phase++)
	{
		run_phase(agg, phase);
		if (shared != NULL)
			BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	}
	if (shared != NULL)
		BarrierDetach(&shared->barrier);
	agg->started = true;
	agg->setno = 0;
	agg->ranks = node->top != NULL && cs_topn_begin(node->top);
}

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsAgg	 *agg = batch->owner;
	Set		 *set = &agg->sets[agg->setno];
	CsGroups *groups = &set->grouper->groups;
	int		  aggno = column - list_length(agg->keys);
	int		  groupingno = aggno - list_length(agg->aggregates);
	CsVector  vector;

	for (int k = 0; k < list_length(set->keys); k++)
		if (list_nth_int(set->keys, k) == column)
			return cs_grouper_key(set->grouper, batch->scratch, &agg->range, k);
	if (aggno >= 0 && groupingno < 0)
	{
		CsRows rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);

		return cs_aggregate_finalize(list_nth(agg->aggregates, aggno), batch->scratch,
									 groups->memory, agg->range.rows + groups->nkeys + 1,
									 groups->stride, &rows);
	}
	cs_vector_repeat(
		&vector, cs_scratch_lanes(batch->scratch, batch->nrows), batch->nrows,
		aggno < 0 ? 0 : list_nth_int(set->groupings, groupingno), aggno < 0,
		cs_type_of(TupleDescAttr(agg->node.slot->tts_tupleDescriptor, column)->atttypid));
	return cs_scratch_vector(batch->scratch, &vector);
}

/* Move what the groupers have used into the node's counters. */
static void
count_usage(CsAgg *agg)
{
	uint64	  memory_nbytes = 0;
	ListCell *cell;

	foreach(cell, agg->groupers)
	{
		CsGrouper *grouper = lfirst(cell);

		memory_nbytes += grouper->peak_nbytes + grouper->usage.peak_memory_nbytes;
		agg->node.counters[SPILLED_KB] += grouper->usage.file_nbytes / 1024;
		grouper->usage.file_nbytes = 0;
	}
	agg->node.counters[MEMORY_KB] =
		Max(agg->node.counters[MEMORY_KB], (memory_nbytes + 1023) / 1024);
}

/* Make the set's next groups from the carrier's next family.  False if there is none. */
static bool
take_family(CsAgg *agg)
{
	Set *set = agg->sets;

	if (agg->carrier < 0 || !cs_grouper_has_more(set->deduplicators[agg->carrier]))
		return false;
	cs_grouper_begin(set->grouper, set->grouper->budget);
	take_distinct(agg, set, list_nth(agg->streams, agg->carrier), set->deduplicators[agg->carrier]);
	cs_grouper_finish(set->grouper);
	return true;
}

static CsBatch *
produce(CsNode *node, bool backward)
{
	CsAgg *agg = (CsAgg *) node;

	if (!agg->started)
		start(agg);
	while (agg->setno < agg->nsets)
	{
		CHECK_FOR_INTERRUPTS();
		if (!cs_grouper_next(agg->sets[agg->setno].grouper, &agg->range))
		{
			agg->setno += !take_family(agg);
			continue;
		}
		cs_scratch_reset(&node->scratch);
		cs_batch_begin(&agg->batch, agg->range.count);
		if (cs_node_filter(node, &agg->batch) && agg->ranks)
			cs_topn_offer(node->top, &agg->batch, 0, NULL);
		if (!cs_mask_is_empty(&agg->batch.active))
			return &agg->batch;
	}
	return NULL;
}

static List *
plain_accumulators(CsAgg *agg)
{
	List	 *accumulators = NIL;
	ListCell *cell;

	foreach(cell, agg->streams)
		if (((CsStream *) lfirst(cell))->distinct == NIL)
			accumulators = list_concat(accumulators, ((CsStream *) lfirst(cell))->accumulators);
	return accumulators;
}

/* Carried states make the deduplicator's rows wider, so a second grouper must be costly. */
static int
choose_carrier(CsAgg *agg)
{
	double	  ngroups = linitial_int(cs_node_private(&agg->node, CS_AGG_NGROUPS));
	bool	  pays = plain_accumulators(agg) == NIL || ngroups > 100 * MIN_CARRIED_NGROUPS;
	int		  carrier = -1;
	ListCell *cell;

	foreach(cell, agg->keys)
		pays |= !get_typbyval(exprType(lfirst(cell)));
	if (!pays || agg->nsets > 1 || agg->keys == NIL || ngroups < MIN_CARRIED_NGROUPS ||
		!cs_grouper_can_pass_states(plain_accumulators(agg)))
		return -1;
	foreach(cell, agg->streams)
	{
		CsStream *stream = lfirst(cell);

		if (stream->distinct != NIL && (carrier >= 0 || stream->filter != NULL))
			return -1;
		if (stream->distinct != NIL)
			carrier = foreach_current_index(cell);
	}
	return carrier;
}

/* Sets come in order of size, so the first finer one is the smallest. */
static void
feed_from_finer(CsAgg *agg, Set *set)
{
	for (Set *finer = set + 1; finer < agg->sets + agg->nsets && !set->is_fed; finer++)
	{
		List *keynos = NIL;

		for (int k = 0; k < list_length(finer->keys); k++)
			if (list_member_int(set->keys, list_nth_int(finer->keys, k)))
				keynos = lappend_int(keynos, k);
		set->is_fed = list_length(keynos) == list_length(set->keys);
		if (set->is_fed)
			cs_grouper_feed(finer->grouper, set->grouper, keynos);
	}
}

static void
create_set(CsAgg *agg, Set *set, List *accumulators, int nwords)
{
	CsNode	 *node = &agg->node;
	EState	 *estate = node->state.ss.ps.state;
	double	  ngroups = linitial_int(cs_node_private(node, CS_AGG_NGROUPS));
	double	  nrows = outerPlan(cs_node_plan(node))->plan_rows;
	List	 *carried = agg->carrier >= 0 ? plain_accumulators(agg) : NIL;
	List	 *equalities = NIL;
	ListCell *cell;

	foreach(cell, set->keys)
		equalities =
			lappend(equalities, cs_equality_of(list_nth(agg->keys, lfirst_int(cell)),
											   list_nth_oid(cs_node_private(node, CS_AGG_OPERATORS),
															lfirst_int(cell))));
	set->grouper = cs_grouper_create(equalities, accumulators, nwords, ngroups, nrows, estate);
	agg->groupers = lappend(agg->groupers, set->grouper);
	set->deduplicators = palloc0(list_length(agg->streams) * sizeof(CsGrouper *));
	set->takes_rows = agg->streams == NIL;
	foreach(cell, agg->streams)
	{
		CsStream   *stream = lfirst(cell);
		CsGrouper **deduplicator = &set->deduplicators[foreach_current_index(cell)];

		set->takes_rows |= stream->distinct == NIL || stream->filter != NULL;
		if (stream->distinct == NIL)
			continue;
		*deduplicator = cs_grouper_create(list_concat_copy(equalities, stream->equalities), carried,
										  carried != NIL ? nwords : 0, nrows, nrows, estate);
		(*deduplicator)->nfamily_keys = agg->carrier >= 0 ? list_length(set->keys) : 0;
		agg->groupers = lappend(agg->groupers, *deduplicator);
	}
}

static void
begin(CsNode *node, int eflags)
{
	CsAgg	  *agg = (CsAgg *) node;
	PlanState *state = &node->state.ss.ps;
	List	  *firsts = cs_node_private(node, CS_AGG_FIRSTS);
	List	  *accumulators;
	int		   nwords = 0;
	ListCell  *cell;

	outerPlanState(state) =
		ExecInitNode(outerPlan(state->plan), state->state, eflags & ~EXEC_FLAG_REWIND);
	agg->input = cs_input_create(outerPlanState(state));
	agg->keys = cs_node_private(node, CS_AGG_KEYS);
	foreach(cell, cs_node_private(node, CS_AGG_AGGREGATES))
		agg->aggregates = lappend(
			agg->aggregates, cs_streams_add(&agg->streams, &node->compiler, lfirst(cell), &nwords));
	if (firsts != NIL)
	{
		CsStream *stream = cs_stream_for(&agg->streams, &node->compiler, makeNode(Aggref));

		agg->aggregates = cs_aggregate_create_first(
			firsts, cs_node_private(node, CS_AGG_FIRST_ORDER), &stream->accumulators, &nwords);
	}
	accumulators = cs_streams_compile(agg->streams, &node->compiler);

	agg->nsets = list_length(cs_node_private(node, CS_AGG_SETS));
	agg->carrier = choose_carrier(agg);
	agg->sets = palloc(agg->nsets * sizeof(Set));
	for (int i = 0; i < agg->nsets; i++)
	{
		agg->sets[i] = (Set){list_nth(cs_node_private(node, CS_AGG_SETS), i),
							 list_nth(cs_node_private(node, CS_AGG_GROUPINGS), i)};
		create_set(agg, &agg->sets[i], accumulators, nwords);
	}
	if (list_length(agg->groupers) == agg->nsets && cs_grouper_can_pass_states(accumulators))
		for (int i = 0; i < agg->nsets; i++)
			feed_from_finer(agg, &agg->sets[i]);
	cs_batch_init(&agg->batch, node->slot->tts_tupleDescriptor->natts, &node->scratch, load_column,
				  agg);
	cs_batch_init(&agg->distinct_batch, 1, &node->scratch, load_distinct_values, agg);

	if (agg->keys == NIL && list_length(agg->groupers) == 1 && list_length(agg->streams) == 1 &&
		((CsStream *) linitial(agg->streams))->filter == NULL)
		foreach(cell, cs_input_nodes(agg->input))
			cs_scan_offer_footers(lfirst(cell), take_footer, agg);
}

static void
release(CsNode *node)
{
	ListCell *cell;

	count_usage((CsAgg *) node);
	foreach(cell, ((CsAgg *) node)->groupers)
		cs_grouper_end(lfirst(cell));
}

static void
rescan(CsNode *node)
{
	((CsAgg *) node)->started = false;
	cs_input_rescan(((CsAgg *) node)->input);
}

static void
end(CsNode *node)
{
	release(node);
	ExecEndNode(outerPlanState(node));
}

/* A group stays or goes whole, if it is sifted by one of its keys. */
static bool
sift(CsNode *node, int column, const CsSieve *sieve)
{
	CsAgg *agg = (CsAgg *) node;

	return agg->nsets == 1 && column < list_length(agg->keys) &&
		   list_member_int(agg->sets->keys, column) &&
		   cs_node_private(node, CS_AGG_FIRSTS) == NIL &&
		   cs_input_sift(agg->input, list_nth_node(Var, agg->keys, column)->varattno - 1, sieve);
}

static Cost
estimate(CsNode *node)
{
	Cost input = cs_input_estimate(((CsAgg *) node)->input);
	Cost own = lsecond_int(cs_node_private(node, CS_AGG_NGROUPS));

	/* The planner has allowed for filters, but not for footers. */
	return input + Min(own, 50 * input);
}

static Size
shared_nbytes(CsNode *node)
{
	return offsetof(AggShared, exchanges) +
		   list_length(((CsAgg *) node)->groupers) * sizeof(CsExchangeShared);
}

static void
share(CsNode *node, ParallelContext *pcxt, bool again)
{
	AggShared *shared = node->shared;

	BarrierInit(&shared->barrier, 0);
	if (again)
	{
		release(node);
		SharedFileSetDeleteAll(&shared->files);
	}
	else
		SharedFileSetInit(&shared->files, pcxt->seg);
	for (int i = 0; i < list_length(((CsAgg *) node)->groupers); i++)
	{
		if (again)
			cs_exchange_clear_shared(&shared->exchanges[i], node->state.ss.ps.state->es_query_dsa);
		else
			cs_exchange_init_shared(&shared->exchanges[i]);
	}
}

static void
attach(CsNode *node, dsm_segment *segment)
{
	SharedFileSetAttach(&((AggShared *) node->shared)->files, segment);
}

static void
explain(CsNode *node, List *context, ExplainState *es)
{
	CsAgg *agg = (CsAgg *) node;

	cs_node_explain_exprs("Group Key", agg->keys, context, es);
	cs_node_explain_exprs("First Row By",
						  list_truncate(list_copy(cs_node_private(node, CS_AGG_FIRSTS)),
										list_length(cs_node_private(node, CS_AGG_FIRST_ORDER)) / 3),
						  context, es);
	if (agg->nsets > 1)
		ExplainPropertyInteger("Grouping Sets", NULL, agg->nsets, es);
	count_usage(agg);
	cs_node_explain_memory(node, es);
}

static const CsNodeMethods methods = {
	.exec = CS_NODE_EXEC_METHODS("ColumnstoreAgg"),
	.begin = begin,
	.rescan = rescan,
	.end = end,
	.explain = explain,
	.produce = produce,
	.sift = sift,
	.estimate = estimate,
	.shared_nbytes = shared_nbytes,
	.share = share,
	.attach = attach,
	.release = release,
};

static Node *
create_state(CustomScan *plan)
{
	return cs_node_create(sizeof(CsAgg), &methods);
}

const CustomScanMethods cs_agg_methods = {"ColumnstoreAgg", create_state};
