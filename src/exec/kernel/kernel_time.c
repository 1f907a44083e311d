/*
 * kernel_time.c
 *		date_trunc, date_bin, extract, casts, intervals and time zones.
 *
 * Units of fixed length are arithmetic on local time.  For the calendar there is
 * no code here: PostgreSQL's own function runs on one time of each day.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/batch/zone.h"
#include "exec/expr/call.h"
#include "exec/expr/compare.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#define UNIX_EPOCH ((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)
#define USECS_PER_WEEK (7 * USECS_PER_DAY)
#define FIRST_MONDAY (2 * USECS_PER_DAY)

/* CsKernel.option: where the arguments are, and what is done.  The time is the first of the others. */
#define UNIT_FIRST 1
#define ZONE_FIRST 2
#define ZONE_THIRD 4
#define FORMAT_SECOND 8
#define SUBTRACTS 16
#define TRUNCATES 32

typedef struct TimeState
{
	int	   unit; /* DTK_DAY and so on, or -1 */
	pg_tz *named_zone;
	CsZone zone;
} TimeState;

/* extract() knows more names than date_trunc() does. */
static int
decode_unit(text *name, bool truncates)
{
	char *lower = downcase_truncate_identifier(VARDATA(name), VARSIZE(name) - VARHDRSZ, false);
	int	  unit;
	int	  type = DecodeUnits(0, lower, &unit);

	if (type == UNKNOWN_FIELD && !truncates)
		type = DecodeSpecial(0, lower, &unit);
	pfree(lower);
	return type == UNITS || (type == RESERV && unit == DTK_EPOCH) ? unit : -1;
}

/* Has a format one of these pairs of characters? */
static bool
has_mark(text *format, const char *marks)
{
	const char *string = VARDATA(format);

	for (; *marks != '\0'; marks += 2)
		for (int i = 0; i + 1 < VARSIZE(format) - VARHDRSZ; i++)
			if (pg_ascii_toupper(string[i]) == marks[0] &&
				pg_ascii_toupper(string[i + 1]) == marks[1])
				return true;
	return false;
}

/* The finest unit that to_char() may show, or -1 for seconds and zones. */
static int
finest_unit(text *format)
{
	if (has_mark(format, "SSMSUSFFTZOF"))
		return -1;
	return has_mark(format, "MI")		  ? DTK_MINUTE :
		   has_mark(format, "HHAMPMA.P.") ? DTK_HOUR :
											DTK_DAY;
}

static TimeState *
state_of(CsCall *call)
{
	int		   option = call->kernel->option;
	bool	   stale;
	TimeState *state = cs_call_state(call, sizeof(TimeState), &stale);
	Datum	   name;

	if (!stale)
		return state;
	state->unit = -1;
	state->named_zone = NULL;
	state->zone.context = call->compiler->context;
	if (option & UNIT_FIRST && cs_call_constant(call, 0, &name))
		state->unit = decode_unit(DatumGetTextP(name), option & TRUNCATES);
	if (option & FORMAT_SECOND && cs_call_constant(call, 1, &name))
		state->unit = finest_unit(DatumGetTextP(name));
	if (option & (ZONE_FIRST | ZONE_THIRD) &&
		cs_call_constant(call, option & ZONE_FIRST ? 0 : 2, &name))
		state->named_zone = cs_zone_named(DatumGetTextP(name));
	return state;
}

static int
time_argno(CsCall *call)
{
	return (call->kernel->option & (UNIT_FIRST | ZONE_FIRST)) != 0;
}

/* Far enough from both ends of time that a fixed interval cannot overflow. */
static bool
are_ordinary(int64 min, int64 max)
{
	return min > MIN_TIMESTAMP / 2 && max < END_TIMESTAMP / 4;
}

static bool
ordinary_argument(CsArguments *args, int argno, CsVector *times)
{
	*times = cs_vector_bounded(args->vectors[argno], &args->rows, false);
	return are_ordinary(times->min, times->max);
}

static pg_tz *
zone_of(CsCall *call)
{
	return call->kernel->option & (ZONE_FIRST | ZONE_THIRD) ? state_of(call)->named_zone :
															  session_timezone;
}

/* Both leave times alone unless their type has a zone. */
static bool
to_local(CsCall *call, CsArguments *args, CsVector *times)
{
	return call->argtypes[time_argno(call)] != TIMESTAMPTZOID ||
		   cs_zone_to_local(&state_of(call)->zone, zone_of(call), args->scratch, args->nrows,
							times);
}

