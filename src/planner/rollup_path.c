/*
 * rollup_path.c
 *		Choose a rollup, and put a node that makes partial states above each scan.
 *
 * A rewritten query needs the states from every partition, whatever its kind and
 * however it is read.  Each uses the cheapest of its own rollups that is fit, if any.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "am/am.h"
#include "catalog/pg_type.h"
#include "exec/agg/aggregate.h"
#include "exec/expr/bucket.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "planner/paths.h"
#include "planner/rollup_rewrite.h"
#include "storage/census.h"
#include "storage/marks.h"
#include "utils/lsyscache.h"

#define NSAMPLED_TABLETS 8

/* However many marks there are, they may all be in a few tablets. */
#define MIN_UNMARKED_SHARE 0.1

/* Until a tablet has been rolled up, each key is taken to make the groups this many times more. */
#define ASSUMED_NVALUES 10
#define ASSUMED_TABLET_NROWS (256 * 1024)

/* What some of a table's tablets say of a rollup. */
typedef struct Sample
{
	double stored_share; /* of the rows, those that it can be expected to answer for */
	double futile_share; /* those of tablets that could not have it */
	double ratio;		 /* of its rows to the table's */
} Sample;

typedef struct Candidate
{
	CsRollup *rollup;
	Sample	  sample;
} Candidate;

/* What the node puts out, in terms of its own relation. */
typedef struct Rolling
{
	List	*outputs; /* those of the keys, then those of the states */
	List	*keys;
	List	*states;
	CsCover *cover; /* or NULL, to read no stored rollup */
	List	*sources;
} Rolling;

/* A tablet with a deleted row is scanned.  The one page that a compaction leaves is mostly empty. */
static double
estimate_unmarked_share(CsTable *table, const CsCensus *census)
{
	double nmarks = (double) census->nmarks_estimate;

	if (table->meta.lists[CS_LIST_MARKS].nitems == 1)
	{
		CsMarkSet *set = palloc(sizeof(CsMarkSet));

		cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
		cs_marks_read_page(table, 0, set);
		nmarks = set->nmarks;
		pfree(set);
	}
	return Max(exp(-nmarks / Max(census->ntablets, 1)), MIN_UNMARKED_SHARE);
}

static Sample
sample_tablets(CsTable *table, const CsCensus *census, double unmarked_share,
			   const CsRollup *rollup)
{
	const CsList *directory = &table->lists[CS_LIST_DIRECTORY];
	uint32		  stride = census->ntablets / NSAMPLED_TABLETS + 1;
	uint32		  tabletno = 0;
	double		  nrows[3] = {0}; /* sampled, stored and futile */
	double		  ngroups = 0;

	for (uint32 i = 0; i < directory->chain.nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) directory->items + i;
		CsRollupItem   item;

		if (!cs_entry_is_tablet(entry) || tabletno++ % stride != 0)
			continue;
		nrows[0] += entry->nrows;
		if (!cs_rollups_find(table, entry, rollup->fingerprint, &item))
			continue;
		nrows[item.outcome == CS_ROLLUP_STORED ? 1 : 2] += entry->nrows;
		ngroups += item.nrows;
	}

	return (Sample){nrows[1] / Max(nrows[0], 1) * unmarked_share, nrows[2] / Max(nrows[0], 1),
					nrows[1] > 0 ? ngroups / nrows[1] :
								   1 / (2 + ASSUMED_TABLET_NROWS /
												pow(ASSUMED_NVALUES, list_length(rollup->keys)))};
}

static double
share_left(const Candidate *candidate)
{
	return 1 - candidate->sample.stored_share * (1 - candidate->sample.ratio);
}

static int
compare_candidates(const ListCell *a, const ListCell *b)
{
	const Candidate *x = lfirst(a);
	const Candidate *y = lfirst(b);
	double			 difference = share_left(x) - share_left(y);

	if (difference == 0)
		difference = x->sample.ratio - y->sample.ratio;
	if (difference == 0)
		difference = list_length(x->rollup->keys) - list_length(y->rollup->keys);
	return difference != 0 ? (difference > 0 ? 1 : -1) : strcmp(x->rollup->name, y->rollup->name);
}

/* A table's rollups, the cheapest first, less those that most of its tablets could not have. */
static List *
list_candidates(Relation table)
{
	List	 *rollups = cs_am_is_columnstore(table) ? cs_rollups_of(table) : NIL;
	List	 *candidates = NIL;
	CsTable	 *stored;
	CsCensus  census;
	double	  unmarked_share;
	ListCell *cell;

	if (rollups == NIL)
		return NIL;
	stored = cs_table_get(table);
	census = cs_census_take(stored);
	unmarked_share = estimate_unmarked_share(stored, &census);
	foreach(cell, rollups)
	{
		Candidate *candidate = palloc(sizeof(Candidate));

		*candidate = (Candidate){lfirst(cell),
								 sample_tablets(stored, &census, unmarked_share, lfirst(cell))};
		if (candidate->sample.futile_share <= 0.5)
			candidates = lappend(candidates, candidate);
	}
	list_sort(candidates, compare_candidates);
	return candidates;
}

