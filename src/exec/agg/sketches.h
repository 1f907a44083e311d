/*
 * sketches.h
 *		Sketches of SQL values, for the batch engine and for the aggregates' own functions.
 */
#ifndef CS_SKETCHES_H
#define CS_SKETCHES_H

#include "exec/agg/accumulator.h"
#include "sketch/sketch.h"

/* Gives equal values of one type the same hash.  Stored sketches depend on it. */
typedef struct CsHasher CsHasher;

/* Lives in the current memory context.  Raises an error if the type has no equality. */
extern CsHasher *cs_hasher_create(Oid type, Oid collation);
extern uint64	 cs_hasher_hash(CsHasher *hasher, Datum value);

/* What a sketch of quantiles holds for a float. */
extern int64 cs_sketch_key(double value);

/* fractions is a float8 or an array of them, and so is the result. */
extern Datum cs_sketch_percentiles(const CsSketch *sketch, Datum fractions, bool is_array);

/* One of the aggregates in src/sql/sketches.sql. */
typedef struct CsSketchAggregate
{
	const char				*name;
	const CsAccumulatorKind *kind;		   /* whose one word is a sketch of the first argument */
	bool					 is_quantiles; /* the accumulator's variant */
	CsSketch *(*copy)(const CsSketch *sketch); /* if the result is the sketch itself */
} CsSketchAggregate;

/* NULL for any other aggregate, and where the fraction or DISTINCT needs the aggregate's own functions. */
extern const CsSketchAggregate *cs_sketch_aggregate(const Aggref *aggref);

extern void cs_sketch_prepare(CsAccumulator *accumulator, const Aggref *aggref);

/* The result may be allocated in the current context.  *isnull starts false. */
extern Datum cs_sketch_result(const CsSketchAggregate *aggregate, const CsSketch *sketch,
							  NullableDatum fractions, bool is_array, bool *isnull);

#endif
