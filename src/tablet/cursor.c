/*
 * cursor.c
 *		Decode the vectors and single values of a chunk.
 *
 * A by-value chunk is a stream of integers, which may be codes of a dictionary
 * of integers, which may in turn stand for floats or decimals.  Any other is a
 * list of strings: one for each row, or a dictionary with a stream of codes.
 * A shredded chunk has only its nulls here, and is assembled from its children.
 */
#include "postgres.h"

#include "encoding/decimal.h"
#include "tablet/assemble.h"

/* A dictionary within both limits is decoded once and kept with the tablet. */
#define SMALL_DICTIONARY_NENTRIES 1024
#define SMALL_DICTIONARY_NBYTES (16 * 1024)

/* An entry of this size is decoded once for a vector, however many rows have it. */
#define LARGE_ENTRY_NBYTES (16 * 1024)

/* Up to this many rows seek their entries in a dictionary of integers. */
#define MAX_SEEKING_NROWS 8

#define LANES_ALIGNMENT 64

CsCursor *
cs_cursor_create(MemoryContext context)
{
	CsCursor *cursor = MemoryContextAllocZero(context, sizeof(CsCursor));

	cursor->context.buffers = context;
	cs_arena_init(&cursor->arena, context);
	cs_arena_init(&cursor->scratch, context);
	return cursor;
}

static void
forget_result(CsCursor *cursor)
{
	if (cursor->arena.used != NULL)
		cs_arena_reset(&cursor->arena);
	cursor->large_entries = NULL;
	cursor->nahead = 0;
}

/* The size of the strings, as their offsets count it. */
static uint64
strings_nbytes(const CsCursor *cursor)
{
	return cursor->strings.offsets.max;
}

const Datum *
cs_cursor_small_dictionary(CsCursor *cursor)
{
	uint32 nentries = cursor->dict.nentries;

	if (cursor->chunk->entries == NULL && nentries <= SMALL_DICTIONARY_NENTRIES &&
		strings_nbytes(cursor) <= SMALL_DICTIONARY_NBYTES)
	{
		uint32	codes[SMALL_DICTIONARY_NENTRIES];
		Datum  *entries = MemoryContextAlloc(cursor->context.parsed, nentries * sizeof(Datum));
		CsArena arena;

		for (uint32 i = 0; i < nentries; i++)
			codes[i] = i;
		cs_arena_init(&arena, cursor->context.parsed);
		cs_strlist_fetch(&cursor->strings, codes, nentries, &arena, entries);
		cursor->chunk->entries = entries;
	}
	return cursor->chunk->entries;
}

static Datum
fetch_entry_once(CsCursor *cursor, uint32 code)
{
	Size  nbytes;
	Datum value;

	for (CsLargeEntry *entry = cursor->large_entries; entry != NULL; entry = entry->next)
		if (entry->code == code)
			return entry->value;
	cs_strlist_fetch(&cursor->strings, &code, 1, &cursor->arena, &value);
	nbytes = cs_slice_of(cursor->strings.type, value).nbytes;
	if (nbytes >= LARGE_ENTRY_NBYTES)
	{
		CsLargeEntry *entry = cs_arena_alloc(&cursor->arena, sizeof(CsLargeEntry));

		*entry = (CsLargeEntry){cursor->large_entries, code, value};
		cursor->large_entries = entry;
	}
	return value;
}

static void
fetch_entries(CsDict *dict, const uint32 *codes, int ncodes, Datum *values)
{
	CsCursor	*cursor = (CsCursor *) dict;
	const Datum *entries = cs_cursor_small_dictionary(cursor);

	if (entries != NULL)
		for (int i = 0; i < ncodes; i++)
			values[i] = entries[codes[i]];
	else if (cursor->chunk->record->longest_nbytes < LARGE_ENTRY_NBYTES)
		cs_strlist_fetch(&cursor->strings, codes, ncodes, &cursor->arena, values);
	else
		for (int i = 0; i < ncodes; i++)
			values[i] = fetch_entry_once(cursor, codes[i]);
}

static CsDict *
keep_dictionary(CsDict *dict, CsDict *spare, MemoryContext context)
{
	CsCursor *cursor = (CsCursor *) dict;
	CsCursor *kept = spare != NULL ? (CsCursor *) spare : cs_cursor_create(context);

	cs_cursor_open(kept, cursor->tablet, cursor->context.source, cs_cursor_chunkno(cursor));
	kept->dict.serial = dict->serial;
	return &kept->dict;
}

