/*
 * nested.h
 *		Find the chunks that a jsonb, array or composite column was shredded into.
 *
 * A shredded chunk is the root of a tree of chunks, whose numbers follow those
 * of the columns.  Every one is an ordinary chunk to reader.h: it has a summary,
 * and cursors, predicates, zones and bloom filters work on it.  A cursor on a
 * shredded chunk puts the values together again, so it gives for a JSON path
 * what #> does.  Such a chunk itself decides only IS NULL.
 *
 * A child has the rows of its parent, and is null in those that it has nothing
 * for.  But ELEMENTS, and what lies below it, has a row for each element.
 *
 * The tree is exact for every row.  What it lacks is in REST or does not exist.
 * Each tablet has a tree of its own, or none: any chunk may be stored whole.
 */
#ifndef CS_NESTED_H
#define CS_NESTED_H

#include "encoding/slice.h"
#include "tablet/reader.h"

#define CS_NO_CHUNK (-1)

/* What a chunk was shredded as.  These numbers are on disk. */
typedef enum CsNest
{
	CS_NEST_NONE = 0,
	CS_NEST_JSON = 1, /* null where the path is missing */
	CS_NEST_ARRAY = 2,
	CS_NEST_RECORD = 3
} CsNest;

/* The type of a JSON value.  These numbers are on disk. */
typedef enum CsTag
{
	CS_TAG_NULL = 0,
	CS_TAG_STRING = 1,
	CS_TAG_NUMBER = 2,
	CS_TAG_FALSE = 3,
	CS_TAG_TRUE = 4,
	CS_TAG_ARRAY = 5,
	CS_TAG_OBJECT = 6
} CsTag;

/* What a chunk is to its parent.  These numbers are on disk. */
typedef enum CsBranch
{
	CS_BRANCH_COLUMN = 0,

	/* JSON, always: a CsTag, of CS_KIND_INT; null where the path is missing. */
	CS_BRANCH_TAGS = 1,

	/* JSON, if any row has one: all the strings, as text; all the numbers, as numeric. */
	CS_BRANCH_STRINGS = 2,
	CS_BRANCH_NUMBERS = 3,

	/* Arrays, and JSON if any row has an array: the number of elements, an int4. */
	CS_BRANCH_LENGTHS = 4,

	/*
	 * The elements of all rows, back to back.  SQL arrays always have this, of
	 * the element type.  For JSON it is CS_NEST_JSON, and may be absent.
	 */
	CS_BRANCH_ELEMENTS = 5,

	/*
	 * JSON, if any row needs it: the remainder, as jsonb.  For an object, an
	 * object of the keys that are no MEMBER, or null if it has none.  For an
	 * array, if there is no ELEMENTS, the array.
	 */
	CS_BRANCH_REST = 6,

	/*
	 * Records, and arrays if any needs it: the bytes before the data.  An array
	 * that is null here is empty, or has a single dimension that starts at 1.
	 */
	CS_BRANCH_HEADERS = 7,

	/* There may be many of these: a key of JSON objects, CS_NEST_JSON; a field of a record. */
	CS_BRANCH_MEMBER = 8,
	CS_BRANCH_FIELD = 9
} CsBranch;

extern CsNest cs_nested_kind(const CsTablet *tablet, int chunk);

/* The rows of one chunk, which differ from the tablet's for elements.  Never zero. */
extern uint32 cs_nested_nrows(const CsTablet *tablet, int chunk);

/* These three read nothing, and return CS_NO_CHUNK if there is no such child. */
extern int cs_nested_child(const CsTablet *tablet, int chunk, CsBranch branch);
extern int cs_nested_member(const CsTablet *tablet, int chunk, CsSlice key);

/* Fields count from 0, dropped ones too.  One that a shredded record lacks is null in all rows. */
extern int cs_nested_field(const CsTablet *tablet, int chunk, int fieldno);

/* A chunk's place in its tree. */
typedef struct CsKinship
{
	CsBranch branch;
	CsSlice	 key;		  /* of a MEMBER */
	int		 first_child; /* the others follow it, in the order of their branches */
	int		 nchildren;
	uint32	 tags; /* of CS_NEST_JSON: a bit for each CsTag that some row has */
} CsKinship;

extern CsKinship cs_nested_kinship(const CsTablet *tablet, int chunk);

/*
 * Until it is opened again, a cursor on a CS_NEST_JSON chunk leaves out of its
 * objects each MEMBER and REST, at any depth, that is not wanted.
 */
extern void cs_cursor_narrow(CsCursor *cursor, bool (*wants)(void *argument, int parent, int child),
							 void	  *argument);

/*
 * For a cursor on LENGTHS that has ELEMENTS beside it: the elements of row i of
 * a vector are the rows from result[i] up to result[i + 1] of ELEMENTS.  Lasts
 * until the cursor is asked for another vector's starts, or opened.
 */
extern const uint32 *cs_cursor_starts(CsCursor *cursor, uint32 vectorno);

/* Likewise, the elements of all of a vector's rows, without reading their lengths. */
extern void cs_cursor_span(CsCursor *cursor, uint32 vectorno, uint32 *first, uint32 *end);

/*
 * As cs_cursor_read(), for 1 to CS_VECTOR_NROWS rows of the chunk in strictly
 * ascending order, which may lie in several vectors.
 */
extern const CsVector *cs_cursor_gather(CsCursor *cursor, const uint32 *rows, int nrows);

#endif
