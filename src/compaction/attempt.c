/*
 * attempt.c
 *		Compact a table as its owner, and survive its errors.
 */
#include "postgres.h"

#include "compaction/attempt.h"
#include "compaction/progress.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "shims.h"
#include "storage/guard.h"
#include "storage/proc.h"
#include "storage/status.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

typedef struct Attempt
{
	Relation				rel;
	const CsCompactOptions *options;
	bool					in_background;
	const ErrorData		   *error;
} Attempt;

/* Our snapshot then holds back nobody's cleanup.  The flag lasts until the transaction ends. */
static void
pose_as_vacuum(void)
{
	LWLockAcquire(ProcArrayLock, LW_EXCLUSIVE);
	MyProc->statusFlags |= PROC_IN_VACUUM;
	ProcGlobal->statusFlags[MyProc->pgxactoff] = MyProc->statusFlags;
	LWLockRelease(ProcArrayLock);
}

static void
set_locally(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* Rolling back the subtransaction restores the user and the settings. */
static void
compact_as_owner(void *argument)
{
	const Attempt *attempt = argument;
	Relation	   rel = attempt->rel;
	BlockNumber	   nblocks = RelationGetNumberOfBlocks(rel);
	Oid			   user;
	int			   restrictions;

	if (attempt->in_background && autovacuum_vac_cost_delay >= 0)
		set_locally("vacuum_cost_delay", psprintf("%g", autovacuum_vac_cost_delay));
	if (attempt->in_background && autovacuum_vac_cost_limit > 0)
		set_locally("vacuum_cost_limit", psprintf("%d", autovacuum_vac_cost_limit));
	set_locally("search_path", "pg_catalog, pg_temp");
	GetUserIdAndSecContext(&user, &restrictions);
	SetUserIdAndSecContext(rel->rd_rel->relowner, restrictions | SECURITY_RESTRICTED_OPERATION);
	VacuumUpdateCosts();
	VacuumCostBalance = 0;

	cs_progress_begin(rel, attempt->in_background);
	cs_compact(rel, attempt->options);
	ereport(attempt->options->elevel,
			errmsg("table \"%s\": wrote " UINT64_FORMAT " rows, and went from %u to %u pages",
				   RelationGetRelationName(rel), cs_progress_nwritten_rows(), nblocks,
				   RelationGetNumberOfBlocks(rel)));
}

ErrorData *
cs_attempt_compaction(Relation rel, const CsCompactOptions *options, bool in_background)
{
	ErrorData *error;

	pose_as_vacuum();
	PushActiveSnapshot(GetTransactionSnapshot());
	error = cs_guard(compact_as_owner, &(Attempt){rel, options, in_background});
	VacuumCostActive = false;
	cs_progress_end();
	PopActiveSnapshot();
	if (error != NULL)
		cs_attempt_record_failure(rel, error);
	return error;
}

bool
cs_attempt_was_interrupted(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		   error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

const char *
cs_attempt_describe(const ErrorData *error)
{
	return error->detail ? psprintf("%s: %s", error->message, error->detail) : error->message;
}

static void
write_failure(void *argument)
{
	const Attempt *attempt = argument;

	cs_status_fail(cs_table_get(attempt->rel), cs_attempt_describe(attempt->error));
}

void
cs_attempt_record_failure(Relation rel, const ErrorData *error)
{
	if (!cs_attempt_was_interrupted(error))
		cs_guard_succeeds(write_failure, &(Attempt){.rel = rel, .error = error});
}

void
cs_attempt_warn(ErrorData *error, char *context)
{
	error->elevel = WARNING;
	error->context = context;
	ThrowErrorData(error);
}

void
cs_attempt_inspection(void (*inspect)(void *argument), void *argument)
{
	ErrorData *error = cs_guard(inspect, argument);

	if (error != NULL && error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	if (error != NULL)
		cs_attempt_warn(error, NULL);
}
