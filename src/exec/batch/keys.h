/*
 * keys.h
 *		Give each value of a key an integer, the same for equal values.
 *
 * Integers stand for themselves unless they are told to be interned, and so do decimals while they keep one scale.
 * The codes of a large dictionary do too, until another comes.  Other values are
 * interned, a dictionary's once for each entry.
 */
#ifndef CS_KEYS_H
#define CS_KEYS_H

#include "exec/batch/cache.h"
#include "exec/batch/interner.h"

typedef struct CsKeyCoder
{
	CsEquality *equality;
	bool		interns;
	int			scale; /* of decimals, or -1 */
	CsInterner	interner;

	/* From a dictionary's codes to ours: all of a small one, or those in use. */
	uint64	   map_serial;
	uint32	   nmapped;
	int64	  *map;
	CsCache	   cache;
	CsScratch *scratch;

	uint64 nentries_taken; /* from all large dictionaries */

	/* Unless NULL, for each row just encoded 0 or the code of its own spelling. */
	const uint32 *spellings;

	uint32	min_borrowed_nentries;
	CsDict *borrowed; /* the dictionary whose codes we give out, or NULL */
	CsDict *spare;
} CsKeyCoder;

/* alone tells that the key has no others beside it. */
extern void cs_key_init(CsKeyCoder *coder, CsEquality *equality, bool alone);
extern void cs_key_reset(CsKeyCoder *coder);

/*
 * Set *coded to integers with the vector's nulls, whose lanes are 0.  False if
 * these do not go with the decimals or borrowed codes so far: call cs_key_intern() first.
 */
extern bool cs_key_encode(CsKeyCoder *coder, CsScratch *scratch, const CsVector *vector,
						  const CsRows *rows, CsVector *coded);

/* Does the vector have a large dictionary, and not the one that the last had? */
extern bool cs_key_changes_dictionary(const CsKeyCoder *coder, const CsVector *vector);

/* Start interning, and recode the integers given out so far, which lie stride apart. */
extern void cs_key_intern(CsKeyCoder *coder, int64 *words, int stride, uint32 count,
						  const int64 *null_bits, int bit);

/* The values that some integers stand for.  They last until the next call. */
extern CsVector cs_key_decode(CsKeyCoder *coder, CsScratch *scratch, const int64 *lanes, int nrows);

/* A hash of the value, the same whatever coder it has been through.  Not for borrowed codes. */
static inline uint64
cs_key_hash(const CsKeyCoder *coder, int64 lane)
{
	if (coder->interns)
		return coder->interner.hashes[lane];
	return coder->scale > 0 ? cs_hash_decimal(lane, coder->scale) : cs_hash_lane(lane);
}

#endif
