/*
 * view_state.h
 *		What the files of a view share.
 */
#ifndef CS_VIEW_STATE_H
#define CS_VIEW_STATE_H

#include "storage/view.h"
#include "storage/viewer.h"

typedef struct CsVersion
{
	CsMeta meta;
	uint32 tail_nrows;
} CsVersion;

typedef struct CsViewedTablet
{
	const CsEntry *entry;
	CsOpenTablet  *open; /* pinned, or NULL */
} CsViewedTablet;

struct CsView
{
	CsTable				 *table;
	TupleDesc			  descriptor;
	MemoryContext		  context;
	MemoryContextCallback on_reset;
	CsVersion			  version;
	CsViewer			  viewer;
	uint32				  nended;
	CsMarkSet			 *marks; /* the page that was read last */

	const CsEntry  *entries;
	const CsEntry  *entries_end;
	int				ntablets;
	CsViewedTablet *tablets;

	/* view_tablets.c */
	int				judged; /* the tablet that match and visible describe, or -1 */
	CsMatch			match;
	CsMask		   *visible;
	uint32			max_nvectors;
	CsCursor	   *cursors[CS_NHIDDEN_CHUNKS];
	struct CsEnded *ended;	/* by tablet */
	int				probed; /* the tablet in which nprobes rows were judged singly */
	uint32			nprobes;

	/* view_log.c */
	const CsLogEntry *closed_pages;
	uint32			  npages; /* with the open one */
	uint32			  npieces;
	uint32			 *piece_starts;
	struct CsPiece	 *piece;
	int				  npicked; /* the rows of the piece after the last */
	CsRowId			 *picked;

	/* view_seek.c */
	int		 nranges;
	int		 max_nranges;
	CsRange *ranges;
};

/* view.c: the page of marks that covers an id, or NULL if the table has none. */
extern const CsMarkSet *cs_view_read_marks(CsView *view, CsRowId rowid);

/* Does the snapshot see an ending of this row? */
extern bool cs_view_probe_marks(CsView *view, CsRowId rowid);

/* view_log.c */
extern void		  cs_view_cut_log(CsView *view);
extern CsLogEntry cs_view_log_page(const CsView *view, uint32 pageno);

/* The last page that starts at or before an id, or the first. */
extern uint32 cs_view_find_log_page(const CsView *view, CsRowId rowid);

/* logindex.c: the log's rows that may pass a filter, by ascending id.  False if unknown or too many. */
extern bool cs_view_pick_log_rows(CsView *view, const CsKeyFilter *filter);

#endif
