/*
 * subquery.c
 *		Rewrite NOT IN as an anti join, and a correlated aggregate as a join with a
 *		grouped subquery.
 *
 * The second computes groups that no outer row asks for.  So it is done only where
 * that cannot raise an error, and where no index or sort key makes each lookup cheap.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "am/am.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "planner/harmless.h"
#include "planner/subquery.h"
#include "rewrite/rewriteManip.h"
#include "shims.h"
#include "storage/options.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* NOT IN becomes three copies of its subquery, which may have such copies in it already. */
#define MAX_COPIED_NQUERIES 32

/* A partitioned table is judged by one of its partitions.  NULL unless that is a columnstore table. */
static Relation
open_columnstore(const RangeTblEntry *rte)
{
	Oid		 relid = rte->relid;
	Relation table;

	if (rte->rtekind != RTE_RELATION)
		return NULL;
	while (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
	{
		List *children = find_inheritance_children(relid, NoLock);

		if (children == NIL)
			return NULL;
		relid = llast_oid(children);
	}
	table = try_table_open(relid, relid == rte->relid ? NoLock : AccessShareLock);
	if (table == NULL || cs_am_is_columnstore(table))
		return table;
	table_close(table, NoLock);
	return NULL;
}

static bool
reads_columnstore(Node *node, void *unused)
{
	Relation table;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, reads_columnstore, NULL, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, reads_columnstore, NULL);
	if ((table = open_columnstore((RangeTblEntry *) node)) != NULL)
		table_close(table, NoLock);
	return table != NULL;
}

static RangeTblRef *
add_subquery(Query *parent, Query *subquery)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);
	RangeTblRef	  *ref = makeNode(RangeTblRef);
	List		  *names = NIL;
	ListCell	  *cell;

	foreach(cell, subquery->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			names = lappend(names, makeString(psprintf("column%d", list_length(names) + 1)));
	rte->rtekind = RTE_SUBQUERY;
	rte->subquery = subquery;
	rte->eref = makeAlias("subquery", names);
	parent->rtable = lappend(parent->rtable, rte);
	ref->rtindex = list_length(parent->rtable);
	return ref;
}

static Node *
replace_sublink_param(Node *node, Query *subquery)
{
	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK)
		return (Node *) makeVarFromTargetEntry(1, linitial(subquery->targetList));
	return expression_tree_mutator(node, replace_sublink_param, subquery);
}

/* NOT EXISTS (SELECT FROM (subquery) WHERE condition) */
static Expr *
make_not_exists(const Query *subquery, void *condition)
{
	Query	*inner = copyObject(unconstify(Query *, subquery));
	Query	*outer = makeNode(Query);
	SubLink *link = makeNode(SubLink);

	IncrementVarSublevelsUp((Node *) inner, 1, 1);
	outer->commandType = CMD_SELECT;
	outer->jointree = makeFromExpr(list_make1(add_subquery(outer, inner)), condition);
	link->subLinkType = EXISTS_SUBLINK;
	link->subselect = (Node *) outer;
	link->location = -1;
	return make_notclause((Expr *) link);
}

static Expr *
make_null_test(void *arg)
{
	NullTest *test = makeNode(NullTest);

	test->arg = copyObject(arg);
	test->nulltesttype = IS_NULL;
	test->location = -1;
	return (Expr *) test;
}

static bool
is_hashable_equality(Node *node)
{
	OpExpr *op = (OpExpr *) node;

	return node != NULL && IsA(node, OpExpr) && list_length(op->args) == 2 &&
		   op_hashjoinable(op->opno, exprType(linitial(op->args))) && op_strict(op->opno);
}

/* Counts down, and stops at zero. */
static bool
has_more_queries(Node *node, void *nqueries)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, has_more_queries, nqueries);
	return --*(int *) nqueries < 0 ||
		   query_tree_walker((Query *) node, has_more_queries, nqueries, 0);
}

