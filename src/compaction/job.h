/*
 * job.h
 *		What the steps of a compaction share.  Private to this folder.
 */
#ifndef CS_JOB_H
#define CS_JOB_H

#include "compaction/compact.h"
#include "compaction/progress.h"
#include "compaction/switch.h"
#include "storage/builder.h"
#include "storage/recipe.h"
#include "storage/view.h"

typedef struct CsJob
{
	CsTable				   *table;
	const CsCompactOptions *options;
	MemoryContext			context;
	uint64					horizon;
	CsSortKey				key;
	CsRecipe				recipe;
	SnapshotData			needed; /* sees the rows that anyone may need */
	CsView				   *view;	/* of the current step */
	CsEdit					edit;
	uint64					edit_nbytes;   /* of the tablets written for the edit */
	bool					is_unfinished; /* something was put off that the lists do not show */
	bool					has_more_runs; /* than one pass could merge */
	CsBuilder			   *builder;	   /* or NULL until it is needed */
	Datum				   *values;
	bool				   *isnull;
} CsJob;

extern CsBuilder *cs_job_builder(CsJob *job);

/* Add the row in job->values to the tablet being built.  True if that is full. */
extern bool cs_job_add_row(CsJob *job, CsRowId rowid, CsOrigin origin);

/* Add a newly stored tablet or map to the edit. */
extern void cs_job_add_entry(CsJob *job, const CsEntry *entry);

/* Store what the builder holds. */
extern void cs_job_end_tablet(CsJob *job);

/* Apply the edit, and reuse what that frees if nobody is looking. */
extern void cs_job_switch(CsJob *job);

/* Is the edit large enough to pay for a new directory? */
extern bool cs_job_should_switch(const CsJob *job);

/* Does a tablet of the view lack something that the recipe gives?  Not if nobody sees it. */
extern bool cs_job_is_stale(CsJob *job, int tabletno);

/* Would the columns that were added after a tablet of the view take more room than a tablet has? */
extern bool cs_job_would_swell(CsJob *job, int tabletno);

/* Fold outcomes and old marks into the directory, and turn the log into tablets. */
extern void cs_job_fold(CsJob *job);

/* Rewrite the tablets and runs that are small, unsorted, stale or largely dead. */
extern void cs_job_merge(CsJob *job);

/* Replace runs, given by their first tablets in the view, by one. */
extern void cs_job_merge_runs(CsJob *job, const int *first_tablets, int nruns);

/* Rewrite the stale tablets of the view's sorted runs.  Returns their number. */
extern int cs_job_refresh_runs(CsJob *job);

/* Remake the rollups of tablets whose definitions or dead rows have changed. */
extern void cs_job_roll_up(CsJob *job);

#endif
