/*
 * sweep.c
 *		Answer a dictionary's entries in order.
 */
#include "postgres.h"

#include "encoding/block.h"
#include "exec/batch/sweep.h"

/* A scan that falls further behind has skipped rows, and needs fewer entries. */
#define MAX_LAG_NENTRIES (2 * CS_VECTOR_NROWS)

void
cs_sweep_init(CsSweep *sweep, CsCacheResolver resolve, void *argument)
{
	*sweep = (CsSweep){.resolve = resolve, .argument = argument, .context = CurrentMemoryContext};
}

void
cs_sweep_release(CsSweep *sweep)
{
	cs_block_free(sweep->answers);
	cs_block_free(sweep->is_null);
	*sweep = (CsSweep){sweep->resolve, sweep->argument, sweep->context};
}

void
cs_sweep_abandon(CsSweep *sweep)
{
	sweep->is_abandoned = true;
}

static bool
answer_next(CsSweep *sweep, CsScratch *scratch, CsDict *dict, int count)
{
	uint32 *codes = cs_scratch_array(scratch, count, sizeof(uint32));
	CsRows	rows = cs_rows_all(scratch, count);
	CsMask	nulls = {0};
	bool	was_cautious = scratch->cautious;
	bool	answered;

	for (int i = 0; i < count; i++)
		codes[i] = sweep->nanswered + i;
	scratch->cautious = true;
	answered = sweep->resolve(sweep->argument,
							  &(CsVector){.form = CS_FORM_DICT, .codes = codes, .dict = dict},
							  &rows, sweep->answers + sweep->nanswered, &nulls);
	scratch->cautious = was_cautious;
	scratch->refused = false;

	memset(sweep->is_null + sweep->nanswered, false, count);
	cs_mask_foreach(row, &nulls)
		sweep->is_null[sweep->nanswered + row] = sweep->has_nulls = true;
	sweep->nanswered += count;
	return answered;
}

/* Never more entries are answered than rows have been looked up. */
static bool
advance(CsSweep *sweep, CsScratch *scratch, CsDict *dict, uint32 end)
{
	if (end > sweep->nlookups || end - sweep->nanswered > MAX_LAG_NENTRIES)
		return false;
	if (sweep->capacity < dict->nentries)
	{
		/* The resolver may write whole words of lanes. */
		sweep->capacity = dict->nentries + dict->nentries / 4;
		sweep->answers =
			cs_block_resize(sweep->context, sweep->answers, (sweep->capacity + 64) * sizeof(int64));
		sweep->is_null = cs_block_resize(sweep->context, sweep->is_null, sweep->capacity);
	}

	/* Going a little ahead makes for fewer and fuller batches. */
	end = Min(Min(TYPEALIGN(CS_VECTOR_NROWS / 2, end), dict->nentries), sweep->nlookups);
	while (sweep->nanswered < end && !sweep->is_abandoned)
		if (!answer_next(sweep, scratch, dict, Min(end - sweep->nanswered, CS_VECTOR_NROWS)))
			cs_sweep_abandon(sweep);
	return !sweep->is_abandoned;
}

bool
cs_sweep_lookup(CsSweep *sweep, CsScratch *scratch, const CsVector *keys, const CsRows *rows,
				int64 *restrict answers, CsMask *nulls)
{
	uint32		  end = keys->has_bounds ? keys->max + 1 : keys->dict->nentries;
	const uint32 *codes = keys->codes;
	const uint16 *list = rows->list;
	const int64	 *known;

	if (sweep->serial != keys->dict->serial)
	{
		sweep->serial = keys->dict->serial;
		sweep->is_abandoned = sweep->has_nulls = false;
		sweep->nlookups = sweep->nanswered = 0;
	}
	sweep->nlookups += rows->count;
	if (sweep->is_abandoned ||
		(end > sweep->nanswered && !advance(sweep, scratch, keys->dict, end)))
		return false;

	known = sweep->answers;
#pragma GCC unroll 4
	for (int i = 0, count = rows->count; i < count; i++)
		answers[list[i]] = known[codes[list[i]]];
	for (int w = 0; sweep->has_nulls && w < CS_MASK_NWORDS; w++)
	{
		uint64 word = 0;

		for (uint64 bits = rows->mask->words[w]; bits != 0; bits &= bits - 1)
			word |= (uint64) sweep->is_null[codes[w * 64 + __builtin_ctzll(bits)]]
					<< __builtin_ctzll(bits);
		nulls->words[w] |= word;
	}
	return true;
}
