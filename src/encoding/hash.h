/*
 * hash.h
 *		The hash that bloom filters are built from: XXH3, 64 bits, without a seed.
 *
 * It is part of the format.  xxHash has promised these results since 0.8.
 */
#ifndef CS_HASH_H
#define CS_HASH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "encoding/slice.h"

static inline uint64
cs_hash_slice(CsSlice slice)
{
	return XXH3_64bits(slice.data, slice.nbytes);
}

static inline uint64
cs_hash_key(int64 key)
{
	return XXH3_64bits(&key, sizeof(key));
}

#endif