static RelOptInfo *
top_of(PlannerInfo *root, RelOptInfo *rel)
{
	return rel->top_parent_relids != NULL ?
			   find_base_rel(root, bms_singleton_member(rel->top_parent_relids)) :
			   rel;
}

/* From a table's columns to those of the same names in another. */
static AttrMap *
map_columns(Relation table, Oid other)
{
	TupleDesc descriptor = RelationGetDescr(table);
	AttrMap	 *attnos = make_attrmap(descriptor->natts);

	for (int i = 0; i < descriptor->natts; i++)
		attnos->attnums[i] = get_attnum(other, NameStr(TupleDescAttr(descriptor, i)->attname));
	return attnos;
}

/* The first partition that has rollups speaks for all. */
void
cs_consider_rollups(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *top = top_of(root, rel);
	List	   *covers = NIL;
	Relation	table;
	ListCell   *cell;

	if (!cs_rewrite_is_possible(root, top))
		return;
	table = table_open(root->simple_rte_array[rel->relid]->relid, NoLock);
	foreach(cell, list_candidates(table))
		covers = lappend(
			covers,
			cs_cover_create(
				((Candidate *) lfirst(cell))->rollup, top->relid,
				top != rel ? map_columns(table, root->simple_rte_array[top->relid]->relid) : NULL));
	table_close(table, NoLock);
	if (covers != NIL)
		cs_rewrite_query(root, top, covers);
}

/*
 * Only stored rollups have the parts that are there for the qualifiers, so a target list must
 * not match them.  None has a cast of an expression to its own type.
 */
static Node *
disguise_parts(Node *node, void *parts)
{
	if (node == NULL || IsA(node, Var) || !list_member(parts, node))
		return expression_tree_mutator(node, disguise_parts, parts);
	return (Node *) makeRelabelType(copyObject((Expr *) node), exprType(node), exprTypmod(node),
									exprCollation(node), COERCE_IMPLICIT_CAST);
}

static Plan *
plan_rollup(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
			List *children)
{
	const Rolling *rolling = cs_path_details(path);
	const CsCover *cover = rolling->cover != NULL ? rolling->cover : &(CsCover){0};
	List		  *parts = list_difference(cover->parts, rolling->outputs);
	List		  *quals = rolling->cover != NULL ? extract_actual_clauses(clauses, false) : NIL;
	CustomScan	  *plan = cs_plan_create(path, &cs_rollup_methods, tlist,
										 (List *) disguise_parts((Node *) quals, parts));
	Plan		  *child = outerPlan(plan) = linitial(children);
	List		  *sources = cs_add_targets(NIL, rolling->sources);
	List		  *identity = NIL;
	ListCell	  *cell;

	plan->custom_scan_tlist = cs_add_targets(cs_add_targets(NIL, rolling->outputs),
											 (List *) disguise_parts((Node *) parts, parts));
	foreach(cell, parts)
		sources = cs_add_targets(sources, list_make1(cs_cover_part(cover, lfirst(cell))));
	if (cover->rollup != NULL)
		identity = list_make3(makeString(cover->rollup->name),
							  makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
										UInt64GetDatum(cover->rollup->fingerprint), false, true),
							  makeInteger(list_length(cover->chunks)));
	plan->custom_exprs = lappend(plan->custom_exprs, cover->edge_times);
	plan->custom_private =
		list_concat(lappend(plan->custom_private, cs_plan_over_child(rolling->keys, child)),
					list_make5(cs_plan_over_child(rolling->states, child), identity, sources,
							   cover->local_buckets, cover->edges));
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreRollup", plan_rollup};

static List *
translate(PlannerInfo *root, RelOptInfo *rel, List *exprs)
{
	if (rel->top_parent_relids == NULL)
		return exprs;
	return (List *) adjust_appendrel_attrs_multilevel(root, (Node *) exprs, rel, rel->top_parent);
}

static Rolling
describe_outputs(RelOptInfo *rel, List *meanings, List *in_place)
{
	List	 *state_outputs = NIL;
	Rolling	  rolling = {0};
	ListCell *cell;

	/* The placeholders come last. */
	foreach(cell, rel->reltarget->exprs)
	{
		int place = foreach_current_index(cell) - list_length(rel->reltarget->exprs) +
					list_length(meanings);
		Node *meaning = place >= 0 ? list_nth(meanings, place) : lfirst(cell);

		if (IsA(meaning, Aggref))
		{
			rolling.states = lappend(rolling.states, meaning);
			state_outputs = lappend(state_outputs, lfirst(cell));
		}
		else
		{
			rolling.keys = lappend(
				rolling.keys, place >= 0 ? (Expr *) meaning :
										   cs_bucket_stand_in((Var *) meaning, (Node *) in_place));
			rolling.outputs = lappend(rolling.outputs, lfirst(cell));
		}
	}
	rolling.outputs = list_concat(rolling.outputs, state_outputs);
	return rolling;
}

