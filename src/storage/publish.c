/*
 * publish.c
 *		Write changed rows to WAL as heap's records, which PostgreSQL decodes.
 *
 * Decoding takes from a heap record only its file and its tuples.  Replay looks
 * at neither if the record has an image of its page.  So each record here
 * carries an image of an empty page, which takes 24 bytes, and aims it at the
 * root of the free space map, a fork that these tables do not use.  Neither
 * decoding nor replay then needs this library.
 *
 * A record holds 64 kB of new tuples.  The large values of a wider row go ahead
 * of it, as records for the table's TOAST table, which likewise stays empty.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/insert.h"
#include "storage/publish.h"
#include "utils/memutils.h"

#define MAX_NEW_NBYTES (PG_UINT16_MAX - 64)
#define CHUNK_NBYTES (60 * 1024)
#define MAX_BATCH_NROWS 1024

/* An old tuple lies in the main part of its record, which a reader allocates whole. */
#define MAX_OLD_NBYTES (1000 * 1024 * 1024)

/* Decoding asserts that a tuple whose values went ahead would fit a page, and works if not. */
#ifdef USE_ASSERT_CHECKING
#define MAX_TOASTED_NBYTES MaxHeapTupleSize
#else
#define MAX_TOASTED_NBYTES MAX_NEW_NBYTES
#endif

/* The rows of a record that inserts several. */
typedef struct Batch
{
	int	 nrows;
	Size nbytes;
	char bytes[MAX_NEW_NBYTES];
} Batch;

/* For one row at a time. */
static MemoryContext row_context;

bool
cs_publish_is_needed(Relation rel)
{
	return RelationIsLogicallyLogged(rel) && !OidIsValid(rel->rd_rel->relrewrite);
}

static MemoryContext
enter_row_context(void)
{
	if (row_context == NULL)
		row_context =
			AllocSetContextCreate(TopMemoryContext, "columnstore publish", ALLOCSET_DEFAULT_SIZES);
	return MemoryContextSwitchTo(row_context);
}

static void
leave_row_context(MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	MemoryContextReset(row_context);
}

/* A tuple is logged as three fields of its header, and all that follows the header. */
static xl_heap_header
header_of(HeapTuple tuple)
{
	return (xl_heap_header){tuple->t_data->t_infomask2, tuple->t_data->t_infomask & ~HEAP_XACT_MASK,
							tuple->t_data->t_hoff};
}

static char *
body_of(HeapTuple tuple)
{
	return (char *) tuple->t_data + SizeofHeapTupleHeader;
}

static uint32
body_nbytes(HeapTuple tuple)
{
	return tuple->t_len - SizeofHeapTupleHeader;
}

static void
begin_record(Relation rel, void *record, Size nbytes)
{
	static PGAlignedBlock empty;

	if (PageIsNew((Page) empty.data))
		PageInit((Page) empty.data, BLCKSZ, 0);
	XLogBeginInsert();
	XLogRegisterBlock(0, &rel->rd_locator, FSM_FORKNUM, 0, (Page) empty.data,
					  REGBUF_FORCE_IMAGE | REGBUF_STANDARD | REGBUF_KEEP_DATA);
	XLogRegisterData(record, nbytes);
	XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
}

/* Either tuple may be NULL. */
static void
finish_record(uint8 kind, HeapTuple old, HeapTuple new)
{
	xl_heap_header old_header;
	xl_heap_header new_header;

	if (old != NULL)
	{
		old_header = header_of(old);
		XLogRegisterData((char *) &old_header, SizeOfHeapHeader);
		XLogRegisterData(body_of(old), body_nbytes(old));
	}
	if (new != NULL)
	{
		new_header = header_of(new);
		XLogRegisterBufData(0, (char *) &new_header, SizeOfHeapHeader);
		XLogRegisterBufData(0, body_of(new), body_nbytes(new));
	}
	XLogInsert(RM_HEAP_ID, kind);
}

static void
log_insert(Relation rel, HeapTuple tuple)
{
	xl_heap_insert record = {.offnum = FirstOffsetNumber, .flags = XLH_INSERT_CONTAINS_NEW_TUPLE};

	if (IsToastRelation(rel))
		record.flags |= XLH_INSERT_ON_TOAST_RELATION;
	begin_record(rel, &record, SizeOfHeapInsert);
	finish_record(XLOG_HEAP_INSERT, NULL, tuple);
}

