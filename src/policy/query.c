/*
 * query.c
 *		Match a query's outputs to a table's columns, and run it over a tuple store.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_proc.h"
#include "compaction/progress.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parsetree.h"
#include "policy/query.h"
#include "shims.h"
#include "storage/age.h"
#include "storage/select.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

static bool
takes_output(Form_pg_attribute column)
{
	return !column->attisdropped && !column->attgenerated;
}

static TargetEntry *
output_for(const List *outputs, Form_pg_attribute column)
{
	ListCell *cell;

	foreach(cell, outputs)
		if (namestrcmp(&column->attname, lfirst_node(TargetEntry, cell)->resname) == 0)
			return lfirst(cell);
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("compact_query has no output for column \"%s\"", NameStr(column->attname)));
}

/* As INSERT would. */
static Expr *
convert(Expr *value, Form_pg_attribute column)
{
	Oid	  type = exprType((Node *) value);
	Node *result =
		coerce_to_target_type(NULL, (Node *) value, type, column->atttypid, column->atttypmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (result == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is of type %s but compact_query gives it type %s",
					   NameStr(column->attname), format_type_be(column->atttypid),
					   format_type_be(type)),
				errhint("The outputs are for the table's columns, in their order."));
	assign_expr_collations(NULL, result);
	return (Expr *) result;
}

/* The table's row, from a row of the query's outputs. */
static List *
make_targets(Relation rel, const Query *query)
{
	List *outputs = cs_select_outputs(query);
	List *targets = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute column = TupleDescAttr(rel->rd_att, i);
		Expr			 *value =
			takes_output(column) ?
							convert((Expr *) makeVarFromTargetEntry(1, output_for(outputs, column)), column) :
							(Expr *) makeNullConst(INT4OID, -1, InvalidOid);

		targets = lappend(targets, makeTargetEntry(value, (AttrNumber) (i + 1), NULL, false));
	}
	return targets;
}

/* With the expressions themselves where newer releases refer to the GROUP BY clause. */
static List *
plain_outputs(const Query *query)
{
	return (List *) flatten_group_exprs(NULL, unconstify(Query *, query),
										(Node *) cs_select_outputs(query));
}

/* These return their own result unchanged, so no run could tell that they go wrong. */
static bool
refuse_means(Node *node, void *unused)
{
	static const char *const means[] = {"avg", "percentile_cont", "percentile_disc", "mode",
										"approx_percentile"};

	if (node == NULL)
		return false;
	for (int i = 0; IsA(node, Aggref) && i < lengthof(means); i++)
		if (strcmp(get_func_name(((Aggref *) node)->aggfnoid), means[i]) == 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("compact_query cannot use %s()", means[i]),
				errdetail("The query is given its own rows again, and would weigh each as one."),
				errhint("Store a sum and a count, or a sketch."));
	return IsA(node, Query) ? query_tree_walker((Query *) node, refuse_means, NULL, 0) :
							  expression_tree_walker(node, refuse_means, NULL);
}

void
cs_query_check(Relation rel, const Query *query)
{
	ListCell *cell;

	if (contain_volatile_functions((Node *) make_targets(rel, query)))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("the outputs of compact_query cannot need a volatile cast"));
	if (cs_select_find_rows(unconstify(Query *, query)) == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("compact_query must read from \"%s\"", CS_SELECT_TABLE));
	foreach(cell, cs_select_outputs(query))
	{
		const Aggref *call = (Aggref *) lfirst_node(TargetEntry, cell)->expr;

		if (IsA(call, Aggref) && call->aggfnoid == F_COUNT_)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("compact_query cannot store count(*)"),
				errdetail("The query is given its own rows again, and would count each as one."),
				errhint("Store 1 in the column of each new row, and use sum() of it."));
	}
	refuse_means((Node *) query, NULL);
}

/* An output that is named for another column was surely meant for that one. */
static void
refuse_misplaced(Relation rel, const TargetEntry *output, const char *name)
{
	if (strcmp(output->resname, name) != 0 && get_attnum(rel->rd_id, output->resname) > 0 &&
		!(IsA(output->expr, Aggref) &&
		  strcmp(output->resname, get_func_name(((Aggref *) output->expr)->aggfnoid)) == 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("output \"%s\" of compact_query is in the place of column \"%s\"",
					   output->resname, name),
				errhint("The outputs are for the table's columns, in their order."));
}

void
cs_query_store(Relation rel, const char *sql)
{
	Bitmapset *used = NULL;
	Query	  *query = cs_select_analyze(sql, RelationGetDescr(rel), &used);
	List	  *outputs = cs_select_outputs(query);
	List	  *names = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
		if (takes_output(TupleDescAttr(rel->rd_att, i)))
		{
			names = lappend(names, makeString(NameStr(TupleDescAttr(rel->rd_att, i)->attname)));
			used = bms_add_member(used, i + 1);
		}
	if (list_length(outputs) != list_length(names))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("compact_query must have one output for each column of table \"%s\"",
					   RelationGetRelationName(rel)),
				errdetail("It has %d, and the table has %d that are not generated.",
						  list_length(outputs), list_length(names)));
	for (int i = 0; i < list_length(names); i++)
		refuse_misplaced(rel, list_nth(outputs, i), strVal(list_nth(names, i)));
	cs_select_name_outputs(query, names);
	cs_definition_store_query(rel, CS_TEXT_COMPACT_QUERY, "", query, used);
}

/* Most stable functions only depend on settings, which are fixed. */
static bool
is_like_clock(Oid function, void *node)
{
	return func_volatile(function) != PROVOLATILE_IMMUTABLE &&
		   (function >= FirstNormalObjectId || !contain_var_clause(node) ||
			strcmp(get_func_name(function), "age") == 0);
}

