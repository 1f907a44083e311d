/*
 * rewrite.c
 *		VACUUM FULL and CLUSTER: copy every row that anyone may need, with new ids.
 *
 * A row that was deleted or updated lately keeps its mark, and an update its
 * link to the next version.  The marks are written last, when all ids are known.
 */
#include "postgres.h"

#include "access/genam.h"
#include "am/callbacks.h"
#include "am/slot.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "shims.h"
#include "storage/builder.h"
#include "storage/rowlock.h"
#include "storage/xact.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

typedef struct Renaming
{
	CsRowId old_rowid;
	CsRowId new_rowid;
	bool	is_copied;
} Renaming;

typedef struct Rewrite
{
	Relation	  old_rel;
	Relation	  new_rel;
	TransactionId horizon;
	CsBuilder	 *builder;
	CsRowId		  next_rowid;
	CsRowId		  end_rowid;
	HTAB		 *successors; /* Renamings */
	List		 *marks;	  /* on new ids, with old successors */
	double		  ncopied;
	double		  ndropped;
} Rewrite;

static bool
is_recent(const Rewrite *rewrite, const CsMark *ending)
{
	return !TransactionIdPrecedes(ending->xid, rewrite->horizon);
}

static void
list_successors(Rewrite *rewrite)
{
	CsTable	  *table = cs_table_get(rewrite->old_rel);
	CsMarkSet *set = palloc(sizeof(CsMarkSet));
	HASHCTL	   control = {
		   .keysize = sizeof(CsRowId), .entrysize = sizeof(Renaming), .hcxt = CurrentMemoryContext};

	rewrite->successors =
		hash_create("columnstore successors", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	for (CsRowId rowid = 0; rowid != CS_END_OF_ROWIDS; rowid = set->end_rowid)
	{
		CHECK_FOR_INTERRUPTS();
		cs_marks_read_page(table, rowid, set);
		for (const CsMark *mark = set->marks; mark < set->marks + set->nmarks; mark++)
			if (mark->action == CS_ACTION_UPDATE && is_recent(rewrite, mark))
				((Renaming *) hash_search(rewrite->successors, &mark->successor, HASH_ENTER, NULL))
					->is_copied = false;
	}
}

static bool
is_dead(Rewrite *rewrite, TupleTableSlot *slot)
{
	CsMark ending;
	bool   dead =
		cs_row_ending(cs_table_get(rewrite->old_rel), cs_rowid_from_tid(&slot->tts_tid), &ending) &&
		!is_recent(rewrite, &ending);

	CHECK_FOR_INTERRUPTS();
	rewrite->ndropped += dead;
	pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_SCANNED,
								 (int64) (rewrite->ncopied + rewrite->ndropped));
	return dead;
}

static void
copy_row(Rewrite *rewrite, TupleTableSlot *slot)
{
	CsRowId	  old_rowid = cs_rowid_from_tid(&slot->tts_tid);
	CsOrigin  origin = cs_slot_origin(slot);
	Renaming *renaming = hash_search(rewrite->successors, &old_rowid, HASH_FIND, NULL);
	CsRowId	  rowid;
	CsMark	  ending;

	if (rewrite->next_rowid == rewrite->end_rowid)
	{
		rewrite->next_rowid = cs_directory_reserve(cs_table_get(rewrite->new_rel), CS_VECTOR_NROWS,
												   InvalidFullTransactionId);
		rewrite->end_rowid = rewrite->next_rowid + CS_VECTOR_NROWS;
	}
	rowid = rewrite->next_rowid++;
	if (renaming != NULL)
		*renaming = (Renaming){old_rowid, rowid, true};
	if (cs_row_ending(cs_table_get(rewrite->old_rel), old_rowid, &ending))
	{
		ending.rowid = rowid;
		rewrite->marks =
			lappend(rewrite->marks, memcpy(palloc(sizeof(CsMark)), &ending, sizeof(CsMark)));
	}
	origin.settled =
		origin.settled || cs_xact_state((TransactionId) origin.xid) == CS_XACT_COMMITTED;
	slot_getallattrs(slot);
	cs_builder_add(rewrite->builder, rowid, origin, slot->tts_values, slot->tts_isnull);
	if (cs_builder_is_full(rewrite->builder))
		cs_builder_publish(rewrite->builder, cs_table_get(rewrite->new_rel));
	pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, (int64) ++rewrite->ncopied);
}

