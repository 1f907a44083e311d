/*
 * grouper.c
 *		When the table of groups is flushed, and how it is merged again.
 */
#include "postgres.h"

#include "exec/agg/grouper.h"
#include "exec/batch/lanes.h"
#include "miscadmin.h"

/* A table that does not reduce its rows much is kept this small, to stay in the cache. */
#define SMALL_NGROUPS 32768
#define SMALL_NBYTES (4 * 1024 * 1024)

/* Fillings for which a table that hardly reduces at all stops trying. */
#define NAPPENDS 31

/* Dictionaries are dealt with one by one if they are this large and share few entries. */
#define MIN_DICTIONARY_NGROUPS 16384
#define MIN_SHARED_ENTRIES 0.4

/* With fewer rows there are too few dictionaries for that to repay the merging. */
#define MIN_DICTIONARY_NROWS 500000

/* Entries that are rare within one dictionary are taken to be missing from the next. */
#define MIN_ROWS_PER_ENTRY 5

/* Each level hashes anew, so going deeper than this could not help. */
#define MAX_NLEVELS 6

CsGrouper *
cs_grouper_create(List *equalities, List *accumulators, int nwords, double ngroups_expected,
				  double nrows_expected, EState *estate)
{
	CsGrouper *grouper = palloc0(sizeof(CsGrouper));

	cs_groups_init(&grouper->groups, equalities, accumulators, nwords, estate);
	cs_scratch_init(&grouper->scratch);
	grouper->ngroups_expected = ngroups_expected;
	grouper->nrows_expected = nrows_expected;
	return grouper;
}

static void
pop_exchange(CsGrouper *grouper)
{
	cs_exchange_free(llast(grouper->exchanges));
	grouper->exchanges = list_delete_last(grouper->exchanges);
}

void
cs_grouper_end(CsGrouper *grouper)
{
	while (grouper->exchanges != NIL)
		pop_exchange(grouper);
	grouper->emitting = false;
}

void
cs_grouper_begin(CsGrouper *grouper, Size budget)
{
	cs_grouper_end(grouper);
	if (grouper->groups.ngroups > 0)
		cs_groups_reset(&grouper->groups);
	grouper->budget = budget;
	grouper->groups.max_index_nbytes = budget / 4;
	grouper->groups.appends = false;
	grouper->max_ngroups = grouper->ngroups_expected > 16 * SMALL_NGROUPS ?
							   SMALL_NGROUPS :
							   grouper->groups.max_ngroups;
	grouper->nappends_left = 0;
	grouper->flushes_dictionaries = false;
	grouper->paused = true;
}

/* The first exchange has half of the budget, the next half of that, and so on. */
static CsExchange *
push_exchange(CsGrouper *grouper)
{
	MemoryContext caller_context = MemoryContextSwitchTo(grouper->groups.context);
	CsExchange	 *exchange =
		cs_exchange_create(grouper->groups.stride,
						   grouper->budget / 2 >> list_length(grouper->exchanges), &grouper->usage);

	grouper->exchanges = lappend(grouper->exchanges, exchange);
	MemoryContextSwitchTo(caller_context);
	return exchange;
}

CsExchange *
cs_grouper_share(CsGrouper *grouper)
{
	return push_exchange(grouper);
}

bool
cs_grouper_can_pass_states(List *accumulators)
{
	ListCell *cell;

	foreach(cell, accumulators)
		if (((CsAccumulator *) lfirst(cell))->kind->flatten != NULL)
			return false;
	return true;
}

void
cs_grouper_feed(CsGrouper *grouper, CsGrouper *coarser, List *keys)
{
	grouper->coarser = lappend(grouper->coarser, coarser);
	grouper->coarser_keys = lappend(grouper->coarser_keys, keys);
}

static CsGroupRange
range_from(const CsGroups *groups, uint32 first)
{
	return (CsGroupRange){cs_groups_row(groups, first),
						  Min(groups->ngroups - first, CS_VECTOR_NROWS)};
}

/* The table takes no more rows until it is reset. */
static void
seal(CsGrouper *grouper)
{
	cs_groups_seal(&grouper->groups);
	grouper->peak_nbytes = Max(grouper->peak_nbytes, cs_groups_nbytes(&grouper->groups));
}

