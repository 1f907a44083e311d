/*
 * bitpack.h
 *		Unsigned integers of one width, back to back from the lowest bit.
 *
 * Eight values fill a whole number of bytes, and the last such group is padded
 * with zeros.  Any value is one unaligned load away, because widths that could
 * straddle nine bytes are rounded up to 64.  Readers need eight bytes of slack.
 */
#ifndef CS_BITPACK_H
#define CS_BITPACK_H

#include "encoding/simd.h"

#define CS_BITPACK_MAX_ODD_WIDTH 57
#define CS_BITPACK_MAX_NARROW_WIDTH 29

/* A packed value x <= limit stands for base + step * x. */
typedef struct CsFrame
{
	uint64 base;
	uint64 step;
	uint64 limit;
	int	   width;
} CsFrame;

static inline int
cs_bitpack_width(uint64 limit)
{
	int width = limit == 0 ? 0 : 64 - __builtin_clzll(limit);

	return width > CS_BITPACK_MAX_ODD_WIDTH ? 64 : width;
}

static inline Size
cs_bitpack_nbytes(int nvalues, int width)
{
	return (Size) ((nvalues + 7) / 8) * width;
}

/* The value that starts at a bit.  width is not zero. */
static pg_attribute_always_inline uint64
cs_bitpack_get(const char *packed, uint32 bit, int width)
{
	return cs_load_uint64(packed + bit / 8) >> (bit % 8) & PG_UINT64_MAX >> (64 - width);
}

/* Writes up to eight bytes more than cs_bitpack_nbytes(). */
extern void cs_bitpack(const uint64 *values, int nvalues, int width, char *packed);

/* Both write whole groups of eight, and return false if a value passes the limit. */
extern bool cs_bitunpack(const char *packed, int nvalues, const CsFrame *frame, int64 *values);

/* For a step of one and a width up to CS_BITPACK_MAX_NARROW_WIDTH. */
extern bool cs_bitunpack_narrow(const char *packed, int nvalues, const CsFrame *frame,
								uint32 *values);

/*
 * Clear the bits of the values that are not from min to max, or if negated of
 * those that are.  For whole words, and a width up to CS_BITPACK_MAX_NARROW_WIDTH.
 */
extern void cs_bitpack_filter(const char *packed, int nwords, int width, uint32 min, uint32 max,
							  bool negated, uint64 *words);

#endif
