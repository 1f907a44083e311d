/*
 * log.h
 *		The log: recent rows in row format, with consecutive ids on each page.
 */
#ifndef CS_LOG_H
#define CS_LOG_H

#include "storage/blob.h"
#include "storage/logrow.h"

/* A closed page of the log.  For the open one, only the first two are known. */
typedef struct CsLogEntry
{
	CsRowId		first_rowid;
	BlockNumber block;
	uint16		nrows;
	uint16		wide_npages; /* that its wide rows take, up to PG_UINT16_MAX */
} CsLogEntry;

typedef struct CsLogPage
{
	CsPageHeader header;
	CsRowId		 first_rowid;
	uint16		 nrows;
	uint16		 wide_npages;
	uint16		 offsets[FLEXIBLE_ARRAY_MEMBER];
} CsLogPage;

#define CS_LOG_PAGE_MAX_NROWS Min(BLCKSZ / sizeof(CsLogRow), 512)

/* Append a row made by cs_logrow_form(), with its xid, cid and token set. */
extern CsRowId cs_log_append(CsTable *table, CsLogRow *row, Size nbytes);

/* End a speculative insertion. */
extern void cs_log_decide(CsTable *table, CsRowId rowid, bool keep);

/* Close the open page, if there is one, and refresh table->meta.  Needs the structure lock. */
extern void cs_log_close_tail(CsTable *table);

/* Raise an error unless the table has this many row ids left. */
extern void cs_log_check_rowids(const CsTable *table, uint32 nrows);

static inline CsLogEntry
cs_log_tail_entry(const CsMeta *meta)
{
	return (CsLogEntry){.first_rowid = meta->next_rowid, .block = meta->log_tail};
}

/* The number of rows on the open page, if there is one. */
extern uint32 cs_log_tail_nrows(Relation rel, const CsMeta *meta);

/* The closed page that holds a row, or NULL, in the log as it was last loaded. */
extern const CsLogEntry *cs_log_closed_page(CsTable *table, CsRowId rowid);

/* A palloc'd copy of a row, or NULL, from the log as it was last loaded. */
extern CsLogRow *cs_log_fetch(CsTable *table, CsRowId rowid);
extern CsLogRow *cs_log_fetch_from(Relation rel, CsLogEntry entry, CsRowId rowid);

/* Copy a page to BLCKSZ aligned bytes, and check all its rows. */
extern void cs_log_copy_page(Relation rel, const CsLogEntry *entry, CsLogPage *copy);

static inline const CsLogRow *
cs_log_page_row(const CsLogPage *page, uint32 row)
{
	return (const CsLogRow *) ((const char *) page + page->offsets[row]);
}

/* The row itself, or for a wide one its contents, palloc'd. */
extern const CsLogRow *cs_log_expand(Relation rel, const CsLogRow *row);

/* Visit a page, and those of its wide rows. */
extern void cs_log_visit(Relation rel, const CsLogEntry *entry, CsRunVisitor visitor,
						 void *argument);

#endif
