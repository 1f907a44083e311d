/*
 * rollups.c
 *		Remake the rollups of tablets whose definitions or dead rows have changed.
 *
 * Only the columns that the rollups use are read, and the tablets stay where they are.
 */
#include "postgres.h"

#include "compaction/job.h"
#include "storage/rollups.h"

/* Queries gain nothing until a switch, so one is made after this many tablets at the latest. */
#define MAX_EDIT_NTABLETS 256

/* A rollup without the newly dead rows is of no use while more deletions wait to be folded. */
static bool
is_due(CsJob *job, int tabletno, uint64 signature)
{
	const CsEntry *entry = cs_view_entry(job->view, tabletno);
	const CsMask  *visible;

	if (job->options->major && signature != 0)
		return true;
	if (!cs_rollups_are_stale(entry, signature))
		return false;
	if (!cs_rollups_are_current(entry, signature))
		return true;
	cs_view_visible_rows(job->view, tabletno, &visible);
	return cs_view_nended(job->view) == 0;
}

void
cs_job_roll_up(CsJob *job)
{
	Relation rel = job->table->rel;
	uint64	 signature = cs_rollups_signature(rel);
	int		 nremade = 0;

	job->view = cs_view_open(rel, RelationGetDescr(rel), SnapshotSelf);
	for (int tabletno = 0; tabletno < cs_view_ntablets(job->view); tabletno++)
	{
		const CsEntry *old = cs_view_entry(job->view, tabletno);
		CsEntry		   remade = *old;

		if (!is_due(job, tabletno, signature))
			continue;
		if (nremade > 0 && cs_progress_should_pause())
		{
			job->is_unfinished = true;
			break;
		}
		cs_progress_check();
		cs_rollups_write(job->table, &remade);
		cs_edit_replace(&job->edit, rel, old, &remade);
		cs_progress_wrote(0, remade.rollups.nbytes);
		job->edit_nbytes += remade.rollups.nbytes;
		if (++nremade % MAX_EDIT_NTABLETS == 0 || cs_job_should_switch(job))
			cs_job_switch(job);
	}
	if (job->edit.removed_ids != NIL)
		cs_job_switch(job);
	if (nremade > 0)
		ereport(job->options->elevel,
				errmsg("table \"%s\": remade the rollups of %d of %d tablets",
					   RelationGetRelationName(rel), nremade, cs_view_ntablets(job->view)));
	cs_view_close(job->view);
}
