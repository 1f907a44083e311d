/*
 * store.c
 *		Columns of narrow integers.
 *
 * By-reference values are interned, so they come back as codes of a dictionary.
 * Decimals stay integers while they have one scale.  A column is as wide as its
 * range needs, and is rewritten when that outgrows it.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/batch/store.h"
#include "miscadmin.h"
#include "storage/type.h"
#include "tablet/order.h"

#define BY_WIDTH(width, statement) \
	switch (width) \
	{ \
		case 1: \
		{ \
			typedef uint8 Narrow; \
			statement; \
			break; \
		} \
		case 2: \
		{ \
			typedef uint16 Narrow; \
			statement; \
			break; \
		} \
		case 4: \
		{ \
			typedef uint32 Narrow; \
			statement; \
			break; \
		} \
		default: \
		{ \
			typedef uint64 Narrow; \
			statement; \
		} \
	}

void
cs_stored_column_reset(CsStoredColumn *column)
{
	if (column->coder != NULL)
		cs_key_reset(column->coder);
	cs_block_free(column->nulls);
	column->nulls = NULL;
	column->interns = column->coder != NULL && column->type.kind != CS_KIND_NUMERIC;
	column->scale = -1;
	column->min = PG_INT64_MAX;
	column->max = PG_INT64_MIN;
}

void
cs_stored_column_init(CsStoredColumn *column, CsType type)
{
	*column = (CsStoredColumn){.type = type, .width = 1};
	if (!cs_type_is_by_value(type))
	{
		column->coder = palloc(sizeof(CsKeyCoder));
		cs_key_init(column->coder, cs_equality_create(type, InvalidOid, InvalidOid), false);
		column->coder->min_borrowed_nentries = PG_UINT32_MAX;
	}
	cs_stored_column_reset(column);
}

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsStore *store = batch->owner;

	return cs_stored_column_read(&store->columns[column], &store->scratch, store->first_row,
								 batch->nrows);
}

void
cs_store_init(CsStore *store, TupleDesc descriptor)
{
	*store = (CsStore){CurrentMemoryContext, descriptor->natts};
	store->columns = palloc(store->ncolumns * sizeof(CsStoredColumn));
	for (int i = 0; i < store->ncolumns; i++)
		cs_stored_column_init(&store->columns[i],
							  cs_type_of(TupleDescAttr(descriptor, i)->atttypid));
	cs_scratch_init(&store->scratch);
	cs_batch_init(&store->batch, store->ncolumns, &store->scratch, load_column, store);
}

void
cs_store_reset(CsStore *store)
{
	for (int i = 0; i < store->ncolumns; i++)
		cs_stored_column_reset(&store->columns[i]);
	store->nrows = 0;
}

Size
cs_store_nbytes(const CsStore *store)
{
	Size nbytes = 0;

	for (const CsStoredColumn *column = store->columns; column < store->columns + store->ncolumns;
		 column++)
		nbytes += (Size) store->nrows * column->width +
				  (column->interns ? cs_interner_nbytes(&column->coder->interner) : 0);
	return nbytes;
}

CS_KERNEL(void, gather, (int64 *restrict out, const CsStoredColumn *column, const uint32 *numbers, int nlanes), (out, column, numbers, nlanes))
{
	const void *lanes = column->lanes;
	uint64		base = column->base;

	BY_WIDTH(column->width,
			 for (int i = 0; i < nlanes; i++) out[i] = base + ((const Narrow *) lanes)[numbers[i]]);
}

CS_KERNEL(void, widen, (int64 *restrict out, const CsStoredColumn *column, Size first, int nlanes), (out, column, first, nlanes))
{
	const void *lanes = column->lanes;
	uint64		base = column->base;

	BY_WIDTH(column->width,
			 for (int i = 0; i < nlanes; i++) out[i] = base + ((const Narrow *) lanes)[first + i]);
}

/* A list of NULL stands for all lanes. */
CS_KERNEL(void, narrow, (const CsStoredColumn *column, Size first, const int64 *in, const uint16 *list, int count), (column, first, in, list, count))
{
	void *restrict lanes = column->lanes;
	uint64 base = column->base;

	if (list == NULL)
		BY_WIDTH(column->width,
				 for (int i = 0; i < count; i++)((Narrow *) lanes)[first + i] = in[i] - base)
	else
		BY_WIDTH(column->width,
				 for (int i = 0; i < count; i++)((Narrow *) lanes)[first + i] = in[list[i]] - base)
}

