/*
 * board.c
 *		The shared memory of background compaction.
 *
 * A library that is not preloaded can reserve no shared memory and no lock.  The
 * board is small enough for the server's spare 100 kB, is valid when zeroed, and
 * borrows AddinShmemInitLock, which has no other use once a server is running.
 *
 * Nothing is lost with it.  What a table needs can be read from the table, so a
 * request that finds no room, or a restart, only costs a survey of all tables.
 */
#include "postgres.h"

#include "access/xact.h"
#include "background/board.h"
#include "background/worker.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#define NDATABASES 256
#define NPROBES 8

/* Between launches that may not have led to a worker. */
#define RELAUNCH_USECS USECS_PER_SEC

/* How long a database waits before it takes the worker of another. */
#define PATIENCE_USECS (2 * USECS_PER_SEC)

/* Before the work of a worker that was terminated goes on. */
#define RESUME_USECS (5 * USECS_PER_SEC)

typedef struct Database
{
	Oid			oid;
	bool		is_claimed;
	bool		needs_survey;
	TimestampTz due_at; /* CS_NEVER if nothing is asked of it */
} Database;

/* The atomic fields are changed under the lock, and read without it. */
typedef struct Board
{
	pg_atomic_uint32 nworkers;
	int				 nunclaimed; /* those that are waiting for a database */
	pg_atomic_uint64 next_launch_at;
	int				 ndatabases;
	Database		 databases[NDATABASES];
	pg_atomic_uint64 requests[CS_BOARD_NREQUESTS]; /* database and table, or 0 */
} Board;

int cs_max_nworkers = 2;

static Board	*board;
static bool		 has_joined;
static Database *claimed;

/* ShmemInitStruct() holds nothing when it fails. */
bool
cs_board_attach(void)
{
	static bool	  has_tried;
	MemoryContext caller = CurrentMemoryContext;
	uint32		  nholdoffs = InterruptHoldoffCount;
	bool		  found;

	if (has_tried)
		return board != NULL;
	has_tried = true;
	PG_TRY();
	{
		board = ShmemInitStruct("columnstore", sizeof(Board), &found);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		FlushErrorState();
		InterruptHoldoffCount = nholdoffs;
		ereport(
			LOG, errcode(ERRCODE_OUT_OF_MEMORY),
			errmsg("no shared memory is left for columnstore's background workers"),
			errhint("Until the server restarts, only VACUUM and columnstore.compact() compact."));
	}
	PG_END_TRY();
	return board != NULL;
}

static void
lock_board(void)
{
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
}

static void
unlock_board(void)
{
	LWLockRelease(AddinShmemInitLock);
}

/* The unclaimed database that is due first, or NULL. */
static Database *
next_database(void)
{
	Database *next = NULL;

	for (Database *each = board->databases; each < board->databases + board->ndatabases; each++)
		if (!each->is_claimed && each->due_at < (next ? next->due_at : CS_NEVER))
			next = each;
	return next;
}

/* A database that is new to the board is due for a survey.  NULL if all places are busy. */
static Database *
find_database(Oid oid, TimestampTz now)
{
	Database *place = NULL;

	for (Database *each = board->databases; each < board->databases + board->ndatabases; each++)
	{
		if (each->oid == oid)
			return each;
		if (!each->is_claimed && each->due_at == CS_NEVER)
			place = each;
	}
	if (board->ndatabases < NDATABASES)
		place = &board->databases[board->ndatabases++];
	if (place != NULL)
		*place = (Database){.oid = oid, .needs_survey = true, .due_at = now};
	return place;
}

