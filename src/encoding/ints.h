/*
 * ints.h
 *		Streams of 64-bit integers, on which every other encoding is built.
 *
 * A stream is either an arithmetic sequence, which takes no bytes, or blocks
 * of CS_VECTOR_NROWS values followed by a CsBlock for each.  Every block has
 * the encoding that suits it, and stores a value as (value - min) / step:
 *
 *		constant	nothing
 *		packed		every value, bit-packed
 *		runs		the places where a run ends and another follows; one value a run
 *		sparse		the places of the exceptions; the usual value, then theirs
 *		delta		CsDeltaHead; each value's difference from the fourth before it
 *		squeezed	every value in whole bytes, as one zstd frame; for cold tablets
 *
 * Places are uint16s if they are few, and otherwise a CsMask.
 */
#ifndef CS_INTS_H
#define CS_INTS_H

#include "encoding/bitpack.h"
#include "encoding/keyset.h"
#include "encoding/part.h"
#include "encoding/source.h"

typedef struct CsBlock
{
	int64  min; /* exact, so these are the zone map too */
	int64  max;
	uint32 offset;	/* within the part */
	uint16 nplaces; /* or the length of a frame */
	uint8  encoding;
	uint8  width; /* of the packed values */
} CsBlock;

/* Four running sums fit one register, where a single one would take a cycle a value. */
#define CS_DELTA_LAG 4

typedef struct CsDeltaHead
{
	int64 first[CS_DELTA_LAG];
	int64 min_delta;
} CsDeltaHead;

static inline Size
cs_ints_places_nbytes(int nplaces)
{
	return Min(nplaces * sizeof(uint16), sizeof(CsMask));
}

/* The width at which squeezed values are packed. */
static inline int
cs_ints_whole_bytes(int width)
{
	return TYPEALIGN(8, width);
}

static inline uint32
cs_ints_nblocks(uint32 count)
{
	return count / CS_VECTOR_NROWS + (count % CS_VECTOR_NROWS != 0);
}

/* The number of values in one block. */
static inline int
cs_ints_block_count(uint32 count, uint32 blockno)
{
	return Min(count - blockno * CS_VECTOR_NROWS, CS_VECTOR_NROWS);
}

/* How some values would be stored. */
typedef struct CsIntPlan
{
	const int64 *values;
	uint32		 count;
	int64		 min;
	int64		 max;
	uint64		 step;
	bool		 is_sequence;
	uint32		 nruns;
	uint64		 nbytes;
	CsBlock		*blocks; /* their bounds are set for a sequence too */
} CsIntPlan;

/* count > 0.  Allocates in the current memory context. */
extern void cs_ints_plan(CsIntPlan *plan, const int64 *values, uint32 count,
						 CsEncodingChoice choice);
extern void cs_ints_write(const CsIntPlan *plan, CsRole role, CsOutput *output);

/* Both steps at once. */
extern void cs_ints_encode(const int64 *values, uint32 count, CsEncodingChoice choice, CsRole role,
						   CsOutput *output);

/* A part of an open tablet, and what has been parsed from it, which all readers share. */
typedef struct CsOpenPart
{
	const CsPart *part; /* NULL if the chunk has none in this role */
	void		 *parsed;
} CsOpenPart;

/* What the readers of one chunk have in common. */
typedef struct CsReadContext
{
	CsSource	 *source;
	MemoryContext buffers; /* lasts as long as the readers */
	MemoryContext parsed;  /* lasts as long as the open parts */
} CsReadContext;

/* The first nbytes from offset in a part, read once and kept with it. */
extern const void *cs_part_load(CsOpenPart *open, const CsReadContext *context, uint64 offset,
								Size nbytes);

/* Zeroed before its first use.  It keeps its buffers from one stream to the next. */
typedef struct CsIntReader
{
	const CsReadContext *context;
	CsOpenPart			*open;
	int64				 min; /* a value outside these is damage */
	int64				 max;
	CsWindow			 window;

	/* For cs_ints_get(): a block that is asked for repeatedly is decoded whole. */
	uint32 cached_blockno;
	uint32 asked_blockno;
	int	   nasked;
	int64 *cache;
} CsIntReader;

/* Is the footer's description of a stream possible? */
extern bool cs_ints_part_is_valid(const CsPart *part);

/* Reads nothing.  Whatever the bytes, no value outside min..max will come out. */
extern void cs_ints_open(CsIntReader *reader, const CsReadContext *context, CsOpenPart *open,
						 int64 min, int64 max);

/* A block's description.  No value outside its bounds will come out. */
extern CsBlock cs_ints_block(CsIntReader *reader, uint32 blockno);

/*
 * Decode a block, or if rows is given those nrows of it, in ascending order.
 * A whole block may be written up to the next multiple of 64 values.
 */
extern void cs_ints_read(CsIntReader *reader, uint32 blockno, const uint16 *rows, int nrows,
						 int64 *values);

/* Likewise, for a stream that was opened with bounds within those of uint32. */
extern void cs_ints_read_narrow(CsIntReader *reader, uint32 blockno, const uint16 *rows, int nrows,
								uint32 *values);

/* Clear from *rows those of a block that fail. */
extern void cs_ints_filter(CsIntReader *reader, uint32 blockno, const CsKeySet *set, CsMask *rows);

extern int64 cs_ints_seek(CsIntReader *reader, uint32 index);

/* One value. */
static inline int64
cs_ints_get(CsIntReader *reader, uint32 index)
{
	if (index / CS_VECTOR_NROWS == reader->cached_blockno)
		return reader->cache[index % CS_VECTOR_NROWS];
	return cs_ints_seek(reader, index);
}

#endif
