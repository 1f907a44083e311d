/*
 * lookup.c
 *		Match clauses to a sort key and to inverted indexes, and cost the fetches of index scans.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "exec/expr/compare.h"
#include "exec/expr/question.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "planner/lookup.h"
#include "planner/paths.h"
#include "shims.h"
#include "storage/definition.h"
#include "storage/indexed.h"
#include "storage/type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

/* Finding a row by its id, and fetching one of its values out of order. */
#define FIND_COST (3 * cpu_tuple_cost)
#define FETCH_COST (2 * cpu_tuple_cost)

static bool
is_column(Node *node, RelOptInfo *rel, AttrNumber attno)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return IsA(node, Var) && ((Var *) node)->varno == (int) rel->relid &&
		   ((Var *) node)->varattno == attno;
}

/* How a clause compares a column with values from elsewhere; CS_NE if in no way that helps. */
static CsRelation
relation_to(PlannerInfo *root, RelOptInfo *rel, AttrNumber attno, Expr *clause)
{
	OpExpr			  *op = (OpExpr *) clause;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) clause;
	CsComparison	   comparison = {CS_GE};
	List			  *args;

	if (IsA(clause, OpExpr) && (get_opcode(op->opno) == F_TEXTLIKE ||
								cs_comparison_of(op->opno, op->inputcollid, &comparison)))
		args = op->args;
	else if (IsA(clause, ScalarArrayOpExpr) && list->useOr &&
			 cs_comparison_of(list->opno, list->inputcollid, &comparison) &&
			 comparison.relation == CS_EQ)
		args = list->args;
	else
		return CS_NE;
	for (int side = 0; side < 2; side++)
	{
		Node *other = list_nth(args, 1 - side);

		if (is_column(list_nth(args, side), rel, attno) &&
			!bms_is_member((int) rel->relid, pull_varnos(root, other)) &&
			!contain_volatile_functions(other))
			return comparison.relation;
	}
	return CS_NE;
}

Selectivity
cs_lookup_share(PlannerInfo *root, RelOptInfo *rel, const CsOptions *options, List *clauses)
{
	List *matched = NIL;
	bool  is_fixed = true;

	for (int column = 0; is_fixed && column < options->nsort_columns; column++)
	{
		ListCell *cell;

		is_fixed = false;
		foreach(cell, clauses)
		{
			CsRelation relation = relation_to(root, rel, options->sort_columns[column].attno,
											  lfirst_node(RestrictInfo, cell)->clause);

			if (relation != CS_NE)
				matched = lappend(matched, lfirst(cell));
			is_fixed |= relation == CS_EQ;
		}
	}
	return clauselist_selectivity(root, matched, (int) rel->relid, JOIN_INNER, NULL);
}

/* Is it a column with an index, or a value in one on the way to an indexed path or below it? */
static bool
is_indexed(Relation table, Node *expr)
{
	List			  *keys = NIL;
	CsReading		   reading;
	const CsIndexPath *paths;
	int				   npaths;

	while (IsA(expr, RelabelType))
		expr = (Node *) ((RelabelType *) expr)->arg;
	for (; cs_reading_of(expr, &reading); expr = (Node *) reading.input)
	{
		Const *key = reading.access == CS_ACCESS_KEY ? linitial(reading.operands) : NULL;

		if (key != NULL && IsA(key, Const) && !key->constisnull)
			keys = lcons(TextDatumGetCString(key->constvalue), keys);
		else
			keys = NIL;
	}
	if (!IsA(expr, Var) || ((Var *) expr)->varattno <= 0)
		return false;
	npaths = cs_indexed_paths(table, ((Var *) expr)->varattno, &paths);
	for (const CsIndexPath *path = paths; path < paths + npaths; path++)
	{
		int ncommon = Min(path->nkeys, list_length(keys));

		while (ncommon > 0 && strcmp(path->keys[ncommon - 1], list_nth(keys, ncommon - 1)) == 0)
			ncommon--;
		if (ncommon == 0)
			return true;
	}
	return false;
}

static bool
is_searched(Relation table, Node *clause)
{
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) clause;
	OpExpr			  *op = (OpExpr *) clause;
	CsQuestion		   question;
	ListCell		  *cell;

	if (is_andclause(clause) || is_orclause(clause))
	{
		foreach(cell, ((BoolExpr *) clause)->args)
			if (is_searched(table, lfirst(cell)) == is_andclause(clause))
				return is_andclause(clause);
		return is_orclause(clause);
	}
	if (cs_question_of(clause, &question))
		return !question.negated && question.function != F_ARRAYCONTAINED &&
			   is_indexed(table, (Node *) question.subject);
	if (IsA(clause, ScalarArrayOpExpr) && list->useOr && get_oprrest(list->opno) == F_EQSEL)
		return !contain_var_clause(lsecond(list->args)) && is_indexed(table, linitial(list->args));
	for (int side = 0; IsA(clause, OpExpr) && side < 2; side++)
		if (get_oprrest(op->opno) == F_EQSEL && list_length(op->args) == 2 &&
			!contain_var_clause(list_nth(op->args, !side)))
			return is_indexed(table, list_nth(op->args, side));
	return false;
}

