/*
 * block.c
 *		Put large arrays on huge pages.
 *
 * A query's tables are new memory each time.  Faulting it in takes a tenth as long
 * with huge pages, and random accesses then miss the TLB less.  The padding that
 * aligns a block is never touched, so it costs only addresses.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "encoding/block.h"

/* This lies just before a block. */
typedef struct Header
{
	void *allocation;
	Size  nbytes;
} Header;

static void *
allocate(MemoryContext context, Size nbytes)
{
	Size  alignment = nbytes >= CS_HUGE_PAGE_NBYTES / 2 ? CS_HUGE_PAGE_NBYTES : sizeof(Header);
	char *allocation;
	char *block;

	nbytes = TYPEALIGN(alignment, nbytes);
	allocation = MemoryContextAllocHuge(context, sizeof(Header) + alignment + nbytes);
	block = (char *) TYPEALIGN(alignment, allocation + sizeof(Header));
	((Header *) block)[-1] = (Header){allocation, nbytes};
#ifdef MADV_HUGEPAGE
	if (alignment == CS_HUGE_PAGE_NBYTES)
		(void) madvise(block, nbytes, MADV_HUGEPAGE);
#endif
	return block;
}

static Size
block_nbytes(void *block)
{
	return ((Header *) block)[-1].nbytes;
}

void *
cs_block_resize(MemoryContext context, void *block, Size nbytes)
{
	void *larger;

	if (block == NULL || nbytes <= block_nbytes(block))
		return block != NULL ? block : allocate(context, nbytes);
	larger = memcpy(allocate(context, nbytes), block, block_nbytes(block));
	cs_block_free(block);
	return larger;
}

void *
cs_block_replace(MemoryContext context, void *block, Size nbytes)
{
	if (block != NULL && nbytes <= block_nbytes(block))
		return block;
	cs_block_free(block);
	return allocate(context, nbytes);
}

void
cs_block_free(void *block)
{
	if (block != NULL)
		pfree(((Header *) block)[-1].allocation);
}