static void
forget_entries(CsDict *dict)
{
	forget_result((CsCursor *) dict);
}

static bool
measure_entries(CsDict *dict, const uint32 *codes, int ncodes, bool in_utf8, int64 *lengths)
{
	CsCursor *cursor = (CsCursor *) dict;

	return cursor->chunk->entries == NULL &&
		   cs_strlist_measure(&cursor->strings, codes, ncodes, in_utf8, lengths);
}

/* Open the stream that holds a by-value chunk's integers. */
static void
open_integers(CsCursor *cursor, CsIntReader *reader, CsRole role)
{
	CsChunk	 *chunk = cursor->chunk;
	CsKind	  kind = chunk->summary.type.kind;
	int64	  lane_max = kind == CS_KIND_FLOAT4 ? PG_INT32_MAX : PG_INT64_MAX;
	CsKeyZone bounds = chunk->record->bounds.lanes;

	if (cs_chunk_uses(chunk, CS_ENCODING_ALP))
		bounds = (CsKeyZone){-CS_ALP_MAX_INTEGER, CS_ALP_MAX_INTEGER};
	else if (cs_kind_is_float(kind))
		bounds = (CsKeyZone){~lane_max, lane_max};
	cs_ints_open(reader, &cursor->context, &chunk->parts[role], bounds.min, bounds.max);

	bounds = kind == CS_KIND_NUMERIC ? (CsKeyZone){0, chunk->summary.scale} :
									   (CsKeyZone){~lane_max, lane_max};
	if (cs_chunk_has(chunk, CS_ROLE_RESIDUES))
		cs_ints_open(&cursor->residues, &cursor->context, &chunk->parts[CS_ROLE_RESIDUES],
					 bounds.min, bounds.max);
}

void
cs_cursor_open(CsCursor *cursor, CsTablet *tablet, CsSource *source, int chunk)
{
	CsChunk *opened = &tablet->chunks[chunk];
	bool	 is_dictionary = cs_chunk_uses(opened, CS_ENCODING_DICTIONARY);

	Assert(chunk < tablet->nchunks);
	cursor->context.source = source;
	cursor->context.parsed = tablet->context;
	cursor->tablet = tablet;
	cursor->chunk = opened;
	cursor->nrows = opened->record->nrows;
	cursor->has_children = false;
	cursor->starts_vectorno = PG_UINT32_MAX;
	cursor->first_loaded = cursor->end_loaded = 0;
	cursor->nverdicts = 0;
	cursor->vector = (CsVector){.form = opened->summary.form, .scale = opened->summary.scale};
	forget_result(cursor);

	if (cs_chunk_has(opened, CS_ROLE_NULLS))
		cs_ints_open(&cursor->nulls, &cursor->context, &opened->parts[CS_ROLE_NULLS], 0, 1);
	if (cs_chunk_is_shredded(opened))
		return;
	if (cs_chunk_has(opened, CS_ROLE_STARTS))
		cs_ints_open(&cursor->vector_starts, &cursor->context, &opened->parts[CS_ROLE_STARTS], 0,
					 opened[1].record->nrows);
	if (is_dictionary)
	{
		cursor->dict =
			(CsDict){cs_dict_next_serial(),
					 opened->summary.ndistinct,
					 fetch_entries,
					 measure_entries,
					 keep_dictionary,
					 forget_entries,
					 opened->summary.raw_nbytes / Max(cursor->nrows - opened->summary.nnulls, 1)};
		cs_ints_open(&cursor->values, &cursor->context, &opened->parts[CS_ROLE_VALUES], 0,
					 cursor->dict.nentries - 1);
	}
	if (cs_chunk_has_strings(opened))
		cs_strlist_open(&cursor->strings, &cursor->context, opened->parts, opened->summary.type);
	else if (is_dictionary)
		open_integers(cursor, &cursor->entries, CS_ROLE_ENTRIES);
	else
		open_integers(cursor, &cursor->values, CS_ROLE_VALUES);
}

