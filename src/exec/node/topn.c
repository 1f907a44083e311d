/*
 * topn.c
 *		A heap of the best sort keys so far, with the worst of them on top.
 *
 * Once the heap is full, its top's first key rejects most rows a vector at a
 * time, before their other keys are even decoded.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/decimal.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/expr/compare.h"
#include "exec/node/topn.h"
#include "lib/binaryheap.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

typedef struct Entry
{
	int64		  position;
	NullableDatum keys[FLEXIBLE_ARRAY_MEMBER];
} Entry;

struct CsTopN
{
	CsCompiler *compiler;
	int			nkeys;
	CsExpr	  **keys;
	SortSupport orders;
	List	   *counts;
	int			nlane_keys; /* the leading ones whose order is that of their kind */

	CsCondition *condition;
	bool		 condition_is_stale;

	MemoryContext context;
	MemoryContext heap_context; /* ours, unless the heap is shared */
	binaryheap	 *heap;
	Entry		 *candidate;
};

static int
compare_entries(Datum a, Datum b, void *argument)
{
	CsTopN		  *top = argument;
	NullableDatum *left = ((Entry *) DatumGetPointer(a))->keys;
	NullableDatum *right = ((Entry *) DatumGetPointer(b))->keys;
	int			   order = 0;

	for (int k = 0; k < top->nkeys && order == 0; k++)
		order = ApplySortComparator(left[k].value, left[k].isnull, right[k].value, right[k].isnull,
									&top->orders[k]);
	return order;
}

static Size
entry_nbytes(const CsTopN *top)
{
	return offsetof(Entry, keys) + top->nkeys * sizeof(NullableDatum);
}

List *
cs_order_of(const SortGroupClause *clause, Node *key)
{
	return list_make3_oid(clause->sortop, exprCollation(key), clause->nulls_first);
}

void
cs_order_prepare(SortSupport keys, List *order)
{
	for (int k = 0; k < list_length(order) / 3; k++)
	{
		keys[k] = (SortSupportData){.ssup_cxt = CurrentMemoryContext,
									.ssup_collation = list_nth_oid(order, 3 * k + 1),
									.ssup_nulls_first = list_nth_oid(order, 3 * k + 2)};
		PrepareSortSupportFromOrderingOp(list_nth_oid(order, 3 * k), &keys[k]);
	}
}

CsTopN *
cs_topn_create(CsCompiler *compiler, List *keys, List *order, List *counts)
{
	CsTopN		*top = palloc0(sizeof(CsTopN));
	CsComparison comparison;
	ListCell	*cell;

	top->compiler = compiler;
	top->nkeys = list_length(keys);
	top->keys = palloc(top->nkeys * sizeof(CsExpr *));
	top->orders = palloc0(top->nkeys * sizeof(SortSupportData));
	cs_order_prepare(top->orders, order);
	for (int k = 0; k < top->nkeys; k++)
		top->keys[k] = cs_expr_compile(compiler, list_nth(keys, k));
	foreach(cell, counts)
		top->counts = lappend(top->counts, cs_expr_compile(compiler, lfirst(cell)));
	while (top->nlane_keys < top->nkeys &&
		   cs_comparison_of(list_nth_oid(order, 3 * top->nlane_keys),
							list_nth_oid(order, 3 * top->nlane_keys + 1), &comparison) &&
		   comparison.kind <= CS_KIND_NUMERIC)
		top->nlane_keys++;
	top->condition = cs_condition_of_order(compiler, linitial(keys), linitial_oid(order),
										   lsecond_oid(order), lthird_oid(order));
	top->candidate = palloc(entry_nbytes(top));
	top->context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore top rows", ALLOCSET_DEFAULT_SIZES);
	return top;
}

