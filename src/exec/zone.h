/*
 * zone.h
 *		A time zone's offsets over the times that a query meets.
 *
 * Times and offsets are in microseconds, as in a timestamptz.
 */
#ifndef CS_ZONE_H
#define CS_ZONE_H

#include "pgtime.h"

typedef struct CsZone
{
	pg_tz *tz;

	/* offsets[i] holds from starts[i] until starts[i + 1]. */
	int	   nspans;
	int64 *starts;
	int64 *offsets;

	/* The most of an hour, a quarter, a minute or a second that divides them all. */
	int64 alignment;
} CsZone;

/* Set the offset to add to a time for local time, and return when it next changes. */
extern int64 cs_zone_offset(pg_tz *tz, int64 time, int64 *offset);

/* The zone that AT TIME ZONE means by a name, or NULL if that is not simple. */
extern pg_tz *cs_zone_named(text *name);

/* Make a zone, at first zeroed, cover some times.  False if they span centuries. */
extern bool cs_zone_cover(CsZone *zone, pg_tz *tz, int64 min, int64 max, MemoryContext context);

/* The span of a time that is covered. */
extern int cs_zone_find(const CsZone *zone, int64 time);

#endif
