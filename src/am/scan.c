/*
 * scan.c
 *		Read a table row by row in physical order, for PostgreSQL's own executor,
 *		for DDL and for ANALYZE.
 */
#include "postgres.h"

#include "am/callbacks.h"
#include "am/prefetch.h"
#include "am/scan.h"
#include "am/slot.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/insert.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

/* Parallel workers claim this many rows at a time. */
#define CLAIM_NROWS (32 * CS_VECTOR_NROWS)

/* A caller that takes this many rows is expected to go on as it began. */
#define TRIAL_NROWS 128

typedef struct SharedScan
{
	ParallelTableScanDescData base;
	pg_atomic_uint64		  next; /* part << 32 | position */
	char					  view[FLEXIBLE_ARRAY_MEMBER];
} SharedScan;

static void
rewind_scan(CsTableScan *scan)
{
	scan->part = scan->position = -1;
	scan->first_position = scan->end_position = 0;
	scan->block = InvalidBlockNumber;
	scan->nprobed = scan->noffsets = 0;
	if (scan->base.rs_flags & SO_TYPE_SEQSCAN)
		pgstat_count_heap_scan(scan->base.rs_rd);
}

static uint32
stored_nrows(const CsTableScan *scan, int part)
{
	int ntablets = cs_view_ntablets(scan->view);

	return part < ntablets ? cs_view_entry(scan->view, part)->nrows :
							 cs_view_log_piece_nrows(scan->view, part - ntablets);
}

static void
open_view(CsTableScan *scan)
{
	Relation	  rel = scan->base.rs_rd;
	SharedScan	 *shared = (SharedScan *) scan->base.rs_parallel;
	Snapshot	  snapshot = scan->base.rs_snapshot != NULL ? scan->base.rs_snapshot : SnapshotSelf;
	MemoryContext caller = MemoryContextSwitchTo(scan->context);

	scan->view = shared != NULL ? cs_view_attach(rel, NULL, snapshot, shared->view) :
								  cs_view_open(rel, NULL, snapshot);
	scan->nparts = cs_view_ntablets(scan->view) + (int) cs_view_nlog_pieces(scan->view);
	MemoryContextSwitchTo(caller);
}

static TableScanDesc
begin_scan(Relation rel, Snapshot snapshot, int nkeys, struct ScanKeyData *keys,
		   ParallelTableScanDesc shared, uint32 flags)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore scan", ALLOCSET_SMALL_SIZES);
	CsTableScan *scan = MemoryContextAllocZero(context, sizeof(CsTableScan));

	if (nkeys > 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot scan columnstore table \"%s\" with scan keys",
					   RelationGetRelationName(rel)));
	RelationIncrementReferenceCount(rel);
	scan->context = context;
	scan->base = (TableScanDescData){
		.rs_rd = rel, .rs_snapshot = snapshot, .rs_flags = flags, .rs_parallel = shared};
	if (flags & (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN))
		PredicateLockRelation(rel, snapshot);
	if (flags & SO_TYPE_BITMAPSCAN)
		cs_prefetch_note_scan();
	if (flags & SO_TYPE_SEQSCAN)
		open_view(scan);
	if (flags & SO_TYPE_ANALYZE)
	{
		/* ANALYZE has measured the file already, and opening the view may write to it. */
		scan->nblocks = RelationGetNumberOfBlocks(rel);
		open_view(scan);
		for (int part = 0; part < scan->nparts; part++)
			scan->nrows += stored_nrows(scan, part);
	}
	rewind_scan(scan);
	return &scan->base;
}

static void
end_scan(TableScanDesc base)
{
	RelationDecrementReferenceCount(base->rs_rd);
	if (base->rs_flags & SO_TEMP_SNAPSHOT)
		UnregisterSnapshot(base->rs_snapshot);
	MemoryContextDelete(((CsTableScan *) base)->context);
}

static void
restart_scan(TableScanDesc base, struct ScanKeyData *keys, bool set_params, bool allow_strategy,
			 bool allow_sync, bool allow_pagemode)
{
	CsTableScan *scan = (CsTableScan *) base;

	/* Only an MVCC snapshot sees the same rows each time. */
	if (scan->view != NULL && !IsMVCCSnapshot(base->rs_snapshot))
	{
		cs_view_close(scan->view);
		open_view(scan);
	}
	rewind_scan(scan);
}

