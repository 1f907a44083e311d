/*
 * join_path.c
 *		Paths for hash joins in batches.
 *
 * PostgreSQL asks for each way round of an inner or outer join.  A semi or anti
 * join is turned round here, so that either side of it may be the one in memory.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "exec/expr/compare.h"
#include "exec/expr/expr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "planner/paths.h"
#include "planner/statistics.h"
#include "utils/lsyscache.h"

/* A table of more rows than this is beyond the processor's cache. */
#define CACHED_NROWS 200000

/* The share of the probe side's cost that a join's keys cannot save, however few they are. */
#define UNSIFTED_SHARE 0.4

/* What each piece of a piecewise join costs beyond its rows. */
#define PIECE_NROWS 200000
#define PIECE_COST (20000 * cpu_operator_cost)

/* Before a build side of some size is read, one probe row for so many of its own is. */
#define MIN_PEEKING_NROWS 50000
#define PEEKED_RATIO 16

typedef struct Joining
{
	int			outputs;
	RelOptInfo *probe;
	RelOptInfo *build;
	List	   *columns; /* that it puts out */
	List	   *probe_keys;
	List	   *build_keys;
	List	   *operators;
	List	   *collations;
	List	   *filters;	 /* decide what matches */
	List	   *quals;		 /* apply to the output */
	List	   *key_clauses; /* RestrictInfos */
	bool		is_piecewise;
	double		npairs; /* with equal keys */
} Joining;

