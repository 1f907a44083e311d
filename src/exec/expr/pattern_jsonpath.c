/*
 * pattern_jsonpath.c
 *		Restate simple SQL/JSON paths as patterns.
 *
 * A simple path is in lax mode, and has only members, [*], literal subscripts and
 * filters.  Its predicates compare such a path with a literal.  None of that can
 * fail.  A predicate may be unknown, so one pattern tells where it is true and
 * another where it is false.
 */
#include "postgres.h"

#include "encoding/decimal.h"
#include "exec/expr/compare.h"
#include "exec/expr/pattern.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

/* Beyond this many items a path is not simple. */
#define MAX_NITEMS 500

#define NOT_ARRAY CS_TAGS_BUT(CS_TAGS(ARRAY))

typedef struct Translation
{
	int	 nitems;
	bool failed;
} Translation;

static CsPattern *where_predicate(Translation *translation, JsonPathItem *item,
								  JsonPathItemType origin, bool truth);

static CsPattern *
fail(Translation *translation)
{
	translation->failed = true;
	return cs_pattern_constant(CS_MATCH_MAYBE);
}

/* Lax mode takes an array for its elements. */
static CsPattern *
unwrapped(CsPattern *pattern)
{
	return cs_pattern_or(cs_pattern_within(NOT_ARRAY, pattern), cs_pattern_some_element(pattern));
}

static CsSlice
string_of(JsonPathItem *item)
{
	int32 nbytes;
	char *data = jspGetString(item, &nbytes);

	return (CsSlice){data, nbytes};
}

static bool
has_literal_subscript(JsonPathItem *item)
{
	JsonPathItem from;
	JsonPathItem to;
	int64		 value;
	int			 scale;

	return item->content.array.nelems == 1 && !jspGetArraySubscript(item, &from, &to, 0) &&
		   from.type == jpiNumeric && !jspHasNext(&from) &&
		   cs_decimal_from_numeric(NumericGetDatum(jspGetNumeric(&from)), &value, &scale) &&
		   value == (int32) value;
}

/* Where the accessors after an item lead to a value that fits the goal. */
static CsPattern *
where_leads(Translation *translation, JsonPathItem *previous, CsPattern *goal)
{
	JsonPathItem item;
	JsonPathItem filter;
	CsPattern	*rest;

	if (!jspGetNext(previous, &item))
		return goal;
	if (++translation->nitems > MAX_NITEMS)
		return fail(translation);
	rest = where_leads(translation, &item, goal);
	switch (item.type)
	{
		case jpiKey:
			return unwrapped(cs_pattern_member(string_of(&item), rest));
		case jpiAnyArray:
			return unwrapped(rest);
		case jpiIndexArray:
			return has_literal_subscript(&item) ? cs_pattern_doubt(unwrapped(rest)) :
												  fail(translation);
		case jpiFilter:
			jspGetArg(&item, &filter);
			return unwrapped(
				cs_pattern_and(where_predicate(translation, &filter, jpiCurrent, true), rest));
		default:
			return fail(translation);
	}
}

/* The path must start at the value that the pattern is for. */
static CsPattern *
where_exists(Translation *translation, JsonPathItem *path, JsonPathItemType origin, CsPattern *goal)
{
	return path->type == origin ? where_leads(translation, path, goal) : fail(translation);
}

static CsPattern *
compare_with(CsPatternKind kind, CsType type, CsRelation relation, Datum value)
{
	CsBound bound = {value, (relation & CS_EQ) != 0};

	if (relation == CS_EQ || relation == CS_NE)
		return cs_pattern_leaf(kind, cs_predicate_set(type, &value, 1, relation == CS_NE),
							   relation == CS_EQ);
	return cs_pattern_leaf(kind,
						   cs_predicate_range(type, relation & CS_GT ? &bound : NULL,
											  relation & CS_LT ? &bound : NULL),
						   false);
}

/* The values in a relation to a literal.  Those whose tags are not *comparable give unknown. */
static CsPattern *
where_related(Translation *translation, CsRelation relation, JsonPathItem *literal, int *comparable)
{
	CsPattern *pattern;
	CsSlice	   string;

	switch (literal->type)
	{
		case jpiNull:
			*comparable = CS_TAGS_ANY;
			return cs_pattern_tags(relation == CS_NE ? CS_TAGS_BUT(CS_TAGS(NULL)) :
								   relation & CS_EQ	 ? CS_TAGS(NULL) :
													   0);
		case jpiBool:
			*comparable = CS_TAGS_BOOLEAN;
			pattern = cs_pattern_tags(
				(relation & (jspGetBool(literal) ? CS_LT : CS_EQ) ? CS_TAGS(FALSE) : 0) |
				(relation & (jspGetBool(literal) ? CS_EQ : CS_GT) ? CS_TAGS(TRUE) : 0));
			break;
		case jpiNumeric:
			*comparable = CS_TAGS(NUMBER);
			pattern = compare_with(CS_PATTERN_NUMBER, cs_json_number_type, relation,
								   NumericGetDatum(jspGetNumeric(literal)));
			break;
		case jpiString:
			/* Strings are in the order of Unicode. */
			if (relation != CS_EQ && GetDatabaseEncoding() != PG_UTF8)
				return fail(translation);
			*comparable = CS_TAGS(STRING);
			string = string_of(literal);
			pattern = compare_with(
				CS_PATTERN_STRING, cs_json_string_type, relation,
				PointerGetDatum(cstring_to_text_with_len(string.data, (int) string.nbytes)));
			break;
		default:
			return fail(translation);
	}
	*comparable |= CS_TAGS(NULL);
	return relation == CS_NE ? cs_pattern_or(pattern, cs_pattern_tags(CS_TAGS(NULL))) : pattern;
}

