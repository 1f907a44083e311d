/*
 * reclaim.h
 *		Find the pages that nobody needs, reuse them, and give back the free tail.
 */
#ifndef CS_RECLAIM_H
#define CS_RECLAIM_H

#include "storage/space.h"

/* The setting columnstore.standby_delay, in seconds. */
extern int cs_standby_delay;

/* Let go of the retired pages that no reader can reach any more.  True if there were some. */
extern bool cs_reclaim_retired(CsTable *table);

/* Put every page that nothing points to on the free list.  Returns the number of the others. */
extern BlockNumber cs_reclaim_sweep(CsTable *table);

/* Sweep, and cut the free tail off the file.  False if others' use of the table prevents that. */
extern bool cs_reclaim_truncate(CsTable *table);

/* The runs that something points to, by ascending block, checked for overlaps.  Needs the structure lock. */
extern CsRunArray cs_reclaim_list_used(CsTable *table, bool with_free_list);

#endif
