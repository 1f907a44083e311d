/*
 * assemble.h
 *		Put the values of a shredded chunk together.  Private to this folder.
 *
 * The cursor of a shredded chunk has a cursor for each child.  They are read a
 * vector at a time, column by column, and only in the rows that are asked for.
 */
#ifndef CS_ASSEMBLE_H
#define CS_ASSEMBLE_H

#include "tablet/cursor.h"

/* Some rows of one vector. */
typedef struct CsRows
{
	uint32		  vectorno;
	const uint16 *list; /* ascending; NULL for all */
	int			  count;
} CsRows;

static inline int
cs_rows_nth(CsRows rows, int i)
{
	return rows.list != NULL ? rows.list[i] : i;
}

/* Yields the elements of some rows, a vector of the elements' chunk at a time. */
typedef struct CsElementWalk
{
	const uint32 *starts;
	CsRows		  owners;
	uint32		  nelements; /* in all */
	int			  owner;
	uint32		  next;
	uint16		  list[CS_VECTOR_NROWS];
} CsElementWalk;

extern void cs_elements_begin(CsElementWalk *walk, CsCursor *lengths, CsRows owners);
extern bool cs_elements_next(CsElementWalk *walk, CsRows *elements);

static inline uint32
cs_elements_count(const CsElementWalk *walk, int owner)
{
	int row = cs_rows_nth(walk->owners, owner);

	return walk->starts[row + 1] - walk->starts[row];
}

/* The open cursor of a child; NULL for CS_NO_CHUNK. */
extern CsCursor *cs_assemble_child(CsCursor *cursor, int chunk);
extern CsCursor *cs_assemble_branch(CsCursor *cursor, CsBranch branch);

/* Has cs_cursor_narrow() left a child out? */
extern bool cs_assemble_omits(CsCursor *cursor, int chunk);

/*
 * Read any chunk as Datums, zero where null, and return its nulls or NULL.  They
 * last until the cursor's next read, or if they must be kept as long as the arena.
 */
extern const CsMask *cs_assemble_read(CsCursor *cursor, CsRows rows, bool must_keep, CsArena *arena,
									  Datum *values);

/* Give the values of a shredded chunk, zero where nulls has a row.  They last as a read's do. */
extern void cs_assemble(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values);
extern void cs_assemble_json(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values);

/* cs_cursor_fetch() for a row of a shredded chunk that is not null. */
extern Datum cs_assemble_row(CsCursor *cursor, uint32 row);

static inline void
cs_assemble_check(const CsCursor *cursor, bool condition)
{
	if (unlikely(!condition))
		cs_source_damaged(cursor->context.source,
						  "The chunks of a nested value do not agree with each other.");
}

#endif