static Plan *
plan_join(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	const Joining *joining = cs_path_details(path);
	CustomScan	  *plan = cs_plan_create(path, &cs_join_methods, tlist, joining->quals);

	outerPlan(plan) = linitial(children);
	innerPlan(plan) = lsecond(children);
	plan->custom_scan_tlist = cs_add_targets(
		NIL, get_tlist_exprs(
				 list_concat_copy(outerPlan(plan)->targetlist, innerPlan(plan)->targetlist), true));
	plan->custom_exprs = list_concat(
		plan->custom_exprs, list_make3(joining->probe_keys, joining->build_keys, joining->filters));
	cs_plan_match_nulling(plan, joining->columns);
	plan->custom_private = list_concat(plan->custom_private,
									   list_make4(list_make1_int(joining->outputs),
												  joining->operators, joining->collations,
												  list_nth(path->custom_private, CS_PATH_NCOMMON)));
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreJoin", plan_join};

/* Both operands must be of one type, or integers. */
static bool
add_key(Joining *joining, RestrictInfo *info)
{
	OpExpr		*clause = (OpExpr *) info->clause;
	bool		 is_reversed;
	Oid			 operator, left_type, right_type;
	CsComparison comparison;

	if (!info->can_join || !OidIsValid(info->hashjoinoperator) ||
		!cs_expr_is_supported((Node *) clause) || !op_strict(clause->opno))
		return false;
	is_reversed = bms_is_subset(info->left_relids, joining->build->relids);
	if (!bms_is_subset(info->left_relids,
					   (is_reversed ? joining->build : joining->probe)->relids) ||
		!bms_is_subset(info->right_relids, (is_reversed ? joining->probe : joining->build)->relids))
		return false;
	operator= is_reversed ? get_commutator(clause->opno) : clause->opno;
	op_input_types(clause->opno, &left_type, &right_type);
	if (!OidIsValid(operator) || get_typlen(left_type) < -1 ||
		(left_type != right_type &&
		 (!cs_comparison_of(operator, clause->inputcollid, &comparison) ||
		  comparison.kind != CS_KIND_INT || comparison.mixes_times)))
		return false;
	joining->probe_keys = lappend(joining->probe_keys, list_nth(clause->args, is_reversed));
	joining->build_keys = lappend(joining->build_keys, list_nth(clause->args, !is_reversed));
	joining->operators = lappend_oid(joining->operators, operator);
	joining->collations = lappend_oid(joining->collations, clause->inputcollid);
	joining->key_clauses = lappend(joining->key_clauses, info);
	return true;
}

static double
table_nbytes(const Joining *joining)
{
	return joining->build->rows * (joining->build->reltarget->width * 0.7 + 4);
}

/* Without an equality every pair is a candidate.  Nothing could partition such a table, so it must be small. */
static void
add_constant_key(Joining *joining)
{
	bool is_full = (joining->outputs & CS_JOIN_PROBE_UNMATCHED) &&
				   (joining->outputs & CS_JOIN_BUILD_UNMATCHED);

	if (is_full || !enable_nestloop || table_nbytes(joining) > cs_memory_budget * 1024.0 / 16)
		return;
	joining->probe_keys = list_make1(makeBoolConst(true, false));
	joining->build_keys = list_make1(makeBoolConst(true, false));
	joining->operators = list_make1_oid(BooleanEqualOperator);
	joining->collations = list_make1_oid(InvalidOid);
}

/* NULL if the batch engine cannot do it. */
static Joining *
describe(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *probe, RelOptInfo *build, int outputs,
		 JoinPathExtraData *extra)
{
	Joining		   *joining = palloc(sizeof(Joining));
	bool			is_outer = outputs & (CS_JOIN_PROBE_UNMATCHED | CS_JOIN_BUILD_UNMATCHED);
	SpecialJoinInfo inner = {.type = T_SpecialJoinInfo,
							 .jointype = JOIN_INNER,
							 .min_lefthand = probe->relids,
							 .min_righthand = build->relids,
							 .syn_lefthand = probe->relids,
							 .syn_righthand = build->relids};
	ListCell	   *cell;

	*joining = (Joining){outputs, probe, build, rel->reltarget->exprs};
	foreach(cell, extra->restrictlist)
	{
		RestrictInfo *info = lfirst(cell);
		bool		  applies_after = is_outer && RINFO_IS_PUSHED_DOWN(info, rel->relids);

		if (!applies_after && add_key(joining, info))
			continue;
		if (applies_after || outputs == CS_JOIN_PAIRS)
			joining->quals = cs_clauses_insert(root, joining->quals, info->clause);
		else
			joining->filters = cs_clauses_insert(root, joining->filters, info->clause);
	}
	if (joining->probe_keys == NIL)
		add_constant_key(joining);
	if (joining->probe_keys == NIL || !cs_expr_is_supported((Node *) joining->filters))
		return NULL;
	foreach(cell, list_concat_copy(probe->reltarget->exprs, build->reltarget->exprs))
		if (get_typlen(exprType(lfirst(cell))) < -1 ||
			!(IsA(lfirst(cell), Var) || IsA(lfirst(cell), PlaceHolderVar)))
			return NULL;
	joining->npairs = probe->rows * build->rows *
					  clauselist_selectivity(root, joining->key_clauses, 0, JOIN_INNER, &inner);
	return joining;
}

/* What one participant pays for the join itself, given its share of the work. */
static Cost
own_cost(PlannerInfo *root, const Joining *joining, double share, bool is_shared)
{
	double nbuild = joining->build->rows * (joining->is_piecewise ? share : 1);
	double nprobe = joining->probe->rows * share;
	double build_weight = cs_exprs_weight(joining->build->reltarget->exprs);
	double key_weight = cs_exprs_weight(joining->build_keys);
	double npairs = joining->npairs * share;
	double miss_penalty = nbuild > CACHED_NROWS && !joining->is_piecewise ? 1.5 : 1;
	Cost cost = (nbuild * (build_weight + key_weight) + nprobe * key_weight / 2) * CS_LOOKUP_COST *
				miss_penalty;

	if ((joining->outputs & CS_JOIN_PAIRS) || joining->filters != NIL)
		cost +=
			npairs *
			(list_length(joining->build->reltarget->exprs) * CS_VALUE_COST * 2 * miss_penalty +
			 (cs_exprs_cost(root, joining->filters) + cs_exprs_cost(root, joining->quals)) / 20);

	/* A probe row with several matches has them listed. */
	if (((joining->outputs & CS_JOIN_PAIRS) || joining->filters != NIL) && npairs > 1.5 * nprobe)
		cost += (npairs + nbuild) * 2 * CS_LOOKUP_COST;
	if (joining->is_piecewise)
		cost += (1 + nbuild / PIECE_NROWS) * PIECE_COST;
	else if (table_nbytes(joining) > cs_memory_budget * 1024.0 * share)
		cost += (nbuild * (is_shared ? share : 1) * (build_weight + 2) +
				 nprobe * (cs_exprs_weight(joining->probe->reltarget->exprs) + 2)) *
				3 * CS_LOOKUP_COST;
	else if (is_shared)
		cost += nbuild * (build_weight + 1) * 2 * CS_LOOKUP_COST;
	return cost;
}

/* Peeking starts the probe side before the build side's keys could filter it. */
static int
rows_to_peek_at(const Joining *joining, bool is_shared, double matched_share)
{
	if (is_shared || joining->is_piecewise || (joining->outputs & CS_JOIN_BUILD_UNMATCHED) ||
		joining->build->rows < MIN_PEEKING_NROWS ||
		(matched_share < 0.9 && !(joining->outputs & CS_JOIN_PROBE_UNMATCHED)))
		return 0;
	return (int) Min(joining->build->rows / PEEKED_RATIO, INT_MAX);
}

static int
flags_of(PlannerInfo *root, const Joining *joining, bool is_top)
{
	Query *query = root->parse;
	bool   is_last = is_top && root->query_level == 1 && !query->hasAggs &&
				   query->groupClause == NIL && query->distinctClause == NIL;
	bool prunes = !(joining->outputs & CS_JOIN_PROBE_UNMATCHED) &&
				  joining->npairs * CS_VECTOR_NROWS * 4 < joining->probe->rows;

	return CS_PLAN_DRAINED | (joining->is_piecewise ? CS_PLAN_PIECEWISE : 0) |
		   (prunes ? CS_PLAN_PRUNES : 0) |
		   (is_last && !IS_OTHER_REL(joining->probe) ? CS_PLAN_OWNS_WORKERS : 0);
}

static Path *
create_path(PlannerInfo *root, RelOptInfo *rel, const Joining *joining, Path *probe, Path *build)
{
	bool		is_top = bms_is_subset(root->all_baserels, rel->relids);
	CsBoundPlan bound = is_top ? cs_plan_bound(root, rel, CS_STAGE_SCAN) : (CsBoundPlan){0};
	CustomPath *path =
		cs_path_create(rel, rel->reltarget, &methods, flags_of(root, joining, is_top), &bound);
	int	   nworkers = (joining->is_piecewise ? build : probe)->parallel_workers;
	double share = 1 / cs_parallel_divisor(nworkers);
	double matched_share = Min(joining->npairs / Max(joining->probe->rows, 1), 1);
	Cost   build_cost = cs_path_batch_cost(build);
	Cost   probe_cost = cs_path_batch_cost(probe);
	Cost   fixed_cost = Min(probe->startup_cost, probe_cost);
	Cost   work = (probe_cost - fixed_cost) * (joining->is_piecewise ? share : 1);
	bool   is_shared = build->parallel_workers > 0 && !joining->is_piecewise;
	Cost   own = own_cost(root, joining, share, is_shared);

	if (!(joining->outputs & CS_JOIN_PROBE_UNMATCHED) && cs_path_batch_share(probe) > 0.5)
		work *= UNSIFTED_SHARE + (1 - UNSIFTED_SHARE) * matched_share;
	path->custom_private = lappend(
		path->custom_private, list_make3_int(nworkers + 1, (int) Min(own, INT_MAX),
											 rows_to_peek_at(joining, is_shared, matched_share)));
	cs_path_set_details(path, joining);
	cs_path_set_children(path, list_make2(probe, build));
	path->path.parallel_aware = is_shared;
	path->path.parallel_workers = nworkers;
	path->path.rows = cs_plan_bounded_rows(root, &bound, rel->rows * share);
	path->path.total_cost = CS_NODE_COST + build_cost + fixed_cost + work + own +
							rel->reltarget->cost.startup +
							path->path.rows * (cpu_tuple_cost + rel->reltarget->cost.per_tuple);
	path->path.startup_cost =
		fixed_cost +
		(joining->is_piecewise ? 0 : build_cost + joining->build->rows * CS_LOOKUP_COST);
	return &path->path;
}

/*
 * Does a path's output follow the order of a column, and can a range of it be read
 * again cheaply?  It must be a scan, or joins that probe with one and keep their tables.
 */
static bool
follows_column(PlannerInfo *root, Path *path, const Var *column)
{
	if (!IsA(path, CustomPath))
		return false;
	if (((CustomPath *) path)->methods == &methods)
	{
		const Joining *joining = cs_path_details((CustomPath *) path);
		List		  *children = ((CustomPath *) path)->custom_paths;

		return !joining->is_piecewise && !path->parallel_aware &&
			   !(joining->outputs & (CS_JOIN_BUILD_MATCHED | CS_JOIN_BUILD_UNMATCHED)) &&
			   table_nbytes(joining) < cs_memory_budget * 1024.0 / 8 &&
			   !list_member(joining->probe_keys, column) &&
			   follows_column(root, linitial(children), column);
	}
	return cs_path_batch_share(path) > 0 && path->parent->relid == (Index) column->varno &&
		   !contain_volatile_functions((Node *) path->parent->baserestrictinfo) &&
		   cs_statistics_is_clustered(planner_rt_fetch(column->varno, root)->relid,
									  column->varattno);
}

static List *
with_first(const List *list, int place)
{
	List *copy = list_copy(list);

	copy->elements[0] = list->elements[place];
	copy->elements[place] = list->elements[0];
	return copy;
}

/* The same join, piece by piece along one of its keys, which is moved to the front.  NULL if none will do. */
static Joining *
make_piecewise(PlannerInfo *root, const Joining *joining, Path *probe, Path *build)
{
	if (joining->outputs & (CS_JOIN_PROBE_MATCHED | CS_JOIN_PROBE_UNMATCHED) ||
		joining->build->rows < PIECE_NROWS / 4.0)
		return NULL;
	for (int k = 0; k < list_length(joining->probe_keys); k++)
	{
		Var			*probe_key = list_nth(joining->probe_keys, k);
		Var			*build_key = list_nth(joining->build_keys, k);
		CsComparison comparison;
		Joining		*copy;

		if (!IsA(probe_key, Var) || !IsA(build_key, Var) || probe_key->varattno <= 0 ||
			build_key->varattno <= 0 ||
			!cs_comparison_of(list_nth_oid(joining->operators, k), InvalidOid, &comparison) ||
			comparison.kind != CS_KIND_INT || !follows_column(root, probe, probe_key) ||
			!follows_column(root, build, build_key))
			continue;
		copy = memcpy(palloc(sizeof(Joining)), joining, sizeof(Joining));
		copy->is_piecewise = true;
		copy->probe_keys = with_first(joining->probe_keys, k);
		copy->build_keys = with_first(joining->build_keys, k);
		copy->operators = with_first(joining->operators, k);
		copy->collations = with_first(joining->collations, k);
		return copy;
	}
	return NULL;
}

static Path *
cheapest(List *paths, bool is_partial, bool must_be_safe)
{
	Path	 *best = NULL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL && (path->parallel_workers > 0) == is_partial &&
			(path->parallel_safe || !must_be_safe) &&
			(best == NULL || cs_path_batch_cost(path) < cs_path_batch_cost(best)))
			best = path;
	}
	return best;
}

