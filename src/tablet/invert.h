/*
 * invert.h
 *		Build the inverted index of a chunk.  Private to this folder.
 *
 * An index is two parts.  One has the keys in order, each followed by its rows,
 * in buckets so small that a search reads just one.  The other is a directory of
 * the buckets, which is cached with the tablet:
 *
 *		directory	each bucket's head | where each starts, and the last ends | prefix
 *		entry		lengths | what its key does not share with the last | rows
 *
 * All keys start with the prefix, and are stored without it.  A head is the
 * first eight bytes of a bucket's first key.  docs/format.md has the rest.
 */
#ifndef CS_INVERT_H
#define CS_INVERT_H

#include "tablet/tree.h"

/* A bucket has up to this much, or a single entry. */
#define CS_BUCKET_NBYTES 512

/* An entry's first byte has two lengths of four bits.  This one is continued by a varint. */
#define CS_LONG_LENGTH 15

static inline Size
cs_invert_directory_nbytes(uint32 nbuckets, Size prefix_nbytes)
{
	return nbuckets * sizeof(uint64) + ((Size) nbuckets + 1) * sizeof(uint32) + prefix_nbytes;
}

/* The eight bytes that are the key of an integer of order.h. */
static inline uint64
cs_invert_integer(int64 key)
{
	return pg_bswap64((uint64) key ^ (uint64) PG_INT64_MIN);
}

/* A lesser head means a lesser key. */
static inline uint64
cs_invert_head(CsSlice key)
{
	uint64 bytes = 0;

	memcpy(&bytes, key.data, Min(key.nbytes, sizeof(bytes)));
	return pg_bswap64(bytes);
}

static inline CsSlice
cs_slice_after(CsSlice slice, Size nbytes)
{
	return (CsSlice){slice.data + nbytes, slice.nbytes - nbytes};
}

static inline Size
cs_slice_shared_nbytes(CsSlice a, CsSlice b)
{
	Size nbytes = 0;

	while (nbytes < Min(a.nbytes, b.nbytes) && a.data[nbytes] == b.data[nbytes])
		nbytes++;
	return nbytes;
}

/* For each of some ascending keys, its rows of the tablet: from starts[i] up to starts[i + 1]. */
typedef struct CsInversion
{
	uint32	 nkeys;
	CsSlice *keys;
	Size	 prefix_nbytes;
	uint32	*starts;
	uint32	*rows;
} CsInversion;

/*
 * The lanes are strings, integers, floats or decimals, and are overwritten.
 * Allocates in the current memory context.
 */
extern CsInversion cs_invert(CsValues *values);

/* Write the parts of an index, if any value is not null. */
extern void cs_invert_write(CsValues *values, CsOutput *output);

/* Has a chunk's index just these keys and rows? */
extern bool cs_inverted_holds(CsTablet *tablet, CsSource *source, int chunk,
							  const CsInversion *inversion);

#endif
