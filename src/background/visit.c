/*
 * visit.c
 *		When a worker compacts a table.
 *
 * Readers pay for rows in the log, and every compaction makes them read the
 * directory again.  So a busy table is compacted whenever its log is long, and
 * any other at most once in an interval.  Once writes stop it is compacted until
 * nothing is left to do, and only then is its file cut short.
 *
 * Policies run at most once in an interval, and take at most a tenth of the time.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "am/am.h"
#include "background/board.h"
#include "background/launcher.h"
#include "background/visit.h"
#include "compaction/attempt.h"
#include "compaction/backlog.h"
#include "compaction/progress.h"
#include "pgstat.h"
#include "policy/policy.h"
#include "storage/guard.h"
#include "storage/lmgr.h"
#include "storage/options.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

/* Worth a compaction as soon as writes stop, and a closer watch until then. */
#define NOTABLE_BACKLOG (1.0 / 16)

#define INTERVAL_USECS (cs_autocompact_interval * USECS_PER_SEC)
#define QUIET_USECS Min(INTERVAL_USECS / 3, 5 * USECS_PER_SEC)
#define LOOK_USECS Min(INTERVAL_USECS / 6, 2 * USECS_PER_SEC)
#define CLOSE_LOOK_USECS (USECS_PER_SEC / 4)

/* After an error, or when old snapshots, open transactions or locks outlast the retries. */
#define HELD_UP_USECS (2 * INTERVAL_USECS)
#define NRETRIES 5

/* The rest after a run of the policies, in multiples of its length. */
#define POLICY_REST 9

typedef struct Look
{
	Relation	rel;
	CsBacklog	backlog;
	TimestampTz attempted_at;
} Look;

int cs_autocompact_interval = 30;

void
cs_watch_written(CsWatch *watch, TimestampTz now)
{
	if (watch->since == 0)
		watch->since = watch->due_at = now;
	if (!watch->has_failed)
		watch->due_at = Min(watch->due_at, now + LOOK_USECS);
	watch->is_owed &= cs_watch_is_busy(watch, now);
	watch->written_at = now;
	watch->owes_policies = true;
	watch->nretries = NRETRIES;
}

void
cs_watch_surveyed(CsWatch *watch, TimestampTz now)
{
	if (watch->since != 0)
		return;
	watch->since = watch->due_at = now;
	watch->nretries = 1;
	watch->owes_policies = true;
}

bool
cs_watch_is_busy(const CsWatch *watch, TimestampTz now)
{
	return now - watch->written_at < QUIET_USECS;
}

static void
look_at_table(void *argument)
{
	Look	*look = argument;
	CsTable *table = cs_table_get(look->rel);
	CsStatus status = cs_status_read(table);

	look->attempted_at = Max(status.compacted_at, status.is_policy_error ? 0 : status.failed_at);
	look->backlog = cs_backlog_of(table, &status);
}

/* When the table is to be compacted, if it stays as busy or as quiet as it is. */
static TimestampTz
time_to_compact(const CsWatch *watch, const Look *look, TimestampTz now)
{
	TimestampTz rested_at = look->attempted_at <= now ? look->attempted_at + INTERVAL_USECS : now;

	if (look->backlog.size >= 1)
		return now;
	if (cs_watch_is_busy(watch, now))
		return Max(rested_at, watch->since + INTERVAL_USECS);
	return look->backlog.size >= NOTABLE_BACKLOG || watch->is_owed ? now : rested_at;
}

static void
retry_later(CsWatch *watch)
{
	watch->due_at = GetCurrentTimestamp() + (watch->nretries > 0 ? LOOK_USECS : HELD_UP_USECS);
	watch->nretries = Max(watch->nretries - 1, 0);
}

static const char *
full_name(Relation rel)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(rel)),
									  RelationGetRelationName(rel));
}

static void
note_error(CsWatch *watch, Relation rel, ErrorData *error)
{
	if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
	{
		watch->is_owed = true;
		retry_later(watch);
		return;
	}
	cs_attempt_warn(error, psprintf("automatic compaction of table %s", full_name(rel)));
	watch->has_failed = true;
	watch->due_at = GetCurrentTimestamp() + HELD_UP_USECS;
}

/* False if there is an error, which is then dealt with. */
static bool
take_look(CsWatch *watch, Look *look)
{
	ErrorData *error = cs_guard(look_at_table, look);

	if (error == NULL)
		return true;
	cs_attempt_record_failure(look->rel, error);
	note_error(watch, look->rel, error);
	return false;
}