static CsPattern *
where_starts(Translation *translation, JsonPathItem *literal)
{
	CsSlice prefix = literal->type == jpiString ? string_of(literal) : (CsSlice){0};
	CsBound bounds[2];

	if (!cs_prefix_bounds(prefix, bounds))
		return fail(translation);
	return cs_pattern_leaf(CS_PATTERN_STRING,
						   cs_predicate_range(cs_json_string_type, &bounds[0], &bounds[1]), false);
}

/* It is true if it is for any value, and false only if it is for all. */
static CsPattern *
where_comparison(Translation *translation, JsonPathItem *item, JsonPathItemType origin, bool truth,
				 CsRelation relation)
{
	JsonPathItem sides[2];
	int			 comparable = CS_TAGS(STRING);
	bool		 is_reversed;
	CsPattern	*goal;

	jspGetLeftArg(item, &sides[0]);
	jspGetRightArg(item, &sides[1]);
	is_reversed = sides[0].type != origin && item->type != jpiStartsWith;
	if (jspHasNext(&sides[!is_reversed]))
		return fail(translation);
	if (item->type == jpiStartsWith)
		goal = where_starts(translation, &sides[1]);
	else
		goal = where_related(translation, is_reversed ? cs_relation_commuted(relation) : relation,
							 &sides[!is_reversed], &comparable);
	if (truth)
		return where_exists(translation, &sides[is_reversed], origin, unwrapped(goal));
	goal = cs_pattern_or(goal, cs_pattern_tags(CS_TAGS_BUT(comparable)));
	return cs_pattern_not(where_exists(translation, &sides[is_reversed], origin, unwrapped(goal)));
}

static CsPattern *
where_predicate(Translation *translation, JsonPathItem *item, JsonPathItemType origin, bool truth)
{
	JsonPathItem left;
	JsonPathItem right;
	CsPattern	*pattern;

	if (++translation->nitems > MAX_NITEMS || jspHasNext(item))
		return fail(translation);
	switch (item->type)
	{
		case jpiAnd:
		case jpiOr:
			jspGetLeftArg(item, &left);
			jspGetRightArg(item, &right);
			return ((item->type == jpiAnd) == truth ? cs_pattern_and : cs_pattern_or)(
				where_predicate(translation, &left, origin, truth),
				where_predicate(translation, &right, origin, truth));
		case jpiNot:
			jspGetArg(item, &left);
			return where_predicate(translation, &left, origin, !truth);
		case jpiExists:
			jspGetArg(item, &left);
			pattern = where_exists(translation, &left, origin, cs_pattern_constant(CS_MATCH_ALL));
			return truth ? pattern : cs_pattern_not(pattern);
		case jpiEqual:
		case jpiStartsWith:
			return where_comparison(translation, item, origin, truth, CS_EQ);
		case jpiNotEqual:
			return where_comparison(translation, item, origin, truth, CS_NE);
		case jpiLess:
			return where_comparison(translation, item, origin, truth, CS_LT);
		case jpiLessOrEqual:
			return where_comparison(translation, item, origin, truth, CS_LE);
		case jpiGreater:
			return where_comparison(translation, item, origin, truth, CS_GT);
		case jpiGreaterOrEqual:
			return where_comparison(translation, item, origin, truth, CS_GE);
		default:
			return fail(translation);
	}
}

bool
cs_pattern_of_jsonpath(JsonPath *path, bool is_predicate, CsPattern **yes, CsPattern **no)
{
	Translation	 translation = {0};
	JsonPathItem item;

	if (!(path->header & JSONPATH_LAX))
		return false;
	jspInit(&item, path);
	*yes = is_predicate ?
			   where_predicate(&translation, &item, jpiRoot, true) :
			   where_exists(&translation, &item, jpiRoot, cs_pattern_constant(CS_MATCH_ALL));
	*no = is_predicate ? where_predicate(&translation, &item, jpiRoot, false) : NULL;
	return !translation.failed;
}
