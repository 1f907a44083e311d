/*
 * keyset.c
 *		Test vectors of integers against a range or a list.
 *
 * A range takes one comparison for each value.  A short list is treated as a
 * few ranges, and a long one is looked up for the rows that are still in play.
 */
#include "postgres.h"

#include "encoding/keyset.h"
#include "encoding/simd.h"

#define ST_SORT sort_keys
#define ST_ELEMENT_TYPE int64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define MAX_COMPARED_NKEYS 6

/* A bitmap may take this much, and as much again as the keys take. */
#define FREE_BITMAP_NWORDS 1024

static CsKeySet
from_sorted(const int64 *keys, int nkeys, bool negated)
{
	CsKeySet set;

	if (nkeys == 0)
		return cs_keyset_range(1, 0, negated);
	set = cs_keyset_range(keys[0], keys[nkeys - 1], negated);
	if ((uint64) set.max - set.min >= nkeys)
	{
		set.keys = keys;
		set.nkeys = nkeys;
	}
	return set;
}

CsKeySet
cs_keyset_list(int64 *keys, int nkeys, bool negated, MemoryContext context)
{
	int		 nunique = 0;
	CsKeySet set;
	uint64	 nwords;

	sort_keys(keys, nkeys);
	for (int i = 0; i < nkeys; i++)
		if (nunique == 0 || keys[i] != keys[nunique - 1])
			keys[nunique++] = keys[i];
	set = from_sorted(keys, nunique, negated);
	nwords = ((uint64) set.max - set.min) / 64 + 1;
	if (set.nkeys > MAX_COMPARED_NKEYS && nwords <= FREE_BITMAP_NWORDS + nunique)
	{
		uint64 *bitmap = MemoryContextAllocZero(context, nwords * sizeof(uint64));

		for (int i = 0; i < nunique; i++)
			bitmap[(keys[i] - set.min) / 64] |= UINT64CONST(1) << (keys[i] - set.min) % 64;
		set.bitmap = bitmap;
	}
	return set;
}

/* The last key that is not above value, or else the first. */
static pg_attribute_always_inline const int64 *
search(const CsKeySet *set, int64 value)
{
	const int64 *key = set->keys;

	for (int n = set->nkeys; n > 1; n -= n / 2)
		key += key[n / 2] <= value ? n / 2 : 0;
	return key;
}

CsKeySet
cs_keyset_narrow(const CsKeySet *set, int64 min, int64 max)
{
	const int64 *first;
	const int64 *last;
	CsKeySet	 narrow;

	if (set->keys == NULL)
		return cs_keyset_range(Max(set->min, min), Min(set->max, max), set->negated);
	first = search(set, min);
	last = search(set, max);
	first += *first < min;
	narrow = from_sorted(first, Max(last - first + (*last <= max), 0), set->negated);
	return set->bitmap != NULL && narrow.nkeys > MAX_COMPARED_NKEYS ? *set : narrow;
}

CsMatch
cs_keyset_match(const CsKeySet *set, int64 min, int64 max)
{
	CsKeySet narrow = cs_keyset_narrow(set, min, max);

	if (narrow.min > narrow.max)
		return cs_match_negate(CS_MATCH_NONE, set->negated);
	if (narrow.keys == NULL && narrow.min == min && narrow.max == max)
		return cs_match_negate(CS_MATCH_ALL, set->negated);
	return CS_MATCH_MAYBE;
}

/*
 * A bit for each of 64 values that lies outside min..max.  Moving min to the
 * least integer leaves one signed comparison.  Each lane gathers its own bits.
 */
static pg_attribute_always_inline uint64
outside_wide(const int64 *values, int64 min, int64 max)
{
	const int64 bias = PG_INT64_MIN - min;
	CsUint64x4	bits = {0};

	for (int i = 0; i < 64; i += 4)
		bits |= (CsUint64x4) (*(const CsInt64x4 *) (values + i) + bias > max + bias) &
				(CsUint64x4){1, 2, 4, 8} << i;
	return bits[0] | bits[1] | bits[2] | bits[3];
}

static pg_attribute_always_inline uint64
outside_narrow(const uint32 *values, int32 min, int32 max)
{
	const int32		 bias = PG_INT32_MIN - min;
	const CsUint32x8 lane_bits = {1, 2, 4, 8, 16, 32, 64, 128};
	CsUint32x8		 low = {0};
	CsUint32x8		 high = {0};

	for (int i = 0; i < 32; i += 8)
	{
		low |= (CsUint32x8) (*(const CsInt32x8 *) (values + i) + bias > max + bias) & lane_bits
																						  << i;
		high |= (CsUint32x8) (*(const CsInt32x8 *) (values + i + 32) + bias > max + bias) &
				lane_bits << i;
	}
	return cs_join_lane_bits(&low, &high);
}

static pg_attribute_always_inline uint64
outside(const void *values, int first, int64 min, int64 max, const bool is_wide)
{
	return is_wide ? outside_wide((const int64 *) values + first, min, max) :
					 outside_narrow((const uint32 *) values + first, min, max);
}

static pg_attribute_always_inline bool
contains(const CsKeySet *set, int64 value)
{
	uint64 place = (uint64) value - set->min;
	bool   inside = place <= (uint64) set->max - set->min;

	if (set->bitmap == NULL)
		return *search(set, value) == value;
	place = inside ? place : 0;
	return inside & set->bitmap[place / 64] >> place % 64;
}

static pg_attribute_always_inline void
filter_values(const CsKeySet set, const void *values, int nvalues, CsMask *rows, const bool is_wide)
{
	for (int first = 0; first < nvalues; first += 64)
	{
		uint64 wanted = rows->words[first / 64];
		uint64 absent = PG_UINT64_MAX;

		if (wanted == 0)
			continue;
		if (set.keys == NULL)
			absent =
				set.min <= set.max ? outside(values, first, set.min, set.max, is_wide) : absent;
		else if (set.nkeys <= MAX_COMPARED_NKEYS)
		{
			for (int i = 0; i < set.nkeys; i++)
				absent &= outside(values, first, set.keys[i], set.keys[i], is_wide);
		}
		else
		{
			for (uint64 rest = wanted; rest != 0; rest &= rest - 1)
			{
				int	  bit = __builtin_ctzll(rest);
				int64 value = is_wide ? ((const int64 *) values)[first + bit] :
										((const uint32 *) values)[first + bit];

				absent ^= (uint64) contains(&set, value) << bit;
			}
		}
		rows->words[first / 64] = wanted & (set.negated ? absent : ~absent);
	}
}

CS_KERNEL(void, filter_wide, (const CsKeySet *set, const int64 *values, int nvalues, CsMask *rows),
		  (set, values, nvalues, rows))
{
	filter_values(*set, values, nvalues, rows, true);
}

CS_KERNEL(void, filter_narrow, (const CsKeySet *set, const uint32 *values, int nvalues, CsMask *rows),
		  (set, values, nvalues, rows))
{
	filter_values(*set, values, nvalues, rows, false);
}

void
cs_keyset_filter(const CsKeySet *set, const int64 *values, int nvalues, CsMask *rows)
{
	filter_wide(set, values, nvalues, rows);
}

void
cs_keyset_filter_narrow(const CsKeySet *set, const uint32 *values, int nvalues, CsMask *rows)
{
	filter_narrow(set, values, nvalues, rows);
}
