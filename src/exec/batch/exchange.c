/*
 * exchange.c
 *		Partitioned rows, in memory or in temporary files.
 *
 * Each partition has a buffer, which takes rows at its front and the values that
 * they point to at its back.  A full buffer is packed into a chunk:
 *
 *		a Column for each word
 *		the rows word by word, each less the least and in as few bytes as the chunk needs
 *		the values, of which a pointer is stored as its distance from the chunk's end
 *
 * So a word that never varies takes no room.  Filling the page cache costs less than
 * faulting in fresh shared memory, so little is lost by going to a file early.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "commands/tablespace.h"
#include "encoding/block.h"
#include "encoding/simd.h"
#include "exec/batch/exchange.h"
#include "exec/batch/lanes.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

/* Small partitions are claimed together, up to this much when unpacked. */
#define CLAIM_NBYTES (256 * 1024)

/* Words are stored and loaded whole, so they reach this far past their place. */
#define SLACK_NBYTES sizeof(int64)

/* Buffers start small, and are not a power of two apart, which would crowd the cache. */
#define FIRST_BUFFER_NBYTES 448
#define BUFFER_GROWTH 8
#define MAX_BUFFER_NBYTES (32 * 1024 - 192)

#define MAX_TRANSFER_NBYTES (16 * 1024 * 1024)
#define MAX_WRITE_NBYTES (512 * 1024)
#define MAX_READ_NBYTES (256 * 1024)
#define IN_MEMORY (-1)

typedef struct Column
{
	int64  base;
	CsWord word;
	uint8  width;
} Column;

typedef struct Chunk
{
	dsa_pointer next;
	int			writer; /* whose file the bytes are in, or IN_MEMORY */
	uint32		nrows;
	uint64		file_offset;
	Size		nbytes;
	char		bytes[FLEXIBLE_ARRAY_MEMBER];
} Chunk;

typedef struct Bin
{
	char *start;
	char *rows_end;
	char *values;
	char *end;
} Bin;

struct CsExchange
{
	MemoryContext	 context;
	int				 stride;
	Size			 budget;
	CsExchangeUsage *usage;
	Size			 memory_nbytes; /* of our chunks */

	CsExchangeShared *shared;
	CsExchangeShared  unshared;
	dsa_area		 *area; /* if NULL, dsa_pointers are plain ones */
	CsArena			  chunks;
	SharedFileSet	 *fileset;
	int				  id;
	List			 *files;	   /* by writer; 0 if not open */
	uint64			  file_nbytes; /* of ours */
	CsWord			 *words;	   /* of the rows being written or read */

	Bin	  buffers[CS_EXCHANGE_NPARTITIONS];
	char *buffer_block;
	Size  buffer_nbytes;
	char *outgoing; /* chunks on their way to the file */
	Size  outgoing_nbytes;
	int	 *references; /* the words that point to values */
	int	  nreferences;

	/* Reading goes through the chunks of the claimed partitions. */
	int			partition;
	int			end_partition;
	dsa_pointer next_chunk;
	CsArena		incoming;
	int64	   *rows;
};

static Chunk *
chunk_at(dsa_area *area, dsa_pointer pointer)
{
	return area ? dsa_get_address(area, pointer) : (Chunk *) pointer;
}

void
cs_exchange_init_shared(CsExchangeShared *shared)
{
	for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; p++)
	{
		pg_atomic_init_u64(&shared->partitions[p].chunks, InvalidDsaPointer);
		pg_atomic_init_u64(&shared->partitions[p].nrows, 0);
		pg_atomic_init_u64(&shared->partitions[p].nbytes, 0);
	}
	pg_atomic_init_u32(&shared->next_partition, 0);
}

CsExchange *
cs_exchange_create(int stride, Size budget, CsExchangeUsage *usage)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore exchange", ALLOCSET_DEFAULT_SIZES);
	CsExchange *exchange = MemoryContextAlloc(context, sizeof(CsExchange));

	*exchange = (CsExchange){context, stride, budget, usage, .shared = &exchange->unshared};
	cs_exchange_init_shared(exchange->shared);
	cs_arena_init(&exchange->chunks, context);
	cs_arena_init(&exchange->incoming, context);
	exchange->words = MemoryContextAllocZero(context, stride * sizeof(CsWord));
	exchange->references = MemoryContextAlloc(context, stride * sizeof(int));
	return exchange;
}

void
cs_exchange_attach(CsExchange *exchange, CsExchangeShared *shared, dsa_area *area,
				   SharedFileSet *files, int id)
{
	exchange->shared = shared;
	exchange->area = area;
	exchange->fileset = files;
	exchange->id = id;
}

