/*
 * rowlock.c
 *		Decide between a new mark and those that a row already has.
 *
 * Each locker has a mark of its own, so there are no multixacts.  As on heap,
 * a waiter first queues on the row's heavyweight lock, and then waits for the
 * transactions in its way.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "shims.h"
#include "storage/changed.h"
#include "storage/ending.h"
#include "storage/predicate.h"
#include "storage/rowlock.h"
#include "storage/xact.h"

/* What a row's marks mean for someone who wants it in some mode. */
typedef struct Standing
{
	bool		  has_ending; /* by a transaction that has not aborted */
	CsMark		  ending;
	CsXactState	  ender;
	int			  own_mode; /* the strongest that this transaction holds, or -1 */
	TransactionId blocker;	/* a running transaction whose mark conflicts */
} Standing;

static const LOCKMODE queue_modes[] = {[LockTupleKeyShare] = AccessShareLock,
									   [LockTupleShare] = RowShareLock,
									   [LockTupleNoKeyExclusive] = ExclusiveLock,
									   [LockTupleExclusive] = AccessExclusiveLock};

static bool
modes_conflict(LockTupleMode a, LockTupleMode b)
{
	return a + b >= LockTupleExclusive;
}

static void
weigh_mark(const CsTable *table, const CsMark *mark, LockTupleMode mode, Standing *standing)
{
	CsXactState state = cs_xact_widen(mark->xid) < table->meta.folded_xid.value ?
							CS_XACT_ABORTED :
							cs_xact_state(mark->xid);

	if (state == CS_XACT_OURS)
		standing->own_mode = Max(standing->own_mode, (int) mark->mode);
	if (state == CS_XACT_RUNNING && modes_conflict(mark->mode, mode) &&
		!TransactionIdIsValid(standing->blocker))
		standing->blocker = mark->xid;
	if (state != CS_XACT_ABORTED && mark->action != CS_ACTION_LOCK)
	{
		standing->has_ending = true;
		standing->ending = *mark;
		standing->ender = state;
	}
}

/* Lock a row's marks.  Its own ending comes before its tablet's. */
static Standing
lock_and_assess(CsTable *table, CsRowId rowid, LockTupleMode mode, CsMarkSet *set)
{
	Standing standing = {.own_mode = -1};
	CsMark	 of_tablet;
	bool	 tablet_is_ended = cs_ending_lock_row(table, rowid, set, &of_tablet);

	for (int i = 0; i < set->nmarks; i++)
		weigh_mark(table, &set->marks[i], mode, &standing);
	if (tablet_is_ended && !standing.has_ending)
		weigh_mark(table, &of_tablet, mode, &standing);
	return standing;
}

static void
report_unavailable(Relation rel)
{
	ereport(
		ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
		errmsg("could not obtain lock on row in relation \"%s\"", RelationGetRelationName(rel)));
}

bool
cs_rowlock_wait(Relation rel, CsRowId rowid, TransactionId xid, LockWaitPolicy policy,
				XLTW_Oper purpose)
{
	ItemPointerData tid;

	cs_rowid_to_tid(rowid, &tid);
	if (policy == LockWaitBlock)
		XactLockTableWait(xid, rel, &tid, purpose);
	else if (!ConditionalXactLockTableWait(xid, policy == LockWaitError && log_lock_failures))
	{
		if (policy == LockWaitError)
			report_unavailable(rel);
		return false;
	}
	return true;
}

static bool
join_queue(Relation rel, ItemPointer tid, LockTupleMode mode, LockWaitPolicy policy)
{
	if (policy == LockWaitBlock)
		LockTuple(rel, tid, queue_modes[mode]);
	else if (!ConditionalLockTuple(rel, tid, queue_modes[mode],
								   policy == LockWaitError && log_lock_failures))
	{
		if (policy == LockWaitError)
			report_unavailable(rel);
		return false;
	}
	return true;
}

static TM_Result
ending_result(const CsMark *ending)
{
	return ending->action == CS_ACTION_DELETE ? TM_Deleted : TM_Updated;
}

/* Lock all later versions of a row, from the one given. */
static TM_Result
lock_versions(CsTable *table, CsMark mark)
{
	for (;;)
	{
		CsMarkSet set;
		Standing  standing;

		CHECK_FOR_INTERRUPTS();
		standing = lock_and_assess(table, mark.rowid, mark.mode, &set);
		if (standing.has_ending && standing.ender == CS_XACT_COMMITTED &&
			modes_conflict(standing.ending.mode, mark.mode))
		{
			cs_marks_unlock_row(&set);
			return ending_result(&standing.ending);
		}
		if (TransactionIdIsValid(standing.blocker))
		{
			cs_marks_unlock_row(&set);
			cs_rowlock_wait(table->rel, mark.rowid, standing.blocker, LockWaitBlock,
							XLTW_LockUpdated);
			continue;
		}
		if (standing.own_mode >= (int) mark.mode)
			cs_marks_unlock_row(&set);
		else if (!cs_marks_put(table, &set, &mark))
			continue;
		if (!standing.has_ending || standing.ending.action != CS_ACTION_UPDATE)
			return TM_Ok;
		mark.rowid = standing.ending.successor;
	}
}