static inline bool
is_null(const CsStoredColumn *column, uint32 row)
{
	return (column->nulls[row / 64] >> row % 64) & 1;
}

static const CsVector *
make_vector(CsStoredColumn *column, CsScratch *scratch, const int64 *lanes, int nlanes,
			const CsMask *nulls)
{
	CsVector vector = {.values = (const Datum *) lanes};

	if (column->interns)
		vector = cs_key_decode(column->coder, scratch, lanes, nlanes);
	else if (column->type.kind == CS_KIND_NUMERIC)
		vector =
			(CsVector){.form = CS_FORM_DECIMAL, .values = vector.values, .scale = column->scale};
	vector.has_bounds = !cs_kind_is_float(column->type.kind);
	vector.min = column->min;
	vector.max = column->max;
	vector.nulls = cs_scratch_nulls(scratch, nulls);
	return cs_scratch_vector(scratch, &vector);
}

static const CsVector *
all_nulls(const CsStoredColumn *column, CsScratch *scratch, int nlanes)
{
	CsVector vector;

	cs_vector_repeat(&vector, cs_scratch_lanes(scratch, nlanes), nlanes, 0, true, column->type);
	return cs_scratch_vector(scratch, &vector);
}

const CsVector *
cs_stored_column_gather(CsStoredColumn *column, CsScratch *scratch, const uint32 *numbers,
						int nlanes, const CsMask *absent)
{
	int64 *lanes;
	CsMask nulls = absent != NULL ? *absent : (CsMask){0};

	if (column->min > column->max)
		return all_nulls(column, scratch, nlanes);
	lanes = cs_scratch_lanes(scratch, nlanes);
	gather(lanes, column, numbers, nlanes);
	for (int i = 0; column->nulls != NULL && i < nlanes; i++)
		nulls.words[i / 64] |= (uint64) is_null(column, numbers[i]) << i % 64;
	return make_vector(column, scratch, lanes, nlanes, &nulls);
}

const CsVector *
cs_stored_column_read(CsStoredColumn *column, CsScratch *scratch, uint32 first, int nlanes)
{
	int64 *lanes;
	CsMask nulls = {0};

	if (column->min > column->max)
		return all_nulls(column, scratch, nlanes);
	lanes = cs_scratch_lanes(scratch, nlanes);
	widen(lanes, column, first, nlanes);
	for (int i = 0; column->nulls != NULL && i < nlanes; i++)
		nulls.words[i / 64] |= (uint64) is_null(column, first + i) << i % 64;
	return make_vector(column, scratch, lanes, nlanes, &nulls);
}

static Size
nulls_nbytes(uint32 capacity)
{
	return (capacity / 64 + 1) * sizeof(uint64);
}

static void
reserve(CsStore *store, CsStoredColumn *column, uint32 end)
{
	uint32 old = column->capacity;

	if (end <= old)
		return;
	column->capacity = Max(end, Min(2 * (uint64) old, PG_INT32_MAX));
	column->lanes =
		cs_block_resize(store->context, column->lanes, (Size) column->capacity * column->width);
	memset(column->lanes, 0, column->width);
	if (column->nulls != NULL)
	{
		column->nulls =
			cs_block_resize(store->context, column->nulls, nulls_nbytes(column->capacity));
		memset((char *) column->nulls + nulls_nbytes(old), 0,
			   nulls_nbytes(column->capacity) - nulls_nbytes(old));
	}
}

static bool
holds(const CsStoredColumn *column, int64 min, int64 max)
{
	return column->width == 8 ||
		   (min >= column->base && ((uint64) max - column->base) >> 8 * column->width == 0 &&
			(!column->interns || column->base == 0));
}

