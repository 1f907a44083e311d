/*
 * insert.c
 *		The backend's write buffers.
 *
 * INSERT does not say how many rows will come.  So a transaction's first rows
 * go to the log, and those after them to a buffer, which becomes a tablet when
 * it is full, when someone may want to read it, or before commit.
 *
 * A buffer belongs to one file and one subtransaction.  Its table may be
 * dropped or truncated in a later subtransaction that then aborts, so a buffer
 * whose file is not its table's is left alone until the transaction ends.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "compat.h"
#include "storage/changed.h"
#include "storage/insert.h"
#include "storage/log.h"
#include "storage/predicate.h"
#include "storage/rollups.h"
#include "utils/memutils.h"

#define MAX_LOGGED_NROWS 1000
#define MAX_LOGGED_NBYTES (4 * 1024 * 1024)
#define MIN_RESERVED_NROWS 1024

/* For all buffers of a backend together. */
#define MAX_BUFFERED_NBYTES (2 * CS_BUILDER_MAX_NBYTES)

typedef struct WriteBuffer
{
	RelFileLocator	 node;
	Oid				 relid;
	SubTransactionId subid;
	uint64			 nrows;			/* inserted since somebody had to read them */
	Size			 logged_nbytes; /* of those */
	CsBuilder		*builder;		/* or NULL */
	Size			 peak_nbytes;	/* a builder keeps its memory from tablet to tablet */
	CsRowId			 next_rowid;	/* the ids that are left of the last reservation */
	CsRowId			 end_rowid;
	uint64			 last_use;
} WriteBuffer;

/* All in TopTransactionContext. */
static HTAB		   *buffers;
static List		   *filled_buffers; /* those with a builder */
static WriteBuffer *last_buffer;
static Size			buffered_nbytes;
static uint64		use_clock;
static bool			committing;

/* For one row at a time. */
static MemoryContext row_context;

/* A rollup's functions run while a buffer is half written. */
static void
refuse_reentry(void)
{
	if (unlikely(cs_rollups_are_running))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a rollup's functions cannot use columnstore tables"));
}