static void
feed_coarser(CsGrouper *grouper)
{
	CsGroups  *groups = &grouper->groups;
	CsScratch *scratch = &grouper->scratch;

	seal(grouper);
	for (int c = 0; c < list_length(grouper->coarser); c++)
		for (uint32 first = 0; first < groups->ngroups; first += CS_VECTOR_NROWS)
		{
			List		   *keynos = list_nth(grouper->coarser_keys, c);
			CsGroupRange	range = range_from(groups, first);
			CsUpdate		update = {scratch, .rows = cs_rows_all(scratch, range.count)};
			const CsVector *keys[CS_GROUPS_MAX_NKEYS];

			CHECK_FOR_INTERRUPTS();
			for (int k = 0; k < list_length(keynos); k++)
				keys[k] = cs_grouper_key(grouper, scratch, &range, list_nth_int(keynos, k));
			cs_grouper_find(list_nth(grouper->coarser, c), keys, &update);
			cs_groups_merge(groups->accumulators, &update, range.rows + groups->nkeys + 1,
							groups->stride);
			cs_scratch_reset(scratch);
		}
}

/* Replace one key of some groups by its values, and give the hashes of those that are not null. */
static void
export_key(CsGrouper *grouper, const CsGroupRange *range, int k, uint64 *restrict hashes)
{
	CsScratch		*scratch = &grouper->scratch;
	const CsKeyCoder coder = grouper->groups.keys[k].coder;
	Size			 stride = grouper->groups.stride;
	int				 nkeys = grouper->groups.nkeys;
	int64			*row = range->rows;

	if (coder.borrowed != NULL)
	{
		const CsVector *vector = cs_grouper_key(grouper, scratch, range, k);
		CsRows			all = cs_rows_all(scratch, range->count);
		CsRows			rows = cs_rows_without(scratch, &all, vector->nulls);
		const Datum	   *values = cs_vector_datums(scratch, vector, &rows);

		cs_lanes_fill((int64 *) hashes, range->count, 0);
		cs_equality_hash(coder.equality, values, &rows, hashes);
		for (int i = 0; i < rows.count; i++)
			row[rows.list[i] * stride + k] = values[rows.list[i]];
		return;
	}
	for (int i = 0; i < range->count; i++, row += stride)
	{
		hashes[i] = 0;
		if (unlikely(row[nkeys] >> k & 1))
			continue;
		hashes[i] = cs_key_hash(&coder, row[k]);
		if (coder.interns)
			row[k] = coder.interner.values[row[k]];
	}
}

static void
export_groups(CsGrouper *grouper, const CsGroupRange *range, const CsWord *words)
{
	CsGroups *groups = &grouper->groups;
	int		  level = list_length(grouper->exchanges);
	int nhashed = grouper->nfamily_keys > 0 && level == 1 ? grouper->nfamily_keys : groups->nkeys;
	uint64	  seed = cs_hash_lane(level) | 1;
	uint64	  mixed[CS_VECTOR_NROWS];
	uint64	  hashes[CS_VECTOR_NROWS];
	uint8	  partitions[CS_VECTOR_NROWS];
	ListCell *cell;

	cs_lanes_fill((int64 *) mixed, range->count, seed);
	for (int k = 0; k < groups->nkeys; k++)
	{
		export_key(grouper, range, k, hashes);
		for (int i = 0; k < nhashed && i < range->count; i++)
			mixed[i] = (mixed[i] ^ hashes[i]) * seed;
	}
	for (int i = 0; i < range->count; i++)
		partitions[i] = mixed[i] >> (64 - CS_EXCHANGE_NBITS);
	foreach(cell, groups->accumulators)
	{
		CsAccumulator *accumulator = lfirst(cell);
		int64		  *states = range->rows + groups->nkeys + 1 + accumulator->offset;

		for (Size i = 0; accumulator->kind->flatten != NULL && i < range->count; i++)
			accumulator->kind->flatten(accumulator, groups->memory, states + i * groups->stride);
	}
	cs_exchange_write(llast(grouper->exchanges), range->rows, range->count, words, partitions);
}

