/*
 * distinct.h
 *		Count the distinct values of a chunk, and number them for a dictionary.
 *
 * Codes are given in order of first appearance, so that neighbouring rows have
 * close codes, and a scan meets the entries in the order they are stored.
 * Everything is allocated in the current memory context.
 */
#ifndef CS_DISTINCT_H
#define CS_DISTINCT_H

#include "encoding/slice.h"

/* Within about one percent, and exact if max - min is less than count. */
extern uint32 cs_distinct_estimate(const int64 *values, uint32 count, int64 min, int64 max);

/* Fill codes and entries, which have count places each.  Returns the number of entries. */
extern uint32 cs_distinct_integers(const int64 *values, uint32 count, int64 *codes, int64 *entries);

typedef struct CsDistinctStrings
{
	uint32	 nentries;
	CsSlice *entries;
	uint64	*hashes; /* cs_hash_slice() of each */
} CsDistinctStrings;

/* values are by-reference Datums. */
extern void cs_distinct_strings(CsType type, const int64 *values, uint32 count, int64 *codes,
								CsDistinctStrings *result);

#endif
