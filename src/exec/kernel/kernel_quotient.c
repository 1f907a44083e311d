/*
 * kernel_quotient.c
 *		Wide decimals: quotients, casts from floats, and arithmetic on those.
 *
 * PostgreSQL gives each quotient its own scale, enough for sixteen digits, so
 * quotients are wide decimals.  But one that is rounded at once, as when values
 * are put into bins, need not be formed at all.
 */
#include "postgres.h"

#include <float.h>

#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"

/* numeric's digits have four decimal places. */
#define DIGIT_NPLACES 4
#define SIGNIFICANT_NPLACES 16

/* A double's mantissa times ten to this power fits in 128 bits. */
#define MANTISSA_NBITS 52
#define MAX_FLOAT_SCALE 22

/*
 * A quotient of integers n / d lies at least 1 / 2d from any half or whole that
 * it is not equal to.  Keeping sixteen digits moves it less, if n is below this.
 */
#define ROUNDING_LIMIT INT64CONST(9000000000000000)

/* Multiply bounded lanes by a power of ten, unless they would reach the limit. */
static bool
add_places(CsArguments *args, CsVector *lanes, int nplaces)
{
	if (nplaces > CS_DECIMAL_MAX_SCALE)
		return false;
	lanes->scale = 0;
	return cs_vector_rescale(args->scratch, lanes, args->nrows, nplaces) &&
		   lanes->min > -ROUNDING_LIMIT && lanes->max < ROUNDING_LIMIT;
}

static bool
divide_and_round(CsArguments *args, CsVector dividends, CsVector divisors, CsRounding rounding,
				 int scale, CsVector *result)
{
	int nplaces = scale + divisors.scale - dividends.scale;

	if (!add_places(args, &dividends, Max(nplaces, 0)) ||
		!add_places(args, &divisors, Max(-nplaces, 0)))
		return false;
	*result = (CsVector){.form = CS_FORM_DECIMAL, .scale = scale};
	return cs_lanes_divide(args, &dividends, &divisors, rounding, result);
}

/* The power of ten, counted in the integer, that the first of a numeric's digits stands for. */
static pg_attribute_always_inline int
leading_place(uint64 magnitude, int scale)
{
	int place = (pg_leftmost_one_pos64(magnitude | 1) + 1) * 1233 >> 12;

	if (magnitude == 0)
		return scale;
	place = Min(place, CS_DECIMAL_MAX_SCALE);
	place -= magnitude < cs_decimal_powers[place];
	return place - ((place - scale) & (DIGIT_NPLACES - 1));
}

static inline uint64
leading_digit(uint64 magnitude, int place)
{
	return place < 0 ? magnitude * cs_decimal_powers[-place] : magnitude / cs_decimal_powers[place];
}

static inline int
dscale_of(const CsVector *decimals, int row)
{
	return decimals->dscales ? decimals->dscales[row] : decimals->scale;
}

static inline uint64
magnitude_of(const CsVector *decimals, int row)
{
	int64 lane = CS_LANES(decimals)[row];

	return lane < 0 ? -(uint64) lane : (uint64) lane;
}

/* Choose each row's scale as PostgreSQL does, and return the greatest. */
static pg_attribute_always_inline int
choose_each_scale(const CsRows *rows, const CsVector *dividends, const CsVector *divisors,
				  uint8 *restrict dscales, bool divisor_varies)
{
	const CsVector a = *dividends;
	const CsVector b = *divisors;
	uint64		   divisor_digit = 0;
	int			   divisor_place = 0;
	int			   greatest = 0;

	for (int i = 0; i < rows->count; i++)
	{
		int	   row = rows->list[i];
		uint64 dividend = magnitude_of(&a, row);
		int	   place = leading_place(dividend, a.scale);
		int	   scale;

		if (i == 0 || divisor_varies)
		{
			divisor_place = leading_place(magnitude_of(&b, row), b.scale);
			divisor_digit = leading_digit(magnitude_of(&b, row), divisor_place);
		}
		scale = SIGNIFICANT_NPLACES - (place - a.scale) + (divisor_place - b.scale) +
				DIGIT_NPLACES *
					(dividend * cs_decimal_powers[Max(-place, 0)] <
					 (uint128) (divisor_digit + 1) * (uint64) cs_decimal_powers[Max(place, 0)]);
		scale = Max(scale, Max(dscale_of(&a, row), dscale_of(&b, row)));
		dscales[row] = scale;
		greatest = Max(greatest, scale);
	}
	return greatest;
}

