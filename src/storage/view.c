/*
 * view.c
 *		Decide which rows of tablets and log pages a snapshot sees.
 *
 * A copy of the metapage names one version of every list, and the pages of a
 * version stay readable while a snapshot may need them.  So that copy and the
 * length of the log's open page are all that a view shares with its workers.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/chain.h"
#include "storage/insert.h"
#include "storage/log.h"
#include "storage/predicate.h"
#include "storage/view.h"
#include "storage/viewer.h"
#include "storage/xact.h"
#include "utils/memutils.h"

#define PIECE_NPAGES 32

typedef struct Version
{
	CsMeta meta;
	uint32 tail_nrows;
} Version;

typedef struct ViewedTablet
{
	const CsEntry *entry;
	CsOpenTablet  *open; /* pinned, or NULL */
} ViewedTablet;

/* The piece of the log that was read last. */
typedef struct Piece
{
	int				nrows;
	const CsLogRow *rows[CS_VECTOR_NROWS];
	CsRowId			rowids[CS_VECTOR_NROWS];
	char		   *pages[PIECE_NPAGES];
	MemoryContext	wide_context;
} Piece;

struct CsView
{
	CsTable				 *table;
	TupleDesc			  descriptor;
	MemoryContext		  context;
	MemoryContextCallback on_reset;
	Version				  version;
	CsViewer			  viewer;
	uint32				  nended;

	int			  ntablets;
	ViewedTablet *tablets;
	int			  judged; /* the tablet that match and visible describe, or -1 */
	CsMatch		  match;
	CsMask		 *visible;
	uint32		  max_nvectors;
	CsCursor	 *cursors[CS_NHIDDEN_CHUNKS];
	CsMarkSet	 *marks; /* the page that was read last */

	const CsLogEntry *closed_pages;
	uint32			  npages; /* with the open one */
	uint32			  npieces;
	uint32			 *piece_starts;
	Piece			 *piece;
};

static void
unpin_tablets(void *argument)
{
	CsView *view = argument;

	for (int i = 0; i < view->ntablets; i++)
		if (view->tablets[i].open != NULL)
			view->tablets[i].open->npins--;
	view->ntablets = 0;
}

/* The items last until the end of the transaction. */
static const void *
read_list(CsView *view, CsListKind kind)
{
	const CsChain *chain = &view->version.meta.lists[kind];
	const CsList  *list = &view->table->lists[kind];
	MemoryContext  caller;
	void		  *items;

	if (list->chain.owner == chain->owner)
		return list->items;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	items = cs_chain_read_all(view->table->rel, chain, cs_list_item_nbytes(kind));
	MemoryContextSwitchTo(caller);
	return items;
}

static CsLogEntry
log_page(const CsView *view, uint32 pageno)
{
	CsLogEntry tail = cs_log_tail_entry(&view->version.meta);

	tail.nrows = view->version.tail_nrows;
	return pageno < view->version.meta.lists[CS_LIST_LOG].nitems ? view->closed_pages[pageno] :
																   tail;
}

/* A page with wide rows ends its piece, which bounds the memory for expanding them. */
static void
cut_log(CsView *view)
{
	uint32 nrows = 0;
	uint32 npages = PIECE_NPAGES;

	view->closed_pages = read_list(view, CS_LIST_LOG);
	view->npages = view->version.meta.lists[CS_LIST_LOG].nitems + (view->version.tail_nrows > 0);
	view->piece_starts = palloc((view->npages + 1) * sizeof(uint32));
	for (uint32 pageno = 0; pageno < view->npages; pageno++)
	{
		CsLogEntry page = log_page(view, pageno);

		if (npages >= PIECE_NPAGES || nrows + page.nrows > CS_VECTOR_NROWS)
		{
			view->piece_starts[view->npieces++] = pageno;
			nrows = npages = 0;
		}
		nrows += page.nrows;
		npages += 1 + page.wide_npages;
	}
	view->piece_starts[view->npieces] = view->npages;
}

static CsView *
create_view(CsTable *table, TupleDesc descriptor, Snapshot snapshot, const Version *version)
{
	CsView		  *view = palloc0(sizeof(CsView));
	uint32		   nentries = version->meta.lists[CS_LIST_DIRECTORY].nitems;
	const CsEntry *entries;

	view->table = table;
	view->descriptor = descriptor;
	view->context = CurrentMemoryContext;
	view->version = *version;
	view->judged = -1;
	cs_viewer_init(&view->viewer, table->rel, &version->meta, snapshot);

	entries = read_list(view, CS_LIST_DIRECTORY);
	view->tablets = palloc(nentries * sizeof(ViewedTablet));
	for (const CsEntry *entry = entries; entry < entries + nentries; entry++)
	{
		if (cs_entry_is_tablet(entry))
			view->tablets[view->ntablets++] = (ViewedTablet){entry};
		view->max_nvectors = Max(view->max_nvectors, cs_entry_nvectors(entry));
	}
	cut_log(view);
	view->on_reset = (MemoryContextCallback){unpin_tablets, view};
	MemoryContextRegisterResetCallback(view->context, &view->on_reset);
	return view;
}