static void
log_batch(Relation rel, Batch *batch)
{
	static OffsetNumber	 offsets[MAX_BATCH_NROWS];
	xl_heap_multi_insert record = {0};

	if (batch->nrows == 0)
		return;
	record.flags = XLH_INSERT_CONTAINS_NEW_TUPLE | XLH_INSERT_LAST_IN_MULTI;
	record.ntuples = batch->nrows;
	begin_record(rel, &record, SizeOfHeapMultiInsert);
	XLogRegisterData((char *) offsets, batch->nrows * sizeof(OffsetNumber));
	XLogRegisterBufData(0, batch->bytes, batch->nbytes);
	XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT);
	batch->nrows = 0;
	batch->nbytes = 0;
}

/* A tuple's own header is longer than that in a batch, with its padding. */
static void
add_to_batch(Relation rel, Batch *batch, HeapTuple tuple)
{
	xl_heap_header		  header = header_of(tuple);
	xl_multi_insert_tuple item = {body_nbytes(tuple), header.t_infomask2, header.t_infomask,
								  header.t_hoff};

	if (batch->nrows == MAX_BATCH_NROWS || batch->nbytes + tuple->t_len > MAX_NEW_NBYTES)
		log_batch(rel, batch);
	batch->nbytes = SHORTALIGN(batch->nbytes);
	memcpy(batch->bytes + batch->nbytes, &item, SizeOfMultiInsertTuple);
	batch->nbytes += SizeOfMultiInsertTuple;
	memcpy(batch->bytes + batch->nbytes, body_of(tuple), item.datalen);
	batch->nbytes += item.datalen;
	batch->nrows++;
}

/* At least the length of the tuple of these values. */
static Size
tuple_nbytes(Relation rel, Datum *values, bool *isnull)
{
	return MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(RelationGetNumberOfAttributes(rel))) +
		   heap_compute_data_size(RelationGetDescr(rel), values, isnull);
}

static HeapTuple
form_tuple(Relation rel, Datum *values, bool *isnull, Size max_nbytes)
{
	Size nbytes = tuple_nbytes(rel, values, isnull);

	if (nbytes > max_nbytes)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row of columnstore table \"%s\" is too big for logical decoding",
					   RelationGetRelationName(rel)),
				errdetail("It needs %zu bytes in one WAL record, which has room for %zu.", nbytes,
						  max_nbytes),
				errhint("Make the row narrower, or set wal_level to \"replica\"."));
	return heap_form_tuple(RelationGetDescr(rel), values, isnull);
}

/* Log a value in chunks, and return a pointer to them.  Ids must differ within a row. */
static Datum
send_ahead(Relation toast, const struct varlena *value, Oid id)
{
	uint32				   nbytes = VARSIZE_ANY_EXHDR(value);
	struct varatt_external external = {nbytes + VARHDRSZ, nbytes, id, RelationGetRelid(toast)};
	char				  *pointer = palloc(TOAST_POINTER_SIZE);
	bytea				  *chunk = palloc(VARHDRSZ + Min(nbytes, CHUNK_NBYTES));

	for (uint32 offset = 0; offset < nbytes; offset += CHUNK_NBYTES)
	{
		Datum	  values[] = {ObjectIdGetDatum(id), UInt32GetDatum(offset / CHUNK_NBYTES),
							  PointerGetDatum(chunk)};
		bool	  isnull[lengthof(values)] = {0};
		HeapTuple tuple;

		CHECK_FOR_INTERRUPTS();
		SET_VARSIZE(chunk, VARHDRSZ + Min(nbytes - offset, CHUNK_NBYTES));
		memcpy(VARDATA(chunk), VARDATA_ANY(value) + offset, VARSIZE(chunk) - VARHDRSZ);
		tuple = heap_form_tuple(RelationGetDescr(toast), values, isnull);
		log_insert(toast, tuple);
		heap_freetuple(tuple);
	}
	pfree(chunk);
	SET_VARTAG_EXTERNAL(pointer, VARTAG_ONDISK);
	memcpy(VARDATA_EXTERNAL(pointer), &external, sizeof(external));
	return PointerGetDatum(pointer);
}

