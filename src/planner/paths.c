/*
 * paths.c
 *		Build and cost the paths and plans of the batch engine.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/node/topn.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "planner/paths.h"
#include "planner/rollup_rewrite.h"
#include "utils/lsyscache.h"

#define NAME_PREFIX "Columnstore"

/* Of plans that cost the same, the one with batches copes better if there are more rows than expected. */
#define BATCH_PREFERENCE 0.95

static CsStage
last_stage(PlannerInfo *root)
{
	Query *query = root->parse;

	if (query->distinctClause != NIL)
		return CS_STAGE_DISTINCT;
	if (query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		root->hasHavingQual)
		return CS_STAGE_GROUPING;
	return CS_STAGE_SCAN;
}

CsBoundPlan
cs_plan_bound(PlannerInfo *root, RelOptInfo *rel, CsStage stage)
{
	Query	   *query = root->parse;
	CsBoundPlan bound = {0};
	ListCell   *cell;

	/* If WHERE makes all keys constant nothing is sorted, and the LIMIT stops at the first rows. */
	if (root->sort_pathkeys == NIL || query->limitCount == NULL ||
		query->limitOption == LIMIT_OPTION_WITH_TIES || query->hasWindowFuncs ||
		query->hasTargetSRFs || root->rowMarks != NIL || query->setOperations != NULL ||
		list_length(root->placeholder_list) > cs_rewrite_nplaceholders(root) ||
		root->limit_tuples > Min(Max(rel->rows, CS_TOPN_MAX_NROWS) / 10, CS_TOPN_MAX_NROWS) ||
		stage != last_stage(root))
		return bound;

	/* The sort above omits a key that WHERE makes constant, although grouping sets null it. */
	if (query->groupingSets != NIL &&
		list_length(root->sort_pathkeys) < list_length(query->sortClause))
		return bound;

	bound.counts = query->limitOffset ? list_make2(query->limitCount, query->limitOffset) :
										list_make1(query->limitCount);
	foreach(cell, query->sortClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node			*key = get_sortgroupclause_expr(clause, root->processed_tlist);

		bound.order = list_concat(bound.order, cs_order_of(clause, key));
		if (rel->top_parent_relids != NULL)
			key = adjust_appendrel_attrs_multilevel(root, key, rel, rel->top_parent);
		bound.keys = lappend(bound.keys, key);
	}
	if (!cs_expr_is_supported((Node *) list_make2(bound.keys, bound.counts)) ||
		(rel->consider_parallel &&
		 !is_parallel_safe(root, (Node *) list_make2(bound.keys, bound.counts))))
		return (CsBoundPlan){0};
	return bound;
}

double
cs_plan_bounded_rows(PlannerInfo *root, const CsBoundPlan *bound, double nrows)
{
	return clamp_row_est(bound->keys != NIL ?
							 Min(nrows, root->limit_tuples > 0 ? root->limit_tuples : 1000) :
							 nrows);
}

CustomPath *
cs_path_create(RelOptInfo *rel, PathTarget *target, const CustomPathMethods *methods, int flags,
			   const CsBoundPlan *bound)
{
	CustomPath *path = makeNode(CustomPath);

	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = target;
	path->path.parallel_safe = rel->consider_parallel;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = methods;
	path->custom_private =
		list_make4(list_make1_int(flags), bound->order, bound->keys, bound->counts);
	return path;
}

/* The same Var or PlaceHolderVar, whichever outer joins it names; or NULL. */
static Node *
find_column(List *columns, Node *sought)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		Node *column = lfirst(cell);

		if (IsA(sought, Var) && IsA(column, Var) ?
				((Var *) sought)->varno == ((Var *) column)->varno &&
					((Var *) sought)->varattno == ((Var *) column)->varattno :
				IsA(sought, PlaceHolderVar) && IsA(column, PlaceHolderVar) &&
					((PlaceHolderVar *) sought)->phid == ((PlaceHolderVar *) column)->phid)
			return column;
	}
	return NULL;
}

void
cs_path_set_children(CustomPath *path, List *children)
{
	List	 *inputs = NIL;
	ListCell *cell;

	path->custom_paths = children;
	foreach(cell, children)
	{
		Path *child = lfirst(cell);

		inputs = list_concat(inputs, child->pathtarget->exprs);
		path->path.parallel_safe &= child->parallel_safe;
#if PG_VERSION_NUM >= 180000
		path->path.disabled_nodes += child->disabled_nodes;
#endif
	}

	/* The columns in a placeholder that is computed here are respelled, which a later target list would undo. */
	foreach(cell, IS_JOIN_REL(path->path.parent) ? path->path.pathtarget->exprs : NIL)
		if (IsA(lfirst(cell), PlaceHolderVar) && find_column(inputs, lfirst(cell)) == NULL)
			path->flags &= ~CUSTOMPATH_SUPPORT_PROJECTION;
}

