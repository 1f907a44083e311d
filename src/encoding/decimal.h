/*
 * decimal.h
 *		Conversion between numeric and scaled integers.
 */
#ifndef CS_DECIMAL_H
#define CS_DECIMAL_H

#include "encoding/arena.h"
#include "encoding/vector.h"

#define CS_DECIMAL_MAX_SCALE 18

/* 10^0 to 10^CS_DECIMAL_MAX_SCALE */
extern const int64 cs_decimal_powers[CS_DECIMAL_MAX_SCALE + 1];

#define CS_WIDE_MAX_SCALE (2 * CS_DECIMAL_MAX_SCALE)
#define CS_WIDE_LIMIT ((int128) 1 << 125)

/* 10^0 to 10^CS_WIDE_MAX_SCALE */
static inline int128
cs_wide_power(int exponent)
{
	return (int128) cs_decimal_powers[exponent / 2] * cs_decimal_powers[(exponent + 1) / 2];
}

/*
 * Read a plain numeric, with either varlena header, as *value / 10^*scale,
 * where *scale is its display scale.  False if it is not finite or does not fit.
 */
extern bool cs_decimal_from_numeric(Datum numeric, int64 *value, int *scale);

/*
 * Set *floor to the greatest integer <= numeric * 10^scale, and tell whether the
 * two are equal.  Results far outside int64, infinities and NaN, which is the
 * greatest value, come back as some inexact number outside int64.
 */
extern bool cs_decimal_floor(Datum numeric, int scale, int128 *floor);

/*
 * Build the numeric value / 10^scale with the bytes that PostgreSQL would give
 * it.  scale may be up to 38.  The digits past dscale <= scale must be zeros.
 */
extern Datum cs_decimal_to_numeric(int128 value, int scale, int dscale, CsArena *arena);

#endif
