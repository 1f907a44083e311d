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
#include "storage/view.h"

typedef struct CsJob
{
	CsTable				   *table;
	const CsCompactOptions *options;
	uint64					horizon;
	SnapshotData			needed; /* sees the rows that anyone may need */
	CsView				   *view;	/* of the current step */
	CsEdit					edit;
	uint64					edit_nbytes;   /* of the tablets written for the edit */
	bool					is_unfinished; /* something was put off that the lists do not show */
	CsBuilder			   *builder;	   /* or NULL until it is needed */
	Datum				   *values;
	bool				   *isnull;
} CsJob;

/* Add the row in job->values to the tablet being built, and store that if it is full. */
extern void cs_job_add_row(CsJob *job, CsRowId rowid, CsOrigin origin);

/* Store what the builder holds. */
extern void cs_job_end_tablet(CsJob *job);

/* Apply the edit, and reuse what that frees if nobody is looking. */
extern void cs_job_switch(CsJob *job);

/* Is the edit large enough to pay for a new directory? */
extern bool cs_job_should_switch(const CsJob *job);

/* Fold outcomes and old marks into the directory, and turn the log into tablets. */
extern void cs_job_fold(CsJob *job);

/* Rewrite the tablets that are small or largely dead. */
extern void cs_job_merge(CsJob *job);

#endif