void
cs_exchange_clear_shared(CsExchangeShared *shared, dsa_area *area)
{
	for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; p++)
		for (dsa_pointer chunk = pg_atomic_read_u64(&shared->partitions[p].chunks), next;
			 DsaPointerIsValid(chunk); chunk = next)
		{
			next = chunk_at(area, chunk)->next;
			dsa_free(area, chunk);
		}
	cs_exchange_init_shared(shared);
}

static void
count_memory(CsExchange *exchange, int64 nbytes)
{
	CsExchangeUsage *usage = exchange->usage;

	usage->memory_nbytes += nbytes;
	usage->peak_memory_nbytes = Max(usage->peak_memory_nbytes, usage->memory_nbytes);
}

void
cs_exchange_free(CsExchange *exchange)
{
	ListCell *cell;

	foreach(cell, exchange->files)
		if (lfirst_int(cell) > 0)
			FileClose(lfirst_int(cell));
	count_memory(exchange,
				 -(exchange->memory_nbytes + exchange->buffer_nbytes * CS_EXCHANGE_NPARTITIONS));
	MemoryContextDelete(exchange->context);
}

static File
file_of(CsExchange *exchange, int writer, bool create)
{
	MemoryContext caller_context;
	char		 *name;
	File		  file;

	if (writer < list_length(exchange->files) && list_nth_int(exchange->files, writer) > 0)
		return list_nth_int(exchange->files, writer);
	caller_context = MemoryContextSwitchTo(exchange->context);
	name = psprintf("exchange%d.%d", exchange->id, writer);
	if (exchange->fileset == NULL)
	{
		PrepareTempTablespaces();
		file = OpenTemporaryFile(false);
	}
	else
		file = create ? FileSetCreate(&exchange->fileset->fs, name) :
						FileSetOpen(&exchange->fileset->fs, name, O_RDONLY);
	if (file <= 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\": %m", name));
	while (list_length(exchange->files) <= writer)
		exchange->files = lappend_int(exchange->files, 0);
	lfirst_int(list_nth_cell(exchange->files, writer)) = file;
	MemoryContextSwitchTo(caller_context);
	return file;
}

static void
transfer(File file, char *bytes, Size nbytes, uint64 offset, bool writing)
{
	for (int done; nbytes > 0; bytes += done, nbytes -= done, offset += done)
	{
		int amount = Min(nbytes, MAX_TRANSFER_NBYTES);

		CHECK_FOR_INTERRUPTS();
		done = writing ? FileWrite(file, bytes, amount, offset, WAIT_EVENT_BUFFILE_WRITE) :
						 FileRead(file, bytes, amount, offset, WAIT_EVENT_BUFFILE_READ);
		if (done <= 0)
			ereport(ERROR, errcode_for_file_access(),
					writing ? errmsg("could not write to file \"%s\": %m", FilePathName(file)) :
							  errmsg("could not read file \"%s\": %m", FilePathName(file)));
	}
}

static int
own_writer(const CsExchange *exchange)
{
	return exchange->fileset ? ParallelWorkerNumber + 1 : 0;
}

static void
write_outgoing(CsExchange *exchange)
{
	if (exchange->outgoing_nbytes == 0)
		return;
	transfer(file_of(exchange, own_writer(exchange), true), exchange->outgoing,
			 exchange->outgoing_nbytes, exchange->file_nbytes, true);
	exchange->file_nbytes += exchange->outgoing_nbytes;
	exchange->usage->file_nbytes += exchange->outgoing_nbytes;
	exchange->outgoing_nbytes = 0;
}

/* Shared memory is so dear that it is used freely only by a budget that is out to avoid files. */
static Size
memory_limit(const CsExchange *exchange)
{
	int64 spare = (int64) exchange->budget -
				  (exchange->area ? 3 : 1) * CS_EXCHANGE_NPARTITIONS * MAX_BUFFER_NBYTES;

	return Max(spare, (int64) exchange->budget / 8);
}

