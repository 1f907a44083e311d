/*
 * sorter.h
 *		A sort of rows that are given as arrays, in a share of maintenance_work_mem.
 */
#ifndef CS_POLICY_SORTER_H
#define CS_POLICY_SORTER_H

#include "executor/tuptable.h"
#include "utils/tuplesort.h"

typedef struct CsSorter
{
	Tuplesortstate *sort;
	bool			is_sorted;
	uint64			nread;

	/* Fill in its values, and call cs_sorter_put(). */
	TupleTableSlot *in;

	/* Deformed by cs_sorter_next(), and valid until its next call. */
	TupleTableSlot *out;
} CsSorter;

/*
 * Rows have the given columns and then nnumbers bigints, which are not null at first.
 * They are sorted by these of them, ascending, with nulls first.
 */
extern CsSorter cs_sorter_begin(TupleDesc columns, int nnumbers, const AttrNumber *keys, int nkeys);

/* Sorted by all its nnumbers bigints, at most three. */
extern CsSorter cs_sorter_begin_numbers(int nnumbers);

extern void cs_sorter_put(CsSorter *sorter);

/* False at the end.  Takes interrupts, and yields. */
extern bool cs_sorter_next(CsSorter *sorter);
extern void cs_sorter_end(CsSorter *sorter);

/* The "less than" of a type's default order, or an error. */
extern Oid cs_sorter_operator(Oid typid);

#endif
