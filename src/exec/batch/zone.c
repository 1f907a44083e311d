/*
 * zone.c
 *		List a time zone's changes of offset from PostgreSQL's own rules, and
 *		apply them to vectors.
 *
 * Local time is a step function of the instant.  So is the way back: PostgreSQL
 * reads a local time by the new offset from the moment that the clocks show
 * just after the change, whether they were put forward or back.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/batch/zone.h"
#include "parser/scansup.h"
#include "shims.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#define UNIX_EPOCH_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)
#define USECS_PER_YEAR (366 * USECS_PER_DAY)
#define MAX_NSPANS 1024

/* A period is a day and a half.  Changes are ordinary if they are further apart, and small. */
#define PERIOD_NBITS 37
#define MIN_SPAN (4 * USECS_PER_DAY)
#define MAX_STEP (3 * USECS_PER_HOUR)
#define MAX_NPERIODS 100000

/* Up to this many changes are each applied to a whole vector. */
#define MAX_NPASSES 6

int64
cs_zone_offset(pg_tz *tz, int64 time, int64 *offset)
{
	pg_time_t seconds = cs_floor_divide(time, USECS_PER_SEC) + UNIX_EPOCH_SECONDS;
	pg_time_t boundary;
	long	  before = 0;
	long	  after;
	int		  isdst;
	int found = pg_next_dst_boundary(&seconds, &before, &isdst, &boundary, &after, &isdst, tz);

	/* Asked at the last change in its table, PostgreSQL overlooks that the rules repeat. */
	if (found == 0)
	{
		seconds++;
		found = pg_next_dst_boundary(&seconds, &before, &isdst, &boundary, &after, &isdst, tz);
	}
	*offset = before * USECS_PER_SEC;
	if (found < 0)
		return time;
	return found == 0 ? PG_INT64_MAX : (boundary - UNIX_EPOCH_SECONDS) * USECS_PER_SEC;
}

/* Abbreviations come before zones' names, and some have had several meanings. */
pg_tz *
cs_zone_named(text *name)
{
	char			   buffer[TZ_STRLEN_MAX + 1];
	int				   type;
	int				   offset;
	pg_tz			  *tz;
	DateTimeErrorExtra extra;
	char			  *lower;
	int				   status;

	text_to_cstring_buffer(name, buffer, sizeof(buffer));
	lower = downcase_truncate_identifier(buffer, strlen(buffer), false);
	status = DecodeTimezoneAbbrev(0, lower, &type, &offset, &tz, &extra);
	pfree(lower);
	if (status != 0)
		return NULL;
	switch (type)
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

static bool
cover(CsZone *zone, pg_tz *tz, int64 min, int64 max)
{
	if (tz == NULL || min < MIN_TIMESTAMP + 2 * USECS_PER_YEAR ||
		max > END_TIMESTAMP - 2 * USECS_PER_YEAR)
		return false;
	if (zone->tz == tz && zone->nspans > 0)
	{
		if (min >= zone->starts[0] && max < zone->starts[zone->nspans])
			return true;

		/* Keep what is covered, unless that leaves no room for two changes a year. */
		if (Max(max, zone->starts[zone->nspans - 1]) / USECS_PER_YEAR -
				Min(min, zone->starts[0]) / USECS_PER_YEAR <
			MAX_NSPANS / 3)
		{
			min = Min(min, zone->starts[0] + USECS_PER_YEAR);
			max = Max(max, zone->starts[zone->nspans - 1]);
		}
	}
	if (zone->starts == NULL)
	{
		zone->starts = MemoryContextAlloc(zone->context, (2 * MAX_NSPANS + 1) * sizeof(int64));
		zone->offsets = zone->starts + MAX_NSPANS + 1;
	}
	if (zone->spans_by_period != NULL)
		pfree(zone->spans_by_period);
	zone->spans_by_period = NULL;
	zone->tz = tz;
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
	}
	return true;
}

/* The span of a time that is covered. */
static int
find_span(const CsZone *zone, int64 time)
{
	int first = 0;

	for (int count = zone->nspans; count > 1; count -= count / 2)
		first += zone->starts[first + count / 2] <= time ? count / 2 : 0;
	return first;
}