void
cs_path_set_details(CustomPath *path, const void *details)
{
	path->custom_private =
		lappend(path->custom_private, makeConst(INTERNALOID, -1, InvalidOid, sizeof(Datum),
												PointerGetDatum(details), false, true));
}

const void *
cs_path_details(const CustomPath *path)
{
	return DatumGetPointer(castNode(Const, llast(path->custom_private))->constvalue);
}

CsBoundPlan
cs_path_bound(const CustomPath *path)
{
	return (CsBoundPlan){lthird(path->custom_private), lsecond(path->custom_private),
						 lfourth(path->custom_private)};
}

/*
 * Qualifiers go into batches up to the first that cannot.  Later ones may pass it
 * only if nobody could tell: they cannot fail or leak, and it is not volatile.
 */
CustomScan *
cs_plan_create(CustomPath *path, const CustomScanMethods *methods, List *tlist, List *quals)
{
	CustomScan *plan = makeNode(CustomScan);
	CsBoundPlan bound = cs_path_bound(path);
	List	   *batch_quals = NIL;
	bool		after_volatile = false;
	ListCell   *cell;

	foreach(cell, quals)
	{
		Node *qual = lfirst(cell);

		if (cs_expr_is_supported(qual) &&
			(plan->scan.plan.qual == NIL || (!after_volatile && !contain_leaked_vars(qual))))
			batch_quals = lappend(batch_quals, qual);
		else
			plan->scan.plan.qual = lappend(plan->scan.plan.qual, qual);
		after_volatile |= contain_volatile_functions(qual);
	}
	if (plan->scan.plan.qual != NIL)
		bound = (CsBoundPlan){0};
	plan->scan.plan.targetlist = tlist;
	plan->flags = path->flags;
	plan->methods = methods;
	plan->custom_exprs = list_make3(batch_quals, bound.keys, bound.counts);
	plan->custom_private = list_make2(linitial(path->custom_private), bound.order);
	return plan;
}

/* What has no columns stays a constant, even if it is a key too: a percentile's fraction must be one. */
static Node *
refer_to_child(Node *node, void *tlist)
{
	TargetEntry *entry;

	if (node == NULL)
		return NULL;
	if ((entry = tlist_member((Expr *) node, tlist)) != NULL && contain_var_clause(node))
		return (Node *) makeVarFromTargetEntry(OUTER_VAR, entry);
	if (IsA(node, Var) || IsA(node, PlaceHolderVar))
		elog(ERROR, "variable not found in subplan target list");
	return expression_tree_mutator(node, refer_to_child, tlist);
}

List *
cs_plan_over_child(List *exprs, const Plan *child)
{
	Node *result = refer_to_child((Node *) exprs, child->targetlist);

	fix_opfuncids(result);
	return (List *) result;
}

List *
cs_add_targets(List *tlist, List *exprs)
{
	ListCell *cell;

	foreach(cell, exprs)
		tlist = lappend(tlist, makeTargetEntry(copyObject(lfirst(cell)),
											   (AttrNumber) (list_length(tlist) + 1), NULL, false));
	return tlist;
}

static Node *
respell_columns(Node *node, void *columns)
{
	Node *same = node != NULL ? find_column(columns, node) : NULL;

	return same != NULL ? copyObject(same) :
						  expression_tree_mutator(node, respell_columns, columns);
}

void
cs_plan_match_nulling(CustomScan *plan, List *outputs)
{
	List	 *columns = NIL;
	ListCell *cell;

	foreach(cell, plan->custom_scan_tlist)
	{
		TargetEntry *entry = lfirst(cell);
		Node		*output = find_column(outputs, (Node *) entry->expr);

		if (output != NULL)
			entry->expr = (Expr *) copyObject(output);
		columns = lappend(columns, entry->expr);
	}
	plan->custom_exprs = (List *) respell_columns((Node *) plan->custom_exprs, columns);
	plan->scan.plan.qual = (List *) respell_columns((Node *) plan->scan.plan.qual, columns);
	plan->scan.plan.targetlist =
		(List *) respell_columns((Node *) plan->scan.plan.targetlist, columns);
}

static Node *
strip_nulling(Node *node, void *unused)
{
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, strip_nulling, NULL);
	return (Node *) makeVar(var->varno, var->varattno, var->vartype, var->vartypmod, var->varcollid,
							0);
}

Node *
cs_without_nulling(Node *expr)
{
	return strip_nulling(expr, NULL);
}

