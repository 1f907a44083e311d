/*
 * scan.h
 *		The node that reads a columnstore table.
 */
#ifndef CS_SCAN_H
#define CS_SCAN_H

#include "exec/node/node.h"
#include "storage/view.h"

/* In custom_exprs: all that the query does with some jsonb columns, as cs_plain_use_of() takes it. */
#define CS_SCAN_USES (CS_EXPRS_TOP_COUNTS + 1)

/* Some rows of a scan, of which the reader may ask for summaries. */
typedef bool (*CsFooterReader)(void *argument, CsNode *scan, uint32 nrows);

/* That of an expression over the scan's output, or NULL.  It lasts until the next call. */
extern const CsSummary *cs_scan_summary(CsNode *node, Expr *expr);

/*
 * If the node is a scan, offer the reader each tablet whose rows are all visible
 * and all pass, or whose inverted indexes count those that do.  A tablet that it
 * accepts is not scanned.
 */
extern void cs_scan_offer_footers(CsNode *node, CsFooterReader reader, void *argument);

typedef enum CsOffer
{
	CS_OFFER_ESTIMATE, /* nothing is being read yet */
	CS_OFFER_TAKE,	   /* made once for each tablet, to one participant */
	CS_OFFER_REPEAT	   /* the answer must be that of CS_OFFER_TAKE */
} CsOffer;

/* nvectors is how many of the tablet's vectors would be read. */
typedef bool (*CsTabletTaker)(void *argument, CsView *view, int tabletno, uint32 nvectors,
							  CsOffer offer);

/*
 * If the node is a scan, offer the taker each tablet that pruning leaves.  One that it
 * accepts is not scanned.  A parallel scan then pauses, by returning NULL.
 */
extern void cs_scan_offer_tablets(CsNode *node, CsTabletTaker taker, void *argument);

#endif