static bool
may_read_clock(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, may_read_clock, NULL, 0);
	return IsA(node, SQLValueFunction) || check_functions_in_node(node, is_like_clock, node) ||
		   expression_tree_walker(node, may_read_clock, NULL);
}

/* Does it only filter, compute and group the rows? */
static bool
is_simple(const Query *query)
{
	const RangeTblRef *from =
		list_length(query->jointree->fromlist) == 1 ? linitial(query->jointree->fromlist) : NULL;

	return from != NULL && IsA(from, RangeTblRef) &&
		   rt_fetch(from->rtindex, query->rtable)->rtekind == RTE_NAMEDTUPLESTORE &&
		   !query->hasSubLinks && !query->hasWindowFuncs && query->groupingSets == NIL &&
		   query->distinctClause == NIL && query->limitCount == NULL && query->limitOffset == NULL;
}

static bool
is_bucket(const Query *query, const TargetEntry *output, Form_pg_attribute column)
{
	Bitmapset *read = NULL;

	pull_varattnos((Node *) output->expr, 1, &read);
	return cs_age_is_time(column->atttypid) && !expression_returns_set((Node *) output->expr) &&
		   get_sortgroupref_clause_noerr(output->ressortgroupref, query->groupClause) != NULL &&
		   bms_equal(read, bms_make_singleton(column->attnum - FirstLowInvalidHeapAttributeNumber));
}

CsQueryShape
cs_query_shape(Relation rel, const Query *query)
{
	CsQueryShape shape = {CS_REACH_ALL, may_read_clock((Node *) query, NULL)};
	List		*outputs = plain_outputs(query);

	if (!is_simple(query))
		return shape;
	if (!query->hasAggs && query->groupClause == NIL && query->havingQual == NULL)
		shape.reach = CS_REACH_NONE;
	for (int i = 0; i < RelationGetNumberOfAttributes(rel) && shape.reach == CS_REACH_ALL; i++)
	{
		Form_pg_attribute column = TupleDescAttr(rel->rd_att, i);

		if (!takes_output(column) || !is_bucket(query, output_for(outputs, column), column))
			continue;
		shape.reach = CS_REACH_BUCKET;
		shape.attno = column->attnum;
		shape.bucket = convert(output_for(outputs, column)->expr, column);
	}
	return shape;
}

Tuplestorestate *
cs_query_begin_store(void)
{
	return tuplestore_begin_heap(false, false, work_mem);
}

typedef struct Receiver
{
	DestReceiver	 methods;
	ProjectionInfo	*projection;
	Tuplestorestate *result;
} Receiver;

static bool
receive(TupleTableSlot *slot, DestReceiver *self)
{
	const Receiver *receiver = (Receiver *) self;

	cs_progress_check();
	ResetExprContext(receiver->projection->pi_exprContext);
	receiver->projection->pi_exprContext->ecxt_scantuple = slot;
	tuplestore_puttupleslot(receiver->result, ExecProject(receiver->projection));
	return true;
}

static ExecProcNodeMtd scan_store;

static TupleTableSlot *
scan_store_and_yield(PlanState *scan)
{
	static uint32 nrows;

	if (nrows++ % CS_VECTOR_NROWS == 0)
		cs_progress_check();
	return scan_store(scan);
}

static bool
make_scans_yield(PlanState *node, void *unused)
{
	if (IsA(node, NamedTuplestoreScanState) && node->ExecProcNodeReal != scan_store_and_yield)
	{
		scan_store = node->ExecProcNodeReal;
		ExecSetExecProcNode(node, scan_store_and_yield);
	}
	return planstate_tree_walker(node, make_scans_yield, NULL);
}

static PlannedStmt *
plan_for(const Query *stored, int64 nrows)
{
	Query	 *query = copyObject(unconstify(Query *, stored));
	ListCell *cell;

	foreach(cell, cs_select_find_rows(query))
		lfirst_node(RangeTblEntry, cell)->enrtuples = (double) nrows;
	return pg_plan_query(query, "", 0, NULL);
}

Tuplestorestate *
cs_query_run(Relation rel, const CsDefinition *definition, Tuplestorestate *rows)
{
	CsCaller				   caller = cs_age_enter_zone(rel, definition->owner);
	TupleDesc				   descriptor = CreateTupleDescCopy(RelationGetDescr(rel));
	EphemeralNamedRelationData table = {
		{.name = CS_SELECT_TABLE, .tupdesc = descriptor, .enrtype = ENR_NAMED_TUPLESTORE}, rows};
	QueryEnvironment *environment = create_queryEnv();
	Receiver		  receiver = {*None_Receiver, .result = cs_query_begin_store()};
	ExprContext		 *context = CreateStandaloneExprContext();
	QueryDesc		 *query;

	cs_owner_set("jit", "off");
	register_ENR(environment, &table);
	receiver.methods.receiveSlot = receive;
	receiver.projection = ExecBuildProjectionInfo(
		(List *) expression_planner((Expr *) make_targets(rel, definition->query)), context,
		MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual), NULL, NULL);
	query = CreateQueryDesc(plan_for(definition->query, tuplestore_tuple_count(rows)),
							"compact_query", GetActiveSnapshot(), InvalidSnapshot,
							&receiver.methods, NULL, environment, 0);
	ExecutorStart(query, 0);
	make_scans_yield(query->planstate, NULL);
	ExecutorRun(query, ForwardScanDirection, 0);
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	FreeExprContext(context, true);
	cs_owner_leave(caller);
	return receiver.result;
}