static WriteBuffer *
find_buffer(Relation rel, HASHACTION action)
{
	WriteBuffer *buffer;
	bool		 found;

	refuse_reentry();
	if (last_buffer != NULL && RelFileLocatorEquals(last_buffer->node, rel->rd_locator))
		return last_buffer;
	if (buffers == NULL)
	{
		HASHCTL control = {.keysize = sizeof(RelFileLocator),
						   .entrysize = sizeof(WriteBuffer),
						   .hcxt = TopTransactionContext};

		if (action == HASH_FIND)
			return NULL;
		buffers =
			hash_create("columnstore buffers", 4, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	buffer = hash_search(buffers, &rel->rd_locator, action, &found);
	if (buffer != NULL && !found)
		*buffer = (WriteBuffer){.node = rel->rd_locator};
	return last_buffer = buffer;
}

static void
free_builder(WriteBuffer *buffer)
{
	if (buffer->builder == NULL)
		return;
	cs_builder_free(buffer->builder);
	filled_buffers = list_delete_ptr(filled_buffers, buffer);
	buffered_nbytes -= buffer->peak_nbytes;
	buffer->builder = NULL;
	buffer->peak_nbytes = 0;
}

static void
restart_buffer(WriteBuffer *buffer)
{
	free_builder(buffer);
	*buffer = (WriteBuffer){.node = buffer->node};
}

static void
write_tablet(WriteBuffer *buffer, Relation rel)
{
	if (buffer->builder == NULL || cs_builder_nrows(buffer->builder) == 0)
		return;
	cs_builder_publish(buffer->builder, cs_table_get(rel));

	/* A serializable reader that came after the insertion could not find these rows. */
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
}

/* False if the buffer's file is not its table's. */
static bool
write_tablet_of(WriteBuffer *buffer)
{
	Relation rel = RelationIdGetRelation(buffer->relid);
	bool	 current = rel != NULL && RelFileLocatorEquals(rel->rd_locator, buffer->node);

	if (current)
		write_tablet(buffer, rel);
	if (rel != NULL)
		RelationClose(rel);
	return current;
}

/* Free the buffer that has the most memory and has been idle the longest. */
static void
evict_buffer(void)
{
	WriteBuffer *victim = NULL;
	double		 best = -1;
	ListCell	*cell;

	foreach(cell, filled_buffers)
	{
		WriteBuffer *buffer = lfirst(cell);
		double		 score = (double) buffer->peak_nbytes *
					   (1 + (double) (use_clock - buffer->last_use) / (MAX_LOGGED_NROWS * 64));

		if (score > best)
		{
			victim = buffer;
			best = score;
		}
	}
	if (victim == NULL)
		return;
	if (write_tablet_of(victim))
		free_builder(victim);
	else
	{
		buffered_nbytes -= victim->peak_nbytes;
		victim->peak_nbytes = 0;
	}
}

static void
start_builder(WriteBuffer *buffer, Relation rel)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	CsBuilder	 *builder = cs_builder_create(rel);

	filled_buffers = lappend(filled_buffers, buffer);
	buffer->builder = builder;
	buffer->relid = RelationGetRelid(rel);
	MemoryContextSwitchTo(caller);
}

/* Reservations grow with the load, so that at most half of their ids are wasted. */
static void
reserve_ids(WriteBuffer *buffer, Relation rel)
{
	uint32 nrows = Min(Max(buffer->nrows, MIN_RESERVED_NROWS), (uint64) cs_tablet_max_nrows);

	buffer->next_rowid = cs_directory_reserve(
		cs_table_get(rel), nrows,
		rel->rd_rel->relhasindex ? GetCurrentFullTransactionId() : InvalidFullTransactionId);
	buffer->end_rowid = buffer->next_rowid + nrows;
}

static CsRowId
add_to_buffer(WriteBuffer *buffer, Relation rel, CsOrigin origin, const Datum *values,
			  const bool *isnull)
{
	CsRowId rowid;
	Size	nbytes;

	if (buffer->builder == NULL)
		start_builder(buffer, rel);
	if (buffer->next_rowid == buffer->end_rowid)
		reserve_ids(buffer, rel);
	rowid = buffer->next_rowid++;
	cs_builder_add(buffer->builder, rowid, origin, values, isnull);
	buffer->last_use = ++use_clock;

	nbytes = cs_builder_nbytes(buffer->builder);
	if (nbytes > buffer->peak_nbytes)
	{
		buffered_nbytes += nbytes - buffer->peak_nbytes;
		buffer->peak_nbytes = nbytes;
	}
	if (cs_builder_is_full(buffer->builder))
		write_tablet(buffer, rel);
	if (buffered_nbytes > MAX_BUFFERED_NBYTES)
		evict_buffer();
	return rowid;
}

static CsRowId
add_to_log(WriteBuffer *buffer, Relation rel, CsOrigin origin, const Datum *values,
		   const bool *isnull, uint32 speculative_token)
{
	Size	  nbytes;
	CsLogRow *row = cs_logrow_form(RelationGetDescr(rel), values, isnull, &nbytes);

	row->xid = (TransactionId) origin.xid;
	row->cid = origin.cid;
	row->speculative_token = speculative_token;
	buffer->logged_nbytes += nbytes;
	return cs_log_append(cs_table_get(rel), row, nbytes);
}

void
cs_insert_flatten(TupleDesc descriptor, Datum **values, bool **isnull)
{
	/* It stands in for a null, because a branch on nulls is hard to predict. */
	static const struct varlena plain;
	bool						is_copy = false;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute	  attribute = TupleDescAttr(descriptor, i);
		const struct varlena *choices[] = {(struct varlena *) DatumGetPointer((*values)[i]),
										   &plain};
		const struct varlena *value = choices[(*isnull)[i]];

		if (attribute->attisdropped ? (*isnull)[i] :
									  attribute->attlen != -1 || !(VARATT_IS_EXTERNAL(value) |
																   VARATT_IS_COMPRESSED(value)))
			continue;
		if (!is_copy)
		{
			*values = memcpy(palloc(descriptor->natts * sizeof(Datum)), *values,
							 descriptor->natts * sizeof(Datum));
			*isnull = memcpy(palloc(descriptor->natts), *isnull, descriptor->natts);
			is_copy = true;
		}
		if (attribute->attisdropped)
			(*isnull)[i] = true;
		else
			(*values)[i] = PointerGetDatum(detoast_attr(unconstify(struct varlena *, value)));
	}
}

