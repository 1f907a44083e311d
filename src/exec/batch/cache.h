/*
 * cache.h
 *		Remember an answer for each dictionary code or integer that has come by.
 */
#ifndef CS_CACHE_H
#define CS_CACHE_H

#include "exec/batch/batch.h"

/*
 * Answer some keys, which have the form of the vector looked up and no nulls.
 * nulls starts empty.  Returning false abandons the lookup.
 */
typedef bool (*CsCacheResolver)(void *argument, const CsVector *keys, const CsRows *rows,
								int64 *answers, CsMask *nulls);

typedef struct CsCache
{
	CsCacheResolver resolve;
	void		   *argument;
	MemoryContext	context;
	uint16		   *states;
	int64		   *entries;
	int				nbits;

	/* What the keys mean: a dictionary's serial, or the scale of decimals. */
	CsForm form;
	uint64 meaning;

	/* Since the cache was last emptied. */
	uint64 nlookups;
	uint64 nmisses;
} CsCache;

/* Allocates in the current context, but not until it is used. */
extern void cs_cache_init(CsCache *cache, CsCacheResolver resolve, void *argument);
extern void cs_cache_clear(CsCache *cache);

/* Clear it and give back its memory. */
extern void cs_cache_release(CsCache *cache);

/*
 * Set answers[row], or the row's bit in nulls, for rows that are not null.  The
 * keys are codes, by-value Datums, or decimals of one display scale.  False if
 * the resolver gave up, which empties the cache.
 */
extern bool cs_cache_lookup(CsCache *cache, CsScratch *scratch, const CsVector *keys,
							const CsRows *rows, int64 *answers, CsMask *nulls);

/* Have keys repeated too seldom to be worth looking up? */
extern bool cs_cache_is_futile(const CsCache *cache);

#endif