/*
 * x NOT IN (s) holds if no value of s equals x, and besides s is empty if x is null, or
 * else has no null.  Returns those conditions, or the condition itself.
 */
static List *
rewrite_not_in(Query *query, Node *condition)
{
	SubLink	 *link = is_notclause(condition) ? (SubLink *) get_notclausearg(condition) : NULL;
	Query	 *subquery;
	OpExpr	 *test;
	CaseExpr *nulls;
	CaseWhen *when;

	if (link == NULL || !IsA(link, SubLink) || link->subLinkType != ANY_SUBLINK ||
		!is_hashable_equality(link->testexpr))
		return list_make1(condition);
	subquery = castNode(Query, link->subselect);
	test = copyObject((OpExpr *) link->testexpr);
	if (contain_vars_of_level((Node *) subquery, 1) ||
		!contain_vars_of_level(linitial(test->args), 0) || checkExprHasSubLink((Node *) test) ||
		subquery->hasForUpdate || subquery->limitCount != NULL || subquery->limitOffset != NULL ||
		subquery->hasDistinctOn || subquery->hasWindowFuncs ||
		has_more_queries((Node *) subquery, &(int){MAX_COPIED_NQUERIES}) ||
		contain_volatile_functions((Node *) link) || !reads_columnstore((Node *) query, NULL))
		return list_make1(condition);

	lsecond(test->args) = replace_sublink_param(lsecond(test->args), subquery);
	when = makeNode(CaseWhen);
	when->expr = make_null_test(linitial(test->args));
	when->result = make_not_exists(subquery, NULL);
	nulls = makeNode(CaseExpr);
	nulls->casetype = BOOLOID;
	nulls->args = list_make1(when);
	nulls->defresult = make_not_exists(subquery, make_null_test(lsecond(test->args)));
	IncrementVarSublevelsUp(linitial(test->args), 1, 0);
	return list_make2(make_not_exists(subquery, test), nulls);
}

/* Would each run of the subquery have to scan a columnstore table for this column? */
static bool
lacks_lookup(Query *subquery, Node *key)
{
	Var			  *column = (Var *) strip_implicit_coercions(key);
	RangeTblEntry *rte =
		IsA(column, Var) && column->varattno > 0 ? rt_fetch(column->varno, subquery->rtable) : NULL;
	Relation   table = rte != NULL ? open_columnstore(rte) : NULL;
	AttrNumber attno;
	bool	   lacks;
	ListCell  *cell;

	if (table == NULL)
		return rte == NULL && reads_columnstore((Node *) subquery, NULL);
	attno = get_attnum(RelationGetRelid(table), get_attname(rte->relid, column->varattno, false));
	lacks = cs_options_of(table)->nsort_columns == 0 ||
			cs_options_of(table)->sort_columns[0].attno != attno;
	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		lacks &= index->rd_index->indkey.values[0] != attno;
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return lacks;
}

/* Such a column stands for an expression, which may fail. */
static bool
has_virtual_column(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool	 found = false;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
		found |=
			TupleDescAttr(RelationGetDescr(table), i)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
	table_close(table, NoLock);
	return found;
}

static bool
is_plain_aggregate(Query *subquery)
{
	ListCell *cell;

	foreach(cell, subquery->rtable)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->rtekind != RTE_JOIN &&
			(rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_FOREIGN_TABLE ||
			 rte->tablesample != NULL || has_virtual_column(rte->relid) ||
			 cs_may_fail((Node *) rte->securityQuals)))
			return false;
	}
	return subquery->hasAggs && list_length(subquery->targetList) == 1 &&
		   subquery->groupClause == NIL && subquery->groupingSets == NIL &&
		   subquery->havingQual == NULL && subquery->limitCount == NULL &&
		   subquery->limitOffset == NULL && subquery->distinctClause == NIL &&
		   subquery->sortClause == NIL && subquery->cteList == NIL && !subquery->hasWindowFuncs &&
		   !subquery->hasTargetSRFs && !subquery->hasSubLinks &&
		   !contain_volatile_functions((Node *) subquery);
}

