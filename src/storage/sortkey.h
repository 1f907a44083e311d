/*
 * sortkey.h
 *		The order of rows in a sorted run.
 *
 * Values compare in the order of their CsKind, so no collation or user's code
 * has a say.  A null is greater than any value.
 */
#ifndef CS_SORTKEY_H
#define CS_SORTKEY_H

#include "storage/options.h"
#include "tablet/order.h"

/* Unused places are zero, so that keys can be compared as bytes. */
typedef struct CsSortKey
{
	AttrNumber attnos[CS_MAX_SORT_COLUMNS];
	int16	   lengths[CS_MAX_SORT_COLUMNS];
	uint8	   kinds[CS_MAX_SORT_COLUMNS];
	uint8	   descending; /* a bit for each column */
	uint8	   ncolumns;
	uint16	   unused;
} CsSortKey;

StaticAssertDecl(sizeof(CsSortKey) == 24, "sort keys are on disk");

typedef struct CsSortValue
{
	int64 abbreviation; /* a lesser one means a lesser value */
	Datum value;
	bool  isnull;
} CsSortValue;

/* The key that a table's options ask for.  It may have no columns. */
extern CsSortKey cs_sort_key_of(Relation rel);

static inline bool
cs_sort_key_equal(const CsSortKey *a, const CsSortKey *b)
{
	return memcmp(a, b, sizeof(CsSortKey)) == 0;
}

static inline CsType
cs_sort_key_type(const CsSortKey *key, int column)
{
	return (CsType){key->kinds[column], key->lengths[column]};
}

static inline bool
cs_sort_key_descends(const CsSortKey *key, int column)
{
	return (key->descending >> column) & 1;
}

extern int64 cs_sort_abbreviate_reference(CsType type, Datum value);
extern int	 cs_sort_compare_references(CsType type, Datum a, Datum b);

static inline CsSortValue
cs_sort_value(CsType type, Datum value, bool isnull)
{
	return (CsSortValue){isnull							? PG_INT64_MAX :
						 cs_kind_is_by_value(type.kind) ? cs_key_of_lane(type.kind, (int64) value) :
														  cs_sort_abbreviate_reference(type, value),
						 value, isnull};
}

/* The same for a constant as a CsPredicate takes it. */
static inline CsSortValue
cs_sort_constant(CsType type, Datum value)
{
	type.kind = type.kind == CS_KIND_FLOAT4 ? CS_KIND_FLOAT8 : type.kind;
	return cs_sort_value(type, value, false);
}

/* Compare two values of one of a key's columns, in that column's direction. */
static inline int
cs_sort_compare(const CsSortKey *key, int column, const CsSortValue *a, const CsSortValue *b)
{
	int order;

	if (a->abbreviation != b->abbreviation)
		order = a->abbreviation < b->abbreviation ? -1 : 1;
	else if (a->isnull || b->isnull || cs_kind_is_by_value(key->kinds[column]))
		order = a->isnull - b->isnull;
	else
		order = cs_sort_compare_references(cs_sort_key_type(key, column), a->value, b->value);
	return cs_sort_key_descends(key, column) ? -order : order;
}

extern int64 cs_sort_hash_bytes(CsType type, Datum value);

/* An integer that equal values share.  It keeps their order too, except for strings. */
static inline int64
cs_sort_fingerprint(CsType type, CsSortValue value)
{
	return cs_kind_is_bytewise(type.kind) ? cs_sort_hash_bytes(type, value.value) :
											value.abbreviation;
}

#endif
