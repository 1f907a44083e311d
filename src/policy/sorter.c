/*
 * sorter.c
 *		Set up PostgreSQL's tuple sort, and its slots.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compaction/progress.h"
#include "encoding/vector.h"
#include "miscadmin.h"
#include "parser/parse_oper.h"
#include "policy/sorter.h"

/* No policy has more at once. */
#define MAX_NSORTERS 4

Oid
cs_sorter_operator(Oid typid)
{
	Oid less;

	get_sort_group_operators(typid, true, false, false, &less, NULL, NULL, NULL);
	return less;
}

CsSorter
cs_sorter_begin(TupleDesc columns, int nnumbers, const AttrNumber *keys, int nkeys)
{
	int		  ncolumns = columns != NULL ? columns->natts : 0;
	TupleDesc descriptor = CreateTemplateTupleDesc(ncolumns + nnumbers);
	Oid		 *operators = palloc(nkeys * sizeof(Oid));
	Oid		 *collations = palloc(nkeys * sizeof(Oid));
	bool	 *nulls_first = memset(palloc(nkeys), true, nkeys);
	CsSorter  sorter = {0};

	for (AttrNumber attno = 1; attno <= (AttrNumber) descriptor->natts; attno++)
		if (attno <= ncolumns)
			TupleDescCopyEntry(descriptor, attno, columns, attno);
		else
			TupleDescInitBuiltinEntry(descriptor, attno, "number", INT8OID, -1, 0);
	for (int i = 0; i < nkeys; i++)
	{
		operators[i] = cs_sorter_operator(TupleDescAttr(descriptor, keys[i] - 1)->atttypid);
		collations[i] = TupleDescAttr(descriptor, keys[i] - 1)->attcollation;
	}
	sorter.sort = tuplesort_begin_heap(descriptor, nkeys, unconstify(AttrNumber *, keys), operators,
									   collations, nulls_first, maintenance_work_mem / MAX_NSORTERS,
									   NULL, TUPLESORT_NONE);
	sorter.in = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
	sorter.out = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	memset(sorter.in->tts_isnull, false, descriptor->natts);
	return sorter;
}

CsSorter
cs_sorter_begin_numbers(int nnumbers)
{
	return cs_sorter_begin(NULL, nnumbers, (AttrNumber[]){1, 2, 3}, nnumbers);
}

void
cs_sorter_put(CsSorter *sorter)
{
	tuplesort_puttupleslot(sorter->sort, ExecStoreVirtualTuple(sorter->in));
	ExecClearTuple(sorter->in);
}

bool
cs_sorter_next(CsSorter *sorter)
{
	if (!sorter->is_sorted)
		tuplesort_performsort(sorter->sort);
	sorter->is_sorted = true;
	if (sorter->nread++ % CS_VECTOR_NROWS == 0)
		cs_progress_check();
	if (!tuplesort_gettupleslot(sorter->sort, true, false, sorter->out, NULL))
		return false;
	slot_getallattrs(sorter->out);
	return true;
}

void
cs_sorter_end(CsSorter *sorter)
{
	ExecDropSingleTupleTableSlot(sorter->in);
	ExecDropSingleTupleTableSlot(sorter->out);
	tuplesort_end(sorter->sort);
}
