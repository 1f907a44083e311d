/*
 * cache.c
 *		A cache that resolves its misses a vector at a time.
 *
 * Each code of a dictionary has its own place.  Other keys share a bounded number,
 * and one that loses its place is simply resolved again.  So a hit costs no branch.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "exec/batch/cache.h"
#include "exec/batch/lanes.h"
#include "port/pg_bitutils.h"

#define MAX_NBITS 16
#define MAX_NARROW_NKEYS 64

/* An entry's state.  Within a lookup, PENDING + i waits for the i'th miss. */
#define EMPTY 0
#define ANSWERED 1
#define ANSWERED_NULL 2
#define PENDING 3

void
cs_cache_init(CsCache *cache, CsCacheResolver resolve, void *argument)
{
	*cache = (CsCache){.resolve = resolve, .argument = argument, .context = CurrentMemoryContext};
}

void
cs_cache_clear(CsCache *cache)
{
	cache->nbits = 0;
	cache->nlookups = cache->nmisses = 0;
}

void
cs_cache_release(CsCache *cache)
{
	cs_cache_clear(cache);
	cs_block_free(cache->states);
	cache->states = NULL;
}

bool
cs_cache_is_futile(const CsCache *cache)
{
	return cache->form != CS_FORM_DICT && cache->nmisses > 2 << MAX_NBITS &&
		   cache->nmisses > cache->nlookups * 0.8;
}

/* Empty the cache if the keys have a new meaning or need more room. */
static void
prepare(CsCache *cache, const CsVector *keys, int nrows)
{
	bool   coded = keys->form == CS_FORM_DICT;
	uint64 meaning = coded ? keys->dict->serial : keys->scale;
	int	   max_nbits = coded ? 32 : MAX_NBITS;
	int	   nbits;

	if (keys->form != cache->form || meaning != cache->meaning)
		cs_cache_clear(cache);
	nbits = pg_ceil_log2_64(coded ? keys->dict->nentries : 4 * Max(cache->nmisses, nrows));
	nbits = Min(Max(nbits, 4), max_nbits);
	if (nbits <= cache->nbits)
		return;
	if (cache->nbits > 0)
		nbits = Min(nbits + 1, max_nbits);
	cache->states = cs_block_replace(cache->context, cache->states,
									 (sizeof(uint16) + (coded ? 1 : 2) * sizeof(int64)) << nbits);
	cache->entries = (int64 *) (cache->states + ((Size) 1 << nbits));
	memset(cache->states, EMPTY, sizeof(uint16) << nbits);
	cache->nbits = nbits;
	cache->form = keys->form;
	cache->meaning = meaning;
}

static pg_attribute_always_inline uint64
place_of(int64 key, int nbits, bool coded)
{
	return coded ? key : (key * UINT64CONST(0x9E3779B97F4A7C15)) >> (64 - nbits);
}

/* An entry is an answer, followed by its key unless that is its place. */
#define ANSWER(place) entries[coded ? (place) : 2 * (place)]
#define KEY(place) entries[2 * (place) + 1]

