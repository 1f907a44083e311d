/*
 * rollups.c
 *		Write a tablet's rollups, and find them again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "storage/definition.h"
#include "storage/guard.h"
#include "storage/rollups.h"
#include "utils/memutils.h"
#include "utils/rel.h"

/* Work that runs a definition's functions, and leaves its result in context. */
typedef struct Attempt
{
	CsTable		  *table;
	const CsEntry *entry;
	MemoryContext  context;
	void		  *rollup;
	void		  *result;
} Attempt;

bool cs_rollups_are_running;

static const CsRollupMaker *maker;

void
cs_rollups_set_maker(const CsRollupMaker *new_maker)
{
	maker = new_maker;
}

static uint64
signature_of(List *rollups)
{
	uint64	  signature = 0;
	ListCell *cell;

	foreach(cell, rollups)
		signature = hash_combine64(signature, *(uint64 *) lfirst(cell)) | 1;
	return signature;
}

uint64
cs_rollups_signature(Relation rel)
{
	return signature_of(maker->list(rel));
}

static void
list(void *argument)
{
	Attempt *attempt = argument;

	MemoryContextSwitchTo(attempt->context);
	attempt->result = maker->list(attempt->table->rel);
}

static void
make(void *argument)
{
	Attempt *attempt = argument;

	MemoryContextSwitchTo(attempt->context);
	attempt->result = maker->make(attempt->rollup, attempt->table, attempt->entry);
}

/* False after an error that is the definition's own. */
static bool
run(void (*work)(void *), Attempt *attempt)
{
	ErrorData *error = cs_guard_keeping(work, attempt);

	if (error == NULL)
		return true;
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
		error->sqlerrcode == ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	ereport(DEBUG1, errmsg_internal("could not roll up a tablet of table \"%s\": %s",
									RelationGetRelationName(attempt->table->rel), error->message));
	return false;
}

static CsRollupItem
append_rollup(Attempt *attempt, CsBlobWriter *blob)
{
	CsRollupItem item = {*(uint64 *) attempt->rollup, blob->nbytes, .ndead = attempt->entry->ndead};

	if (!run(make, attempt))
		item.outcome = CS_ROLLUP_FAILED;
	else if (attempt->result == NULL)
		item.outcome = CS_ROLLUP_TOO_LARGE;
	else
	{
		item.nrows = cs_writer_nrows(attempt->result);
		cs_writer_encode(attempt->result, NULL, item.nrows, cs_blob_append, blob);
		item.nbytes = blob->nbytes - item.offset;
	}
	return item;
}

static CsBlob
write_blob(CsTable *table, const CsEntry *entry, List *rollups)
{
	uint64		  nitems = list_length(rollups);
	CsRollupItem *items = palloc(nitems * sizeof(CsRollupItem));
	CsBlobWriter  blob = {CurrentMemoryContext};
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore rollup", ALLOCSET_DEFAULT_SIZES);

	for (int i = 0; i < nitems; i++)
	{
		items[i] = append_rollup(&(Attempt){table, entry, context, list_nth(rollups, i)}, &blob);
		MemoryContextReset(context);
	}
	cs_blob_append(&blob, items, nitems * sizeof(CsRollupItem));
	cs_blob_append(&blob, &nitems, sizeof(nitems));
	return cs_blob_finish(&blob, table);
}

/* Errors cannot be caught in parallel mode, so the work is then left to a compaction. */
static void
write_rollups(CsTable *table, CsEntry *entry)
{
	Attempt listing = {table, entry, CurrentMemoryContext};

	if (!IsInParallelMode() && cs_definitions_of(table->rel, CS_TEXT_ROLLUP) != NIL)
		run(list, &listing);
	entry->rollups = listing.result != NIL ? write_blob(table, entry, listing.result) : (CsBlob){0};
	entry->rollups_stamp = cs_rollups_stamp(entry, signature_of(listing.result));
}

void
cs_rollups_write(CsTable *table, CsEntry *entry)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore rollups", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	cs_rollups_are_running = true;
	PG_TRY();
	{
		write_rollups(table, entry);
	}
	PG_FINALLY();
	{
		cs_rollups_are_running = false;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

/* The result has the entry's items. */
static CsOpenTablet *
load_items(CsTable *table, const CsEntry *entry)
{
	CsOpenTablet *open = cs_tablets_open(table, entry);
	uint64		  end = entry->rollups.nbytes - sizeof(open->nrollups);
	CsBlobReader  reader;
	Size		  nbytes;

	if (open->rollups_id == entry->rollups.id)
		return open;
	if (open->rollups != NULL)
		pfree(open->rollups);
	open->rollups = NULL;
	open->rollups_id = 0;

	cs_blob_open(&reader, table->rel, &entry->rollups, entry->data.id, false);
	cs_blob_read(&reader, end, sizeof(open->nrollups), &open->nrollups);
	if (open->nrollups > end / sizeof(CsRollupItem))
		cs_source_damaged(&open->source, "Its list of rollups is too long.");
	nbytes = open->nrollups * sizeof(CsRollupItem);
	open->rollups = MemoryContextAlloc(open->context, nbytes);
	cs_blob_read(&reader, end - nbytes, nbytes, open->rollups);
	open->rollups_id = entry->rollups.id;
	return open;
}

bool
cs_rollups_find(CsTable *table, const CsEntry *entry, uint64 fingerprint, CsRollupItem *item)
{
	CsOpenTablet *open = entry->rollups.id != 0 ? load_items(table, entry) : NULL;

	for (uint64 i = 0; open != NULL && i < open->nrollups; i++)
	{
		*item = ((CsRollupItem *) open->rollups)[i];
		if (item->fingerprint == fingerprint)
			return item->ndead == entry->ndead;
	}
	return false;
}

CsOpenTablet *
cs_rollups_open(CsTable *table, const CsEntry *entry, const CsRollupItem *item)
{
	CsOpenTablet *open =
		cs_tablets_open_part(table, entry, &entry->rollups, item->offset, item->nbytes);

	if (cs_tablet_nrows(open->tablet) != item->nrows)
		cs_source_damaged(&open->source, "A rollup is not the one that its list describes.");
	return open;
}

void
cs_rollups_verify(CsTable *table, const CsEntry *entry)
{
	for (uint64 i = 0; entry->rollups.id != 0 && i < load_items(table, entry)->nrollups; i++)
	{
		CsRollupItem  item = ((CsRollupItem *) load_items(table, entry)->rollups)[i];
		CsOpenTablet *open;

		if (item.outcome != CS_ROLLUP_STORED)
			continue;
		open = cs_rollups_open(table, entry, &item);
		cs_tablet_verify(open->tablet, &open->source);
	}
}
