/*
 * indexed.c
 *		Take the expressions of the option "inverted" apart into columns and keys.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "storage/definition.h"
#include "storage/indexed.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

static Node *
strip_relabeling(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

/* Append the keys that a constant text or text[] holds.  False for anything else. */
static bool
add_keys(Node *node, List **keys)
{
	const Const *constant = (Const *) strip_relabeling(node);
	Datum		*elements;
	bool		*isnull;
	int			 nelements;

	if (!IsA(constant, Const) || constant->constisnull)
		return false;
	if (constant->consttype == TEXTOID)
		*keys = lappend(*keys, TextDatumGetCString(constant->constvalue));
	if (constant->consttype != TEXTARRAYOID)
		return constant->consttype == TEXTOID;
	deconstruct_array(DatumGetArrayTypeP(constant->constvalue), TEXTOID, -1, false, TYPALIGN_INT,
					  &elements, &isnull, &nelements);
	for (int i = 0; i < nelements; i++)
	{
		if (isnull[i])
			return false;
		*keys = lappend(*keys, TextDatumGetCString(elements[i]));
	}
	return true;
}

static bool
is_step(Oid function)
{
	return function == F_JSONB_OBJECT_FIELD || function == F_JSONB_OBJECT_FIELD_TEXT ||
		   function == F_JSONB_EXTRACT_PATH || function == F_JSONB_EXTRACT_PATH_TEXT;
}

/* The column that a path starts from, or zero if the expression is no path. */
static AttrNumber
follow_path(Node *node, List **keys)
{
	const OpExpr		  *step;
	const SubscriptingRef *subscripts;
	AttrNumber			   attno;
	ListCell			  *cell;

	node = strip_relabeling(node);
	if (IsA(node, Var))
		return ((Var *) node)->varattno;
	step = (OpExpr *) node;
	if (IsA(node, OpExpr) && is_step(step->opfuncid))
	{
		attno = follow_path(linitial(step->args), keys);
		return add_keys(lsecond(step->args), keys) ? attno : 0;
	}
	subscripts = (SubscriptingRef *) node;
	if (!IsA(node, SubscriptingRef) || subscripts->refcontainertype != JSONBOID)
		return 0;
	attno = follow_path((Node *) subscripts->refexpr, keys);
	foreach(cell, subscripts->refupperindexpr)
		if (!add_keys(lfirst(cell), keys))
			return 0;
	return attno;
}

void
cs_indexed_check(Relation rel, const Query *query)
{
	ListCell *cell;

	foreach(cell, query->targetList)
	{
		Node *node = (Node *) lfirst_node(TargetEntry, cell)->expr;
		List *keys = NIL;

		if (follow_path(node, &keys) <= 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"inverted\" takes only columns, and paths in jsonb columns"),
					errhint("A path has constant keys, as in payload->'user'->>'country'."));
		if (list_length(keys) > CS_MAX_NEST_DEPTH)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("an indexed path cannot have more than %d keys", CS_MAX_NEST_DEPTH));
	}
}

static CsIndexPath
make_path(const List *keys)
{
	const char **array = palloc(list_length(keys) * sizeof(char *));

	for (int i = 0; i < list_length(keys); i++)
		array[i] = pstrdup(list_nth(keys, i));
	return (CsIndexPath){list_length(keys), array};
}

int
cs_indexed_paths(Relation rel, AttrNumber attno, const CsIndexPath **paths)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore paths", ALLOCSET_SMALL_SIZES);
	MemoryContext		caller = MemoryContextSwitchTo(scratch);
	const CsDefinition *definition = cs_definition_of(rel, CS_TEXT_INVERTED);
	List			   *found = NIL;
	CsIndexPath		   *result;
	int					npaths;
	ListCell		   *cell;

	foreach(cell, definition && definition->query ? definition->query->targetList : NIL)
	{
		List *keys = NIL;

		if (follow_path((Node *) lfirst_node(TargetEntry, cell)->expr, &keys) == attno)
			found = lappend(found, keys);
	}
	MemoryContextSwitchTo(caller);
	npaths = list_length(found);
	*paths = result = npaths > 0 ? palloc(npaths * sizeof(CsIndexPath)) : NULL;
	for (int i = 0; i < npaths; i++)
		result[i] = make_path(list_nth(found, i));
	MemoryContextDelete(scratch);
	return npaths;
}
