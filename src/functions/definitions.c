/*
 * definitions.c
 *		Show the options that are stored definitions, in the words that configure() takes.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "functions/target.h"
#include "storage/definition.h"
#include "storage/select.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(columnstore_definition_info);

static Datum
spell_as_array(Relation rel, const Query *query)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell		*cell;

	foreach(cell, query->targetList)
		accumArrayResult(array,
						 CStringGetTextDatum(cs_definition_spell(rel, list_make1(lfirst(cell)))),
						 false, TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

static Datum
spell(Relation rel, const CsDefinition *definition)
{
	switch (definition->kind)
	{
		case CS_TEXT_INVERTED:
			return spell_as_array(rel, definition->query);
		case CS_TEXT_TIME_COLUMN:
		case CS_TEXT_KEEP_LATEST:
			return CStringGetTextDatum(cs_definition_spell(rel, definition->query->targetList));
		case CS_TEXT_COMPACT_QUERY:
			return CStringGetTextDatum(cs_select_print(definition->query, RelationGetDescr(rel)));
		default:
			return cs_definition_value(definition->query);
	}
}

/* One column for each kind, and then the problems of those that cannot be used. */
Datum
columnstore_definition_info(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		   values[CS_TEXT_ROLLUP + 1] = {0};
	bool		   isnull[CS_TEXT_ROLLUP + 1];
	StringInfoData problems;
	Relation	   rel;

	InitMaterializedSRF(fcinfo, 0);
	cs_target_check_inspect(PG_GETARG_OID(0));
	rel = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
	if (rel == NULL)
		return (Datum) 0;
	initStringInfo(&problems);
	for (CsTextKind kind = 0; kind < CS_TEXT_ROLLUP; kind++)
	{
		const CsDefinition *definition = cs_definition_of(rel, kind);

		isnull[kind] = definition == NULL || definition->query == NULL;
		if (!isnull[kind])
			values[kind] = spell(rel, definition);
		else if (definition != NULL)
			appendStringInfo(&problems, "%s%s: %s", problems.len > 0 ? "; " : "",
							 cs_text_kind_name(kind), definition->problem);
	}
	values[CS_TEXT_ROLLUP] = CStringGetTextDatum(problems.data);
	isnull[CS_TEXT_ROLLUP] = problems.len == 0;
	tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
	relation_close(rel, AccessShareLock);
	return (Datum) 0;
}
