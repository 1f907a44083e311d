/*
 * ints_decode.c
 *		Decode, seek and filter streams of integers.
 *
 * Callers index arrays by what comes out, so every value is checked against
 * its block's bounds, and those against the stream's.
 */
#include "postgres.h"

#include "encoding/ints.h"
#include "encoding/zstd_frame.h"

#define NO_BLOCK PG_UINT32_MAX

/* Seeks into one block after which decoding all of it is likely to pay. */
#define MAX_NSEEKS 4

/* Rows that lie further apart than this are read one by one. */
#define SEEK_DISTANCE_NBYTES 2048

/* A block being decoded. */
typedef struct Block
{
	CsBlock head;
	int		count;
	CsFrame frame;

	/* Of runs and exceptions, after load_places(). */
	CsMask		places;
	const char *packed;
} Block;

static void
check(const CsIntReader *reader, bool condition)
{
	if (unlikely(!condition))
		cs_source_damaged(reader->context->source,
						  "A block of integers does not agree with its description.");
}

const void *
cs_part_load(CsOpenPart *open, const CsReadContext *context, uint64 offset, Size nbytes)
{
	if (unlikely(open->parsed == NULL))
	{
		void *bytes = MemoryContextAlloc(context->parsed, nbytes);

		context->source->read(context->source, open->part->offset + offset, nbytes, bytes);
		open->parsed = bytes;
	}
	return open->parsed;
}

static Size
directory_nbytes(const CsPart *part)
{
	return part->nbytes == 0 ? 0 : cs_ints_nblocks(part->count) * sizeof(CsBlock);
}

bool
cs_ints_part_is_valid(const CsPart *part)
{
	int128 last = part->base + (int128) (int64) part->step * (part->count - 1);

	if (part->count == 0)
		return false;
	if (part->nbytes == 0)
		return last == (int64) last;
	return part->step != 0 && part->nbytes >= directory_nbytes(part);
}

void
cs_ints_open(CsIntReader *reader, const CsReadContext *context, CsOpenPart *open, int64 min,
			 int64 max)
{
	const CsPart *part = open->part;

	reader->context = context;
	reader->open = open;
	reader->min = min;
	reader->max = max;
	reader->cached_blockno = reader->asked_blockno = NO_BLOCK;
	cs_window_open(&reader->window, context->buffers, context->source, part->offset,
				   part->nbytes - directory_nbytes(part));
}

static inline int64
sequence_value(const CsPart *part, uint32 index)
{
	return part->base + part->step * index;
}

static inline CsBlock
describe_block(CsIntReader *reader, uint32 blockno)
{
	const CsPart *part = reader->open->part;
	CsBlock		  block;

	Assert(blockno < cs_ints_nblocks(part->count));
	if (part->nbytes == 0)
	{
		int64 first = sequence_value(part, blockno * CS_VECTOR_NROWS);
		int64 last = first + part->step * (cs_ints_block_count(part->count, blockno) - 1);

		block = (CsBlock){.min = Min(first, last), .max = Max(first, last)};
		block.encoding = first == last ? CS_ENCODING_CONSTANT : CS_ENCODING_SEQUENCE;
	}
	else
	{
		const CsBlock *blocks = cs_part_load(reader->open, reader->context, reader->window.nbytes,
											 directory_nbytes(part));

		block = blocks[blockno];
		check(reader, block.encoding != CS_ENCODING_SEQUENCE);
	}
	check(reader, reader->min <= block.min && block.min <= block.max && block.max <= reader->max);
	return block;
}

CsBlock
cs_ints_block(CsIntReader *reader, uint32 blockno)
{
	return describe_block(reader, blockno);
}

