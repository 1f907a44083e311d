/*
 * scan_path.c
 *		Put our scan in the place of a columnstore table's sequential scan.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "am/am.h"
#include "exec/expr/compare.h"
#include "exec/expr/question.h"
#include "optimizer/cost.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "planner/lookup.h"
#include "planner/nested_estimates.h"
#include "planner/paths.h"
#include "planner/uses.h"
#include "storage/census.h"
#include "utils/lsyscache.h"
#include "utils/spccache.h"

/* Any table may have this many rows in its log, where they cost what a heap's do. */
#define ASSUMED_LOG_NROWS 10000

/* A search by sort key leaves whole vectors, of a few runs. */
#define ASSUMED_OVERSHOOT_NROWS 2048

/* Workers are planned as if for a heap of the same rows, since ours are so few pages. */
#define HEAP_ROWS_PER_PAGE 100

/* The part of the work that a running bound is expected to leave. */
#define TOPN_SHARE 0.15

/* A document counts as one column for so many of its bytes. */
#define PATH_NBYTES 16

/* An UPDATE or DELETE would spend more on setting up batches than on so few rows. */
#define TINY_NROWS 32

/* What all paths of a table's scan have in common. */
typedef struct Needs
{
	CsOptions	options;
	double		ncolumns; /* that are read; a path of a document counts as one */
	double		nstored;
	Cost		steps_cost; /* of the readings in the qualifiers */
	Selectivity indexed_share;
} Needs;

static Bitmapset *
columns_used(RelOptInfo *rel)
{
	Bitmapset *used = NULL;
	ListCell  *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &used);
	return used;
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	CustomScan *plan =
		cs_plan_create(path, &cs_scan_methods, tlist, extract_actual_clauses(clauses, false));

	plan->scan.scanrelid = rel->relid;
	plan->custom_exprs =
		lappend(plan->custom_exprs, cs_document_uses(root, rel, columns_used(rel)));
	plan->custom_private =
		list_concat(plan->custom_private, list_copy_tail(path->custom_private, CS_PATH_NCOMMON));
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreScan", plan_scan};

/* A custom scan's slot is virtual, and has no transaction ids. */
static bool
uses_transaction_columns(Bitmapset *used)
{
	for (int attno = MinTransactionIdAttributeNumber; attno >= MaxCommandIdAttributeNumber; attno--)
		if (bms_is_member(attno - FirstLowInvalidHeapAttributeNumber, used))
			return true;
	return false;
}

/* Only a TID scan can do WHERE CURRENT OF. */
static bool
follows_cursor(RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
		if (IsA(lfirst_node(RestrictInfo, cell)->clause, CurrentOfExpr))
			return true;
	return false;
}

/* A table with a sort key keeps its scan, because a prepared lookup may outlast its small size. */
static bool
is_tiny_target(PlannerInfo *root, RelOptInfo *rel, Relation table)
{
	return rel->relid == (Index) root->parse->resultRelation && rel->tuples > 0 &&
		   rel->tuples <= TINY_NROWS && cs_options_of(table)->nsort_columns == 0;
}

/* Does a sort or an aggregate take all of the table's rows before it returns any? */
static bool
is_drained(PlannerInfo *root)
{
	Query *query = root->parse;

	return query->commandType != CMD_SELECT || root->sort_pathkeys != NIL || query->hasAggs;
}

static bool
bound_prunes(const CsBoundPlan *bound)
{
	CsComparison comparison;

	return bound->keys != NIL && IsA(linitial(bound->keys), Var) &&
		   cs_comparison_of(linitial_oid(bound->order), lsecond_oid(bound->order), &comparison) &&
		   comparison.kind <= CS_KIND_NUMERIC;
}

/*
 * The parameter through which the members of an Append find each other, as a list.
 * NIL if a qualifier above the scan may keep it from running, or if another extension
 * uses the parent's fdw_private.
 */
static List *
meeting_place(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *parent = find_base_rel(root, bms_singleton_member(rel->top_parent_relids));

	if (root->hasPseudoConstantQuals)
		return NIL;
	if (parent->fdw_private == NULL)
		parent->fdw_private = list_make1_int(assign_special_exec_param(root));
	return IsA(parent->fdw_private, IntList) ? parent->fdw_private : NIL;
}

/* Is all that the query does with the table's rows too little to need workers? */
static bool
leaves_little_work(PlannerInfo *root, RelOptInfo *rel)
{
	QualCost targets;

	if (root->query_level > 1 || !rel->consider_parallel)
		return false;
	cost_qual_eval(&targets, root->processed_tlist, root);
	return rel->rows * (targets.per_tuple + 2 * cpu_tuple_cost) < parallel_setup_cost;
}

