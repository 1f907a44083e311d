/*
 * json_paths.c
 *		Find the frequent paths in a sample of documents.
 *
 * The tree grows level by level, so that when paths run out it is the deepest
 * that go without.  Each path carries a sample of its own values, in which its
 * keys are counted.  Keys that are ids never become frequent.
 */
#include "postgres.h"

#include "encoding/distinct.h"
#include "miscadmin.h"
#include "tablet/json_paths.h"
#include "utils/memutils.h"

#define SAMPLE_NVALUES 1024

/* A key is frequent if one in this many rows or elements has it, and some do. */
#define MAX_RARITY 64
#define MIN_NOCCURRENCES 4

/* A larger object is a map, and a longer key is data. */
#define MAX_COUNTED_NKEYS 1024
#define MAX_KEY_NBYTES 256

/* A path whose children are yet to be chosen. */
typedef struct Pending
{
	struct Pending *next;
	CsJsonPath	   *path;
	int				depth;
	uint32			nsampled; /* rows or elements, with the path or without */
	CsJson		   *values;
	uint32			nvalues;

	/* The indexed paths that lead through this one, less the keys that lead to it. */
	CsIndexPath *wanted;
	int			 nwanted;
} Pending;

typedef struct Chooser
{
	Pending		 *last;
	int			  npaths_left;
	MemoryContext scratch;
} Chooser;

typedef struct Candidate
{
	CsSlice key;
	uint32	count;
	uint32	code; /* among the distinct keys of the sample */
} Candidate;

/* The pairs of a path's sampled objects. */
typedef struct Pairs
{
	uint32			  count;
	CsJson			 *values;
	int64			 *codes;
	CsDistinctStrings keys;
} Pairs;

/* Multiples of the golden ratio spread evenly, and fall in step with no period in the data. */
static inline bool
is_sampled(uint64 index, uint64 count)
{
	return (uint32) (index * 0x9E3779B9) * count < (uint64) SAMPLE_NVALUES << 32;
}

static Pending *
enqueue(Chooser *chooser, const Pending *parent, CsJsonPath *path, uint32 capacity)
{
	Pending *pending = palloc0(sizeof(Pending));

	pending->path = path;
	pending->depth = parent->depth + 1;
	pending->nsampled = parent->nsampled;
	pending->values = palloc(capacity * sizeof(CsJson));
	pending->wanted = palloc(parent->nwanted * sizeof(CsIndexPath));
	path->is_indexed = parent->path->is_indexed;
	chooser->last = chooser->last->next = pending;
	chooser->npaths_left--;
	return pending;
}

static CsJson *
split(Chooser *chooser, CsJson container)
{
	CsJson *items =
		MemoryContextAllocHuge(chooser->scratch, cs_json_nitems(container) * sizeof(CsJson));

	CHECK_FOR_INTERRUPTS();
	return cs_json_split(container, items) ? items : NULL;
}

static bool
choose_elements(Chooser *chooser, const Pending *parent)
{
	uint64	 count = 0;
	uint64	 index = 0;
	Pending *pending;

	for (uint32 i = 0; i < parent->nvalues; i++)
		count += parent->values[i].tag == CS_TAG_ARRAY ? cs_json_count(parent->values[i]) : 0;
	if (count == 0 || count > CS_MAX_NELEMENTS || (chooser->npaths_left <= 0 && !parent->nwanted))
		return true;
	parent->path->elements = palloc0(sizeof(CsJsonPath));
	pending = enqueue(chooser, parent, parent->path->elements, 2 * SAMPLE_NVALUES);
	pending->wanted = parent->wanted;
	pending->nwanted = parent->nwanted;
	for (uint32 i = 0; i < parent->nvalues; i++)
	{
		CsJson *items;

		if (parent->values[i].tag != CS_TAG_ARRAY)
			continue;
		if ((items = split(chooser, parent->values[i])) == NULL)
			return false;
		for (uint32 j = 0; j < cs_json_count(parent->values[i]); j++)
			if (is_sampled(index++, count) && pending->nvalues < 2 * SAMPLE_NVALUES)
				pending->values[pending->nvalues++] = items[j];
		pfree(items);
	}
	pending->nsampled = pending->nvalues;
	return true;
}

