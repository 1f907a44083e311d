/*
 * postings.h
 *		Sets of rows as an inverted index stores them.  Private to this folder.
 */
#ifndef CS_POSTINGS_H
#define CS_POSTINGS_H

#include "encoding/arena.h"
#include "encoding/slice.h"
#include "tablet/rowset.h"

extern void cs_postings_add(CsRowSet *set, const uint32 *rows, uint32 count);
extern bool cs_postings_equal(const CsRowSet *set, const CsRowSet *other);

/* The stored form of count > 0 rows in ascending order. */
extern CsSlice cs_postings_encode(const uint32 *rows, uint32 count, CsRowSet *scratch,
								  CsArena *arena);

/*
 * Add stored rows, which have eight readable bytes after them, to a set.  False
 * if they are damaged.  Whatever the bytes, no row from nrows on is added.
 */
extern bool cs_postings_decode(CsSlice stored, uint32 nrows, CsRowSet *set);

#endif
