/*
 * keys.h
 *		Give each value of a key an integer, the same for equal values.
 *
 * Integers stand for themselves, and so do decimals while they keep one scale.
 * Other values are interned, a dictionary's once for each entry.
 */
#ifndef CS_KEYS_H
#define CS_KEYS_H

#include "exec/cache.h"
#include "exec/interner.h"

typedef struct CsKeyCoder
{
	CsEquality *equality;
	bool		interns;
	int			scale; /* of decimals, or -1 */
	CsInterner	interner;

	/* From a dictionary's codes to ours: all of a small one, or those in use. */
	uint64	   map_serial;
	uint32	   nmapped;
	uint32	  *map;
	CsCache	   cache;
	CsScratch *scratch;

	/* While all values come from one large dictionary, they need not be compared. */
	uint64 sole_serial;
	uint32 sole_nentries;
	uint64 nentries_taken; /* from all large dictionaries */
} CsKeyCoder;

extern void cs_key_init(CsKeyCoder *coder, CsEquality *equality);
extern void cs_key_reset(CsKeyCoder *coder);

/*
 * Set *coded to integers with the vector's nulls, whose lanes are 0.  False if
 * the coder holds decimals and these do not fit in: call cs_key_intern() first.
 */
extern bool cs_key_encode(CsKeyCoder *coder, CsScratch *scratch, const CsVector *vector,
						  const CsRows *rows, CsVector *coded);

/* Does the vector have a large dictionary, and not the one that the last had? */
extern bool cs_key_changes_dictionary(const CsKeyCoder *coder, const CsVector *vector);

/* Start interning, and recode the decimals given out so far, which lie stride apart. */
extern void cs_key_intern(CsKeyCoder *coder, int64 *words, int stride, uint32 count,
						  const int64 *null_bits, int bit);

/* The values that some integers stand for. */
extern CsVector cs_key_decode(CsKeyCoder *coder, CsScratch *scratch, const int64 *lanes, int nrows);

/* A hash of the value, the same whatever coder it has been through. */
static inline uint64
cs_key_hash(const CsKeyCoder *coder, int64 lane)
{
	if (coder->interns)
		return coder->interner.hashes[lane];
	return coder->scale > 0 ? cs_hash_decimal(lane, coder->scale) : cs_hash_lane(lane);
}

#endif
