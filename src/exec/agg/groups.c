/*
 * groups.c
 *		Find each row's group, by the quickest means that the keys allow.
 *
 * If a whole batch has the same keys, one row is looked up.  While the keys'
 * ranges are narrow, their bits side by side index an array.  Otherwise they are
 * hashed, and compared with those of the groups found.  The index holds nothing
 * that the groups do not, so it is rebuilt whenever another would suit better.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "encoding/simd.h"
#include "exec/agg/groups.h"
#include "exec/batch/lanes.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

/* A hash slot has a row number in these bits, and some of the hash in the rest. */
#define ROW_NBITS 24
#define ROW_BITS ((1 << ROW_NBITS) - 1)

#define MAX_ARRAY_NBITS 22

/* In a table of so few groups, a key with a wider range than this is interned. */
#define MAX_SPARSE_NGROUPS 4096
#define MAX_DENSE_NBITS 16

/* After a batch without runs of equal keys, so many pass before runs are looked for again. */
#define RUNS_RETRY_NBATCHES 16

static const uint32 no_offsets[CS_VECTOR_NROWS];

/* A batch's coded keys, followed by its null bits. */
typedef struct Coded
{
	const CsVector *vectors;
	const int64	   *lanes[CS_GROUPS_MAX_NKEYS + 1];
	bool			has_nulls;
} Coded;

void
cs_groups_init(CsGroups *groups, List *equalities, List *accumulators, int nwords, EState *estate)
{
	ListCell *cell;

	*groups = (CsGroups){.nkeys = list_length(equalities),
						 .accumulators = accumulators,
						 .context = CurrentMemoryContext,
						 .capacity = 1};
	groups->stride = groups->nkeys + 1 + nwords;
	groups->max_ngroups = Min(ROW_BITS, PG_UINT32_MAX / groups->stride) - 2 * CS_VECTOR_NROWS;
	groups->memory = CreateExprContext(estate);
	cs_arena_init(&groups->arena, groups->context);
	groups->keys = palloc0(groups->nkeys * sizeof(CsGroupKey));
	for (int k = 0; k < groups->nkeys; k++)
		cs_key_init(&groups->keys[k].coder, list_nth(equalities, k), groups->nkeys == 1);
	groups->rows = cs_block_resize(groups->context, NULL, 2 * groups->stride * sizeof(int64));
	memset(groups->rows, 0, groups->stride * sizeof(int64));
	foreach(cell, accumulators)
	{
		CsAccumulator *accumulator = lfirst(cell);

		if (accumulator->kind->initialize != NULL)
			accumulator->kind->initialize(accumulator,
										  groups->rows + groups->nkeys + 1 + accumulator->offset);
	}
	cs_groups_reset(groups);
}

static void
forget_ranges(CsGroups *groups)
{
	groups->index = CS_INDEX_NONE;
	groups->too_wide = groups->has_tried_interning = false;
	for (int k = 0; k < groups->nkeys; k++)
	{
		groups->keys[k].min = PG_INT64_MAX;
		groups->keys[k].max = PG_INT64_MIN;
		groups->keys[k].has_null = false;
	}
}

void
cs_groups_reset(CsGroups *groups)
{
	for (int k = 0; k < groups->nkeys; k++)
	{
		cs_key_reset(&groups->keys[k].coder);
		groups->keys[k].nspellings = 0;
	}
	forget_ranges(groups);
	ReScanExprContext(groups->memory);
	cs_arena_reset(&groups->arena);

	/* The next groups are likely to be as many as these were. */
	groups->slot_nbits =
		Min(groups->allocated_nbits, pg_ceil_log2_64(3 * (uint64) groups->ngroups + 1));
	groups->ngroups = 0;
	groups->nrows_seen = 0;
	groups->epoch = cs_dict_next_serial();
}

