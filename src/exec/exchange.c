/*
 * exchange.c
 *		Runs of partitioned rows, in memory or in temporary files.
 *
 * Each write makes a run, which has a slice for each partition.  A slice holds
 * its rows word by word, each less the run's least and in as few bytes as the
 * run needs, so a word that never varies takes none.  The values that the rows
 * point to follow, and a pointer is stored as whether there is one.
 *
 * Filling the page cache costs less than faulting in fresh shared memory, so
 * little is lost by going to a file early.
 */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "commands/tablespace.h"
#include "exec/exchange.h"
#include "exec/lanes.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

/* Small partitions are claimed together, up to this many rows. */
#define CLAIM_NROWS 8192

/* Words are stored and loaded whole, so they reach this far past their place. */
#define SLACK_NBYTES sizeof(int64)

#define MAX_TRANSFER_NBYTES (16 * 1024 * 1024)
#define WRITE_NBYTES (256 * 1024)
#define MAX_READ_NBYTES (1024 * 1024)
#define IN_MEMORY (-1)

typedef struct Column
{
	CsWord word;
	int	   width;
	int64  base;
} Column;

/* A run in memory has its slices right after the columns. */
typedef struct Run
{
	dsa_pointer next;
	int			writer; /* whose file the slices are in, or IN_MEMORY */
	uint64		file_offset;
	uint32		nrows[CS_EXCHANGE_NPARTITIONS];
	uint64		starts[CS_EXCHANGE_NPARTITIONS + 1];
	Column		columns[FLEXIBLE_ARRAY_MEMBER];
} Run;

struct CsExchange
{
	MemoryContext	 context;
	int				 stride;
	Size			 memory_limit;
	CsExchangeUsage *usage;
	Size			 memory_nbytes;

	CsExchangeShared *shared;
	CsExchangeShared  unshared;
	dsa_area		 *area; /* if NULL, dsa_pointers are plain ones */
	SharedFileSet	 *fileset;
	int				  id;
	List			 *files;	   /* by writer; 0 if not open */
	uint64			  file_nbytes; /* of ours */
	CsArena			  buffers;
	char			 *buffer; /* for slices on their way to the file */
	Size			  buffer_nbytes;
	int				 *references; /* the words of the current run that have values */

	/* Reading goes through each run's slices of the claimed partitions. */
	List	   *runs;
	uint64		totals[CS_EXCHANGE_NPARTITIONS];
	int			first_partition;
	int			end_partition;
	int			runno;
	int			partition;
	const char *slice;
	const char *values; /* of its next row */
	uint32		nrows_read;
	int64	   *rows;
	CsWord	   *words;
};

static Size
header_nbytes(const CsExchange *exchange)
{
	return offsetof(Run, columns) + exchange->stride * sizeof(Column);
}

static Run *
run_at(dsa_area *area, dsa_pointer pointer)
{
	return area ? dsa_get_address(area, pointer) : (Run *) pointer;
}

void
cs_exchange_init_shared(CsExchangeShared *shared)
{
	pg_atomic_init_u64(&shared->runs, InvalidDsaPointer);
	pg_atomic_init_u32(&shared->next_partition, 0);
}

CsExchange *
cs_exchange_create(int stride, Size memory_limit, CsExchangeUsage *usage)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore exchange", ALLOCSET_DEFAULT_SIZES);
	CsExchange *exchange = MemoryContextAlloc(context, sizeof(CsExchange));

	*exchange = (CsExchange){context, stride, memory_limit, usage, .shared = &exchange->unshared};
	cs_exchange_init_shared(exchange->shared);
	cs_arena_init(&exchange->buffers, context);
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
	for (dsa_pointer run = pg_atomic_read_u64(&shared->runs), next; DsaPointerIsValid(run);
		 run = next)
	{
		next = run_at(area, run)->next;
		dsa_free(area, run);
	}
	cs_exchange_init_shared(shared);
}

