/*
 * rollup.c
 *		Work out the states and the fingerprint of a definition.
 *
 * The fingerprint changes with whatever may change the states or their meaning: the
 * text and its columns, the major release, a function of the user's that is replaced,
 * and the recorded version of a collation.  Tablets' rollups are then ignored until a
 * compaction has remade them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "common/hashfn.h"
#include "exec/rollup/partial.h"
#include "exec/rollup/rollup.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "shims.h"
#include "storage/owner.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

/* Goes up when an aggregate gets other states. */
#define LAYOUT_VERSION 1

static void
mix(uint64 *fingerprint, uint64 value)
{
	*fingerprint = hash_combine64(*fingerprint, value);
}

static bool
mix_function(Oid function, void *fingerprint)
{
	HeapTuple tuple;

	if (function < FirstNormalObjectId)
		return false;
	if ((tuple = SearchSysCache1(PROCOID, function)) != NULL)
	{
		mix(fingerprint, HeapTupleHeaderGetRawXmin(tuple->t_data));
		ReleaseSysCache(tuple);
	}
	if ((tuple = SearchSysCache1(AGGFNOID, function)) != NULL)
	{
		Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);

		mix_function(form->aggtransfn, fingerprint);
		mix_function(form->aggcombinefn, fingerprint);
		mix_function(form->aggserialfn, fingerprint);
		ReleaseSysCache(tuple);
	}
	return false;
}

static void
mix_collation(Oid collation, uint64 *fingerprint)
{
	bool	  is_default = collation == DEFAULT_COLLATION_OID;
	int		  cache = is_default ? DATABASEOID : COLLOID;
	HeapTuple tuple = SearchSysCache1(cache, is_default ? MyDatabaseId : collation);
	bool	  isnull;
	Datum	  version;

	if (tuple == NULL)
		return;
	version = SysCacheGetAttr(
		cache, tuple, is_default ? Anum_pg_database_datcollversion : Anum_pg_collation_collversion,
		&isnull);
	if (!isnull)
		mix(fingerprint, string_hash(TextDatumGetCString(version), NAMEDATALEN));
	ReleaseSysCache(tuple);
}

static bool
mix_dependencies(Node *node, void *fingerprint)
{
	if (node == NULL)
		return false;
	check_functions_in_node(node, mix_function, fingerprint);
	if (OidIsValid(exprInputCollation(node)))
		mix_collation(exprInputCollation(node), fingerprint);
	return expression_tree_walker(node, mix_dependencies, fingerprint);
}

List *
cs_rollup_outputs(const Query *query, bool keys)
{
	List	 *outputs = NIL;
	ListCell *cell;

	foreach(cell, query->targetList)
		if ((foreach_current_index(cell) < list_length(query->groupClause)) == keys)
			outputs = lappend(outputs, lfirst_node(TargetEntry, cell)->expr);
	return (List *) flatten_group_exprs(NULL, unconstify(Query *, query), (Node *) outputs);
}

/* A sum comes with its count, so that the average can be had too. */
static Expr *
add_state(void *argument, Aggref *state)
{
	CsRollup *rollup = argument;

	rollup->states = list_append_unique(rollup->states, state);
	if (cs_partial_is_sum(state))
		add_state(rollup, cs_partial_count(linitial_node(TargetEntry, state->args)->expr,
										   state->aggfilter));
	return (Expr *) makeNullConst(state->aggtype, -1, state->aggcollid);
}

static bool
has_computation(Node *node, void *unused)
{
	if (node == NULL || IsA(node, Var) || IsA(node, Const))
		return false;
	return !(IsA(node, List) || IsA(node, Aggref) || IsA(node, TargetEntry)) ||
		   expression_tree_walker(node, has_computation, NULL);
}

/* That may run the owner's functions, and inline them by the search path. */
static List *
simplify(List *exprs, Oid owner)
{
	CsCaller caller;

	if (!has_computation((Node *) exprs, NULL))
		return exprs;
	caller = cs_owner_enter(owner);
	exprs = (List *) expression_planner((Expr *) exprs);
	cs_owner_leave(caller);
	return exprs;
}

CsRollup *
cs_rollup_of(const CsDefinition *definition)
{
	CsRollup *rollup = palloc(sizeof(CsRollup));
	List	 *keys = cs_rollup_outputs(definition->query, true);
	List	 *outputs = list_concat(list_copy(keys), cs_rollup_outputs(definition->query, false));
	ListCell *cell;

	*rollup = (CsRollup){definition->hash, definition->name, definition->owner};
	mix(&rollup->fingerprint, PG_MAJORVERSION_NUM * 1000 + LAYOUT_VERSION);
	mix_dependencies((Node *) outputs, &rollup->fingerprint);
	outputs = simplify(outputs, definition->owner);
	mix_dependencies((Node *) outputs, &rollup->fingerprint);

	add_state(rollup, cs_partial_count(NULL, NULL));
	foreach(cell, outputs)
	{
		if (foreach_current_index(cell) < list_length(keys))
			rollup->keys = lappend(rollup->keys, lfirst(cell));
		else
			cs_partial_merge(lfirst_node(Aggref, cell), NULL, add_state, rollup);
	}
	return rollup;
}

List *
cs_rollups_of(Relation rel)
{
	List	 *rollups = NIL;
	ListCell *cell;

	foreach(cell, cs_definitions_of(rel, CS_TEXT_ROLLUP))
		if (((CsDefinition *) lfirst(cell))->query != NULL)
			rollups = lappend(rollups, cs_rollup_of(lfirst(cell)));
	return rollups;
}

void
cs_rollup_init(void)
{
	static const CsRollupMaker maker = {cs_rollups_of, cs_rollup_make};

	cs_definition_set_check(CS_TEXT_ROLLUP, cs_rollup_check);
	cs_rollups_set_maker(&maker);
}
