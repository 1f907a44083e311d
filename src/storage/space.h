/*
 * space.h
 *		Allocate pages.
 *
 * Nothing frees a page by itself.  Now and then a sweep finds all pages that
 * nothing points to, whatever left them behind, and writes a new free list.
 */
#ifndef CS_SPACE_H
#define CS_SPACE_H

#include "storage/table.h"

/* A growing array of runs, in the memory context of its first addition. */
typedef struct CsRunArray
{
	CsRun *runs;
	uint32 nruns;
	uint32 capacity;
} CsRunArray;

/* Add a run to a CsRunArray, or lengthen its last one.  This is a CsRunVisitor. */
extern void cs_run_array_add(void *argument, CsRun run);

/* Between 1 and npages of the lowest free pages.  Needs the structure lock. */
extern CsRun cs_space_allocate(CsTable *table, uint32 npages);

/* Replace the free list by runs in ascending order.  Needs the structure lock. */
extern void cs_space_set_free(CsTable *table, const CsRun *runs, uint32 nruns);

/* Visit the free pages.  Needs the structure lock. */
extern void cs_space_visit_free(CsTable *table, CsRunVisitor visitor, void *argument);

/*
 * A writer that gives up the structure lock between allocating pages and
 * pointing to them holds the space lock in ShareLock mode; a sweep holds it in
 * ExclusiveLock mode.  Its holder takes no heavyweight lock but the structure
 * lock.
 */
extern void cs_space_lock(CsTable *table, LOCKMODE mode);
extern void cs_space_unlock(CsTable *table, LOCKMODE mode);

#endif