/*
 * A nested loop that reads all of its inner side for each outer row wins only where
 * both are thought tiny.  It then gains little, and loses without bound if they are not.
 */
static List *
without_plain_loops(PlannerInfo *root, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		JoinPath *path = lfirst(cell);

		if (IsA(path, NestPath) && path->path.param_info == NULL &&
			path->innerjoinpath->param_info == NULL &&
			(path->path.pathkeys == NIL || root->tuple_fraction <= 0))
			paths = foreach_delete_current(paths, cell);
	}
	return paths;
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *probe, RelOptInfo *build, int outputs,
		  JoinPathExtraData *extra)
{
	Path *probe_path = cheapest(probe->pathlist, false, false);
	Path *build_path = cheapest(build->pathlist, false, false);
	Path *safe_probe = cheapest(probe->pathlist, false, true);
	Path *safe_build = cheapest(build->pathlist, false, true);
	Path *partial_probe =
		rel->consider_parallel ? cheapest(probe->partial_pathlist, true, true) : NULL;
	Path	*partial_build = cheapest(build->partial_pathlist, true, true);
	Joining *joining = probe_path != NULL && build_path != NULL ?
						   describe(root, rel, probe, build, outputs, extra) :
						   NULL;
	Joining *piecewise;

	if (joining == NULL)
		return;
	rel->pathlist = without_plain_loops(root, rel->pathlist);
	rel->partial_pathlist = without_plain_loops(root, rel->partial_pathlist);
	if (safe_probe != NULL && partial_build != NULL && rel->consider_parallel &&
		(piecewise = make_piecewise(root, joining, safe_probe, partial_build)) != NULL)
		add_partial_path(rel, create_path(root, rel, piecewise, safe_probe, partial_build));
	if ((piecewise = make_piecewise(root, joining, probe_path, build_path)) != NULL)
		add_path(rel, create_path(root, rel, piecewise, probe_path, build_path));
	add_path(rel, create_path(root, rel, joining, probe_path, build_path));
	if (safe_probe != NULL && safe_build != NULL &&
		(safe_probe != probe_path || safe_build != build_path))
		add_path(rel, create_path(root, rel, joining, safe_probe, safe_build));

	/* Participants that read the whole build side each would not agree on which rows have matched. */
	if (partial_probe != NULL && safe_build != NULL &&
		!(outputs & (CS_JOIN_BUILD_MATCHED | CS_JOIN_BUILD_UNMATCHED)))
		add_partial_path(rel, create_path(root, rel, joining, partial_probe, safe_build));
	if (partial_probe != NULL && partial_build != NULL && enable_parallel_hash)
		add_partial_path(rel, create_path(root, rel, joining, partial_probe, partial_build));
}

