/*
 * strlist.h
 *		Lists of byte strings: the values of a chunk, or a dictionary's entries.
 *
 * The strings lie back to back in one part, and a stream of integers tells
 * where each starts.  They are stored
 *
 *		plain
 *		with FSST	each compressed alone, the offsets counting compressed bytes
 *		with zstd	all together, cut into frames, whose size is the part's step
 */
#ifndef CS_STRLIST_H
#define CS_STRLIST_H

#include "encoding/arena.h"
#include "encoding/fsst.h"
#include "encoding/ints.h"

/* Before compression.  A lookup decompresses this much. */
#define CS_FRAME_NBYTES (32 * 1024)
#define CS_COLD_FRAME_NBYTES (256 * 1024)

/* Write count > 0 strings, each with eight readable bytes after it.  Returns the encoding. */
extern CsEncoding cs_strlist_encode(const CsSlice *strings, uint32 count, CsEncodingChoice choice,
									CsOutput *output);

/* Zeroed before its first use.  It keeps its buffers from one list to the next. */
typedef struct CsStrReader
{
	const CsReadContext *context;
	CsOpenPart			*parts; /* by role */
	CsType				 type;
	uint32				 count;
	CsIntReader			 offsets;
	CsWindow			 bytes;
	const CsSymbols		*symbols;
	bool				 has_counts;
	uint8				 counts[CS_FSST_ESCAPE + 1]; /* of each symbol's UTF-8 characters */

	CsIntReader frames;
	uint32		frameno;	  /* that has been decompressed */
	Size		frame_nbytes; /* of all but the last */
	char	   *frame;
	Size		frame_capacity;

	/* Once jumping about has cost as much, the whole list is brought in. */
	uint64		jumped_nbytes; /* decompressed out of order */
	bool		is_resident;
	const char *resident_bytes;
	char	   *resident_offsets;
	Size		resident_offsets_capacity;
	char	   *inflated;
	Size		inflated_capacity;
} CsStrReader;

/* Is the footer's description of a list of count strings possible? */
extern bool cs_strlist_parts_are_valid(const CsOpenPart *parts, uint32 count);

/* Reads nothing. */
extern void cs_strlist_open(CsStrReader *reader, const CsReadContext *context, CsOpenPart *parts,
							CsType type);

/* Build the Datums of some strings in an arena.  Ascending indexes are the fastest. */
extern void cs_strlist_fetch(CsStrReader *reader, const uint32 *indexes, int count, CsArena *arena,
							 Datum *values);

/* Count the bytes or UTF-8 characters of some strings.  False if that takes decompressing them. */
extern bool cs_strlist_measure(CsStrReader *reader, const uint32 *indexes, int count, bool in_utf8,
							   int64 *lengths);

#endif
