/*
 * configure.c
 *		columnstore.configure() and columnstore.reset().
 *
 * Both edit a copy of the table's own labels, and write those that changed.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "functions/clock.h"
#include "functions/items.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "policy/check.h"
#include "policy/query.h"
#include "shims.h"
#include "storage/changed.h"
#include "storage/definition.h"
#include "storage/options.h"
#include "storage/owner.h"
#include "storage/select.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(columnstore_configure);
PG_FUNCTION_INFO_V1(columnstore_reset);

#define TEXT_ARGUMENT(kind) (1 + CS_NSETTINGS + (kind))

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

	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("table must not be null"));
	edit.rel = cs_target_open_owned(PG_GETARG_OID(0), command);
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
	Oid relid = RelationGetRelid(edit->rel);

	for (int attno = 0; attno < edit->nlabels; attno++)
		if (memcmp(edit->labels[attno].choices, edit->before[attno].choices, CS_NSETTINGS) != 0)
			cs_label_write(relid, attno, edit->labels[attno]);
	cs_label_announce(relid);
	CommandCounterIncrement();

	/* The rows may now be due for sorting, or no longer be left to cron. */
	cs_changed_note_tree(relid);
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
	if (TupleDescAttr(edit->rel->rd_att, attno - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot sort by virtual generated column \"%s\"", name->text));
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

/* The elements of a text[], with an empty string for a null. */
static List *
strings_of(Datum array)
{
	List  *strings = NIL;
	Datum *elements;
	bool  *isnull;
	int	   nelements;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  &isnull, &nelements);
	for (int i = 0; i < nelements; i++)
		strings = lappend(strings, isnull[i] ? "" : TextDatumGetCString(elements[i]));
	return strings;
}

static void
set_inverted(Relation rel, const List *items)
{
	StringInfoData list;
	ListCell	  *cell;

	initStringInfo(&list);
	foreach(cell, items)
	{
		if (cs_select_count_expressions(lfirst(cell)) != 1)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("each element of option \"inverted\" must be one column or path"));
		appendStringInfo(&list, "%s%s", list.len > 0 ? "\n, " : "", (char *) lfirst(cell));
	}
	cs_definition_store(rel, CS_TEXT_INVERTED, "",
						items != NIL ? cs_definition_compose(list.data, NULL) : "");
}

/* An interval is written in a style that every session reads alike. */
static char *
spell_value(Oid type, Datum value)
{
	CsCaller caller = cs_owner_enter(GetUserId());
	Oid		 output;
	bool	 is_varlena;
	char	*text;

	getTypeOutputInfo(type, &output, &is_varlena);
	text = OidOutputFunctionCall(output, value);
	cs_owner_leave(caller);
	return text;
}

static void
set_text(Relation rel, CsTextKind kind, Oid type, Datum value)
{
	const char *text = spell_value(type, value);

	if (kind == CS_TEXT_INVERTED)
		set_inverted(rel, strings_of(value));
	else if (type != TEXTOID || kind == CS_TEXT_TIME_ZONE || *text == '\0')
		cs_definition_store(rel, kind, "", text);
	else if (kind == CS_TEXT_COMPACT_QUERY)
		cs_query_store(rel, text);
	else
		cs_definition_store(rel, kind, "", cs_definition_compose(text, NULL));
}

/* What only modifies another option may outlast it.  What needs the time column may not. */
static void
check_policies(Relation rel, FunctionCallInfo configure)
{
	for (CsTextKind kind = 0; kind < CS_TEXT_ROLLUP; kind++)
		if ((kind != CS_TEXT_KEEP_VERSIONS && kind != CS_TEXT_COMPACT_AFTER) ||
			(kind == CS_TEXT_COMPACT_AFTER &&
			 cs_definition_of(rel, CS_TEXT_COMPACT_QUERY) != NULL) ||
			(configure != NULL && !configure->args[TEXT_ARGUMENT(kind)].isnull))
			cs_check_needs(rel, kind);
}

/* After the table come the settings and then the texts, in their order.  A null leaves one as it is. */
Datum
columnstore_configure(PG_FUNCTION_ARGS)
{
	Edit edit = begin_edit(fcinfo, "columnstore.configure()");
	bool sets_policy = false;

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
	for (CsTextKind kind = 0; kind < CS_TEXT_ROLLUP; kind++)
	{
		if (PG_ARGISNULL(TEXT_ARGUMENT(kind)))
			continue;
		set_text(edit.rel, kind, get_fn_expr_argtype(fcinfo->flinfo, TEXT_ARGUMENT(kind)),
				 PG_GETARG_DATUM(TEXT_ARGUMENT(kind)));
		sets_policy |= kind != CS_TEXT_INVERTED;
	}
	if (sets_policy)
	{
		if (cs_definition_of(edit.rel, CS_TEXT_TIME_ZONE) == NULL)
			cs_definition_store(edit.rel, CS_TEXT_TIME_ZONE, "",
								pg_get_timezone_name(session_timezone));
		check_policies(edit.rel, fcinfo);
		cs_check_triggers(RelationGetRelid(edit.rel));
		cs_clock_advise(edit.rel);
	}
	relation_close(edit.rel, NoLock);
	PG_RETURN_VOID();
}

/* Also takes a table that has become a heap, so that its dump need not have our labels. */
Datum
columnstore_reset(PG_FUNCTION_ARGS)
{
	Edit	  edit = begin_edit(fcinfo, "columnstore.reset()");
	List	 *kinds = NIL;
	ListCell *cell;

	foreach(cell, PG_ARGISNULL(1) ? NIL : strings_of(PG_GETARG_DATUM(1)))
	{
		const char *name = lfirst(cell);

		if (cs_setting_find(name) < CS_NSETTINGS)
			unset(&edit, cs_setting_find(name));
		else if (cs_text_kind_find(name) < CS_TEXT_ROLLUP)
			kinds = lappend_int(kinds, cs_text_kind_find(name));
		else
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unrecognized columnstore option \"%s\"", name));
	}
	finish_edit(&edit);
	foreach(cell, kinds)
		if (cs_label_text(&edit.before[0], lfirst_int(cell), "") != NULL)
			cs_definition_remove(edit.rel, lfirst_int(cell), "");
	if (kinds != NIL)
		check_policies(edit.rel, NULL);
	relation_close(edit.rel, NoLock);
	PG_RETURN_VOID();
}
