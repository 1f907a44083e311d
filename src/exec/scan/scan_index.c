/*
 * scan_index.c
 *		An index that a scan builds for itself when it is run again and again.
 *
 * A subquery that is correlated by equality reads the whole table for each outer
 * row.  Once that has cost several scans, the places of the visible rows are
 * listed by a hash of the column, and later runs visit one bucket.  The rows past
 * what the memory budget holds are still scanned.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "exec/batch/interner.h"
#include "exec/batch/lanes.h"
#include "exec/scan/scan_state.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"

/* Building takes about as long as this many scans. */
#define BUILD_NSCANS 20

#define BUCKET_NROWS 4

typedef struct CsScanIndex
{
	CsCondition *condition;
	int			 column;
	int			 nparts;	   /* that it covers */
	uint32		*first_vector; /* of each, in one numbering, and of the next */
	uint32		 nbuckets;
	uint32		*starts;
	uint32		*places; /* vector * CS_VECTOR_NROWS + row, ascending within a bucket */
} CsScanIndex;

static uint32
count_vectors(const CsScan *scan, int part)
{
	return part < scan->ntablets ? cs_entry_nvectors(cs_view_entry(scan->view, part)) : 1;
}

static inline uint32
bucket_of(const CsScanIndex *index, int64 fingerprint)
{
	return (uint32) (((uint128) cs_hash_lane(fingerprint) * index->nbuckets) >> 64);
}

/* Count the current vector's rows in their buckets, or place them there. */
static void
visit_vector(CsScan *scan, CsScanIndex *index, bool places)
{
	CsBatch		   *batch = &scan->batch;
	CsType			type = scan->types[index->column];
	uint32			first = (index->first_vector[scan->part] + scan->vectorno) * CS_VECTOR_NROWS;
	const CsVector *vector = cs_batch_column(batch, index->column);
	const Datum	   *values;
	CsRows			rows;

	cs_mask_remove(&batch->active, vector->nulls);
	rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
	values = cs_vector_datums(batch->scratch, vector, &rows);
	for (int i = 0; i < rows.count; i++)
	{
		uint32 bucket = bucket_of(
			index, cs_sort_fingerprint(type, cs_sort_value(type, values[rows.list[i]], false)));

		if (places)
			index->places[index->starts[bucket + 1]++] = first + rows.list[i];
		else
			index->starts[bucket + 2]++;
	}
}

static void
visit_table(CsScan *scan, CsScanIndex *index, bool places)
{
	for (int part = 0; part < index->nparts; part++)
	{
		cs_scan_enter(scan, part);
		for (uint32 vectorno = 0; vectorno < count_vectors(scan, part); vectorno++)
		{
			CHECK_FOR_INTERRUPTS();
			scan->vectorno = (int) vectorno;
			if (cs_scan_begin_visible(scan))
				visit_vector(scan, index, places);
		}
	}
}

static CsScanIndex *
build_index(CsScan *scan, CsCondition *condition, int nparts)
{
	MemoryContext context = scan->node.compiler.context;
	CsScanIndex	 *index = MemoryContextAllocZero(context, sizeof(CsScanIndex));
	uint64	max_nrows = Min((uint64) cs_memory_budget * 1024 / (sizeof(uint32) + 1), PG_INT32_MAX);
	uint32 *first = index->first_vector =
		MemoryContextAllocZero(context, (nparts + 1) * sizeof(uint32));

	index->condition = condition;
	index->column = cs_condition_column(condition) - 1;
	for (int part = 0;
		 part < nparts &&
		 (uint64) (first[part] + count_vectors(scan, part)) * CS_VECTOR_NROWS <= max_nrows;
		 part = ++index->nparts)
		first[part + 1] = first[part] + count_vectors(scan, part);
	index->nbuckets = first[index->nparts] * (CS_VECTOR_NROWS / BUCKET_NROWS) + 1;
	index->starts = cs_block_resize(context, NULL, (index->nbuckets + 2) * sizeof(uint32));
	memset(index->starts, 0, (index->nbuckets + 2) * sizeof(uint32));

	/* Placing the rows moves each bucket's start to that of the next. */
	visit_table(scan, index, false);
	for (uint32 bucket = 0; bucket < index->nbuckets; bucket++)
		index->starts[bucket + 2] += index->starts[bucket + 1];
	index->places =
		cs_block_resize(context, NULL, (index->starts[index->nbuckets + 1] + 1) * sizeof(uint32));
	visit_table(scan, index, true);
	return index;
}

