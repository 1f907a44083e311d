/*
 * wal.h
 *		Change up to four pages atomically.
 *
 * A change is a critical section.  The caller locks its buffers exclusively
 * beforehand, edits the pages in place, and says which bytes it wrote.
 */
#ifndef CS_WAL_H
#define CS_WAL_H

#include "access/generic_xlog.h"
#include "storage/page.h"

#define CS_CHANGE_MAX_NRANGES 4

typedef struct CsChangedPage
{
	Buffer buffer;
	bool   whole;
	int	   nranges;
	struct
	{
		uint16 offset;
		uint16 nbytes;
	} ranges[CS_CHANGE_MAX_NRANGES];
} CsChangedPage;

typedef struct CsChange
{
	Relation	  rel;
	int			  npages;
	CsChangedPage pages[MAX_GENERIC_XLOG_PAGES];
} CsChange;

extern void cs_change_begin(CsChange *change, Relation rel);

/*
 * Add a page, and return it.  Its first nbytes, at least the CsPageHeader,
 * count as written.  Add the metapage first: redo locks pages in this order.
 */
extern void *cs_change_page(CsChange *change, Buffer buffer, Size nbytes);

/* Add a page that is started afresh, with a zeroed header of nbytes. */
extern void *cs_change_new_page(CsChange *change, Buffer buffer, CsPageKind kind, Size nbytes);

/* Note more written bytes of the page added last. */
extern void cs_change_wrote(CsChange *change, const void *bytes, Size nbytes);

/* Seal and log the pages, then unlock and release them. */
extern void cs_change_finish(CsChange *change);

/* Make standbys end the queries whose snapshots may not see xid as finished. */
extern void cs_wal_conflict(Relation rel, FullTransactionId xid);

#endif
