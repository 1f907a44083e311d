/*
 * kernel_float.c
 *		Arithmetic and casts on floats.
 *
 * All arithmetic is done on doubles; rounding that to a float4 gives what float4
 * arithmetic would.  A result that is not finite, or that may have underflowed,
 * makes the kernel decline.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "encoding/decimal.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "utils/fmgroids.h"

#define MAX_POWER_OF_FIVE 27

typedef enum Operation
{
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	NEGATE,
	ABSOLUTE,
	ROUND,
	TRUNCATE,
	FLOOR,
	CEILING,
	SQUARE_ROOT,
	IDENTITY
} Operation;

static pg_attribute_always_inline double
calculate(Operation operation, double a, double b)
{
	switch (operation)
	{
		case ADD:
			return a + b;
		case SUBTRACT:
			return a - b;
		case MULTIPLY:
			return a * b;
		case DIVIDE:
			return a / b;
		case NEGATE:
			return -a;
		case ABSOLUTE:
			return fabs(a);
		case ROUND:
			return rint(a);
		case TRUNCATE:
			return trunc(a);
		case FLOOR:
			return floor(a);
		case CEILING:
			return ceil(a);
		case SQUARE_ROOT:
			return sqrt(a);
		default:
			return a;
	}
}

#define CALCULATE_ALL(operation) \
	case operation: \
		for (int i = 0; i < nrows; i++) \
			out[i] = cs_lane_from_double( \
				calculate(operation, cs_lane_to_double(a[i]), cs_lane_to_double(b[i]))); \
		break

CS_KERNEL(void, calculate_all, (int64 *restrict out, const int64 *a, const int64 *b, int nrows, Operation operation), (out, a, b, nrows, operation))
{
	switch (operation)
	{
		CALCULATE_ALL(ADD);
		CALCULATE_ALL(SUBTRACT);
		CALCULATE_ALL(MULTIPLY);
		CALCULATE_ALL(DIVIDE);
		CALCULATE_ALL(NEGATE);
		CALCULATE_ALL(ABSOLUTE);
		CALCULATE_ALL(ROUND);
		CALCULATE_ALL(TRUNCATE);
		CALCULATE_ALL(FLOOR);
		CALCULATE_ALL(CEILING);
		CALCULATE_ALL(SQUARE_ROOT);
		CALCULATE_ALL(IDENTITY);
	}
}

/* Keep the rows whose magnitude is not between the limits, which are positive. */
CS_KERNEL(void, keep_outside, (CsMask *rows, const int64 *lanes, int64 least, int64 greatest), (rows, lanes, least, greatest))
{
	CS_MASK_KEEP(rows, i,
				 ((lanes[i] & PG_INT64_MAX) < least) | ((lanes[i] & PG_INT64_MAX) > greatest));
}

static bool
float_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	Operation	 operation = call->kernel->option;
	int			 last = call->nargs - 1;
	const int64 *a =
		cs_vector_doubles(args->scratch, args->vectors[0], call->args[0]->type, args->nrows);
	const int64 *b = last == 0 ? a :
								 cs_vector_doubles(args->scratch, args->vectors[last],
												   call->args[last]->type, args->nrows);
	bool		 narrow = call->expr.type.kind == CS_KIND_FLOAT4;
	bool   may_underflow = operation == MULTIPLY || operation == DIVIDE || operation == IDENTITY;
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);
	CsMask suspects = args->rows;

	calculate_all(out, a, b, args->nrows, operation);
	keep_outside(&suspects, out,
				 may_underflow ? cs_lane_from_double(narrow ? FLT_MIN : DBL_MIN) : 0,
				 cs_lane_from_double(narrow ? FLT_MAX : DBL_MAX));
	cs_mask_foreach(row, &suspects)
		if (cs_lane_to_double(out[row]) != 0 ||
			(cs_lane_to_double(a[row]) != 0 && cs_lane_to_double(b[row]) != 0))
			return false;
	for (int i = 0; narrow && i < args->nrows; i++)
		out[i] = Float4GetDatum(cs_lane_to_double(out[i]));
	result->values = (Datum *) out;
	return true;
}

CS_KERNEL(void, to_doubles, (int64 *restrict out, const int64 *lanes, int nrows, double divisor), (out, lanes, nrows, divisor))
{
	for (int i = 0; i < nrows; i++)
		out[i] = cs_lane_from_double(divisor == 1 ? cs_small_to_double(lanes[i]) :
													cs_small_to_double(lanes[i]) / divisor);
}

/*
 * Ten is five times two.  Dividing 128 bits by a power of five that has 63 leaves
 * more than a double holds, and a last bit for the remainder makes it round right.
 */
