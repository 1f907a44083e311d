/*
 * keys.c
 *		A bitmap of the keys' hashes, and while they are few the values of each column.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "policy/keys.h"
#include "storage/options.h"
#include "storage/type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#define BITMAP_NBITS (1 << 25)
#define MAX_NVALUES 65536
#define MAX_VALUES_NBYTES (8 * 1024 * 1024)

typedef struct Column
{
	Form_pg_attribute attribute;
	FmgrInfo		 *hash;	  /* or NULL if its type has none */
	Datum			 *values; /* or NULL if no predicate can be made of them */
	CsPredicate		 *predicate;
} Column;

struct CsNewKeys
{
	int			  ncolumns;
	Column		 *columns;
	uint8		 *bitmap;
	int			  nvalues;
	Size		  values_nbytes;
	MemoryContext scratch;
};

/* Are equal values the same to a tablet? */
static bool
suits_predicates(Form_pg_attribute attribute)
{
	CsKind kind = cs_type_of(attribute->atttypid).kind;

	return cs_options_can_sort(attribute->atttypid) &&
		   (kind == CS_KIND_INT || cs_kind_is_bytewise(kind)) &&
		   (!OidIsValid(attribute->attcollation) ||
			get_collation_isdeterministic(attribute->attcollation));
}

CsNewKeys *
cs_new_keys_create(TupleDesc key)
{
	CsNewKeys *keys = palloc(sizeof(CsNewKeys));

	*keys = (CsNewKeys){key->natts, palloc0(key->natts * sizeof(Column)), palloc0(BITMAP_NBITS / 8),
						.scratch = AllocSetContextCreate(CurrentMemoryContext, "columnstore keys",
														 ALLOCSET_SMALL_SIZES)};
	for (int i = 0; i < key->natts; i++)
	{
		Column		   *column = &keys->columns[i];
		TypeCacheEntry *type = lookup_type_cache(TupleDescAttr(key, i)->atttypid,
												 TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC_FINFO);

		column->attribute = TupleDescAttr(key, i);
		column->hash = OidIsValid(type->hash_proc) ? &type->hash_proc_finfo : NULL;
		column->values =
			suits_predicates(column->attribute) ? palloc(MAX_NVALUES * sizeof(Datum)) : NULL;
	}
	return keys;
}

static uint32
bit_of(CsNewKeys *keys, const Datum *values, const bool *isnull)
{
	MemoryContext caller = MemoryContextSwitchTo(keys->scratch);
	uint32		  hash = 0;

	for (int i = 0; i < keys->ncolumns; i++)
	{
		const Column *column = &keys->columns[i];

		if (column->hash != NULL && !isnull[i])
			hash ^= DatumGetUInt32(
				FunctionCall1Coll(column->hash, column->attribute->attcollation, values[i]));
		hash = murmurhash32(hash);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(keys->scratch);
	return hash % BITMAP_NBITS;
}

void
cs_new_keys_add(CsNewKeys *keys, const Datum *values, const bool *isnull)
{
	uint32 bit = bit_of(keys, values, isnull);
	bool   is_full = keys->nvalues == MAX_NVALUES || keys->values_nbytes > MAX_VALUES_NBYTES;

	keys->bitmap[bit / 8] |= 1 << (bit % 8);
	for (int i = 0; i < keys->ncolumns; i++)
	{
		Column			 *column = &keys->columns[i];
		Form_pg_attribute attribute = column->attribute;

		if (is_full || isnull[i])
			column->values = NULL;
		if (column->values == NULL)
			continue;
		column->values[keys->nvalues] =
			datumCopy(values[i], attribute->attbyval, attribute->attlen);
		keys->values_nbytes += datumGetSize(values[i], attribute->attbyval, attribute->attlen);
	}
	keys->nvalues += !is_full;
}

bool
cs_new_keys_may_have(CsNewKeys *keys, const Datum *values, const bool *isnull)
{
	uint32 bit = bit_of(keys, values, isnull);

	return keys->bitmap[bit / 8] & 1 << (bit % 8);
}

/* A tablet's integers are signed, whatever the upper bits of their Datums. */
CsPredicate *
cs_new_keys_predicate(CsNewKeys *keys, int columnno)
{
	Column *column = &keys->columns[columnno];
	CsType	type = cs_type_of(column->attribute->atttypid);
	int		nspare_bits = type.kind == CS_KIND_INT ? 64 - 8 * type.length : 0;

	if (column->predicate != NULL || column->values == NULL)
		return column->predicate;
	for (int i = 0; i < keys->nvalues; i++)
		column->values[i] = (int64) (column->values[i] << nspare_bits) >> nspare_bits;
	return column->predicate = cs_predicate_set(type, column->values, keys->nvalues, false);
}
