/*
 * logindex.c
 *		A backend's index of a table's log, on the first column of the sort key.
 *
 * Ids ascend through the log, so the index catches up by reading the rows after
 * the last that it has.  New items are searched one by one until there are
 * enough of them to merge into the sorted ones.  Strings are indexed by their
 * hashes, and so only for equality.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "miscadmin.h"
#include "storage/view_state.h"
#include "storage/xact.h"

/* A longer log is scanned. */
#define MAX_NPAGES 16384

#define MIN_UNSORTED_NITEMS 128

typedef struct KeyedId
{
	int64	key;
	CsRowId rowid;
} KeyedId;

typedef struct CsLogIndex
{
	uint64	   table_serial;
	AttrNumber attno;
	CsKind	   kind;
	CsRowId	   first_rowid; /* it has all of the log's rows in this range */
	CsRowId	   end_rowid;
	uint32	   nsorted;
	uint32	   nitems;
	uint32	   capacity;
	KeyedId	   items[FLEXIBLE_ARRAY_MEMBER];
} CsLogIndex;

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE KeyedId
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static CsLogIndex *
resize(CsTable *table, uint32 capacity)
{
	CsLogIndex *old = table->log_index;
	CsLogIndex *index = cs_table_alloc(offsetof(CsLogIndex, items) + capacity * sizeof(KeyedId));

	memset(index, 0, offsetof(CsLogIndex, items));
	if (old != NULL)
	{
		memcpy(index, old, offsetof(CsLogIndex, items) + old->nitems * sizeof(KeyedId));
		pfree(old);
	}
	index->capacity = capacity;
	return table->log_index = index;
}

/* Merge the new items in, and drop those of rows that have left the log. */
static void
merge_items(CsLogIndex *index, CsRowId first_rowid)
{
	uint32 nnew = index->nitems - index->nsorted;
	KeyedId *new = memcpy(palloc(nnew * sizeof(KeyedId)), index->items + index->nsorted,
						  nnew * sizeof(KeyedId));
	uint32 nold = 0;

	for (uint32 i = 0; i < index->nsorted; i++)
		if (index->items[i].rowid >= first_rowid)
			index->items[nold++] = index->items[i];
	index->first_rowid = Max(index->first_rowid, first_rowid);
	index->nsorted = index->nitems = nold + nnew;
	sort_items(new, nnew);
	while (nnew > 0)
	{
		KeyedId *place = &index->items[nold + nnew - 1];

		*place = nold > 0 && index->items[nold - 1].key > new[nnew - 1].key ? index->items[--nold] :
																			  new[--nnew];
	}
	pfree(new);
}

static void
add_row(CsView *view, const CsKeyFilter *filter, const CsLogRow *stored, CsRowId rowid)
{
	CsLogIndex	   *index = view->table->log_index;
	int				column = filter->attno - 1;
	Datum			values[MaxHeapAttributeNumber];
	bool			isnull[MaxHeapAttributeNumber];
	const CsLogRow *row;

	/* A column's default, like its type, may yet be rolled back. */
	if (stored->natts <= column)
	{
		index->first_rowid = rowid + 1;
		return;
	}
	if (cs_xact_state(stored->xid) == CS_XACT_ABORTED)
		return;
	row = cs_log_expand(view->table->rel, stored);
	cs_logrow_deform(row, view->descriptor, column, column + 1, values, isnull);
	if (index->nitems == index->capacity)
		index = resize(view->table, 2 * index->capacity);
	if (!isnull[column])
		index->items[index->nitems++] = (KeyedId){
			cs_sort_fingerprint(filter->type, cs_sort_value(filter->type, values[column], false)),
			rowid};
	if (row != stored)
		pfree(unconstify(CsLogRow *, row));
}

