/*
 * log.c
 *		Append rows to the log, and find them again.
 *
 * One page is open at a time.  A row's id is its place on that page, so an
 * insertion locks and logs that page alone.  When the page is full, or someone
 * else needs ids, it is closed and joins the list of closed pages.
 */
#include "postgres.h"

#include "encoding/source.h"
#include "storage/chain.h"
#include "storage/log.h"
#include "storage/space.h"

#define HEADER_NBYTES offsetof(CsLogPage, offsets)
#define MAX_ROW_NBYTES MAXALIGN_DOWN(BLCKSZ - HEADER_NBYTES - sizeof(uint16))

/* A scan expands all wide rows of a page at once, so a page takes only so many. */
#define MAX_WIDE_NPAGES 128

/* The highest block numbers have special meanings in a TID. */
#define MAX_ROWID ((CsRowId) (MaxBlockNumber - 8) * CS_ROWIDS_PER_BLOCK)

typedef struct WideRow
{
	CsLogRow header;
	CsBlob	 blob;
} WideRow;

/* Still to be salted with the row's id. */
static inline uint32
row_checksum(const CsLogRow *row)
{
	return cs_checksum(&row->xid, row->nbytes - offsetof(CsLogRow, xid));
}

static CsLogRow *
checked_row(Relation rel, BlockNumber block, CsLogPage *page, uint32 rowno)
{
	Size	  offset = page->offsets[rowno];
	CsLogRow *row = (CsLogRow *) ((char *) page + offset);

	if (offset > BLCKSZ - sizeof(CsLogRow) || row->nbytes < sizeof(CsLogRow) ||
		row->nbytes > BLCKSZ - offset ||
		row->checksum != (row_checksum(row) ^ cs_checksum_salt(page->first_rowid + rowno)))
		cs_page_damaged(rel, block, CS_PAGE_LOG);
	return row;
}

static CsLogPage *
read_page(Relation rel, const CsLogEntry *entry, int lock_mode, Buffer *buffer)
{
	CsLogPage *page;

	*buffer = cs_page_read(rel, entry->block, CS_PAGE_LOG, lock_mode);
	page = (CsLogPage *) BufferGetPage(*buffer);
	if (page->first_rowid != entry->first_rowid || page->nrows < entry->nrows ||
		page->nrows > CS_LOG_PAGE_MAX_NROWS)
		cs_page_damaged(rel, entry->block, CS_PAGE_LOG);
	return page;
}

void
cs_log_check_rowids(const CsTable *table, uint32 nrows)
{
	if (table->meta.next_rowid + nrows > MAX_ROWID)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("columnstore table \"%s\" has run out of row ids",
					   RelationGetRelationName(table->rel)),
				errhint("Run VACUUM FULL to renumber its rows."));
}

void
cs_log_close_tail(CsTable *table)
{
	CsLogEntry entry = cs_log_tail_entry(&table->meta);
	CsAppend   append;
	CsChange   change;
	CsLogPage *page;
	CsMeta	  *meta;
	Buffer	   buffer;

	if (entry.block == CS_NO_BLOCK)
		return;
	append = cs_chain_prepare_append(table, CS_LIST_LOG);
	page = read_page(table->rel, &entry, BUFFER_LOCK_EXCLUSIVE, &buffer);
	entry.nrows = page->nrows;
	entry.wide_npages = page->wide_npages;

	cs_change_begin(&change, table->rel);
	meta = cs_chain_append(&change, append, &entry);
	meta->log_tail = CS_NO_BLOCK;
	meta->next_rowid += entry.nrows;
	table->meta = *meta;
	cs_change_page(&change, buffer, sizeof(CsPageHeader));
	page->header.closed = true;
	cs_change_finish(&change);
}

