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

#include "storage/rowid.h"
#include "tablet/reader.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

/* A tablet's hidden chunks come first, then one for each attribute. */
#define CS_CHUNK_ROWID 0
#define CS_CHUNK_XID 1
#define CS_CHUNK_CID 2
#define CS_NHIDDEN_CHUNKS 3

/* A tablet that has fewer chunks than this is older than the column. */
#define CS_CHUNK_OF_ATTNO(attno) ((attno) - 1 + CS_NHIDDEN_CHUNKS)

typedef struct CsView CsView;

/* Some visible rows of the log. */
typedef struct CsLogRows
{
	/* Set by the caller: the columns wanted, and CS_VECTOR_NROWS places for each. */
	int			ncolumns;
	const AttrNumber *attnos;	/* ascending */
	Datum	  **values;			/* filled as CS_FORM_DATUM, with missing values */
	CsMask	   *nulls;			/* one for each column */
	CsRowId    *rowids;			/* or NULL */

	int			nrows;
} CsLogRows;

/* How values of a type, or of a domain over it, are stored. */
extern CsType cs_type_of(Oid typid);

/*
 * Rows that this backend has buffered are flushed first.  The view lives in
 * the current memory context, and decodes the log by descriptor.
 */
extern CsView *cs_view_open(Relation rel, TupleDesc descriptor, Snapshot snapshot);
extern void cs_view_close(CsView *view);

/* Let parallel workers open the same view, with the same numbering. */
extern Size cs_view_shared_nbytes(const CsView *view);
extern void cs_view_share(const CsView *view, void *shared);
extern CsView *cs_view_attach(Relation rel, TupleDesc descriptor, Snapshot snapshot, const void *shared);

extern int	cs_view_ntablets(const CsView *view);

/* A tablet, from the backend's cache if possible, and its bytes.  Both last until the view is closed. */
extern CsTablet *cs_view_tablet(CsView *view, int tabletno, CsSource **source);

/*
 * Which rows of a tablet the snapshot sees.  For CS_MATCH_MAYBE, *visible is
 * set to one mask for each vector, valid until this is called for another
 * tablet.  Ask before decoding: an invisible tablet may have other columns.
 */
extern CsMatch cs_view_visible_rows(CsView *view, int tabletno, const CsMask **visible);

/* The log is read in pieces of at most CS_VECTOR_NROWS rows. */
extern uint32 cs_view_nlog_pieces(const CsView *view);

/* The values last until the next call.  A piece may have no visible row. */
extern void cs_view_read_log(CsView *view, uint32 pieceno, CsLogRows *rows);

#endif