Selectivity
cs_lookup_indexed_share(PlannerInfo *root, RelOptInfo *rel, Relation table)
{
	List	 *matched = NIL;
	ListCell *cell;

	if (rel->baserestrictinfo == NIL || cs_definition_of(table, CS_TEXT_INVERTED) == NULL)
		return 1;
	foreach(cell, rel->baserestrictinfo)
		if (is_searched(table, (Node *) lfirst_node(RestrictInfo, cell)->clause))
			matched = lappend(matched, lfirst(cell));
	return clauselist_selectivity(root, matched, (int) rel->relid, JOIN_INNER, NULL);
}

static bool
member_is_column(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
				 EquivalenceMember *member, void *attno)
{
	return is_column((Node *) member->em_expr, rel, *(AttrNumber *) attno);
}

List *
cs_lookup_sources(PlannerInfo *root, RelOptInfo *rel, const CsOptions *options)
{
	AttrNumber attno = options->sort_columns[0].attno;
	List	  *clauses = rel->joininfo;
	List	  *sources = NIL;
	ListCell  *cell;

	if (options->nsort_columns == 0)
		return NIL;
	if (rel->has_eclass_joins)
		clauses = list_concat_copy(
			clauses, generate_implied_equalities_for_column(root, rel, member_is_column, &attno,
															rel->lateral_referencers));
	foreach(cell, clauses)
	{
		RestrictInfo *info = lfirst(cell);

		if (join_clause_is_movable_to(info, rel) && restriction_is_securely_promotable(info, rel) &&
			relation_to(root, rel, attno, info->clause) != CS_NE)
			sources =
				lappend(sources, bms_del_member(bms_union(info->clause_relids, rel->lateral_relids),
												(int) rel->relid));
	}
	return sources;
}

static bool
agrees_with_storage(Oid operator, const Var * column)
{
	CsKind		 kind = cs_type_of(column->vartype).kind;
	CsComparison comparison;

	return cs_comparison_of(operator, column->varcollid, &comparison) &&
		   comparison.kind == (kind == CS_KIND_FLOAT4 ? CS_KIND_FLOAT8 : kind);
}

List *
cs_lookup_pathkeys(PlannerInfo *root, RelOptInfo *rel, Oid relid, const CsOptions *options,
				   bool reversed)
{
	List *pathkeys = NIL;

	for (int i = 0; i < options->nsort_columns; i++)
	{
		CsSortColumn sorted = options->sort_columns[i];
		Var *column = makeVar((int) rel->relid, sorted.attno, InvalidOid, -1, InvalidOid, 0);
		TypeCacheEntry *type;
		List		   *found;
		bool			is_fixed;

		get_atttypetypmodcoll(relid, sorted.attno, &column->vartype, &column->vartypmod,
							  &column->varcollid);
		type = lookup_type_cache(column->vartype,
								 TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
		found = build_expression_pathkey(
			root, (Expr *) column, sorted.descending != reversed ? type->gt_opr : type->lt_opr,
			rel->relids, false);
		is_fixed = found != NIL && EC_MUST_BE_REDUNDANT(linitial_node(PathKey, found)->pk_eclass);
		if (found == NIL || !agrees_with_storage(is_fixed ? type->eq_opr : type->lt_opr, column))
			break;
		if (!is_fixed)
			pathkeys = list_append_unique_ptr(pathkeys, linitial(found));
	}
	return truncate_useless_pathkeys(root, rel, pathkeys);
}

static int
compare_costs(const ListCell *a, const ListCell *b)
{
	return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

static void
add_fetch_costs(RelOptInfo *rel, List *paths, int ncolumns)
{
	ListCell *cell;

	foreach(cell, paths)
	{
		Path	   *path = lfirst(cell);
		Selectivity share;
		Cost		ignored;

		if (IsA(path, IndexPath))
			share = ((IndexPath *) path)->indexselectivity;
		else if (IsA(path, BitmapHeapPath))
			cost_bitmap_tree_node(((BitmapHeapPath *) path)->bitmapqual, &ignored, &share);
		else
			continue;
		path->total_cost +=
			share * rel->tuples *
			(FIND_COST + (path->pathtype == T_IndexOnlyScan ? 0 : ncolumns * FETCH_COST)) /
			cs_parallel_divisor(path->parallel_workers);
	}
	list_sort(paths, compare_costs);
}

void
cs_lookup_cost_index_paths(RelOptInfo *rel, Bitmapset *used)
{
	/* A slot decodes every column up to the last that is asked for. */
	int ncolumns = bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used) ?
					   rel->max_attr :
					   Max(bms_prev_member(used, -1) + FirstLowInvalidHeapAttributeNumber, 0);

	add_fetch_costs(rel, rel->pathlist, ncolumns);
	add_fetch_costs(rel, rel->partial_pathlist, ncolumns);
}
