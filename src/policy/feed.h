/*
 * feed.h
 *		Choose the rows that compact_query is given.
 *
 * Of the rows that are old enough, those are fresh that the last run did not deal
 * with.  The query gets these, and those of its own rows that they may change.
 */
#ifndef CS_POLICY_FEED_H
#define CS_POLICY_FEED_H

#include "policy/query.h"
#include "policy/rows.h"
#include "utils/hsearch.h"

typedef struct CsFeed
{
	CsPolicyRun *run;
	CsCutoff	 eligible; /* all rows, if it has no column */
	CsQueryShape shape;
	uint64		 hash; /* for the watermark */
	CsWatermark	 watermark;

	/* For CS_REACH_BUCKET: the times that the query gives to the fresh rows. */
	CsCutoff bucket_column;
	HTAB	*buckets; /* or NULL if there are too many to list */
	int64	 min_bucket;
	int64	 max_bucket;
	bool	 has_null_bucket;
} CsFeed;

/* False if no row is fresh. */
extern bool cs_feed_prepare(CsFeed *feed, CsPolicyRun *run);

/* Then: a scan, and the way to its next row for the query. */
extern CsRows *cs_feed_open(CsFeed *feed);
extern bool	   cs_feed_next(CsFeed *feed, CsRows *rows);

#endif
