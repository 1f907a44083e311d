/*
 * marks.c
 *		Pages of marks, each for a range of row ids.
 *
 * Marks lie on a page in the order of their arrival, so adding one logs little.
 * An array of the low bits of their ids makes searching fast.  A full page
 * drops the marks that have lapsed, or else splits.
 *
 * The list of pages is only a guide.  Each page states its range, and an open
 * page that covers an id is the right one however it was found.  Whoever finds
 * something else reads the list again.  So pages that leave the list can be
 * reused at once.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "commands/vacuum.h"
#include "shims.h"
#include "storage/chain.h"
#include "storage/lmgr.h"
#include "storage/marks.h"
#include "storage/space.h"
#include "storage/xact.h"

typedef struct StoredMark
{
	uint32		  rowid_low;
	uint32		  successor_low;
	uint8		  rowid_high;
	uint8		  successor_high;
	uint8		  mode;
	uint8		  action;
	TransactionId xid;
	CommandId	  cid;
	uint32		  checksum;
} StoredMark;

typedef struct MarkPage
{
	CsPageHeader header; /* closed once merged into the page before */
	CsRowId		 first_rowid;
	CsRowId		 end_rowid;
	uint32		 nmarks;
	uint16		 keys[CS_PAGE_NMARKS];
	StoredMark	 marks[CS_PAGE_NMARKS];
} MarkPage;

StaticAssertDecl(sizeof(StoredMark) == 24 && sizeof(MarkPage) <= BLCKSZ, "marks are on disk");

#define HEADER_NBYTES offsetof(MarkPage, keys)

static inline MarkPage *
page_of(Buffer buffer)
{
	return (MarkPage *) BufferGetPage(buffer);
}

static inline uint32
mark_checksum(const StoredMark *stored)
{
	return (uint32) XXH3_64bits(stored, offsetof(StoredMark, checksum));
}

static inline void
load_mark(Relation rel, Buffer buffer, const StoredMark *stored, CsMark *mark)
{
	if (unlikely(stored->checksum != mark_checksum(stored)))
		cs_page_damaged(rel, BufferGetBlockNumber(buffer), CS_PAGE_MARKS);
	mark->rowid = (CsRowId) stored->rowid_high << 32 | stored->rowid_low;
	mark->successor = (CsRowId) stored->successor_high << 32 | stored->successor_low;
	mark->xid = stored->xid;
	mark->cid = stored->cid;
	mark->mode = stored->mode;
	mark->action = stored->action;
}

static void
store_mark(MarkPage *page, uint32 place, const CsMark *mark)
{
	StoredMark *stored = &page->marks[place];

	*stored = (StoredMark){(uint32) mark->rowid,
						   (uint32) mark->successor,
						   mark->rowid >> 32,
						   mark->successor >> 32,
						   mark->mode,
						   mark->action,
						   mark->xid,
						   mark->cid};
	stored->checksum = mark_checksum(stored);
	page->keys[place] = (uint16) mark->rowid;
}

static void
set_nmarks(MarkPage *page, uint32 nmarks)
{
	page->nmarks = nmarks;
	cs_page_set_front(page, (char *) &page->marks[nmarks] - (char *) page,
					  (char *) &page->keys[nmarks] - (char *) page);
}

/* Start a page afresh with those of the marks that are in its range. */
static void
fill_page(CsChange *change, Buffer buffer, CsRowId first_rowid, CsRowId end_rowid,
		  const CsMarkSet *set)
{
	MarkPage *page = cs_change_new_page(change, buffer, CS_PAGE_MARKS, HEADER_NBYTES);
	uint32	  nmarks = 0;

	page->first_rowid = first_rowid;
	page->end_rowid = end_rowid;
	for (int i = 0; set != NULL && i < set->nmarks; i++)
	{
		if (set->marks[i].rowid >= first_rowid && set->marks[i].rowid < end_rowid)
			store_mark(page, nmarks++, &set->marks[i]);
	}
	set_nmarks(page, nmarks);
}