/* The tuple of a new row.  What goes ahead of it must come right before it, after the batch. */
static HeapTuple
form_new(Relation rel, TupleTableSlot *slot, Batch *batch)
{
	TupleDesc descriptor = RelationGetDescr(rel);
	Datum	 *values = slot->tts_values;
	bool	 *isnull = slot->tts_isnull;
	Datum	 *pointers;
	Relation  toast;

	slot_getallattrs(slot);
	cs_insert_flatten(descriptor, &values, &isnull);
	if (tuple_nbytes(rel, values, isnull) <= MAX_NEW_NBYTES)
		return heap_form_tuple(descriptor, values, isnull);
	if (!OidIsValid(rel->rd_rel->reltoastrelid))
		return form_tuple(rel, values, isnull, MAX_NEW_NBYTES);

	if (batch != NULL)
		log_batch(rel, batch);
	toast = table_open(rel->rd_rel->reltoastrelid, AccessShareLock);
	pointers = palloc(descriptor->natts * sizeof(Datum));
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		struct varlena	 *value = (struct varlena *) DatumGetPointer(values[i]);
		bool			  moves = !isnull[i] && attribute->attlen == -1 &&
					 attribute->attstorage != TYPSTORAGE_PLAIN &&
					 VARSIZE_ANY(value) > TOAST_POINTER_SIZE;

		pointers[i] = moves ? send_ahead(toast, value, i + 1) : values[i];
	}
	table_close(toast, AccessShareLock);
	return form_tuple(rel, pointers, isnull, MAX_TOASTED_NBYTES);
}

void
cs_publish_inserts(Relation rel, TupleTableSlot **slots, int nslots)
{
	static Batch batch;

	batch.nrows = 0;
	batch.nbytes = 0;
	for (int i = 0; i < nslots; i++)
	{
		MemoryContext caller = enter_row_context();
		HeapTuple	  tuple = form_new(rel, slots[i], &batch);

		if (nslots == 1 || HeapTupleHasExternal(tuple))
			log_insert(rel, tuple);
		else
			add_to_batch(rel, &batch, tuple);
		leave_row_context(caller);
	}
	log_batch(rel, &batch);
}

/* What the table's replica identity wants of the old row, or NULL. */
static HeapTuple
form_old(CsTable *table, CsRow *old, TupleTableSlot *new)
{
	Relation   rel = table->rel;
	TupleDesc  descriptor = RelationGetDescr(rel);
	Datum	   values[MaxHeapAttributeNumber];
	bool	   isnull[MaxHeapAttributeNumber];
	Bitmapset *key;

	if (rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL)
	{
		cs_row_decode(table, old, descriptor, 0, descriptor->natts, values, isnull);
		return form_tuple(rel, values, isnull, MAX_OLD_NBYTES);
	}
	key = RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_IDENTITY_KEY);
	if (bms_is_empty(key) || (new != NULL && !cs_row_differs(table, old, new, key)))
		return NULL;
	memset(isnull, true, descriptor->natts);
	for (int member = -1; (member = bms_next_member(key, member)) >= 0;)
	{
		int i = member + FirstLowInvalidHeapAttributeNumber - 1;

		cs_row_decode(table, old, descriptor, i, i + 1, values, isnull);
	}
	return form_tuple(rel, values, isnull, MAX_OLD_NBYTES);
}

void
cs_publish_ending(CsTable *table, CsRow *row, TupleTableSlot *slot)
{
	Relation	  rel = table->rel;
	bool		  is_whole = rel->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
	MemoryContext caller = enter_row_context();
	HeapTuple	  old = form_old(table, row, slot);

	if (slot == NULL)
	{
		xl_heap_delete record = {.xmax = GetCurrentTransactionId(), .offnum = FirstOffsetNumber};

		if (old != NULL)
			record.flags = is_whole ? XLH_DELETE_CONTAINS_OLD_TUPLE : XLH_DELETE_CONTAINS_OLD_KEY;
		begin_record(rel, &record, SizeOfHeapDelete);
		finish_record(XLOG_HEAP_DELETE, old, NULL);
	}
	else
	{
		HeapTuple new = form_new(rel, slot, NULL);
		xl_heap_update record = {.old_xmax = GetCurrentTransactionId(),
								 .old_offnum = FirstOffsetNumber,
								 .flags = XLH_UPDATE_CONTAINS_NEW_TUPLE,
								 .new_offnum = FirstOffsetNumber};

		if (old != NULL)
			record.flags |= is_whole ? XLH_UPDATE_CONTAINS_OLD_TUPLE : XLH_UPDATE_CONTAINS_OLD_KEY;
		begin_record(rel, &record, SizeOfHeapUpdate);
		finish_record(XLOG_HEAP_UPDATE, old, new);
	}
	leave_row_context(caller);
}
