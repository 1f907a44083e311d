/*
 * tablets.c
 *		Keep tablets open, in bounded memory, and fetch single values from them.
 *
 * A tablet's blob holds the tablet itself and then its id map.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "storage/tablets.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#define MAX_CACHE_NBYTES (64 * 1024 * 1024)

#define NFETCHERS 4

/* A fetcher that has met very large values gives its memory back. */
#define MAX_FETCHER_NBYTES (8 * 1024 * 1024)

typedef struct FetchedChunk
{
	CsCursor *cursor;
	uint64	  visit; /* in which the cursor was last opened */
} FetchedChunk;

typedef struct CsFence
{
	int64 abbreviation;
	bool  is_known;
} CsFence;

struct CsFetcher
{
	CsOpenTablet		 *open; /* pinned, or NULL */
	uint64				  visit;
	uint64				  last_use;
	MemoryContext		  context;
	int					  nchunks;
	FetchedChunk		 *chunks;
	MemoryContextCallback on_reset;
};

static MemoryContext cache_context;
static HTAB			*cache;
static dlist_head	 by_use = DLIST_STATIC_INIT(by_use);
static Size			 cache_nbytes;
static CsFetcher	 fetchers[NFETCHERS];
static uint64		 fetcher_clock;

static void
read_source(CsSource *source, uint64 offset, Size nbytes, void *destination)
{
	CsOpenTablet *open = (CsOpenTablet *) ((char *) source - offsetof(CsOpenTablet, source));

	cs_blob_read(&open->reader, open->key.offset + offset, nbytes, destination);
}

/* A tablet takes more memory as more of it is parsed. */
static void
count_memory(CsOpenTablet *open)
{
	cache_nbytes += open->context->mem_allocated - open->nbytes;
	open->nbytes = open->context->mem_allocated;
}

static void
trim_cache(void)
{
	dlist_mutable_iter iterator;

	dlist_foreach_modify(iterator, &by_use)
	{
		CsOpenTablet *open = dlist_container(CsOpenTablet, by_use, iterator.cur);

		if (cache_nbytes <= MAX_CACHE_NBYTES)
			break;
		if (open->npins > 0)
			continue;
		cache_nbytes -= open->nbytes;
		dlist_delete(&open->by_use);
		MemoryContextDelete(open->context);
		hash_search(cache, &open->key, HASH_REMOVE, NULL);
	}
}

