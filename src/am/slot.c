/*
 * slot.c
 *		Tuple slots for columnstore rows.
 *
 * The slot is a virtual one that may also know where its row is stored.  It
 * owns all that it has decoded, so it holds no pin and no cursor.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "am/slot.h"
#include "compat.h"
#include "storage/docket.h"
#include "storage/xact.h"
#include "utils/datum.h"

/* By-reference values that were decoded together. */
typedef struct Decoded
{
	struct Decoded *next;
	char			bytes[FLEXIBLE_ARRAY_MEMBER];
} Decoded;

typedef struct RowSlot
{
	VirtualTupleTableSlot base;
	Relation			  rel;		   /* or NULL if the values are not those of a stored row */
	Relation			  scanned_rel; /* of the last row that was fetched */
	CsRow				  row;
	TransactionId		  locker;
	Decoded				 *decoded;
} RowSlot;

static void
do_nothing(TupleTableSlot *slot)
{
}

static void
clear(TupleTableSlot *base)
{
	RowSlot *slot = (RowSlot *) base;

	while (slot->decoded != NULL)
	{
		Decoded *next = slot->decoded->next;

		pfree(slot->decoded);
		slot->decoded = next;
	}
	cs_row_release(&slot->row);
	slot->row.entry = NULL;
	slot->rel = NULL;
	slot->locker = InvalidTransactionId;
	TTSOpsVirtual.clear(base);
}

static void
keep_values(RowSlot *slot, int first, int end)
{
	TupleTableSlot *base = &slot->base.base;
	TupleDesc		descriptor = base->tts_tupleDescriptor;
	uint16			indexes[MaxHeapAttributeNumber];
	uint32			lengths[MaxHeapAttributeNumber];
	int				count = 0;
	Size			nbytes = 0;
	Decoded		   *decoded;
	char		   *place;

	for (int i = first; i < end; i++)
	{
		indexes[count] = i;
		count += !(TupleDescAttr(descriptor, i)->attbyval | base->tts_isnull[i]);
	}
	if (count == 0)
		return;
	for (int i = 0; i < count; i++)
	{
		lengths[i] = att_addlength_datum(0, TupleDescAttr(descriptor, indexes[i])->attlen,
										 base->tts_values[indexes[i]]);
		nbytes += MAXALIGN(lengths[i]);
	}
	decoded = MemoryContextAllocHuge(base->tts_mcxt, sizeof(Decoded) + nbytes);
	decoded->next = slot->decoded;
	slot->decoded = decoded;
	place = decoded->bytes;
	for (int i = 0; i < count; i++)
	{
		Datum *value = &base->tts_values[indexes[i]];

		*value = PointerGetDatum(memcpy(place, DatumGetPointer(*value), lengths[i]));
		place += MAXALIGN(lengths[i]);
	}
}

static void
getsomeattrs(TupleTableSlot *base, int natts)
{
	RowSlot	 *slot = (RowSlot *) base;
	CsTable	 *table = cs_table_get(slot->rel);
	TupleDesc descriptor = base->tts_tupleDescriptor;
	bool is_whole = slot->row.entry != NULL && base->tts_nvalid == 0 && natts == descriptor->natts;

	if (!is_whole ||
		!cs_docket_read(table, &slot->row, descriptor, base->tts_values, base->tts_isnull))
		cs_row_decode(table, &slot->row, descriptor, base->tts_nvalid, natts, base->tts_values,
					  base->tts_isnull);
	if (slot->row.entry != NULL)
		keep_values(slot, base->tts_nvalid, natts);
	base->tts_nvalid = (AttrNumber) natts;
}

void
cs_slot_decode(TupleTableSlot *base, CsSheet *sheet, int ncolumns)
{
	RowSlot *slot = (RowSlot *) base;

	cs_sheet_read(sheet, cs_table_get(slot->rel), slot->row.entry, slot->row.position,
				  base->tts_values, base->tts_isnull);
	keep_values(slot, 0, ncolumns);
	base->tts_nvalid = (AttrNumber) ncolumns;
}

