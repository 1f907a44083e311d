/*
 * age.h
 *		Which rows are old, by the time column and one of the options that are intervals.
 */
#ifndef CS_AGE_H
#define CS_AGE_H

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "storage/definition.h"
#include "storage/directory.h"
#include "storage/owner.h"

/* A row is old if its time is before this one.  A row without a time never is. */
typedef struct CsCutoff
{
	AttrNumber attno; /* zero if no row is old */
	Oid		   typid; /* date, timestamp or timestamptz */
	int64	   time;  /* as a Datum of that type */
} CsCutoff;

/* The CsDefinitionChecks of time_column, of the intervals and of time_zone. */
extern void cs_age_check_column(Relation rel, const Query *query);
extern void cs_age_check_interval(Relation rel, const Query *query);
extern void cs_age_check_zone(Relation rel, const Query *query);

/* cs_owner_enter(), in the table's time zone. */
extern CsCaller cs_age_enter_zone(Relation rel, Oid owner);

extern bool cs_age_is_time(Oid typid);

/* A cutoff for a column of such a type, whose time is yet to be set. */
extern CsCutoff cs_age_of_column(Relation rel, AttrNumber attno);

/* Zero if the table has no time column that can be used. */
extern AttrNumber cs_age_column(Relation rel);

/* That long before now, reckoned in the table's time zone.  Reads the catalog. */
extern CsCutoff cs_age_cutoff(Relation rel, CsTextKind interval, TimestampTz now);

/* The Datum of a date may have any upper half. */
static inline int64
cs_age_time(const CsCutoff *cutoff, Datum value)
{
	return cutoff->typid == DATEOID ? DatumGetInt32(value) : DatumGetInt64(value);
}

/* What a tablet's footer says of its times, dead rows included. */
typedef struct CsTimeSpan
{
	bool  is_known; /* not if it is older than the column */
	bool  has_nulls;
	bool  has_times;
	int64 min;
	int64 max;
} CsTimeSpan;

extern CsTimeSpan cs_age_span(CsTable *table, const CsEntry *entry, const CsCutoff *cutoff);

#endif
