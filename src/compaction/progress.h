/*
 * progress.h
 *		What a running compaction tells others, and how it gives way to them.
 */
#ifndef CS_PROGRESS_H
#define CS_PROGRESS_H

#include "utils/relcache.h"

/* The view columnstore.progress knows these numbers. */
typedef enum CsPhase
{
	CS_PHASE_NONE,
	CS_PHASE_SWEEP,
	CS_PHASE_FOLD,
	CS_PHASE_MERGE,
	CS_PHASE_SHRINK,
	CS_PHASE_POLICY
} CsPhase;

/*
 * If yields is set, cs_progress_check() raises ERRCODE_LOCK_NOT_AVAILABLE when
 * someone is waiting for the table or the database.
 */
extern void cs_progress_begin(Relation rel, bool yields);
extern void cs_progress_end(void);

/* Also yield to those who wait for this table, on which we hold RowExclusiveLock. */
extern void cs_progress_watch(Oid relid);

extern void cs_progress_phase(CsPhase phase);

/* Announce rows that are about to be written, and count those that have been. */
extern void cs_progress_expect(uint64 nrows);
extern void cs_progress_wrote(uint64 nrows, uint64 nbytes);

extern uint64 cs_progress_nwritten_rows(void);

/* Call this often, holding no page.  It takes interrupts, throttles and yields. */
extern void cs_progress_check(void);

/*
 * Has a compaction that yields run for so long that the log, or other tables,
 * should have a turn?  It then stops where it loses no work.
 */
extern bool cs_progress_should_pause(void);

/* Is someone about to drop, copy or move the database, which our connection would prevent? */
extern bool cs_progress_database_is_wanted(void);

#endif
