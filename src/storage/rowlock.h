/*
 * rowlock.h
 *		Lock, delete and update rows, with heap's waits and results.
 */
#ifndef CS_ROWLOCK_H
#define CS_ROWLOCK_H

#include "access/tableam.h"
#include "storage/lmgr.h"
#include "storage/row.h"

typedef struct CsClaim
{
	CsMark		   mark; /* to be made, by the current subtransaction */
	LockWaitPolicy wait_policy;
	XLTW_Oper	   purpose;			/* for messages */
	bool		   lock_successors; /* those of a row whose update does not conflict */
	Snapshot	   crosscheck;		/* must see the row too, if given */

	/* Set on success: did this transaction have a lock on the row before? */
	bool was_locked;
} CsClaim;

/*
 * Wait until no other transaction's mark conflicts, and make the mark.  Fills
 * *failure unless the result is TM_Ok or TM_Invisible.
 */
extern TM_Result cs_rowlock_claim(CsTable *table, CsRow *row, CsClaim *claim,
								  TM_FailureData *failure);

/* Turn a successful claim for a lock into an update, and pass others' locks on to the successor. */
extern void cs_rowlock_finish_update(CsTable *table, const CsClaim *claim, CsRowId successor);

/* Wait for a transaction to end.  False if the policy says to skip the row instead. */
extern bool cs_rowlock_wait(Relation rel, CsRowId rowid, TransactionId xid, LockWaitPolicy policy,
							XLTW_Oper purpose);

/* Add a mark whatever the row's other marks are. */
extern void cs_rowlock_force(CsTable *table, const CsMark *mark);

#endif
