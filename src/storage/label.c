/*
 * label.c
 *		Read and write options as security labels.
 *
 * PostgreSQL has no storage parameters for table access methods.  Labels stay
 * with their table or column through renames and rewrites, go away with it,
 * and are dumped with it.  One reads like "order_by=2 desc, bloom=on", or with
 * texts "ttl='90 days', rollup 'daily'='SELECT ...'".
 *
 * Only a label's spelling is checked here.  Whatever else DDL has made of the
 * table since, its dump must restore.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_seclabel.h"
#include "commands/seclabel.h"
#include "storage/label.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#define PROVIDER "columnstore"
#define MAX_NCHOICES 9

/* In the order of the numbers in label.h. */
static const struct
{
	const char *name;
	const char *words[MAX_NCHOICES + 1];
} settings[CS_NSETTINGS] = {
	{"order_by", {"none", "1", "1 desc", "2", "2 desc", "3", "3 desc", "4", "4 desc"}},
	{"bloom", {"on", "off", "auto"}},
	{"compression", {"auto", "none", "fast", "zstd"}},
	{"auto_compact", {"on", "off"}}};

static const char *const text_kinds[CS_NTEXT_KINDS] = {
	"inverted",		 "time_column",	  "ttl",		"keep_latest", "keep_versions",
	"compact_query", "compact_after", "cold_after", "time_zone",   "rollup"};

const char *
cs_setting_name(CsSetting setting)
{
	return settings[setting].name;
}

CsSetting
cs_setting_find(const char *name)
{
	CsSetting setting = 0;

	while (setting < CS_NSETTINGS && strcmp(name, settings[setting].name) != 0)
		setting++;
	return setting;
}

const char *
cs_setting_word(CsSetting setting, int choice)
{
	return settings[setting].words[choice - 1];
}

int
cs_setting_choice(CsSetting setting, const char *word)
{
	for (int choice = 1; cs_setting_word(setting, choice) != NULL; choice++)
		if (strcmp(word, cs_setting_word(setting, choice)) == 0)
			return choice;
	return CS_UNSET;
}

const char *
cs_text_kind_name(CsTextKind kind)
{
	return text_kinds[kind];
}

CsTextKind
cs_text_kind_find(const char *name)
{
	CsTextKind kind = 0;

	while (kind < CS_NTEXT_KINDS && strcmp(name, text_kinds[kind]) != 0)
		kind++;
	return kind;
}

char *
cs_text_describe(CsTextKind kind, const char *name)
{
	return *name != '\0' ? psprintf("%s \"%s\"", text_kinds[kind], name) :
						   psprintf("option \"%s\"", text_kinds[kind]);
}