/* Judge the rows of a part, and make all of them this scan's. */
static void
enter_part(CsTableScan *scan, int part)
{
	int ntablets = cs_view_ntablets(scan->view);

	CHECK_FOR_INTERRUPTS();
	scan->part = part;
	scan->first_position = scan->end_position = 0;
	scan->entry = NULL;
	scan->visible = NULL;
	scan->suits_sheet = false;
	if (part >= 0 && part < ntablets)
	{
		CsMatch match = cs_view_visible_rows(scan->view, part, &scan->visible);

		scan->entry = cs_view_entry(scan->view, part);
		scan->suits_sheet = cs_sheet_suits(scan->entry);
		scan->end_position = match == CS_MATCH_NONE ? 0 : (int) scan->entry->nrows;
		if (match != CS_MATCH_MAYBE)
			scan->visible = NULL;
	}
	else if (part >= 0 && part < scan->nparts)
		scan->end_position =
			cs_view_log_rows(scan->view, part - ntablets, &scan->log_rows, &scan->log_rowids);
}

static bool
claim_rows(CsTableScan *scan, SharedScan *shared)
{
	uint64 place = pg_atomic_read_u64(&shared->next);
	uint64 next;
	int	   part;

	do
	{
		part = (int) (place >> 32);
		if (part >= scan->nparts)
			return false;
		next = (uint32) place + CLAIM_NROWS < stored_nrows(scan, part) ? place + CLAIM_NROWS :
																		 (uint64) (part + 1) << 32;
	} while (!pg_atomic_compare_exchange_u64(&shared->next, &place, next));
	enter_part(scan, part);
	scan->first_position = (int) (uint32) place;
	scan->end_position = Min(scan->end_position, scan->first_position + CLAIM_NROWS);
	return true;
}

static bool
step_to_visible_row(CsTableScan *scan, ScanDirection direction)
{
	int step = ScanDirectionIsBackward(direction) ? -1 : 1;

	for (scan->position += step;; scan->position += step)
	{
		while (scan->position < scan->first_position || scan->position >= scan->end_position)
		{
			if (scan->base.rs_parallel == NULL)
				enter_part(scan, Max(-1, Min(scan->part + step, scan->nparts)));
			else if (!claim_rows(scan, (SharedScan *) scan->base.rs_parallel))
				return false;
			if (scan->part < 0 || scan->part == scan->nparts)
				return false;
			scan->position = step > 0 ? scan->first_position : scan->end_position - 1;
		}
		if (scan->visible == NULL || cs_masks_test(scan->visible, scan->position))
			return true;
	}
}

static void
store_current_row(CsTableScan *scan, TupleTableSlot *slot)
{
	const CsEntry *entry = scan->entry;
	CsRow		   row = {.entry = entry, .position = scan->position};

	if (entry == NULL)
	{
		const CsLogRow *stored = scan->log_rows[scan->position];

		row.rowid = scan->log_rowids[scan->position];
		row.copy =
			memcpy(MemoryContextAlloc(slot->tts_mcxt, stored->nbytes), stored, stored->nbytes);
	}
	else
		row.rowid = cs_tablets_rowid(cs_table_get(scan->base.rs_rd), entry, scan->position);
	cs_slot_store(slot, scan->base.rs_rd, &row);
}

static void
start_sheet(CsTableScan *scan, TupleDesc descriptor, int ncolumns, const Bitmapset *wanted)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->context);

	scan->nrows_seen = TRIAL_NROWS + 1;
	scan->nsheet_columns = ncolumns;
	scan->sheet_descriptor = descriptor;
	if (ncolumns > 0)
		scan->sheet = cs_sheet_create(descriptor, ncolumns, wanted);
	MemoryContextSwitchTo(caller);
}

void
cs_am_scan_narrow(CsTableScan *scan, TupleDesc descriptor, const Bitmapset *columns)
{
	start_sheet(scan, descriptor, bms_prev_member(columns, -1) + 1, columns);
}

/* The slot still has the row before, with as many columns as were asked of it. */
static void
watch_caller(CsTableScan *scan, TupleTableSlot *slot)
{
	int nasked = slot->tts_ops == &cs_slot_ops ? slot->tts_nvalid : 0;

	scan->nsheet_columns = scan->nrows_seen <= 1 ? nasked : Min(scan->nsheet_columns, nasked);
	if (scan->nrows_seen++ == TRIAL_NROWS)
		start_sheet(scan, slot->tts_tupleDescriptor, scan->nsheet_columns, NULL);
}

