/*
 * xact.c
 *		Look up and remember the outcomes of transactions.
 *
 * The cache is keyed by 64-bit xids, so it stays right across wraparound.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/procarray.h"
#include "storage/xact.h"

#define NOUTCOMES 4096

/* xid << 1 | committed */
static uint64 outcomes[NOUTCOMES];

/* An xid from the time of this transaction, or zero until one is needed. */
static uint64 recent_xid;

static inline uint64
get_recent_xid(void)
{
	if (unlikely(recent_xid == 0))
		recent_xid = ReadNextFullTransactionId().value;
	return recent_xid;
}

void
cs_xact_end_transaction(void)
{
	recent_xid = 0;
}

uint64
cs_xact_widen(TransactionId xid)
{
	uint64 recent = get_recent_xid();

	return TransactionIdIsNormal(xid) ? recent + (int32) (xid - (TransactionId) recent) : xid;
}

TransactionId
cs_xact_narrow(uint64 xid)
{
	/* PostgreSQL stops assigning xids three million short of wraparound. */
	return xid + PG_INT32_MAX - 1000000 < get_recent_xid() ? FrozenTransactionId :
															 (TransactionId) xid;
}

bool
cs_xact_committed(TransactionId xid)
{
	uint64	full = cs_xact_widen(xid);
	uint64 *outcome = &outcomes[xid % NOUTCOMES];

	if (*outcome >> 1 != full)
		*outcome = full << 1 | TransactionIdDidCommit(xid);
	return *outcome & 1;
}

CsXactState
cs_xact_state(TransactionId xid)
{
	if (outcomes[xid % NOUTCOMES] >> 1 != cs_xact_widen(xid))
	{
		if (TransactionIdIsCurrentTransactionId(xid))
			return CS_XACT_OURS;
		if (TransactionIdIsInProgress(xid))
			return CS_XACT_RUNNING;
	}
	return cs_xact_committed(xid) ? CS_XACT_COMMITTED : CS_XACT_ABORTED;
}
