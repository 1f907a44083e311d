/*
 * vacuum.c
 *		Compact a table, clean its indexes and bring its statistics up to date.
 *
 * Ids are never reused, so an index entry for a vanished row is only waste.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/multixact.h"
#include "commands/progress.h"
#include "compaction/compact.h"
#include "compaction/progress.h"
#include "compaction/vacuum.h"
#include "pgstat.h"
#include "shims.h"
#include "storage/census.h"
#include "storage/log.h"
#include "storage/row.h"

/* Ids at or past the end of the closed log are in use or yet to be given. */
static bool
has_vanished(ItemPointer tid, void *argument)
{
	CsTable *table = argument;
	CsRowId	 rowid = cs_rowid_from_tid(tid);
	uint32	 position;

	return rowid < table->meta.next_rowid && cs_row_find_tablet(table, rowid, &position) == NULL &&
		   cs_log_closed_page(table, rowid) == NULL &&
		   cs_directory_reservation(table, rowid) == NULL;
}

static void
clean_index(CsTable *table, IndexVacuumInfo *info, bool has_waste)
{
	IndexBulkDeleteResult *result = NULL;

	if (has_waste)
	{
		/* A reservation is recorded a moment after its ids are taken, under this lock. */
		cs_table_lock(table);
		cs_table_refresh(table, CS_LOAD_ALL);
		cs_table_unlock(table);
		result = index_bulk_delete(info, NULL, has_vanished, table);
	}
	result = index_vacuum_cleanup(info, result);
	if (result != NULL && !result->estimated_count)
		vac_update_relstats(info->index, result->num_pages, result->num_index_tuples, 0, 0, false,
							InvalidTransactionId, InvalidMultiXactId, NULL, NULL, false);
}

static void
forget_vanished(CsTable *table)
{
	CsChange change;
	Buffer	 buffer;

	cs_table_lock(table);
	buffer = cs_meta_lock(table);
	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, buffer)->nvanished = 0;
	cs_change_finish(&change);
	cs_table_unlock(table);
}

void
cs_vacuum(Relation rel, VacuumParams *params, BufferAccessStrategy strategy)
{
	CsCompactOptions options = {.shrink = params->truncate != VACOPTVALUE_DISABLED,
								.is_routine = true,
								.elevel = params->options & VACOPT_VERBOSE ? INFO : DEBUG2};
	MultiXactId		 oldest_multixact = GetOldestMultiXactId();
	TimestampTz		 started = GetCurrentTimestamp();
	TransactionId	 oldest_xid;
	CsTable			*table;
	CsHeadcount		 count;
	Relation		*indexes;
	int				 nindexes;

	cs_progress_begin(rel, false);
	oldest_xid = cs_compact(rel, &options);
	cs_progress_phase(CS_PHASE_NONE);
	table = cs_table_get(rel);
	count = cs_census_count(rel, SnapshotSelf);

	pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
	vac_open_indexes(rel, RowExclusiveLock, &nindexes, &indexes);
	if (params->index_cleanup != VACOPTVALUE_DISABLED)
	{
		bool			has_waste = table->meta.nvanished > 0;
		IndexVacuumInfo info = {.message_level = DEBUG2,
								.num_heap_tuples = (double) count.nvisible,
								.strategy = strategy};

#if PG_VERSION_NUM >= 160000
		info.heaprel = rel;
#endif
		for (int i = 0; i < nindexes; i++)
		{
			info.index = indexes[i];
			clean_index(table, &info, has_waste);
		}
		if (has_waste)
			forget_vanished(table);
	}
	vac_close_indexes(nindexes, indexes, NoLock);

	vac_update_relstats(rel, RelationGetNumberOfBlocks(rel), (double) count.nvisible, 0, 0,
						nindexes > 0, oldest_xid, oldest_multixact, NULL, NULL, false);
	pgstat_report_vacuum(RelationGetRelid(rel), rel->rd_rel->relisshared,
						 (PgStat_Counter) count.nvisible, (PgStat_Counter) count.nended, started);
	cs_progress_end();
}
