/*
 * invert.c
 *		Sort the rows of a chunk by their keys, and write them as an index.
 */
#include "postgres.h"

#include "encoding/distinct.h"
#include "miscadmin.h"
#include "tablet/invert.h"
#include "tablet/postings.h"

typedef struct Entry
{
	int64  key;
	uint32 code;
} Entry;

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE Entry
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Move the keys that are not null to the front, list their rows of the tablet, and count them. */
static uint32
drop_nulls(CsValues *values, uint32 *owners)
{
	uint32 count = 0;

	for (uint32 row = 0; row < values->nrows; row++)
	{
		values->lanes[count] = values->lanes[row];
		owners[count] = values->owners != NULL ? values->owners[row] : row;
		count += !cs_values_is_null(values, row);
	}
	return count;
}

/* A row that has a key twice is listed once. */
static void
drop_repeats(CsInversion *inversion)
{
	uint32 count = 0;

	for (uint32 i = 0, next = 0; i < inversion->nkeys; i++)
	{
		uint32 end = inversion->starts[i + 1];

		inversion->starts[i] = count;
		for (uint32 last = PG_UINT32_MAX; next < end; next++)
		{
			uint32 row = inversion->rows[next];

			inversion->rows[count] = row;
			count += row != last;
			last = row;
		}
	}
	inversion->starts[inversion->nkeys] = count;
}

CsInversion
cs_invert(CsValues *values)
{
	uint32	   *owners = palloc(values->nrows * sizeof(uint32));
	uint32		count = drop_nulls(values, owners);
	int64	   *codes = palloc(count * sizeof(int64));
	CsInversion inversion = {.keys = palloc(count * sizeof(int64))};
	Entry	   *entries;
	uint32	   *places;

	if (count == 0)
		return inversion;
	inversion.nkeys = cs_distinct_integers(values->lanes, count, codes, inversion.keys);
	entries = palloc(inversion.nkeys * sizeof(Entry));
	places = palloc0(inversion.nkeys * sizeof(uint32));
	for (uint32 i = 0; i < inversion.nkeys; i++)
		entries[i] = (Entry){inversion.keys[i], i};
	sort_entries(entries, inversion.nkeys);
	for (uint32 i = 0; i < count; i++)
		places[codes[i]]++;

	inversion.starts = palloc0((inversion.nkeys + 1) * sizeof(uint32));
	inversion.rows = palloc(count * sizeof(uint32));
	for (uint32 i = 0; i < inversion.nkeys; i++)
	{
		inversion.keys[i] = entries[i].key;
		inversion.starts[i + 1] = inversion.starts[i] + places[entries[i].code];
		places[entries[i].code] = inversion.starts[i];
	}
	for (uint32 i = 0; i < count; i++)
		inversion.rows[places[codes[i]]++] = owners[i];
	drop_repeats(&inversion);
	pfree(owners);
	pfree(codes);
	pfree(entries);
	pfree(places);
	return inversion;
}

void
cs_invert_adjust(CsBranch branch, CsType type, CsChunkOptions *options)
{
	if (branch == CS_BRANCH_INDEX_KEYS || branch == CS_BRANCH_INDEX_ROWS)
	{
		options->encodings = (CsEncodingChoice){.banned = CS_ENCODING_DICTIONARY |
														  CS_ENCODING_FSST | CS_ENCODING_ZSTD};
		return;
	}
	if (cs_kind_is_bytewise(type.kind))
		options->encodings.forced |= CS_ENCODING_DICTIONARY;
	options->encodings.banned |= CS_ENCODING_ZSTD;
	if (options->bloom == CS_BLOOM_AUTO)
		options->bloom = CS_BLOOM_OFF;
}

static bool
replace_by_keys(CsValues *values, const CsChunkJob *job)
{
	CsKind kind = values->type.kind;

	if (job->record->nnulls == values->nrows)
		return false;
	if (cs_kind_is_by_value(kind))
		cs_keys_of_lanes(kind, values->lanes, values->nrows, values->lanes);
	else if (job->record->encodings & CS_ENCODING_DECIMAL)
		memcpy(values->lanes, job->integers, values->nrows * sizeof(int64));
	else if (kind == CS_KIND_NUMERIC)
		return false;
	else
	{
		uint32 nentries = job->record->ndistinct;
		int64 *keys = palloc(nentries * sizeof(int64));

		for (uint32 code = 0; code < nentries; code++)
			keys[code] = cs_invert_string_key(kind, job->entries[code], code, nentries);
		for (uint32 row = 0; row < values->nrows; row++)
			values->lanes[row] = keys[job->integers[row]];
		pfree(keys);
	}
	return true;
}

void
cs_invert_write(CsTree *tree, int chunk, CsValues *values, const CsChunkJob *job)
{
	CsInversion inversion;
	CsRowSet   *scratch;
	CsValues	part;
	CsArena		arena;
	int			first_child;

	if (!replace_by_keys(values, job))
		return;
	inversion = cs_invert(values);
	first_child = cs_tree_add(tree, chunk, CS_BRANCH_INDEX_KEYS);
	cs_tree_add(tree, chunk, CS_BRANCH_INDEX_ROWS);
	part = cs_values_create(CS_INT8_TYPE, inversion.nkeys);
	memcpy(part.lanes, inversion.keys, inversion.nkeys * sizeof(int64));
	cs_tree_write(tree, first_child, &part);

	scratch = cs_rowset_create(CurrentMemoryContext);
	cs_arena_init(&arena, CurrentMemoryContext);
	part.type = CS_TEXT_TYPE;
	for (uint32 i = 0; i < inversion.nkeys; i++)
	{
		CHECK_FOR_INTERRUPTS();
		part.lanes[i] = (int64) cs_postings_encode(inversion.rows + inversion.starts[i],
												   inversion.starts[i + 1] - inversion.starts[i],
												   scratch, &arena);
	}
	cs_tree_write(tree, first_child + 1, &part);
}
