/*
 * join_build.c
 *		Get a join's build side into tables that fit the memory budget.
 *
 * If it does not fit, both sides are partitioned by their keys, and each
 * partition is a round.  One that is still too large is partitioned again.
 *
 * Where both sides are in the order of the key, the build side is taken in pieces
 * instead.  A piece's keys prune the probe side down to the part that can match.
 * Parallel workers then take different pieces, and need nothing from each other.
 *
 * In a parallel-aware join the participants read different rows of the build
 * side.  If all fit, each then reads the others' too.  Otherwise they share the
 * partitions out.  They wait for each other before they return a row, never after.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "exec/join/join.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

/* Rows that four hashes fail to part have the same key. */
#define MAX_NLEVELS 4

/* A piece is small enough to stay in the cache, and large enough to pay for a scan. */
#define MIN_PIECE_NROWS (16 * 1024)
#define MAX_PIECE_NBYTES (4 * 1024 * 1024)

typedef enum Phase
{
	READING_BUILD,
	PUBLISHING_BUILD,
	READING_PROBE,
	JOINING_PARTITIONS
} Phase;

typedef struct Level
{
	CsExchange		 *build;
	CsExchange		 *probe;
	pg_atomic_uint32 *next_partition;
	pg_atomic_uint32  unshared;
} Level;

static Level *
push_level(CsJoin *join, CsJoinShared *shared)
{
	MemoryContext caller_context = MemoryContextSwitchTo(join->node.compiler.context);
	Level		 *level = palloc(sizeof(Level));
	Size		  limit = join->budget / 2 >> list_length(join->levels);

	if (join->spools[0].stride == 0)
	{
		cs_spool_init(&join->spools[false], ExecGetResultType(outerPlanState(join)));
		cs_spool_init(&join->spools[true], ExecGetResultType(innerPlanState(join)));
	}
	level->build = cs_exchange_create(join->spools[true].stride, limit, &join->usage);
	level->probe = cs_exchange_create(join->spools[false].stride, limit, &join->usage);
	level->next_partition = shared != NULL ? &shared->build.next_partition : &level->unshared;
	pg_atomic_init_u32(&level->unshared, 0);
	if (shared != NULL)
	{
		dsa_area *area = join->node.state.ss.ps.state->es_query_dsa;

		cs_exchange_attach(level->build, &shared->build, area, &shared->files, 0);
		cs_exchange_attach(level->probe, &shared->probe, area, &shared->files, 1);
	}
	join->levels = lappend(join->levels, level);
	MemoryContextSwitchTo(caller_context);
	return level;
}

static void
pop_level(CsJoin *join)
{
	Level *level = llast(join->levels);

	cs_exchange_free(level->build);
	cs_exchange_free(level->probe);
	pfree(level);
	join->levels = list_delete_last(join->levels);
}

void
cs_join_release(CsNode *node)
{
	CsJoin *join = (CsJoin *) node;

	while (join->levels != NIL)
		pop_level(join);
	if (join->is_attached)
		BarrierDetach(&((CsJoinShared *) node->shared)->barrier);
	join->is_attached = false;
	node->counters[CS_JOIN_SPILLED_KB] += join->usage.file_nbytes / 1024;
	node->counters[CS_JOIN_MEMORY_KB] =
		Max(node->counters[CS_JOIN_MEMORY_KB],
			(join->peak_nbytes + join->usage.peak_memory_nbytes + 1023) / 1024);
	join->usage.file_nbytes = 0;
}

/* The next batch of one side: from a level's current partition, or from the child if there is no level. */
static CsBatch *
next_batch(CsJoin *join, Level *source, bool is_build)
{
	if (source == NULL && !is_build && join->next_peeked_row <= join->peeked.store.nrows)
	{
		join->next_peeked_row += CS_VECTOR_NROWS;
		return cs_store_read(&join->peeked.store, join->next_peeked_row - CS_VECTOR_NROWS);
	}
	if (source == NULL && !is_build && join->peeked_all)
		return NULL;
	if (source == NULL)
		return cs_input_next(is_build ? join->build_input : join->probe_input);
	return cs_spool_read(&join->spools[is_build], is_build ? source->build : source->probe);
}