/* Lock the page that covers an id, or return InvalidBuffer if the table has none. */
static Buffer
find_page(CsTable *table, CsRowId rowid, int lock_mode)
{
	const CsList *list = &table->lists[CS_LIST_MARKS];

	while (list->chain.nitems > 0)
	{
		CsChain		chain = list->chain;
		BlockNumber block = CS_NO_BLOCK;
		bool		merged = true;

		for (uint32 place = cs_list_search(table, CS_LIST_MARKS, rowid); merged && place > 0;
			 place--)
		{
			Buffer			buffer;
			const MarkPage *page;
			bool			sound;

			block = ((CsMarkEntry *) list->items)[list->order[place - 1]].block;
			buffer = cs_page_pin(table->rel, block, NULL);
			LockBuffer(buffer, lock_mode);
			page = page_of(buffer);
			sound = cs_page_is_sound(buffer, CS_PAGE_MARKS) && page->nmarks <= CS_PAGE_NMARKS;
			merged = sound && page->header.closed;
			if (sound && !merged && rowid >= page->first_rowid && rowid < page->end_rowid)
				return buffer;
			UnlockReleaseBuffer(buffer);
		}
		cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
		if (memcmp(&chain, &list->chain, sizeof(CsChain)) == 0)
			cs_page_damaged(table->rel, block, CS_PAGE_MARKS);
	}
	return InvalidBuffer;
}

static void
start_set(CsMarkSet *set, Buffer buffer)
{
	set->buffer = buffer;
	set->nmarks = 0;
	set->first_rowid = buffer != InvalidBuffer ? page_of(buffer)->first_rowid : 0;
	set->end_rowid = buffer != InvalidBuffer ? page_of(buffer)->end_rowid : CS_END_OF_ROWIDS;
}

void
cs_marks_read_page(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	Buffer			buffer = find_page(table, rowid, BUFFER_LOCK_SHARE);
	const MarkPage *page;
	int				nmarks = 0;

	start_set(set, InvalidBuffer);
	if (buffer == InvalidBuffer)
		return;
	set->end_rowid = 0; /* covers nothing, should there be an error */
	page = page_of(buffer);
	for (uint32 i = 0; i < page->nmarks; i++)
	{
		load_mark(table->rel, buffer, &page->marks[i], &set->marks[nmarks]);
		nmarks += page->marks[i].action != CS_ACTION_LOCK;
	}
	start_set(set, buffer);
	set->nmarks = nmarks;
	cs_marks_unlock_row(set);
}

static void
collect_row(Relation rel, Buffer buffer, CsRowId rowid, CsMarkSet *set)
{
	const MarkPage *page = page_of(buffer);
	uint16			key = (uint16) rowid;

	start_set(set, buffer);
	for (uint32 start = 0; start < page->nmarks; start += 64)
	{
		uint32 end = Min(start + 64, page->nmarks);
		uint16 any = 0;

		/* The compiler vectorizes this loop. */
		for (uint32 i = start; i < end; i++)
			any |= page->keys[i] == key;
		for (uint32 i = start; any && i < end; i++)
		{
			if (page->keys[i] != key)
				continue;
			load_mark(rel, buffer, &page->marks[i], &set->marks[set->nmarks]);
			if (set->marks[set->nmarks].rowid == rowid)
				set->places[set->nmarks++] = i;
		}
	}
}

void
cs_marks_read_row(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	Buffer buffer = find_page(table, rowid, BUFFER_LOCK_SHARE);

	set->nmarks = 0;
	if (buffer == InvalidBuffer)
		return;
	collect_row(table->rel, buffer, rowid, set);
	cs_marks_unlock_row(set);
}

bool
cs_marks_read_ending(CsTable *table, CsRowId rowid, CsMark *ending)
{
	CsMarkSet set;

	cs_marks_read_row(table, rowid, &set);
	for (int i = 0; i < set.nmarks; i++)
	{
		if (set.marks[i].action != CS_ACTION_LOCK)
		{
			*ending = set.marks[i];
			return true;
		}
	}
	return false;
}

