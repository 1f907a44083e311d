/*
 * space.c
 *		Allocate pages from the free list or the end of the file.
 *
 * The free list lives in free pages.  Each holds runs in descending order, is
 * used up from its end, and is finally handed out itself.  So low pages go
 * first, and the end of the file tends to become free.
 */
#include "postgres.h"

#include "shims.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "storage/space.h"

/* Others wait while the file grows, so it grows in steps. */
#define MAX_EXTENSION_NPAGES 256

typedef struct FreePage
{
	CsPageHeader header;
	BlockNumber	 next;
	uint32		 nruns;
	CsRun		 runs[FLEXIBLE_ARRAY_MEMBER];
} FreePage;

#define FREE_PAGE_NRUNS ((BLCKSZ - sizeof(FreePage)) / sizeof(CsRun))

void
cs_run_array_add(void *argument, CsRun run)
{
	CsRunArray *array = argument;
	CsRun	   *last = array->nruns > 0 ? &array->runs[array->nruns - 1] : NULL;

	if (last != NULL && last->first + last->npages == run.first)
	{
		last->npages += run.npages;
		return;
	}
	if (array->nruns == array->capacity)
	{
		array->capacity = Max(16, 2 * array->capacity);
		array->runs = array->runs == NULL ?
						  palloc(array->capacity * sizeof(CsRun)) :
						  repalloc_huge(array->runs, array->capacity * sizeof(CsRun));
	}
	array->runs[array->nruns++] = run;
}

static void
set_nruns(FreePage *page, uint32 nruns)
{
	Size nbytes = sizeof(FreePage) + nruns * sizeof(CsRun);

	page->nruns = nruns;
	cs_page_set_front(page, nbytes, nbytes);
}

static void
set_free_head(CsTable *table, BlockNumber block)
{
	Buffer	 meta = cs_meta_lock(table);
	CsChange change;

	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, meta)->free_head = block;
	cs_change_finish(&change);
	table->meta.free_head = block;
}

static CsRun
extend_file(Relation rel, uint32 npages)
{
	CsRun run = {RelationGetNumberOfBlocks(rel), Min(npages, MAX_EXTENSION_NPAGES)};

	smgrzeroextend(RelationGetSmgr(rel), MAIN_FORKNUM, run.first, (int) run.npages, false);
	return run;
}

CsRun
cs_space_allocate(CsTable *table, uint32 npages)
{
	CsRun	  run = {table->meta.free_head, 1};
	Buffer	  buffer;
	FreePage *page;
	CsRun	 *lowest;
	CsChange  change;

	if (run.first == CS_NO_BLOCK)
		return extend_file(table->rel, npages);

	buffer = cs_page_read(table->rel, run.first, CS_PAGE_FREE, BUFFER_LOCK_EXCLUSIVE);
	page = (FreePage *) BufferGetPage(buffer);
	if (page->nruns == 0)
	{
		BlockNumber next = page->next;

		UnlockReleaseBuffer(buffer);
		set_free_head(table, next);
		return run;
	}

	lowest = &page->runs[page->nruns - 1];
	run = (CsRun){lowest->first, Min(npages, lowest->npages)};
	cs_change_begin(&change, table->rel);
	cs_change_page(&change, buffer, sizeof(FreePage));
	if (run.npages == lowest->npages)
		set_nruns(page, page->nruns - 1);
	else
	{
		lowest->first += run.npages;
		lowest->npages -= run.npages;
		cs_change_wrote(&change, lowest, sizeof(CsRun));
	}
	cs_change_finish(&change);
	return run;
}

/*
 * List the runs in the last of their pages, and return its number.  Extension
 * is not logged, but replaying this page makes the file reach past them all.
 */
static BlockNumber
write_free_page(Relation rel, const CsRun *runs, uint32 nruns, BlockNumber next)
{
	CsRun		last = {runs[nruns - 1].first, runs[nruns - 1].npages - 1};
	BlockNumber block = last.first + last.npages;
	Buffer		buffer = cs_page_claim(rel, block);
	CsChange	change;
	FreePage   *page;
	uint32		count = 0;

	cs_change_begin(&change, rel);
	page = cs_change_new_page(&change, buffer, CS_PAGE_FREE, sizeof(FreePage));
	page->next = next;
	if (last.npages > 0)
		page->runs[count++] = last;
	for (uint32 i = nruns - 1; i-- > 0;)
		page->runs[count++] = runs[i];
	set_nruns(page, count);
	cs_change_finish(&change);
	return block;
}

void
cs_space_set_free(CsTable *table, const CsRun *runs, uint32 nruns)
{
	BlockNumber head = CS_NO_BLOCK;

	/* The new list may overwrite the old one. */
	if (table->meta.free_head != CS_NO_BLOCK)
		set_free_head(table, CS_NO_BLOCK);
	while (nruns > 0)
	{
		uint32 count = Min(nruns, FREE_PAGE_NRUNS);

		nruns -= count;
		head = write_free_page(table->rel, runs + nruns, count, head);
	}
	if (head != CS_NO_BLOCK)
		set_free_head(table, head);
}

void
cs_space_visit_free(CsTable *table, CsRunVisitor visitor, void *argument)
{
	for (BlockNumber block = table->meta.free_head; block != CS_NO_BLOCK;)
	{
		Buffer			buffer = cs_page_read(table->rel, block, CS_PAGE_FREE, BUFFER_LOCK_SHARE);
		const FreePage *page = (FreePage *) BufferGetPage(buffer);

		visitor(argument, (CsRun){block, 1});
		for (uint32 i = 0; i < page->nruns; i++)
			visitor(argument, page->runs[i]);
		block = page->next;
		UnlockReleaseBuffer(buffer);
	}
}

void
cs_space_lock(CsTable *table, LOCKMODE mode)
{
	LockPage(table->rel, CS_META_BLOCK, mode);
}

void
cs_space_unlock(CsTable *table, LOCKMODE mode)
{
	UnlockPage(table->rel, CS_META_BLOCK, mode);
}
