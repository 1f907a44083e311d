/*
 * progress.c
 *		Report a compaction's progress, and watch for those it holds up.
 *
 * Extensions cannot add a kind of progress report.  So a compaction reports as
 * a VACUUM, in the last parameters, which VACUUM does not use.
 */
#include "postgres.h"

#include "catalog/pg_database.h"
#include "commands/progress.h"
#include "commands/vacuum.h"
#include "compaction/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "shims.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#define PARAM_PHASE 16
#define PARAM_NEXPECTED_ROWS 17
#define PARAM_NWRITTEN_ROWS 18
#define PARAM_NWRITTEN_BYTES 19

#define YIELD_CHECK_MS 20
#define TURN_MS 5000

static struct
{
	Relation	rel;
	bool		yields;
	List	   *watched; /* in TopTransactionContext */
	TimestampTz started_at;
	TimestampTz checked_at;
	uint64		nexpected_rows;
	uint64		nwritten_rows;
	uint64		nwritten_bytes;
} running;

void
cs_progress_begin(Relation rel, bool yields)
{
	memset(&running, 0, sizeof(running));
	running.rel = rel;
	running.yields = yields;
	running.started_at = running.checked_at = GetCurrentTimestamp();
	pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(rel));
	pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
}

void
cs_progress_end(void)
{
	running.yields = false;
	pgstat_progress_end_command();
}

void
cs_progress_watch(Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	running.watched = lappend_oid(running.watched, relid);
	MemoryContextSwitchTo(caller);
}

void
cs_progress_phase(CsPhase phase)
{
	running.nexpected_rows = running.nwritten_rows;
	pgstat_progress_update_param(PARAM_PHASE, phase);
}

void
cs_progress_expect(uint64 nrows)
{
	running.nexpected_rows += nrows;
	pgstat_progress_update_param(PARAM_NEXPECTED_ROWS, (int64) running.nexpected_rows);
}

void
cs_progress_wrote(uint64 nrows, uint64 nbytes)
{
	running.nwritten_rows += nrows;
	running.nwritten_bytes += nbytes;
	pgstat_progress_update_param(PARAM_NWRITTEN_ROWS, (int64) running.nwritten_rows);
	pgstat_progress_update_param(PARAM_NWRITTEN_BYTES, (int64) running.nwritten_bytes);
}

uint64
cs_progress_nwritten_rows(void)
{
	return running.nwritten_rows;
}

/* Those commands lock the database, and then wait five seconds for its sessions to end. */
bool
cs_progress_database_is_wanted(void)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

/*
 * LockHasWaiters() cannot be asked about so weak a lock, which the lock table
 * may not have.  What a process waits for is read without a lock; a stale
 * answer makes us give way in vain, or a little later.
 */
static bool
is_any_watched_wanted(void)
{
	for (uint32 i = 0; running.watched != NIL && i < ProcGlobal->allProcCount; i++)
	{
		const volatile PGPROC *process = GetPGProcByNumber(i);
		const LOCK			  *lock = process->waitLock;

		if (lock != NULL && lock->tag.locktag_type == LOCKTAG_RELATION &&
			lock->tag.locktag_field1 == MyDatabaseId &&
			DoLockModesConflict(process->waitLockMode, RowExclusiveLock) &&
			list_member_oid(running.watched, lock->tag.locktag_field2))
			return true;
	}
	return false;
}

void
cs_progress_check(void)
{
	vacuum_delay_point(false);
	if (!running.yields ||
		!TimestampDifferenceExceeds(running.checked_at, GetCurrentTimestamp(), YIELD_CHECK_MS))
		return;
	running.checked_at = GetCurrentTimestamp();
	if (LockHasWaitersRelation(running.rel, ShareUpdateExclusiveLock) || is_any_watched_wanted() ||
		cs_progress_database_is_wanted())
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("compaction of table \"%s\" gave way to another session",
					   RelationGetRelationName(running.rel)));
}

bool
cs_progress_should_pause(void)
{
	return running.yields &&
		   TimestampDifferenceExceeds(running.started_at, GetCurrentTimestamp(), TURN_MS);
}
