/*
 * uses.c
 *		Find every use that a query makes of a table's jsonb columns.
 *
 * The scan leaves out of its documents what no use can tell is missing.  So this must
 * see each expression of the query level, and any doubt counts as a use of the whole.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "exec/expr/question.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "planner/paths.h"
#include "planner/uses.h"
#include "utils/lsyscache.h"

typedef struct Search
{
	int		   relid;
	List	  *uses;
	Bitmapset *wholes; /* column numbers, and zero for the row */
} Search;

static List *
add_join_quals(List *exprs, Node *node)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(node, JoinExpr))
		return add_join_quals(
			add_join_quals(lappend(exprs, ((JoinExpr *) node)->quals), ((JoinExpr *) node)->larg),
			((JoinExpr *) node)->rarg);
	if (!IsA(node, FromExpr))
		return exprs;
	foreach(cell, ((FromExpr *) node)->fromlist)
		exprs = add_join_quals(exprs, lfirst(cell));
	return lappend(exprs, ((FromExpr *) node)->quals);
}

/* In terms of the relation, also if it is a member of another. */
static Node *
all_expressions(PlannerInfo *root, RelOptInfo *rel)
{
	List	 *exprs = add_join_quals(list_make2(root->processed_tlist, root->parse->havingQual),
									 (Node *) root->parse->jointree);
	ListCell *cell;

	for (int relid = 1; relid < root->simple_rel_array_size; relid++)
	{
		RelOptInfo *other = root->simple_rel_array[relid];

		if (other != NULL && other->lateral_vars != NIL)
			exprs = lappend(exprs, other->rtekind == RTE_FUNCTION ?
									   planner_rt_fetch(relid, root)->functions :
									   other->lateral_vars);
	}
	if (rel->top_parent_relids != NULL)
		exprs =
			(List *) adjust_appendrel_attrs_multilevel(root, (Node *) exprs, rel, rel->top_parent);
	foreach(cell, rel->baserestrictinfo)
		exprs = lappend(exprs, lfirst_node(RestrictInfo, cell)->clause);
	foreach(cell, rel->reltarget->exprs)
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno == InvalidAttrNumber)
			exprs = lappend(exprs, lfirst(cell));
	return (Node *) exprs;
}

static bool
find_uses(Node *node, Search *search)
{
	Var *column;

	if (node == NULL)
		return false;
	if ((column = cs_plain_use_of(node)) != NULL && getBaseType(column->vartype) == JSONBOID)
	{
		if (column->varno == search->relid)
			search->uses = list_append_unique(search->uses, cs_without_nulling(node));
		return false;
	}
	if (IsA(node, Var) && ((Var *) node)->varno == search->relid && ((Var *) node)->varattno >= 0)
		search->wholes = bms_add_member(search->wholes, ((Var *) node)->varattno);
	return expression_tree_walker(node, find_uses, search);
}

/* No built-in type is a domain, so the catalog is not asked about those. */
static bool
has_document(Node *node, void *unused)
{
	Var *column = (Var *) node;

	if (node != NULL && IsA(node, RestrictInfo))
		return has_document((Node *) ((RestrictInfo *) node)->clause, NULL);
	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, has_document, NULL);
	return column->vartype == JSONBOID ||
		   (column->vartype >= FirstGenbkiObjectId && getBaseType(column->vartype) == JSONBOID);
}

List *
cs_document_uses(PlannerInfo *root, RelOptInfo *rel, Bitmapset *used)
{
	Search	  search = {(int) rel->relid};
	ListCell *cell;

	if ((root->parse->commandType != CMD_SELECT && root->parse->commandType != CMD_INSERT) ||
		root->rowMarks != NIL ||
		!(has_document((Node *) rel->reltarget->exprs, NULL) ||
		  has_document((Node *) rel->baserestrictinfo, NULL)))
		return NIL;
	find_uses(all_expressions(root, rel), &search);
	foreach(cell, search.uses)
	{
		int attno = cs_plain_use_of(lfirst(cell))->varattno;

		if (bms_is_member(InvalidAttrNumber, search.wholes) ||
			bms_is_member(attno, search.wholes) ||
			!bms_is_member(attno - FirstLowInvalidHeapAttributeNumber, used))
			search.uses = foreach_delete_current(search.uses, cell);
	}
	return search.uses;
}