static void
open_block(CsIntReader *reader, uint32 blockno, Block *block)
{
	const CsPart *part = reader->open->part;
	CsBlock		  head = describe_block(reader, blockno);
	uint64		  range = (uint64) head.max - head.min;

	block->head = head;
	block->count = cs_ints_block_count(part->count, blockno);
	block->frame = (CsFrame){.base = head.min, .step = part->step, .width = head.width};
	switch (head.encoding)
	{
		case CS_ENCODING_CONSTANT:
			block->frame.step = 0;
			break;
		case CS_ENCODING_SEQUENCE:
			block->frame.base = sequence_value(part, blockno * CS_VECTOR_NROWS);
			break;
		case CS_ENCODING_DELTA:
			check(reader, head.width <= CS_BITPACK_MAX_ODD_WIDTH || head.width == 64);
			block->frame.limit = head.width == 64 ? PG_UINT64_MAX : PG_INT64_MAX;
			break;
		case CS_ENCODING_PACKED:
		case CS_ENCODING_RUNS:
		case CS_ENCODING_SPARSE:
			block->frame.limit = part->step == 1 ? range : range / part->step;
			check(reader, head.width > 0 && head.width == cs_bitpack_width(block->frame.limit) &&
							  head.nplaces < block->count);
			break;
		case CS_ENCODING_SQUEEZED:
			block->frame.limit = range / part->step;
			check(reader, head.width > 0 && head.width == cs_ints_whole_bytes(cs_bitpack_width(
															  block->frame.limit)));
			break;
		default:
			check(reader, false);
	}
}

static const char *
load_packed(CsIntReader *reader, const Block *block)
{
	return cs_window_get(&reader->window, block->head.offset,
						 cs_bitpack_nbytes(block->count, block->head.width));
}

static void
load_places(CsIntReader *reader, Block *block)
{
	int			nplaces = block->head.nplaces;
	Size		nbytes = cs_ints_places_nbytes(nplaces);
	const char *bytes = cs_window_get(&reader->window, block->head.offset,
									  nbytes + cs_bitpack_nbytes(nplaces + 1, block->head.width));

	if (nbytes == sizeof(CsMask))
		memcpy(&block->places, bytes, nbytes);
	else
	{
		cs_mask_clear(&block->places);
		for (int i = 0; i < nplaces; i++)
			cs_mask_set(&block->places,
						cs_load_uint64(bytes + i * sizeof(uint16)) % CS_VECTOR_NROWS);
	}
	if (block->count < CS_VECTOR_NROWS)
	{
		CsMask present;

		cs_mask_fill(&present, block->count);
		cs_mask_and(&block->places, &present);
	}
	check(reader, cs_mask_count(&block->places) == nplaces);
	block->packed = bytes + nbytes;
}

/* The values of the runs, or the usual value and the exceptions. */
static void
load_kept(CsIntReader *reader, Block *block, int64 *kept)
{
	load_places(reader, block);
	check(reader, cs_bitunpack(block->packed, block->head.nplaces + 1, &block->frame, kept));
}

/* For each way in which runs can end among three rows, the halves that four lanes take. */
#define HALVES(lane) 2 * (lane), 2 * (lane) + 1
#define RUN_LANES(a, b, c) \
	{ \
		HALVES(0), HALVES(a), HALVES(a + b), HALVES(a + b + c) \
	}

static const CsUint32x8 run_lanes[8] = {RUN_LANES(0, 0, 0), RUN_LANES(1, 0, 0), RUN_LANES(0, 1, 0),
										RUN_LANES(1, 1, 0), RUN_LANES(0, 0, 1), RUN_LANES(1, 0, 1),
										RUN_LANES(0, 1, 1), RUN_LANES(1, 1, 1)};

/* Four rows take their values from four neighbouring runs at most, which one shuffle can pick. */
static pg_attribute_always_inline void
expand_word(uint64 ends, const int64 *kept, int64 *values, const bool shuffles)
{
#pragma GCC unroll 16
	for (int i = 0; i < 64; i += 4, ends >>= 4)
	{
#ifndef __clang__
		if (shuffles)
		{
			*(CsUint32x8 *) (values + i) =
				__builtin_shuffle(*(const CsUint32x8 *) kept, run_lanes[ends % 8]);
			kept += __builtin_popcountll(ends % 16);
			continue;
		}
#endif
		for (int j = 0; j < 4; j++)
		{
			values[i + j] = *kept;
			kept += ends >> j & 1;
		}
	}
}