CsMatch
cs_cursor_match_nulls(CsCursor *cursor, uint32 vectorno)
{
	CsBlock block;

	if (cursor->chunk->summary.nnulls == 0)
		return CS_MATCH_NONE;
	block = cs_ints_block(&cursor->nulls, vectorno);
	return block.max == 0 ? CS_MATCH_NONE : block.min == 1 ? CS_MATCH_ALL : CS_MATCH_MAYBE;
}

void
cs_cursor_filter_nulls(CsCursor *cursor, uint32 vectorno, bool keep_null, CsMask *rows)
{
	CsKeySet wanted = cs_keyset_range(keep_null, keep_null, false);

	if (cursor->chunk->summary.nnulls > 0)
		cs_ints_filter(&cursor->nulls, vectorno, &wanted, rows);
	else if (keep_null)
		cs_mask_clear(rows);
}

static const void *
load_zones(CsCursor *cursor)
{
	CsOpenPart *zones = &cursor->chunk->parts[CS_ROLE_ZONES];

	return cs_part_load(zones, &cursor->context, 0, zones->part->nbytes);
}

CsKeyZone
cs_cursor_key_zone(CsCursor *cursor, uint32 vectorno)
{
	const CsChunk *chunk = cursor->chunk;
	CsKeyZone	   all = cs_chunk_keys(chunk);
	CsKeyZone	   zone = all;

	/* Where blocks hold the keys themselves, theirs are the bounds that decoding enforces. */
	if (!cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY) &&
		!cs_kind_is_float(chunk->summary.type.kind))
	{
		CsBlock block = cs_ints_block(&cursor->values, vectorno);

		return (CsKeyZone){block.min, block.max};
	}
	if (cs_chunk_has(chunk, CS_ROLE_ZONES))
		zone = ((const CsKeyZone *) load_zones(cursor))[vectorno];
	if (unlikely(zone.min < all.min || zone.min > zone.max || zone.max > all.max))
		cs_source_damaged(cursor->context.source, "A zone lies outside its chunk's bounds.");
	return zone;
}

CsPrefixZone
cs_cursor_prefix_zone(CsCursor *cursor, uint32 vectorno)
{
	if (!cs_chunk_has(cursor->chunk, CS_ROLE_ZONES))
		return cursor->chunk->record->bounds.prefixes;
	return ((const CsPrefixZone *) load_zones(cursor))[vectorno];
}

/* Decode the blocks of a dictionary of integers that hold some codes, and those in between. */
static const int64 *
load_integers(CsCursor *cursor, uint32 min_code, uint32 max_code)
{
	uint32 first = min_code / CS_VECTOR_NROWS;
	uint32 end = max_code / CS_VECTOR_NROWS + 1;
	int64 *integers;

	if (cursor->first_loaded == cursor->end_loaded)
	{
		cs_buffer_reserve(cursor->context.buffers, &cursor->integers, &cursor->integers_capacity,
						  TYPEALIGN(64, cursor->dict.nentries) * sizeof(int64));
		cursor->first_loaded = cursor->end_loaded = first;
	}
	integers = (int64 *) cursor->integers;
	for (uint32 i = first; i < cursor->first_loaded; i++)
		cs_ints_read(&cursor->entries, i, NULL, 0, integers + i * CS_VECTOR_NROWS);
	cursor->first_loaded = Min(cursor->first_loaded, first);
	for (; cursor->end_loaded < end; cursor->end_loaded++)
		cs_ints_read(&cursor->entries, cursor->end_loaded, NULL, 0,
					 integers + cursor->end_loaded * CS_VECTOR_NROWS);
	return integers;
}

CS_KERNEL(bool, lie_within, (const int64 *values, int count, CsKeyZone zone), (values, count, zone))
{
	int64 noutside = 0;

	for (Size i = 0; i < count; i++)
		noutside += (uint64) values[i] - zone.min > (uint64) zone.max - zone.min;
	return noutside == 0;
}

