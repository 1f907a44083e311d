/*
 * strlist_decode.c
 *		Fetch strings from a list, reading only those asked for.
 *
 * A lookup should read little, but a scan that follows dictionary codes would
 * then pay for a read on most rows.  So a reader counts what its jumps have
 * cost, and brings in the whole list when that would have been as cheap.
 */
#include "postgres.h"

#include "encoding/strlist.h"
#include "encoding/zstd_frame.h"
#include "utils/memutils.h"

#define NO_FRAME PG_UINT32_MAX

/* The bytes that could be read in the time of one jump. */
#define JUMP_NBYTES 4096

/* Longer strings are measured before they are decompressed, rather than given room for the worst. */
#define MAX_UNMEASURED_NCODES 1024

/* Strings this close are decompressed together with those between them. */
#define MAX_STRIDE 3
#define MAX_NNEIGHBOURS 256

/* Copying this much takes less time than guessing a string's length wrong. */
#define COPY_NBYTES 128

/* No zstd frame expands more, so a damaged size cannot ask for much memory. */
#define MIN_STORED_FRAME_NBYTES 8

static void
check(const CsStrReader *reader, bool condition)
{
	if (unlikely(!condition))
		cs_source_damaged(reader->context->source,
						  "A string does not agree with its stored length.");
}

static inline bool
has_frames(const CsStrReader *reader)
{
	return reader->parts[CS_ROLE_FRAMES].part != NULL;
}

bool
cs_strlist_parts_are_valid(const CsOpenPart *parts, uint32 count)
{
	const CsPart *offsets = parts[CS_ROLE_OFFSETS].part;
	const CsPart *bytes = parts[CS_ROLE_BYTES].part;
	const CsPart *frames = parts[CS_ROLE_FRAMES].part;
	const CsPart *symbols = parts[CS_ROLE_SYMBOLS].part;

	if (offsets == NULL || bytes == NULL || offsets->count != count + 1)
		return false;
	if (symbols != NULL)
		return frames == NULL && symbols->nbytes == sizeof(CsSymbols);
	return frames == NULL ||
		   (bytes->base > 0 &&
			(bytes->step == CS_FRAME_NBYTES || bytes->step == CS_COLD_FRAME_NBYTES) &&
			frames->count == (bytes->base - 1) / bytes->step + 2 &&
			frames->count - 1 <= bytes->nbytes / MIN_STORED_FRAME_NBYTES);
}

void
cs_strlist_open(CsStrReader *reader, const CsReadContext *context, CsOpenPart *parts, CsType type)
{
	const CsPart *bytes = parts[CS_ROLE_BYTES].part;

	reader->context = context;
	reader->parts = parts;
	reader->type = type;
	reader->count = parts[CS_ROLE_OFFSETS].part->count - 1;
	reader->symbols = NULL;
	reader->frameno = NO_FRAME;
	reader->frame_nbytes = bytes->step;
	reader->jumped_nbytes = 0;
	reader->is_resident = false;
	cs_window_open(&reader->bytes, context->buffers, context->source, bytes->offset, bytes->nbytes);
	cs_ints_open(&reader->offsets, context, &parts[CS_ROLE_OFFSETS], 0,
				 has_frames(reader) ? bytes->base : bytes->nbytes);
	if (has_frames(reader))
		cs_ints_open(&reader->frames, context, &parts[CS_ROLE_FRAMES], 0, bytes->nbytes);
}

/* The size of all the strings, as their offsets count it. */
static inline uint64
list_nbytes(const CsStrReader *reader)
{
	return reader->offsets.max;
}

static void
load_frame(CsStrReader *reader, uint32 frameno)
{
	int64 start = cs_ints_get(&reader->frames, frameno);
	Size  nbytes = cs_ints_get(&reader->frames, frameno + 1) - start;
	Size  frame_nbytes =
		Min(list_nbytes(reader) - frameno * reader->frame_nbytes, reader->frame_nbytes);

	cs_buffer_reserve(reader->context->buffers, &reader->frame, &reader->frame_capacity,
					  frame_nbytes);
	if (frameno != reader->frameno + 1)
		reader->jumped_nbytes += reader->frame_nbytes;
	reader->frameno = NO_FRAME;
	check(reader, cs_zstd_decompress(cs_window_get(&reader->bytes, start, nbytes), nbytes,
									 reader->frame, frame_nbytes));
	reader->frameno = frameno;
}

static void
copy_from_frames(CsStrReader *reader, uint64 start, Size nbytes, char *out)
{
	while (nbytes > 0)
	{
		Size offset = start & (reader->frame_nbytes - 1);
		Size piece_nbytes = Min(nbytes, reader->frame_nbytes - offset);

		if (reader->frameno * reader->frame_nbytes != start - offset)
			load_frame(reader, start / reader->frame_nbytes);
		memcpy(out, reader->frame + offset, piece_nbytes);
		out += piece_nbytes;
		start += piece_nbytes;
		nbytes -= piece_nbytes;
	}
}

