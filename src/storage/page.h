/*
 * page.h
 *		What all pages have in common: a kind, a checksum and a way to change.
 *
 * PostgreSQL's data checksums are optional, so pages carry their own.  It
 * covers the first nchecked bytes, which on pages that change often is only
 * the part that locates items; each item then has a checksum of its own.
 */
#ifndef CS_PAGE_H
#define CS_PAGE_H

#include "compat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

/* The metapage is block 0, so as a link 0 means none. */
#define CS_META_BLOCK 0
#define CS_NO_BLOCK 0

/* These numbers are on disk. */
typedef enum CsPageKind
{
	CS_PAGE_META = 1,
	CS_PAGE_CHAIN = 2,
	CS_PAGE_FREE = 3,
	CS_PAGE_BLOB = 4,
	CS_PAGE_LOG = 5,
	CS_PAGE_MARKS = 6
} CsPageKind;

typedef struct CsPageHeader
{
	char   standard[SizeOfPageHeaderData];
	uint32 checksum;
	uint8  kind;
	bool   closed; /* a log or mark page that takes no more items */
	uint16 nchecked;
} CsPageHeader;

StaticAssertDecl(sizeof(CsPageHeader) == 32, "the page header is on disk");

/* Consecutive pages. */
typedef struct CsRun
{
	BlockNumber first;
	uint32		npages;
} CsRun;

/* Called for each run of pages that some structure owns. */
typedef void (*CsRunVisitor)(void *argument, CsRun run);

extern uint32 cs_checksum(const void *bytes, Size nbytes);

/* Ties a checksum to the place where its bytes belong. */
static inline uint32
cs_checksum_salt(uint64 place)
{
	return ((place + 1) * UINT64CONST(0x9E3779B97F4A7C15)) >> 32;
}

/* Pin a page.  If given, *hint remembers its buffer, and starts as InvalidBuffer. */
extern Buffer cs_page_pin(Relation rel, BlockNumber block, Buffer *hint);

/* Pin a page only if it is still in that buffer, which may be InvalidBuffer. */
extern bool cs_page_pin_again(Relation rel, BlockNumber block, Buffer hint);

/* Raise an error if a block lies past the end of the file. */
extern void cs_page_check_block(Relation rel, BlockNumber block);

/* Pin and lock a page, and raise an error unless it is sound and of this kind. */
extern Buffer cs_page_read(Relation rel, BlockNumber block, CsPageKind kind, int lock_mode);

/* Pin and exclusively lock an allocated page, without reading what it held. */
extern Buffer cs_page_claim(Relation rel, BlockNumber block);

extern bool cs_page_is_sound(Buffer buffer, CsPageKind kind);
extern void cs_table_damaged(Relation rel, const char *detail) __attribute__((noreturn));
extern void cs_page_damaged(Relation rel, BlockNumber block, CsPageKind kind)
	__attribute__((noreturn));

/* Set where the used front of a page ends, and how much of it the checksum covers. */
static inline void
cs_page_set_front(void *page, Size nbytes, Size nchecked)
{
	((PageHeader) page)->pd_lower = nbytes;
	((CsPageHeader *) page)->nchecked = nchecked;
}

/* Compute the checksum of a page that has changed. */
extern void cs_page_seal(Buffer buffer);

#endif