static bool
from_local(CsCall *call, CsArguments *args, Oid typid, CsVector *times)
{
	return typid != TIMESTAMPTZOID || cs_zone_from_local(&state_of(call)->zone, zone_of(call),
														 args->scratch, args->nrows, times);
}

static bool
local_argument(CsCall *call, CsArguments *args, CsVector *times)
{
	return ordinary_argument(args, time_argno(call), times) && to_local(call, args, times);
}

/* floor((time - origin) / length) * factor + offset */
static CsVector
bucket(CsArguments *args, const CsVector *times, int64 origin, int64 length, int64 factor,
	   int64 offset)
{
	return (CsVector){.values = (Datum *) cs_lanes_bucket(args->scratch, times, args->nrows, origin,
														  length, factor, offset),
					  .has_bounds = true,
					  .min = cs_floor_divide(times->min - origin, length) * factor + offset,
					  .max = cs_floor_divide(times->max - origin, length) * factor + offset};
}

CS_KERNEL(void, subtract_lanes, (int64 *restrict out, const int64 *a, const int64 *b, int nrows), (out, a, b, nrows))
{
	for (int i = 0; i < nrows; i++)
		out[i] = a[i] - b[i];
}

static CsVector
subtract(CsArguments *args, const CsVector *a, const CsVector *b)
{
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);

	subtract_lanes(out, CS_LANES(a), CS_LANES(b), args->nrows);
	return (CsVector){.values = (Datum *) out,
					  .has_bounds = true,
					  .min = a->min - b->max,
					  .max = a->max - b->min};
}

/* The time since the last multiple of a length. */
static CsVector
elapsed(CsArguments *args, const CsVector *times, int64 length)
{
	CsVector starts = bucket(args, times, 0, length, length, 0);
	CsVector result = subtract(args, times, &starts);

	result.min = Max(result.min, 0);
	result.max = Min(result.max, length - 1);
	return result;
}

CS_KERNEL(void, shift_lanes, (int64 *restrict out, const int64 *lanes, int nrows, int64 distance), (out, lanes, nrows, distance))
{
	for (int i = 0; i < nrows; i++)
		out[i] = lanes[i] + distance;
}

static CsVector
shift(CsArguments *args, const CsVector *times, int64 distance)
{
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);

	shift_lanes(out, CS_LANES(times), args->nrows, distance);
	return (CsVector){.values = (Datum *) out,
					  .has_bounds = true,
					  .min = times->min + distance,
					  .max = times->max + distance};
}

/* The length of a unit that has one, or 0. */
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
		case DTK_WEEK:
			return USECS_PER_WEEK;
		default:
			return 0;
	}
}

/* Does one offset hold for the times, and for a margin around them? */
static bool
is_steady(CsCall *call, const CsVector *times, int64 margin, int64 *offset)
{
	*offset = 0;
	return call->argtypes[time_argno(call)] != TIMESTAMPTZOID ||
		   cs_zone_is_steady(&state_of(call)->zone, zone_of(call), times->min - margin,
							 times->max + margin, offset);
}

/* Count the local days or hours of a call's times. */
static bool
count_units(CsCall *call, CsArguments *args, int argno, int64 length, CsVector *result)
{
	int64 offset;

	if (!ordinary_argument(args, argno, result))
		return false;
	if (!is_steady(call, result, 0, &offset))
	{
		offset = 0;
		if (!to_local(call, args, result))
			return false;
	}
	*result = bucket(args, result, -offset, length, 1, 0);
	return true;
}

/* Below a day, the result keeps the offset of its time.  Midnight has its own. */
static bool
truncate_times(CsCall *call, CsArguments *args, CsVector *result)
{
	int64	 length = length_of(state_of(call)->unit);
	int64	 offset;
	CsVector times;
	CsVector local;

	if (length == 0 || !ordinary_argument(args, 1, &times))
		return false;
	if (is_steady(call, &times, length < USECS_PER_DAY ? 0 : length + 2 * USECS_PER_DAY, &offset))
	{
		*result =
			bucket(args, &times, FIRST_MONDAY - offset, length, length, FIRST_MONDAY - offset);
		return true;
	}
	local = times;
	if (!to_local(call, args, &local))
		return false;
	*result = bucket(args, &local, FIRST_MONDAY, length, length, FIRST_MONDAY);
	if (length >= USECS_PER_DAY)
		return from_local(call, args, TIMESTAMPTZOID, result);
	local = subtract(args, &local, result);
	*result = subtract(args, &times, &local);
	result->min = times.min - length + 1;
	result->max = times.max;
	return true;
}

