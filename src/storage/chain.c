/*
 * chain.c
 *		Arrays of fixed-size items on linked pages.
 *
 * Every page but the last is full.  Each names its chain and the number of its
 * first item, so a wrong link is noticed.
 */
#include "postgres.h"

#include "storage/chain.h"
#include "storage/space.h"

typedef struct ChainPage
{
	CsPageHeader header;
	uint32		 owner;
	BlockNumber	 next;
	uint32		 first_item;
	uint32		 nitems;
	char		 items[FLEXIBLE_ARRAY_MEMBER];
} ChainPage;

static uint32
page_capacity(Size item_nbytes)
{
	return (BLCKSZ - sizeof(ChainPage)) / item_nbytes;
}

static ChainPage *
read_page(Relation rel, const CsChain *chain, BlockNumber block, int lock_mode, Buffer *buffer)
{
	ChainPage *page;

	*buffer = cs_page_read(rel, block, CS_PAGE_CHAIN, lock_mode);
	page = (ChainPage *) BufferGetPage(*buffer);
	if (page->owner != chain->owner)
		cs_page_damaged(rel, block, CS_PAGE_CHAIN);
	return page;
}

static void
set_nitems(ChainPage *page, uint32 nitems, Size item_nbytes)
{
	Size nbytes = sizeof(ChainPage) + nitems * item_nbytes;

	page->nitems = nitems;
	cs_page_set_front(page, nbytes, nbytes);
}

void
cs_chain_read(Relation rel, const CsChain *chain, const CsChain *known, Size item_nbytes,
			  void *items)
{
	uint32		nread = known != NULL ? known->nitems : 0;
	BlockNumber block = nread > 0 ? known->tail : chain->head;

	while (nread < chain->nitems)
	{
		Buffer	   buffer;
		ChainPage *page = read_page(rel, chain, block, BUFFER_LOCK_SHARE, &buffer);
		uint32	   end = Min(page->first_item + page->nitems, chain->nitems);

		if (page->first_item > nread || end < nread || page->nitems > page_capacity(item_nbytes))
			cs_page_damaged(rel, block, CS_PAGE_CHAIN);
		memcpy((char *) items + nread * item_nbytes,
			   page->items + (nread - page->first_item) * item_nbytes, (end - nread) * item_nbytes);
		nread = end;
		block = page->next;
		UnlockReleaseBuffer(buffer);
	}
}

void *
cs_chain_read_all(Relation rel, const CsChain *chain, Size item_nbytes)
{
	void *items = palloc_extended(chain->nitems * item_nbytes, MCXT_ALLOC_HUGE);

	cs_chain_read(rel, chain, NULL, item_nbytes, items);
	return items;
}

void
cs_chain_visit(Relation rel, const CsChain *chain, CsRunVisitor visitor, void *argument)
{
	for (BlockNumber block = chain->head; block != CS_NO_BLOCK;)
	{
		Buffer		buffer;
		BlockNumber next = read_page(rel, chain, block, BUFFER_LOCK_SHARE, &buffer)->next;

		UnlockReleaseBuffer(buffer);
		visitor(argument, (CsRun){block, 1});
		block = block == chain->tail ? CS_NO_BLOCK : next;
	}
}

CsChain
cs_chain_write(CsTable *table, const void *items, uint32 nitems, Size item_nbytes)
{
	CsChain		chain = {0};
	BlockNumber next;

	if (nitems == 0)
		return chain;
	chain.owner = cs_table_next_serial(table);
	chain.head = next = cs_space_allocate(table, 1).first;
	while (chain.nitems < nitems)
	{
		uint32	   count = Min(nitems - chain.nitems, page_capacity(item_nbytes));
		CsChange   change;
		Buffer	   buffer;
		ChainPage *page;

		chain.tail = next;
		next = chain.nitems + count < nitems ? cs_space_allocate(table, 1).first : CS_NO_BLOCK;
		buffer = cs_page_claim(table->rel, chain.tail);
		cs_change_begin(&change, table->rel);
		page = cs_change_new_page(&change, buffer, CS_PAGE_CHAIN, sizeof(ChainPage));
		page->owner = chain.owner;
		page->next = next;
		page->first_item = chain.nitems;
		memcpy(page->items, (const char *) items + chain.nitems * item_nbytes, count * item_nbytes);
		set_nitems(page, count, item_nbytes);
		cs_change_finish(&change);
		chain.nitems += count;
	}
	return chain;
}

/* Give a list an empty last page. */
static void
add_page(CsTable *table, CsListKind kind)
{
	CsChain		chain = table->meta.lists[kind];
	BlockNumber block = cs_space_allocate(table, 1).first;
	Buffer		old_tail = InvalidBuffer;
	Buffer		meta;
	Buffer		buffer;
	CsChange	change;
	ChainPage  *page;

	if (chain.head == CS_NO_BLOCK)
	{
		chain.owner = cs_table_next_serial(table);
		chain.head = block;
	}
	meta = cs_meta_lock(table);
	if (chain.tail != CS_NO_BLOCK)
		read_page(table->rel, &chain, chain.tail, BUFFER_LOCK_EXCLUSIVE, &old_tail);
	buffer = cs_page_claim(table->rel, block);
	chain.tail = block;

	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, meta)->lists[kind] = chain;
	if (old_tail != InvalidBuffer)
		((ChainPage *) cs_change_page(&change, old_tail, sizeof(ChainPage)))->next = block;
	page = cs_change_new_page(&change, buffer, CS_PAGE_CHAIN, sizeof(ChainPage));
	page->owner = chain.owner;
	page->first_item = chain.nitems;
	cs_change_finish(&change);
}

CsAppend
cs_chain_prepare_append(CsTable *table, CsListKind kind)
{
	const CsChain *chain = &table->meta.lists[kind];
	CsAppend	   append = {.kind = kind};

	for (;;)
	{
		cs_table_refresh(table, 0);
		if (chain->tail != CS_NO_BLOCK)
		{
			ChainPage *page;

			append.meta = cs_meta_lock(table);
			page = read_page(table->rel, chain, chain->tail, BUFFER_LOCK_EXCLUSIVE, &append.tail);
			if (page->nitems < page_capacity(cs_list_item_nbytes(kind)))
				return append;
			UnlockReleaseBuffer(append.tail);
			UnlockReleaseBuffer(append.meta);
		}
		add_page(table, kind);
	}
}

CsMeta *
cs_chain_append(CsChange *change, CsAppend append, const void *item)
{
	Size	   item_nbytes = cs_list_item_nbytes(append.kind);
	CsMeta	  *meta = cs_change_meta(change, append.meta);
	ChainPage *page = cs_change_page(change, append.tail, sizeof(ChainPage));
	char	  *place = page->items + page->nitems * item_nbytes;

	memcpy(place, item, item_nbytes);
	cs_change_wrote(change, place, item_nbytes);
	set_nitems(page, page->nitems + 1, item_nbytes);
	meta->lists[append.kind].nitems++;
	return meta;
}
