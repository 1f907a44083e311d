/*
 * outline.c
 *		Name the chunks of a tree by their paths, and add up their sizes.
 *
 * A tablet knows the keys of JSON objects.  The names of fields and the SQL
 * types come from the catalog, by walking the column's type beside the tree.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "functions/outline.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

typedef struct Outline
{
	const CsTablet	*tablet;
	CsOutlineVisitor visit;
	void			*argument;
} Outline;

static void
append_word(StringInfo list, const char *word)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", word);
}

static const char *
spell_tags(uint32 tags)
{
	static const struct
	{
		uint32		tags;
		const char *name;
	} names[] = {{1 << CS_TAG_ARRAY, "array"},	 {1 << CS_TAG_FALSE | 1 << CS_TAG_TRUE, "boolean"},
				 {1 << CS_TAG_NULL, "null"},	 {1 << CS_TAG_NUMBER, "number"},
				 {1 << CS_TAG_OBJECT, "object"}, {1 << CS_TAG_STRING, "string"}};
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < lengthof(names); i++)
		if (tags & names[i].tags)
			append_word(&list, names[i].name);
	return list.data;
}

static const char *
extend_path(const char *path, const char *key)
{
	StringInfoData longer;

	initStringInfo(&longer);
	appendStringInfo(&longer, "%s.", path);
	if (key[0] != '\0' && !isdigit((uint8) key[0]) &&
		key[strspn(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")] == '\0')
		appendStringInfoString(&longer, key);
	else
		escape_json(&longer, key);
	return longer.data;
}

static inline bool
is_path(CsBranch branch)
{
	return branch == CS_BRANCH_ELEMENTS || branch == CS_BRANCH_MEMBER || branch == CS_BRANCH_FIELD;
}

static void
visit_path(const Outline *outline, int chunk, const char *path, Oid typid)
{
	const CsTablet	*tablet = outline->tablet;
	const CsSummary *summary = cs_tablet_summary(tablet, chunk);
	CsKinship		 kinship = cs_nested_kinship(tablet, chunk);
	CsNest			 nest = cs_nested_kind(tablet, chunk);
	CsOutlinePath	 own = {path,
							nest == CS_NEST_JSON ?
								spell_tags(kinship.tags) :
								format_type_extended(typid, -1, FORMAT_TYPE_ALLOW_INVALID),
							cs_tablet_encoding_name(tablet, chunk),
							cs_nested_nrows(tablet, chunk) - summary->nnulls,
							summary->nbytes,
							nest == CS_NEST_NONE ? summary->raw_nbytes : 0,
							summary->bloom_nbytes,
							summary->index_nbytes};
	StringInfoData	 encodings;

	initStringInfo(&encodings);
	for (int i = 0; nest != CS_NEST_NONE && i < kinship.nchildren; i++)
	{
		int		 child = kinship.first_child + i;
		CsBranch branch = cs_nested_kinship(tablet, child).branch;

		summary = cs_tablet_summary(tablet, child);
		if (is_path(branch))
		{
			own.nbytes -= summary->nbytes;
			own.bloom_nbytes -= summary->bloom_nbytes;
			own.index_nbytes -= summary->index_nbytes;
		}
		else if (branch != CS_BRANCH_TAGS)
		{
			own.raw_nbytes += summary->raw_nbytes;
			append_word(&encodings, psprintf("%s%s", branch == CS_BRANCH_REST ? "remainder:" : "",
											 cs_tablet_encoding_name(tablet, child)));
		}
	}
	if (encodings.len > 0)
		own.encodings = encodings.data;
	outline->visit(outline->argument, &own);
}

static void
walk(const Outline *outline, int chunk, const char *path, Oid typid)
{
	CsKinship kinship = cs_nested_kinship(outline->tablet, chunk);
	Oid		  base = OidIsValid(typid) ? getBaseType(typid) : InvalidOid;
	TupleDesc fields =
		get_typtype(base) == TYPTYPE_COMPOSITE ? lookup_rowtype_tupdesc_copy(base, -1) : NULL;

	visit_path(outline, chunk, path, typid);
	for (int child = kinship.first_child; child < kinship.first_child + kinship.nchildren; child++)
	{
		CsKinship below = cs_nested_kinship(outline->tablet, child);
		int		  fieldno = child - kinship.first_child - 1;

		if (below.branch == CS_BRANCH_ELEMENTS)
			walk(outline, child, psprintf("%s[*]", path), get_element_type(base));
		else if (below.branch == CS_BRANCH_MEMBER)
			walk(outline, child, extend_path(path, pnstrdup(below.key.data, below.key.nbytes)),
				 InvalidOid);
		else if (below.branch == CS_BRANCH_FIELD && fields != NULL && fieldno < fields->natts &&
				 !TupleDescAttr(fields, fieldno)->attisdropped)
			walk(outline, child,
				 extend_path(path, NameStr(TupleDescAttr(fields, fieldno)->attname)),
				 TupleDescAttr(fields, fieldno)->atttypid);
	}
}

void
cs_outline(const CsTablet *tablet, int chunk, Oid typid, CsOutlineVisitor visit, void *argument)
{
	if (cs_nested_kind(tablet, chunk) != CS_NEST_NONE)
		walk(&(Outline){tablet, visit, argument}, chunk, "$", typid);
}
