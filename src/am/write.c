/*
 * write.c
 *		INSERT, UPDATE, DELETE and row locks.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "am/callbacks.h"
#include "am/slot.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "shims.h"
#include "storage/insert.h"
#include "storage/log.h"
#include "storage/options.h"
#include "storage/predicate.h"
#include "storage/publish.h"
#include "storage/rowlock.h"
#include "storage/xact.h"

/* A COPY batch of this many rows is seldom the last. */
#define FULL_BATCH_NROWS 1000

static void
refuse_in_parallel_mode(const char *verb)
{
	if (IsInParallelMode())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot %s tuples during a parallel operation", verb));
}

static CsRowId
store_row(Relation rel, TupleTableSlot *slot, CommandId cid, int options, CsRoute route,
		  uint32 speculative_token, TransactionId locker)
{
	CsOrigin origin = {GetCurrentFullTransactionId().value, cid};
	CsRowId	 rowid;

	if (IsParallelWorker())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("cannot insert tuples in a parallel worker"));
	if (options & TABLE_INSERT_FROZEN)
		origin = (CsOrigin){FrozenTransactionId, 0, true};
	/* The check of an exclusion constraint reads the values of other transactions' rows. */
	if (rel->rd_rel->relhasindex && cs_options_of(rel)->has_exclusion_constraint)
		route = CS_ROUTE_LOG;
	slot_getallattrs(slot);
	rowid = cs_insert(rel, origin, slot->tts_values, slot->tts_isnull, route, speculative_token);
	cs_slot_set_inserted(slot, rel, rowid, origin, locker);
	return rowid;
}

static void
insert_rows(Relation rel, TupleTableSlot **slots, int nslots, CommandId cid, int options,
			CsRoute route, uint32 speculative_token)
{
	for (int i = 0; i < nslots; i++)
		store_row(rel, slots[i], cid, options, route, speculative_token, InvalidTransactionId);
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
	pgstat_count_heap_insert(rel, nslots);
}

static void
insert_batch(Relation rel, TupleTableSlot **slots, int nslots, CommandId cid, int options,
			 struct BulkInsertStateData *bulk)
{
	/* These commands fill a file that their own transaction has made. */
	bool is_load = bulk != NULL && (options & TABLE_INSERT_SKIP_FSM);

	insert_rows(rel, slots, nslots, cid, options,
				is_load || nslots >= FULL_BATCH_NROWS ? CS_ROUTE_BUFFER : CS_ROUTE_ANY, 0);
	if (cs_publish_is_needed(rel) && !(options & TABLE_INSERT_NO_LOGICAL))
		cs_publish_inserts(rel, slots, nslots);
}

static void
insert_row(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
		   struct BulkInsertStateData *bulk)
{
	insert_batch(rel, &slot, 1, cid, options, bulk);
}

static void
insert_speculatively(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
					 struct BulkInsertStateData *bulk, uint32 token)
{
	insert_rows(rel, &slot, 1, cid, options, CS_ROUTE_LOG, token);
}

static void
complete_speculation(Relation rel, TupleTableSlot *slot, uint32 token, bool succeeded)
{
	cs_log_decide(cs_table_get(rel), cs_rowid_from_tid(&slot->tts_tid), succeeded);
	if (!succeeded)
		pgstat_count_heap_delete(rel);
	else if (cs_publish_is_needed(rel))
		cs_publish_inserts(rel, &slot, 1);
}

static void
finish_bulk_insert(Relation rel, int options)
{
	cs_insert_flush(rel);
}

static CsClaim
begin_claim(ItemPointer tid, CommandId cid, LockTupleMode mode, XLTW_Oper purpose)
{
	return (CsClaim){.mark = {.rowid = cs_rowid_from_tid(tid),
							  .xid = GetCurrentTransactionId(),
							  .cid = cid,
							  .mode = mode},
					 .purpose = purpose};
}

/* The claim of an UPDATE, or without a new row a DELETE, on a row that was looked for. */
static TM_Result
claim_to_end(CsTable *table, CsRow *row, bool found, TupleTableSlot *new, CsClaim *claim, bool wait,
			 TM_FailureData *failure)
{
	TM_Result result;

	claim->wait_policy = wait ? LockWaitBlock : LockWaitSkip;
	result = found ? cs_rowlock_claim(table, row, claim, failure) : TM_Invisible;
	if (result == TM_Ok && cs_publish_is_needed(table->rel))
		cs_publish_ending(table, row, new);
	cs_row_release(row);
	if (result == TM_Invisible)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("attempted to %s invisible tuple",
					   claim->purpose == XLTW_Update ? "update" : "delete"));
	return result == TM_WouldBlock ? TM_BeingModified : result;
}

static TM_Result
delete_row(Relation rel, ItemPointer tid, CommandId cid, Snapshot snapshot, Snapshot crosscheck,
		   bool wait, TM_FailureData *failure, bool changes_partition)
{
	CsTable	 *table = cs_table_get(rel);
	CsClaim	  claim = begin_claim(tid, cid, LockTupleExclusive, XLTW_Delete);
	CsRow	  row;
	TM_Result result;

	refuse_in_parallel_mode("delete");
	claim.mark.action = changes_partition ? CS_ACTION_MOVE : CS_ACTION_DELETE;
	claim.crosscheck = crosscheck;
	result = claim_to_end(table, &row, cs_row_find(table, claim.mark.rowid, &row), NULL, &claim,
						  wait, failure);
	if (result == TM_Ok)
	{
		CheckForSerializableConflictIn(rel, tid, ItemPointerGetBlockNumber(tid));
		pgstat_count_heap_delete(rel);
	}
	return result;
}

