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

typedef struct Condition
{
	int			 chunk;
	CsPredicate *predicate;
} Condition;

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
	List		  *conditions;
	CsCursor	  *cursor;	/* for these, */
	CsMask		  *passing; /* and what they leave of a tablet */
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

void
cs_rows_narrow(CsRows *rows, AttrNumber attno, CsPredicate *predicate)
{
	MemoryContext caller = MemoryContextSwitchTo(rows->context);
	Condition	 *condition = palloc(sizeof(Condition));

	*condition = (Condition){CS_CHUNK_OF_ATTNO(attno), predicate};
	rows->conditions = lappend(rows->conditions, condition);
	if (rows->cursor == NULL)
	{
		rows->cursor = cs_cursor_create(rows->context);
		rows->passing = palloc(CS_TABLET_MAX_NROWS / CS_VECTOR_NROWS * sizeof(CsMask));
	}
	MemoryContextSwitchTo(caller);
}

/* False if the whole tablet fails. */
static bool
apply_condition(CsRows *rows, const CsEntry *entry, const Condition *condition)
{
	CsOpenTablet *open = cs_tablets_open(rows->table, entry);
	CsPredicate	 *predicate = condition->predicate;

	if (condition->chunk >= cs_tablet_nchunks(open->tablet))
		return true;
	if (cs_tablet_match_bounds(open->tablet, condition->chunk, predicate) == CS_MATCH_NONE ||
		cs_tablet_match_bloom(open->tablet, &open->source, condition->chunk, predicate) ==
			CS_MATCH_NONE)
		return false;
	cs_cursor_open(rows->cursor, open->tablet, &open->source, condition->chunk);
	for (uint32 i = 0; i < cs_entry_nvectors(entry); i++)
		if (cs_cursor_match_zone(rows->cursor, i, predicate) == CS_MATCH_NONE)
			cs_mask_clear(&rows->passing[i]);
		else
			cs_cursor_filter(rows->cursor, i, predicate, &rows->passing[i]);
	return true;
}

static bool
apply_conditions(CsRows *rows, const CsEntry *entry)
{
	ListCell *cell;

	for (uint32 i = 0; i < cs_entry_nvectors(entry); i++)
	{
		cs_mask_fill(&rows->passing[i], Min(CS_VECTOR_NROWS, entry->nrows - i * CS_VECTOR_NROWS));
		if (rows->visible != NULL)
			cs_mask_and(&rows->passing[i], &rows->visible[i]);
	}
	rows->visible = rows->passing;
	foreach(cell, rows->conditions)
		if (!apply_condition(rows, entry, lfirst(cell)))
			return false;
	return true;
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
	if (rows->conditions != NIL && !apply_conditions(rows, entry))
		return;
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
		if (rows->visible != NULL && rows->position % CS_VECTOR_NROWS == 0 &&
			cs_mask_count(&rows->visible[rows->position / CS_VECTOR_NROWS]) == 0)
			rows->next_position = Min(rows->position + CS_VECTOR_NROWS, rows->end_position);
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