CsOrigin
cs_slot_origin(TupleTableSlot *base)
{
	RowSlot *slot = (RowSlot *) base;

	return cs_row_origin(cs_table_get(slot->rel), &slot->row);
}

/* The mark that heap would show in a tuple's header. */
static CsMark
latest_mark(CsTable *table, const RowSlot *slot)
{
	CsMark	  latest = {.xid = slot->locker};
	CsMarkSet set;

	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	cs_marks_read_row(table, slot->row.rowid, &set);
	for (int i = 0; i < set.nmarks; i++)
		if (latest.action == CS_ACTION_LOCK && !cs_mark_has_lapsed(table, &set.marks[i]))
			latest = set.marks[i];
	return latest;
}

/* An index scan that reorders its rows hands them back as bare values with a TID. */
static bool
find_again(RowSlot *slot)
{
	TupleTableSlot *base = &slot->base.base;
	CsTable		   *table;
	CsRow			row;

	if (slot->scanned_rel == NULL || !ItemPointerIsValid(&base->tts_tid))
		return false;
	table = cs_table_get(slot->scanned_rel);
	if (!cs_row_find(table, cs_rowid_from_tid(&base->tts_tid), &row))
		return false;
	slot->rel = slot->scanned_rel;
	slot->row = (CsRow){.rowid = row.rowid, .origin = cs_row_origin(table, &row)};
	cs_row_release(&row);
	return true;
}

static Datum
getsysattr(TupleTableSlot *base, int attnum, bool *isnull)
{
	RowSlot *slot = (RowSlot *) base;
	CsTable *table;
	CsMark	 mark;

	if (slot->rel == NULL && !find_again(slot))
		return TTSOpsVirtual.getsysattr(base, attnum, isnull);
	table = cs_table_get(slot->rel);
	*isnull = false;
	if (attnum == MinTransactionIdAttributeNumber)
		return TransactionIdGetDatum((TransactionId) cs_row_origin(table, &slot->row).xid);
	mark = latest_mark(table, slot);
	if (attnum == MaxTransactionIdAttributeNumber)
		return TransactionIdGetDatum(mark.xid);
	return CommandIdGetDatum(mark.action != CS_ACTION_LOCK ? mark.cid :
															 cs_row_origin(table, &slot->row).cid);
}

static void
materialize(TupleTableSlot *base)
{
	RowSlot *slot = (RowSlot *) base;

	slot_getallattrs(base);
	if (slot->row.entry != NULL || slot->row.copy != NULL)
		cs_slot_origin(base);
	else
		TTSOpsVirtual.materialize(base);
}

static void
copyslot(TupleTableSlot *base, TupleTableSlot *source)
{
	RowSlot *slot = (RowSlot *) base;
	RowSlot *other = (RowSlot *) source;

	clear(base);
	TTSOpsVirtual.copyslot(base, source);
	base->tts_tid = source->tts_tid;
	if (source->tts_ops == &cs_slot_ops && other->rel != NULL)
	{
		slot->rel = other->rel;
		slot->row = (CsRow){.rowid = other->row.rowid, .origin = cs_slot_origin(source)};
		slot->locker = other->locker;
	}
}

static HeapTuple
copy_heap_tuple(TupleTableSlot *base)
{
	RowSlot	 *slot = (RowSlot *) base;
	HeapTuple tuple;

	slot_getallattrs(base);
	tuple = TTSOpsVirtual.copy_heap_tuple(base);
	tuple->t_self = base->tts_tid;
	tuple->t_tableOid = base->tts_tableOid;

	/* Triggers read the system columns of OLD and NEW from the header. */
	if (slot->rel != NULL)
	{
		CsOrigin origin = cs_slot_origin(base);

		tuple->t_data->t_infomask &= ~HEAP_XACT_MASK;
		tuple->t_data->t_infomask |= HEAP_XMAX_INVALID;
		HeapTupleHeaderSetXmin(tuple->t_data, (TransactionId) origin.xid);
		HeapTupleHeaderSetXmax(tuple->t_data, slot->locker);
		HeapTupleHeaderSetCmin(tuple->t_data, origin.cid);
	}
	return tuple;
}

