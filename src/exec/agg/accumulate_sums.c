/*
 * accumulate_sums.c
 *		Counts and exact sums.
 */
#include "postgres.h"

#include "encoding/decimal.h"
#include "encoding/simd.h"
#include "exec/agg/accumulator.h"
#include "exec/batch/lanes.h"
#include "utils/builtins.h"
#include "utils/datum.h"

/* A vector of values within this has a sum that is an int64. */
#define NARROW_LIMIT (PG_INT64_MAX / CS_VECTOR_NROWS)

static void
update_count(CsAccumulator *accumulator, CsUpdate *update)
{
	if (update->single)
		*update->states += update->rows.count;
	else
		CS_FOR_EACH_STATE(int64, count, row, update, ++*count);
}

static void
merge_count(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(int64, count, row, update, *count += others[row * stride]);
}

static bool
absorb_count(CsAccumulator *accumulator, CsUpdate *update, const CsSummary *summary, uint32 nvalues)
{
	if (update != NULL)
		*update->states += nvalues;
	return true;
}

const CsAccumulatorKind cs_accumulate_count = {1, .update = update_count, .merge = merge_count,
											   .absorb = absorb_count};

CS_KERNEL(int64, sum_lanes, (const int64 *lanes, const CsMask *rows), (lanes, rows))
{
	int64 sum = 0;

	for (int w = 0; w < CS_MASK_NWORDS; w++, lanes += 64)
	{
		uint64 word = rows->words[w];

		if (word != 0)
			for (int j = 0; j < 64; j++)
				sum += lanes[j] & CS_LANE_SELECTED(word, j);
	}
	return sum;
}

static inline void
add_integers(CsIntegerSum *state, int64 count, int64 sum)
{
	state->count += count;
	state->sum += sum;
}

static void
update_integer_sum(CsAccumulator *accumulator, CsUpdate *update)
{
	const int64 *lanes = CS_LANES(update->vectors[0]);

	if (update->single)
		add_integers((CsIntegerSum *) update->states, update->rows.count,
					 sum_lanes(lanes, update->rows.mask));
	else
		CS_FOR_EACH_STATE(CsIntegerSum, state, row, update, add_integers(state, 1, lanes[row]));
}

static void
merge_integer_sum(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(CsIntegerSum, state, row, update,
					  add_integers(state, others[row * stride], others[row * stride + 1]));
}

static bool
absorb_integer_sum(CsAccumulator *accumulator, CsUpdate *update, const CsSummary *summary,
				   uint32 nvalues)
{
	if (update != NULL)
		add_integers((CsIntegerSum *) update->states, nvalues, summary->sum);
	return summary->has_sum;
}

const CsAccumulatorKind cs_accumulate_integer_sum = {
	CS_NWORDS(CsIntegerSum), .update = update_integer_sum, .merge = merge_integer_sum,
	.absorb = absorb_integer_sum};

static void
add_to_rest(CsDecimalSum *state, CsUpdate *update, Datum numeric)
{
	Datum		  old = state->rest;
	Datum		  sum = old ? DirectFunctionCall2(numeric_add, old, numeric) : numeric;
	MemoryContext caller_context = MemoryContextSwitchTo(update->memory->ecxt_per_tuple_memory);

	state->rest = datumCopy(sum, false, -1);
	MemoryContextSwitchTo(caller_context);
	if (old != 0)
	{
		pfree(DatumGetPointer(old));
		pfree(DatumGetPointer(sum));
	}
}

/* Bring a sum to a greater scale, or else move it to the rest. */
static int128
widen(CsDecimalSum *state, CsUpdate *update, int128 sum, int scale, int new_scale, int dscale)
{
	int128 widened;

	if (!__builtin_mul_overflow(sum, cs_wide_power(new_scale - scale), &widened) &&
		widened < CS_WIDE_LIMIT && widened > -CS_WIDE_LIMIT)
		return widened;
	add_to_rest(state, update, cs_decimal_to_numeric(sum, scale, dscale, &update->scratch->arena));
	return 0;
}

static void
add_decimals(CsDecimalSum *state, CsUpdate *update, int64 count, int128 sum, int scale, int dscale)
{
	int new_scale = Max(scale, state->scale);

	state->sum = widen(state, update, state->sum, state->scale, new_scale, state->dscale) +
				 widen(state, update, sum, scale, new_scale, dscale);
	state->count += count;
	state->scale = new_scale;
	state->dscale = Max(state->dscale, dscale);
}

