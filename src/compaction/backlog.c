/*
 * backlog.c
 *		Weigh the log, and the marks and tablets that are new since the last compaction.
 *
 * Those that an old snapshot kept from that one are no reason to hurry another.
 */
#include "postgres.h"

#include "compaction/backlog.h"
#include "storage/census.h"
#include "storage/directory.h"
#include "storage/log.h"
#include "storage/marks.h"
#include "storage/recipe.h"
#include "storage/rollups.h"

/* A size of 1 is any of these. */
#define FULL_NLOG_ROWS 16384.0
#define FULL_NLOG_PAGES 1024.0
#define FULL_NNEW_MARKS(nrows) Max(16384.0, (double) (nrows) / 256)
#define FULL_NNEW_TABLETS 16.0

CsBacklog
cs_backlog_of(CsTable *table, const CsStatus *status)
{
	uint64		  signature = cs_rollups_signature(table->rel);
	CsRecipe	  recipe = cs_recipe_with_cold(table->rel);
	CsCensus	  census = cs_census_take(table);
	const CsMeta *meta = &table->meta;
	double	  nnew_mark_pages = (double) meta->lists[CS_LIST_MARKS].nitems - status->nmark_pages;
	double	  nnew_tablets = 0;
	double	  nlog_pages = 0;
	CsBacklog backlog = {0};

	if (meta->magic == 0)
		return backlog;
	backlog.has_work =
		census.nlog_rows > 0 || meta->lists[CS_LIST_MARKS].nitems > 0 || meta->retired.nitems > 0;
	for (uint32 i = 0; i < meta->lists[CS_LIST_DIRECTORY].nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) table->lists[CS_LIST_DIRECTORY].items + i;

		backlog.has_work |= entry->kind == CS_ENTRY_RESERVATION || entry->ended_xid != 0 ||
							(cs_entry_is_tablet(entry) && entry->settled_xid <= entry->max_xid);
		backlog.has_work = backlog.has_work || cs_rollups_are_stale(entry, signature) ||
						   cs_recipe_is_stale(&recipe, table, entry);
		nnew_tablets += cs_entry_is_tablet(entry) && entry->data.id > status->last_serial;
	}
	for (uint32 i = 0; i < meta->lists[CS_LIST_LOG].nitems; i++)
		nlog_pages += 1 + ((CsLogEntry *) table->lists[CS_LIST_LOG].items)[i].wide_npages;
	backlog.has_work |= !cs_status_is_finished(table, status);

	backlog.size = Max((double) census.nlog_rows / FULL_NLOG_ROWS, nlog_pages / FULL_NLOG_PAGES);
	backlog.size = Max(backlog.size, nnew_tablets / FULL_NNEW_TABLETS);
	backlog.size =
		Max(backlog.size, nnew_mark_pages * CS_PAGE_NMARKS / FULL_NNEW_MARKS(census.nrows));
	return backlog;
}
