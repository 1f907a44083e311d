/*
 * place.h
 *		A reader's place in a tablet, and its cursors there.
 */
#ifndef CS_PLACE_H
#define CS_PLACE_H

#include "nodes/pg_list.h"
#include "tablet/nested.h"

typedef struct CsOpenChunk
{
	CsCursor *cursor;
	int		  key;
	uint64	  visit;
	bool	  has_read;

	/* What was last read, and for which CsFrame.  Only some lanes may be valid. */
	uint64			frame;
	const CsVector *vector;
	CsMask			valid;
} CsOpenChunk;

/* Starts as zeros but for the context. */
typedef struct CsPlace
{
	CsTablet *tablet;
	CsSource *source;
	uint32	  vectorno;
	uint64	  visit; /* unique within the process */

	/* Each visit hands out the same cursors anew. */
	MemoryContext context;
	List		 *pool;
	int			  nused;
	CsOpenChunk **by_key;
	int			  nkeys;

	/* Optional: called before a cursor first reads a chunk of CS_NEST_JSON. */
	void (*prepare_document)(void *argument, CsCursor *cursor, int chunk);
	void *argument;
} CsPlace;

typedef enum CsEvidence
{
	CS_BY_BOUNDS,
	CS_BY_BLOOM,
	CS_BY_ZONE
} CsEvidence;

extern void cs_place_enter(CsPlace *place, CsTablet *tablet, CsSource *source);

/* Be where another place is, but with cursors that do not disturb its own. */
extern void cs_place_follow(CsPlace *place, const CsPlace *leader);

/* Free the cursors, by resetting their context. */
extern void cs_place_release(CsPlace *place);

/* A chunk has a spare cursor too, for results that are copied at once. */
extern CsOpenChunk *cs_place_open(CsPlace *place, int chunk, bool spare);

static inline CsCursor *
cs_place_cursor(CsPlace *place, int chunk)
{
	return cs_place_open(place, chunk, false)->cursor;
}

/* The cursor, for reading values. */
extern CsCursor *cs_place_reader(CsPlace *place, CsOpenChunk *open);

/* False if the tablet is older than the column. */
static inline bool
cs_place_has_column(const CsPlace *place, int chunk)
{
	return chunk < cs_tablet_nchunks(place->tablet);
}

/* Judge a chunk, or for CS_BY_ZONE its current vector. */
extern CsMatch cs_place_match(CsPlace *place, int chunk, CsPredicate *predicate,
							  CsEvidence evidence);

#endif
