/*
 * invert.h
 *		Build the inverted index of a chunk.  Private to this folder.
 *
 * An index is two chunks with a row for each distinct value: ascending integer
 * keys, and their sets of rows.  A number's key is that of order.h.  Strings are
 * in their chunk's dictionary already, so the key of one is some bits of its
 * hash followed by its code.
 */
#ifndef CS_INVERT_H
#define CS_INVERT_H

#include "encoding/hash.h"
#include "tablet/tree.h"

/* One search in this power of two reads a string in vain, or fewer. */
#define CS_INVERT_SPARE_NBITS 6

static inline int
cs_invert_code_nbits(uint32 nentries)
{
	return cs_bitpack_width(nentries - 1);
}

static inline int64
cs_invert_string_key(CsKind kind, CsSlice string, uint32 code, uint32 nentries)
{
	uint64 hash = cs_hash_slice(cs_slice_significant(kind, string));
	int	   code_nbits = cs_invert_code_nbits(nentries);

	return (int64) (hash >> (64 - code_nbits - CS_INVERT_SPARE_NBITS) << code_nbits | code);
}

/* For each of some ascending keys, its rows of the tablet: those from starts[i] up to starts[i + 1]. */
typedef struct CsInversion
{
	uint32	nkeys;
	int64  *keys;
	uint32 *starts;
	uint32 *rows;
} CsInversion;

/* values' lanes are keys, and are overwritten.  Allocates in the current memory context. */
extern CsInversion cs_invert(CsValues *values);

/* The encodings that an indexed chunk, or a part of an index, can be searched in. */
extern void cs_invert_adjust(CsBranch branch, CsType type, CsChunkOptions *options);

/* Write the index of the chunk that a job has just encoded, unless its values have no keys. */
extern void cs_invert_write(CsTree *tree, int chunk, CsValues *values, const CsChunkJob *job);

#endif
