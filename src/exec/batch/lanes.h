/*
 * lanes.h
 *		Read a vector in the form that a kernel wants, and the arithmetic that
 *		many kernels share.
 *
 * A mask argument names rows that are active and not null.  Results live in
 * the scratch memory, or are the input itself.
 */
#ifndef CS_LANES_H
#define CS_LANES_H

#include "compat.h"
#include "encoding/decimal.h"
#include "exec/batch/batch.h"

#define CS_LANES(vector) ((const int64 *) (vector)->values)

static inline bool
cs_type_is_by_value(CsType type)
{
	return type.kind == CS_KIND_INT || type.kind == CS_KIND_FLOAT4 || type.kind == CS_KIND_FLOAT8;
}

static pg_attribute_always_inline double
cs_lane_to_double(int64 lane)
{
	double value;

	memcpy(&value, &lane, sizeof(value));
	return value;
}

static pg_attribute_always_inline int64
cs_lane_from_double(double value)
{
	int64 lane;

	memcpy(&lane, &value, sizeof(lane));
	return lane;
}

/*
 * AVX2 cannot convert between int64 and double.  Within CS_SMALL_LIMIT of zero,
 * adding this number does it: the integer is then the low bits of the double.
 */
#define CS_SMALL_LIMIT (INT64CONST(1) << 50)
#define CS_SMALL_BIAS 6755399441055744.0

static pg_attribute_always_inline double
cs_small_to_double(int64 value)
{
	return cs_lane_to_double(value + cs_lane_from_double(CS_SMALL_BIAS)) - CS_SMALL_BIAS;
}

/* Rounds to the nearest integer, and to even. */
static pg_attribute_always_inline int64
cs_small_from_double(double value)
{
	return cs_lane_from_double(value + CS_SMALL_BIAS) - cs_lane_from_double(CS_SMALL_BIAS);
}

/* Turns a double's bits into an integer that orders as it does, and back. */
static pg_attribute_always_inline int64
cs_float_flip(int64 lane)
{
	return lane ^ (-(int64) (lane < 0) & PG_INT64_MAX);
}

static inline int64
cs_floor_divide(int64 value, int64 divisor)
{
	return value / divisor - (value % divisor < 0);
}

/* A Datum as CS_FORM_DATUM wants it.  May allocate in the current context. */
extern Datum cs_lane_from_datum(Datum value, CsType type);

/* The same, copied into the scratch memory. */
extern Datum cs_lane_copy(CsScratch *scratch, Datum value, CsType type);

/* The size of a by-reference value. */
static inline Size
cs_lane_nbytes(Datum value, CsType type)
{
	return type.length > 0 ? type.length : VARSIZE(DatumGetPointer(value));
}

/* Those of its bytes that count under its kind. */
static inline Size
cs_lane_bytes(Datum value, CsType type, const char **bytes)
{
	Size nbytes;

	*bytes = DatumGetPointer(value);
	if (type.length > 0)
		return type.length;
	nbytes = VARSIZE(*bytes) - VARHDRSZ;
	*bytes += VARHDRSZ;
	while (type.kind == CS_KIND_PADDED && nbytes > 0 && (*bytes)[nbytes - 1] == ' ')
		nbytes--;
	return nbytes;
}

static inline int
cs_lane_compare_bytes(Datum a, Datum b, CsType type)
{
	const char *a_bytes;
	const char *b_bytes;
	Size		a_nbytes = cs_lane_bytes(a, type, &a_bytes);
	Size		b_nbytes = cs_lane_bytes(b, type, &b_bytes);
	int			order = memcmp(a_bytes, b_bytes, Min(a_nbytes, b_nbytes));

	return order != 0 ? order : (a_nbytes > b_nbytes) - (a_nbytes < b_nbytes);
}

extern void cs_lanes_fill(int64 *lanes, int nrows, int64 value);

/* One for the rows of a mask, and zero for the others. */
extern int64 *cs_lanes_of_mask(CsScratch *scratch, const CsMask *mask, int nrows);

extern void cs_lanes_sort(int64 *lanes, Size nlanes);

/* Overwrite the lanes of some rows. */
extern void cs_lanes_blend(int64 *lanes, const int64 *others, const CsMask *rows);

/* Exact bounds.  With no rows, *min > *max. */
extern void cs_lanes_bounds(const int64 *lanes, const CsMask *rows, int64 *min, int64 *max);

/* Each lane times a factor, which the caller knows not to overflow. */
extern const int64 *cs_lanes_scale(CsScratch *scratch, const int64 *lanes, int nrows, int64 factor);

/*
 * floor((lane - origin) / divisor) * factor + offset, for lanes within the
 * bounds and a positive divisor.  lane - origin must not overflow.
 */
extern int64 *cs_lanes_bucket(CsScratch *scratch, const CsVector *bounded, int nrows, int64 origin,
							  int64 divisor, int64 factor, int64 offset);

/* One value in every row.  Numerics that fit become decimals. */
extern void cs_vector_repeat(CsVector *vector, int64 *lanes, int nrows, Datum value, bool isnull,
							 CsType type);

/* Integers or decimals with bounds: the vector's own, unless exact ones are asked for. */
extern CsVector cs_vector_bounded(const CsVector *vector, const CsMask *rows, bool exact);

static inline Datum
cs_decimal_lane_to_numeric(CsScratch *scratch, const CsVector *decimals, int row)
{
	return cs_decimal_to_numeric(CS_LANES(decimals)[row], decimals->scale,
								 decimals->dscales ? decimals->dscales[row] : decimals->scale,
								 &scratch->arena);
}

extern CsVector cs_vector_of_codes(CsScratch *scratch, CsDict *dict, const int64 *codes, int nrows);

/* Datums for some rows, of which nulls are skipped. */
extern const Datum *cs_vector_datums(CsScratch *scratch, const CsVector *vector,
									 const CsRows *rows);

/* Numerics as decimals with bounds.  False if one of the rows does not fit. */
extern bool cs_vector_decimals(CsScratch *scratch, const CsVector *vector, const CsMask *rows,
							   int nrows, CsVector *decimals);

/* Give decimals a scale no smaller than their own.  False if they would overflow. */
extern bool cs_vector_rescale(CsScratch *scratch, CsVector *decimals, int nrows, int scale);

/* Floats of either width as the bits of doubles. */
extern const int64 *cs_vector_doubles(CsScratch *scratch, const CsVector *vector, CsType type,
									  int nrows);

/*
 * Floats as integers in the same order, with one NaN above all.  -0 is just
 * below 0, unless the two are to be merged.
 */
extern int64 *cs_vector_float_order(CsScratch *scratch, const CsVector *vector, CsType type,
									int nrows, bool merge_zeros);

/* Words that lie stride apart, each null if a bit is set in the word as far on from null_bits. */
extern CsVector cs_vector_of_words(CsScratch *scratch, const int64 *words, const int64 *null_bits,
								   int bit, Size stride, int nrows);

/* A vector whose lane i is lane rows[i] of another. */
extern const CsVector *cs_vector_gather(CsScratch *scratch, const CsVector *vector,
										const uint16 *rows, int nrows);

#endif