/* Replace codes by their integers. */
static void
look_up_integers(CsCursor *cursor, uint32 vectorno, int64 *lanes, int count)
{
	CsBlock codes = cs_ints_block(&cursor->values, vectorno);

	if (count <= MAX_SEEKING_NROWS && cursor->first_loaded == cursor->end_loaded)
	{
		for (int i = 0; i < count; i++)
			lanes[i] = cs_ints_get(&cursor->entries, lanes[i]);
	}
	else
	{
		const int64 *integers = load_integers(cursor, codes.min, codes.max);

		for (int i = 0; i < count; i++)
			lanes[i] = integers[lanes[i]];
	}
	if (!cs_kind_is_float(cursor->chunk->summary.type.kind) &&
		!lie_within(lanes, count, cs_cursor_key_zone(cursor, vectorno)))
		cs_source_damaged(cursor->context.source, "A value lies outside its zone.");
}

CS_KERNEL(void, apply_patches, (int64 *restrict lanes, const int64 *patches, int count), (lanes, patches, count))
{
	for (Size i = 0; i < count; i++)
		lanes[i] ^= patches[i];
}

void
cs_cursor_decode_lanes(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int nrows,
					   int64 *lanes)
{
	const CsChunk *chunk = cursor->chunk;
	int			   count = rows != NULL ? nrows : cs_cursor_vector_nrows(cursor, vectorno);

	cs_ints_read(&cursor->values, vectorno, rows, nrows, lanes);
	if (cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY))
		look_up_integers(cursor, vectorno, lanes, count);
	if (!cs_chunk_uses(chunk, CS_ENCODING_ALP))
		return;
	cs_alp_decode(cs_chunk_alp(chunk), lanes, count);
	if (cs_cursor_has_patches(cursor, vectorno))
	{
		int64 patches[CS_VECTOR_NROWS];

		cs_ints_read(&cursor->residues, vectorno, rows, nrows, patches);
		apply_patches(lanes, patches, count);
	}
}

bool
cs_cursor_has_patches(CsCursor *cursor, uint32 vectorno)
{
	CsBlock block;

	if (!cs_chunk_has(cursor->chunk, CS_ROLE_RESIDUES))
		return false;
	block = cs_ints_block(&cursor->residues, vectorno);
	return block.min != 0 || block.max != 0;
}

/* Gather the bits of some rows. */
CS_KERNEL(void, pick_bits, (const CsMask *all, const uint16 *rows, int nrows, CsMask *picked), (all, rows, nrows, picked))
{
	cs_mask_clear(picked);
	for (int first = 0; first < nrows; first += 64)
	{
		uint64 bits = 0;

		for (int i = Min(nrows, first + 64) - 1; i >= first; i--)
			bits = bits * 2 + cs_mask_test(all, rows[i]);
		picked->words[first / 64] = bits;
	}
}

static const CsMask *
read_nulls(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int nrows)
{
	CsMask all;

	if (cs_cursor_match_nulls(cursor, vectorno) == CS_MATCH_NONE)
		return NULL;
	cs_mask_fill(&all, cs_cursor_vector_nrows(cursor, vectorno));
	cs_cursor_filter_nulls(cursor, vectorno, true, &all);
	if (rows == NULL)
		cursor->null_rows = all;
	else
		pick_bits(&all, rows, nrows, &cursor->null_rows);
	return cs_mask_is_empty(&cursor->null_rows) ? NULL : &cursor->null_rows;
}

static const uint8 *
read_dscales(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int count)
{
	uint8 *dscales = cs_arena_alloc(&cursor->arena, CS_VECTOR_NROWS);
	int64  wide[CS_VECTOR_NROWS];

	cs_ints_read(&cursor->residues, vectorno, rows, count, wide);
	for (int i = 0; i < count; i++)
		dscales[i] = wide[i];
	return dscales;
}

/* A null row has an empty string, which a fixed-length type could not be built from. */
static void
read_strings(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int count, Datum *values)
{
	const CsMask *nulls = cursor->vector.nulls;
	uint32		  indexes[CS_VECTOR_NROWS];
	int			  nindexes = 0;

	for (int i = 0; i < count; i++)
	{
		indexes[nindexes] = vectorno * CS_VECTOR_NROWS + (rows != NULL ? rows[i] : i);
		nindexes += nulls == NULL || !cs_mask_test(nulls, i);
	}
	cs_strlist_fetch(&cursor->strings, indexes, nindexes, &cursor->arena, values);
	for (int i = count - 1; nindexes <= i; i--)
		values[i] = cs_mask_test(nulls, i) ? (Datum) 0 : values[--nindexes];
}