Size
cs_groups_nbytes(const CsGroups *groups)
{
	Size nbytes = (Size) groups->ngroups * groups->stride * sizeof(int64) +
				  MemoryContextMemAllocated(groups->memory->ecxt_per_tuple_memory, true) +
				  cs_arena_nbytes(&groups->arena);

	for (int k = 0; k < groups->nkeys; k++)
		nbytes += cs_interner_nbytes(&groups->keys[k].coder.interner) +
				  groups->keys[k].nspellings * sizeof(uint32);
	return nbytes + (groups->index == CS_INDEX_NONE ? 0 : sizeof(uint32) << groups->slot_nbits);
}

static void
clear_slots(CsGroups *groups, CsGroupIndex index, int nbits)
{
	if (groups->slots == NULL || nbits > groups->allocated_nbits)
	{
		groups->slots = cs_block_replace(groups->context, groups->slots, sizeof(uint32) << nbits);
		groups->allocated_nbits = nbits;
	}
	memset(groups->slots, 0, sizeof(uint32) << nbits);
	groups->slot_nbits = nbits;
	groups->index = index;
}

static inline uint64
key_bits(const CsGroupKey *key, int64 lane, bool isnull)
{
	return (isnull ? (UINT64CONST(1) << key->nbits) - 1 : (uint64) lane - key->base) << key->shift;
}

static bool
array_holds(const CsGroupKey *key)
{
	return (key->holds_null || !key->has_null) &&
		   (key->min > key->max ||
			(key->min >= key->base &&
			 (uint64) key->max - key->base < (UINT64CONST(1) << key->nbits) - key->holds_null));
}

static int
bits_needed(const CsGroupKey *key)
{
	uint64 span = key->min > key->max ? 0 : (uint64) key->max - key->min;

	return span >> MAX_ARRAY_NBITS ? 64 : pg_ceil_log2_64(span + 1 + key->has_null);
}

/* Make the index an array that holds the ranges seen, unless that would be too large. */
static bool
use_array(CsGroups *groups)
{
	bool holds = groups->index == CS_INDEX_ARRAY;
	int	 nbits = 0;

	for (int k = 0; k < groups->nkeys; k++)
	{
		holds = holds && array_holds(&groups->keys[k]);
		nbits += bits_needed(&groups->keys[k]);
	}
	groups->too_wide =
		nbits > MAX_ARRAY_NBITS || sizeof(uint32) << nbits > groups->max_index_nbytes;
	if (holds || groups->too_wide || UINT64CONST(1) << nbits > 1024 + 16 * groups->nrows_seen)
		return holds;

	/* Spare places go to the side on which a range has grown. */
	nbits = 0;
	for (CsGroupKey *key = groups->keys; key < groups->keys + groups->nkeys; key++)
	{
		bool downward =
			groups->index == CS_INDEX_ARRAY && key->min < key->base && key->min > PG_INT64_MIN / 2;

		key->nbits = bits_needed(key);
		key->holds_null = key->has_null;
		key->base =
			downward ? key->max + 1 + key->holds_null - (INT64CONST(1) << key->nbits) : key->min;
		key->shift = nbits;
		nbits += key->nbits;
	}
	clear_slots(groups, CS_INDEX_ARRAY, nbits);
	for (uint32 group = 0; group < groups->ngroups; group++)
	{
		const int64 *row = cs_groups_row(groups, group);
		uint64		 slot = 0;

		for (int k = 0; k < groups->nkeys; k++)
			slot |= key_bits(&groups->keys[k], row[k], row[groups->nkeys] >> k & 1);
		groups->slots[slot] = row - groups->rows;
	}
	return true;
}

static inline uint32
tag_of(uint64 hash)
{
	return (uint32) hash << ROW_NBITS;
}

/* Nulls hash as the zeros in their lanes. */
static void
use_hash(CsGroups *groups, int nrows)
{
	int	   nbits = pg_ceil_log2_64(5 * ((uint64) groups->ngroups + nrows) / 2);
	uint64 last;

	if (groups->index == CS_INDEX_HASH && nbits <= groups->slot_nbits)
		return;
	nbits = Max(nbits, groups->index == CS_INDEX_NONE ? groups->slot_nbits : 0);
	clear_slots(groups, CS_INDEX_HASH, nbits);
	last = (UINT64CONST(1) << nbits) - 1;
	for (uint32 group = 0; group < groups->ngroups; group++)
	{
		const int64 *row = cs_groups_row(groups, group);
		uint64		 hash = 0;
		uint64		 slot;

		for (int k = 0; k < groups->nkeys; k++)
			hash = cs_hash_lane(hash ^ row[k]);
		for (slot = hash >> (64 - nbits); groups->slots[slot] != 0;)
			slot = (slot + 1) & last;
		groups->slots[slot] = tag_of(hash) | (group + 1);
	}
}

