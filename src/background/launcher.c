/*
 * launcher.c
 *		Have every database surveyed, though no session uses it.
 *
 * Under a launcher a worker never stops watching a table whose policies go by the
 * time.  So the launcher only has to get a worker to each database once, and start
 * another if none could be had.  Its rare surveys make up for whatever was lost.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "background/board.h"
#include "background/launcher.h"
#include "background/visit.h"
#include "background/wake.h"
#include "background/worker.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "utils/timestamp.h"

#define NROUNDS_PER_SURVEY 10

extern PGDLLEXPORT void columnstore_launcher_main(Datum argument);

static bool is_registered;

void
cs_launcher_init(void)
{
	BackgroundWorker launcher =
		cs_worker_describe("columnstore launcher", "columnstore_launcher_main");

	is_registered = process_shared_preload_libraries_in_progress;
	if (is_registered)
		RegisterBackgroundWorker(&launcher);
}

bool
cs_launcher_exists(void)
{
	return is_registered;
}

/* A connection to a template would be in the way of CREATE DATABASE. */
static void
introduce_databases(bool again)
{
	Relation	  catalog;
	TableScanDesc scan;
	HeapTuple	  tuple;

	StartTransactionCommand();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && !database->datistemplate &&
			!database_is_invalid_form(database))
			cs_board_introduce(database->oid, again);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
}

void
columnstore_launcher_main(Datum argument)
{
	cs_worker_take_signals();
	if (!cs_board_attach())
		return;
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	for (uint64 round = 0;; round++)
	{
		if (cs_autocompact)
			introduce_databases(round % NROUNDS_PER_SURVEY == 0);
		cs_worker_nap(cs_autocompact_interval * 1000L);
	}
}
