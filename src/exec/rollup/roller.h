/*
 * roller.h
 *		Reduce rows to partial aggregates, in memory.
 *
 * Keys are the same only if they are identical, as 1.0 and 1.00 are not, so that
 * any expression over a group's keys is true of each of its rows.
 */
#ifndef CS_ROLLER_H
#define CS_ROLLER_H

#include "exec/batch/batch.h"
#include "nodes/pg_list.h"

typedef struct CsRoller CsRoller;

/*
 * The keys and Aggrefs are over the columns of the batches, and have no parameters.
 * The roller lives in a child of the current memory context.
 */
extern CsRoller *cs_roller_create(List *keys, List *states);
extern void		 cs_roller_free(CsRoller *roller);

extern void cs_roller_add(CsRoller *roller, CsBatch *batch);

extern uint32 cs_roller_ngroups(const CsRoller *roller);

/* If so, its groups must be taken out before the last batch is let go. */
extern bool cs_roller_is_full(const CsRoller *roller);

/*
 * Take out some groups, as keys and then states, which last until the next call.
 * NULL when it is empty; only then may rows be added again.
 */
extern CsBatch *cs_roller_next(CsRoller *roller);

#endif