static void
partition_batch(CsJoin *join, Level *target, CsBatch *batch, bool is_build)
{
	uint8 partitions[CS_VECTOR_NROWS];

	cs_join_table_partition(&join->table, batch, is_build, cs_hash_lane(list_length(join->levels)),
							partitions);
	cs_spool_write(&join->spools[is_build], is_build ? target->build : target->probe, batch,
				   partitions);
}

/* Move the table's rows to a level: to their partitions, or all to the first. */
static void
empty_table(CsJoin *join, Level *target, bool partitions)
{
	CsBatch *batch;

	for (uint32 first = 1; (batch = cs_store_read(&join->table.store, first)) != NULL;
		 first += CS_VECTOR_NROWS)
	{
		if (partitions)
			partition_batch(join, target, batch, true);
		else
			cs_spool_write(&join->spools[true], target->build, batch, NULL);
	}
	cs_join_table_reset(&join->table);
}

/* Partition what is left of one side, and what the table has of it. */
static void
partition_side(CsJoin *join, Level *source, Level *target, bool is_build)
{
	CsBatch *batch;

	empty_table(join, target, true);
	while ((batch = next_batch(join, source, is_build)) != NULL)
		partition_batch(join, target, batch, is_build);
}

/* Read the build side into the table.  False if that stopped at the limit. */
static bool
fill_table(CsJoin *join, Level *source, Size limit)
{
	CsBatch *batch;

	cs_join_table_reset(&join->table);
	while ((batch = next_batch(join, source, true)) != NULL)
	{
		Size nbytes;

		cs_store_add(&join->table.store, batch);
		nbytes = cs_join_table_nbytes(&join->table);
		join->peak_nbytes = Max(join->peak_nbytes, nbytes);
		if (nbytes > limit ||
			(limit != SIZE_MAX && join->table.store.nrows > CS_STORE_MAX_NROWS / 2))
			return false;
	}
	return true;
}

static void
clear_matches(CsJoin *join)
{
	Size nbytes = (Size) join->table.store.nrows + 1;

	if (cs_join_sweeps(join))
		join->matched =
			memset(cs_block_replace(join->node.compiler.context, join->matched, nbytes), 0, nbytes);
}

static bool
is_piecewise(const CsJoin *join)
{
	return join->node.flags & CS_PLAN_PIECEWISE;
}

static void
finish_table(CsJoin *join, bool is_whole)
{
	cs_join_table_finish(&join->table, (join->outputs & CS_JOIN_PAIRS) || cs_join_sweeps(join) ||
										   join->filters != NIL);
	cs_join_table_offer_sieves(&join->table, is_whole || is_piecewise(join));
	join->is_whole = is_whole;
	clear_matches(join);
}

/* Make the build side the table, or else partition both sides into a new level.  True for the first. */
static bool
take_source(CsJoin *join, Level *source, Size limit)
{
	Level *target;

	if (fill_table(join, source, limit))
	{
		finish_table(join, source == NULL);
		return true;
	}
	target = push_level(join, NULL);
	partition_side(join, source, target, true);
	cs_exchange_finish(target->build);
	partition_side(join, source, target, false);
	cs_exchange_finish(target->probe);
	return false;
}

/* Do a batch's keys lie far from those of the piece, as when another worker has taken the rows between? */
static bool
is_apart(CsJoin *join, CsBatch *batch)
{
	const CsJoinKey *key = join->table.keys;
	const CsVector *lanes = cs_batch_column(batch, (int) (key->column - join->table.store.columns));
	double			margin = ((double) key->column->max - (double) key->column->min) / 8;

	return lanes->has_bounds && margin >= 0 &&
		   ((double) lanes->min > (double) key->column->max + margin ||
			(double) lanes->max < (double) key->column->min - margin);
}

static bool
take_piece(CsJoin *join)
{
	CsBatch *batch = join->next_piece;
	Size	 nbytes = 0;

	if (batch == NULL)
		return false;
	cs_join_table_reset(&join->table);
	do
	{
		cs_store_add(&join->table.store, batch);
		nbytes = cs_join_table_nbytes(&join->table);
	} while ((batch = cs_input_next(join->build_input)) != NULL &&
			 nbytes < Min(join->budget, MAX_PIECE_NBYTES) &&
			 (join->table.store.nrows < MIN_PIECE_NROWS || !is_apart(join, batch)));
	join->next_piece = batch;
	join->peak_nbytes = Max(join->peak_nbytes, nbytes);
	finish_table(join, false);
	return true;
}

