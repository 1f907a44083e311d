/*
 * writer.c
 *		Hold rows until they become a tablet, and hand them to the encoder.
 *
 * Rows are kept in tiles of 64, column by column within a tile.  Adding a row
 * then stays within one small block of memory, nothing is ever moved, and the
 * encoder still collects a column in long strides.  By-reference values are
 * copied to an arena for each column.
 */
#include "postgres.h"

#include "encoding/arena.h"
#include "tablet/compound.h"
#include "tablet/tree.h"
#include "utils/memutils.h"

#define TILE_NROWS 64
#define CACHE_LINE_NBYTES 64

/* An array's element counts this much more, so that a full tablet has fewer than it can shred. */
#define ELEMENT_NBYTES 16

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
	bool		  is_cold;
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

void
cs_writer_set_cold(CsWriter *writer, bool is_cold)
{
	writer->is_cold = is_cold;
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
	const CsNesting *nesting = column->options.nesting;
	Datum copy = cs_datum_of(column->type, cs_slice_of(column->type, value), &column->arena);

	__builtin_prefetch(DatumGetPointer(copy) + 4 * CACHE_LINE_NBYTES, 1);
	*total_nbytes += column->arena.next - DatumGetPointer(copy);
	if (unlikely(nesting != NULL) && nesting->nest == CS_NEST_ARRAY)
		*total_nbytes += ELEMENT_NBYTES * (cs_compound_count_elements(copy) + 1);
	return copy;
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

static bool
indexes_column(const CsChunkOptions *options)
{
	for (int i = 0; i < options->ninverted; i++)
		if (options->inverted[i].nkeys == 0)
			return true;
	return false;
}

void
cs_writer_encode(CsWriter *writer, const uint32 *order, uint32 nrows, CsWriterSink sink,
				 void *argument)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "columnstore encode tablet",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	CsValues	  values = cs_values_create(CS_INT8_TYPE, nrows);
	CsTree		  tree;

	Assert(nrows > 0 && nrows <= writer->nrows);
	cs_tree_init(&tree, nrows, writer->nchunks, sink, argument, caller);
	for (int i = 0; i < writer->nchunks; i++)
	{
		tree.options = writer->columns[i].options;
		tree.options.encodings.is_cold |= writer->is_cold;
		values.type = writer->columns[i].type;
		values.nesting = tree.options.nesting;
		values.is_indexed = indexes_column(&tree.options);
		collect_column(writer, i, order, nrows, values.lanes, (uint64 *) values.nulls);
		cs_tree_write(&tree, i, &values);
	}
	cs_tree_finish(&tree);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