static bool
next_slot(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
	CsTableScan *scan = (CsTableScan *) base;

	if (scan->nrows_seen <= TRIAL_NROWS)
		watch_caller(scan, slot);
	while (step_to_visible_row(scan, direction))
	{
		store_current_row(scan, slot);
		if (scan->sheet != NULL && scan->suits_sheet && slot->tts_ops == &cs_slot_ops &&
			slot->tts_tupleDescriptor == scan->sheet_descriptor)
			cs_slot_decode(slot, scan->sheet, scan->nsheet_columns);

		/* A dirty snapshot is told about each row's transactions. */
		if (base->rs_snapshot->snapshot_type == SNAPSHOT_DIRTY &&
			!table_tuple_satisfies_snapshot(base->rs_rd, slot, base->rs_snapshot))
			continue;
		pgstat_count_heap_getnext(base->rs_rd);
		return true;
	}
	ExecClearTuple(slot);
	return false;
}

static Size
shared_nbytes(Relation rel)
{
	return MAXALIGN(offsetof(SharedScan, view) + cs_view_shared_nbytes());
}

static Size
share_scan(Relation rel, ParallelTableScanDesc base)
{
	SharedScan *shared = (SharedScan *) base;
	CsView	   *view;

	/* The workers of an index build may read other tables too. */
	cs_insert_flush_all();
	view = cs_view_open(rel, NULL, SnapshotAny);
	cs_view_share(view, shared->view);
	cs_view_close(view);
#if PG_VERSION_NUM >= 180000
	base->phs_locator = rel->rd_locator;
#else
	base->phs_relid = RelationGetRelid(rel);
#endif
	base->phs_syncscan = false;
	pg_atomic_init_u64(&shared->next, 0);
	return shared_nbytes(rel);
}

static void
reshare_scan(Relation rel, ParallelTableScanDesc base)
{
	pg_atomic_write_u64(&((SharedScan *) base)->next, 0);
}

static bool
analyze_block(TableScanDesc base, BlockNumber block, BufferAccessStrategy strategy)
{
	CsTableScan *scan = (CsTableScan *) base;

	if (block == InvalidBlockNumber)
		return false;
	scan->slice_start = (int128) scan->nrows * block / scan->nblocks;
	scan->slice_end = (int128) scan->nrows * (block + 1) / scan->nblocks;
	return true;
}

#if PG_VERSION_NUM >= 170000
/* Only the number of the block is taken from the stream.  Nothing is read. */
static bool
analyze_stream(TableScanDesc base, ReadStream *stream)
{
	BufferAccessStrategy strategy;

	return analyze_block(base, read_stream_next_block(stream, &strategy), NULL);
}
#endif

/* The sample is sorted by TID, so rows are given those of their physical places. */
static bool
analyze_row(TableScanDesc base, TransactionId oldest_xmin, double *nlive, double *ndead,
			TupleTableSlot *slot)
{
	CsTableScan *scan = (CsTableScan *) base;

	for (; scan->slice_start < scan->slice_end; scan->slice_start++)
	{
		if (scan->slice_start >= scan->part_start + scan->part_nrows)
		{
			while (scan->slice_start >= scan->part_start + scan->part_nrows)
			{
				scan->part_start += scan->part_nrows;
				scan->part_nrows = stored_nrows(scan, ++scan->part);
			}
			enter_part(scan, scan->part);
			scan->nended_share = (double) cs_view_nended(scan->view) / scan->part_nrows;
		}
		scan->position = (int) (scan->slice_start - scan->part_start);
		*ndead += scan->nended_share;
		if (scan->position >= scan->end_position ||
			(scan->visible != NULL && !cs_masks_test(scan->visible, scan->position)))
			continue;
		store_current_row(scan, slot);
		cs_rowid_to_tid(scan->slice_start++, &slot->tts_tid);
		*nlive += 1;
		return true;
	}
	ExecClearTuple(slot);
	return false;
}

void
cs_am_add_scans(TableAmRoutine *routine)
{
	routine->scan_begin = begin_scan;
	routine->scan_end = end_scan;
	routine->scan_rescan = restart_scan;
	routine->scan_getnextslot = next_slot;
	routine->parallelscan_estimate = shared_nbytes;
	routine->parallelscan_initialize = share_scan;
	routine->parallelscan_reinitialize = reshare_scan;
#if PG_VERSION_NUM >= 170000
	routine->scan_analyze_next_block = analyze_stream;
#else
	routine->scan_analyze_next_block = analyze_block;
#endif
	routine->scan_analyze_next_tuple = analyze_row;
}