typedef struct Decorrelation
{
	Query *grouped; /* a copy of the subquery, being changed */
	int	   rtindex; /* that it will have */
	List  *join_clauses;
	bool   has_failed;
} Decorrelation;

/* Make an expression an output of the grouped subquery, and refer to it from outside. */
static Var *
add_output(Decorrelation *work, void *expr, Index sortgroupref)
{
	TargetEntry *entry = makeTargetEntry(
		expr, (AttrNumber) (list_length(work->grouped->targetList) + 1), NULL, false);

	entry->ressortgroupref = sortgroupref;
	work->has_failed |= cs_may_fail(expr);
	work->grouped->targetList = lappend(work->grouped->targetList, entry);
	return makeVarFromTargetEntry(work->rtindex, entry);
}

/* Of no rows, a count is 0 and the others are null. */
static Node *
move_aggregates(Node *node, Decorrelation *work)
{
	CoalesceExpr *or_zero;

	if (node != NULL && (IsA(node, Var) || IsA(node, GroupingFunc)))
		work->has_failed = true;
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, move_aggregates, work);
	if (strcmp(get_func_name(((Aggref *) node)->aggfnoid), "count") != 0)
		return (Node *) add_output(work, node, 0);
	or_zero = makeNode(CoalesceExpr);
	or_zero->coalescetype = INT8OID;
	or_zero->args =
		list_make2(add_output(work, node, 0), makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
														Int64GetDatum(0), false, true));
	return (Node *) or_zero;
}

/* Turn a condition that equates one of the subquery's expressions with an outer one into a key. */
static bool
move_correlation(Decorrelation *work, Node *condition)
{
	OpExpr			*op = (OpExpr *) condition;
	SortGroupClause *clause;
	int				 side;
	Node			*key;

	if (!is_hashable_equality(condition) || !contain_vars_of_level(condition, 1))
		return false;
	side = contain_vars_of_level(linitial(op->args), 1);
	key = list_nth(op->args, side);
	if (contain_vars_of_level(key, 1) || contain_vars_of_level(list_nth(op->args, !side), 0) ||
		contain_aggs_of_level(condition, 1) || exprCollation(key) != op->inputcollid)
		return false;
	clause = makeNode(SortGroupClause);
	get_sort_group_operators(exprType(key), false, false, false, &clause->sortop, &clause->eqop,
							 NULL, &clause->hashable);
	if (!OidIsValid(clause->eqop) || !OidIsValid(clause->sortop) ||
		!equality_ops_are_compatible(clause->eqop, op->opno))
		return false;
	clause->tleSortGroupRef = list_length(work->grouped->groupClause) + 1;
	work->grouped->groupClause = lappend(work->grouped->groupClause, clause);
	IncrementVarSublevelsUp(list_nth(op->args, !side), -1, 1);
	work->has_failed |= !lacks_lookup(work->grouped, key) || cs_may_fail(list_nth(op->args, !side));
	lfirst(list_nth_cell(op->args, side)) = add_output(work, key, clause->tleSortGroupRef);
	work->join_clauses = lappend(work->join_clauses, op);
	return true;
}

/* Join all of FROM to a subquery.  The join's entry is the last of the range table. */
static void
add_left_join(Query *query, RangeTblRef *right, List *clauses)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);
	JoinExpr	  *join = makeNode(JoinExpr);

	rte->rtekind = RTE_JOIN;
	rte->jointype = join->jointype = JOIN_LEFT;
	rte->eref = makeAlias("unnamed_join", NIL);
	query->rtable = lappend(query->rtable, rte);
	join->rtindex = list_length(query->rtable);
	join->larg = (Node *) makeFromExpr(query->jointree->fromlist, NULL);
	join->rarg = (Node *) right;
	join->quals = (Node *) make_ands_explicit(clauses);
	query->jointree->fromlist = list_make1(join);
}

