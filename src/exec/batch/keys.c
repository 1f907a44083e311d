/*
 * keys.c
 *		Turn key vectors into integers, and back.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/batch/keys.h"
#include "exec/batch/lanes.h"
#include "miscadmin.h"
#include "utils/memutils.h"

/* A dictionary of up to this size is translated whole, so that a row costs one load. */
#define MAX_MAP_NENTRIES 2048

/* Beside other keys an entry may be in many groups, and is then decoded for each. */
#define MIN_SHARED_BORROWED_NENTRIES 32768

static bool
intern_entries(void *argument, const CsVector *keys, const CsRows *rows, int64 *codes,
			   CsMask *nulls)
{
	CsKeyCoder *coder = argument;

	cs_interner_add(&coder->interner, coder->scratch, cs_vector_datums(coder->scratch, keys, rows),
					rows, codes);
	return true;
}

static bool
take_entries(void *argument, const CsVector *keys, const CsRows *rows, int64 *codes, CsMask *nulls)
{
	CsKeyCoder *coder = argument;

	coder->nentries_taken += rows->count;
	return intern_entries(coder, keys, rows, codes, nulls);
}

void
cs_key_init(CsKeyCoder *coder, CsEquality *equality, bool alone)
{
	*coder = (CsKeyCoder){.equality = equality,
						  .min_borrowed_nentries =
							  alone ? MAX_MAP_NENTRIES : MIN_SHARED_BORROWED_NENTRIES};
	cs_interner_init(&coder->interner, equality);
	cs_cache_init(&coder->cache, take_entries, coder);
	cs_key_reset(coder);
}

void
cs_key_reset(CsKeyCoder *coder)
{
	CsSameness sameness = coder->equality->sameness;

	coder->interns = sameness != CS_SAME_LANE && sameness != CS_SAME_NUMERIC;
	coder->scale = -1;
	coder->map_serial = coder->nentries_taken = 0;
	coder->borrowed = NULL;
	cs_interner_reset(&coder->interner);
	cs_cache_clear(&coder->cache);
}

/* Bring the map up to date with a dictionary, which may have grown, if that pays. */
static bool
map_dictionary(CsKeyCoder *coder, const CsVector *vector, int nrows)
{
	CsDict *dict = vector->dict;

	if (coder->map_serial != dict->serial)
		coder->nmapped = 0;
	coder->map_serial = dict->serial;
	if (dict->nentries > MAX_MAP_NENTRIES || dict->nentries - coder->nmapped > 4 * nrows)
		return false;
	if (coder->map == NULL)
		coder->map = MemoryContextAllocZero(coder->cache.context, MAX_MAP_NENTRIES * sizeof(int64));
	while (coder->nmapped < dict->nentries)
	{
		int		count = Min(dict->nentries - coder->nmapped, CS_VECTOR_NROWS);
		uint32 *entries = cs_scratch_array(coder->scratch, count, sizeof(uint32));
		CsRows	rows = cs_rows_all(coder->scratch, count);

		for (int i = 0; i < count; i++)
			entries[i] = coder->nmapped + i;
		intern_entries(coder, &(CsVector){.form = CS_FORM_DICT, .codes = entries, .dict = dict},
					   &rows, coder->map + coder->nmapped, NULL);
		coder->nmapped += count;
	}
	return true;
}

static bool
has_large_dictionary(const CsVector *vector)
{
	return vector->form == CS_FORM_DICT && vector->dict->nentries > MAX_MAP_NENTRIES;
}

bool
cs_key_changes_dictionary(const CsKeyCoder *coder, const CsVector *vector)
{
	return has_large_dictionary(vector) && vector->dict->serial != coder->map_serial;
}

/* Borrow a dictionary if it is the first, and no two of its entries are equal. */
static void
try_borrowing(CsKeyCoder *coder, const CsVector *vector)
{
	if (coder->borrowed != NULL || coder->interner.dict.nentries > 0 ||
		vector->form != CS_FORM_DICT || vector->dict->keep == NULL ||
		vector->dict->nentries <= coder->min_borrowed_nentries ||
		coder->equality->sameness != CS_SAME_BYTES || coder->equality->type.kind == CS_KIND_PADDED)
		return;
	coder->borrowed = coder->spare =
		vector->dict->keep(vector->dict, coder->spare, coder->cache.context);
	coder->map_serial = vector->dict->serial;
	coder->nmapped = 0;
}

CS_KERNEL(void, widen_codes, (int64 *restrict lanes, const uint32 *codes, int nrows), (lanes, codes, nrows))
{
	for (int i = 0; i < nrows; i++)
		lanes[i] = codes[i];
}

/* Do equal lanes mean identical values? */
static bool
has_plain_lanes(const CsKeyCoder *coder, const CsVector *vector)
{
	return vector->form == CS_FORM_DECIMAL ? vector->dscales == NULL :
											 cs_type_is_by_value(coder->equality->type);
}

