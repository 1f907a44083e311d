/*
 * rollup_rewrite.c
 *		Put merges of states in the place of a query's aggregates.
 *
 * This runs after PostgreSQL has pulled up subqueries and distributed conditions, which
 * is as early as a partition is opened, and so as early as this library may be loaded.
 * Conditions are therefore only checked.  What changes is the target list, HAVING, the
 * equivalence classes that came from them, and what the relation puts out.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "exec/expr/call.h"
#include "exec/rollup/partial.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/placeholder.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "planner/harmless.h"
#include "planner/paths.h"
#include "planner/rollup_rewrite.h"
#include "utils/fmgroids.h"

typedef struct Work
{
	PlannerInfo *root;
	RelOptInfo	*rel;
	CsCover		*cover;
	CsRewrite	 rewrite;
	List		*times;	  /* columns that are put out, though only their buckets are known */
	List		*windows; /* WindowFuncs, each followed by its rewritten copy */
	List		*grouped; /* the expressions of GROUP BY */
	int			 max_key_nnodes;
	bool		 is_alone;
	bool		 is_nullable; /* by an outer join */

	/* Would the expression at hand be evaluated for each row that passes the restrictions? */
	bool is_certain;
	bool is_in_aggregate;
	bool has_failed;
} Work;

static Node *mutate(Node *node, void *argument);

static bool
aggregates(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		   (query->distinctClause != NIL && !query->hasDistinctOn && !query->hasWindowFuncs);
}

/* PostgreSQL then has no use for its fdw_private. */
static bool
is_aggregated_table(PlannerInfo *root, RelOptInfo *rel)
{
	return rel != NULL && rel->reloptkind == RELOPT_BASEREL && rel->rtekind == RTE_RELATION &&
		   root->simple_rte_array[rel->relid]->relkind != RELKIND_FOREIGN_TABLE &&
		   aggregates(root->parse);
}

CsRewrite *
cs_rewrite_of(PlannerInfo *root, RelOptInfo *rel)
{
	CsRewrite *rewrite = is_aggregated_table(root, rel) ? rel->fdw_private : NULL;

	return rewrite != NULL && rewrite->rel == rel ? rewrite : NULL;
}

static CsRewrite *
find_rewrite(PlannerInfo *root)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		CsRewrite *rewrite = cs_rewrite_of(root, root->simple_rel_array[i]);

		if (rewrite != NULL && rewrite->is_done)
			return rewrite;
	}
	return NULL;
}

int
cs_rewrite_nplaceholders(PlannerInfo *root)
{
	CsRewrite *rewrite = root->placeholder_list != NIL ? find_rewrite(root) : NULL;

	return rewrite != NULL ? list_length(rewrite->placeholders) : 0;
}

bool
cs_rewrite_is_possible(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	if (!is_aggregated_table(root, rel) || rel->fdw_private != NULL ||
		root->parse->commandType != CMD_SELECT || root->rowMarks != NIL || root->hasLateralRTEs ||
		root->simple_rte_array[rel->relid]->tablesample != NULL)
		return false;
	foreach(cell, root->join_info_list)
		if (((SpecialJoinInfo *) lfirst(cell))->jointype != JOIN_LEFT &&
			((SpecialJoinInfo *) lfirst(cell))->jointype != JOIN_FULL &&
			bms_overlap(rel->relids, ((SpecialJoinInfo *) lfirst(cell))->syn_righthand))
			return false;
	foreach(cell, root->placeholder_list)
		if (bms_overlap(rel->relids, ((PlaceHolderInfo *) lfirst(cell))->ph_eval_at))
			return false;

	/* A path exists already if an index can give each min() and max(). */
	foreach(cell, root->upper_rels[UPPERREL_GROUP_AGG])
		if (((RelOptInfo *) lfirst(cell))->pathlist != NIL)
			return false;
	return true;
}

static bool
is_forbidden(Oid function, void *unused)
{
	return !cs_call_is_allowed(function);
}

static bool
has_forbidden_function(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, is_forbidden, NULL) ||
							expression_tree_walker(node, has_forbidden_function, NULL));
}

/* The roller keeps sums of floats from overflowing, but not other sums. */
static bool
may_fail(Node *meaning)
{
	Aggref *state = (Aggref *) meaning;
	Aggref *original;

	if (!IsA(meaning, Aggref))
		return cs_may_fail(meaning);
	original = cs_partial_original(state);
	if (state->aggfnoid == F_SUM_INTERVAL || state->aggfnoid == F_SUM_MONEY ||
		(original != NULL && original->aggfnoid == F_AVG_INTERVAL))
		return true;
	return cs_may_fail((Node *) list_make2(state->args, state->aggfilter));
}

