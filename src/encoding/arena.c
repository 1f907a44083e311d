/*
 * arena.c
 *		The blocks behind a CsArena.
 *
 * Blocks double in size up to a limit, so that a small job takes little.  A
 * request beyond the limit gets a block of its own, which a reset frees.
 */
#include "postgres.h"

#include "encoding/arena.h"
#include "encoding/block.h"

#define FIRST_BLOCK_NBYTES 896
#define MAX_SMALL_NBYTES (256 * 1024)
#define MAX_BLOCK_NBYTES (CS_HUGE_PAGE_NBYTES - 2 * CS_ARENA_SLACK_NBYTES)

/* From here on a huge page wastes at most a fifth of an arena. */
#define FRUGAL_NBYTES (4 * CS_HUGE_PAGE_NBYTES)

typedef struct CsArenaBlock
{
	struct CsArenaBlock *next;
	Size				 nbytes; /* of data, without the slack */
	char				 data[FLEXIBLE_ARRAY_MEMBER];
} CsArenaBlock;

void
cs_arena_init(CsArena *arena, MemoryContext context)
{
	*arena = (CsArena){.context = context};
}

void
cs_arena_reset(CsArena *arena)
{
	while (arena->used != NULL)
	{
		CsArenaBlock *block = arena->used;

		arena->used = block->next;
		if (block->nbytes > MAX_BLOCK_NBYTES)
			cs_block_free(block);
		else
		{
			block->next = arena->spare;
			arena->spare = block;
		}
	}
	arena->next = arena->end = NULL;
	arena->nbytes = 0;
}

/* Spare blocks that are too small are freed, so that none is looked at twice. */
static CsArenaBlock *
take_spare(CsArena *arena, Size nbytes)
{
	while (arena->spare != NULL && nbytes <= MAX_BLOCK_NBYTES)
	{
		CsArenaBlock *block = arena->spare;

		arena->spare = block->next;
		if (block->nbytes >= nbytes)
			return block;
		cs_block_free(block);
	}
	return NULL;
}

void
cs_arena_free(CsArena *arena)
{
	cs_arena_reset(arena);
	for (CsArenaBlock *block; (block = take_spare(arena, 0)) != NULL;)
		cs_block_free(block);
}

void
cs_arena_grow(CsArena *arena, Size nbytes)
{
	CsArenaBlock *block = take_spare(arena, nbytes);

	if (block == NULL)
	{
		Size usual_nbytes =
			arena->nbytes < (arena->is_frugal ? FRUGAL_NBYTES : 2 * MAX_SMALL_NBYTES) ?
				Min(arena->nbytes + FIRST_BLOCK_NBYTES, MAX_SMALL_NBYTES) :
				MAX_BLOCK_NBYTES;

		nbytes = MAXALIGN(Max(nbytes, usual_nbytes));
		block = cs_block_resize(arena->context, NULL,
								offsetof(CsArenaBlock, data) + nbytes + CS_ARENA_SLACK_NBYTES);
		block->nbytes = nbytes;
	}
	block->next = arena->used;
	arena->used = block;
	arena->next = block->data;
	arena->end = block->data + block->nbytes;
	arena->nbytes += block->nbytes;
}
