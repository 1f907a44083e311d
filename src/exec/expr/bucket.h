/*
 * bucket.h
 *		Keys that truncate a time, and what else can be told from them.
 *
 * A stored bucket of a timestamptz is one of UTC.
 */
#ifndef CS_BUCKET_H
#define CS_BUCKET_H

#include "datatype/timestamp.h"
#include "nodes/primnodes.h"
#include "tablet/reader.h"

typedef enum CsGrain
{
	CS_GRAIN_NONE,
	CS_GRAIN_SECOND,
	CS_GRAIN_MINUTE,
	CS_GRAIN_HOUR,
	CS_GRAIN_DAY,
	CS_GRAIN_WEEK,
	CS_GRAIN_MONTH,
	CS_GRAIN_QUARTER,
	CS_GRAIN_YEAR
} CsGrain;

typedef struct CsBucket
{
	CsGrain grain;
	Expr   *time;
	bool	is_zoned; /* is that a timestamptz? */
} CsBucket;

/* The grain is CS_GRAIN_NONE unless the expression is date_trunc() of a time, or its date. */
extern CsBucket cs_bucket_of(Node *expr);

/* For a field of a time, such as its hour, the grain at which that changes. */
extern CsGrain cs_bucket_of_field(Node *expr);

/* Is an expression a function of the bucket's time that is the same throughout each bucket? */
extern bool cs_bucket_determines(const CsBucket *bucket, Node *expr);

/*
 * Something with fewer values that can take the place of a column of times in some
 * expressions, and raises no error.  The column itself, if they use more than its buckets.
 */
extern Expr *cs_bucket_stand_in(Var *time, Node *uses);

/* The time at which a bucket starts, from its key. */
extern Expr *cs_bucket_start(const CsBucket *bucket, Expr *key);

/* Is each of the buckets that a chunk may hold also one in the session's time zone? */
extern bool cs_buckets_are_local(CsGrain grain, const CsSummary *keys);

/* May a chunk hold a bucket with times both before and from this one? */
extern bool cs_buckets_straddle(CsGrain grain, const CsSummary *keys, Timestamp time);

#endif
