/*
 * ending.h
 *		Delete all rows of a tablet at once.
 *
 * An entry's ended_xid stands for a deletion mark on each of its rows.  A row may
 * have a mark that ends it too, which is then the earlier.  The tablet is never
 * merged: a fold drops it once nobody sees it, or clears the xid if that aborted.
 *
 * The deleter puts its xid in by a switch, and then looks for the marks of running
 * transactions; if it finds any it must abort.  Whoever marks a row locks the page
 * of marks and then looks for a switch.  So one of the two notices the other.
 */
#ifndef CS_ENDING_H
#define CS_ENDING_H

#include "storage/viewer.h"

/* The mark that it stands for.  False if the entry, which may be NULL, has none. */
static inline bool
cs_ending_of_tablet(const CsEntry *entry, CsRowId rowid, CsMark *ending)
{
	if (likely(entry == NULL || entry->ended_xid == 0))
		return false;
	*ending = (CsMark){.rowid = rowid,
					   .xid = (TransactionId) entry->ended_xid,
					   .mode = LockTupleExclusive,
					   .action = CS_ACTION_DELETE};
	return true;
}

static inline bool
cs_ending_is_seen(CsViewer *viewer, const CsEntry *entry)
{
	CsMark ending;

	return cs_ending_of_tablet(entry, 0, &ending) && cs_viewer_sees_ending(viewer, &ending);
}

/* The same for the tablet that holds a row, in the directory as it was last loaded. */
extern bool cs_ending_of_row(CsTable *table, CsRowId rowid, CsMark *ending);

/* As cs_marks_lock_row(), and cs_ending_of_row() for the present directory. */
extern bool cs_ending_lock_row(CsTable *table, CsRowId rowid, CsMarkSet *set, CsMark *ending);

/* The places in the directory, which is loaded anew, of the tablets that running transactions have marked. */
extern Bitmapset *cs_ending_busy_tablets(CsTable *table);

#endif
