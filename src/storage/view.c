/*
 * view.c
 *		Open a view, and share it.
 *
 * A copy of the metapage names one version of every list, and the pages of a
 * version stay readable while a snapshot may need them.  So that copy and the
 * length of the log's open page are all that a view shares with its workers.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/chain.h"
#include "storage/insert.h"
#include "storage/predicate.h"
#include "storage/run.h"
#include "storage/view_state.h"
#include "utils/memutils.h"

static void
unpin_tablets(void *argument)
{
	CsView *view = argument;

	for (int i = 0; i < view->ntablets; i++)
		if (view->tablets[i].open != NULL)
			view->tablets[i].open->npins--;
	view->ntablets = 0;
}

/* The items last until the end of the transaction. */
static const void *
read_list(CsView *view, CsListKind kind)
{
	const CsChain *chain = &view->version.meta.lists[kind];
	const CsList  *list = &view->table->lists[kind];
	MemoryContext  caller;
	void		  *items;

	if (list->chain.owner == chain->owner)
		return list->items;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	items = cs_chain_read_all(view->table->rel, chain, cs_list_item_nbytes(kind));
	MemoryContextSwitchTo(caller);
	return items;
}

static CsView *
create_view(CsTable *table, TupleDesc descriptor, Snapshot snapshot, const CsVersion *version)
{
	CsView *view = palloc0(sizeof(CsView));
	uint32	nentries = version->meta.lists[CS_LIST_DIRECTORY].nitems;

	view->table = table;
	view->descriptor = descriptor;
	view->context = CurrentMemoryContext;
	view->version = *version;
	view->judged = view->probed = -1;
	cs_viewer_init(&view->viewer, table->rel, &version->meta, snapshot);

	view->entries = read_list(view, CS_LIST_DIRECTORY);
	view->entries_end = view->entries + nentries;
	view->tablets = palloc(nentries * sizeof(CsViewedTablet));
	for (const CsEntry *entry = view->entries; entry < view->entries_end; entry++)
	{
		if (cs_entry_is_tablet(entry))
			view->tablets[view->ntablets++] = (CsViewedTablet){entry};
		view->max_nvectors = Max(view->max_nvectors, cs_entry_nvectors(entry));
	}
	view->closed_pages = read_list(view, CS_LIST_LOG);
	cs_view_cut_log(view);
	view->on_reset = (MemoryContextCallback){unpin_tablets, view};
	MemoryContextRegisterResetCallback(view->context, &view->on_reset);
	return view;
}

CsView *
cs_view_open(Relation rel, TupleDesc descriptor, Snapshot snapshot)
{
	CsTable	 *table;
	CsVersion version;

	cs_insert_flush(rel);
	PredicateLockRelation(rel, snapshot);
	table = cs_table_get(rel);
	cs_table_refresh(table, CS_LOAD_ALL);
	version = (CsVersion){table->meta, cs_log_tail_nrows(rel, &table->meta)};
	return create_view(table, descriptor, snapshot, &version);
}

CsView *
cs_view_open_sealed(Relation rel, Snapshot snapshot)
{
	CsTable *table = cs_table_get(rel);

	cs_table_lock(table);
	cs_log_close_tail(table);
	cs_table_refresh(table, CS_LOAD_ALL);
	cs_table_unlock(table);
	return create_view(table, RelationGetDescr(rel), snapshot, &(CsVersion){table->meta});
}

uint64
cs_view_latest_removable(const CsView *view)
{
	return view->viewer.latest_removable;
}

void
cs_view_close(CsView *view)
{
	unpin_tablets(view);
}

Size
cs_view_shared_nbytes(void)
{
	return sizeof(CsVersion);
}

void
cs_view_share(const CsView *view, void *shared)
{
	memcpy(shared, &view->version, sizeof(CsVersion));
}

CsView *
cs_view_attach(Relation rel, TupleDesc descriptor, Snapshot snapshot, const void *shared)
{
	CsTable	 *table = cs_table_get(rel);
	CsVersion version;

	memcpy(&version, shared, sizeof(CsVersion));
	cs_table_refresh(table, CS_LOAD_ALL);
	return create_view(table, descriptor, snapshot, &version);
}

CsTable *
cs_view_table(const CsView *view)
{
	return view->table;
}

int
cs_view_ntablets(const CsView *view)
{
	return view->ntablets;
}

const CsEntry *
cs_view_entry(const CsView *view, int tabletno)
{
	return view->tablets[tabletno].entry;
}

int
cs_view_end_of_run(const CsView *view, int tabletno)
{
	const CsEntry *member = view->tablets[tabletno].entry;

	for (int count = member->run_id != 0 ? view->ntablets - tabletno : 1; count > 1;
		 count -= count / 2)
		tabletno +=
			cs_entry_is_in_run(view->tablets[tabletno + count / 2].entry, member) ? count / 2 : 0;
	return tabletno + 1;
}

CsTablet *
cs_view_tablet(CsView *view, int tabletno, CsSource **source)
{
	CsViewedTablet *viewed = &view->tablets[tabletno];

	if (viewed->open == NULL)
	{
		viewed->open = cs_tablets_open(view->table, viewed->entry);
		viewed->open->npins++;
	}
	*source = &viewed->open->source;
	return viewed->open->tablet;
}

const CsMarkSet *
cs_view_read_marks(CsView *view, CsRowId rowid)
{
	CsMarkSet *set = view->marks;

	if (view->version.meta.lists[CS_LIST_MARKS].nitems == 0)
		return NULL;
	if (set == NULL)
	{
		set = view->marks = MemoryContextAlloc(view->context, sizeof(CsMarkSet));
		set->first_rowid = set->end_rowid = 0;
	}
	if (rowid < set->first_rowid || rowid >= set->end_rowid)
	{
		CHECK_FOR_INTERRUPTS();
		cs_marks_read_page(view->table, rowid, set);
	}
	return set;
}

bool
cs_view_probe_marks(CsView *view, CsRowId rowid)
{
	CsMark ending;

	return view->version.meta.lists[CS_LIST_MARKS].nitems > 0 &&
		   cs_marks_read_ending(view->table, rowid, &ending) &&
		   cs_viewer_sees_ending(&view->viewer, &ending);
}

uint32
cs_view_nended(const CsView *view)
{
	return view->nended;
}