/* From 16, a column says which outer joins and grouping sets can make it null. */
static Node *
below_nulling(const Work *work, Node *node)
{
	return work->is_nullable || work->root->parse->groupingSets != NIL ? cs_without_nulling(node) :
																		 node;
}

/* Counts down, and stops at zero. */
static bool
outnumbers(Node *node, void *nnodes)
{
	return node != NULL &&
		   (--*(int *) nnodes < 0 || expression_tree_walker(node, outnumbers, nnodes));
}

/* Of the largest key, with room for a function's unit in place of a cast. */
static int
max_key_nnodes(const CsCover *cover)
{
	int most = 0;

	for (int i = 0; i < list_length(cover->rollup->keys); i++)
	{
		int left = INT_MAX;

		outnumbers(list_nth(cover->chunks, i), &left);
		most = Max(most, INT_MAX - left);
	}
	return most + 2;
}

/* A placeholder that is nulled as a key's columns are, or for NULL as the relation is. */
static Expr *
nulled_like(const Work *work, PlaceHolderVar *placeholder, Node *key)
{
	placeholder = copyObject(placeholder);
#if PG_VERSION_NUM >= 160000
	placeholder->phnullingrels =
		bms_copy(key != NULL ? linitial_node(Var, pull_var_clause(key, 0))->varnullingrels :
							   work->rel->nulling_relids);
#endif
	return (Expr *) placeholder;
}

/* For a row that an outer join adds, a null must mean the same as the key or state of nulls. */
static bool
can_be_nulled(Node *meaning)
{
	Aggref *state = (Aggref *) meaning;

	if (!IsA(meaning, Aggref))
		return !contain_nonstrict_functions(meaning);
	if (state->args == NIL)
		return equal(state, cs_partial_count(NULL, NULL));
	return cs_partial_original(state) == NULL && state->aggfilter == NULL &&
		   contain_var_clause(meaning) &&
		   !contain_nonstrict_functions((Node *) get_tlist_exprs(state->args, true));
}

/* NULL if evaluating it for all of the relation's rows could raise an error that the query would not. */
static PlaceHolderVar *
placeholder_for(Work *work, Node *meaning)
{
	CsRewrite *rewrite = &work->rewrite;
	Expr	  *contents;

	for (int i = 0; i < list_length(rewrite->meanings); i++)
		if (equal(list_nth(rewrite->meanings, i), meaning))
			return list_nth(rewrite->placeholders, i);
	if ((!work->is_certain && may_fail(meaning)) || (work->is_nullable && !can_be_nulled(meaning)))
		return NULL;
	contents = IsA(meaning, Aggref) ? cs_partial_marker((Aggref *) meaning) : (Expr *) meaning;
	rewrite->meanings = lappend(rewrite->meanings, meaning);
	rewrite->placeholders =
		lappend(rewrite->placeholders, make_placeholder_expr(work->root, copyObject(contents),
															 bms_copy(work->rel->relids)));
	return llast(rewrite->placeholders);
}

/* A row that an outer join adds counts as one. */
static Expr *
read_state(Work *work, Aggref *state)
{
	PlaceHolderVar *placeholder = placeholder_for(work, (Node *) state);
	Expr		   *value = placeholder != NULL ? nulled_like(work, placeholder, NULL) : NULL;

	return value != NULL && work->is_nullable && state->args == NIL ? cs_partial_or(value, 1) :
																	  value;
}

/* Forget what has been added since the work was as before. */
static void
go_back(Work *work, const Work *before, int nplaceholders, int nin_place)
{
	work->rewrite.placeholders = list_truncate(work->rewrite.placeholders, nplaceholders);
	work->rewrite.meanings = list_truncate(work->rewrite.meanings, nplaceholders);
	work->rewrite.in_place = list_truncate(work->rewrite.in_place, nin_place);
	work->has_failed = before->has_failed;
}

/* The result of one way to rewrite something, or NULL with no trace left of it. */
static Node *
attempt(Work *work, Node *(*way)(Node *, void *), Node *node, bool is_certain)
{
	Work  before = *work;
	int	  nplaceholders = list_length(work->rewrite.placeholders);
	int	  nin_place = list_length(work->rewrite.in_place);
	Node *result;

	work->has_failed = false;
	work->is_certain = is_certain;
	result = way(node, work);
	work->is_certain = before.is_certain;
	if (result != NULL && !work->has_failed)
	{
		work->has_failed = before.has_failed;
		return result;
	}
	go_back(work, &before, nplaceholders, nin_place);
	return NULL;
}

static Expr *supply_state(void *argument, Aggref *state);

