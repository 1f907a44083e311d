/*
 * memcheck.h
 *		Valgrind's client requests, answered by AddressSanitizer.
 *
 * By itself the sanitizer sees only the large blocks from which palloc cuts its
 * chunks.  PostgreSQL built with USE_VALGRIND says which bytes may be touched: not
 * those between chunks, freed chunks, or shared buffers that are not pinned.
 */
#ifndef CS_MEMCHECK_H
#define CS_MEMCHECK_H

#include <sanitizer/asan_interface.h>

#define VALGRIND_MAKE_MEM_NOACCESS(start, size) __asan_poison_memory_region(start, size)
#define VALGRIND_MAKE_MEM_DEFINED(start, size) __asan_unpoison_memory_region(start, size)
#define VALGRIND_MAKE_MEM_UNDEFINED(start, size) __asan_unpoison_memory_region(start, size)
#define VALGRIND_MEMPOOL_ALLOC(pool, start, size) __asan_unpoison_memory_region(start, size)
#define VALGRIND_MEMPOOL_CHANGE(pool, old, start, size) __asan_unpoison_memory_region(start, size)

/* A build with assertions poisons what it frees, and the sanitizer does not track what is defined. */
#define VALGRIND_MEMPOOL_FREE(pool, start) ((void) 0)
#define VALGRIND_CREATE_MEMPOOL(pool, redzone, is_zeroed) ((void) 0)
#define VALGRIND_DESTROY_MEMPOOL(pool) ((void) 0)
#define VALGRIND_CHECK_MEM_IS_DEFINED(start, size) ((void) 0)
#define VALGRIND_GET_VBITS(start, bits, size) 0
#define VALGRIND_COUNT_ERRORS 0
#define VALGRIND_PRINTF(...) ((void) 0)

#endif
