/*
 * inverted.c
 *		Search an inverted index; invert.h describes it.
 *
 * A table has an index for each tablet, so a search has to be very cheap in each.
 * It reads one bucket, and decodes no key: how much of a bound the last key
 * matched, and how much of that key the next one shares, mostly tell their order.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tablet/invert.h"
#include "tablet/inverted.h"
#include "tablet/match.h"
#include "tablet/postings.h"

/* The last steps of a search of the directory would each miss the cache, so they miss it together. */
#define PREFETCH_NBUCKETS 128

struct CsSearcher
{
	CsReadContext context;
	CsWindow	  window;
	uint32		  nrows; /* of the tablet */
	uint32		  nbuckets;
	const uint64 *heads;
	const uint32 *offsets;
	CsSlice		  prefix;
};

/* One end of a range of keys, and how much of it the latest key, which was not greater, matched. */
typedef struct Bound
{
	CsSlice key;
	bool	is_open;
	bool	inclusive;
	Size	matched_nbytes;
} Bound;

/* The key's own bytes follow those that it shares with the last, and the rows follow them. */
typedef struct Entry
{
	Size   shared_nbytes;
	uint64 key_offset;
	Size   key_nbytes;
	Size   rows_nbytes;
} Entry;

CsSearcher *
cs_searcher_create(MemoryContext context)
{
	CsSearcher *searcher = MemoryContextAllocZero(context, sizeof(CsSearcher));

	searcher->context.buffers = context;
	return searcher;
}

bool
cs_inverted_answers(const CsTablet *tablet, int chunk, const CsPredicate *predicate)
{
	const CsChunk *indexed = &tablet->chunks[chunk];

	return cs_chunk_has(indexed, CS_ROLE_BUCKETS) && predicate->test != CS_TEST_NULL &&
		   !predicate->negated && cs_match_applies(predicate, indexed);
}

static void
open_index(CsSearcher *searcher, CsTablet *tablet, CsSource *source, int chunk)
{
	CsOpenPart	 *directory = &tablet->chunks[chunk].parts[CS_ROLE_DIRECTORY];
	const CsPart *buckets = tablet->chunks[chunk].parts[CS_ROLE_BUCKETS].part;
	uint32		  nbuckets = directory->part->count;

	searcher->context.source = source;
	searcher->context.parsed = tablet->context;
	searcher->nrows = tablet->nrows;
	searcher->nbuckets = nbuckets;
	searcher->heads = cs_part_load(directory, &searcher->context, 0, directory->part->nbytes);
	searcher->offsets = (const uint32 *) (searcher->heads + nbuckets);
	searcher->prefix =
		cs_slice_after((CsSlice){(const char *) searcher->heads, directory->part->nbytes},
					   cs_invert_directory_nbytes(nbuckets, 0));
	cs_window_open(&searcher->window, searcher->context.buffers, source, buckets->offset,
				   buckets->nbytes);
}

static inline void
check(const CsSearcher *searcher, bool condition)
{
	if (unlikely(!condition))
		cs_source_damaged(searcher->context.source, "An inverted index has an impossible entry.");
}

/* Bring in a bucket, and return where it starts.  A large one is read only as far as it is needed. */
static uint64
load_bucket(CsSearcher *searcher, uint32 bucket)
{
	uint32 start = searcher->offsets[bucket];

	check(searcher, start < searcher->offsets[bucket + 1]);
	cs_window_get(&searcher->window, start,
				  Min(searcher->offsets[bucket + 1] - start, 2 * CS_BUCKET_NBYTES));
	return start;
}

static inline Size
take_varint(const CsSearcher *searcher, const uint8 **next)
{
	Size value = 0;

	if (likely(**next < 0x80))
		return *(*next)++;
	for (int shift = 0;; shift += 7)
	{
		uint8 byte = *(*next)++;

		value |= (Size) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
		check(searcher, shift < 28);
	}
}