static Expr *
supply_for(Work *work, const Aggref *state, Expr *arg)
{
	Aggref *other = copyObject(unconstify(Aggref *, state));

	linitial_node(TargetEntry, other->args)->expr = arg;
	return supply_state(work, other);
}

/* The state of a choice by keys is that choice among the states of its results. */
static Expr *
supply_choice(Work *work, const Aggref *state, CaseExpr *original)
{
	CaseExpr *choice = copyObject(original);
	bool	  was_certain = work->is_certain;
	bool	  is_whole;
	ListCell *cell;

	work->is_certain = false;
	choice->casetype = state->aggtype;
	choice->casecollid = state->aggcollid;
	choice->arg = (Expr *) mutate((Node *) choice->arg, work);
	choice->defresult = supply_for(work, state, choice->defresult);
	is_whole = choice->defresult != NULL;
	foreach(cell, choice->args)
	{
		CaseWhen *when = lfirst(cell);

		when->expr = (Expr *) mutate((Node *) when->expr, work);
		when->result = supply_for(work, state, when->result);
		is_whole &= when->result != NULL;
	}
	work->is_certain = was_certain;
	return is_whole ? (Expr *) choice : NULL;
}

/* A state that is not stored may follow from the keys and the number of rows. */
static Expr *
supply_state(void *argument, Aggref *state)
{
	Work   *work = argument;
	Node   *arg;
	Node   *by_keys;
	Aggref *plain = (Aggref *) below_nulling(work, (Node *) state);
	Expr   *stored;

	if (list_member(work->cover->chunks, plain) && (stored = read_state(work, plain)) != NULL)
		return stored;
	if (list_length(state->args) != 1 || state->aggfilter != NULL)
		return NULL;
	arg = (Node *) linitial_node(TargetEntry, state->args)->expr;
	if ((by_keys = attempt(work, mutate, arg, work->is_certain)) != NULL)
		return cs_partial_repeat(state, (Expr *) by_keys,
								 read_state(work, cs_partial_count(NULL, NULL)));
	return IsA(arg, CaseExpr) ? supply_choice(work, state, (CaseExpr *) arg) : NULL;
}

static Node *
keep_aggregate(Node *aggref, void *work)
{
	return cs_partial_ignores_repeats((Aggref *) aggref) ?
			   expression_tree_mutator(aggref, mutate, work) :
			   NULL;
}

static Node *
merge_filtered_states(Node *aggref, void *work)
{
	return (Node *) cs_partial_merge((Aggref *) aggref, NULL, supply_state, work);
}

static Node *
filter_merged_states(Node *node, void *work)
{
	Aggref aggref = *(Aggref *) node;
	Node  *filter = mutate((Node *) aggref.aggfilter, work);

	aggref.aggfilter = NULL;
	return filter != NULL ?
			   (Node *) cs_partial_merge(&aggref, (Expr *) filter, supply_state, work) :
			   NULL;
}

static Node *
rewrite_aggregate(Work *work, Node *aggref)
{
	bool  is_filtered = ((Aggref *) aggref)->aggfilter != NULL;
	Node *result;

	work->is_in_aggregate = true;
	result = attempt(work, keep_aggregate, aggref, work->is_alone && !is_filtered);
	if (result == NULL)
		result = attempt(work, merge_filtered_states, aggref, work->is_alone);
	if (result == NULL)
		result = attempt(work, filter_merged_states, aggref, false);
	work->is_in_aggregate = false;
	return result;
}

static bool
leave_in_place(Work *work, Node *plain)
{
	if (!cs_cover_above(work->cover, plain))
		return false;
	work->rewrite.in_place = lappend(work->rewrite.in_place, plain);
	return true;
}

static bool
has_member(Node *node, void *list)
{
	return node != NULL &&
		   (list_member(list, node) || expression_tree_walker(node, has_member, list));
}

/* Such an expression is computed only for the groups that pass HAVING, and from the nulls of grouping sets. */
static bool
is_computed_from_groups(const Work *work, Node *plain)
{
	return !work->is_in_aggregate && !list_member(work->grouped, plain) &&
		   has_member(plain, work->grouped);
}

/*
 * NULL if the node is no key, nor determined by one.  Equal nodes must fare alike, so
 * once a function of a time has been left in place, all later ones are.
 */
