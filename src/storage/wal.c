/*
 * wal.c
 *		Write WAL that PostgreSQL replays without this library.
 *
 * Changes become generic WAL records.  GenericXLogFinish() would find their
 * byte ranges by comparing whole pages, which takes forty times as long as
 * being told.  So this file writes the format that generic_redo() reads: for
 * each block a series of (offset, length, bytes).
 */
#include "postgres.h"

#include "access/nbtxlog.h"
#include "access/xloginsert.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/wal.h"

void
cs_change_begin(CsChange *change, Relation rel)
{
	change->rel = rel;
	change->npages = 0;
	START_CRIT_SECTION();
}

void *
cs_change_page(CsChange *change, Buffer buffer, Size nbytes)
{
	CsChangedPage *changed = &change->pages[change->npages++];
	char		  *page = BufferGetPage(buffer);
	Size		   start = offsetof(PageHeaderData, pd_lower);

	Assert(change->npages <= MAX_GENERIC_XLOG_PAGES);
	changed->buffer = buffer;
	changed->whole = false;
	changed->nranges = 0;
	cs_change_wrote(change, page + start, nbytes - start);
	return page;
}

void *
cs_change_new_page(CsChange *change, Buffer buffer, CsPageKind kind, Size nbytes)
{
	CsPageHeader *header = cs_change_page(change, buffer, nbytes);

	change->pages[change->npages - 1].whole = true;
	PageInit((Page) header, BLCKSZ, 0);
	header->kind = kind;
	cs_page_set_front(header, nbytes, nbytes);
	return header;
}

void
cs_change_wrote(CsChange *change, const void *bytes, Size nbytes)
{
	CsChangedPage *changed = &change->pages[change->npages - 1];

	Assert(changed->nranges < CS_CHANGE_MAX_NRANGES);
	changed->ranges[changed->nranges].offset =
		(const char *) bytes - BufferGetPage(changed->buffer);
	changed->ranges[changed->nranges++].nbytes = nbytes;
}

static XLogRecPtr
log_change(const CsChange *change)
{
	static char deltas[MAX_GENERIC_XLOG_PAGES][BLCKSZ + sizeof(CsChangedPage)];

	XLogBeginInsert();
	for (int i = 0; i < change->npages; i++)
	{
		const CsChangedPage *changed = &change->pages[i];
		char				*end = deltas[i];

		XLogRegisterBuffer(i, changed->buffer,
						   REGBUF_STANDARD | (changed->whole ? REGBUF_FORCE_IMAGE : 0));
		if (changed->whole)
			continue;
		for (int j = 0; j < changed->nranges; j++)
		{
			memcpy(end, &changed->ranges[j], sizeof(changed->ranges[j]));
			end += sizeof(changed->ranges[j]);
			memcpy(end, BufferGetPage(changed->buffer) + changed->ranges[j].offset,
				   changed->ranges[j].nbytes);
			end += changed->ranges[j].nbytes;
		}
		XLogRegisterBufData(i, deltas[i], end - deltas[i]);
	}
	return XLogInsert(RM_GENERIC_ID, 0);
}

void
cs_change_finish(CsChange *change)
{
	for (int i = 0; i < change->npages; i++)
	{
		cs_page_seal(change->pages[i].buffer);
		MarkBufferDirty(change->pages[i].buffer);
	}
	if (RelationNeedsWAL(change->rel))
	{
		XLogRecPtr lsn = log_change(change);

		for (int i = 0; i < change->npages; i++)
			PageSetLSN(BufferGetPage(change->pages[i].buffer), lsn);
	}
	END_CRIT_SECTION();

	for (int i = 0; i < change->npages; i++)
		UnlockReleaseBuffer(change->pages[i].buffer);
}

/* The record is nbtree's.  Its redo raises the conflict and touches no page. */
void
cs_wal_conflict(Relation rel, FullTransactionId xid)
{
#if PG_VERSION_NUM >= 160000
	xl_btree_reuse_page record = {.locator = rel->rd_locator, .snapshotConflictHorizon = xid};
#else
	xl_btree_reuse_page record = {.node = rel->rd_locator, .latestRemovedFullXid = xid};
#endif

	if (!RelationNeedsWAL(rel) || !XLogStandbyInfoActive())
		return;
	XLogBeginInsert();
	XLogRegisterData((char *) &record, SizeOfBtreeReusePage);
	XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}
