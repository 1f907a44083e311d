/*
 * chunk.h
 *		Encode one chunk of values that are stored whole.  Private to this folder.
 */
#ifndef CS_CHUNK_H
#define CS_CHUNK_H

#include "tablet/bloom.h"
#include "tablet/layout.h"
#include "tablet/writer.h"

typedef struct CsChunkJob
{
	CsType		   type;
	CsChunkOptions options;
	uint32		   nrows;
	int64		  *lanes; /* Datums, zero where null; overwritten */
	const CsMask  *nulls; /* one for each vector */
	CsOutput	  *output;
	MemoryContext  bloom_context;

	/* Results.  Whether to keep a bloom filter is decided when all sizes are known. */
	CsChunkRecord *record; /* zero but for its place in the tree */
	CsBloom		   bloom;
	const int64	  *decimals; /* of each row, if numerics became those */
} CsChunkJob;

/* The first step of the next: note the type, and write the nulls. */
extern void cs_chunk_begin(CsChunkJob *job);

/* Write a chunk's parts and fill its record.  Leaves garbage in the current memory context. */
extern void cs_chunk_encode(CsChunkJob *job);

#endif