static void
make_resident(CsStrReader *reader)
{
	uint32 nblocks = cs_ints_nblocks(reader->count + 1);

	cs_buffer_reserve(reader->context->buffers, &reader->resident_offsets,
					  &reader->resident_offsets_capacity,
					  nblocks * CS_VECTOR_NROWS * sizeof(int64));
	for (uint32 i = 0; i < nblocks; i++)
		cs_ints_read(&reader->offsets, i, NULL, 0,
					 (int64 *) reader->resident_offsets + i * CS_VECTOR_NROWS);
	if (has_frames(reader))
	{
		cs_buffer_reserve(reader->context->buffers, &reader->inflated, &reader->inflated_capacity,
						  list_nbytes(reader));
		copy_from_frames(reader, 0, list_nbytes(reader), reader->inflated);
		reader->resident_bytes = reader->inflated;
	}
	else
		reader->resident_bytes = cs_window_get(&reader->bytes, 0, list_nbytes(reader));
	reader->is_resident = true;
}

static inline const char *
stored_bytes(CsStrReader *reader, uint64 start, Size nbytes)
{
	return reader->is_resident ? reader->resident_bytes + start :
								 cs_window_get(&reader->bytes, start, nbytes);
}

/* Build one Datum from the stored bytes start..end. */
static pg_attribute_always_inline Datum
build_datum(CsStrReader *reader, int64 start, int64 end, CsArena *arena)
{
	Size  header_nbytes = reader->type.kind == CS_KIND_FIXED ? 0 : VARHDRSZ;
	Size  nbytes = end - start;
	char *result;

	check(reader, start < end || (start == end && header_nbytes > 0));
	if (reader->symbols != NULL)
	{
		const char *codes = stored_bytes(reader, start, nbytes);
		Size		room = nbytes <= MAX_UNMEASURED_NCODES ?
							   nbytes * CS_FSST_MAX_SYMBOL_NBYTES :
							   cs_fsst_decompressed_nbytes(reader->symbols, codes, nbytes);

		check(reader, room <= MaxAllocSize - VARHDRSZ);
		result = cs_arena_alloc(arena, header_nbytes + room);
		nbytes = cs_fsst_decompress(reader->symbols, codes, nbytes, result + header_nbytes) -
				 (result + header_nbytes);
		arena->next = result + MAXALIGN(header_nbytes + nbytes);
	}
	else
	{
		check(reader, nbytes <= MaxAllocSize - VARHDRSZ);
		result = cs_arena_alloc(arena, header_nbytes + nbytes);
		if (nbytes <= 32 && (reader->is_resident || !has_frames(reader)) && nbytes > 0)
			memcpy(result + header_nbytes, stored_bytes(reader, start, nbytes), 32);
		else if (reader->is_resident)
			memcpy(result + header_nbytes, reader->resident_bytes + start, nbytes);
		else if (has_frames(reader))
			copy_from_frames(reader, start, nbytes, result + header_nbytes);
		else
			cs_window_copy(&reader->bytes, start, nbytes, result + header_nbytes);
	}
	if (header_nbytes == 0)
		check(reader, nbytes == reader->type.length);
	else
		SET_VARSIZE(result, VARHDRSZ + nbytes);
	return PointerGetDatum(result);
}

static inline bool
are_neighbours(const uint32 *indexes)
{
	return indexes[1] - indexes[0] - 1 < MAX_STRIDE;
}

static inline int64
offset_of(CsStrReader *reader, uint32 index)
{
	return reader->is_resident ? ((const int64 *) reader->resident_offsets)[index] :
								 cs_ints_get(&reader->offsets, index);
}

/* FSST strings that lie close together.  Taking them as one spares a mispredicted branch for each. */
typedef struct Neighbours
{
	int			count;
	int			ncodes;
	const char *codes;
	uint16		starts[MAX_NNEIGHBOURS];
	uint16		ends[MAX_NNEIGHBOURS];
	uint16		places[CS_FSST_MAX_NCODES + 16];
} Neighbours;

/* Take the first string and those that follow closely.  False if it is too long. */
static bool
find_neighbours(CsStrReader *reader, const uint32 *indexes, int count, Neighbours *found)
{
	int64  origin = offset_of(reader, indexes[0]);
	uint64 ncodes = 0;
	int	   n = 0;

	for (; n < Min(count, MAX_NNEIGHBOURS) && (n == 0 || are_neighbours(indexes + n - 1)); n++)
	{
		uint64 start = offset_of(reader, indexes[n]) - origin;
		uint64 end = offset_of(reader, indexes[n] + 1) - origin;

		if (end > CS_FSST_MAX_NCODES || start > end || start < ncodes)
			break;
		found->starts[n] = start;
		found->ends[n] = ncodes = end;
	}
	found->count = n;
	found->ncodes = ncodes;
	found->codes = stored_bytes(reader, origin, ncodes);
	return n > 0;
}

