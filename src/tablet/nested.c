/*
 * nested.c
 *		The trees of a tablet's chunks: link and check them, and find the way in them.
 */
#include "postgres.h"

#include "tablet/assemble.h"
#include "tablet/json.h"
#include "tablet/writer.h"

/* Below the deepest path lie its values. */
#define MAX_CHUNK_DEPTH (CS_MAX_NEST_DEPTH + 1)

#define BRANCH(name) (1 << CS_BRANCH_##name)

/* The children that a chunk may have, and those that it must. */
static const struct
{
	int allowed;
	int required;
} families[] = {[CS_NEST_NONE] = {0, 0},
				[CS_NEST_JSON] = {BRANCH(TAGS) | BRANCH(STRINGS) | BRANCH(NUMBERS) |
									  BRANCH(LENGTHS) | BRANCH(ELEMENTS) | BRANCH(REST) |
									  BRANCH(MEMBER),
								  BRANCH(TAGS)},
				[CS_NEST_ARRAY] = {BRANCH(LENGTHS) | BRANCH(ELEMENTS) | BRANCH(HEADERS),
								   BRANCH(LENGTHS) | BRANCH(ELEMENTS)},
				[CS_NEST_RECORD] = {BRANCH(HEADERS) | BRANCH(FIELD), BRANCH(HEADERS)}};

static inline CsSlice
key_of(const CsChunk *member)
{
	return (CsSlice){member->key, member->record->key_nbytes};
}

static bool
holds_integers(const CsChunkRecord *record, int64 min, int64 max)
{
	return record->kind == CS_KIND_INT && min <= record->bounds.lanes.min &&
		   record->bounds.lanes.min <= record->bounds.lanes.max && record->bounds.lanes.max <= max;
}

/* Is a chunk what its branch holds?  One that needs a sibling is the next after it. */
static bool
suits_branch(const CsChunk *chunk, const CsChunkRecord *parent, const CsChunkRecord *sibling)
{
	const CsChunkRecord *record = chunk->record;

	switch (record->branch)
	{
		case CS_BRANCH_TAGS:
			return holds_integers(record, CS_TAG_NULL, CS_TAG_OBJECT);
		case CS_BRANCH_NUMBERS:
			return record->kind == CS_KIND_NUMERIC;
		case CS_BRANCH_LENGTHS:
			return holds_integers(record, 0, PG_INT32_MAX);
		case CS_BRANCH_ELEMENTS:
			return sibling != NULL && sibling->branch == CS_BRANCH_LENGTHS &&
				   cs_chunk_has(chunk - 1, CS_ROLE_STARTS) &&
				   (parent->nest != CS_NEST_JSON || record->nest == CS_NEST_JSON);
		case CS_BRANCH_MEMBER:
			return record->nest == CS_NEST_JSON &&
				   (sibling == NULL || sibling->branch != CS_BRANCH_MEMBER ||
					cs_json_compare_keys(key_of(chunk - 1), key_of(chunk)) < 0);
		case CS_BRANCH_FIELD:
			return true;
		default:
			return record->kind == CS_KIND_BYTES && record->nest == CS_NEST_NONE;
	}
}

bool
cs_nested_link(CsTablet *tablet, int chunkno)
{
	CsChunk				*chunk = &tablet->chunks[chunkno];
	const CsChunkRecord *record = chunk->record;
	int					 branch = record->branch;
	const CsChunkRecord *sibling = NULL;
	CsChunk				*parent;

	if (branch == CS_BRANCH_COLUMN)
		return tablet->ncolumns++ == chunkno && record->nrows == tablet->nrows &&
			   record->flags == 0;
	if (record->parent >= chunkno || branch > CS_BRANCH_FIELD)
		return false;
	parent = &tablet->chunks[record->parent];
	if (parent->nchildren == 0)
		parent->first_child = chunkno;
	else
		sibling = chunk[-1].record;
	if (parent->first_child + parent->nchildren++ != chunkno ||
		(sibling != NULL && sibling->branch >= branch + (branch >= CS_BRANCH_MEMBER)) ||
		!(families[parent->record->nest].allowed & 1 << branch))
		return false;
	parent->branches |= 1 << branch;
	chunk->depth = parent->depth + 1;
	if (record->nrows != parent->record->nrows &&
		(branch != CS_BRANCH_ELEMENTS || (record->flags & CS_CHUNK_SHARES_NULLS)))
		return false;
	if (record->flags & CS_CHUNK_SHARES_NULLS)
		chunk->parts[CS_ROLE_NULLS].part = parent->parts[CS_ROLE_NULLS].part;
	return chunk->depth <= MAX_CHUNK_DEPTH && suits_branch(chunk, parent->record, sibling);
}

bool
cs_nested_is_complete(const CsChunk *chunk)
{
	int required = families[chunk->record->nest].required;

	return (chunk->branches & required) == required;
}

CsNest
cs_nested_kind(const CsTablet *tablet, int chunk)
{
	return tablet->chunks[chunk].record->nest;
}

uint32
cs_nested_nrows(const CsTablet *tablet, int chunk)
{
	return tablet->chunks[chunk].record->nrows;
}

int
cs_nested_child(const CsTablet *tablet, int chunk, CsBranch branch)
{
	const CsChunk *parent = &tablet->chunks[chunk];

	if (!(parent->branches & 1 << branch))
		return CS_NO_CHUNK;
	return parent->first_child + __builtin_popcount(parent->branches & ((1 << branch) - 1));
}

int
cs_nested_member(const CsTablet *tablet, int chunk, CsSlice key)
{
	int low = cs_nested_child(tablet, chunk, CS_BRANCH_MEMBER);
	int high = tablet->chunks[chunk].first_child + tablet->chunks[chunk].nchildren;

	while (low != CS_NO_CHUNK && low < high)
	{
		int middle = (low + high) / 2;
		int order = cs_json_compare_keys(key_of(&tablet->chunks[middle]), key);

		if (order == 0)
			return middle;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return CS_NO_CHUNK;
}

int
cs_nested_field(const CsTablet *tablet, int chunk, int fieldno)
{
	const CsChunk *record = &tablet->chunks[chunk];

	if (record->record->nest != CS_NEST_RECORD || fieldno + 1 >= record->nchildren)
		return CS_NO_CHUNK;
	return record->first_child + 1 + fieldno;
}

CsKinship
cs_nested_kinship(const CsTablet *tablet, int chunk)
{
	const CsChunk *found = &tablet->chunks[chunk];

	return (CsKinship){found->record->branch, key_of(found), found->first_child, found->nchildren,
					   found->record->tags};
}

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
