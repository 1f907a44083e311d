/*
 * rows.c
 *		A scan of a view, row by row: its tablets, and then its log.
 */
#include "postgres.h"

#include "compaction/progress.h"
#include "policy/rows.h"
#include "storage/view.h"
#include "storage/xact.h"
#include "utils/memutils.h"

struct CsRows
{
	CsTable		  *table;
	TupleDesc	   descriptor;
	CsTabletFilter filter;
	void		  *argument;
	CsCutoff	   expired;
	MemoryContext  context;
	CsView		  *view;
	CsFetcher	  *fetcher;
	Datum		  *values;
	bool		  *isnull;

	/* The parts are the tablets, and then the pieces of the log. */
	int	   next_part;
	uint32 position;
	uint32 next_position;
	uint32 end_position;

	/* In a tablet */
	const CsEntry *entry;
	const CsMask  *visible; /* or NULL for all rows */

	/* In the log */
	const CsLogRow *const *log_rows;
	const CsRowId		  *log_rowids;
	const CsLogRow		  *expanded; /* or NULL until a value is wanted */
};

CsRows *
cs_rows_open(const CsPolicyRun *run, Relation rel, CsTabletFilter filter, void *argument)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	CsRows		 *rows = palloc(sizeof(CsRows));

	*rows =
		(CsRows){cs_table_get(rel), RelationGetDescr(rel), filter, argument, .context = context};
	if (run->is_preview && run->definition->kind != CS_TEXT_TTL)
		rows->expired = cs_age_cutoff(rel, CS_TEXT_TTL, run->now);
	rows->view = cs_view_open(rel, rows->descriptor, run->snapshot);
	rows->fetcher = cs_fetcher_create();
	rows->values = palloc(rows->descriptor->natts * sizeof(Datum));
	rows->isnull = palloc(rows->descriptor->natts * sizeof(bool));
	MemoryContextSwitchTo(caller);
	return rows;
}

void
cs_rows_close(CsRows *rows)
{
	cs_view_close(rows->view);
	MemoryContextDelete(rows->context);
}

static void
enter_tablet(CsRows *rows, int tabletno)
{
	const CsEntry *entry = cs_view_entry(rows->view, tabletno);
	CsMatch		   match;

	if (!cs_view_may_see(rows->view, tabletno) ||
		(rows->filter != NULL && !rows->filter(rows->argument, rows->table, entry)))
		return;
	match = cs_view_visible_rows(rows->view, tabletno, &rows->visible);
	if (match == CS_MATCH_NONE)
		return;
	if (match == CS_MATCH_ALL)
		rows->visible = NULL;
	rows->entry = entry;
	rows->end_position = entry->nrows;
	cs_fetcher_aim(rows->fetcher, rows->table, entry);
}

static bool
enter_next_part(CsRows *rows)
{
	int ntablets = cs_view_ntablets(rows->view);
	int part = rows->next_part++;

	rows->entry = NULL;
	rows->visible = NULL;
	rows->next_position = rows->end_position = 0;
	if (part < ntablets)
		enter_tablet(rows, part);
	else if ((uint32) (part - ntablets) < cs_view_nlog_pieces(rows->view))
		rows->end_position =
			cs_view_log_rows(rows->view, part - ntablets, &rows->log_rows, &rows->log_rowids);
	else
		return false;
	return true;
}

static void
leave_row(CsRows *rows)
{
	if (rows->expanded != NULL && rows->expanded != rows->log_rows[rows->position])
		pfree(unconstify(CsLogRow *, rows->expanded));
	rows->expanded = NULL;
}

bool
cs_rows_next(CsRows *rows)
{
	for (;;)
	{
		leave_row(rows);
		if (rows->next_position % CS_VECTOR_NROWS == 0)
			cs_progress_check();
		if (rows->next_position == rows->end_position)
		{
			if (!enter_next_part(rows))
				return false;
			continue;
		}
		rows->position = rows->next_position++;
		if ((rows->visible == NULL || cs_masks_test(rows->visible, rows->position)) &&
			(rows->expired.attno == 0 || !cs_rows_is_old(rows, &rows->expired)))
			return true;
	}
}

CsRowId
cs_rows_id(CsRows *rows)
{
	return rows->entry != NULL ? cs_fetcher_hidden(rows->fetcher, CS_CHUNK_ROWID, rows->position) :
								 rows->log_rowids[rows->position];
}

uint64
cs_rows_xid(CsRows *rows)
{
	return rows->entry != NULL ? cs_fetcher_hidden(rows->fetcher, CS_CHUNK_XID, rows->position) :
								 cs_xact_widen(rows->log_rows[rows->position]->xid);
}

Datum
cs_rows_value(CsRows *rows, AttrNumber attno, bool *isnull)
{
	if (rows->entry != NULL)
		cs_fetcher_values(rows->fetcher, rows->position, rows->descriptor, attno - 1, attno,
						  rows->values, rows->isnull);
	else if (rows->expanded == NULL)
	{
		rows->expanded = cs_log_expand(rows->table->rel, rows->log_rows[rows->position]);
		cs_logrow_deform(rows->expanded, rows->descriptor, 0, rows->descriptor->natts, rows->values,
						 rows->isnull);
	}
	*isnull = rows->isnull[attno - 1];
	return rows->values[attno - 1];
}

bool
cs_rows_is_old(CsRows *rows, const CsCutoff *cutoff)
{
	bool  isnull;
	Datum value = cs_rows_value(rows, cutoff->attno, &isnull);

	return !isnull && cs_age_time(cutoff, value) < cutoff->time;
}

bool
cs_tablet_may_be_old(CsTable *table, const CsEntry *entry, const CsCutoff *cutoff)
{
	CsTimeSpan span = cs_age_span(table, entry, cutoff);

	return !span.is_known || (span.has_times && span.min < cutoff->time);
}