static CsOpenTablet *
find_tablet(CsTabletKey key)
{
	CsOpenTablet *open;
	bool		  found;

	if (cache == NULL)
	{
		HASHCTL control = {.keysize = sizeof(CsTabletKey), .entrysize = sizeof(CsOpenTablet)};

		cache_context =
			AllocSetContextCreate(TopMemoryContext, "columnstore tablets", ALLOCSET_DEFAULT_SIZES);
		control.hcxt = cache_context;
		cache =
			hash_create("columnstore tablets", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	open = hash_search(cache, &key, HASH_FIND, &found);
	if (!found)
	{
		MemoryContext context;

		trim_cache();
		context = AllocSetContextCreate(cache_context, "columnstore tablet", 0, 1024, 64 * 1024);
		open = hash_search(cache, &key, HASH_ENTER, &found);
		*open = (CsOpenTablet){.key = key, .context = context};
	}
	else
		dlist_delete(&open->by_use);
	dlist_push_tail(&by_use, &open->by_use);
	return open;
}

static CsTablet *
parse_tablet(CsOpenTablet *open, const CsEntry *entry, const CsBlob *blob, uint64 nbytes)
{
	MemoryContext caller = MemoryContextSwitchTo(open->context);

	/* An earlier attempt may have failed. */
	MemoryContextReset(open->context);
	open->source.nbytes = nbytes;
	open->source.tablet_id = entry->data.id;
	open->source.read = read_source;
	cs_blob_open(&open->reader, open->reader.rel, blob, entry->data.id, true);
	MemoryContextSwitchTo(caller);
	return cs_tablet_open(&open->source, open->context);
}

static inline CsOpenTablet *
use_tablet(CsTable *table, CsTabletKey key)
{
	CsOpenTablet *open =
		dlist_is_empty(&by_use) ? NULL : dlist_tail_element(CsOpenTablet, by_use, &by_use);

	if (open != NULL)
		count_memory(open);
	if (open == NULL || memcmp(&open->key, &key, sizeof(key)) != 0)
		open = find_tablet(key);
	open->source.table_name = RelationGetRelationName(table->rel);
	open->reader.rel = table->rel;
	return open;
}

CsOpenTablet *
cs_tablets_open(CsTable *table, const CsEntry *entry)
{
	CsOpenTablet *open = use_tablet(table, (CsTabletKey){table->serial, entry->data.id});

	if (open->tablet == NULL)
	{
		CsTablet *tablet = parse_tablet(open, entry, &entry->data,
										entry->data.nbytes - entry->nid_groups * sizeof(CsIdGroup));

		if (cs_tablet_nrows(tablet) != entry->nrows ||
			cs_tablet_nchunks(tablet) < (cs_entry_is_tablet(entry) ? CS_NHIDDEN_CHUNKS : 1))
			cs_source_damaged(&open->source, "It is not the tablet that the directory describes.");
		open->map = (CsIdMap){entry->first_rowid, entry->nrows, entry->nid_groups};
		open->tablet = tablet;
	}
	count_memory(open);
	return open;
}

CsOpenTablet *
cs_tablets_open_part(CsTable *table, const CsEntry *entry, const CsBlob *blob, uint64 offset,
					 uint64 nbytes)
{
	CsOpenTablet *open = use_tablet(table, (CsTabletKey){table->serial, blob->id, offset});

	if (open->tablet == NULL)
		open->tablet = parse_tablet(open, entry, blob, nbytes);
	count_memory(open);
	return open;
}

const CsMask *
cs_tablets_dead(CsTable *table, const CsEntry *entry)
{
	CsOpenTablet *open;

	if (entry->ndead == 0)
		return NULL;
	open = cs_tablets_open(table, entry);
	if (open->dead_id != entry->dead.id)
	{
		if (open->dead == NULL)
			open->dead =
				MemoryContextAlloc(open->context, cs_entry_nvectors(entry) * sizeof(CsMask));
		open->dead_id = 0;
		cs_entry_read_dead(table->rel, entry, open->dead);
		open->dead_id = entry->dead.id;
	}
	return open->dead;
}

static const CsIdMap *
load_map(CsOpenTablet *open)
{
	if (open->map.groups == NULL)
	{
		Size	   nbytes = open->map.ngroups * sizeof(CsIdGroup);
		CsIdGroup *groups = MemoryContextAlloc(open->context, nbytes);

		cs_blob_read(&open->reader, open->source.nbytes, nbytes, groups);
		open->map.groups = groups;
	}
	return &open->map;
}

bool
cs_tablets_locate(CsTable *table, const CsEntry *entry, CsRowId rowid, uint32 *position)
{
	CsIdMap consecutive = {entry->first_rowid, entry->nrows};

	return cs_idmap_find(entry->nid_groups == 0 ? &consecutive :
												  load_map(cs_tablets_open(table, entry)),
						 rowid, position) &&
		   !cs_tablets_is_dead(table, entry, *position);
}

static void
release_fetcher(void *argument)
{
	CsFetcher *fetcher = argument;

	if (fetcher->open != NULL)
		fetcher->open->npins--;
	fetcher->open = NULL;
}

static void
aim_fetcher(CsFetcher *fetcher, CsOpenTablet *open)
{
	int nchunks = cs_tablet_nchunks(open->tablet);

	release_fetcher(fetcher);
	if (fetcher->context == NULL)
		fetcher->context =
			AllocSetContextCreate(cache_context, "columnstore fetcher", ALLOCSET_DEFAULT_SIZES);
	if (nchunks > fetcher->nchunks)
	{
		fetcher->nchunks = 0;
		MemoryContextReset(fetcher->context);
		fetcher->chunks = MemoryContextAllocZero(fetcher->context, nchunks * sizeof(FetchedChunk));
		fetcher->nchunks = nchunks;
	}
	fetcher->visit++;
	fetcher->open = open;
	open->npins++;
}

CsFetcher *
cs_fetcher_get(CsTable *table, const CsEntry *entry)
{
	CsOpenTablet *open = cs_tablets_open(table, entry);
	CsFetcher	 *choice = fetchers;

	for (CsFetcher *fetcher = fetchers + 1; fetcher < fetchers + NFETCHERS && choice->open != open;
		 fetcher++)
		if (fetcher->open == open || fetcher->last_use < choice->last_use)
			choice = fetcher;
	if (choice->open != open)
		aim_fetcher(choice, open);
	choice->last_use = ++fetcher_clock;
	return choice;
}

CsFetcher *
cs_fetcher_create(void)
{
	CsFetcher *fetcher = palloc0(sizeof(CsFetcher));

	fetcher->context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore fetcher", ALLOCSET_DEFAULT_SIZES);
	fetcher->on_reset = (MemoryContextCallback){release_fetcher, fetcher};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &fetcher->on_reset);
	return fetcher;
}

void
cs_fetcher_aim(CsFetcher *fetcher, CsTable *table, const CsEntry *entry)
{
	aim_fetcher(fetcher, cs_tablets_open(table, entry));
}

static inline CsCursor *
cursor_of(CsFetcher *fetcher, int chunk)
{
	FetchedChunk *fetched = &fetcher->chunks[chunk];

	if (fetched->visit != fetcher->visit)
	{
		if (fetched->cursor == NULL)
			fetched->cursor = cs_cursor_create(fetcher->context);
		cs_cursor_open(fetched->cursor, fetcher->open->tablet, &fetcher->open->source, chunk);
		fetched->visit = fetcher->visit;
	}
	return fetched->cursor;
}

static inline Datum
fetch_value(CsFetcher *fetcher, int chunk, uint32 position, bool *isnull)
{
	return cs_cursor_fetch(cursor_of(fetcher, chunk), position, isnull);
}

const CsVector *
cs_fetcher_vector(CsFetcher *fetcher, int chunk, uint32 vectorno, const uint16 *rows, int nrows)
{
	if (chunk >= cs_tablet_nchunks(fetcher->open->tablet))
		return NULL;
	return cs_cursor_read(cursor_of(fetcher, chunk), vectorno, rows, nrows);
}

int64
cs_fetcher_hidden(CsFetcher *fetcher, int chunk, uint32 position)
{
	const CsSummary *summary = cs_tablet_summary(fetcher->open->tablet, chunk);
	bool			 isnull;

	if (summary->max - summary->min == 0)
		return summary->min;
	return fetch_value(fetcher, chunk, position, &isnull);
}

CsOrigin
cs_fetcher_origin(CsFetcher *fetcher, const CsEntry *entry, uint32 position)
{
	CsOrigin origin = {cs_fetcher_hidden(fetcher, CS_CHUNK_XID, position)};

	origin.settled = origin.xid < entry->settled_xid;
	if (!origin.settled)
		origin.cid = cs_fetcher_hidden(fetcher, CS_CHUNK_CID, position);
	return origin;
}

CsSortValue
cs_fetcher_key(CsFetcher *fetcher, const CsSortKey *key, int column, uint32 position)
{
	bool  isnull;
	Datum value = fetch_value(fetcher, CS_CHUNK_OF_ATTNO(key->attnos[column]), position, &isnull);

	return cs_sort_value(cs_sort_key_type(key, column), value, isnull);
}

int64
cs_tablets_fence(CsTable *table, const CsEntry *entry, uint32 vectorno)
{
	CsOpenTablet *open = cs_tablets_open(table, entry);
	CsFence		 *fence;

	if (open->fences == NULL)
		open->fences =
			MemoryContextAllocZero(open->context, cs_entry_nvectors(entry) * sizeof(CsFence));
	fence = &open->fences[vectorno];
	if (!fence->is_known)
		*fence = (CsFence){
			cs_fetcher_key(cs_fetcher_get(table, entry), &entry->key, 0, vectorno * CS_VECTOR_NROWS)
				.abbreviation,
			true};
	return fence->abbreviation;
}

CsRowId
cs_tablets_rowid(CsTable *table, const CsEntry *entry, uint32 position)
{
	if (entry->nid_groups == 0 && entry->run_id == 0)
		return entry->first_rowid + position;
	return cs_fetcher_hidden(cs_fetcher_get(table, entry), CS_CHUNK_ROWID, position);
}

void
cs_fetcher_values(CsFetcher *fetcher, uint32 position, TupleDesc descriptor, int first, int end,
				  Datum *values, bool *isnull)
{
	int nstored = cs_tablet_nchunks(fetcher->open->tablet) - CS_NHIDDEN_CHUNKS;

	for (int i = first; i < end; i++)
	{
		if (TupleDescAttr(descriptor, i)->attisdropped)
		{
			values[i] = (Datum) 0;
			isnull[i] = true;
		}
		else if (i < nstored)
			values[i] = fetch_value(fetcher, CS_CHUNK_OF_ATTNO(i + 1), position, &isnull[i]);
		else
			values[i] = getmissingattr(descriptor, i + 1, &isnull[i]);
	}
}

void
cs_tablets_end_transaction(bool aborted)
{
	for (CsFetcher *fetcher = fetchers; fetcher < fetchers + NFETCHERS; fetcher++)
	{
		if (fetcher->nchunks == 0 ||
			(!aborted && fetcher->context->mem_allocated <= MAX_FETCHER_NBYTES))
			continue;
		release_fetcher(fetcher);
		fetcher->nchunks = 0;
		MemoryContextReset(fetcher->context);
	}
	trim_cache();
}
