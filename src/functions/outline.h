/*
 * outline.h
 *		List the paths that a column of a tablet was shredded into.
 */
#ifndef CS_OUTLINE_H
#define CS_OUTLINE_H

#include "tablet/nested.h"

/* What one path holds itself, without the paths below it. */
typedef struct CsOutlinePath
{
	const char *path; /* as in jsonpath, such as $.items[*].price */
	const char *type;
	const char *encodings;
	uint64		nvalues;
	uint64		nbytes;
	uint64		raw_nbytes;
	uint64		bloom_nbytes;
	uint64		index_nbytes;
} CsOutlinePath;

typedef void (*CsOutlineVisitor)(void *argument, const CsOutlinePath *path);

/* Visits nothing if the chunk is stored whole.  Leaves garbage in the current memory context. */
extern void cs_outline(const CsTablet *tablet, int chunk, Oid typid, CsOutlineVisitor visit,
					   void *argument);

#endif