static Path *
create_path(PlannerInfo *root, RelOptInfo *rel, const Needs *needs, Relids outer, int nworkers)
{
	bool		alone = bms_membership(root->all_baserels) == BMS_SINGLETON;
	CsBoundPlan bound = alone ? cs_plan_bound(root, rel, CS_STAGE_SCAN) : (CsBoundPlan){0};
	int			flags = (alone && is_drained(root)) || bound.keys != NIL ? CS_PLAN_DRAINED : 0;
	double ncolumns = bound.keys != NIL ? list_length(rel->baserestrictinfo) + 1 : needs->ncolumns;
	double divisor = cs_parallel_divisor(nworkers);
	double nlogged = Min(rel->tuples, ASSUMED_LOG_NROWS);
	QualCost	quals = rel->baserestrictcost;
	CustomPath *path;
	Cost		page_cost;
	Cost		work;
	List	   *clauses = rel->baserestrictinfo;
	Selectivity share;

	if (rel->reloptkind == RELOPT_BASEREL &&
		(bound.keys != NIL || (alone && leaves_little_work(root, rel))))
		flags |= CS_PLAN_OWNS_WORKERS;
	if (rel->reloptkind == RELOPT_OTHER_MEMBER_REL)
		flags |= CS_PLAN_MEMBER;
	path = cs_path_create(rel, rel->reltarget, &methods, flags, &bound);
	if (bound.keys != NIL && flags & CS_PLAN_MEMBER && nworkers == 0)
		linitial(path->custom_private) =
			list_concat(list_make1_int(flags), meeting_place(root, rel));
	path->flags |= nworkers == 0 && bound.keys == NIL ? CUSTOMPATH_SUPPORT_BACKWARD_SCAN : 0;
	path->path.param_info = get_baserel_parampathinfo(root, rel, outer);
	if (path->path.param_info != NULL)
	{
		clauses = list_concat_copy(clauses, path->path.param_info->ppi_clauses);
		cost_qual_eval(&quals, clauses, root);
	}
	path->path.parallel_aware = nworkers > 0;
	path->path.parallel_workers = nworkers;
	path->path.rows = cs_plan_bounded_rows(
		root, &bound,
		(path->path.param_info ? path->path.param_info->ppi_rows : rel->rows) / divisor);

	get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);
	share = cs_lookup_share(root, rel, &needs->options, clauses) * needs->indexed_share;
	work = (rel->pages * page_cost * Min(ncolumns / needs->nstored, 1) / 2 +
			(rel->tuples - nlogged) *
				(ncolumns * CS_VALUE_COST + (quals.per_tuple - needs->steps_cost) / 20)) *
			   Min(share + ASSUMED_OVERSHOOT_NROWS / Max(rel->tuples, 1), 1) +
		   nlogged * share * (cpu_tuple_cost + quals.per_tuple);
	if (bound_prunes(&bound))
		work *= TOPN_SHARE;
	path->path.startup_cost = quals.startup + rel->reltarget->cost.startup;
#if PG_VERSION_NUM >= 180000
	path->path.disabled_nodes = !enable_seqscan;
#else
	path->path.startup_cost += enable_seqscan ? 0 : disable_cost;
#endif
	path->path.total_cost = path->path.startup_cost + work / divisor +
							path->path.rows * (cpu_tuple_cost + rel->reltarget->cost.per_tuple);
	return &path->path;
}

/* A copy of the whole table's path that reads a share of its rows. */
static Path *
create_half(const CustomPath *whole, int flags, List *half, double share)
{
	CustomPath *path = memcpy(palloc(sizeof(CustomPath)), whole, sizeof(CustomPath));

	path->flags &= ~CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	path->custom_private = lappend(list_copy(whole->custom_private), half);
	linitial(path->custom_private) = list_make1_int(flags);
	path->path.rows = clamp_row_est(whole->path.rows * share);
	path->path.total_cost -= (whole->path.total_cost - whole->path.startup_cost) * (1 - share);
	return &path->path;
}

/*
 * PostgreSQL would take the halves of a partition for partitions, and prune them.  So
 * their merge is shown no conditions, and a projection hides it from the parent's append.
 */
static Path *
merge_halves(PlannerInfo *root, RelOptInfo *rel, List *halves, List *pathkeys)
{
	Path *merge = (Path *) create_merge_append_path(root, rel, halves, pathkeys, NULL);

	if (rel->reloptkind != RELOPT_OTHER_MEMBER_REL)
		return merge;
	merge->parent = memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));
	merge->parent->baserestrictinfo = NIL;
	return (Path *) create_projection_path(root, rel, merge, rel->reltarget);
}

/*
 * The largest run is in order already.  The other rows are sorted and merged in.
 * A top-N needs none of this to stop early.
 */