static void
create_first_page(CsTable *table)
{
	cs_table_lock(table);
	if (table->meta.lists[CS_LIST_MARKS].nitems == 0)
	{
		CsMarkEntry entry = {.block = cs_space_allocate(table, 1).first};
		CsAppend	append = cs_chain_prepare_append(table, CS_LIST_MARKS);
		Buffer		buffer = cs_page_claim(table->rel, entry.block);
		CsChange	change;

		cs_change_begin(&change, table->rel);
		cs_chain_append(&change, append, &entry);
		fill_page(&change, buffer, 0, CS_END_OF_ROWIDS, NULL);
		cs_change_finish(&change);
	}
	cs_table_unlock(table);
	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
}

void
cs_marks_lock_row(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	Buffer buffer;

	while ((buffer = find_page(table, rowid, BUFFER_LOCK_EXCLUSIVE)) == InvalidBuffer)
		create_first_page(table);
	collect_row(table->rel, buffer, rowid, set);
}

void
cs_marks_unlock_row(CsMarkSet *set)
{
	UnlockReleaseBuffer(set->buffer);
	set->buffer = InvalidBuffer;
}

bool
cs_mark_has_lapsed(const CsTable *table, const CsMark *mark)
{
	CsXactState state;

	if (cs_xact_widen(mark->xid) < table->meta.folded_xid.value)
		return true;
	state = cs_xact_state(mark->xid);
	return state == CS_XACT_ABORTED ||
		   (state == CS_XACT_COMMITTED && mark->action == CS_ACTION_LOCK);
}

/* Add to a set the marks of a page that have not lapsed, as far as there is room. */
static void
collect_live(CsTable *table, Buffer buffer, CsMarkSet *set)
{
	const MarkPage *page = page_of(buffer);

	for (uint32 i = 0; i < page->nmarks && set->nmarks < CS_PAGE_NMARKS; i++)
	{
		load_mark(table->rel, buffer, &page->marks[i], &set->marks[set->nmarks]);
		if (!cs_mark_has_lapsed(table, &set->marks[set->nmarks]))
			set->nmarks++;
	}
}

void
cs_marks_read_live(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	Buffer buffer = find_page(table, rowid, BUFFER_LOCK_SHARE);

	start_set(set, buffer);
	if (buffer == InvalidBuffer)
		return;
	collect_live(table, buffer, set);
	cs_marks_unlock_row(set);
}

/* Rewrite a locked page with the marks of a set, and unlock it. */
static void
rewrite_page(CsTable *table, const CsMarkSet *set)
{
	CsChange change;

	cs_change_begin(&change, table->rel);
	fill_page(&change, set->buffer, set->first_rowid, set->end_rowid, set);
	cs_change_finish(&change);
}

/* Where the second half of a page starts, or zero if all its marks are on this row. */
static CsRowId
choose_split(const CsMarkSet *set, CsRowId rowid)
{
	CsRowId rowids[CS_PAGE_NMARKS + 1];
	int		count = set->nmarks;
	int		place;

	for (int i = 0; i < count; i++)
		rowids[i] = set->marks[i].rowid;
	rowids[count++] = rowid;
	qsort(rowids, count, sizeof(CsRowId), cs_rowid_compare);

	/* A statement that marks rows in order leaves full pages behind. */
	place = rowid == rowids[count - 1] ? count - 1 : count / 2;
	while (place < count && rowids[place] == rowids[0])
		place++;
	return place < count ? rowids[place] : 0;
}

