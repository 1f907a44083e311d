/*
 * predicate.h
 *		Conditions on one column that a tablet can test without an operator.
 *
 * A predicate compares in the order of its CsKind.  The caller must know that
 * the SQL operator agrees with that order.  Constants are int64 Datums for
 * CS_KIND_INT whatever the column's width, float8 Datums for both float kinds,
 * and plain values of the column's type otherwise.  They are copied into the
 * current memory context.
 *
 * A null row passes only cs_predicate_null(false).
 */
#ifndef CS_PREDICATE_H
#define CS_PREDICATE_H

#include "encoding/keyset.h"
#include "encoding/vector.h"

typedef struct CsPredicate CsPredicate;

typedef struct CsBound
{
	Datum value;
	bool  inclusive;
} CsBound;

/* Between two bounds.  Either may be NULL for an open end. */
extern CsPredicate *cs_predicate_range(CsType type, const CsBound *lower, const CsBound *upper);

/* Equal to one of any number of values, in any order, or if negated to none. */
extern CsPredicate *cs_predicate_set(CsType type, const Datum *values, int nvalues, bool negated);

/* IS NULL, or if negated IS NOT NULL.  Applies to chunks of every kind. */
extern CsPredicate *cs_predicate_null(bool negated);

#endif
