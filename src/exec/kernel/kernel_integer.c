/*
 * kernel_integer.c
 *		Arithmetic and casts on integers, dates and decimals.
 *
 * No row is checked for overflow.  The bounds of the arguments give those of
 * the result, and if they do not fit its type the kernel declines.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "encoding/decimal.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "utils/fmgroids.h"

typedef enum Operation
{
	ADD,
	SUBTRACT,
	MULTIPLY,
	DIVIDE,
	MODULO,
	NEGATE,
	ABSOLUTE,
	AND,
	OR,
	SHIFT_RIGHT
} Operation;

static bool
set_bounds(CsCall *call, CsVector *result, int128 min, int128 max)
{
	int nbytes = call->expr.type.kind == CS_KIND_NUMERIC ? sizeof(int64) : call->expr.type.length;
	int128 limit = (int128) 1 << (8 * nbytes - 1);

	result->has_bounds = true;
	result->min = min;
	result->max = max;
	return min >= -limit && max < limit;
}

static bool
bound_operation(CsCall *call, Operation operation, const CsVector *a, const CsVector *b,
				CsVector *result)
{
	int128 corners[4] = {(int128) a->min * b->min, (int128) a->min * b->max,
						 (int128) a->max * b->min, (int128) a->max * b->max};

	if (operation == ADD)
		return set_bounds(call, result, (int128) a->min + b->min, (int128) a->max + b->max);
	if (operation == SUBTRACT)
		return set_bounds(call, result, (int128) a->min - b->max, (int128) a->max - b->min);
	return set_bounds(call, result, Min(Min(corners[0], corners[1]), Min(corners[2], corners[3])),
					  Max(Max(corners[0], corners[1]), Max(corners[2], corners[3])));
}

CS_KERNEL(void, operate, (int64 *restrict out, const int64 *a, const int64 *b, int nrows, Operation operation), (out, a, b, nrows, operation))
{
	for (int i = 0; i < nrows; i++)
		out[i] = operation == ADD ? a[i] + b[i] : operation == SUBTRACT ? a[i] - b[i] : a[i] * b[i];
}

/* An argument's own bounds may be loose, so exact ones get a second try. */
static bool
apply(CsCall *call, CsArguments *args, CsVector *sides, CsVector *result)
{
	Operation operation = call->kernel->option;
	int64	 *out;

	for (int exact = 0;
		 exact == 0 || !bound_operation(call, operation, &sides[0], &sides[1], result); exact++)
	{
		if (exact == 2)
			return false;
		for (int a = 0; a < 2; a++)
			sides[a] = cs_vector_bounded(&sides[a], &args->rows, exact);
	}
	out = cs_scratch_lanes(args->scratch, args->nrows);
	operate(out, CS_LANES(&sides[0]), CS_LANES(&sides[1]), args->nrows, operation);
	result->values = (Datum *) out;
	return true;
}

static bool
integer_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector sides[2] = {*args->vectors[0], *args->vectors[1]};

	return apply(call, args, sides, result);
}

static bool
are_dates(const CsVector *days)
{
	return IS_VALID_DATE(days->min) && IS_VALID_DATE(days->max);
}

static bool
date_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector sides[2] = {*args->vectors[0], *args->vectors[1]};

	return apply(call, args, sides, result) && are_dates(&sides[0]) &&
		   are_dates(call->argtypes[1] == INT4OID ? result : &sides[1]);
}

static bool
narrow_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	bool	 multiply = call->kernel->option == MULTIPLY;
	CsVector sides[2];
	uint8	*dscales;

	if (!(multiply ? cs_arguments_decimals(args, sides) : cs_arguments_align(args, sides)))
		return false;
	result->form = CS_FORM_DECIMAL;
	result->scale = sides[0].scale + (multiply ? sides[1].scale : 0);
	if (result->scale > CS_DECIMAL_MAX_SCALE || !apply(call, args, sides, result))
		return false;

	/* A sum shows the digits of the longer argument, a product those of both. */
	if (multiply ? !sides[0].dscales && !sides[1].dscales : !sides[0].dscales || !sides[1].dscales)
		return true;
	result->dscales = dscales = cs_scratch_array(args->scratch, args->nrows, sizeof(uint8));
	for (int i = 0; i < args->nrows; i++)
	{
		int a = sides[0].dscales ? sides[0].dscales[i] : sides[0].scale;
		int b = sides[1].dscales ? sides[1].dscales[i] : sides[1].scale;

		dscales[i] = multiply ? a + b : Max(a, b);
	}
	return true;
}

