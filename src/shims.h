/*
 * shims.h
 *		The newest release's spelling of the server's functions, for older ones.
 *
 * A macro that changes a function's arguments would spoil its declaration, so
 * the headers that declare them are included first.
 */
#ifndef CS_SHIMS_H
#define CS_SHIMS_H

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/pg_database.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/paths.h"
#include "pgstat.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/pg_locale.h"
#include "utils/tuplesort.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

/* 18 dropped these two, and the older spelling is the plainer. */
#define lc_collate_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define lc_ctype_is_c(collation) (pg_newlocale_from_collation(collation)->ctype_is_c)

#define CS_EXPLAIN_NRELATIONS(es) ((es)->rtable_size)
#else
#define CS_EXPLAIN_NRELATIONS(es) list_length((es)->rtable)
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#define populate_compact_attribute(descriptor, i) ((void) 0)
#define index_beginscan(rel, index, snapshot, instrument, nkeys, norders) \
	index_beginscan(rel, index, snapshot, nkeys, norders)
#define ExecutorRun(query, direction, count) ExecutorRun(query, direction, count, true)
#define flatten_group_exprs(root, query, node) (node)
#define vacuum_delay_point(is_analyze) vacuum_delay_point()
#define vac_update_relstats(rel, npages, nrows, nvisible, nfrozen, ...) \
	vac_update_relstats(rel, npages, nrows, nvisible, __VA_ARGS__)
#define pgstat_report_vacuum(relid, shared, nlive, ndead, started) \
	((void) (started), pgstat_report_vacuum(relid, shared, nlive, ndead))
#define ConditionalXactLockTableWait(xid, logs) ConditionalXactLockTableWait(xid)
#define ConditionalLockTuple(rel, tid, mode, logs) ConditionalLockTuple(rel, tid, mode)
#endif

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#endif

#if PG_VERSION_NUM < 160000
#define VacuumUpdateCosts() (VacuumCostActive = VacuumCostDelay > 0)
#define relation_set_new_filelocator relation_set_new_filenode

/* Vars did not say which outer joins can make them null. */
#define add_nulling_relids(node, relids, added) (node)

typedef bool TU_UpdateIndexes;
#define TU_None false
#define TU_All true

/* Only functions' rights are checked, and only relations' and databases' owners. */
#define object_aclcheck(classid, objectid, roleid, mode) pg_proc_aclcheck(objectid, roleid, mode)
#define object_ownercheck(classid, objectid, roleid) \
	((classid) == DatabaseRelationId ? pg_database_ownercheck : pg_class_ownercheck)(objectid, \
																					 roleid)

#define tuplesort_getdatum(sort, forward, copy, ...) tuplesort_getdatum(sort, forward, __VA_ARGS__)
#define ExecInsertIndexTuples(info, slot, estate, update, no_error, conflict, arbiters, \
							  summarizing) \
	ExecInsertIndexTuples(info, slot, estate, update, no_error, conflict, arbiters)
#define pgstat_count_heap_update(rel, hot, new_page) pgstat_count_heap_update(rel, hot)
#define build_expression_pathkey(root, expr, ...) \
	build_expression_pathkey(root, expr, NULL, __VA_ARGS__)
#define adjust_appendrel_attrs_multilevel(root, node, child, top_parent) \
	adjust_appendrel_attrs_multilevel(root, node, (child)->relids, (child)->top_parent_relids)

static inline void
smgrzeroextend(SMgrRelation file, ForkNumber fork, BlockNumber first, int nblocks, bool skip_fsync)
{
	static PGAlignedBlock zeros;

	for (int i = 0; i < nblocks; i++)
		smgrextend(file, fork, first + i, zeros.data, skip_fsync);
}

typedef int DateTimeErrorExtra;
#define DecodeTimezoneAbbrev(field, token, type, offset, tz, extra) \
	((void) (extra), *(type) = DecodeTimezoneAbbrev(field, token, offset, tz), 0)

#define CS_TUPLES_RETURNED(status) ((status)->t_counts.t_tuples_returned)
#else
#define CS_TUPLES_RETURNED(status) ((status)->counts.tuples_returned)
#endif

#endif
