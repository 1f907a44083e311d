/*
 * run.h
 *		One run of one policy on one table.  Private to this folder.
 *
 * A run never waits for a row: it leaves what other transactions are changing or
 * have locked to the next run.  So it cannot be part of a deadlock.
 */
#ifndef CS_POLICY_RUN_H
#define CS_POLICY_RUN_H

#include "policy/policy.h"
#include "storage/age.h"
#include "storage/status.h"

/* To be recorded if the run commits. */
typedef struct CsProgressMade
{
	Oid			relid;
	uint64		nonce; /* of its metapage */
	CsWatermark watermark;
} CsProgressMade;

typedef struct CsPolicyRun
{
	Relation			rel;
	const CsDefinition *definition;
	Snapshot			snapshot;
	TimestampTz			now;
	bool				is_preview; /* only count */
	MemoryContext		results;	/* outlasts the transaction */

	List *effects;	/* CsPolicyEffects, the table's own first */
	List *progress; /* CsProgressMade */
	bool  has_skipped_rows;
} CsPolicyRun;

/* The counts for a table, made if need be. */
extern CsPolicyEffect *cs_run_effect(CsPolicyRun *run, Relation rel);

/* Delete a row that the snapshot sees, unless another transaction is in the way. */
extern bool cs_run_delete(CsPolicyRun *run, Relation rel, CsRowId rowid);

/* Likewise lock one, so that it can be deleted later. */
extern bool cs_run_lock(CsPolicyRun *run, CsRowId rowid);

/* A table's last watermark, or one that no row is behind if it was for another hash. */
extern CsWatermark cs_run_watermark(const CsPolicyRun *run, Relation rel, uint64 hash);

/* Say that the run dealt with all of a table's rows that it saw before this time. */
extern void cs_run_advance(CsPolicyRun *run, Relation rel, uint64 hash, int64 time);

/* Did a transaction commit too late for the watermark? */
static inline bool
cs_watermark_misses(const CsWatermark *watermark, uint64 min_xid, uint64 max_xid)
{
	return max_xid >= watermark->xmin && !(min_xid == max_xid && max_xid == watermark->own_xid);
}

/* The policies.  Each is called as the table's owner. */
extern void cs_run_expire(CsPolicyRun *run);
extern void cs_run_keep_latest(CsPolicyRun *run);
extern void cs_run_replace(CsPolicyRun *run);

#endif
