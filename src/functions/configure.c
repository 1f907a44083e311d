/*
 * configure.c
 *		columnstore.configure() and columnstore.reset().
 *
 * Both edit a copy of the table's own labels, and write those that changed.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "functions/items.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "storage/changed.h"
#include "storage/options.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(columnstore_configure);
PG_FUNCTION_INFO_V1(columnstore_reset);
PG_FUNCTION_INFO_V1(columnstore_load);

typedef struct Edit
{
	Relation rel;
	int		 nlabels;
	CsLabel *before; /* by attribute number, with the table's at 0 */
	CsLabel *labels;
} Edit;

static Edit
begin_edit(FunctionCallInfo fcinfo, const char *command)
{
	Edit	 edit;
	int		 nstored;
	CsLabel *stored;

	PreventCommandIfReadOnly(command);
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("table must not be null"));
	edit.rel = cs_target_open_owned(PG_GETARG_OID(0));
	edit.nlabels = RelationGetNumberOfAttributes(edit.rel) + 1;
	edit.before = palloc0(edit.nlabels * sizeof(CsLabel));
	edit.labels = palloc(edit.nlabels * sizeof(CsLabel));
	stored = cs_label_read(RelationGetRelid(edit.rel), &nstored);
	if (stored != NULL)
		memcpy(edit.before, stored, Min(nstored, edit.nlabels) * sizeof(CsLabel));
	memcpy(edit.labels, edit.before, edit.nlabels * sizeof(CsLabel));
	return edit;
}

static void
finish_edit(Edit *edit)
{
	Oid		  relid = RelationGetRelid(edit->rel);
	ListCell *cell;

	for (int attno = 0; attno < edit->nlabels; attno++)
		if (memcmp(&edit->labels[attno], &edit->before[attno], sizeof(CsLabel)) != 0)
			cs_label_write(relid, attno, edit->labels[attno]);
	cs_label_announce(relid);
	relation_close(edit->rel, NoLock);
	CommandCounterIncrement();

	/* The rows may now be due for sorting, or no longer be left to cron. */
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		cs_changed_note_oid(lfirst_oid(cell));
}

static void
unset(Edit *edit, CsSetting setting)
{
	for (int attno = 0; attno < edit->nlabels; attno++)
		edit->labels[attno].choices[setting] = CS_UNSET;
}

static AttrNumber
find_column(Edit *edit, const CsWord *name)
{
	AttrNumber attno = get_attnum(RelationGetRelid(edit->rel), name->text);

	if (attno <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name->text,
					   RelationGetRelationName(edit->rel)));
	return attno;
}

static void
choose(Edit *edit, CsSetting setting, AttrNumber attno, int choice)
{
	if (edit->labels[attno].choices[setting] == CS_UNSET)
		edit->labels[attno].choices[setting] = choice;
	else if (attno == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" has two choices for the table", cs_setting_name(setting)));
	else
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("column \"%s\" appears twice in option \"%s\"",
					   NameStr(TupleDescAttr(edit->rel->rd_att, attno - 1)->attname),
					   cs_setting_name(setting)));
}

static bool
is_keyword(List *words, int n, const char *keyword)
{
	const CsWord *word = n < list_length(words) ? list_nth(words, n) : NULL;

	return word != NULL && !word->is_quoted && strcmp(word->text, keyword) == 0;
}

/* column [ASC | DESC] */
static void
add_sort_column(Edit *edit, List *words, int place)
{
	const CsWord *name = linitial(words);
	AttrNumber	  attno = find_column(edit, name);
	Oid			  typid = TupleDescAttr(edit->rel->rd_att, attno - 1)->atttypid;
	bool		  descending = is_keyword(words, 1, "desc");
	int			  nread = descending || is_keyword(words, 1, "asc") ? 2 : 1;

	if (is_keyword(words, nread, "nulls"))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a sort key cannot say NULLS FIRST or NULLS LAST"),
				errdetail("Nulls come last in an ascending column and first in a descending one."));
	if (nread < list_length(words))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("only ASC or DESC can follow column \"%s\" in a sort key", name->text));
	if (!cs_options_can_sort(typid))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot sort by column \"%s\" of type %s", name->text, format_type_be(typid)),
			errhint("A sort key can have numbers, strings, dates, times, timestamps, booleans, "
					"enums, uuid and bytea."));
	if (place >= CS_MAX_SORT_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("a sort key cannot have more than %d columns", CS_MAX_SORT_COLUMNS));
	choose(edit, CS_SETTING_ORDER_BY, attno, CS_ORDER_CHOICE(place, descending));
}

