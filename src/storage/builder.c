/*
 * builder.c
 *		Give rows their hidden columns, and store a tablet with its id map.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "storage/builder.h"
#include "storage/space.h"
#include "storage/tablets.h"
#include "storage/type.h"
#include "utils/memutils.h"

int cs_tablet_max_nrows = 256 * 1024;

struct CsBuilder
{
	MemoryContext context;
	TupleDesc	  descriptor;
	CsWriter	 *writer;
	Datum		 *values; /* one row, with its hidden columns */
	bool		 *isnull;
	CsEntry		  entry; /* so far */
	bool		  ascending;
};

typedef struct PlacedId
{
	CsRowId rowid;
	uint32	row;
} PlacedId;

#define ST_SORT sort_by_id
#define ST_ELEMENT_TYPE PlacedId
#define ST_COMPARE(a, b) (((a)->rowid > (b)->rowid) - ((a)->rowid < (b)->rowid))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
forget_rows(CsBuilder *builder)
{
	cs_writer_reset(builder->writer);
	builder->entry = (CsEntry){.min_xid = PG_UINT64_MAX, .settled_xid = PG_UINT64_MAX};
	builder->ascending = true;
}

CsBuilder *
cs_builder_create(TupleDesc descriptor)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore builder", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	CsBuilder	 *builder = palloc(sizeof(CsBuilder));
	int			  nchunks = descriptor->natts + CS_NHIDDEN_CHUNKS;
	CsType		 *types = palloc(nchunks * sizeof(CsType));

	for (int i = 0; i < nchunks; i++)
	{
		Oid typid = i < CS_NHIDDEN_CHUNKS ?
						InvalidOid :
						TupleDescAttr(descriptor, i - CS_NHIDDEN_CHUNKS)->atttypid;

		types[i] = cs_type_of(OidIsValid(typid) ? typid : INT8OID);
	}
	builder->context = context;
	builder->descriptor = CreateTupleDescCopy(descriptor);
	builder->writer = cs_writer_create(types, nchunks);
	builder->values = palloc(nchunks * sizeof(Datum));
	builder->isnull = palloc0(nchunks * sizeof(bool));
	for (int i = 0; i < CS_NHIDDEN_CHUNKS; i++)
		cs_writer_set_options(builder->writer, i, (CsChunkOptions){.bloom = CS_BLOOM_OFF});
	forget_rows(builder);
	MemoryContextSwitchTo(caller);
	return builder;
}

void
cs_builder_free(CsBuilder *builder)
{
	MemoryContextDelete(builder->context);
}

TupleDesc
cs_builder_descriptor(const CsBuilder *builder)
{
	return builder->descriptor;
}

void
cs_builder_add(CsBuilder *builder, CsRowId rowid, CsOrigin origin, const Datum *values,
			   const bool *isnull)
{
	CsEntry *entry = &builder->entry;
	int		 natts = builder->descriptor->natts;

	builder->values[CS_CHUNK_ROWID] = rowid;
	builder->values[CS_CHUNK_XID] = origin.xid;
	builder->values[CS_CHUNK_CID] = origin.settled ? 0 : origin.cid;
	memcpy(builder->values + CS_NHIDDEN_CHUNKS, values, natts * sizeof(Datum));
	memcpy(builder->isnull + CS_NHIDDEN_CHUNKS, isnull, natts * sizeof(bool));
	cs_writer_add(builder->writer, builder->values, builder->isnull);

	builder->ascending &= rowid >= entry->last_rowid;
	entry->last_rowid = Max(entry->last_rowid, rowid);
	entry->min_xid = Min(entry->min_xid, origin.xid);
	entry->max_xid = Max(entry->max_xid, origin.xid);
	if (!origin.settled)
		entry->settled_xid = Min(entry->settled_xid, origin.xid);
}

uint32
cs_builder_nrows(const CsBuilder *builder)
{
	return cs_writer_nrows(builder->writer);
}

Size
cs_builder_nbytes(const CsBuilder *builder)
{
	return cs_writer_nbytes(builder->writer);
}

static uint64
hidden_value(CsBuilder *builder, int chunk, uint32 row)
{
	bool isnull;

	return cs_writer_value(builder->writer, chunk, row, &isnull);
}

bool
cs_builder_find(CsBuilder *builder, CsRowId rowid, CsOrigin *origin, Datum *values, bool *isnull)
{
	uint32 row = 0;

	Assert(builder->ascending);
	if (cs_builder_nrows(builder) == 0)
		return false;
	for (uint32 count = cs_builder_nrows(builder); count > 1; count -= count / 2)
		row += hidden_value(builder, CS_CHUNK_ROWID, row + count / 2) <= rowid ? count / 2 : 0;
	if (hidden_value(builder, CS_CHUNK_ROWID, row) != rowid)
		return false;
	*origin = (CsOrigin){hidden_value(builder, CS_CHUNK_XID, row),
						 hidden_value(builder, CS_CHUNK_CID, row)};
	for (int i = 0; i < builder->descriptor->natts; i++)
		values[i] = cs_writer_value(builder->writer, CS_CHUNK_OF_ATTNO(i + 1), row, &isnull[i]);
	return true;
}

/* Sort the ids, and return the order of their rows. */
static uint32 *
order_by_id(CsRowId *rowids, uint32 nrows)
{
	PlacedId *placed = palloc(nrows * sizeof(PlacedId));
	uint32	 *order = palloc(nrows * sizeof(uint32));

	for (uint32 row = 0; row < nrows; row++)
		placed[row] = (PlacedId){rowids[row], row};
	sort_by_id(placed, nrows);
	for (uint32 i = 0; i < nrows; i++)
	{
		rowids[i] = placed[i].rowid;
		order[i] = placed[i].row;
	}
	pfree(placed);
	return order;
}

/* Returns the entry but for its blob. */
static CsEntry
encode(CsBuilder *builder, CsBlobWriter *blob)
{
	CsEntry	 entry = builder->entry;
	uint32	 nrows = cs_builder_nrows(builder);
	CsRowId *rowids = palloc(nrows * sizeof(CsRowId));

	for (uint32 row = 0; row < nrows; row++)
		rowids[row] = hidden_value(builder, CS_CHUNK_ROWID, row);
	cs_writer_encode(builder->writer, builder->ascending ? NULL : order_by_id(rowids, nrows), nrows,
					 cs_blob_append, blob);
	entry.nid_groups = cs_idmap_write(rowids, nrows, cs_blob_append, blob);
	entry.first_rowid = rowids[0];
	entry.nrows = nrows;
	entry.settled_xid = Min(entry.settled_xid, entry.max_xid + 1);
	entry.raw_nkilobytes = cs_builder_nbytes(builder) / 1024;
	return entry;
}

static CsEntry
finish(CsBuilder *builder, CsTable *table, bool publish)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore store", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	CsBlobWriter  blob = {.context = context};
	CsEntry		  entry = encode(builder, &blob);

	cs_space_lock(table, ShareLock);
	entry.data = cs_blob_finish(&blob, table);
	if (publish)
		cs_directory_add(table, &entry);
	forget_rows(builder);
	cs_space_unlock(table, ShareLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return entry;
}

CsEntry
cs_builder_store(CsBuilder *builder, CsTable *table)
{
	return finish(builder, table, false);
}

void
cs_builder_publish(CsBuilder *builder, CsTable *table)
{
	finish(builder, table, true);
}