bool
cs_join_next_round(CsJoin *join)
{
	if (is_piecewise(join) && take_piece(join))
	{
		cs_input_rescan(join->probe_input);
		return true;
	}
	while (!join->is_whole && join->levels != NIL)
	{
		Level *level = llast(join->levels);
		uint32 partition = pg_atomic_fetch_add_u32(level->next_partition, 1);
		uint64 nbuild_rows;
		uint64 nprobe_rows;

		if (partition >= CS_EXCHANGE_NPARTITIONS)
		{
			pop_level(join);
			continue;
		}
		nbuild_rows = cs_exchange_select(level->build, (int) partition);
		nprobe_rows = cs_exchange_select(level->probe, (int) partition);
		if ((nbuild_rows > 0 || (nprobe_rows > 0 && join->outputs & CS_JOIN_PROBE_UNMATCHED)) &&
			(nprobe_rows > 0 || join->outputs & CS_JOIN_BUILD_UNMATCHED) &&
			take_source(join, level,
						list_length(join->levels) < MAX_NLEVELS ? join->budget / 2 : SIZE_MAX))
			return true;
	}
	return false;
}

static void
wait_for_others(CsJoinShared *shared)
{
	BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
}

static bool
first_shared_round(CsJoin *join, CsJoinShared *shared)
{
	Level *level = push_level(join, shared);
	Phase  phase = BarrierAttach(&shared->barrier);
	bool   fits;

	join->is_attached = true;
	cs_join_table_reset(&join->table);
	if (phase == READING_BUILD)
	{
		fits = fill_table(join, NULL, join->budget);
		pg_atomic_fetch_add_u64(&shared->nbytes,
								fits ? cs_join_table_nbytes(&join->table) : join->budget + 1);
		if (!fits)
			partition_side(join, NULL, level, true);
		wait_for_others(shared);
	}
	fits = pg_atomic_read_u64(&shared->nbytes) <= join->budget;
	if (phase <= PUBLISHING_BUILD)
	{
		empty_table(join, level, !fits);
		cs_exchange_finish(level->build);
		wait_for_others(shared);
	}
	if (phase <= READING_PROBE && fits)
	{
		cs_exchange_select(level->build, 0);
		fill_table(join, level, SIZE_MAX);
		finish_table(join, true);
		return true;
	}
	if (phase <= READING_PROBE)
	{
		partition_side(join, NULL, level, false);
		cs_exchange_finish(level->probe);
		wait_for_others(shared);
	}
	BarrierDetach(&shared->barrier);
	join->is_attached = false;
	return !fits && cs_join_next_round(join);
}

/*
 * The planner may be wrong about which side is the smaller.  If the probe side
 * turns out to have few rows, their keys filter the build side.  That table is
 * of no use to a rescan, so it is tried once.
 */
static void
peek_at_probe_side(CsJoin *join)
{
	CsJoinTable *peeked = &join->peeked;
	CsBatch		*batch = NULL;

	if (peeked->nkeys > 0 && (join->peeked_all || peeked->store.nrows > 0))
	{
		cs_join_table_reset(peeked);
		if (join->peeked_all)
			cs_join_table_offer_sieves(peeked, false);
	}
	join->peeked_all = false;
	join->next_peeked_row = 1;
	if (join->max_peeked_nrows == 0)
		return;
	while (peeked->store.nrows <= join->max_peeked_nrows &&
		   cs_store_nbytes(&peeked->store) < MAX_PIECE_NBYTES &&
		   (batch = cs_input_next(join->probe_input)) != NULL)
		cs_store_add(&peeked->store, batch);
	join->max_peeked_nrows = 0;
	join->peeked_all = batch == NULL;
	if (join->peeked_all)
	{
		cs_join_table_finish(peeked, false);
		cs_join_table_offer_sieves(peeked, true);
	}
}

