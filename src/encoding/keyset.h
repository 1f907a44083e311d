/*
 * keyset.h
 *		A set of 64-bit integers to test values against.
 *
 * Conditions on integers, floats, decimals and dictionary codes all come down
 * to one of these.
 */
#ifndef CS_KEYSET_H
#define CS_KEYSET_H

#include "encoding/mask.h"

/* Which of some rows pass a predicate. */
typedef enum CsMatch
{
	CS_MATCH_NONE,
	CS_MATCH_MAYBE,
	CS_MATCH_ALL
} CsMatch;

typedef struct CsKeySet
{
	int64 min; /* the set is empty if min > max */
	int64 max;
	bool  negated; /* values pass if they are not in the set */

	/* If the set has gaps, its members in order, and perhaps a bit for each from min. */
	const int64	 *keys;
	int			  nkeys;
	const uint64 *bitmap;
} CsKeySet;

static inline CsKeySet
cs_keyset_range(int64 min, int64 max, bool negated)
{
	return (CsKeySet){.min = min, .max = max, .negated = negated};
}

static inline CsMatch
cs_match_negate(CsMatch match, bool negated)
{
	return negated ? CS_MATCH_ALL - match : match;
}

/* Sorts keys and keeps pointing at them.  May allocate in context. */
extern CsKeySet cs_keyset_list(int64 *keys, int nkeys, bool negated, MemoryContext context);

/* The same test for values that lie between min and max, with fewer keys. */
extern CsKeySet cs_keyset_narrow(const CsKeySet *set, int64 min, int64 max);

/* Judge values that lie between min and max. */
extern CsMatch cs_keyset_match(const CsKeySet *set, int64 min, int64 max);

/* Clear from *rows those that fail.  values is read up to a multiple of 64. */
extern void cs_keyset_filter(const CsKeySet *set, const int64 *values, int nvalues, CsMask *rows);

/* Likewise, for a set that lies within the range of uint32. */
extern void cs_keyset_filter_narrow(const CsKeySet *set, const uint32 *values, int nvalues,
									CsMask *rows);

#endif
