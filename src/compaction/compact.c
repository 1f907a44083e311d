/*
 * compact.c
 *		The steps of a compaction, in order.
 */
#include "postgres.h"

#include "access/xact.h"
#include "compaction/job.h"
#include "compaction/reclaim.h"
#include "storage/marks.h"
#include "storage/procarray.h"
#include "storage/status.h"
#include "storage/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/* Truncation searches all shared buffers and flushes WAL, which is not worth so little. */
#define SPARE_NPAGES 16

/*
 * Tablets are moved down when more than this share of the file is free.  Cooling frees
 * less than a quarter, and whoever asks for it wants that back.
 */
static double
max_free_share(const CsJob *job)
{
	bool is_thrifty = job->recipe.cold.attno != 0 && !job->options->is_routine;

	return job->options->is_idle || is_thrifty ? 1.0 / 16 : 0.25;
}

static void
note_end(void *end, CsRun run)
{
	*(BlockNumber *) end = Max(*(BlockNumber *) end, run.first + run.npages);
}

static void
move_blob(CsJob *job, CsBlob *blob, const CsEntry *entry, BlockNumber limit)
{
	BlockNumber end = 0;

	cs_blob_visit(job->table->rel, blob, note_end, &end);
	if (end > limit)
		*blob = cs_blob_copy(job->table, blob, entry->data.id);
}

/*
 * Copy what lies past the pages that the table needs to the lowest free ones,
 * or else to new ones.  True if there was any.
 */
static bool
move_tail(CsJob *job, bool downward)
{
	CsTable		*table = job->table;
	BlockNumber	 nused = cs_reclaim_sweep(table);
	BlockNumber	 nblocks = RelationGetNumberOfBlocks(table->rel);
	BlockNumber	 limit = nused + (BlockNumber) (nused * max_free_share(job) / 4);
	bool		 has_moved;
	const CsList directory = table->lists[CS_LIST_DIRECTORY];

	/* While old readers keep pages retired, they would keep the originals too. */
	if (nblocks - nused <= nblocks * max_free_share(job) || table->meta.retired.nitems > 0)
		return false;
	if (!downward)
	{
		cs_table_lock(table);
		cs_space_set_free(table, NULL, 0);
		cs_table_unlock(table);
	}
	for (uint32 i = 0; i < directory.chain.nitems; i++)
	{
		const CsEntry *old = (CsEntry *) directory.items + i;
		CsEntry new = *old;

		cs_progress_check();
		move_blob(job, &new.data, old, limit);
		move_blob(job, &new.dead, old, limit);
		move_blob(job, &new.rollups, old, limit);
		if (new.data.id != old->data.id || new.dead.id != old->dead.id ||
			new.rollups.id != old->rollups.id)
			cs_edit_replace(&job->edit, table->rel, old, &new);
	}
	has_moved = job->edit.added != NIL;
	job->edit.moves_lists = downward;
	cs_job_switch(job);
	return has_moved;
}

/* False if others' use of the table prevents it. */
static bool
shrink_file(CsJob *job)
{
	CsTable *table = job->table;
	bool	 is_empty = table->meta.lists[CS_LIST_DIRECTORY].nitems == 0;
	bool	 spares = job->options->is_idle || (job->options->is_routine && !is_empty);

	cs_progress_phase(CS_PHASE_SHRINK);
	if (spares && cs_reclaim_sweep(table) + SPARE_NPAGES >= RelationGetNumberOfBlocks(table->rel))
		return true;

	/* A tablet that the free pages cannot hold has to step aside before it can fill them. */
	if (move_tail(job, true) && move_tail(job, false))
		move_tail(job, true);
	return cs_reclaim_truncate(table);
}

static void
run_steps(CsJob *job)
{
	CsTable *table = job->table;

	cs_progress_phase(CS_PHASE_SWEEP);
	cs_reclaim_retired(table);
	cs_reclaim_sweep(table);
	cs_progress_phase(CS_PHASE_FOLD);
	cs_job_fold(job);
	cs_progress_phase(CS_PHASE_MERGE);
	cs_job_merge(job);
	cs_job_roll_up(job);
	cs_marks_prune(table);
	if (job->options->shrink && !job->is_unfinished)
		job->is_unfinished = !shrink_file(job);
	else
	{
		cs_reclaim_sweep(table);
		job->is_unfinished |= !job->options->is_idle;
	}
	cs_status_succeed(table, !job->is_unfinished, cs_progress_nwritten_rows());

	/* On an idle server the horizon would never pass the last switch. */
	if (table->meta.retired.nitems > 0)
		GetCurrentTransactionId();
}

TransactionId
cs_compact(Relation rel, const CsCompactOptions *options)
{
	TransactionId horizon = GetOldestNonRemovableTransactionId(rel);
	CsJob job = {.table = cs_table_get(rel), .options = options, .horizon = cs_xact_widen(horizon)};
	MemoryContext caller;

	cs_table_refresh(job.table, 0);
	if (job.table->meta.magic == 0)
		return horizon;
	job.context = AllocSetContextCreate(CurrentMemoryContext, "columnstore compaction",
										ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(job.context);
	job.key = cs_sort_key_of(rel);
	job.recipe = cs_recipe_with_cold(rel);
	InitNonVacuumableSnapshot(job.needed, GlobalVisTestFor(rel));
	job.values = palloc(RelationGetNumberOfAttributes(rel) * sizeof(Datum));
	job.isnull = palloc(RelationGetNumberOfAttributes(rel) * sizeof(bool));
	run_steps(&job);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(job.context);

	horizon = cs_xact_narrow(job.table->meta.folded_xid.value);
	return TransactionIdIsNormal(horizon) ? horizon : InvalidTransactionId;
}
