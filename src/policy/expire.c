/*
 * expire.c
 *		The option ttl: delete the rows that are too old.
 *
 * A tablet whose footer shows that all its rows are is ended as a whole.  The
 * others, and all of them if subscribers must hear of each row, get marks.
 */
#include "postgres.h"

#include "access/xact.h"
#include "compaction/progress.h"
#include "compaction/switch.h"
#include "pgstat.h"
#include "policy/rows.h"
#include "storage/changed.h"
#include "storage/ending.h"
#include "storage/guard.h"
#include "storage/publish.h"
#include "storage/view.h"
#include "utils/snapmgr.h"

/* An attempt fails only if a writer comes between two looks at the marks. */
#define MAX_NATTEMPTS 3

typedef struct Expiry
{
	CsPolicyRun *run;
	CsCutoff	 cutoff;
	uint64		 ntablets; /* that go whole, */
	uint64		 nrows;	   /* and their rows */
} Expiry;

static bool
is_wholly_old(CsTable *table, const CsEntry *entry, const CsCutoff *cutoff)
{
	CsTimeSpan span = cs_age_span(table, entry, cutoff);

	return span.has_times && !span.has_nulls && span.max < cutoff->time;
}

static uint32
count_visible(CsView *view, int tabletno)
{
	const CsEntry *entry = cs_view_entry(view, tabletno);
	const CsMask  *visible;
	CsMatch		   match = cs_view_visible_rows(view, tabletno, &visible);
	uint32		   nrows = match == CS_MATCH_ALL ? entry->nrows : 0;

	for (uint32 i = 0; match == CS_MATCH_MAYBE && i < cs_entry_nvectors(entry); i++)
		nrows += cs_mask_count(&visible[i]);
	return nrows;
}

static bool
is_busy(CsTable *table, const Bitmapset *busy, const CsEntry *entry)
{
	const CsEntry *entries = table->lists[CS_LIST_DIRECTORY].items;

	for (int place = -1; (place = bms_next_member(busy, place)) >= 0;)
		if (entries[place].data.id == entry->data.id)
			return true;
	return false;
}

/* The old tablets of which the snapshot sees some row, and the fate of every row. */
static List *
choose_tablets(Expiry *expiry, CsView *view)
{
	CsTable	  *table = cs_table_get(expiry->run->rel);
	Bitmapset *busy = NULL;
	bool	   knows_busy = expiry->run->is_preview;
	List	  *chosen = NIL;

	expiry->nrows = 0;
	for (int tabletno = 0; tabletno < cs_view_ntablets(view); tabletno++)
	{
		const CsEntry *entry = cs_view_entry(view, tabletno);
		uint32		   nvisible;

		cs_progress_check();
		if (!cs_view_may_see(view, tabletno) || !is_wholly_old(table, entry, &expiry->cutoff))
			continue;
		if (!knows_busy)
			busy = cs_ending_busy_tablets(table);
		knows_busy = true;
		nvisible = count_visible(view, tabletno);
		if (nvisible == 0 || nvisible + cs_view_nended(view) + entry->ndead < entry->nrows ||
			is_busy(table, busy, entry))
			continue;
		chosen = lappend(chosen, unconstify(CsEntry *, entry));
		expiry->nrows += nvisible;
	}
	expiry->ntablets = list_length(chosen);
	return chosen;
}

/* Runs in a subtransaction, whose abort makes its endings void. */
static void
end_tablets(void *argument)
{
	Expiry	  *expiry = argument;
	Relation   rel = expiry->run->rel;
	CsTable	  *table = cs_table_get(rel);
	CsView	  *view = cs_view_open(rel, RelationGetDescr(rel), expiry->run->snapshot);
	List	  *chosen = choose_tablets(expiry, view);
	CsEdit	   edit = {0};
	Bitmapset *busy = NULL;
	ListCell  *cell;

	foreach(cell, expiry->run->is_preview ? NIL : chosen)
	{
		CsEntry ended = *(CsEntry *) lfirst(cell);

		ended.ended_xid = GetCurrentFullTransactionId().value;
		cs_edit_replace(&edit, rel, lfirst(cell), &ended);
	}
	if (edit.added != NIL)
	{
		cs_switch(table, &edit);
		busy = cs_ending_busy_tablets(table);
	}
	foreach(cell, chosen)
		if (is_busy(table, busy, lfirst(cell)))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("a row of an expired tablet is being changed"));
	cs_view_close(view);
}

static bool
try_to_end_tablets(Expiry *expiry)
{
	for (int i = 0; i < MAX_NATTEMPTS; i++)
	{
		ErrorData *error = cs_guard_keeping(end_tablets, expiry);

		if (error == NULL)
			return true;
		if (error->sqlerrcode != ERRCODE_T_R_SERIALIZATION_FAILURE)
			ReThrowError(error);
	}
	return false;
}

/* Let the snapshot see the endings, and autovacuum learn that indexes need cleaning. */
static void
announce_endings(const Expiry *expiry)
{
	GetCurrentCommandId(true);
	CommandCounterIncrement();
	UpdateActiveSnapshotCommandId();
	for (uint64 i = 0; i < expiry->nrows; i++)
		pgstat_count_heap_delete(expiry->run->rel);
	cs_changed_note(expiry->run->rel);
}

static bool
may_have_expired_rows(void *cutoff, CsTable *table, const CsEntry *entry)
{
	return cs_tablet_may_be_old(table, entry, cutoff);
}

void
cs_run_expire(CsPolicyRun *run)
{
	Expiry			expiry = {run, cs_age_cutoff(run->rel, CS_TEXT_TTL, run->now)};
	CsPolicyEffect *effect = cs_run_effect(run, run->rel);
	CsRows		   *rows;

	if (!cs_publish_is_needed(run->rel) && try_to_end_tablets(&expiry) && expiry.ntablets > 0)
	{
		effect->ntablets = expiry.ntablets;
		if (!run->is_preview)
		{
			effect->nremoved = expiry.nrows;
			announce_endings(&expiry);
		}
	}
	rows = cs_rows_open(run, run->rel, may_have_expired_rows, &expiry.cutoff);
	while (cs_rows_next(rows))
		if (cs_rows_is_old(rows, &expiry.cutoff))
			effect->nremoved += cs_run_delete(run, run->rel, cs_rows_id(rows));
	cs_rows_close(rows);
}
