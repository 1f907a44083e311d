/*
 * ddl.c
 *		Note what a command does to the needs of definitions, and judge it at its end.
 *
 * Only then is it known whether the table went too, and what the columns have
 * become.  An event trigger loads this library before the command starts.
 * Where event triggers are off a definition can break, and is then not used.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "functions/ddl.h"
#include "policy/check.h"
#include "storage/definition.h"
#include "storage/indexed.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(columnstore_load);
PG_FUNCTION_INFO_V1(columnstore_check_ddl);

typedef struct ColumnType
{
	Oid	  typid;
	int32 typmod;
	Oid	  collation;
} ColumnType;

/* Something that happened to an object that a definition may need. */
typedef struct Threat
{
	Oid				 relid;
	CsTextKind		 kind;
	char			*name;
	char			*object;
	bool			 is_drop;
	AttrNumber		 attno; /* if the object is a column */
	ColumnType		 type;	/* that it had */
	SubTransactionId subxact;
} Threat;

static object_access_hook_type previous_hook;
static List					  *threats; /* in TopTransactionContext */
static List *additions;		/* likewise: the addresses of new triggers, columns and partitions */
static bool	 is_in_command; /* some DDL has begun in this transaction */

static const CsDefinition *
find_definition(Oid relid, CsTextKind kind, const char *name)
{
	Relation	  rel = try_relation_open(relid, AccessShareLock);
	CsDefinition *definition = rel != NULL ? cs_definition_named(rel, kind, name) : NULL;

	if (rel != NULL)
		relation_close(rel, AccessShareLock);
	return definition;
}

static ColumnType
type_of(Oid relid, AttrNumber attno)
{
	ColumnType type = {0};

	if (attno > 0)
		get_atttypetypmodcoll(relid, attno, &type.typid, &type.typmod, &type.collation);
	return type;
}

/* The hook is called before its change can be seen. */
static void
add_threat(Oid relid, const CsText *text, const ObjectAddress *object, bool is_drop)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Threat		 *threat = palloc(sizeof(Threat));

	*threat = (Threat){.relid = relid,
					   .kind = text->kind,
					   .name = pstrdup(text->name),
					   .object = getObjectDescription(object, false),
					   .is_drop = is_drop,
					   .attno = (AttrNumber) object->objectSubId,
					   .type = type_of(relid, (AttrNumber) object->objectSubId),
					   .subxact = GetCurrentSubTransactionId()};
	threats = lappend(threats, threat);
	MemoryContextSwitchTo(caller);
}

static void
note_column(const ObjectAddress *column, bool is_drop)
{
	int		  nlabels;
	CsLabel	 *labels = cs_label_read(column->objectId, &nlabels);
	ListCell *cell;

	foreach(cell, column->objectSubId < nlabels ? labels[column->objectSubId].texts : NIL)
		add_threat(column->objectId, lfirst(cell), column, is_drop);
}

/* The types of tables come and go in droves.  An enum may have gone while ALTER TYPE waited. */
static char *
name_of_type(Oid typid)
{
	HeapTuple	 tuple = SearchSysCacheCopy1(TYPEOID, typid);
	Form_pg_type type = HeapTupleIsValid(tuple) ? (Form_pg_type) GETSTRUCT(tuple) : NULL;

	if (type == NULL ||
		(OidIsValid(type->typrelid) && get_rel_relkind(type->typrelid) != RELKIND_COMPOSITE_TYPE))
		return NULL;
	return NameStr(type->typname);
}

/*
 * NULL unless stored SQL could spell it.  A type's array and its relation are dropped
 * before it, and break a definition already, so they go by its name.
 */
static char *
name_of(Oid classid, Oid oid)
{
	switch (classid)
	{
		case ProcedureRelationId:
			return get_func_name(oid);
		case OperatorRelationId:
			return get_opname(oid);
		case CollationRelationId:
			return get_collation_name(oid);
		case NamespaceRelationId:
			return get_namespace_name(oid);
		case TypeRelationId:
			return name_of_type(type_is_array(oid) ? get_element_type(oid) : oid);
		case RelationRelationId:
			return get_rel_relkind(oid) == RELKIND_COMPOSITE_TYPE ? get_rel_name(oid) : NULL;
		default:
			return NULL;
	}
}

/* A definition that is broken already is in nobody's way. */
static void
note_named(const ObjectAddress *object, const char *name, bool is_drop)
{
	char	 *start = pnstrdup(name, strcspn(name, "'\"")); /* a label doubles these */
	ListCell *table;
	ListCell *cell;

	foreach(table, cs_label_tables_with(start))
	{
		Relation rel = try_relation_open(lfirst_oid(table), AccessShareLock);
		int		 nlabels;
		CsLabel *labels = rel != NULL ? cs_label_read(lfirst_oid(table), &nlabels) : NULL;

		foreach(cell, labels != NULL ? labels[0].texts : NIL)
			if (strstr(((CsText *) lfirst(cell))->value, start) != NULL &&
				cs_definition_is_sound(rel, lfirst(cell)))
				add_threat(lfirst_oid(table), lfirst(cell), object, is_drop);
		if (rel != NULL)
			relation_close(rel, AccessShareLock);
	}
}

