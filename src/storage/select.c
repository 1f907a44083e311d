/*
 * select.c
 *		Parse, vet and print the SQL of definitions.
 *
 * The parser takes "rows" for a transition table, so no table is named in the
 * text and its columns can be given any names.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "parser/parsetree.h"
#include "storage/select.h"
#include "utils/lsyscache.h"
#include "utils/queryenvironment.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

typedef struct Vetting
{
	List	  *queries; /* from the innermost out */
	Bitmapset *used;
} Vetting;

/* A position is within our text, not within the client's statement. */
static void
place_error(void *sql)
{
	int position = geterrposition();

	if (position <= 0)
		return;
	errposition(0);
	internalerrposition(position);
	internalerrquery(sql);
}

static RawStmt *
parse(const char *sql)
{
	List	*statements;
	RawStmt *raw;

	if (strlen(sql) > CS_SELECT_MAX_NBYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("stored SQL cannot be longer than %d bytes", CS_SELECT_MAX_NBYTES));
	statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	if (list_length(statements) > 1)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("stored SQL cannot have several statements"));
	raw = statements != NIL ? linitial(statements) : NULL;
	if (raw == NULL || !IsA(raw->stmt, SelectStmt) || ((SelectStmt *) raw->stmt)->intoClause)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("stored SQL must be a plain SELECT"));
	return raw;
}

static void
vet_column(const Var *var, Vetting *vetting)
{
	const Query *query = list_nth(vetting->queries, (int) var->varlevelsup);

	if (rt_fetch(var->varno, query->rtable)->rtekind != RTE_NAMEDTUPLESTORE)
		return;
	if (var->varattno <= 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("stored SQL cannot refer to a whole row"), errhint("Name its columns."));
	vetting->used = bms_add_member(vetting->used, var->varattno);
}

/* Another session would find an object of its own under that name. */
static void
refuse_if_temporary(Oid schema)
{
	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("stored SQL cannot use a temporary function or type"));
}

static void
vet_type(Oid typid)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, typid);

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", typid);
	refuse_if_temporary(((Form_pg_type) GETSTRUCT(tuple))->typnamespace);
	ReleaseSysCache(tuple);
}

static bool
vet_function(Oid function, void *unused)
{
	refuse_if_temporary(get_func_namespace(function));
	if (func_volatile(function) == PROVOLATILE_VOLATILE)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("stored SQL cannot call volatile function %s", get_func_name(function)));
	return false;
}

static bool
vet(Node *node, void *argument)
{
	Vetting *vetting = argument;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		vetting->queries = lcons(node, vetting->queries);
		query_tree_walker((Query *) node, vet, vetting, QTW_EXAMINE_RTES_BEFORE);
		vetting->queries = list_delete_first(vetting->queries);
		return false;
	}
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("stored SQL cannot use table \"%s\"",
					   get_rel_name(((RangeTblEntry *) node)->relid)),
				errhint("It can read only the rows that it is given, as \"%s\".", CS_SELECT_TABLE));
		return false;
	}
	if (IsA(node, Var))
		vet_column((Var *) node, vetting);
	if (IsA(node, Const) || IsA(node, CoerceToDomain) || IsA(node, CoerceViaIO) ||
		IsA(node, RowExpr) || IsA(node, ArrayExpr) || IsA(node, ArrayCoerceExpr))
		vet_type(exprType(node));
	check_functions_in_node(node, vet_function, NULL);
	return expression_tree_walker(node, vet, vetting);
}

Query *
cs_select_analyze(const char *sql, TupleDesc columns, Bitmapset **used)
{
	ErrorContextCallback callback = {error_context_stack, place_error, unconstify(char *, sql)};
	EphemeralNamedRelationData rows = {
		.md = {.name = CS_SELECT_TABLE, .tupdesc = columns, .enrtype = ENR_NAMED_TUPLESTORE}};
	ParseState *state = make_parsestate(NULL);
	Vetting		vetting = {.used = *used};
	Query	   *query;

	state->p_sourcetext = sql;
	state->p_queryEnv = create_queryEnv();
	register_ENR(state->p_queryEnv, &rows);
	error_context_stack = &callback;
	query = transformTopLevelStmt(state, parse(sql));
	error_context_stack = callback.previous;
	free_parsestate(state);
	vet((Node *) query, &vetting);
	*used = vetting.used;
	return query;
}