static void
refuse_choice(CsSetting setting, const CsWord *word)
{
	StringInfoData words;

	initStringInfo(&words);
	for (int choice = 1; cs_setting_word(setting, choice) != NULL; choice++)
		appendStringInfo(&words, "%s%s", choice > 1 ? ", " : "", cs_setting_word(setting, choice));
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for option \"%s\": \"%s\"", cs_setting_name(setting), word->text),
			errhint("The choices are %s, each alone or after the name of a column.", words.data));
}

/* [column] choice, or for bloom a column alone, which turns it on. */
static void
add_choice(Edit *edit, CsSetting setting, List *words)
{
	const CsWord *last = llast(words);
	int			  choice = last->is_quoted ? CS_UNSET : cs_setting_choice(setting, last->text);

	if (choice == CS_UNSET && setting == CS_SETTING_BLOOM && list_length(words) == 1)
		choose(edit, setting, find_column(edit, last), CS_TOGGLE_ON);
	else if (choice == CS_UNSET || list_length(words) > 2)
		refuse_choice(setting, last);
	else
		choose(edit, setting, list_length(words) == 2 ? find_column(edit, linitial(words)) : 0,
			   choice);
}

/* An empty list gives the default, and unlike a reset hides what ancestors say. */
static void
set_list(Edit *edit, CsSetting setting, const char *string)
{
	List	 *items = cs_items_parse(string, cs_setting_name(setting));
	bool	  is_key = setting == CS_SETTING_ORDER_BY;
	ListCell *cell;

	if (items == NIL)
		choose(edit, setting, 0, is_key ? CS_ORDER_NONE : cs_setting_choice(setting, "auto"));
	foreach(cell, items)
		if (is_key)
			add_sort_column(edit, lfirst(cell), foreach_current_index(cell));
		else
			add_choice(edit, setting, lfirst(cell));
}

/* After the table come the settings in their order.  A null leaves one as it is. */
Datum
columnstore_configure(PG_FUNCTION_ARGS)
{
	Edit edit = begin_edit(fcinfo, "columnstore.configure()");

	cs_target_check_kind(RelationGetRelid(edit.rel));
	for (CsSetting setting = 0; setting < CS_NSETTINGS; setting++)
	{
		if (PG_ARGISNULL(setting + 1))
			continue;
		unset(&edit, setting);
		if (setting == CS_SETTING_AUTO_COMPACT)
			choose(&edit, setting, 0, PG_GETARG_BOOL(setting + 1) ? CS_TOGGLE_ON : CS_TOGGLE_OFF);
		else
			set_list(&edit, setting, TextDatumGetCString(PG_GETARG_DATUM(setting + 1)));
	}
	finish_edit(&edit);
	PG_RETURN_VOID();
}

/* Also takes a table that has become a heap, so that its dump need not have our labels. */
Datum
columnstore_reset(PG_FUNCTION_ARGS)
{
	Edit   edit = begin_edit(fcinfo, "columnstore.reset()");
	Datum *names;
	bool  *isnull;
	int	   nnames = 0;

	if (!PG_ARGISNULL(1))
		deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &names,
						  &isnull, &nnames);
	for (int i = 0; i < nnames; i++)
	{
		const char *name = isnull[i] ? "" : TextDatumGetCString(names[i]);

		if (cs_setting_find(name) == CS_NSETTINGS)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unrecognized columnstore option \"%s\"", name));
		unset(&edit, cs_setting_find(name));
	}
	finish_edit(&edit);
	PG_RETURN_VOID();
}

/* Being called loads the library, which a SECURITY LABEL for it needs. */
Datum
columnstore_load(PG_FUNCTION_ARGS)
{
	PG_RETURN_VOID();
}
