/*
 * compare.h
 *		Recognize PostgreSQL's own comparison operators.
 */
#ifndef CS_COMPARE_H
#define CS_COMPARE_H

#include "encoding/vector.h"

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

extern void cs_comparison_commute(CsComparison *comparison);

/*
 * Turn the right operand of a comparison that mixes times into the left type,
 * adjusting the relation.  Near a change of the time zone's offset, the result
 * is right only for left operands that are more than *slack away.  False if
 * there is no such operand.
 */
extern bool cs_comparison_convert(CsComparison *comparison, Datum *right, int64 *slack);

#endif
