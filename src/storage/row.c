/*
 * row.c
 *		Find, judge and decode single rows.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/sysattr.h"
#include "access/xlog.h"
#include "storage/ending.h"
#include "storage/insert.h"
#include "storage/log.h"
#include "storage/predicate.h"
#include "storage/row.h"
#include "storage/run.h"
#include "storage/tablets.h"
#include "storage/xact.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

const CsEntry *
cs_row_find_tablet(CsTable *table, CsRowId rowid, uint32 *position)
{
	const CsList  *list = &table->lists[CS_LIST_DIRECTORY];
	const CsEntry *end = (CsEntry *) list->items + list->chain.nitems;
	const CsEntry *tablet = NULL;
	uint32		   place = CS_FIRST_PLACE;

	for (const CsEntry *entry;
		 tablet == NULL && (entry = cs_directory_next(table, rowid, &place)) != NULL;)
		tablet = cs_run_locate(table, entry, end, rowid, position);
	return tablet;
}

static bool
find_stored(CsTable *table, CsRow *row)
{
	cs_table_refresh(table, CS_LOAD_ALL);
	row->entry = cs_row_find_tablet(table, row->rowid, &row->position);
	if (row->entry != NULL)
		return true;
	row->copy = cs_log_fetch(table, row->rowid);
	if (row->copy == NULL)
		row->copy = cs_insert_find(table->rel, row->rowid);
	if (row->copy != NULL && (row->copy->flags & CS_LOGROW_KILLED))
		cs_row_release(row);
	return row->copy != NULL;
}

bool
cs_row_find(CsTable *table, CsRowId rowid, CsRow *row)
{
	const CsEntry *reservation;
	CsXactState	   state;

	*row = (CsRow){.rowid = rowid};
	if (find_stored(table, row))
		return true;
	reservation = cs_directory_reservation(table, rowid);
	if (reservation == NULL || reservation->min_xid < table->meta.folded_xid.value)
		return false;
	state = cs_xact_state((TransactionId) reservation->min_xid);
	if (state == CS_XACT_RUNNING || (state == CS_XACT_OURS && IsParallelWorker()))
	{
		/* What a worker's leader still buffers is newer than their snapshot. */
		row->origin = (CsOrigin){reservation->min_xid, InvalidCommandId};
		return true;
	}

	/* Its owner may have written the tablet and committed since the first look. */
	return find_stored(table, row);
}

CsOrigin
cs_row_origin(CsTable *table, CsRow *row)
{
	const CsEntry *entry = row->entry;

	if (row->origin.xid != 0)
		return row->origin;
	if (entry == NULL)
		return row->origin = (CsOrigin){cs_xact_widen(row->copy->xid), row->copy->cid};
	if (entry->min_xid == entry->max_xid && entry->max_xid < entry->settled_xid)
		return row->origin = (CsOrigin){entry->max_xid, 0, true};
	return row->origin = cs_fetcher_origin(cs_fetcher_get(table, entry), entry, row->position);
}

bool
cs_row_ending(CsTable *table, CsRowId rowid, CsMark *ending)
{
	return (cs_marks_read_ending(table, rowid, ending) && !cs_mark_has_lapsed(table, ending)) ||
		   (cs_ending_of_row(table, rowid, ending) && !cs_mark_has_lapsed(table, ending));
}

/* An index drops a dead row's entry outside WAL, so a crash must not undo the commit. */
static bool
is_ended_for_good(CsTable *table, TransactionId xid)
{
	return cs_xact_state(xid) == CS_XACT_COMMITTED &&
		   GlobalVisTestIsRemovableXid(GlobalVisTestFor(table->rel), xid) &&
		   !(RelationIsPermanent(table->rel) && XLogNeedsFlush(TransactionIdGetCommitLSN(xid)));
}

bool
cs_row_is_visible(CsTable *table, CsRow *row, Snapshot snapshot, bool *dead)
{
	CsViewer viewer;
	CsSight	 sight = CS_SEEN;
	CsMark	 ending;
	bool	 ended;

	if (snapshot->snapshot_type == SNAPSHOT_DIRTY)
	{
		snapshot->xmin = snapshot->xmax = InvalidTransactionId;
		snapshot->speculativeToken = row->copy != NULL ? row->copy->speculative_token : 0;
	}
	cs_viewer_init(&viewer, table->rel, &table->meta, snapshot);
	if (row->entry == NULL || !cs_viewer_sees_all(&viewer, row->entry))
		sight = cs_viewer_judge_insertion(&viewer, cs_row_origin(table, row));
	if (dead != NULL)
		*dead = sight == CS_UNDONE;
	if (sight != CS_SEEN || snapshot->snapshot_type == SNAPSHOT_ANY)
		return sight == CS_SEEN;

	/* Until its inserter has committed, nobody else's deletion of a row matters. */
	if (snapshot->snapshot_type == SNAPSHOT_DIRTY && TransactionIdIsValid(snapshot->xmin))
		return true;
	ended = (cs_marks_read_ending(table, row->rowid, &ending) &&
			 cs_viewer_sees_ending(&viewer, &ending)) ||
			(cs_ending_of_tablet(row->entry, row->rowid, &ending) &&
			 cs_viewer_sees_ending(&viewer, &ending));
	if (ended && dead != NULL)
		*dead = is_ended_for_good(table, ending.xid);
	if (!ended && viewer.serializable)
	{
		ItemPointerData tid;

		/* A writer that came before the lock has left its mark by now. */
		cs_rowid_to_tid(row->rowid, &tid);
		PredicateLockTID(table->rel, &tid, snapshot, cs_xact_narrow(cs_row_origin(table, row).xid));
		cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
		if (cs_marks_read_ending(table, row->rowid, &ending))
			cs_viewer_sees_ending(&viewer, &ending);
	}
	return !ended;
}

void
cs_row_decode(CsTable *table, CsRow *row, TupleDesc descriptor, int first, int end, Datum *values,
			  bool *isnull)
{
	if (row->entry != NULL)
		cs_fetcher_values(cs_fetcher_get(table, row->entry), row->position, descriptor, first, end,
						  values, isnull);
	else if (row->copy == NULL)
		memset(isnull + first, true, end - first);
	else
	{
		if (row->copy->flags & CS_LOGROW_WIDE)
		{
			MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(row->copy));
			CsLogRow	 *contents = unconstify(CsLogRow *, cs_log_expand(table->rel, row->copy));

			cs_row_origin(table, row);
			cs_row_release(row);
			row->copy = contents;
			MemoryContextSwitchTo(caller);
		}
		cs_logrow_deform(row->copy, descriptor, first, end, values, isnull);
	}
}

bool
cs_row_differs(CsTable *table, CsRow *row, TupleTableSlot *slot, const Bitmapset *columns)
{
	TupleDesc descriptor = RelationGetDescr(table->rel);
	Datum	  values[MaxHeapAttributeNumber];
	bool	  isnull[MaxHeapAttributeNumber];

	slot_getallattrs(slot);
	for (int member = -1; (member = bms_next_member(columns, member)) >= 0;)
	{
		int				  i = member + FirstLowInvalidHeapAttributeNumber - 1;
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		cs_row_decode(table, row, descriptor, i, i + 1, values, isnull);
		if (isnull[i] != slot->tts_isnull[i] ||
			(!isnull[i] && !datum_image_eq(values[i], slot->tts_values[i], attribute->attbyval,
										   attribute->attlen)))
			return true;
	}
	return false;
}