static CsWord *
describe_words(const CsGroups *groups)
{
	CsWord	 *words = palloc0(groups->stride * sizeof(CsWord));
	ListCell *cell;

	for (int k = 0; k < groups->nkeys; k++)
	{
		const CsKeyCoder *coder = &groups->keys[k].coder;
		CsType			  type = coder->equality->type;

		words[k] =
			(CsWord){coder->interns && !cs_type_is_by_value(type) ? type.length : 0, coder->scale};
	}
	foreach(cell, groups->accumulators)
	{
		CsAccumulator *accumulator = lfirst(cell);

		for (int w = 0; accumulator->references != NULL && w < accumulator->nwords; w++)
			words[groups->nkeys + 1 + accumulator->offset + w].length = accumulator->references[w];
	}
	return words;
}

/* Empty the table into the last exchange. */
static void
flush(CsGrouper *grouper)
{
	CsGroups	 *groups = &grouper->groups;
	MemoryContext caller_context = MemoryContextSwitchTo(groups->memory->ecxt_per_tuple_memory);
	CsWord		 *words = describe_words(groups);

	seal(grouper);
	for (uint32 first = 0; first < groups->ngroups; first += CS_VECTOR_NROWS)
	{
		CsGroupRange range = range_from(groups, first);

		CHECK_FOR_INTERRUPTS();
		export_groups(grouper, &range, words);
		cs_scratch_reset(&grouper->scratch);
	}
	MemoryContextSwitchTo(caller_context);
	cs_groups_reset(groups);
}

static void
flush_last(CsGrouper *grouper)
{
	flush(grouper);
	cs_exchange_finish(llast(grouper->exchanges));
}

/* Is a key about to leave a dictionary, when the next is unlikely to have the same values? */
static bool
ends_dictionary(CsGrouper *grouper, const CsVector **keys)
{
	CsGroups *groups = &grouper->groups;

	for (int k = 0; k < groups->nkeys; k++)
	{
		const CsKeyCoder *coder = &groups->keys[k].coder;
		const CsDict	 *borrowed = coder->borrowed;
		uint32			  nentries = coder->interner.dict.nentries;

		if (borrowed != NULL &&
			(Size) groups->ngroups * borrowed->mean_nbytes > grouper->budget / 4 &&
			(keys[k]->form != CS_FORM_DICT || keys[k]->dict->serial != borrowed->serial))
			return true;
		if (groups->ngroups < MIN_DICTIONARY_NGROUPS ||
			Max(grouper->nrows_expected, groups->nrows_seen) < MIN_DICTIONARY_NROWS ||
			!cs_key_changes_dictionary(coder, keys[k]))
			continue;
		if (borrowed != NULL ? groups->nrows_seen < (uint64) groups->ngroups * MIN_ROWS_PER_ENTRY :
							   nentries >= MIN_DICTIONARY_NGROUPS &&
								   nentries > (1 - MIN_SHARED_ENTRIES) * coder->nentries_taken)
			grouper->flushes_dictionaries = true;
		if (grouper->flushes_dictionaries)
			return true;
	}
	return false;
}

/* An array is quick at any size, so it is allowed the whole of the table's share. */
static bool
is_full(CsGrouper *grouper)
{
	CsGroups		 *groups = &grouper->groups;
	const CsKeyCoder *coder = &groups->keys[0].coder;
	bool			  small = grouper->max_ngroups == SMALL_NGROUPS &&
				 (groups->index != CS_INDEX_ARRAY || (coder->interns && coder->borrowed == NULL));
	Size max_nbytes = small ? Min(grouper->budget / 2, SMALL_NBYTES) : grouper->budget / 2;

	return groups->ngroups + CS_VECTOR_NROWS >
			   Min(small ? SMALL_NGROUPS : PG_UINT32_MAX, groups->max_ngroups) ||
		   cs_groups_nbytes(groups) > max_nbytes;
}

