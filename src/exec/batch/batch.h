/*
 * batch.h
 *		Up to CS_VECTOR_NROWS rows on their way through a plan.
 *
 * A batch has a lane for each row, and a mask of the rows that still count.
 * Columns are produced when they are first asked for, and only for the rows
 * that are active then.  Lanes of other rows hold anything, so arithmetic may
 * run over all lanes but a pointer or a code may be followed only for a row
 * that is active and not null.  A vector's bounds cover just those rows.
 *
 * Arrays made here are padded to a multiple of 64 lanes.
 */
#ifndef CS_BATCH_H
#define CS_BATCH_H

#include "encoding/arena.h"
#include "encoding/vector.h"

/* Memory that lasts until the node that owns it makes its next batch. */
typedef struct CsScratch
{
	CsArena		  arena;
	MemoryContext context; /* for PostgreSQL's functions */

	/*
	 * While cautious, expressions call no function that might raise an error.
	 * They set refused instead, and their result is then meaningless.
	 */
	bool cautious;
	bool refused;
} CsScratch;

typedef struct CsBatch
{
	int		   nrows;
	CsMask	   active;
	CsScratch *scratch;

	const CsVector *(*load)(struct CsBatch *batch, int column);
	void *owner;

	const CsVector **columns; /* NULL until loaded */
	int				*loaded;
	int				 nloaded;
} CsBatch;

/* The rows of a mask, listed in order. */
typedef struct CsRows
{
	const CsMask *mask;
	const uint16 *list;
	int			  count;
	int			  nlanes;
} CsRows;

/* 1 << i.  Compilers vectorize a load from here more readily than a shift. */
extern const uint64 cs_lane_bits[64];

/* All ones if bit j of a mask's word is set. */
#define CS_LANE_SELECTED(word, j) (-(int64) (((word) &cs_lane_bits[j]) != 0))

/* Clear the rows i of a mask for which a condition, without branches, is false. */
#define CS_MASK_KEEP(mask, i, condition) \
	for (int word_ = 0; word_ < CS_MASK_NWORDS; word_++) \
	{ \
		uint64 kept_ = 0; \
		if ((mask)->words[word_] == 0) \
			continue; \
		for (int64 bit_ = 0, i = word_ * 64; bit_ < 64; bit_++, i++) \
			kept_ |= cs_lane_bits[bit_] & -(uint64) (condition); \
		(mask)->words[word_] &= kept_; \
	}

extern void cs_scratch_init(CsScratch *scratch);
extern void cs_scratch_reset(CsScratch *scratch);

static inline void *
cs_scratch_array(CsScratch *scratch, int nrows, Size width)
{
	return cs_arena_alloc(&scratch->arena, TYPEALIGN(64, nrows) * width);
}

static inline int64 *
cs_scratch_lanes(CsScratch *scratch, int nrows)
{
	return cs_scratch_array(scratch, nrows, sizeof(int64));
}

static inline CsVector *
cs_scratch_vector(CsScratch *scratch, const CsVector *contents)
{
	return memcpy(cs_arena_alloc(&scratch->arena, sizeof(CsVector)), contents, sizeof(CsVector));
}

/* A copy of a mask, or NULL if it is empty: fit for CsVector.nulls. */
static inline const CsMask *
cs_scratch_nulls(CsScratch *scratch, const CsMask *nulls)
{
	if (cs_mask_is_empty(nulls))
		return NULL;
	return memcpy(cs_arena_alloc(&scratch->arena, sizeof(CsMask)), nulls, sizeof(CsMask));
}

extern void cs_batch_init(CsBatch *batch, int ncolumns, CsScratch *scratch,
						  const CsVector *(*load)(CsBatch *, int), void *owner);

/* Forget the columns and make nrows rows active.  Leaves the scratch memory alone. */
extern void cs_batch_begin(CsBatch *batch, int nrows);

static inline const CsVector *
cs_batch_column(CsBatch *batch, int column)
{
	if (batch->columns[column] == NULL)
	{
		batch->columns[column] = batch->load(batch, column);
		batch->loaded[batch->nloaded++] = column;
	}
	return batch->columns[column];
}

/* The result refers to the mask. */
extern CsRows cs_rows_of(CsScratch *scratch, const CsMask *mask, int nlanes);

/* All rows of a batch of that size. */
extern CsRows cs_rows_all(CsScratch *scratch, int nrows);

/* The rows less those of a mask, which may be NULL. */
extern CsRows cs_rows_without(CsScratch *scratch, const CsRows *rows, const CsMask *removed);

#endif
