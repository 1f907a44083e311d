/*
 * quantiles.h
 *		Find the integer at any rank among many, in 20 kB.
 *
 * The answer is always one of the values.  Up to CS_SKETCH_MAX_NVALUES it is exact.
 * Beyond, its rank has a standard error of about 0.15% of their number at the median
 * and less towards either end, however they are distributed.
 */
#ifndef CS_QUANTILES_H
#define CS_QUANTILES_H

#include "sketch/sketch.h"

#define CS_QUANTILES_NLEVELS 10

typedef struct CsQuantiles
{
	CsSketch sketch;
	int64	 min;
	int64	 max;
	int64	 nskips; /* values to pass over before the next is sampled */
	int64	 nafter; /* and those that follow it in its stretch */
	uint16	 nvalues;
	uint8	 nlevels;
	uint8	 height; /* a value of level i stands for 2^(height + i) */
	uint16	 counts[CS_QUANTILES_NLEVELS];
	int64	 values[FLEXIBLE_ARRAY_MEMBER]; /* level by level, from the highest */
} CsQuantiles;

extern CsSketch *cs_quantiles_take(CsSketch *sketch, int64 value);

static pg_attribute_always_inline void
cs_quantiles_add(CsSketch **sketch, int64 value)
{
	CsQuantiles *quantiles = (CsQuantiles *) *sketch;

	if (quantiles != NULL && quantiles->nskips > 0 && value >= quantiles->min &&
		value <= quantiles->max)
		quantiles->nskips--;
	else
		*sketch = cs_quantiles_take(*sketch, value);
}

extern CsSketch *cs_quantiles_merge(CsSketch *sketch, const CsSketch *other);

/* A palloc'd copy. */
extern CsSketch *cs_quantiles_copy(const CsSketch *sketch);

/* A sketch's values in order, in the current memory context. */
typedef struct CsRanking CsRanking;

extern CsRanking *cs_quantiles_rank(const CsSketch *sketch);

/* As percentile_disc: the first value that a fraction of all, from 0 to 1, does not exceed. */
extern int64 cs_ranking_value(const CsRanking *ranking, double fraction);

#endif
