/*
 * view_log.c
 *		Read the rows of the log that a snapshot sees.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/view_state.h"
#include "storage/xact.h"

#define PIECE_NPAGES 32

/* The piece that was read last. */
typedef struct CsPiece
{
	int				 nrows;
	int				 capacity;
	const CsLogRow **rows;
	CsRowId			*rowids;
	char			*pages[PIECE_NPAGES];
	int				 ncopies; /* rows that were allocated singly: picked or expanded ones */
	CsLogRow	   **copies;
} CsPiece;

CsLogEntry
cs_view_log_page(const CsView *view, uint32 pageno)
{
	CsLogEntry tail = cs_log_tail_entry(&view->version.meta);

	tail.nrows = view->version.tail_nrows;
	return pageno < view->version.meta.lists[CS_LIST_LOG].nitems ? view->closed_pages[pageno] :
																   tail;
}

/* A page with wide rows ends its piece, which bounds the memory for expanding them. */
void
cs_view_cut_log(CsView *view)
{
	uint32 nrows = 0;
	uint32 npages = PIECE_NPAGES;

	view->npages = view->version.meta.lists[CS_LIST_LOG].nitems + (view->version.tail_nrows > 0);
	view->piece_starts = palloc((view->npages + 1) * sizeof(uint32));
	for (uint32 pageno = 0; pageno < view->npages; pageno++)
	{
		CsLogEntry page = cs_view_log_page(view, pageno);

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

uint32
cs_view_find_log_page(const CsView *view, CsRowId rowid)
{
	uint32 pageno = 0;

	for (uint32 count = view->npages; count > 1; count -= count / 2)
		pageno += cs_view_log_page(view, pageno + count / 2).first_rowid <= rowid ? count / 2 : 0;
	return pageno;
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
		nrows += cs_view_log_page(view, i).nrows;
	return nrows;
}

static CsSight
judge_insertion(CsView *view, const CsLogRow *row)
{
	if (row->flags & CS_LOGROW_KILLED)
		return CS_UNDONE;
	return cs_viewer_judge_insertion(&view->viewer, (CsOrigin){cs_xact_widen(row->xid), row->cid});
}

static void
add_log_page(CsView *view, CsLogEntry entry, CsLogPage *page)
{
	CsPiece			*piece = view->piece;
	CsRowId			 end = entry.first_rowid + entry.nrows;
	const CsMarkSet *set;
	CsMask			 visible;

	cs_log_copy_page(view->table->rel, &entry, page);
	cs_mask_clear(&visible);
	for (uint32 i = 0; i < entry.nrows; i++)
	{
		CsSight sight = judge_insertion(view, cs_log_page_row(page, i));

		if (sight == CS_SEEN)
			cs_mask_set(&visible, i);
		view->nended += sight == CS_UNDONE;
	}
	for (CsRowId rowid = entry.first_rowid;
		 rowid < end && (set = cs_view_read_marks(view, rowid)) != NULL; rowid = set->end_rowid)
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

static void
add_picked_row(CsView *view, CsRowId rowid)
{
	CsPiece	 *piece = view->piece;
	CsLogRow *row = cs_log_fetch_from(
		view->table->rel, cs_view_log_page(view, cs_view_find_log_page(view, rowid)), rowid);

	piece->copies[piece->ncopies++] = row;
	if (judge_insertion(view, row) == CS_SEEN && !cs_view_probe_marks(view, rowid))
	{
		piece->rows[piece->nrows] = row;
		piece->rowids[piece->nrows++] = rowid;
	}
}

static CsPiece *
begin_piece(CsView *view, int nrows)
{
	CsPiece *piece = view->piece;

	if (piece == NULL)
		piece = view->piece = palloc0(sizeof(CsPiece));
	while (piece->ncopies > 0)
		pfree(piece->copies[--piece->ncopies]);
	if (nrows > piece->capacity)
	{
		piece->capacity = (int) pg_nextpower2_32(nrows);
		piece->rows = palloc(piece->capacity * sizeof(CsLogRow *));
		piece->rowids = palloc(piece->capacity * sizeof(CsRowId));
		piece->copies = palloc(piece->capacity * 2 * sizeof(CsLogRow *));
	}
	piece->nrows = 0;
	view->nended = 0;
	return piece;
}

int
cs_view_log_rows(CsView *view, uint32 pieceno, const CsLogRow *const **rows, const CsRowId **rowids)
{
	MemoryContext caller = MemoryContextSwitchTo(view->context);
	bool		  is_picked = pieceno == view->npieces;
	uint32		  first = view->piece_starts[pieceno];
	CsPiece		 *piece =
		begin_piece(view, is_picked ? view->npicked : (int) cs_view_log_piece_nrows(view, pieceno));

	for (int i = 0; is_picked && i < view->npicked; i++)
		add_picked_row(view, view->picked[i]);
	for (uint32 i = 0; !is_picked && i < view->piece_starts[pieceno + 1] - first; i++)
	{
		/* Kernels may read a little past a value. */
		if (piece->pages[i] == NULL)
			piece->pages[i] = palloc(BLCKSZ + CS_WINDOW_SLACK_NBYTES);
		add_log_page(view, cs_view_log_page(view, first + i), (CsLogPage *) piece->pages[i]);
	}
	MemoryContextSwitchTo(caller);
	*rows = piece->rows;
	*rowids = piece->rowids;
	return piece->nrows;
}

static void
expand_wide_rows(CsView *view)
{
	MemoryContext caller = MemoryContextSwitchTo(view->context);
	CsPiece		 *piece = view->piece;

	for (int i = 0; i < piece->nrows; i++)
	{
		if (!(piece->rows[i]->flags & CS_LOGROW_WIDE))
			continue;
		piece->rows[i] = cs_log_expand(view->table->rel, piece->rows[i]);
		piece->copies[piece->ncopies++] = unconstify(CsLogRow *, piece->rows[i]);
	}
	MemoryContextSwitchTo(caller);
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
