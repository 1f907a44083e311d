/*
 * keyindex.c
 *		A bitmap with ranks where keys are dense, and a hash table elsewhere.
 *
 * The bitmap takes two bits for each value of the range, so it stays in the
 * cache where an array of row numbers would not.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "encoding/simd.h"
#include "exec/batch/keyindex.h"
#include "exec/batch/lanes.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

/* A bitmap is used up to this many values of the range for each row, or in all. */
#define MAX_SPAN_PER_ROW 96
#define FREE_SPAN (1 << 20)

#define BLOOM_KEYS_PER_WORD 4

/* Run a statement for each row of a mask, and keep the rows for which it sets hit. */
#define KEEP_HITS(mask, row, statement) \
	for (int w = 0; w < CS_MASK_NWORDS; w++) \
	{ \
		uint64 kept = 0; \
		uint64 hit; \
		if ((mask)->words[w] == PG_UINT64_MAX) \
		{ \
			_Pragma("GCC unroll 8") for (int row = w * 64 + 63; row >= w * 64; row--) \
			{ \
				statement; \
				kept = kept * 2 + hit; \
			} \
		} \
		else \
			for (uint64 left = (mask)->words[w]; left != 0; left &= left - 1) \
			{ \
				int row = w * 64 + __builtin_ctzll(left); \
				statement; \
				kept |= hit << row % 64; \
			} \
		(mask)->words[w] = kept; \
	}

bool
cs_key_index_would_be_dense(const CsStoredColumn *column, uint32 nrows)
{
	return column->min > column->max ||
		   (uint64) column->max - column->min <
			   Min((uint64) nrows * MAX_SPAN_PER_ROW + FREE_SPAN, (uint64) nrows * 4096);
}

Size
cs_key_index_estimate(const CsStoredColumn *column, uint32 nrows)
{
	if (column == NULL || !cs_key_index_would_be_dense(column, nrows))
		return (Size) nrows * (2 * sizeof(CsKeySlot) + sizeof(uint32));
	return (column->min > column->max ? 0 : ((uint64) column->max - column->min) / 4) +
		   (Size) nrows * sizeof(uint32) / 2;
}

static void *
allocate(CsKeyIndex *index, void *block, Size nbytes)
{
	index->nbytes += nbytes;
	return memset(cs_block_replace(index->context, block, nbytes), 0, nbytes);
}

/* The lanes of the rows from first on, and which of them are not null. */
static const int64 *
read_keys(const CsKeyIndex *index, CsScratch *scratch, uint32 first, CsMask *present)
{
	int				count = (int) Min(index->nrows + 1 - first, CS_VECTOR_NROWS);
	const CsVector *vector;

	CHECK_FOR_INTERRUPTS();
	cs_scratch_reset(scratch);
	vector = cs_stored_column_read(index->column, scratch, first, count);
	cs_mask_fill(present, count);
	cs_mask_remove(present, vector->nulls);
	return CS_LANES(vector);
}

/* Returns whether the lanes ascend from *last. */
CS_KERNEL(bool, set_bits, (uint64 *restrict words, int64 min, const int64 *lanes, const CsRows *rows, int64 *last), (words, min, lanes, rows, last))
{
	int64 previous = *last;
	bool  ascends = true;

	for (int i = 0; i < rows->count; i++)
	{
		int64 offset = lanes[rows->list[i]] - min;

		words[offset / 32] |= UINT64CONST(1) << offset % 32;
		ascends &= offset > previous;
		previous = offset;
	}
	*last = previous;
	return ascends;
}

CS_KERNEL(uint32, rank_words, (uint64 *words, uint64 nwords), (words, nwords))
{
	uint64 rank = 0;

	for (uint64 i = 0; i < nwords; i++)
	{
		uint64 count = __builtin_popcountll(words[i]);

		words[i] |= rank << 32;
		rank += count;
	}
	return rank;
}

static inline uint64
bloom_bits(uint64 hash)
{
	return UINT64CONST(1) << hash % 64 | UINT64CONST(1) << (hash >> 6) % 64;
}

static inline CsKeySlot *
home_slot(const CsKeyIndex *index, uint64 hash)
{
	return &index->slots[((uint128) hash * index->nslots) >> 64];
}

