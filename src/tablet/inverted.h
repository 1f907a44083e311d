/*
 * inverted.h
 *		Inverted indexes: from the values of a chunk to the rows of its tablet.
 *
 * An index belongs to a chunk of scalars: a column, the ELEMENTS of an array, a
 * field, or the TAGS, STRINGS or NUMBERS of a JSON path.  It answers the
 * predicates that a cursor would filter that chunk with, exactly and without
 * reading the chunk.  However many arrays lie between, it gives the rows of the
 * tablet: those with some value in the chunk that passes.
 */
#ifndef CS_INVERTED_H
#define CS_INVERTED_H

#include "tablet/reader.h"
#include "tablet/rowset.h"

/* Holds the buffers of searches, in any index of any tablet. */
typedef struct CsSearcher CsSearcher;

extern CsSearcher *cs_searcher_create(MemoryContext context);

/* Is there an index that can answer?  None answers IS [NOT] NULL or a negated set.  Reads nothing. */
extern bool cs_inverted_answers(const CsTablet *tablet, int chunk, const CsPredicate *predicate);

/* Add the rows that pass to a set.  The index must be able to answer. */
extern void cs_inverted_search(CsSearcher *searcher, CsTablet *tablet, CsSource *source, int chunk,
							   CsPredicate *predicate, CsRowSet *rows);

#endif
