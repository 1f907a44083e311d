/*
 * pattern.c
 *		Build patterns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "encoding/decimal.h"
#include "exec/expr/pattern.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#define EVERYTHING (CS_TAGS_ANY | CS_TAGS_MISSING)

const CsType cs_json_string_type = {CS_KIND_BYTES, -1, TYPALIGN_INT};
const CsType cs_json_number_type = {CS_KIND_NUMERIC, -1, TYPALIGN_INT};

CsPredicate *
cs_tags_predicate(int tags)
{
	static CsPredicate *predicates[CS_TAGS_ANY + 1];

	if (predicates[tags] == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(TopMemoryContext);
		Datum		  values[CS_TAG_OBJECT + 1];
		int			  nvalues = 0;

		for (int tag = 0; tag <= CS_TAG_OBJECT; tag++)
			if (tags & 1 << tag)
				values[nvalues++] = tag;
		predicates[tags] = tags == CS_TAGS_ANY ?
							   cs_predicate_null(true) :
							   cs_predicate_set(CS_INT4_TYPE, values, nvalues, false);
		MemoryContextSwitchTo(caller_context);
	}
	return predicates[tags];
}

bool
cs_numbers_keep_to(const CsSummary *numbers, const CsNumberLimits *limits)
{
	int128 greatest = Max(-(int128) (int64) numbers->min, (int128) (int64) numbers->max);

	return numbers->form == CS_FORM_DECIMAL && numbers->scale <= limits->max_scale &&
		   greatest <= limits->max_digits &&
		   greatest / cs_decimal_powers[numbers->scale] <= limits->max_whole;
}

static CsPattern *
create(CsPatternKind kind, int tags, List *parts)
{
	CsPattern *pattern = palloc(sizeof(CsPattern));

	*pattern = (CsPattern){kind, tags, parts};
	return pattern;
}

CsPattern *
cs_pattern_constant(CsMatch verdict)
{
	CsPattern *pattern =
		create(CS_PATTERN_CONSTANT, verdict == CS_MATCH_NONE ? 0 : EVERYTHING, NIL);

	pattern->verdict = verdict;
	return pattern;
}

CsPattern *
cs_pattern_all_of(List *parts)
{
	int		  tags = EVERYTHING;
	ListCell *cell;

	foreach(cell, parts)
		tags &= ((CsPattern *) lfirst(cell))->tags;
	return create(CS_PATTERN_ALL_OF, tags, parts);
}

CsPattern *
cs_pattern_any_of(List *parts)
{
	int		  tags = 0;
	ListCell *cell;

	foreach(cell, parts)
		tags |= ((CsPattern *) lfirst(cell))->tags;
	return create(CS_PATTERN_ANY_OF, tags, parts);
}

CsPattern *
cs_pattern_and(CsPattern *a, CsPattern *b)
{
	return cs_pattern_all_of(list_make2(a, b));
}

CsPattern *
cs_pattern_or(CsPattern *a, CsPattern *b)
{
	return cs_pattern_any_of(list_make2(a, b));
}

CsPattern *
cs_pattern_not(CsPattern *pattern)
{
	return create(CS_PATTERN_NOT, EVERYTHING, list_make1(pattern));
}

CsPattern *
cs_pattern_tags(int tags)
{
	return create(CS_PATTERN_TAGS, tags, NIL);
}

CsPattern *
cs_pattern_within(int tags, CsPattern *pattern)
{
	return (pattern->tags & ~tags) == 0 ? pattern : cs_pattern_and(cs_pattern_tags(tags), pattern);
}

CsPattern *
cs_pattern_doubt(CsPattern *pattern)
{
	return cs_pattern_and(pattern, cs_pattern_constant(CS_MATCH_MAYBE));
}

CsPattern *
cs_pattern_member(CsSlice key, CsPattern *pattern)
{
	CsPattern *member = create(CS_PATTERN_MEMBER, CS_TAGS(OBJECT),
							   list_make1(cs_pattern_within(CS_TAGS_ANY, pattern)));

	member->key = key;
	return member;
}

CsPattern *
cs_pattern_field(int fieldno, CsPattern *pattern)
{
	CsPattern *field =
		create(CS_PATTERN_FIELD, CS_TAGS_ANY, list_make1(cs_pattern_within(CS_TAGS_ANY, pattern)));

	field->fieldno = fieldno;
	return field;
}

CsPattern *
cs_pattern_some_element(CsPattern *pattern)
{
	return create(CS_PATTERN_SOME_ELEMENT, CS_TAGS(ARRAY), list_make1(pattern));
}

CsPattern *
cs_pattern_leaf(CsPatternKind kind, CsPredicate *predicate, bool is_list)
{
	CsPattern *leaf = create(kind,
							 kind == CS_PATTERN_STRING ? CS_TAGS(STRING) :
							 kind == CS_PATTERN_NUMBER ? CS_TAGS(NUMBER) :
							 kind == CS_PATTERN_LENGTH ? CS_TAGS(ARRAY) :
														 CS_TAGS_ANY,
							 NIL);

	leaf->predicate = predicate;
	leaf->is_list = is_list;
	return leaf;
}

CsPattern *
cs_pattern_equal(const JsonbValue *scalar)
{
	Datum value;

	switch (scalar->type)
	{
		case jbvString:
			value = PointerGetDatum(
				cstring_to_text_with_len(scalar->val.string.val, scalar->val.string.len));
			return cs_pattern_leaf(CS_PATTERN_STRING,
								   cs_predicate_set(cs_json_string_type, &value, 1, false), true);
		case jbvNumeric:
			value = NumericGetDatum(scalar->val.numeric);
			return cs_pattern_leaf(CS_PATTERN_NUMBER,
								   cs_predicate_set(cs_json_number_type, &value, 1, false), true);
		case jbvBool:
			return cs_pattern_tags(scalar->val.boolean ? CS_TAGS(TRUE) : CS_TAGS(FALSE));
		default:
			return cs_pattern_tags(CS_TAGS(NULL));
	}
}