CsView *
cs_view_open(Relation rel, TupleDesc descriptor, Snapshot snapshot)
{
	CsTable *table;
	Version	 version;

	cs_insert_flush(rel);
	PredicateLockRelation(rel, snapshot);
	table = cs_table_get(rel);
	cs_table_refresh(table, CS_LOAD_ALL);
	version = (Version){table->meta, cs_log_tail_nrows(rel, &table->meta)};
	return create_view(table, descriptor, snapshot, &version);
}

CsView *
cs_view_open_sealed(Relation rel, Snapshot snapshot)
{
	CsTable *table = cs_table_get(rel);

	cs_table_lock(table);
	cs_log_close_tail(table);
	cs_table_refresh(table, CS_LOAD_ALL);
	cs_table_unlock(table);
	return create_view(table, RelationGetDescr(rel), snapshot, &(Version){table->meta});
}

uint64
cs_view_latest_removable(const CsView *view)
{
	return view->viewer.latest_removable;
}

void
cs_view_close(CsView *view)
{
	unpin_tablets(view);
}

Size
cs_view_shared_nbytes(void)
{
	return sizeof(Version);
}

void
cs_view_share(const CsView *view, void *shared)
{
	memcpy(shared, &view->version, sizeof(Version));
}

CsView *
cs_view_attach(Relation rel, TupleDesc descriptor, Snapshot snapshot, const void *shared)
{
	CsTable *table = cs_table_get(rel);
	Version	 version;

	memcpy(&version, shared, sizeof(Version));
	cs_table_refresh(table, CS_LOAD_ALL);
	return create_view(table, descriptor, snapshot, &version);
}

int
cs_view_ntablets(const CsView *view)
{
	return view->ntablets;
}

const CsEntry *
cs_view_entry(const CsView *view, int tabletno)
{
	return view->tablets[tabletno].entry;
}

CsTablet *
cs_view_tablet(CsView *view, int tabletno, CsSource **source)
{
	ViewedTablet *viewed = &view->tablets[tabletno];

	if (viewed->open == NULL)
	{
		viewed->open = cs_tablets_open(view->table, viewed->entry);
		viewed->open->npins++;
	}
	*source = &viewed->open->source;
	return viewed->open->tablet;
}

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

static void
judge_insertions(CsView *view, int tabletno)
{
	const CsEntry *entry = view->tablets[tabletno].entry;
	CsOrigin	   origin = {entry->min_xid, 0, entry->min_xid < entry->settled_xid};
	CsSight		   sight;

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

/* The page of marks that covers an id, or NULL if the table has none. */
static const CsMarkSet *
read_marks(CsView *view, CsRowId rowid)
{
	CsMarkSet *set = view->marks;

	if (view->version.meta.lists[CS_LIST_MARKS].nitems == 0)
		return NULL;
	if (set == NULL)
	{
		set = view->marks = MemoryContextAlloc(view->context, sizeof(CsMarkSet));
		set->first_rowid = set->end_rowid = 0;
	}
	if (rowid < set->first_rowid || rowid >= set->end_rowid)
	{
		CHECK_FOR_INTERRUPTS();
		cs_marks_read_page(view->table, rowid, set);
	}
	return set;
}

static void
judge_endings(CsView *view, const CsEntry *entry)
{
	const CsMarkSet *set;

	for (CsRowId rowid = entry->first_rowid;
		 rowid <= entry->last_rowid && (set = read_marks(view, rowid)) != NULL;
		 rowid = set->end_rowid)
	{
		for (const CsMark *mark = set->marks; mark < set->marks + set->nmarks; mark++)
		{
			uint32 position;

			if (mark->rowid < entry->first_rowid || mark->rowid > entry->last_rowid ||
				!cs_tablets_locate(view->table, entry, mark->rowid, &position) ||
				(view->match == CS_MATCH_MAYBE && !cs_masks_test(view->visible, position)) ||
				!cs_viewer_sees_ending(&view->viewer, mark))
				continue;
			need_masks(view, entry);
			cs_masks_unset(view->visible, position);
			view->nended++;
		}
	}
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
			judge_endings(view, entry);
		}
		view->judged = tabletno;
	}
	*visible = view->visible;
	return view->match;
}

uint32
cs_view_nended(const CsView *view)
{
	return view->nended;
}

uint32
cs_view_nlog_pieces(const CsView *view)
{
	return view->npieces;
}

uint32
cs_view_log_pages(const CsView *view, uint32 pieceno, const CsLogEntry **pages)
{
	*pages = &view->closed_pages[view->piece_starts[pieceno]];
	return view->piece_starts[pieceno + 1] - view->piece_starts[pieceno];
}

