/*
 * label.c
 *		Read and write options as security labels.
 *
 * PostgreSQL has no storage parameters for table access methods.  Labels stay
 * with their table or column through renames and rewrites, go away with it,
 * and are dumped with it.  One reads like "order_by=2 desc, bloom=on".
 *
 * Only a label's spelling is checked here.  Whatever else DDL has made of the
 * table since, its dump must restore.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_seclabel.h"
#include "commands/seclabel.h"
#include "storage/label.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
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

/* Takes in what it understands, and says whether that was all. */
static bool
parse_label(const char *string, CsLabel *label)
{
	char *copy = pstrdup(string);
	char *rest = copy;
	bool  is_valid = true;

	for (char *item; (item = strtok_r(rest, ",", &rest)) != NULL;)
	{
		char	 *word = strchr(item, '=');
		CsSetting setting = CS_NSETTINGS;

		if (word != NULL)
		{
			*word++ = '\0';
			setting = cs_setting_find(item + strspn(item, " "));
		}
		if (setting < CS_NSETTINGS)
			label->choices[setting] = cs_setting_choice(setting, word);
		is_valid &= setting < CS_NSETTINGS && label->choices[setting] != CS_UNSET;
	}
	pfree(copy);
	return is_valid;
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
		int	  attno = ((FormData_pg_seclabel *) GETSTRUCT(tuple))->objsubid;
		bool  isnull;
		Datum string =
			heap_getattr(tuple, Anum_pg_seclabel_label, RelationGetDescr(catalog), &isnull);

		if (attno < 0 || attno > MaxHeapAttributeNumber)
			continue;
		if (labels == NULL)
			labels = palloc0((MaxHeapAttributeNumber + 1) * sizeof(CsLabel));
		*nlabels = Max(*nlabels, attno + 1);
		parse_label(TextDatumGetCString(string), &labels[attno]);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return labels;
}

void
cs_label_write(Oid relid, AttrNumber attno, CsLabel label)
{
	ObjectAddress  object = {RelationRelationId, relid, attno};
	StringInfoData string;

	initStringInfo(&string);
	for (CsSetting setting = 0; setting < CS_NSETTINGS; setting++)
		if (label.choices[setting] != CS_UNSET)
			appendStringInfo(&string, "%s%s=%s", string.len > 0 ? ", " : "",
							 cs_setting_name(setting),
							 cs_setting_word(setting, label.choices[setting]));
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
