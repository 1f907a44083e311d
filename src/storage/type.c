/*
 * type.c
 *		Choose the kind of a type, and describe the types that nest.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "storage/type.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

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

/* Types may use each other many times over, so one column describes only this many fields. */
#define MAX_NFIELDS 4096

static const CsNesting *describe(Oid typid, int depth, int *nfields_left);

static CsNesting *
make_nesting(CsNest nest, int nitems)
{
	CsNesting *nesting = palloc0(offsetof(CsNesting, items) + nitems * sizeof(CsNestedType));

	nesting->nest = nest;
	nesting->nitems = nitems;
	return nesting;
}

/* A dropped field has no type, but older values still have its bytes. */
static CsNestedType
describe_field(Form_pg_attribute field, int depth, int *nfields_left)
{
	CsKind kind = field->attbyval ? CS_KIND_INT : field->attlen > 0 ? CS_KIND_FIXED : CS_KIND_BYTES;

	return (CsNestedType){field->attisdropped ? (CsType){kind, field->attlen, field->attalign} :
												cs_type_of(field->atttypid),
						  field->attlen == -1 && field->attstorage != TYPSTORAGE_PLAIN,
						  describe(field->atttypid, depth + 1, nfields_left)};
}

/* The type cache would wait for a lock on the type's relation, which a heap's insert does not. */
static const CsNesting *
describe_record(Oid relid, int depth, int *nfields_left)
{
	int		   nfields = 0;
	CsNesting *nesting;

	while (SearchSysCacheExists2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(nfields + 1)))
		nfields++;
	if (nfields == 0 || nfields > *nfields_left)
		return NULL;
	*nfields_left -= nfields;
	nesting = make_nesting(CS_NEST_RECORD, nfields);
	for (int i = 0; i < nfields; i++)
	{
		HeapTuple tuple = SearchSysCache2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(i + 1));

		if (!HeapTupleIsValid(tuple))
			return NULL;
		nesting->items[i] =
			describe_field((Form_pg_attribute) GETSTRUCT(tuple), depth, nfields_left);
		ReleaseSysCache(tuple);
	}
	return nesting;
}

static const CsNesting *
describe(Oid typid, int depth, int *nfields_left)
{
	CsNesting *nesting;
	Oid		   element;

	if (!OidIsValid(typid) || depth >= CS_MAX_NEST_DEPTH || get_typlen(typid) != -1)
		return NULL;
	typid = getBaseType(typid);
	if (typid == JSONBOID)
		return make_nesting(CS_NEST_JSON, 0);
	if (get_typtype(typid) == TYPTYPE_COMPOSITE)
		return describe_record(get_typ_typrelid(typid), depth, nfields_left);
	element = get_element_type(typid);
	if (!OidIsValid(element) || get_typtype(element) == TYPTYPE_PSEUDO)
		return NULL;
	nesting = make_nesting(CS_NEST_ARRAY, 1);
	nesting->items[0] =
		(CsNestedType){cs_type_of(element), false, describe(element, depth + 1, nfields_left)};
	return nesting;
}

const CsNesting *
cs_nesting_of(Oid typid)
{
	int nfields_left = MAX_NFIELDS;

	return describe(typid, 0, &nfields_left);
}