static Node *
rewrite_key(Work *work, Node *node)
{
	Node *plain =
		IsA(node, List) || IsA(node, CaseWhen) || outnumbers(node, &(int){work->max_key_nnodes}) ?
			node :
			below_nulling(work, node);
	Node		   *time = IsA(plain, FuncExpr) && ((FuncExpr *) plain)->args != NIL ?
							   llast(((FuncExpr *) plain)->args) :
							   NULL;
	PlaceHolderVar *placeholder;

	if (IsA(plain, Var) ||
		(list_member(work->times, time) && !list_member(work->rewrite.meanings, plain)))
		return leave_in_place(work, plain) ? node : NULL;
	if (cs_cover_source(work->cover, plain) == NULL || cs_cover_has_columns(work->cover, plain) ||
		is_computed_from_groups(work, plain))
		return NULL;
	if ((placeholder = placeholder_for(work, plain)) != NULL)
		return (Node *) nulled_like(work, placeholder, node);
	if (time == NULL || !IsA(time, Var))
		return NULL;
	work->times = lappend(work->times, time);
	return leave_in_place(work, plain) ? node : NULL;
}

static bool
evaluates_all_arguments(const Node *node)
{
	return IsA(node, List) || IsA(node, TargetEntry) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
		   IsA(node, RelabelType) || IsA(node, CoerceViaIO) || IsA(node, NullTest);
}

static Node *
mutate(Node *node, void *argument)
{
	Work *work = argument;
	bool  was_certain = work->is_certain;
	Node *result;

	if (node == NULL || work->has_failed || IsA(node, PlaceHolderVar))
		return node;
	result = IsA(node, Aggref) ? rewrite_aggregate(work, node) : rewrite_key(work, node);
	work->has_failed |= result == NULL && (IsA(node, Aggref) || IsA(node, Var));
	if (result != NULL || work->has_failed)
		return result != NULL ? result : node;

	work->is_certain &= evaluates_all_arguments(node);
	result = expression_tree_mutator(node, mutate, work);
	work->is_certain = was_certain;
	if (IsA(node, WindowFunc))
		work->windows = lappend(lappend(work->windows, node), result);
	return result;
}

/* One with a constant has become restrictions, but in 15 may still order an outer join's rows. */
static bool
is_in_use(const Work *work, const EquivalenceClass *class)
{
	return class->ec_merged == NULL &&
		   (!class->ec_has_const || class->ec_broken || work->is_nullable);
}

static bool
is_of_joins(const EquivalenceClass *class)
{
	return class->ec_sources != NIL && bms_membership(class->ec_relids) == BMS_MULTIPLE;
}

/* The members of the classes that give join conditions, or of the others. */
static List *
list_members(const Work *work, bool of_joins)
{
	List *members = NIL;
	ListCell *class;
	ListCell *member;

	foreach(class, work->root->eq_classes)
		if (is_in_use(work, lfirst(class)) && is_of_joins(lfirst(class)) == of_joins)
			foreach(member, ((EquivalenceClass *) lfirst(class))->ec_members)
				if (!((EquivalenceMember *) lfirst(member))->em_is_child)
					members = lappend(members, lfirst(member));
	return members;
}

static List *
exprs_of_members(List *members)
{
	List	 *exprs = NIL;
	ListCell *cell;

	foreach(cell, members)
		exprs = lappend(exprs, ((EquivalenceMember *) lfirst(cell))->em_expr);
	return exprs;
}

static bool
cover_joins(Work *work)
{
	List	 *conditions = exprs_of_members(list_members(work, true));
	ListCell *cell;

	foreach(cell, work->rel->joininfo)
		conditions = lappend(conditions, lfirst_node(RestrictInfo, cell)->clause);
	conditions = (List *) below_nulling(work, (Node *) conditions);
	if (!cs_cover_above(work->cover, (Node *) conditions))
		return false;
	work->rewrite.in_place = conditions;
	work->times = list_difference(work->cover->parts, work->cover->chunks);
	return true;
}

/* The target list, HAVING and then the members, or NIL. */
static List *
try_cover(Work *work, List *members)
{
	List *exprs = get_tlist_exprs(work->root->processed_tlist, true);
	List *rewritten;
	int	  nadded;

	if (!cover_joins(work) || !cs_cover_restrictions(work->cover, work->rel->baserestrictinfo))
		return NIL;
	work->grouped = (List *) below_nulling(
		work, (Node *) get_sortgrouplist_exprs(work->root->parse->groupClause,
											   work->root->processed_tlist));
	exprs = list_concat(lappend(exprs, work->root->parse->havingQual), exprs_of_members(members));

	/* Equal expressions must fare alike, but a later one may use what has been added since the first. */
	do
	{
		nadded = list_length(work->rewrite.placeholders) + list_length(work->times);
		work->windows = NIL;
		rewritten = (List *) attempt(work, mutate, (Node *) exprs, work->is_alone);
	} while (rewritten != NIL &&
			 list_length(work->rewrite.placeholders) + list_length(work->times) > nadded);
	return rewritten;
}

