/*
 * groups.h
 *		A table of groups in memory.
 *
 * A group is a row of words: its coded keys, a word of bits that tell which keys
 * are null, and the accumulators' states.  Rows are dense and in order of arrival.
 */
#ifndef CS_GROUPS_H
#define CS_GROUPS_H

#include "exec/agg/accumulator.h"
#include "exec/batch/keys.h"

#define CS_GROUPS_MAX_NKEYS 63

/* How a row's keys lead to its group. */
typedef enum CsGroupIndex
{
	CS_INDEX_NONE, /* not built yet */
	CS_INDEX_ARRAY,
	CS_INDEX_HASH
} CsGroupIndex;

typedef struct CsGroupKey
{
	CsKeyCoder coder;

	/* What has been seen, unless the ranges are already too wide for an array. */
	int64 min;
	int64 max;
	bool  has_null;

	/* Its bits of an array index: lane - base, or all ones for null. */
	int64 base;
	int	  nbits;
	int	  shift;
	bool  holds_null;

	/* For the first groups, 0 or the code of a value that one of the group's own rows has. */
	uint32 *spellings;
	uint32	nspellings;
} CsGroupKey;

typedef struct CsGroups
{
	int			  nkeys;
	CsGroupKey	 *keys;
	List		 *accumulators;
	int			  stride; /* words in a row */
	ExprContext	 *memory; /* for what states point to */
	CsArena		  arena;  /* likewise */
	MemoryContext context;

	/* Row 0 holds the initial states; group i is in row i + 1. */
	int64 *rows;
	uint32 ngroups;
	uint32 capacity;
	uint32 max_ngroups;
	uint64 nrows_seen;
	uint64 epoch;

	/* Make a new group of every row, for when few would share one. */
	bool appends;

	/* What the last batches were like. */
	bool   often_new;
	uint32 nbatches_without_runs;

	CsGroupIndex index;
	bool		 too_wide;
	bool		 has_tried_interning;
	Size		 max_index_nbytes;
	uint32		*slots;
	int			 slot_nbits;
	int			 allocated_nbits;
} CsGroups;

extern void cs_groups_init(CsGroups *groups, List *equalities, List *accumulators, int nwords,
						   EState *estate);

/* Forget the groups but keep the memory. */
extern void cs_groups_reset(CsGroups *groups);

/* Find or add the groups of update->rows, and point the update at their first state. */
extern void cs_groups_find(CsGroups *groups, const CsVector **keys, CsUpdate *update);

/* Give the groups their own spellings of their keys.  None can be found after this. */
extern void cs_groups_seal(CsGroups *groups);

/* Merge other states, those of row i at others + i * stride, into the groups just found. */
extern void cs_groups_merge(List *accumulators, const CsUpdate *found, const int64 *others,
							int stride);

extern Size cs_groups_nbytes(const CsGroups *groups);

static inline int64 *
cs_groups_row(const CsGroups *groups, uint32 group)
{
	return groups->rows + ((Size) group + 1) * groups->stride;
}

/* One key's words of consecutive rows in the same layout, as they are. */
extern CsVector cs_groups_gather(const CsGroups *groups, CsScratch *scratch, const int64 *rows,
								 int nrows, int key);

#endif
