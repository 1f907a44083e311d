/*
 * accumulate_list.c
 *		Collect a group's values for percentiles and the mode.
 *
 * A percentile of integers or floats is found by selection, which takes linear time.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "encoding/block.h"
#include "exec/agg/accumulator.h"
#include "exec/batch/lanes.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#define LIST_NBYTES(length) (offsetof(CsLaneList, lanes) + (length) * sizeof(int64))
#define MAX_LENGTH ((MaxAllocSize - LIST_NBYTES(0)) / sizeof(int64))

/* Short lists leave their old copies behind, but share huge pages. */
#define MAX_ARENA_LENGTH (CS_HUGE_PAGE_NBYTES / 2 / sizeof(int64))

typedef struct ListState
{
	CsLaneList *list;
	int64		capacity;
} ListState;

StaticAssertDecl(CS_NWORDS(ListState) == CS_LIST_NWORDS, "CS_LIST_NWORDS is wrong");

static inline int64
length_of(const CsLaneList *list)
{
	return list ? (VARSIZE(list) - LIST_NBYTES(0)) / sizeof(int64) : 0;
}

int64
cs_list_length(const CsLaneList *list)
{
	return length_of(list);
}

static pg_noinline void
enlarge(ListState *state, CsUpdate *update, int64 length)
{
	CsLaneList *old = state->list;
	bool		was_block = state->capacity > MAX_ARENA_LENGTH;

	if (length > MAX_LENGTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many values in one group of an aggregate"),
				errdetail("The batch engine takes up to 1 GB of them."),
				errhint("Analyze the table, or set columnstore.vectorize to off."));
	state->capacity = Min(Max(length, 2 * state->capacity + 1), MAX_LENGTH);
	if (state->capacity > MAX_ARENA_LENGTH)
		state->list = cs_block_resize(update->memory->ecxt_per_tuple_memory, NULL,
									  LIST_NBYTES(state->capacity));
	else
		state->list = cs_arena_alloc(update->arena, LIST_NBYTES(state->capacity));
	if (old != NULL)
		memcpy(state->list, old, VARSIZE(old));
	if (was_block)
		cs_block_free(old);
}

static inline int64
nlanes_for(Size nbytes)
{
	return (nbytes + sizeof(int64) - 1) / sizeof(int64);
}

static pg_attribute_always_inline void
append(ListState *state, CsUpdate *update, const void *bytes, Size nbytes)
{
	int64 length = length_of(state->list);
	int64 count = nlanes_for(nbytes);

	if (unlikely(length + count > state->capacity))
		enlarge(state, update, length + count);
	memcpy(state->list->lanes + length, bytes, nbytes);
	SET_VARSIZE(state->list, LIST_NBYTES(length + count));
}

void
cs_list_append(void *state, CsUpdate *update, Datum value, CsType type)
{
	if (cs_type_is_by_value(type))
		append(state, update, &value, sizeof(Datum));
	else
		append(state, update, DatumGetPointer(value), cs_lane_nbytes(value, type));
}

Datum
cs_list_read(const int64 **lane, CsType type)
{
	Datum value = cs_type_is_by_value(type) ? (Datum) * *lane : PointerGetDatum(*lane);

	*lane += cs_type_is_by_value(type) ? 1 : nlanes_for(cs_lane_nbytes(value, type));
	return value;
}

static void
update_list(CsAccumulator *accumulator, CsUpdate *update)
{
	CsType		 type = accumulator->type;
	const int64 *lanes =
		type.kind == CS_KIND_INT || accumulator->variant ?
			(const int64 *) cs_vector_datums(update->scratch, update->vectors[0], &update->rows) :
			cs_vector_float_order(update->scratch, update->vectors[0], type, update->rows.nlanes,
								  false);

	if (!cs_type_is_by_value(type))
		CS_FOR_EACH_STATE(ListState, state, row, update,
						  cs_list_append(state, update, lanes[row], type));
	else if (update->single && update->rows.count == update->rows.nlanes)
		append((ListState *) update->states, update, lanes, update->rows.count * sizeof(int64));
	else
		CS_FOR_EACH_STATE(ListState, state, row, update,
						  append(state, update, &lanes[row], sizeof(int64)));
}

static void
append_list(ListState *state, CsUpdate *update, const CsLaneList *other)
{
	if (other != NULL)
		append(state, update, other->lanes, cs_list_length(other) * sizeof(int64));
}

void
cs_list_merge(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CS_FOR_EACH_STATE(ListState, state, row, update,
					  append_list(state, update, (const CsLaneList *) others[row * stride]));
}

const CsAccumulatorKind cs_accumulate_list = {CS_LIST_NWORDS, .update = update_list,
											  .merge = cs_list_merge};

/* Move the lanes up to a limit to the front, without a branch, and count them. */
static int64
partition(int64 *lanes, int64 length, int64 limit)
{
	int64 nlow = 0;

	for (int64 i = 0; i < length; i++)
	{
		int64 lane = lanes[i];

		lanes[i] = lanes[nlow];
		lanes[nlow] = lane;
		nlow += lane <= limit;
	}
	return nlow;
}

int64
cs_list_select(CsLaneList *list, int64 rank)
{
	int64 *lanes = list->lanes;
	int64  length = cs_list_length(list);

	while (length > 1)
	{
		int64 pivot = lanes[pg_prng_uint64_range(&pg_global_prng_state, 0, length - 1)];
		int64 nlow = partition(lanes, length, pivot);

		CHECK_FOR_INTERRUPTS();
		if (rank >= nlow)
		{
			lanes += nlow;
			length -= nlow;
			rank -= nlow;
		}
		else if (nlow < length)
			length = nlow;
		else if (pivot == PG_INT64_MIN || rank >= (length = partition(lanes, length, pivot - 1)))
			return pivot;
	}
	return lanes[0];
}

/* Of several values that are as frequent, the first in the given order. */
int64
cs_list_mode(CsLaneList *list, bool descending)
{
	int64 length = cs_list_length(list);
	int64 best = 0;
	int64 best_count = 0;

	cs_lanes_sort(list->lanes, length);
	for (int64 start = 0, end = 0; start < length; start = end)
	{
		while (end < length && list->lanes[end] == list->lanes[start])
			end++;
		if (end - start + descending > best_count)
		{
			best = list->lanes[start];
			best_count = end - start;
		}
	}
	return best;
}

#define ST_SORT sort_values
#define ST_ELEMENT_TYPE Datum
#define ST_COMPARE_ARG_TYPE SortSupportData
#define ST_COMPARE(a, b, order) ApplySortComparator(*(a), false, *(b), false, order)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

Datum *
cs_list_sort(const CsLaneList *list, CsType type, SortSupport order, int64 *nvalues)
{
	Datum *values = palloc(length_of(list) * sizeof(Datum));

	*nvalues = 0;
	for (const int64 *lane = list->lanes; lane < list->lanes + length_of(list);)
		values[(*nvalues)++] = cs_list_read(&lane, type);
	sort_values(values, *nvalues, order);
	return values;
}

Datum
cs_sorted_mode(const Datum *values, int64 nvalues, SortSupport order)
{
	int64 best = 0;
	int64 best_count = 0;

	for (int64 start = 0, end = 1; start < nvalues; start = end++)
	{
		for (; end < nvalues &&
			   ApplySortComparator(values[start], false, values[end], false, order) == 0;
			 end++)
			CHECK_FOR_INTERRUPTS();
		if (end - start > best_count)
		{
			best = start;
			best_count = end - start;
		}
	}
	return values[best];
}
