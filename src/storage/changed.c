/*
 * changed.c
 *		List each table once for each transaction that writes to it.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "storage/changed.h"
#include "storage/options.h"
#include "storage/table.h"
#include "utils/memutils.h"

static List	 *relids;
static uint64 list_serial = 1;

static void
note_oid(Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	relids = lappend_oid(relids, relid);
	MemoryContextSwitchTo(caller);
}

void
cs_changed_note(Relation rel)
{
	CsTable *table = cs_table_get(rel);

	if (table->changed_serial == list_serial)
		return;

	/* The new table of a rewrite hands its file to the old. */
	if (!RelationUsesLocalBuffers(rel) && cs_options_of(rel)->auto_compact)
		note_oid(rel->rd_rel->relrewrite ? rel->rd_rel->relrewrite : rel->rd_id);
	table->changed_serial = list_serial;
}

void
cs_changed_note_tree(Oid relid)
{
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		note_oid(lfirst_oid(cell));
}

void
cs_changed_forget(Oid relid)
{
	relids = list_delete_oid(relids, relid);
}

List *
cs_changed_take(void)
{
	List *taken = relids;

	relids = NIL;
	list_serial++;
	return taken;
}