/* Give the rows before end room for the column's range, and as much again on each side. */
static void
refit(CsStore *store, CsStoredColumn *column, uint32 end)
{
	CsStoredColumn old = *column;
	uint64		   span = (uint64) column->max - column->min;
	int128		   base;

	column->width = span < 1 << 6 ? 1 : span < 1 << 14 ? 2 : span < 1 << 30 ? 4 : 8;
	base = (int128) column->min - (int128) ((((uint128) 1 << 8 * column->width) - span) / 2);
	column->base = column->interns || column->width == 8 ? 0 : (int64) Max(base, PG_INT64_MIN);
	column->lanes = cs_block_resize(store->context, NULL, (Size) column->capacity * column->width);
	for (uint32 first = 1; first < end; first += CS_VECTOR_NROWS)
	{
		int64 lanes[CS_VECTOR_NROWS];
		int	  count = (int) Min(end - first, CS_VECTOR_NROWS);

		widen(lanes, &old, first, count);
		narrow(column, first, lanes, NULL, count);
	}
	memset(column->lanes, 0, column->width);
	cs_block_free(old.lanes);
}

/* The decimals in the rows before end become interned numerics. */
static void
start_interning(CsStore *store, CsStoredColumn *column, uint32 end, CsScratch *scratch)
{
	CsStoredColumn old = *column;

	*column = (CsStoredColumn){old.type, old.coder, .width = 1};
	cs_stored_column_reset(column);
	column->interns = true;
	for (uint32 first = 1; first < end; first += CS_VECTOR_NROWS)
	{
		CsRows rows = cs_rows_all(scratch, (int) Min(end - first, CS_VECTOR_NROWS));

		CHECK_FOR_INTERRUPTS();
		cs_store_put(store, column, first, scratch,
					 cs_stored_column_read(&old, scratch, first, rows.count), &rows);
	}
	cs_block_free(old.lanes);
	cs_block_free(old.nulls);
}

static void
put_nulls(CsStore *store, CsStoredColumn *column, uint32 first, const CsMask *nulls,
		  const CsRows *rows)
{
	if (column->nulls == NULL)
		column->nulls =
			memset(cs_block_resize(store->context, NULL, nulls_nbytes(column->capacity)), 0,
				   nulls_nbytes(column->capacity));
	for (uint32 i = 0, row = first; i < (uint32) rows->count; i++, row++)
		column->nulls[row / 64] |= (uint64) cs_mask_test(nulls, rows->list[i]) << row % 64;
}

void
cs_store_put(CsStore *store, CsStoredColumn *column, uint32 first, CsScratch *scratch,
			 const CsVector *vector, const CsRows *rows)
{
	CsMask	 present = *rows->mask;
	CsVector lanes = *vector;

	cs_mask_remove(&present, vector->nulls);
	if (column->type.kind == CS_KIND_NUMERIC && !column->interns && !cs_mask_is_empty(&present))
	{
		if (!cs_vector_decimals(scratch, vector, &present, rows->nlanes, &lanes) ||
			lanes.dscales != NULL || (column->scale >= 0 && column->scale != lanes.scale))
			start_interning(store, column, first, scratch);
		else
			column->scale = lanes.scale;
	}
	reserve(store, column, first + rows->count);
	if (memcmp(&present, rows->mask, sizeof(CsMask)) != 0)
		put_nulls(store, column, first, vector->nulls, rows);
	if (cs_mask_is_empty(&present))
	{
		memset((char *) column->lanes + (Size) first * column->width, 0,
			   (Size) rows->count * column->width);
		return;
	}
	if (column->interns)
		cs_key_encode(column->coder, scratch, vector, rows, &lanes);
	lanes = cs_vector_bounded(&lanes, &present, false);
	column->min = Min(column->min, lanes.min);
	column->max = Max(column->max, lanes.max);
	if (!holds(column, column->min, column->max))
		refit(store, column, first);
	narrow(column, first, CS_LANES(&lanes), rows->count == rows->nlanes ? NULL : rows->list,
		   rows->count);
}

void
cs_store_add(CsStore *store, CsBatch *batch)
{
	CsRows rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);

	if (store->nrows > CS_STORE_MAX_NROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many rows have one join key"));
	for (int i = 0; i < store->ncolumns; i++)
		cs_store_put(store, &store->columns[i], store->nrows + 1, batch->scratch,
					 cs_batch_column(batch, i), &rows);
	store->nrows += rows.count;
}

CsBatch *
cs_store_read(CsStore *store, uint32 first)
{
	if (first > store->nrows)
		return NULL;
	CHECK_FOR_INTERRUPTS();
	cs_scratch_reset(&store->scratch);
	cs_batch_begin(&store->batch, (int) Min(store->nrows + 1 - first, CS_VECTOR_NROWS));
	store->first_row = first;
	return &store->batch;
}
