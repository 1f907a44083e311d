/*
 * batch.c
 *		Batches, their scratch memory and lists of their rows.
 */
#include "postgres.h"

#include "exec/batch/batch.h"
#include "utils/memutils.h"

#define BIT(i) (UINT64CONST(1) << (i))
#define SAME(i) (i)
#define TIMES4(f, i) f(i), f((i) + 1), f((i) + 2), f((i) + 3)
#define TIMES16(f, i) TIMES4(f, i), TIMES4(f, (i) + 4), TIMES4(f, (i) + 8), TIMES4(f, (i) + 12)
#define TIMES64(f, i) \
	TIMES16(f, i), TIMES16(f, (i) + 16), TIMES16(f, (i) + 32), TIMES16(f, (i) + 48)
#define TIMES256(f, i) \
	TIMES64(f, i), TIMES64(f, (i) + 64), TIMES64(f, (i) + 128), TIMES64(f, (i) + 192)

const uint64 cs_lane_bits[64] = {TIMES64(BIT, 0)};

static const uint16 every_row[CS_VECTOR_NROWS] = {TIMES256(SAME, 0), TIMES256(SAME, 256),
												  TIMES256(SAME, 512), TIMES256(SAME, 768)};

void
cs_scratch_init(CsScratch *scratch)
{
	cs_arena_init(&scratch->arena, CurrentMemoryContext);
	scratch->context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore batch", ALLOCSET_DEFAULT_SIZES);
	scratch->cautious = scratch->refused = false;
}

void
cs_scratch_reset(CsScratch *scratch)
{
	cs_arena_reset(&scratch->arena);
	MemoryContextReset(scratch->context);
}

void
cs_batch_init(CsBatch *batch, int ncolumns, CsScratch *scratch,
			  const CsVector *(*load)(CsBatch *, int), void *owner)
{
	*batch = (CsBatch){.scratch = scratch, .load = load, .owner = owner};
	batch->columns = palloc0(ncolumns * (sizeof(CsVector *) + sizeof(int)));
	batch->loaded = (int *) (batch->columns + ncolumns);
}

void
cs_batch_begin(CsBatch *batch, int nrows)
{
	while (batch->nloaded > 0)
		batch->columns[batch->loaded[--batch->nloaded]] = NULL;
	batch->nrows = nrows;
	cs_mask_fill(&batch->active, nrows);
}

CsRows
cs_rows_of(CsScratch *scratch, const CsMask *mask, int nlanes)
{
	CsRows rows = {mask, every_row, cs_mask_count(mask), nlanes};

	if (rows.count < nlanes)
	{
		uint16 *list = cs_arena_alloc(&scratch->arena, (rows.count + 8) * sizeof(uint16));

		cs_mask_rows(mask, list);
		rows.list = list;
	}
	return rows;
}

CsRows
cs_rows_without(CsScratch *scratch, const CsRows *rows, const CsMask *removed)
{
	CsMask *mask;

	if (removed == NULL)
		return *rows;
	mask = cs_arena_alloc(&scratch->arena, sizeof(CsMask));
	*mask = *rows->mask;
	cs_mask_remove(mask, removed);
	return cs_rows_of(scratch, mask, rows->nlanes);
}

CsRows
cs_rows_all(CsScratch *scratch, int nrows)
{
	CsMask *mask = cs_arena_alloc(&scratch->arena, sizeof(CsMask));

	cs_mask_fill(mask, nrows);
	return (CsRows){mask, every_row, nrows, nrows};
}
