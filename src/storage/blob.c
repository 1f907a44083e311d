/*
 * blob.c
 *		Immutable byte strings over runs of pages.
 *
 * A page has eight sectors with a checksum each, so that a small read checks
 * little.  The checksums are salted with the blob's id and the sector's number
 * in it: a sector that passes is the right one.
 *
 * Readers pin pages without locking them.  A blob's pages do not change while
 * anyone can reach it, and on a standby a recovery conflict precedes reuse.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/blob.h"
#include "storage/chain.h"
#include "storage/space.h"
#include "storage/stream.h"
#include "utils/memutils.h"

#define NSECTORS 8

typedef struct BlobPage
{
	CsPageHeader header; /* its checksum holds the low half of the blob's id */
	uint32		 checksums[NSECTORS];
	char		 bytes[FLEXIBLE_ARRAY_MEMBER];
} BlobPage;

#define PAGE_NBYTES (BLCKSZ - sizeof(BlobPage))
#define SECTOR_NBYTES (PAGE_NBYTES / NSECTORS)

/* A writer collects bytes in batches of whole pages. */
#define BATCH_NBYTES (8 * PAGE_NBYTES)

/*
 * After this many pages in a row have each come from the device, as many again
 * are read ahead, up to a limit.  A page that comes faster was in the kernel's
 * cache or in its read-ahead, and then a stream costs a tenth more than it saves.
 */
#define MIN_DEVICE_MICROSECONDS 20
#define MIN_AHEAD_NPAGES 4
#define MAX_AHEAD_NPAGES 64

/* A scan reads many chunks in turns, each from its start to its end. */
#define NTRAILS 251

typedef struct CsBlobRun
{
	uint32		first_pageno; /* within the blob */
	BlockNumber first_block;
} CsBlobRun;

/* Pages that came from the device one after another, up to a block. */
typedef struct Trail
{
	BlockNumber end;
	uint32		npages;
} Trail;

/* The pages that a stream has yet to ask for. */
typedef struct Stretch
{
	CsBlobReader *reader;
	uint32		  next;
	uint32		  end;
} Stretch;

/* Gives the bytes at an offset, up to the end of their page. */
typedef const char *(*PageSupplier)(void *argument, uint64 offset, Size nbytes);

uint32
cs_blob_npages(const CsBlob *blob)
{
	return (blob->nbytes + PAGE_NBYTES - 1) / PAGE_NBYTES;
}

static inline Size
page_nbytes(const CsBlob *blob, uint32 pageno)
{
	return Min(PAGE_NBYTES, blob->nbytes - (uint64) pageno * PAGE_NBYTES);
}

static inline uint32
sector_checksum(const CsBlob *blob, uint32 pageno, const BlobPage *page, Size sector)
{
	Size start = sector * SECTOR_NBYTES;

	return cs_checksum(page->bytes + start, Min(SECTOR_NBYTES, page_nbytes(blob, pageno) - start)) ^
		   cs_checksum_salt((blob->id << 32) + (uint64) pageno * NSECTORS + sector);
}