static CsVector
intern_vector(CsKeyCoder *coder, CsScratch *scratch, const CsVector *vector, const CsRows *present)
{
	int64 *lanes = cs_scratch_lanes(scratch, present->nlanes);

	coder->scratch = scratch;

	if (vector->form != CS_FORM_DICT &&
		(!has_plain_lanes(coder, vector) || cs_cache_is_futile(&coder->cache)))
		intern_entries(coder, vector, present, lanes, NULL);
	else if (vector->form == CS_FORM_DICT && map_dictionary(coder, vector, present->count))
	{
		const int64	 *map = coder->map;
		const uint32 *codes = vector->codes;

#pragma GCC unroll 4
		for (int i = 0, nrows = present->nlanes; i < nrows; i++)
			lanes[i] = map[codes[i] % MAX_MAP_NENTRIES];
	}
	else
		cs_cache_lookup(&coder->cache, scratch, vector, present, lanes, NULL);
	if (coder->interner.has_spellings)
	{
		uint32 *spellings = cs_scratch_array(scratch, present->nlanes, sizeof(uint32));

		for (int i = 0; i < present->nlanes; i++)
		{
			spellings[i] = cs_mask_test(present->mask, i) ? lanes[i] >> 32 : 0;
			lanes[i] = (uint32) lanes[i];
		}
		coder->spellings = spellings;
	}
	return (CsVector){.values = (Datum *) lanes,
					  .has_bounds = true,
					  .max = Max(coder->interner.dict.nentries, 1) - 1};
}

bool
cs_key_encode(CsKeyCoder *coder, CsScratch *scratch, const CsVector *vector, const CsRows *rows,
			  CsVector *coded)
{
	CsMask present = *rows->mask;

	cs_mask_remove(&present, vector->nulls);
	*coded = *vector;
	coder->spellings = NULL;
	try_borrowing(coder, vector);
	if (cs_mask_is_empty(&present))
		*coded = (CsVector){.values = (Datum *) cs_scratch_lanes(scratch, rows->nlanes)};
	else if (coder->borrowed != NULL)
	{
		int64 *lanes = cs_scratch_lanes(scratch, rows->nlanes);

		if (vector->form != CS_FORM_DICT || vector->dict->serial != coder->borrowed->serial)
			return false;
		widen_codes(lanes, vector->codes, rows->nlanes);
		*coded = (CsVector){.values = (Datum *) lanes,
							.has_bounds = true,
							.max = vector->has_bounds ? vector->max : vector->dict->nentries - 1};
	}
	else if (coder->interns)
	{
		CsRows list = cs_rows_without(scratch, rows, vector->nulls);

		*coded = intern_vector(coder, scratch, vector, &list);
	}
	else if (coder->equality->sameness == CS_SAME_NUMERIC)
	{
		if (vector->form == CS_FORM_DICT ||
			!cs_vector_decimals(scratch, vector, &present, rows->nlanes, coded) ||
			coded->dscales != NULL || (coder->scale >= 0 && coder->scale != coded->scale))
			return false;
		coder->scale = coded->scale;
	}

	coded->nulls = memcmp(&present, rows->mask, sizeof(CsMask)) == 0 ? NULL : vector->nulls;
	if (coded->nulls != NULL)
	{
		int64 *lanes = cs_scratch_lanes(scratch, rows->nlanes);

		cs_lanes_fill(lanes, rows->nlanes, 0);
		cs_lanes_blend(lanes, CS_LANES(coded), &present);
		coded->values = (Datum *) lanes;
	}
	return true;
}

void
cs_key_intern(CsKeyCoder *coder, int64 *words, int stride, uint32 count, const int64 *null_bits,
			  int bit)
{
	CsScratch	  scratch;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore recoding", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(context);

	cs_scratch_init(&scratch);
	coder->scratch = &scratch;
	for (Size first = 0; first < count && (coder->scale >= 0 || coder->borrowed != NULL ||
										   coder->equality->sameness == CS_SAME_LANE);
		 first += CS_VECTOR_NROWS)
	{
		int		 nrows = Min(count - first, CS_VECTOR_NROWS);
		int64	*lanes = cs_scratch_lanes(&scratch, nrows);
		int64	*codes = cs_scratch_lanes(&scratch, nrows);
		CsMask	 present = {0};
		CsRows	 rows;
		CsVector values;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < nrows; i++)
		{
			lanes[i] = words[(first + i) * stride];
			if (!(null_bits[(first + i) * stride] >> bit & 1))
				cs_mask_set(&present, i);
		}
		rows = cs_rows_of(&scratch, &present, nrows);
		values = cs_key_decode(coder, &scratch, lanes, nrows);
		take_entries(coder, &values, &rows, codes, NULL);
		for (int i = 0; i < rows.count; i++)
			words[(first + rows.list[i]) * stride] = codes[rows.list[i]];
		cs_scratch_reset(&scratch);
	}
	MemoryContextSwitchTo(caller_context);
	MemoryContextDelete(context);
	coder->interns = true;
	coder->scale = -1;
	coder->borrowed = NULL;
	coder->nentries_taken = coder->interner.dict.nentries;
}

CsVector
cs_key_decode(CsKeyCoder *coder, CsScratch *scratch, const int64 *lanes, int nrows)
{
	if (coder->borrowed != NULL)
	{
		coder->borrowed->forget(coder->borrowed);
		return cs_vector_of_codes(scratch, coder->borrowed, lanes, nrows);
	}
	if (coder->interns)
		return cs_interner_vector(&coder->interner, scratch, lanes, nrows);
	return (CsVector){.form = coder->equality->sameness == CS_SAME_NUMERIC ? CS_FORM_DECIMAL :
																			 CS_FORM_DATUM,
					  .values = (const Datum *) lanes,
					  .scale = Max(coder->scale, 0)};
}