/* Returns the xid of a locker to wait for, if nothing else can make room. */
static TransactionId
split_page(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	TransactionId locker = InvalidTransactionId;
	CsMarkEntry	  entry = {0};
	CsAppend	  append;
	CsChange	  change;
	Buffer		  buffer;

	/* Ranges change only under the structure lock, so the page stays the right one. */
	cs_table_lock(table);
	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	buffer = find_page(table, rowid, BUFFER_LOCK_SHARE);
	start_set(set, buffer);
	if (buffer != InvalidBuffer && page_of(buffer)->nmarks == CS_PAGE_NMARKS)
	{
		collect_live(table, buffer, set);
		entry.first_rowid = choose_split(set, rowid);
		for (int i = 0; entry.first_rowid == 0 && set->nmarks == CS_PAGE_NMARKS && i < set->nmarks;
			 i++)
		{
			if (cs_xact_state(set->marks[i].xid) == CS_XACT_RUNNING)
				locker = set->marks[i].xid;
		}
	}
	if (buffer != InvalidBuffer)
		LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	if (entry.first_rowid != 0)
	{
		Buffer right;

		entry.block = cs_space_allocate(table, 1).first;
		append = cs_chain_prepare_append(table, CS_LIST_MARKS);
		LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
		right = cs_page_claim(table->rel, entry.block);
		start_set(set, buffer);
		collect_live(table, buffer, set);

		cs_change_begin(&change, table->rel);
		cs_chain_append(&change, append, &entry);
		fill_page(&change, buffer, set->first_rowid, entry.first_rowid, set);
		fill_page(&change, right, entry.first_rowid, set->end_rowid, set);
		cs_change_finish(&change);
	}
	else if (buffer != InvalidBuffer)
		ReleaseBuffer(buffer);
	cs_table_unlock(table);
	return locker;
}

/* Unlock a full page, and see to it that the row's page has room. */
static void
make_room(CsTable *table, CsRowId rowid, CsMarkSet *set)
{
	TransactionId locker;
	bool		  one_row = true;

	start_set(set, set->buffer);
	collect_live(table, set->buffer, set);
	for (int i = 0; i < set->nmarks; i++)
		one_row &= set->marks[i].rowid == rowid;

	/* Rewriting for a small gain would soon be repeated. */
	if (set->nmarks < (one_row ? CS_PAGE_NMARKS : CS_PAGE_NMARKS * 3 / 4))
	{
		rewrite_page(table, set);
		return;
	}
	cs_marks_unlock_row(set);
	locker = split_page(table, rowid, set);
	if (TransactionIdIsValid(locker))
		XactLockTableWait(locker, NULL, NULL, XLTW_None);
}

/* The one of a row's marks that a new one replaces, or -1. */
static int
choose_replaced(const CsTable *table, const CsMarkSet *set, const CsMark *mark)
{
	int choice = -1;

	for (int i = 0; i < set->nmarks; i++)
	{
		const CsMark *old = &set->marks[i];

		if (old->action != CS_ACTION_LOCK)
		{
			if (cs_mark_has_lapsed(table, old))
				return i;
		}
		else if (old->xid == mark->xid ? old->mode <= mark->mode :
										 choice < 0 && cs_mark_has_lapsed(table, old))
			choice = i;
	}
	return choice;
}

bool
cs_marks_put(CsTable *table, CsMarkSet *set, const CsMark *mark)
{
	MarkPage *page = page_of(set->buffer);
	int		  replaced = choose_replaced(table, set, mark);
	uint32	  place = replaced >= 0 ? set->places[replaced] : page->nmarks;
	CsChange  change;

	if (place == CS_PAGE_NMARKS)
	{
		make_room(table, mark->rowid, set);
		return false;
	}
	cs_change_begin(&change, table->rel);
	cs_change_page(&change, set->buffer, HEADER_NBYTES);
	store_mark(page, place, mark);
	cs_change_wrote(&change, &page->keys[place], sizeof(uint16));
	cs_change_wrote(&change, &page->marks[place], sizeof(StoredMark));
	set_nmarks(page, Max(page->nmarks, place + 1));
	cs_change_finish(&change);
	return true;
}

/*
 * Merge the page that starts at an id into the one before, if both fit.  That is found by
 * its own first id, as its last leads through all that were merged into it.  Needs the
 * structure lock.
 */