CS_KERNEL(int, choose_scales, (const CsRows *rows, const CsVector *dividends, const CsVector *divisors, uint8 *dscales), (rows, dividends, divisors, dscales))
{
	return divisors->min == divisors->max ?
			   choose_each_scale(rows, dividends, divisors, dscales, false) :
			   choose_each_scale(rows, dividends, divisors, dscales, true);
}

/* Scales only grow from batch to batch, so that sums seldom change theirs. */
static int *
usual_scale_of(CsCall *call)
{
	bool stale;

	return cs_call_state(call, sizeof(int), &stale);
}

static inline uint64
greatest_magnitude(const CsVector *decimals)
{
	return Max((uint64) Max(decimals->max, 0), -(uint64) Min(decimals->min, 0));
}

/*
 * If a divisor such as 100 leaves no remainder, the factor that gives quotients
 * at some scale; or else zero.  Sixteen digits hold all of theirs if they are few.
 */
static int128
exact_factor(const CsVector *dividends, const CsVector *divisors, int nplaces)
{
	int64 divisor = divisors->min;

	for (int n = 0; divisor == divisors->max && n <= Min(nplaces, SIGNIFICANT_NPLACES - 1); n++)
		if (cs_decimal_powers[n] % divisor == 0)
			return greatest_magnitude(dividends) < ROUNDING_LIMIT / cs_decimal_powers[n] ?
					   cs_wide_power(nplaces) / divisor :
					   0;
	return 0;
}

static bool
divide_widely(CsCall *call, CsArguments *args, const CsVector *dividends, const CsVector *divisors,
			  CsVector *result)
{
	CsRows	rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	uint8  *dscales = cs_scratch_array(args->scratch, args->nrows, sizeof(uint8));
	int128 *out = cs_scratch_array(args->scratch, args->nrows, sizeof(int128));
	int	   *usual_scale = usual_scale_of(call);
	int		scale = choose_scales(&rows, dividends, divisors, dscales);
	int		shift = divisors->scale - dividends->scale;
	int128	factor;

	scale = Max(scale, *usual_scale);
	*usual_scale = 0;
	if (scale + Max(shift, 0) > CS_WIDE_MAX_SCALE || scale + shift < 0 ||
		greatest_magnitude(dividends) >= CS_WIDE_LIMIT / cs_wide_power(scale + shift) ||
		greatest_magnitude(divisors) == 0)
		return false;
	factor = exact_factor(dividends, divisors, scale + shift);
	for (int i = 0; factor != 0 && i < args->nrows; i++)
		out[i] = CS_LANES(dividends)[i] * factor;
	for (int i = 0; factor == 0 && i < rows.count; i++)
	{
		int		row = rows.list[i];
		uint64	divisor = magnitude_of(divisors, row);
		int128	sign = (CS_LANES(dividends)[row] ^ CS_LANES(divisors)[row]) >> 63;
		uint128 value;

		if (unlikely(divisor == 0 || dscales[row] + shift < 0))
			return false;
		value = magnitude_of(dividends, row) * cs_wide_power(dscales[row] + shift) + divisor / 2;
		value = value / divisor * cs_wide_power(scale - dscales[row]);
		out[row] = (value ^ sign) - sign;
	}
	*usual_scale = scale;
	*result = (CsVector){.form = CS_FORM_WIDE, .wide = out, .scale = scale, .dscales = dscales};
	return true;
}

static bool
divide(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector   sides[2];
	CsRounding rounding;
	int		   scale;

	if (!cs_arguments_decimals(args, sides))
		return false;
	if (call->rounder != NULL && cs_rounding_of(call->rounder, &rounding, &scale) &&
		divide_and_round(args, sides[0], sides[1], rounding, scale, result))
		return true;
	return divide_widely(call, args, &sides[0], &sides[1], result);
}