static bool
depends_on_date_alone(int unit)
{
	switch (unit)
	{
		case DTK_DAY:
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
			return true;
		default:
			return false;
	}
}

static bool
number_days(CsCall *call, CsArguments *args, CsVector *result)
{
	int unit = state_of(call)->unit;

	return depends_on_date_alone(unit) &&
		   (!(call->kernel->option & TRUNCATES) || length_of(unit) == 0) &&
		   count_units(call, args, 0, USECS_PER_DAY, result);
}

static bool
number_shown_units(CsCall *call, CsArguments *args, CsVector *result)
{
	int64 length = length_of(state_of(call)->unit);

	return length != 0 && count_units(call, args, 0, length, result);
}

static bool
cast_to_date(CsCall *call, CsArguments *args, CsVector *result)
{
	return count_units(call, args, 0, USECS_PER_DAY, result);
}

static bool
cast_to_time(CsCall *call, CsArguments *args, CsVector *result)
{
	if (!local_argument(call, args, result))
		return false;
	*result = elapsed(args, result, USECS_PER_DAY);
	return true;
}

CS_KERNEL(void, divide_as_doubles, (int64 *restrict out, const int64 *lanes, int nrows, double divisor), (out, lanes, nrows, divisor))
{
	for (int i = 0; i < nrows; i++)
		out[i] = cs_lane_from_double(lanes[i] / divisor);
}

/* extract() gives a decimal, and date_part() a float. */
static bool
finish_field(CsCall *call, CsArguments *args, int scale, CsVector *result)
{
	int64 *out;

	if (call->expr.type.kind == CS_KIND_NUMERIC)
	{
		result->form = CS_FORM_DECIMAL;
		result->scale = scale;
		return true;
	}
	out = cs_scratch_lanes(args->scratch, args->nrows);
	divide_as_doubles(out, CS_LANES(result), args->nrows, cs_decimal_powers[scale]);
	*result = (CsVector){.values = (Datum *) out};
	return true;
}

/* The fields that vary within a day. */
static bool
extract_field(CsCall *call, CsArguments *args, CsVector *result)
{
	int unit = state_of(call)->unit;

	if (unit == DTK_EPOCH && ordinary_argument(args, 1, result))
	{
		*result = shift(args, result, -UNIX_EPOCH);
		return finish_field(call, args, 6, result);
	}
	if ((unit == DTK_HOUR || unit == DTK_MINUTE) &&
		count_units(call, args, 1, length_of(unit), result))
	{
		*result = elapsed(args, result, unit == DTK_HOUR ? HOURS_PER_DAY : MINS_PER_HOUR);
		return finish_field(call, args, 0, result);
	}
	if (unit == DTK_SECOND && call->expr.type.kind == CS_KIND_NUMERIC &&
		local_argument(call, args, result))
	{
		*result = elapsed(args, result, USECS_PER_MINUTE);
		return finish_field(call, args, 6, result);
	}
	return false;
}

/* Has it no months, and is it too short to make an ordinary time overflow? */
static inline bool
is_fixed(const Interval *interval)
{
	const int64 limit = -MIN_TIMESTAMP / 8;

	return interval->month == 0 && interval->time > -limit && interval->time < limit &&
		   interval->day > -limit / USECS_PER_DAY && interval->day < limit / USECS_PER_DAY;
}

static const Interval *
fixed_interval(CsCall *call, int argno)
{
	Datum value;

	if (!cs_call_constant(call, argno, &value) || !is_fixed(DatumGetIntervalP(value)))
		return NULL;
	return DatumGetIntervalP(value);
}

static bool
extract_seconds(CsCall *call, CsArguments *args, CsVector *result)
{
	CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	int64		*out = cs_scratch_lanes(args->scratch, args->nrows);
	bool		 numeric = call->expr.type.kind == CS_KIND_NUMERIC;
	const Datum *intervals;

	if (state_of(call)->unit != DTK_EPOCH)
		return false;
	intervals = cs_vector_datums(args->scratch, args->vectors[1], &rows);
	for (int i = 0; i < rows.count; i++)
	{
		const Interval *interval = DatumGetIntervalP(intervals[rows.list[i]]);

		if (unlikely(!is_fixed(interval)))
			return false;
		out[rows.list[i]] = numeric ? interval->day * USECS_PER_DAY + interval->time :
									  cs_lane_from_double(interval->time / 1000000.0 +
														  (double) SECS_PER_DAY * interval->day);
	}
	result->values = (Datum *) out;
	return !numeric || finish_field(call, args, 6, result);
}

