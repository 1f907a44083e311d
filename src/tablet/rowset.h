/*
 * rowset.h
 *		Sets of a tablet's rows, as Roaring bitmaps.
 */
#ifndef CS_ROWSET_H
#define CS_ROWSET_H

#include "encoding/mask.h"

#define CS_NO_VECTOR PG_UINT32_MAX

typedef struct CsRowSet CsRowSet;

/* An empty set, which is freed with its context, also after an error.  Clear it to use it again. */
extern CsRowSet *cs_rowset_create(MemoryContext context);
extern void		 cs_rowset_clear(CsRowSet *set);

extern void	  cs_rowset_and(CsRowSet *set, const CsRowSet *other);
extern void	  cs_rowset_or(CsRowSet *set, const CsRowSet *other);
extern uint32 cs_rowset_count(const CsRowSet *set);

/* The first vector from vectorno on that has a row in the set, or CS_NO_VECTOR. */
extern uint32 cs_rowset_next_vector(CsRowSet *set, uint32 vectorno);

/* Set *rows to those of one vector.  This and the last are fastest in ascending order. */
extern void cs_rowset_mask(CsRowSet *set, uint32 vectorno, CsMask *rows);

#endif
