/*
 * kernel_time.c
 *		date_trunc, date_bin, extract, casts and time zones.
 *
 * Units of fixed length are arithmetic.  For the calendar there is no code here:
 * the kernel names a granule, such as a day, within which the result cannot
 * change, and PostgreSQL's own function runs once for each granule.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/call.h"
#include "exec/lanes.h"
#include "exec/zone.h"
#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#define UNIX_EPOCH ((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

/* CsKernel.option: where the arguments are.  The time is the second, if there are two. */
#define UNIT_FIRST 1
#define ZONE_FIRST 2
#define ZONE_THIRD 4

typedef struct TimeState
{
	int	   unit; /* DTK_DAY and so on, or -1 */
	pg_tz *named_zone;
	CsZone zone;
} TimeState;

static int
decode_unit(text *name)
{
	char *lower = downcase_truncate_identifier(VARDATA(name), VARSIZE(name) - VARHDRSZ, false);
	int	  unit;
	int	  type = DecodeUnits(0, lower, &unit);

	if (type == UNKNOWN_FIELD)
		type = DecodeSpecial(0, lower, &unit);
	pfree(lower);
	return type == UNITS || (type == RESERV && unit == DTK_EPOCH) ? unit : -1;
}

/*
 * Returns NULL unless the times are finite and in a zone that is understood.
 * *alignment is a length within which local time and the value run in step.
 */
static TimeState *
prepare(CsCall *call, const CsVector *times, int64 *alignment)
{
	int		   option = call->kernel->option;
	bool	   stale;
	TimeState *state = cs_call_state(call, sizeof(TimeState), &stale);
	Datum	   name;

	if (stale)
	{
		state->unit = option & UNIT_FIRST ? -1 : DTK_DAY;
		state->named_zone = NULL;
		if (option & UNIT_FIRST && cs_call_constant(call, 0, &name))
			state->unit = decode_unit(DatumGetTextP(name));
		if (option & (ZONE_FIRST | ZONE_THIRD) &&
			cs_call_constant(call, option & ZONE_FIRST ? 0 : 2, &name))
			state->named_zone = cs_zone_named(DatumGetTextP(name));
	}
	if (!IS_VALID_TIMESTAMP(times->min) || !IS_VALID_TIMESTAMP(times->max) || state->unit < 0)
		return NULL;
	*alignment = USECS_PER_DAY;
	if (call->argtypes[call->nargs > 1] != TIMESTAMPTZOID)
		return state;
	if (!cs_zone_cover(&state->zone,
					   option & (ZONE_FIRST | ZONE_THIRD) ? state->named_zone : session_timezone,
					   times->min, times->max, call->compiler->context))
		return NULL;
	*alignment = state->zone.alignment;
	return state;
}

static CsVector
time_argument(CsCall *call, CsArguments *args)
{
	return cs_vector_bounded(args->vectors[call->nargs > 1], &args->rows, false);
}

/* The length of a unit; more than a day for those of the calendar, or 0. */
static int64
length_of(int unit)
{
	switch (unit)
	{
		case DTK_MILLISEC:
			return 1000;
		case DTK_SECOND:
			return USECS_PER_SEC;
		case DTK_MINUTE:
			return USECS_PER_MINUTE;
		case DTK_HOUR:
			return USECS_PER_HOUR;
		case DTK_DAY:
			return USECS_PER_DAY;
		case DTK_DOW:
		case DTK_ISODOW:
		case DTK_DOY:
		case DTK_WEEK:
		case DTK_MONTH:
		case DTK_QUARTER:
		case DTK_YEAR:
		case DTK_ISOYEAR:
		case DTK_DECADE:
		case DTK_CENTURY:
		case DTK_MILLENNIUM:
			return 2 * USECS_PER_DAY;
		default:
			return 0;
	}
}

static void
bucket(CsArguments *args, const CsVector *times, int64 origin, int64 length, int64 factor,
	   int64 offset, CsVector *result)
{
	result->values = (Datum *) cs_lanes_bucket(args->scratch, times, args->nrows, origin, length,
											   factor, offset);
	result->has_bounds = true;
	result->min = cs_floor_divide(times->min - origin, length) * factor + offset;
	result->max = cs_floor_divide(times->max - origin, length) * factor + offset;
}

