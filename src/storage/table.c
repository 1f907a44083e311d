/*
 * table.c
 *		The metapage, and the backend's copies of the lists that hang from it.
 *
 * Nothing here relies on invalidation messages.  Every operation reads the
 * metapage, which says exactly which version of each list is current.  Lists
 * only grow until a compaction replaces them, so catching up is incremental.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "storage/chain.h"
#include "storage/directory.h"
#include "storage/lmgr.h"
#include "storage/log.h"
#include "storage/marks.h"
#include "utils/memutils.h"

/* All tables are forgotten when a transaction ends with more than this. */
#define MAX_CACHE_NBYTES (64 * 1024 * 1024)

/* New items of a list are inserted into its order, unless there are more. */
#define MAX_NINSERTIONS 16

typedef struct MetaPage
{
	CsPageHeader header;
	CsMeta		 meta;
} MetaPage;

static MemoryContext cache_context;
static HTAB			*tables;
static CsTable		*last_table;
static List			*outgrown_arrays; /* views may still point to them */
static uint64		 last_table_serial;

void *
cs_table_alloc(Size nbytes)
{
	return MemoryContextAllocHuge(cache_context, nbytes);
}

static void
release_items(CsList *list)
{
	if (list->items != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(cache_context);

		outgrown_arrays = lappend(outgrown_arrays, list->items);
		MemoryContextSwitchTo(caller);
		pfree(list->order);
	}
}

static void
forget_list(CsList *list)
{
	release_items(list);
	memset(list, 0, sizeof(CsList));
}

void
cs_table_forget(CsTable *table)
{
	for (int kind = 0; kind < CS_NLISTS; kind++)
		forget_list(&table->lists[kind]);
	memset(&table->meta, 0, sizeof(CsMeta));
	memset(&table->reach_chain, 0, sizeof(CsChain));
	table->serial = ++last_table_serial;
}

static CsTable *
find_table(Oid relid)
{
	CsTable *table;
	bool	 found;

	if (tables == NULL)
	{
		HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CsTable)};

		cache_context =
			AllocSetContextCreate(TopMemoryContext, "columnstore tables", ALLOCSET_DEFAULT_SIZES);
		control.hcxt = cache_context;
		tables =
			hash_create("columnstore tables", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	table = hash_search(tables, &relid, HASH_ENTER, &found);
	if (!found)
		*table = (CsTable){.relid = relid};
	return table;
}

CsTable *
cs_table_get(Relation rel)
{
	CsTable *table = last_table;

	if (table == NULL || table->relid != RelationGetRelid(rel))
		table = last_table = find_table(RelationGetRelid(rel));
	if (!RelFileLocatorEquals(table->node, rel->rd_locator))
	{
		cs_table_forget(table);
		table->node = rel->rd_locator;
		table->meta_hint = InvalidBuffer;
	}
	table->rel = rel;
	return table;
}

void
cs_table_end_transaction(void)
{
	list_free_deep(outgrown_arrays);
	outgrown_arrays = NIL;
	if (tables != NULL && MemoryContextMemAllocated(cache_context, true) > MAX_CACHE_NBYTES)
	{
		MemoryContextDelete(cache_context);
		tables = NULL;
		last_table = NULL;
	}
}

Size
cs_list_item_nbytes(CsListKind kind)
{
	static const Size sizes[CS_NLISTS] = {sizeof(CsEntry), sizeof(CsLogEntry), sizeof(CsMarkEntry)};

	return sizes[kind];
}

static void
load_list(CsTable *table, CsListKind kind)
{
	CsList		  *list = &table->lists[kind];
	const CsChain *chain = &table->meta.lists[kind];
	Size		   item_nbytes = cs_list_item_nbytes(kind);

	if (list->chain.owner != chain->owner)
		forget_list(list);
	if (list->chain.nitems == chain->nitems)
		return;
	if (chain->nitems > list->capacity)
	{
		uint32	capacity = Max(chain->nitems, 2 * list->capacity);
		void   *items = cs_table_alloc(capacity * item_nbytes);
		uint32 *order = cs_table_alloc(capacity * sizeof(uint32));

		if (list->items != NULL)
		{
			memcpy(items, list->items, list->chain.nitems * item_nbytes);
			memcpy(order, list->order, list->nordered * sizeof(uint32));
		}
		release_items(list);
		list->items = items;
		list->order = order;
		list->capacity = capacity;
	}
	cs_chain_read(table->rel, chain, &list->chain, item_nbytes, list->items);
	list->chain = *chain;
}

static void
check_meta(Relation rel, Buffer buffer)
{
	const CsMeta *meta = &((MetaPage *) BufferGetPage(buffer))->meta;

	if (meta->magic == CS_STORAGE_MAGIC && meta->version != CS_STORAGE_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read columnstore table \"%s\"", RelationGetRelationName(rel)),
				errdetail("Its format version is %u; the supported version is %u.", meta->version,
						  CS_STORAGE_VERSION),
				errhint("Install a newer release of columnstore."));
	if (!cs_page_is_sound(buffer, CS_PAGE_META))
		cs_page_damaged(rel, CS_META_BLOCK, CS_PAGE_META);
}

/*
 * A crash may keep a file's length and lose the metapage's WAL record.  It then
 * loses every later record too, so a written page after a blank one is damage.
 */
static bool
is_blank(Relation rel)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
	bool		blank = true;

	for (BlockNumber block = CS_META_BLOCK + 1; blank && block < nblocks; block++)
	{
		Buffer buffer = ReadBuffer(rel, block);

		blank = PageIsNew(BufferGetPage(buffer));
		ReleaseBuffer(buffer);
	}
	return blank;
}

