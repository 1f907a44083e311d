/*
 * verify.c
 *		columnstore.verify(): read all of a table, and check it against itself.
 *
 * Each check runs in a subtransaction, so that the damage it meets becomes a
 * row of the result and the other checks go on.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "compaction/reclaim.h"
#include "funcapi.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "storage/rollups.h"
#include "storage/guard.h"
#include "storage/log.h"
#include "storage/row.h"
#include "storage/tablets.h"
#include "utils/builtins.h"

PG_FUNCTION_INFO_V1(columnstore_verify);

/* Checks one of the items of its kind, and raises ERRCODE_DATA_CORRUPTED. */
typedef void (*Check)(CsTable *table, uint32 itemno);

typedef struct Call
{
	Check	 check;
	CsTable *table;
	uint32	 itemno;
} Call;

static void
check_lists(CsTable *table, uint32 itemno)
{
	cs_table_forget(table);
	cs_table_refresh(table, CS_LOAD_ALL);
}

static void
read_blob(Relation rel, const CsBlob *blob, uint64 tablet_id)
{
	PGAlignedBlock bytes;
	CsBlobReader   reader;

	cs_blob_open(&reader, rel, blob, tablet_id, false);
	for (uint64 offset = 0; offset < blob->nbytes; offset += BLCKSZ)
	{
		CHECK_FOR_INTERRUPTS();
		cs_blob_read(&reader, offset, Min(BLCKSZ, blob->nbytes - offset), bytes.data);
	}
}

static void
check_order(CsTable *table, const CsEntry *entry)
{
	const CsEntry *before = entry - 1;
	CsFetcher	  *earlier = cs_fetcher_create();
	CsFetcher	  *later = cs_fetcher_create();

	cs_fetcher_aim(later, table, entry);
	for (uint32 position = cs_entry_is_tablet(before) ? 0 : 1; position < entry->nrows; position++)
	{
		int order = 0;

		if (position <= 1)
			cs_fetcher_aim(earlier, table, position == 0 ? before : entry);
		for (int column = 0; order == 0 && column < entry->key.ncolumns; column++)
		{
			CsSortValue a = cs_fetcher_key(earlier, &entry->key, column,
										   (position == 0 ? before->nrows : position) - 1);
			CsSortValue b = cs_fetcher_key(later, &entry->key, column, position);

			order = cs_sort_compare(&entry->key, column, &a, &b);
		}
		if (order > 0)
			cs_source_damaged(&cs_tablets_open(table, entry)->source, "Its rows are out of order.");
	}
}

static void
check_tablet(CsTable *table, uint32 itemno)
{
	const CsEntry *entry = (CsEntry *) table->lists[CS_LIST_DIRECTORY].items + itemno;
	CsOpenTablet  *open;
	CsSource	   source; /* for its name */
	uint32		   ndead = 0;

	if (entry->kind == CS_ENTRY_RESERVATION)
		return;
	read_blob(table->rel, &entry->data, entry->data.id);
	read_blob(table->rel, &entry->dead, entry->data.id);
	read_blob(table->rel, &entry->rollups, entry->data.id);
	cs_rollups_verify(table, entry);
	open = cs_tablets_open(table, entry);
	source = open->source;
	cs_tablet_verify(open->tablet, &open->source);
	if (entry->kind == CS_ENTRY_MAP)
		return;
	if (entry->run_id != 0)
		check_order(table, entry);
	for (uint32 position = 0; position < entry->nrows; position++)
	{
		CsFetcher *fetcher = cs_fetcher_get(table, entry);
		CsRowId	   rowid = cs_fetcher_hidden(fetcher, CS_CHUNK_ROWID, position);
		uint64	   xid = cs_fetcher_hidden(fetcher, CS_CHUNK_XID, position);
		uint32	   found;

		if (cs_tablets_is_dead(table, entry, position))
			ndead++;
		else if (cs_row_find_tablet(table, rowid, &found) != entry || found != position ||
				 cs_log_closed_page(table, rowid) != NULL)
			cs_source_damaged(&source, "A row's id leads to another place.");
		if (rowid >= table->meta.next_rowid || xid < entry->min_xid || xid > entry->max_xid)
			cs_source_damaged(&source, "A row's id or transaction is out of range.");
	}
	if (ndead != entry->ndead)
		cs_source_damaged(&source, "Its dead rows are miscounted.");
}

/* The page after the closed ones is the open one. */
static void
check_log_page(CsTable *table, uint32 itemno)
{
	const CsList  *list = &table->lists[CS_LIST_LOG];
	PGAlignedBlock copy;
	CsLogPage	  *page = (CsLogPage *) copy.data;
	CsLogEntry	   entry = itemno < list->chain.nitems ? ((CsLogEntry *) list->items)[itemno] :
														 cs_log_tail_entry(&table->meta);

	if (entry.block == CS_NO_BLOCK)
		return;
	cs_log_copy_page(table->rel, &entry, page);
	for (uint32 i = 0; i < page->nrows; i++)
		cs_log_expand(table->rel, cs_log_page_row(page, i));
}

static void
check_marks(CsTable *table, uint32 itemno)
{
	CsMarkSet *set = palloc(sizeof(CsMarkSet));

	for (CsRowId rowid = 0; rowid != CS_END_OF_ROWIDS; rowid = set->end_rowid)
	{
		CHECK_FOR_INTERRUPTS();
		cs_marks_read_page(table, rowid, set);
	}
}

static void
check_space(CsTable *table, uint32 itemno)
{
	CsRunArray used;

	cs_table_lock(table);
	used = cs_reclaim_list_used(table, true);
	cs_table_unlock(table);
	pfree(used.runs);
}

static void
report(ReturnSetInfo *result, Relation rel, const ErrorData *error)
{
	Datum values[] = {ObjectIdGetDatum(RelationGetRelid(rel)), CStringGetTextDatum(error->message),
					  error->detail != NULL ? CStringGetTextDatum(error->detail) : (Datum) 0};
	bool  isnull[] = {false, false, error->detail == NULL};

	tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
}

static void
call_check(void *argument)
{
	const Call *call = argument;

	call->check(call->table, call->itemno);
}

static bool
run_check(ReturnSetInfo *result, CsTable *table, Check check, uint32 itemno)
{
	ErrorData *error;

	CHECK_FOR_INTERRUPTS();
	error = cs_guard(call_check, &(Call){check, table, itemno});
	if (error == NULL)
		return true;
	if (error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	report(result, table->rel, error);
	return false;
}

static void
verify_table(Relation rel, void *result)
{
	CsTable *table = cs_table_get(rel);
	bool	 sound = true;

	if (!run_check(result, table, check_lists, 0) || table->meta.magic == 0)
		return;
	for (uint32 i = 0; i < table->lists[CS_LIST_DIRECTORY].chain.nitems; i++)
		sound &= run_check(result, table, check_tablet, i);
	for (uint32 i = 0; i <= table->lists[CS_LIST_LOG].chain.nitems; i++)
		sound &= run_check(result, table, check_log_page, i);
	sound &= run_check(result, table, check_marks, 0);

	/* Replay does not take the structure lock. */
	if (sound && !RecoveryInProgress())
		run_check(result, table, check_space, 0);
}

Datum
columnstore_verify(PG_FUNCTION_ARGS)
{
	cs_target_check_kind(PG_GETARG_OID(0));
	cs_target_check_inspect(PG_GETARG_OID(0));
	InitMaterializedSRF(fcinfo, 0);
	cs_target_visit(PG_GETARG_OID(0), verify_table, fcinfo->resultinfo);
	return (Datum) 0;
}