/* An entry's lengths lie in what load_bucket() brought in, or if damaged in the window's slack. */
static pg_attribute_always_inline Entry
take_entry(CsSearcher *searcher, uint64 *offset)
{
	const uint8 *start = (const uint8 *) cs_window_get(&searcher->window, *offset, 1);
	const uint8 *next = start + 1;
	Entry		 entry = {.shared_nbytes = *start >> 4, .key_nbytes = *start & CS_LONG_LENGTH};

	entry.rows_nbytes = take_varint(searcher, &next);
	if (entry.shared_nbytes == CS_LONG_LENGTH)
		entry.shared_nbytes += take_varint(searcher, &next);
	if (entry.key_nbytes == CS_LONG_LENGTH)
		entry.key_nbytes += take_varint(searcher, &next);
	entry.key_offset = *offset + (next - start);
	*offset = entry.key_offset + entry.key_nbytes + entry.rows_nbytes;
	return entry;
}

static inline CsSlice
read_slice(CsSearcher *searcher, uint64 offset, Size nbytes)
{
	return (CsSlice){cs_window_get(&searcher->window, offset, nbytes), nbytes};
}

/* Compare the key of the next entry of a bucket with a bound, and return their order. */
static pg_attribute_always_inline int
compare_next(CsSearcher *searcher, const Entry *entry, Bound *bound)
{
	CsSlice suffix;
	CsSlice rest;
	Size	nbytes;

	if (entry->shared_nbytes > bound->matched_nbytes)
		return -1;
	if (entry->shared_nbytes < bound->matched_nbytes)
		return 1;
	suffix = read_slice(searcher, entry->key_offset, entry->key_nbytes);
	rest = cs_slice_after(bound->key, entry->shared_nbytes);
	nbytes = cs_slice_shared_nbytes(suffix, rest);
	bound->matched_nbytes += nbytes;
	return (nbytes < suffix.nbytes ? (uint8) suffix.data[nbytes] : -1) -
		   (nbytes < rest.nbytes ? (uint8) rest.data[nbytes] : -1);
}

/* The number of heads that are less than one, or if inclusive not greater. */
static uint32
count_heads(const CsSearcher *searcher, uint64 head, bool inclusive)
{
	uint32 low = 0;

	for (uint32 count = searcher->nbuckets + 1, nfetched = 0; count > 1; count -= count / 2)
	{
		uint64 middle;

		for (; count <= PREFETCH_NBUCKETS && nfetched < count; nfetched += 8)
		{
			__builtin_prefetch(&searcher->heads[low + nfetched]);
			__builtin_prefetch(&searcher->offsets[low + nfetched]);
		}
		middle = searcher->heads[low + count / 2 - 1];
		low += middle < head || (inclusive && middle == head) ? count / 2 : 0;
	}
	return low;
}

