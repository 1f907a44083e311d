/*
 * lanes.c
 *		Conversions between the forms of a vector, and shared arithmetic.
 */
#include "postgres.h"

#include "compat.h"
#include "encoding/decimal.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "fmgr.h"
#include "miscadmin.h"

#define NAN_BITS INT64CONST(0x7FF8000000000000)
#define INFINITY_BITS INT64CONST(0x7FF0000000000000)

Datum
cs_lane_from_datum(Datum value, CsType type)
{
	if (type.length == -1)
		return PointerGetDatum(PG_DETOAST_DATUM(value));
	if (!cs_type_is_by_value(type))
		return value;
	return (int64) (value << (64 - 8 * type.length)) >> (64 - 8 * type.length);
}

Datum
cs_lane_copy(CsScratch *scratch, Datum value, CsType type)
{
	char *copy;
	Datum plain;

	if (type.length == -1 && !VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
		!VARATT_IS_COMPRESSED(DatumGetPointer(value)))
	{
		Size nbytes = VARSIZE_ANY_EXHDR(DatumGetPointer(value));

		copy = cs_arena_alloc(&scratch->arena, VARHDRSZ + nbytes);
		SET_VARSIZE(copy, VARHDRSZ + nbytes);
		memcpy(VARDATA(copy), VARDATA_ANY(DatumGetPointer(value)), nbytes);
		return PointerGetDatum(copy);
	}
	plain = cs_lane_from_datum(value, type);
	if (cs_type_is_by_value(type))
		return plain;
	copy = cs_arena_alloc(&scratch->arena, cs_lane_nbytes(plain, type));
	memcpy(copy, DatumGetPointer(plain), cs_lane_nbytes(plain, type));
	if (plain != value)
		pfree(DatumGetPointer(plain));
	return PointerGetDatum(copy);
}

CS_KERNEL(void, fill, (int64 *lanes, int nrows, int64 value), (lanes, nrows, value))
{
	for (int i = 0; i < nrows; i++)
		lanes[i] = value;
}

void
cs_lanes_fill(int64 *lanes, int nrows, int64 value)
{
	fill(lanes, nrows, value);
}

CS_KERNEL(void, spread_bits, (int64 *restrict lanes, const CsMask *mask, int nrows), (lanes, mask, nrows))
{
	for (int w = 0; w * 64 < nrows; w++, lanes += 64)
	{
		uint64 word = mask->words[w];

		for (int j = 0; j < 64; j++)
			lanes[j] = CS_LANE_SELECTED(word, j) & 1;
	}
}

int64 *
cs_lanes_of_mask(CsScratch *scratch, const CsMask *mask, int nrows)
{
	int64 *lanes = cs_scratch_lanes(scratch, nrows);

	spread_bits(lanes, mask, nrows);
	return lanes;
}

CS_KERNEL(void, blend, (int64 *restrict lanes, const int64 *restrict others, const CsMask *rows), (lanes, others, rows))
{
	for (int w = 0; w < CS_MASK_NWORDS; w++, lanes += 64, others += 64)
	{
		uint64 word = rows->words[w];

		if (word != 0)
			for (int j = 0; j < 64; j++)
				lanes[j] ^= (lanes[j] ^ others[j]) & CS_LANE_SELECTED(word, j);
	}
}

void
cs_lanes_blend(int64 *lanes, const int64 *others, const CsMask *rows)
{
	blend(lanes, others, rows);
}

/* Sixteen running bounds, because comparing and selecting has a long latency. */
CS_KERNEL(void, find_bounds, (const int64 *lanes, const CsMask *rows, int64 *min, int64 *max), (lanes, rows, min, max))
{
	int64 least[16];
	int64 greatest[16];

	for (int k = 0; k < 16; k++)
	{
		least[k] = PG_INT64_MAX;
		greatest[k] = PG_INT64_MIN;
	}
	for (int w = 0; w < CS_MASK_NWORDS; w++, lanes += 64)
	{
		uint64 word = rows->words[w];
		int64  standin;

		if (word == 0)
			continue;
		standin = lanes[__builtin_ctzll(word)];
		for (int64 j = 0; j < 64; j += 16)
#pragma GCC unroll 1
			for (int64 k = 0; k < 16; k++)
			{
				int64 lane = standin ^ ((standin ^ lanes[j + k]) & CS_LANE_SELECTED(word, j + k));

				least[k] = Min(least[k], lane);
				greatest[k] = Max(greatest[k], lane);
			}
	}
	*min = least[0];
	*max = greatest[0];
	for (int k = 1; k < 16; k++)
	{
		*min = Min(*min, least[k]);
		*max = Max(*max, greatest[k]);
	}
}

