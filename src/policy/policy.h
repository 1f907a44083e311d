/*
 * policy.h
 *		Carry out the policies that change rows: ttl, keep_latest and compact_query.
 *
 * Unlike compaction, each is an ordinary transaction that deletes and inserts.
 * The option cold_after changes no row, and is left to compaction.
 */
#ifndef CS_POLICY_H
#define CS_POLICY_H

#include "storage/label.h"

/* What a policy did to one table, or would do. */
typedef struct CsPolicyEffect
{
	Oid		   relid;
	CsTextKind policy;
	uint64	   nremoved;
	uint64	   nadded;
	uint64	   ntablets; /* dropped whole, or for cold_after recompressed */
} CsPolicyEffect;

typedef struct CsPolicyOptions
{
	bool in_background; /* yield to those who wait for the table */
	int	 elevel;		/* for reports of what was done */

	/* Commits the transaction and starts another. */
	void (*commit)(void);
} CsPolicyOptions;

extern bool cs_policies_exist(Relation rel);

/* Can one have work to do, or a tablet turn cold, only because time passes? */
extern bool cs_policies_need_clock(Relation rel);

/*
 * The caller holds ShareUpdateExclusiveLock but has closed the table.  It holds it
 * again on return, in a new transaction that has done nothing.  One policy's failure
 * does not stop the next.  Returns NULL or the first error, in the caller's memory
 * context, which unless it is an interruption is also in the table's status.
 */
extern ErrorData *cs_policies_carry_out(Oid relid, const CsPolicyOptions *options);

/*
 * The CsPolicyEffects that a policy in force, or cold_after, would have now, for the
 * active snapshot.  For keep_latest these cover all the partitions that it compares.
 */
extern List *cs_policy_preview(Relation rel, CsTextKind policy);

#endif
