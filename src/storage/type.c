/*
 * type.c
 *		Choose the kind of a type.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "storage/type.h"
#include "utils/lsyscache.h"

CsType
cs_type_of(Oid typid)
{
	CsType type;
	bool   by_value;

	get_typlenbyvalalign(typid, &type.length, &by_value, &type.align);
	switch (typid < FirstGenbkiObjectId ? typid : getBaseType(typid))
	{
		case FLOAT4OID:
			type.kind = CS_KIND_FLOAT4;
			break;
		case FLOAT8OID:
			type.kind = CS_KIND_FLOAT8;
			break;
		case NUMERICOID:
			type.kind = CS_KIND_NUMERIC;
			break;
		case BPCHAROID:
			type.kind = CS_KIND_PADDED;
			break;
		default:
			type.kind = by_value ? CS_KIND_INT : type.length > 0 ? CS_KIND_FIXED : CS_KIND_BYTES;
	}
	return type;
}