void
cs_lanes_bounds(const int64 *lanes, const CsMask *rows, int64 *min, int64 *max)
{
	find_bounds(lanes, rows, min, max);
}

CS_KERNEL(void, multiply_add, (int64 *out, const int64 *lanes, int nrows, int64 factor, int64 offset), (out, lanes, nrows, factor, offset))
{
	for (int i = 0; i < nrows; i++)
		out[i] = lanes[i] * factor + offset;
}

const int64 *
cs_lanes_scale(CsScratch *scratch, const int64 *lanes, int nrows, int64 factor)
{
	int64 *out;

	if (factor == 1)
		return lanes;
	out = cs_scratch_lanes(scratch, nrows);
	multiply_add(out, lanes, nrows, factor, 0);
	return out;
}

/*
 * (n + 1/2) / d is at least 1 / 2d from an integer, which is more than the
 * error of multiplying by the reciprocal while n is below CS_SMALL_LIMIT.
 */
CS_KERNEL(void, bucket_small, (int64 *restrict out, const int64 *lanes, int nrows, int64 start, int64 divisor, int64 factor, int64 offset),
		  (out, lanes, nrows, start, divisor, factor, offset))
{
	double reciprocal = 1.0 / divisor;
	double multiplier = factor;

	for (int i = 0; i < nrows; i++)
	{
		double quotient =
			(cs_small_to_double((lanes[i] - start) & (CS_SMALL_LIMIT - 1)) + 0.5) * reciprocal;

		quotient = (quotient - 0.5 + CS_SMALL_BIAS) - CS_SMALL_BIAS;
		out[i] = cs_small_from_double(quotient * multiplier) + offset;
	}
}

int64 *
cs_lanes_bucket(CsScratch *scratch, const CsVector *bounded, int nrows, int64 origin, int64 divisor,
				int64 factor, int64 offset)
{
	const int64 *lanes = CS_LANES(bounded);
	int64		*out = cs_scratch_lanes(scratch, nrows);
	int64		 first = cs_floor_divide(bounded->min - origin, divisor);
	int128		 span = (int128) bounded->max - origin - (int128) first * divisor;

	if (span < divisor)
		fill(out, nrows, first * factor + offset);
	else if (span < CS_SMALL_LIMIT / 2 && factor <= divisor)
		bucket_small(out, lanes, nrows, origin + first * divisor, divisor, factor,
					 first * factor + offset);
	else
		for (int i = 0; i < nrows; i++)
			out[i] = cs_floor_divide(lanes[i] - origin, divisor) * factor + offset;
	return out;
}

void
cs_vector_repeat(CsVector *vector, int64 *lanes, int nrows, Datum value, bool isnull, CsType type)
{
	static CsMask all_rows;
	int64		  lane = isnull ? 0 : (int64) value;
	int64		  decimal = 0;
	int			  scale = 0;

	*vector = (CsVector){.values = (Datum *) lanes, .has_bounds = type.kind == CS_KIND_INT};
	if (isnull)
	{
		cs_mask_fill(&all_rows, CS_VECTOR_NROWS);
		vector->nulls = &all_rows;
	}
	if (type.kind == CS_KIND_NUMERIC &&
		(isnull || cs_decimal_from_numeric(value, &decimal, &scale)))
	{
		vector->form = CS_FORM_DECIMAL;
		vector->scale = scale;
		vector->has_bounds = true;
		lane = decimal;
	}
	vector->min = vector->max = lane;
	fill(lanes, nrows, lane);
}

CsVector
cs_vector_bounded(const CsVector *vector, const CsMask *rows, bool exact)
{
	CsVector bounded = *vector;

	if (exact || !vector->has_bounds)
		find_bounds(CS_LANES(vector), rows, &bounded.min, &bounded.max);
	if (bounded.min > bounded.max)
		bounded.min = bounded.max = 0;
	bounded.has_bounds = true;
	return bounded;
}

