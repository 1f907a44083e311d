/*
 * percentile.h
 *		Answer for a fraction, or for an array of them.
 */
#ifndef CS_PERCENTILE_H
#define CS_PERCENTILE_H

/* The value at a fraction from 0 to 1. */
typedef Datum (*CsPercentileFinder)(const void *values, double fraction);

/* Raises PostgreSQL's error for a fraction that is out of range. */
extern void cs_percentile_check(double fraction);

/* fractions is a float8 and gives one value, or if there is an element type an array for an array. */
extern Datum cs_percentiles(Datum fractions, Oid element_type, CsPercentileFinder find,
							const void *values);

#endif