Cost
cs_exprs_cost(PlannerInfo *root, void *exprs)
{
	QualCost cost;

	cost_qual_eval_node(&cost, exprs, root);
	return cost.per_tuple;
}

List *
cs_clauses_insert(PlannerInfo *root, List *clauses, Expr *clause)
{
	Cost cost = cs_exprs_cost(root, clause);
	int	 place = list_length(clauses);

	while (place > 0 && cs_exprs_cost(root, list_nth(clauses, place - 1)) > cost)
		place--;
	return list_insert_nth(clauses, place, clause);
}

static bool
is_ours(Path *path)
{
	return IsA(path, CustomPath) && strncmp(((CustomPath *) path)->methods->CustomName, NAME_PREFIX,
											strlen(NAME_PREFIX)) == 0;
}

/* The paths that pass their rows on unchanged, or just filtered and projected. */
static List *
passed_through(Path *path)
{
	if (IsA(path, ProjectionPath))
		return list_make1(((ProjectionPath *) path)->subpath);
	if (IsA(path, SubqueryScanPath))
		return list_make1(((SubqueryScanPath *) path)->subpath);
	return IsA(path, AppendPath) ? ((AppendPath *) path)->subpaths : NIL;
}

bool
cs_plans_read_columnstore(List *plans)
{
	ListCell *cell;

	foreach(cell, plans)
	{
		Plan *plan = lfirst(cell);

		if (plan == NULL)
			continue;
		if ((IsA(plan, CustomScan) && ((CustomScan *) plan)->methods == &cs_scan_methods) ||
			cs_plans_read_columnstore(
				IsA(plan, Append)		? ((Append *) plan)->appendplans :
				IsA(plan, MergeAppend)	? ((MergeAppend *) plan)->mergeplans :
				IsA(plan, SubqueryScan) ? list_make1(((SubqueryScan *) plan)->subplan) :
										  list_make2(plan->lefttree, plan->righttree)))
			return true;
	}
	return false;
}

bool
cs_path_reads_columnstore(PlannerInfo *root, Path *path)
{
	List	 *children = passed_through(path);
	ListCell *cell;

	if (IsA(path, HashPath) || IsA(path, NestPath) || IsA(path, MergePath))
		children =
			list_make2(((JoinPath *) path)->outerjoinpath, ((JoinPath *) path)->innerjoinpath);
	else if (IsA(path, GatherPath))
		children = list_make1(((GatherPath *) path)->subpath);
	else if (path->pathtype == T_CteScan)
		return cs_plans_read_columnstore(root->glob->subplans);
	else if (is_ours(path))
		return true;
	foreach(cell, children)
		if (cs_path_reads_columnstore(root, lfirst(cell)))
			return true;
	return false;
}

double
cs_path_batch_share(Path *path)
{
	double	  nbatched = 0;
	double	  nrows = 0;
	ListCell *cell;

	foreach(cell, passed_through(path))
	{
		nbatched += cs_path_batch_share(lfirst(cell)) * ((Path *) lfirst(cell))->rows;
		nrows += ((Path *) lfirst(cell))->rows;
	}
	return is_ours(path) ? 1 : nrows > 0 ? nbatched / nrows : 0;
}

Cost
cs_path_batch_cost(Path *path)
{
	List	 *children = passed_through(path);
	Cost	  own = path->total_cost;
	Cost	  below = 0;
	ListCell *cell;

	if (is_ours(path))
		return Max(own - path->rows * cpu_tuple_cost, 0) * BATCH_PREFERENCE;
	if (children == NIL || cs_path_batch_share(path) < 0.5)
		return own + path->rows * cpu_operator_cost;
	foreach(cell, children)
	{
		own -= ((Path *) lfirst(cell))->total_cost;
		below += cs_path_batch_cost(lfirst(cell));
	}
	return below + Max(own, 0) / 10;
}

/* A string is hashed and copied where an integer is only compared. */
double
cs_exprs_weight(List *exprs)
{
	double	  weight = 0;
	ListCell *cell;

	foreach(cell, exprs)
		weight += get_typbyval(exprType(lfirst(cell))) ? 1 : 4;
	return weight;
}

double
cs_parallel_divisor(int nworkers)
{
	return nworkers == 0 ?
			   1 :
			   nworkers + (parallel_leader_participation ? Max(1 - 0.3 * nworkers, 0) : 0);
}

static bool
has_record(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->vartype == RECORDOID && ((Var *) node)->varattno > 0;
	return expression_tree_walker(node, has_record, NULL);
}

bool
cs_rel_has_record(const RelOptInfo *rel)
{
	return has_record((Node *) rel->cheapest_total_path->pathtarget->exprs, NULL);
}