uint32
cs_view_log_piece_nrows(const CsView *view, uint32 pieceno)
{
	uint32 nrows = 0;

	for (uint32 i = view->piece_starts[pieceno]; i < view->piece_starts[pieceno + 1]; i++)
		nrows += log_page(view, i).nrows;
	return nrows;
}

static void
add_log_page(CsView *view, CsLogEntry entry, CsLogPage *page)
{
	Piece			*piece = view->piece;
	CsRowId			 end = entry.first_rowid + entry.nrows;
	const CsMarkSet *set;
	CsMask			 visible;

	cs_log_copy_page(view->table->rel, &entry, page);
	cs_mask_clear(&visible);
	for (uint32 i = 0; i < entry.nrows; i++)
	{
		const CsLogRow *row = cs_log_page_row(page, i);
		CsSight			sight = CS_UNDONE;

		if (!(row->flags & CS_LOGROW_KILLED))
			sight = cs_viewer_judge_insertion(&view->viewer,
											  (CsOrigin){cs_xact_widen(row->xid), row->cid});
		if (sight == CS_SEEN)
			cs_mask_set(&visible, i);
		view->nended += sight == CS_UNDONE;
	}
	for (CsRowId rowid = entry.first_rowid; rowid < end && (set = read_marks(view, rowid)) != NULL;
		 rowid = set->end_rowid)
	{
		for (const CsMark *mark = set->marks; mark < set->marks + set->nmarks; mark++)
		{
			if (mark->rowid - entry.first_rowid >= entry.nrows ||
				!cs_mask_test(&visible, mark->rowid - entry.first_rowid) ||
				!cs_viewer_sees_ending(&view->viewer, mark))
				continue;
			cs_mask_unset(&visible, mark->rowid - entry.first_rowid);
			view->nended++;
		}
	}
	cs_mask_foreach(i, &visible)
	{
		piece->rows[piece->nrows] = cs_log_page_row(page, i);
		piece->rowids[piece->nrows++] = entry.first_rowid + i;
	}
}

int
cs_view_log_rows(CsView *view, uint32 pieceno, const CsLogRow *const **rows, const CsRowId **rowids)
{
	uint32 first = view->piece_starts[pieceno];
	Piece *piece = view->piece;

	if (piece == NULL)
	{
		piece = view->piece = MemoryContextAlloc(view->context, sizeof(Piece));
		memset(piece->pages, 0, sizeof(piece->pages));
		piece->wide_context = NULL;
	}
	piece->nrows = 0;
	view->nended = 0;
	for (uint32 i = 0; i < view->piece_starts[pieceno + 1] - first; i++)
	{
		/* Kernels may read a little past a value. */
		if (piece->pages[i] == NULL)
			piece->pages[i] = MemoryContextAlloc(view->context, BLCKSZ + CS_WINDOW_SLACK_NBYTES);
		add_log_page(view, log_page(view, first + i), (CsLogPage *) piece->pages[i]);
	}
	*rows = piece->rows;
	*rowids = piece->rowids;
	return piece->nrows;
}

static void
expand_wide_rows(CsView *view)
{
	Piece *piece = view->piece;

	if (piece->wide_context != NULL)
		MemoryContextReset(piece->wide_context);
	for (int i = 0; i < piece->nrows; i++)
	{
		MemoryContext caller;

		if (!(piece->rows[i]->flags & CS_LOGROW_WIDE))
			continue;
		if (piece->wide_context == NULL)
			piece->wide_context = AllocSetContextCreate(view->context, "columnstore wide rows",
														ALLOCSET_DEFAULT_SIZES);
		caller = MemoryContextSwitchTo(piece->wide_context);
		piece->rows[i] = cs_log_expand(view->table->rel, piece->rows[i]);
		MemoryContextSwitchTo(caller);
	}
}

void
cs_view_read_log(CsView *view, uint32 pieceno, CsLogRows *result)
{
	const CsLogRow *const *rows;
	const CsRowId		  *rowids;
	Size				   cells_end = sizeof(CsLogRow);
	Size				   cell = 0;
	int					   index = 0;

	result->nrows = cs_view_log_rows(view, pieceno, &rows, &rowids);
	if (result->rowids != NULL)
		memcpy(result->rowids, rowids, result->nrows * sizeof(CsRowId));
	if (result->ncolumns > 0)
		expand_wide_rows(view);
	for (int column = 0; column < result->ncolumns; column++)
	{
		Datum  *values = result->values[column];
		CsMask *nulls = &result->nulls[column];

		for (; index < result->attnos[column]; index++)
			cell = cs_logrow_next_cell(TupleDescAttr(view->descriptor, index), &cells_end);
		cs_mask_clear(nulls);
		for (int i = 0; i < result->nrows; i++)
		{
			bool isnull;

			values[i] = cs_logrow_value(rows[i], view->descriptor, index - 1, cell, &isnull);
			nulls->words[i / 64] |= (uint64) isnull << i % 64;
		}
	}
}
