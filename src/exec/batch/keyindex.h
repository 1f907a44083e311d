/*
 * keyindex.h
 *		Find the rows of a stored column that hold an integer.
 *
 * The rows that hold one value are a group.  Groups are numbered from 1, and 0
 * stands for none.
 */
#ifndef CS_KEYINDEX_H
#define CS_KEYINDEX_H

#include "exec/batch/store.h"

typedef struct CsKeySlot
{
	int64  key;
	uint32 group;
} pg_attribute_packed() CsKeySlot;

typedef struct CsKeyIndex
{
	MemoryContext	context;
	CsStoredColumn *column;
	uint32			nrows;	/* of the column */
	uint32			nkeyed; /* those that are not null */
	uint32			ngroups;
	bool			is_ascending; /* so that each row is the group with its number */

	/*
	 * If dense, each word has a bit for 32 values from min on, and in its upper
	 * half the number of bits before.  Otherwise the words are a bloom filter.
	 */
	bool	   is_dense;
	int64	   min;
	uint64	   span;
	uint64	  *words;
	int		   word_shift;
	CsKeySlot *slots;
	uint64	   nslots;

	/* Group g has the rows from starts[g] on, or if the keys are unique rows[g]. */
	uint32 *starts;
	uint32 *rows;
	Size	nbytes;
} CsKeyIndex;

/* Would a column's index be a bitmap? */
extern bool cs_key_index_would_be_dense(const CsStoredColumn *column, uint32 nrows);

/* About what an index and its rows would take. */
extern Size cs_key_index_estimate(const CsStoredColumn *column, uint32 nrows);

/* Number the groups.  The index is zeroed before its first use. */
extern void cs_key_index_build(CsKeyIndex *index, CsStore *store, CsStoredColumn *column);

/* List each group's rows too. */
extern void cs_key_index_list_rows(CsKeyIndex *index, CsScratch *scratch);

static inline bool
cs_key_index_is_unique(const CsKeyIndex *index)
{
	return index->ngroups == index->nkeyed;
}

/* Keep the rows whose lanes are in the index, and set their groups.  Those of the others become 0 or stay. */
extern void cs_key_index_find(const CsKeyIndex *index, const int64 *lanes, CsMask *rows,
							  uint32 *groups);

/* Keep the rows whose lanes may be in the index. */
extern void cs_key_index_sift(const CsKeyIndex *index, const int64 *lanes, CsMask *rows);

/* The distinct values, palloc'd. */
extern int64 *cs_key_index_values(const CsKeyIndex *index);

#endif