/* Put a row on the page that was added to the change last. */
static CsRowId
place_row(CsChange *change, CsLogPage *page, const CsLogRow *row)
{
	CsRowId	  rowid = page->first_rowid + page->nrows;
	uint16	  offset = ((PageHeader) page)->pd_upper -= row->nbytes;
	CsLogRow *stored = (CsLogRow *) ((char *) page + offset);
	Size	  front = HEADER_NBYTES + (page->nrows + 1) * sizeof(uint16);

	memcpy(stored, row, row->nbytes);
	stored->checksum ^= cs_checksum_salt(rowid);
	cs_change_wrote(change, stored, row->nbytes);
	page->offsets[page->nrows] = offset;
	cs_change_wrote(change, &page->offsets[page->nrows++], sizeof(uint16));
	cs_page_set_front(page, front, front);
	if (row->flags & CS_LOGROW_WIDE)
		page->wide_npages =
			Min(page->wide_npages + cs_blob_npages(&((const WideRow *) row)->blob), PG_UINT16_MAX);
	return rowid;
}

static bool
try_tail(CsTable *table, const CsLogRow *row, CsRowId *rowid)
{
	CsLogEntry entry = cs_log_tail_entry(&table->meta);
	CsChange   change;
	CsLogPage *page;
	Buffer	   buffer;

	if (entry.block == CS_NO_BLOCK)
		return false;
	page = read_page(table->rel, &entry, BUFFER_LOCK_EXCLUSIVE, &buffer);
	if (page->header.closed || page->nrows == CS_LOG_PAGE_MAX_NROWS ||
		page->wide_npages >= MAX_WIDE_NPAGES ||
		PageGetExactFreeSpace((Page) page) < row->nbytes + sizeof(uint16))
	{
		UnlockReleaseBuffer(buffer);
		return false;
	}
	cs_change_begin(&change, table->rel);
	*rowid = place_row(&change, cs_change_page(&change, buffer, HEADER_NBYTES), row);
	cs_change_finish(&change);
	return true;
}

static CsRowId
start_tail(CsTable *table, const CsLogRow *row)
{
	BlockNumber block;
	Buffer		meta;
	Buffer		buffer;
	CsChange	change;
	CsLogPage  *page;
	CsRowId		rowid;

	cs_log_close_tail(table);
	cs_log_check_rowids(table, CS_LOG_PAGE_MAX_NROWS);
	block = cs_space_allocate(table, 1).first;
	meta = cs_meta_lock(table);
	buffer = cs_page_claim(table->rel, block);

	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, meta)->log_tail = block;
	page = cs_change_new_page(&change, buffer, CS_PAGE_LOG, HEADER_NBYTES);
	page->first_rowid = table->meta.next_rowid;
	rowid = place_row(&change, page, row);
	cs_change_finish(&change);
	return rowid;
}

static CsRowId
append_row(CsTable *table, CsLogRow *row, Size nbytes)
{
	CsRowId rowid;

	row->nbytes = nbytes;
	row->checksum = row_checksum(row);
	cs_table_refresh(table, 0);
	if (try_tail(table, row, &rowid))
		return rowid;

	cs_table_lock(table);
	if (!try_tail(table, row, &rowid))
		rowid = start_tail(table, row);
	cs_table_unlock(table);
	return rowid;
}

CsRowId
cs_log_append(CsTable *table, CsLogRow *row, Size nbytes)
{
	WideRow wide = {.header = *row};
	CsRowId rowid;

	if (nbytes <= MAX_ROW_NBYTES)
		return append_row(table, row, nbytes);

	cs_space_lock(table, ShareLock);
	wide.header.flags |= CS_LOGROW_WIDE;
	wide.blob = cs_blob_write(table, row, nbytes);
	rowid = append_row(table, &wide.header, sizeof(WideRow));
	cs_space_unlock(table, ShareLock);
	return rowid;
}

const CsLogEntry *
cs_log_closed_page(CsTable *table, CsRowId rowid)
{
	const CsLogEntry *entries = table->lists[CS_LIST_LOG].items;
	uint32			  count = cs_list_search(table, CS_LIST_LOG, rowid);

	return count > 0 && rowid - entries[count - 1].first_rowid < entries[count - 1].nrows ?
			   &entries[count - 1] :
			   NULL;
}

/* The page on which a row would be, in the log as it was last loaded. */
static CsLogEntry
page_for(CsTable *table, CsRowId rowid)
{
	const CsLogEntry *closed =
		rowid < table->meta.next_rowid ? cs_log_closed_page(table, rowid) : NULL;

	return closed != NULL ? *closed : cs_log_tail_entry(&table->meta);
}

