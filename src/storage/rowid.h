/*
 * rowid.h
 *		Row ids, and the TIDs that PostgreSQL sees in their place.
 *
 * A TID bitmap refuses offsets above MaxHeapTuplesPerPage, so a block of TIDs
 * holds 256 ids.  Such a block has nothing to do with a page of the file.
 */
#ifndef CS_ROWID_H
#define CS_ROWID_H

#include "storage/itemptr.h"

typedef uint64 CsRowId;

#define CS_ROWIDS_PER_BLOCK 256
#define CS_END_OF_ROWIDS PG_UINT64_MAX

/* Who inserted a row. */
typedef struct CsOrigin
{
	uint64	  xid;
	CommandId cid;
	bool	  settled; /* known to have committed */
} CsOrigin;

static inline void
cs_rowid_to_tid(CsRowId rowid, ItemPointer tid)
{
	ItemPointerSet(tid, rowid / CS_ROWIDS_PER_BLOCK, rowid % CS_ROWIDS_PER_BLOCK + 1);
}

static inline CsRowId
cs_rowid_from_tid(const ItemPointerData *tid)
{
	return (CsRowId) ItemPointerGetBlockNumberNoCheck(tid) * CS_ROWIDS_PER_BLOCK +
		   ItemPointerGetOffsetNumberNoCheck(tid) - 1;
}

/* For qsort(). */
static inline int
cs_rowid_compare(const void *a, const void *b)
{
	CsRowId x = *(const CsRowId *) a;
	CsRowId y = *(const CsRowId *) b;

	return (x > y) - (x < y);
}

#endif