/* Returns the metapage share-locked, or InvalidBuffer if there is none yet. */
static Buffer
read_meta(CsTable *table)
{
	Relation rel = table->rel;
	Buffer	 buffer = table->meta_hint;

	/* A buffer proves that the file is not empty, which saves a system call. */
	if (buffer == InvalidBuffer ||
		!ReadRecentBuffer(rel->rd_locator, MAIN_FORKNUM, CS_META_BLOCK, buffer))
	{
		if (RelationGetNumberOfBlocks(rel) == 0)
			return InvalidBuffer;
		buffer = table->meta_hint = ReadBuffer(rel, CS_META_BLOCK);
	}
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (PageIsNew(BufferGetPage(buffer)) && is_blank(rel))
	{
		UnlockReleaseBuffer(buffer);
		return InvalidBuffer;
	}
	check_meta(rel, buffer);
	return buffer;
}

void
cs_table_refresh(CsTable *table, int lists)
{
	Buffer		  buffer;
	const CsMeta *meta;

	if (RELATION_IS_OTHER_TEMP(table->rel))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
	buffer = read_meta(table);
	if (buffer == InvalidBuffer)
	{
		if (table->meta.magic != 0)
			cs_table_forget(table);
		return;
	}
	meta = &((MetaPage *) BufferGetPage(buffer))->meta;
	if (meta->nonce != table->meta.nonce)
		cs_table_forget(table);
	table->meta = *meta;

	/* While the metapage is locked, no list is replaced and its pages reused. */
	for (int kind = 0; kind < CS_NLISTS; kind++)
	{
		if (lists & CS_LOAD(kind))
			load_list(table, kind);
	}
	UnlockReleaseBuffer(buffer);
}

bool
cs_table_has_switched(CsTable *table)
{
	Buffer buffer = cs_page_pin(table->rel, CS_META_BLOCK, &table->meta_hint);
	uint32 owner =
		((volatile MetaPage *) BufferGetPage(buffer))->meta.lists[CS_LIST_DIRECTORY].owner;

	ReleaseBuffer(buffer);
	return owner != table->lists[CS_LIST_DIRECTORY].chain.owner;
}

typedef struct ListKeys
{
	const char *items;
	Size		item_nbytes;
} ListKeys;

static inline CsRowId
key_of(const ListKeys *keys, uint32 itemno)
{
	return *(const CsRowId *) (keys->items + itemno * keys->item_nbytes);
}

static int
compare_items(const void *a, const void *b, void *keys)
{
	CsRowId x = key_of(keys, *(const uint32 *) a);
	CsRowId y = key_of(keys, *(const uint32 *) b);

	return (x > y) - (x < y);
}

static uint32
count_up_to(const CsList *list, const ListKeys *keys, CsRowId rowid)
{
	uint32 low = 0;
	uint32 high = list->nordered;

	while (low < high)
	{
		uint32 middle = low + (high - low) / 2;

		if (key_of(keys, list->order[middle]) <= rowid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32
cs_list_search(CsTable *table, CsListKind kind, CsRowId rowid)
{
	CsList	*list = &table->lists[kind];
	ListKeys keys = {list->items, cs_list_item_nbytes(kind)};

	if (list->chain.nitems - list->nordered > MAX_NINSERTIONS)
	{
		for (; list->nordered < list->chain.nitems; list->nordered++)
			list->order[list->nordered] = list->nordered;
		qsort_arg(list->order, list->nordered, sizeof(uint32), compare_items, &keys);
	}
	for (; list->nordered < list->chain.nitems; list->nordered++)
	{
		uint32 place = count_up_to(list, &keys, key_of(&keys, list->nordered));

		memmove(&list->order[place + 1], &list->order[place],
				(list->nordered - place) * sizeof(uint32));
		list->order[place] = list->nordered;
	}
	return count_up_to(list, &keys, rowid);
}

static void
create_meta(Relation rel)
{
	Buffer buffer = cs_page_claim(rel, RelationGetNumberOfBlocks(rel) == 0 ? P_NEW : CS_META_BLOCK);
	CsChange  change;
	MetaPage *page;

	cs_change_begin(&change, rel);
	page = cs_change_new_page(&change, buffer, CS_PAGE_META, sizeof(MetaPage));
	page->meta.magic = CS_STORAGE_MAGIC;
	page->meta.version = CS_STORAGE_VERSION;
	page->meta.nonce = pg_prng_uint64(&pg_global_prng_state) | 1;
	cs_change_finish(&change);
}

void
cs_table_lock(CsTable *table)
{
	LockRelationForExtension(table->rel, ExclusiveLock);
	cs_table_refresh(table, 0);
	if (table->meta.magic == 0)
	{
		create_meta(table->rel);
		cs_table_refresh(table, 0);
	}
}

void
cs_table_unlock(CsTable *table)
{
	UnlockRelationForExtension(table->rel, ExclusiveLock);
}

Buffer
cs_meta_lock(CsTable *table)
{
	Buffer buffer = cs_page_pin(table->rel, CS_META_BLOCK, &table->meta_hint);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	check_meta(table->rel, buffer);
	return buffer;
}

CsMeta *
cs_change_meta(CsChange *change, Buffer buffer)
{
	return &((MetaPage *) cs_change_page(change, buffer, sizeof(MetaPage)))->meta;
}

uint64
cs_table_next_serial(CsTable *table)
{
	Buffer	 buffer = cs_meta_lock(table);
	CsChange change;
	uint64	 serial;

	cs_change_begin(&change, table->rel);
	serial = ++cs_change_meta(&change, buffer)->last_serial;
	cs_change_finish(&change);
	return serial;
}