void
cs_exchange_free(CsExchange *exchange)
{
	ListCell *cell;

	foreach(cell, exchange->files)
		if (lfirst_int(cell) > 0)
			FileClose(lfirst_int(cell));
	exchange->usage->memory_nbytes -= exchange->memory_nbytes;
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

static inline Size
value_nbytes(const Column *column, int64 pointer)
{
	return cs_lane_nbytes(pointer, (CsType){.length = column->word.length});
}

/* Choose a word's base and width.  Returns the bytes that its values take. */
static Size
survey(Column *column, const int64 *words, Size stride, uint32 nrows)
{
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;
	Size  nbytes = 0;

	for (const int64 *word = words, *end = words + nrows * stride; word < end; word += stride)
	{
		min = Min(min, *word);
		max = Max(max, *word);
	}
	if (column->word.is_reference)
	{
		for (Size i = 0; i < nrows && max != 0; i++)
			if (words[i * stride] != 0)
				nbytes += MAXALIGN(value_nbytes(column, words[i * stride]));
		min = min != 0;
		max = max != 0;
	}
	column->base = min;
	column->width = min == max ? 0 : pg_leftmost_one_pos64((uint64) max - min) / 8 + 1;
	return nbytes + (Size) nrows * column->width;
}

static int
list_references(CsExchange *exchange, const Run *run)
{
	int nreferences = 0;

	for (int w = 0; w < exchange->stride; w++)
		if (run->columns[w].word.is_reference &&
			(run->columns[w].base != 0 || run->columns[w].width != 0))
			exchange->references[nreferences++] = w;
	return nreferences;
}

/* order gives the rows by their first word.  Returns the end of the slice. */
static char *
write_slice(CsExchange *exchange, const Run *run, const int64 *rows, const uint32 *order,
			uint32 nrows, char *out)
{
	int		   nreferences = list_references(exchange, run);
	const int *references = exchange->references;

	for (int w = 0; w < exchange->stride; w++)
	{
		Column column = run->columns[w];

		for (uint32 i = 0; i < nrows && column.width > 0; i++, out += column.width)
		{
			int64 word = rows[order[i] + w];

			word = (column.word.is_reference ? word != 0 : word) - column.base;
			memcpy(out, &word, sizeof(word));
		}
	}
	out = (char *) MAXALIGN(out);
	for (uint32 i = 0; i < nrows && nreferences > 0; i++)
		for (int r = 0; r < nreferences; r++)
		{
			int64 pointer = rows[order[i] + references[r]];

			__builtin_prefetch((char *) rows[order[Min(i + 8, nrows - 1)] + references[r]]);
			if (pointer != 0)
			{
				Size nbytes = value_nbytes(&run->columns[references[r]], pointer);

				out = (char *) memcpy(out, (char *) pointer, nbytes) + MAXALIGN(nbytes);
			}
		}
	return out;
}

/* The rows' first words, sorted by partition. */
static uint32 *
sort_rows(CsExchange *exchange, Run *run, const uint8 *partitions, uint32 nrows, uint32 *order)
{
	uint32 next[CS_EXCHANGE_NPARTITIONS];

	for (uint32 i = 0; i < nrows; i++)
		run->nrows[partitions[i]]++;
	for (uint32 p = 0, start = 0; p < CS_EXCHANGE_NPARTITIONS; start += run->nrows[p++])
		next[p] = start;
	for (uint32 i = 0, stride = exchange->stride; i < nrows; i++)
		order[next[partitions[i]]++] = i * stride;
	return order;
}

static void
publish(CsExchange *exchange, Run *run, dsa_pointer pointer)
{
	run->next = pg_atomic_read_u64(&exchange->shared->runs);
	while (!pg_atomic_compare_exchange_u64(&exchange->shared->runs, &run->next, pointer))
		;
}

void
cs_exchange_write(CsExchange *exchange, const int64 *rows, uint32 nrows, const CsWord *words,
				  const uint8 *partitions)
{
	Run	   *draft = memset(cs_arena_alloc(&exchange->buffers, header_nbytes(exchange)), 0,
						   header_nbytes(exchange));
	uint32 *order = sort_rows(exchange, draft, partitions, nrows,
							  cs_arena_alloc(&exchange->buffers, nrows * sizeof(uint32)));
	Size	nbytes = (Size) Min(nrows, CS_EXCHANGE_NPARTITIONS) * MAXIMUM_ALIGNOF + SLACK_NBYTES;
	bool	in_memory;
	dsa_pointer pointer;
	Run		   *run;
	char	   *start;
	char	   *out;

	for (int w = 0; w < exchange->stride; w++)
	{
		draft->columns[w].word = words[w];
		nbytes += survey(&draft->columns[w], rows + w, exchange->stride, nrows);
	}
	in_memory = exchange->memory_nbytes + nbytes <= exchange->memory_limit;
	if (exchange->area != NULL)
		pointer = dsa_allocate_extended(
			exchange->area, header_nbytes(exchange) + in_memory * nbytes, DSA_ALLOC_HUGE);
	else
		pointer = (dsa_pointer) MemoryContextAllocHuge(exchange->context, header_nbytes(exchange) +
																			  in_memory * nbytes);
	run = memcpy(run_at(exchange->area, pointer), draft, header_nbytes(exchange));
	run->writer = in_memory ? IN_MEMORY : exchange->fileset ? ParallelWorkerNumber + 1 : 0;
	run->file_offset = exchange->file_nbytes;
	if (!in_memory && nbytes > exchange->buffer_nbytes)
	{
		if (exchange->buffer != NULL)
			pfree(exchange->buffer);
		exchange->buffer_nbytes = nbytes + nbytes / 4;
		exchange->buffer = MemoryContextAllocHuge(exchange->context, exchange->buffer_nbytes);
	}
	start = out = in_memory ? (char *) run + header_nbytes(exchange) : exchange->buffer;

	/* A file is written a few slices at a time, while they are in the cache. */
	for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; order += run->nrows[p++])
	{
		char *end = write_slice(exchange, run, rows, order, run->nrows[p], out);

		run->starts[p + 1] = run->starts[p] + (end - out);
		out = end;
		if (!in_memory && (out - start >= WRITE_NBYTES || p == CS_EXCHANGE_NPARTITIONS - 1))
		{
			transfer(file_of(exchange, run->writer, true), start, out - start,
					 exchange->file_nbytes, true);
			exchange->file_nbytes += out - start;
			out = start;
		}
	}
	exchange->memory_nbytes += in_memory * nbytes;
	*(in_memory ? &exchange->usage->memory_nbytes : &exchange->usage->file_nbytes) += nbytes;
	exchange->usage->peak_memory_nbytes =
		Max(exchange->usage->peak_memory_nbytes, exchange->usage->memory_nbytes);
	publish(exchange, run, pointer);
	cs_arena_reset(&exchange->buffers);
}

