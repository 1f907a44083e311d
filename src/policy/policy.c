/*
 * policy.c
 *		Give each policy a transaction, and record what came of it.
 *
 * A watermark is written after the commit that makes it true.  A lock of the
 * session keeps the table as it is from one transaction to the next.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "am/am.h"
#include "compaction/attempt.h"
#include "compaction/progress.h"
#include "miscadmin.h"
#include "policy/check.h"
#include "policy/query.h"
#include "policy/run.h"
#include "storage/changed.h"
#include "storage/guard.h"
#include "storage/lmgr.h"
#include "storage/owner.h"
#include "storage/recipe.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

static void count_cooling(CsPolicyRun *run);

/* In the order in which they are carried out. */
static void (*const runners[CS_NTEXT_KINDS])(CsPolicyRun *) = {
	[CS_TEXT_TTL] = cs_run_expire,
	[CS_TEXT_KEEP_LATEST] = cs_run_keep_latest,
	[CS_TEXT_COMPACT_QUERY] = cs_run_replace,
	[CS_TEXT_COLD_AFTER] = count_cooling};

typedef struct Attempt
{
	CsPolicyRun run;
	CsTextKind	policy;
} Attempt;

/* Compaction does the work.  A run only finds out whether the options can be used. */
static void
count_cooling(CsPolicyRun *run)
{
	CsRecipe recipe = cs_recipe_with_cold(run->rel);

	if (run->is_preview)
		cs_run_effect(run, run->rel)->ntablets =
			cs_recipe_count_cooling(&recipe, cs_table_get(run->rel));
}

static bool
is_policy_of(Relation rel, CsTextKind kind)
{
	return runners[kind] != NULL && cs_policy_is_in_force(rel, kind);
}

bool
cs_policies_exist(Relation rel)
{
	for (CsTextKind kind = 0; kind < CS_NTEXT_KINDS; kind++)
		if (is_policy_of(rel, kind))
			return true;
	return false;
}

bool
cs_policies_need_clock(Relation rel)
{
	const CsDefinition *query = cs_definition_of(rel, CS_TEXT_COMPACT_QUERY);

	return is_policy_of(rel, CS_TEXT_TTL) || is_policy_of(rel, CS_TEXT_COLD_AFTER) ||
		   (is_policy_of(rel, CS_TEXT_COMPACT_QUERY) &&
			(cs_definition_of(rel, CS_TEXT_COMPACT_AFTER) != NULL ||
			 (query->query != NULL && cs_query_shape(rel, query->query).may_read_clock)));
}

static void
name_policy(void *argument)
{
	const Attempt *attempt = argument;

	errcontext("policy \"%s\" of table \"%s\"", cs_text_kind_name(attempt->policy),
			   RelationGetRelationName(attempt->run.rel));
}

static void
run_policy(void *argument)
{
	Attempt				*attempt = argument;
	CsPolicyRun			*run = &attempt->run;
	ErrorContextCallback callback = {error_context_stack, name_policy, attempt};
	MemoryContext		 scratch =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore policy", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	CsCaller	  caller = cs_owner_enter(run->rel->rd_rel->relowner);

	error_context_stack = &callback;
	cs_check_policy(run->rel, attempt->policy);
	PushCopiedSnapshot(GetActiveSnapshot());
	run->snapshot = GetActiveSnapshot();
	run->definition = cs_definition_of(run->rel, attempt->policy);
	run->now = GetCurrentTimestamp();
	if (!run->is_preview && attempt->policy != CS_TEXT_COLD_AFTER)
		PreventCommandIfReadOnly("a policy");
	runners[attempt->policy](run);
	PopActiveSnapshot();
	error_context_stack = callback.previous;
	cs_owner_leave(caller);
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);
}

List *
cs_policy_preview(Relation rel, CsTextKind policy)
{
	Attempt attempt = {{.rel = rel, .is_preview = true, .results = CurrentMemoryContext}, policy};

	if (is_policy_of(rel, policy))
		run_policy(&attempt);
	return attempt.run.effects;
}

