/*
 * scan_parts.c
 *		Which tablets a scan reads, in what order, and by which worker.
 *
 * Workers claim whole tablets, so that each dictionary is worked on once.  Only
 * the last few tablets are cut up, to let all finish together.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "exec/batch/lanes.h"
#include "exec/expr/reading.h"
#include "exec/scan/scan_state.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#define SPLIT_NVECTORS 32

/* Qualifiers beyond this many go without inverted indexes. */
#define MAX_NSEARCHED 64

/* Fewer rows than this from an index are judged one by one sooner than their whole tablet is. */
#define MIN_COUNTED_NROWS 256

/* The zones of a tablet that are judged to tell how many can be skipped. */
#define NSAMPLED_ZONES 8

/* A zone that is skipped costs this much of one that is read. */
#define SKIPPED_SHARE 0.03

static bool
has_planned_key(const CsScan *scan, const CsEntry *entry, List *half)
{
	TupleDesc descriptor = RelationGetDescr(scan->node.state.ss.ss_currentRelation);
	bool	  matches = entry->key.ncolumns == list_length(half) - 1;

	for (int i = 0; matches && i < entry->key.ncolumns; i++)
		matches =
			list_nth_int(half, i + 1) ==
				(cs_sort_key_descends(&entry->key, i) ? -1 : 1) * entry->key.attnos[i] &&
			entry->key.kinds[i] ==
				cs_type_of(TupleDescAttr(descriptor, entry->key.attnos[i] - 1)->atttypid).kind;
	return matches;
}

static void
find_main_run(CsScan *scan, List *half)
{
	uint64 most_nrows = 0;

	for (int first = 0, end; first < scan->ntablets; first = end)
	{
		const CsEntry *last;

		end = cs_view_end_of_run(scan->view, first);
		last = cs_view_entry(scan->view, end - 1);
		if (last->first_ordinal + last->nrows > most_nrows && has_planned_key(scan, last, half))
		{
			most_nrows = last->first_ordinal + last->nrows;
			scan->main_first = first;
			scan->main_end = end;
		}
	}
}

static bool
is_own_part(const CsScan *scan, int part)
{
	return (part >= scan->main_first && part < scan->main_end) ==
		   ((scan->node.flags & CS_PLAN_MAIN_RUN) != 0);
}

/* The two halves of an ordered scan must read one version of the table. */
void
cs_scan_open_view(CsScan *scan, const void *shared)
{
	ScanState *state = &scan->node.state.ss;
	Relation   rel = state->ss_currentRelation;
	List	  *half = scan->node.flags & (CS_PLAN_MAIN_RUN | CS_PLAN_OTHER_ROWS) ?
						  cs_node_private(&scan->node, CS_SCAN_HALF) :
						  NIL;
	Datum	  *version =
		half != NIL ? &state->ps.state->es_param_exec_vals[linitial_int(half)].value : NULL;
	MemoryContext caller_context;

	if (scan->view != NULL)
		return;
	if (version != NULL)
		shared = DatumGetPointer(*version);
	caller_context = MemoryContextSwitchTo(scan->node.compiler.context);
	scan->view =
		shared ? cs_view_attach(rel, RelationGetDescr(rel), state->ps.state->es_snapshot, shared) :
				 cs_view_open(rel, RelationGetDescr(rel), state->ps.state->es_snapshot);
	if (version != NULL && shared == NULL)
	{
		*version = PointerGetDatum(palloc(cs_view_shared_nbytes()));
		cs_view_share(scan->view, DatumGetPointer(*version));
	}
	MemoryContextSwitchTo(caller_context);
	scan->ntablets = cs_view_ntablets(scan->view);
	if (half != NIL)
		find_main_run(scan, half);
	scan->split_from = INT_MAX;
}

void
cs_scan_seek(CsScan *scan)
{
	CsKeyFilter filters[CS_SCAN_MAX_NKEYED + CS_SCAN_MAX_NSIEVES];
	int			nfilters = 0;
	int			nranges;
	bool		is_empty = scan->ntablets == 0 && cs_view_nlog_pieces(scan->view) == 0;

	scan->nranges = 0;
	for (; nfilters < scan->nkeyed && !is_empty; nfilters++)
	{
		const CsKeyFilter *filter = cs_condition_key_filter(scan->keyed[nfilters]);

		if (filter == NULL)
			return;
		filters[nfilters] = *filter;
	}

	/* The participants of a parallel scan may not all have been given the same keys. */
	for (int i = 0; i < scan->nsieves && !scan->node.state.ss.ps.plan->parallel_aware; i++)
	{
		const CsKeyFilter *filter = cs_condition_key_filter(scan->sieves[i].condition);

		if (filter == NULL)
			return;
		if (!scan->sieves[i].is_reading)
			filters[nfilters++] = *filter;
	}
	nranges = cs_view_seek(scan->view, filters, nfilters,
						   scan->node.shared == NULL && scan->index == NULL &&
							   !(scan->node.flags & CS_PLAN_MAIN_RUN),
						   &scan->ranges);
	for (int i = 0; i < nranges; i++)
		if (is_own_part(scan, scan->ranges[i].part))
			scan->ranges[scan->nranges++] = scan->ranges[i];
}