static bool
decimal_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	Operation operation = call->kernel->option;

	return (args->vectors[0]->form != CS_FORM_WIDE && args->vectors[1]->form != CS_FORM_WIDE &&
			narrow_arithmetic(call, args, result)) ||
		   cs_wide_arithmetic(args, (operation == ADD) - (operation == SUBTRACT), result);
}

static pg_attribute_always_inline int64
rounded_quotient(int64 dividend, int64 divisor, CsRounding rounding)
{
	int64  quotient = dividend / divisor;
	int64  rest = dividend % divisor;
	int64  sign = (dividend ^ divisor) < 0 ? -1 : 1;
	uint64 magnitude = rest < 0 ? -(uint64) rest : (uint64) rest;

	if (rounding == CS_ROUND_TO_NEAREST)
		return quotient +
			   (2 * magnitude >= (divisor < 0 ? -(uint64) divisor : (uint64) divisor) ? sign : 0);
	return quotient +
		   (rest != 0 && rounding == (sign < 0 ? CS_ROUND_DOWN : CS_ROUND_UP) ? sign : 0);
}

/* With one positive divisor, most ways of rounding are the floor from another origin. */
static bool
divide_by_constant(CsArguments *args, const CsVector *dividends, int64 divisor, CsRounding rounding,
				   CsVector *result)
{
	int64 origin = rounding == CS_ROUND_UP		   ? 1 - divisor :
				   rounding == CS_ROUND_TO_NEAREST ? -(divisor / 2) :
													 0;

	result->has_bounds = true;
	result->min = rounded_quotient(dividends->min, divisor, rounding);
	result->max = rounded_quotient(dividends->max, divisor, rounding);
	if ((dividends->min < 0 && rounding != CS_ROUND_DOWN && rounding != CS_ROUND_UP) ||
		dividends->max > PG_INT64_MAX + origin || dividends->min < PG_INT64_MIN + divisor)
		return false;
	result->values =
		(Datum *) cs_lanes_bucket(args->scratch, dividends, args->nrows, origin, divisor, 1, 0);
	return true;
}

bool
cs_lanes_divide(CsArguments *args, const CsVector *dividends, const CsVector *divisors,
				CsRounding rounding, CsVector *result)
{
	const int64 *a = CS_LANES(dividends);
	const int64 *b = CS_LANES(divisors);
	int64		*out;

	result->has_bounds = false;
	if (divisors->min == divisors->max && divisors->min > 0 &&
		divide_by_constant(args, dividends, divisors->min, rounding, result))
		return true;
	out = cs_scratch_lanes(args->scratch, args->nrows);
	cs_mask_foreach(row, &args->rows)
	{
		if (unlikely(b[row] == 0 || (b[row] == -1 && a[row] <= PG_INT16_MIN)))
			return false;
		out[row] = rounded_quotient(a[row], b[row], rounding);
	}
	result->values = (Datum *) out;
	return true;
}

static bool
integer_division(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector dividends = cs_vector_bounded(args->vectors[0], &args->rows, false);
	CsVector divisors = cs_vector_bounded(args->vectors[1], &args->rows, false);
	int64	*products;
	int64	*out;

	if (!cs_lanes_divide(args, &dividends, &divisors, CS_ROUND_TO_ZERO, result))
		return false;
	if (call->kernel->option == DIVIDE)
		return true;
	products = cs_scratch_lanes(args->scratch, args->nrows);
	out = cs_scratch_lanes(args->scratch, args->nrows);
	operate(products, CS_LANES(result), CS_LANES(&divisors), args->nrows, MULTIPLY);
	operate(out, CS_LANES(&dividends), products, args->nrows, SUBTRACT);
	*result = (CsVector){.values = (Datum *) out,
						 .has_bounds = divisors.min > 0,
						 .min = Max(Min(dividends.min, 0), 1 - divisors.max),
						 .max = Min(Max(dividends.max, 0), divisors.max - 1)};
	return true;
}

CS_KERNEL(void, operate_on_bits, (int64 *restrict out, const int64 *a, const int64 *b, int nrows, Operation operation), (out, a, b, nrows, operation))
{
	for (int i = 0; i < nrows; i++)
		out[i] = operation == AND ? a[i] & b[i] :
				 operation == OR  ? a[i] | b[i] :
									a[i] >> (b[i] & 63);
}

