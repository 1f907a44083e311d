/*
 * row.h
 *		One row, found by its id wherever it is.
 *
 * Nothing here reads a catalog, waits or writes, so it may run under the lock
 * of an index page.
 */
#ifndef CS_ROW_H
#define CS_ROW_H

#include "executor/tuptable.h"
#include "storage/logrow.h"
#include "storage/viewer.h"

/* With neither an entry nor a copy, the row is in another backend's buffer. */
typedef struct CsRow
{
	CsRowId		   rowid;
	const CsEntry *entry;
	uint32		   position;
	CsLogRow	  *copy;   /* palloc'd, from the log or this backend's buffer */
	CsOrigin	   origin; /* its xid is zero until it has been read */
} CsRow;

/* Refresh the table, and find a row that is not known to be dead. */
extern bool cs_row_find(CsTable *table, CsRowId rowid, CsRow *row);

static inline void
cs_row_release(CsRow *row)
{
	if (row->copy != NULL)
		pfree(row->copy);
	row->copy = NULL;
}

/* The entry of the tablet that holds a live row, in the directory as it was last loaded. */
extern const CsEntry *cs_row_find_tablet(CsTable *table, CsRowId rowid, uint32 *position);

extern CsOrigin cs_row_origin(CsTable *table, CsRow *row);

/* Read the mark that ends a row, if there is one whose transaction has not aborted. */
extern bool cs_row_ending(CsTable *table, CsRowId rowid, CsMark *ending);

/*
 * Judge a row that was just found.  A serializable reader takes a predicate
 * lock on it.  If dead is given, it is set when nobody can see the row.
 */
extern bool cs_row_is_visible(CsTable *table, CsRow *row, Snapshot snapshot, bool *dead);

/*
 * Decode the columns from first up to end, by index.  Values point into the
 * row's copy, or else last as those of a fetcher.
 */
extern void cs_row_decode(CsTable *table, CsRow *row, TupleDesc descriptor, int first, int end,
						  Datum *values, bool *isnull);

/* Do a row and a slot differ in the bytes of some columns, numbered as in an index's bitmap? */
extern bool cs_row_differs(CsTable *table, CsRow *row, TupleTableSlot *slot,
						   const Bitmapset *columns);

#endif
