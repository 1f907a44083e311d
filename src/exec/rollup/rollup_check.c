/*
 * rollup_check.c
 *		What a rollup's definition may have.
 *
 * Its text may come from a label that was set by hand, so its shape is checked too.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/expr/bucket.h"
#include "exec/rollup/partial.h"
#include "exec/rollup/rollup.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define MAX_NKEYS 32
#define MAX_NAGGREGATES 256

static void
refuse(Relation rel, Node *expr, int code, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(code),
			errmsg("cannot use %s in a rollup", cs_definition_spell(rel, list_make1(expr))),
			errdetail("%s", detail), hint != NULL ? errhint("%s", hint) : 0);
}

static bool
has_plain_shape(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->targetList)
		if (lfirst_node(TargetEntry, cell)->resjunk ||
			(lfirst_node(TargetEntry, cell)->ressortgroupref != 0) !=
				(foreach_current_index(cell) < list_length(query->groupClause)))
			return false;
	return list_length(query->jointree->fromlist) == 1 &&
		   IsA(linitial(query->jointree->fromlist), RangeTblRef) &&
		   linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_NAMEDTUPLESTORE &&
		   query->jointree->quals == NULL && query->havingQual == NULL &&
		   query->groupingSets == NIL && query->distinctClause == NIL && query->sortClause == NIL &&
		   query->limitCount == NULL && query->limitOffset == NULL && query->cteList == NIL;
}

/* PostgreSQL calls these casts immutable, though extra_float_digits or bytea_output changes them. */
static bool
prints_by_settings(Node *node, void *unused)
{
	if (node != NULL && IsA(node, CoerceViaIO))
	{
		Oid	 type = getBaseType(exprType((Node *) ((CoerceViaIO *) node)->arg));
		char category;
		bool is_preferred;

		get_type_category_preferred(type, &category, &is_preferred);
		if (type == FLOAT4OID || type == FLOAT8OID || type == BYTEAOID ||
			category == TYPCATEGORY_GEOMETRIC)
			return true;
	}
	return expression_tree_walker(node, prints_by_settings, NULL);
}

/* inputs are the parts of expr whose values must not depend on the session. */
static void
check_values(Relation rel, Node *expr, Node *inputs)
{
	if (contain_mutable_functions(inputs) || prints_by_settings(inputs, NULL))
		refuse(
			rel, expr, ERRCODE_INVALID_OBJECT_DEFINITION,
			"Its value depends on settings or on the time.",
			"Use immutable functions. A timestamptz can be truncated by date_trunc(), or cast to date.");
	if (get_typtype(exprType(expr)) == TYPTYPE_PSEUDO)
		refuse(rel, expr, ERRCODE_DATATYPE_MISMATCH, "Values of its type cannot be stored.", NULL);
}

static Expr *
check_state(void *argument, Aggref *state)
{
	ListCell *cell;

	foreach(cell, state->aggargtypes)
		if (get_typlen(lfirst_oid(cell)) < -1)
			return NULL;
	return (Expr *) makeNullConst(state->aggtype, -1, state->aggcollid);
}

static void
check_aggregate(Relation rel, Node *expr)
{
	Aggref *aggref = (Aggref *) expr;

	if (!IsA(expr, Aggref))
		refuse(rel, expr, ERRCODE_GROUPING_ERROR, "It is not a call of an aggregate.",
			   "List the aggregates alone. Queries can compute with their results.");
	check_values(rel, expr, (Node *) list_make2(aggref->args, aggref->aggfilter));
	if (cs_partial_merge(aggref, NULL, check_state, NULL) == NULL)
		refuse(rel, expr, ERRCODE_FEATURE_NOT_SUPPORTED,
			   "Its results for parts of a table cannot be merged.",
			   aggref->aggdistinct != NIL ?
				   "Make its argument a key, or use columnstore.approx_count_distinct()." :
			   aggref->aggdirectargs != NIL ? "Use columnstore.approx_percentile()." :
											  NULL);
}

void
cs_rollup_check(Relation rel, const Query *query)
{
	List	 *keys = cs_rollup_outputs(query, true);
	List	 *aggregates = cs_rollup_outputs(query, false);
	ListCell *cell;

	if (query->hasSubLinks || query->hasWindowFuncs || query->hasTargetSRFs)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use %s in a rollup",
					   query->hasSubLinks	 ? "a subquery" :
					   query->hasWindowFuncs ? "a window function" :
											   "a set-returning function"));
	if (!has_plain_shape(query))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a rollup must be a list of different keys and a list of aggregates"));
	if (list_length(keys) > MAX_NKEYS || list_length(aggregates) > MAX_NAGGREGATES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a rollup can have at most %d keys and %d aggregates", MAX_NKEYS,
					   MAX_NAGGREGATES));
	foreach(cell, keys)
	{
		CsBucket bucket = cs_bucket_of(lfirst(cell));

		check_values(rel, lfirst(cell), bucket.is_zoned ? (Node *) bucket.time : lfirst(cell));
	}
	foreach(cell, aggregates)
	{
		if (list_member(keys, lfirst(cell)))
			refuse(rel, lfirst(cell), ERRCODE_DUPLICATE_COLUMN, "It is listed twice.", NULL);
		check_aggregate(rel, lfirst(cell));
	}

	/* An error in a constant would otherwise come up in the planning of queries. */
	expression_planner((Expr *) list_concat(keys, aggregates));
}