static void
write_page(Relation rel, const CsBlob *blob, uint32 pageno, BlockNumber block, const char *bytes)
{
	Size	  nbytes = page_nbytes(blob, pageno);
	Buffer	  buffer = cs_page_claim(rel, block);
	BlobPage *page = (BlobPage *) BufferGetPage(buffer);

	START_CRIT_SECTION();
	PageInit((Page) page, BLCKSZ, 0);
	page->header.kind = CS_PAGE_BLOB;
	page->header.checksum = (uint32) blob->id;
	cs_page_set_front(page, sizeof(BlobPage) + nbytes, 0);
	memcpy(page->bytes, bytes, nbytes);
	for (Size sector = 0; sector * SECTOR_NBYTES < nbytes; sector++)
		page->checksums[sector] = sector_checksum(blob, pageno, page, sector);
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

static CsBlob
store(CsTable *table, uint64 nbytes, PageSupplier supplier, void *argument)
{
	CsBlob	   blob = {.nbytes = nbytes};
	uint32	   npages = cs_blob_npages(&blob);
	CsRunArray array = {0};
	uint32	   pageno = 0;

	for (uint32 nallocated = 0; nallocated < npages;)
	{
		CsRun run;

		cs_table_lock(table);
		run = cs_space_allocate(table, npages - nallocated);
		cs_run_array_add(&array, run);
		nallocated += run.npages;
		if (nallocated == npages && array.nruns == 1)
		{
			blob.id = cs_table_next_serial(table);
			blob.block = array.runs[0].first;
		}
		else if (nallocated == npages)
		{
			/* The chain takes the next serial, which the blob shares. */
			cs_table_refresh(table, 0);
			blob.id = table->meta.last_serial + 1;
			blob.block = cs_chain_write(table, array.runs, array.nruns, sizeof(CsRun)).head;
			blob.nruns = array.nruns;
		}
		cs_table_unlock(table);
	}

	for (uint32 i = 0; i < array.nruns; i++)
	{
		for (uint32 j = 0; j < array.runs[i].npages; j++, pageno++)
		{
			CHECK_FOR_INTERRUPTS();
			write_page(
				table->rel, &blob, pageno, array.runs[i].first + j,
				supplier(argument, (uint64) pageno * PAGE_NBYTES, page_nbytes(&blob, pageno)));
		}
	}
	pfree(array.runs);
	return blob;
}

void
cs_blob_append(void *argument, const void *bytes, Size nbytes)
{
	CsBlobWriter *writer = argument;

	while (nbytes > 0)
	{
		Size start = writer->nbytes % BATCH_NBYTES;
		Size count = Min(nbytes, BATCH_NBYTES - start);

		if (start == 0)
		{
			MemoryContext caller = MemoryContextSwitchTo(writer->context);

			writer->batches = lappend(writer->batches, palloc(BATCH_NBYTES));
			MemoryContextSwitchTo(caller);
		}
		memcpy((char *) llast(writer->batches) + start, bytes, count);
		bytes = (const char *) bytes + count;
		nbytes -= count;
		writer->nbytes += count;
	}
}

static const char *
supply_from_batches(void *batches, uint64 offset, Size nbytes)
{
	return (char *) list_nth(batches, offset / BATCH_NBYTES) + offset % BATCH_NBYTES;
}

CsBlob
cs_blob_finish(CsBlobWriter *writer, CsTable *table)
{
	CsBlob blob = store(table, writer->nbytes, supply_from_batches, writer->batches);

	list_free_deep(writer->batches);
	return blob;
}

static const char *
supply_from_memory(void *bytes, uint64 offset, Size nbytes)
{
	return (char *) bytes + offset;
}

CsBlob
cs_blob_write(CsTable *table, const void *bytes, Size nbytes)
{
	return store(table, nbytes, supply_from_memory, unconstify(void *, bytes));
}

static const char *
supply_from_blob(void *reader, uint64 offset, Size nbytes)
{
	static char bytes[PAGE_NBYTES];

	cs_blob_read(reader, offset, nbytes, bytes);
	return bytes;
}

CsBlob
cs_blob_copy(CsTable *table, const CsBlob *blob, uint64 tablet_id)
{
	CsBlobReader reader;

	cs_blob_open(&reader, table->rel, blob, tablet_id, false);
	return store(table, blob->nbytes, supply_from_blob, &reader);
}

static CsChain
chain_of_runs(const CsBlob *blob)
{
	return (CsChain){.owner = (uint32) blob->id, .head = blob->block, .nitems = blob->nruns};
}

void
cs_blob_open(CsBlobReader *reader, Relation rel, const CsBlob *blob, uint64 tablet_id,
			 bool with_hints)
{
	*reader = (CsBlobReader){.rel = rel, .blob = *blob, .tablet_id = tablet_id};
	if (with_hints)
		reader->hints = palloc0(cs_blob_npages(blob) * sizeof(Buffer));
	if (blob->nruns > 0)
	{
		CsChain chain = chain_of_runs(blob);
		CsRun  *runs = cs_chain_read_all(rel, &chain, sizeof(CsRun));
		uint32	pageno = 0;

		reader->runs = palloc(blob->nruns * sizeof(CsBlobRun));
		for (uint32 i = 0; i < blob->nruns; pageno += runs[i++].npages)
			reader->runs[i] = (CsBlobRun){pageno, runs[i].first};
		pfree(runs);
	}
}

static inline BlockNumber
block_of(const CsBlobReader *reader, uint32 pageno)
{
	const CsBlobRun *run = reader->runs;

	if (run == NULL)
		return reader->blob.block + pageno;
	for (uint32 count = reader->blob.nruns; count > 1; count -= count / 2)
	{
		if (run[count / 2].first_pageno <= pageno)
			run += count / 2;
	}
	return run->first_block + (pageno - run->first_pageno);
}

static pg_noinline void
report_damage(const CsBlobReader *reader, BlockNumber block)
{
	if (reader->tablet_id == 0)
		cs_page_damaged(reader->rel, block, CS_PAGE_BLOB);
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("tablet " UINT64_FORMAT " of columnstore table \"%s\" is damaged",
				   reader->tablet_id, RelationGetRelationName(reader->rel)),
			errdetail("Block %u fails its checksum.", block));
}

