/*
 * writer.c
 *		Hold rows until they become a tablet, and put the tablet together.
 *
 * Rows are kept in tiles of 64, column by column within a tile.  Adding a row
 * then stays within one small block of memory, nothing is ever moved, and the
 * encoder still collects a column in long strides.  By-reference values are
 * copied to an arena for each column.
 */
#include "postgres.h"

#include "encoding/arena.h"
#include "miscadmin.h"
#include "tablet/chunk.h"
#include "utils/memutils.h"

#define TILE_NROWS 64
#define CACHE_LINE_NBYTES 64

/* Automatic bloom filters may add this share to a tablet. */
#define BLOOM_BUDGET 0.05

/* One column of a tile. */
typedef struct Strip
{
	uint64 nulls;
	int64  lanes[TILE_NROWS];
} Strip;

typedef struct Column
{
	CsType		   type;
	int			   nspare_bits; /* in the lane of a by-value type, or else -1 */
	CsChunkOptions options;
	CsArena		   arena;
} Column;

struct CsWriter
{
	MemoryContext context;
	uint32		  nrows;
	Size		  nbytes;
	Strip		**tiles;
	uint32		  ntiles; /* allocated */
	uint32		  max_ntiles;
	int			  nchunks;
	Column		  columns[FLEXIBLE_ARRAY_MEMBER];
};

CsWriter *
cs_writer_create(const CsType *types, int nchunks)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore writer", ALLOCSET_SMALL_SIZES);
	CsWriter *writer =
		MemoryContextAllocZero(context, offsetof(CsWriter, columns) + nchunks * sizeof(Column));

	writer->context = context;
	writer->nchunks = nchunks;
	writer->max_ntiles = 8;
	writer->tiles = MemoryContextAlloc(context, writer->max_ntiles * sizeof(Strip *));
	for (int i = 0; i < nchunks; i++)
	{
		writer->columns[i].type = types[i];
		writer->columns[i].nspare_bits =
			cs_kind_is_by_value(types[i].kind) ? 64 - 8 * types[i].length : -1;
		cs_arena_init(&writer->columns[i].arena, context);
		writer->columns[i].arena.is_frugal = true;
	}
	return writer;
}

void
cs_writer_free(CsWriter *writer)
{
	MemoryContextDelete(writer->context);
}

void
cs_writer_set_options(CsWriter *writer, int chunk, CsChunkOptions options)
{
	writer->columns[chunk].options = options;
}

static void
add_tile(CsWriter *writer)
{
	if (writer->ntiles == writer->max_ntiles)
	{
		writer->tiles = repalloc(writer->tiles, writer->max_ntiles * 2 * sizeof(Strip *));
		writer->max_ntiles *= 2;
	}
	writer->tiles[writer->ntiles] =
		MemoryContextAlloc(writer->context, writer->nchunks * sizeof(Strip));
	writer->ntiles++;
}

static inline Datum
copy_value(Column *column, Datum value, Size *total_nbytes)
{
	CsSlice slice = cs_slice_of(column->type, value);
	Size	header_nbytes = column->type.kind == CS_KIND_FIXED ? 0 : VARHDRSZ;
	char   *copy = cs_arena_alloc(&column->arena, header_nbytes + slice.nbytes);

	__builtin_prefetch(copy + 4 * CACHE_LINE_NBYTES, 1);
	if (header_nbytes > 0)
		SET_VARSIZE(copy, VARHDRSZ + slice.nbytes);
	memcpy(copy + header_nbytes, slice.data, slice.nbytes);
	*total_nbytes += MAXALIGN(header_nbytes + slice.nbytes);
	return PointerGetDatum(copy);
}

void
cs_writer_add(CsWriter *writer, const Datum *values, const bool *isnull)
{
	int	   place = writer->nrows % TILE_NROWS;
	uint64 earlier = (UINT64CONST(1) << place) - 1;
	int	   nchunks = writer->nchunks;
	Size   nbytes = nchunks * sizeof(int64);
	Strip *tile;

	if (writer->nrows == CS_TABLET_MAX_NROWS)
		elog(ERROR, "too many rows for one tablet");
	if (writer->nrows / TILE_NROWS == writer->ntiles)
		add_tile(writer);
	tile = writer->tiles[writer->nrows / TILE_NROWS];

	/* Each row fetches its share of the next tile, which is no longer in any cache. */
	for (Size i = place * CACHE_LINE_NBYTES;
		 writer->nrows / TILE_NROWS + 1 < writer->ntiles && i < nchunks * sizeof(Strip);
		 i += TILE_NROWS * CACHE_LINE_NBYTES)
		__builtin_prefetch((char *) writer->tiles[writer->nrows / TILE_NROWS + 1] + i, 1);
	for (int i = 0; i < nchunks; i++)
	{
		int nspare_bits = writer->columns[i].nspare_bits;

		tile[i].nulls = (tile[i].nulls & earlier) | (uint64) isnull[i] << place;
		if (nspare_bits >= 0)
			tile[i].lanes[place] =
				(int64) (values[i] << nspare_bits) >> nspare_bits & ((int64) isnull[i] - 1);
		else
			tile[i].lanes[place] =
				isnull[i] ? 0 : copy_value(&writer->columns[i], values[i], &nbytes);
	}
	writer->nbytes += nbytes;
	writer->nrows++;
}

Datum
cs_writer_value(CsWriter *writer, int chunk, uint32 row, bool *isnull)
{
	const Strip *strip = &writer->tiles[row / TILE_NROWS][chunk];

	Assert(row < writer->nrows);
	*isnull = strip->nulls >> row % TILE_NROWS & 1;
	return strip->lanes[row % TILE_NROWS];
}

