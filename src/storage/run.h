/*
 * run.h
 *		Sorted runs: tablets whose rows are in the order of a key, and the maps
 *		that find those rows by id.
 *
 * A row's ordinal is its place in the whole run.  A map is a tablet with one
 * chunk, of ordinals, whose rows are in the order of their ids.  In the
 * directory a run's maps come first, and then its tablets in order.
 */
#ifndef CS_RUN_H
#define CS_RUN_H

#include "storage/directory.h"
#include "tablet/writer.h"

static inline bool
cs_entry_is_in_run(const CsEntry *entry, const CsEntry *member)
{
	return entry->run_id != 0 && entry->run_id == member->run_id;
}

/*
 * Find a row that is not known to be dead, through an entry of any kind, in a
 * directory that ends at end.  Returns its tablet, or NULL.
 */
extern const CsEntry *cs_run_locate(CsTable *table, const CsEntry *entry, const CsEntry *end,
									CsRowId rowid, uint32 *position);

/* Collects one map after another.  Start it zeroed. */
typedef struct CsMapWriter
{
	CsWriter *writer;
	CsRowId	 *rowids;
	uint32	  capacity;
} CsMapWriter;

/* Ids ascend.  Allocates in the current memory context.  Returns the number of rows held. */
extern uint32 cs_map_add(CsMapWriter *map, CsRowId rowid, uint64 ordinal);

/* Encode the rows held, and forget them.  Returns the entry but for its blob and run. */
extern CsEntry cs_map_encode(CsMapWriter *map, CsBlobWriter *blob);

#endif