static bool
find_rows(Node *node, void *found)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, find_rows, found, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, find_rows, found);
	if (((RangeTblEntry *) node)->rtekind == RTE_NAMEDTUPLESTORE)
		*(List **) found = lappend(*(List **) found, node);
	return false;
}

List *
cs_select_find_rows(Query *query)
{
	List *found = NIL;

	find_rows((Node *) query, &found);
	return found;
}

/* PostgreSQL cannot print a transition table, but a reference to a CTE reads the same. */
char *
cs_select_print(const Query *query, TupleDesc columns)
{
	Query	 *copy = copyObject(unconstify(Query *, query));
	ListCell *cell;
	char	 *sql;

	foreach(cell, cs_select_find_rows(copy))
	{
		RangeTblEntry *rows = lfirst(cell);
		int			   naliases = rows->alias != NULL ? list_length(rows->alias->colnames) : 0;

		rows->rtekind = RTE_CTE;
		rows->ctename = CS_SELECT_TABLE;
		for (int i = naliases; i < columns->natts; i++)
			if (*strVal(list_nth(rows->eref->colnames, i)) != '\0')
				lfirst(list_nth_cell(rows->eref->colnames, i)) =
					makeString(NameStr(TupleDescAttr(columns, i)->attname));
	}
	sql = pg_get_querydef(copy, false);
	return sql + strspn(sql, " ");
}

/* The line break ends a comment, and the rest shows whether the text stayed within its place. */
int
cs_select_count_expressions(const char *list)
{
	char				*sql = psprintf("SELECT %s\nFROM " CS_SELECT_TABLE, list);
	ErrorContextCallback callback = {error_context_stack, place_error, sql};
	SelectStmt			*select;
	bool				 is_list;
	ListCell			*cell;

	error_context_stack = &callback;
	select = (SelectStmt *) parse(sql)->stmt;
	error_context_stack = callback.previous;
	is_list = select->op == SETOP_NONE && select->distinctClause == NIL &&
			  list_length(select->fromClause) == 1 && IsA(linitial(select->fromClause), RangeVar) &&
			  ((RangeVar *) linitial(select->fromClause))->location == (int) strlen(list) + 13;
	foreach(cell, select->targetList)
	{
		const Node *value = ((ResTarget *) lfirst(cell))->val;

		is_list &= !(IsA(value, ColumnRef) && IsA(llast(((ColumnRef *) value)->fields), A_Star)) &&
				   !(IsA(value, A_Indirection) &&
					 IsA(llast(((A_Indirection *) value)->indirection), A_Star));
	}
	if (!is_list)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("\"%s\" is not a list of expressions", list));
	return list_length(select->targetList);
}

List *
cs_select_outputs(const Query *query)
{
	List	 *outputs = NIL;
	ListCell *cell;

	foreach(cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			outputs = lappend(outputs, lfirst(cell));
	return outputs;
}

/* A set operation is printed with the names of its first SELECT. */
void
cs_select_name_outputs(Query *query, const List *names)
{
	Node	 *first = query->setOperations;
	List	 *outputs = cs_select_outputs(query);
	ListCell *output;
	ListCell *name;

	forboth(output, outputs, name, names)
		lfirst_node(TargetEntry, output)->resname = strVal(lfirst(name));
	while (first != NULL && IsA(first, SetOperationStmt))
		first = ((SetOperationStmt *) first)->larg;
	if (first != NULL)
		cs_select_name_outputs(
			rt_fetch(castNode(RangeTblRef, first)->rtindex, query->rtable)->subquery, names);
}
