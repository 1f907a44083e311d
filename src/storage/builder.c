/*
 * builder.c
 *		Give rows their hidden columns, and store a tablet with its id map.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/builder.h"
#include "storage/rollups.h"
#include "storage/run.h"
#include "storage/space.h"
#include "storage/tablets.h"
#include "storage/type.h"
#include "utils/memutils.h"

int cs_tablet_max_nrows = 256 * 1024;

struct CsBuilder
{
	MemoryContext context;
	TupleDesc	  descriptor;
	CsSortKey	  key;
	CsRecipe	  recipe;
	CsWriter	 *writer;
	Datum		 *values; /* one row, with its hidden columns */
	bool		 *isnull;
	CsEntry		  entry; /* so far */
	bool		  ascending;
};

/* A row, with its id or the abbreviation of its first key column. */
typedef struct Ranked
{
	int64  rank;
	uint32 row;
} Ranked;

static CsSortValue
key_value(CsBuilder *builder, int column, uint32 row)
{
	bool  isnull;
	Datum value = cs_writer_value(builder->writer, CS_CHUNK_OF_ATTNO(builder->key.attnos[column]),
								  row, &isnull);

	return cs_sort_value(cs_sort_key_type(&builder->key, column), value, isnull);
}

static int
break_tie(CsBuilder *builder, uint32 a, uint32 b)
{
	for (int column = 0; column < builder->key.ncolumns; column++)
	{
		CsSortValue x = key_value(builder, column, a);
		CsSortValue y = key_value(builder, column, b);
		int			order = cs_sort_compare(&builder->key, column, &x, &y);

		if (order != 0)
			return order;
	}
	return (a > b) - (a < b);
}

#define ST_SORT sort_ranked
#define ST_ELEMENT_TYPE Ranked
#define ST_COMPARE_ARG_TYPE CsBuilder
#define ST_COMPARE(a, b, builder) \
	((a)->rank < (b)->rank ? -1 : \
	 (a)->rank > (b)->rank ? 1 : \
							 break_tie(builder, (a)->row, (b)->row))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
forget_rows(CsBuilder *builder)
{
	cs_writer_reset(builder->writer);
	builder->entry = (CsEntry){.kind = CS_ENTRY_TABLET,
							   .first_rowid = CS_END_OF_ROWIDS,
							   .min_xid = PG_UINT64_MAX,
							   .settled_xid = PG_UINT64_MAX};
	builder->ascending = true;
}

