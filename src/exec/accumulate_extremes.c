/*
 * accumulate_extremes.c
 *		Least and greatest values.
 */
#include "postgres.h"

#include "exec/accumulator.h"
#include "exec/lanes.h"
#include "utils/sortsupport.h"

static void
initialize_lane(CsAccumulator *accumulator, void *state)
{
	((CsExtremeLane *) state)->value = PG_INT64_MAX;
}

static inline void
lower_lane(CsExtremeLane *state, int64 value, int64 seen)
{
	state->value = Min(state->value, value);
	state->seen |= seen;
}

static void
update_lane(CsAccumulator *accumulator, CsUpdate *update)
{
	const CsVector *vector = update->vectors[0];
	const int64	   *lanes = CS_LANES(vector);
	int64			flip = accumulator->variant ? -1 : 0;
	int64			min;
	int64			max;

	if (accumulator->type.kind != CS_KIND_INT)
		lanes = cs_vector_float_order(update->scratch, vector, accumulator->type,
									  update->rows.nlanes, false);
	if (!update->single)
	{
		CS_FOR_EACH_STATE(CsExtremeLane, state, row, update,
						  lower_lane(state, lanes[row] ^ flip, true));
		return;
	}
	cs_lanes_bounds(lanes, update->rows.mask, &min, &max);
	lower_lane((CsExtremeLane *) update->states, flip ? ~max : min, true);
}

static void
merge_lane(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(CsExtremeLane, state, row, update,
					  lower_lane(state, others[row * stride], others[row * stride + 1]));
}

/* Update with the summary's bound as the one row. */
static bool
absorb_bound(CsAccumulator *accumulator, CsUpdate *update, const CsSummary *summary, uint32 nvalues)
{
	if (update != NULL)
	{
		int64		   *lanes = cs_scratch_lanes(update->scratch, 1);
		const CsVector *vector =
			&(CsVector){.form = summary->form, .values = (Datum *) lanes, .scale = summary->scale};
		CsUpdate one = *update;

		lanes[0] = accumulator->variant ? summary->max : summary->min;
		one.rows = cs_rows_of(update->scratch, &(CsMask){{1}}, 1);
		one.vectors = &vector;
		accumulator->kind->update(accumulator, &one);
	}
	return summary->has_bounds && !summary->has_dscales &&
		   (cs_type_is_by_value(summary->type) || summary->form == CS_FORM_DECIMAL);
}

const CsAccumulatorKind cs_accumulate_extreme_lane = {
	CS_NWORDS(CsExtremeLane), .initialize = initialize_lane, .update = update_lane,
	.merge = merge_lane, .absorb = absorb_bound};

/* The sort support is reversed for the greatest. */
static inline void
offer_value(CsAccumulator *accumulator, CsUpdate *update, CsExtremeValue *state, Datum value)
{
	if (value == 0 || (state->value != 0 && ApplySortComparator(value, false, state->value, false,
																accumulator->extra) >= 0))
		return;
	value = cs_update_copy(update, value, accumulator->type);
	if (state->value != 0)
		pfree(DatumGetPointer(state->value));
	*state = (CsExtremeValue){value};
}

/* Whether or not it wins, no decimal that is worse than this one can. */
static inline void
offer_decimal(CsAccumulator *accumulator, CsUpdate *update, CsExtremeValue *state, int row)
{
	const CsVector *vector = update->vectors[0];
	int64			lane = CS_LANES(vector)[row];

	if (likely(state->scale == vector->scale + 1 &&
			   (accumulator->variant ? lane <= state->decimal : lane >= state->decimal)))
		return;
	offer_value(accumulator, update, state,
				cs_decimal_lane_to_numeric(update->scratch, vector, row));
	state->decimal = lane;
	state->scale = vector->scale + 1;
}

static void
update_value(CsAccumulator *accumulator, CsUpdate *update)
{
	const Datum *values;

	if (update->vectors[0]->form == CS_FORM_DECIMAL)
	{
		CS_FOR_EACH_STATE(CsExtremeValue, state, row, update,
						  offer_decimal(accumulator, update, state, row));
		return;
	}
	values = cs_vector_datums(update->scratch, update->vectors[0], &update->rows);
	CS_FOR_EACH_STATE(CsExtremeValue, state, row, update,
					  offer_value(accumulator, update, state, values[row]));
}

static void
merge_value(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(CsExtremeValue, state, row, update,
					  offer_value(accumulator, update, state, others[row * stride]));
}

const CsAccumulatorKind cs_accumulate_extreme_value = {CS_NWORDS(CsExtremeValue),
													   .update = update_value, .merge = merge_value,
													   .absorb = absorb_bound};
