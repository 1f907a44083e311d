/*
 * layout.h
 *		A tablet's footer, on disk and in memory.  Private to this folder.
 *
 *		parts | CsChunkRecord for each chunk | CsPart for each part | members' keys | CsTrailer
 *
 * docs/format.md describes every byte.
 */
#ifndef CS_LAYOUT_H
#define CS_LAYOUT_H

#include "encoding/alp.h"
#include "encoding/ints.h"
#include "tablet/nested.h"
#include "tablet/order.h"

#define CS_TABLET_MAGIC 0x42545343 /* "CSTB" */
#define CS_TABLET_VERSION 1

#define CS_NO_CODE PG_UINT32_MAX

typedef struct CsTrailer
{
	uint32 nrows;
	uint32 nchunks;
	uint32 nparts;
	uint32 names_nbytes;
	uint32 version; /* these two end a tablet of any version */
	uint32 magic;
} CsTrailer;

/* The least and greatest of some values: as integers, or for strings as prefixes. */
typedef struct CsKeyZone
{
	int64 min;
	int64 max;
} CsKeyZone;

typedef struct CsPrefixZone
{
	CsPrefix min;
	CsPrefix max;
} CsPrefixZone;

#define CS_CHUNK_SHARES_NULLS 1 /* those of its parent serve */
#define CS_CHUNK_IS_PACKABLE 2	/* see CsNestedType */

typedef struct CsChunkRecord
{
	union
	{
		CsPrefixZone prefixes;
		CsKeyZone	 lanes;
	} bounds;
	int128 sum;
	uint64 raw_nbytes;
	uint32 nnulls;
	uint32 ndistinct;  /* for a dictionary, the number of entries */
	uint32 empty_code; /* the entry of no bytes, or CS_NO_CODE */
	int16  length;
	uint16 encodings; /* other than those of integers */
	uint8  kind;
	char   align;
	uint8  scale; /* of decimals, or ALP's exponent */
	uint8  nest;
	uint32 longest_nbytes; /* of the strings */
	uint32 nrows;
	uint16 parent;
	uint8  branch;
	uint8  flags;
	uint32 key_nbytes; /* of a member */
	union
	{
		Oid	   element_typid; /* that the headers of usual arrays name */
		uint32 tags;		  /* a bit for each that a JSON path has */
	};
} CsChunkRecord;

typedef struct CsChunk
{
	CsSummary			 summary;
	const CsChunkRecord *record;
	CsOpenPart			 parts[CS_NROLES];
	Datum				*entries; /* a small dictionary of strings, once decoded */
	const char			*key;	  /* of a member */
	uint16				 first_child;
	uint16				 nchildren;
	uint16				 branches; /* a bit for each that the children have */
	uint16				 depth;
} CsChunk;

struct CsTablet
{
	MemoryContext context;
	uint32		  nrows;
	int			  ncolumns;
	int			  nchunks;
	CsChunk		  chunks[FLEXIBLE_ARRAY_MEMBER];
};

/* Make a chunk its parent's next child.  False if it cannot be that. */
extern bool cs_nested_link(CsTablet *tablet, int chunk);

/* Once all are linked: has a chunk the children that it needs? */
extern bool cs_nested_is_complete(const CsChunk *chunk);

static inline bool
cs_chunk_uses(const CsChunk *chunk, CsEncoding encoding)
{
	return (chunk->record->encodings & encoding) != 0;
}

static inline bool
cs_chunk_has(const CsChunk *chunk, CsRole role)
{
	return chunk->parts[role].part != NULL;
}

static inline bool
cs_chunk_is_shredded(const CsChunk *chunk)
{
	return cs_chunk_uses(chunk, CS_ENCODING_SHREDDED);
}

/* Are the values a list of strings, rather than integers? */
static inline bool
cs_chunk_has_strings(const CsChunk *chunk)
{
	return cs_chunk_uses(chunk, CS_ENCODING_PLAIN | CS_ENCODING_FSST | CS_ENCODING_ZSTD);
}

static inline CsAlp
cs_chunk_alp(const CsChunk *chunk)
{
	return (CsAlp){chunk->record->scale, chunk->record->kind == CS_KIND_FLOAT4};
}

/* The chunk's bounds as keys. */
static inline CsKeyZone
cs_chunk_keys(const CsChunk *chunk)
{
	CsKind kind = chunk->summary.type.kind;

	return (CsKeyZone){cs_key_of_lane(kind, chunk->summary.min),
					   cs_key_of_lane(kind, chunk->summary.max)};
}

#endif