CS_KERNEL(void, expand_runs, (const CsMask *ends, const int64 *kept, int count, int64 *values),
		  (ends, kept, count, values))
{
	for (int first = 0; first < count; first += 64, values += 64)
	{
		uint64 bits = ends->words[first / 64];
		int64  value = *kept;

		if (bits == 0)
			for (int i = 0; i < 64; i++)
				values[i] = value;
		else if (cs_simd_avx2)
			expand_word(bits, kept, values, true);
		else
			expand_word(bits, kept, values, false);
		kept += __builtin_popcountll(bits);
	}
}

CS_KERNEL(void, fill_sequence, (int64 first, int64 step, int count, int64 *values), (first, step, count, values))
{
	if (step == 0)
		for (Size i = 0; i < count; i++)
			values[i] = first;
	else
		for (Size i = 0; i < count; i++, first += step)
			values[i] = first;
}

/* Turn differences into values, and tell whether those keep to their bounds. */
CS_KERNEL(bool, sum_deltas, (const CsDeltaHead *head, const Block *block, int64 *values), (head, block, values))
{
	CsInt64x4 sums = *(const CsInt64x4 *) head->first - head->min_delta;
	CsInt64x4 outside = {0};
	int64	  min = block->head.min;
	int64	  max = block->head.max;
	int		  count = block->count;
	int		  i;

	for (i = 0; i + CS_DELTA_LAG <= count; i += CS_DELTA_LAG)
	{
		sums += *(CsInt64x4 *) (values + i);
		*(CsInt64x4 *) (values + i) = sums;
		outside |= (sums < min) | (sums > max);
	}
	for (; i < count; i++)
	{
		values[i] += i < CS_DELTA_LAG ? 0 : values[i - CS_DELTA_LAG];
		outside[0] |= values[i] < min || values[i] > max;
	}
	return (outside[0] | outside[1] | outside[2] | outside[3]) == 0;
}

static void
decode_deltas(CsIntReader *reader, const Block *block, int64 *values)
{
	CsFrame		frame = block->frame;
	CsDeltaHead head;
	const char *bytes = cs_window_get(&reader->window, block->head.offset,
									  sizeof(head) + cs_bitpack_nbytes(block->count, frame.width));

	memcpy(&head, bytes, sizeof(head));
	frame.base = head.min_delta;
	cs_bitunpack(bytes + sizeof(head), block->count, &frame, values);
	check(reader, sum_deltas(&head, block, values));
}

static void
decode_squeezed(CsIntReader *reader, const Block *block, int64 *values)
{
	char packed[CS_VECTOR_NROWS * sizeof(int64) + CS_WINDOW_SLACK_NBYTES];

	check(reader,
		  cs_zstd_decompress(
			  cs_window_get(&reader->window, block->head.offset, block->head.nplaces),
			  block->head.nplaces, packed, cs_bitpack_nbytes(block->count, block->head.width)) &&
			  cs_bitunpack(packed, block->count, &block->frame, values));
}

/* Does one value cost as much as all? */
static inline bool
decodes_whole(const Block *block)
{
	return block->head.encoding == CS_ENCODING_DELTA ||
		   block->head.encoding == CS_ENCODING_SQUEEZED;
}

