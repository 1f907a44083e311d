/*
 * marks.h
 *		Deletions, updates and row locks, kept by row id.
 *
 * A row has any number of locks, and at most one mark that ends it.
 */
#ifndef CS_MARKS_H
#define CS_MARKS_H

#include "nodes/lockoptions.h"
#include "storage/table.h"

/* These numbers are on disk. */
typedef enum CsAction
{
	CS_ACTION_LOCK = 0,
	CS_ACTION_DELETE = 1,
	CS_ACTION_UPDATE = 2,
	CS_ACTION_MOVE = 3 /* to another partition */
} CsAction;

typedef struct CsMark
{
	CsRowId		  rowid;
	CsRowId		  successor; /* for CS_ACTION_UPDATE */
	TransactionId xid;
	CommandId	  cid;
	LockTupleMode mode;
	CsAction	  action;
} CsMark;

/* A page of marks, which covers the ids up to those of the next page. */
typedef struct CsMarkEntry
{
	CsRowId		first_rowid;
	BlockNumber block;
	uint32		unused;
} CsMarkEntry;

#define CS_PAGE_NMARKS ((int) ((BLCKSZ - 64) / 26))

/* Some of the marks of one page, in no order. */
typedef struct CsMarkSet
{
	CsRowId first_rowid; /* the range that the page covers */
	CsRowId end_rowid;
	Buffer	buffer; /* while it is locked */
	int		nmarks;
	CsMark	marks[CS_PAGE_NMARKS];
	uint16	places[CS_PAGE_NMARKS];
} CsMarkSet;

/*
 * Readers start from the list of pages as it was last loaded, and miss no mark
 * made before then.
 */

/* All marks but locks on the page that covers an id. */
extern void cs_marks_read_page(CsTable *table, CsRowId rowid, CsMarkSet *set);

/* All marks on that page that have not lapsed, locks too. */
extern void cs_marks_read_live(CsTable *table, CsRowId rowid, CsMarkSet *set);

/* The marks of one row. */
extern void cs_marks_read_row(CsTable *table, CsRowId rowid, CsMarkSet *set);

/* The mark that ends a row, if there is one.  Its transaction may have aborted. */
extern bool cs_marks_read_ending(CsTable *table, CsRowId rowid, CsMark *ending);

/* Has its transaction aborted, or its lock ended, or has it been folded? */
extern bool cs_mark_has_lapsed(const CsTable *table, const CsMark *mark);

/* Read the marks of one row, and keep others from changing them. */
extern void cs_marks_lock_row(CsTable *table, CsRowId rowid, CsMarkSet *set);
extern void cs_marks_unlock_row(CsMarkSet *set);

/*
 * Add a mark to a locked row, which no live mark ends unless this is a lock,
 * and unlock it.  Returns false if it had to make room instead; then lock the
 * row and decide again.
 */
extern bool cs_marks_put(CsTable *table, CsMarkSet *set, const CsMark *mark);

/* Drop the marks that nobody needs and merge pages.  Needs ShareUpdateExclusiveLock. */
extern void cs_marks_prune(CsTable *table);

#endif
