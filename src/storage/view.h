/*
 * view.h
 *		A table as one snapshot sees it: one version of the directory, and the
 *		log up to where it ended when the view was opened.
 *
 * Every scan reads through a view.  It takes the predicate lock and reports
 * serialization conflicts, so its callers need not.  The caller holds a lock
 * on the table and keeps the snapshot registered.  A view holds no buffer pin
 * or lock between calls, and may be read any number of times, in any order.
 */
#ifndef CS_VIEW_H
#define CS_VIEW_H

#include "storage/log.h"
#include "storage/tablets.h"
#include "storage/type.h"
#include "utils/snapshot.h"

typedef struct CsView CsView;

/* Some visible rows of the log. */
typedef struct CsLogRows
{
	/* Set by the caller: the columns wanted, and CS_VECTOR_NROWS places for each. */
	int				  ncolumns;
	const AttrNumber *attnos; /* ascending */
	Datum			**values; /* filled as CS_FORM_DATUM, with missing values */
	CsMask			 *nulls;  /* one for each column */
	CsRowId			 *rowids; /* or NULL */

	int nrows;
} CsLogRows;

/*
 * Rows that this backend has buffered are flushed first.  The view lives in
 * the current memory context, and decodes the log by descriptor.
 */
extern CsView *cs_view_open(Relation rel, TupleDesc descriptor, Snapshot snapshot);
extern void	   cs_view_close(CsView *view);

/* For compaction: close the log's open page, and view the closed ones alone. */
extern CsView *cs_view_open_sealed(Relation rel, Snapshot snapshot);

/* See CsViewer. */
extern uint64 cs_view_latest_removable(const CsView *view);

/* Let parallel workers open the same view, with the same numbering. */
extern Size	   cs_view_shared_nbytes(void);
extern void	   cs_view_share(const CsView *view, void *shared);
extern CsView *cs_view_attach(Relation rel, TupleDesc descriptor, Snapshot snapshot,
							  const void *shared);

extern CsTable		 *cs_view_table(const CsView *view);
extern int			  cs_view_ntablets(const CsView *view);
extern const CsEntry *cs_view_entry(const CsView *view, int tabletno);

/* The tablet after the last of this one's sorted run, or after this one if it is in none. */
extern int cs_view_end_of_run(const CsView *view, int tabletno);

/* A tablet, from the backend's cache if possible, and its bytes.  Both last until the view is closed. */
extern CsTablet *cs_view_tablet(CsView *view, int tabletno, CsSource **source);

/*
 * Which rows of a tablet the snapshot sees.  For CS_MATCH_MAYBE, *visible is
 * set to one mask for each vector, valid until this is called for another
 * tablet.  Ask before decoding: an invisible tablet may have other columns.
 */
extern CsMatch cs_view_visible_rows(CsView *view, int tabletno, const CsMask **visible);

/*
 * The same for a caller that wants few rows, perhaps.  The first tells whether a
 * tablet may be decoded.  The second clears from *rows those of a vector that
 * are not seen; nvectors is how many vectors of the tablet will be asked about.
 */
extern bool cs_view_may_see(CsView *view, int tabletno);
extern void cs_view_keep_visible(CsView *view, int tabletno, uint32 vectorno, uint32 nvectors,
								 CsMask *rows);

/* What a query demands of one column.  Values are as those of a CsPredicate. */
typedef struct CsKeyFilter
{
	AttrNumber	 attno;
	CsType		 type;
	int			 nvalues; /* if there are any, it equals one of them */
	const Datum *values;
	const Datum *lower; /* inclusive, or NULL */
	const Datum *upper;
} CsKeyFilter;

/* Some vectors of a part.  The parts are the tablets, and then the pieces of the log. */
typedef struct CsRange
{
	int part;
	int first_vector;
	int end_vector;
} CsRange;

/*
 * List, in order, where rows that pass all filters may be.  Sorted runs are
 * searched, and if pick is set the log too: its matches then make one more
 * piece, after the last.  The result lasts until the next call.
 */
extern int cs_view_seek(CsView *view, const CsKeyFilter *filters, int nfilters, bool pick,
						CsRange **ranges);

/* The log is read in pieces of at most CS_VECTOR_NROWS rows. */
extern uint32 cs_view_nlog_pieces(const CsView *view);

/* The values last until the next call.  A piece may have no visible row. */
extern void cs_view_read_log(CsView *view, uint32 pieceno, CsLogRows *result);

/* The same rows as they are stored, with wide ones not expanded.  Returns their number. */
extern int cs_view_log_rows(CsView *view, uint32 pieceno, const CsLogRow *const **rows,
							const CsRowId **rowids);

/* The pages of a piece of a sealed view.  Returns their number. */
extern uint32 cs_view_log_pages(const CsView *view, uint32 pieceno, const CsLogEntry **pages);

/* The number of rows in a piece, visible or not. */
extern uint32 cs_view_log_piece_nrows(const CsView *view, uint32 pieceno);

/* How many rows of the tablet or piece judged last were seen to be deleted or aborted. */
extern uint32 cs_view_nended(const CsView *view);

#endif