uint32
cs_writer_nrows(const CsWriter *writer)
{
	return writer->nrows;
}

Size
cs_writer_nbytes(const CsWriter *writer)
{
	return writer->nbytes;
}

void
cs_writer_reset(CsWriter *writer)
{
	writer->nrows = 0;
	writer->nbytes = 0;
	for (int i = 0; i < writer->nchunks; i++)
		cs_arena_reset(&writer->columns[i].arena);
}

/* lanes has room for whole tiles, and nulls for whole vectors. */
static void
collect_column(CsWriter *writer, int chunk, const uint32 *order, uint32 nrows, int64 *lanes,
			   uint64 *nulls)
{
	memset(nulls, 0, cs_ints_nblocks(nrows) * sizeof(CsMask));
	for (uint32 row = 0; order != NULL && row < nrows; row++)
	{
		bool isnull;

		lanes[row] = cs_writer_value(writer, chunk, order[row], &isnull);
		nulls[row / 64] |= (uint64) isnull << row % 64;
	}
	for (uint32 row = 0; order == NULL && row < nrows; row += TILE_NROWS)
	{
		const Strip *strip = &writer->tiles[row / TILE_NROWS][chunk];

		for (int i = 0; row + 4 * TILE_NROWS < nrows && i < sizeof(Strip); i += CACHE_LINE_NBYTES)
			__builtin_prefetch((const char *) &writer->tiles[row / TILE_NROWS + 4][chunk] + i);
		memcpy(lanes + row, strip->lanes, sizeof(strip->lanes));
		nulls[row / 64] =
			strip->nulls & PG_UINT64_MAX >> (TILE_NROWS - Min(nrows - row, TILE_NROWS));
	}
}

typedef struct Candidate
{
	CsBloom bloom;
	int		chunk;
} Candidate;

static int
compare_candidates(const void *a, const void *b)
{
	const Candidate *first = a;
	const Candidate *second = b;

	if (first->bloom.nbytes != second->bloom.nbytes)
		return first->bloom.nbytes < second->bloom.nbytes ? -1 : 1;
	return first->chunk - second->chunk;
}

/* Taking the smallest first lets the budget serve the most columns. */
static void
write_blooms(const CsWriter *writer, Candidate *candidates, CsOutput *output)
{
	uint64 budget_nbytes = output->offset * BLOOM_BUDGET;

	qsort(candidates, writer->nchunks, sizeof(Candidate), compare_candidates);
	for (int i = 0; i < writer->nchunks; i++)
	{
		CsBloom bloom = candidates[i].bloom;
		bool	is_automatic = writer->columns[candidates[i].chunk].options.bloom == CS_BLOOM_AUTO;

		if (bloom.nbytes == 0 || (is_automatic && bloom.nbytes > budget_nbytes))
			continue;
		budget_nbytes -= is_automatic ? bloom.nbytes : 0;
		output->chunk = candidates[i].chunk;
		cs_output_part(output, CS_ROLE_BLOOM, bloom.blocks, bloom.nbytes);
	}
}

void
cs_writer_encode(CsWriter *writer, const uint32 *order, uint32 nrows, CsWriterSink sink,
				 void *argument)
{
	MemoryContext tablet_context = AllocSetContextCreate(
		CurrentMemoryContext, "columnstore encode tablet", ALLOCSET_DEFAULT_SIZES);
	MemoryContext chunk_context =
		AllocSetContextCreate(tablet_context, "columnstore encode chunk", ALLOCSET_DEFAULT_SIZES);
	MemoryContext  caller = MemoryContextSwitchTo(tablet_context);
	CsChunkRecord *records = palloc(writer->nchunks * sizeof(CsChunkRecord));
	Candidate	  *candidates = palloc(writer->nchunks * sizeof(Candidate));
	int64		  *lanes = palloc(TYPEALIGN(TILE_NROWS, nrows) * sizeof(int64));
	CsMask		  *nulls = palloc(cs_ints_nblocks(nrows) * sizeof(CsMask));
	CsTrailer	   trailer = {.nrows = nrows,
							  .nchunks = writer->nchunks,
							  .version = CS_TABLET_VERSION,
							  .magic = CS_TABLET_MAGIC};
	CsOutput	   output;

	Assert(nrows > 0 && nrows <= writer->nrows);
	cs_output_init(&output, writer->nchunks, sink, argument, caller);
	MemoryContextSwitchTo(chunk_context);
	for (int i = 0; i < writer->nchunks; i++)
	{
		CsChunkJob job = {.type = writer->columns[i].type,
						  .options = writer->columns[i].options,
						  .nrows = nrows,
						  .lanes = lanes,
						  .nulls = nulls,
						  .output = &output,
						  .bloom_context = tablet_context,
						  .record = &records[i]};

		CHECK_FOR_INTERRUPTS();
		collect_column(writer, i, order, nrows, lanes, (uint64 *) nulls);
		output.chunk = i;
		cs_chunk_encode(&job);
		candidates[i] = (Candidate){job.bloom, i};
		MemoryContextReset(chunk_context);
	}
	write_blooms(writer, candidates, &output);

	trailer.nparts = output.nparts;
	cs_output_write(&output, records, writer->nchunks * sizeof(CsChunkRecord));
	cs_output_write(&output, output.parts, output.nparts * sizeof(CsPart));
	cs_output_write(&output, &trailer, sizeof(trailer));
	cs_output_flush(&output);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(tablet_context);
}