static void
decode_block(CsIntReader *reader, Block *block, int64 *values)
{
	int64  kept[CS_VECTOR_NROWS + 8];
	uint16 places[CS_VECTOR_NROWS + 8];

	switch (block->head.encoding)
	{
		case CS_ENCODING_PACKED:
			check(reader,
				  cs_bitunpack(load_packed(reader, block), block->count, &block->frame, values));
			break;
		case CS_ENCODING_RUNS:
			load_kept(reader, block, kept);
			expand_runs(&block->places, kept, block->count, values);
			break;
		case CS_ENCODING_SPARSE:
			load_kept(reader, block, kept);
			fill_sequence(kept[0], 0, block->count, values);
			cs_mask_rows(&block->places, places);
			for (int i = 0; i < block->head.nplaces; i++)
				values[places[i]] = kept[i + 1];
			break;
		case CS_ENCODING_DELTA:
			decode_deltas(reader, block, values);
			break;
		case CS_ENCODING_SQUEEZED:
			decode_squeezed(reader, block, values);
			break;
		default:
			fill_sequence(block->frame.base, block->frame.step, block->count, values);
	}
}

/* Unpack the values at some indexes.  packed starts at the byte that holds first_bit. */
CS_KERNEL(bool, pick_packed, (const char *packed, uint32 first_bit, CsFrame frame, const uint16 *indexes, int count, int64 *values),
		  (packed, first_bit, frame, indexes, count, values))
{
	uint64 max = 0;

	packed -= first_bit / 8;
	for (int i = 0; i < count; i++)
	{
		uint64 value = cs_bitpack_get(packed, indexes[i] * frame.width, frame.width);

		max = Max(max, value);
		values[i] = frame.base + frame.step * value;
	}
	return max <= frame.limit;
}

/* Read just the bytes from the first of the rows to the last. */
static void
pick_span(CsIntReader *reader, const Block *block, const uint16 *rows, int nrows, int64 *values)
{
	uint32		first_bit = rows[0] * block->frame.width;
	uint32		end_bit = (rows[nrows - 1] + 1) * block->frame.width;
	const char *packed = cs_window_get(&reader->window, (uint64) block->head.offset + first_bit / 8,
									   (end_bit + 7) / 8 - first_bit / 8);

	check(reader, pick_packed(packed, first_bit, block->frame, rows, nrows, values));
}

/* Find which of a block's kept values each row has. */
CS_KERNEL(void, rank_rows, (const Block *block, const uint16 *rows, int nrows, uint16 *ranks), (block, rows, nrows, ranks))
{
	bool   is_runs = block->head.encoding == CS_ENCODING_RUNS;
	uint16 nbefore[CS_MASK_NWORDS] = {0};

	for (int i = 0; i < rows[nrows - 1] / 64; i++)
		nbefore[i + 1] = nbefore[i] + __builtin_popcountll(block->places.words[i]);
	for (int i = 0; i < nrows; i++)
	{
		uint64 bits = block->places.words[rows[i] / 64];
		int	   rank = nbefore[rows[i] / 64] +
				   __builtin_popcountll(bits & ((UINT64CONST(1) << rows[i] % 64) - 1));

		ranks[i] = is_runs ? rank : (rank + 1) * (bits >> rows[i] % 64 & 1);
	}
}

static void
decode_rows(CsIntReader *reader, Block *block, const uint16 *rows, int nrows, int64 *values)
{
	CsEncoding encoding = block->head.encoding;

	if (encoding == CS_ENCODING_CONSTANT || encoding == CS_ENCODING_SEQUENCE)
	{
		for (int i = 0; i < nrows; i++)
			values[i] = block->frame.base + block->frame.step * rows[i];
	}
	else if (encoding == CS_ENCODING_PACKED && nrows <= CS_VECTOR_NROWS / 3)
	{
		if ((rows[nrows - 1] - rows[0]) * block->frame.width / 8 < nrows * SEEK_DISTANCE_NBYTES)
			pick_span(reader, block, rows, nrows, values);
		else
			for (int i = 0; i < nrows; i++)
				pick_span(reader, block, rows + i, 1, values + i);
	}
	else if (!decodes_whole(block) && nrows <= CS_VECTOR_NROWS / 8)
	{
		uint16 ranks[CS_VECTOR_NROWS / 8];

		load_places(reader, block);
		rank_rows(block, rows, nrows, ranks);
		check(reader, pick_packed(block->packed, 0, block->frame, ranks, nrows, values));
	}
	else
	{
		int64 all[CS_VECTOR_NROWS] pg_attribute_aligned(32);

		decode_block(reader, block, all);
		for (int i = 0; i < nrows; i++)
			values[i] = all[rows[i]];
	}
}