static bool
merge_pages(CsTable *table, CsRowId left_rowid, CsRowId rowid, CsMarkSet *set)
{
	Buffer	 left;
	Buffer	 right;
	CsChange change;

	/* With the list up to date, finding the second page does not go back to the metapage. */
	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	left = find_page(table, left_rowid, BUFFER_LOCK_EXCLUSIVE);
	right = find_page(table, rowid, BUFFER_LOCK_EXCLUSIVE);
	start_set(set, left);
	collect_live(table, left, set);
	collect_live(table, right, set);
	if (set->nmarks == CS_PAGE_NMARKS || set->end_rowid != rowid)
	{
		UnlockReleaseBuffer(right);
		UnlockReleaseBuffer(left);
		return false;
	}
	cs_change_begin(&change, table->rel);
	fill_page(&change, left, set->first_rowid, page_of(right)->end_rowid, set);
	((CsPageHeader *) cs_change_page(&change, right, sizeof(CsPageHeader)))->closed = true;
	cs_change_finish(&change);
	return true;
}

/* Take merged pages off the list, and the only other one too if it is empty. */
static void
rewrite_list(CsTable *table)
{
	const CsList *list = &table->lists[CS_LIST_MARKS];
	CsMarkEntry	 *entries;
	uint32		  nentries = 0;
	Buffer		  last = InvalidBuffer;
	CsChain		  chain;
	CsChange	  change;
	Buffer		  meta;

	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	cs_list_search(table, CS_LIST_MARKS, 0);
	entries = palloc_extended(list->chain.nitems * sizeof(CsMarkEntry), MCXT_ALLOC_HUGE);
	for (uint32 i = 0; i < list->chain.nitems; i++)
	{
		CsMarkEntry entry = ((CsMarkEntry *) list->items)[list->order[i]];
		Buffer buffer = cs_page_read(table->rel, entry.block, CS_PAGE_MARKS, BUFFER_LOCK_SHARE);

		if (!page_of(buffer)->header.closed)
			entries[nentries++] = entry;
		UnlockReleaseBuffer(buffer);
	}
	chain = nentries == list->chain.nitems ?
				list->chain :
				cs_chain_write(table, entries, nentries, sizeof(CsMarkEntry));

	meta = cs_meta_lock(table);
	if (nentries == 1)
	{
		last = cs_page_read(table->rel, entries[0].block, CS_PAGE_MARKS, BUFFER_LOCK_EXCLUSIVE);
		if (page_of(last)->nmarks > 0)
		{
			UnlockReleaseBuffer(last);
			last = InvalidBuffer;
		}
	}
	cs_change_begin(&change, table->rel);
	cs_change_meta(&change, meta)->lists[CS_LIST_MARKS] =
		last == InvalidBuffer ? chain : (CsChain){0};
	if (last != InvalidBuffer)
		((CsPageHeader *) cs_change_page(&change, last, sizeof(CsPageHeader)))->closed = true;
	cs_change_finish(&change);
	pfree(entries);
}

void
cs_marks_prune(CsTable *table)
{
	CsMarkSet set;
	int		  nbefore = CS_PAGE_NMARKS;
	CsRowId	  left_rowid = 0;

	cs_table_refresh(table, CS_LOAD(CS_LIST_MARKS));
	if (table->meta.lists[CS_LIST_MARKS].nitems == 0)
		return;
	for (CsRowId rowid = 0, end; rowid != CS_END_OF_ROWIDS; rowid = end)
	{
		Buffer buffer;
		bool   was_merged = false;

		vacuum_delay_point(false);
		buffer = find_page(table, rowid, BUFFER_LOCK_EXCLUSIVE);
		start_set(&set, buffer);
		collect_live(table, buffer, &set);
		end = set.end_rowid;
		if ((uint32) set.nmarks < page_of(buffer)->nmarks)
			rewrite_page(table, &set);
		else
			UnlockReleaseBuffer(buffer);

		if (nbefore + set.nmarks <= CS_PAGE_NMARKS * 2 / 3 || (rowid > 0 && set.nmarks == 0))
		{
			cs_table_lock(table);
			was_merged = merge_pages(table, left_rowid, rowid, &set);
			cs_table_unlock(table);
		}
		nbefore = set.nmarks;
		left_rowid = was_merged ? left_rowid : rowid;
	}
	cs_table_lock(table);
	rewrite_list(table);
	cs_table_unlock(table);
}
