/*
 * bucket.c
 *		Recognize functions of a time that are constant over an hour, a day and so on.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "exec/expr/bucket.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#define UNIX_OFFSET_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* A zone that changes more often than this within a tablet is not looked into. */
#define MAX_NTRANSITIONS 256

/* The first have the places of their grains.  The rest change only with a bucket of theirs. */
static const struct
{
	const char *name;
	CsGrain		grain;
	int			nseconds; /* at most */
} units[] = {{""},
			 {"second", CS_GRAIN_SECOND, 1},
			 {"minute", CS_GRAIN_MINUTE, SECS_PER_MINUTE},
			 {"hour", CS_GRAIN_HOUR, SECS_PER_HOUR},
			 {"day", CS_GRAIN_DAY, SECS_PER_DAY},
			 {"week", CS_GRAIN_WEEK, 7 * SECS_PER_DAY},
			 {"month", CS_GRAIN_MONTH, 31 * SECS_PER_DAY},
			 {"quarter", CS_GRAIN_QUARTER, 92 * SECS_PER_DAY},
			 {"year", CS_GRAIN_YEAR, 366 * SECS_PER_DAY},
			 {"dow", CS_GRAIN_DAY},
			 {"isodow", CS_GRAIN_DAY},
			 {"doy", CS_GRAIN_DAY},
			 {"isoyear", CS_GRAIN_WEEK},
			 {"decade", CS_GRAIN_YEAR},
			 {"century", CS_GRAIN_YEAR}};

/* The place in units of a function's first argument, or 0. */
static int
unit_of(const FuncExpr *call)
{
	Const *unit = linitial(call->args);
	char  *name =
		 IsA(unit, Const) && !unit->constisnull ? TextDatumGetCString(unit->constvalue) : "";
	int place = lengthof(units) - 1;

	while (place > 0 && pg_strcasecmp(name, units[place].name) != 0)
		place--;
	return place;
}

CsBucket
cs_bucket_of(Node *expr)
{
	FuncExpr *call = (FuncExpr *) expr;
	CsGrain	  grain = CS_GRAIN_NONE;

	if (!IsA(expr, FuncExpr))
		return (CsBucket){0};
	if (call->funcid == F_DATE_TIMESTAMP || call->funcid == F_DATE_TIMESTAMPTZ)
		grain = CS_GRAIN_DAY;
	else if ((call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMP ||
			  call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ) &&
			 unit_of(call) <= CS_GRAIN_YEAR)
		grain = units[unit_of(call)].grain;
	if (grain == CS_GRAIN_NONE)
		return (CsBucket){0};
	return (CsBucket){grain, llast(call->args), exprType(llast(call->args)) == TIMESTAMPTZOID};
}

/* A field of seconds has their fractions. */
CsGrain
cs_bucket_of_field(Node *expr)
{
	FuncExpr *call = (FuncExpr *) expr;
	bool	  is_field = IsA(expr, FuncExpr) && (call->funcid == F_EXTRACT_TEXT_TIMESTAMP ||
											 call->funcid == F_EXTRACT_TEXT_TIMESTAMPTZ ||
											 call->funcid == F_DATE_PART_TEXT_TIMESTAMP ||
											 call->funcid == F_DATE_PART_TEXT_TIMESTAMPTZ);

	return is_field && unit_of(call) != CS_GRAIN_SECOND ? units[unit_of(call)].grain :
														  CS_GRAIN_NONE;
}

static CsGrain
grain_of(Node *expr)
{
	CsGrain grain = cs_bucket_of(expr).grain;

	return grain != CS_GRAIN_NONE ? grain : cs_bucket_of_field(expr);
}

bool
cs_bucket_determines(const CsBucket *bucket, Node *expr)
{
	CsGrain grain = grain_of(expr);

	return bucket->grain != CS_GRAIN_NONE && grain >= bucket->grain &&
		   (bucket->grain != CS_GRAIN_WEEK || grain == CS_GRAIN_WEEK) &&
		   equal(llast(((FuncExpr *) expr)->args), bucket->time);
}

static bool
is_column(const Node *node, const Var *column)
{
	return IsA(node, Var) && ((Var *) node)->varno == column->varno &&
		   ((Var *) node)->varattno == column->varattno;
}

