/*
 * blob.h
 *		Immutable byte strings of any length: tablets, their dead rows, and rows
 *		too wide for a page of the log.
 */
#ifndef CS_BLOB_H
#define CS_BLOB_H

#include "storage/table.h"

typedef struct CsBlob
{
	uint64		id; /* zero for no blob */
	uint64		nbytes;
	BlockNumber block; /* its first page, or the head of its chain of runs */
	uint32		nruns; /* in that chain; zero if its pages are consecutive */
} CsBlob;

/* Collects bytes.  Start it with a memory context, and otherwise zeroed. */
typedef struct CsBlobWriter
{
	MemoryContext context;
	List		 *batches;
	uint64		  nbytes;
} CsBlobWriter;

/* This is a CsWriterSink, whose argument is a CsBlobWriter. */
extern void cs_blob_append(void *argument, const void *bytes, Size nbytes);

/*
 * Store what was appended, which is not nothing, and free it.  The caller
 * keeps sweeps away until something points to the blob; see cs_space_lock().
 */
extern CsBlob cs_blob_finish(CsBlobWriter *writer, CsTable *table);

/* The same for bytes that are in one place. */
extern CsBlob cs_blob_write(CsTable *table, const void *bytes, Size nbytes);

/* Copy a blob to the lowest free pages. */
extern CsBlob cs_blob_copy(CsTable *table, const CsBlob *blob, uint64 tablet_id);

typedef struct CsBlobReader
{
	Relation		  rel;
	CsBlob			  blob;
	uint64			  tablet_id; /* for error messages; zero if part of no tablet */
	struct CsBlobRun *runs;
	Buffer			 *hints; /* one for each page, or NULL */
} CsBlobReader;

/* Allocates in the current context.  Hints pay off if pages are read repeatedly. */
extern void cs_blob_open(CsBlobReader *reader, Relation rel, const CsBlob *blob, uint64 tablet_id,
						 bool with_hints);

/* Damage raises ERRCODE_DATA_CORRUPTED. */
extern void cs_blob_read(CsBlobReader *reader, uint64 offset, Size nbytes, void *destination);
extern void cs_blob_read_all(Relation rel, const CsBlob *blob, uint64 tablet_id, void *destination);

extern uint32 cs_blob_npages(const CsBlob *blob);
extern void	  cs_blob_visit(Relation rel, const CsBlob *blob, CsRunVisitor visitor, void *argument);

#endif