/* A watermark that cannot be written now only costs the next run some work. */
static void
record_progress(void *argument)
{
	const Attempt *attempt = argument;
	ListCell	  *cell;

	foreach(cell, attempt->run.progress)
	{
		const CsProgressMade *progress = lfirst(cell);
		Relation			  rel;

		if (!ConditionalLockRelationOid(progress->relid, ShareUpdateExclusiveLock) ||
			(rel = try_relation_open(progress->relid, NoLock)) == NULL)
			continue;
		if (cs_am_is_columnstore(rel))
			cs_status_set_watermark(cs_table_get(rel), progress->nonce, attempt->policy,
									&progress->watermark);
		relation_close(rel, NoLock);
	}
}

static void
report_effects(const List *effects, int elevel)
{
	ListCell *cell;

	foreach(cell, effects)
	{
		const CsPolicyEffect *effect = lfirst(cell);

		if (effect->nremoved + effect->nadded > 0)
			ereport(elevel,
					errmsg("table \"%s\": %s removed " UINT64_FORMAT " rows, added " UINT64_FORMAT
						   " and dropped " UINT64_FORMAT " whole tablets",
						   get_rel_name(effect->relid), cs_text_kind_name(effect->policy),
						   effect->nremoved, effect->nadded, effect->ntablets));
	}
}

/* In a transaction that has no snapshot yet.  Leaves the next one in that state. */
static ErrorData *
carry_out(Oid relid, CsTextKind policy, const CsPolicyOptions *options, MemoryContext results)
{
	Attempt attempt = {{.rel = relation_open(relid, RowExclusiveLock), .results = results}, policy};
	ErrorData *error;

	XactIsoLevel = XACT_READ_COMMITTED;
	PushActiveSnapshot(GetTransactionSnapshot());
	cs_progress_begin(attempt.run.rel, options->in_background);
	cs_progress_phase(CS_PHASE_POLICY);
	MemoryContextSwitchTo(results);
	error = cs_guard_keeping(run_policy, &attempt);
	cs_progress_end();
	PopActiveSnapshot();
	relation_close(attempt.run.rel, NoLock);
	if (error == NULL)
		report_effects(attempt.run.effects, options->elevel);

	/* The worker sees to the table next.  Taking its own row locks for a write, it would never rest. */
	if (options->in_background)
		cs_changed_forget(relid);
	options->commit();
	if (error == NULL && !attempt.run.has_skipped_rows && attempt.run.progress != NIL)
		cs_guard_succeeds(record_progress, &attempt);
	return error;
}

typedef struct Outcome
{
	Relation		 rel;
	CsTextKind		 policy;
	const ErrorData *error;
} Outcome;

static void
record_outcome(void *argument)
{
	const Outcome *outcome = argument;

	cs_status_end_policies(cs_table_get(outcome->rel),
						   outcome->error != NULL ?
							   psprintf("%s: %s", cs_text_kind_name(outcome->policy),
										cs_attempt_describe(outcome->error)) :
							   NULL);
}

static bool
has_policy(Oid relid, CsTextKind kind)
{
	Relation rel = relation_open(relid, NoLock);
	bool	 answer = is_policy_of(rel, kind);

	relation_close(rel, NoLock);
	return answer;
}

ErrorData *
cs_policies_carry_out(Oid relid, const CsPolicyOptions *options)
{
	MemoryContext caller = CurrentMemoryContext;
	LockRelId	  lock = {relid, MyDatabaseId};
	Outcome		  outcome = {0};
	bool		  was_interrupted = false;

	LockRelationIdForSession(&lock, ShareUpdateExclusiveLock);
	options->commit();
	for (CsTextKind kind = 0; kind < CS_NTEXT_KINDS && !was_interrupted; kind++)
	{
		ErrorData *error = has_policy(relid, kind) ? carry_out(relid, kind, options, caller) : NULL;

		was_interrupted = error != NULL && cs_attempt_was_interrupted(error);
		if (error != NULL && (outcome.error == NULL || was_interrupted))
			outcome = (Outcome){.policy = kind, .error = error};
	}
	outcome.rel = relation_open(relid, ShareUpdateExclusiveLock);
	if (!was_interrupted)
		cs_guard_succeeds(record_outcome, &outcome);
	relation_close(outcome.rel, NoLock);
	options->commit();
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	UnlockRelationIdForSession(&lock, ShareUpdateExclusiveLock);
	MemoryContextSwitchTo(caller);
	return unconstify(ErrorData *, outcome.error);
}