static void
add_ordered_paths(PlannerInfo *root, RelOptInfo *rel, Relation table, const CsOptions *options,
				  const CustomPath *whole)
{
	if (options->nsort_columns == 0 || !has_useful_pathkeys(root, rel) ||
		root->parse->commandType != CMD_SELECT || root->rowMarks != NIL ||
		whole->path.param_info != NULL || cs_path_bound(whole).keys != NIL)
		return;
	for (int reversed = 0; reversed < 2; reversed++)
	{
		List *pathkeys = cs_lookup_pathkeys(root, rel, RelationGetRelid(table), options, reversed);
		CsCensus  census;
		double	  share;
		List	 *half;
		Path	 *main_run;
		SortPath *others;

		if (pathkeys == NIL)
			continue;
		census = cs_census_take(cs_table_get(table));
		share = (double) census.nlongest_run_rows / (double) Max(census.nrows, 1);
		half = list_make1_int(assign_special_exec_param(root));
		for (const CsSortColumn *column = options->sort_columns;
			 column < options->sort_columns + options->nsort_columns; column++)
			half = lappend_int(half, column->descending ? -column->attno : column->attno);
		main_run = create_half(whole, CS_PLAN_MAIN_RUN | (reversed ? CS_PLAN_REVERSED : 0), half,
							   Min(share, 1));
		main_run->pathkeys = pathkeys;
		others = create_sort_path(root, rel,
								  create_half(whole, CS_PLAN_OTHER_ROWS, half, Max(1 - share, 0)),
								  pathkeys, -1);
		add_path(rel, merge_halves(root, rel, list_make2(main_run, others), pathkeys));
	}
}

static List *
without_sequential_scans(List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
		if (((Path *) lfirst(cell))->pathtype == T_SeqScan)
			paths = foreach_delete_current(paths, cell);
	return paths;
}

static Needs
needs_of(PlannerInfo *root, RelOptInfo *rel, Relation table, Bitmapset *used)
{
	Needs	   needs = {*cs_options_of(table), bms_num_members(used), Max(rel->max_attr, 1),
						.indexed_share = cs_lookup_indexed_share(root, rel, table)};
	Bitmapset *documents = NULL;
	ListCell  *cell;

	if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used))
		needs.ncolumns = rel->max_attr;
	foreach(cell, cs_document_uses(root, rel, used))
	{
		AttrNumber attno = cs_plain_use_of(lfirst(cell))->varattno;

		if (bms_is_member(attno, documents))
			needs.ncolumns++;
		else
			needs.nstored += (double) get_attavgwidth(RelationGetRelid(table), attno) / PATH_NBYTES;
		documents = bms_add_member(documents, attno);
	}
	if (documents != NULL)
		needs.steps_cost =
			Min(cs_readings_cost((Node *) extract_actual_clauses(rel->baserestrictinfo, false)),
				rel->baserestrictcost.per_tuple);
	return needs;
}

static List *
whole_paths(PlannerInfo *root, RelOptInfo *rel, const Needs *needs)
{
	List *paths = list_make1(create_path(root, rel, needs, rel->lateral_relids, 0));
	int	  nworkers = compute_parallel_worker(rel, Max(rel->pages, rel->tuples / HEAP_ROWS_PER_PAGE),
											 -1, max_parallel_workers_per_gather);

	if (rel->consider_parallel && rel->lateral_relids == NULL && nworkers > 0)
		paths = lappend(paths, create_path(root, rel, needs, NULL, nworkers));
	return paths;
}

List *
cs_whole_scan_paths(PlannerInfo *root, RelOptInfo *rel, Relation table)
{
	Bitmapset *used = columns_used(rel);
	Needs	   needs = needs_of(root, rel, table, used);

	return uses_transaction_columns(used) ? NIL : whole_paths(root, rel, &needs);
}

static void
add_custom_paths(PlannerInfo *root, RelOptInfo *rel, Relation table, Bitmapset *used)
{
	Needs	  needs = needs_of(root, rel, table, used);
	List	 *wholes = whole_paths(root, rel, &needs);
	Path	 *whole = linitial(wholes);
	ListCell *cell;

	rel->pathlist = without_sequential_scans(rel->pathlist);
	rel->partial_pathlist = without_sequential_scans(rel->partial_pathlist);
	add_ordered_paths(root, rel, table, &needs.options, (CustomPath *) whole);
	add_path(rel, whole);
	foreach(cell, cs_lookup_sources(root, rel, &needs.options))
		add_path(rel, create_path(root, rel, &needs, lfirst(cell), 0));
	if (list_length(wholes) > 1)
		add_partial_path(rel, lsecond(wholes));
}

void
cs_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte, bool vectorize)
{
	Relation table;

	if (vectorize)
		cs_estimate_nested_rows(root, rel, rte);
	if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample != NULL || IS_DUMMY_REL(rel))
		return;
	table = table_open(rte->relid, NoLock);
	if (cs_am_is_columnstore(table))
	{
		Bitmapset *used = columns_used(rel);

		cs_lookup_cost_index_paths(rel, used);
		if (vectorize && !uses_transaction_columns(used) && !follows_cursor(rel) &&
			!is_tiny_target(root, rel, table))
			add_custom_paths(root, rel, table, used);
	}
	table_close(table, NoLock);
}