/* Find a row and leave its page locked, or return NULL. */
static CsLogRow *
lock_row(Relation rel, CsLogEntry entry, CsRowId rowid, int lock_mode, Buffer *buffer)
{
	CsLogPage *page;

	if (entry.block == CS_NO_BLOCK || rowid < entry.first_rowid)
		return NULL;
	page = read_page(rel, &entry, lock_mode, buffer);
	if (rowid - entry.first_rowid < page->nrows)
		return checked_row(rel, entry.block, page, rowid - entry.first_rowid);
	UnlockReleaseBuffer(*buffer);
	return NULL;
}

CsLogRow *
cs_log_fetch_from(Relation rel, CsLogEntry entry, CsRowId rowid)
{
	Buffer	  buffer;
	CsLogRow *row = lock_row(rel, entry, rowid, BUFFER_LOCK_SHARE, &buffer);
	CsLogRow *copy;

	if (row == NULL)
		return NULL;
	copy = memcpy(palloc(row->nbytes + CS_WINDOW_SLACK_NBYTES), row, row->nbytes);
	UnlockReleaseBuffer(buffer);
	return copy;
}

CsLogRow *
cs_log_fetch(CsTable *table, CsRowId rowid)
{
	return cs_log_fetch_from(table->rel, page_for(table, rowid), rowid);
}

void
cs_log_decide(CsTable *table, CsRowId rowid, bool keep)
{
	CsChange  change;
	CsLogRow *row;
	Buffer	  buffer;

	cs_table_refresh(table, CS_LOAD(CS_LIST_LOG));
	row = lock_row(table->rel, page_for(table, rowid), rowid, BUFFER_LOCK_EXCLUSIVE, &buffer);
	if (row == NULL)
		elog(ERROR, "speculatively inserted row has left the log");

	cs_change_begin(&change, table->rel);
	cs_change_page(&change, buffer, sizeof(CsPageHeader));
	row->speculative_token = 0;
	if (!keep)
		row->flags |= CS_LOGROW_KILLED;
	row->checksum = row_checksum(row) ^ cs_checksum_salt(rowid);
	cs_change_wrote(&change, row, sizeof(CsLogRow));
	cs_change_finish(&change);
}

uint32
cs_log_tail_nrows(Relation rel, const CsMeta *meta)
{
	CsLogEntry entry = cs_log_tail_entry(meta);
	Buffer	   buffer;
	uint32	   nrows;

	if (entry.block == CS_NO_BLOCK)
		return 0;
	nrows = read_page(rel, &entry, BUFFER_LOCK_SHARE, &buffer)->nrows;
	UnlockReleaseBuffer(buffer);
	return nrows;
}

void
cs_log_copy_page(Relation rel, const CsLogEntry *entry, CsLogPage *copy)
{
	Buffer buffer;

	memcpy(copy, read_page(rel, entry, BUFFER_LOCK_SHARE, &buffer), BLCKSZ);
	UnlockReleaseBuffer(buffer);
	for (uint32 row = 0; row < copy->nrows; row++)
		checked_row(rel, entry->block, copy, row);
}

const CsLogRow *
cs_log_expand(Relation rel, const CsLogRow *row)
{
	const CsBlob *blob = &((const WideRow *) row)->blob;
	CsLogRow	 *contents;

	if (!(row->flags & CS_LOGROW_WIDE))
		return row;
	contents = palloc_extended(blob->nbytes + CS_WINDOW_SLACK_NBYTES, MCXT_ALLOC_HUGE);
	cs_blob_read_all(rel, blob, 0, contents);
	return contents;
}

void
cs_log_visit(Relation rel, const CsLogEntry *entry, CsRunVisitor visitor, void *argument)
{
	PGAlignedBlock copy;
	CsLogPage	  *page = (CsLogPage *) copy.data;

	visitor(argument, (CsRun){entry->block, 1});
	if (entry->nrows > 0 && entry->wide_npages == 0)
		return;
	cs_log_copy_page(rel, entry, page);
	for (uint32 i = 0; i < page->nrows; i++)
	{
		const CsLogRow *row = cs_log_page_row(page, i);

		if (row->flags & CS_LOGROW_WIDE)
			cs_blob_visit(rel, &((const WideRow *) row)->blob, visitor, argument);
	}
}