static bool
bit_arithmetic(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector right = cs_vector_bounded(args->vectors[1], &args->rows, false);
	int64	*out = cs_scratch_lanes(args->scratch, args->nrows);

	/* Processors differ on a shift by more bits than there are. */
	if (call->kernel->option == SHIFT_RIGHT &&
		(right.min < 0 || right.max >= 8 * call->expr.type.length))
		return false;
	operate_on_bits(out, CS_LANES(args->vectors[0]), CS_LANES(&right), args->nrows,
					call->kernel->option);
	*result = (CsVector){.values = (Datum *) out,
						 .has_bounds = call->kernel->option == AND && right.min >= 0,
						 .max = right.max};
	return true;
}

/* The one argument as bounded lanes. */
static bool
only_argument(CsCall *call, CsArguments *args, CsVector *vector)
{
	if (call->args[0]->type.kind == CS_KIND_NUMERIC)
		return cs_vector_decimals(args->scratch, args->vectors[0], &args->rows, args->nrows,
								  vector);
	*vector = cs_vector_bounded(args->vectors[0], &args->rows, false);
	return true;
}

CS_KERNEL(void, flip_signs, (int64 *restrict out, const int64 *lanes, int nrows, int64 limit), (out, lanes, nrows, limit))
{
	for (int i = 0; i < nrows; i++)
		out[i] = lanes[i] <= limit ? -lanes[i] : lanes[i];
}

static bool
change_sign(CsCall *call, CsArguments *args, CsVector *result)
{
	bool   negate = call->kernel->option == NEGATE;
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);
	int128 min;
	int128 max;

	if (!only_argument(call, args, result))
		return false;
	flip_signs(out, CS_LANES(result), args->nrows, negate ? PG_INT64_MAX : 0);
	result->values = (Datum *) out;
	min = result->min;
	max = result->max;
	return negate ? set_bounds(call, result, -max, -min) :
					set_bounds(call, result, 0, Max(max, -min));
}

/* To another integer type or to numeric. */
static bool
integer_cast(CsCall *call, CsArguments *args, CsVector *result)
{
	only_argument(call, args, result);
	if (!set_bounds(call, result, result->min, result->max))
		*result = cs_vector_bounded(result, &args->rows, true);
	result->form = call->expr.type.kind == CS_KIND_NUMERIC ? CS_FORM_DECIMAL : CS_FORM_DATUM;
	result->scale = 0;
	result->dscales = NULL;
	return set_bounds(call, result, result->min, result->max);
}

bool
cs_rounding_of(CsCall *call, CsRounding *rounding, int *scale)
{
	Datum argument = 0;

	if (call->nargs == 2 && !cs_call_constant(call, 1, &argument))
		return false;
	*rounding = call->kernel->option;
	*scale = DatumGetInt32(argument);
	if (call->kernel->function == F_NUMERIC_NUMERIC_INT4)
		*scale = *scale < VARHDRSZ ? -1 : (*scale - VARHDRSZ) & 0xFFFF;
	return *scale >= 0 && *scale <= CS_DECIMAL_MAX_SCALE;
}

/* A type modifier has the precision above the scale. */
static bool
fits_precision(CsCall *call, const CsVector *decimals)
{
	Datum modifier;
	int	  precision;

	if (call->kernel->function != F_NUMERIC_NUMERIC_INT4 || !cs_call_constant(call, 1, &modifier))
		return true;
	precision = (DatumGetInt32(modifier) - VARHDRSZ) >> 16;
	return precision > CS_DECIMAL_MAX_SCALE || (decimals->min > -cs_decimal_powers[precision] &&
												decimals->max < cs_decimal_powers[precision]);
}

/* round(), trunc(), floor(), ceil(), and casts to integers and to numeric(p, s). */
static bool
decimal_rounding(CsCall *call, CsArguments *args, CsVector *result)
{
	CsRounding rounding;
	int		   scale;

	if (!cs_rounding_of(call, &rounding, &scale) ||
		!(args->vectors[0]->form == CS_FORM_WIDE ?
			  cs_wide_narrow(args, args->vectors[0], scale, result) :
			  only_argument(call, args, result)))
		return false;
	if (scale < result->scale)
	{
		CsVector dividends = *result;
		CsVector units;

		cs_vector_repeat(&units, cs_scratch_lanes(args->scratch, args->nrows), args->nrows,
						 cs_decimal_powers[result->scale - scale], false, (CsType){CS_KIND_INT});
		cs_lanes_divide(args, &dividends, &units, rounding, result);
	}
	else if (!cs_vector_rescale(args->scratch, result, args->nrows, scale))
		return false;
	result->form = call->expr.type.kind == CS_KIND_NUMERIC ? CS_FORM_DECIMAL : CS_FORM_DATUM;
	result->scale = scale;
	result->dscales = NULL;
	return set_bounds(call, result, result->min, result->max) && fits_precision(call, result);
}