static bool
launch_worker(void)
{
	BackgroundWorker worker = cs_worker_describe("columnstore worker", "columnstore_worker_main");

	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Work that is not due yet needs a worker only if there is none to watch the clock. */
static bool
needs_worker(TimestampTz now)
{
	const Database *next = next_database();
	int				nworkers = (int) pg_atomic_read_u32(&board->nworkers);

	return next != NULL && board->nunclaimed == 0 && nworkers < cs_max_nworkers &&
		   (nworkers == 0 || next->due_at <= now);
}

static bool
may_launch(TimestampTz now)
{
	TimestampTz next_launch_at = (TimestampTz) pg_atomic_read_u64(&board->next_launch_at);

	/* The second is for a clock that was set back. */
	return now >= next_launch_at || now < next_launch_at - 60 * RELAUNCH_USECS;
}

/* False if a worker is needed and none was started. */
static bool
unlock_and_launch(TimestampTz now)
{
	bool is_needed = needs_worker(now);
	bool launches = is_needed && may_launch(now);

	if (launches)
		pg_atomic_write_u64(&board->next_launch_at, now + RELAUNCH_USECS);
	unlock_board();
	return !is_needed || (launches && launch_worker());
}

/* The slot near the table's own that holds the value wanted, or NULL. */
static pg_atomic_uint64 *
find_slot(Oid relid, uint64 wanted)
{
	uint32 hash = murmurhash32(relid + MyDatabaseId);

	for (uint32 i = 0; i < NPROBES; i++)
		if (pg_atomic_read_u64(&board->requests[(hash + i) % CS_BOARD_NREQUESTS]) == wanted)
			return &board->requests[(hash + i) % CS_BOARD_NREQUESTS];
	return NULL;
}

static uint64
request_for(Oid relid)
{
	return (uint64) MyDatabaseId << 32 | relid;
}

/* A worker removes a request before it looks at the table, so it will see our changes too. */
static bool
is_all_posted(const List *relids)
{
	ListCell *cell;

	pg_memory_barrier();
	foreach(cell, relids)
		if (find_slot(lfirst_oid(cell), request_for(lfirst_oid(cell))) == NULL)
			return false;
	return pg_atomic_read_u32(&board->nworkers) > 0 || !may_launch(GetCurrentTimestamp());
}

void
cs_board_post(const List *relids)
{
	TimestampTz now;
	Database   *database;
	ListCell   *cell;

	if (is_all_posted(relids))
		return;
	now = GetCurrentTimestamp();
	lock_board();
	database = find_database(MyDatabaseId, now);
	foreach(cell, database != NULL ? relids : NIL)
	{
		uint64			  request = request_for(lfirst_oid(cell));
		pg_atomic_uint64 *slot = find_slot(lfirst_oid(cell), request);

		if (slot != NULL || (slot = find_slot(lfirst_oid(cell), 0)) != NULL)
			pg_atomic_write_u64(slot, request);
		else
			database->needs_survey = true;
		database->due_at = Min(database->due_at, now);
	}
	unlock_and_launch(now);
}

void
cs_board_introduce(Oid oid, bool again)
{
	TimestampTz now = GetCurrentTimestamp();
	Database   *database;

	lock_board();
	database = find_database(oid, now);
	if (database != NULL && again)
	{
		database->needs_survey = true;
		database->due_at = Min(database->due_at, now);
	}
	unlock_and_launch(now);
}

/* Needs the lock. */
static void
take_requests(CsRequests *requests)
{
	requests->nrelids = 0;
	for (int i = 0; i < CS_BOARD_NREQUESTS; i++)
	{
		uint64 request = pg_atomic_read_u64(&board->requests[i]);

		if (request >> 32 != claimed->oid)
			continue;
		requests->relids[requests->nrelids++] = (Oid) request;
		pg_atomic_write_u64(&board->requests[i], 0);
	}
	requests->needs_survey = claimed->needs_survey;
	claimed->needs_survey = false;
	claimed->due_at = CS_NEVER;
}

/* Needs the lock. */
static void
resign(TimestampTz survey_at)
{
	if (claimed != NULL)
	{
		claimed->is_claimed = false;
		claimed->needs_survey |= survey_at != CS_NEVER;
		claimed->due_at = Min(claimed->due_at, survey_at);
	}
	else
		board->nunclaimed--;
	pg_atomic_fetch_sub_u32(&board->nworkers, 1);
	has_joined = false;
}

/* A database that refused the connection has been dropped, and is not tried again. */
static void
resign_at_exit(int status, Datum argument)
{
	bool	   was_refused = claimed != NULL && !IsNormalProcessingMode();
	CsRequests ignored;

	if (!has_joined)
		return;
	lock_board();
	if (was_refused)
		take_requests(&ignored);
	resign(was_refused ? CS_NEVER : GetCurrentTimestamp() + RESUME_USECS);
	unlock_board();
}

bool
cs_board_join(void)
{
	before_shmem_exit(resign_at_exit, 0);
	lock_board();
	pg_atomic_write_u64(&board->next_launch_at, 0);
	has_joined = needs_worker(GetCurrentTimestamp());
	if (has_joined)
	{
		pg_atomic_fetch_add_u32(&board->nworkers, 1);
		board->nunclaimed++;
	}
	unlock_board();
	return has_joined;
}

Oid
cs_board_claim(TimestampTz *due_at)
{
	TimestampTz now = GetCurrentTimestamp();
	Database   *next;

	lock_board();
	next = next_database();
	*due_at = next != NULL ? next->due_at : CS_NEVER;
	if (*due_at <= now)
	{
		claimed = next;
		claimed->is_claimed = true;
		board->nunclaimed--;
	}
	unlock_and_launch(now);
	return claimed != NULL ? claimed->oid : InvalidOid;
}

void
cs_board_take(CsRequests *requests)
{
	TimestampTz		now = GetCurrentTimestamp();
	const Database *next;

	lock_board();
	take_requests(requests);
	next = next_database();
	requests->is_crowded = next != NULL && next->due_at < now - PATIENCE_USECS;
	unlock_and_launch(now);
}

bool
cs_board_leave(TimestampTz survey_at)
{
	TimestampTz now = GetCurrentTimestamp();

	lock_board();
	resign(survey_at);
	return unlock_and_launch(now);
}