static void
begin_reading(CsExchange *exchange)
{
	MemoryContext caller_context = MemoryContextSwitchTo(exchange->context);
	Run			 *run;

	for (dsa_pointer pointer = pg_atomic_read_u64(&exchange->shared->runs);
		 DsaPointerIsValid(pointer); pointer = run->next)
	{
		run = run_at(exchange->area, pointer);
		exchange->runs = lappend(exchange->runs, run);
		for (int p = 0; p < CS_EXCHANGE_NPARTITIONS; p++)
			exchange->totals[p] += run->nrows[p];
	}
	exchange->rows = palloc(CS_VECTOR_NROWS * exchange->stride * sizeof(int64));
	exchange->words = palloc(exchange->stride * sizeof(CsWord));
	if (exchange->buffer != NULL)
		pfree(exchange->buffer);
	MemoryContextSwitchTo(caller_context);
}

bool
cs_exchange_claim(CsExchange *exchange)
{
	uint32 first = pg_atomic_read_u32(&exchange->shared->next_partition);
	uint32 end;

	if (exchange->rows == NULL)
		begin_reading(exchange);
	do
	{
		uint64 nrows = 0;

		for (end = first; end < CS_EXCHANGE_NPARTITIONS &&
						  (nrows == 0 || nrows + exchange->totals[end] <= CLAIM_NROWS);
			 end++)
			nrows += exchange->totals[end];
		if (nrows == 0)
			return false;
	} while (!pg_atomic_compare_exchange_u32(&exchange->shared->next_partition, &first, end));
	exchange->first_partition = exchange->partition = first;
	exchange->end_partition = end;
	exchange->runno = 0;
	exchange->nrows_read = 0;
	return true;
}

