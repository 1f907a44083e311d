/*
 * reclaim.c
 *		From retired pages and orphans to free space.
 */
#include "postgres.h"

#include "catalog/storage.h"
#include "compaction/reclaim.h"
#include "compaction/switch.h"
#include "miscadmin.h"
#include "replication/slot.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/chain.h"
#include "storage/lmgr.h"
#include "storage/log.h"
#include "storage/marks.h"
#include "storage/procarray.h"
#include "storage/xact.h"
#include "utils/timestamp.h"

int cs_standby_delay = 300;

/* Logical decoding reads WAL, and no table. */
static bool
streams_to_standby(const WalSnd *sender)
{
	for (int i = 0; i < max_replication_slots; i++)
	{
		const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		if (slot->in_use && SlotIsLogical(slot) && slot->active_pid == sender->pid)
			return false;
	}
	return sender->pid != 0 && sender->state != WALSNDSTATE_BACKUP;
}

/* A stale answer costs at worst a recovery conflict, so no lock is taken. */
static bool
has_standbys(Relation rel)
{
	bool found = false;

	for (int i = 0; i < max_wal_senders; i++)
		found |= streams_to_standby(&WalSndCtl->walsnds[i]);
	for (int i = 0; i < max_replication_slots; i++)
		found |= ReplicationSlotCtl->replication_slots[i].in_use &&
				 SlotIsPhysical(&ReplicationSlotCtl->replication_slots[i]);
	return found && RelationNeedsWAL(rel);
}

/* A session without a lock on the table will read its metapage before anything else. */
static bool
has_other_users(Relation rel)
{
	LOCKTAG tag;
	int		count;

	SET_LOCKTAG_RELATION(tag, rel->rd_lockInfo.lockRelId.dbId, RelationGetRelid(rel));
	pfree(GetLockConflicts(&tag, AccessExclusiveLock, &count));
	return count > 0;
}

static CsSwitch
switch_of(const CsTable *table, const CsRetired *retired)
{
	return FullTransactionIdIsValid(retired->when.next_xid) ? retired->when :
															  table->meta.last_switch;
}

/* Retired pages are listed oldest first. */
static uint32
count_unreachable(CsTable *table, const CsRetired *items, uint32 nitems)
{
	bool		standbys = has_standbys(table->rel);
	TimestampTz old_enough =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), -(int64) cs_standby_delay * 1000);
	uint64 horizon;
	uint32 count = 0;

	if (!standbys && !has_other_users(table->rel))
		return nitems;
	horizon = cs_xact_widen(GetOldestNonRemovableTransactionId(table->rel));
	while (count < nitems && switch_of(table, &items[count]).next_xid.value < horizon &&
		   (!standbys || switch_of(table, &items[count]).time <= old_enough))
		count++;
	return count;
}

bool
cs_reclaim_retired(CsTable *table)
{
	uint32	   nitems;
	uint32	   count;
	CsRetired *items;

	cs_table_refresh(table, 0);
	nitems = table->meta.retired.nitems;
	if (nitems == 0)
		return false;
	items = cs_chain_read_all(table->rel, &table->meta.retired, sizeof(CsRetired));
	count = count_unreachable(table, items, nitems);
	if (count > 0)
	{
		CsSwitch last = switch_of(table, &items[count - 1]);
		CsChain	 rest;
		CsChange change;
		CsMeta	*meta;
		Buffer	 buffer;

		cs_wal_conflict(table->rel, last.next_xid);
		cs_table_lock(table);
		rest = cs_chain_write(table, items + count, nitems - count, sizeof(CsRetired));
		buffer = cs_meta_lock(table);
		cs_change_begin(&change, table->rel);
		meta = cs_change_meta(&change, buffer);
		meta->retired = rest;
		meta->folded_xid = last.folded_xid;
		cs_change_finish(&change);
		cs_table_unlock(table);
	}
	pfree(items);
	return count > 0;
}

static int
compare_runs(const void *a, const void *b)
{
	BlockNumber x = ((const CsRun *) a)->first;
	BlockNumber y = ((const CsRun *) b)->first;

	return (x > y) - (x < y);
}

static void
check_runs(Relation rel, const CsRunArray *used)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
	BlockNumber end = 0;

	for (const CsRun *run = used->runs; run < used->runs + used->nruns; run++)
	{
		if (run->first < end || run->first + run->npages > nblocks)
			cs_table_damaged(
				rel,
				psprintf("Block %u has two owners or lies past the end of the file.", run->first));
		end = run->first + run->npages;
	}
}