static pg_attribute_always_inline void
store_keys(int64 *group, const Coded *coded, int nkeys, int row)
{
	for (int k = 0; k < nkeys; k++)
		group[k] = coded->lanes[k][row];
	group[nkeys] = coded->has_nulls ? coded->lanes[nkeys][row] : 0;
}

CS_KERNEL(void, add_key_bits, (uint32 *restrict places, const int64 *lanes, int nrows, uint32 base, int shift, uint32 keep), (places, lanes, nrows, base, shift, keep))
{
	for (int i = 0; i < nrows; i++)
		places[i] = (places[i] & keep) + (((uint32) lanes[i] - base) << shift);
}

/* Where new groups are common, a first pass without branches settles the old ones. */
static void
find_in_array(CsGroups *groups, const Coded *coded, const CsRows *rows, uint32 *restrict offsets)
{
	uint32		 *slots = groups->slots;
	const uint16 *list = rows->list;
	int			  count = rows->count;
	uint16		  missed[CS_VECTOR_NROWS];

	for (int k = 0; k < groups->nkeys; k++)
	{
		const CsGroupKey *key = &groups->keys[k];

		add_key_bits(offsets, coded->lanes[k], rows->nlanes, key->base, key->shift,
					 k == 0 ? 0 : PG_UINT32_MAX);
		if (coded->vectors[k].nulls != NULL)
		{
			CsMask nulls = *coded->vectors[k].nulls;

			cs_mask_and(&nulls, rows->mask);
			cs_mask_foreach(row, &nulls)
				offsets[row] += key_bits(key, 0, true) - key_bits(key, 0, false);
		}
	}
	if (groups->often_new)
	{
		count = 0;
		for (int i = 0; i < rows->count; i++)
		{
			int	   row = list[i];
			uint32 offset = slots[offsets[row]];

			offsets[row] = offset | (offsets[row] & -(offset == 0));
			missed[count] = row;
			count += offset == 0;
		}
		list = missed;
	}
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
	{
		int		row = list[i];
		uint32 *slot = &slots[offsets[row]];

		if (unlikely(*slot == 0))
		{
			*slot = ++groups->ngroups * groups->stride;
			store_keys(groups->rows + *slot, coded, groups->nkeys, row);
		}
		offsets[row] = *slot;
	}
}

static pg_attribute_always_inline int64
key_difference(const int64 *group, const Coded *coded, int nkeys, int row)
{
	int64 difference = group[nkeys] ^ (coded->has_nulls ? coded->lanes[nkeys][row] : 0);

	for (int k = 0; k < nkeys; k++)
		difference |= group[k] ^ coded->lanes[k][row];
	return difference;
}

/* List the rows whose keys differ from those of the row before, and rank all rows by them. */
static pg_attribute_always_inline int
list_runs(const Coded *coded, int nkeys, const CsRows *rows, uint16 *restrict heads,
		  uint16 *restrict ranks)
{
	const uint16 *list = rows->list;
	Size		  last = heads[0] = list[0];
	Size		  rank = ranks[0] = 0;

	for (Size i = 1, count = rows->count; i < count; i++)
	{
		Size  row = list[i];
		int64 difference = 0;

		for (int k = 0; k < nkeys + coded->has_nulls; k++)
			difference |= coded->lanes[k][row] ^ coded->lanes[k][last];
		rank += difference != 0;
		heads[rank] = last = row;
		ranks[i] = rank;
	}
	return rank + 1;
}