static void
add_placeholder(PlannerInfo *root, PlaceHolderVar *placeholder)
{
#if PG_VERSION_NUM >= 160000
	PlaceHolderInfo *info;

	root->placeholdersFrozen = false;
	info = find_placeholder_info(root, placeholder);
	root->placeholdersFrozen = true;
#else
	PlaceHolderInfo *info = find_placeholder_info(root, placeholder, true);
#endif

	/* Relation 0 stands for the target list. */
	info->ph_needed = bms_make_singleton(0);
}

static void
set_outputs(Work *work)
{
	PathTarget *target = work->rel->reltarget;
	ListCell   *cell;

	target->exprs = NIL;
	foreach(cell, pull_var_clause((Node *) work->rewrite.in_place, PVC_RECURSE_PLACEHOLDERS))
		if (lfirst_node(Var, cell)->varno == work->rel->relid)
			target->exprs = list_append_unique(target->exprs, lfirst(cell));
	foreach(cell, work->rewrite.placeholders)
	{
		add_placeholder(work->root, lfirst(cell));
		target->exprs = lappend(target->exprs, copyObject(lfirst(cell)));
	}
	set_pathtarget_cost_width(work->root, target);
}

static void
apply(Work *work, List *members, List *exprs)
{
	PlannerInfo *root = work->root;
	int			 place = 0;
	ListCell	*cell;

	set_outputs(work);
	root->agginfos = root->aggtransinfos = NIL;
	root->numOrderedAggs = 0;
	root->hasNonPartialAggs = root->hasNonSerialAggs = false;
	preprocess_aggrefs(root, (Node *) exprs);
	foreach(cell, root->processed_tlist)
		lfirst_node(TargetEntry, cell)->expr = list_nth(exprs, place++);
	root->parse->havingQual = list_nth(exprs, place++);
	foreach(cell, members)
		((EquivalenceMember *) lfirst(cell))->em_expr = list_nth(exprs, place++);

	/* The planner holds its own pointers to these. */
	for (int i = 0; i < list_length(work->windows); i += 2)
		*list_nth_node(WindowFunc, work->windows, i) =
			*list_nth_node(WindowFunc, work->windows, i + 1);
	root->glob->dependsOnRole = true;
	work->rewrite.is_done = true;
}

/* Must the query run as it was written, for each of the relation's rows? */
static bool
needs_each_row(PlannerInfo *root)
{
	Query *query = root->parse;
	Node  *outputs = (Node *) list_make2(root->processed_tlist, query->havingQual);
	List  *inputs = list_concat(
		 list_make2(query->jointree,
					get_sortgrouplist_exprs(
						query->hasAggs ? query->groupClause :
										 list_concat_copy(query->groupClause, query->distinctClause),
						root->processed_tlist)),
		 pull_var_clause(outputs, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
									  PVC_INCLUDE_PLACEHOLDERS));

	/* A subplan may be volatile within. */
	return contain_volatile_functions((Node *) query) || contain_subplans((Node *) inputs) ||
		   has_forbidden_function(outputs, NULL);
}

static bool
is_alone(PlannerInfo *root, const RelOptInfo *rel)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
		if (root->simple_rel_array[i] != NULL && root->simple_rel_array[i] != rel &&
			root->simple_rel_array[i]->reloptkind == RELOPT_BASEREL)
			return false;
	return true;
}

static bool
is_nullable(PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		SpecialJoinInfo *join = lfirst(cell);

		if (bms_overlap(rel->relids, join->syn_righthand) ||
			(join->jointype == JOIN_FULL && bms_overlap(rel->relids, join->syn_lefthand)))
			return true;
	}
	return false;
}

void
cs_rewrite_query(PlannerInfo *root, RelOptInfo *rel, List *covers)
{
	CsRewrite *rewrite = palloc0(sizeof(CsRewrite));
	ListCell  *cell;

	rewrite->rel = rel;
	rel->fdw_private = rewrite;
	if (find_rewrite(root) != NULL || needs_each_row(root))
		return;
	foreach(cell, covers)
	{
		Work  work = {root,
					  rel,
					  lfirst(cell),
					  *rewrite,
					  .max_key_nnodes = max_key_nnodes(lfirst(cell)),
					  .is_alone = is_alone(root, rel),
					  .is_nullable = is_nullable(root, rel)};
		List *members = list_members(&work, false);
		List *exprs = try_cover(&work, members);

		if (exprs != NIL)
		{
			apply(&work, members, exprs);
			*rewrite = work.rewrite;
			return;
		}
	}
}
