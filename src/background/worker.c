/*
 * worker.c
 *		The background worker: claim a database, and visit its tables as they fall due.
 *
 * A process can connect only once, and a connection is in the way of DROP
 * DATABASE.  So a worker waits unconnected until some database is due, and when
 * that has nothing to do soon, leaves what remains to a new worker.
 */
#include "postgres.h"

#include "access/xact.h"
#include "background/board.h"
#include "background/visit.h"
#include "background/wake.h"
#include "background/worker.h"
#include "compaction/progress.h"
#include "compaction/survey.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#define NAP_MS 100

/* With nothing to do, a worker stays this long, so that writers cannot start a stream of them. */
#define LINGER_USECS USECS_PER_SEC

/* It does not stay for a visit that is further off. */
#define MAX_WAIT_USECS (Min(cs_autocompact_interval, 30) * USECS_PER_SEC)

/* It stays this long even if other databases are waiting. */
#define MIN_STAY_USECS (10 * USECS_PER_SEC)

/* What quiet tables get before the busy ones are seen to again. */
#define ROUND_USECS USECS_PER_SEC

#define MIN_SURVEY_INTERVAL_USECS (5 * USECS_PER_SEC)

extern PGDLLEXPORT void columnstore_worker_main(Datum argument);

static HTAB		  *watches;
static bool		   needs_survey;
static TimestampTz surveyed_at;

BackgroundWorker
cs_worker_describe(const char *name, const char *function)
{
	BackgroundWorker worker = {.bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_RecoveryFinished,
							   .bgw_restart_time = 1,
							   .bgw_library_name = "$libdir/columnstore"};

	strlcpy(worker.bgw_name, name, sizeof(worker.bgw_name));
	strlcpy(worker.bgw_type, name, sizeof(worker.bgw_type));
	strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
	return worker;
}

void
cs_worker_take_signals(void)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
}

void
cs_worker_nap(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
}

static CsWatch *
watch_of(Oid relid)
{
	bool	 found;
	CsWatch *watch = hash_search(watches, &relid, HASH_ENTER, &found);

	if (!found)
		*watch = (CsWatch){.relid = relid};
	return watch;
}

static void
survey(TimestampTz now)
{
	ListCell *cell;

	StartTransactionCommand();
	foreach(cell, cs_survey_tables())
		cs_watch_surveyed(watch_of(lfirst_oid(cell)), now);
	CommitTransactionCommand();
	needs_survey = false;
	surveyed_at = now;
}

/* False if another database should have this worker. */
static bool
read_board(TimestampTz now)
{
	CsRequests requests;

	cs_board_take(&requests);
	for (int i = 0; i < requests.nrelids; i++)
		cs_watch_written(watch_of(requests.relids[i]), now);
	needs_survey |= requests.needs_survey;
	if (needs_survey && now - surveyed_at >= MIN_SURVEY_INTERVAL_USECS)
		survey(now);
	return !requests.is_crowded;
}

/* Busy tables first, and then those that have waited longest. */
static int
compare_watches(const void *a, const void *b, void *now)
{
	const CsWatch *x = *(CsWatch *const *) a;
	const CsWatch *y = *(CsWatch *const *) b;
	int			   order =
		cs_watch_is_busy(y, *(TimestampTz *) now) - cs_watch_is_busy(x, *(TimestampTz *) now);

	return order != 0 ? order : timestamp_cmp_internal(x->due_at, y->due_at);
}

/* Fills due[], if given.  Returns when the first visit is due. */
static TimestampTz
list_due(TimestampTz now, CsWatch **due, int *ndue)
{
	TimestampTz		first = needs_survey ? now : CS_NEVER;
	HASH_SEQ_STATUS scan;
	CsWatch		   *watch;

	hash_seq_init(&scan, watches);
	while ((watch = hash_seq_search(&scan)) != NULL)
	{
		first = Min(first, watch->due_at);
		if (due != NULL && watch->due_at <= now)
			due[(*ndue)++] = watch;
	}
	return first;
}

/* Returns whether time ran out before all that were due had been visited. */
static bool
make_round(TimestampTz now)
{
	CsWatch **due =
		MemoryContextAlloc(TopMemoryContext, hash_get_num_entries(watches) * sizeof(CsWatch *));
	TimestampTz end = CS_NEVER;
	int			ndue = 0;
	int			i;

	list_due(now, due, &ndue);
	qsort_arg(due, ndue, sizeof(CsWatch *), compare_watches, &now);
	for (i = 0; i < ndue && GetCurrentTimestamp() < end && !cs_progress_database_is_wanted(); i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (end == CS_NEVER && !cs_watch_is_busy(due[i], now))
			end = GetCurrentTimestamp() + ROUND_USECS;
		if (!cs_visit(due[i]))
			hash_search(watches, &due[i]->relid, HASH_REMOVE, NULL);
	}
	pfree(due);
	pgstat_report_stat(false);
	return i < ndue;
}

/* Returns when the database next needs a worker. */
static TimestampTz
serve_database(void)
{
	TimestampTz arrived_at = GetCurrentTimestamp();

	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		bool		may_stay = read_board(now) || now - arrived_at < MIN_STAY_USECS;
		bool		is_behind = cs_autocompact && make_round(now);
		TimestampTz next = cs_autocompact ? list_due(now, NULL, NULL) : CS_NEVER;

		if (!may_stay || cs_progress_database_is_wanted())
			return Max(next, GetCurrentTimestamp());
		if (next > now + MAX_WAIT_USECS && now - arrived_at >= LINGER_USECS)
			return next;
		cs_worker_nap(is_behind ? 0 : NAP_MS);
	}
}

static void
connect_to(Oid database)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CsWatch)};

	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("zero_damaged_pages", "off", PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);
	watches = hash_create("columnstore watches", 64, &control, HASH_ELEM | HASH_BLOBS);
}

void
columnstore_worker_main(Datum argument)
{
	TimestampTz due_at;
	Oid			database;

	cs_worker_take_signals();
	if (!cs_board_attach() || !cs_board_join())
		return;
	while (!OidIsValid(database = cs_board_claim(&due_at)) && due_at != CS_NEVER)
		cs_worker_nap(NAP_MS);
	if (OidIsValid(database))
	{
		connect_to(database);
		due_at = serve_database();
	}

	/* With no slot free for a successor, have the postmaster start one in ours. */
	if (!cs_board_leave(due_at))
		proc_exit(1);
}
