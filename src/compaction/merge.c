/*
 * merge.c
 *		Choose tablets to rewrite, and rewrite them.
 *
 * A small tablet joins a merge only if the smaller ones together are at least
 * half its size.  So each merge makes a row's tablet half as large again, and a
 * row is rewritten a logarithmic number of times.
 */
#include "postgres.h"

#include <float.h>

#include "compaction/job.h"
#include "storage/row.h"

/* A tablet with this share of dead rows is rewritten. */
#define MAX_DEAD_SHARE 0.2

/* Below this share of a full tablet, rewriting costs too little to wait for company. */
#define TRIVIAL_FILL (1.0 / 64)

typedef struct Candidate
{
	int	   tabletno;
	double fill; /* what its live rows take of a full tablet */
	bool   is_wasteful;
} Candidate;

static Candidate
measure(const CsJob *job, int tabletno)
{
	const CsEntry *entry = cs_view_entry(job->view, tabletno);
	double		   dead_share = (double) entry->ndead / entry->nrows;
	double		   fill = Max((double) entry->nrows / cs_tablet_max_nrows,
							  entry->raw_nkilobytes * 1024.0 / CS_BUILDER_MAX_NBYTES);

	return (Candidate){tabletno, fill * (1 - dead_share),
					   job->options->major ? entry->ndead > 0 : dead_share >= MAX_DEAD_SHARE};
}

static int
compare_fills(const void *a, const void *b)
{
	double x = ((const Candidate *) a)->fill;
	double y = ((const Candidate *) b)->fill;

	return (x > y) - (x < y);
}

static int
compare_places(const void *a, const void *b)
{
	return ((const Candidate *) a)->tabletno - ((const Candidate *) b)->tabletno;
}

/* Leaves those that are due in the order of the directory, and counts them. */
static int
choose_tablets(const CsJob *job, Candidate *candidates)
{
	int	   ntablets = cs_view_ntablets(job->view);
	int	   count = 0;
	int	   ndue = 0;
	double smaller = 0;

	for (int i = 0; i < ntablets; i++)
		candidates[i] = measure(job, i);
	qsort(candidates, ntablets, sizeof(Candidate), compare_fills);
	for (int i = 0; i < ntablets && candidates[i].fill <= 0.5; i++)
	{
		if (candidates[i].fill <= Max(2 * smaller, TRIVIAL_FILL))
			ndue = i + 1;
		smaller += candidates[i].fill;
	}
	for (int i = 0; i < ntablets; i++)
		if (i < ndue || candidates[i].is_wasteful || job->options->major)
			candidates[count++] = candidates[i];
	qsort(candidates, count, sizeof(Candidate), compare_places);
	return count;
}

static void
copy_tablet(CsJob *job, int tabletno)
{
	CsTable		  *table = job->table;
	TupleDesc	   descriptor = RelationGetDescr(table->rel);
	const CsEntry *entry = cs_view_entry(job->view, tabletno);
	const CsMask  *needed;
	CsMatch		   match = cs_view_visible_rows(job->view, tabletno, &needed);

	for (uint32 position = 0; match != CS_MATCH_NONE && position < entry->nrows; position++)
	{
		CsRow row = {.entry = entry, .position = position};

		if (position % CS_VECTOR_NROWS == 0)
			cs_progress_check();
		if (match == CS_MATCH_MAYBE && !cs_masks_test(needed, position))
			continue;
		row.rowid = cs_tablets_rowid(table, entry, position);
		cs_row_origin(table, &row);
		cs_row_decode(table, &row, descriptor, 0, descriptor->natts, job->values, job->isnull);
		cs_job_add_row(job, row.rowid, row.origin);
	}
	job->edit.nvanished += cs_view_nended(job->view);
	cs_edit_replace(&job->edit, table->rel, entry, NULL);
}

void
cs_job_merge(CsJob *job)
{
	Relation   rel = job->table->rel;
	Candidate *chosen;
	int		   nchosen;
	int		   nrewritten = 0;

	job->view = cs_view_open(rel, RelationGetDescr(rel), &job->needed);
	chosen = palloc(cs_view_ntablets(job->view) * sizeof(Candidate));
	nchosen = choose_tablets(job, chosen);
	for (int first = 0, end; first < nchosen; first = end)
	{
		double fill = chosen[first].fill;

		for (end = first + 1; end < nchosen && fill + chosen[end].fill <= 1 + FLT_EPSILON; end++)
			fill += chosen[end].fill;
		if (end == first + 1 && !chosen[first].is_wasteful)
			continue;
		for (int i = first; i < end; i++)
			copy_tablet(job, chosen[i].tabletno);
		cs_job_end_tablet(job);
		nrewritten += end - first;
		if (cs_job_should_switch(job))
			cs_job_switch(job);
		if (end < nchosen && cs_progress_should_pause())
		{
			job->is_unfinished = true;
			break;
		}
	}
	if (job->edit.removed_ids != NIL)
		cs_job_switch(job);
	ereport(job->options->elevel,
			errmsg("table \"%s\": rewrote %d of %d tablets", RelationGetRelationName(rel),
				   nrewritten, cs_view_ntablets(job->view)));
	cs_view_close(job->view);
}