void
cs_ints_read(CsIntReader *reader, uint32 blockno, const uint16 *rows, int nrows, int64 *values)
{
	Block block;

	open_block(reader, blockno, &block);
	if (rows == NULL)
		decode_block(reader, &block, values);
	else if (nrows > 0)
		decode_rows(reader, &block, rows, nrows, values);
}

CS_KERNEL(void, narrow_values, (const int64 *wide, int count, uint32 *restrict values), (wide, count, values))
{
	for (Size i = 0; i < count; i++)
		values[i] = wide[i];
}

static bool
unpacks_narrow(const Block *block)
{
	return block->head.encoding == CS_ENCODING_PACKED &&
		   block->frame.width <= CS_BITPACK_MAX_NARROW_WIDTH;
}

void
cs_ints_read_narrow(CsIntReader *reader, uint32 blockno, const uint16 *rows, int nrows,
					uint32 *values)
{
	int64 wide[CS_VECTOR_NROWS] pg_attribute_aligned(32);
	Block block;

	open_block(reader, blockno, &block);
	if (unpacks_narrow(&block) && block.frame.step == 1 &&
		(rows == NULL || nrows > CS_VECTOR_NROWS / 6))
	{
		uint32 *all = rows == NULL ? values : (uint32 *) wide;

		check(reader,
			  cs_bitunpack_narrow(load_packed(reader, &block), block.count, &block.frame, all));
		for (int i = 0; rows != NULL && i < nrows; i++)
			values[i] = all[rows[i]];
		return;
	}
	if (rows == NULL)
		decode_block(reader, &block, wide);
	else if (nrows > 0)
		decode_rows(reader, &block, rows, nrows, wide);
	narrow_values(wide, rows == NULL ? block.count : nrows, values);
}

int64
cs_ints_seek(CsIntReader *reader, uint32 index)
{
	uint32 blockno = index / CS_VECTOR_NROWS;
	uint16 row = index % CS_VECTOR_NROWS;
	bool   follows = reader->cached_blockno != NO_BLOCK &&
				   index == (reader->cached_blockno + 1) * CS_VECTOR_NROWS;
	Block block;
	int64 value;

	open_block(reader, blockno, &block);
	reader->nasked = blockno == reader->asked_blockno ? reader->nasked + 1 : 1;
	reader->asked_blockno = blockno;
	if (reader->nasked <= MAX_NSEEKS && !follows && !decodes_whole(&block))
	{
		decode_rows(reader, &block, &row, 1, &value);
		return value;
	}
	if (reader->cache == NULL)
		reader->cache =
			MemoryContextAlloc(reader->context->buffers, CS_VECTOR_NROWS * sizeof(int64));
	reader->cached_blockno = NO_BLOCK;
	decode_block(reader, &block, reader->cache);
	reader->cached_blockno = blockno;
	return reader->cache[row];
}

/* One bit a value is a mask already. */
static void
filter_bits(CsIntReader *reader, const Block *block, const CsKeySet *set, CsMask *rows)
{
	uint64 min_passes =
		cs_keyset_match(set, block->head.min, block->head.min) == CS_MATCH_ALL ? PG_UINT64_MAX : 0;
	uint64 max_passes =
		cs_keyset_match(set, block->head.max, block->head.max) == CS_MATCH_ALL ? PG_UINT64_MAX : 0;
	const char *packed = load_packed(reader, block);

	for (int i = 0; i * 64 < block->count; i++)
	{
		uint64 bits = cs_load_uint64(packed + i * sizeof(uint64));

		rows->words[i] &= (bits & max_passes) | (~bits & min_passes);
	}
}