/* Of the equalities with a parameter of the executor, the one whose column seems to have the most values. */
static CsCondition *
choose_condition(CsScan *scan)
{
	CsCondition *best = NULL;
	uint32		 most_ndistinct = 0;

	cs_scan_enter(scan, 0);
	for (const CsPushed *pushed = scan->pushed; pushed < scan->pushed + scan->npushed; pushed++)
	{
		int	 chunk = CS_CHUNK_OF_ATTNO(cs_condition_column(pushed->condition));
		bool is_stored =
			scan->place.tablet != NULL && chunk < cs_tablet_nchunks(scan->place.tablet);
		uint32 ndistinct =
			is_stored ? cs_tablet_summary(scan->place.tablet, chunk)->ndistinct + 1 : 1;

		if (cs_condition_is_equality(pushed->condition) &&
			!bms_is_empty(pull_paramids(pushed->qual->source)) && ndistinct > most_ndistinct)
		{
			best = pushed->condition;
			most_ndistinct = ndistinct;
		}
	}
	return best;
}

void
cs_scan_consider_index(CsScan *scan)
{
	int			 nparts = scan->ntablets + (int) cs_view_nlog_pieces(scan->view);
	uint64		 nvectors = 0;
	CsCondition *condition;

	if (scan->nvectors_begun <= scan->nvectors_to_consider || !scan->may_index)
		return;
	for (int part = 0; part < nparts; part++)
		nvectors += count_vectors(scan, part);
	scan->nvectors_to_consider = BUILD_NSCANS * nvectors;
	if (scan->nvectors_begun <= scan->nvectors_to_consider)
		return;
	scan->nvectors_to_consider = PG_UINT64_MAX;
	if (nvectors > 1 && (condition = choose_condition(scan)) != NULL)
		scan->index = build_index(scan, condition, nparts);
}

void
cs_scan_use_index(CsScan *scan)
{
	const CsKeyFilter *filter;
	CsScanIndex		  *index;
	uint32			   bucket;
	int				   nranges = 0;

	scan->ncandidates = 0;
	if ((index = scan->index) == NULL ||
		(filter = cs_condition_key_filter(index->condition)) == NULL || filter->nvalues != 1)
		return;
	bucket = bucket_of(index, cs_sort_fingerprint(
								  filter->type, cs_sort_constant(filter->type, filter->values[0])));
	scan->candidates = index->places + index->starts[bucket];
	scan->ncandidates = index->starts[bucket + 1] - index->starts[bucket];
	for (int i = 0; i < scan->nranges; i++)
		if (scan->ranges[i].part >= index->nparts)
			scan->ranges[nranges++] = scan->ranges[i];
	scan->nranges = nranges;
}

int
cs_scan_next_candidates(CsScan *scan, uint16 *rows)
{
	const CsScanIndex *index = scan->index;
	uint32			   vector = *scan->candidates / CS_VECTOR_NROWS;
	int				   part = 0;
	int				   nrows = 0;

	for (int count = index->nparts; count > 1; count -= count / 2)
		part += index->first_vector[part + count / 2] <= vector ? count / 2 : 0;
	if (part != scan->part)
		cs_scan_enter(scan, part);
	scan->vectorno = (int) (vector - index->first_vector[part]);
	for (; scan->ncandidates > 0 && *scan->candidates / CS_VECTOR_NROWS == vector;
		 scan->ncandidates--)
		rows[nrows++] = *scan->candidates++ % CS_VECTOR_NROWS;
	return nrows;
}
