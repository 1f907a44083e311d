/*
 * page.c
 *		Read pages and check them.
 */
#include "postgres.h"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> /* the same hashes, with AVX2 where there is some */
#endif

#include "pgstat.h"
#include "storage/page.h"

uint32
cs_checksum(const void *bytes, Size nbytes)
{
	return (uint32) XXH3_64bits(bytes, nbytes);
}

static uint32
page_checksum(Buffer buffer)
{
	const CsPageHeader	 *header = (CsPageHeader *) BufferGetPage(buffer);
	const PageHeaderData *standard = (const PageHeaderData *) header;
	uint64 place = (uint64) BufferGetBlockNumber(buffer) << 32 | (uint32) standard->pd_lower << 16 |
				   standard->pd_upper;

	return cs_checksum(&header->kind, header->nchecked - offsetof(CsPageHeader, kind)) ^
		   cs_checksum_salt(place);
}

void
cs_page_seal(Buffer buffer)
{
	((CsPageHeader *) BufferGetPage(buffer))->checksum = page_checksum(buffer);
}

bool
cs_page_is_sound(Buffer buffer, CsPageKind kind)
{
	const CsPageHeader *header = (CsPageHeader *) BufferGetPage(buffer);

	return header->kind == kind && header->nchecked >= sizeof(CsPageHeader) &&
		   header->nchecked <= BLCKSZ && header->checksum == page_checksum(buffer);
}

void
cs_table_damaged(Relation rel, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("columnstore table \"%s\" is damaged", RelationGetRelationName(rel)),
			errdetail_internal("%s", detail));
}

void
cs_page_damaged(Relation rel, BlockNumber block, CsPageKind kind)
{
	static const char *const names[] = {
		[CS_PAGE_META] = "metapage",	   [CS_PAGE_CHAIN] = "directory page",
		[CS_PAGE_FREE] = "free list page", [CS_PAGE_BLOB] = "data page",
		[CS_PAGE_LOG] = "log page",		   [CS_PAGE_MARKS] = "mark page",
	};

	cs_table_damaged(rel, psprintf("Block %u is not a valid %s.", block, names[kind]));
}

/* The size that was seen last saves a system call. */
void
cs_page_check_block(Relation rel, BlockNumber block)
{
	BlockNumber nseen = RelationGetSmgr(rel)->smgr_cached_nblocks[MAIN_FORKNUM];

	if ((nseen == InvalidBlockNumber || block >= nseen) && block >= RelationGetNumberOfBlocks(rel))
		cs_table_damaged(rel, psprintf("Block %u lies past the end of the file.", block));
}

static Buffer
read_block(Relation rel, BlockNumber block)
{
	cs_page_check_block(rel, block);
	return ReadBuffer(rel, block);
}

bool
cs_page_pin_again(Relation rel, BlockNumber block, Buffer hint)
{
	if (hint == InvalidBuffer || !ReadRecentBuffer(rel->rd_locator, MAIN_FORKNUM, block, hint))
		return false;
	pgstat_count_buffer_read(rel);
	pgstat_count_buffer_hit(rel);
	return true;
}

Buffer
cs_page_pin(Relation rel, BlockNumber block, Buffer *hint)
{
	if (hint == NULL)
		return read_block(rel, block);
	if (!cs_page_pin_again(rel, block, *hint))
		*hint = read_block(rel, block);
	return *hint;
}

Buffer
cs_page_read(Relation rel, BlockNumber block, CsPageKind kind, int lock_mode)
{
	Buffer buffer = read_block(rel, block);

	LockBuffer(buffer, lock_mode);
	if (!cs_page_is_sound(buffer, kind))
		cs_page_damaged(rel, block, kind);
	return buffer;
}

Buffer
cs_page_claim(Relation rel, BlockNumber block)
{
	return ReadBufferExtended(rel, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, NULL);
}