/* Is this the first range of its tablet?  Those of one tablet are adjacent. */
static bool
begins_tablet(const CsScan *scan, int turn)
{
	return scan->ranges[turn].part < scan->ntablets &&
		   (turn == 0 || scan->ranges[turn - 1].part != scan->ranges[turn].part);
}

void
cs_scan_count_skipped(CsScan *scan)
{
	if (scan->node.state.ss.ps.instrument == NULL ||
		(IsParallelWorker() && scan->node.shared != NULL))
		return;
	for (int part = 0; part < scan->ntablets; part++)
		scan->node.counters[CS_TABLETS_SKIPPED_BY_KEY] += is_own_part(scan, part);
	for (int turn = 0; turn < scan->nranges; turn++)
		scan->node.counters[CS_TABLETS_SKIPPED_BY_KEY] -= begins_tablet(scan, turn);
}

void
cs_scan_enter(CsScan *scan, int part)
{
	CsSource *source = NULL;
	CsTablet *tablet = part < scan->ntablets ? cs_view_tablet(scan->view, part, &source) : NULL;

	scan->part = part;
	cs_place_enter(&scan->place, tablet, source);
	scan->selected = NULL;
	scan->nselected = PG_UINT32_MAX;
}

static CsFinding
search_pushed(CsSearch *search, int depth, CsPlace *place, const void *argument)
{
	CsPushed *pushed = (CsPushed *) argument;
	CsFinding finding = cs_condition_search(search, depth, place, pushed->condition);

	pushed->is_selected = finding == CS_FOUND_EXACTLY;
	return finding;
}

/* Search the tablet's inverted indexes, after its bounds have been judged.  False if no row is left. */
static bool
select_rows(CsScan *scan)
{
	if (scan->searched != scan->place.visit)
	{
		const void *parts[MAX_NSEARCHED];
		int			nparts = 0;

		for (CsPushed *pushed = scan->pushed; pushed < scan->pushed + scan->npushed; pushed++)
		{
			pushed->is_selected = false;
			if (!pushed->holds && nparts < MAX_NSEARCHED)
				parts[nparts++] = pushed;
		}
		if (cs_search_parts(&scan->search, 0, &scan->place, true, search_pushed, parts, nparts) !=
			CS_FOUND_NOTHING)
		{
			scan->selected = cs_search_set(&scan->search, 0);
			scan->nselected = cs_rowset_count(scan->selected);
		}
		scan->searched = scan->place.visit;
	}
	for (CsPushed *pushed = scan->pushed; pushed < scan->pushed + scan->npushed; pushed++)
		pushed->holds |= pushed->is_selected;
	return scan->nselected > 0;
}

/* Judge the current tablet by all qualifiers, and note those that hold throughout. */
static bool
may_match(CsScan *scan, CsEvidence evidence)
{
	for (CsPushed *pushed = scan->pushed; pushed < scan->pushed + scan->npushed; pushed++)
	{
		CsMatch match = evidence == CS_BY_BLOOM && pushed->holds ?
							CS_MATCH_ALL :
							cs_condition_match(pushed->condition, &scan->place, evidence);

		if (match == CS_MATCH_NONE)
			return false;
		pushed->holds = match == CS_MATCH_ALL;
	}
	return true;
}

/* If all qualifiers hold. */
static uint32
count_passing(const CsScan *scan)
{
	return Min(cs_tablet_nrows(scan->place.tablet), scan->nselected);
}