/* Add a chunk to a partition, and return the place for its bytes. */
static char *
add_chunk(CsExchange *exchange, int partition, uint32 nrows, Size nbytes)
{
	bool		in_memory = exchange->memory_nbytes + nbytes <= memory_limit(exchange);
	Size		own_nbytes = sizeof(Chunk) + in_memory * nbytes;
	Size		write_nbytes = Min(exchange->budget / 8, MAX_WRITE_NBYTES);
	dsa_pointer pointer = exchange->area ?
							  dsa_allocate_extended(exchange->area, own_nbytes, DSA_ALLOC_HUGE) :
							  (dsa_pointer) cs_arena_alloc(&exchange->chunks, own_nbytes);
	Chunk	   *chunk = chunk_at(exchange->area, pointer);

	*chunk =
		(Chunk){pg_atomic_exchange_u64(&exchange->shared->partitions[partition].chunks, pointer),
				IN_MEMORY, nrows, .nbytes = nbytes};
	pg_atomic_add_fetch_u64(&exchange->shared->partitions[partition].nrows, nrows);
	pg_atomic_add_fetch_u64(&exchange->shared->partitions[partition].nbytes,
							nbytes + (Size) nrows * exchange->stride * sizeof(int64));
	exchange->memory_nbytes += own_nbytes;
	count_memory(exchange, own_nbytes);
	if (in_memory)
		return chunk->bytes;

	if (exchange->outgoing_nbytes + nbytes > write_nbytes)
		write_outgoing(exchange);
	exchange->outgoing =
		cs_block_resize(exchange->context, exchange->outgoing, Max(nbytes, write_nbytes));
	chunk->writer = own_writer(exchange);
	chunk->file_offset = exchange->file_nbytes + exchange->outgoing_nbytes;
	exchange->outgoing_nbytes += nbytes;
	return exchange->outgoing + exchange->outgoing_nbytes - nbytes;
}

/* Find the bounds of four words at a time.  Reads up to three words past the rows. */
CS_KERNEL(void, survey, (const int64 *rows, Size stride, Size nrows, Column *columns), (rows, stride, nrows, columns))
{
	for (Size first = 0; first < stride; first += 4)
	{
		CsInt64x4 min = *(const CsInt64x4 *) (rows + first);
		CsInt64x4 max = min;

		for (Size i = 1; i < nrows; i++)
		{
			CsInt64x4 words = *(const CsInt64x4 *) (rows + i * stride + first);

			min ^= (min ^ words) & (words < min);
			max ^= (max ^ words) & (words > max);
		}
		for (Size w = first; w < Min(first + 4, stride); w++)
		{
			uint64 span = (uint64) max[w - first] - min[w - first];

			columns[w].base = min[w - first];
			columns[w].width = span == 0 ? 0 : pg_leftmost_one_pos64(span) / 8 + 1;
		}
	}
}

/* Empty a buffer into a chunk. */
static void
pack(CsExchange *exchange, int partition, Bin *buffer)
{
	const int64 *rows = (int64 *) buffer->start;
	Size		 stride = exchange->stride;
	Size		 nrows = (buffer->rows_end - buffer->start) / (stride * sizeof(int64));
	Size		 values_nbytes = buffer->end - buffer->values;
	Size		 nbytes = stride * sizeof(Column) + SLACK_NBYTES;
	Column		*columns;
	char		*bytes;
	char		*out;

	if (nrows == 0)
		return;
	cs_arena_reset(&exchange->incoming);
	columns = memset(cs_arena_alloc(&exchange->incoming, nbytes), 0, nbytes);
	survey(rows, stride, nrows, columns);
	for (Size w = 0; w < stride; w++)
	{
		columns[w].word = exchange->words[w];
		nbytes += nrows * columns[w].width;
	}
	bytes = add_chunk(exchange, partition, nrows, MAXALIGN(nbytes) + values_nbytes);
	out = (char *) memcpy(bytes, columns, stride * sizeof(Column)) + stride * sizeof(Column);
	for (Size w = 0; w < stride; w++)
	{
		Column column = columns[w];

		if (column.width == 0)
			continue;
#pragma GCC unroll 4
		for (Size i = 0; i < nrows; i++, out += column.width)
			memcpy(out, &(int64){rows[i * stride + w] - column.base}, sizeof(int64));
	}
	memset(out, 0, bytes + MAXALIGN(nbytes) - out);
	memcpy(bytes + MAXALIGN(nbytes), buffer->values, values_nbytes);
	buffer->rows_end = buffer->start;
	buffer->values = buffer->end;
}

static void
pack_all(CsExchange *exchange)
{
	for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; p++)
		pack(exchange, p, &exchange->buffers[p]);
}

/* Give the buffers, which are empty, another size. */
static void
resize_buffers(CsExchange *exchange, Size nbytes)
{
	count_memory(exchange, (nbytes - exchange->buffer_nbytes) * CS_EXCHANGE_NPARTITIONS);
	exchange->buffer_nbytes = nbytes;
	cs_block_free(exchange->buffer_block);
	exchange->buffer_block = cs_block_resize(exchange->context, NULL,
											 nbytes * CS_EXCHANGE_NPARTITIONS + sizeof(CsInt64x4));
	for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; p++)
	{
		char *start = exchange->buffer_block + p * nbytes;

		exchange->buffers[p] = (Bin){start, start, start + nbytes, start + nbytes};
	}
}

