/*
 * compact.c
 *		The procedure columnstore.compact().
 *
 * Compaction does not roll back, but the DDL that it relies on would.  So each
 * table is compacted in a transaction of its own.
 */
#include "postgres.h"

#include "access/relation.h"
#include "compaction/compact.h"
#include "compaction/progress.h"
#include "executor/spi.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(columnstore_compact);

static void
compact_table(Oid relid, const CsCompactOptions *options, bool was_named)
{
	Relation rel;

	if (!SearchSysCacheExists1(RELOID, relid) || (!was_named && !cs_target_may_maintain(relid)))
		return;
	rel = cs_target_open(relid, ShareUpdateExclusiveLock);
	if (rel == NULL)
		return;
	cs_progress_begin(rel, false);
	cs_compact(rel, options);
	cs_progress_end();
	relation_close(rel, NoLock);
}

Datum
columnstore_compact(PG_FUNCTION_ARGS)
{
	bool			 is_named = !PG_ARGISNULL(0);
	CsCompactOptions options = {.major = !PG_ARGISNULL(1) && PG_GETARG_BOOL(1),
								.shrink = true,
								.elevel = !PG_ARGISNULL(2) && PG_GETARG_BOOL(2) ? NOTICE : DEBUG2};
	List			*relids;
	ListCell		*cell;

	PreventCommandDuringRecovery("columnstore.compact()");
	if (fcinfo->context == NULL || castNode(CallContext, fcinfo->context)->atomic)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg("columnstore.compact() cannot run inside a transaction block or a function"));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	relids = is_named ? cs_target_expand(PG_GETARG_OID(0)) : cs_target_list_all();
	if (is_named)
		cs_target_check_maintain(PG_GETARG_OID(0));
	foreach(cell, relids)
	{
		SPI_commit();
		compact_table(lfirst_oid(cell), &options, is_named);
	}
	SPI_commit();
	SPI_finish();
	PG_RETURN_VOID();
}