/* Test each run or exception once, and spread the verdicts over the rows. */
static void
filter_kept(CsIntReader *reader, Block *block, const CsKeySet *set, CsMask *rows)
{
	int64  kept[CS_VECTOR_NROWS + 8];
	bool   is_runs = block->head.encoding == CS_ENCODING_RUNS;
	int	   nplaces = block->head.nplaces;
	CsMask passing;
	CsMask changed;
	CsMask flips;
	uint64 state;

	load_kept(reader, block, kept);
	cs_mask_fill(&passing, nplaces + 1);
	cs_keyset_filter(set, kept, nplaces + 1, &passing);

	/* The places whose verdict differs from the last run's, or from the usual value's. */
	state = -(passing.words[0] & 1);
	cs_mask_fill(&changed, nplaces);
	for (int i = 0; i < CS_MASK_NWORDS; i++)
	{
		uint64 next =
			passing.words[i] >> 1 | (i + 1 < CS_MASK_NWORDS ? passing.words[i + 1] << 63 : 0);

		changed.words[i] &= next ^ (is_runs ? passing.words[i] : state);
	}
	cs_mask_deposit(&changed, &block->places, &flips);
	for (int i = 0; i < CS_MASK_NWORDS; i++)
	{
		uint64 bits = flips.words[i];

		/* A run's flip holds from the next row on. */
		for (int shift = 1; is_runs && shift < 64; shift *= 2)
			bits ^= bits << shift;
		rows->words[i] &= (is_runs ? bits << 1 : bits) ^ state;
		state ^= is_runs ? -(bits >> 63) : 0;
	}
}

/* Compare 32 bits at a time, where that can be done.  set lies within the block's bounds. */
static bool
filter_packed(CsIntReader *reader, const Block *block, const CsKeySet *set, CsMask *rows)
{
	const CsFrame *frame = &block->frame;
	uint32		   values[CS_VECTOR_NROWS] pg_attribute_aligned(32);

	if (set->keys == NULL && block->count % 64 == 0)
	{
		uint64 above = (uint64) set->min - frame->base;
		uint64 min = above / frame->step + (above % frame->step != 0);
		uint64 max = ((uint64) set->max - frame->base) / frame->step;

		if (min <= max)
			cs_bitpack_filter(load_packed(reader, block), block->count / 64, frame->width, min, max,
							  set->negated, rows->words);
		else if (!set->negated)
			cs_mask_clear(rows);
		return true;
	}
	if (frame->step != 1 || block->head.min < 0 || block->head.max > PG_UINT32_MAX)
		return false;
	check(reader, cs_bitunpack_narrow(load_packed(reader, block), block->count, frame, values));
	cs_keyset_filter_narrow(set, values, block->count, rows);
	return true;
}

void
cs_ints_filter(CsIntReader *reader, uint32 blockno, const CsKeySet *set, CsMask *rows)
{
	int64	 values[CS_VECTOR_NROWS] pg_attribute_aligned(32);
	Block	 block;
	CsKeySet narrow;
	CsMatch	 match;

	open_block(reader, blockno, &block);
	narrow = cs_keyset_narrow(set, block.head.min, block.head.max);
	match = cs_keyset_match(&narrow, block.head.min, block.head.max);
	if (match == CS_MATCH_NONE)
		cs_mask_clear(rows);
	if (match != CS_MATCH_MAYBE)
		return;

	if (block.head.encoding == CS_ENCODING_PACKED && block.frame.width == 1)
		filter_bits(reader, &block, &narrow, rows);
	else if (block.head.encoding == CS_ENCODING_RUNS || block.head.encoding == CS_ENCODING_SPARSE)
		filter_kept(reader, &block, &narrow, rows);
	else if (!unpacks_narrow(&block) || !filter_packed(reader, &block, &narrow, rows))
	{
		decode_block(reader, &block, values);
		cs_keyset_filter(&narrow, values, block.count, rows);
	}
}
