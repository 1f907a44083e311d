/*
 * statistics.c
 *		Estimate a column's nulls and distinct values from a few tablets' footers.
 *
 * Without statistics PostgreSQL takes every column to have 200 values, and so
 * every join on a key to multiply its rows.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "am/am.h"
#include "catalog/pg_statistic.h"
#include "planner/statistics.h"
#include "storage/tablets.h"
#include "storage/type.h"
#include "utils/syscache.h"

#define MAX_NSAMPLES 8

#define MIN_CLUSTERED_NTABLETS 4
#define MAX_CLUSTERED_OVERLAP 2

typedef struct Sample
{
	double ntablets;
	double nrows;
	double nnulls;
	double ndistinct; /* summed over the tablets */
	double nbytes;
	double spans; /* likewise, of integers */
	double min;
	double max;
} Sample;

static void
add_summary(Sample *sample, const CsSummary *summary, uint32 nrows)
{
	sample->ntablets++;
	sample->nrows += nrows;
	sample->nnulls += summary->nnulls;
	sample->ndistinct += summary->ndistinct;
	sample->nbytes += (double) summary->raw_nbytes;
	if (summary->has_bounds && summary->type.kind == CS_KIND_INT)
	{
		sample->spans += (double) (int64) summary->max - (double) (int64) summary->min + 1;
		sample->min = Min(sample->min, (double) (int64) summary->min);
		sample->max = Max(sample->max, (double) (int64) summary->max);
	}
}

/* Also counts the rows of all tablets. */
static Sample
take_sample(Relation rel, AttrNumber attno, double *nrows)
{
	CsTable		 *table = cs_table_get(rel);
	const CsList *list = &table->lists[CS_LIST_DIRECTORY];
	CsKind		  kind = cs_type_of(TupleDescAttr(RelationGetDescr(rel), attno - 1)->atttypid).kind;
	Sample		  sample = {.min = INFINITY, .max = -INFINITY};
	uint32		  next = 0;

	cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY));
	for (uint32 i = 0; i < list->chain.nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) list->items + i;
		CsTablet	  *tablet;

		*nrows += cs_entry_is_tablet(entry) ? entry->nrows : 0;
		if (!cs_entry_is_tablet(entry) || (i < next && i + 1 < list->chain.nitems))
			continue;
		next = i + 1 + list->chain.nitems / MAX_NSAMPLES;
		tablet = cs_tablets_open(table, entry)->tablet;
		if (CS_CHUNK_OF_ATTNO(attno) < cs_tablet_nchunks(tablet) &&
			cs_tablet_summary(tablet, CS_CHUNK_OF_ATTNO(attno))->type.kind == kind)
			add_summary(&sample, cs_tablet_summary(tablet, CS_CHUNK_OF_ATTNO(attno)), entry->nrows);
	}
	return sample;
}

/*
 * Tablets with ranges of their own share no values.  Others are taken for random
 * samples: the more a tablet's values repeat, the fewer it has missed.
 */
static double
estimate_distinct(const Sample *sample, double nrows)
{
	double per_tablet = sample->ndistinct / sample->ntablets;
	double if_disjoint = sample->ndistinct * nrows / sample->nrows;
	double unique_share = sample->ndistinct / Max(sample->nrows - sample->nnulls, 1);
	double if_random = Min(per_tablet / Max(1 - unique_share * unique_share, 1e-6), if_disjoint);
	double span = sample->max - sample->min + 1;

	if (sample->spans == 0)
		return if_random;
	return Min(
		Min(Max(if_random, per_tablet * span / (sample->spans / sample->ntablets)), if_disjoint),
		span);
}

static HeapTuple
make_statistics(const Sample *sample, double nrows)
{
	Relation  catalog = table_open(StatisticRelationId, AccessShareLock);
	Datum	  values[Natts_pg_statistic] = {0};
	bool	  isnull[Natts_pg_statistic] = {0};
	double	  ndistinct = Max(estimate_distinct(sample, nrows), 1);
	HeapTuple tuple;

	values[Anum_pg_statistic_stanullfrac - 1] =
		Float4GetDatum((float4) (sample->nnulls / sample->nrows));
	values[Anum_pg_statistic_stawidth - 1] =
		Int32GetDatum((int32) (sample->nbytes / sample->nrows));
	values[Anum_pg_statistic_stadistinct - 1] =
		Float4GetDatum((float4) (ndistinct > nrows / 10 ? -Min(ndistinct / nrows, 1) : ndistinct));
	memset(&isnull[Anum_pg_statistic_stanumbers1 - 1], true,
		   Natts_pg_statistic - Anum_pg_statistic_stanumbers1 + 1);
	tuple = heap_form_tuple(RelationGetDescr(catalog), values, isnull);
	table_close(catalog, AccessShareLock);
	return tuple;
}

bool
cs_statistics_from_footers(RangeTblEntry *rte, AttrNumber attno, VariableStatData *variable)
{
	Relation rel;
	Sample	 sample = {0};
	double	 nrows = 0;

	if (rte->rtekind != RTE_RELATION || rte->inh || attno <= 0)
		return false;
	rel = table_open(rte->relid, NoLock);
	if (cs_am_is_columnstore(rel) &&
		!SearchSysCacheExists3(STATRELATTINH, rte->relid, Int16GetDatum(attno),
							   BoolGetDatum(false)))
		sample = take_sample(rel, attno, &nrows);
	table_close(rel, NoLock);
	if (sample.ntablets == 0)
		return false;
	variable->statsTuple = make_statistics(&sample, nrows);
	variable->freefunc = heap_freetuple;
	return true;
}

bool
cs_statistics_is_clustered(Oid relid, AttrNumber attno)
{
	Relation rel = table_open(relid, NoLock);
	double	 nrows = 0;
	Sample	 sample = cs_am_is_columnstore(rel) ? take_sample(rel, attno, &nrows) : (Sample){0};

	table_close(rel, NoLock);
	return sample.ntablets >= MIN_CLUSTERED_NTABLETS && sample.spans > 0 &&
		   sample.spans * nrows / sample.nrows <
			   MAX_CLUSTERED_OVERLAP * (sample.max - sample.min + 1);
}
