/*
 * changed.c
 *		List each table once for each transaction that writes to it.
 */
#include "postgres.h"

#include "storage/changed.h"
#include "storage/table.h"
#include "utils/memutils.h"

static List	 *relids;
static uint64 list_serial = 1;

void
cs_changed_note(Relation rel)
{
	CsTable		 *table = cs_table_get(rel);
	MemoryContext caller;

	if (table->changed_serial == list_serial || RelationUsesLocalBuffers(rel))
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);

	/* The new table of a rewrite hands its file to the old. */
	relids = lappend_oid(relids, rel->rd_rel->relrewrite ? rel->rd_rel->relrewrite : rel->rd_id);
	MemoryContextSwitchTo(caller);
	table->changed_serial = list_serial;
}

List *
cs_changed_take(void)
{
	List *taken = relids;

	relids = NIL;
	list_serial++;
	return taken;
}
