/*
 * cursor.h
 *		The inside of a CsCursor.  Private to this folder.
 */
#ifndef CS_CURSOR_H
#define CS_CURSOR_H

#include "encoding/strlist.h"
#include "tablet/layout.h"

#define CS_CURSOR_NVERDICTS 4

/* What one predicate says of the entries of a dictionary of strings. */
typedef struct CsVerdicts
{
	uint64	 serial;	  /* of the predicate; zero if the slot is free */
	bool	 is_complete; /* all entries have been tested */
	CsKeySet passing;	  /* if so, their codes */
	char	*by_code;	  /* otherwise a verdict for each */
	Size	 capacity;
	int		 nfound; /* of the members of a set */
} CsVerdicts;

/* A large dictionary entry that has been decoded for the current vector. */
typedef struct CsLargeEntry
{
	struct CsLargeEntry *next;
	uint32				 code;
	Datum				 value;
} CsLargeEntry;

struct CsCursor
{
	CsDict		  dict; /* first, so that its callback finds the cursor */
	CsReadContext context;
	CsTablet	 *tablet;
	CsChunk		 *chunk;
	uint32		  nrows;
	CsIntReader	  values;
	CsIntReader	  nulls;
	CsIntReader	  residues;
	CsIntReader	  entries;
	CsStrReader	  strings;

	/* The latest result. */
	CsVector	  vector;
	CsMask		  null_rows;
	char		 *lanes;
	CsArena		  arena;
	CsLargeEntry *large_entries;

	/* A dictionary of integers, of which the blocks from first to end are decoded. */
	char  *integers;
	Size   integers_capacity;
	uint32 first_loaded;
	uint32 end_loaded;

	/* Filters leave the latest result alone, so they have their own memory. */
	CsArena		  scratch;
	MemoryContext verdict_context;
	CsVerdicts	  verdicts[CS_CURSOR_NVERDICTS];
	int			  nverdicts; /* made since the chunk was opened */

	/* Of a shredded chunk.  For fetches, the latest result holds nahead rows from first_ahead. */
	struct CsChildCursor *children;
	int					  children_capacity;
	bool				  has_children; /* they have been reset since the chunk was opened */
	uint32				  first_ahead;
	uint32				  nahead;
	uint32				  next_nahead;

	/* Of the lengths of arrays. */
	CsIntReader vector_starts;
	uint32		starts_vectorno;
	uint32	   *starts;

	struct CsGatherBuffer *gathered;
};

static inline int
cs_cursor_chunkno(const CsCursor *cursor)
{
	return (int) (cursor->chunk - cursor->tablet->chunks);
}

static inline int
cs_cursor_vector_nrows(const CsCursor *cursor, uint32 vectorno)
{
	return cs_ints_block_count(cursor->nrows, vectorno);
}

/* Which rows of a vector are null. */
extern CsMatch cs_cursor_match_nulls(CsCursor *cursor, uint32 vectorno);

/* Keep in *rows those that are null, or those that are not. */
extern void cs_cursor_filter_nulls(CsCursor *cursor, uint32 vectorno, bool keep_null, CsMask *rows);

/* Bounds of a vector, for chunks of integers and of strings.  Null rows repeat a neighbour's value. */
extern CsKeyZone	cs_cursor_key_zone(CsCursor *cursor, uint32 vectorno);
extern CsPrefixZone cs_cursor_prefix_zone(CsCursor *cursor, uint32 vectorno);

/* Decode integers, floats or decimals, with rows as for cs_ints_read(). */
extern void cs_cursor_decode_lanes(CsCursor *cursor, uint32 vectorno, const uint16 *rows, int nrows,
								   int64 *lanes);

/* Do the ALP integers of a vector need patches? */
extern bool cs_cursor_has_patches(CsCursor *cursor, uint32 vectorno);

/* All entries of a dictionary of strings if it is small, or else NULL. */
extern const Datum *cs_cursor_small_dictionary(CsCursor *cursor);

#endif