static inline Size
value_nbytes(const CsExchange *exchange, int word, int64 pointer)
{
	return pointer == 0 ? 0 :
						  cs_lane_nbytes(pointer, (CsType){.length = exchange->words[word].length});
}

static pg_attribute_always_inline void
put_row(CsExchange *exchange, Bin *buffer, const int64 *row, Size stride, int nreferences)
{
	int64 *copy = (int64 *) buffer->rows_end;

	/* The barrier keeps this from becoming a call of memcpy(). */
	for (Size w = 0; w + 2 <= stride; w += 2)
	{
		memcpy(copy + w, row + w, 2 * sizeof(int64));
		pg_compiler_barrier();
	}
	copy[stride - 1] = row[stride - 1];
	buffer->rows_end += stride * sizeof(int64);
	__builtin_prefetch(buffer->rows_end + 128, 1);
	for (int r = 0; r < nreferences; r++)
	{
		int	 w = exchange->references[r];
		Size nbytes = value_nbytes(exchange, w, row[w]);

		if (nbytes == 0)
			continue;
		buffer->values = memcpy(buffer->values - MAXALIGN(nbytes), (char *) row[w], nbytes);
		copy[w] = buffer->end - buffer->values;
		__builtin_prefetch(buffer->values - 64, 1);
		__builtin_prefetch(buffer->values - 128, 1);
	}
}

/* Take a row that its buffer has no room for.  One that no buffer could hold makes a chunk alone. */
static pg_noinline void
overflow(CsExchange *exchange, int partition, const int64 *row, Size nbytes)
{
	Size max_nbytes =
		MAXALIGN_DOWN(Min(Min(exchange->budget / 2 / CS_EXCHANGE_NPARTITIONS, MAX_BUFFER_NBYTES),
						  CS_VECTOR_NROWS * exchange->stride * sizeof(int64) - 192));
	Bin alone;

	CHECK_FOR_INTERRUPTS();
	if (exchange->buffer_nbytes < max_nbytes)
	{
		pack_all(exchange);
		resize_buffers(
			exchange,
			Min(Max(exchange->buffer_nbytes * BUFFER_GROWTH, FIRST_BUFFER_NBYTES), max_nbytes));
	}
	pack(exchange, partition, &exchange->buffers[partition]);
	if (nbytes <= exchange->buffer_nbytes)
	{
		put_row(exchange, &exchange->buffers[partition], row, exchange->stride,
				exchange->nreferences);
		return;
	}
	alone.start = alone.rows_end =
		cs_block_resize(exchange->context, NULL, nbytes + sizeof(CsInt64x4));
	alone.values = alone.end = alone.start + nbytes;
	put_row(exchange, &alone, row, exchange->stride, exchange->nreferences);
	pack(exchange, partition, &alone);
	cs_block_free(alone.start);
}

static pg_attribute_always_inline void
scatter(CsExchange *exchange, const int64 *row, int nrows, const uint8 *partitions, Size stride,
		int nreferences)
{
	for (int i = 0; i < nrows; i++, row += stride)
	{
		Bin *buffer = &exchange->buffers[partitions[i]];
		Size nbytes = stride * sizeof(int64);

		for (int r = 0; r < nreferences; r++)
			nbytes += MAXALIGN(
				value_nbytes(exchange, exchange->references[r], row[exchange->references[r]]));
		if (likely(nbytes <= buffer->values - buffer->rows_end))
			put_row(exchange, buffer, row, stride, nreferences);
		else
			overflow(exchange, partitions[i], row, nbytes);
	}
}

static inline bool
same_word(CsWord a, CsWord b)
{
	return a.length == b.length && a.scale == b.scale;
}

void
cs_exchange_write(CsExchange *exchange, const int64 *rows, int nrows, const CsWord *words,
				  const uint8 *partitions)
{
	exchange->nreferences = 0;
	for (int w = 0; w < exchange->stride; w++)
	{
		if (!same_word(exchange->words[w], words[w]))
			pack_all(exchange);
		exchange->words[w] = words[w];
		if (words[w].length != 0)
			exchange->references[exchange->nreferences++] = w;
	}
	if (exchange->nreferences == 0)
		scatter(exchange, rows, nrows, partitions, exchange->stride, 0);
	else
		scatter(exchange, rows, nrows, partitions, exchange->stride, exchange->nreferences);
}