/* A first pass without branches settles the rows that find their group in its own slot. */
static pg_attribute_always_inline void
probe(CsGroups *groups, const Coded *coded, int nkeys, const uint16 *list, int count,
	  uint32 *restrict offsets)
{
	uint64	hashes[CS_VECTOR_NROWS];
	uint16	missed[CS_VECTOR_NROWS];
	int		nmissed = 0;
	uint32 *slots = groups->slots;
	int64  *words = groups->rows;
	int		shift = 64 - groups->slot_nbits;
	uint64	last = (UINT64CONST(1) << groups->slot_nbits) - 1;
	uint32	stride = groups->stride;
	uint32	ngroups = groups->ngroups;

	for (int i = 0; i < count; i++)
	{
		uint64 hash = 0;

		for (int k = 0; k < nkeys; k++)
			hash = cs_hash_lane(hash ^ coded->lanes[k][list[i]]);
		hashes[i] = hash;
		__builtin_prefetch(&slots[hash >> shift]);
	}
	for (int i = 0; i < count; i++)
	{
		int	   row = list[i];
		uint64 hash = hashes[i];
		uint32 number = slots[hash >> shift] ^ tag_of(hash);
		uint32 offset = (number & -(number <= ROW_BITS)) * stride;

		offsets[row] = offset;
		hashes[nmissed] = hash;
		missed[nmissed] = row;
		nmissed += (key_difference(words + offset, coded, nkeys, row) | (offset == 0)) != 0;
	}
	for (int i = 0; i < nmissed; i++)
	{
		int	   row = missed[i];
		uint32 tag = tag_of(hashes[i]);
		uint32 offset;

		for (uint64 slot = hashes[i] >> shift;; slot = (slot + 1) & last)
		{
			uint32 entry = slots[slot];

			if (entry == 0)
			{
				slots[slot] = tag | ++ngroups;
				offset = ngroups * stride;
				store_keys(words + offset, coded, nkeys, row);
				break;
			}
			offset = (entry ^ tag) * stride;
			if ((entry ^ tag) <= ROW_BITS && key_difference(words + offset, coded, nkeys, row) == 0)
				break;
		}
		offsets[row] = offset;
	}
	groups->ngroups = ngroups;
}

static pg_attribute_always_inline void
find_by_hash(CsGroups *groups, const Coded *all, int nkeys, bool has_nulls, const CsRows *rows,
			 uint32 *restrict offsets)
{
	Coded  coded = {.has_nulls = has_nulls};
	uint16 heads[CS_VECTOR_NROWS];
	uint16 ranks[CS_VECTOR_NROWS];
	int	   nheads = rows->count;
	bool   has_runs;

	for (int k = 0; k <= nkeys; k++)
		coded.lanes[k] = all->lanes[k];
	if (groups->nbatches_without_runs % RUNS_RETRY_NBATCHES == 0)
		nheads = list_runs(&coded, nkeys, rows, heads, ranks);
	has_runs = nheads < rows->count * 3 / 4;
	groups->nbatches_without_runs = has_runs ? 0 : groups->nbatches_without_runs + 1;
	probe(groups, &coded, nkeys, has_runs ? heads : rows->list, has_runs ? nheads : rows->count,
		  offsets);
	for (int i = 0; has_runs && i < rows->count; i++)
		offsets[rows->list[i]] = offsets[heads[ranks[i]]];
}

static void
append_all(CsGroups *groups, const Coded *coded, const CsRows *rows, uint32 *restrict offsets)
{
	int64		 *first = cs_groups_row(groups, groups->ngroups);
	const uint16 *list = rows->list;
	Size		  stride = groups->stride;
	int			  count = rows->count;

	for (int k = 0; k <= groups->nkeys; k++)
	{
		const int64 *lanes = coded->lanes[k];

		for (int i = 0; i < count; i++)
			first[i * stride + k] = lanes ? lanes[list[i]] : 0;
	}
	for (int i = 0; i < count; i++)
		offsets[list[i]] = (groups->ngroups + 1 + i) * stride;
	groups->ngroups += count;
}