CsRunArray
cs_reclaim_list_used(CsTable *table, bool with_free_list)
{
	Relation	  rel = table->rel;
	const CsMeta *meta = &table->meta;
	CsRunArray	  used = {0};
	CsRetired	 *retired;
	CsLogEntry	  tail;

	cs_table_refresh(table, CS_LOAD_ALL);
	cs_run_array_add(&used, (CsRun){CS_META_BLOCK, 1});
	for (int kind = 0; kind < CS_NLISTS; kind++)
		cs_chain_visit(rel, &meta->lists[kind], cs_run_array_add, &used);
	for (uint32 i = 0; i < meta->lists[CS_LIST_DIRECTORY].nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) table->lists[CS_LIST_DIRECTORY].items + i;

		cs_blob_visit(rel, &entry->data, cs_run_array_add, &used);
		cs_blob_visit(rel, &entry->dead, cs_run_array_add, &used);
		cs_blob_visit(rel, &entry->rollups, cs_run_array_add, &used);
	}
	for (uint32 i = 0; i < meta->lists[CS_LIST_LOG].nitems; i++)
		cs_log_visit(rel, (CsLogEntry *) table->lists[CS_LIST_LOG].items + i, cs_run_array_add,
					 &used);
	tail = cs_log_tail_entry(meta);
	if (tail.block != CS_NO_BLOCK)
		cs_log_visit(rel, &tail, cs_run_array_add, &used);
	for (uint32 i = 0; i < meta->lists[CS_LIST_MARKS].nitems; i++)
		cs_run_array_add(&used,
						 (CsRun){((CsMarkEntry *) table->lists[CS_LIST_MARKS].items)[i].block, 1});

	cs_chain_visit(rel, &meta->retired, cs_run_array_add, &used);
	retired = cs_chain_read_all(rel, &meta->retired, sizeof(CsRetired));
	for (uint32 i = 0; i < meta->retired.nitems; i++)
		cs_run_array_add(&used, retired[i].run);
	pfree(retired);
	if (with_free_list)
		cs_space_visit_free(table, cs_run_array_add, &used);
	qsort(used.runs, used.nruns, sizeof(CsRun), compare_runs);
	check_runs(rel, &used);
	return used;
}

static void
count_pages(void *npages, CsRun run)
{
	*(BlockNumber *) npages += run.npages;
}

/* Returns the number of used pages, and in *end where the last of them ends. */
static BlockNumber
sweep(CsTable *table, bool truncate, BlockNumber *end)
{
	CsRunArray	gaps = {0};
	CsRunArray	used;
	BlockNumber nused = 0;
	BlockNumber nfree = 0;
	BlockNumber nblocks;

	cs_space_lock(table, ExclusiveLock);
	cs_table_lock(table);
	used = cs_reclaim_list_used(table, false);
	nblocks = RelationGetNumberOfBlocks(table->rel);
	*end = 0;
	for (const CsRun *run = used.runs; run < used.runs + used.nruns; run++)
	{
		if (run->first > *end)
			cs_run_array_add(&gaps, (CsRun){*end, run->first - *end});
		nused += run->npages;
		*end = run->first + run->npages;
	}
	if (!truncate && *end < nblocks)
		cs_run_array_add(&gaps, (CsRun){*end, nblocks - *end});

	/* Free pages are never in use, so the list is complete if it is long enough. */
	cs_space_visit_free(table, count_pages, &nfree);
	if (truncate || nused + nfree != nblocks)
		cs_space_set_free(table, gaps.runs, gaps.nruns);
	cs_table_unlock(table);
	cs_space_unlock(table, ExclusiveLock);
	pfree(used.runs);
	if (gaps.runs != NULL)
		pfree(gaps.runs);
	return nused;
}

BlockNumber
cs_reclaim_sweep(CsTable *table)
{
	BlockNumber end;

	return sweep(table, false, &end);
}

bool
cs_reclaim_truncate(CsTable *table)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(table->rel);
	BlockNumber end;

	/* The lock disturbs standbys, so a short tail is left for new rows. */
	sweep(table, false, &end);
	if (end >= nblocks - nblocks / 32)
		return true;
	if (!ConditionalLockRelation(table->rel, AccessExclusiveLock))
		return false;
	sweep(table, true, &end);
	RelationTruncate(table->rel, end);
	UnlockRelation(table->rel, AccessExclusiveLock);
	return true;
}
