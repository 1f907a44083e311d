/*
 * directory.c
 *		Add to the list of tablets, and search it by row id.
 *
 * A tablet's dead rows are stored as a bitmap, or as an array of positions
 * when that is smaller.
 */
#include "postgres.h"

#include "storage/chain.h"
#include "storage/directory.h"
#include "storage/log.h"

static void
append_entry(CsTable *table, const CsEntry *entry)
{
	CsAppend append = cs_chain_prepare_append(table, CS_LIST_DIRECTORY);
	CsChange change;

	cs_change_begin(&change, table->rel);
	cs_chain_append(&change, append, entry);
	cs_change_finish(&change);
}

void
cs_directory_add(CsTable *table, const CsEntry *entries, int nentries)
{
	cs_table_lock(table);
	for (int i = 0; i < nentries; i++)
		append_entry(table, &entries[i]);
	cs_table_unlock(table);
}

CsRowId
cs_directory_reserve(CsTable *table, uint32 nrows, FullTransactionId xid)
{
	CsEntry	 entry = {.min_xid = xid.value, .max_xid = xid.value};
	CsChange change;
	Buffer	 meta;

	cs_table_lock(table);
	cs_log_close_tail(table);
	cs_log_check_rowids(table, nrows);
	entry.first_rowid = table->meta.next_rowid;
	entry.last_rowid = entry.first_rowid + nrows - 1;

	meta = cs_meta_lock(table);
	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, meta)->next_rowid += nrows;
	cs_change_finish(&change);
	if (FullTransactionIdIsValid(xid))
		append_entry(table, &entry);
	cs_table_unlock(table);
	return entry.first_rowid;
}

static void
compute_reach(CsTable *table)
{
	const CsList  *list = &table->lists[CS_LIST_DIRECTORY];
	const CsEntry *entries = list->items;
	CsRowId		  *reach = cs_table_alloc(list->nordered * sizeof(CsRowId));

	for (uint32 i = 0; i < list->nordered; i++)
	{
		const CsEntry *entry = &entries[list->order[i]];

		reach[i] = Max(cs_entry_finds_ids(entry) ? entry->last_rowid : 0, i > 0 ? reach[i - 1] : 0);
	}
	if (table->reach != NULL)
		pfree(table->reach);
	table->reach = reach;
	table->reach_chain = list->chain;
}

const CsEntry *
cs_directory_next(CsTable *table, CsRowId rowid, uint32 *place)
{
	const CsList *list = &table->lists[CS_LIST_DIRECTORY];

	if (*place == CS_FIRST_PLACE)
	{
		*place = cs_list_search(table, CS_LIST_DIRECTORY, rowid);
		if (memcmp(&table->reach_chain, &list->chain, sizeof(CsChain)) != 0)
			compute_reach(table);
	}
	while (*place > 0 && table->reach[*place - 1] >= rowid)
	{
		const CsEntry *entry = (CsEntry *) list->items + list->order[--*place];

		if (entry->last_rowid >= rowid && cs_entry_finds_ids(entry))
			return entry;
	}
	return NULL;
}

const CsEntry *
cs_directory_reservation(CsTable *table, CsRowId rowid)
{
	uint32		   place = CS_FIRST_PLACE;
	const CsEntry *entry;

	while ((entry = cs_directory_next(table, rowid, &place)) != NULL)
		if (entry->kind == CS_ENTRY_RESERVATION)
			break;
	return entry;
}

static bool
dead_is_bitmap(const CsEntry *entry)
{
	return entry->ndead * sizeof(uint32) >= cs_entry_nvectors(entry) * sizeof(CsMask);
}

void
cs_entry_read_dead(Relation rel, const CsEntry *entry, CsMask *dead)
{
	uint32 *positions;

	if (dead_is_bitmap(entry))
	{
		cs_blob_read_all(rel, &entry->dead, entry->data.id, dead);
		return;
	}
	memset(dead, 0, cs_entry_nvectors(entry) * sizeof(CsMask));
	if (entry->ndead == 0)
		return;
	positions = palloc(entry->dead.nbytes);
	cs_blob_read_all(rel, &entry->dead, entry->data.id, positions);
	for (uint32 i = 0; i < entry->ndead; i++)
		cs_masks_set(dead, positions[i]);
	pfree(positions);
}

void
cs_entry_write_dead(CsTable *table, CsEntry *entry, const CsMask *dead, uint32 ndead)
{
	uint32 *positions;
	uint32	count = 0;

	entry->ndead = ndead;
	if (dead_is_bitmap(entry))
	{
		entry->dead = cs_blob_write(table, dead, cs_entry_nvectors(entry) * sizeof(CsMask));
		return;
	}
	positions = palloc(ndead * sizeof(uint32));
	for (uint32 vectorno = 0; vectorno < cs_entry_nvectors(entry); vectorno++)
	{
		cs_mask_foreach(row, &dead[vectorno])
			positions[count++] = vectorno * CS_VECTOR_NROWS + row;
	}
	entry->dead = cs_blob_write(table, positions, ndead * sizeof(uint32));
	pfree(positions);
}
