/*
 * switch.c
 *		Write new versions of the lists, and point the metapage at them.
 *
 * Until that last write all new pages are orphans, so a crash or an error at
 * any point leaves the table as it was.
 */
#include "postgres.h"

#include "compaction/switch.h"
#include "shims.h"
#include "storage/chain.h"
#include "storage/log.h"
#include "storage/lwlock.h"
#include "storage/xact.h"
#include "utils/timestamp.h"

static void *
copy_of(const void *bytes, Size nbytes)
{
	return memcpy(palloc(nbytes), bytes, nbytes);
}

void
cs_edit_add(CsEdit *edit, const CsEntry *entry)
{
	edit->added = lappend(edit->added, copy_of(entry, sizeof(CsEntry)));
}

void
cs_edit_replace(CsEdit *edit, Relation rel, const CsEntry *old, const CsEntry *new)
{
	edit->removed_ids = lappend(edit->removed_ids, copy_of(&old->data.id, sizeof(uint64)));
	if (new == NULL || new->data.id != old->data.id)
		cs_blob_visit(rel, &old->data, cs_run_array_add, &edit->retired);
	if (new == NULL || new->dead.id != old->dead.id)
		cs_blob_visit(rel, &old->dead, cs_run_array_add, &edit->retired);
	if (new == NULL || new->rollups.id != old->rollups.id)
		cs_blob_visit(rel, &old->rollups, cs_run_array_add, &edit->retired);
	if (new != NULL)
		cs_edit_add(edit, new);
}

static int
compare_ids(const ListCell *a, const ListCell *b)
{
	uint64 x = *(uint64 *) lfirst(a);
	uint64 y = *(uint64 *) lfirst(b);

	return (x > y) - (x < y);
}

static int
compare_cells(const void *a, const void *b)
{
	return compare_ids(a, b);
}

/* A reservation is dropped once its transaction is over. */
static bool
survives(CsEdit *edit, const CsEntry *entry)
{
	ListCell	key = {.ptr_value = unconstify(uint64 *, &entry->data.id)};
	CsXactState state;

	if (entry->kind != CS_ENTRY_RESERVATION)
		return edit->removed_ids == NIL ||
			   bsearch(&key, edit->removed_ids->elements, list_length(edit->removed_ids),
					   sizeof(ListCell), compare_cells) == NULL;
	state = cs_xact_state((TransactionId) entry->min_xid);
	if (state == CS_XACT_ABORTED)
		edit->nvanished += entry->last_rowid - entry->first_rowid + 1;
	return state == CS_XACT_RUNNING;
}

/* Scans follow this order, which is that of insertion but for sorted runs. */
static int
compare_entries(const void *a, const void *b)
{
	const CsEntry *x = a;
	const CsEntry *y = b;
	uint64		   left[] = {x->run_id, cs_entry_is_tablet(x), x->first_ordinal, x->first_rowid};
	uint64		   right[] = {y->run_id, cs_entry_is_tablet(y), y->first_ordinal, y->first_rowid};

	for (int i = 0; i < lengthof(left); i++)
		if (left[i] != right[i])
			return left[i] < right[i] ? -1 : 1;
	return 0;
}

/* Drop the maps of runs that have no tablet, which a crash or dead rows can leave. */
static uint32
drop_idle_maps(CsTable *table, CsEdit *edit, CsEntry *entries, uint32 nentries)
{
	uint64 run_id = 0;
	uint32 first = nentries;

	for (uint32 i = nentries; i-- > 0;)
	{
		if (cs_entry_is_tablet(&entries[i]))
			run_id = entries[i].run_id;
		if (entries[i].kind == CS_ENTRY_MAP && entries[i].run_id != run_id)
			cs_blob_visit(table->rel, &entries[i].data, cs_run_array_add, &edit->retired);
		else
			entries[--first] = entries[i];
	}
	memmove(entries, entries + first, (nentries - first) * sizeof(CsEntry));
	return nentries - first;
}

