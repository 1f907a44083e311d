/*
 * check.h
 *		A pattern as it applies to one tablet: AND, OR and NOT over predicates on chunks.
 */
#ifndef CS_CHECK_H
#define CS_CHECK_H

#include "encoding/arena.h"
#include "exec/expr/pattern.h"
#include "exec/expr/place.h"
#include "tablet/inverted.h"

typedef struct CsCheck CsCheck;

/* Keeps the check that was made last.  Starts as zeros but for the arena. */
typedef struct CsBinding
{
	CsArena		   arena;
	const CsCheck *check;
	uint64		   visit; /* zero it when the pattern changes */
	int			   chunk;
} CsBinding;

/* What searches of inverted indexes keep from tablet to tablet.  Starts as zeros but for the context. */
typedef struct CsSearch
{
	MemoryContext context;
	CsSearcher	 *searcher;
	List		 *sets; /* for the parts of a check, by depth */
} CsSearch;

typedef enum CsFinding
{
	CS_FOUND_NOTHING, /* no index can tell */
	CS_FOUND_CANDIDATES,
	CS_FOUND_EXACTLY
} CsFinding;

/* The check of a chunk's values.  Reads nothing, and lasts until the binding is used for another. */
extern const CsCheck *cs_check_bind(CsBinding *binding, const CsPattern *pattern,
									const CsPlace *place, int chunk);

/* Judge the whole chunk, or for CS_BY_ZONE its current vector. */
extern CsMatch cs_check_match(const CsCheck *check, CsPlace *place, CsEvidence evidence);

/* A CsVectorTest, whose argument is a check. */
extern void cs_check_test(const void *argument, CsPlace *place, uint32 vectorno, CsMask *rows,
						  CsMask *sure);

/* A set for the results of a search at some depth. */
extern CsRowSet *cs_search_set(CsSearch *search, int depth);

/*
 * Search the parts of an AND or an OR, which a callback does one by one.  The tablet's rows
 * that may pass are put in the set for the depth.  So it is with the other two.
 */
extern CsFinding cs_search_parts(CsSearch *search, int depth, CsPlace *place, bool is_and,
								 CsFinding (*search_part)(CsSearch *, int, CsPlace *, const void *),
								 const void *const *parts, int nparts);
extern CsFinding cs_search_chunk(CsSearch *search, int depth, CsPlace *place, int chunk,
								 CsPredicate *predicate);
extern CsFinding cs_check_search(CsSearch *search, int depth, CsPlace *place, const void *argument);

#endif