CsVector
cs_vector_of_codes(CsScratch *scratch, CsDict *dict, const int64 *codes, int nrows)
{
	uint32 *narrow = cs_scratch_array(scratch, nrows, sizeof(uint32));

	for (int i = 0; i < nrows; i++)
		narrow[i] = codes[i];
	return (CsVector){.form = CS_FORM_DICT, .codes = narrow, .dict = dict};
}

const Datum *
cs_vector_datums(CsScratch *scratch, const CsVector *vector, const CsRows *rows)
{
	CsRows	present;
	Datum  *datums;
	uint32 *codes;

	if (vector->form == CS_FORM_DATUM)
		return vector->values;
	present = cs_rows_without(scratch, rows, vector->nulls);
	datums = (Datum *) cs_scratch_lanes(scratch, rows->nlanes);
	if (vector->form == CS_FORM_DECIMAL)
	{
		for (int i = 0; i < present.count; i++)
			datums[present.list[i]] = cs_decimal_lane_to_numeric(scratch, vector, present.list[i]);
		return datums;
	}

	if (vector->form == CS_FORM_WIDE)
	{
		cs_mask_foreach(row, present.mask)
			datums[row] = cs_decimal_to_numeric(vector->wide[row], vector->scale,
												vector->dscales[row], &scratch->arena);
		return datums;
	}

	if (present.count == 0)
		return datums;
	codes = cs_scratch_array(scratch, present.count, sizeof(uint32));
	for (int i = 0; i < present.count; i++)
		codes[i] = vector->codes[present.list[i]];
	vector->dict->fetch(vector->dict, codes, present.count, datums);
	for (int i = present.count - 1; i >= 0; i--)
		datums[present.list[i]] = datums[i];
	return datums;
}

bool
cs_vector_decimals(CsScratch *scratch, const CsVector *vector, const CsMask *rows, int nrows,
				   CsVector *decimals)
{
	CsRows		 list;
	const Datum *datums;
	int64		*lanes;
	uint8		*dscales;
	int			 least_scale = CS_DECIMAL_MAX_SCALE;
	int			 scale = 0;

	if (vector->form == CS_FORM_DECIMAL)
	{
		*decimals = cs_vector_bounded(vector, rows, false);
		return true;
	}
	list = cs_rows_of(scratch, rows, nrows);
	datums = cs_vector_datums(scratch, vector, &list);
	lanes = cs_scratch_lanes(scratch, nrows);
	dscales = cs_scratch_array(scratch, nrows, sizeof(uint8));
	for (int i = 0; i < list.count; i++)
	{
		int row = list.list[i];
		int dscale;

		if (!cs_decimal_from_numeric(datums[row], &lanes[row], &dscale))
			return false;
		dscales[row] = dscale;
		scale = Max(scale, dscale);
		least_scale = Min(least_scale, dscale);
	}
	for (int i = 0; i < list.count && least_scale < scale; i++)
	{
		int row = list.list[i];

		if (__builtin_mul_overflow(lanes[row], cs_decimal_powers[scale - dscales[row]],
								   &lanes[row]))
			return false;
	}
	*decimals = cs_vector_bounded(&(CsVector){.form = CS_FORM_DECIMAL,
											  .nulls = vector->nulls,
											  .values = (Datum *) lanes,
											  .scale = scale,
											  .dscales = least_scale < scale ? dscales : NULL},
								  rows, true);
	return true;
}

bool
cs_vector_rescale(CsScratch *scratch, CsVector *decimals, int nrows, int scale)
{
	int64 factor = cs_decimal_powers[scale - decimals->scale];

	if (factor == 1)
		return true;
	if (__builtin_mul_overflow(decimals->min, factor, &decimals->min) ||
		__builtin_mul_overflow(decimals->max, factor, &decimals->max))
		return false;
	if (decimals->min == decimals->max)
	{
		int64 *lanes = cs_scratch_lanes(scratch, nrows);

		fill(lanes, nrows, decimals->min);
		decimals->values = (Datum *) lanes;
	}
	else
		decimals->values =
			(const Datum *) cs_lanes_scale(scratch, CS_LANES(decimals), nrows, factor);
	if (decimals->dscales == NULL)
		decimals->dscales =
			memset(cs_scratch_array(scratch, nrows, sizeof(uint8)), decimals->scale, nrows);
	decimals->scale = scale;
	return true;
}

