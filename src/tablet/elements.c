/*
 * elements.c
 *		Find the elements of a vector's arrays, and read rows that lie in several vectors.
 */
#include "postgres.h"

#include "tablet/assemble.h"

void
cs_cursor_span(CsCursor *cursor, uint32 vectorno, uint32 *first, uint32 *end)
{
	Assert(cursor->chunk[1].record->branch == CS_BRANCH_ELEMENTS);
	*first = cs_ints_get(&cursor->vector_starts, vectorno);
	*end = cs_ints_get(&cursor->vector_starts, vectorno + 1);
	cs_assemble_check(cursor, *first <= *end);
}

CS_KERNEL(void, zero_nulls, (int64 *lengths, const CsMask *nulls, int count), (lengths, nulls, count))
{
	for (Size word = 0; word * 64 < count; word++)
		for (int bit = 0; bit < 64; bit += 4)
			*(CsUint64x4 *) (lengths + word * 64 + bit) &=
				(nulls->words[word] >> bit >> (CsUint64x4){0, 1, 2, 3} & 1) - 1;
}

const uint32 *
cs_cursor_starts(CsCursor *cursor, uint32 vectorno)
{
	int		count = cs_cursor_vector_nrows(cursor, vectorno);
	int64	lengths[CS_VECTOR_NROWS] pg_attribute_aligned(32);
	CsMask	nulls;
	uint32	first;
	uint32	end;
	uint32 *starts;
	int64	start;

	if (cursor->starts_vectorno == vectorno)
		return cursor->starts;
	if (cursor->starts == NULL)
		cursor->starts =
			MemoryContextAlloc(cursor->context.buffers, (CS_VECTOR_NROWS + 1) * sizeof(uint32));
	cursor->starts_vectorno = PG_UINT32_MAX;
	cs_cursor_decode_lanes(cursor, vectorno, NULL, 0, lengths);
	cs_mask_fill(&nulls, count);
	cs_cursor_filter_nulls(cursor, vectorno, true, &nulls);
	if (!cs_mask_is_empty(&nulls))
		zero_nulls(lengths, &nulls, count);
	cs_cursor_span(cursor, vectorno, &first, &end);
	starts = cursor->starts;
	start = first;
#pragma GCC unroll 4
	for (Size row = 0; row < count; row++)
	{
		starts[row] = start;
		start += lengths[row];
	}
	starts[count] = end;
	cs_assemble_check(cursor, start == end);
	cursor->starts_vectorno = vectorno;
	return cursor->starts;
}

/* What a gather from several vectors returns. */
typedef struct CsGatherBuffer
{
	CsVector vector;
	CsMask	 nulls;
	CsArena	 arena;
	uint8	 dscales[CS_VECTOR_NROWS];
	Datum	 lanes[CS_VECTOR_NROWS + 8];
} CsGatherBuffer;

static void
append_lanes(CsGatherBuffer *buffer, int first, const CsVector *piece, int count, CsType type)
{
	CsVector *all = &buffer->vector;
	bool	  is_copied = piece->form == CS_FORM_DATUM && !cs_kind_is_by_value(type.kind);

	if (first == 0)
		*all = *piece;
	all->min = Min(all->min, piece->min);
	all->max = Max(all->max, piece->max);
	if (piece->form == CS_FORM_DICT)
		memcpy((uint32 *) buffer->lanes + first, piece->codes, count * sizeof(uint32));
	else
		memcpy(buffer->lanes + first, piece->values, count * sizeof(Datum));
	if (piece->dscales != NULL)
		memcpy(buffer->dscales + first, piece->dscales, count);
	if (piece->nulls != NULL)
		cs_mask_foreach(i, piece->nulls)
			cs_mask_set(&buffer->nulls, first + i);
	for (int i = first; is_copied && i < first + count; i++)
		if (!cs_mask_test(&buffer->nulls, i))
			buffer->lanes[i] =
				cs_datum_of(type, cs_slice_of(type, buffer->lanes[i]), &buffer->arena);
}

/* Read as many of some rows as lie in the vector of the first. */
static const CsVector *
read_piece(CsCursor *cursor, const uint32 *rows, int nrows, int *count)
{
	uint32 vectorno = rows[0] / CS_VECTOR_NROWS;
	uint16 list[CS_VECTOR_NROWS];
	int	   n = 0;

	for (; n < nrows && rows[n] / CS_VECTOR_NROWS == vectorno; n++)
		list[n] = rows[n] % CS_VECTOR_NROWS;
	*count = n;
	return cs_cursor_read(cursor, vectorno, list, n);
}

const CsVector *
cs_cursor_gather(CsCursor *cursor, const uint32 *rows, int nrows)
{
	CsGatherBuffer *buffer = cursor->gathered;
	CsVector	   *all;
	int				count;

	Assert(nrows > 0 && nrows <= CS_VECTOR_NROWS && rows[nrows - 1] < cursor->nrows);
	if (rows[0] / CS_VECTOR_NROWS == rows[nrows - 1] / CS_VECTOR_NROWS)
		return read_piece(cursor, rows, nrows, &count);
	if (buffer == NULL)
	{
		buffer = cursor->gathered =
			MemoryContextAllocZero(cursor->context.buffers, sizeof(*buffer));
		cs_arena_init(&buffer->arena, cursor->context.buffers);
	}
	cs_arena_reset(&buffer->arena);
	cs_mask_clear(&buffer->nulls);
	for (int first = 0; first < nrows; first += count)
	{
		const CsVector *piece = read_piece(cursor, rows + first, nrows - first, &count);

		append_lanes(buffer, first, piece, count, cursor->chunk->summary.type);
	}
	all = &buffer->vector;
	all->nulls = cs_mask_is_empty(&buffer->nulls) ? NULL : &buffer->nulls;
	all->values = all->form != CS_FORM_DICT ? buffer->lanes : NULL;
	all->codes = all->form == CS_FORM_DICT ? (const uint32 *) buffer->lanes : NULL;
	all->dscales = all->dscales != NULL ? buffer->dscales : NULL;
	return all;
}