static CsChain
write_directory(CsTable *table, CsEdit *edit)
{
	const CsList *list = &table->lists[CS_LIST_DIRECTORY];
	CsEntry		 *entries = palloc_extended(
			 (list->chain.nitems + list_length(edit->added)) * sizeof(CsEntry), MCXT_ALLOC_HUGE);
	uint32	  nentries = 0;
	CsChain	  chain = list->chain;
	ListCell *cell;

	list_sort(edit->removed_ids, compare_ids);
	for (uint32 i = 0; i < list->chain.nitems; i++)
		if (survives(edit, (CsEntry *) list->items + i))
			entries[nentries++] = ((CsEntry *) list->items)[i];
	foreach(cell, edit->added)
		entries[nentries++] = *(CsEntry *) lfirst(cell);
	qsort(entries, nentries, sizeof(CsEntry), compare_entries);
	nentries = drop_idle_maps(table, edit, entries, nentries);
	if (nentries < list->chain.nitems || edit->added != NIL || edit->moves_lists)
	{
		cs_chain_visit(table->rel, &chain, cs_run_array_add, &edit->retired);
		chain = cs_chain_write(table, entries, nentries, sizeof(CsEntry));
	}
	pfree(entries);
	return chain;
}

static CsChain
write_log(CsTable *table, CsEdit *edit)
{
	const CsList *list = &table->lists[CS_LIST_LOG];

	if (edit->nlog_pages == 0)
		return list->chain;
	cs_chain_visit(table->rel, &list->chain, cs_run_array_add, &edit->retired);
	return cs_chain_write(table, (CsLogEntry *) list->items + edit->nlog_pages,
						  list->chain.nitems - edit->nlog_pages, sizeof(CsLogEntry));
}

static CsChain
write_retired(CsTable *table, const CsEdit *edit)
{
	uint32	   nold = table->meta.retired.nitems;
	CsRetired *items = palloc_extended((nold + edit->retired.nruns) * sizeof(CsRetired),
									   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	CsChain	   chain;

	cs_chain_read(table->rel, &table->meta.retired, NULL, sizeof(CsRetired), items);
	for (uint32 i = 0; i < nold; i++)
		if (!FullTransactionIdIsValid(items[i].when.next_xid))
			items[i].when = table->meta.last_switch;
	for (uint32 i = 0; i < edit->retired.nruns; i++)
		items[nold + i].run = edit->retired.runs[i];
	chain = cs_chain_write(table, items, nold + edit->retired.nruns, sizeof(CsRetired));
	pfree(items);
	return chain;
}

/* No snapshot so far has a later xmin.  A standby knows this xid, unlike the next unassigned one. */
static FullTransactionId
latest_xmin(void)
{
	FullTransactionId xid;

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	xid = TransamVariables->latestCompletedXid;
	LWLockRelease(ProcArrayLock);
	FullTransactionIdAdvance(&xid);
	return xid;
}

void
cs_switch(CsTable *table, CsEdit *edit)
{
	CsChain	 directory;
	CsChain	 log;
	CsChain	 retired;
	CsSwitch when;
	CsChange change;
	CsMeta	*meta;
	Buffer	 buffer;

	if (edit->latest_removable != 0)
		cs_wal_conflict(table->rel, FullTransactionIdFromU64(edit->latest_removable));
	cs_table_lock(table);
	cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY) | CS_LOAD(CS_LIST_LOG));
	directory = write_directory(table, edit);
	log = write_log(table, edit);
	retired = edit->retired.nruns > 0 ? write_retired(table, edit) : table->meta.retired;

	/* Whoever has read the old lists took a snapshot before the metapage is locked. */
	buffer = cs_meta_lock(table);
	when = table->meta.last_switch;
	when.folded_xid.value = Max(when.folded_xid.value, edit->folded_xid);
	if (edit->retired.nruns > 0)
		when = (CsSwitch){latest_xmin(), GetCurrentTimestamp(), when.folded_xid};
	cs_change_begin(&change, table->rel);
	meta = cs_change_meta(&change, buffer);
	meta->lists[CS_LIST_DIRECTORY] = directory;
	meta->lists[CS_LIST_LOG] = log;
	meta->retired = retired;
	meta->last_switch = when;
	meta->nvanished += edit->nvanished;
	if (retired.nitems == 0)
		meta->folded_xid = when.folded_xid;
	cs_change_finish(&change);
	cs_table_unlock(table);

	list_free_deep(edit->removed_ids);
	list_free_deep(edit->added);
	*edit = (CsEdit){.retired = {.runs = edit->retired.runs, .capacity = edit->retired.capacity}};
}
