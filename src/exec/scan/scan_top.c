/*
 * scan_top.c
 *		Scans under a top-N: the table is ranked first, and the winners are then read again.
 *
 * The scans of a table's partitions are ranked together, the most promising first,
 * when any of them is first asked for a row.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "exec/scan/scan_state.h"
#include "tablet/order.h"

/* A row's position: the number of its scan among the rivals, its part, its place in that. */
#define PART_NPOSITIONS ((int64) CS_PART_MAX_NVECTORS * CS_VECTOR_NROWS)
#define SCAN_NPOSITIONS (PART_NPOSITIONS << 26)
#define MAX_NRIVALS (PG_INT64_MAX / SCAN_NPOSITIONS)

typedef struct CsRivals
{
	List *scans;
	bool  is_ranked;
} CsRivals;

typedef struct RankedRange
{
	double	rank;
	CsRange range;
} RankedRange;

/* A scan with parameters may be out of date until its own turn comes, so it stays alone. */
void
cs_scan_join_rivals(CsScan *scan)
{
	PlanState *state = &scan->node.state.ss.ps;
	List	  *flags = cs_node_private(&scan->node, CS_PRIVATE_FLAGS);
	Datum	  *meeting;

	if (scan->node.top == NULL || list_length(flags) < 2 || !bms_is_empty(state->plan->allParam) ||
		state->state->es_epq_active != NULL)
		return;
	meeting = &state->state->es_param_exec_vals[lsecond_int(flags)].value;
	if (*meeting == 0)
		*meeting = PointerGetDatum(palloc0(sizeof(CsRivals)));
	if (list_length(((CsRivals *) DatumGetPointer(*meeting))->scans) == MAX_NRIVALS)
		return;
	scan->rivals = (CsRivals *) DatumGetPointer(*meeting);
	scan->rivals->scans = lappend(scan->rivals->scans, scan);
}

static Expr *
first_key(const CsScan *scan)
{
	return linitial(list_nth(cs_node_plan(&scan->node)->custom_exprs, CS_EXPRS_TOP_KEYS));
}

/* Columns tend to ascend. */
bool
cs_scan_best_is_last(const CsScan *scan)
{
	Var *column = (Var *) first_key(scan);
	bool is_last = cs_topn_is_descending(scan->node.top);

	if (scan->place.tablet != NULL && IsA(column, Var))
	{
		const CsSortKey *key = &cs_view_entry(scan->view, scan->part)->key;

		for (int i = 0; i < key->ncolumns; i++)
			is_last ^= key->attnos[i] == column->varattno && cs_sort_key_descends(key, i);
	}
	return is_last;
}

static int
compare_ranges(const void *a, const void *b)
{
	const RankedRange *x = a;
	const RankedRange *y = b;

	if (x->rank != y->rank)
		return x->rank < y->rank ? -1 : 1;
	return x->range.part != y->range.part ? x->range.part - y->range.part :
											x->range.first_vector - y->range.first_vector;
}

/* The best value of the first key in the current tablet, negated if the greatest is best. */
static double
rank_tablet(CsScan *scan, bool descending)
{
	const CsSummary *summary = cs_scan_summarize(scan, first_key(scan));
	int64			 bound;

	if (summary == NULL || !summary->has_bounds)
		return 0;
	bound = cs_key_of_lane(summary->type.kind, (int64) (descending ? summary->max : summary->min));
	return descending ? -(double) bound : (double) bound;
}

/* The tablets with the best bounds come first.  All workers agree on this order. */
static void
order_ranges(CsScan *scan)
{
	RankedRange *ranked = palloc(scan->nranges * sizeof(RankedRange));
	int			 count = 0;

	for (; count < scan->nranges && scan->ranges[count].part < scan->ntablets; count++)
	{
		cs_scan_enter(scan, scan->ranges[count].part);
		ranked[count] = (RankedRange){rank_tablet(scan, cs_topn_is_descending(scan->node.top)),
									  scan->ranges[count]};
	}
	qsort(ranked, count, sizeof(RankedRange), compare_ranges);
	for (int i = 0; i < count; i++)
		scan->ranges[i] = ranked[i].range;
	scan->best_rank = count > 0 ? ranked[0].rank : INFINITY;
	scan->part = -1;
	pfree(ranked);
}

static int
compare_scans(const ListCell *a, const ListCell *b)
{
	double x = ((CsScan *) lfirst(a))->best_rank;
	double y = ((CsScan *) lfirst(b))->best_rank;

	return (x > y) - (x < y);
}

/* The first of the scans has begun its top-N, which the others share. */
static void
rank(List *scans)
{
	CsTopN		*top = ((CsScan *) linitial(scans))->node.top;
	const int64 *winners;
	int			 nwinners;
	ListCell	*cell;

	foreach(cell, scans)
	{
		CsScan *scan = lfirst(cell);

		cs_scan_start(scan);
		cs_topn_share(scan->node.top, top);
		order_ranges(scan);
		scan->ranks = true;
	}
	list_sort(scans, compare_scans);
	foreach(cell, scans)
	{
		CsScan	*scan = lfirst(cell);
		CsBatch *batch;

		while ((batch = cs_scan_next_batch(scan, false)) != NULL)
			cs_topn_offer(scan->node.top, batch,
						  foreach_current_index(cell) * SCAN_NPOSITIONS +
							  scan->part * PART_NPOSITIONS +
							  (int64) scan->vectorno * CS_VECTOR_NROWS,
						  scan->rows);
		cs_scan_release(scan);
	}
	winners = cs_topn_positions(top, &nwinners);
	foreach(cell, scans)
	{
		CsScan *scan = lfirst(cell);

		scan->winners = winners;
		for (scan->nwinners = 0;
			 nwinners > 0 && *winners / SCAN_NPOSITIONS == foreach_current_index(cell);
			 nwinners--, winners++)
			scan->nwinners++;
	}
}

/* Each process of a parallel query may run other scans, so there none has rivals. */
bool
cs_scan_rank(CsScan *scan)
{
	CsRivals *rivals = IsInParallelMode() ? NULL : scan->rivals;

	scan->next_winner = 0;
	if (rivals != NULL && rivals->is_ranked)
		return true;
	if (!cs_topn_begin(((CsScan *) (rivals ? linitial(rivals->scans) : scan))->node.top))
		return scan->ranks = false;
	if (rivals != NULL)
	{
		rank(rivals->scans);
		rivals->is_ranked = true;
	}
	else
	{
		List *alone = list_make1(scan);

		rank(alone);
		list_free(alone);
	}
	return true;
}

int
cs_scan_step_to_winners(CsScan *scan, uint16 *rows)
{
	int64 first;
	int	  nrows = 0;

	if (scan->next_winner == scan->nwinners)
		return 0;
	first = scan->winners[scan->next_winner] / CS_VECTOR_NROWS * CS_VECTOR_NROWS;
	while (scan->next_winner < scan->nwinners &&
		   scan->winners[scan->next_winner] < first + CS_VECTOR_NROWS)
		rows[nrows++] = scan->winners[scan->next_winner++] - first;
	first %= SCAN_NPOSITIONS;
	if (scan->part != first / PART_NPOSITIONS)
		cs_scan_enter(scan, first / PART_NPOSITIONS);
	scan->vectorno = first % PART_NPOSITIONS / CS_VECTOR_NROWS;
	return nrows;
}