/* date_trunc, and the cast to date. */
static bool
truncate_times(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector   times = time_argument(call, args);
	int64	   alignment;
	TimeState *state = prepare(call, &times, &alignment);
	int64	   length = state ? length_of(state->unit) : 0;

	if (length == 0 || length > alignment)
		return false;
	bucket(args, &times, 0, length, call->nargs == 1 ? 1 : length, 0, result);
	return true;
}

static int64
truncate_granule(CsCall *call, const CsVector *times, bool only_if_slow)
{
	int64	   alignment;
	TimeState *state =
		cs_expr_is_constant(call->args[call->nargs > 1]) ? NULL : prepare(call, times, &alignment);
	int64 length = state ? length_of(state->unit) : 0;

	if (length == 0 || (length <= alignment && only_if_slow))
		return 0;
	return Min(length, alignment);
}

static int64
extract_granule(CsCall *call, const CsVector *times, bool only_if_slow)
{
	int64 granule = truncate_granule(call, times, false);
	int	  unit = granule ? ((TimeState *) call->state)->unit : -1;

	if (unit == DTK_SECOND || unit == DTK_MILLISEC ||
		(unit == DTK_MINUTE && granule == USECS_PER_MINUTE && only_if_slow &&
		 (call->argtypes[1] != TIMESTAMPTZOID ||
		  ((TimeState *) call->state)->zone.alignment == USECS_PER_HOUR)))
		return 0;
	return granule;
}

static int64
every_date(CsCall *call, const CsVector *dates, bool only_if_slow)
{
	return 1;
}

/* extract and date_part, for the units that have too many granules. */
static bool
extract_field(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector	 times = time_argument(call, args);
	int64		 alignment;
	TimeState	*state = prepare(call, &times, &alignment);
	int64		*out = cs_scratch_lanes(args->scratch, args->nrows);
	const int64 *lanes = CS_LANES(&times);

	if (state == NULL ||
		alignment < (state->unit == DTK_MINUTE ? USECS_PER_HOUR : USECS_PER_MINUTE) ||
		times.max > PG_INT64_MAX + UNIX_EPOCH)
		return false;
	*result = (CsVector){.form = CS_FORM_DECIMAL,
						 .values = (Datum *) out,
						 .scale = state->unit == DTK_MINUTE ? 0 : 6};
	if (state->unit == DTK_EPOCH)
		for (int i = 0; i < args->nrows; i++)
			out[i] = lanes[i] - UNIX_EPOCH;
	else if (state->unit == DTK_MINUTE)
		for (int i = 0; i < args->nrows; i++)
			out[i] = ((uint64) lanes[i] - MIN_TIMESTAMP) / USECS_PER_MINUTE % MINS_PER_HOUR;
	else if (state->unit == DTK_SECOND && call->expr.type.kind == CS_KIND_NUMERIC)
		for (int i = 0; i < args->nrows; i++)
			out[i] = ((uint64) lanes[i] - MIN_TIMESTAMP) % USECS_PER_MINUTE;
	else
		return false;
	if (call->expr.type.kind == CS_KIND_NUMERIC)
		return true;
	for (int i = 0; i < args->nrows; i++)
		out[i] = cs_lane_from_double(out[i] / (result->scale == 0 ? 1.0 : 1000000.0));
	*result = (CsVector){.values = (Datum *) out};
	return true;
}

/* A constant interval without months, in microseconds. */
static bool
fixed_interval(CsCall *call, int argno, bool allow_days, int64 *length)
{
	Datum	  value;
	Interval *interval;
	int128	  wide;

	if (!cs_call_constant(call, argno, &value))
		return false;
	interval = DatumGetIntervalP(value);
	wide = (int128) interval->day * USECS_PER_DAY + interval->time;
	*length = wide;
	return interval->month == 0 && (allow_days || interval->day == 0) &&
		   (int64) interval->day * (interval->time < 0 ? -1 : interval->time > 0) >= 0 &&
		   wide > MIN_TIMESTAMP / 4 && wide < -MIN_TIMESTAMP / 4;
}

/* Far enough from both ends of time that a fixed interval cannot overflow. */
static bool
are_ordinary(int64 min, int64 max)
{
	return min > MIN_TIMESTAMP / 2 && max < END_TIMESTAMP / 2;
}