CS_KERNEL(void, widen_floats, (int64 *restrict out, const int64 *lanes, int nrows), (out, lanes, nrows))
{
	for (int i = 0; i < nrows; i++)
	{
		int32 bits = (int32) lanes[i];
		float value;

		memcpy(&value, &bits, sizeof(value));
		out[i] = cs_lane_from_double(value);
	}
}

const int64 *
cs_vector_doubles(CsScratch *scratch, const CsVector *vector, CsType type, int nrows)
{
	int64 *out;

	if (type.kind == CS_KIND_FLOAT8)
		return CS_LANES(vector);
	out = cs_scratch_lanes(scratch, nrows);
	widen_floats(out, CS_LANES(vector), nrows);
	return out;
}

CS_KERNEL(void, order_floats, (int64 *restrict out, const int64 *lanes, int nrows, int64 minus_zero), (out, lanes, nrows, minus_zero))
{
	for (int i = 0; i < nrows; i++)
	{
		int64 lane = (lanes[i] & PG_INT64_MAX) > INFINITY_BITS ? NAN_BITS : lanes[i];

		out[i] = cs_float_flip(lane == PG_INT64_MIN ? minus_zero : lane);
	}
}

int64 *
cs_vector_float_order(CsScratch *scratch, const CsVector *vector, CsType type, int nrows,
					  bool merge_zeros)
{
	int64 *out = cs_scratch_lanes(scratch, nrows);

	order_floats(out, cs_vector_doubles(scratch, vector, type, nrows), nrows,
				 merge_zeros ? 0 : PG_INT64_MIN);
	return out;
}

#define ST_SORT sort_lanes
#define ST_ELEMENT_TYPE int64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
cs_lanes_sort(int64 *lanes, Size nlanes)
{
	sort_lanes(lanes, nlanes);
}

CsVector
cs_vector_of_words(CsScratch *scratch, const int64 *words, const int64 *null_bits, int bit,
				   Size stride, int nrows)
{
	int64 *restrict lanes = cs_scratch_lanes(scratch, nrows);
	int64  any_null = 0;
	CsMask nulls = {0};

	for (int i = 0; i < nrows; i++)
	{
		lanes[i] = words[i * stride];
		any_null |= null_bits[i * stride];
	}
	for (int i = 0; any_null >> bit & 1 && i < nrows; i++)
		nulls.words[i / 64] |= (uint64) (null_bits[i * stride] >> bit & 1) << i % 64;
	return (CsVector){.values = (Datum *) lanes, .nulls = cs_scratch_nulls(scratch, &nulls)};
}

static pg_attribute_always_inline void *
gather_array(CsScratch *scratch, const char *in, Size width, const uint16 *rows, int nrows)
{
	char *restrict out = cs_scratch_array(scratch, nrows, width);

	for (int i = 0; i < nrows; i++)
		memcpy(out + i * width, in + rows[i] * width, width);
	return out;
}

const CsVector *
cs_vector_gather(CsScratch *scratch, const CsVector *vector, const uint16 *rows, int nrows)
{
	CsVector result = *vector;
	CsMask	 nulls = {0};

	if (vector->form == CS_FORM_DICT)
		result.codes =
			gather_array(scratch, (const char *) vector->codes, sizeof(uint32), rows, nrows);
	else if (vector->form == CS_FORM_WIDE)
		result.wide =
			gather_array(scratch, (const char *) vector->wide, sizeof(int128), rows, nrows);
	else
		result.values =
			gather_array(scratch, (const char *) vector->values, sizeof(Datum), rows, nrows);
	if (vector->dscales != NULL)
		result.dscales = gather_array(scratch, (const char *) vector->dscales, 1, rows, nrows);
	for (int i = 0; vector->nulls != NULL && i < nrows; i++)
		nulls.words[i / 64] |= (uint64) cs_mask_test(vector->nulls, rows[i]) << i % 64;
	result.nulls = cs_scratch_nulls(scratch, &nulls);
	return cs_scratch_vector(scratch, &result);
}
