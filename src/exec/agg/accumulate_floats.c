/*
 * accumulate_floats.c
 *		Sums, means and variances of floats.
 *
 * PostgreSQL checks each addition for overflow, and even for a mean it keeps the
 * squares and fails if they overflow.  Neither can happen while the values are of
 * ordinary size, so only a vector with a huge value pays for that.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/agg/accumulator.h"
#include "exec/batch/lanes.h"
#include "utils/float.h"

#define NSUMS 16

CS_KERNEL(void, keep_huge, (CsMask *rows, const int64 *lanes, int64 limit), (rows, lanes, limit))
{
	CS_MASK_KEEP(rows, i, (lanes[i] & PG_INT64_MAX) > limit);
}

void
cs_doubles_keep_huge(CsMask *rows, const int64 *lanes, double limit)
{
	keep_huge(rows, lanes, cs_lane_from_double(limit));
}

/* Rows that are out add -0, which changes nothing. */
CS_KERNEL(double, sum_doubles, (const int64 *lanes, const CsMask *rows), (lanes, rows))
{
	double sums[NSUMS];

	for (int k = 0; k < NSUMS; k++)
		sums[k] = -0.0;
	for (int w = 0; w < CS_MASK_NWORDS; w++, lanes += 64)
	{
		uint64 word = rows->words[w];

		for (int64 j = 0; j < 64 && word != 0; j += NSUMS)
#pragma GCC unroll 1
			for (int64 k = 0; k < NSUMS; k++)
				sums[k] += cs_lane_to_double(
					PG_INT64_MIN ^ ((PG_INT64_MIN ^ lanes[j + k]) & CS_LANE_SELECTED(word, j + k)));
	}
	for (int k = 1; k < NSUMS; k++)
		sums[0] += sums[k];
	return sums[0];
}

static inline void
add_to_sum(CsMoments *state, int64 count, double sum)
{
	state->count += count;
	state->sum += sum;
}

static inline void
add_to_squares(CsMoments *state, double value)
{
	double before = state->count;
	double distance;

	add_to_sum(state, 1, value);
	distance = value * (before + 1) - state->sum;
	state->squares += before > 0 ? distance * distance / ((before + 1) * before) : 0;
}

static void
add_carefully(CsMoments *state, CsMomentsVariant variant, double value)
{
	double old_sum = state->sum;

	add_to_squares(state, value);
	if (variant == CS_MOMENTS_SUM)
	{
		state->sum = float8_pl(old_sum, value);
		state->squares = 0;
	}
	else if (!isfinite(value) || isinf(old_sum))
		state->squares = get_float8_nan();
	else if (isinf(state->sum) || isinf(state->squares))
		float_overflow_error();
}

static void
initialize_moments(CsAccumulator *accumulator, void *state)
{
	((CsMoments *) state)->sum = accumulator->variant == CS_MOMENTS_SUM ? -0.0 : 0.0;
}

static void
update_moments(CsAccumulator *accumulator, CsUpdate *update)
{
	const int64 *lanes = cs_vector_doubles(update->scratch, update->vectors[0], accumulator->type,
										   update->rows.nlanes);
	CsMask		 huge = *update->rows.mask;

	cs_doubles_keep_huge(&huge, lanes, CS_HUGE_DOUBLE);
	if (!cs_mask_is_empty(&huge))
		CS_FOR_EACH_STATE(
			CsMoments, state, row, update,
			add_carefully(state, accumulator->variant, cs_lane_to_double(lanes[row])));
	else if (accumulator->variant == CS_MOMENTS_VARIANCE)
		CS_FOR_EACH_STATE(CsMoments, state, row, update,
						  add_to_squares(state, cs_lane_to_double(lanes[row])));
	else if (update->single)
		add_to_sum((CsMoments *) update->states, update->rows.count,
				   sum_doubles(lanes, update->rows.mask));
	else
		CS_FOR_EACH_STATE(CsMoments, state, row, update,
						  add_to_sum(state, 1, cs_lane_to_double(lanes[row])));
}

static inline void
combine(CsMoments *state, CsMomentsVariant variant, const CsMoments *other)
{
	double squares = state->squares + other->squares;

	if (variant != CS_MOMENTS_SUM && state->count > 0 && other->count > 0 &&
		(variant == CS_MOMENTS_VARIANCE || fabs(state->sum) + fabs(other->sum) > CS_HUGE_DOUBLE))
	{
		double distance = state->sum / state->count - other->sum / other->count;

		squares += (double) state->count * other->count * distance * distance /
				   (state->count + other->count);
		if (isinf(squares) && !isinf(state->squares) && !isinf(other->squares))
			float_overflow_error();
	}
	*state = (CsMoments){state->count + other->count, float8_pl(state->sum, other->sum), squares};
}

static void
merge_moments(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CsMomentsVariant variant = accumulator->variant;

	CS_FOR_EACH_STATE(CsMoments, state, row, update,
					  combine(state, variant, (const CsMoments *) (others + row * stride)));
}

const CsAccumulatorKind cs_accumulate_moments = {CS_NWORDS(CsMoments),
												 .initialize = initialize_moments,
												 .update = update_moments, .merge = merge_moments};
