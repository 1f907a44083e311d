/*
 * preview.c
 *		columnstore.preview(): what a table's policies would do now.
 *
 * It runs the owner's SQL and counts rows past row-level security, so it is for
 * those who may compact the table.
 */
#include "postgres.h"

#include "funcapi.h"
#include "functions/target.h"
#include "policy/policy.h"
#include "utils/builtins.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(columnstore_preview);

typedef struct Preview
{
	ReturnSetInfo *result;
	List *kept; /* the effects of keep_latest, whose one run answers for several partitions */
} Preview;

static const CsPolicyEffect *
find_effect(const List *effects, Oid relid, CsTextKind policy)
{
	ListCell *cell;

	foreach(cell, effects)
	{
		const CsPolicyEffect *effect = lfirst(cell);

		if (effect->relid == relid && effect->policy == policy)
			return effect;
	}
	return NULL;
}

/* The rights are looked at first, because an error leaves the owner as the user. */
static List *
preview_policy(Relation rel, CsTextKind policy)
{
	MemoryContext caller = CurrentMemoryContext;
	List *volatile effects = NIL;

	if (cs_target_may_see_failures(RelationGetRelid(rel)))
		return cs_policy_preview(rel, policy);
	PG_TRY();
	{
		effects = cs_policy_preview(rel, policy);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		ReThrowError(cs_target_hide_failure(rel, error));
	}
	PG_END_TRY();
	return effects;
}

static void
preview_table(Relation rel, void *argument)
{
	Preview *preview = argument;

	if (!cs_target_admit_partition(RelationGetRelid(rel)))
		return;
	for (CsTextKind policy = 0; policy < CS_NTEXT_KINDS; policy++)
	{
		const CsPolicyEffect *effect =
			policy == CS_TEXT_KEEP_LATEST ? find_effect(preview->kept, rel->rd_id, policy) : NULL;

		if (effect == NULL)
		{
			List *found = preview_policy(rel, policy);

			effect = find_effect(found, rel->rd_id, policy);
			if (policy == CS_TEXT_KEEP_LATEST)
				preview->kept = list_concat(preview->kept, found);
		}
		if (effect != NULL)
			tuplestore_putvalues(preview->result->setResult, preview->result->setDesc,
								 (Datum[]){ObjectIdGetDatum(rel->rd_id),
										   CStringGetTextDatum(cs_text_kind_name(policy)),
										   Int64GetDatum(effect->nremoved),
										   Int64GetDatum(effect->nadded),
										   Int64GetDatum(effect->ntablets)},
								 (bool[5]){0});
	}
}

Datum
columnstore_preview(PG_FUNCTION_ARGS)
{
	cs_target_check_kind(PG_GETARG_OID(0));
	cs_target_check_maintain(PG_GETARG_OID(0));
	InitMaterializedSRF(fcinfo, 0);
	cs_target_visit(PG_GETARG_OID(0), preview_table,
					&(Preview){(ReturnSetInfo *) fcinfo->resultinfo});
	return (Datum) 0;
}