/* Index the rows of the view's log, whose ids lie from first up to end. */
static CsLogIndex *
catch_up(CsView *view, const CsKeyFilter *filter, CsRowId first, CsRowId end)
{
	CsTable	   *table = view->table;
	CsLogIndex *index =
		table->log_index != NULL ? table->log_index : resize(table, MIN_UNSORTED_NITEMS);

	if (index->table_serial != table->serial || index->attno != filter->attno ||
		index->kind != filter->type.kind || index->end_rowid <= first)
		*index = (CsLogIndex){table->serial, filter->attno, filter->type.kind,
							  first,		 first,			.capacity = index->capacity};
	for (uint32 pageno = index->end_rowid < end ? cs_view_find_log_page(view, index->end_rowid) :
												  view->npages;
		 pageno < view->npages; pageno++)
	{
		CsLogEntry	   entry = cs_view_log_page(view, pageno);
		PGAlignedBlock copy;

		CHECK_FOR_INTERRUPTS();
		cs_log_copy_page(table->rel, &entry, (CsLogPage *) copy.data);
		for (CsRowId rowid = Max(entry.first_rowid, index->end_rowid);
			 rowid < entry.first_rowid + entry.nrows; rowid++)
		{
			add_row(view, filter,
					cs_log_page_row((CsLogPage *) copy.data, rowid - entry.first_rowid), rowid);
			index = table->log_index;
			index->end_rowid = rowid + 1;
		}
	}
	if (index->nitems - index->nsorted > Max(MIN_UNSORTED_NITEMS, index->nsorted / 256))
		merge_items(index, first);
	return index;
}

/* False if there is no room. */
static bool
pick_item(CsView *view, KeyedId item, CsRowId first, CsRowId end)
{
	if (item.rowid < first || item.rowid >= end)
		return true;
	if (view->npicked == CS_VECTOR_NROWS)
		return false;
	if (view->picked == NULL)
		view->picked = MemoryContextAlloc(view->context, CS_VECTOR_NROWS * sizeof(CsRowId));
	view->picked[view->npicked++] = item.rowid;
	return true;
}

static bool
pick_between(CsView *view, const CsLogIndex *index, int64 min, int64 max, CsRowId first,
			 CsRowId end)
{
	uint32 place = 0;

	for (uint32 count = index->nsorted; count > 1; count -= count / 2)
		place += index->items[place + count / 2].key < min ? count / 2 : 0;
	for (; place < index->nsorted && index->items[place].key <= max; place++)
		if (index->items[place].key >= min && !pick_item(view, index->items[place], first, end))
			return false;
	for (place = index->nsorted; place < index->nitems; place++)
		if (index->items[place].key >= min && index->items[place].key <= max &&
			!pick_item(view, index->items[place], first, end))
			return false;
	return true;
}

static int64
key_of_constant(const CsKeyFilter *filter, const Datum *constant, int64 otherwise)
{
	return constant == NULL ?
			   otherwise :
			   cs_sort_fingerprint(filter->type, cs_sort_constant(filter->type, *constant));
}

bool
cs_view_pick_log_rows(CsView *view, const CsKeyFilter *filter)
{
	CsLogEntry	last_page = cs_view_log_page(view, view->npages - 1);
	CsRowId		first = cs_view_log_page(view, 0).first_rowid;
	CsRowId		end = last_page.first_rowid + last_page.nrows;
	CsLogIndex *index;

	if (view->npages > MAX_NPAGES ||
		(filter->nvalues == 0 && cs_kind_is_bytewise(filter->type.kind)))
		return false;
	index = catch_up(view, filter, first, end);
	view->npicked = 0;
	if (index->first_rowid > first)
		return false;
	for (int i = 0; i < Max(filter->nvalues, 1); i++)
	{
		bool is_range = filter->nvalues == 0;

		if (!pick_between(view, index,
						  key_of_constant(filter, is_range ? filter->lower : &filter->values[i],
										  PG_INT64_MIN),
						  key_of_constant(filter, is_range ? filter->upper : &filter->values[i],
										  PG_INT64_MAX),
						  first, end))
			return false;
	}
	if (view->npicked > 1)
	{
		qsort(view->picked, view->npicked, sizeof(CsRowId), cs_rowid_compare);
		view->npicked =
			(int) qunique(view->picked, view->npicked, sizeof(CsRowId), cs_rowid_compare);
	}
	return true;
}
