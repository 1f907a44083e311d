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
	if (state->tsmroutine->NextSampleBlock != NULL)
		scan->block = state->tsmroutine->NextSampleBlock(state, scan->nblocks);
	else
		scan->block = scan->block == InvalidBlockNumber ? 0 : scan->block + 1;
	return scan->block < scan->nblocks;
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