static bool
bin_times(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector times = time_argument(call, args);
	int64	 stride;
	Datum	 origin;

	if (!fixed_interval(call, 0, true, &stride) || stride <= 0 ||
		!cs_call_constant(call, 2, &origin) || !are_ordinary(times.min, times.max) ||
		!are_ordinary(origin, origin))
		return false;
	bucket(args, &times, origin, stride, stride, origin, result);
	return true;
}

static void
shift(CsArguments *args, const CsVector *times, int64 distance, CsVector *result)
{
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);

	for (int i = 0; i < args->nrows; i++)
		out[i] = CS_LANES(times)[i] + distance;
	*result = (CsVector){.values = (Datum *) out,
						 .has_bounds = true,
						 .min = times->min + distance,
						 .max = times->max + distance};
}

/* The option is the sign. */
static bool
add_interval(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector times = cs_vector_bounded(args->vectors[0], &args->rows, false);
	int64	 length;

	if (!fixed_interval(call, 1, call->argtypes[0] == TIMESTAMPOID, &length) ||
		!are_ordinary(times.min, times.max))
		return false;
	shift(args, &times, call->kernel->option * length, result);
	return true;
}

/* AT TIME ZONE, and the cast to timestamp. */
static bool
localize(CsCall *call, CsArguments *args, CsVector *result)
{
	CsVector	  times = time_argument(call, args);
	int64		  alignment;
	TimeState	 *state = prepare(call, &times, &alignment);
	const CsZone *zone;
	int64		 *out;
	int			  span;

	if (state == NULL || state->zone.nspans == 0)
		return false;
	zone = &state->zone;
	span = cs_zone_find(zone, times.min);
	if (times.max < zone->starts[span + 1])
	{
		shift(args, &times, zone->offsets[span], result);
		return true;
	}
	out = cs_scratch_lanes(args->scratch, args->nrows);
	cs_mask_foreach(row, &args->rows)
		out[row] = CS_LANES(&times)[row] + zone->offsets[cs_zone_find(zone, CS_LANES(&times)[row])];
	result->values = (Datum *) out;
	return true;
}

static bool
date_to_timestamp(CsCall *call, CsArguments *args, CsVector *result)
{
	*result = time_argument(call, args);
	if (!IS_VALID_DATE(result->min) || result->max >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE)
		return false;
	result->values =
		(const Datum *) cs_lanes_scale(args->scratch, CS_LANES(result), args->nrows, USECS_PER_DAY);
	result->min *= USECS_PER_DAY;
	result->max *= USECS_PER_DAY;
	return true;
}

const CsKernel cs_time_kernels[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, truncate_times, NULL, UNIT_FIRST, truncate_granule},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, truncate_times, NULL, UNIT_FIRST, truncate_granule},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, truncate_times, NULL, UNIT_FIRST | ZONE_THIRD,
	 truncate_granule},
	{F_DATE_TIMESTAMP, truncate_times, NULL, 0, truncate_granule},
	{F_DATE_TIMESTAMPTZ, truncate_times, NULL, 0, truncate_granule},
	{F_EXTRACT_TEXT_TIMESTAMP, extract_field, NULL, UNIT_FIRST, extract_granule},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, extract_field, NULL, UNIT_FIRST, extract_granule},
	{F_DATE_PART_TEXT_TIMESTAMP, extract_field, NULL, UNIT_FIRST, extract_granule},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, extract_field, NULL, UNIT_FIRST, extract_granule},
	{F_EXTRACT_TEXT_DATE, .granule = every_date},
	{F_TIMESTAMPTZ_DATE, .granule = every_date},
	{F_TIMESTAMP_DATE, date_to_timestamp},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, bin_times},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, bin_times},
	{F_TIMESTAMP_PL_INTERVAL, add_interval, NULL, 1},
	{F_TIMESTAMP_MI_INTERVAL, add_interval, NULL, -1},
	{F_TIMESTAMPTZ_PL_INTERVAL, add_interval, NULL, 1},
	{F_TIMESTAMPTZ_MI_INTERVAL, add_interval, NULL, -1},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, localize, NULL, ZONE_FIRST},
	{F_TIMESTAMP_TIMESTAMPTZ, localize},
	{InvalidOid}};
