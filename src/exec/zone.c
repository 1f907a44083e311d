/*
 * zone.c
 *		List a time zone's changes of offset from PostgreSQL's own rules.
 */
#include "postgres.h"

#include "compat.h"
#include "exec/lanes.h"
#include "exec/zone.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#define UNIX_EPOCH_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)
#define USECS_PER_YEAR (366 * USECS_PER_DAY)
#define MAX_NSPANS 1024

int64
cs_zone_offset(pg_tz *tz, int64 time, int64 *offset)
{
	pg_time_t seconds = cs_floor_divide(time, USECS_PER_SEC) + UNIX_EPOCH_SECONDS;
	pg_time_t boundary;
	long	  before = 0;
	long	  after;
	int		  isdst;
	int found = pg_next_dst_boundary(&seconds, &before, &isdst, &boundary, &after, &isdst, tz);

	*offset = before * USECS_PER_SEC;
	if (found < 0)
		return time;
	return found == 0 ? PG_INT64_MAX : (boundary - UNIX_EPOCH_SECONDS) * USECS_PER_SEC;
}

/* Abbreviations come before zones' names, and some have had several meanings. */
pg_tz *
cs_zone_named(text *name)
{
	char   buffer[TZ_STRLEN_MAX + 1];
	int	   offset;
	pg_tz *tz;

	text_to_cstring_buffer(name, buffer, sizeof(buffer));
	switch (DecodeTimezoneAbbrev(0, downcase_truncate_identifier(buffer, strlen(buffer), false),
								 &offset, &tz))
	{
		case TZ:
		case DTZ:
			return pg_tzset_offset(-offset);
		case DYNTZ:
			return NULL;
		default:
			return pg_tzset(buffer);
	}
}

static void
align_to(CsZone *zone, int64 time)
{
	while (time % zone->alignment != 0)
		zone->alignment /= zone->alignment == USECS_PER_HOUR  ? 4 :
						   zone->alignment > USECS_PER_MINUTE ? 15 :
																60;
}

bool
cs_zone_cover(CsZone *zone, pg_tz *tz, int64 min, int64 max, MemoryContext context)
{
	if (tz == NULL || min < MIN_TIMESTAMP + 2 * USECS_PER_YEAR ||
		max > END_TIMESTAMP - 2 * USECS_PER_YEAR)
		return false;
	if (zone->tz == tz && zone->nspans > 0)
	{
		if (min >= zone->starts[0] && max < zone->starts[zone->nspans])
			return true;
		min = Min(min, zone->starts[0] + USECS_PER_YEAR);
		max = Max(max, Min(zone->starts[zone->nspans] - 1, zone->starts[zone->nspans - 1]));
	}
	if (zone->starts == NULL)
	{
		zone->starts = MemoryContextAlloc(context, (2 * MAX_NSPANS + 1) * sizeof(int64));
		zone->offsets = zone->starts + MAX_NSPANS + 1;
	}
	zone->tz = tz;
	zone->alignment = USECS_PER_HOUR;
	zone->starts[0] = min - USECS_PER_YEAR;
	for (zone->nspans = 0; zone->starts[zone->nspans] <= max + USECS_PER_YEAR; zone->nspans++)
	{
		int i = zone->nspans;

		if (i == MAX_NSPANS || (zone->starts[i + 1] = cs_zone_offset(
									tz, zone->starts[i], &zone->offsets[i])) <= zone->starts[i])
		{
			zone->nspans = 0;
			return false;
		}
		align_to(zone, zone->offsets[i]);
		if (i > 0)
			align_to(zone, zone->starts[i]);
	}
	return true;
}

int
cs_zone_find(const CsZone *zone, int64 time)
{
	int first = 0;

	for (int count = zone->nspans; count > 1; count -= count / 2)
		first += zone->starts[first + count / 2] <= time ? count / 2 : 0;
	return first;
}
