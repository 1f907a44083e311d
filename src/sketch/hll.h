/*
 * hll.h
 *		Count distinct values in 16 kB, with a standard error of 0.8%.
 *
 * The count depends only on the set of hashes, not on their order or on how
 * sketches were merged.  Up to CS_HLL_MAX_NHASHES it is exact.
 */
#ifndef CS_HLL_H
#define CS_HLL_H

#include "port/pg_bitutils.h"
#include "sketch/sketch.h"

#define CS_HLL_INDEX_NBITS 14
#define CS_HLL_MAX_NHASHES 256

extern CsSketch *cs_hll_add_to_hashes(CsSketch *sketch, uint64 hash);

static pg_attribute_always_inline void
cs_hll_add_to_registers(CsSketch *sketch, uint64 hash)
{
	uint8 *held = (uint8 *) (sketch + 1) + (hash >> (64 - CS_HLL_INDEX_NBITS));
	uint8  rank =
		64 - pg_leftmost_one_pos64(hash << CS_HLL_INDEX_NBITS | 1 << (CS_HLL_INDEX_NBITS - 1));

	*held = Max(*held, rank);
}

/* All bits of the hash must be well mixed. */
static pg_attribute_always_inline void
cs_hll_add(CsSketch **sketch, uint64 hash)
{
	if (*sketch != NULL && (*sketch)->kind == CS_SKETCH_REGISTERS)
		cs_hll_add_to_registers(*sketch, hash);
	else
		*sketch = cs_hll_add_to_hashes(*sketch, hash);
}

extern CsSketch *cs_hll_merge(CsSketch *sketch, const CsSketch *other);

/* A palloc'd copy, as small as can be, whose bytes depend only on the set of hashes. */
extern CsSketch *cs_hll_copy(const CsSketch *sketch);

extern int64 cs_hll_count(const CsSketch *sketch);

#endif
