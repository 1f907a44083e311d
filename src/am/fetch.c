/*
 * fetch.c
 *		Fetch and judge rows by TID, for indexes and for the executor.
 */
#include "postgres.h"

#include "am/callbacks.h"
#include "am/slot.h"
#include "miscadmin.h"
#include "storage/xact.h"
#include "utils/snapmgr.h"

static IndexFetchTableData *
begin_index_fetch(Relation rel)
{
	IndexFetchTableData *fetch = palloc(sizeof(IndexFetchTableData));

	fetch->rel = rel;
	return fetch;
}

static void
reset_index_fetch(IndexFetchTableData *fetch)
{
}

static void
end_index_fetch(IndexFetchTableData *fetch)
{
	pfree(fetch);
}

static bool
fetch_for_index(IndexFetchTableData *fetch, ItemPointer tid, Snapshot snapshot,
				TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
	*call_again = false;
	return cs_slot_fetch(slot, fetch->rel, cs_rowid_from_tid(tid), snapshot, all_dead);
}

static bool
is_rowid(ItemPointer tid)
{
	return ItemPointerIsValid(tid) && ItemPointerGetOffsetNumber(tid) <= CS_ROWIDS_PER_BLOCK;
}

static bool
fetch_version(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
	return is_rowid(tid) && cs_slot_fetch(slot, rel, cs_rowid_from_tid(tid), snapshot, NULL);
}

static bool
tid_is_valid(TableScanDesc scan, ItemPointer tid)
{
	return is_rowid(tid);
}

static bool
is_visible(CsTable *table, CsRowId rowid, Snapshot snapshot)
{
	CsRow row;
	bool  found = cs_row_find(table, rowid, &row) && cs_row_is_visible(table, &row, snapshot, NULL);

	cs_row_release(&row);
	return found;
}

static void
get_latest_tid(TableScanDesc scan, ItemPointer tid)
{
	CsTable *table = cs_table_get(scan->rs_rd);
	CsMark	 mark = {.successor = cs_rowid_from_tid(tid)};

	do
	{
		CHECK_FOR_INTERRUPTS();
		if (is_visible(table, mark.successor, scan->rs_snapshot))
			cs_rowid_to_tid(mark.successor, tid);
	} while (cs_row_ending(table, mark.successor, &mark) && mark.action == CS_ACTION_UPDATE);
}

static bool
satisfies_snapshot(Relation rel, TupleTableSlot *slot, Snapshot snapshot)
{
	return is_visible(cs_table_get(rel), cs_rowid_from_tid(&slot->tts_tid), snapshot);
}

/*
 * Every update adds an entry to every index, so duplicates are likely to be old
 * versions.  Standbys were told of the rows that compaction has already dropped.
 */
static TransactionId
choose_index_deletions(Relation rel, TM_IndexDeleteOp *deletion)
{
	CsTable		 *table = cs_table_get(rel);
	TransactionId latest = InvalidTransactionId;
	SnapshotData  needed;
	int			  ndeletable = 0;

	InitNonVacuumableSnapshot(needed, GlobalVisTestFor(rel));
	for (int i = 0; i < deletion->ndeltids; i++)
	{
		TM_IndexStatus *status = &deletion->status[deletion->deltids[i].id];
		CsRowId			rowid = cs_rowid_from_tid(&deletion->deltids[i].tid);
		CsMark			ending;

		if (deletion->bottomup && !status->promising)
			continue;
		if (!is_visible(table, rowid, &needed))
			status->knowndeletable = true;
		if (status->knowndeletable && cs_row_ending(table, rowid, &ending) &&
			cs_xact_state(ending.xid) == CS_XACT_COMMITTED &&
			(!TransactionIdIsValid(latest) || TransactionIdFollows(ending.xid, latest)))
			latest = ending.xid;
		if (status->knowndeletable && deletion->bottomup)
			deletion->deltids[ndeletable++] = deletion->deltids[i];
	}

	/* A bottom-up pass that deletes nothing has to say so. */
	if (deletion->bottomup)
		deletion->ndeltids = ndeletable;
	return latest;
}

void
cs_am_add_fetches(TableAmRoutine *routine)
{
	routine->index_fetch_begin = begin_index_fetch;
	routine->index_fetch_reset = reset_index_fetch;
	routine->index_fetch_end = end_index_fetch;
	routine->index_fetch_tuple = fetch_for_index;
	routine->tuple_fetch_row_version = fetch_version;
	routine->tuple_tid_valid = tid_is_valid;
	routine->tuple_get_latest_tid = get_latest_tid;
	routine->tuple_satisfies_snapshot = satisfies_snapshot;
	routine->index_delete_tuples = choose_index_deletions;
}