/* True if the parent has taken all that it needs of the tablet from its footer, or its indexes. */
static bool
offer_footer(CsScan *scan, const CsRange *range, bool is_trial)
{
	const CsMask *visible;

	if (scan->footer_reader == NULL || scan->npushed < scan->node.nquals)
		return false;
	if (scan->selected != NULL && (scan->nselected < MIN_COUNTED_NROWS ||
								   range->end_vector - range->first_vector <
									   cs_entry_nvectors(cs_view_entry(scan->view, scan->part))))
		return false;
	for (int i = 0; i < scan->npushed; i++)
		if (!scan->pushed[i].holds)
			return false;
	if (!is_trial && cs_view_visible_rows(scan->view, scan->part, &visible) != CS_MATCH_ALL)
		return false;

	/* Whoever has the tablet's first vector speaks for all of it. */
	return scan->footer_reader(scan->footer_argument, &scan->node,
							   !is_trial && scan->first_vector == 0 ? count_passing(scan) : 0);
}

static bool
offer_tablet(CsScan *scan, int turn, CsOffer offer)
{
	uint32 nvectors = 0;

	if (scan->tablet_taker == NULL)
		return false;
	while (!begins_tablet(scan, turn))
		turn--;
	for (; turn < scan->nranges && scan->ranges[turn].part == scan->part; turn++)
		nvectors += scan->ranges[turn].end_vector - scan->ranges[turn].first_vector;
	return scan->tablet_taker(scan->taker_argument, scan->view, scan->part, nvectors, offer);
}

/* Has a search left so little of the tablet that reading its bloom filters would not pay? */
static bool
is_narrow(const CsScan *scan)
{
	const CsRange *range = &scan->ranges[scan->turn];

	return range->end_vector - range->first_vector <=
		   Min(2, cs_entry_nvectors(cs_view_entry(scan->view, scan->part)) - 1);
}

/* Must the vectors of the current tablet be read?  Sets *is_taken if the parent has it. */
static bool
admit_tablet(CsScan *scan, bool *is_taken)
{
	CsCondition	 *contender = scan->ranks ? cs_topn_condition(scan->node.top) : NULL;
	const CsMask *visible;
	CsScanCounter outcome;
	bool		  is_first = scan->first_vector == scan->ranges[scan->turn].first_vector &&
					begins_tablet(scan, scan->turn);

	/* A serializable scan conflicts with the writers of rows that it rejects, too. */
	if (IsolationIsSerializable() &&
		cs_view_visible_rows(scan->view, scan->part, &visible) == CS_MATCH_NONE)
		return false;
	if (!may_match(scan, CS_BY_BOUNDS) || cs_scan_sieves_reject(scan, CS_BY_BOUNDS) ||
		(contender != NULL &&
		 cs_condition_match(contender, &scan->place, CS_BY_BOUNDS) == CS_MATCH_NONE))
		outcome = CS_TABLETS_SKIPPED_BY_BOUNDS;
	else if (!is_narrow(scan) && !select_rows(scan))
		outcome = CS_TABLETS_SKIPPED_BY_INDEX;
	else if (!is_narrow(scan) &&
			 (!may_match(scan, CS_BY_BLOOM) || cs_scan_sieves_reject(scan, CS_BY_BLOOM)))
		outcome = CS_TABLETS_SKIPPED_BY_BLOOM;
	else if (!cs_view_may_see(scan->view, scan->part))
		return false;
	else if (offer_tablet(scan, scan->turn, is_first ? CS_OFFER_TAKE : CS_OFFER_REPEAT))
		outcome = CS_TABLETS_FROM_ROLLUP;
	else if (offer_footer(scan, &scan->ranges[scan->turn], false))
	{
		outcome = scan->selected != NULL ? CS_TABLETS_FROM_INDEX : CS_TABLETS_FROM_FOOTER;
		cs_scan_count_rows(scan, scan->first_vector == 0 ? count_passing(scan) : 0);
	}
	else
		outcome = CS_TABLETS_READ;
	scan->node.counters[outcome] += is_first;
	scan->node.counters[CS_TABLETS_SEARCHED] += is_first && scan->selected != NULL;
	*is_taken = outcome == CS_TABLETS_FROM_ROLLUP;
	return outcome == CS_TABLETS_READ;
}