static bool
reads_columnstore(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (cs_path_reads_columnstore(root, lfirst(cell)))
			return true;
	return false;
}

/* A join computes rows ahead of need.  Under a LIMIT, that must not raise errors that heap would not. */
static bool
may_work_ahead(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
	if (root->tuple_fraction <= 0 || root->parse->hasAggs || root->parse->groupClause != NIL ||
		root->sort_pathkeys != NIL)
		return true;
	for (int relid = -1; (relid = bms_next_member(rel->relids, relid)) >= 0;)
	{
		/* From 16, outer joins are members too. */
		if (root->simple_rel_array[relid] == NULL)
			continue;
		if (root->simple_rel_array[relid]->rtekind != RTE_RELATION)
			return false;
		clauses = list_concat_copy(clauses, root->simple_rel_array[relid]->baserestrictinfo);
		clauses = list_concat(clauses, root->simple_rel_array[relid]->joininfo);
	}
	return !contain_leaked_vars((Node *) clauses) && !contain_volatile_functions((Node *) clauses);
}

void
cs_add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
				  JoinType type, JoinPathExtraData *extra)
{
	static const int outputs[JOIN_UNIQUE_INNER + 1] = {
		[JOIN_INNER] = CS_JOIN_PAIRS,
		[JOIN_LEFT] = CS_JOIN_PAIRS | CS_JOIN_PROBE_UNMATCHED,
		[JOIN_RIGHT] = CS_JOIN_PAIRS | CS_JOIN_BUILD_UNMATCHED,
		[JOIN_FULL] = CS_JOIN_PAIRS | CS_JOIN_PROBE_UNMATCHED | CS_JOIN_BUILD_UNMATCHED,
		[JOIN_SEMI] = CS_JOIN_PROBE_MATCHED,
		[JOIN_ANTI] = CS_JOIN_PROBE_UNMATCHED};

	if (outputs[type] == 0 || !enable_hashjoin || root->rowMarks != NIL ||
		rel->lateral_relids != NULL || bms_is_member(root->parse->resultRelation, rel->relids) ||
		!(reads_columnstore(root, outer) || reads_columnstore(root, inner)) ||
		cs_rel_has_record(outer) || cs_rel_has_record(inner) ||
		!may_work_ahead(root, rel, extra->restrictlist))
		return;
	add_paths(root, rel, outer, inner, outputs[type], extra);
	if (type == JOIN_SEMI || type == JOIN_ANTI)
		add_paths(root, rel, inner, outer,
				  type == JOIN_SEMI ? CS_JOIN_BUILD_MATCHED : CS_JOIN_BUILD_UNMATCHED, extra);
}
