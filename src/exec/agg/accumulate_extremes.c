/*
 * accumulate_extremes.c
 *		Least and greatest values.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "exec/agg/accumulator.h"
#include "exec/node/topn.h"
#include "port/pg_bitutils.h"

/* Fewer rows of a batch are not worth a note for each entry of their dictionary. */
#define MIN_REPEATING_NROWS 64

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

/* The state that an entry of a dictionary was last offered to, and when. */
typedef struct Offer
{
	uint32 round;
	uint32 state;
} Offer;

typedef struct Extreme
{
	SortSupportData order; /* reversed for the greatest */

	/* A round lasts as long as one dictionary and one epoch of the states. */
	uint32 round;
	uint64 serial;
	uint64 epoch;
	Offer *offers;
	uint32 noffers;
} Extreme;

void
cs_extreme_prepare(CsAccumulator *accumulator, Oid operator, Oid collation)
{
	Extreme *extreme = accumulator->extra = palloc0(sizeof(Extreme));

	cs_order_prepare(&extreme->order, list_make3_oid(operator, collation, false));
}

static inline void
offer_value(CsAccumulator *accumulator, CsUpdate *update, CsExtremeValue *state, Datum value)
{
	if (value == 0 ||
		(state->value != 0 && ApplySortComparator(value, false, state->value, false,
												  &((Extreme *) accumulator->extra)->order) >= 0))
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

/* Leave out the rows whose entry their group has been offered already, so as not to decode it. */
static void
skip_repeats(Extreme *extreme, CsUpdate *update)
{
	const CsVector *vector = update->vectors[0];
	CsMask		   *fresh =
		memset(cs_arena_alloc(&update->scratch->arena, sizeof(CsMask)), 0, sizeof(CsMask));

	if (vector->dict->serial != extreme->serial || update->epoch != extreme->epoch)
		extreme->round++;
	extreme->serial = vector->dict->serial;
	extreme->epoch = update->epoch;
	if (vector->dict->nentries > extreme->noffers || extreme->round == PG_UINT32_MAX)
	{
		extreme->noffers = pg_nextpower2_32(vector->dict->nentries);
		extreme->offers = cs_block_replace(extreme->order.ssup_cxt, extreme->offers,
										   extreme->noffers * sizeof(Offer));
		memset(extreme->offers, 0, extreme->noffers * sizeof(Offer));
		extreme->round = 1;
	}
	CS_FOR_EACH_STATE(int64, state, row, update, {
		Offer *last = &extreme->offers[vector->codes[row]];
		Offer  offer = {extreme->round, (uintptr_t) state / sizeof(int64)};

		fresh->words[row / 64] |= (uint64) (memcmp(last, &offer, sizeof(Offer)) != 0) << row % 64;
		*last = offer;
	});
	update->rows = cs_rows_of(update->scratch, fresh, update->rows.nlanes);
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
	if (update->vectors[0]->form == CS_FORM_DICT && update->rows.count >= MIN_REPEATING_NROWS)
		skip_repeats(accumulator->extra, update);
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