void
cs_grouper_find(CsGrouper *grouper, const CsVector **keys, CsUpdate *update)
{
	CsGroups *groups = &grouper->groups;

	if (groups->nkeys > 0 && groups->ngroups > 0 &&
		(ends_dictionary(grouper, keys) || is_full(grouper)))
	{
		double reduction = (double) groups->nrows_seen / groups->ngroups;

		if (grouper->exchanges == NIL)
			push_exchange(grouper);
		feed_coarser(grouper);
		flush(grouper);
		grouper->max_ngroups = reduction < 8 ? SMALL_NGROUPS : groups->max_ngroups;
		grouper->nappends_left = groups->appends ? grouper->nappends_left - 1 :
								 reduction < 1.2 ? NAPPENDS :
												   0;
		groups->appends = grouper->nappends_left > 0;
	}
	cs_groups_find(groups, keys, update);
}

void
cs_grouper_finish(CsGrouper *grouper)
{
	feed_coarser(grouper);
	if (grouper->exchanges != NIL)
		flush_last(grouper);
	grouper->groups.appends = false;
	grouper->emitting = grouper->exchanges == NIL;
	grouper->nemitted = 0;
}

static void
merge_rows(CsGrouper *grouper, const int64 *rows, int nrows, const CsWord *words)
{
	CsGroups		*groups = &grouper->groups;
	CsScratch		*scratch = &grouper->scratch;
	const CsVector **keys = cs_arena_alloc(&scratch->arena, groups->nkeys * sizeof(CsVector *));
	CsUpdate		 update = {scratch, .rows = cs_rows_all(scratch, nrows)};

	for (int k = 0; k < groups->nkeys; k++)
	{
		CsVector key = cs_groups_gather(groups, scratch, rows, nrows, k);

		if (groups->keys[k].coder.equality->sameness == CS_SAME_NUMERIC && words[k].length == 0)
		{
			key.form = CS_FORM_DECIMAL;
			key.scale = Max(words[k].scale, 0);
		}
		keys[k] = cs_scratch_vector(scratch, &key);
	}
	cs_groups_find(groups, keys, &update);
	cs_groups_merge(groups->accumulators, &update, rows + groups->nkeys + 1, groups->stride);
	cs_scratch_reset(scratch);
}

/* Merge the partitions just claimed.  False if they had to be partitioned again. */
static bool
merge_claim(CsGrouper *grouper)
{
	CsGroups	 *groups = &grouper->groups;
	CsExchange	 *source = llast(grouper->exchanges);
	bool		  may_split = list_length(grouper->exchanges) < MAX_NLEVELS;
	const int64	 *rows;
	const CsWord *words;
	int			  nrows;

	cs_groups_reset(groups);
	while ((nrows = cs_exchange_read(source, &rows, &words)) > 0)
	{
		if (groups->ngroups > groups->max_ngroups ||
			(may_split && groups->ngroups > 1 && cs_groups_nbytes(groups) > grouper->budget / 2))
		{
			if (llast(grouper->exchanges) == source)
				push_exchange(grouper);
			flush(grouper);
		}
		merge_rows(grouper, rows, nrows, words);
	}
	seal(grouper);
	if (llast(grouper->exchanges) == source)
		return true;
	flush_last(grouper);
	return false;
}

bool
cs_grouper_next(CsGrouper *grouper, CsGroupRange *range)
{
	while (!grouper->emitting || grouper->nemitted == grouper->groups.ngroups)
	{
		grouper->emitting = false;
		grouper->nemitted = 0;
		if (grouper->exchanges == NIL)
			return false;
		if (grouper->nfamily_keys > 0 && list_length(grouper->exchanges) == 1 &&
			(grouper->paused = !grouper->paused))
			return false;
		if (cs_exchange_claim(llast(grouper->exchanges)))
			grouper->emitting = merge_claim(grouper);
		else
			pop_exchange(grouper);
	}
	*range = range_from(&grouper->groups, grouper->nemitted);
	grouper->nemitted += range->count;
	return true;
}

const CsVector *
cs_grouper_key(CsGrouper *grouper, CsScratch *scratch, const CsGroupRange *range, int key)
{
	CsVector coded = cs_groups_gather(&grouper->groups, scratch, range->rows, range->count, key);
	CsVector values =
		cs_key_decode(&grouper->groups.keys[key].coder, scratch, CS_LANES(&coded), range->count);

	values.nulls = coded.nulls;
	return cs_scratch_vector(scratch, &values);
}
