/*
 * accumulate_first.c
 *		The first row of each group in some order, for DISTINCT ON.
 *
 * The state is a FirstRow with a word for each argument.  The leading arguments
 * are the sort keys.  The rest are copied only for a row that is still the first
 * when its batch ends.
 */
#include "postgres.h"

#include "exec/agg/accumulator.h"
#include "exec/node/topn.h"
#include "nodes/nodeFuncs.h"
#include "storage/type.h"
#include "utils/sortsupport.h"

typedef struct FirstRow
{
	uint64 present; /* a bit for each value that is not null */
	int64  row;		/* 0 if there is none yet; or 1 + its number in its batch */
	Datum  values[FLEXIBLE_ARRAY_MEMBER];
} FirstRow;

#define FIRST_VALUE_WORD (offsetof(FirstRow, values) / sizeof(int64))

typedef struct Order
{
	int				nkeys;
	SortSupportData keys[FLEXIBLE_ARRAY_MEMBER];
} Order;

void
cs_first_prepare(CsAccumulator *accumulator, List *order)
{
	int		  nkeys = list_length(order) / 3;
	Order	 *extra = palloc0(offsetof(Order, keys) + nkeys * sizeof(SortSupportData));
	ListCell *cell;

	extra->nkeys = nkeys;
	cs_order_prepare(extra->keys, order);
	accumulator->extra = extra;
	accumulator->nwords = FIRST_VALUE_WORD + list_length(accumulator->args);
	accumulator->references = palloc0(accumulator->nwords * sizeof(int16));
	foreach(cell, accumulator->args)
	{
		CsType type = cs_type_of(exprType(lfirst(cell)));

		if (!cs_type_is_by_value(type))
			accumulator->references[FIRST_VALUE_WORD + foreach_current_index(cell)] = type.length;
	}
}

Datum
cs_first_value(const void *state, int column, bool *isnull)
{
	*isnull = !(((const FirstRow *) state)->present >> column & 1);
	return ((const FirstRow *) state)->values[column];
}

static inline bool
precedes(Order *order, const FirstRow *candidate, const FirstRow *state)
{
	int sign = state->row == 0 ? -1 : 0;

	for (int k = 0; k < order->nkeys && sign == 0; k++)
		sign = ApplySortComparator(candidate->values[k], !(candidate->present >> k & 1),
								   state->values[k], !(state->present >> k & 1), &order->keys[k]);
	return sign < 0;
}

static void
copy_values(CsAccumulator *accumulator, CsUpdate *update, FirstRow *state, const FirstRow *source,
			int first, int end)
{
	for (int i = first; i < end; i++)
	{
		CsType type = {.length = accumulator->references[FIRST_VALUE_WORD + i]};
		uint64 bit = UINT64CONST(1) << i;
		Datum  value = source->present & bit ? source->values[i] : 0;

		if (type.length != 0 && value != 0)
			value = cs_update_copy(update, value, type);
		if (type.length != 0 && state->values[i] != 0)
			pfree(DatumGetPointer(state->values[i]));
		state->values[i] = value;
		state->present = (state->present & ~bit) | (source->present & bit);
	}
}

static inline void
gather_values(FirstRow *candidate, CsUpdate *update, const Datum **datums, int row, int first,
			  int end)
{
	candidate->present = 0;
	for (int i = first; i < end; i++)
	{
		const CsMask *nulls = update->vectors[i]->nulls;

		candidate->values[i] = datums[i][row];
		candidate->present |= (uint64) (nulls == NULL || !cs_mask_test(nulls, row)) << i;
	}
}

static void
update_first(CsAccumulator *accumulator, CsUpdate *update)
{
	Order		*order = accumulator->extra;
	int			 nvalues = list_length(accumulator->args);
	FirstRow	*candidate = cs_scratch_array(update->scratch, accumulator->nwords, sizeof(int64));
	const Datum *datums[CS_FIRST_MAX_NVALUES];
	CsMask		 winners = {0};
	CsUpdate	 won = *update;

	for (int k = 0; k < order->nkeys; k++)
		datums[k] = cs_vector_datums(update->scratch, update->vectors[k], &update->rows);
	CS_FOR_EACH_STATE(FirstRow, state, row, update, {
		gather_values(candidate, update, datums, row, 0, order->nkeys);
		if (precedes(order, candidate, state))
		{
			copy_values(accumulator, update, state, candidate, 0, order->nkeys);
			state->row = row + 1;
			cs_mask_set(&winners, row);
		}
	});
	cs_mask_foreach(row, &winners)
		if (((FirstRow *) (update->states + update->offsets[row]))->row != row + 1)
			cs_mask_unset(&winners, row);

	won.rows = cs_rows_of(update->scratch, &winners, update->rows.nlanes);
	for (int i = order->nkeys; i < nvalues; i++)
		datums[i] = cs_vector_datums(update->scratch, update->vectors[i], &won.rows);
	CS_FOR_EACH_STATE(FirstRow, state, row, &won, {
		gather_values(candidate, update, datums, row, order->nkeys, nvalues);
		copy_values(accumulator, update, state, candidate, order->nkeys, nvalues);
	});
}

static void
merge_first(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(FirstRow, state, row, update, {
		const FirstRow *other = (const FirstRow *) (others + row * stride);

		if (other->row != 0 && precedes(accumulator->extra, other, state))
		{
			copy_values(accumulator, update, state, other, 0, list_length(accumulator->args));
			state->row = 1;
		}
	});
}

const CsAccumulatorKind cs_accumulate_first = {
	.takes_nulls = true, .update = update_first, .merge = merge_first};
