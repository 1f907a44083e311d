/*
 * unnest_path.c
 *		Put our node in the place of a lateral function scan, or of a ProjectSet.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/expr/call.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "planner/nested_estimates.h"
#include "planner/paths.h"
#include "planner/unnest_path.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

typedef struct Unnesting
{
	FuncExpr *call;
	List	 *added;  /* what the columns after the child's are called above */
	List	 *fields; /* how those after the ordinality are computed */
	List	 *quals;
	List	 *outputs;
	bool	  keeps_empty;
} Unnesting;

Expr *
cs_unnested_array(Node *expr)
{
	FuncExpr *call = (FuncExpr *) expr;

	if (!IsA(expr, FuncExpr) ||
		(call->funcid != F_UNNEST_ANYARRAY && call->funcid != F_JSONB_ARRAY_ELEMENTS &&
		 call->funcid != F_JSONB_ARRAY_ELEMENTS_TEXT))
		return NULL;
	return cs_expr_is_supported(linitial(call->args)) && get_typlen(call->funcresulttype) >= -1 &&
				   cs_call_is_allowed(call->funcid) ?
			   linitial(call->args) :
			   NULL;
}

static Plan *
plan_unnest(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
			List *children)
{
	const Unnesting *unnesting = cs_path_details(path);
	CustomScan		*plan = cs_plan_create(path, &cs_unnest_methods, tlist, unnesting->quals);

	outerPlan(plan) = linitial(children);
	plan->custom_scan_tlist = cs_add_targets(
		NIL, list_concat(get_tlist_exprs(outerPlan(plan)->targetlist, true), unnesting->added));
	plan->custom_exprs =
		lappend(plan->custom_exprs, list_concat_copy(unnesting->call->args, unnesting->fields));
	plan->custom_private = lappend(plan->custom_private,
								   list_make2_int(unnesting->call->funcid, unnesting->keeps_empty));
	cs_plan_match_nulling(plan, unnesting->outputs);
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreUnnest", plan_unnest};

static bool
gives_batches(PlannerInfo *root, Path *path)
{
	ListCell *cell;

	foreach(cell, path->pathtarget->exprs)
		if (get_typlen(exprType(lfirst(cell))) < -1)
			return false;
	return path->param_info == NULL && cs_path_batch_share(path) > 0 &&
		   cs_path_reads_columnstore(root, path);
}

static Path *
create_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, const Unnesting *unnesting,
			Path *input, double nrows)
{
	CustomPath *path = cs_path_create(rel, target, &methods, CS_PLAN_DRAINED, &(CsBoundPlan){0});
	double		nelements = input->rows * cs_estimate_elements(root, (Node *) unnesting->call);
	QualCost	quals;

	cost_qual_eval(&quals, unnesting->quals, root);
	cs_path_set_details(path, unnesting);
	cs_path_set_children(path, list_make1(input));
	path->path.parallel_workers = input->parallel_workers;
	path->path.rows = clamp_row_est(nrows);
	path->path.startup_cost = input->startup_cost + quals.startup + target->cost.startup;
	path->path.total_cost = cs_path_batch_cost(input) + quals.startup + target->cost.startup +
							nelements * (CS_VALUE_COST + quals.per_tuple / 20) +
							path->path.rows * cpu_tuple_cost;
	return &path->path;
}

static bool
groups(PlannerInfo *root)
{
	return root->parse->hasAggs || root->parse->groupClause != NIL ||
		   root->parse->distinctClause != NIL;
}

/* The node works ahead, which would raise errors that heap does not unless all its rows are wanted. */
static bool
is_drained(PlannerInfo *root)
{
	if (root->parse->hasAggs && root->parse->groupClause == NIL)
		return true;
	if (root->tuple_fraction > 0)
		return (groups(root) && root->parse->distinctClause == NIL) || root->sort_pathkeys != NIL;
	return groups(root) || root->parent_root == NULL || groups(root->parent_root);
}

/* A function of a composite type has a column for each field. */
static void
add_field(Unnesting *unnesting, Var *column)
{
	FieldSelect *field = makeNode(FieldSelect);

	field->arg = (Expr *) unnesting->call;
	field->fieldnum = column->varattno;
	field->resulttype = column->vartype;
	field->resulttypmod = column->vartypmod;
	field->resultcollid = column->varcollid;
	unnesting->added = lappend(unnesting->added, column);
	unnesting->fields = lappend(unnesting->fields, field);
}

/* NULL unless the relation is one call of ours, of which the query uses only columns. */
static Unnesting *
describe_function(PlannerInfo *root, RelOptInfo *rel)
{
	RangeTblEntry *rte = rel->rtekind == RTE_FUNCTION ? planner_rt_fetch(rel->relid, root) : NULL;
	RangeTblFunction *function = rte != NULL ? linitial(rte->functions) : NULL;
	Node			 *call = rte != NULL ? function->funcexpr : NULL;
	Unnesting		 *unnesting;
	List			 *used;
	ListCell		 *cell;

	if (rte == NULL || list_length(rte->functions) > 1 || cs_unnested_array(call) == NULL ||
		(type_is_rowtype(exprType(call)) && get_typtype(exprType(call)) != TYPTYPE_COMPOSITE))
		return NULL;
	unnesting = palloc0(sizeof(Unnesting));
	unnesting->call = (FuncExpr *) call;
	unnesting->added = list_make2(call, makeNullConst(INT8OID, -1, InvalidOid));
	used = pull_var_clause((Node *) extract_actual_clauses(rel->baserestrictinfo, false),
						   PVC_INCLUDE_PLACEHOLDERS);
	foreach(cell, list_concat_unique(NIL, list_concat(used, rel->reltarget->exprs)))
	{
		Var *column = lfirst(cell);

		if (!IsA(column, Var) || column->varattno <= 0)
			return NULL;
		if (column->varattno > function->funccolcount)
			lsecond(unnesting->added) = column;
		else if (type_is_rowtype(exprType(call)))
			add_field(unnesting, column);
		else
			linitial(unnesting->added) = column;
	}
	return unnesting;
}

