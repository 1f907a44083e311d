/*
 * merge.c
 *		Choose what to rewrite.
 *
 * The unit is a sorted run, or a tablet that is in none.  A unit joins a merge
 * only if the smaller ones together are at least half its size.  So each merge
 * makes a row's unit half as large again, a row is rewritten a logarithmic number
 * of times, and each run that is left is at least thrice the one before.
 */
#include "postgres.h"

#include <float.h>

#include "compaction/job.h"
#include "storage/row.h"

/* A unit with this share of dead rows is rewritten. */
#define MAX_DEAD_SHARE 0.2

/* Below this share of a full tablet, rewriting costs too little to wait for company. */
#define TRIVIAL_FILL (1.0 / 64)

/* A merge of runs reads at most this many columns at once. */
#define MAX_NCURSORS 2048

typedef struct Unit
{
	int	   first_tablet;
	int	   end_tablet;
	uint64 nlive;
	double fill;		/* how many full tablets its live rows would make */
	bool   is_sorted;	/* by the table's key */
	bool   is_ended;	/* in some tablet, whose rows would come back if they were copied */
	bool   must_change; /* even with no other to join */
} Unit;

static Unit
measure(CsJob *job, int first)
{
	const CsEntry	*last = cs_view_entry(job->view, cs_view_end_of_run(job->view, first) - 1);
	const CsSortKey *key = &job->key;
	Unit			 unit = {first, cs_view_end_of_run(job->view, first)};
	uint64			 nrows = last->first_ordinal + last->nrows;
	double			 nkilobytes = 0;

	for (int i = first; i < unit.end_tablet; i++)
	{
		const CsEntry *entry = cs_view_entry(job->view, i);

		unit.is_ended |= entry->ended_xid != 0;
		unit.nlive += entry->nrows - entry->ndead;
		nkilobytes += entry->raw_nkilobytes * (1 - (double) entry->ndead / entry->nrows);
	}
	unit.fill =
		Max((double) unit.nlive / cs_tablet_max_nrows, nkilobytes * 1024 / CS_BUILDER_MAX_NBYTES);
	unit.is_sorted = key->ncolumns > 0 && cs_sort_key_equal(&last->key, key);
	unit.must_change = (key->ncolumns > 0 && !unit.is_sorted) ||
					   (double) (nrows - unit.nlive) >=
						   (job->options->major ? 1 : MAX_DEAD_SHARE * (double) nrows);
	for (int i = first; i < unit.end_tablet && !unit.must_change; i++)
		unit.must_change =
			cs_job_is_stale(job, i) && (!unit.is_sorted || cs_job_would_swell(job, i));
	return unit;
}

static int
compare_fills(const void *a, const void *b)
{
	double x = ((const Unit *) a)->fill;
	double y = ((const Unit *) b)->fill;

	return (x > y) - (x < y);
}

static int
compare_places(const void *a, const void *b)
{
	return ((const Unit *) a)->first_tablet - ((const Unit *) b)->first_tablet;
}

/* Of the units that are sorted or of the others, list those that are due, smallest first. */
static Unit *
choose_units(CsJob *job, bool sorted, int *nchosen)
{
	Unit  *units = palloc(cs_view_ntablets(job->view) * sizeof(Unit));
	int	   nunits = 0;
	int	   ndue = 0;
	double smaller = 0;

	for (int first = 0; first < cs_view_ntablets(job->view);
		 first = cs_view_end_of_run(job->view, first))
	{
		units[nunits] = measure(job, first);
		nunits += units[nunits].is_sorted == sorted && !units[nunits].is_ended;
	}
	qsort(units, nunits, sizeof(Unit), compare_fills);
	for (int i = 0; i < nunits && (sorted || units[i].fill <= 0.5); i++)
	{
		if (units[i].fill <= Max(2 * smaller, TRIVIAL_FILL))
			ndue = i + 1;
		smaller += units[i].fill;
	}
	*nchosen = 0;
	for (int i = 0; i < nunits; i++)
		if (i < ndue || units[i].must_change || job->options->major)
			units[(*nchosen)++] = units[i];
	return units;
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
		if (cs_job_add_row(job, row.rowid, row.origin))
			cs_job_end_tablet(job);
	}
	job->edit.nvanished += cs_view_nended(job->view);
	cs_edit_replace(&job->edit, table->rel, entry, NULL);
}

/* Pour neighbours into full tablets, which the builder sorts if the table has a key. */
static int
rewrite_unsorted(CsJob *job)
{
	int	  nunits;
	Unit *units = choose_units(job, false, &nunits);
	int	  nrewritten = 0;

	qsort(units, nunits, sizeof(Unit), compare_places);
	for (int first = 0, end; first < nunits; first = end)
	{
		double fill = units[first].fill;

		for (end = first + 1; end < nunits && fill + units[end].fill <= 1 + FLT_EPSILON; end++)
			fill += units[end].fill;
		if (end == first + 1 && !units[first].must_change)
			continue;
		for (const Unit *unit = units + first; unit < units + end; unit++)
			cs_progress_expect(unit->nlive);
		for (const Unit *unit = units + first; unit < units + end; unit++)
			for (int tabletno = unit->first_tablet; tabletno < unit->end_tablet;
				 tabletno++, nrewritten++)
				copy_tablet(job, tabletno);
		cs_job_end_tablet(job);
		if (cs_job_should_switch(job))
			cs_job_switch(job);
		if (end < nunits && cs_progress_should_pause())
		{
			job->is_unfinished = true;
			break;
		}
	}
	return nrewritten;
}

static int
merge_sorted(CsJob *job)
{
	int max_nruns =
		Max(2, MAX_NCURSORS / (RelationGetNumberOfAttributes(job->table->rel) + CS_NHIDDEN_CHUNKS));
	int	  nunits;
	Unit *units = choose_units(job, true, &nunits);
	int	 *first_tablets = palloc(nunits * sizeof(int));
	int	  nrewritten = 0;

	for (int first = 0; first < nunits; first += max_nruns)
	{
		int nruns = Min(max_nruns, nunits - first);

		if (nruns == 1 && !units[first].must_change)
			continue;
		for (int i = 0; i < nruns; i++)
		{
			cs_progress_expect(units[first + i].nlive);
			first_tablets[i] = units[first + i].first_tablet;
			nrewritten += units[first + i].end_tablet - first_tablets[i];
		}
		cs_job_merge_runs(job, first_tablets, nruns);
		cs_job_switch(job);
	}
	job->has_more_runs = nunits > max_nruns;
	return nrewritten;
}

static void
run_pass(CsJob *job, int (*pass)(CsJob *), const char *verb)
{
	Relation rel = job->table->rel;
	int		 nrewritten;

	job->view = cs_view_open(rel, RelationGetDescr(rel), &job->needed);
	nrewritten = pass(job);
	if (job->edit.removed_ids != NIL)
		cs_job_switch(job);
	if (nrewritten > 0)
		ereport(job->options->elevel,
				errmsg("table \"%s\": %s %d of %d tablets", RelationGetRelationName(rel), verb,
					   nrewritten, cs_view_ntablets(job->view)));
	cs_view_close(job->view);
}

void
cs_job_merge(CsJob *job)
{
	run_pass(job, rewrite_unsorted, "rewrote");
	job->has_more_runs = job->key.ncolumns > 0;
	while (job->has_more_runs && !job->is_unfinished)
		run_pass(job, merge_sorted, "merged the sorted runs of");
	if (!job->is_unfinished)
		run_pass(job, cs_job_refresh_runs, "refreshed");
}
