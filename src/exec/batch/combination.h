/*
 * combination.h
 *		One integer for the values of a few columns.
 *
 * Each column has an equal share of the bits, for a dictionary code or a small
 * integer.  Zero stands for null.
 */
#ifndef CS_COMBINATION_H
#define CS_COMBINATION_H

#include "exec/batch/batch.h"

#define CS_COMBINATION_MAX_NCOLUMNS 3

typedef struct CsCombination
{
	int				ncolumns;
	int				columns[CS_COMBINATION_MAX_NCOLUMNS];
	const CsVector *vectors[CS_COMBINATION_MAX_NCOLUMNS]; /* as last packed */
	uint64			serials[CS_COMBINATION_MAX_NCOLUMNS]; /* of their dictionaries, or zero */
} CsCombination;

/*
 * Combine columns of integers or with small dictionaries; false for others.  Sets
 * *changed if earlier keys have lost their meaning.
 */
extern bool cs_combination_pack(CsCombination *combination, CsBatch *batch, const CsRows *rows,
								bool *changed, CsVector *keys);

/* One column's values in some keys. */
extern const CsVector *cs_combination_unpack(const CsCombination *combination, CsScratch *scratch,
											 int column, const CsVector *keys, int nrows);

#endif
