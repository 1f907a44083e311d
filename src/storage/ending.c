/*
 * ending.c
 *		Find the ending of a row's tablet, and the marks that stand in the way of one.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ending.h"
#include "storage/row.h"
#include "storage/xact.h"

#define NMEMOS 64

/* Few directories have an ending, and only a switch adds one.  So most rows need no search. */
static bool
has_endings(CsTable *table)
{
	static struct Memo
	{
		uint64 table_serial;
		uint32 owner;
		bool   has_endings;
	} memos[NMEMOS];
	struct Memo	 *memo = &memos[table->serial % NMEMOS];
	const CsList *list = &table->lists[CS_LIST_DIRECTORY];

	if (memo->table_serial != table->serial || memo->owner != list->chain.owner)
	{
		*memo = (struct Memo){table->serial, list->chain.owner};
		for (uint32 i = 0; i < list->chain.nitems; i++)
			memo->has_endings |= ((CsEntry *) list->items)[i].ended_xid != 0;
	}
	return memo->has_endings;
}

bool
cs_ending_of_row(CsTable *table, CsRowId rowid, CsMark *ending)
{
	uint32 position;

	return has_endings(table) &&
		   cs_ending_of_tablet(cs_row_find_tablet(table, rowid, &position), rowid, ending);
}

bool
cs_ending_lock_row(CsTable *table, CsRowId rowid, CsMarkSet *set, CsMark *ending)
{
	for (;;)
	{
		uint32 owner = table->lists[CS_LIST_DIRECTORY].chain.owner;
		bool   found = cs_ending_of_row(table, rowid, ending);

		cs_marks_lock_row(table, rowid, set);
		if (!cs_table_has_switched(table) && owner == table->lists[CS_LIST_DIRECTORY].chain.owner)
			return found;
		cs_marks_unlock_row(set);
		cs_table_refresh(table, CS_LOAD_ALL);
	}
}

Bitmapset *
cs_ending_busy_tablets(CsTable *table)
{
	CsMarkSet *set = palloc(sizeof(CsMarkSet));
	Bitmapset *busy = NULL;

	cs_table_refresh(table, CS_LOAD_ALL);
	for (CsRowId rowid = 0; rowid != CS_END_OF_ROWIDS; rowid = set->end_rowid)
	{
		CHECK_FOR_INTERRUPTS();
		cs_marks_read_live(table, rowid, set);
		for (const CsMark *mark = set->marks; mark < set->marks + set->nmarks; mark++)
		{
			uint32		   position;
			const CsEntry *entry = cs_xact_state(mark->xid) == CS_XACT_RUNNING ?
									   cs_row_find_tablet(table, mark->rowid, &position) :
									   NULL;

			if (entry != NULL)
				busy = bms_add_member(
					busy, (int) (entry - (CsEntry *) table->lists[CS_LIST_DIRECTORY].items));
		}
	}
	pfree(set);
	return busy;
}