/* Point at the current slice, and at its first value. */
static void
open_slice(CsExchange *exchange, const Run *run)
{
	uint64		start = run->starts[exchange->partition];
	Size		nbytes = run->starts[exchange->partition + 1] - start;
	Size		nrows = run->nrows[exchange->partition];
	const char *next;

	exchange->slice = (const char *) run + header_nbytes(exchange) + start;
	if (run->writer != IN_MEMORY)
	{
		char *copy = cs_arena_alloc(&exchange->buffers, nbytes + SLACK_NBYTES);

		transfer(file_of(exchange, run->writer, false), copy, nbytes, run->file_offset + start,
				 false);
		exchange->slice = copy;
	}
	next = exchange->slice;
	for (int w = 0; w < exchange->stride; w++)
		next += nrows * run->columns[w].width;
	exchange->values = (const char *) MAXALIGN(next);
}

static void
read_slice(CsExchange *exchange, const Run *run, int64 *restrict rows, uint32 nrows)
{
	Size		stride = exchange->stride;
	const char *in = exchange->slice;
	const char *values = exchange->values;
	int			nreferences = list_references(exchange, run);
	const int  *references = exchange->references;

	for (int w = 0; w < stride;
		 in += (Size) run->nrows[exchange->partition] * run->columns[w++].width)
	{
		Column		column = run->columns[w];
		const char *next = in + (Size) exchange->nrows_read * column.width;
		uint64		mask = column.width == 0 ? 0 : PG_UINT64_MAX >> (64 - 8 * column.width);

		for (uint32 i = 0; i < nrows; i++, next += column.width)
		{
			uint64 word;

			memcpy(&word, next, sizeof(word));
			rows[i * stride + w] = (word & mask) + column.base;
		}
	}
	for (uint32 i = 0; i < nrows && nreferences > 0; i++, rows += stride)
		for (int r = 0; r < nreferences; r++)
			if (rows[references[r]] != 0)
			{
				rows[references[r]] = (int64) values;
				values += MAXALIGN(value_nbytes(&run->columns[references[r]], (int64) values));
			}
	exchange->values = values;
}

/* Take on a run's words.  False if rows already read have other ones. */
static bool
adopt_words(CsExchange *exchange, const Run *run, bool first)
{
	for (int w = 0; w < exchange->stride; w++)
	{
		CsWord word = run->columns[w].word;

		if (first)
			exchange->words[w] = word;
		else if (word.is_reference != exchange->words[w].is_reference ||
				 word.scale != exchange->words[w].scale)
			return false;
	}
	return true;
}

int
cs_exchange_read(CsExchange *exchange, const int64 **rows, const CsWord **words)
{
	uint32 nrows = 0;

	CHECK_FOR_INTERRUPTS();
	if (exchange->nrows_read == 0)
		cs_arena_reset(&exchange->buffers);
	while (exchange->runno < list_length(exchange->runs))
	{
		const Run *run = list_nth(exchange->runs, exchange->runno);
		uint32	   nleft = run->nrows[exchange->partition] - exchange->nrows_read;
		uint32	   count = Min(nleft, CS_VECTOR_NROWS);

		if (count > 0)
		{
			if (nrows + count > CS_VECTOR_NROWS ||
				(nrows > 0 && cs_arena_nbytes(&exchange->buffers) > MAX_READ_NBYTES) ||
				!adopt_words(exchange, run, nrows == 0))
				break;
			if (exchange->nrows_read == 0)
				open_slice(exchange, run);
			read_slice(exchange, run, exchange->rows + (Size) nrows * exchange->stride, count);
			exchange->nrows_read += count;
			nrows += count;
		}
		if (count < nleft)
			break;
		exchange->nrows_read = 0;
		if (++exchange->partition == exchange->end_partition)
		{
			exchange->partition = exchange->first_partition;
			exchange->runno++;
		}
	}
	*rows = exchange->rows;
	*words = exchange->words;
	return nrows;
}
