/*
 * output.c
 *		Constraints, generated columns and index entries for the rows of compact_query.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/nodeModifyTable.h"
#include "policy/output.h"
#include "shims.h"
#include "utils/lsyscache.h"

CsInserter
cs_inserter_begin(Relation rel, Snapshot snapshot)
{
	CsInserter inserter = {CreateExecutorState(), makeNode(ResultRelInfo),
						   MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsVirtual)};

	inserter.estate->es_snapshot = snapshot;
	InitResultRelInfo(inserter.target, rel, 0, NULL, 0);
	return inserter;
}

void
cs_inserter_complete(CsInserter *inserter)
{
	Relation		   rel = inserter->target->ri_RelationDesc;
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;

	ResetPerTupleExprContext(inserter->estate);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(inserter->target, inserter->estate, inserter->row, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(inserter->target, inserter->row, inserter->estate);
	if (rel->rd_rel->relispartition)
		ExecPartitionCheck(inserter->target, inserter->row, inserter->estate, true);
}

void
cs_inserter_insert(CsInserter *inserter)
{
	ResultRelInfo *target = inserter->target;
	List		  *violated = NIL;
	bool		   has_conflict = false;

	ResetPerTupleExprContext(inserter->estate);
	if (target->ri_IndexRelationDescs == NULL)
		ExecOpenIndices(target, false);
	table_tuple_insert(target->ri_RelationDesc, inserter->row, GetCurrentCommandId(true), 0, NULL);
	if (target->ri_NumIndices > 0)
		violated = ExecInsertIndexTuples(target, inserter->row, inserter->estate, false, true,
										 &has_conflict, NIL, false);
	if (violated != NIL)
		ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
				errmsg("a row of compact_query conflicts with another in index \"%s\"",
					   get_rel_name(linitial_oid(violated))));
}

/* A full disk must fail the policy, and not the commit. */
void
cs_inserter_end(CsInserter *inserter)
{
	table_finish_bulk_insert(inserter->target->ri_RelationDesc, 0);
	ExecCloseIndices(inserter->target);
	ExecDropSingleTupleTableSlot(inserter->row);
	ExecResetTupleTable(inserter->estate->es_tupleTable, false);
	FreeExecutorState(inserter->estate);
}