static inline bool
is_counted(CsJson value)
{
	return value.tag == CS_TAG_OBJECT && cs_json_count(value) <= MAX_COUNTED_NKEYS;
}

/* Works in the current memory context. */
static bool
collect_pairs(Chooser *chooser, const Pending *parent, Pairs *pairs)
{
	uint32	capacity = 0;
	int64  *keys;
	CsArena arena;

	for (uint32 i = 0; i < parent->nvalues; i++)
		capacity += is_counted(parent->values[i]) ? cs_json_count(parent->values[i]) : 0;
	*pairs = (Pairs){0, palloc(capacity * sizeof(CsJson)), palloc(capacity * sizeof(int64))};
	keys = palloc(capacity * sizeof(int64));
	cs_arena_init(&arena, CurrentMemoryContext);
	for (uint32 i = 0; i < parent->nvalues; i++)
	{
		CsJson *items;

		if (!is_counted(parent->values[i]))
			continue;
		if ((items = split(chooser, parent->values[i])) == NULL)
			return false;
		for (uint32 j = 0, n = cs_json_count(parent->values[i]);
			 j < n && items[j].nbytes <= MAX_KEY_NBYTES; j++)
		{
			keys[pairs->count] = cs_datum_of(CS_TEXT_TYPE, cs_json_slice(items[j]), &arena);
			pairs->values[pairs->count++] = items[n + j];
		}
		pfree(items);
	}
	if (pairs->count > 0)
		cs_distinct_strings(CS_TEXT_TYPE, keys, pairs->count, pairs->codes, &pairs->keys);
	return true;
}

static int
compare_keys(const void *a, const void *b)
{
	return cs_json_compare_keys(((const Candidate *) a)->key, ((const Candidate *) b)->key);
}

static int
compare_counts(const void *a, const void *b)
{
	uint32 first = ((const Candidate *) a)->count;
	uint32 second = ((const Candidate *) b)->count;

	return first != second ? (first < second) - (first > second) : compare_keys(a, b);
}

static inline CsSlice
first_key(const CsIndexPath *path)
{
	return (CsSlice){path->keys[0], strlen(path->keys[0])};
}

/* List the chosen keys in order, and count them.  Indexed ones are chosen even if nothing has them. */
static int
choose_keys(const Chooser *chooser, const Pending *parent, const Pairs *pairs, Candidate *list)
{
	uint32 min_count = Max(parent->nsampled / MAX_RARITY, Min(parent->nsampled, MIN_NOCCURRENCES));
	uint32 nkeys = pairs->keys.nentries;
	int	   nchosen = 0;
	int	   nwanted = 0;

	for (uint32 i = 0; i < nkeys; i++)
		list[i] = (Candidate){pairs->keys.entries[i], 0, i};
	for (uint32 i = 0; i < pairs->count; i++)
		list[pairs->codes[i]].count++;
	for (int i = 0; i < parent->nwanted; i++)
	{
		uint32 code = 0;

		if (parent->wanted[i].nkeys == 0)
			continue;
		while (code < nkeys && !cs_slice_equal(list[code].key, first_key(&parent->wanted[i])))
			code++;
		nwanted += code == nkeys || list[code].count != PG_UINT32_MAX;
		nkeys += code == nkeys;
		list[code] = (Candidate){first_key(&parent->wanted[i]), PG_UINT32_MAX, code};
	}
	for (uint32 i = 0; i < nkeys; i++)
		if (list[i].count >= min_count)
			list[nchosen++] = list[i];
	qsort(list, nchosen, sizeof(Candidate), compare_counts);
	nchosen = Min(nchosen, Max(chooser->npaths_left, nwanted));
	qsort(list, nchosen, sizeof(Candidate), compare_keys);
	return nchosen;
}