static void
note_addition(const ObjectAddress *object)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	additions =
		lappend(additions, memcpy(palloc(sizeof(ObjectAddress)), object, sizeof(ObjectAddress)));
	MemoryContextSwitchTo(caller);
}

static void
follow_object(ObjectAccessType access, Oid classid, Oid oid, int subid, void *argument)
{
	ObjectAddress object = {classid, oid, subid};
	const char	 *name;

	if (previous_hook != NULL)
		previous_hook(access, classid, oid, subid, argument);
	if (is_in_command &&
		(access == OAT_POST_CREATE ?
			 classid == TriggerRelationId || (classid == RelationRelationId && subid > 0) :
			 access == OAT_POST_ALTER && classid == InheritsRelationId))
		note_addition(&object);
	if (!is_in_command || (access != OAT_DROP && access != OAT_POST_ALTER))
		return;
	if (classid == RelationRelationId && subid > 0)
		note_column(&object, access == OAT_DROP);
	else if ((name = name_of(classid, oid)) != NULL)
		note_named(&object, name, access == OAT_DROP);
}

static bool
has_harmed(const Threat *threat, const CsDefinition *definition)
{
	ColumnType type = type_of(threat->relid, threat->attno);

	if (threat->attno == 0)
		return definition->query == NULL;
	return threat->is_drop ||
		   (definition->query == NULL && memcmp(&type, &threat->type, sizeof(ColumnType)) != 0);
}

static void
judge(const Threat *threat)
{
	const CsDefinition *definition = find_definition(threat->relid, threat->kind, threat->name);

	if (definition != NULL && has_harmed(threat, definition))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot %s %s because %s of table \"%s\" depends on it",
					   threat->is_drop ? "drop" : "alter", threat->object,
					   cs_text_describe(threat->kind, threat->name), get_rel_name(threat->relid)),
				threat->is_drop ? 0 : errdetail("It would fail with: %s.", definition->problem),
				errhint("Remove it first, with columnstore.%s().",
						threat->kind == CS_TEXT_ROLLUP ? "drop_rollup" : "reset"));
}

static Oid
table_of_trigger(Oid trigger)
{
	Relation  catalog = table_open(TriggerRelationId, AccessShareLock);
	HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger);

	table_close(catalog, AccessShareLock);
	return tuple != NULL ? ((Form_pg_trigger) GETSTRUCT(tuple))->tgrelid : InvalidOid;
}

/* A new column is allowed, because the query cannot be given an output for it before. */
static void
judge_addition(const ObjectAddress *object)
{
	const CsDefinition *query;

	if (object->classId != RelationRelationId)
	{
		cs_check_triggers(object->classId == TriggerRelationId ?
							  table_of_trigger(object->objectId) :
							  object->objectId);
		return;
	}
	query = find_definition(object->objectId, CS_TEXT_COMPACT_QUERY, "");
	if (query != NULL && query->query == NULL && query->source == object->objectId)
		ereport(WARNING, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("option \"compact_query\" of table \"%s\" cannot be used: %s",
					   get_rel_name(object->objectId), query->problem),
				errhint("Set it again with columnstore.configure()."));
}

/* Being called loads the library. */
Datum
columnstore_load(PG_FUNCTION_ARGS)
{
	is_in_command = true;
	PG_RETURN_VOID();
}

Datum
columnstore_check_ddl(PG_FUNCTION_ARGS)
{
	List	 *taken = threats;
	List	 *added = additions;
	ListCell *cell;

	threats = additions = NIL;
	foreach(cell, taken)
		judge(lfirst(cell));
	foreach(cell, added)
		judge_addition(lfirst(cell));
	PG_RETURN_VOID();
}

static void
end_transaction(XactEvent event, void *argument)
{
	threats = additions = NIL;
	is_in_command = false;
}

static void
end_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
				   void *argument)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && threats != NIL &&
		   ((Threat *) llast(threats))->subxact >= subxact)
		threats = list_delete_last(threats);
}

void
cs_ddl_init(void)
{
	previous_hook = object_access_hook;
	object_access_hook = follow_object;
	RegisterXactCallback(end_transaction, NULL);
	RegisterSubXactCallback(end_subtransaction, NULL);
	cs_definition_set_check(CS_TEXT_INVERTED, cs_indexed_check);
	cs_check_init();
}