bool
cs_join_first_round(CsJoin *join)
{
	CsNode	 *node = &join->node;
	uint64	  generations = 0;
	ListCell *cell;

	peek_at_probe_side(join);
	foreach(cell, join->build_sieves)
		generations += ((CsSieve *) lfirst(cell))->generation;
	if (join->is_whole && generations != join->sifted_as)
	{
		join->is_whole = false;
		cs_input_rescan(join->build_input);
	}
	join->sifted_as = generations;
	if (join->is_whole)
	{
		clear_matches(join);
		return true;
	}
	join->budget = (Size) cs_memory_budget * 1024 /
				   Max(node->nparticipants, linitial_int(cs_node_private(node, CS_JOIN_NUMBERS)));
	if (is_piecewise(join))
	{
		join->next_piece = cs_input_next(join->build_input);
		return take_piece(join);
	}
	if (node->shared != NULL)
		return first_shared_round(join, node->shared);
	return take_source(join, NULL, join->budget) || cs_join_next_round(join);
}

CsBatch *
cs_join_next_probe(CsJoin *join)
{
	if (join->table.index->ngroups == 0 && !(join->outputs & CS_JOIN_PROBE_UNMATCHED))
		return NULL;
	return next_batch(join, join->is_whole || is_piecewise(join) ? NULL : llast(join->levels),
					  false);
}

/* Every participant has numbered the table's rows alike. */
static pg_atomic_uint64 *
shared_matches(CsJoin *join, CsJoinShared *shared)
{
	dsa_area   *area = join->node.state.ss.ps.state->es_query_dsa;
	dsa_pointer known = pg_atomic_read_u64(&shared->matches);

	if (!DsaPointerIsValid(known))
	{
		Size			  nwords = join->table.store.nrows / 64 + 1;
		dsa_pointer		  made = dsa_allocate(area, nwords * sizeof(pg_atomic_uint64));
		pg_atomic_uint64 *words = dsa_get_address(area, made);

		for (Size i = 0; i < nwords; i++)
			pg_atomic_init_u64(&words[i], 0);
		if (pg_atomic_compare_exchange_u64(&shared->matches, &known, made))
			return words;
		dsa_free(area, made);
	}
	return dsa_get_address(area, known);
}

bool
cs_join_end_probing(CsJoin *join)
{
	CsJoinShared	 *shared = join->node.shared;
	uint32			  nrows = join->table.store.nrows;
	pg_atomic_uint64 *words;

	if (!cs_join_sweeps(join) || !join->is_attached)
		return cs_join_sweeps(join);
	words = shared_matches(join, shared);
	for (uint32 first = 0; first <= nrows; first += 64)
	{
		uint64 bits = 0;

		for (uint32 i = 0; i < Min(64, nrows + 1 - first); i++)
			bits |= (uint64) join->matched[first + i] << i;
		if (bits != 0)
			pg_atomic_fetch_or_u64(&words[first / 64], bits);
	}

	/* The last to leave ends the phase, so that nobody who comes later probes or sweeps. */
	join->is_attached = false;
	if (!BarrierArriveAndDetachExceptLast(&shared->barrier))
		return false;
	BarrierDetach(&shared->barrier);
	for (uint32 row = 1; row <= nrows; row++)
		join->matched[row] = pg_atomic_read_u64(&words[row / 64]) >> row % 64 & 1;
	return true;
}

Size
cs_join_shared_nbytes(CsNode *node)
{
	return sizeof(CsJoinShared);
}

void
cs_join_share(CsNode *node, ParallelContext *pcxt, bool again)
{
	CsJoinShared *shared = node->shared;
	dsa_area	 *area = node->state.ss.ps.state->es_query_dsa;

	if (again)
	{
		cs_join_release(node);
		SharedFileSetDeleteAll(&shared->files);
		cs_exchange_clear_shared(&shared->build, area);
		cs_exchange_clear_shared(&shared->probe, area);
		if (DsaPointerIsValid(pg_atomic_read_u64(&shared->matches)))
			dsa_free(area, pg_atomic_read_u64(&shared->matches));
	}
	else
		SharedFileSetInit(&shared->files, pcxt->seg);
	cs_exchange_init_shared(&shared->build);
	cs_exchange_init_shared(&shared->probe);
	BarrierInit(&shared->barrier, 0);
	pg_atomic_init_u64(&shared->nbytes, 0);
	pg_atomic_init_u64(&shared->matches, InvalidDsaPointer);
}

void
cs_join_attach(CsNode *node, dsm_segment *segment)
{
	SharedFileSetAttach(&((CsJoinShared *) node->shared)->files, segment);
}
