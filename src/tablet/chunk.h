/*
 * chunk.h
 *		Encode one column of a tablet.  Private to this folder.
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
	CsChunkRecord *record;
	CsBloom		   bloom;
} CsChunkJob;

/* Write a chunk's parts and fill its record.  Leaves garbage in the current memory context. */
extern void cs_chunk_encode(CsChunkJob *job);

#endif
