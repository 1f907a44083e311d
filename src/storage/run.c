/*
 * run.c
 *		Write a run's maps, and follow them to rows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "storage/run.h"
#include "storage/tablets.h"

#define ORDINAL_CHUNK 0

const CsEntry *
cs_run_locate(CsTable *table, const CsEntry *entry, const CsEntry *end, CsRowId rowid,
			  uint32 *position)
{
	const CsEntry *map = entry;
	uint64		   ordinal;

	if (!cs_entry_finds_ids(entry) || entry->kind == CS_ENTRY_RESERVATION ||
		!cs_tablets_locate(table, entry, rowid, position))
		return NULL;
	if (entry->kind == CS_ENTRY_TABLET)
		return entry;

	/* A tablet whose rows are all dead has left the run. */
	ordinal = cs_fetcher_hidden(cs_fetcher_get(table, map), ORDINAL_CHUNK, *position);
	for (Size count = end - entry; count > 1; count -= count / 2)
		if (cs_entry_is_in_run(&entry[count / 2], map) && entry[count / 2].first_ordinal <= ordinal)
			entry += count / 2;
	*position = ordinal - entry->first_ordinal;
	if (entry->kind != CS_ENTRY_TABLET || ordinal - entry->first_ordinal >= entry->nrows)
		return NULL;
	return cs_tablets_is_dead(table, entry, *position) ? NULL : entry;
}

uint32
cs_map_add(CsMapWriter *map, CsRowId rowid, uint64 ordinal)
{
	uint32 nrows;

	if (map->writer == NULL)
	{
		map->writer = cs_writer_create(&(CsType){CS_KIND_INT, sizeof(int64), TYPALIGN_DOUBLE}, 1);
		cs_writer_set_options(map->writer, ORDINAL_CHUNK, CS_HIDDEN_CHUNK_OPTIONS);
		map->capacity = CS_VECTOR_NROWS;
		map->rowids = palloc(map->capacity * sizeof(CsRowId));
	}
	nrows = cs_writer_nrows(map->writer);
	if (nrows == map->capacity)
	{
		map->capacity *= 2;
		map->rowids = repalloc(map->rowids, map->capacity * sizeof(CsRowId));
	}
	map->rowids[nrows] = rowid;
	cs_writer_add(map->writer, &(Datum){ordinal}, &(bool){false});
	return nrows + 1;
}

CsEntry
cs_map_encode(CsMapWriter *map, CsBlobWriter *blob)
{
	CsEntry entry = {.kind = CS_ENTRY_MAP, .nrows = cs_writer_nrows(map->writer)};

	cs_writer_encode(map->writer, NULL, entry.nrows, cs_blob_append, blob);
	entry.nid_groups = cs_idmap_write(map->rowids, entry.nrows, cs_blob_append, blob);
	entry.first_rowid = map->rowids[0];
	entry.last_rowid = map->rowids[entry.nrows - 1];
	cs_writer_reset(map->writer);
	return entry;
}