/* The expression that takes a scalar subquery's place, after a join has been added for it; or NULL. */
static Node *
decorrelate(Query *query, Query *subquery)
{
	Decorrelation work = {copyObject(subquery), list_length(query->rtable) + 1};
	Node		 *result = (Node *) linitial_node(TargetEntry, work.grouped->targetList)->expr;
	List		 *conditions = NIL;
	ListCell	 *cell;

	work.grouped->targetList = NIL;
	foreach(cell, make_ands_implicit((Expr *) work.grouped->jointree->quals))
		if (!move_correlation(&work, lfirst(cell)))
			conditions = lappend(conditions, lfirst(cell));
	work.grouped->jointree->quals =
		conditions != NIL ? (Node *) make_ands_explicit(conditions) : NULL;
	result = move_aggregates(result, &work);
	if (work.has_failed || work.join_clauses == NIL ||
		contain_vars_of_level((Node *) work.grouped, 1) ||
		cs_may_fail((Node *) work.grouped->jointree))
		return NULL;

	add_left_join(query, add_subquery(query, work.grouped), work.join_clauses);
	return add_nulling_relids(result, bms_make_singleton(work.rtindex),
							  bms_make_singleton(list_length(query->rtable)));
}

static Node *
replace_scalar_subqueries(Node *node, Query *query)
{
	SubLink *link = (SubLink *) node;
	Node	*result;

	if (node == NULL || !IsA(node, SubLink))
		return expression_tree_mutator(node, replace_scalar_subqueries, query);
	if (link->subLinkType != EXPR_SUBLINK ||
		!is_plain_aggregate(castNode(Query, link->subselect)) ||
		(result = decorrelate(query, (Query *) link->subselect)) == NULL)
		return node;
	return result;
}

static void
rewrite_query(Query *query)
{
	List	 *conditions = NIL;
	ListCell *cell;

	foreach(cell, make_ands_implicit((Expr *) query->jointree->quals))
		conditions = list_concat(conditions, rewrite_not_in(query, lfirst(cell)));
	if (conditions != NIL)
		query->jointree->quals = (Node *) make_ands_explicit(conditions);

	/* Under a LIMIT only a few of them may ever run. */
	if (query->limitCount == NULL || query->sortClause != NIL || query->hasAggs)
		query->jointree->quals = replace_scalar_subqueries(query->jointree->quals, query);
	if (query->limitCount == NULL && !query->hasAggs && query->groupClause == NIL &&
		query->groupingSets == NIL && query->havingQual == NULL)
		query->targetList = (List *) replace_scalar_subqueries((Node *) query->targetList, query);
}

static bool
is_plain_scan(const Query *query)
{
	List *from = query->jointree->fromlist;

	return !query->hasAggs && query->groupClause == NIL && query->distinctClause == NIL &&
		   (from == NIL || (list_length(from) == 1 && IsA(linitial(from), RangeTblRef)));
}

static bool
visit_queries(Node *node, void *is_cursor)
{
	Query *query = (Query *) node;
	bool   may_be_followed;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_queries, is_cursor);

	/* WHERE CURRENT OF can follow a cursor's scan, but not a join. */
	may_be_followed = *(bool *) is_cursor && query->jointree != NULL && is_plain_scan(query);
	query_tree_walker(query, visit_queries, &may_be_followed, 0);

	/* The recheck of a row that has changed meanwhile runs a subquery again, but not a join. */
	if (query->hasSubLinks && query->commandType == CMD_SELECT && query->rowMarks == NIL &&
		query->jointree->fromlist != NIL && !may_be_followed)
		rewrite_query(query);
	return false;
}

void
cs_subqueries_to_joins(Query *query, bool is_cursor)
{
	visit_queries((Node *) query, &is_cursor);
}
