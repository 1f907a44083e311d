/*
 * bloom.h
 *		Bloom filters that answer from one block of 32 bytes.
 */
#ifndef CS_BLOOM_H
#define CS_BLOOM_H

#include "encoding/part.h"
#include "encoding/source.h"

#define CS_BLOOM_BLOCK_NBYTES 32

typedef struct CsBloom
{
	char *blocks;
	Size  nbytes;
} CsBloom;

/* An empty filter that will err about once in 200 probes. */
extern CsBloom cs_bloom_create(uint32 ndistinct, MemoryContext context);
extern void	   cs_bloom_add_hashes(CsBloom bloom, const uint64 *hashes, uint32 count);
extern void	   cs_bloom_add_keys(CsBloom bloom, const int64 *keys, uint32 count);
extern bool	   cs_bloom_contains(CsBloom bloom, uint64 hash);

/* Ask a stored filter, reading only the one block. */
extern bool cs_bloom_probe(CsSource *source, const CsPart *part, uint64 hash);

#endif