bool
cs_topn_begin(CsTopN *top)
{
	int64		  nrows = 0;
	MemoryContext caller_context;
	ListCell	 *cell;

	foreach(cell, top->counts)
	{
		bool  isnull;
		int64 count;

		/* PostgreSQL turns a parameter that is also a key of the groups into that column. */
		if (!cs_expr_is_constant(lfirst(cell)))
			return false;
		count = DatumGetInt64(cs_expr_constant(lfirst(cell), &isnull));
		if (isnull || count < 0 || count > CS_TOPN_MAX_NROWS - nrows)
			return false;
		nrows += count;
	}
	MemoryContextReset(top->context);
	caller_context = MemoryContextSwitchTo(top->heap_context = top->context);
	top->heap = binaryheap_allocate(Max(nrows, 1), compare_entries, top);
	MemoryContextSwitchTo(caller_context);
	return true;
}

void
cs_topn_share(CsTopN *top, CsTopN *other)
{
	top->heap = other->heap;
	top->heap_context = other->heap_context;
	top->condition_is_stale = true;
}

bool
cs_topn_is_descending(const CsTopN *top)
{
	return top->orders[0].ssup_reverse;
}

/* The last of the first rows, once there are enough. */
static Entry *
last_entry(const CsTopN *top)
{
	return top->heap->bh_size < top->heap->bh_space ?
			   NULL :
			   (Entry *) DatumGetPointer(binaryheap_first(top->heap));
}

CsCondition *
cs_topn_condition(CsTopN *top)
{
	Entry *last = last_entry(top);

	if (last == NULL || top->condition == NULL)
		return NULL;
	if (top->condition_is_stale)
		cs_condition_set_limit(top->condition, last->keys[0].value, last->keys[0].isnull);
	top->condition_is_stale = false;
	return top->condition;
}

CS_KERNEL(void, keep_within, (CsMask *rows, const int64 *lanes, int64 min, int64 max), (rows, lanes, min, max))
{
	CS_MASK_KEEP(rows, i, (lanes[i] >= min) & (lanes[i] <= max));
}

/* Lanes that are 0 for the rows that may enter, and beyond the limit for those that clearly cannot. */
static const int64 *
judge_wide(CsBatch *batch, const CsVector *vector, const CsMask *rows, Datum last, int128 *limit)
{
	int64 *lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	double bound = DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, last)) *
				   (double) cs_wide_power(vector->scale);
	double margin = fabs(bound) * 1e-9 + 1;

	*limit = 0;
	cs_mask_foreach(row, rows)
	{
		double value = (double) vector->wide[row];

		lanes[row] = (value > bound + margin) - (value < bound - margin);
	}
	return lanes;
}

/*
 * Reject those of some tied rows that one key puts after the last entry, and leave in *tied
 * those that it certainly ties with it.
 */
static void
reject_by_key(CsTopN *top, CsBatch *batch, int k, const CsVector *vector, CsMask *tied)
{
	CsType		  type = top->keys[k]->type;
	NullableDatum last = last_entry(top)->keys[k];
	const int64	 *lanes = CS_LANES(vector);
	bool		  descending = top->orders[k].ssup_reverse;
	CsMask		  present = *tied;
	CsMask		  kept;
	int128		  limit = (int64) last.value;
	bool		  is_exact = vector->form != CS_FORM_WIDE;

	cs_mask_remove(&present, vector->nulls);
	cs_mask_remove(tied, &present);
	if (last.isnull)
	{
		if (top->orders[k].ssup_nulls_first)
			cs_mask_remove(&batch->active, &present);
		return;
	}
	if (!top->orders[k].ssup_nulls_first)
		cs_mask_remove(&batch->active, tied);
	cs_mask_clear(tied);

	if (vector->form == CS_FORM_WIDE)
		lanes = judge_wide(batch, vector, &present, last.value, &limit);
	else if (vector->form == CS_FORM_DECIMAL)
		is_exact = cs_decimal_floor(last.value, vector->scale, &limit);
	else if (type.kind == CS_KIND_NUMERIC)
		return;
	else if (type.kind != CS_KIND_INT)
	{
		lanes = cs_vector_float_order(batch->scratch, vector, type, batch->nrows, true);
		limit = *cs_vector_float_order(batch->scratch, &(CsVector){.values = &last.value}, type, 1,
									   true);
	}
	is_exact &= limit == (int64) limit;
	limit = Max(Min(limit, PG_INT64_MAX), PG_INT64_MIN);

	kept = present;
	keep_within(&kept, lanes, descending ? limit : PG_INT64_MIN, descending ? PG_INT64_MAX : limit);
	cs_mask_remove(&batch->active, &present);
	cs_mask_or(&batch->active, &kept);
	if (is_exact && k + 1 < top->nlane_keys)
	{
		*tied = kept;
		keep_within(tied, lanes, limit, limit);
	}
}

