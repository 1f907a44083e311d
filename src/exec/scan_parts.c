/*
 * scan_parts.c
 *		Which tablets a scan reads, in what order, and by which worker.
 *
 * Workers claim whole tablets, so that each dictionary is worked on once.  Only
 * the last few tablets are cut up, to let all finish together.
 */
#include "postgres.h"

#include "access/xact.h"
#include "exec/lanes.h"
#include "exec/scan_state.h"
#include "miscadmin.h"
#include "utils/rel.h"

#define SPLIT_NVECTORS 32

void
cs_scan_open_view(CsScan *scan, const void *shared)
{
	ScanState	 *state = &scan->node.state.ss;
	Relation	  rel = state->ss_currentRelation;
	MemoryContext caller_context;

	if (scan->view != NULL)
		return;
	caller_context = MemoryContextSwitchTo(scan->node.compiler.context);
	scan->view =
		shared ? cs_view_attach(rel, RelationGetDescr(rel), state->ps.state->es_snapshot, shared) :
				 cs_view_open(rel, RelationGetDescr(rel), state->ps.state->es_snapshot);
	MemoryContextSwitchTo(caller_context);
	scan->ntablets = cs_view_ntablets(scan->view);
	scan->nparts = scan->ntablets + cs_view_nlog_pieces(scan->view);
	scan->split_from = scan->ntablets;
}

void
cs_scan_enter(CsScan *scan, int part)
{
	scan->part = part;
	scan->place.tablet =
		part < scan->ntablets ? cs_view_tablet(scan->view, part, &scan->place.source) : NULL;
	scan->place.visit++;
}

static int
compare_ranks(const void *a, const void *b, void *ranks)
{
	double left = ((double *) ranks)[*(const int *) a];
	double right = ((double *) ranks)[*(const int *) b];

	return left != right ? (left > right) - (left < right) : *(const int *) a - *(const int *) b;
}

/* For a top-N, the tablets with the best bounds come first.  All workers agree on this order. */
void
cs_scan_order_tablets(CsScan *scan)
{
	Var	   *key = linitial(list_nth(cs_node_plan(&scan->node)->custom_exprs, CS_EXPRS_TOP_KEYS));
	bool	descending = cs_topn_is_descending(scan->node.top);
	double *ranks;

	if (scan->order != NULL || !IsA(key, Var))
		return;
	scan->order = MemoryContextAlloc(scan->node.compiler.context, scan->ntablets * sizeof(int));
	ranks = palloc0(scan->ntablets * sizeof(double));
	for (int i = 0; i < scan->ntablets; i++)
	{
		int				 chunk = CS_CHUNK_OF_ATTNO(key->varattno);
		const CsSummary *summary;
		int64			 bound;

		scan->order[i] = i;
		cs_scan_enter(scan, i);
		if (chunk >= cs_tablet_nchunks(scan->place.tablet) ||
			!(summary = cs_tablet_summary(scan->place.tablet, chunk))->has_bounds)
			continue;
		bound = descending ? summary->max : summary->min;
		if (summary->type.kind == CS_KIND_FLOAT4 || summary->type.kind == CS_KIND_FLOAT8)
			bound =
				*cs_vector_float_order(&scan->node.scratch, &(CsVector){.values = (Datum *) &bound},
									   summary->type, 1, true);
		ranks[i] = descending ? -(double) bound : (double) bound;
	}
	qsort_arg(scan->order, scan->ntablets, sizeof(int), compare_ranks, ranks);
	pfree(ranks);
}

/* Judge the current tablet by all qualifiers, and note those that hold throughout. */
static bool
may_match(CsScan *scan, CsEvidence evidence)
{
	for (CsPushed *pushed = scan->pushed; pushed < scan->pushed + scan->npushed; pushed++)
	{
		CsMatch match = cs_condition_match(pushed->condition, &scan->place, evidence);

		if (match == CS_MATCH_NONE)
			return false;
		pushed->holds = match == CS_MATCH_ALL;
	}
	return true;
}

/* True if the parent has taken all that it needs of the tablet from its footer. */
static bool
offer_footer(CsScan *scan)
{
	List			 *targetlist = scan->node.state.ss.ps.plan->targetlist;
	const CsSummary **summaries;

	if (scan->footer_reader == NULL || scan->visible != NULL || scan->npushed < scan->node.nquals)
		return false;
	for (int i = 0; i < scan->npushed; i++)
		if (!scan->pushed[i].holds)
			return false;
	summaries =
		cs_arena_alloc(&scan->node.scratch.arena, list_length(targetlist) * sizeof(CsSummary *));
	for (int i = 0; i < list_length(targetlist); i++)
	{
		Var *var = (Var *) list_nth_node(TargetEntry, targetlist, i)->expr;
		bool stored = IsA(var, Var) &&
					  CS_CHUNK_OF_ATTNO(var->varattno) < cs_tablet_nchunks(scan->place.tablet);

		summaries[i] =
			stored ? cs_tablet_summary(scan->place.tablet, CS_CHUNK_OF_ATTNO(var->varattno)) : NULL;
	}

	/* Whoever has the tablet's first vector speaks for all of it. */
	return scan->footer_reader(scan->footer_argument, summaries,
							   scan->first_vector == 0 ? cs_tablet_nrows(scan->place.tablet) : 0);
}

