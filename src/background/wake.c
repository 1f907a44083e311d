/*
 * wake.c
 *		Follow the ends of transactions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "background/wake.h"
#include "storage/changed.h"

bool cs_autocompact = true;

static void
follow_transaction(XactEvent event, void *argument)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
		cs_changed_take();
}

void
cs_wake_init(void)
{
	RegisterXactCallback(follow_transaction, NULL);
}
