/*
 * refresh.c
 *		Rewrite the stale tablets of sorted runs, each in its place.
 *
 * A merge would rewrite the whole run whenever one more of its tablets turned
 * cold.  The new tablet keeps the dead rows, because the run's maps count them.
 * One that added columns would make too large to hold is left to a merge.
 */
#include "postgres.h"

#include "compaction/job.h"

static void
refresh_tablet(CsJob *job, const CsEntry *old)
{
	CsBuilder *builder = cs_job_builder(job);
	TupleDesc  descriptor = RelationGetDescr(job->table->rel);
	CsEntry	   fresh = *old;
	CsEntry	   built;

	cs_progress_expect(old->nrows);
	for (uint32 position = 0; position < old->nrows; position++)
	{
		CsFetcher *fetcher = cs_fetcher_get(job->table, old);
		CsRowId	   rowid = cs_fetcher_hidden(fetcher, CS_CHUNK_ROWID, position);
		CsOrigin   origin = cs_fetcher_origin(fetcher, old, position);

		cs_fetcher_values(fetcher, position, descriptor, 0, descriptor->natts, job->values,
						  job->isnull);
		cs_builder_add(builder, rowid, origin, job->values, job->isnull);
		if (position % CS_VECTOR_NROWS == 0)
			cs_progress_check();
	}
	built = cs_builder_store_in_order(builder, job->table);
	fresh.data = built.data;
	fresh.rollups = built.rollups;
	fresh.rollups_stamp = built.rollups_stamp;
	fresh.raw_nkilobytes = built.raw_nkilobytes;
	fresh.recipe = built.recipe;
	cs_edit_replace(&job->edit, job->table->rel, old, &fresh);
	job->edit_nbytes += fresh.data.nbytes;
	cs_progress_wrote(fresh.nrows, fresh.data.nbytes);
}

int
cs_job_refresh_runs(CsJob *job)
{
	int nrewritten = 0;

	for (int tabletno = 0; tabletno < cs_view_ntablets(job->view); tabletno++)
	{
		const CsEntry *entry = cs_view_entry(job->view, tabletno);

		if (entry->run_id == 0 || !cs_sort_key_equal(&entry->key, &job->key) ||
			!cs_job_is_stale(job, tabletno) || cs_job_would_swell(job, tabletno))
			continue;
		if (nrewritten > 0 && cs_progress_should_pause())
		{
			job->is_unfinished = true;
			break;
		}
		refresh_tablet(job, entry);
		nrewritten++;
		if (cs_job_should_switch(job))
			cs_job_switch(job);
	}
	return nrewritten;
}
