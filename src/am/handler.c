/*
 * handler.c
 *		Put the access method together, and follow transactions and queries.
 */
#include "postgres.h"

#include "am/am.h"
#include "am/callbacks.h"
#include "am/prefetch.h"
#include "am/slot.h"
#include "executor/executor.h"
#include "storage/insert.h"
#include "storage/tablets.h"
#include "storage/xact.h"

#define KEPT_NBYTES ((Size) 2 * 1024 * 1024)

PG_FUNCTION_INFO_V1(columnstore_handler);

static TableAmRoutine		   routine = {.type = T_TableAmRoutine};
static ExecutorStart_hook_type previous_start_hook;

Datum
columnstore_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(&routine);
}

bool
cs_am_is_columnstore(Relation rel)
{
	return rel->rd_tableam == &routine;
}

static const TupleTableSlotOps *
slot_callbacks(Relation rel)
{
#if PG_VERSION_NUM >= 170000
	/* A bitmap scan begins only when it is first run, but asks for its slot at the start. */
	cs_prefetch_note_scan();
#endif
	return &cs_slot_ops;
}

static void
follow_transaction(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		cs_insert_before_commit();
	else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT)
	{
		cs_insert_end_transaction();
		cs_tablets_end_transaction(event == XACT_EVENT_ABORT);
		cs_table_end_transaction();
		cs_xact_end_transaction();
	}
}

static void
follow_subtransaction(SubXactEvent event, SubTransactionId subid, SubTransactionId parent,
					  void *argument)
{
	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	cs_insert_abort_subtransaction(subid);
	cs_tablets_end_transaction(true);
}

static void
start_executor(QueryDesc *query, int eflags)
{
	/* Workers may read any table, whether or not the plan names it. */
	if (query->plannedstmt->parallelModeNeeded)
		cs_insert_flush_all();
	(previous_start_hook ? previous_start_hook : standard_ExecutorStart)(query, eflags);
}

/*
 * glibc hands free memory back to the kernel from 128 kB up, or from twice the
 * largest block that was ever freed.  A small query takes more than 128 kB, and
 * would spend half its time on getting it anew.
 */
static void
keep_freed_memory(void)
{
	pfree(palloc(KEPT_NBYTES / 2));
}

void
cs_am_init(CsVacuumFunction vacuum)
{
	routine.slot_callbacks = slot_callbacks;
	routine.relation_vacuum = vacuum;
	cs_am_add_scans(&routine);
	cs_am_add_probes(&routine);
	cs_am_add_fetches(&routine);
	cs_am_add_writes(&routine);
	cs_am_add_index_builds(&routine);
	cs_am_add_files(&routine);
	cs_am_add_rewrite(&routine);

	keep_freed_memory();
	RegisterXactCallback(follow_transaction, NULL);
	RegisterSubXactCallback(follow_subtransaction, NULL);
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
	cs_prefetch_init();
}
