/*
 * agg_path.c
 *		Paths for GROUP BY, aggregates and DISTINCT.
 *
 * A parallel aggregation gives each participant whole groups, so it needs nothing
 * above it but a Gather, and may feed another aggregation as a partial path.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "exec/agg/aggregate.h"
#include "exec/agg/groups.h"
#include "exec/node/topn.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "planner/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#define MAX_NSETS 64
#define MIN_UNORDERED_NROWS 500000

/* What is to be computed, in terms of the input's expressions. */
typedef struct Grouping
{
	List  *keys;
	List  *key_inputs; /* the same, as the input has them */
	List  *operators;
	List  *refs; /* the keys' sortgrouprefs, or 0 */
	List  *sets;
	List  *aggregates;
	List  *groupings; /* GroupingFuncs */
	List  *having;
	List  *firsts; /* for DISTINCT ON: the sort keys, then the other outputs */
	List  *first_order;
	double ngroups;
} Grouping;

static List *
grouping_values(const Grouping *grouping, List *set)
{
	List	 *values = NIL;
	ListCell *function;
	ListCell *ref;
	ListCell *key;

	foreach(function, grouping->groupings)
	{
		int value = 0;

		foreach(ref, lfirst_node(GroupingFunc, function)->refs)
		{
			value = value << 1 | 1;
			foreach(key, set)
				if (list_nth_int(grouping->refs, lfirst_int(key)) == lfirst_int(ref))
					value &= ~1;
		}
		values = lappend_int(values, value);
	}
	return values;
}

/* Equal keys may differ, so DISTINCT ON takes even its keys from the first row. */
static List *
scan_columns(const Grouping *grouping)
{
	List	 *columns = NIL;
	ListCell *cell;

	foreach(cell, grouping->keys)
		columns =
			lappend(columns, grouping->firsts != NIL ? makeBoolConst(false, true) : lfirst(cell));
	columns =
		list_concat(columns, grouping->firsts != NIL ? grouping->firsts : grouping->aggregates);
	return list_concat(columns, grouping->groupings);
}

static List *
child_columns(List *exprs, Plan *child)
{
	List	 *vars = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		vars = lappend(
			vars, makeVarFromTargetEntry(OUTER_VAR, tlist_member(lfirst(cell), child->targetlist)));
	return vars;
}

static Plan *
plan_agg(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		 List *children)
{
	const Grouping *grouping = cs_path_details(path);
	CustomScan	   *plan = cs_plan_create(path, &cs_agg_methods, tlist, grouping->having);
	Plan		   *child = outerPlan(plan) = linitial(children);
	List		   *aggregates = cs_plan_over_child(grouping->aggregates, child);
	List		   *keys = child_columns(grouping->key_inputs, child);
	Cost	  own_cost = path->path.total_cost - cs_path_batch_cost(linitial(path->custom_paths));
	List	 *values = NIL;
	ListCell *cell;

	foreach(cell, grouping->sets)
		values = lappend(values, grouping_values(grouping, lfirst(cell)));
	plan->custom_scan_tlist = cs_add_targets(NIL, scan_columns(grouping));
	plan->custom_private =
		list_concat(plan->custom_private,
					list_make5(keys, grouping->operators, aggregates, grouping->sets, values));
	plan->custom_private =
		list_concat(plan->custom_private,
					list_make3(list_make2_int(Min(grouping->ngroups, PG_INT32_MAX),
											  Min(own_cost, PG_INT32_MAX)),
							   child_columns(grouping->firsts, child), grouping->first_order));
	return &plan->scan.plan;
}

static const CustomPathMethods methods = {"ColumnstoreAgg", plan_agg};

static void
add_key(Grouping *grouping, Expr *key, Oid operator, int ref)
{
	grouping->keys = lappend(grouping->keys, key);
	grouping->operators = lappend_oid(grouping->operators, operator);
	grouping->refs = lappend_int(grouping->refs, ref);
}

/* A column outside the keys and aggregates depends on a primary key, and becomes a key too. */
static bool
collect_outputs(Node *node, Grouping *grouping)
{
	if (node == NULL || list_member(grouping->keys, node))
		return false;
	if (IsA(node, Aggref))
		grouping->aggregates = list_append_unique(grouping->aggregates, node);
	else if (IsA(node, GroupingFunc))
		grouping->groupings = list_append_unique(grouping->groupings, node);
	else if (IsA(node, Var) || IsA(node, PlaceHolderVar))
		add_key(grouping, (Expr *) node, InvalidOid, 0);
	else
		return expression_tree_walker(node, collect_outputs, grouping);
	return false;
}

