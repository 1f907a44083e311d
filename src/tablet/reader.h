/*
 * reader.h
 *		Read a tablet: its footer, and its chunks vector by vector.
 *
 * A CsTablet holds what is parsed once and never changes, so it can be cached
 * and shared by scans.  A CsCursor holds one scan's buffers for one column and
 * moves from tablet to tablet without allocating them again.
 *
 * Damaged input raises ERRCODE_DATA_CORRUPTED, naming the source.  An error
 * leaves a CsTablet usable.
 */
#ifndef CS_READER_H
#define CS_READER_H

#include "encoding/source.h"
#include "tablet/predicate.h"

/* What the footer says of one chunk. */
typedef struct CsSummary
{
	CsType type;
	CsForm form; /* of every vector of the chunk */
	uint32 nnulls;
	uint32 ndistinct; /* an estimate */

	/*
	 * The exact least and greatest lane, for integers, floats and decimals
	 * that are not all null, and the exact sum, for integers and decimals.
	 */
	bool   has_bounds;
	Datum  min;
	Datum  max;
	bool   has_sum;
	int128 sum;
	int	   scale;
	bool   has_dscales; /* decimals differ in display scale */

	uint64 nbytes;	   /* as stored, with zone map, bloom filter, index and children */
	uint64 raw_nbytes; /* of the values before encoding */
	uint32 bloom_nbytes;
	uint64 index_nbytes; /* like the last, with those of the children */
} CsSummary;

typedef struct CsTablet CsTablet;
typedef struct CsCursor CsCursor;

/* Parse the footer.  The tablet and all that it caches later live in context. */
extern CsTablet		   *cs_tablet_open(CsSource *source, MemoryContext context);
extern uint32			cs_tablet_nrows(const CsTablet *tablet);
extern int				cs_tablet_nchunks(const CsTablet *tablet); /* of columns; see nested.h */
extern const CsSummary *cs_tablet_summary(const CsTablet *tablet, int chunk);

/* A chunk's encodings for people to read, such as "dictionary+fsst"; palloc'd. */
extern char *cs_tablet_encoding_name(const CsTablet *tablet, int chunk);

/* Judge a whole chunk by its bounds and null count.  Reads nothing. */
extern CsMatch cs_tablet_match_bounds(const CsTablet *tablet, int chunk, CsPredicate *predicate);

/* Judge it by its bloom filter, if it has one and the predicate is a set. */
extern CsMatch cs_tablet_match_bloom(CsTablet *tablet, CsSource *source, int chunk,
									 CsPredicate *predicate);

/* Decode everything and check it against the summaries, zone maps and filters. */
extern void cs_tablet_verify(CsTablet *tablet, CsSource *source);

/* Cheap: buffers are allocated in context when they are first needed. */
extern CsCursor *cs_cursor_create(MemoryContext context);

/* Point the cursor at a chunk.  The tablet and source must outlive this use. */
extern void cs_cursor_open(CsCursor *cursor, CsTablet *tablet, CsSource *source, int chunk);

/* Judge one vector by the zone map, without reading its values. */
extern CsMatch cs_cursor_match_zone(CsCursor *cursor, uint32 vectorno, CsPredicate *predicate);

/*
 * Clear from *rows exactly the rows of a vector that fail, working on the
 * encoded data.  Returns false and changes nothing if the chunk cannot decide,
 * as when it was written as another kind.
 */
extern bool cs_cursor_filter(CsCursor *cursor, uint32 vectorno, CsPredicate *predicate,
							 CsMask *rows);

/*
 * Decode a vector, or if rows is given only those nrows of it, which are in
 * ascending order and come back densely packed.  The result belongs to the
 * cursor and lasts until its next read, fetch or open.  A dictionary keeps its
 * serial and its codes until the next open.
 */
extern const CsVector *cs_cursor_read(CsCursor *cursor, uint32 vectorno, const uint16 *rows,
									  int nrows);

/*
 * One value as a Datum, which lasts as cs_cursor_read's result does.  Costs at
 * most one vector's work, and next to nothing when rows come in order.
 */
extern Datum cs_cursor_fetch(CsCursor *cursor, uint32 row, bool *isnull);

#endif