#if PG_VERSION_NUM >= 180000
static MinimalTuple
copy_minimal_tuple(TupleTableSlot *base, Size extra_nbytes)
{
	slot_getallattrs(base);
	return TTSOpsVirtual.copy_minimal_tuple(base, extra_nbytes);
}
#else
static MinimalTuple
copy_minimal_tuple(TupleTableSlot *base)
{
	slot_getallattrs(base);
	return TTSOpsVirtual.copy_minimal_tuple(base);
}
#endif

#if PG_VERSION_NUM >= 170000
static bool
is_current_xact_tuple(TupleTableSlot *base)
{
	bool isnull;

	return TransactionIdIsCurrentTransactionId(
		DatumGetTransactionId(getsysattr(base, MinTransactionIdAttributeNumber, &isnull)));
}
#endif

const TupleTableSlotOps cs_slot_ops = {
	.base_slot_size = sizeof(RowSlot),
	.init = do_nothing,
	.release = clear,
	.clear = clear,
	.getsomeattrs = getsomeattrs,
	.getsysattr = getsysattr,
#if PG_VERSION_NUM >= 170000
	.is_current_xact_tuple = is_current_xact_tuple,
#endif
	.materialize = materialize,
	.copyslot = copyslot,
	.copy_heap_tuple = copy_heap_tuple,
	.copy_minimal_tuple = copy_minimal_tuple,
};

void
cs_slot_store(TupleTableSlot *base, Relation rel, CsRow *row)
{
	ExecClearTuple(base);
	if (base->tts_ops == &cs_slot_ops)
	{
		((RowSlot *) base)->rel = ((RowSlot *) base)->scanned_rel = rel;
		((RowSlot *) base)->row = *row;
		base->tts_flags &= ~TTS_FLAG_EMPTY;
	}
	else
	{
		cs_row_decode(cs_table_get(rel), row, base->tts_tupleDescriptor, 0,
					  base->tts_tupleDescriptor->natts, base->tts_values, base->tts_isnull);
		ExecMaterializeSlot(ExecStoreVirtualTuple(base));
		cs_row_release(row);
	}
	cs_rowid_to_tid(row->rowid, &base->tts_tid);
	base->tts_tableOid = RelationGetRelid(rel);
}

bool
cs_slot_fetch(TupleTableSlot *slot, Relation rel, CsRowId rowid, Snapshot snapshot, bool *dead)
{
	CsTable		 *table = cs_table_get(rel);
	MemoryContext caller = MemoryContextSwitchTo(slot->tts_mcxt);
	CsRow		  row;
	bool		  found = cs_row_find(table, rowid, &row);

	MemoryContextSwitchTo(caller);
	if (dead != NULL)
		*dead = !found;
	if (found && cs_row_is_visible(table, &row, snapshot, dead))
	{
		cs_slot_store(slot, rel, &row);
		return true;
	}
	cs_row_release(&row);
	return false;
}

void
cs_slot_set_inserted(TupleTableSlot *base, Relation rel, CsRowId rowid, CsOrigin origin,
					 TransactionId locker)
{
	cs_rowid_to_tid(rowid, &base->tts_tid);
	base->tts_tableOid = RelationGetRelid(rel);
	if (base->tts_ops == &cs_slot_ops)
	{
		RowSlot *slot = (RowSlot *) base;

		slot->rel = rel;
		slot->row.rowid = rowid;
		slot->row.origin = origin;
		slot->locker = locker;
	}
}