static List *
keys_of_set(const Grouping *grouping, List *refs, bool all)
{
	List *set = NIL;

	for (int k = 0; k < list_length(grouping->keys); k++)
		if (all || list_nth_int(grouping->refs, k) == 0 ||
			list_member_int(refs, list_nth_int(grouping->refs, k)))
			set = lappend_int(set, k);
	return set;
}

/*
 * PostgreSQL takes an expression to have as many values as its columns.  People group by
 * one, such as a timestamp's month, because it has far fewer.
 */
static double
estimate_groups(PlannerInfo *root, List *keys, double nrows)
{
	List	 *known = NIL;
	List	 *derived = NIL;
	double	  nderived;
	ListCell *cell;

	foreach(cell, keys)
	{
		VariableStatData variable;

		examine_variable(root, lfirst(cell), 0, &variable);
		if (IsA(variable.var, Var) || HeapTupleIsValid(variable.statsTuple))
			known = lappend(known, lfirst(cell));
		else
			derived = lappend(derived, lfirst(cell));
		ReleaseVariableStats(variable);
	}
	if (derived == NIL)
		return estimate_num_groups(root, keys, nrows, NULL, NULL);
	nderived = estimate_num_groups(root, derived, nrows, NULL, NULL);
	nderived = Min(nderived, Max(sqrt(nderived), DEFAULT_NUM_DISTINCT));
	return clamp_row_est(Min(nderived * estimate_num_groups(root, known, nrows, NULL, NULL),
							 estimate_num_groups(root, keys, nrows, NULL, NULL)));
}

/* Are one group's values at most twice the budget? */
static bool
fits_budget(PlannerInfo *root, Aggref *aggref, double nrows)
{
	PathTarget *args = set_pathtarget_cost_width(root, make_pathtarget_from_tlist(aggref->args));

	return nrows * MAXALIGN(args->width) <= 2.0 * cs_memory_budget * 1024;
}

/* Simplifying HAVING may also take a key apart, as NOT (a < b) becomes a >= b. */
static bool
added_keys_are_dependent(PlannerInfo *root, List *keys, int ngiven)
{
	ListCell *cell;

	for_each_from(cell, keys, ngiven)
	{
		Var			  *var = lfirst(cell);
		RangeTblEntry *rte = IsA(var, Var) ? root->simple_rte_array[var->varno] : NULL;
		List		  *constraints = NIL;

		/* A primary key says nothing of the tables that inherit from its own. */
		if (rte == NULL || rte->rtekind != RTE_RELATION ||
			(rte->inh && rte->relkind != RELKIND_PARTITIONED_TABLE) ||
			!check_functional_grouping(rte->relid, var->varno, 0,
									   list_truncate(list_copy(keys), ngiven), &constraints))
			return false;
	}
	return true;
}

/* Ordered aggregates make PostgreSQL sort first, and under a LIMIT it then skips the last groups. */
static bool
may_fail_on_unwanted_group(PlannerInfo *root, const Grouping *grouping)
{
	ListCell *cell;

	if (root->parse->limitCount == NULL || root->tuple_fraction >= grouping->ngroups ||
		root->numOrderedAggs == 0 || grouping->keys == NIL ||
		!pathkeys_contained_in(root->sort_pathkeys, root->group_pathkeys))
		return false;
	foreach(cell, grouping->aggregates)
	{
		Aggref	 *aggref = lfirst(cell);
		ListCell *arg;

		foreach(arg, aggref->args)
			if (contain_leaked_vars((Node *) lfirst_node(TargetEntry, arg)->expr))
				return true;
		if (contain_leaked_vars((Node *) aggref->aggfilter))
			return true;
	}
	return false;
}

/*
 * People rely on array_agg() to keep the order of a sorted subquery or of a small table,
 * and PostgreSQL obliges.  It would scan this many rows in parallel, in any order.
 */
static bool
has_no_order(Path *input)
{
	return input->pathkeys == NIL && cs_path_batch_share(input) > 0.5 &&
		   input->rows * cs_parallel_divisor(input->parallel_workers) > MIN_UNORDERED_NROWS;
}

/* From 18, keys say that grouping sets can make them null. */
static List *
before_grouping_sets(PlannerInfo *root, List *keys)
{
#if PG_VERSION_NUM >= 180000
	if (root->parse->hasGroupRTE)
		return (List *) remove_nulling_relids((Node *) keys,
											  bms_make_singleton(root->group_rtindex), NULL);
#endif
	return keys;
}

