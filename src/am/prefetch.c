/*
 * prefetch.c
 *		Find the plan node of a bitmap scan, and turn its prefetching off.
 *
 * The node takes a TID's block for a page of the file, and prefetching one that
 * lies past the last segment is an error.  No callback is given the node, so the
 * queries that have bitmap scans are remembered, and searched for it.
 */
#include "postgres.h"

#include "am/prefetch.h"
#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"

typedef struct NotedQuery
{
	dlist_node			  node;
	PlanState			 *root;
	MemoryContextCallback on_reset;
} NotedQuery;

static dlist_head queries = DLIST_STATIC_INIT(queries);
static bool		  scan_begun;

void
cs_prefetch_note_scan(void)
{
	scan_begun = true;
}

static void
forget_query(void *noted)
{
	dlist_delete(&((NotedQuery *) noted)->node);
}

void
cs_prefetch_note_query(QueryDesc *query)
{
	NotedQuery *noted;

	/* A query may start inside another's start, so the flag is never cleared. */
	if (!scan_begun)
		return;
	noted = MemoryContextAlloc(query->estate->es_query_cxt, sizeof(NotedQuery));
	noted->root = query->planstate;
	noted->on_reset = (MemoryContextCallback){forget_query, noted};
	MemoryContextRegisterResetCallback(query->estate->es_query_cxt, &noted->on_reset);
	dlist_push_head(&queries, &noted->node);
}

static bool search_plan(PlanState *root, TableScanDesc scan);

static bool
search_node(PlanState *node, void *scan)
{
	EPQState *recheck = IsA(node, ModifyTableState) ? &((ModifyTableState *) node)->mt_epqstate :
						IsA(node, LockRowsState)	? &((LockRowsState *) node)->lr_epqstate :
													  NULL;

	if (IsA(node, BitmapHeapScanState) && ((ScanState *) node)->ss_currentScanDesc == scan)
	{
		((BitmapHeapScanState *) node)->prefetch_maximum = 0;
		return true;
	}
	if (recheck != NULL && recheck->recheckplanstate != NULL &&
		search_plan(recheck->recheckplanstate, scan))
		return true;
	return planstate_tree_walker(node, search_node, scan);
}

static bool
search_plan(PlanState *root, TableScanDesc scan)
{
	ListCell *cell;

	foreach(cell, root->state->es_subplanstates)
		if (lfirst(cell) != NULL && search_node(lfirst(cell), scan))
			return true;
	return search_node(root, scan);
}

void
cs_prefetch_disable(TableScanDesc scan)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &queries)
	{
		if (search_plan(dlist_container(NotedQuery, node, iterator.cur)->root, scan))
			return;
	}
}
