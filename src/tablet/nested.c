/*
 * nested.c
 *		The trees of a tablet's chunks: link and check them, and find the way in them.
 */
#include "postgres.h"

#include "tablet/json.h"
#include "tablet/layout.h"
#include "tablet/writer.h"

/* Below the deepest path lie its values. */
#define MAX_CHUNK_DEPTH (CS_MAX_NEST_DEPTH + 1)

#define BRANCH(name) (1 << CS_BRANCH_##name)

/* The children that a chunk may have, and those that it must. */
static const struct
{
	int allowed;
	int required;
} families[] = {[CS_NEST_NONE] = {0, 0},
				[CS_NEST_JSON] = {BRANCH(TAGS) | BRANCH(STRINGS) | BRANCH(NUMBERS) |
									  BRANCH(LENGTHS) | BRANCH(ELEMENTS) | BRANCH(REST) |
									  BRANCH(MEMBER),
								  BRANCH(TAGS)},
				[CS_NEST_ARRAY] = {BRANCH(LENGTHS) | BRANCH(ELEMENTS) | BRANCH(HEADERS),
								   BRANCH(LENGTHS) | BRANCH(ELEMENTS)},
				[CS_NEST_RECORD] = {BRANCH(HEADERS) | BRANCH(FIELD), BRANCH(HEADERS)}};

static inline CsSlice
key_of(const CsChunk *member)
{
	return (CsSlice){member->key, member->record->key_nbytes};
}

static bool
holds_integers(const CsChunkRecord *record, int64 min, int64 max)
{
	return record->kind == CS_KIND_INT && min <= record->bounds.lanes.min &&
		   record->bounds.lanes.min <= record->bounds.lanes.max && record->bounds.lanes.max <= max;
}

/* Is a chunk what its branch holds?  One that needs a sibling is the next after it. */
static bool
suits_branch(const CsChunk *chunk, const CsChunkRecord *parent, const CsChunkRecord *sibling)
{
	const CsChunkRecord *record = chunk->record;

	switch (record->branch)
	{
		case CS_BRANCH_TAGS:
			return holds_integers(record, CS_TAG_NULL, CS_TAG_OBJECT);
		case CS_BRANCH_NUMBERS:
			return record->kind == CS_KIND_NUMERIC;
		case CS_BRANCH_LENGTHS:
			return holds_integers(record, 0, PG_INT32_MAX);
		case CS_BRANCH_ELEMENTS:
			return sibling != NULL && sibling->branch == CS_BRANCH_LENGTHS &&
				   cs_chunk_has(chunk - 1, CS_ROLE_STARTS) &&
				   (parent->nest != CS_NEST_JSON || record->nest == CS_NEST_JSON);
		case CS_BRANCH_MEMBER:
			return record->nest == CS_NEST_JSON &&
				   (sibling == NULL || sibling->branch != CS_BRANCH_MEMBER ||
					cs_json_compare_keys(key_of(chunk - 1), key_of(chunk)) < 0);
		case CS_BRANCH_FIELD:
			return true;
		default:
			return record->kind == CS_KIND_BYTES && record->nest == CS_NEST_NONE;
	}
}

bool
cs_nested_link(CsTablet *tablet, int chunkno)
{
	CsChunk				*chunk = &tablet->chunks[chunkno];
	const CsChunkRecord *record = chunk->record;
	int					 branch = record->branch;
	const CsChunkRecord *sibling = NULL;
	CsChunk				*parent;

	if (branch == CS_BRANCH_COLUMN)
		return tablet->ncolumns++ == chunkno && record->nrows == tablet->nrows &&
			   record->flags == 0;
	if (record->parent >= chunkno || branch > CS_BRANCH_FIELD)
		return false;
	parent = &tablet->chunks[record->parent];
	if (parent->nchildren == 0)
		parent->first_child = chunkno;
	else
		sibling = chunk[-1].record;
	if (parent->first_child + parent->nchildren++ != chunkno ||
		(sibling != NULL && sibling->branch >= branch + (branch >= CS_BRANCH_MEMBER)) ||
		!(families[parent->record->nest].allowed & 1 << branch))
		return false;
	parent->branches |= 1 << branch;
	chunk->depth = parent->depth + 1;
	if (record->nrows != parent->record->nrows &&
		(branch != CS_BRANCH_ELEMENTS || (record->flags & CS_CHUNK_SHARES_NULLS)))
		return false;
	if (record->flags & CS_CHUNK_SHARES_NULLS)
		chunk->parts[CS_ROLE_NULLS].part = parent->parts[CS_ROLE_NULLS].part;
	return chunk->depth <= MAX_CHUNK_DEPTH && suits_branch(chunk, parent->record, sibling);
}

bool
cs_nested_is_complete(const CsChunk *chunk)
{
	int required = families[chunk->record->nest].required;

	return (chunk->branches & required) == required;
}

CsNest
cs_nested_kind(const CsTablet *tablet, int chunk)
{
	return tablet->chunks[chunk].record->nest;
}

uint32
cs_nested_nrows(const CsTablet *tablet, int chunk)
{
	return tablet->chunks[chunk].record->nrows;
}

int
cs_nested_child(const CsTablet *tablet, int chunk, CsBranch branch)
{
	const CsChunk *parent = &tablet->chunks[chunk];

	if (!(parent->branches & 1 << branch))
		return CS_NO_CHUNK;
	return parent->first_child + __builtin_popcount(parent->branches & ((1 << branch) - 1));
}

int
cs_nested_member(const CsTablet *tablet, int chunk, CsSlice key)
{
	int low = cs_nested_child(tablet, chunk, CS_BRANCH_MEMBER);
	int high = tablet->chunks[chunk].first_child + tablet->chunks[chunk].nchildren;

	while (low != CS_NO_CHUNK && low < high)
	{
		int middle = (low + high) / 2;
		int order = cs_json_compare_keys(key_of(&tablet->chunks[middle]), key);

		if (order == 0)
			return middle;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return CS_NO_CHUNK;
}

int
cs_nested_field(const CsTablet *tablet, int chunk, int fieldno)
{
	const CsChunk *record = &tablet->chunks[chunk];

	if (record->record->nest != CS_NEST_RECORD || fieldno + 1 >= record->nchildren)
		return CS_NO_CHUNK;
	return record->first_child + 1 + fieldno;
}

CsKinship
cs_nested_kinship(const CsTablet *tablet, int chunk)
{
	const CsChunk *found = &tablet->chunks[chunk];

	return (CsKinship){found->record->branch, key_of(found), found->first_child, found->nchildren,
					   found->record->tags};
}