/*
 * Round a positive double to some significant digits as printf() does, and give
 * them with their scale.  False if it is tiny, huge or not finite.
 */
static pg_attribute_always_inline bool
significant_digits(int64 bits, int ndigits, uint64 *digits, int *scale)
{
	int	   exponent = (bits >> MANTISSA_NBITS) - 1023;
	uint64 mantissa = (bits & ((INT64CONST(1) << MANTISSA_NBITS) - 1)) | INT64CONST(1)
																			 << MANTISSA_NBITS;
	int		nbits = MANTISSA_NBITS - exponent;
	uint128 scaled;

	/* The first guess may be one place too many. */
	*scale = ndigits - 1 - (exponent * 1233 >> 12);
	if (*scale > MAX_FLOAT_SCALE || *scale < 1)
		return false;
	scaled = (uint128) mantissa * cs_wide_power(*scale);
	*scale -= scaled >> nbits >= cs_decimal_powers[ndigits];
	scaled = (uint128) mantissa * cs_wide_power(*scale);
	*digits = (scaled + ((uint128) 1 << (nbits - 1)) - 1 + (scaled >> nbits & 1)) >> nbits;
	return true;
}

static pg_attribute_always_inline void
strip_zeros(uint64 *digits, int *scale, uint64 power, int nplaces)
{
	bool strips = (*scale >= nplaces) & (*digits % power == 0);

	*digits = strips ? *digits / power : *digits;
	*scale -= strips ? nplaces : 0;
}

/* Give lanes that each have their own scale one for all. */
static void
unify_scales(CsCall *call, CsArguments *args, const int64 *lanes, const uint8 *dscales,
			 CsVector *result)
{
	int128 *wide = cs_scratch_array(args->scratch, args->nrows, sizeof(int128));
	int64  *narrow = cs_scratch_lanes(args->scratch, args->nrows);
	int	   *scale = usual_scale_of(call);
	bool	fits = true;

	cs_mask_foreach(row, &args->rows)
		*scale = Max(*scale, dscales[row]);
	cs_mask_foreach(row, &args->rows)
	{
		wide[row] = lanes[row] * cs_wide_power(*scale - dscales[row]);
		narrow[row] = wide[row];
		fits &= narrow[row] == wide[row];
	}
	*result =
		(CsVector){.form = fits && *scale <= CS_DECIMAL_MAX_SCALE ? CS_FORM_DECIMAL : CS_FORM_WIDE,
				   .values = (Datum *) narrow,
				   .wide = wide,
				   .scale = *scale,
				   .dscales = dscales};
}

/* Give them the scale that the rounder would. */
static bool
round_to_scale(CsArguments *args, int64 *lanes, const uint8 *dscales, CsRounding rounding,
			   int scale, CsVector *result)
{
	int64	*units = cs_scratch_lanes(args->scratch, args->nrows);
	CsVector dividends = {.values = (Datum *) lanes};

	cs_mask_foreach(row, &args->rows)
	{
		units[row] = cs_decimal_powers[Min(Max(dscales[row] - scale, 0), CS_DECIMAL_MAX_SCALE)];
		if (__builtin_mul_overflow(lanes[row], cs_decimal_powers[Max(scale - dscales[row], 0)],
								   &lanes[row]))
			return false;
	}
	*result = (CsVector){.form = CS_FORM_DECIMAL, .scale = scale};
	return cs_lanes_divide(args, &dividends, &(CsVector){.values = (Datum *) units, .max = 1},
						   rounding, result);
}

/* PostgreSQL prints the float with as many digits as the option says, and reads that. */
static bool
cast_from_float(CsCall *call, CsArguments *args, CsVector *result)
{
	const int64 *doubles =
		cs_vector_doubles(args->scratch, args->vectors[0], call->args[0]->type, args->nrows);
	int64	  *lanes = cs_scratch_lanes(args->scratch, args->nrows);
	uint8	  *dscales = cs_scratch_array(args->scratch, args->nrows, sizeof(uint8));
	CsRounding rounding;
	int		   scale;

	cs_mask_foreach(row, &args->rows)
	{
		int64  magnitude = doubles[row] & PG_INT64_MAX;
		uint64 digits = 0;

		scale = 0;
		if (magnitude != 0 && !significant_digits(magnitude, call->kernel->option, &digits, &scale))
			return false;
		strip_zeros(&digits, &scale, 100000000, 8);
		strip_zeros(&digits, &scale, 10000, 4);
		strip_zeros(&digits, &scale, 100, 2);
		strip_zeros(&digits, &scale, 10, 1);
		lanes[row] = doubles[row] < 0 ? -digits : digits;
		dscales[row] = scale;
	}
	if (call->rounder != NULL && cs_rounding_of(call->rounder, &rounding, &scale))
		return round_to_scale(args, lanes, dscales, rounding, scale, result);
	unify_scales(call, args, lanes, dscales, result);
	return true;
}