static bool
compact(CsWatch *watch, Look *look, bool is_busy)
{
	const StdRdOptions *parameters = (StdRdOptions *) look->rel->rd_options;
	CsCompactOptions	options = {.shrink =
									   !is_busy && (parameters == NULL || parameters->vacuum_truncate),
								   .is_idle = !is_busy,
								   .elevel = DEBUG1};
	ErrorData		   *error;

	pgstat_report_activity(STATE_RUNNING, psprintf("compacting %s", full_name(look->rel)));
	error = cs_attempt_compaction(look->rel, &options, true);
	pgstat_report_activity(STATE_IDLE, NULL);
	watch->since = GetCurrentTimestamp();
	watch->is_owed = !is_busy || look->backlog.size >= 1;
	if (error != NULL)
		note_error(watch, look->rel, error);
	if (error != NULL || !take_look(watch, look))
		return true;

	/* What got somewhere may have paused.  What did not is waiting for other sessions. */
	if (cs_progress_nwritten_rows() > 0)
		watch->due_at = watch->since + (look->backlog.size >= 1 ? 0 : CLOSE_LOOK_USECS);
	else
		retry_later(watch);
	return look->backlog.has_work;
}

static bool
visit_table(CsWatch *watch, Relation rel)
{
	Look		look = {.rel = rel};
	TimestampTz now = GetCurrentTimestamp();
	bool		is_busy = cs_watch_is_busy(watch, now);

	watch->has_failed = false;
	if (!take_look(watch, &look))
		return true;
	if (!look.backlog.has_work)
		return false;
	watch->due_at = time_to_compact(watch, &look, now);
	if (watch->due_at <= now)
		return compact(watch, &look, is_busy);
	if (is_busy)
		watch->due_at =
			now + (look.backlog.size >= NOTABLE_BACKLOG ? CLOSE_LOOK_USECS : LOOK_USECS);
	return true;
}

static void
commit_and_go_on(void)
{
	CommitTransactionCommand();
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
}

/* The watch goes with its worker, so a rest that matters is kept in the table's status too. */
typedef struct Rest
{
	Relation	rel;
	TimestampTz until;
} Rest;

static void
read_rest(void *argument)
{
	Rest *rest = argument;

	rest->until = cs_status_read(cs_table_get(rest->rel)).policies_rest_until;
}

static void
write_rest(void *argument)
{
	const Rest *rest = argument;

	cs_status_rest_policies(cs_table_get(rest->rel), rest->until);
}

static bool
are_policies_rested(CsWatch *watch, Relation rel)
{
	Rest rest = {rel};

	if (watch->policies_due_at == 0)
		cs_guard_succeeds(read_rest, &rest);
	watch->policies_due_at = Max(watch->policies_due_at, rest.until);
	return watch->policies_due_at <= GetCurrentTimestamp();
}

/* Closes the table, and returns it opened again in another transaction. */
static Relation
carry_out_policies(CsWatch *watch, Relation rel)
{
	TimestampTz	  started_at = GetCurrentTimestamp();
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "columnstore policies", ALLOCSET_SMALL_SIZES);
	TimestampTz ended_at;
	ErrorData  *error;

	MemoryContextSwitchTo(context);
	pgstat_report_activity(STATE_RUNNING,
						   psprintf("carrying out the policies of %s", full_name(rel)));
	relation_close(rel, NoLock);
	error = cs_policies_carry_out(watch->relid, &(CsPolicyOptions){true, DEBUG1, commit_and_go_on});
	pgstat_report_activity(STATE_IDLE, NULL);
	rel = relation_open(watch->relid, NoLock);

	ended_at = GetCurrentTimestamp();
	watch->owes_policies = error != NULL;
	watch->policies_due_at = ended_at + Max(INTERVAL_USECS, POLICY_REST * (ended_at - started_at));
	if (error != NULL || watch->policies_due_at > ended_at + INTERVAL_USECS)
		cs_guard_succeeds(write_rest, &(Rest){rel, watch->policies_due_at});
	if (error != NULL && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		cs_attempt_warn(error, psprintf("automatic policies of table %s", full_name(rel)));
	MemoryContextSwitchTo(CurTransactionContext);
	MemoryContextDelete(context);
	return rel;
}

static bool
awaits_policies(const CsWatch *watch, Relation rel)
{
	return cs_policies_exist(rel) &&
		   (watch->owes_policies || (cs_launcher_exists() && cs_policies_need_clock(rel)));
}

/* Closes the table. */
static bool
serve_table(CsWatch *watch, Relation rel)
{
	bool is_served = cs_am_is_columnstore(rel) && !RelationUsesLocalBuffers(rel) &&
					 cs_options_of(rel)->auto_compact;
	bool keeps_watch;

	if (is_served && awaits_policies(watch, rel) && are_policies_rested(watch, rel))
		rel = carry_out_policies(watch, rel);
	keeps_watch = is_served && visit_table(watch, rel);
	if (is_served && awaits_policies(watch, rel))
	{
		watch->due_at = Min(keeps_watch ? watch->due_at : CS_NEVER, watch->policies_due_at);
		keeps_watch = true;
	}
	relation_close(rel, NoLock);
	return keeps_watch;
}

bool
cs_visit(CsWatch *watch)
{
	bool	 keeps_watch = true;
	Relation rel;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	if (!ConditionalLockRelationOid(watch->relid, ShareUpdateExclusiveLock))
		retry_later(watch);
	else
		keeps_watch =
			(rel = try_relation_open(watch->relid, NoLock)) != NULL && serve_table(watch, rel);
	CommitTransactionCommand();
	return keeps_watch;
}
