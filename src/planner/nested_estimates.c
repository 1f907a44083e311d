/*
 * nested_estimates.c
 *		Take selectivities and the lengths of arrays from a few tablets.
 *
 * PostgreSQL takes any equality on a path to leave one row in 200, and a jsonb array
 * to have 100 elements.  A join would then keep the documents in its table, or loop.
 */
#include "postgres.h"

#include "access/table.h"
#include "am/am.h"
#include "exec/expr/condition.h"
#include "exec/expr/question.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "planner/lookup.h"
#include "planner/nested_estimates.h"
#include "planner/unnest_path.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#define NSAMPLES 4

/* A scan of fewer rows is not run in parallel, so by itself it has no use for an estimate. */
#define MIN_PARALLEL_NROWS 1000000

/* What a sample has found in so many rows. */
typedef struct Tally
{
	double nrows;
	double nfound;
} Tally;

typedef void (*Sampler)(void *argument, CsPlace *place, Tally *tally);

typedef struct ArrayPath
{
	Var	 *column;
	List *routes;
} ArrayPath;

/* Visit vectors that are spread evenly over a table.  The place is in the current context. */
static Tally
sample(Oid relid, Sampler sampler, void *argument)
{
	Relation rel = table_open(relid, NoLock);
	CsTable *table = cs_am_is_columnstore(rel) ? cs_table_get(rel) : NULL;
	CsPlace	 place = {.context = CurrentMemoryContext};
	Tally	 tally = {0};

	if (table != NULL)
		cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY));
	for (uint64 i = 1; table != NULL && i < 2 * NSAMPLES; i += 2)
	{
		const CsList  *list = &table->lists[CS_LIST_DIRECTORY];
		const CsEntry *entry = (CsEntry *) list->items + i * list->chain.nitems / (2 * NSAMPLES);
		CsOpenTablet  *open;

		if (list->chain.nitems == 0 || !cs_entry_is_tablet(entry))
			continue;
		open = cs_tablets_open(table, entry);
		cs_place_enter(&place, open->tablet, &open->source);
		place.vectorno = i * cs_entry_nvectors(entry) / (2 * NSAMPLES);
		sampler(argument, &place, &tally);
	}
	table_close(rel, NoLock);
	return tally;
}

/* Only literals may be computed while planning. */
static bool
has_computed_value(Node *node, void *context)
{
	if (node == NULL || IsA(node, Const))
		return false;
	return (!IsA(node, List) && !contain_var_clause(node)) ||
		   expression_tree_walker(node, has_computed_value, context);
}

/* ANALYZE does count the elements of an array column. */
static bool
has_path(Node *node, void *context)
{
	CsQuestion question;

	if (node == NULL)
		return false;
	if (cs_question_of(node, &question))
		return !IsA(question.subject, Var) || !type_is_array(exprType((Node *) question.subject));
	return cs_reading_of(node, &(CsReading){0}) || expression_tree_walker(node, has_path, context);
}

static void
count_passing(void *conditions, CsPlace *place, Tally *tally)
{
	int		  nrows = (int) Min(cs_tablet_nrows(place->tablet) - place->vectorno * CS_VECTOR_NROWS,
								CS_VECTOR_NROWS);
	CsMask	  rows;
	ListCell *cell;

	cs_mask_fill(&rows, nrows);
	foreach(cell, (List *) conditions)
		if (!cs_condition_filter(lfirst(cell), place, &rows))
			return;
	tally->nrows += nrows;
	tally->nfound += cs_mask_count(&rows);
}

/* The factor by which PostgreSQL's estimate is off. */
static double
correction(PlannerInfo *root, RelOptInfo *rel, Oid relid, List *clauses)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(context);
	List		 *conditions = NIL;
	Bitmapset	 *sampled = NULL;
	List		 *infos = NIL;
	CsCompiler	  compiler;
	Tally		  tally = {0};
	Selectivity	  assumed;
	ListCell	 *cell;

	cs_compiler_init(&compiler, NULL);
	foreach(cell, clauses)
	{
		CsCondition *condition =
			cs_condition_compile(&compiler, lfirst_node(RestrictInfo, cell)->clause);

		if (condition == NULL)
			continue;
		conditions = lappend(conditions, condition);
		sampled = bms_add_member(sampled, foreach_current_index(cell));
	}
	if (conditions != NIL)
		tally = sample(relid, count_passing, conditions);
	MemoryContextSwitchTo(caller_context);
	foreach(cell, clauses)
		if (bms_is_member(foreach_current_index(cell), sampled))
			infos = lappend(infos, lfirst(cell));
	MemoryContextDelete(context);

	assumed = clauselist_selectivity(root, infos, (int) rel->relid, JOIN_INNER, NULL);
	if (tally.nrows == 0 || assumed <= 0)
		return 1;
	return tally.nfound > 0 ? tally.nfound / tally.nrows / assumed :
							  Min(0.5 / tally.nrows / assumed, 1);
}

static void
set_rows(RelOptInfo *rel, double nrows)
{
	ListCell *cell;

	foreach(cell, list_concat_copy(rel->pathlist, rel->partial_pathlist))
		((Path *) lfirst(cell))->rows =
			clamp_row_est(((Path *) lfirst(cell))->rows * nrows / rel->rows);
	rel->rows = clamp_row_est(nrows);
}

