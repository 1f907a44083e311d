/*
 * strip.h
 *		Turn vectors into rows, several at a time.
 *
 * With many columns, one row's values lie on more cache lines and memory pages
 * than the processor keeps at hand.
 */
#ifndef CS_STRIP_H
#define CS_STRIP_H

#include "encoding/mask.h"

/* A vector has lanes up to a multiple of this. */
#define CS_STRIP_NROWS 16

/* Where one column of the rows gets its values. */
typedef struct CsStripColumn
{
	int			  index;
	const Datum	 *values; /* or NULL to leave the column as it is */
	const CsMask *nulls;  /* or NULL */
} CsStripColumn;

typedef struct CsStrip
{
	int	   width;  /* of a row */
	int	   first;  /* the lane of the first row, or -1 */
	Datum *values; /* row after row */
	bool  *isnull;
} CsStrip;

/* All values are null at first.  Allocates in the current memory context. */
extern void cs_strip_init(CsStrip *strip, int width);

/* Give one column the same value in all rows. */
extern void cs_strip_fill(CsStrip *strip, int index, Datum value, bool isnull);

/* The columns have other vectors now. */
static inline void
cs_strip_forget(CsStrip *strip)
{
	strip->first = -1;
}

/* Copy out the whole row of one lane. */
extern void cs_strip_read(CsStrip *strip, const CsStripColumn *columns, int ncolumns, int lane,
						  Datum *values, bool *isnull);

#endif