/* Does the update change a column that a foreign key could refer to? */
static bool
changes_key(CsTable *table, CsRow *old, TupleTableSlot *new)
{
	Bitmapset *keys = RelationGetIndexAttrBitmap(table->rel, INDEX_ATTR_BITMAP_KEY);
	bool	   changes = cs_row_differs(table, old, new, keys);

	bms_free(keys);
	return changes;
}

/* The old row is locked before the new one is written, so that no failure leaves one behind. */
static TM_Result
update_row(Relation rel, ItemPointer tid, TupleTableSlot *slot, CommandId cid, Snapshot snapshot,
		   Snapshot crosscheck, bool wait, TM_FailureData *failure, LockTupleMode *mode,
		   TU_UpdateIndexes *update_indexes)
{
	CsTable		   *table = cs_table_get(rel);
	ItemPointerData old_tid = *tid;
	CsRow			row;
	bool			found = cs_row_find(table, cs_rowid_from_tid(tid), &row);
	CsClaim			claim;
	TM_Result		result;

	refuse_in_parallel_mode("update");
	*mode = found && changes_key(table, &row, slot) ? LockTupleExclusive : LockTupleNoKeyExclusive;
	claim = begin_claim(tid, cid, *mode, XLTW_Update);
	claim.crosscheck = crosscheck;
	result = claim_to_end(table, &row, found, slot, &claim, wait, failure);
	*update_indexes = result == TM_Ok ? TU_All : TU_None;
	if (result != TM_Ok)
		return result;

	cs_rowlock_finish_update(table, &claim,
							 store_row(rel, slot, cid, 0, CS_ROUTE_ANY, 0,
									   claim.was_locked ? claim.mark.xid : InvalidTransactionId));
	CheckForSerializableConflictIn(rel, &old_tid, ItemPointerGetBlockNumber(&old_tid));
	pgstat_count_heap_update(rel, false, false);
	return TM_Ok;
}

/*
 * Follow updates from the version in failure->ctid to the latest one, waiting
 * for those in progress.  Leaves it in *tid.
 */
static TM_Result
find_last_version(CsTable *table, ItemPointer tid, CommandId cid, LockWaitPolicy policy,
				  TM_FailureData *failure)
{
	*tid = failure->ctid;
	failure->traversed = true;
	for (;;)
	{
		CsRowId		rowid = cs_rowid_from_tid(tid);
		CsRow		row;
		CsOrigin	origin;
		CsMark		ending;
		CsXactState state;

		CHECK_FOR_INTERRUPTS();
		if (ItemPointerIndicatesMovedPartitions(tid))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("tuple to be locked was already moved to another partition due to "
						   "concurrent update"));
		if (!cs_row_find(table, rowid, &row))
			return TM_Deleted;
		origin = cs_row_origin(table, &row);
		cs_row_release(&row);
		if (!cs_row_ending(table, rowid, &ending))
		{
			if (origin.settled || cs_xact_state((TransactionId) origin.xid) != CS_XACT_OURS ||
				origin.cid < cid)
				return TM_Ok;
			failure->xmax = (TransactionId) origin.xid;
			failure->cmax = origin.cid;
			return TM_SelfModified;
		}
		state = cs_xact_state(ending.xid);
		if (state == CS_XACT_RUNNING || state == CS_XACT_ABORTED)
		{
			if (!cs_rowlock_wait(table->rel, rowid, ending.xid, policy, XLTW_FetchUpdated))
				return TM_WouldBlock;
		}
		else if (ending.action == CS_ACTION_DELETE)
			return TM_Deleted;
		else if (ending.action == CS_ACTION_MOVE)
			ItemPointerSetMovedPartitions(tid);
		else
			cs_rowid_to_tid(ending.successor, tid);
	}
}

static TM_Result
lock_row(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot, CommandId cid,
		 LockTupleMode mode, LockWaitPolicy policy, uint8 flags, TM_FailureData *failure)
{
	CsTable *table = cs_table_get(rel);

	failure->traversed = false;
	for (;;)
	{
		CsClaim		  claim = begin_claim(tid, cid, mode, XLTW_Lock);
		MemoryContext caller = MemoryContextSwitchTo(slot->tts_mcxt);
		CsRow		  row;
		bool		  found = cs_row_find(table, claim.mark.rowid, &row);
		TM_Result	  result;

		MemoryContextSwitchTo(caller);
		if (!found)
			return TM_Invisible;
		claim.wait_policy = policy;
		claim.lock_successors = flags & TUPLE_LOCK_FLAG_LOCK_UPDATE_IN_PROGRESS;
		result = cs_rowlock_claim(table, &row, &claim, failure);
		if (result != TM_Updated || !(flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION))
		{
			cs_slot_store(slot, rel, &row);
			return result;
		}
		cs_row_release(&row);
		result = find_last_version(table, tid, cid, policy, failure);
		if (result != TM_Ok)
			return result;
	}
}

void
cs_am_add_writes(TableAmRoutine *routine)
{
	routine->tuple_insert = insert_row;
	routine->tuple_insert_speculative = insert_speculatively;
	routine->tuple_complete_speculative = complete_speculation;
	routine->multi_insert = insert_batch;
	routine->finish_bulk_insert = finish_bulk_insert;
	routine->tuple_delete = delete_row;
	routine->tuple_update = update_row;
	routine->tuple_lock = lock_row;
}