static bool
changes_are_ordinary(const CsZone *zone, int first, int last)
{
	for (int i = first; i <= last; i++)
	{
		if (llabs(zone->offsets[i]) > USECS_PER_DAY - MAX_STEP)
			return false;
		if (i > first && (llabs(zone->offsets[i] - zone->offsets[i - 1]) > MAX_STEP ||
						  (i < last && zone->starts[i + 1] - zone->starts[i] < MIN_SPAN)))
			return false;
	}
	return true;
}

CS_KERNEL(void, add_from, (int64 *out, const int64 *sums, const int64 *times, int nrows, int64 start, int64 before, int64 after), (out, sums, times, nrows, start, before, after))
{
	for (int i = 0; i < nrows; i++)
		out[i] = sums[i] + (times[i] >= start ? after : before);
}

/*
 * Convert times that lie in many spans.  An ordinary change is more than a period
 * and two days from the next, so a day before a time leaves one change to test.
 */
static bool
convert_by_period(CsZone *zone, const int64 *times, int nrows, bool to_local, int64 *out)
{
	const int64 *starts = zone->starts;
	const int64 *offsets = zone->offsets;
	uint64 last_period = ((uint64) (starts[zone->nspans - 1] - starts[0]) >> PERIOD_NBITS) + 1;
	int	   last_span = zone->nspans - 1;

	if (last_period >= MAX_NPERIODS)
		return false;
	if (zone->spans_by_period == NULL)
	{
		zone->spans_by_period =
			MemoryContextAlloc(zone->context, (last_period + 1) * sizeof(uint16));
		for (uint64 period = 0; period <= last_period; period++)
			zone->spans_by_period[period] =
				Min(find_span(zone, starts[0] + (period << PERIOD_NBITS)) + 1, last_span);
	}
	for (int i = 0; i < nrows; i++)
	{
		uint64 period = (uint64) (times[i] - USECS_PER_DAY - starts[0]) >> PERIOD_NBITS;
		int	   next = zone->spans_by_period[Min(period, last_period)];

		out[i] = to_local ? times[i] + offsets[next - (times[i] < starts[next])] :
							times[i] - offsets[next - (times[i] - offsets[next] < starts[next])];
	}
	return true;
}

static bool
convert(CsZone *zone, pg_tz *tz, CsScratch *scratch, int nrows, CsVector *times, bool to_local)
{
	const int64 *lanes = CS_LANES(times);
	int64		*out = cs_scratch_lanes(scratch, nrows);
	int64		 sign = to_local ? 1 : -1;
	int64		 least = PG_INT64_MAX;
	int64		 greatest = PG_INT64_MIN;
	int			 first;
	int			 last;

	if (!IS_VALID_TIMESTAMP(times->min) || !IS_VALID_TIMESTAMP(times->max) ||
		!cover(zone, tz, times->min - MIN_SPAN, times->max + MIN_SPAN))
		return false;
	first = find_span(zone, times->min - MIN_SPAN);
	last = find_span(zone, times->max + MIN_SPAN);
	if (!changes_are_ordinary(zone, first, last))
		return false;
	if (last - first <= MAX_NPASSES || !convert_by_period(zone, lanes, nrows, to_local, out))
	{
		int64 base = sign * zone->offsets[first];

		for (int i = Min(first + 1, last); i <= last; i++, base = 0)
			add_from(out, i <= first + 1 ? lanes : out, lanes, nrows,
					 zone->starts[i] + (to_local ? 0 : zone->offsets[i]), base,
					 base + sign * (zone->offsets[i] - zone->offsets[Max(i - 1, first)]));
	}
	for (int i = first; i <= last; i++)
	{
		least = Min(least, sign * zone->offsets[i]);
		greatest = Max(greatest, sign * zone->offsets[i]);
	}
	times->values = (Datum *) out;
	times->min += least;
	times->max += greatest;
	return true;
}

bool
cs_zone_is_steady(CsZone *zone, pg_tz *tz, int64 min, int64 max, int64 *offset)
{
	int span;

	if (!cover(zone, tz, min, max))
		return false;
	span = find_span(zone, min);
	*offset = zone->offsets[span];
	return max < zone->starts[span + 1];
}

bool
cs_zone_to_local(CsZone *zone, pg_tz *tz, CsScratch *scratch, int nrows, CsVector *times)
{
	return convert(zone, tz, scratch, nrows, times, true);
}

bool
cs_zone_from_local(CsZone *zone, pg_tz *tz, CsScratch *scratch, int nrows, CsVector *times)
{
	return convert(zone, tz, scratch, nrows, times, false);
}
