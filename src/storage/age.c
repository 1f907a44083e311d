/*
 * age.c
 *		Turn an interval into a value of the time column.
 *
 * Dates, and timestamps without a time zone, are taken to be in that of the table.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "storage/age.h"
#include "storage/tablets.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

/* So that no cutoff is out of a timestamp's range. */
#define MAX_NYEARS 1000

bool
cs_age_is_time(Oid typid)
{
	Oid base = getBaseType(typid);

	return base == DATEOID || base == TIMESTAMPOID || base == TIMESTAMPTZOID;
}

CsCutoff
cs_age_of_column(Relation rel, AttrNumber attno)
{
	return (CsCutoff){attno, getBaseType(TupleDescAttr(rel->rd_att, attno - 1)->atttypid)};
}

void
cs_age_check_column(Relation rel, const Query *query)
{
	const Node *column = list_length(query->targetList) == 1 ?
							 (Node *) linitial_node(TargetEntry, query->targetList)->expr :
							 NULL;

	if (column == NULL || !IsA(column, Var))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"time_column\" must be the name of one column"));
	if (!cs_age_is_time(exprType(column)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a time column cannot have type %s", format_type_be(exprType(column))),
				errhint("It must be a timestamptz, a timestamp or a date."));
}

void
cs_age_check_interval(Relation rel, const Query *query)
{
	const Interval *age = DatumGetIntervalP(cs_definition_value(query));
	double			nyears = (double) age->month / MONTHS_PER_YEAR + age->day / DAYS_PER_YEAR +
					(double) age->time / USECS_PER_DAY / DAYS_PER_YEAR;

	if (age->month < 0 || age->day < 0 || age->time < 0 || nyears > MAX_NYEARS)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("an age cannot be negative in any part, nor more than %d years", MAX_NYEARS));
}

void
cs_age_check_zone(Relation rel, const Query *query)
{
	const char *name = TextDatumGetCString(cs_definition_value(query));
	pg_tz	   *zone = pg_tzset(name);

	if (zone == NULL || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name));
}

CsCaller
cs_age_enter_zone(Relation rel, Oid owner)
{
	const CsDefinition *zone = cs_definition_of(rel, CS_TEXT_TIME_ZONE);
	CsCaller			caller = cs_owner_enter(owner);

	if (zone != NULL && zone->query != NULL)
		cs_owner_set("TimeZone", TextDatumGetCString(cs_definition_value(zone->query)));
	return caller;
}

AttrNumber
cs_age_column(Relation rel)
{
	const CsDefinition *column = cs_definition_of(rel, CS_TEXT_TIME_COLUMN);

	if (column == NULL || column->query == NULL)
		return InvalidAttrNumber;
	return castNode(Var, linitial_node(TargetEntry, column->query->targetList)->expr)->varattno;
}

CsCutoff
cs_age_cutoff(Relation rel, CsTextKind interval, TimestampTz now)
{
	const CsDefinition *age = cs_definition_of(rel, interval);
	CsCutoff			cutoff = {0};
	CsCaller			caller;
	Datum				time;

	if (age == NULL || age->query == NULL || (cutoff.attno = cs_age_column(rel)) == 0)
		return cutoff;
	cutoff = cs_age_of_column(rel, cutoff.attno);
	caller = cs_age_enter_zone(rel, GetUserId());
	time = DirectFunctionCall2(timestamptz_mi_interval, TimestampTzGetDatum(now),
							   cs_definition_value(age->query));
	cutoff.time = DatumGetTimestamp(
		cutoff.typid == TIMESTAMPTZOID ? time : DirectFunctionCall1(timestamptz_timestamp, time));
	cs_owner_leave(caller);

	/* A date stands for its midnight. */
	if (cutoff.typid == DATEOID)
		cutoff.time = cutoff.time / USECS_PER_DAY + (cutoff.time % USECS_PER_DAY > 0);
	return cutoff;
}

CsTimeSpan
cs_age_span(CsTable *table, const CsEntry *entry, const CsCutoff *cutoff)
{
	const CsTablet	*tablet = cs_tablets_open(table, entry)->tablet;
	const CsSummary *summary;

	if (CS_CHUNK_OF_ATTNO(cutoff->attno) >= cs_tablet_nchunks(tablet))
		return (CsTimeSpan){0};
	summary = cs_tablet_summary(tablet, CS_CHUNK_OF_ATTNO(cutoff->attno));
	return (CsTimeSpan){.is_known = summary->has_bounds || summary->nnulls == entry->nrows,
						.has_nulls = summary->nnulls > 0,
						.has_times = summary->has_bounds,
						.min = cs_age_time(cutoff, summary->min),
						.max = cs_age_time(cutoff, summary->max)};
}
