/*
 * arena.h
 *		A bump allocator that keeps its blocks when it is reset.
 *
 * Scratch memory is refilled for every vector.  A memory context would hand
 * it back to the system each time and fault it in again.
 */
#ifndef CS_ARENA_H
#define CS_ARENA_H

/* Kernels may read or write this far past any allocation. */
#define CS_ARENA_SLACK_NBYTES 64

typedef struct CsArena
{
	char				*next;
	char				*end;
	struct CsArenaBlock *used;
	struct CsArenaBlock *spare;
	Size				 nbytes;	/* size of the blocks in use */
	MemoryContext		 context;	/* owns the blocks */
	bool				 is_frugal; /* one of many: takes huge pages only when it is large */
} CsArena;

/* Allocates nothing until the arena is used. */
extern void cs_arena_init(CsArena *arena, MemoryContext context);

/* Forget all allocations.  Oversized blocks are freed, the rest are kept. */
extern void cs_arena_reset(CsArena *arena);

/* Forget all allocations and free all blocks. */
extern void cs_arena_free(CsArena *arena);

/* Start a block with room for at least nbytes, which may exceed MaxAllocSize. */
extern void cs_arena_grow(CsArena *arena, Size nbytes);

/* What has been handed out or passed over since the last reset. */
static inline Size
cs_arena_nbytes(const CsArena *arena)
{
	return arena->nbytes - (arena->end - arena->next);
}

/* The result is MAXALIGNed. */
static inline void *
cs_arena_alloc(CsArena *arena, Size nbytes)
{
	char *result;

	nbytes = MAXALIGN(nbytes);
	if (unlikely((Size) (arena->end - arena->next) < nbytes))
		cs_arena_grow(arena, nbytes);
	result = arena->next;
	arena->next += nbytes;
	return result;
}

#endif
