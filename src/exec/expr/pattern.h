/*
 * pattern.h
 *		Conditions on the shape and contents of a nested value.
 *
 * A pattern says yes, no or maybe, and knows no tablet.  Patterns are made in the
 * current memory context and never change, so they may share their parts.
 */
#ifndef CS_PATTERN_H
#define CS_PATTERN_H

#include "nodes/pg_list.h"
#include "tablet/nested.h"
#include "utils/jsonpath.h"

/* Sets of CsTags.  A value that is not JSON counts as having any. */
#define CS_TAGS(name) (1 << CS_TAG_##name)
#define CS_TAGS_ANY (2 * CS_TAGS(OBJECT) - 1)
#define CS_TAGS_BUT(tags) (CS_TAGS_ANY & ~(tags))
#define CS_TAGS_BOOLEAN (CS_TAGS(FALSE) | CS_TAGS(TRUE))
#define CS_TAGS_CONTAINER (CS_TAGS(ARRAY) | CS_TAGS(OBJECT))
#define CS_TAGS_MISSING (CS_TAGS_ANY + 1) /* or SQL's null */

typedef enum CsPatternKind
{
	CS_PATTERN_CONSTANT,
	CS_PATTERN_ALL_OF,
	CS_PATTERN_ANY_OF,
	CS_PATTERN_NOT,

	/* All the rest say no to a missing value. */
	CS_PATTERN_TAGS,
	CS_PATTERN_MEMBER,
	CS_PATTERN_FIELD,
	CS_PATTERN_SOME_ELEMENT,

	/* These have a predicate: on a JSON string or number, an array's length, or a value of SQL. */
	CS_PATTERN_STRING,
	CS_PATTERN_NUMBER,
	CS_PATTERN_LENGTH,
	CS_PATTERN_VALUE
} CsPatternKind;

/* If a tablet has a number beyond these, all its numbers get a maybe. */
typedef struct CsNumberLimits
{
	int	  max_scale;
	int64 max_whole;  /* of the absolute value, without its fraction */
	int64 max_digits; /* likewise, without its point */
} CsNumberLimits;

typedef struct CsPattern
{
	CsPatternKind kind;
	int			  tags; /* it says no to all others */
	List		 *parts;

	CsMatch				  verdict;
	CsSlice				  key;
	int					  fieldno;
	CsPredicate			 *predicate;
	bool				  is_list; /* does the predicate name the values that pass? */
	const CsNumberLimits *limits;
} CsPattern;

extern const CsType cs_json_string_type;
extern const CsType cs_json_number_type;

/* For a chunk of tags.  That for CS_TAGS_ANY is IS NOT NULL, and suits every chunk. */
extern CsPredicate *cs_tags_predicate(int tags);

/* The tags that a chunk of CS_NEST_JSON has. */
static inline int
cs_tags_of(const CsTablet *tablet, int chunk)
{
	return (int) cs_nested_kinship(tablet, chunk).tags;
}

extern bool cs_numbers_keep_to(const CsSummary *numbers, const CsNumberLimits *limits);

extern CsPattern *cs_pattern_constant(CsMatch verdict);
extern CsPattern *cs_pattern_and(CsPattern *a, CsPattern *b);
extern CsPattern *cs_pattern_or(CsPattern *a, CsPattern *b);
extern CsPattern *cs_pattern_all_of(List *parts);
extern CsPattern *cs_pattern_any_of(List *parts);
extern CsPattern *cs_pattern_not(CsPattern *pattern);
extern CsPattern *cs_pattern_tags(int tags);

/* The same, but no unless the value has one of some tags. */
extern CsPattern *cs_pattern_within(int tags, CsPattern *pattern);

/* Maybe in place of yes. */
extern CsPattern *cs_pattern_doubt(CsPattern *pattern);

/* The member or field must be there.  The key is not copied. */
extern CsPattern *cs_pattern_member(CsSlice key, CsPattern *pattern);
extern CsPattern *cs_pattern_field(int fieldno, CsPattern *pattern);
extern CsPattern *cs_pattern_some_element(CsPattern *pattern);
extern CsPattern *cs_pattern_leaf(CsPatternKind kind, CsPredicate *predicate, bool is_list);

/* Equal to a scalar. */
extern CsPattern *cs_pattern_equal(const JsonbValue *scalar);

/* In pattern_jsonpath.c: where @? or @@ is true and where false.  False unless the path is simple. */
extern bool cs_pattern_of_jsonpath(JsonPath *path, bool is_predicate, CsPattern **yes,
								   CsPattern **no);

#endif
