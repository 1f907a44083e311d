/*
 * block.h
 *		Memory for arrays that grow with the data.
 *
 * A block belongs to a memory context, but must not be given to pfree().
 */
#ifndef CS_BLOCK_H
#define CS_BLOCK_H

/* Blocks of at least half this size take a multiple of it. */
#define CS_HUGE_PAGE_NBYTES (2 * 1024 * 1024)

/* Grow a block, which may be NULL, and keep its contents. */
extern void *cs_block_resize(MemoryContext context, void *block, Size nbytes);

/* The same without its contents. */
extern void *cs_block_replace(MemoryContext context, void *block, Size nbytes);

extern void cs_block_free(void *block);

#endif