static Pending *
add_member(Chooser *chooser, const Pending *parent, CsSlice key)
{
	CsJsonPath *member = &parent->path->members[parent->path->nmembers++];
	Pending	   *pending = enqueue(chooser, parent, member, parent->nvalues);

	member->key.data = memcpy(palloc0(key.nbytes + sizeof(uint64)), key.data, key.nbytes);
	member->key.nbytes = key.nbytes;
	for (const CsIndexPath *path = parent->wanted; path < parent->wanted + parent->nwanted; path++)
		if (path->nkeys > 0 && cs_slice_equal(first_key(path), key))
			pending->wanted[pending->nwanted++] = (CsIndexPath){path->nkeys - 1, path->keys + 1};
	return pending;
}

static bool
choose_members(Chooser *chooser, const Pending *parent)
{
	MemoryContext caller = MemoryContextSwitchTo(chooser->scratch);
	Pairs		  pairs;
	bool		  is_sound = collect_pairs(chooser, parent, &pairs);
	Size		  capacity = pairs.keys.nentries + parent->nwanted;
	Candidate	 *list = palloc(capacity * sizeof(Candidate));
	Pending		**by_code = palloc0(capacity * sizeof(Pending *));
	int			  nchosen;

	MemoryContextSwitchTo(caller);
	if (!is_sound)
		return false;
	nchosen = choose_keys(chooser, parent, &pairs, list);
	parent->path->members = palloc0(nchosen * sizeof(CsJsonPath));
	for (int i = 0; i < nchosen; i++)
		by_code[list[i].code] = add_member(chooser, parent, list[i].key);
	for (uint32 i = 0; i < pairs.count; i++)
	{
		Pending *pending = by_code[pairs.codes[i]];

		if (pending != NULL && pending->nvalues < parent->nvalues)
			pending->values[pending->nvalues++] = pairs.values[i];
	}
	return true;
}

static bool
sample_documents(const CsValues *documents, Pending *root)
{
	uint32 count = documents->nrows;
	uint32 index = 0;

	for (uint32 i = 0; i < cs_ints_nblocks(documents->nrows); i++)
		count -= cs_mask_count(&documents->nulls[i]);
	root->values = palloc(2 * SAMPLE_NVALUES * sizeof(CsJson));
	for (uint32 row = 0; row < documents->nrows && root->nvalues < 2 * SAMPLE_NVALUES; row++)
		if (!cs_values_is_null(documents, row) && is_sampled(index++, count) &&
			!cs_json_from_datum(documents->lanes[row], &root->values[root->nvalues++]))
			return false;
	root->nsampled = root->nvalues;
	return true;
}

CsJsonPath *
cs_json_choose_paths(const CsValues *documents, const CsChunkOptions *options, int max_npaths)
{
	Pending root = {.path = palloc0(sizeof(CsJsonPath)), .depth = documents->depth};
	Chooser chooser = {
		&root, max_npaths,
		AllocSetContextCreate(CurrentMemoryContext, "columnstore paths", ALLOCSET_DEFAULT_SIZES)};

	root.path->is_indexed = documents->is_indexed;
	root.wanted = unconstify(CsIndexPath *, options->inverted);
	root.nwanted = documents->depth == 0 ? options->ninverted : 0;
	if (!sample_documents(documents, &root))
		return NULL;
	for (Pending *pending = &root; pending != NULL; pending = pending->next)
	{
		for (int i = 0; i < pending->nwanted; i++)
			pending->path->is_indexed |= pending->wanted[i].nkeys == 0;
		pending->path->leads_to_index = pending->path->is_indexed || pending->nwanted > 0;
		if (pending->depth < CS_MAX_NEST_DEPTH &&
			!(choose_elements(&chooser, pending) && choose_members(&chooser, pending)))
			return NULL;
		MemoryContextReset(chooser.scratch);
	}
	return root.path;
}
