/*
 * prefetch.c
 *		Find the plan nodes of bitmap scans, and turn their prefetching off.
 *
 * The node takes a TID's block for a page of the file, and prefetching one that
 * lies past the last segment is an error.  No callback is given the node, so a
 * query is searched once it has started: all processes of a parallel scan must
 * agree before it runs.  A recheck of an updated row starts nodes later, so such
 * queries are also remembered, and searched again.
 *
 * From 18 prefetching is left to the access method, and none of this is needed.
 */
#include "postgres.h"

#include "am/am.h"
#include "am/prefetch.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"

#if PG_VERSION_NUM < 180000

typedef struct NotedQuery
{
	dlist_node			  node;
	PlanState			 *root;
	MemoryContextCallback on_reset;
} NotedQuery;

static dlist_head			   queries = DLIST_STATIC_INIT(queries);
static uint64				   nscans;
static ExecutorStart_hook_type previous_start_hook;

static void search_plan(PlanState *root);

static bool
search_node(PlanState *node, void *unused)
{
	EPQState *recheck = IsA(node, ModifyTableState) ? &((ModifyTableState *) node)->mt_epqstate :
						IsA(node, LockRowsState)	? &((LockRowsState *) node)->lr_epqstate :
													  NULL;

	if (IsA(node, BitmapHeapScanState) &&
		cs_am_is_columnstore(((ScanState *) node)->ss_currentRelation))
	{
		((BitmapHeapScanState *) node)->prefetch_maximum = 0;
		if (((ScanState *) node)->ss_currentScanDesc != NULL)
			((CsTableScan *) ((ScanState *) node)->ss_currentScanDesc)->prefetch_is_off = true;
	}
	if (recheck != NULL && recheck->recheckplanstate != NULL)
		search_plan(recheck->recheckplanstate);
	return planstate_tree_walker(node, search_node, NULL);
}

static void
search_plan(PlanState *root)
{
	ListCell *cell;

	foreach(cell, root->state->es_subplanstates)
		if (lfirst(cell) != NULL)
			search_node(lfirst(cell), NULL);
	search_node(root, NULL);
}

static void
forget_query(void *noted)
{
	dlist_delete(&((NotedQuery *) noted)->node);
}

static void
start_executor(QueryDesc *query, int eflags)
{
	uint64		nbefore = nscans;
	NotedQuery *noted;

	(previous_start_hook ? previous_start_hook : standard_ExecutorStart)(query, eflags);
	if (nscans == nbefore)
		return;
	search_plan(query->planstate);
	noted = MemoryContextAlloc(query->estate->es_query_cxt, sizeof(NotedQuery));
	noted->root = query->planstate;
	noted->on_reset = (MemoryContextCallback){forget_query, noted};
	MemoryContextRegisterResetCallback(query->estate->es_query_cxt, &noted->on_reset);
	dlist_push_head(&queries, &noted->node);
}

void
cs_prefetch_init(void)
{
	previous_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}

void
cs_prefetch_note_scan(void)
{
	nscans++;
}

void
cs_prefetch_disable(CsTableScan *scan)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &queries)
	{
		if (scan->prefetch_is_off)
			return;
		search_plan(dlist_container(NotedQuery, node, iterator.cur)->root);
	}
}

#endif
