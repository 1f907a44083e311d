/*
 * percentile.c
 *		The fractions of exact and approximate percentiles.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/agg/percentile.h"
#include "exec/batch/lanes.h"
#include "storage/type.h"
#include "utils/array.h"

void
cs_percentile_check(double fraction)
{
	if (!(fraction >= 0 && fraction <= 1))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("percentile value %g is not between 0 and 1", fraction));
}

Datum
cs_percentiles(Datum fractions, Oid element_type, CsPercentileFinder find, const void *values)
{
	ArrayType *array;
	CsType	   type;
	Datum	  *elements;
	bool	  *nulls;
	int		   nelements;

	if (!OidIsValid(element_type))
	{
		cs_percentile_check(DatumGetFloat8(fractions));
		return find(values, DatumGetFloat8(fractions));
	}
	array = DatumGetArrayTypeP(fractions);
	type = cs_type_of(element_type);
	deconstruct_array(array, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE, &elements, &nulls,
					  &nelements);
	for (int i = 0; i < nelements; i++)
		if (!nulls[i])
			elements[i] = cs_percentiles(elements[i], InvalidOid, find, values);
	return PointerGetDatum(construct_md_array(elements, nulls, ARR_NDIM(array), ARR_DIMS(array),
											  ARR_LBOUND(array), element_type, type.length,
											  cs_type_is_by_value(type), type.align));
}
