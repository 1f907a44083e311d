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

static bool
next_bitmap_block(TableScanDesc base, TBMIterateResult *block)
{
	CsTableScan *scan = (CsTableScan *) base;

	cs_prefetch_disable(scan);
	scan->block = block->blockno;
	scan->nprobed = 0;
	return true;
}

static bool
next_bitmap_row(TableScanDesc base, TBMIterateResult *block, TupleTableSlot *slot)
{
	CsTableScan *scan = (CsTableScan *) base;
	bool		 lossy = block->ntuples < 0;

	while (scan->nprobed < (lossy ? CS_ROWIDS_PER_BLOCK : block->ntuples))
	{
		int index = scan->nprobed++;

		if (probe(scan, lossy ? index + 1 : block->offsets[index], slot))
		{
			pgstat_count_heap_fetch(base->rs_rd);
			return true;
		}
	}
	return false;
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
	routine->scan_bitmap_next_block = next_bitmap_block;
	routine->scan_bitmap_next_tuple = next_bitmap_row;
	routine->scan_sample_next_block = next_sample_block;
	routine->scan_sample_next_tuple = next_sample_row;
}