CsBuilder *
cs_builder_create(Relation rel)
{
	TupleDesc	  descriptor = RelationGetDescr(rel);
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
	builder->recipe = cs_recipe_of(rel);
	builder->key = cs_sort_key_of(rel);
	builder->writer = cs_writer_create(types, nchunks);
	builder->values = palloc(nchunks * sizeof(Datum));
	builder->isnull = palloc0(nchunks * sizeof(bool));
	for (int i = 0; i < nchunks; i++)
		cs_writer_set_options(
			builder->writer, i,
			i < CS_NHIDDEN_CHUNKS ?
				CS_HIDDEN_CHUNK_OPTIONS :
				cs_options_for_column(rel, (AttrNumber) (i - CS_NHIDDEN_CHUNKS + 1)));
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
cs_builder_set_key(CsBuilder *builder, const CsSortKey *key)
{
	builder->key = *key;
}

void
cs_builder_set_recipe(CsBuilder *builder, const CsRecipe *recipe)
{
	builder->recipe = *recipe;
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
	entry->first_rowid = Min(entry->first_rowid, rowid);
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

/* The numbers of the rows, in the order of their ids or of the key. */
static uint32 *
sort_rows(CsBuilder *builder, bool by_key)
{
	uint32	nrows = cs_builder_nrows(builder);
	int64	flip = by_key && cs_sort_key_descends(&builder->key, 0) ? -1 : 0;
	Ranked *ranked = palloc(nrows * sizeof(Ranked));
	uint32 *order = palloc(nrows * sizeof(uint32));

	for (uint32 row = 0; row < nrows; row++)
		ranked[row] = (Ranked){by_key ? key_value(builder, 0, row).abbreviation ^ flip :
										(int64) hidden_value(builder, CS_CHUNK_ROWID, row),
							   row};
	sort_ranked(ranked, nrows, builder);
	for (uint32 i = 0; i < nrows; i++)
		order[i] = ranked[i].row;
	pfree(ranked);
	return order;
}

/* Returns the entry but for its blob. */
static CsEntry
encode(CsBuilder *builder, const uint32 *order, CsBlobWriter *blob)
{
	CsEntry entry = builder->entry;

	entry.nrows = cs_builder_nrows(builder);
	entry.key = builder->key;
	entry.settled_xid = Min(entry.settled_xid, entry.max_xid + 1);
	entry.raw_nkilobytes = cs_builder_nbytes(builder) / 1024;
	entry.recipe = cs_recipe_apply(&builder->recipe, builder->writer);
	cs_writer_encode(builder->writer, order, entry.nrows, cs_blob_append, blob);
	return entry;
}

static CsBuilt
encode_by_id(CsBuilder *builder, CsBlobWriter *blob)
{
	uint32	*order = builder->ascending ? NULL : sort_rows(builder, false);
	CsEntry	 entry = encode(builder, order, blob);
	CsRowId *rowids = palloc(entry.nrows * sizeof(CsRowId));

	for (uint32 i = 0; i < entry.nrows; i++)
		rowids[i] = hidden_value(builder, CS_CHUNK_ROWID, order != NULL ? order[i] : i);
	entry.nid_groups = cs_idmap_write(rowids, entry.nrows, cs_blob_append, blob);
	return (CsBuilt){1, {entry}};
}

static CsBuilt
encode_by_key(CsBuilder *builder, CsBlobWriter *blobs)
{
	uint32		nrows = cs_builder_nrows(builder);
	uint32	   *by_key = sort_rows(builder, true);
	uint32	   *by_id = builder->ascending ? NULL : sort_rows(builder, false);
	uint32	   *ordinals = palloc(nrows * sizeof(uint32));
	CsMapWriter map = {0};
	CsBuilt		built = {2};

	for (uint32 i = 0; i < nrows; i++)
		ordinals[by_key[i]] = i;
	for (uint32 i = 0; i < nrows; i++)
	{
		uint32 row = by_id != NULL ? by_id[i] : i;

		cs_map_add(&map, hidden_value(builder, CS_CHUNK_ROWID, row), ordinals[row]);
	}
	built.entries[0] = cs_map_encode(&map, &blobs[0]);
	built.entries[1] = encode(builder, by_key, &blobs[1]);
	return built;
}

typedef enum Purpose
{
	STORE,
	PUBLISH,
	STORE_IN_ORDER
} Purpose;

static CsBuilt
finish(CsBuilder *builder, CsTable *table, Purpose purpose)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore store", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	CsBlobWriter  blobs[] = {{.context = context}, {.context = context}};
	CsBuilt		  built;

	if (purpose == STORE_IN_ORDER)
		built = (CsBuilt){1, {encode(builder, NULL, blobs)}};
	else if (builder->key.ncolumns > 0)
		built = encode_by_key(builder, blobs);
	else
		built = encode_by_id(builder, blobs);
	cs_space_lock(table, ShareLock);
	for (int i = 0; i < built.nentries; i++)
		built.entries[i].data = cs_blob_finish(&blobs[i], table);
	if (built.entries[0].kind == CS_ENTRY_MAP)
		built.entries[0].run_id = built.entries[1].run_id = built.entries[0].data.id;
	cs_rollups_write(table, &built.entries[built.nentries - 1]);
	if (purpose == PUBLISH)
		cs_directory_add(table, built.entries, built.nentries);
	forget_rows(builder);
	cs_space_unlock(table, ShareLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return built;
}

CsBuilt
cs_builder_store(CsBuilder *builder, CsTable *table)
{
	return finish(builder, table, STORE);
}

void
cs_builder_publish(CsBuilder *builder, CsTable *table)
{
	finish(builder, table, PUBLISH);
}

CsEntry
cs_builder_store_in_order(CsBuilder *builder, CsTable *table)
{
	return finish(builder, table, STORE_IN_ORDER).entries[0];
}
