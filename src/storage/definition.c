/*
 * definition.c
 *		Keep definitions in labels, and cache them analyzed.
 *
 * The table's label has the text, printed with every name qualified.  The label
 * of each column that it uses says what the text calls that column.  So a rename
 * has nothing to update, and needs neither this library nor an event trigger.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "encoding/hash.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "shims.h"
#include "storage/changed.h"
#include "storage/definition.h"
#include "storage/guard.h"
#include "storage/owner.h"
#include "storage/select.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

typedef struct Cached
{
	Oid			  relid;
	MemoryContext context; /* or NULL if there are none */
	List		 *definitions;
} Cached;

/* One definition on its way from the labels of a level. */
typedef struct Load
{
	Relation	   rel;
	const CsLabel *labels;
	int			   nlabels;
	const char	  *text;
	CsDefinition  *definition;
	MemoryContext  context;
} Load;

/* These kinds are stored as the text of a value. */
static const char *const literal_types[CS_NTEXT_KINDS] = {[CS_TEXT_TTL] = "interval",
														  [CS_TEXT_KEEP_VERSIONS] = "integer",
														  [CS_TEXT_COMPACT_AFTER] = "interval",
														  [CS_TEXT_COLD_AFTER] = "interval",
														  [CS_TEXT_TIME_ZONE] = "text"};

static CsDefinitionCheck checks[CS_NTEXT_KINDS];
static HTAB				*cache;
static uint64			 ninvalidations;

void
cs_definition_set_check(CsTextKind kind, CsDefinitionCheck check)
{
	checks[kind] = check;
}

/* The table's columns as the text calls them.  Those that it does not use look dropped. */
static TupleDesc
bind_columns(const Load *load)
{
	const CsDefinition *definition = load->definition;
	TupleDesc			columns = CreateTupleDescCopy(RelationGetDescr(load->rel));

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		AttrNumber		  attno = get_attnum(definition->source, NameStr(column->attname));
		const char		 *name =
			  attno > 0 && attno < load->nlabels ?
					  cs_label_text(&load->labels[attno], definition->kind, definition->name) :
					  NULL;

		if (name != NULL)
			namestrcpy(&column->attname, name);
		else
			column->attisdropped = true;
		populate_compact_attribute(columns, i);
	}
	return columns;
}

static uint64
hash_definition(const char *text, TupleDesc columns)
{
	StringInfoData bytes;

	initStringInfo(&bytes);
	appendStringInfoString(&bytes, text);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped)
			appendStringInfo(&bytes, "\n%d %s %u %d %s", i, NameStr(column->attname),
							 column->atttypid, column->atttypmod,
							 OidIsValid(column->attcollation) ?
								 generate_collation_name(column->attcollation) :
								 "");
	}
	return cs_hash_slice((CsSlice){bytes.data, bytes.len});
}

/* An output that has the name of a column in the text gets its present name. */
static void
rename_outputs(Query *query, TupleDesc then, TupleDesc now)
{
	List	 *names = NIL;
	ListCell *cell;

	foreach(cell, cs_select_outputs(query))
	{
		char *name = lfirst_node(TargetEntry, cell)->resname;
		int	  i = 0;

		while (i < then->natts && (TupleDescAttr(then, i)->attisdropped ||
								   namestrcmp(&TupleDescAttr(then, i)->attname, name) != 0))
			i++;
		if (i < then->natts)
			name = pstrdup(NameStr(TupleDescAttr(now, i)->attname));
		names = lappend(names, makeString(name));
	}
	cs_select_name_outputs(query, names);
}