static inline int128
span_of(Datum value)
{
	const Interval *interval = DatumGetIntervalP(value);

	return (int128) ((int64) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   interval->time;
}

/* The option is a CsRelation. */
static bool
compare_intervals(CsCall *call, CsArguments *args, CsMask *trues)
{
	CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	const Datum *left = cs_vector_datums(args->scratch, args->vectors[0], &rows);
	const Datum *right = cs_vector_datums(args->scratch, args->vectors[1], &rows);
	int64		*outcomes = cs_scratch_lanes(args->scratch, args->nrows);

	for (int i = 0; i < rows.count; i++)
	{
		int128 difference = span_of(left[rows.list[i]]) - span_of(right[rows.list[i]]);

		outcomes[rows.list[i]] =
			call->kernel->option & CS_LT << ((difference >= 0) + (difference > 0));
	}
	CS_MASK_KEEP(trues, i, outcomes[i] != 0);
	return true;
}

static bool
subtract_times(CsCall *call, CsArguments *args, CsVector *result)
{
	Interval *intervals = cs_scratch_array(args->scratch, args->nrows, sizeof(Interval));
	Datum	 *out = (Datum *) cs_scratch_lanes(args->scratch, args->nrows);
	CsVector  later;
	CsVector  earlier;

	if (!ordinary_argument(args, 0, &later) || !ordinary_argument(args, 1, &earlier))
		return false;
	for (int i = 0; i < args->nrows; i++)
	{
		int64 time = CS_LANES(&later)[i] - CS_LANES(&earlier)[i];

		intervals[i] = (Interval){.time = time % USECS_PER_DAY, .day = time / USECS_PER_DAY};
		out[i] = IntervalPGetDatum(&intervals[i]);
	}
	result->values = out;
	return true;
}

static bool
bin_times(CsCall *call, CsArguments *args, CsVector *result)
{
	const Interval *interval = fixed_interval(call, 0);
	int64			stride = interval ? interval->day * USECS_PER_DAY + interval->time : 0;
	Datum			origin;

	if (stride <= 0 || !cs_call_constant(call, 2, &origin) || !are_ordinary(origin, origin) ||
		!ordinary_argument(args, 1, result))
		return false;
	*result = bucket(args, result, origin, stride, stride, origin);
	return true;
}

/* Days have a fixed length only where there is no zone. */
static bool
add_each_interval(CsCall *call, CsArguments *args, int64 sign, CsVector *times)
{
	CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	const Datum *intervals = cs_vector_datums(args->scratch, args->vectors[1], &rows);
	int64		*out = cs_scratch_lanes(args->scratch, args->nrows);

	cs_mask_foreach(row, &args->rows)
	{
		const Interval *interval = DatumGetIntervalP(intervals[row]);

		if (unlikely(!is_fixed(interval) ||
					 (interval->day != 0 && call->argtypes[0] == TIMESTAMPTZOID)))
			return false;
		out[row] = CS_LANES(times)[row] + sign * (interval->day * USECS_PER_DAY + interval->time);
	}
	*times = (CsVector){.values = (Datum *) out};
	return true;
}

/* Days are added to local time. */
static bool
add_interval(CsCall *call, CsArguments *args, CsVector *result)
{
	const Interval *interval = fixed_interval(call, 1);
	int64			sign = call->kernel->option & SUBTRACTS ? -1 : 1;

	if (!ordinary_argument(args, 0, result))
		return false;
	if (interval == NULL)
		return add_each_interval(call, args, sign, result);
	if (interval->day != 0)
	{
		if (!to_local(call, args, result))
			return false;
		*result = shift(args, result, sign * interval->day * USECS_PER_DAY);
		if (!from_local(call, args, call->argtypes[0], result))
			return false;
	}
	if (interval->time != 0)
		*result = shift(args, result, sign * interval->time);
	return true;
}

/* AT TIME ZONE and the casts, to and from timestamptz. */
static bool
drop_zone(CsCall *call, CsArguments *args, CsVector *result)
{
	return local_argument(call, args, result);
}

static bool
add_zone(CsCall *call, CsArguments *args, CsVector *result)
{
	return local_argument(call, args, result) && from_local(call, args, TIMESTAMPTZOID, result);
}

static bool
cast_from_date(CsCall *call, CsArguments *args, CsVector *result)
{
	*result = cs_vector_bounded(args->vectors[0], &args->rows, false);
	if (!IS_VALID_DATE(result->min) || result->max >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE)
		return false;
	result->values =
		(const Datum *) cs_lanes_scale(args->scratch, CS_LANES(result), args->nrows, USECS_PER_DAY);
	result->min *= USECS_PER_DAY;
	result->max *= USECS_PER_DAY;
	return call->kernel->function == F_TIMESTAMP_DATE ||
		   from_local(call, args, TIMESTAMPTZOID, result);
}

CS_KERNEL(bool, convert_seconds, (int64 *restrict out, const int64 *seconds, const CsMask *rows), (out, seconds, rows))
{
	cs_mask_foreach(row, rows)
	{
		double time = cs_lane_to_double(seconds[row]) + (double) UNIX_EPOCH / USECS_PER_SEC;

		if (unlikely(!(fabs(time) < (double) -MIN_TIMESTAMP / 2 / USECS_PER_SEC)))
			return false;
		out[row] = rint(time * USECS_PER_SEC);
	}
	return true;
}

static bool
from_unix_time(CsCall *call, CsArguments *args, CsVector *result)
{
	int64 *out = cs_scratch_lanes(args->scratch, args->nrows);

	result->values = (Datum *) out;
	return convert_seconds(out, CS_LANES(args->vectors[0]), &args->rows);
}

const CsKernel cs_time_kernels[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, truncate_times, NULL, TRUNCATES | UNIT_FIRST, number_days},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, truncate_times, NULL, TRUNCATES | UNIT_FIRST, number_days},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, truncate_times, NULL, TRUNCATES | UNIT_FIRST | ZONE_THIRD,
	 number_days},
	{F_EXTRACT_TEXT_TIMESTAMP, extract_field, NULL, UNIT_FIRST, number_days},
	{F_EXTRACT_TEXT_TIMESTAMPTZ, extract_field, NULL, UNIT_FIRST, number_days},
	{F_DATE_PART_TEXT_TIMESTAMP, extract_field, NULL, UNIT_FIRST, number_days},
	{F_DATE_PART_TEXT_TIMESTAMPTZ, extract_field, NULL, UNIT_FIRST, number_days},
	{F_TO_CHAR_TIMESTAMP_TEXT, NULL, NULL, FORMAT_SECOND, number_shown_units},
	{F_TO_CHAR_TIMESTAMPTZ_TEXT, NULL, NULL, FORMAT_SECOND, number_shown_units},
	{F_EXTRACT_TEXT_DATE},
	{F_EXTRACT_TEXT_INTERVAL, extract_seconds, NULL, UNIT_FIRST},
	{F_DATE_PART_TEXT_INTERVAL, extract_seconds, NULL, UNIT_FIRST},
	{F_DATE_TIMESTAMP, cast_to_date},
	{F_DATE_TIMESTAMPTZ, cast_to_date},
	{F_TIME_TIMESTAMP, cast_to_time},
	{F_TIME_TIMESTAMPTZ, cast_to_time},
	{F_TIMESTAMP_DATE, cast_from_date},
	{F_TIMESTAMPTZ_DATE, cast_from_date},
	{F_TO_TIMESTAMP_FLOAT8, from_unix_time},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, bin_times},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, bin_times},
	{F_TIMESTAMP_PL_INTERVAL, add_interval},
	{F_TIMESTAMP_MI_INTERVAL, add_interval, NULL, SUBTRACTS},
	{F_TIMESTAMPTZ_PL_INTERVAL, add_interval},
	{F_TIMESTAMPTZ_MI_INTERVAL, add_interval, NULL, SUBTRACTS},
	{F_TIMESTAMP_MI, subtract_times},
	{F_TIMESTAMPTZ_MI, subtract_times},
	{F_INTERVAL_LT, NULL, compare_intervals, CS_LT},
	{F_INTERVAL_LE, NULL, compare_intervals, CS_LE},
	{F_INTERVAL_EQ, NULL, compare_intervals, CS_EQ},
	{F_INTERVAL_NE, NULL, compare_intervals, CS_NE},
	{F_INTERVAL_GE, NULL, compare_intervals, CS_GE},
	{F_INTERVAL_GT, NULL, compare_intervals, CS_GT},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, drop_zone, NULL, ZONE_FIRST},
	{F_TIMESTAMP_TIMESTAMPTZ, drop_zone},
	{F_TIMEZONE_TEXT_TIMESTAMP, add_zone, NULL, ZONE_FIRST},
	{F_TIMESTAMPTZ_TIMESTAMP, add_zone},
	{InvalidOid}};
