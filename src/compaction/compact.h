/*
 * compact.h
 *		One compaction of one table.
 */
#ifndef CS_COMPACT_H
#define CS_COMPACT_H

#include "utils/relcache.h"

typedef struct CsCompactOptions
{
	bool major;		 /* leave no dead row and no tablet that could be merged */
	bool shrink;	 /* move tablets down, and truncate the file */
	bool is_idle;	 /* no writes are expected that would use its free pages */
	bool is_routine; /* a few free pages may stay */
	int	 elevel;	 /* for reports of what was done */
} CsCompactOptions;

/*
 * The caller holds ShareUpdateExclusiveLock, in a transaction that has done
 * nothing else, and has called cs_progress_begin().
 *
 * Returns the oldest xid that the table still needs looked up,
 * or InvalidTransactionId if that is not known to have advanced.
 */
extern TransactionId cs_compact(Relation rel, const CsCompactOptions *options);

#endif
