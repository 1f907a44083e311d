/*
 * visit.h
 *		Look at one table, and carry out its policies and compact it if their time has come.
 */
#ifndef CS_VISIT_H
#define CS_VISIT_H

#include "datatype/timestamp.h"

/* The setting columnstore.autocompact_interval, in seconds. */
extern int cs_autocompact_interval;

/* What a worker remembers of a table that may have work. */
typedef struct CsWatch
{
	Oid			relid;
	TimestampTz since;			 /* when it was first watched, or last compacted */
	TimestampTz written_at;		 /* 0 if only a survey found it */
	TimestampTz due_at;			 /* of the next visit */
	int			nretries;		 /* that are left before it counts as held up */
	bool		is_owed;		 /* compact it as soon as it is quiet */
	bool		has_failed;		 /* so that writes bring the next visit no sooner */
	bool		owes_policies;	 /* they have not run since the last write */
	TimestampTz policies_due_at; /* they run no sooner */
} CsWatch;

/* Start or renew a watch.  A new one is zeroed, but for its table. */
extern void cs_watch_written(CsWatch *watch, TimestampTz now);
extern void cs_watch_surveyed(CsWatch *watch, TimestampTz now);

extern bool cs_watch_is_busy(const CsWatch *watch, TimestampTz now);

/* Runs its own transactions, and sets due_at.  Returns false if the table needs no more visits. */
extern bool cs_visit(CsWatch *watch);

#endif