/* Let the candidate take the place of the last entry, if there is one. */
static void
admit(CsTopN *top, Entry *last)
{
	MemoryContext caller_context = MemoryContextSwitchTo(top->heap_context);
	Entry		 *entry = last ? last : palloc(entry_nbytes(top));

	for (int k = 0; k < top->nkeys; k++)
	{
		CsType type = top->keys[k]->type;
		bool   by_reference = !cs_type_is_by_value(type);

		if (last != NULL && by_reference && !last->keys[k].isnull)
			pfree(DatumGetPointer(last->keys[k].value));
		entry->keys[k] = top->candidate->keys[k];
		if (by_reference && !entry->keys[k].isnull)
			entry->keys[k].value = datumCopy(entry->keys[k].value, false, type.length);
	}
	entry->position = top->candidate->position;
	MemoryContextSwitchTo(caller_context);
	if (last != NULL)
		binaryheap_replace_first(top->heap, PointerGetDatum(entry));
	else
		binaryheap_add(top->heap, PointerGetDatum(entry));
	top->condition_is_stale = true;
}

void
cs_topn_offer(CsTopN *top, CsBatch *batch, int64 position, const uint16 *places)
{
	CsScratch		*scratch = batch->scratch;
	const CsVector **vectors = cs_arena_alloc(&scratch->arena, top->nkeys * sizeof(CsVector *));
	const Datum	   **datums = cs_arena_alloc(&scratch->arena, top->nkeys * sizeof(Datum *));
	MemoryContext	 caller_context;
	CsMask			 tied = batch->active;
	CsRows			 rows;

	for (int k = 0; k < top->nkeys; k++)
	{
		if (cs_mask_is_empty(&batch->active))
			return;
		vectors[k] = cs_expr_evaluate(top->keys[k], batch, &batch->active);
		if (k < top->nlane_keys && last_entry(top) != NULL && !cs_mask_is_empty(&tied))
			reject_by_key(top, batch, k, vectors[k], &tied);
	}
	rows = cs_rows_of(scratch, &batch->active, batch->nrows);
	for (int k = 0; k < top->nkeys; k++)
		datums[k] = cs_vector_datums(scratch, vectors[k], &rows);

	/* Rows mostly come in ascending order, so start at the end that will win. */
	caller_context = MemoryContextSwitchTo(scratch->context);
	for (int i = 0; i < rows.count; i++)
	{
		int	   row = rows.list[cs_topn_is_descending(top) ? rows.count - 1 - i : i];
		Entry *last = last_entry(top);

		top->candidate->position = position + (places ? places[row] : row);
		for (int k = 0; k < top->nkeys; k++)
			top->candidate->keys[k] = (NullableDatum){
				datums[k][row], vectors[k]->nulls && cs_mask_test(vectors[k]->nulls, row)};
		if (last == NULL ||
			compare_entries(PointerGetDatum(top->candidate), PointerGetDatum(last), top) < 0)
			admit(top, last);
		else
			cs_mask_unset(&batch->active, row);
	}
	MemoryContextSwitchTo(caller_context);
}

const int64 *
cs_topn_positions(CsTopN *top, int *npositions)
{
	int64 *positions = MemoryContextAlloc(top->context, top->heap->bh_size * sizeof(int64));

	*npositions = top->heap->bh_size;
	for (int i = 0; i < *npositions; i++)
		positions[i] = ((Entry *) DatumGetPointer(top->heap->bh_nodes[i]))->position;
	cs_lanes_sort(positions, *npositions);
	return positions;
}
