/*
 * job.c
 *		Write a compaction's new tablets, and switch over to them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "compaction/job.h"
#include "compaction/reclaim.h"
#include "storage/xact.h"
#include "utils/datum.h"

#define MIN_EDIT_NBYTES (64 * 1024 * 1024)

CsBuilder *
cs_job_builder(CsJob *job)
{
	if (job->builder == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(job->context);

		job->builder = cs_builder_create(job->table->rel);
		cs_builder_set_key(job->builder, &job->key);
		cs_builder_set_recipe(job->builder, &job->recipe);
		MemoryContextSwitchTo(caller);
	}
	return job->builder;
}

bool
cs_job_is_stale(CsJob *job, int tabletno)
{
	return cs_view_entry(job->view, tabletno)->ended_xid == 0 &&
		   cs_view_may_see(job->view, tabletno) &&
		   cs_recipe_is_stale(&job->recipe, job->table, cs_view_entry(job->view, tabletno));
}

bool
cs_job_would_swell(CsJob *job, int tabletno)
{
	TupleDesc	   descriptor = RelationGetDescr(job->table->rel);
	const CsEntry *entry = cs_view_entry(job->view, tabletno);
	int			   nchunks = cs_tablet_nchunks(cs_tablets_open(job->table, entry)->tablet);
	uint64		   row_nbytes = 0;

	for (int attno = descriptor->natts; attno > 0 && CS_CHUNK_OF_ATTNO(attno) >= nchunks; attno--)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, attno - 1);
		bool			  isnull;
		Datum			  value = getmissingattr(descriptor, attno, &isnull);

		row_nbytes += sizeof(Datum);
		if (!isnull && !column->attbyval)
			row_nbytes += datumGetSize(value, false, column->attlen);
	}
	return row_nbytes * entry->nrows > CS_BUILDER_MAX_NBYTES;
}

bool
cs_job_add_row(CsJob *job, CsRowId rowid, CsOrigin origin)
{
	if (!origin.settled)
		origin.settled = cs_xact_state((TransactionId) origin.xid) == CS_XACT_COMMITTED;
	cs_builder_add(cs_job_builder(job), rowid, origin, job->values, job->isnull);
	return cs_builder_is_full(job->builder);
}

void
cs_job_add_entry(CsJob *job, const CsEntry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(job->context);

	cs_edit_add(&job->edit, entry);
	MemoryContextSwitchTo(caller);
	job->edit_nbytes += entry->data.nbytes;
	cs_progress_wrote(cs_entry_is_tablet(entry) ? entry->nrows : 0, entry->data.nbytes);
	cs_progress_check();
}

void
cs_job_end_tablet(CsJob *job)
{
	CsBuilt built;

	if (job->builder == NULL || cs_builder_nrows(job->builder) == 0)
		return;
	built = cs_builder_store(job->builder, job->table);
	for (int i = 0; i < built.nentries; i++)
		cs_job_add_entry(job, &built.entries[i]);
}

void
cs_job_switch(CsJob *job)
{
	cs_job_end_tablet(job);
	if (job->edit.nvanished > 0)
		job->edit.latest_removable = cs_view_latest_removable(job->view);
	cs_switch(job->table, &job->edit);
	job->edit_nbytes = 0;
	if (cs_reclaim_retired(job->table))
		cs_reclaim_sweep(job->table);
}

bool
cs_job_should_switch(const CsJob *job)
{
	uint64 directory_nbytes = job->table->meta.lists[CS_LIST_DIRECTORY].nitems * sizeof(CsEntry);

	return job->edit_nbytes >= Max(MIN_EDIT_NBYTES, 64 * directory_nbytes);
}