/* The members have been corrected, and the paths over them add up theirs. */
static void
add_up_members(PlannerInfo *root, RelOptInfo *rel)
{
	double	  nrows = 0;
	ListCell *cell;

	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *member = lfirst(cell);

		if (member->parent_relid == rel->relid &&
			root->simple_rel_array[member->child_relid] != NULL)
			nrows += root->simple_rel_array[member->child_relid]->rows;
	}
	rel->rows = clamp_row_est(nrows);
}

static bool
needs_estimate(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Relation table;
	double	 nrows = 0;

	if (bms_membership(root->all_baserels) == BMS_MULTIPLE)
		return true;
	table = table_open(relid, NoLock);
	if (rel->tuples >= MIN_PARALLEL_NROWS && rel->consider_parallel && cs_am_is_columnstore(table))
	{
		CsOptions options = *cs_options_of(table);

		nrows = rel->tuples * cs_lookup_share(root, rel, &options, rel->baserestrictinfo) *
				cs_lookup_indexed_share(root, rel, table);
	}
	table_close(table, NoLock);
	return nrows >= MIN_PARALLEL_NROWS;
}

/* A sample would tell of rows that a policy hides.  Statistics that the user has asked for go first. */
static void
estimate_table(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	List	 *clauses = NIL;
	double	  factor;
	ListCell *cell;

	if (root->qual_security_level > 0 || rel->statlist != NIL)
		return;
	foreach(cell, rel->baserestrictinfo)
	{
		Node *clause = (Node *) lfirst_node(RestrictInfo, cell)->clause;

		if (has_path(clause, NULL) && cs_expr_is_supported(clause) &&
			!has_computed_value(clause, NULL))
			clauses = lappend(clauses, lfirst(cell));
	}
	if (clauses == NIL || !needs_estimate(root, rel, rte->relid))
		return;
	if (rte->inh)
		add_up_members(root, rel);
	else if ((factor = correction(root, rel, rte->relid, clauses)) != 1)
		set_rows(rel, Min(rel->rows * factor, rel->tuples));
}

static void
count_elements(void *argument, CsPlace *place, Tally *tally)
{
	ArrayPath *path = argument;
	int		   chunk = CS_CHUNK_OF_ATTNO(path->column->varattno);

	if (!cs_place_has_column(place, chunk) ||
		(chunk = cs_routes_chunk(path->routes, place->tablet, chunk)) == CS_NO_CHUNK ||
		(chunk = cs_nested_child(place->tablet, chunk, CS_BRANCH_ELEMENTS)) == CS_NO_CHUNK)
		return;
	tally->nrows += cs_tablet_nrows(place->tablet);
	tally->nfound += cs_nested_nrows(place->tablet, chunk);
}

/* The same column of the largest table below a parent, or NULL if it is of no table. */
static Var *
stored_column(PlannerInfo *root, Var *column)
{
	Var		 *largest = NULL;
	double	  most_tuples = -1;
	ListCell *cell;

	if (column == NULL || !IsA(column, Var) || column->varlevelsup > 0 || column->varattno <= 0)
		return NULL;
	if (!planner_rt_fetch(column->varno, root)->inh)
		return planner_rt_fetch(column->varno, root)->rtekind == RTE_RELATION ? column : NULL;
	foreach(cell, root->append_rel_list)
	{
		AppendRelInfo *member = lfirst(cell);
		RelOptInfo	  *child = root->simple_rel_array[member->child_relid];

		if ((int) member->parent_relid != column->varno || child == NULL ||
			child->tuples <= most_tuples)
			continue;
		most_tuples = child->tuples;
		largest = list_nth(member->translated_vars, column->varattno - 1);
	}
	return stored_column(root, largest);
}

double
cs_estimate_elements(PlannerInfo *root, Node *call)
{
	Expr	  *array = cs_reading_subject((Node *) cs_unnested_array(call));
	Tally	   tally = {0};
	ArrayPath  path;
	CsCompiler compiler;

	if (array != NULL && !has_computed_value((Node *) array, NULL))
	{
		cs_compiler_init(&compiler, NULL);
		path.routes = cs_routes_to(&compiler, array, &path.column);
		if ((path.column = stored_column(root, path.column)) != NULL)
			tally =
				sample(planner_rt_fetch(path.column->varno, root)->relid, count_elements, &path);
	}
	return tally.nrows > 0 ? tally.nfound / tally.nrows : expression_returns_set_rows(root, call);
}

void
cs_estimate_nested_rows(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	Node *call = rte->rtekind == RTE_FUNCTION && list_length(rte->functions) == 1 ?
					 linitial_node(RangeTblFunction, rte->functions)->funcexpr :
					 NULL;

	if (IS_DUMMY_REL(rel))
		return;
	if (rte->rtekind == RTE_RELATION)
		estimate_table(root, rel, rte);
	else if (call != NULL && rel->lateral_relids != NULL && cs_unnested_array(call) != NULL)
		set_rows(rel, rel->rows * cs_estimate_elements(root, call) / Max(rel->tuples, 1));
}
