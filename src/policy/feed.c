/*
 * feed.c
 *		Find the fresh rows by their inserters and times, and the buckets that they fall in.
 *
 * The watermark only saves work.  Without it the query is given all its rows
 * again, and returns them as they are.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "policy/feed.h"
#include "utils/rel.h"

#define MAX_NBUCKETS 100000

static bool
may_be_eligible(const CsFeed *feed, CsTable *table, const CsEntry *entry)
{
	return feed->eligible.attno == 0 || cs_tablet_may_be_old(table, entry, &feed->eligible);
}

static bool
may_be_fresh(void *argument, CsTable *table, const CsEntry *entry)
{
	const CsFeed *feed = argument;
	CsTimeSpan	  span;

	if (!may_be_eligible(feed, table, entry))
		return false;
	if (cs_watermark_misses(&feed->watermark, entry->min_xid, entry->max_xid))
		return true;
	if (feed->eligible.attno == 0)
		return false;
	span = cs_age_span(table, entry, &feed->eligible);
	return !span.is_known || span.max >= feed->watermark.time;
}

static bool
is_eligible(const CsFeed *feed, CsRows *rows)
{
	return feed->eligible.attno == 0 || cs_rows_is_old(rows, &feed->eligible);
}

static bool
is_fresh(const CsFeed *feed, CsRows *rows)
{
	uint64	 xid = cs_rows_xid(rows);
	CsCutoff then = {feed->eligible.attno, feed->eligible.typid, feed->watermark.time};

	return cs_watermark_misses(&feed->watermark, xid, xid) ||
		   (then.attno != 0 && !cs_rows_is_old(rows, &then));
}

static bool
next_fresh(const CsFeed *feed, CsRows *rows)
{
	while (cs_rows_next(rows))
		if (is_eligible(feed, rows) && is_fresh(feed, rows))
			return true;
	return false;
}

static void
add_bucket(CsFeed *feed, int64 bucket)
{
	feed->min_bucket = Min(feed->min_bucket, bucket);
	feed->max_bucket = Max(feed->max_bucket, bucket);
	if (feed->buckets != NULL && hash_get_num_entries(feed->buckets) == MAX_NBUCKETS)
		feed->buckets = NULL;
	if (feed->buckets != NULL)
		hash_search(feed->buckets, &bucket, HASH_ENTER, NULL);
}

/* From the fresh row that the scan is at, on. */
static void
list_buckets(CsFeed *feed, CsRows *rows)
{
	Relation		rel = feed->run->rel;
	AttrNumber		attno = feed->shape.attno;
	CsCaller		caller = cs_age_enter_zone(rel, feed->run->definition->owner);
	ExprState	   *bucket = ExecInitExpr(expression_planner(feed->shape.bucket), NULL);
	ExprContext	   *context = CreateStandaloneExprContext();
	TupleTableSlot *row = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsVirtual);

	feed->bucket_column = cs_age_of_column(rel, attno);
	feed->buckets = hash_create("columnstore buckets", 64,
								&(HASHCTL){.keysize = sizeof(int64),
										   .entrysize = sizeof(int64),
										   .hcxt = CurrentMemoryContext},
								HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	context->ecxt_scantuple = ExecStoreAllNullTuple(row);
	do
	{
		bool  isnull;
		Datum value;

		row->tts_values[attno - 1] = cs_rows_value(rows, attno, &row->tts_isnull[attno - 1]);
		ResetExprContext(context);
		value = ExecEvalExprSwitchContext(bucket, context, &isnull);
		feed->has_null_bucket |= isnull;
		if (!isnull)
			add_bucket(feed, cs_age_time(&feed->bucket_column, value));
	} while (next_fresh(feed, rows));
	ExecDropSingleTupleTableSlot(row);
	FreeExprContext(context, true);
	cs_owner_leave(caller);
}

bool
cs_feed_prepare(CsFeed *feed, CsPolicyRun *run)
{
	const CsDefinition *zone = cs_definition_of(run->rel, CS_TEXT_TIME_ZONE);
	CsRows			   *rows;
	bool				found;

	*feed = (CsFeed){.run = run,
					 .eligible = cs_age_cutoff(run->rel, CS_TEXT_COMPACT_AFTER, run->now),
					 .shape = cs_query_shape(run->rel, run->definition->query),
					 .min_bucket = PG_INT64_MAX,
					 .max_bucket = PG_INT64_MIN};
	feed->hash = run->definition->hash + feed->eligible.attno +
				 ((uint64) feed->eligible.typid << 16) + (zone != NULL ? zone->hash : 0);
	if (!feed->shape.may_read_clock)
		feed->watermark = cs_run_watermark(run, run->rel, feed->hash);
	rows = cs_rows_open(run, run->rel, may_be_fresh, feed);
	found = next_fresh(feed, rows);
	if (found && feed->shape.reach == CS_REACH_BUCKET)
		list_buckets(feed, rows);
	cs_rows_close(rows);
	return found;
}

static bool
may_be_fed(void *argument, CsTable *table, const CsEntry *entry)
{
	const CsFeed *feed = argument;
	CsTimeSpan	  span;

	if (may_be_fresh(argument, table, entry))
		return true;
	if (feed->shape.reach == CS_REACH_NONE || !may_be_eligible(feed, table, entry))
		return false;
	if (feed->shape.reach == CS_REACH_ALL)
		return true;
	span = cs_age_span(table, entry, &feed->bucket_column);
	return !span.is_known || (span.has_nulls && feed->has_null_bucket) ||
		   (span.has_times && span.min <= feed->max_bucket && span.max >= feed->min_bucket);
}

static bool
is_reached(const CsFeed *feed, CsRows *rows)
{
	bool  isnull;
	int64 time;

	if (feed->shape.reach != CS_REACH_BUCKET)
		return feed->shape.reach == CS_REACH_ALL;
	time = cs_age_time(&feed->bucket_column, cs_rows_value(rows, feed->shape.attno, &isnull));
	if (isnull)
		return feed->has_null_bucket;
	return time >= feed->min_bucket && time <= feed->max_bucket &&
		   (feed->buckets == NULL || hash_search(feed->buckets, &time, HASH_FIND, NULL) != NULL);
}

CsRows *
cs_feed_open(CsFeed *feed)
{
	return cs_rows_open(feed->run, feed->run->rel, may_be_fed, feed);
}

bool
cs_feed_next(CsFeed *feed, CsRows *rows)
{
	while (cs_rows_next(rows))
		if (is_eligible(feed, rows) && (is_fresh(feed, rows) || is_reached(feed, rows)))
			return true;
	return false;
}
