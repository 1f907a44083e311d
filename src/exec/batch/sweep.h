/*
 * sweep.h
 *		Answer a dictionary's entries in order, ahead of the rows that use them.
 *
 * Codes count up in order of first appearance, so a scan that keeps many rows
 * needs nearly every entry up to the greatest code so far.  Taking them in order
 * decodes them fastest, and a row then costs one load.
 */
#ifndef CS_SWEEP_H
#define CS_SWEEP_H

#include "exec/batch/cache.h"

typedef struct CsSweep
{
	CsCacheResolver resolve;
	void		   *argument;
	MemoryContext	context;

	uint64 serial; /* of the dictionary */
	bool   is_abandoned;
	uint64 nlookups;
	uint32 nanswered;
	uint32 capacity;
	int64 *answers;
	bool  *is_null;
	bool   has_nulls;
} CsSweep;

/* Allocates in the current context, but not until it is used. */
extern void cs_sweep_init(CsSweep *sweep, CsCacheResolver resolve, void *argument);

/* Give back its memory. */
extern void cs_sweep_release(CsSweep *sweep);

/* Give up the current dictionary. */
extern void cs_sweep_abandon(CsSweep *sweep);

/*
 * As cs_cache_lookup(), for codes.  The resolver runs cautiously, since no row
 * may have an entry.  False if it refuses or if sweeping would not pay.
 */
extern bool cs_sweep_lookup(CsSweep *sweep, CsScratch *scratch, const CsVector *keys,
							const CsRows *rows, int64 *answers, CsMask *nulls);

#endif