void
cs_exchange_finish(CsExchange *exchange)
{
	pack_all(exchange);
	write_outgoing(exchange);
	resize_buffers(exchange, 0);
	cs_block_free(exchange->outgoing);
	exchange->outgoing = NULL;
}

uint64
cs_exchange_select(CsExchange *exchange, int partition)
{
	exchange->partition = partition;
	exchange->end_partition = partition + 1;
	exchange->next_chunk = InvalidDsaPointer;
	if (exchange->rows == NULL)
		exchange->rows = MemoryContextAlloc(exchange->context,
											CS_VECTOR_NROWS * exchange->stride * sizeof(int64));
	return pg_atomic_read_u64(&exchange->shared->partitions[partition].nrows);
}

bool
cs_exchange_claim(CsExchange *exchange)
{
	CsExchangeShared *shared = exchange->shared;
	uint32			  first = pg_atomic_read_u32(&shared->next_partition);
	uint32			  end;

	do
	{
		uint64 nbytes = 0;

		for (end = first; end < CS_EXCHANGE_NPARTITIONS; end++)
		{
			uint64 more = pg_atomic_read_u64(&shared->partitions[end].nbytes);

			if (nbytes > 0 && nbytes + more > Min(CLAIM_NBYTES, exchange->budget / 2))
				break;
			nbytes += more;
		}
		if (nbytes == 0)
			return false;
	} while (!pg_atomic_compare_exchange_u32(&shared->next_partition, &first, end));
	cs_exchange_select(exchange, (int) first);
	exchange->end_partition = (int) end;
	return true;
}

static const Chunk *
peek_chunk(CsExchange *exchange)
{
	while (!DsaPointerIsValid(exchange->next_chunk))
	{
		if (exchange->partition == exchange->end_partition)
			return NULL;
		exchange->next_chunk =
			pg_atomic_read_u64(&exchange->shared->partitions[exchange->partition++].chunks);
	}
	return chunk_at(exchange->area, exchange->next_chunk);
}

static const char *
load_chunk(CsExchange *exchange, const Chunk *chunk)
{
	char *bytes;

	if (chunk->writer == IN_MEMORY)
		return chunk->bytes;
	bytes = cs_arena_alloc(&exchange->incoming, chunk->nbytes);
	transfer(file_of(exchange, chunk->writer, false), bytes, chunk->nbytes, chunk->file_offset,
			 false);
	return bytes;
}

static void
unpack(const Chunk *chunk, const char *bytes, Size stride, int64 *restrict rows)
{
	const char *in = bytes + stride * sizeof(Column);
	Size		nrows = chunk->nrows;

	for (Size w = 0; w < stride; w++)
	{
		Column column = ((const Column *) bytes)[w];
		uint64 mask = column.width == 0 ? 0 : PG_UINT64_MAX >> (64 - 8 * column.width);
		int64  end = (int64) (bytes + chunk->nbytes);

#pragma GCC unroll 4
		for (Size i = 0; i < nrows; i++, in += column.width)
			rows[i * stride + w] = (cs_load_uint64(in) & mask) + column.base;
		for (Size i = 0; column.word.length != 0 && (column.base != 0 || mask != 0) && i < nrows;
			 i++)
			rows[i * stride + w] = rows[i * stride + w] == 0 ? 0 : end - rows[i * stride + w];
	}
}

/* Take on a chunk's words.  False if rows already read have other ones. */
static bool
adopt_words(CsExchange *exchange, const Column *columns, bool first)
{
	for (int w = 0; w < exchange->stride; w++)
	{
		if (!first && !same_word(exchange->words[w], columns[w].word))
			return false;
		exchange->words[w] = columns[w].word;
	}
	return true;
}

int
cs_exchange_read(CsExchange *exchange, const int64 **rows, const CsWord **words)
{
	const Chunk *chunk;
	Size		 nrows = 0;

	CHECK_FOR_INTERRUPTS();
	cs_arena_reset(&exchange->incoming);
	while ((chunk = peek_chunk(exchange)) != NULL && nrows + chunk->nrows <= CS_VECTOR_NROWS &&
		   cs_arena_nbytes(&exchange->incoming) < MAX_READ_NBYTES)
	{
		const char *bytes = load_chunk(exchange, chunk);

		if (!adopt_words(exchange, (const Column *) bytes, nrows == 0))
			break;
		unpack(chunk, bytes, exchange->stride, exchange->rows + nrows * exchange->stride);
		nrows += chunk->nrows;
		exchange->next_chunk = chunk->next;
	}
	*rows = exchange->rows;
	*words = exchange->words;
	return nrows;
}