static void
intern_key(CsGroups *groups, int k)
{
	CsGroupKey *key = &groups->keys[k];

	cs_key_intern(&key->coder, cs_groups_row(groups, 0) + k, groups->stride, groups->ngroups,
				  cs_groups_row(groups, 0) + groups->nkeys, k);
	groups->index = CS_INDEX_NONE;
	key->min = 0;
	key->max = key->coder.interner.dict.nentries;
}

/* A few values far apart, such as the hours of a month, fit an array once they are interned. */
static void
intern_sparse_keys(CsGroups *groups)
{
	groups->has_tried_interning = true;
	groups->too_wide = false;
	for (int k = 0; k < groups->nkeys; k++)
	{
		CsGroupKey *key = &groups->keys[k];

		key->min = PG_INT64_MAX;
		key->max = PG_INT64_MIN;
		for (uint32 group = 0; group < groups->ngroups; group++)
		{
			const int64 *row = cs_groups_row(groups, group);

			key->min = row[groups->nkeys] >> k & 1 ? key->min : Min(key->min, row[k]);
			key->max = row[groups->nkeys] >> k & 1 ? key->max : Max(key->max, row[k]);
		}
		if (!key->coder.interns && bits_needed(key) > MAX_DENSE_NBITS)
			intern_key(groups, k);
	}
}

static void
encode_keys(CsGroups *groups, CsScratch *scratch, const CsVector **keys, const CsRows *rows,
			Coded *coded)
{
	CsVector *vectors = cs_arena_alloc(&scratch->arena, groups->nkeys * sizeof(CsVector));
	int64	 *null_bits = NULL;

	for (int k = 0; k < groups->nkeys; k++)
	{
		CsGroupKey *key = &groups->keys[k];
		CsMask		present = *rows->mask;

		while (!cs_key_encode(&key->coder, scratch, keys[k], rows, &vectors[k]))
			intern_key(groups, k);
		coded->lanes[k] = CS_LANES(&vectors[k]);
		cs_mask_remove(&present, vectors[k].nulls);
		if (vectors[k].nulls != NULL)
		{
			if (null_bits == NULL)
				cs_lanes_fill(null_bits = cs_scratch_lanes(scratch, rows->nlanes), rows->nlanes, 0);
			for (int i = 0; i < rows->nlanes; i++)
				null_bits[i] |= (int64) cs_mask_test(vectors[k].nulls, i) << k;
			key->has_null = true;
		}
		if (!groups->too_wide && !groups->appends && !cs_mask_is_empty(&present))
		{
			CsVector bounded = cs_vector_bounded(&vectors[k], &present, false);

			key->min = Min(key->min, bounded.min);
			key->max = Max(key->max, bounded.max);
		}
	}
	coded->vectors = vectors;
	coded->lanes[groups->nkeys] = null_bits;
	coded->has_nulls = null_bits != NULL;
}

static bool
are_constant(const CsVector **keys, int nkeys)
{
	for (int k = 0; k < nkeys; k++)
		if (!keys[k]->has_bounds || keys[k]->min != keys[k]->max || keys[k]->nulls != NULL)
			return false;
	return true;
}

static void
look_up(CsGroups *groups, CsScratch *scratch, const CsVector **keys, const CsRows *rows,
		uint32 *offsets)
{
	Coded coded;

	if (groups->too_wide && !groups->has_tried_interning && groups->ngroups <= MAX_SPARSE_NGROUPS &&
		groups->nrows_seen > 16 * ((uint64) groups->ngroups + CS_VECTOR_NROWS))
		intern_sparse_keys(groups);
	encode_keys(groups, scratch, keys, rows, &coded);
	if (groups->appends)
		append_all(groups, &coded, rows, offsets);
	else if (!groups->too_wide && use_array(groups))
		find_in_array(groups, &coded, rows, offsets);
	else
	{
		use_hash(groups, rows->count);
		if (groups->nkeys > 3 || coded.has_nulls)
			find_by_hash(groups, &coded, groups->nkeys, coded.has_nulls, rows, offsets);
		else if (groups->nkeys == 3)
			find_by_hash(groups, &coded, 3, false, rows, offsets);
		else if (groups->nkeys == 2)
			find_by_hash(groups, &coded, 2, false, rows, offsets);
		else
			find_by_hash(groups, &coded, 1, false, rows, offsets);
	}
}