/* Build the Datums of the first string and its neighbours, and count them. */
static int
build_neighbours(CsStrReader *reader, const uint32 *indexes, int count, CsArena *arena,
				 Datum *values)
{
	char	   bytes[(CS_FSST_MAX_NCODES + 8) * CS_FSST_MAX_SYMBOL_NBYTES + COPY_NBYTES];
	Neighbours found;
	char	  *next;

	if (!find_neighbours(reader, indexes, count, &found))
		return 0;
	cs_fsst_decompress_many(reader->symbols, found.codes, found.ncodes, bytes, found.places);
	next = cs_arena_alloc(arena, found.places[found.ncodes] +
									 found.count * (VARHDRSZ + MAXIMUM_ALIGNOF) + COPY_NBYTES);
	for (int i = 0; i < found.count; i++)
	{
		const char *string = bytes + found.places[found.starts[i]];
		Size		nbytes = found.places[found.ends[i]] - found.places[found.starts[i]];

		values[i] = PointerGetDatum(next);
		SET_VARSIZE(next, VARHDRSZ + nbytes);
		if (likely(nbytes <= COPY_NBYTES))
			memcpy(next + VARHDRSZ, string, COPY_NBYTES);
		else
			memcpy(next + VARHDRSZ, string, nbytes);
		next += MAXALIGN(VARHDRSZ + nbytes);
	}
	arena->next = next;
	return found.count;
}

static inline void
settle_if_jumpy(CsStrReader *reader)
{
	uint64 spent_nbytes = (uint64) reader->bytes.njumps * JUMP_NBYTES + reader->jumped_nbytes;

	/* A lookup's own jump or two are free. */
	if (!reader->is_resident && unlikely(spent_nbytes > 2 * JUMP_NBYTES + list_nbytes(reader) +
															reader->count * sizeof(int64)))
		make_resident(reader);
}

static void
load_symbols(CsStrReader *reader)
{
	if (reader->symbols == NULL && reader->parts[CS_ROLE_SYMBOLS].part != NULL)
	{
		const CsSymbols *symbols =
			cs_part_load(&reader->parts[CS_ROLE_SYMBOLS], reader->context, 0, sizeof(CsSymbols));

		check(reader, cs_fsst_symbols_are_valid(symbols));
		reader->symbols = symbols;
		reader->has_counts = false;
	}
}

void
cs_strlist_fetch(CsStrReader *reader, const uint32 *indexes, int count, CsArena *arena,
				 Datum *values)
{
	load_symbols(reader);
	for (int i = 0; i < count;)
	{
		int nbuilt = 0;

		Assert(indexes[i] < reader->count);
		if (reader->symbols != NULL && reader->type.kind != CS_KIND_FIXED && i + 2 < count &&
			are_neighbours(indexes + i) && are_neighbours(indexes + i + 1))
			nbuilt = build_neighbours(reader, indexes + i, count - i, arena, values + i);
		if (nbuilt == 0)
		{
			int64 start = offset_of(reader, indexes[i]);

			if (reader->is_resident && i + 16 < count)
			{
				__builtin_prefetch(reader->resident_offsets + indexes[i + 16] * sizeof(int64));
				__builtin_prefetch(reader->resident_bytes + offset_of(reader, indexes[i + 8]));
			}
			values[i] = build_datum(reader, start, offset_of(reader, indexes[i] + 1), arena);
		}
		i += Max(nbuilt, 1);
		settle_if_jumpy(reader);
	}
}

bool
cs_strlist_measure(CsStrReader *reader, const uint32 *indexes, int count, bool in_utf8,
				   int64 *lengths)
{
	Neighbours found;

	load_symbols(reader);
	if (reader->symbols == NULL)
	{
		for (int i = 0; i < count && !in_utf8; i++)
		{
			int64 start = offset_of(reader, indexes[i]);

			lengths[i] = offset_of(reader, indexes[i] + 1) - start;
			check(reader, lengths[i] >= 0 && lengths[i] <= MaxAllocSize - VARHDRSZ);
		}
		return !in_utf8;
	}
	if (in_utf8 && !reader->has_counts)
		cs_fsst_count_characters(reader->symbols, reader->counts);
	reader->has_counts |= in_utf8;
	for (int first = 0; first < count; first += found.count)
	{
		if (!find_neighbours(reader, indexes + first, count - first, &found))
			return false;
		cs_fsst_measure_many(reader->symbols, in_utf8 ? reader->counts : NULL, found.codes,
							 found.ncodes, found.places);
		for (int i = 0; i < found.count; i++)
			lengths[first + i] = found.places[found.ends[i]] - found.places[found.starts[i]];
		settle_if_jumpy(reader);
	}
	return true;
}