/* Fill in a grouping whose HAVING is set.  False if the batch engine cannot do it. */
static bool
describe(PlannerInfo *root, Grouping *grouping, List *clauses, List *sets, PathTarget *target,
		 Path *input)
{
	ListCell *cell;

	if (!grouping_is_hashable(clauses) || list_length(sets) > MAX_NSETS)
		return false;
	foreach(cell, clauses)
	{
		SortGroupClause *clause = lfirst(cell);
		Expr			*key = (Expr *) get_sortgroupclause_expr(clause, root->processed_tlist);

		/* Outputs are matched to keys by what they are, and a constant is matched to none. */
		if ((sets != NIL && IsA(key, Const)) ||
			(!IsA(key, Const) && list_member(grouping->keys, key) &&
			 (sets != NIL || contain_volatile_functions((Node *) key))))
			return false;
		add_key(grouping, key, clause->eqop, clause->tleSortGroupRef);
	}
	grouping->ngroups =
		estimate_groups(root, before_grouping_sets(root, grouping->keys),
						input->parent->rows > 0 ? input->parent->rows : input->rows);
	if (grouping->firsts == NIL)
		collect_outputs((Node *) list_make2(target->exprs, grouping->having), grouping);
	if (!added_keys_are_dependent(root, grouping->keys, list_length(clauses)) ||
		may_fail_on_unwanted_group(root, grouping))
		return false;
	if (list_length(grouping->keys) >= CS_GROUPS_MAX_NKEYS ||
		list_length(grouping->firsts) > CS_FIRST_MAX_NVALUES)
		return false;
	grouping->key_inputs =
		sets != NIL ? before_grouping_sets(root, grouping->keys) : grouping->keys;
	foreach(cell, list_concat_copy(grouping->key_inputs, grouping->firsts))
		if (!list_member(input->pathtarget->exprs, lfirst(cell)))
			return false;
	foreach(cell, input->pathtarget->exprs)
		if (get_typlen(exprType(lfirst(cell))) < -1)
			return false;
	foreach(cell, grouping->aggregates)
	{
		CsAggregateSupport support = cs_aggregate_support(lfirst(cell));
		List			  *operators;

		if (support == CS_AGGREGATE_UNSUPPORTED ||
			list_length(grouping->keys) +
					list_length(cs_aggregate_distinct_keys(lfirst(cell), &operators)) >
				CS_GROUPS_MAX_NKEYS ||
			(support == CS_AGGREGATE_SHOWS_ORDER && !has_no_order(input)) ||
			(support >= CS_AGGREGATE_COLLECTING &&
			 !fits_budget(root, lfirst(cell),
						  input->rows * cs_parallel_divisor(input->parallel_workers) /
							  grouping->ngroups)))
			return false;
	}
	foreach(cell, sets)
		grouping->sets = lappend(grouping->sets, keys_of_set(grouping, lfirst(cell), false));
	if (sets == NIL)
		grouping->sets = list_make1(keys_of_set(grouping, NIL, true));
	return true;
}

/* Each set looks up only its own keys. */
static double
weight_of_sets(const Grouping *grouping)
{
	double	  weight = 0;
	ListCell *set;
	ListCell *key;

	foreach(set, grouping->sets)
		foreach(key, (List *) lfirst(set))
			weight += cs_exprs_weight(list_make1(list_nth(grouping->keys, lfirst_int(key))));
	return weight;
}

static Path *
create_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target, Grouping *grouping,
			const CsBoundPlan *bound, Path *input, int flags)
{
	CustomPath *path = cs_path_create(
		rel, target, &methods, flags | (root->sort_pathkeys != NIL ? CS_PLAN_DRAINED : 0), bound);
	double	  divisor = cs_parallel_divisor(input->parallel_workers);
	double	  ngroups = clamp_row_est(grouping->ngroups / divisor);
	double	  key_weight = cs_exprs_weight(grouping->keys);
	Cost	  per_row = cs_exprs_weight(grouping->firsts) * 2 * CS_VALUE_COST;
	QualCost  having;
	ListCell *cell;

	foreach(cell, grouping->aggregates)
	{
		Aggref *aggref = lfirst(cell);

		per_row += cs_exprs_cost(root, list_make2(aggref->args, aggref->aggfilter)) / 20 +
				   (grouping->keys != NIL ? 2 : aggref->args != NIL) * CS_VALUE_COST;
		per_row += cs_aggregate_extra_cost(aggref) * cpu_operator_cost;
		if (aggref->aggdistinct != NIL || aggref->aggorder != NIL)
			per_row += 3 * (key_weight + cs_exprs_weight(get_tlist_exprs(aggref->args, true))) *
					   CS_LOOKUP_COST;
	}
	cost_qual_eval(&having, grouping->having, root);

	cs_path_set_children(path, list_make1(input));
	cs_path_set_details(path, grouping);
	path->path.parallel_aware = input->parallel_workers > 0;
	path->path.parallel_workers = input->parallel_workers;
	path->path.rows = cs_plan_bounded_rows(
		root, bound, ngroups * clauselist_selectivity(root, grouping->having, 0, JOIN_INNER, NULL));
	path->path.startup_cost =
		cs_path_batch_cost(input) + having.startup + target->cost.startup +
		list_length(grouping->sets) * input->rows * per_row +
		weight_of_sets(grouping) * (input->rows + 4 * ngroups) * CS_LOOKUP_COST;
	path->path.total_cost = path->path.startup_cost + ngroups * having.per_tuple / 20 +
							path->path.rows * (cpu_tuple_cost + target->cost.per_tuple);
	return &path->path;
}