static bool
wide_to_doubles(CsArguments *args, const CsVector *wide, int64 *out)
{
	uint64 fives;

	if (wide->scale > MAX_POWER_OF_FIVE)
		return false;
	fives = cs_wide_power(wide->scale) >> wide->scale;
	cs_mask_foreach(row, &args->rows)
	{
		uint128 magnitude = wide->wide[row] < 0 ? -wide->wide[row] : wide->wide[row];
		int		shift = magnitude >> 64 ? __builtin_clzll(magnitude >> 64) :
										  64 + __builtin_clzll(magnitude | 1);
		uint128 quotient = (magnitude << shift) / fives;
		double	value = quotient | (quotient * fives != magnitude << shift);

		out[row] =
			cs_lane_from_double(ldexp(wide->wide[row] < 0 ? -value : value, -shift - wide->scale));
	}
	return true;
}

/* Dividing two exact doubles rounds as parsing the numeric's digits does. */
static bool
cast_to_float8(CsCall *call, CsArguments *args, CsVector *result)
{
	bool	 numeric = call->args[0]->type.kind == CS_KIND_NUMERIC;
	int64	*out = cs_scratch_lanes(args->scratch, args->nrows);
	CsVector input;

	result->values = (Datum *) out;
	if (args->vectors[0]->form == CS_FORM_WIDE)
		return wide_to_doubles(args, args->vectors[0], out);
	if (!numeric)
		input = cs_vector_bounded(args->vectors[0], &args->rows, false);
	else if (!cs_vector_decimals(args->scratch, args->vectors[0], &args->rows, args->nrows, &input))
		return false;
	if (input.min > -CS_SMALL_LIMIT && input.max < CS_SMALL_LIMIT)
		to_doubles(out, CS_LANES(&input), args->nrows,
				   numeric ? cs_decimal_powers[input.scale] : 1);
	else if (numeric)
		return false;
	else
		for (int i = 0; i < args->nrows; i++)
			out[i] = cs_lane_from_double(CS_LANES(&input)[i]);
	return true;
}

CS_KERNEL(void, to_integers, (int64 *restrict out, const int64 *lanes, int nrows), (out, lanes, nrows))
{
	for (int i = 0; i < nrows; i++)
		out[i] = cs_small_from_double(cs_lane_to_double(lanes[i]));
}

static bool
cast_to_integer(CsCall *call, CsArguments *args, CsVector *result)
{
	const int64 *lanes =
		cs_vector_doubles(args->scratch, args->vectors[0], call->args[0]->type, args->nrows);
	int	   length = call->expr.type.length;
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);
	CsMask suspects = args->rows;

	keep_outside(&suspects, lanes, 0,
				 cs_lane_from_double(length == 2 ? PG_INT16_MAX :
									 length == 4 ? PG_INT32_MAX :
												   CS_SMALL_LIMIT));
	to_integers(out, lanes, args->nrows);
	result->values = (Datum *) out;
	return cs_mask_is_empty(&suspects);
}

#define KERNEL(function, operation) \
	{ \
		function, .compute = float_arithmetic, .option = operation \
	}
#define EVERY_PAIR(suffix, operation) \
	KERNEL(F_FLOAT4##suffix, operation), KERNEL(F_FLOAT8##suffix, operation), \
		KERNEL(F_FLOAT48##suffix, operation), KERNEL(F_FLOAT84##suffix, operation)

const CsKernel cs_float_kernels[] = {EVERY_PAIR(PL, ADD),
									 EVERY_PAIR(MI, SUBTRACT),
									 EVERY_PAIR(MUL, MULTIPLY),
									 EVERY_PAIR(DIV, DIVIDE),
									 KERNEL(F_FLOAT4UM, NEGATE),
									 KERNEL(F_FLOAT8UM, NEGATE),
									 KERNEL(F_ABS_FLOAT4, ABSOLUTE),
									 KERNEL(F_ABS_FLOAT8, ABSOLUTE),
									 KERNEL(F_ROUND_FLOAT8, ROUND),
									 KERNEL(F_TRUNC_FLOAT8, TRUNCATE),
									 KERNEL(F_FLOOR_FLOAT8, FLOOR),
									 KERNEL(F_CEIL_FLOAT8, CEILING),
									 KERNEL(F_CEILING_FLOAT8, CEILING),
									 KERNEL(F_SQRT_FLOAT8, SQUARE_ROOT),
									 KERNEL(F_FLOAT8_FLOAT4, IDENTITY),
									 KERNEL(F_FLOAT4_FLOAT8, IDENTITY),
									 {F_FLOAT8_INT2, cast_to_float8},
									 {F_FLOAT8_INT4, cast_to_float8},
									 {F_FLOAT8_INT8, cast_to_float8},
									 {F_FLOAT8_NUMERIC, cast_to_float8},
									 {F_INT2_FLOAT8, cast_to_integer},
									 {F_INT4_FLOAT4, cast_to_integer},
									 {F_INT4_FLOAT8, cast_to_integer},
									 {F_INT8_FLOAT8, cast_to_integer},
									 {InvalidOid}};