static CsText *
find_text(const CsLabel *label, CsTextKind kind, const char *name)
{
	ListCell *cell;

	foreach(cell, label->texts)
		if (((CsText *) lfirst(cell))->kind == kind &&
			strcmp(((CsText *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

const char *
cs_label_text(const CsLabel *label, CsTextKind kind, const char *name)
{
	const CsText *text = find_text(label, kind, name);

	return text != NULL ? text->value : NULL;
}

void
cs_label_set_text(CsLabel *label, CsTextKind kind, const char *name, const char *value)
{
	CsText *text;

	label->texts = list_delete_ptr(label->texts, find_text(label, kind, name));
	if (value == NULL)
		return;
	text = palloc(sizeof(CsText));
	*text = (CsText){kind, pstrdup(name), pstrdup(value)};
	label->texts = lappend(label->texts, text);
}

/* Each of these moves *next past what it reads. */

static bool
read_char(const char **next, char wanted)
{
	*next += strspn(*next, " ");
	if (**next != wanted)
		return false;
	(*next)++;
	return true;
}

static char *
read_bare(const char **next, const char *stops)
{
	const char *start = *next + strspn(*next, " ");

	*next = start + strcspn(start, stops);
	return pnstrdup(start, *next - start);
}

/* NULL if there is no such string.  A quote inside it is doubled. */
static char *
read_quoted(const char **next)
{
	StringInfoData text;

	if (!read_char(next, '\''))
		return NULL;
	initStringInfo(&text);
	for (; **next != '\'' || *++*next == '\''; ++*next)
	{
		if (**next == '\0')
			return NULL;
		appendStringInfoChar(&text, **next);
	}
	return text.data;
}

static bool
read_item(const char **next, CsLabel *label)
{
	const char *key = read_bare(next, " =,");
	CsSetting	setting = cs_setting_find(key);
	CsTextKind	kind = cs_text_kind_find(key);
	const char *name = kind == CS_TEXT_ROLLUP ? read_quoted(next) : "";
	const char *value;

	if (name == NULL || !read_char(next, '='))
		return false;
	if (setting < CS_NSETTINGS)
		return (label->choices[setting] = cs_setting_choice(setting, read_bare(next, ","))) !=
			   CS_UNSET;
	if (kind == CS_NTEXT_KINDS || (value = read_quoted(next)) == NULL)
		return false;
	cs_label_set_text(label, kind, name, value);
	return true;
}

/* Takes in what it understands, and says whether that was all. */
static bool
parse_label(const char *next, CsLabel *label)
{
	while (*next != '\0')
		if (!read_item(&next, label) || (!read_char(&next, ',') && *next != '\0'))
			return false;
	return true;
}

/* The new table of a rewrite has the columns of the old, and takes its place. */
List *
cs_label_levels(Relation rel)
{
	Oid relid = OidIsValid(rel->rd_rel->relrewrite) ? rel->rd_rel->relrewrite : rel->rd_id;

	return lcons_oid(relid, get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL);
}

static char *
string_of(Relation catalog, HeapTuple tuple)
{
	bool isnull;

	return TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_seclabel_label, RelationGetDescr(catalog), &isnull));
}

CsLabel *
cs_label_read(Oid relid, int *nlabels)
{
	Relation	catalog = table_open(SecLabelRelationId, AccessShareLock);
	CsLabel	   *labels = NULL;
	ScanKeyData keys[3];
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&keys[0], Anum_pg_seclabel_objoid, BTEqualStrategyNumber, F_OIDEQ, relid);
	ScanKeyInit(&keys[1], Anum_pg_seclabel_classoid, BTEqualStrategyNumber, F_OIDEQ,
				RelationRelationId);
	ScanKeyInit(&keys[2], Anum_pg_seclabel_provider, BTEqualStrategyNumber, F_TEXTEQ,
				CStringGetTextDatum(PROVIDER));
	scan = systable_beginscan(catalog, SecLabelObjectIndexId, true, NULL, lengthof(keys), keys);
	*nlabels = 0;
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		int attno = ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objsubid;

		if (attno < 0 || attno > MaxHeapAttributeNumber)
			continue;
		if (labels == NULL)
			labels = palloc0((MaxHeapAttributeNumber + 1) * sizeof(CsLabel));
		*nlabels = Max(*nlabels, attno + 1);
		parse_label(string_of(catalog, tuple), &labels[attno]);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return labels;
}

List *
cs_label_tables_with(const char *bytes)
{
	Relation	catalog = table_open(SecLabelRelationId, AccessShareLock);
	List	   *relids = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;

	ScanKeyInit(&keys[0], Anum_pg_seclabel_objsubid, BTEqualStrategyNumber, F_INT4EQ, 0);
	ScanKeyInit(&keys[1], Anum_pg_seclabel_provider, BTEqualStrategyNumber, F_TEXTEQ,
				CStringGetTextDatum(PROVIDER));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, lengthof(keys), keys);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		char *string = string_of(catalog, tuple);

		if (strstr(string, bytes) != NULL)
			relids = lappend_oid(relids, ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objoid);
		pfree(string);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return relids;
}

static void
append_quoted(StringInfo string, const char *text)
{
	appendStringInfoChar(string, '\'');
	for (; *text != '\0'; text++)
		appendBinaryStringInfo(string, *text == '\'' ? "''" : text, *text == '\'' ? 2 : 1);
	appendStringInfoChar(string, '\'');
}

void
cs_label_write(Oid relid, AttrNumber attno, CsLabel label)
{
	ObjectAddress  object = {RelationRelationId, relid, attno};
	StringInfoData string;
	ListCell	  *cell;

	initStringInfo(&string);
	for (CsSetting setting = 0; setting < CS_NSETTINGS; setting++)
		if (label.choices[setting] != CS_UNSET)
			appendStringInfo(&string, "%s%s=%s", string.len > 0 ? ", " : "",
							 cs_setting_name(setting),
							 cs_setting_word(setting, label.choices[setting]));
	foreach(cell, label.texts)
	{
		const CsText *text = lfirst(cell);

		appendStringInfo(&string, "%s%s", string.len > 0 ? ", " : "", text_kinds[text->kind]);
		if (text->kind == CS_TEXT_ROLLUP)
		{
			appendStringInfoChar(&string, ' ');
			append_quoted(&string, text->name);
		}
		appendStringInfoChar(&string, '=');
		append_quoted(&string, text->value);
	}
	SetSecurityLabel(&object, PROVIDER, string.len > 0 ? string.data : NULL);
	pfree(string.data);
}

/* Partitions are not locked, so one may be dropped meanwhile. */
void
cs_label_announce(Oid relid)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCache1(RELOID, lfirst_oid(cell));

		if (!HeapTupleIsValid(tuple))
			continue;
		CacheInvalidateRelcacheByTuple(tuple);
		ReleaseSysCache(tuple);
	}
}

static void
check_relabel(const ObjectAddress *object, const char *string)
{
	CsLabel label = {0};

	if (object->classId != RelationRelationId)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("columnstore labels only tables and their columns"));
	if (string != NULL && !parse_label(string, &label))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid columnstore label \"%s\"", string),
				errhint("Set options with columnstore.configure()."));
	cs_label_announce(object->objectId);
}

void
cs_label_init(void)
{
	register_label_provider(PROVIDER, check_relabel);
}
