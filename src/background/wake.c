/*
 * wake.c
 *		Post a transaction's tables as it ends.
 *
 * By then its buffered rows are stored and its new tables can be seen.  Aborted
 * rows need compaction too.  A prepared transaction's rows look unsettled to the
 * worker, which keeps coming back until they are not.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "background/board.h"
#include "background/wake.h"
#include "miscadmin.h"
#include "storage/changed.h"

bool cs_autocompact = true;

/* Work may be left from before the server started, so even a reader calls for a worker once. */
static bool is_introduced;

static void
follow_transaction(XactEvent event, void *argument)
{
	List *relids;
	bool  introduces;

	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
		return;
	relids = cs_changed_take();
	introduces = !is_introduced && MyBackendType == B_BACKEND && IsNormalProcessingMode();
	if (!cs_autocompact || (relids == NIL && !introduces) || IsBinaryUpgrade ||
		!IsUnderPostmaster || !OidIsValid(MyDatabaseId) || RecoveryInProgress() ||
		!cs_board_attach())
		return;
	if (relids != NIL)
		cs_board_post(relids);
	else
		cs_board_introduce(MyDatabaseId, false);
	is_introduced = true;
}

void
cs_wake_init(void)
{
	RegisterXactCallback(follow_transaction, NULL);
}
