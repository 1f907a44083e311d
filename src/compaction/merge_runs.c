/*
 * merge_runs.c
 *		Merge sorted runs into one.
 *
 * Rows stream from the runs through a heap into one tablet after another.  Their
 * ids and ordinals go through a sort, which may spill, to become the maps.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compaction/job.h"
#include "executor/tuptable.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "storage/run.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

/* One run, at one of its rows. */
typedef struct Input
{
	int			   next_tablet;
	int			   end_tablet;
	const CsEntry *entry;
	uint32		   position;
	CsMask		  *needed; /* or NULL for all rows */
	CsFetcher	  *fetcher;
	CsSortValue	   key[CS_MAX_SORT_COLUMNS];
} Input;

typedef struct Merge
{
	CsJob			*job;
	const CsSortKey *key;
	uint64			 run_id;
	uint64			 nrows;
	Tuplesortstate	*places; /* of (id, ordinal) */
	TupleTableSlot	*place;
} Merge;

static void
add_entry(Merge *merge, CsEntry entry)
{
	if (merge->run_id == 0)
		merge->run_id = entry.data.id;
	entry.run_id = merge->run_id;
	cs_job_add_entry(merge->job, &entry);
}

static void
enter_tablet(CsJob *job, Input *input)
{
	const CsEntry *entry = input->entry = cs_view_entry(job->view, input->next_tablet);
	Size		   nbytes = cs_entry_nvectors(entry) * sizeof(CsMask);
	const CsMask  *needed;
	CsMatch		   match = cs_view_visible_rows(job->view, input->next_tablet++, &needed);
	MemoryContext  caller;

	if (input->needed != NULL)
		pfree(input->needed);
	input->needed = match == CS_MATCH_MAYBE ? memcpy(palloc(nbytes), needed, nbytes) : NULL;
	input->position = match == CS_MATCH_NONE ? entry->nrows : 0;
	cs_fetcher_aim(input->fetcher, job->table, entry);

	caller = MemoryContextSwitchTo(job->context);
	job->edit.nvanished += cs_view_nended(job->view);
	cs_edit_replace(&job->edit, job->table->rel, entry, NULL);
	MemoryContextSwitchTo(caller);
}

/* Move to the first needed row from the current place on.  False at the end of the run. */
static bool
settle(Merge *merge, Input *input)
{
	while (input->entry == NULL || input->position == input->entry->nrows ||
		   (input->needed != NULL && !cs_masks_test(input->needed, input->position)))
	{
		if (input->entry != NULL && input->position < input->entry->nrows)
			input->position++;
		else if (input->next_tablet < input->end_tablet)
			enter_tablet(merge->job, input);
		else
			return false;
	}
	for (int column = 0; column < merge->key->ncolumns; column++)
		input->key[column] = cs_fetcher_key(input->fetcher, merge->key, column, input->position);
	return true;
}

/* The heap's top is its greatest element.  Equal keys keep the order of their ids. */
static int
compare_inputs(Datum a, Datum b, void *argument)
{
	const CsSortKey *key = argument;
	const Input		*x = (Input *) DatumGetPointer(a);
	const Input		*y = (Input *) DatumGetPointer(b);

	for (int column = 0; column < key->ncolumns; column++)
	{
		int order = cs_sort_compare(key, column, &y->key[column], &x->key[column]);

		if (order != 0)
			return order;
	}
	return cs_rowid_compare(&y->entry->first_rowid, &x->entry->first_rowid);
}

static void
end_tablet(Merge *merge)
{
	CsEntry entry = cs_builder_store_in_order(merge->job->builder, merge->job->table);

	entry.first_ordinal = merge->nrows - entry.nrows;
	add_entry(merge, entry);
}

static void
copy_row(Merge *merge, const Input *input)
{
	CsJob	 *job = merge->job;
	TupleDesc descriptor = RelationGetDescr(job->table->rel);
	CsRowId	  rowid = cs_fetcher_hidden(input->fetcher, CS_CHUNK_ROWID, input->position);
	CsOrigin  origin = cs_fetcher_origin(input->fetcher, input->entry, input->position);

	ExecClearTuple(merge->place);
	merge->place->tts_values[0] = rowid;
	merge->place->tts_values[1] = merge->nrows++;
	tuplesort_puttupleslot(merge->places, ExecStoreVirtualTuple(merge->place));
	cs_fetcher_values(input->fetcher, input->position, descriptor, 0, descriptor->natts,
					  job->values, job->isnull);
	if (cs_job_add_row(job, rowid, origin))
		end_tablet(merge);
	if (merge->nrows % CS_VECTOR_NROWS == 0)
		cs_progress_check();
}

static void
merge_rows(Merge *merge, const int *first_tablets, int nruns)
{
	binaryheap *heap =
		binaryheap_allocate(nruns, compare_inputs, unconstify(CsSortKey *, merge->key));
	Input *inputs = palloc(nruns * sizeof(Input));

	for (int i = 0; i < nruns; i++)
	{
		inputs[i] =
			(Input){first_tablets[i], cs_view_end_of_run(merge->job->view, first_tablets[i]),
					.fetcher = cs_fetcher_create()};
		if (settle(merge, &inputs[i]))
			binaryheap_add(heap, PointerGetDatum(&inputs[i]));
	}
	while (!binaryheap_empty(heap))
	{
		Input *input = (Input *) DatumGetPointer(binaryheap_first(heap));

		copy_row(merge, input);
		input->position++;
		if (settle(merge, input))
			binaryheap_replace_first(heap, PointerGetDatum(input));
		else
			binaryheap_remove_first(heap);
	}
	if (cs_builder_nrows(merge->job->builder) > 0)
		end_tablet(merge);
}

static void
write_maps(Merge *merge)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(merge->place->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	CsMapWriter map = {0};

	tuplesort_performsort(merge->places);
	for (uint64 nleft = merge->nrows;
		 tuplesort_gettupleslot(merge->places, true, false, slot, NULL); nleft--)
	{
		slot_getallattrs(slot);
		if (cs_map_add(&map, slot->tts_values[0], slot->tts_values[1]) ==
				(uint32) cs_tablet_max_nrows ||
			nleft == 1)
		{
			CsBlobWriter blob = {.context = CurrentMemoryContext};
			CsEntry		 entry = cs_map_encode(&map, &blob);

			entry.data = cs_blob_finish(&blob, merge->job->table);
			add_entry(merge, entry);
		}
	}
}

void
cs_job_merge_runs(CsJob *job, const int *first_tablets, int nruns)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	TupleDesc	  pair = CreateTemplateTupleDesc(2);
	Merge		  merge = {job, &job->key};

	TupleDescInitBuiltinEntry(pair, 1, "id", INT8OID, -1, 0);
	TupleDescInitBuiltinEntry(pair, 2, "ordinal", INT8OID, -1, 0);
	merge.places = tuplesort_begin_heap(pair, 1, &(AttrNumber){1}, &(Oid){Int8LessOperator},
										&(Oid){InvalidOid}, &(bool){false}, maintenance_work_mem,
										NULL, TUPLESORT_NONE);
	merge.place = MakeSingleTupleTableSlot(pair, &TTSOpsVirtual);
	merge.place->tts_isnull[0] = merge.place->tts_isnull[1] = false;
	merge_rows(&merge, first_tablets, nruns);
	write_maps(&merge);
	tuplesort_end(merge.places);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
