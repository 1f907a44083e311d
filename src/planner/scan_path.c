/*
 * scan_path.c
 *		Put our scan in the place of a columnstore table's sequential scan.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "am/am.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "planner/lookup.h"
#include "planner/paths.h"
#include "utils/lsyscache.h"
#include "utils/spccache.h"

/* Any table may have this many rows in its log, where they cost what a heap's do. */
#define ASSUMED_LOG_NROWS 10000

/* A search by sort key leaves whole vectors, of a few runs. */
#define ASSUMED_OVERSHOOT_NROWS 2048

/* Workers are planned as if for a heap of the same rows, since ours are so few pages. */
#define HEAP_ROWS_PER_PAGE 100

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	CustomScan *plan =
		cs_plan_create(path, &cs_scan_methods, tlist, extract_actual_clauses(clauses, false));

	plan->scan.scanrelid = rel->relid;
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreScan", plan_scan};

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

/* A custom scan's slot is virtual, and has no transaction ids. */
static bool
uses_transaction_columns(Bitmapset *used)
{
	for (int attno = MinTransactionIdAttributeNumber; attno >= MaxCommandIdAttributeNumber; attno--)
		if (bms_is_member(attno - FirstLowInvalidHeapAttributeNumber, used))
			return true;
	return false;
}

/* Does a sort or an aggregate take all of the table's rows before it returns any? */
static bool
is_drained(PlannerInfo *root)
{
	Query *query = root->parse;

	return query->commandType != CMD_SELECT || root->sort_pathkeys != NIL || query->hasAggs;
}

static Path *
create_path(PlannerInfo *root, RelOptInfo *rel, Bitmapset *used, const CsOptions *options,
			Relids outer, int nworkers)
{
	bool		alone = bms_membership(root->all_baserels) == BMS_SINGLETON;
	CsBoundPlan bound = alone ? cs_plan_bound(root, rel, CS_STAGE_SCAN) : (CsBoundPlan){0};
	int			flags = (alone && is_drained(root)) || bound.keys != NIL ? CS_PLAN_DRAINED : 0;
	bool   whole_row = bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used);
	double ncolumns = bound.keys != NIL ? list_length(rel->baserestrictinfo) + 1 :
					  whole_row			? rel->max_attr :
										  bms_num_members(used);
	double divisor = cs_parallel_divisor(nworkers);
	double nlogged = Min(rel->tuples, ASSUMED_LOG_NROWS);
	QualCost	quals = rel->baserestrictcost;
	CustomPath *path;
	Cost		page_cost;
	Cost		work;
	List	   *clauses = rel->baserestrictinfo;
	Selectivity share;

	if (bound.keys != NIL && rel->reloptkind == RELOPT_BASEREL)
		flags |= CS_PLAN_OWNS_WORKERS;
	path = cs_path_create(rel, rel->reltarget, &methods, flags, &bound);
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
	share = cs_lookup_share(root, rel, options, clauses);
	work = (rel->pages * page_cost * Min(ncolumns / Max(rel->max_attr, 1), 1) / 2 +
			(rel->tuples - nlogged) * (ncolumns * CS_VALUE_COST + quals.per_tuple / 20)) *
			   Min(share + ASSUMED_OVERSHOOT_NROWS / Max(rel->tuples, 1), 1) +
		   nlogged * share * (cpu_tuple_cost + quals.per_tuple);
	path->path.startup_cost =
		quals.startup + rel->reltarget->cost.startup + (enable_seqscan ? 0 : disable_cost);
	path->path.total_cost = path->path.startup_cost + work / divisor +
							path->path.rows * (cpu_tuple_cost + rel->reltarget->cost.per_tuple);
	return &path->path;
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

void
cs_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte, bool vectorize)
{
	Relation   table;
	bool	   is_columnstore;
	Bitmapset *used;
	CsOptions  options;
	ListCell  *cell;
	int		   nworkers;

	if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample != NULL || IS_DUMMY_REL(rel))
		return;
	table = table_open(rte->relid, NoLock);
	is_columnstore = cs_am_is_columnstore(table);
	if (is_columnstore)
		options = *cs_options_of(table);
	table_close(table, NoLock);
	if (!is_columnstore)
		return;
	used = columns_used(rel);
	cs_lookup_cost_index_paths(rel, used);
	if (!vectorize || uses_transaction_columns(used))
		return;

	rel->pathlist = without_sequential_scans(rel->pathlist);
	rel->partial_pathlist = without_sequential_scans(rel->partial_pathlist);
	add_path(rel, create_path(root, rel, used, &options, rel->lateral_relids, 0));
	foreach(cell, cs_lookup_sources(root, rel, &options))
		add_path(rel, create_path(root, rel, used, &options, lfirst(cell), 0));
	nworkers = compute_parallel_worker(rel, Max(rel->pages, rel->tuples / HEAP_ROWS_PER_PAGE), -1,
									   max_parallel_workers_per_gather);
	if (rel->consider_parallel && rel->lateral_relids == NULL && nworkers > 0)
		add_partial_path(rel, create_path(root, rel, used, &options, NULL, nworkers));
}