static inline int128
wide_lane(const CsVector *vector, int row)
{
	return vector->form == CS_FORM_WIDE ? vector->wide[row] : CS_LANES(vector)[row];
}

bool
cs_wide_arithmetic(CsArguments *args, int sign, CsVector *result)
{
	int128	*out = cs_scratch_array(args->scratch, args->nrows, sizeof(int128));
	uint8	*dscales = cs_scratch_array(args->scratch, args->nrows, sizeof(uint8));
	CsVector sides[2] = {*args->vectors[0], *args->vectors[1]};
	int128	 factors[2];
	int		 scale;

	for (int a = 0; a < 2; a++)
		if (sides[a].form != CS_FORM_WIDE &&
			!cs_vector_decimals(args->scratch, args->vectors[a], &args->rows, args->nrows,
								&sides[a]))
			return false;
	scale = sign == 0 ? sides[0].scale + sides[1].scale : Max(sides[0].scale, sides[1].scale);
	if (scale > CS_WIDE_MAX_SCALE)
		return false;
	factors[0] = cs_wide_power(scale - sides[0].scale);
	factors[1] = cs_wide_power(scale - sides[1].scale) * sign;
	cs_mask_foreach(row, &args->rows)
	{
		int128 a = wide_lane(&sides[0], row);
		int128 b = wide_lane(&sides[1], row);
		int	   a_dscale = dscale_of(&sides[0], row);
		int	   b_dscale = dscale_of(&sides[1], row);

		if (unlikely(sign == 0 ? __builtin_mul_overflow(a, b, &a) :
								 __builtin_mul_overflow(a, factors[0], &a) ||
									 __builtin_mul_overflow(b, factors[1], &b) ||
									 __builtin_add_overflow(a, b, &a)) ||
			unlikely(a >= CS_WIDE_LIMIT || a <= -CS_WIDE_LIMIT))
			return false;
		out[row] = a;
		dscales[row] = sign == 0 ? a_dscale + b_dscale : Max(a_dscale, b_dscale);
	}
	*result = (CsVector){.form = CS_FORM_WIDE, .wide = out, .scale = scale, .dscales = dscales};
	return true;
}

/* The last place tells only whether any were dropped, which is all that rounding needs of them. */
bool
cs_wide_narrow(CsArguments *args, const CsVector *wide, int scale, CsVector *decimals)
{
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);
	int	   kept = Min(scale + 1, wide->scale);
	int128 unit = cs_wide_power(wide->scale - kept);

	if (kept >= CS_DECIMAL_MAX_SCALE)
		return false;
	cs_mask_foreach(row, &args->rows)
	{
		int128 quotient = wide->wide[row] / unit;
		int128 rest = wide->wide[row] - quotient * unit;

		if (unlikely(quotient <= PG_INT64_MIN / 10 || quotient >= PG_INT64_MAX / 10))
			return false;
		out[row] = quotient * 10 + (rest > 0) - (rest < 0);
	}
	*decimals = cs_vector_bounded(
		&(CsVector){.form = CS_FORM_DECIMAL, .values = (Datum *) out, .scale = kept + 1},
		&args->rows, true);
	return true;
}

const CsKernel cs_quotient_kernels[] = {{F_NUMERIC_DIV, divide},
										{F_NUMERIC_FLOAT8, cast_from_float, NULL, DBL_DIG},
										{F_NUMERIC_FLOAT4, cast_from_float, NULL, FLT_DIG},
										{InvalidOid}};
