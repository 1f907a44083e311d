/*
 * xact.h
 *		What became of a transaction.
 *
 * Pages have no hint bits, so outcomes are looked up, through a small cache.
 */
#ifndef CS_XACT_H
#define CS_XACT_H

#include "access/transam.h"

typedef enum CsXactState
{
	CS_XACT_OURS, /* this transaction, in a part that has not aborted */
	CS_XACT_RUNNING,
	CS_XACT_COMMITTED,
	CS_XACT_ABORTED
} CsXactState;

extern CsXactState cs_xact_state(TransactionId xid);

/* For a transaction that is known to be over. */
extern bool cs_xact_committed(TransactionId xid);

/* The FullTransactionId of an xid that relfrozenxid protects.  Special xids stay as they are. */
extern uint64 cs_xact_widen(TransactionId xid);

/* The reverse, with FrozenTransactionId for one too old to be compared in 32 bits. */
extern TransactionId cs_xact_narrow(uint64 xid);

extern void cs_xact_end_transaction(void);

#endif