static void
copy_in_index_order(Rewrite *rewrite, Relation index, TupleTableSlot *slot)
{
	IndexScanDesc scan = index_beginscan(rewrite->old_rel, index, SnapshotAny, NULL, 0, 0);

	pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_INDEX_SCAN_HEAP);
	index_rescan(scan, NULL, 0, NULL, 0);
	while (index_getnext_slot(scan, ForwardScanDirection, slot))
	{
		if (scan->xs_recheck)
			elog(ERROR, "CLUSTER does not support lossy index conditions");
		if (!is_dead(rewrite, slot))
			copy_row(rewrite, slot);
	}
	index_endscan(scan);
}

static void
copy_sorted(Rewrite *rewrite, Tuplesortstate *sort, TupleTableSlot *slot)
{
	HeapTuple tuple;

	pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SORT_TUPLES);
	tuplesort_performsort(sort);
	pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
	while ((tuple = tuplesort_getheaptuple(sort, true)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();

		/* The row is fetched for its origin, but decoding it at random would be slow. */
		if (!table_tuple_fetch_row_version(rewrite->old_rel, &tuple->t_self, SnapshotAny, slot))
			elog(ERROR, "row has vanished during CLUSTER");
		heap_deform_tuple(tuple, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
		slot->tts_nvalid = (AttrNumber) slot->tts_tupleDescriptor->natts;
		copy_row(rewrite, slot);
	}
	tuplesort_end(sort);
}

/* Rows are sorted by the index's keys, if one is given. */
static void
copy_by_scan(Rewrite *rewrite, Relation index, TupleTableSlot *slot)
{
	TableScanDesc	scan = table_beginscan(rewrite->old_rel, SnapshotAny, 0, NULL);
	Tuplesortstate *sort = index == NULL ?
							   NULL :
							   tuplesort_begin_cluster(slot->tts_tupleDescriptor, index,
													   maintenance_work_mem, NULL, TUPLESORT_NONE);

	pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		if (is_dead(rewrite, slot))
			continue;
		if (sort != NULL)
		{
			HeapTuple tuple = ExecCopySlotHeapTuple(slot);

			tuplesort_putheaptuple(sort, tuple);
			heap_freetuple(tuple);
		}
		else
			copy_row(rewrite, slot);
	}
	table_endscan(scan);
	if (sort != NULL)
		copy_sorted(rewrite, sort, slot);
}

static void
write_marks(Rewrite *rewrite)
{
	ListCell *cell;

	foreach(cell, rewrite->marks)
	{
		CsMark *mark = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (mark->action == CS_ACTION_UPDATE)
		{
			Renaming *renaming =
				hash_search(rewrite->successors, &mark->successor, HASH_FIND, NULL);

			mark->successor = renaming->is_copied ? renaming->new_rowid : 0;
			mark->action = renaming->is_copied ? CS_ACTION_UPDATE : CS_ACTION_DELETE;
		}
		cs_rowlock_force(cs_table_get(rewrite->new_rel), mark);
	}
}

static void
copy_for_cluster(Relation old_rel, Relation new_rel, Relation index, bool use_sort,
				 TransactionId horizon, TransactionId *xid_cutoff, MultiXactId *multi_cutoff,
				 double *ncopied, double *ndropped, double *nrecently_dead)
{
	Rewrite			rewrite = {.old_rel = old_rel,
							   .new_rel = new_rel,
							   .horizon = horizon,
							   .builder = cs_builder_create(new_rel)};
	TupleTableSlot *slot = table_slot_create(old_rel, NULL);

	list_successors(&rewrite);
	if (index != NULL && !use_sort)
		copy_in_index_order(&rewrite, index, slot);
	else
		copy_by_scan(&rewrite, index, slot);
	if (cs_builder_nrows(rewrite.builder) > 0)
		cs_builder_publish(rewrite.builder, cs_table_get(new_rel));
	write_marks(&rewrite);

	*ncopied = rewrite.ncopied;
	*ndropped = rewrite.ndropped;
	*nrecently_dead = list_length(rewrite.marks);
	cs_builder_free(rewrite.builder);
	ExecDropSingleTupleTableSlot(slot);
}

void
cs_am_add_rewrite(TableAmRoutine *routine)
{
	routine->relation_copy_for_cluster = copy_for_cluster;
}