static bool
log_has_had_enough(const WriteBuffer *buffer)
{
	return buffer->builder != NULL || buffer->logged_nbytes >= MAX_LOGGED_NBYTES ||
		   buffer->nrows >= (uint64) Min(MAX_LOGGED_NROWS, cs_tablet_max_nrows);
}

CsRowId
cs_insert(Relation rel, CsOrigin origin, Datum *values, bool *isnull, CsRoute route,
		  uint32 speculative_token)
{
	WriteBuffer	 *buffer = find_buffer(rel, HASH_ENTER);
	TupleDesc	  descriptor = RelationGetDescr(rel);
	MemoryContext caller;
	CsRowId		  rowid;

	cs_changed_note(rel);
	if (row_context == NULL)
		row_context =
			AllocSetContextCreate(TopMemoryContext, "columnstore insert", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(row_context);
	if (buffer->subid != GetCurrentSubTransactionId() ||
		(buffer->builder != NULL &&
		 cs_builder_descriptor(buffer->builder)->natts != descriptor->natts))
	{
		write_tablet(buffer, rel);
		restart_buffer(buffer);
		buffer->subid = GetCurrentSubTransactionId();
	}
	cs_insert_flatten(descriptor, &values, &isnull);
	if (route == CS_ROUTE_LOG || committing ||
		(route == CS_ROUTE_ANY && !log_has_had_enough(buffer)))
		rowid = add_to_log(buffer, rel, origin, values, isnull, speculative_token);
	else
		rowid = add_to_buffer(buffer, rel, origin, values, isnull);
	buffer->nrows++;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(row_context);
	return rowid;
}

CsLogRow *
cs_insert_find(Relation rel, CsRowId rowid)
{
	WriteBuffer *buffer = find_buffer(rel, HASH_FIND);
	Datum		 values[MaxHeapAttributeNumber];
	bool		 isnull[MaxHeapAttributeNumber];
	CsOrigin	 origin;
	CsLogRow	*row;
	Size		 nbytes;

	if (buffer == NULL || buffer->builder == NULL ||
		!cs_builder_find(buffer->builder, rowid, &origin, values, isnull))
		return NULL;
	row = cs_logrow_form(cs_builder_descriptor(buffer->builder), values, isnull, &nbytes);
	row->xid = (TransactionId) origin.xid;
	row->cid = origin.cid;
	return row;
}

uint32
cs_insert_nbuffered(Relation rel)
{
	WriteBuffer *buffer = find_buffer(rel, HASH_FIND);

	return buffer != NULL && buffer->builder != NULL ? cs_builder_nrows(buffer->builder) : 0;
}

void
cs_insert_flush(Relation rel)
{
	WriteBuffer *buffer = find_buffer(rel, HASH_FIND);

	if (buffer == NULL)
		return;
	write_tablet(buffer, rel);
	restart_buffer(buffer);
}

void
cs_insert_flush_all(void)
{
	refuse_reentry();
	for (int i = list_length(filled_buffers) - 1; i >= 0; i--)
	{
		WriteBuffer *buffer = list_nth(filled_buffers, i);

		if (write_tablet_of(buffer))
			restart_buffer(buffer);
	}
}

void
cs_insert_discard(Relation rel)
{
	WriteBuffer *buffer = find_buffer(rel, HASH_FIND);

	if (buffer != NULL)
		restart_buffer(buffer);
}

void
cs_insert_before_commit(void)
{
	committing = true;
	cs_insert_flush_all();
}

void
cs_insert_abort_subtransaction(SubTransactionId subid)
{
	for (int i = list_length(filled_buffers) - 1; i >= 0; i--)
	{
		WriteBuffer *buffer = list_nth(filled_buffers, i);

		if (buffer->subid >= subid)
			restart_buffer(buffer);
	}
}

void
cs_insert_end_transaction(void)
{
	buffers = NULL;
	filled_buffers = NIL;
	last_buffer = NULL;
	buffered_nbytes = 0;
	committing = false;
	if (row_context != NULL)
		MemoryContextReset(row_context);
}
