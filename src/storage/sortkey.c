/*
 * sortkey.c
 *		Describe sort keys, and compare their by-reference values.
 */
#include "postgres.h"

#include "encoding/decimal.h"
#include "storage/page.h"
#include "storage/sortkey.h"
#include "storage/type.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

/* The digits after the point that an abbreviated numeric keeps. */
#define ABBREVIATED_SCALE 4

CsSortKey
cs_sort_key_of(Relation rel)
{
	CsOptions options = *cs_options_of(rel);
	CsSortKey key = {.ncolumns = options.nsort_columns};

	for (int i = 0; i < options.nsort_columns; i++)
	{
		AttrNumber attno = options.sort_columns[i].attno;
		CsType	   type = cs_type_of(TupleDescAttr(RelationGetDescr(rel), attno - 1)->atttypid);

		key.attnos[i] = attno;
		key.lengths[i] = type.length;
		key.kinds[i] = type.kind;
		key.descending |= options.sort_columns[i].descending << i;
	}
	return key;
}

static CsSlice
significant_bytes(CsType type, Datum value)
{
	return cs_slice_significant(type.kind, cs_slice_of(type, value));
}

int64
cs_sort_abbreviate_reference(CsType type, Datum value)
{
	int128 floor;

	if (type.kind != CS_KIND_NUMERIC)
		return (int64) ((uint64) (cs_prefix_of(significant_bytes(type, value)) >> 64) ^
						UINT64CONST(1) << 63);
	cs_decimal_floor(value, ABBREVIATED_SCALE, &floor);
	return (int64) Max(Min(floor, PG_INT64_MAX), PG_INT64_MIN);
}

int
cs_sort_compare_references(CsType type, Datum a, Datum b)
{
	int order = type.kind == CS_KIND_NUMERIC ?
					DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b)) :
					cs_slice_compare(significant_bytes(type, a), significant_bytes(type, b));

	return (order > 0) - (order < 0);
}

int64
cs_sort_hash_bytes(CsType type, Datum value)
{
	CsSlice slice = significant_bytes(type, value);

	return cs_checksum(slice.data, slice.nbytes);
}
