/*
 * inverted.c
 *		Search an inverted index; invert.h describes it.
 *
 * The bounds of the keys' blocks are cached with the tablet, so a value that is
 * not there costs one read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tablet/cursor.h"
#include "tablet/invert.h"
#include "tablet/inverted.h"
#include "tablet/match.h"
#include "tablet/postings.h"

struct CsSearcher
{
	CsCursor *keys;
	CsCursor *rows;
	CsCursor *strings;
	bool	  has_found; /* in this search, so that the last two are open */
};

CsSearcher *
cs_searcher_create(MemoryContext context)
{
	CsSearcher *searcher = MemoryContextAlloc(context, sizeof(CsSearcher));

	*searcher = (CsSearcher){cs_cursor_create(context), cs_cursor_create(context),
							 cs_cursor_create(context)};
	return searcher;
}

bool
cs_inverted_answers(const CsTablet *tablet, int chunk, const CsPredicate *predicate)
{
	const CsChunk *indexed = &tablet->chunks[chunk];

	return cs_nested_child(tablet, chunk, CS_BRANCH_INDEX_KEYS) != CS_NO_CHUNK &&
		   predicate->test != CS_TEST_NULL && !predicate->negated &&
		   cs_match_applies(predicate, indexed) &&
		   (predicate->test == CS_TEST_SET || !cs_chunk_has_strings(indexed));
}

/* The place of the first key that is not less than one, or the number of keys. */
static uint32
find_place(CsCursor *keys, int64 key)
{
	uint32 low = 0;
	uint32 high = cs_ints_nblocks(keys->nrows);

	while (low < high)
	{
		uint32 middle = (low + high) / 2;

		if (cs_ints_block(&keys->values, middle).max < key)
			low = middle + 1;
		else
			high = middle;
	}
	low = Min(low * CS_VECTOR_NROWS, keys->nrows);
	high = Min(low + CS_VECTOR_NROWS, keys->nrows);
	while (low < high)
	{
		uint32 middle = (low + high) / 2;

		if (cs_ints_get(&keys->values, middle) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
entry_passes(CsCursor *strings, int64 key, const CsPredicate *predicate)
{
	uint32 code = key & ((INT64CONST(1) << cs_invert_code_nbits(strings->dict.nentries)) - 1);
	Datum  value;

	if (code >= strings->dict.nentries)
		cs_source_damaged(strings->context.source,
						  "An inverted index names no value of its chunk.");
	strings->dict.forget(&strings->dict);
	strings->dict.fetch(&strings->dict, &code, 1, &value);
	return cs_match_value(predicate, value);
}

/* Add the rows of the keys from min to max.  Those of strings only tell what may pass. */
static void
search_keys(CsSearcher *searcher, int chunk, int64 min, int64 max, const CsPredicate *predicate,
			CsRowSet *rows)
{
	CsCursor *keys = searcher->keys;
	CsTablet *tablet = keys->tablet;
	CsSource *source = keys->context.source;
	bool	  has_strings = cs_chunk_has_strings(&tablet->chunks[chunk]);
	int64	  key;

	CHECK_FOR_INTERRUPTS();
	for (uint32 place = find_place(keys, min);
		 place < keys->nrows && (key = cs_ints_get(&keys->values, place)) <= max; place++)
	{
		bool isnull;

		if (!searcher->has_found)
			cs_cursor_open(searcher->rows, tablet, source, cs_cursor_chunkno(keys) + 1);
		if (!searcher->has_found && has_strings)
			cs_cursor_open(searcher->strings, tablet, source, chunk);
		searcher->has_found = true;
		if (has_strings && !entry_passes(searcher->strings, key, predicate))
			continue;
		if (!cs_postings_decode(
				cs_slice_of(CS_TEXT_TYPE, cs_cursor_fetch(searcher->rows, place, &isnull)),
				tablet->nrows, rows))
			cs_source_damaged(source, "An inverted index has an impossible set of rows.");
	}
}

void
cs_inverted_search(CsSearcher *searcher, CsTablet *tablet, CsSource *source, int chunk,
				   CsPredicate *predicate, CsRowSet *rows)
{
	const CsChunk *indexed = &tablet->chunks[chunk];
	CsKeySet	   set;

	Assert(cs_inverted_answers(tablet, chunk, predicate));
	if (cs_tablet_match_bounds(tablet, chunk, predicate) == CS_MATCH_NONE)
		return;
	cs_cursor_open(searcher->keys, tablet, source, indexed->first_child);
	searcher->has_found = false;
	if (cs_chunk_has_strings(indexed))
	{
		uint32 nentries = indexed->summary.ndistinct;

		for (int i = 0; i < predicate->nmembers; i++)
		{
			int64 min =
				cs_invert_string_key(CS_KIND_BYTES, predicate->members[i].slice, 0, nentries);

			search_keys(searcher, chunk, min, min + nentries - 1, predicate, rows);
		}
		return;
	}
	set = *cs_match_keys(predicate, indexed);
	if (set.keys == NULL)
		search_keys(searcher, chunk, set.min, set.max, predicate, rows);
	for (int i = 0; set.keys != NULL && i < set.nkeys; i++)
		search_keys(searcher, chunk, set.keys[i], set.keys[i], predicate, rows);
}