static void
describe_failure(const Standing *standing, CsRowId rowid, TM_Result result, TM_FailureData *failure)
{
	const CsMark *ending = standing->has_ending ? &standing->ending : NULL;

	cs_rowid_to_tid(ending && ending->action == CS_ACTION_UPDATE ? ending->successor : rowid,
					&failure->ctid);
	if (ending && ending->action == CS_ACTION_MOVE)
		ItemPointerSetMovedPartitions(&failure->ctid);
	failure->xmax = ending ? ending->xid : standing->blocker;
	failure->cmax = result == TM_SelfModified ? standing->ending.cid : InvalidCommandId;
}

/* TM_Ok if no ending stands in the way, or not yet. */
static TM_Result
judge_ending(const Standing *standing, const CsMark *mark)
{
	if (!standing->has_ending)
		return TM_Ok;
	if (standing->ender == CS_XACT_OURS)
		return standing->ending.cid >= mark->cid ? TM_SelfModified : TM_Invisible;
	if (standing->ender == CS_XACT_COMMITTED && modes_conflict(standing->ending.mode, mark->mode))
		return ending_result(&standing->ending);
	return TM_Ok;
}

static bool
may_be_claimed(CsTable *table, CsRow *row, CommandId cid)
{
	CsOrigin	origin;
	CsXactState state;

	if (row->entry != NULL && row->entry->max_xid < row->entry->settled_xid)
		return true;
	origin = cs_row_origin(table, row);
	state = origin.settled ? CS_XACT_COMMITTED : cs_xact_state((TransactionId) origin.xid);
	return state == CS_XACT_COMMITTED || (state == CS_XACT_OURS && origin.cid < cid);
}

/* Make the mark on a row whose marks are locked and allow it.  False to start over. */
static bool
make_mark(CsTable *table, CsMarkSet *set, CsClaim *claim, const Standing *standing)
{
	bool held = standing->own_mode >= (int) claim->mark.mode;

	/* Ending a row does not weaken the lock that it was under. */
	claim->was_locked = standing->own_mode >= 0;
	if (held)
		claim->mark.mode = standing->own_mode;
	if (!held || claim->mark.action != CS_ACTION_LOCK)
		return cs_marks_put(table, set, &claim->mark);
	cs_marks_unlock_row(set);
	return true;
}

TM_Result
cs_rowlock_claim(CsTable *table, CsRow *row, CsClaim *claim, TM_FailureData *failure)
{
	LockTupleMode	mode = claim->mark.mode;
	bool			queued = false;
	TransactionId	followed = InvalidTransactionId; /* the updater whose versions are locked */
	bool			passes_crosscheck;
	ItemPointerData tid;
	Standing		standing;
	TM_Result		result;

	if (!may_be_claimed(table, row, claim->mark.cid))
		return TM_Invisible;
	cs_changed_note(table->rel);
	passes_crosscheck = claim->crosscheck == InvalidSnapshot ||
						cs_row_is_visible(table, row, claim->crosscheck, NULL);
	cs_rowid_to_tid(row->rowid, &tid);
	for (;;)
	{
		CsMarkSet set;
		bool	  blocked;
		bool	  must_follow;

		standing = lock_and_assess(table, row->rowid, mode, &set);
		result = judge_ending(&standing, &claim->mark);
		blocked = TransactionIdIsValid(standing.blocker);
		must_follow =
			claim->lock_successors && standing.has_ending && standing.ending.xid != followed;
		if (result == TM_Ok && !blocked && !passes_crosscheck)
			result = TM_Updated;
		if (result == TM_Ok && !blocked && !must_follow)
		{
			if (make_mark(table, &set, claim, &standing))
				break;
			continue;
		}
		cs_marks_unlock_row(&set);

		if (result == TM_Ok && blocked)
		{
			/* A holder that queued would deadlock with those who wait for it. */
			bool must_queue = !queued && standing.own_mode < 0;

			if (must_queue)
				queued = join_queue(table->rel, &tid, mode, claim->wait_policy);
			if ((must_queue && !queued) ||
				!cs_rowlock_wait(table->rel, row->rowid, standing.blocker, claim->wait_policy,
								 claim->purpose))
				result = TM_WouldBlock;
		}
		else if (result == TM_Ok)
		{
			CsMark mark = claim->mark;

			mark.rowid = standing.ending.successor;
			followed = standing.ending.xid;
			result = lock_versions(table, mark);
		}
		if (result != TM_Ok)
			break;
		CHECK_FOR_INTERRUPTS();
	}
	if (queued)
		UnlockTuple(table->rel, &tid, queue_modes[mode]);
	if (result != TM_Ok)
		describe_failure(&standing, row->rowid, result, failure);
	return result;
}

void
cs_rowlock_force(CsTable *table, const CsMark *mark)
{
	CsMarkSet set;

	do
		cs_marks_lock_row(table, mark->rowid, &set);
	while (!cs_marks_put(table, &set, mark));
}

void
cs_rowlock_finish_update(CsTable *table, const CsClaim *claim, CsRowId successor)
{
	CsMark	  update = claim->mark;
	CsMarkSet set;

	update.action = CS_ACTION_UPDATE;
	update.successor = successor;
	do
		cs_marks_lock_row(table, update.rowid, &set);
	while (!cs_marks_put(table, &set, &update));

	/* Whoever locks the old version from now on finds the new one by itself. */
	for (CsMark *mark = set.marks; mark < set.marks + set.nmarks; mark++)
	{
		if (mark->action != CS_ACTION_LOCK || mark->xid == update.xid ||
			cs_mark_has_lapsed(table, mark) || cs_xact_state(mark->xid) != CS_XACT_RUNNING)
			continue;
		mark->rowid = successor;
		cs_rowlock_force(table, mark);
	}
}