/* The last bucket whose first key is not greater than one, or else the first. */
static uint32
find_bucket(CsSearcher *searcher, CsSlice key)
{
	uint64 head = cs_invert_head(key);
	uint32 high = count_heads(searcher, head, true);
	uint32 low =
		high > 0 && searcher->heads[high - 1] == head ? count_heads(searcher, head, false) : high;

	while (low < high)
	{
		uint32 middle = (low + high) / 2;
		uint64 offset = load_bucket(searcher, middle);
		Entry  entry = take_entry(searcher, &offset);

		if (cs_slice_compare(read_slice(searcher, entry.key_offset, entry.key_nbytes), key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low - (low > 0);
}

/* Take the prefix off a bound.  False if no key lies on its side, which is 1 for a lower bound. */
static bool
strip_prefix(const CsSearcher *searcher, Bound *bound, int side)
{
	CsSlice prefix = searcher->prefix;

	if (bound->is_open)
		return true;
	if (cs_slice_shared_nbytes(prefix, bound->key) == prefix.nbytes)
	{
		bound->key = cs_slice_after(bound->key, prefix.nbytes);
		return true;
	}
	bound->is_open = true;
	return (cs_slice_compare(prefix, bound->key) > 0) == (side > 0);
}

/* Add the rows of the keys between two bounds, if rows is given, and count those keys. */
static uint32
search_keys(CsSearcher *searcher, Bound lower, Bound upper, CsRowSet *rows)
{
	bool   is_point = !lower.is_open && !upper.is_open && cs_slice_equal(lower.key, upper.key);
	uint32 nkeys = 0;

	if (!strip_prefix(searcher, &lower, 1) || !strip_prefix(searcher, &upper, -1))
		return 0;
	for (uint32 bucket = lower.is_open ? 0 : find_bucket(searcher, lower.key);
		 bucket < searcher->nbuckets &&
		 (upper.is_open || searcher->heads[bucket] <= cs_invert_head(upper.key));
		 bucket++)
	{
		CHECK_FOR_INTERRUPTS();
		lower.matched_nbytes = upper.matched_nbytes = 0;
		for (uint64 offset = load_bucket(searcher, bucket); offset < searcher->offsets[bucket + 1];)
		{
			Entry entry = take_entry(searcher, &offset);
			int	  order = upper.is_open ? -1 : compare_next(searcher, &entry, &upper);

			if (order >= upper.inclusive)
				return nkeys;
			if (!lower.is_open &&
				(is_point ? order : compare_next(searcher, &entry, &lower)) < !lower.inclusive)
				continue;
			lower.is_open = true;
			nkeys++;
			if (rows != NULL)
				check(searcher, cs_postings_decode(read_slice(searcher, offset - entry.rows_nbytes,
															  entry.rows_nbytes),
												   searcher->nrows, rows));
			if (order == 0)
				return nkeys;
		}
	}
	return nkeys;
}

static void
search_between(CsSearcher *searcher, CsSlice min, CsSlice max, CsRowSet *rows)
{
	search_keys(searcher, (Bound){min, .inclusive = true}, (Bound){max, .inclusive = true}, rows);
}

static void
search_integers(CsSearcher *searcher, int64 min, int64 max, CsRowSet *rows)
{
	uint64 keys[] = {cs_invert_integer(min), cs_invert_integer(max)};

	search_between(searcher, (CsSlice){(const char *) &keys[0], sizeof(uint64)},
				   (CsSlice){(const char *) &keys[1], sizeof(uint64)}, rows);
}

static Bound
bound_of(const CsConstant *constant)
{
	return constant != NULL ? (Bound){constant->slice, .inclusive = constant->inclusive} :
							  (Bound){.is_open = true};
}

void
cs_inverted_search(CsSearcher *searcher, CsTablet *tablet, CsSource *source, int chunk,
				   CsPredicate *predicate, CsRowSet *rows)
{
	const CsKeySet *set;

	Assert(cs_inverted_answers(tablet, chunk, predicate));
	if (cs_tablet_match_bounds(tablet, chunk, predicate) == CS_MATCH_NONE)
		return;
	open_index(searcher, tablet, source, chunk);
	if (cs_chunk_has_strings(&tablet->chunks[chunk]))
	{
		if (predicate->test == CS_TEST_RANGE)
			search_keys(searcher, bound_of(predicate->lower), bound_of(predicate->upper), rows);
		for (int i = 0; i < predicate->nmembers; i++)
			search_between(searcher, predicate->members[i].slice, predicate->members[i].slice,
						   rows);
		return;
	}
	set = cs_match_keys(predicate, &tablet->chunks[chunk]);
	if (set->keys == NULL)
		search_integers(searcher, set->min, set->max, rows);
	for (int i = 0; set->keys != NULL && i < set->nkeys; i++)
		search_integers(searcher, set->keys[i], set->keys[i], rows);
}

bool
cs_inverted_holds(CsTablet *tablet, CsSource *source, int chunk, const CsInversion *inversion)
{
	CsSearcher *searcher = cs_searcher_create(CurrentMemoryContext);
	CsRowSet   *expected = cs_rowset_create(CurrentMemoryContext);
	CsRowSet   *found = cs_rowset_create(CurrentMemoryContext);

	open_index(searcher, tablet, source, chunk);
	for (uint32 i = 0; i < inversion->nkeys; i++)
	{
		cs_rowset_clear(expected);
		cs_rowset_clear(found);
		cs_postings_add(expected, inversion->rows + inversion->starts[i],
						inversion->starts[i + 1] - inversion->starts[i]);
		search_between(searcher, inversion->keys[i], inversion->keys[i], found);
		if (!cs_postings_equal(found, expected))
			return false;
	}
	return search_keys(searcher, bound_of(NULL), bound_of(NULL), NULL) == inversion->nkeys;
}