/* Set the turn and the range of vectors.  False if there are no more. */
static bool
claim(CsScan *scan, bool backward)
{
	CsScanShared *shared = scan->node.shared;
	uint64		  position;
	uint64		  next;

	scan->first_vector = scan->end_vector = 0;
	if (shared == NULL)
	{
		scan->turn = backward ? Max(scan->turn - 1, -1) : Min(scan->turn + 1, scan->nranges);
		if (scan->turn < 0 || scan->turn == scan->nranges)
			return false;
		scan->first_vector = scan->ranges[scan->turn].first_vector;
		scan->end_vector = scan->ranges[scan->turn].end_vector;
		return true;
	}
	position = pg_atomic_read_u64(&shared->next);
	do
	{
		scan->turn = position / CS_PART_MAX_NVECTORS;
		scan->end_vector = 0;
		if (scan->turn >= scan->nranges)
			return false;
		scan->first_vector =
			scan->ranges[scan->turn].first_vector + position % CS_PART_MAX_NVECTORS;
		scan->end_vector = scan->ranges[scan->turn].end_vector;
		next = (uint64) (scan->turn + 1) * CS_PART_MAX_NVECTORS;
		if (scan->turn >= shared->split_from &&
			scan->first_vector + SPLIT_NVECTORS < scan->end_vector)
		{
			scan->end_vector = scan->first_vector + SPLIT_NVECTORS;
			next = position + SPLIT_NVECTORS;
		}
	} while (!pg_atomic_compare_exchange_u64(&shared->next, &position, next));
	return true;
}

bool
cs_scan_step(CsScan *scan, bool backward)
{
	if (scan->ranks ? scan->best_is_last : backward)
		scan->vectorno--;
	else if (scan->selected != NULL)
		scan->vectorno = (int) Min(cs_rowset_next_vector(scan->selected, scan->vectorno + 1),
								   (uint32) scan->end_vector);
	else
		scan->vectorno++;
	while (scan->vectorno < scan->first_vector || scan->vectorno >= scan->end_vector)
	{
		bool is_taken = false;

		CHECK_FOR_INTERRUPTS();
		if (!claim(scan, backward))
			return false;
		if (scan->part != scan->ranges[scan->turn].part)
			cs_scan_enter(scan, scan->ranges[scan->turn].part);
		if (scan->place.tablet != NULL && !admit_tablet(scan, &is_taken))
			scan->end_vector = 0;
		if (is_taken && scan->node.shared != NULL)
			return false;
		scan->best_is_last = scan->ranks && cs_scan_best_is_last(scan);
		scan->vectorno = backward || scan->best_is_last ? scan->end_vector - 1 : scan->first_vector;
	}
	return true;
}

/* The share of the work on a range of the current tablet that its zone maps leave. */
static double
sample_zones(CsScan *scan, const CsRange *range)
{
	int nkept = 0;

	for (int i = 0; i < NSAMPLED_ZONES; i++)
	{
		bool kept = true;

		scan->place.vectorno = range->first_vector + (range->end_vector - range->first_vector) *
														 (2 * i + 1) / (2 * NSAMPLED_ZONES);
		for (CsPushed *pushed = scan->pushed; kept && pushed < scan->pushed + scan->npushed;
			 pushed++)
			kept = pushed->holds ||
				   cs_condition_match(pushed->condition, &scan->place, CS_BY_ZONE) != CS_MATCH_NONE;
		nkept += kept;
	}
	return Max((double) nkept / NSAMPLED_ZONES, SKIPPED_SHARE);
}

Cost
cs_scan_estimate(CsNode *node)
{
	CsScan *scan = (CsScan *) node;
	Plan   *plan = node->state.ss.ps.plan;
	Cost	delivery = plan->plan_rows * cpu_tuple_cost;
	Cost	steps = plan->plan_rows * cs_readings_cost((Node *) plan->targetlist);
	double	nvectors = 1;
	double	nkept = 0;
	int		nranges_kept = 0;

	cs_scan_open_view(scan, NULL);
	cs_scan_seek(scan);
	for (int part = 0; part < scan->ntablets; part++)
		nvectors += cs_entry_nvectors(cs_view_entry(scan->view, part));
	for (int turn = scan->nranges - 1; turn >= 0; turn--)
	{
		const CsRange *range = &scan->ranges[turn];

		/* A piece of the log takes about as long as twenty vectors. */
		cs_scan_enter(scan, range->part);
		if (scan->place.tablet == NULL)
			nkept += 20;
		else if (may_match(scan, CS_BY_BOUNDS) && select_rows(scan) &&
				 may_match(scan, CS_BY_BLOOM) && !offer_footer(scan, range, true) &&
				 !offer_tablet(scan, turn, CS_OFFER_ESTIMATE))
		{
			nkept += Min((range->end_vector - range->first_vector) * sample_zones(scan, range),
						 scan->nselected);
			if (++nranges_kept <= 2)
				scan->split_from = turn;
		}
	}
	scan->part = -1;
	return Max(plan->total_cost - delivery - steps, 0) * nkept /
			   (nvectors + cs_view_nlog_pieces(scan->view)) +
		   (node->projection != NULL || nkept == 0 ? 0 : delivery);
}