/* Have the node read a stored rollup, if that is fit. */
static bool
use_rollup(Rolling *rolling, RelOptInfo *rel, List *in_place, const CsRollup *rollup)
{
	CsCover	 *cover = cs_cover_create(rollup, rel->relid, NULL);
	List	 *sources = NIL;
	ListCell *cell;

	if (!cs_cover_above(cover, (Node *) in_place) ||
		!cs_cover_restrictions(cover, rel->baserestrictinfo))
		return false;
	foreach(cell, list_concat_copy(rolling->keys, rolling->states))
	{
		Node *output = list_nth(rolling->outputs, foreach_current_index(cell));

		sources = lappend(sources, IsA(output, Var) ? cs_cover_part(cover, output) :
													  cs_cover_source(cover, lfirst(cell)));
		if (llast(sources) == NULL)
			return false;
	}
	rolling->cover = cover;
	rolling->sources = sources;
	return true;
}

static Path *
create_path(RelOptInfo *rel, PathTarget *target, const Rolling *rolling, Sample sample, Path *scan)
{
	CustomPath *path = cs_path_create(rel, target, &methods, CS_PLAN_DRAINED, &(CsBoundPlan){0});
	double		raw_share = 1 - sample.stored_share;
	double		nstored = rel->tuples * sample.stored_share * sample.ratio /
					 cs_parallel_divisor(scan->parallel_workers);
	Cost	  per_row = cs_exprs_weight(rolling->keys) * CS_LOOKUP_COST;
	ListCell *cell;

	foreach(cell, rolling->states)
		per_row += 2 * CS_VALUE_COST + cs_aggregate_extra_cost(lfirst(cell)) * cpu_operator_cost;
	cs_path_set_children(path, list_make1(scan));
	cs_path_set_details(path, memcpy(palloc(sizeof(Rolling)), rolling, sizeof(Rolling)));
	path->path.param_info = scan->param_info;
	path->path.parallel_workers = scan->parallel_workers;
	path->path.rows = clamp_row_est(scan->rows * sample.ratio);
	path->path.startup_cost =
		Max(scan->startup_cost, raw_share * (cs_path_batch_cost(scan) + scan->rows * per_row)) +
		CS_NODE_COST;
	path->path.total_cost = path->path.startup_cost + path->path.rows * cpu_tuple_cost +
							nstored * (list_length(rolling->outputs) * CS_VALUE_COST +
									   rel->baserestrictcost.per_tuple / 20);
	return &path->path;
}

/* A merge of sorted runs would need the columns of its order. */
static bool
is_plain_scan(const Path *path)
{
	return !IsA(path, MergeAppendPath) && !IsA(path, ProjectionPath);
}

static void
add_any_path(RelOptInfo *rel, Path *path)
{
	if (path->parallel_workers > 0)
		add_partial_path(rel, path);
	else
		add_path(rel, path);
}

/* The paths so far all point to the relation's target, which becomes the columns that they must read. */
static void
roll_up_scans(PlannerInfo *root, RelOptInfo *rel, Relation table, const CsRewrite *rewrite)
{
	PathTarget *target = copy_pathtarget(rel->reltarget);
	List	   *in_place = translate(root, rel, rewrite->in_place);
	Rolling		raw = describe_outputs(rel, translate(root, rel, rewrite->meanings), in_place);
	Rolling		stored = raw;
	List	   *scans = list_concat_copy(rel->pathlist, rel->partial_pathlist);
	Sample		sample = {.ratio = 1};
	ListCell   *cell;

	rel->reltarget->exprs = list_concat_unique(
		NIL, pull_var_clause((Node *) list_make2(raw.keys, raw.states), PVC_RECURSE_AGGREGATES));
	set_pathtarget_cost_width(root, rel->reltarget);
	rel->pathlist = rel->partial_pathlist = NIL;
	foreach(cell, list_candidates(table))
		if (stored.cover == NULL &&
			use_rollup(&stored, rel, in_place, ((Candidate *) lfirst(cell))->rollup))
			sample = ((Candidate *) lfirst(cell))->sample;
	if (cs_am_is_columnstore(table))
		foreach(cell, cs_whole_scan_paths(root, rel, table))
			add_any_path(rel, create_path(rel, target, &stored, sample, lfirst(cell)));

	sample.stored_share = 0;
	foreach(cell, scans)
	{
		Path *scan = lfirst(cell);

		if (is_plain_scan(scan) &&
			(!cs_am_is_columnstore(table) || !IsA(scan, CustomPath) || scan->param_info != NULL))
			add_any_path(rel, create_path(rel, target, &raw, sample, scan));
	}
	rel->reltarget = target;
	rel->rows = clamp_row_est(rel->rows * sample.ratio);
}

void
cs_add_rollup_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	CsRewrite *rewrite = cs_rewrite_of(root, top_of(root, rel));
	Relation   table;
	ListCell  *cell;

	if (rewrite == NULL || !rewrite->is_done || IS_DUMMY_REL(rel))
		return;
	if (rte->inh)
	{
		foreach(cell, rel->pathlist)
			if (((Path *) lfirst(cell))->param_info == NULL)
				rel->rows = Min(rel->rows, ((Path *) lfirst(cell))->rows);
		return;
	}
	table = table_open(rte->relid, NoLock);
	roll_up_scans(root, rel, table, rewrite);
	table_close(table, NoLock);
}
