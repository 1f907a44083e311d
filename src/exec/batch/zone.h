/*
 * zone.h
 *		A time zone's offsets over the times that a query meets.
 *
 * Times and offsets are in microseconds, as in a timestamptz.
 */
#ifndef CS_ZONE_H
#define CS_ZONE_H

#include "exec/batch/batch.h"
#include "pgtime.h"

typedef struct CsZone
{
	MemoryContext context;
	pg_tz		 *tz;

	/* offsets[i] holds from starts[i] until starts[i + 1]. */
	int	   nspans;
	int64 *starts;
	int64 *offsets;

	/* The span in which each period of about a day begins, or NULL until needed. */
	uint16 *spans_by_period;
} CsZone;

/* Set the offset to add to a time for local time, and return when it next changes. */
extern int64 cs_zone_offset(pg_tz *tz, int64 time, int64 *offset);

/* The zone that AT TIME ZONE means by a name, or NULL if that is not simple. */
extern pg_tz *cs_zone_named(text *name);

/* Does one offset hold between two instants?  A zone is at first zeroed but for its context. */
extern bool cs_zone_is_steady(CsZone *zone, pg_tz *tz, int64 min, int64 max, int64 *offset);

/*
 * Turn a vector with bounds from instants into local times, or back.  False if
 * the times span centuries, or if near them the clocks were changed by many hours
 * or twice within days.
 */
extern bool cs_zone_to_local(CsZone *zone, pg_tz *tz, CsScratch *scratch, int nrows,
							 CsVector *times);
extern bool cs_zone_from_local(CsZone *zone, pg_tz *tz, CsScratch *scratch, int nrows,
							   CsVector *times);

#endif