bool
cs_kernel_rounds(const CsKernel *kernel)
{
	return kernel != NULL && kernel->compute == decimal_rounding;
}

#define KERNEL(function, code, operation) \
	{ \
		function, .compute = code, .option = operation \
	}
#define EVERY_WIDTH(suffix, code, operation) \
	KERNEL(F_INT2##suffix, code, operation), KERNEL(F_INT4##suffix, code, operation), \
		KERNEL(F_INT8##suffix, code, operation)
#define EVERY_PAIR(suffix, code, operation) \
	EVERY_WIDTH(suffix, code, operation), KERNEL(F_INT24##suffix, code, operation), \
		KERNEL(F_INT28##suffix, code, operation), KERNEL(F_INT42##suffix, code, operation), \
		KERNEL(F_INT48##suffix, code, operation), KERNEL(F_INT82##suffix, code, operation), \
		KERNEL(F_INT84##suffix, code, operation)

const CsKernel cs_integer_kernels[] = {
	EVERY_PAIR(PL, integer_arithmetic, ADD),
	EVERY_PAIR(MI, integer_arithmetic, SUBTRACT),
	EVERY_PAIR(MUL, integer_arithmetic, MULTIPLY),
	EVERY_PAIR(DIV, integer_division, DIVIDE),
	EVERY_WIDTH(MOD, integer_division, MODULO),
	KERNEL(F_MOD_INT4_INT4, integer_division, MODULO),
	KERNEL(F_MOD_INT8_INT8, integer_division, MODULO),
	EVERY_WIDTH(AND, bit_arithmetic, AND),
	EVERY_WIDTH(OR, bit_arithmetic, OR),
	KERNEL(F_INT4SHR, bit_arithmetic, SHIFT_RIGHT),
	KERNEL(F_INT8SHR, bit_arithmetic, SHIFT_RIGHT),
	KERNEL(F_NUMERIC_NUMERIC_INT4, decimal_rounding, CS_ROUND_TO_NEAREST),
	EVERY_WIDTH(UM, change_sign, NEGATE),
	KERNEL(F_ABS_INT2, change_sign, ABSOLUTE),
	KERNEL(F_ABS_INT4, change_sign, ABSOLUTE),
	KERNEL(F_ABS_INT8, change_sign, ABSOLUTE),
	KERNEL(F_INT2_INT4, integer_cast, 0),
	KERNEL(F_INT2_INT8, integer_cast, 0),
	KERNEL(F_INT4_BOOL, integer_cast, 0),
	KERNEL(F_INT4_INT2, integer_cast, 0),
	KERNEL(F_INT4_INT8, integer_cast, 0),
	KERNEL(F_INT8_INT2, integer_cast, 0),
	KERNEL(F_INT8_INT4, integer_cast, 0),
	KERNEL(F_NUMERIC_INT2, integer_cast, 0),
	KERNEL(F_NUMERIC_INT4, integer_cast, 0),
	KERNEL(F_NUMERIC_INT8, integer_cast, 0),
	KERNEL(F_DATE_PLI, date_arithmetic, ADD),
	KERNEL(F_DATE_MII, date_arithmetic, SUBTRACT),
	KERNEL(F_DATE_MI, date_arithmetic, SUBTRACT),
	KERNEL(F_NUMERIC_ADD, decimal_arithmetic, ADD),
	KERNEL(F_NUMERIC_SUB, decimal_arithmetic, SUBTRACT),
	KERNEL(F_NUMERIC_MUL, decimal_arithmetic, MULTIPLY),
	KERNEL(F_NUMERIC_UMINUS, change_sign, NEGATE),
	KERNEL(F_ABS_NUMERIC, change_sign, ABSOLUTE),
	EVERY_WIDTH(_NUMERIC, decimal_rounding, CS_ROUND_TO_NEAREST),
	KERNEL(F_ROUND_NUMERIC, decimal_rounding, CS_ROUND_TO_NEAREST),
	KERNEL(F_ROUND_NUMERIC_INT4, decimal_rounding, CS_ROUND_TO_NEAREST),
	KERNEL(F_TRUNC_NUMERIC, decimal_rounding, CS_ROUND_TO_ZERO),
	KERNEL(F_TRUNC_NUMERIC_INT4, decimal_rounding, CS_ROUND_TO_ZERO),
	KERNEL(F_FLOOR_NUMERIC, decimal_rounding, CS_ROUND_DOWN),
	KERNEL(F_CEIL_NUMERIC, decimal_rounding, CS_ROUND_UP),
	KERNEL(F_CEILING_NUMERIC, decimal_rounding, CS_ROUND_UP),
	{InvalidOid}};