static void
note_spellings(CsGroups *groups, CsGroupKey *key, const CsRows *rows, const uint32 *offsets)
{
	key->spellings =
		cs_block_resize(groups->context, key->spellings, groups->capacity * sizeof(uint32));
	while (key->nspellings < groups->ngroups)
		key->spellings[key->nspellings++] = 0;
	for (int i = 0; i < rows->count; i++)
		key->spellings[offsets[rows->list[i]] / groups->stride - 1] =
			key->coder.spellings[rows->list[i]];
}

void
cs_groups_seal(CsGroups *groups)
{
	for (int k = 0; k < groups->nkeys; k++)
		for (uint32 group = 0; group < groups->keys[k].nspellings; group++)
			if (groups->keys[k].spellings[group] != 0)
				cs_groups_row(groups, group)[k] = groups->keys[k].spellings[group];
}

void
cs_groups_find(CsGroups *groups, const CsVector **keys, CsUpdate *update)
{
	uint32	first_new = groups->ngroups;
	CsRows	rows = update->rows;
	CsMask	one = {0};
	uint32 *offsets;

	update->memory = groups->memory;
	update->arena = &groups->arena;
	update->epoch = groups->epoch;
	update->single = are_constant(keys, groups->nkeys);
	update->offsets = no_offsets;
	groups->nrows_seen += rows.count;
	if (groups->nkeys == 0)
	{
		if (groups->ngroups == 0)
			memcpy(cs_groups_row(groups, groups->ngroups++), groups->rows,
				   groups->stride * sizeof(int64));
		update->states = cs_groups_row(groups, 0) + 1;
		return;
	}
	if (update->single)
	{
		cs_mask_set(&one, rows.list[0]);
		rows = (CsRows){&one, rows.list, 1, rows.list[0] + 1};
	}
	if (groups->ngroups + rows.count > groups->capacity)
	{
		update->epoch = groups->epoch = cs_dict_next_serial();
		groups->capacity = Max(groups->ngroups + rows.count, groups->capacity / 2 * 3);
		groups->rows =
			cs_block_resize(groups->context, groups->rows,
							((Size) groups->capacity + 1) * groups->stride * sizeof(int64));
	}

	offsets = cs_scratch_array(update->scratch, rows.nlanes, sizeof(uint32));
	look_up(groups, update->scratch, keys, &rows, offsets);
	for (CsGroupKey *key = groups->keys; key < groups->keys + groups->nkeys; key++)
		if (key->coder.spellings != NULL)
			note_spellings(groups, key, &rows, offsets);
	groups->often_new = (groups->ngroups - first_new) * 32 > rows.count;
	for (Size word = groups->nkeys + 1, stride = groups->stride; word < stride; word++)
	{
		int64 *end = cs_groups_row(groups, groups->ngroups);
		int64  initial = groups->rows[word];

		for (int64 *state = cs_groups_row(groups, first_new) + word; state < end; state += stride)
			*state = initial;
	}
	update->states =
		groups->rows + groups->nkeys + 1 + (update->single ? offsets[rows.list[0]] : 0);
	if (!update->single)
		update->offsets = offsets;
}

void
cs_groups_merge(List *accumulators, const CsUpdate *found, const int64 *others, int stride)
{
	MemoryContext caller_context = MemoryContextSwitchTo(found->scratch->context);
	ListCell	 *cell;

	foreach(cell, accumulators)
	{
		CsAccumulator *accumulator = lfirst(cell);
		CsUpdate	   update = *found;

		update.states += accumulator->offset;
		accumulator->kind->merge(accumulator, &update, others + accumulator->offset, stride);
	}
	MemoryContextSwitchTo(caller_context);
}

CsVector
cs_groups_gather(const CsGroups *groups, CsScratch *scratch, const int64 *rows, int nrows, int key)
{
	return cs_vector_of_words(scratch, rows + key, rows + groups->nkeys, key, groups->stride,
							  nrows);
}
