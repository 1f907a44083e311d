/*
 * guard.c
 *		Catch an error, and release the pins and locks that it left.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "storage/guard.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

/* Work may run users' functions, also as a transaction commits.  This snapshot does not fix the transaction's. */
static void
run_with_snapshot(void (*work)(void *argument), void *argument)
{
	bool needs_snapshot = !ActiveSnapshotSet();

	if (needs_snapshot)
		PushActiveSnapshot(GetCatalogSnapshot(RelationRelationId));
	work(argument);
	if (needs_snapshot)
		PopActiveSnapshot();
}

static ErrorData *
guard(void (*work)(void *argument), void *argument, bool keeps)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		run_with_snapshot(work, argument);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	if (keeps && error == NULL)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	return error;
}

ErrorData *
cs_guard(void (*work)(void *argument), void *argument)
{
	return guard(work, argument, false);
}

ErrorData *
cs_guard_keeping(void (*work)(void *argument), void *argument)
{
	return guard(work, argument, true);
}

bool
cs_guard_succeeds(void (*work)(void *argument), void *argument)
{
	ErrorData *error = cs_guard(work, argument);

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error == NULL;
}
