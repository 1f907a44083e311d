/*
 * paths.h
 *		What the paths of the batch engine share.
 *
 * Costs are meant to be true: PostgreSQL's default cpu_tuple_cost is about 30 ns,
 * and ours are stated as fractions of its settings.
 */
#ifndef CS_PATHS_H
#define CS_PATHS_H

#include "exec/node/plan.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "shims.h"

/* One value through a kernel, and one through a table of groups. */
#define CS_VALUE_COST (cpu_operator_cost / 20)
#define CS_LOOKUP_COST (cpu_operator_cost / 4)

/* Setting a node up. */
#define CS_NODE_COST (100 * cpu_operator_cost)

/* The ORDER BY and LIMIT that a node may apply early. */
typedef struct CsBoundPlan
{
	List *keys;
	List *order;
	List *counts;
} CsBoundPlan;

typedef enum CsStage
{
	CS_STAGE_SCAN,
	CS_STAGE_GROUPING,
	CS_STAGE_DISTINCT
} CsStage;

/* All NIL unless the query sorts and limits exactly the rows that this stage puts out. */
extern CsBoundPlan cs_plan_bound(PlannerInfo *root, RelOptInfo *rel, CsStage stage);

/* Fewer rows come out of a node that has a bound. */
extern double cs_plan_bounded_rows(PlannerInfo *root, const CsBoundPlan *bound, double nrows);

/*
 * A path whose custom_private starts with the flags and the bound.  Its cost is
 * to include turning its output into rows.
 */
extern CustomPath *cs_path_create(RelOptInfo *rel, PathTarget *target,
								  const CustomPathMethods *methods, int flags,
								  const CsBoundPlan *bound);

/* The number of those first items. */
#define CS_PATH_NCOMMON 4

extern CsBoundPlan cs_path_bound(const CustomPath *path);

/* The path takes on what keeps its children from running in parallel, or from being chosen. */
extern void cs_path_set_children(CustomPath *path, List *children);

/* What the path's own file needs to make its plan. */
extern void		   cs_path_set_details(CustomPath *path, const void *details);
extern const void *cs_path_details(const CustomPath *path);

/* The plan for such a path.  quals are in the order in which they must be tested. */
extern CustomScan *cs_plan_create(CustomPath *path, const CustomScanMethods *methods, List *tlist,
								  List *quals);

/* Expressions for custom_private, with Vars that stand for the outputs of a child. */
extern List *cs_plan_over_child(List *exprs, const Plan *child);

/* Append an entry for a copy of each expression. */
extern List *cs_add_targets(List *tlist, List *exprs);

/*
 * From 16, a column is written differently above an outer join than below it, yet a
 * custom scan may have only one spelling.  Give it that of outputs, or else of its scan tuple.
 */
extern void cs_plan_match_nulling(CustomScan *plan, List *outputs);

/* The same expression with its columns spelled as in their scans. */
extern Node *cs_without_nulling(Node *expr);

/* What an expression, or a list of them, costs PostgreSQL for one row. */
extern Cost cs_exprs_cost(PlannerInfo *root, void *exprs);

/* As PostgreSQL orders clauses: the cheapest first, and otherwise as they were written. */
extern List *cs_clauses_insert(PlannerInfo *root, List *clauses, Expr *clause);

/* The share of a path's rows that it can give as batches. */
extern double cs_path_batch_share(Path *path);

/* How many integers some expressions are as much work as, to hash and keep. */
extern double cs_exprs_weight(List *exprs);

/*
 * Does a relation put out an anonymous record of a subquery's?  EXPLAIN could not
 * trace the names of its fields through a custom_scan_tlist.
 */
extern bool cs_rel_has_record(const RelOptInfo *rel);

/* Does a columnstore table lie somewhere below? */
extern bool cs_path_reads_columnstore(PlannerInfo *root, Path *path);
extern bool cs_plans_read_columnstore(List *plans);

/* The path's total cost to a parent that takes batches. */
extern Cost cs_path_batch_cost(Path *path);

/* As PostgreSQL's own: how many participants' worth of work a partial path gets done. */
extern double cs_parallel_divisor(int nworkers);

/* A scan of all of a columnstore table, then the same as a partial path if there may be one. */
extern List *cs_whole_scan_paths(PlannerInfo *root, RelOptInfo *rel, Relation table);

extern void cs_add_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte,
							  bool vectorize);

/*
 * If a table's rollups can serve the query, rewrite it to merge partial states.  For a
 * partition this must come before the sizes of relations are worked out.
 */
extern void cs_consider_rollups(PlannerInfo *root, RelOptInfo *rel);

/* After that, replace the paths of the table or of each partition by ones that make the states. */
extern void cs_add_rollup_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

extern void cs_add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
							  RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);
extern void cs_add_grouping_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
								  GroupPathExtraData *extra);
extern void cs_add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output);

#endif
