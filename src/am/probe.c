/*
 * probe.c
 *		Bitmap and sample scans, which fetch the rows of chosen blocks of ids.
 *
 * Ids do not change, so a REPEATABLE sample survives compaction.
 */
#include "postgres.h"

#include "access/tsmapi.h"
#include "am/callbacks.h"
#include "am/prefetch.h"
#include "am/scan.h"
#include "am/slot.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "nodes/tidbitmap.h"
#include "pgstat.h"
#include "storage/insert.h"
#include "storage/log.h"

static bool
probe(CsTableScan *scan, OffsetNumber offset, TupleTableSlot *slot)
{
	return cs_slot_fetch(slot, scan->base.rs_rd,
						 (CsRowId) scan->block * CS_ROWIDS_PER_BLOCK + offset - 1,
						 scan->base.rs_snapshot, NULL);
}

static void
enter_bitmap_block(CsTableScan *scan, BlockNumber block, OffsetNumber *offsets, int noffsets)
{
	bool lossy = noffsets < 0;

	scan->block = block;
	scan->offsets = lossy ? NULL : offsets;
	scan->noffsets = lossy ? CS_ROWIDS_PER_BLOCK : noffsets;
	scan->nprobed = 0;
}

static bool
next_row_of_block(CsTableScan *scan, TupleTableSlot *slot)
{
	while (scan->nprobed < scan->noffsets)
	{
		int index = scan->nprobed++;

		if (probe(scan, scan->offsets != NULL ? scan->offsets[index] : index + 1, slot))
		{
			pgstat_count_heap_fetch(scan->base.rs_rd);
			return true;
		}
	}
	return false;
}

/* From 18 the access method steps through the bitmap itself. */
#if PG_VERSION_NUM >= 180000
static bool
next_bitmap_row(TableScanDesc base, TupleTableSlot *slot, bool *recheck, uint64 *nlossy,
				uint64 *nexact)
{
	CsTableScan		*scan = (CsTableScan *) base;
	TBMIterateResult block;

	while (!next_row_of_block(scan, slot))
	{
		CHECK_FOR_INTERRUPTS();
		if (!tbm_iterate(&base->st.rs_tbmiterator, &block))
			return false;
		enter_bitmap_block(
			scan, block.blockno, scan->extracted,
			block.lossy ? -1 :
						  Min(tbm_extract_page_tuple(&block, scan->extracted, CS_ROWIDS_PER_BLOCK),
							  CS_ROWIDS_PER_BLOCK));
		*recheck = block.recheck;
		++*(block.lossy ? nlossy : nexact);
	}
	return true;
}
#else
static bool
next_bitmap_block(TableScanDesc base, TBMIterateResult *block)
{
	cs_prefetch_disable((CsTableScan *) base);
	enter_bitmap_block((CsTableScan *) base, block->blockno, block->offsets, block->ntuples);
	return true;
}

static bool
next_bitmap_row(TableScanDesc base, TBMIterateResult *block, TupleTableSlot *slot)
{
	return next_row_of_block((CsTableScan *) base, slot);
}
#endif

/*
 * Find the first stretch of blocks that may hold rows and does not end before
 * the scan's block.  In an old table most ids belong to rows that are gone.
 */
static void
find_stretch(CsTableScan *scan)
{
	CsTable		 *table = cs_table_get(scan->base.rs_rd);
	const CsList *directory = &table->lists[CS_LIST_DIRECTORY];
	const CsList *log = &table->lists[CS_LIST_LOG];
	CsRowId		  first;
	CsRowId		  last = CS_END_OF_ROWIDS;

	cs_insert_flush(table->rel);
	cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY) | CS_LOAD(CS_LIST_LOG));
	first =
		log->chain.nitems > 0 ? ((CsLogEntry *) log->items)->first_rowid : table->meta.next_rowid;
	for (uint32 i = 0; i < directory->chain.nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) directory->items + i;

		if (entry->first_rowid < first && entry->last_rowid / CS_ROWIDS_PER_BLOCK >= scan->block)
		{
			first = entry->first_rowid;
			last = entry->last_rowid;
		}
	}
	scan->stretch_first = first / CS_ROWIDS_PER_BLOCK;
	scan->stretch_end = Min(last / CS_ROWIDS_PER_BLOCK + 1, scan->nblocks);
}

static bool
next_sample_block(TableScanDesc base, SampleScanState *state)
{
	CsTableScan *scan = (CsTableScan *) base;

	if (scan->nblocks == 0)
	{
		CsTable *table = cs_table_get(base->rs_rd);

		cs_table_refresh(table, 0);
		scan->nblocks = (table->meta.next_rowid + cs_log_tail_nrows(base->rs_rd, &table->meta) +
						 CS_ROWIDS_PER_BLOCK - 1) /
						CS_ROWIDS_PER_BLOCK;
		if (scan->nblocks == 0)
			return false;
	}
	for (;;)
	{
		BlockNumber previous = scan->block;

		CHECK_FOR_INTERRUPTS();
		if (state->tsmroutine->NextSampleBlock != NULL)
			scan->block = state->tsmroutine->NextSampleBlock(state, scan->nblocks);
		else
			scan->block =
				previous == InvalidBlockNumber ? 0 : Max(previous + 1, scan->stretch_first);
		if (scan->block >= scan->nblocks)
			return false;
		if (scan->block < previous || scan->block >= scan->stretch_end)
			find_stretch(scan);
		if (scan->block >= scan->stretch_first)
			return true;
	}
}

static bool
next_sample_row(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
	CsTableScan *scan = (CsTableScan *) base;
	OffsetNumber offset;

	CHECK_FOR_INTERRUPTS();
	while ((offset = state->tsmroutine->NextSampleTuple(state, scan->block, CS_ROWIDS_PER_BLOCK)) !=
		   InvalidOffsetNumber)
	{
		if (probe(scan, offset, slot))
		{
			pgstat_count_heap_getnext(base->rs_rd);
			return true;
		}
	}
	ExecClearTuple(slot);
	return false;
}

void
cs_am_add_probes(TableAmRoutine *routine)
{
#if PG_VERSION_NUM < 180000
	routine->scan_bitmap_next_block = next_bitmap_block;
#endif
	routine->scan_bitmap_next_tuple = next_bitmap_row;
	routine->scan_sample_next_block = next_sample_block;
	routine->scan_sample_next_tuple = next_sample_row;
}