/* The slot of a key, or the empty one where it would go. */
static inline CsKeySlot *
find_slot(const CsKeyIndex *index, int64 key, uint64 hash)
{
	CsKeySlot *slot = home_slot(index, hash);

	while (slot->key != key && slot->group != 0)
		slot = slot + 1 == index->slots + index->nslots ? index->slots : slot + 1;
	return slot;
}

static void
insert_keys(CsKeyIndex *index, const int64 *lanes, const CsRows *rows)
{
	for (int i = 0; i < rows->count; i++)
		__builtin_prefetch(home_slot(index, cs_hash_lane(lanes[rows->list[i]])), 1);
	for (int i = 0; i < rows->count; i++)
	{
		int64	   key = lanes[rows->list[i]];
		uint64	   hash = cs_hash_lane(key);
		CsKeySlot *slot = find_slot(index, key, hash);

		if (slot->group == 0)
			*slot = (CsKeySlot){key, ++index->ngroups};
		index->words[hash >> index->word_shift] |= bloom_bits(hash);
	}
}

void
cs_key_index_build(CsKeyIndex *index, CsStore *store, CsStoredColumn *column)
{
	uint64 nwords;
	int64  last = -1;

	index->context = store->context;
	index->column = column;
	index->nrows = store->nrows;
	index->nkeyed = index->ngroups = 0;
	index->nbytes = 0;
	index->is_ascending = true;
	index->is_dense = cs_key_index_would_be_dense(column, store->nrows);
	index->min = column->min;
	index->span = column->min > column->max ? 0 : (uint64) column->max - column->min + 1;
	nwords = index->span / 32 + 1;
	if (!index->is_dense)
	{
		nwords = pg_nextpower2_64(store->nrows / BLOOM_KEYS_PER_WORD + 512);
		index->word_shift = 64 - pg_leftmost_one_pos64(nwords);
		index->nslots = (uint64) store->nrows * 7 / 4 + 16;
		index->slots = allocate(index, index->slots, index->nslots * sizeof(CsKeySlot));
	}
	index->words = allocate(index, index->words, nwords * sizeof(uint64));
	for (uint32 first = 1; first <= index->nrows; first += CS_VECTOR_NROWS)
	{
		CsMask		 present;
		const int64 *lanes = read_keys(index, &store->scratch, first, &present);
		CsRows		 rows = cs_rows_of(&store->scratch, &present,
									   (int) Min(index->nrows + 1 - first, CS_VECTOR_NROWS));

		index->nkeyed += rows.count;
		if (index->is_dense)
			index->is_ascending &= set_bits(index->words, index->min, lanes, &rows, &last);
		else
			insert_keys(index, lanes, &rows);
	}
	if (index->is_dense)
		index->ngroups = rank_words(index->words, nwords);
	index->is_ascending &= index->ngroups == index->nrows;
}

/* A lane outside the range is given the bit after it, which is never set. */
CS_KERNEL(void, find_in_bitmap, (const CsKeyIndex *index, const int64 *lanes, CsMask *rows, uint32 *restrict groups), (index, lanes, rows, groups))
{
	const uint64 *words = index->words;
	uint64		  min = index->min;
	uint64		  span = index->span;

	KEEP_HITS(rows, row, {
		uint64 offset = Min(lanes[row] - min, span);
		uint64 word = words[offset / 32];
		uint32 up_to = (uint32) word << (31 - offset % 32);

		hit = up_to >> 31;
		groups[row] = ((word >> 32) + __builtin_popcount(up_to)) & -hit;
	});
}

/* With no gaps, a lane's place in the range is its group. */
CS_KERNEL(void, find_in_range, (const CsKeyIndex *index, const int64 *lanes, CsMask *rows, uint32 *restrict groups), (index, lanes, rows, groups))
{
	uint64 min = index->min;
	uint64 span = index->span;

	for (int w = 0; w < CS_MASK_NWORDS; w++)
		for (int i = w * 64; rows->words[w] != 0 && i < w * 64 + 64; i++)
			groups[i] = lanes[i] - min < span ? lanes[i] - min + 1 : 0;
	CS_MASK_KEEP(rows, i, lanes[i] - min < span);
}