const CsVector *
cs_cursor_read(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int nrows)
{
	const CsChunk *chunk = cursor->chunk;
	CsVector	  *vector = &cursor->vector;
	int			   count = cs_cursor_vector_nrows(cursor, vectorno);
	CsKeyZone	   bounds = {0};
	void		  *lanes;

	if (rows != NULL && nrows == count)
		rows = NULL;
	count = rows != NULL ? nrows : count;
	if (cursor->lanes == NULL)
		cursor->lanes = MemoryContextAlloc(cursor->context.buffers,
										   CS_VECTOR_NROWS * sizeof(Datum) + 2 * LANES_ALIGNMENT);
	lanes = (void *) TYPEALIGN(LANES_ALIGNMENT, cursor->lanes);
	forget_result(cursor);
	vector->nulls = read_nulls(cursor, vectorno, rows, count);

	if (vector->form == CS_FORM_DICT)
	{
		CsBlock block = cs_ints_block(&cursor->values, vectorno);

		cs_ints_read_narrow(&cursor->values, vectorno, rows, count, lanes);
		vector->codes = lanes;
		vector->dict = &cursor->dict;
		vector->has_bounds = true;
		bounds = (CsKeyZone){block.min, block.max};
	}
	else if (cs_chunk_is_shredded(chunk))
	{
		cs_assemble(cursor, (CsRows){vectorno, rows, count}, vector->nulls, lanes);
		vector->values = lanes;
	}
	else if (cs_chunk_has_strings(chunk))
	{
		read_strings(cursor, vectorno, rows, count, lanes);
		vector->values = lanes;
	}
	else
	{
		cs_cursor_decode_lanes(cursor, vectorno, rows, count, lanes);
		vector->values = lanes;
		vector->has_bounds = !cs_kind_is_float(chunk->summary.type.kind);
		if (vector->has_bounds)
			bounds = cs_cursor_key_zone(cursor, vectorno);
		if (chunk->summary.has_dscales)
			vector->dscales = read_dscales(cursor, vectorno, rows, count);
	}
	vector->min = bounds.min;
	vector->max = bounds.max;
	return vector;
}

/* Scans that fetch row after row would otherwise seek in the dictionary for each. */
static int64
fetch_integer(CsCursor *cursor, uint32 row, uint32 code)
{
	if (row / CS_VECTOR_NROWS != cursor->values.cached_blockno)
		return cs_ints_get(&cursor->entries, code);
	return load_integers(cursor, code, code)[code];
}

Datum
cs_cursor_fetch(CsCursor *cursor, uint32 row, bool *isnull)
{
	const CsChunk *chunk = cursor->chunk;
	int64		   lane;
	Datum		   value;

	Assert(row < cursor->nrows);
	*isnull = chunk->summary.nnulls > 0 && cs_ints_get(&cursor->nulls, row);
	if (*isnull)
		return (Datum) 0;
	if (chunk->record->encodings == 0)
		return cs_ints_get(&cursor->values, row);
	if (cs_chunk_is_shredded(chunk))
		return cs_assemble_row(cursor, row);

	forget_result(cursor);
	if (chunk->summary.form == CS_FORM_DICT)
	{
		uint32 code = cs_ints_get(&cursor->values, row);

		if (chunk->entries != NULL)
			return chunk->entries[code];
		fetch_entries(&cursor->dict, &code, 1, &value);
		return value;
	}
	if (cs_chunk_has_strings(chunk))
	{
		cs_strlist_fetch(&cursor->strings, &row, 1, &cursor->arena, &value);
		return value;
	}

	lane = cs_ints_get(&cursor->values, row);
	if (cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY))
		lane = fetch_integer(cursor, row, lane);
	if (cs_chunk_uses(chunk, CS_ENCODING_DECIMAL))
		return cs_decimal_to_numeric(
			lane, chunk->summary.scale,
			chunk->summary.has_dscales ? cs_ints_get(&cursor->residues, row) : chunk->summary.scale,
			&cursor->arena);
	if (cs_chunk_uses(chunk, CS_ENCODING_ALP))
		cs_alp_decode(cs_chunk_alp(chunk), &lane, 1);
	return cs_chunk_has(chunk, CS_ROLE_RESIDUES) ? lane ^ cs_ints_get(&cursor->residues, row) :
												   lane;
}