/* Tablets hold nulls for them. */
static void
refuse_virtual_columns(Relation rel, const Bitmapset *used)
{
	for (int attno = 0; (attno = bms_next_member(used, attno)) > 0;)
		if (TupleDescAttr(rel->rd_att, attno - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("stored SQL cannot use virtual generated column \"%s\"",
						   NameStr(TupleDescAttr(rel->rd_att, attno - 1)->attname)));
}

static void
analyze(void *argument)
{
	const Load	 *load = argument;
	CsDefinition *definition = load->definition;
	const char	 *type = literal_types[definition->kind];
	MemoryContext outer = MemoryContextSwitchTo(load->context);
	CsCaller	  caller = cs_owner_enter(definition->owner);
	TupleDesc	  columns = bind_columns(load);
	Bitmapset	 *used = NULL;
	Query		 *query = cs_select_analyze(
			   type != NULL ? psprintf("SELECT %s::%s", quote_literal_cstr(load->text), type) : load->text,
		columns, &used);

	refuse_virtual_columns(load->rel, used);
	rename_outputs(query, columns, RelationGetDescr(load->rel));
	if (checks[definition->kind] != NULL)
		checks[definition->kind](load->rel, query);
	definition->hash = hash_definition(load->text, columns);
	definition->query = query;
	cs_owner_leave(caller);
	MemoryContextSwitchTo(outer);
}

/* Is it the definition's own fault, so that trying again would not help? */
static bool
is_lasting(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_TRANSACTION_ROLLBACK &&
		   category != ERRCODE_INSUFFICIENT_RESOURCES &&
		   error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE;
}

/* Parallel mode allows no subtransaction, so there a problem is an error. */
static void
try_to_analyze(Load *load)
{
	ErrorData *error = NULL;

	if (IsInParallelMode())
		analyze(load);
	else
		error = cs_guard_keeping(analyze, load);
	if (error != NULL && !is_lasting(error))
		ReThrowError(error);
	if (error != NULL)
		load->definition->problem = error->message;
}

static Oid
owner_of(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, relid);
	Oid		  owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

static Load
begin_load(Relation rel, Oid level)
{
	Load load = {.rel = rel, .context = CurrentMemoryContext};

	load.labels = cs_label_read(level, &load.nlabels);
	return load;
}

static CsDefinition *
aim_load(Load *load, Oid level, const CsText *text)
{
	load->text = text->value;
	load->definition = palloc(sizeof(CsDefinition));
	*load->definition = (CsDefinition){text->kind, text->name, level, owner_of(level)};
	return load->definition;
}

static int
compare_definitions(const ListCell *a, const ListCell *b)
{
	return strcmp(((CsDefinition *) lfirst(a))->name, ((CsDefinition *) lfirst(b))->name);
}

/* An empty text defines nothing, but hides what ancestors say. */
static List *
load_all(Relation rel)
{
	CsLabel	  decided = {0};
	List	 *definitions = NIL;
	ListCell *level;
	ListCell *cell;

	foreach(level, cs_label_levels(rel))
	{
		Load load = begin_load(rel, lfirst_oid(level));

		foreach(cell, load.labels != NULL ? load.labels[0].texts : NIL)
		{
			const CsText *text = lfirst(cell);

			if (cs_label_text(&decided, text->kind, text->name) != NULL)
				continue;
			cs_label_set_text(&decided, text->kind, text->name, text->value);
			if (*text->value == '\0')
				continue;
			definitions = lappend(definitions, aim_load(&load, lfirst_oid(level), text));
			try_to_analyze(&load);
		}
	}
	list_sort(definitions, compare_definitions);
	return definitions;
}

static List *
copy_definitions(const List *definitions, CsTextKind kind)
{
	List	 *copies = NIL;
	ListCell *cell;

	foreach(cell, definitions)
	{
		const CsDefinition *definition = lfirst(cell);
		CsDefinition	   *copy;

		if (kind != CS_NTEXT_KINDS && definition->kind != kind)
			continue;
		copy = memcpy(palloc(sizeof(CsDefinition)), definition, sizeof(CsDefinition));
		copy->name = pstrdup(copy->name);
		copy->query = copyObject(copy->query);
		copy->problem = copy->problem != NULL ? pstrdup(copy->problem) : NULL;
		copies = lappend(copies, copy);
	}
	return copies;
}

static void
forget(Cached *cached)
{
	if (cached->context != NULL)
		MemoryContextDelete(cached->context);
	hash_search(cache, &cached->relid, HASH_REMOVE, NULL);
}

static void
forget_all(bool if_defined)
{
	HASH_SEQ_STATUS scan;
	Cached		   *cached;

	hash_seq_init(&scan, cache);
	while ((cached = hash_seq_search(&scan)) != NULL)
		if (cached->context != NULL || !if_defined)
			forget(cached);
}

static void
forget_table(Datum unused, Oid relid)
{
	Cached *cached = hash_search(cache, &relid, HASH_FIND, NULL);

	ninvalidations++;
	if (cached != NULL)
		forget(cached);
	else if (!OidIsValid(relid))
		forget_all(false);
}

static void
forget_names(Datum unused, int cacheid, uint32 hash)
{
	ninvalidations++;
	forget_all(true);
}

static void
create_cache(void)
{
	static const int catalogs[] = {PROCOID, TYPEOID, OPEROID, COLLOID, NAMESPACEOID, ENUMOID};

	cache = hash_create("columnstore definitions", 64,
						&(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(Cached)},
						HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(forget_table, 0);
	for (int i = 0; i < lengthof(catalogs); i++)
		CacheRegisterSyscacheCallback(catalogs[i], forget_names, 0);
}

static void
remember(Oid relid, const List *definitions)
{
	Cached fresh = {relid};

	if (definitions != NIL)
	{
		MemoryContext caller = MemoryContextSwitchTo(
			fresh.context = AllocSetContextCreate(CurrentMemoryContext, "columnstore definitions",
												  ALLOCSET_SMALL_SIZES));

		fresh.definitions = copy_definitions(definitions, CS_NTEXT_KINDS);
		MemoryContextSwitchTo(caller);
	}
	*(Cached *) hash_search(cache, &relid, HASH_ENTER, NULL) = fresh;
	if (definitions != NIL)
		MemoryContextSetParent(fresh.context, CacheMemoryContext);
}

/* An answer is not kept if an invalidation was read while it was worked out. */
List *
cs_definitions_of(Relation rel, CsTextKind kind)
{
	uint64		  before = ninvalidations;
	const Cached *cached;
	MemoryContext scratch;
	MemoryContext caller;
	List		 *definitions;

	if (cache == NULL)
		create_cache();
	cached = hash_search(cache, &rel->rd_id, HASH_FIND, NULL);
	if (cached != NULL)
		return copy_definitions(cached->definitions, kind);
	scratch = AllocSetContextCreate(CurrentMemoryContext, "columnstore load definitions",
									ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	definitions = load_all(rel);
	if (ninvalidations == before)
		remember(rel->rd_id, definitions);
	MemoryContextSwitchTo(caller);
	definitions = copy_definitions(definitions, kind);
	MemoryContextDelete(scratch);
	return definitions;
}

CsDefinition *
cs_definition_named(Relation rel, CsTextKind kind, const char *name)
{
	ListCell *cell;

	foreach(cell, cs_definitions_of(rel, kind))
		if (strcmp(((CsDefinition *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

CsDefinition *
cs_definition_of(Relation rel, CsTextKind kind)
{
	return cs_definition_named(rel, kind, "");
}

bool
cs_definition_is_sound(Relation rel, const CsText *text)
{
	Load load = begin_load(rel, rel->rd_id);

	aim_load(&load, rel->rd_id, text);
	return cs_guard_succeeds(analyze, &load);
}

/* A null text removes it.  Returns whether there was one. */
static bool
write_labels(Relation rel, CsTextKind kind, const char *name, const char *text,
			 const Bitmapset *used)
{
	int		 nlabels;
	CsLabel *labels = cs_label_read(rel->rd_id, &nlabels);
	bool	 existed = labels != NULL && cs_label_text(&labels[0], kind, name) != NULL;

	for (int attno = 0; attno <= RelationGetNumberOfAttributes(rel); attno++)
	{
		CsLabel		label = attno < nlabels ? labels[attno] : (CsLabel){0};
		const char *value = attno == 0 ? text : NULL;

		if (attno > 0 && bms_is_member(attno, used))
			value = NameStr(TupleDescAttr(rel->rd_att, attno - 1)->attname);
		if (value == NULL && cs_label_text(&label, kind, name) == NULL)
			continue;
		cs_label_set_text(&label, kind, name, value);
		cs_label_write(rel->rd_id, (AttrNumber) attno, label);
	}
	cs_label_announce(rel->rd_id);
	CommandCounterIncrement();
	cs_changed_note_tree(rel->rd_id);
	return existed;
}

/* What was printed is read back as it will be from now on, by the owner. */
static void
write_and_prove(Relation rel, CsTextKind kind, const char *name, const char *text,
				const Bitmapset *used)
{
	Load load;

	write_labels(rel, kind, name, text, used);
	if (*text == '\0')
		return;
	load = begin_load(rel, rel->rd_id);
	aim_load(&load, rel->rd_id, &(CsText){kind, pstrdup(name), pstrdup(text)});
	analyze(&load);
}

void
cs_definition_store_query(Relation rel, CsTextKind kind, const char *name, const Query *query,
						  const Bitmapset *used)
{
	CsCaller caller;
	char	*text;

	if (checks[kind] != NULL)
		checks[kind](rel, query);
	caller = cs_owner_enter(GetUserId());
	text = cs_select_print(query, RelationGetDescr(rel));
	cs_owner_leave(caller);
	write_and_prove(rel, kind, name, text, used);
}

void
cs_definition_store(Relation rel, CsTextKind kind, const char *name, const char *sql)
{
	Bitmapset *used = NULL;
	Query	  *query;

	if (*sql == '\0' || literal_types[kind] != NULL)
	{
		write_and_prove(rel, kind, name, sql, NULL);
		return;
	}
	query = cs_select_analyze(sql, RelationGetDescr(rel), &used);
	cs_definition_store_query(rel, kind, name, query, used);
}

bool
cs_definition_remove(Relation rel, CsTextKind kind, const char *name)
{
	return write_labels(rel, kind, name, NULL, NULL);
}

char *
cs_definition_compose(const char *keys, const char *aggregates)
{
	int			   nkeys = cs_select_count_expressions(keys);
	int			   naggregates = aggregates != NULL ? cs_select_count_expressions(aggregates) : 0;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT %s\n%s%s\nFROM " CS_SELECT_TABLE, keys,
					 nkeys > 0 && naggregates > 0 ? ", " : "", naggregates > 0 ? aggregates : "");
	for (int i = 1; aggregates != NULL && i <= nkeys; i++)
		appendStringInfo(&sql, "%s %d", i > 1 ? "," : " GROUP BY", i);
	return sql.data;
}

char *
cs_definition_spell(Relation rel, const List *expressions)
{
	List		  *context = deparse_context_for(CS_SELECT_TABLE, rel->rd_id);
	StringInfoData list;
	ListCell	  *cell;

	initStringInfo(&list);
	foreach(cell, expressions)
	{
		Node *node = lfirst(cell);

		if (IsA(node, TargetEntry))
			node = (Node *) ((TargetEntry *) node)->expr;
		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
						 deparse_expression(node, context, false, false));
	}
	return list.data;
}