static Path *
cheapest_input(PlannerInfo *root, List *paths, bool partial)
{
	Path	 *best = NULL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);

		if (path->param_info == NULL && (path->parallel_workers > 0) == partial &&
			cs_path_reads_columnstore(root, path) &&
			(best == NULL || cs_path_batch_cost(path) < cs_path_batch_cost(best)))
			best = path;
	}
	return best;
}

/*
 * Sorting the input gains little over sorting the groups if they are as many as expected,
 * and loses a hundredfold if they are few.
 */
static List *
without_slow_sorts(List *paths, const Path *ours)
{
	ListCell *cell;

	foreach(cell, paths)
		if (((Path *) lfirst(cell))->startup_cost > 2 * ours->startup_cost)
			paths = foreach_delete_current(paths, cell);
	return paths;
}

static void
add_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output, PathTarget *target,
		  List *clauses, List *sets, Grouping *grouping, const CsBoundPlan *bound)
{
	Path *serial = cheapest_input(root, input->pathlist, false);
	Path *partial =
		output->consider_parallel ? cheapest_input(root, input->partial_pathlist, true) : NULL;
	bool has_plain_plan = false; /* is the cheapest so far ours, with no Gather below? */

	if ((serial == NULL && partial == NULL) ||
		!describe(root, grouping, clauses, sets, target, serial ? serial : partial))
		return;
	if (serial != NULL)
	{
		Path *path = create_path(root, output, target, grouping, bound, serial, 0);

		output->pathlist = without_slow_sorts(output->pathlist, path);
		add_path(output, path);
		has_plain_plan = linitial(output->pathlist) == path && cs_path_batch_share(serial) > 0.5;
	}
	if (partial != NULL)
	{
		Path *path =
			create_path(root, output, target, grouping, bound, partial, CS_PLAN_OWNS_WORKERS);
		double nrows = path->rows * cs_parallel_divisor(path->parallel_workers);

		/* A Gather takes a quarter of a millisecond even if it launches nobody. */
		if (has_plain_plan && root->query_level == 1 &&
			!cs_workers_pay(path->total_cost, path->parallel_workers))
			return;
		add_path(output, (Path *) create_gather_path(root, output, path, target, NULL, &nrows));
		add_partial_path(output, create_path(root, output, target, grouping, bound, partial,
											 root->query_level == 1 ? CS_PLAN_OWNS_WORKERS : 0));
	}
}

void
cs_add_grouping_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
					  GroupPathExtraData *extra)
{
	CsBoundPlan bound = cs_plan_bound(root, output, CS_STAGE_GROUPING);
	Grouping   *grouping = palloc0(sizeof(Grouping));

	grouping->having = (List *) extra->havingQual;
	if (output->reloptkind == RELOPT_UPPER_REL && !cs_rel_has_record(input))
		add_paths(root, input, output, output->reltarget, root->parse->groupClause,
				  root->parse->groupingSets, grouping, &bound);
}

static void
describe_first_row(PlannerInfo *root, Grouping *grouping, PathTarget *target)
{
	ListCell *cell;

	foreach(cell, root->parse->sortClause)
	{
		SortGroupClause *clause = lfirst(cell);
		Node			*key = get_sortgroupclause_expr(clause, root->processed_tlist);

		if (get_sortgroupref_clause_noerr(clause->tleSortGroupRef, root->parse->distinctClause))
			continue;
		grouping->firsts = lappend(grouping->firsts, key);
		grouping->first_order = list_concat(grouping->first_order, cs_order_of(clause, key));
	}
	grouping->firsts = list_concat_unique(grouping->firsts, target->exprs);
}

void
cs_add_distinct_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	PathTarget *target = input->cheapest_total_path->pathtarget;
	CsBoundPlan bound = cs_plan_bound(root, output, CS_STAGE_DISTINCT);
	Grouping   *grouping = palloc0(sizeof(Grouping));

	/* Outputs are matched to the input's by what they are, which two calls of random() share. */
	if (contain_volatile_functions((Node *) target->exprs) || cs_rel_has_record(input))
		return;
	/* Without ON too there may be other columns, such as the keys of a GROUP BY. */
	if (root->parse->hasDistinctOn ||
		list_length(target->exprs) > list_length(root->parse->distinctClause))
		describe_first_row(root, grouping, target);
	add_paths(root, input, output, target, root->parse->distinctClause, NIL, grouping, &bound);
}
