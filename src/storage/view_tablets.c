/*
 * view_tablets.c
 *		Decide which rows of a tablet a snapshot sees.
 *
 * A scan judges a whole tablet once, from the pages of marks that cover its ids.
 * A lookup must not pay for those, and judges the few rows that it wants singly.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ending.h"
#include "storage/row.h"
#include "storage/run.h"
#include "storage/view_state.h"

/* Rows are judged singly while a tablet seems to have no more than this of interest. */
#define MAX_NPROBES 1024

/* The positions of the rows whose endings the snapshot sees. */
typedef struct CsEnded
{
	bool	is_listed;
	uint32	count;
	uint32	capacity;
	uint32 *positions;
} CsEnded;

/* Start the masks of the tablet being judged, with its dead rows left out. */
static void
need_masks(CsView *view, const CsEntry *entry)
{
	const CsMask *dead;

	if (view->match == CS_MATCH_MAYBE)
		return;
	if (view->visible == NULL)
		view->visible = MemoryContextAlloc(view->context, view->max_nvectors * sizeof(CsMask));
	dead = cs_tablets_dead(view->table, entry);
	for (uint32 i = 0; i < cs_entry_nvectors(entry); i++)
	{
		cs_mask_fill(&view->visible[i], Min(CS_VECTOR_NROWS, entry->nrows - i * CS_VECTOR_NROWS));
		cs_mask_remove(&view->visible[i], dead != NULL ? &dead[i] : NULL);
	}
	view->match = CS_MATCH_MAYBE;
}

static CsCursor *
open_hidden(CsView *view, int tabletno, int chunk)
{
	CsSource *source;
	CsTablet *tablet = cs_view_tablet(view, tabletno, &source);

	if (view->cursors[chunk] == NULL)
		view->cursors[chunk] = cs_cursor_create(view->context);
	cs_cursor_open(view->cursors[chunk], tablet, source, chunk);
	return view->cursors[chunk];
}

static void
judge_each_insertion(CsView *view, int tabletno)
{
	const CsEntry *entry = view->tablets[tabletno].entry;
	CsCursor	  *xid_cursor = open_hidden(view, tabletno, CS_CHUNK_XID);
	CsCursor	  *cid_cursor = open_hidden(view, tabletno, CS_CHUNK_CID);

	need_masks(view, entry);
	for (uint32 vectorno = 0; vectorno < cs_entry_nvectors(entry); vectorno++)
	{
		const CsVector *xids = cs_cursor_read(xid_cursor, vectorno, NULL, 0);
		const CsVector *cids;

		if (cs_viewer_sees_all(&view->viewer,
							   &(CsEntry){.max_xid = xids->max, .settled_xid = entry->settled_xid}))
			continue;
		cids = cs_cursor_read(cid_cursor, vectorno, NULL, 0);
		cs_mask_foreach(row, &view->visible[vectorno])
		{
			CsOrigin origin = {xids->values[row], cids->values[row],
							   xids->values[row] < entry->settled_xid};
			CsSight	 sight = cs_viewer_judge_insertion(&view->viewer, origin);

			if (sight != CS_SEEN)
				cs_mask_unset(&view->visible[vectorno], row);
			view->nended += sight == CS_UNDONE;
		}
	}
}

/* Also judges the ending of the whole tablet. */
static void
judge_insertions(CsView *view, int tabletno)
{
	const CsEntry *entry = view->tablets[tabletno].entry;
	CsOrigin	   origin = {entry->min_xid, 0, entry->min_xid < entry->settled_xid};
	CsSight		   sight;

	if (cs_ending_is_seen(&view->viewer, entry))
	{
		view->match = CS_MATCH_NONE;
		view->nended = entry->nrows - entry->ndead;
		return;
	}
	if (cs_viewer_sees_all(&view->viewer, entry))
		return;
	if (entry->min_xid != entry->max_xid)
	{
		judge_each_insertion(view, tabletno);
		return;
	}
	if (!origin.settled && TransactionIdIsCurrentTransactionId((TransactionId) origin.xid))
	{
		CsSource *source;

		origin.cid = cs_tablet_summary(cs_view_tablet(view, tabletno, &source), CS_CHUNK_CID)->max;
		if (cs_viewer_judge_insertion(&view->viewer, origin) != CS_SEEN)
			judge_each_insertion(view, tabletno);
		return;
	}
	sight = cs_viewer_judge_insertion(&view->viewer, origin);
	if (sight != CS_SEEN)
		view->match = CS_MATCH_NONE;
	if (sight == CS_UNDONE)
		view->nended = entry->nrows - entry->ndead;
}

static int
number_of(const CsView *view, const CsEntry *entry)
{
	int tabletno = 0;

	for (int count = view->ntablets; count > 1; count -= count / 2)
		tabletno += view->tablets[tabletno + count / 2].entry <= entry ? count / 2 : 0;
	return tabletno;
}

static void
end_row(CsView *view, const CsEntry *entry, uint32 position)
{
	if (view->match == CS_MATCH_MAYBE && !cs_masks_test(view->visible, position))
		return;
	need_masks(view, entry);
	cs_masks_unset(view->visible, position);
	view->nended++;
}

static void
list_ended_row(CsView *view, const CsEntry *entry, uint32 position)
{
	CsEnded *ended = &view->ended[number_of(view, entry)];

	if (ended->count == ended->capacity)
	{
		ended->capacity = Max(64, 2 * ended->capacity);
		ended->positions = ended->positions == NULL ?
							   MemoryContextAlloc(view->context, ended->capacity * sizeof(uint32)) :
							   repalloc(ended->positions, ended->capacity * sizeof(uint32));
	}
	ended->positions[ended->count++] = position;
}