static inline void
add_decimal(CsDecimalSum *state, CsUpdate *update, int64 count, int64 sum, int scale, int dscale)
{
	if (unlikely(state->scale != scale || state->dscale < dscale))
	{
		if (state->count != 0)
		{
			add_decimals(state, update, count, sum, scale, dscale);
			return;
		}
		state->scale = scale;
		state->dscale = dscale;
	}
	state->count += count;
	state->sum += sum;
}

static inline void
add_wide(CsDecimalSum *state, CsUpdate *update, int128 value, int scale, int dscale)
{
	if (unlikely(state->scale != scale || state->dscale < dscale || state->sum >= CS_WIDE_LIMIT ||
				 state->sum <= -CS_WIDE_LIMIT))
	{
		add_decimals(state, update, 1, value, scale, dscale);
		return;
	}
	state->count++;
	state->sum += value;
}

static void
add_numeric(CsDecimalSum *state, CsUpdate *update, Datum numeric)
{
	int64 value;
	int	  scale;

	if (cs_decimal_from_numeric(numeric, &value, &scale))
		add_decimal(state, update, 1, value, scale, scale);
	else
	{
		add_to_rest(state, update, numeric);
		state->count++;
	}
}

static void
update_decimal_sum(CsAccumulator *accumulator, CsUpdate *update)
{
	const CsVector *vector = update->vectors[0];
	const int64	   *lanes = CS_LANES(vector);
	bool			integers = accumulator->type.kind == CS_KIND_INT;
	const uint8	   *dscales = integers ? NULL : vector->dscales;
	int				scale = integers ? 0 : vector->scale;

	if (vector->form == CS_FORM_WIDE)
		CS_FOR_EACH_STATE(CsDecimalSum, state, row, update,
						  add_wide(state, update, vector->wide[row], scale, dscales[row]));
	else if (!integers && vector->form != CS_FORM_DECIMAL)
	{
		const Datum *numerics = cs_vector_datums(update->scratch, vector, &update->rows);

		CS_FOR_EACH_STATE(CsDecimalSum, state, row, update,
						  add_numeric(state, update, numerics[row]));
	}
	else if (dscales != NULL)
		CS_FOR_EACH_STATE(CsDecimalSum, state, row, update,
						  add_decimal(state, update, 1, lanes[row], scale, dscales[row]));
	else if (update->single && vector->has_bounds && vector->min > -NARROW_LIMIT &&
			 vector->max < NARROW_LIMIT)
		add_decimal((CsDecimalSum *) update->states, update, update->rows.count,
					sum_lanes(lanes, update->rows.mask), scale, scale);
	else if (integers)
		CS_FOR_EACH_STATE(CsDecimalSum, state, row, update,
						  (state->count++, state->sum += lanes[row]));
	else
		CS_FOR_EACH_STATE(CsDecimalSum, state, row, update,
						  add_decimal(state, update, 1, lanes[row], scale, scale));
}

static inline void
merge_decimals(CsDecimalSum *state, CsUpdate *update, const CsDecimalSum *other)
{
	if (unlikely(other->rest != 0))
		add_to_rest(state, update, other->rest);
	if (other->sum == (int64) other->sum)
		add_decimal(state, update, other->count, other->sum, other->scale, other->dscale);
	else
		add_decimals(state, update, other->count, other->sum, other->scale, other->dscale);
}

static void
merge_decimal_sum(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(
		CsDecimalSum, state, row, update,
		merge_decimals(state, update, (const CsDecimalSum *) (others + row * stride)));
}

static bool
absorb_decimal_sum(CsAccumulator *accumulator, CsUpdate *update, const CsSummary *summary,
				   uint32 nvalues)
{
	int scale = summary->form == CS_FORM_DECIMAL ? summary->scale : 0;

	if (update != NULL)
		add_decimals((CsDecimalSum *) update->states, update, nvalues, summary->sum, scale, scale);
	return summary->has_sum && !summary->has_dscales;
}

const CsAccumulatorKind cs_accumulate_decimal_sum = {
	CS_NWORDS(CsDecimalSum), .update = update_decimal_sum, .merge = merge_decimal_sum,
	.absorb = absorb_decimal_sum};

Datum
cs_decimal_sum_value(const CsDecimalSum *state, CsScratch *scratch)
{
	Datum sum = cs_decimal_to_numeric(state->sum, state->scale, state->dscale, &scratch->arena);

	return state->rest ? DirectFunctionCall2(numeric_add, state->rest, sum) : sum;
}
