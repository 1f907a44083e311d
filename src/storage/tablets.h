/*
 * tablets.h
 *		The backend's cache of open tablets.
 *
 * A tablet never changes and its name is never reused, so the cache needs no
 * invalidation.  Nothing here reads a catalog or takes a heavyweight lock.
 */
#ifndef CS_TABLETS_H
#define CS_TABLETS_H

#include "lib/ilist.h"
#include "storage/directory.h"
#include "storage/idmap.h"
#include "tablet/reader.h"
#include "tablet/writer.h"

/* A tablet's hidden chunks come first, then one for each attribute. */
#define CS_CHUNK_ROWID 0
#define CS_CHUNK_XID 1
#define CS_CHUNK_CID 2
#define CS_NHIDDEN_CHUNKS 3

#define CS_HIDDEN_CHUNK_OPTIONS ((CsChunkOptions){.bloom = CS_BLOOM_OFF})

/* A tablet that has fewer chunks than this is older than the column. */
#define CS_CHUNK_OF_ATTNO(attno) ((attno) -1 + CS_NHIDDEN_CHUNKS)

typedef struct CsTabletKey
{
	uint64 table_serial;
	uint64 tablet_id;
	uint64 offset; /* in the blob */
} CsTabletKey;

typedef struct CsOpenTablet
{
	CsTabletKey key;
	CsTablet   *tablet;
	CsSource	source;
	int			npins; /* a pinned tablet stays open */

	/* The rest is private. */
	CsBlobReader	reader;
	CsIdMap			map;
	uint64			dead_id;
	CsMask		   *dead;
	uint64			rollups_id; /* these three are kept by rollups.c */
	uint64			nrollups;
	void		   *rollups;
	struct CsFence *fences;
	MemoryContext	context;
	Size			nbytes; /* as last counted */
	dlist_node		by_use;
} CsOpenTablet;

/* Unless it is pinned, the result lasts until the next call of a function here. */
extern CsOpenTablet *cs_tablets_open(CsTable *table, const CsEntry *entry);

/* The same for one that is a part of another of an entry's blobs. */
extern CsOpenTablet *cs_tablets_open_part(CsTable *table, const CsEntry *entry, const CsBlob *blob,
										  uint64 offset, uint64 nbytes);

/* The rows that nobody can see, as one mask for each vector, or NULL.  Lasts as long. */
extern const CsMask *cs_tablets_dead(CsTable *table, const CsEntry *entry);

static inline bool
cs_tablets_is_dead(CsTable *table, const CsEntry *entry, uint32 position)
{
	return entry->ndead > 0 && cs_masks_test(cs_tablets_dead(table, entry), position);
}

/* The abbreviation of the first key column, in the first row of a vector of a sorted tablet. */
extern int64 cs_tablets_fence(CsTable *table, const CsEntry *entry, uint32 vectorno);

/* Find a row by its id in an entry that finds ids.  False if it is not there, or dead. */
extern bool cs_tablets_locate(CsTable *table, const CsEntry *entry, CsRowId rowid,
							  uint32 *position);

extern CsRowId cs_tablets_rowid(CsTable *table, const CsEntry *entry, uint32 position);

/*
 * Cursors for fetching single values, shared by the whole backend.  A fetcher
 * and the values that it gave last until the next call of cs_fetcher_get().
 */
typedef struct CsFetcher CsFetcher;

extern CsFetcher *cs_fetcher_get(CsTable *table, const CsEntry *entry);

/* A fetcher of one's own lives in the current memory context, and pins its tablet until that is reset. */
extern CsFetcher *cs_fetcher_create(void);
extern void		  cs_fetcher_aim(CsFetcher *fetcher, CsTable *table, const CsEntry *entry);

extern CsOrigin cs_fetcher_origin(CsFetcher *fetcher, const CsEntry *entry, uint32 position);

/* A column of a sorted tablet's key. */
extern CsSortValue cs_fetcher_key(CsFetcher *fetcher, const CsSortKey *key, int column,
								  uint32 position);

extern int64 cs_fetcher_hidden(CsFetcher *fetcher, int chunk, uint32 position);

/* As cs_cursor_read(), or NULL if the tablet is older than the column. */
extern const CsVector *cs_fetcher_vector(CsFetcher *fetcher, int chunk, uint32 vectorno,
										 const uint16 *rows, int nrows);

/* The columns from first up to end, by index.  Dropped ones are null. */
extern void cs_fetcher_values(CsFetcher *fetcher, uint32 position, TupleDesc descriptor, int first,
							  int end, Datum *values, bool *isnull);

/* Forget what an error may have left half done, and trim the cache. */
extern void cs_tablets_end_transaction(bool aborted);

#endif