static List *
cheapest_inputs(PlannerInfo *root, RelOptInfo *rel)
{
	List *inputs = NIL;

	for (int is_partial = 0; is_partial < 2; is_partial++)
	{
		Path	 *best = NULL;
		ListCell *cell;

		foreach(cell, is_partial ? rel->partial_pathlist : rel->pathlist)
			if (gives_batches(root, lfirst(cell)) &&
				(best == NULL || cs_path_batch_cost(lfirst(cell)) < cs_path_batch_cost(best)))
				best = lfirst(cell);
		if (best != NULL)
			inputs = lappend(inputs, best);
	}
	return inputs;
}

void
cs_add_unnest_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
					JoinType type, JoinPathExtraData *extra)
{
	Unnesting *unnesting;
	List	  *later = NIL;
	ListCell  *cell;

	if ((type != JOIN_INNER && type != JOIN_LEFT) || inner->lateral_relids == NULL ||
		rel->lateral_relids != NULL || root->rowMarks != NIL ||
		bms_is_member(root->parse->resultRelation, rel->relids) || !is_drained(root) ||
		cs_rel_has_record(outer) || (unnesting = describe_function(root, inner)) == NULL)
		return;
	foreach(cell, inner->baserestrictinfo)
		unnesting->quals =
			cs_clauses_insert(root, unnesting->quals, lfirst_node(RestrictInfo, cell)->clause);
	foreach(cell, extra->restrictlist)
	{
		if (type == JOIN_LEFT &&
			!RINFO_IS_PUSHED_DOWN(lfirst_node(RestrictInfo, cell), rel->relids))
			return;
		later = cs_clauses_insert(root, later, lfirst_node(RestrictInfo, cell)->clause);
	}
	if (type == JOIN_LEFT && unnesting->quals != NIL)
		return;
	unnesting->quals = list_concat(unnesting->quals, later);
	unnesting->keeps_empty = type == JOIN_LEFT;
	unnesting->outputs = rel->reltarget->exprs;
	foreach(cell, cheapest_inputs(root, outer))
	{
		Path *input = lfirst(cell);
		Path *path = create_path(root, rel, rel->reltarget, unnesting, input,
								 rel->rows / cs_parallel_divisor(input->parallel_workers));

		if (input->parallel_workers == 0)
			add_path(rel, path);
		else if (path->parallel_safe)
			add_partial_path(rel, path);
	}
}

/* The same path with our node for its ProjectSet, or NULL. */
static Path *
replace_project_set(PlannerInfo *root, Path *path)
{
	Unnesting unnesting = {0};
	Path	 *input;
	ListCell *cell;

	if (IsA(path, ProjectionPath))
	{
		input = replace_project_set(root, ((ProjectionPath *) path)->subpath);
		return input ?
				   (Path *) create_projection_path(root, path->parent, input, path->pathtarget) :
				   NULL;
	}
	if (!IsA(path, ProjectSetPath))
		return NULL;
	input = ((ProjectSetPath *) path)->subpath;
	foreach(cell, path->pathtarget->exprs)
		if (expression_returns_set(lfirst(cell)) &&
			!list_member(input->pathtarget->exprs, lfirst(cell)))
			unnesting.added = list_append_unique(unnesting.added, lfirst(cell));
	if (list_length(unnesting.added) != 1 || cs_unnested_array(linitial(unnesting.added)) == NULL ||
		exprType(linitial(unnesting.added)) == RECORDOID || !gives_batches(root, input) ||
		cs_rel_has_record(input->parent))
		return NULL;
	unnesting.call = linitial(unnesting.added);
	input = create_path(root, path->parent, path->pathtarget,
						memcpy(palloc(sizeof(Unnesting)), &unnesting, sizeof(Unnesting)), input,
						input->rows * cs_estimate_elements(root, (Node *) unnesting.call));
	input->parallel_safe &= path->parallel_safe;
	return input;
}

static void
replace_project_sets(PlannerInfo *root, List *paths)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = replace_project_set(root, lfirst(cell));

		if (path != NULL && ((Path *) lfirst(cell))->pathkeys == NIL)
			lfirst(cell) = path;
	}
}

void
cs_add_upper_unnest_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
						  RelOptInfo *output)
{
	RelOptInfo *rel = stage == UPPERREL_FINAL ? output : input;

	if (root->parse->hasTargetSRFs && root->rowMarks == NIL &&
		(stage == UPPERREL_GROUP_AGG || stage == UPPERREL_DISTINCT ||
		 (stage == UPPERREL_FINAL && is_drained(root))))
	{
		replace_project_sets(root, rel->pathlist);
		replace_project_sets(root, rel->partial_pathlist);
	}
}