static bool
is_visible(CsScan *scan)
{
	CsMatch match = cs_view_visible_rows(scan->view, scan->part, &scan->visible);

	if (match == CS_MATCH_ALL)
		scan->visible = NULL;
	return match != CS_MATCH_NONE;
}

/* Must the vectors of the current tablet be read? */
static bool
admit_tablet(CsScan *scan)
{
	CsCondition	 *contender = scan->ranks ? cs_topn_condition(scan->node.top) : NULL;
	CsScanCounter outcome;

	/* A serializable scan conflicts with the writers of rows that it rejects, too. */
	if (IsolationIsSerializable() && !is_visible(scan))
		return false;
	if (!may_match(scan, CS_BY_BOUNDS) ||
		(contender != NULL &&
		 cs_condition_match(contender, &scan->place, CS_BY_BOUNDS) == CS_MATCH_NONE))
		outcome = CS_TABLETS_SKIPPED_BY_BOUNDS;
	else if (!may_match(scan, CS_BY_BLOOM))
		outcome = CS_TABLETS_SKIPPED_BY_BLOOM;
	else if (!IsolationIsSerializable() && !is_visible(scan))
		return false;
	else
		outcome = offer_footer(scan) ? CS_TABLETS_FROM_FOOTER : CS_TABLETS_READ;
	scan->node.counters[outcome] += scan->first_vector == 0;
	return outcome == CS_TABLETS_READ;
}

static int
part_at(const CsScan *scan, int turn)
{
	return scan->order != NULL && turn < scan->ntablets ? scan->order[turn] : turn;
}

static int
count_vectors(const CsScan *scan, int part)
{
	CsSource *source;

	if (part >= scan->ntablets)
		return 1;
	return (cs_tablet_nrows(cs_view_tablet(scan->view, part, &source)) + CS_VECTOR_NROWS - 1) /
		   CS_VECTOR_NROWS;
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
		scan->turn = backward ? Max(scan->turn - 1, -1) : Min(scan->turn + 1, scan->nparts);
		if (scan->turn < 0 || scan->turn == scan->nparts)
			return false;
		scan->end_vector = count_vectors(scan, part_at(scan, scan->turn));
		return true;
	}
	position = pg_atomic_read_u64(&shared->next);
	do
	{
		scan->turn = position / CS_PART_MAX_NVECTORS;
		scan->first_vector = position % CS_PART_MAX_NVECTORS;
		scan->end_vector =
			scan->turn < scan->nparts ? count_vectors(scan, part_at(scan, scan->turn)) : 0;
		if (scan->turn >= scan->nparts)
			return false;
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
	bool downward = backward || (scan->ranks && cs_topn_is_descending(scan->node.top));

	scan->vectorno += downward ? -1 : 1;
	while (scan->vectorno < scan->first_vector || scan->vectorno >= scan->end_vector)
	{
		CHECK_FOR_INTERRUPTS();
		if (!claim(scan, backward))
			return false;
		if (scan->first_vector == 0 || scan->part != part_at(scan, scan->turn))
			cs_scan_enter(scan, part_at(scan, scan->turn));
		if (scan->place.tablet != NULL && !admit_tablet(scan))
			scan->end_vector = 0;
		scan->vectorno = downward ? scan->end_vector - 1 : scan->first_vector;
	}
	return true;
}

Cost
cs_scan_estimate(CsNode *node)
{
	CsScan *scan = (CsScan *) node;
	Plan   *plan = node->state.ss.ps.plan;
	double	nvectors = 1;
	double	nkept = 0;
	int		ntablets_kept = 0;

	cs_scan_open_view(scan, NULL);
	for (int part = scan->ntablets - 1; part >= 0; part--)
	{
		cs_scan_enter(scan, part);
		nvectors += count_vectors(scan, part);
		scan->first_vector = 1;
		scan->visible = NULL;
		if (!may_match(scan, CS_BY_BOUNDS) || offer_footer(scan))
			continue;
		nkept += count_vectors(scan, part);
		if (++ntablets_kept <= 2)
			scan->split_from = part;
	}
	scan->first_vector = 0;
	scan->part = -1;

	/* A piece of the log takes about as long as twenty vectors. */
	return plan->total_cost * (nkept + 20.0 * (scan->nparts - scan->ntablets)) /
		   (nvectors + scan->nparts - scan->ntablets);
}
