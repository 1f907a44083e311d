/*
 * rollups.c
 *		Add, drop and describe rollups.
 */
#include "postgres.h"

#include "access/relation.h"
#include "compaction/attempt.h"
#include "exec/rollup/rollup.h"
#include "funcapi.h"
#include "functions/target.h"
#include "storage/census.h"
#include "storage/insert.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

/* Each is made for every tablet that is written. */
#define MAX_NROLLUPS 32

/* What the tablets of a table, or of its partitions, have of a rollup. */
typedef struct Tally
{
	const CsDefinition *definition;
	Relation			rel;		 /* that is being counted, */
	uint64				fingerprint; /* and its rollup's */
	int64				ntablets;
	int64				noutcomes[CS_ROLLUP_FAILED + 1];
	int64				nrows;
	int64				nbytes;
} Tally;

static Relation
open_owned(FunctionCallInfo fcinfo, const char *command, char **name)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a table and the name of a rollup must be given"));
	*name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	return cs_target_open_owned(PG_GETARG_OID(0), command);
}

static char *
optional_text(FunctionCallInfo fcinfo, int argno)
{
	return PG_ARGISNULL(argno) ? "" : text_to_cstring(PG_GETARG_TEXT_PP(argno));
}

PG_FUNCTION_INFO_V1(columnstore_add_rollup);
Datum
columnstore_add_rollup(PG_FUNCTION_ARGS)
{
	char		 *name;
	Relation	  rel = open_owned(fcinfo, "columnstore.add_rollup()", &name);
	CsDefinition *existing = cs_definition_named(rel, CS_TEXT_ROLLUP, name);
	char		 *aggregates = optional_text(fcinfo, 3);

	cs_target_check_kind(RelationGetRelid(rel));
	if (*name == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("the name of a rollup must have from 1 to %d bytes", NAMEDATALEN - 1));
	if (existing != NULL && existing->source == RelationGetRelid(rel))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("rollup \"%s\" of table \"%s\" already exists", name,
					   RelationGetRelationName(rel)));
	if (list_length(cs_definitions_of(rel, CS_TEXT_ROLLUP)) >= MAX_NROLLUPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a table can have at most %d rollups", MAX_NROLLUPS));
	cs_definition_store(rel, CS_TEXT_ROLLUP, name,
						cs_definition_compose(optional_text(fcinfo, 2), *aggregates != '\0' ?
																			aggregates :
																			"pg_catalog.count(*)"));
	relation_close(rel, NoLock);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(columnstore_drop_rollup);
Datum
columnstore_drop_rollup(PG_FUNCTION_ARGS)
{
	char		 *name;
	Relation	  rel = open_owned(fcinfo, "columnstore.drop_rollup()", &name);
	bool		  may_be_missing = !PG_ARGISNULL(2) && PG_GETARG_BOOL(2);
	CsDefinition *existing = cs_definition_named(rel, CS_TEXT_ROLLUP, name);

	if (existing != NULL && existing->source != RelationGetRelid(rel))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot drop inherited rollup \"%s\" of table \"%s\"", name,
					   RelationGetRelationName(rel)),
				errhint("Drop it from table \"%s\".", get_rel_name(existing->source)));
	if (!cs_definition_remove(rel, CS_TEXT_ROLLUP, name))
		ereport(may_be_missing ? NOTICE : ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("rollup \"%s\" of table \"%s\" does not exist%s", name,
					   RelationGetRelationName(rel), may_be_missing ? ", skipping" : ""));
	relation_close(rel, NoLock);
	PG_RETURN_VOID();
}

static void
tally_tablets(void *argument)
{
	Tally		 *tally = argument;
	CsTable		 *table = cs_table_get(tally->rel);
	const CsList *directory = &table->lists[CS_LIST_DIRECTORY];

	tally->ntablets += cs_census_take(table).ntablets;
	for (uint32 i = 0; i < directory->chain.nitems; i++)
	{
		CsRollupItem item;

		if (!cs_rollups_find(table, (CsEntry *) directory->items + i, tally->fingerprint, &item))
			continue;
		tally->noutcomes[Min(item.outcome, CS_ROLLUP_FAILED)]++;
		tally->nrows += item.nrows;
		tally->nbytes += (int64) item.nbytes;
	}
}

static void
tally_table(Relation rel, void *argument)
{
	Tally		 *tally = argument;
	CsDefinition *own = cs_definition_named(rel, CS_TEXT_ROLLUP, tally->definition->name);

	if (own == NULL || own->source != tally->definition->source || own->query == NULL)
		return;
	tally->rel = rel;
	tally->fingerprint = cs_rollup_of(own)->fingerprint;
	cs_insert_flush(rel);
	cs_attempt_inspection(tally_tablets, tally);
}

static void
describe(Relation rel, const CsDefinition *definition, ReturnSetInfo *result)
{
	Tally tally = {definition};
	List *keys = definition->query != NULL ? cs_rollup_outputs(definition->query, true) : NIL;
	List *aggregates =
		definition->query != NULL ? cs_rollup_outputs(definition->query, false) : NIL;

	cs_target_visit(definition->source, tally_table, &tally);
	tuplestore_putvalues(
		result->setResult, result->setDesc,
		(Datum[]){CStringGetTextDatum(definition->name),
				  CStringGetTextDatum(cs_definition_spell(rel, keys)),
				  CStringGetTextDatum(cs_definition_spell(rel, aggregates)),
				  Int64GetDatum(tally.ntablets), Int64GetDatum(tally.noutcomes[CS_ROLLUP_STORED]),
				  Int64GetDatum(tally.noutcomes[CS_ROLLUP_TOO_LARGE]),
				  Int64GetDatum(tally.noutcomes[CS_ROLLUP_FAILED]), Int64GetDatum(tally.nrows),
				  Int64GetDatum(tally.nbytes),
				  CStringGetTextDatum(definition->problem != NULL ? definition->problem : "")},
		(bool[]){false, keys == NIL, aggregates == NIL, [9] = definition->problem == NULL});
}

/* Those that are defined on the table itself.  One that has gone meanwhile has none. */
PG_FUNCTION_INFO_V1(columnstore_rollup_info);
Datum
columnstore_rollup_info(PG_FUNCTION_ARGS)
{
	Relation  rel;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	cs_target_check_inspect(PG_GETARG_OID(0));
	rel = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
	if (rel == NULL)
		return (Datum) 0;
	foreach(cell, cs_definitions_of(rel, CS_TEXT_ROLLUP))
		if (((CsDefinition *) lfirst(cell))->source == RelationGetRelid(rel))
			describe(rel, lfirst(cell), (ReturnSetInfo *) fcinfo->resultinfo);
	relation_close(rel, AccessShareLock);
	return (Datum) 0;
}
