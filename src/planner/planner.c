/*
 * planner.c
 *		The batch engine's settings and hooks.
 *
 * The library may be loaded in the middle of planning, so nothing here relies on
 * a hook having seen the start of a query.
 */
#include "postgres.h"

#include "exec/rollup/rollup.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "planner/citus.h"
#include "planner/paths.h"
#include "planner/planner.h"
#include "planner/statistics.h"
#include "planner/subquery.h"
#include "planner/unnest_path.h"
#include "utils/guc.h"
#include "utils/plancache.h"

static bool vectorize = true;
static bool use_rollups = true;

static planner_hook_type			previous_planner_hook;
static get_relation_stats_hook_type previous_stats_hook;
static get_relation_info_hook_type	previous_info_hook;
static set_rel_pathlist_hook_type	previous_rel_hook;
static set_join_pathlist_hook_type	previous_join_hook;
static create_upper_paths_hook_type previous_upper_hook;
static ExecutorStart_hook_type		previous_start_hook;

/* The query being planned is known to be none that Citus distributes. */
static bool is_local_query;

static bool
may_use_rollups(void)
{
	return vectorize && use_rollups && (is_local_query || !cs_citus_is_installed());
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo parameters)
{
	bool		 was_local = is_local_query;
	PlannedStmt *plan;

	is_local_query = previous_planner_hook == NULL || !cs_citus_distributes(query);
	PG_TRY();
	{
		if (vectorize && is_local_query)
			cs_subqueries_to_joins(query, options & CURSOR_OPT_FAST_PLAN);
		plan = (previous_planner_hook ? previous_planner_hook :
										standard_planner)(query, text, options, parameters);
	}
	PG_FINALLY();
	{
		is_local_query = was_local;
	}
	PG_END_TRY();
	return plan;
}

static bool
get_statistics(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attno, VariableStatData *variable)
{
	return (previous_stats_hook != NULL && previous_stats_hook(root, rte, attno, variable)) ||
		   cs_statistics_from_footers(rte, attno, variable);
}

static void
note_relation(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
	if (previous_info_hook != NULL)
		previous_info_hook(root, relid, is_parent, rel);
	if (may_use_rollups() && !is_parent && rel->reloptkind == RELOPT_OTHER_MEMBER_REL)
		cs_consider_rollups(root, rel);
}

static void
add_rel_paths(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (previous_rel_hook != NULL)
		previous_rel_hook(root, rel, rti, rte);
	cs_add_scan_paths(root, rel, rte, vectorize);
	if (may_use_rollups() && !rte->inh && rel->reloptkind == RELOPT_BASEREL && !IS_DUMMY_REL(rel))
		cs_consider_rollups(root, rel);
	if (vectorize)
		cs_add_rollup_paths(root, rel, rte);
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	if (previous_join_hook != NULL)
		previous_join_hook(root, rel, outer, inner, type, extra);
	if (!vectorize)
		return;
	cs_add_join_paths(root, rel, outer, inner, type, extra);
	cs_add_unnest_paths(root, rel, outer, inner, type, extra);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	if (previous_upper_hook != NULL)
		previous_upper_hook(root, stage, input, output, extra);
	if (vectorize)
		cs_add_upper_unnest_paths(root, stage, input, output);
	if (vectorize && stage == UPPERREL_GROUP_AGG)
		cs_add_grouping_paths(root, input, output, extra);
	else if (vectorize && stage == UPPERREL_DISTINCT)
		cs_add_distinct_paths(root, input, output);
}

/* Compiling the few expressions that are left to PostgreSQL takes longer than most of our queries. */
static void
start_executor(QueryDesc *query, int eflags)
{
	PlannedStmt *statement = query->plannedstmt;

	if (statement->jitFlags != PGJIT_NONE &&
		(cs_plans_read_columnstore(list_make1(statement->planTree)) ||
		 cs_plans_read_columnstore(statement->subplans)))
		statement->jitFlags = PGJIT_NONE;
	(previous_start_hook ? previous_start_hook : standard_ExecutorStart)(query, eflags);
}

static void
assign_vectorize(bool value, void *extra)
{
	if (value != vectorize)
		ResetPlanCache();
}

static void
assign_use_rollups(bool value, void *extra)
{
	if (value != use_rollups)
		ResetPlanCache();
}

void
cs_planner_init(void)
{
	DefineCustomBoolVariable(
		"columnstore.vectorize", "Lets queries on columnstore tables use the batch engine.", NULL,
		&vectorize, true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_vectorize, NULL);
	DefineCustomBoolVariable("columnstore.use_rollups",
							 "Lets queries read the rollups of their tables.", NULL, &use_rollups,
							 true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_use_rollups, NULL);
	DefineCustomIntVariable(
		"columnstore.memory_budget",
		"Sets the memory for one aggregation or join, its parallel workers included.",
		"What does not fit goes to temporary files.", &cs_memory_budget, 64 * 1024, 64,
		MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB | GUC_EXPLAIN, NULL, NULL, NULL);
	RegisterCustomScanMethods(&cs_scan_methods);
	RegisterCustomScanMethods(&cs_join_methods);
	RegisterCustomScanMethods(&cs_agg_methods);
	RegisterCustomScanMethods(&cs_unnest_methods);
	RegisterCustomScanMethods(&cs_rollup_methods);
	cs_rollup_init();

	previous_planner_hook = planner_hook;
	planner_hook = plan_query;
	previous_stats_hook = get_relation_stats_hook;
	get_relation_stats_hook = get_statistics;
	previous_info_hook = get_relation_info_hook;
	get_relation_info_hook = note_relation;
	previous_rel_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_rel_paths;
	previous_join_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	previous_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}