static BlockNumber
next_block(ReadStream *stream, void *argument, void *unused)
{
	Stretch	   *stretch = argument;
	BlockNumber block;

	if (stretch->next == stretch->end)
		return InvalidBlockNumber;
	block = block_of(stretch->reader, stretch->next++);
	cs_page_check_block(stretch->reader->rel, block);
	return block;
}

/* Bring pages into shared buffers, with few and large reads. */
static void
read_ahead(CsBlobReader *reader, uint32 first, uint32 end)
{
	Stretch		stretch = {reader, first, end};
	ReadStream *stream = read_stream_begin_relation(READ_STREAM_FULL, NULL, reader->rel,
													MAIN_FORKNUM, next_block, &stretch, 0);

	for (uint32 pageno = first; pageno < end; pageno++)
		ReleaseBuffer(reader->hints[pageno] = read_stream_next_buffer(stream, NULL));
	read_stream_end(stream);
}

/* A stream may read a catalog, so there is none under the lock of a page. */
static pg_noinline Buffer
pin_missing_page(CsBlobReader *reader, uint32 pageno, BlockNumber block)
{
	static Trail trails[NTRAILS];
	Trail		*trail = &trails[block % NTRAILS];
	uint32		 nbehind = trail->end == block ? trail->npages : 0;
	uint32		 end = pageno + 1;
	int64		 nread = pgBufferUsage.shared_blks_read;
	instr_time	 start;
	instr_time	 elapsed;
	Buffer		 buffer;

	trail->npages = 0;
	INSTR_TIME_SET_CURRENT(start);
	if (nbehind >= MIN_AHEAD_NPAGES && INTERRUPTS_CAN_BE_PROCESSED())
	{
		end = Min(pageno + Min(nbehind, MAX_AHEAD_NPAGES), cs_blob_npages(&reader->blob));
		read_ahead(reader, pageno, end);
	}
	buffer = cs_page_pin(reader->rel, block, &reader->hints[pageno]);
	if (pgBufferUsage.shared_blks_read == nread)
		return buffer;
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, start);
	block = block_of(reader, end);
	if (INSTR_TIME_GET_MICROSEC(elapsed) >= MIN_DEVICE_MICROSECONDS)
		trails[block % NTRAILS] = (Trail){block, nbehind + end - pageno};
	return buffer;
}

static inline Buffer
pin_page(CsBlobReader *reader, uint32 pageno, BlockNumber block)
{
	if (reader->hints == NULL)
		return cs_page_pin(reader->rel, block, NULL);
	if (cs_page_pin_again(reader->rel, block, reader->hints[pageno]))
		return reader->hints[pageno];
	return pin_missing_page(reader, pageno, block);
}

void
cs_blob_read(CsBlobReader *reader, uint64 offset, Size nbytes, void *destination)
{
	uint32 pageno = offset / PAGE_NBYTES;
	Size   start = offset % PAGE_NBYTES;

	Assert(offset + nbytes <= reader->blob.nbytes);
	for (; nbytes > 0; pageno++, start = 0)
	{
		Size			count = Min(nbytes, PAGE_NBYTES - start);
		BlockNumber		block = block_of(reader, pageno);
		Buffer			buffer = pin_page(reader, pageno, block);
		const BlobPage *page = (BlobPage *) BufferGetPage(buffer);

		/* Copying first brings the bytes into the processor's cache faster than hashing would. */
		memcpy(destination, page->bytes + start, count);
		for (Size sector = start / SECTOR_NBYTES; sector * SECTOR_NBYTES < start + count; sector++)
		{
			if (unlikely(page->checksums[sector] !=
						 sector_checksum(&reader->blob, pageno, page, sector)))
				report_damage(reader, block);
		}
		ReleaseBuffer(buffer);
		destination = (char *) destination + count;
		nbytes -= count;
	}
}

void
cs_blob_read_all(Relation rel, const CsBlob *blob, uint64 tablet_id, void *destination)
{
	CsBlobReader reader;

	cs_blob_open(&reader, rel, blob, tablet_id, false);
	cs_blob_read(&reader, 0, blob->nbytes, destination);
	if (reader.runs != NULL)
		pfree(reader.runs);
}

void
cs_blob_visit(Relation rel, const CsBlob *blob, CsRunVisitor visitor, void *argument)
{
	if (blob->nruns > 0)
	{
		CsChain chain = chain_of_runs(blob);
		CsRun  *runs = cs_chain_read_all(rel, &chain, sizeof(CsRun));

		cs_chain_visit(rel, &chain, visitor, argument);
		for (uint32 i = 0; i < blob->nruns; i++)
			visitor(argument, runs[i]);
		pfree(runs);
	}
	else if (blob->id != 0)
		visitor(argument, (CsRun){blob->block, cs_blob_npages(blob)});
}