CS_KERNEL(void, sift_by_bitmap, (const CsKeyIndex *index, const int64 *lanes, CsMask *rows), (index, lanes, rows))
{
	const uint64 *words = index->words;
	uint64		  min = index->min;
	uint64		  span = index->span;

	KEEP_HITS(rows, row, {
		uint64 offset = Min(lanes[row] - min, span);

		hit = (uint32) words[offset / 32] >> offset % 32 & 1;
	});
}

CS_KERNEL(void, sift_by_bloom, (const CsKeyIndex *index, const int64 *lanes, CsMask *rows), (index, lanes, rows))
{
	const uint64 *words = index->words;
	int			  shift = index->word_shift;

	KEEP_HITS(rows, row, {
		uint64 hash = cs_hash_lane(lanes[row]);

		hit = (~words[hash >> shift] & bloom_bits(hash)) == 0;
	});
}

void
cs_key_index_sift(const CsKeyIndex *index, const int64 *lanes, CsMask *rows)
{
	if (index->is_dense)
		sift_by_bitmap(index, lanes, rows);
	else
		sift_by_bloom(index, lanes, rows);
}

void
cs_key_index_find(const CsKeyIndex *index, const int64 *lanes, CsMask *rows, uint32 *groups)
{
	if (index->is_dense && index->ngroups == index->span)
		find_in_range(index, lanes, rows, groups);
	else if (index->is_dense)
		find_in_bitmap(index, lanes, rows, groups);
	else
	{
		sift_by_bloom(index, lanes, rows);
		cs_mask_foreach(row, rows)
			__builtin_prefetch(home_slot(index, cs_hash_lane(lanes[row])));
		KEEP_HITS(rows, row,
				  hit = (groups[row] =
							 find_slot(index, lanes[row], cs_hash_lane(lanes[row]))->group) != 0);
	}
}

typedef enum Pass
{
	COUNT_ROWS,
	PLACE_ROWS,
	PLACE_UNIQUE_ROWS
} Pass;

static void
visit_rows(CsKeyIndex *index, CsScratch *scratch, Pass pass)
{
	for (uint32 first = 1; first <= index->nrows; first += CS_VECTOR_NROWS)
	{
		uint32		 groups[CS_VECTOR_NROWS];
		CsMask		 present;
		const int64 *lanes = read_keys(index, scratch, first, &present);

		cs_key_index_find(index, lanes, &present, groups);
		cs_mask_foreach(row, &present)
		{
			if (pass == COUNT_ROWS)
				index->starts[groups[row] + 2]++;
			else
				index->rows[pass == PLACE_ROWS ? index->starts[groups[row] + 1]++ : groups[row]] =
					first + row;
		}
	}
}

void
cs_key_index_list_rows(CsKeyIndex *index, CsScratch *scratch)
{
	if (index->is_ascending)
		return;
	index->rows = allocate(index, index->rows, ((Size) index->nkeyed + 1) * sizeof(uint32));
	if (cs_key_index_is_unique(index))
	{
		visit_rows(index, scratch, PLACE_UNIQUE_ROWS);
		return;
	}

	/* Placing the rows moves each group's start to that of the next. */
	index->starts = allocate(index, index->starts, ((Size) index->ngroups + 3) * sizeof(uint32));
	visit_rows(index, scratch, COUNT_ROWS);
	for (uint32 group = 1; group <= index->ngroups; group++)
		index->starts[group + 2] += index->starts[group + 1];
	visit_rows(index, scratch, PLACE_ROWS);
}

int64 *
cs_key_index_values(const CsKeyIndex *index)
{
	int64 *values = palloc(index->ngroups * sizeof(int64));
	uint32 count = 0;

	for (uint64 w = 0; index->is_dense && w <= index->span / 32; w++)
		for (uint32 bits = (uint32) index->words[w]; bits != 0; bits &= bits - 1)
			values[count++] = (int64) (index->min + w * 32 + __builtin_ctz(bits));
	for (uint64 i = 0; !index->is_dense && i < index->nslots; i++)
		if (index->slots[i].group != 0)
			values[count++] = index->slots[i].key;
	return values;
}
