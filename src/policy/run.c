/*
 * run.c
 *		What the policies do to single rows, and their watermarks.
 */
#include "postgres.h"

#include "access/xact.h"
#include "policy/run.h"
#include "storage/rowlock.h"
#include "storage/xact.h"

CsPolicyEffect *
cs_run_effect(CsPolicyRun *run, Relation rel)
{
	MemoryContext	caller;
	CsPolicyEffect *effect;

	for (int i = list_length(run->effects) - 1; i >= 0; i--)
		if ((effect = list_nth(run->effects, i))->relid == RelationGetRelid(rel))
			return effect;
	caller = MemoryContextSwitchTo(run->results);
	effect = palloc(sizeof(CsPolicyEffect));
	*effect = (CsPolicyEffect){RelationGetRelid(rel), run->definition->kind};
	run->effects = lappend(run->effects, effect);
	MemoryContextSwitchTo(caller);
	return effect;
}

static bool
succeeded(CsPolicyRun *run, TM_Result result)
{
	run->has_skipped_rows |= result != TM_Ok;
	return result == TM_Ok;
}

bool
cs_run_delete(CsPolicyRun *run, Relation rel, CsRowId rowid)
{
	ItemPointerData tid;
	TM_FailureData	failure;

	cs_rowid_to_tid(rowid, &tid);
	return run->is_preview ||
		   succeeded(run, table_tuple_delete(rel, &tid, GetCurrentCommandId(true), run->snapshot,
											 InvalidSnapshot, false, &failure, false));
}

bool
cs_run_lock(CsPolicyRun *run, CsRowId rowid)
{
	CsTable		  *table = cs_table_get(run->rel);
	CsClaim		   claim = {.wait_policy = LockWaitSkip, .purpose = XLTW_Lock};
	TM_FailureData failure;
	TM_Result	   result = TM_Invisible;
	CsRow		   row;

	if (run->is_preview)
		return true;
	claim.mark = (CsMark){.rowid = rowid,
						  .xid = GetCurrentTransactionId(),
						  .cid = GetCurrentCommandId(true),
						  .mode = LockTupleExclusive};
	if (cs_row_find(table, rowid, &row))
		result = cs_rowlock_claim(table, &row, &claim, &failure);
	cs_row_release(&row);
	return succeeded(run, result);
}

CsWatermark
cs_run_watermark(const CsPolicyRun *run, Relation rel, uint64 hash)
{
	CsStatus	status = cs_status_read(cs_table_get(rel));
	CsWatermark watermark = *cs_status_watermark(&status, run->definition->kind);

	return watermark.hash == hash ? watermark : (CsWatermark){.time = PG_INT64_MIN};
}

void
cs_run_advance(CsPolicyRun *run, Relation rel, uint64 hash, int64 time)
{
	MemoryContext	caller = MemoryContextSwitchTo(run->results);
	CsProgressMade *progress = palloc(sizeof(CsProgressMade));

	*progress = (CsProgressMade){
		RelationGetRelid(rel),
		cs_table_get(rel)->meta.nonce,
		{hash, cs_xact_widen(run->snapshot->xmin), GetCurrentFullTransactionIdIfAny().value, time}};
	run->progress = lappend(run->progress, progress);
	MemoryContextSwitchTo(caller);
}