/* Go through the marks on the ids that a tablet or map covers. */
static void
visit_endings(CsView *view, const CsEntry *entry,
			  void (*visitor)(CsView *, const CsEntry *, uint32))
{
	const CsMarkSet *set;

	for (CsRowId rowid = entry->first_rowid;
		 rowid <= entry->last_rowid && (set = cs_view_read_marks(view, rowid)) != NULL;
		 rowid = set->end_rowid)
	{
		for (const CsMark *mark = set->marks; mark < set->marks + set->nmarks; mark++)
		{
			const CsEntry *tablet;
			uint32		   position;

			if (mark->rowid >= entry->first_rowid && mark->rowid <= entry->last_rowid &&
				cs_viewer_sees_ending(&view->viewer, mark) &&
				(tablet = cs_run_locate(view->table, entry, view->entries_end, mark->rowid,
										&position)) != NULL)
				visitor(view, tablet, position);
		}
	}
}

/* The ids of a run are scattered over its tablets, so its marks are sorted out for all at once. */
static void
list_run_endings(CsView *view, int tabletno)
{
	const CsEntry *member = view->tablets[tabletno].entry;

	while (tabletno > 0 && cs_entry_is_in_run(view->tablets[tabletno - 1].entry, member))
		tabletno--;
	for (const CsEntry *map = view->tablets[tabletno].entry;
		 map > view->entries && cs_entry_is_in_run(map - 1, member);)
		visit_endings(view, --map, list_ended_row);
	for (int end = cs_view_end_of_run(view, tabletno); tabletno < end; tabletno++)
		view->ended[tabletno].is_listed = true;
}

static bool
has_marks(const CsView *view)
{
	return view->version.meta.lists[CS_LIST_MARKS].nitems > 0;
}

static void
judge_endings(CsView *view, int tabletno)
{
	const CsEntry *entry = view->tablets[tabletno].entry;

	if (entry->run_id == 0)
	{
		visit_endings(view, entry, end_row);
		return;
	}
	if (view->ended == NULL)
		view->ended = MemoryContextAllocZero(view->context, view->ntablets * sizeof(CsEnded));
	if (!view->ended[tabletno].is_listed)
		list_run_endings(view, tabletno);
	for (uint32 i = 0; i < view->ended[tabletno].count; i++)
		end_row(view, entry, view->ended[tabletno].positions[i]);
}

CsMatch
cs_view_visible_rows(CsView *view, int tabletno, const CsMask **visible)
{
	const CsEntry *entry = view->tablets[tabletno].entry;

	if (view->judged != tabletno)
	{
		view->judged = -1;
		view->nended = 0;
		view->match = CS_MATCH_ALL;
		judge_insertions(view, tabletno);
		if (view->match != CS_MATCH_NONE)
		{
			if (entry->ndead > 0)
				need_masks(view, entry);
			if (has_marks(view))
				judge_endings(view, tabletno);
		}
		view->judged = tabletno;
	}
	*visible = view->visible;
	return view->match;
}

bool
cs_view_may_see(CsView *view, int tabletno)
{
	const CsEntry *entry = view->tablets[tabletno].entry;

	view->probed = -1;
	if (cs_ending_is_seen(&view->viewer, entry))
		return false;
	return entry->min_xid != entry->max_xid || cs_viewer_sees_all(&view->viewer, entry) ||
		   cs_viewer_judge_insertion(
			   &view->viewer, (CsOrigin){entry->min_xid, 0, entry->min_xid < entry->settled_xid}) ==
			   CS_SEEN;
}

static void
probe_rows(CsView *view, const CsEntry *entry, uint32 vectorno, CsMask *rows)
{
	bool sees_all = cs_viewer_sees_all(&view->viewer, entry);

	cs_mask_foreach(i, rows)
	{
		CsRow row = {.entry = entry, .position = vectorno * CS_VECTOR_NROWS + i};

		if ((!sees_all && cs_viewer_judge_insertion(&view->viewer,
													cs_row_origin(view->table, &row)) != CS_SEEN) ||
			(has_marks(view) &&
			 cs_view_probe_marks(view, cs_tablets_rowid(view->table, entry, row.position))))
			cs_mask_unset(rows, i);
	}
}

void
cs_view_keep_visible(CsView *view, int tabletno, uint32 vectorno, uint32 nvectors, CsMask *rows)
{
	const CsEntry *entry = view->tablets[tabletno].entry;
	const CsMask  *visible;
	CsMatch		   match;

	if (view->judged != tabletno && entry->ended_xid == 0)
	{
		bool   is_plain = !has_marks(view) && cs_viewer_sees_all(&view->viewer, entry);
		uint32 count = is_plain ? 0 : cs_mask_count(rows);

		view->nprobes = (view->probed == tabletno ? view->nprobes : 0) + count;
		view->probed = tabletno;
		if (count * nvectors <= MAX_NPROBES && view->nprobes <= MAX_NPROBES)
		{
			if (entry->ndead > 0)
				cs_mask_remove(rows, &cs_tablets_dead(view->table, entry)[vectorno]);
			if (!is_plain)
				probe_rows(view, entry, vectorno, rows);
			return;
		}
	}
	match = cs_view_visible_rows(view, tabletno, &visible);
	if (match == CS_MATCH_NONE)
		cs_mask_clear(rows);
	else if (match == CS_MATCH_MAYBE)
		cs_mask_and(rows, &visible[vectorno]);
}
