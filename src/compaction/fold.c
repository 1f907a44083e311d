/*
 * fold.c
 *		The first step of a compaction.
 *
 * Rows that nobody can see join their tablets' dead rows, and the log's other
 * rows become tablets, whether or not their transactions have committed.
 * Afterwards nothing older than the horizon needs to be looked up.
 */
#include "postgres.h"

#include "compaction/job.h"
#include "storage/census.h"
#include "storage/xact.h"

static void
write_dead_rows(CsJob *job, CsEntry *entry, const CsMask *needed, uint32 ndead)
{
	CsMask *dead = palloc(cs_entry_nvectors(entry) * sizeof(CsMask));

	for (uint32 i = 0; i < cs_entry_nvectors(entry); i++)
	{
		cs_mask_fill(&dead[i], Min(CS_VECTOR_NROWS, entry->nrows - i * CS_VECTOR_NROWS));
		cs_mask_remove(&dead[i], &needed[i]);
	}
	cs_entry_write_dead(job->table, entry, dead, ndead);
	pfree(dead);
}

static void
fold_tablet(CsJob *job, int tabletno)
{
	const CsEntry *old = cs_view_entry(job->view, tabletno);
	CsEntry new = *old;
	const CsMask *needed;
	uint32		  ndead;

	cs_view_visible_rows(job->view, tabletno, &needed);
	ndead = old->ndead + cs_view_nended(job->view);
	job->edit.nvanished += ndead - old->ndead;
	if (ndead == old->nrows)
	{
		cs_edit_replace(&job->edit, job->table->rel, old, NULL);
		return;
	}
	if (ndead > old->ndead)
		write_dead_rows(job, &new, needed, ndead);
	if (job->horizon > old->min_xid)
		new.settled_xid = Max(old->settled_xid, Min(job->horizon, old->max_xid + 1));
	if (old->ended_xid != 0 && cs_xact_state((TransactionId) old->ended_xid) == CS_XACT_ABORTED)
		new.ended_xid = 0;
	if (new.ndead != old->ndead || new.settled_xid != old->settled_xid ||
		new.ended_xid != old->ended_xid)
		cs_edit_replace(&job->edit, job->table->rel, old, &new);
}

/* False if the piece must stay, because a speculative insertion has yet to be decided there. */
static bool
move_log_piece(CsJob *job, uint32 pieceno)
{
	Relation			   rel = job->table->rel;
	TupleDesc			   descriptor = RelationGetDescr(rel);
	const CsLogRow *const *rows;
	const CsRowId		  *rowids;
	const CsLogEntry	  *pages;
	int					   nrows = cs_view_log_rows(job->view, pieceno, &rows, &rowids);
	uint32				   npages = cs_view_log_pages(job->view, pieceno, &pages);

	for (int i = 0; i < nrows; i++)
		if (rows[i]->speculative_token != 0)
			return false;
	for (int i = 0; i < nrows; i++)
	{
		const CsLogRow *row = cs_log_expand(rel, rows[i]);

		cs_logrow_deform(row, descriptor, 0, descriptor->natts, job->values, job->isnull);
		if (cs_job_add_row(job, rowids[i], (CsOrigin){cs_xact_widen(rows[i]->xid), rows[i]->cid}))
			cs_job_end_tablet(job);
		if (row != rows[i])
			pfree(unconstify(CsLogRow *, row));
	}
	for (uint32 i = 0; i < npages; i++)
		cs_log_visit(rel, &pages[i], cs_run_array_add, &job->edit.retired);
	job->edit.nlog_pages += npages;
	job->edit.nvanished += cs_view_nended(job->view);
	return true;
}

void
cs_job_fold(CsJob *job)
{
	uint32 pieceno = 0;

	job->view = cs_view_open_sealed(job->table->rel, &job->needed);
	cs_progress_expect(cs_census_take(job->table).nlog_rows);
	for (int tabletno = 0; tabletno < cs_view_ntablets(job->view); tabletno++)
	{
		cs_progress_check();
		fold_tablet(job, tabletno);
	}
	for (; pieceno < cs_view_nlog_pieces(job->view) && move_log_piece(job, pieceno); pieceno++)
		cs_progress_check();
	if (pieceno == cs_view_nlog_pieces(job->view))
		job->edit.folded_xid = job->horizon;
	ereport(job->options->elevel,
			errmsg("table \"%s\": moved %u log pages into tablets and found " UINT64_FORMAT
				   " dead rows",
				   RelationGetRelationName(job->table->rel), job->edit.nlog_pages,
				   job->edit.nvanished));
	cs_job_switch(job);
	cs_view_close(job->view);
}
