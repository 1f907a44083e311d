/*
 * compare.h
 *		Recognize PostgreSQL's own comparison operators.
 */
#ifndef CS_COMPARE_H
#define CS_COMPARE_H

#include "encoding/slice.h"
#include "tablet/predicate.h"
#include "utils/array.h"

/* A set of the three outcomes. */
typedef enum CsRelation
{
	CS_LT = 1,
	CS_EQ = 2,
	CS_LE = 3,
	CS_GT = 4,
	CS_NE = 5,
	CS_GE = 6
} CsRelation;

typedef struct CsComparison
{
	CsRelation relation;
	CsKind	   kind; /* whose order it uses; CS_KIND_FLOAT8 for all floats */
	Oid		   left_type;
	Oid		   right_type;
	bool	   mixes_times; /* between two of date, timestamp and timestamptz */
} CsComparison;

/* False unless the operator compares in the order of some CsKind. */
extern bool cs_comparison_of(Oid operator, Oid collation, CsComparison *comparison);

/* Is a type stored in the comparison's order, and not just relabeled to its own? */
static inline bool
cs_comparison_suits(const CsComparison *comparison, CsType type)
{
	return comparison->kind == (type.kind == CS_KIND_FLOAT4 ? CS_KIND_FLOAT8 : type.kind);
}

extern CsRelation cs_relation_commuted(CsRelation relation);
extern void		  cs_comparison_commute(CsComparison *comparison);

/* A lane of some type, or the elements of an array that are not null, as predicates want them. */
extern Datum  cs_comparison_operand(Datum lane, Oid type);
extern Datum *cs_comparison_operands(ArrayType *array, int *count, bool *has_nulls);

/* The lower and upper bound of the strings that have a prefix.  False if there are no such two. */
extern bool cs_prefix_bounds(CsSlice prefix, CsBound *bounds);

/*
 * Turn the right operand of a comparison that mixes times into the left type,
 * adjusting the relation.  Near a change of the time zone's offset, the result
 * is right only for left operands that are more than *slack away.  False if
 * there is no such operand.
 */
extern bool cs_comparison_convert(CsComparison *comparison, Datum *right, int64 *slack);

#endif
