/*
 * index.c
 *		Feed a table's rows to index builds.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "am/callbacks.h"
#include "am/scan.h"
#include "am/slot.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_operator.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "shims.h"
#include "storage/procarray.h"
#include "storage/xact.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

/* Computes index entries from the row in its slot. */
typedef struct Former
{
	IndexInfo	   *info;
	EState		   *estate;
	ExprState	   *predicate;
	TupleTableSlot *slot;
	Datum			values[INDEX_MAX_KEYS];
	bool			isnull[INDEX_MAX_KEYS];
} Former;

static void
begin_former(Former *former, Relation rel, IndexInfo *info)
{
	former->info = info;
	former->estate = CreateExecutorState();
	former->predicate = ExecPrepareQual(info->ii_Predicate, former->estate);
	former->slot = table_slot_create(rel, NULL);
	GetPerTupleExprContext(former->estate)->ecxt_scantuple = former->slot;
}

/* False if the index leaves the row out. */
static bool
form_entry(Former *former)
{
	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(former->estate);
	if (!ExecQual(former->predicate, GetPerTupleExprContext(former->estate)))
		return false;
	FormIndexDatum(former->info, former->slot, former->estate, former->values, former->isnull);
	return true;
}

static void
end_former(Former *former)
{
	ExecDropSingleTupleTableSlot(former->slot);
	FreeExecutorState(former->estate);
	former->info->ii_ExpressionsState = NIL;
	former->info->ii_PredicateState = NULL;
}

/* Spare the scan the columns that the index does not use. */
static void
narrow_scan(CsTableScan *scan, const Former *former)
{
	const IndexInfo *info = former->info;
	Bitmapset		*used = NULL;
	Bitmapset		*columns = NULL;

	pull_varattnos((Node *) info->ii_Expressions, 1, &used);
	pull_varattnos((Node *) info->ii_Predicate, 1, &used);
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		int attno = member + FirstLowInvalidHeapAttributeNumber;

		if (attno <= 0)
			return;
		columns = bms_add_member(columns, attno - 1);
	}
	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
		if (info->ii_IndexAttrNumbers[i] > 0)
			columns = bms_add_member(columns, info->ii_IndexAttrNumbers[i] - 1);
	cs_am_scan_narrow(scan, former->slot->tts_tupleDescriptor, columns);
}

static void
report_progress(CsTableScan *scan)
{
	const int	indexes[] = {PROGRESS_SCAN_BLOCKS_TOTAL, PROGRESS_SCAN_BLOCKS_DONE};
	const int64 values[] = {scan->nparts, scan->part};

	if (scan->position % CS_VECTOR_NROWS == 0)
		pgstat_progress_update_multi_param(lengthof(indexes), indexes, values);
}

/*
 * Is a row of a SnapshotAny scan still to be indexed?  Sets *alive too.  The
 * table is locked against writers, so a row's ending is ours or committed.
 */
static bool
is_needed(CsTable *table, TupleTableSlot *slot, TransactionId horizon, bool *alive)
{
	CsMark ending;

	*alive = !cs_row_ending(table, cs_rowid_from_tid(&slot->tts_tid), &ending);
	return *alive || !TransactionIdPrecedes(ending.xid, horizon);
}

static double
scan_for_build(Relation rel, Relation index, IndexInfo *info, bool allow_sync, bool any_visible,
			   bool progress, BlockNumber first_block, BlockNumber nblocks,
			   IndexBuildCallback callback, void *argument, TableScanDesc base)
{
	TransactionId horizon = GetOldestNonRemovableTransactionId(rel);
	Snapshot	  snapshot = InvalidSnapshot;
	double		  nrows = 0;
	Former		  former;

	if (index->rd_rel->relam == BRIN_AM_OID || nblocks != InvalidBlockNumber)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot create a BRIN index on columnstore table \"%s\"",
					   RelationGetRelationName(rel)),
				errhint("Tablets keep the minimum and maximum of every column already."));
	begin_former(&former, rel, info);
	if (base == NULL)
	{
		if (info->ii_Concurrent)
			snapshot = RegisterSnapshot(GetTransactionSnapshot());
		base = table_beginscan(rel, info->ii_Concurrent ? snapshot : SnapshotAny, 0, NULL);
	}
	narrow_scan((CsTableScan *) base, &former);
	while (table_scan_getnextslot(base, ForwardScanDirection, former.slot))
	{
		bool alive = true;

		if (progress)
			report_progress((CsTableScan *) base);
		if (base->rs_snapshot == SnapshotAny &&
			!is_needed(cs_table_get(rel), former.slot, horizon, &alive))
			continue;
		nrows += alive;
		if (form_entry(&former))
			callback(index, &former.slot->tts_tid, former.values, former.isnull, alive, argument);
	}
	end_former(&former);
	table_endscan(base);
	UnregisterSnapshot(snapshot);
	return nrows;
}

/* The TIDs of the rows that a snapshot sees, encoded and sorted as the index's are. */
static Tuplesortstate *
sort_visible_tids(Relation rel, Snapshot snapshot, TupleTableSlot *slot, double *nrows)
{
	Tuplesortstate *sort = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false,
												 maintenance_work_mem, NULL, TUPLESORT_NONE);
	TableScanDesc	scan = table_beginscan(rel, snapshot, 0, NULL);

	for (; table_scan_getnextslot(scan, ForwardScanDirection, slot); *nrows += 1)
	{
		report_progress((CsTableScan *) scan);
		tuplesort_putdatum(sort, Int64GetDatum(itemptr_encode(&slot->tts_tid)), false);
	}
	table_endscan(scan);
	tuplesort_performsort(sort);
	return sort;
}

static int64
next_tid(Tuplesortstate *sort)
{
	Datum value;
	bool  isnull;

	CHECK_FOR_INTERRUPTS();
	return tuplesort_getdatum(sort, true, false, &value, &isnull, NULL) ? DatumGetInt64(value) :
																		  PG_INT64_MAX;
}

/* Add the rows that a concurrent build has missed. */
static void
scan_for_validation(Relation rel, Relation index, IndexInfo *info, Snapshot snapshot,
					ValidateIndexState *state)
{
	int64			indexed = -1;
	Tuplesortstate *visible;
	Former			former;

	begin_former(&former, rel, info);
	visible = sort_visible_tids(rel, snapshot, former.slot, &state->htups);
	for (int64 wanted; (wanted = next_tid(visible)) != PG_INT64_MAX;)
	{
		ItemPointerData tid;

		while (indexed < wanted)
			indexed = next_tid(state->tuplesort);
		itemptr_decode(&tid, wanted);
		if (indexed == wanted || !table_tuple_fetch_row_version(rel, &tid, snapshot, former.slot) ||
			!form_entry(&former))
			continue;
		index_insert(index, former.values, former.isnull, &tid, rel,
					 info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
		state->tups_inserted += 1;
	}
	tuplesort_end(visible);
	end_former(&former);
}

void
cs_am_add_index_builds(TableAmRoutine *routine)
{
	routine->index_build_range_scan = scan_for_build;
	routine->index_validate_scan = scan_for_validation;
}
