/*
 * compact.c
 *		The procedure columnstore.compact().
 *
 * Compaction does not roll back, but the DDL that it relies on would.  So each
 * table is compacted in a transaction of its own.
 *
 * A table that fails does not keep the others from their turn.  The call still
 * ends in an error, so that a scheduler records it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "compaction/attempt.h"
#include "compaction/survey.h"
#include "executor/spi.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "policy/policy.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(columnstore_compact);

/* Raises the error, unless the call is to go on with other tables. */
static void
report(ErrorData *error, Relation rel, bool is_alone)
{
	if (is_alone || cs_attempt_was_interrupted(error))
		ReThrowError(error);
	cs_attempt_warn(error, psprintf("compaction of table \"%s\"", RelationGetRelationName(rel)));
}

/* False if it failed and the call goes on.  A policy that fails does not prevent compaction. */
static bool
compact_table(Oid relid, const CsCompactOptions *options, bool was_named, bool is_alone)
{
	Relation   rel;
	ErrorData *policy_error = NULL;
	ErrorData *error = NULL;

	if (!SearchSysCacheExists1(RELOID, relid) ||
		!(was_named ? cs_target_admit_partition(relid) : cs_target_may_maintain(relid)))
		return true;
	rel = cs_target_open(relid, ShareUpdateExclusiveLock);
	if (rel == NULL)
		return true;
	if (cs_policies_exist(rel))
	{
		relation_close(rel, NoLock);
		policy_error =
			cs_policies_carry_out(relid, &(CsPolicyOptions){false, options->elevel, SPI_commit});
		rel = relation_open(relid, NoLock);
	}
	if (policy_error != NULL && !cs_target_may_see_failures(relid))
		policy_error = cs_target_hide_failure(rel, policy_error);
	if (policy_error == NULL || !cs_attempt_was_interrupted(policy_error))
		error = cs_attempt_compaction(rel, options, false);
	if (policy_error != NULL)
		report(policy_error, rel, is_alone && error == NULL);
	if (error != NULL)
		report(error, rel, is_alone);
	relation_close(rel, NoLock);
	return error == NULL && policy_error == NULL;
}

Datum
columnstore_compact(PG_FUNCTION_ARGS)
{
	bool			 is_named = !PG_ARGISNULL(0);
	CsCompactOptions options = {.major = !PG_ARGISNULL(1) && PG_GETARG_BOOL(1),
								.shrink = true,
								.elevel = !PG_ARGISNULL(2) && PG_GETARG_BOOL(2) ? NOTICE : DEBUG2};
	List			*relids;
	int				 nfailures = 0;
	ListCell		*cell;

	PreventCommandDuringRecovery("columnstore.compact()");
	if (fcinfo->context == NULL || castNode(CallContext, fcinfo->context)->atomic)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("columnstore.compact() cannot run inside a transaction block or a function"));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	if (is_named)
	{
		cs_target_check_kind(PG_GETARG_OID(0));
		cs_target_check_maintain(PG_GETARG_OID(0));
	}
	relids = is_named ? cs_target_expand(PG_GETARG_OID(0)) : cs_survey_tables();
	foreach(cell, relids)
	{
		SPI_commit();
		nfailures += !compact_table(lfirst_oid(cell), &options, is_named, list_length(relids) == 1);
	}
	SPI_commit();
	SPI_finish();
	if (nfailures > 0)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg_plural("could not compact %d table", "could not compact %d tables",
							  nfailures, nfailures),
				errhint("See last_error in columnstore.tables."));
	PG_RETURN_VOID();
}
