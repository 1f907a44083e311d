/*
 * sort.h
 *		Sort the few values that a sketch holds.
 */
#ifndef CS_SKETCH_SORT_H
#define CS_SKETCH_SORT_H

#define CS_SKETCH_MAX_NVALUES 2560

/* Quick on random values, and quicker on a few sorted runs. */
extern void cs_sketch_sort(int64 *values, int nvalues);

#endif
