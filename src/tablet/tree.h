/*
 * tree.h
 *		The chunks of a tablet while it is written.  Private to this folder.
 *
 * Writing a nested value's chunk adds children, which are written in turn.  A
 * chunk's children are added together, in the order of their branches and keys.
 */
#ifndef CS_TREE_H
#define CS_TREE_H

#include "tablet/chunk.h"

typedef struct CsTree
{
	MemoryContext			 context; /* lasts until the tablet is written */
	CsOutput				 output;
	CsChunkOptions			 options; /* of the column that is being written */
	uint32					 nrows;
	int						 nchunks;
	int						 capacity;
	CsChunkRecord			*records;
	struct CsBloomCandidate *candidates;
	char					*names;
	uint32					 names_nbytes;
} CsTree;

/* The values of one chunk, and its place in the tree. */
typedef struct CsValues
{
	CsType			 type;
	const CsNesting *nesting; /* NULL for scalars */
	uint32			 nrows;
	int64			*lanes; /* Datums, zero where null; overwritten */
	CsMask			*nulls; /* one for each vector */

	const CsMask *parent_nulls; /* if the parent has the same rows */
	const uint32 *owners;		/* each row's row of the tablet; NULL if the same, or not indexed */
	int			  depth;
	bool		  is_indexed;
} CsValues;

static inline bool
cs_values_is_null(const CsValues *values, uint32 row)
{
	return cs_mask_test(&values->nulls[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

static inline void
cs_values_set_null(CsValues *values, uint32 row)
{
	cs_mask_set(&values->nulls[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

/* Room for nrows values, none null, with their lanes unset. */
extern CsValues cs_values_create(CsType type, uint32 nrows);

/* Likewise for a child: one with the rows of its parent, or one for its nelements > 0 elements. */
extern CsValues cs_values_below(const CsValues *parent, CsType type);
extern CsValues cs_values_of_elements(const CsValues *lengths, CsType type, uint32 nelements);

/* Allocates in the current memory context, and makes the columns the first chunks. */
extern void cs_tree_init(CsTree *tree, uint32 nrows, int ncolumns, CsWriterSink sink,
						 void *argument, MemoryContext sink_context);

/* How many more chunks shredding may add. */
extern int cs_tree_room(const CsTree *tree);

/* These return the new chunk. */
extern int cs_tree_add(CsTree *tree, int parent, CsBranch branch);
extern int cs_tree_add_member(CsTree *tree, int parent, CsSlice key);

/* Write a chunk: shredded if it can be, and with its index if it should have one. */
extern void cs_tree_write(CsTree *tree, int chunk, CsValues *values);

/* Write the little that a shredded chunk holds itself.  Its lanes are not used. */
extern void cs_tree_write_nest(CsTree *tree, int chunk, const CsValues *values, CsNest nest);

/* Write LENGTHS that have ELEMENTS beside them. */
extern void cs_tree_write_lengths(CsTree *tree, int chunk, CsValues *lengths);

/* Write the bloom filters and the footer. */
extern void cs_tree_finish(CsTree *tree);

/*
 * The ways to shred values of nbytes in all, whose varlenas have four-byte
 * headers.  They return false, having written nothing, if they cannot.
 */
extern bool cs_shred_json(CsTree *tree, int chunk, const CsValues *values, uint64 nbytes);
extern bool cs_shred_arrays(CsTree *tree, int chunk, const CsValues *values);
extern bool cs_shred_records(CsTree *tree, int chunk, const CsValues *values, uint64 nbytes);

#endif