static pg_attribute_always_inline bool
lookup(CsCache *cache, CsScratch *scratch, const CsVector *keys, const CsRows *rows,
	   int64 *restrict answers, CsMask *nulls, bool coded)
{
	int64		 *entries = cache->entries;
	uint16		 *states = cache->states;
	const uint32 *codes = keys->codes;
	const int64	 *lanes = CS_LANES(keys);
	const uint16 *list = rows->list;
	int			  nbits = cache->nbits;
	uint16		  missed[CS_VECTOR_NROWS + 1];
	int			  nmissed = 0;
	int			  nwaiting = 0;
	int			  nnew = 0;
	int64		 *new_lanes;
	uint32		 *new_codes;
	int64		 *resolved;
	CsVector	  new_keys = *keys;
	CsMask		  new_mask;
	CsMask		  new_nulls;
	CsRows		  new_rows;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		int	   row = list[i];
		int64  key = coded ? codes[row] : lanes[row];
		uint64 place = place_of(key, nbits, coded);

		answers[row] = ANSWER(place);
		missed[nmissed] = row;
		nmissed += (!coded && KEY(place) != key) | (states[place] != ANSWERED);
	}
	if (nmissed == 0)
		return true;

	/* A row that waits has the number of its miss for an answer. */
	new_lanes = cs_scratch_lanes(scratch, nmissed + 1);
	new_codes = cs_scratch_array(scratch, nmissed + 1, sizeof(uint32));
	for (int i = 0; i < nmissed; i++)
	{
		int	   row = missed[i];
		int64  key = coded ? codes[row] : lanes[row];
		uint64 place = place_of(key, nbits, coded);
		int	   state = states[place] & -(coded || KEY(place) == key);
		int	   is_new = state == EMPTY;

		if (unlikely(state == ANSWERED_NULL))
		{
			cs_mask_set(nulls, row);
			continue;
		}
		state |= (PENDING + nnew) & -is_new;
		if (!coded)
			KEY(place) = key;
		states[place] = state;
		new_lanes[nnew] = key;
		new_codes[nnew] = key;
		nnew += is_new;
		answers[row] = state - PENDING;
		missed[nwaiting++] = row;
	}
	if (nnew == 0)
		return true;

	cache->nmisses += nnew;
	new_keys.nulls = NULL;
	new_keys.values = (Datum *) new_lanes;
	new_keys.codes = new_codes;
	cs_mask_fill(&new_mask, nnew);
	cs_mask_clear(&new_nulls);
	new_rows = cs_rows_of(scratch, &new_mask, nnew);
	resolved = cs_scratch_lanes(scratch, nnew);
	if (!cache->resolve(cache->argument, &new_keys, &new_rows, resolved, &new_nulls))
	{
		cs_cache_clear(cache);
		return false;
	}
	for (int i = 0; i < nnew; i++)
	{
		uint64 place = place_of(new_lanes[i], nbits, coded);

		ANSWER(place) = resolved[i];
		if (!coded)
			KEY(place) = new_lanes[i];
		states[place] = ANSWERED + cs_mask_test(&new_nulls, i);
	}
	if (!cs_mask_is_empty(&new_nulls))
		for (int i = 0; i < nwaiting; i++)
			if (cs_mask_test(&new_nulls, answers[missed[i]]))
				cs_mask_set(nulls, missed[i]);
	for (int i = 0; i < nwaiting; i++)
		answers[missed[i]] = resolved[answers[missed[i]]];
	return true;
}

/* Look up once each of the few keys that lie within the bounds and are in use. */
static bool
lookup_narrow(CsCache *cache, CsScratch *scratch, const CsVector *keys, const CsRows *rows,
			  int64 *restrict answers, CsMask *nulls)
{
	const int64	 *lanes = CS_LANES(keys);
	const uint16 *list = rows->list;
	int64		  min = keys->min;
	int			  nkeys = keys->max - min + 1;
	bool		  used[MAX_NARROW_NKEYS] = {nkeys == 1};
	int64		  few_lanes[MAX_NARROW_NKEYS];
	int64		  few_answers[MAX_NARROW_NKEYS];
	CsVector	  few = *keys;
	CsMask		  few_mask = {0};
	CsMask		  few_nulls = {0};
	CsRows		  few_rows;

#pragma GCC unroll 4
	for (int i = 0, count = nkeys == 1 ? 0 : rows->count; i < count; i++)
		used[lanes[list[i]] - min] = true;
	for (int i = 0; i < nkeys; i++)
	{
		few_lanes[i] = min + i;
		few_mask.words[i / 64] |= (uint64) used[i] << i % 64;
	}
	few.values = (Datum *) few_lanes;
	few_rows = cs_rows_of(scratch, &few_mask, nkeys);
	prepare(cache, keys, few_rows.count);
	if (!lookup(cache, scratch, &few, &few_rows, few_answers, &few_nulls, false))
		return false;

	if (nkeys == 1)
		cs_lanes_fill(answers, rows->nlanes, few_answers[0]);
#pragma GCC unroll 4
	for (int i = 0, count = nkeys == 1 ? 0 : rows->count; i < count; i++)
		answers[list[i]] = few_answers[lanes[list[i]] - min];
	if (!cs_mask_is_empty(&few_nulls))
		cs_mask_foreach(row, rows->mask)
			if (cs_mask_test(&few_nulls, lanes[row] - min))
				cs_mask_set(nulls, row);
	return true;
}

bool
cs_cache_lookup(CsCache *cache, CsScratch *scratch, const CsVector *keys, const CsRows *rows,
				int64 *answers, CsMask *nulls)
{
	cache->nlookups += rows->count;
	if (keys->form != CS_FORM_DICT && keys->has_bounds &&
		(uint64) keys->max - keys->min < Min(rows->count / 8, MAX_NARROW_NKEYS))
		return lookup_narrow(cache, scratch, keys, rows, answers, nulls);
	prepare(cache, keys, rows->count);
	if (keys->form == CS_FORM_DICT)
		return lookup(cache, scratch, keys, rows, answers, nulls, true);
	return lookup(cache, scratch, keys, rows, answers, nulls, false);
}
