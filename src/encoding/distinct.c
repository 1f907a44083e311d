/*
 * distinct.c
 *		Find the distinct values among many.
 *
 * The hash tables are larger than the processor's nearer caches, so values are
 * hashed a batch ahead of their lookups and their slots prefetched.  A slot
 * holds an entry's number and, in its spare bits, more of the hash.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/distinct.h"
#include "encoding/hash.h"
#include "encoding/simd.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#define BATCH_COUNT 32

#define FIRST_NSLOTS 4096

typedef struct Table
{
	uint32 *slots;
	uint32	mask;
	uint32	nentries;

	/* A slot's low bits are one more than an entry's number, or zero if it is free. */
	uint32 number_mask;
} Table;

CS_KERNEL(uint32, count_marks, (const uint8 *marks, uint32 nmarks), (marks, nmarks))
{
	uint32 count = 0;

	for (uint32 i = 0; i < nmarks; i++)
		count += marks[i];
	return count;
}

/* Linear counting: values mark places by their hash, and the unmarked share tells their number. */
uint32
cs_distinct_estimate(const int64 *values, uint32 count, int64 min, int64 max)
{
	uint32 nmarks = pg_nextpower2_32(Max(count, 1024));
	uint64 range = (uint64) max - min;
	bool   is_exact = range < nmarks;
	uint8 *marks;
	uint32 nmarked;

	if (range <= 1)
		return range + 1;
	if (is_exact)
		nmarks = range + 1;
	marks = palloc0(nmarks);
	if (is_exact)
		for (uint32 i = 0; i < count; i++)
			marks[values[i] - min] = 1;
	else
		for (uint32 i = 0; i < count; i++)
		{
			uint64 mixed = values[i] * UINT64CONST(0x9E3779B97F4A7C15);

			marks[(mixed ^ mixed >> 32) * UINT64CONST(0x9E3779B97F4A7C15) >> 40 & (nmarks - 1)] = 1;
		}
	nmarked = count_marks(marks, nmarks);
	pfree(marks);
	if (is_exact)
		return nmarked;
	return Min(rint(-log(1 - (double) nmarked / nmarks) * nmarks), count);
}

static inline uint32
tag_of(const Table *table, uint64 hash)
{
	return hash >> 32 & ~table->number_mask;
}

/* Make room for another batch.  Many values need few slots, so the table grows, but in long steps. */
static void
reserve_slots(Table *table, const uint64 *hashes, uint32 count)
{
	uint32 nslots = table->slots == NULL ? FIRST_NSLOTS : (table->mask + 1) * 16;

	if (table->slots != NULL && Min(table->nentries + BATCH_COUNT, count) <= (table->mask + 1) / 2)
		return;
	if (table->slots != NULL)
		pfree(table->slots);
	nslots = Min(nslots, pg_nextpower2_32(count * 2));
	table->slots = palloc0(nslots * sizeof(uint32));
	table->mask = nslots - 1;
	for (uint32 i = 0; i < table->nentries; i++)
	{
		uint32 place = hashes[i] & table->mask;

		while (table->slots[place] != 0)
			place = (place + 1) & table->mask;
		table->slots[place] = tag_of(table, hashes[i]) | (i + 1);
	}
}

/* The values are strings if slices is given, and otherwise integers. */
static pg_attribute_always_inline uint32
number_values(CsType type, const int64 *values, uint32 count, int64 *codes, uint64 *hashes,
			  int64 *integers, CsSlice *slices, const bool is_string)
{
	Table table = {.number_mask = pg_nextpower2_32(count + 1) - 1};

	for (uint32 first = 0; first < count; first += BATCH_COUNT)
	{
		int	   n = Min(count - first, BATCH_COUNT);
		uint64 batch[BATCH_COUNT];

		CHECK_FOR_INTERRUPTS();
		reserve_slots(&table, hashes, count);
		for (int i = 0; i < n; i++)
		{
			int64 value = values[first + i];

			if (is_string && first + i + BATCH_COUNT < count)
				__builtin_prefetch(DatumGetPointer(values[first + i + BATCH_COUNT]));
			if (is_string && i > 0 && value == values[first + i - 1])
				batch[i] = batch[i - 1];
			else
				batch[i] = is_string ? cs_hash_slice(cs_slice_of(type, value)) : cs_hash_key(value);
			__builtin_prefetch(&table.slots[batch[i] & table.mask]);
		}
		for (int i = 0; i < n; i++)
		{
			int64  value = values[first + i];
			uint32 place = batch[i] & table.mask;
			uint32 slot;

			if (is_string && first + i > 0 && value == values[first + i - 1])
			{
				codes[first + i] = codes[first + i - 1];
				continue;
			}
			for (; (slot = table.slots[place]) != 0; place = (place + 1) & table.mask)
			{
				uint32 number = (slot & table.number_mask) - 1;

				if ((slot & ~table.number_mask) == tag_of(&table, batch[i]) &&
					(is_string ? cs_slice_equal(slices[number], cs_slice_of(type, value)) :
								 integers[number] == value))
					break;
			}
			if (slot == 0)
			{
				if (is_string)
					slices[table.nentries] = cs_slice_of(type, value);
				else
					integers[table.nentries] = value;
				hashes[table.nentries] = batch[i];
				slot = table.slots[place] = tag_of(&table, batch[i]) | ++table.nentries;
			}
			codes[first + i] = (slot & table.number_mask) - 1;
		}
	}
	pfree(table.slots);
	return table.nentries;
}

uint32
cs_distinct_integers(const int64 *values, uint32 count, int64 *codes, int64 *entries)
{
	uint64 *hashes = palloc(count * sizeof(uint64));
	uint32	nentries =
		number_values((CsType){0}, values, count, codes, hashes, entries, NULL, false);

	pfree(hashes);
	return nentries;
}

void
cs_distinct_strings(CsType type, const int64 *values, uint32 count, int64 *codes,
					CsDistinctStrings *result)
{
	result->entries = palloc(count * sizeof(CsSlice));
	result->hashes = palloc(count * sizeof(uint64));
	result->nentries =
		number_values(type, values, count, codes, result->hashes, NULL, result->entries, true);
}
