/*
 * kernel_quotient.c
 *		Division of decimals.
 *
 * PostgreSQL gives each quotient its own scale, enough for sixteen digits, so
 * quotients are wide decimals.  But one that is rounded at once, as when values
 * are put into bins, need not be formed at all.
 */
#include "postgres.h"

#include "exec/call.h"
#include "exec/lanes.h"
#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"

/* numeric's digits have four decimal places. */
#define DIGIT_NPLACES 4
#define SIGNIFICANT_NPLACES 16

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
static inline int
leading_place(uint64 magnitude, int scale)
{
	int place = (pg_leftmost_one_pos64(magnitude | 1) + 1) * 1233 >> 12;

	if (magnitude == 0)
		return scale;
	place -= place > CS_DECIMAL_MAX_SCALE || magnitude < cs_decimal_powers[place];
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
static int
choose_scales(const CsRows *rows, const CsVector *dividends, const CsVector *divisors,
			  uint8 *dscales)
{
	uint64 divisor = 0;
	uint64 divisor_digit = 0;
	int	   divisor_place = 0;
	int	   greatest = 0;

	for (int i = 0; i < rows->count; i++)
	{
		int	   row = rows->list[i];
		uint64 dividend = magnitude_of(dividends, row);
		int	   place = leading_place(dividend, dividends->scale);
		int	   scale;

		if (divisor != magnitude_of(divisors, row))
		{
			divisor = magnitude_of(divisors, row);
			divisor_place = leading_place(divisor, divisors->scale);
			divisor_digit = leading_digit(divisor, divisor_place);
		}
		scale = SIGNIFICANT_NPLACES - (place - dividends->scale) + (divisor_place - divisors->scale) +
				DIGIT_NPLACES * (leading_digit(dividend, place) <= divisor_digit);
		scale = Max(scale, Max(dscale_of(dividends, row), dscale_of(divisors, row)));
		dscales[row] = scale;
		greatest = Max(greatest, scale);
	}
	return greatest;
}

/* Scales only grow from batch to batch, so that sums seldom change theirs. */
static bool
divide_widely(CsCall *call, CsArguments *args, const CsVector *dividends, const CsVector *divisors,
			  CsVector *result)
{
	CsRows	rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	uint8  *dscales = cs_scratch_array(args->scratch, args->nrows, sizeof(uint8));
	int128 *out = cs_scratch_array(args->scratch, args->nrows, sizeof(int128));
	bool	stale;
	int	   *usual_scale = cs_call_state(call, sizeof(int), &stale);
	int		scale = choose_scales(&rows, dividends, divisors, dscales);

	scale = Max(scale, *usual_scale);
	*usual_scale = 0;
	if (scale + divisors->scale > CS_WIDE_MAX_SCALE)
		return false;
	for (int i = 0; i < rows.count; i++)
	{
		int		row = rows.list[i];
		int		nplaces = dscales[row] + divisors->scale - dividends->scale;
		uint64	divisor = magnitude_of(divisors, row);
		uint128 value;

		if (unlikely(divisor == 0 || nplaces < 0 ||
					 __builtin_mul_overflow((uint128) magnitude_of(dividends, row),
											(uint128) cs_wide_power(nplaces), &value) ||
					 value >> 127 ||
					 __builtin_mul_overflow((value + divisor / 2) / divisor,
											(uint128) cs_wide_power(scale - dscales[row]), &value) ||
					 value >= CS_WIDE_LIMIT))
			return false;
		out[row] = (CS_LANES(dividends)[row] ^ CS_LANES(divisors)[row]) < 0 ? -value : value;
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

const CsKernel cs_quotient_kernels[] = {{F_NUMERIC_DIV, divide}, {InvalidOid}};
