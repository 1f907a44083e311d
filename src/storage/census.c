/*
 * census.c
 *		Add up the directory and the log.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/census.h"
#include "storage/directory.h"
#include "storage/log.h"
#include "storage/marks.h"
#include "storage/view.h"

CsCensus
cs_census_take(CsTable *table)
{
	const CsList *directory = &table->lists[CS_LIST_DIRECTORY];
	const CsList *log = &table->lists[CS_LIST_LOG];
	CsCensus	  census = {0};

	cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY) | CS_LOAD(CS_LIST_LOG));
	for (uint32 i = 0; i < directory->chain.nitems; i++)
	{
		const CsEntry *entry = (CsEntry *) directory->items + i;

		if (!cs_entry_is_tablet(entry))
			continue;
		census.nrows += entry->nrows;
		census.ndead += entry->ndead;
		census.ntablets++;
		if (entry->run_id != 0)
			census.nlongest_run_rows =
				Max(census.nlongest_run_rows, entry->first_ordinal + entry->nrows);
		census.nsorted_runs += entry->run_id != 0 && entry[-1].kind == CS_ENTRY_MAP;
	}
	census.nlog_rows = cs_log_tail_nrows(table->rel, &table->meta);
	for (uint32 i = 0; i < log->chain.nitems; i++)
		census.nlog_rows += ((CsLogEntry *) log->items)[i].nrows;
	census.nrows += census.nlog_rows;
	census.nmarks_estimate =
		(uint64) table->meta.lists[CS_LIST_MARKS].nitems * CS_PAGE_NMARKS * 3 / 4;
	return census;
}

CsHeadcount
cs_census_count(Relation rel, Snapshot snapshot)
{
	CsView	   *view = cs_view_open(rel, RelationGetDescr(rel), snapshot);
	CsHeadcount count = {0};

	for (int i = 0; i < cs_view_ntablets(view); i++)
	{
		const CsEntry *entry = cs_view_entry(view, i);
		const CsMask  *visible;
		CsMatch		   match = cs_view_visible_rows(view, i, &visible);

		CHECK_FOR_INTERRUPTS();
		count.nvisible += match == CS_MATCH_ALL ? entry->nrows : 0;
		for (uint32 j = 0; match == CS_MATCH_MAYBE && j < cs_entry_nvectors(entry); j++)
			count.nvisible += cs_mask_count(&visible[j]);
		count.nended += cs_view_nended(view);
	}
	for (uint32 i = 0; i < cs_view_nlog_pieces(view); i++)
	{
		const CsLogRow *const *rows;
		const CsRowId		  *rowids;

		CHECK_FOR_INTERRUPTS();
		count.nvisible += cs_view_log_rows(view, i, &rows, &rowids);
		count.nended += cs_view_nended(view);
	}
	cs_view_close(view);
	return count;
}
