/*
 * harmless.c
 *		The functions and aggregates that raise no error, whatever their input.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "exec/expr/bucket.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "planner/harmless.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool
function_may_fail(Oid function, void *unused)
{
	static const Oid harmless[] = {F_NUMERIC_EQ,  F_NUMERIC_NE,	  F_NUMERIC_LT,		F_NUMERIC_LE,
								   F_NUMERIC_GT,  F_NUMERIC_GE,	  F_NUMERIC_ADD,	F_NUMERIC_SUB,
								   F_NUMERIC_MUL, F_NUMERIC_INT2, F_NUMERIC_INT4,	F_NUMERIC_INT8,
								   F_LOWER_TEXT,  F_UPPER_TEXT,	  F_LENGTH_TEXT,	F_BTRIM_TEXT,
								   F_LEFT,		  F_RIGHT,		  F_NUMERIC_UMINUS, F_ABS_NUMERIC,
								   F_ABS_FLOAT8};

	for (int i = 0; i < lengthof(harmless); i++)
		if (function == harmless[i])
			return false;
	return !get_func_leakproof(function);
}

/* Sums of floats and intervals may overflow. */
static bool
aggregate_is_harmless(const Aggref *aggref)
{
	const char *name = get_func_name(aggref->aggfnoid);
	Oid			type = aggref->aggargtypes != NIL ? linitial_oid(aggref->aggargtypes) : InvalidOid;
	bool is_exact = type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;

	return aggref->aggfnoid < FirstGenbkiObjectId && aggref->agglevelsup == 0 &&
		   aggref->aggkind == AGGKIND_NORMAL && aggref->aggorder == NIL &&
		   (strcmp(name, "count") == 0 || strcmp(name, "min") == 0 || strcmp(name, "max") == 0 ||
			(type == BOOLOID && aggref->aggtype == BOOLOID) ||
			(is_exact && (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0)));
}

/* Some calls are safe by their constant argument: a time's unit, or a divisor. */
static bool
is_safe_by_constant(Node *node)
{
	CsBucket bucket = cs_bucket_of(node);
	OpExpr	*op = (OpExpr *) node;
	Const	*divisor;

	/* The first week or month of all starts too early. */
	if (bucket.grain != CS_GRAIN_NONE)
		return bucket.grain <= CS_GRAIN_DAY;
	if (cs_bucket_of_field(node) != CS_GRAIN_NONE)
		return true;
	if (!IsA(node, OpExpr) || !IsA(llast(op->args), Const))
		return false;
	divisor = llast(op->args);
	switch (get_opcode(op->opno))
	{
		case F_INT4DIV:
		case F_INT4MOD:
		case F_INT24DIV:
		case F_INT84DIV:
			return DatumGetInt32(divisor->constvalue) > 0;
		case F_INT8DIV:
		case F_INT8MOD:
			return DatumGetInt64(divisor->constvalue) > 0;
		default:
			return false;
	}
}

/* Parts without columns fail for any row or for none. */
static bool
may_fail(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Aggref:
			return !aggregate_is_harmless((Aggref *) node) ||
				   expression_tree_walker(node, may_fail, NULL);
		case T_ArrayExpr:
			/* Arrays within it may differ in shape. */
			return (((ArrayExpr *) node)->multidims && contain_vars_of_level(node, 0)) ||
				   expression_tree_walker(node, may_fail, NULL);
		case T_OpExpr:
		case T_FuncExpr:
		case T_ScalarArrayOpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			if (!contain_vars_of_level(node, 0))
				return checkExprHasSubLink(node);
			return (!is_safe_by_constant(node) &&
					check_functions_in_node(node, function_may_fail, NULL)) ||
				   expression_tree_walker(node, may_fail, NULL);
		case T_Var:
		case T_Const:
		case T_Param:
		case T_List:
		case T_TargetEntry:
		case T_SortGroupClause:
		case T_FromExpr:
		case T_JoinExpr:
		case T_RangeTblRef:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_RelabelType:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_SQLValueFunction:
			return expression_tree_walker(node, may_fail, NULL);
		default:
			return true;
	}
}

bool
cs_may_fail(Node *node)
{
	return may_fail(node, NULL);
}