/* Lower the bucket's grain to the finest that is used.  True if its time is used as it is. */
static bool
refine(Node *node, void *argument)
{
	CsBucket *bucket = argument;

	if (node == NULL)
		return false;
	if (grain_of(node) == CS_GRAIN_NONE ||
		!is_column(llast(((FuncExpr *) node)->args), (Var *) bucket->time))
		return is_column(node, (Var *) bucket->time) ||
			   expression_tree_walker(node, refine, argument);
	bucket->grain = Min(bucket->grain, grain_of(node));
	return false;
}

/* In some zones an hour may start on another day than it ends. */
Expr *
cs_bucket_stand_in(Var *time, Node *uses)
{
	CsBucket bucket = {CS_GRAIN_DAY, (Expr *) time, time->vartype == TIMESTAMPTZOID};
	Const	*unit;

	if ((!bucket.is_zoned && time->vartype != TIMESTAMPOID) || refine(uses, &bucket) ||
		(bucket.is_zoned && bucket.grain < CS_GRAIN_DAY))
		return (Expr *) time;
	unit = makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
					 CStringGetTextDatum(units[bucket.grain].name), false, false);
	return (Expr *) makeFuncExpr(bucket.is_zoned ? F_DATE_TRUNC_TEXT_TIMESTAMPTZ :
												   F_DATE_TRUNC_TEXT_TIMESTAMP,
								 time->vartype, list_make2(unit, time), InvalidOid,
								 DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CALL);
}

Expr *
cs_bucket_start(const CsBucket *bucket, Expr *key)
{
	Expr *midnight;

	if (exprType((Node *) key) != DATEOID)
		return key;
	midnight = (Expr *) makeFuncExpr(F_TIMESTAMP_DATE, TIMESTAMPOID, list_make1(key), InvalidOid,
									 InvalidOid, COERCE_EXPLICIT_CAST);
	return bucket->is_zoned ? (Expr *) makeRelabelType(midnight, TIMESTAMPTZOID, -1, InvalidOid,
													   COERCE_EXPLICIT_CAST) :
							  midnight;
}

/* Whole seconds since 2000, at which a bucket starts.  The infinities stay out of range. */
static int64
seconds_of(const CsSummary *keys, Datum key)
{
	return keys->type.length == sizeof(int32) ? (int64) key * SECS_PER_DAY :
												(int64) key / USECS_PER_SEC;
}

bool
cs_buckets_are_local(CsGrain grain, const CsSummary *keys)
{
	int		  step = units[Min(grain, CS_GRAIN_DAY)].nseconds;
	pg_time_t time = seconds_of(keys, keys->min) + UNIX_OFFSET_SECONDS - SECS_PER_DAY;
	pg_time_t end =
		seconds_of(keys, keys->max) + UNIX_OFFSET_SECONDS + units[grain].nseconds + SECS_PER_DAY;

	for (int i = 0; keys->has_bounds && i < MAX_NTRANSITIONS; i++)
	{
		long int  offset;
		long int  next_offset;
		int		  is_dst;
		pg_time_t change;
		int changes = pg_next_dst_boundary(&time, &offset, &is_dst, &change, &next_offset, &is_dst,
										   session_timezone);

		if (changes < 0 || (grain >= CS_GRAIN_DAY ? offset : offset % step) != 0)
			return false;
		if (changes == 0 || change >= end)
			return true;
		if (change % step != 0)
			return false;
		time = change;
	}
	return !keys->has_bounds;
}

bool
cs_buckets_straddle(CsGrain grain, const CsSummary *keys, Timestamp time)
{
	Timestamp start;

	if (!keys->has_bounds || !IS_VALID_TIMESTAMP(time))
		return false;
	if (time < MIN_TIMESTAMP + units[grain].nseconds * USECS_PER_SEC)
		return true;
	start = DatumGetTimestamp(DirectFunctionCall2(
		timestamp_trunc, CStringGetTextDatum(units[grain].name), TimestampGetDatum(time)));
	return start != time && start / USECS_PER_SEC >= seconds_of(keys, keys->min) &&
		   start / USECS_PER_SEC <= seconds_of(keys, keys->max);
}
