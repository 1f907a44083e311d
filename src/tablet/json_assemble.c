/*
 * json_assemble.c
 *		Build jsonb values from the chunks of their paths, the deepest first.
 *
 * A path's tags divide its rows by type, and each branch is read in just the
 * rows of its type.  A path with one type, as most have, reads no tags at all.
 */
#include "postgres.h"

#include "tablet/assemble.h"
#include "tablet/json.h"

/* More is given back, so that a large value is not held once for each of its levels. */
#define MAX_KEPT_SCRATCH_NBYTES (4 * 1024 * 1024)

/* Where the values of a path go. */
typedef struct Target
{
	CsArena *arena;
	bool	 must_keep; /* they have to outlast the next read of their cursors */
} Target;

/* The rows of one type, and their places among all that were asked for. */
typedef struct Typed
{
	CsRows		  rows;
	const uint16 *places; /* NULL if they are all */
} Typed;

static const char no_bytes[CS_JSON_SLACK_NBYTES];

static void assemble(CsCursor *cursor, CsRows rows, Target target, CsJson *values);

static inline int
place_of(const Typed *typed, int i)
{
	return typed->places != NULL ? typed->places[i] : i;
}

static CsCursor *
need_branch(CsCursor *cursor, CsBranch branch)
{
	CsCursor *child = cs_assemble_branch(cursor, branch);

	cs_assemble_check(cursor, child != NULL);
	return child;
}

static void
assemble_scalars(CsCursor *cursor, CsTag tag, const Typed *typed, Target target, CsJson *values)
{
	CsCursor *child =
		need_branch(cursor, tag == CS_TAG_STRING ? CS_BRANCH_STRINGS : CS_BRANCH_NUMBERS);
	uint32 skipped = tag == CS_TAG_STRING ? VARHDRSZ : 0;
	Datum  datums[CS_VECTOR_NROWS];

	cs_assemble_check(cursor, cs_assemble_read(child, typed->rows, target.must_keep, target.arena,
											   datums) == NULL);
	for (int i = 0; i < typed->rows.count; i++)
	{
		const char *datum = DatumGetPointer(datums[i]);

		values[place_of(typed, i)] = (CsJson){datum + skipped, VARSIZE(datum) - skipped, tag};
	}
}

static CsJson
read_rest(const CsCursor *cursor, Datum rest, CsTag tag)
{
	CsJson value = {0};

	cs_assemble_check(cursor, rest != 0 && cs_json_from_datum(rest, &value) && value.tag == tag);
	return value;
}

static inline CsJson
build(const CsCursor *cursor, const CsJson *keys, const CsJson *values, uint32 count,
	  CsArena *arena)
{
	CsJson container = cs_json_build(keys, values, count, arena);

	cs_assemble_check(cursor, container.data != NULL);
	return container;
}

static void
assemble_arrays(CsCursor *cursor, const Typed *typed, Target target, CsJson *values)
{
	CsCursor	 *elements = cs_assemble_branch(cursor, CS_BRANCH_ELEMENTS);
	CsElementWalk walk;
	CsRows		  some;
	CsJson		 *items;

	if (elements == NULL)
	{
		Datum *rest = cs_arena_alloc(&cursor->scratch, typed->rows.count * sizeof(Datum));

		cs_assemble_read(need_branch(cursor, CS_BRANCH_REST), typed->rows, true, target.arena,
						 rest);
		for (int i = 0; i < typed->rows.count; i++)
			values[place_of(typed, i)] = read_rest(cursor, rest[i], CS_TAG_ARRAY);
		return;
	}
	cs_elements_begin(&walk, need_branch(cursor, CS_BRANCH_LENGTHS), typed->rows);
	items = cs_arena_alloc(&cursor->scratch, (walk.nelements + 1) * sizeof(CsJson));
	for (uint32 done = 0; cs_elements_next(&walk, &some); done += some.count)
		assemble(elements, some, (Target){&cursor->scratch, done + some.count < walk.nelements},
				 items + done);
	for (uint32 i = 0; i < walk.nelements; i++)
		cs_assemble_check(cursor, items[i].tag != CS_TAG_MISSING);
	for (int i = 0; i < typed->rows.count; i++)
	{
		values[place_of(typed, i)] =
			build(cursor, NULL, items, cs_elements_count(&walk, i), target.arena);
		items += cs_elements_count(&walk, i);
	}
}

/* An object of some pairs and those of its remainder. */
static CsJson
merge_rest(CsCursor *cursor, const CsJson *keys, const CsJson *values, uint32 count, CsJson rest,
		   Target target)
{
	uint32	nrest = cs_json_count(rest);
	uint32	total = count + nrest;
	CsJson *all_keys = cs_arena_alloc(&cursor->scratch, 2 * sizeof(CsJson) * ((Size) total + 1));
	CsJson *all_values = all_keys + total;
	CsJson *items = cs_arena_alloc(&cursor->scratch, 2 * sizeof(CsJson) * ((Size) nrest + 1));

	cs_assemble_check(cursor, cs_json_split(rest, items));
	for (uint32 i = 0, j = 0; i + j < total;)
	{
		int order =
			i == count ? 1 :
			j == nrest ? -1 :
						 cs_json_compare_keys(cs_json_slice(keys[i]), cs_json_slice(items[j]));

		cs_assemble_check(cursor, order != 0);
		all_keys[i + j] = order < 0 ? keys[i] : items[j];
		all_values[i + j] = order < 0 ? values[i] : items[nrest + j];
		i += order < 0;
		j += order > 0;
	}
	return build(cursor, all_keys, all_values, total, target.arena);
}

static void
assemble_objects(CsCursor *cursor, const Typed *typed, Target target, CsJson *values)
{
	const CsChunk *path = cursor->chunk;
	int		rest_chunk = cs_nested_child(cursor->tablet, cs_cursor_chunkno(cursor), CS_BRANCH_REST);
	int		count = typed->rows.count;
	Size	stride = count | 1; /* so that the members of a row do not share cache sets */
	CsJson *names =
		cs_arena_alloc(&cursor->scratch, (3 + stride) * path->nchildren * sizeof(CsJson));
	CsJson *keys = names + path->nchildren;
	CsJson *items = keys + path->nchildren;
	CsJson *members = items + path->nchildren;
	Datum  *rest = NULL;
	int		nmembers = 0;

	for (int chunk = path->first_child; chunk < path->first_child + path->nchildren; chunk++)
	{
		const CsChunk *member = &cursor->tablet->chunks[chunk];

		if (member->record->branch != CS_BRANCH_MEMBER || cs_assemble_omits(cursor, chunk))
			continue;
		assemble(cs_assemble_child(cursor, chunk), typed->rows, (Target){&cursor->scratch, false},
				 members + nmembers * stride);
		names[nmembers++] = (CsJson){member->key, member->record->key_nbytes, CS_TAG_STRING};
	}
	if (rest_chunk != CS_NO_CHUNK && !cs_assemble_omits(cursor, rest_chunk))
	{
		rest = cs_arena_alloc(&cursor->scratch, count * sizeof(Datum));
		cs_assemble_read(cs_assemble_child(cursor, rest_chunk), typed->rows, false,
						 &cursor->scratch, rest);
	}
	for (int i = 0; i < count; i++)
	{
		uint32 npairs = 0;

		for (int j = 0; j < nmembers; j++)
		{
			const CsJson *member = &members[j * stride + i];
			bool		  is_present = member->tag != CS_TAG_MISSING;

			keys[npairs] = names[j];
			items[npairs] = *member;
			npairs += is_present;
		}
		values[place_of(typed, i)] =
			rest == NULL || rest[i] == 0 ?
				build(cursor, keys, items, npairs, target.arena) :
				merge_rest(cursor, keys, items, npairs, read_rest(cursor, rest[i], CS_TAG_OBJECT),
						   target);
	}
}

static void
assemble_typed(CsCursor *cursor, CsTag tag, const Typed *typed, Target target, CsJson *values)
{
	if (tag == CS_TAG_STRING || tag == CS_TAG_NUMBER)
		assemble_scalars(cursor, tag, typed, target, values);
	else if (tag == CS_TAG_ARRAY)
		assemble_arrays(cursor, typed, target, values);
	else if (tag == CS_TAG_OBJECT)
		assemble_objects(cursor, typed, target, values);
	else
		for (int i = 0; i < typed->rows.count; i++)
			values[place_of(typed, i)] = (CsJson){no_bytes, 0, tag};
	if (cursor->scratch.nbytes > MAX_KEPT_SCRATCH_NBYTES)
		cs_arena_free(&cursor->scratch);
	else if (cursor->scratch.used != NULL)
		cs_arena_reset(&cursor->scratch);
}

static void
assemble(CsCursor *cursor, CsRows rows, Target target, CsJson *values)
{
	const CsSummary *summary = cs_tablet_summary(cursor->tablet, cursor->chunk->first_child);
	const CsVector	*tags;
	uint16			 places[CS_VECTOR_NROWS];
	uint16			 list[CS_VECTOR_NROWS];
	uint32			 seen = 0;

	if (summary->nnulls == 0 && summary->min == summary->max)
	{
		assemble_typed(cursor, summary->min, &(Typed){rows}, target, values);
		return;
	}
	tags = cs_cursor_read(cs_assemble_child(cursor, cursor->chunk->first_child), rows.vectorno,
						  rows.list, rows.count);
	for (int i = 0; i < rows.count; i++)
	{
		uint32 missing = tags->nulls != NULL && cs_mask_test(tags->nulls, i);
		uint32 tag = tags->values[i] | missing * CS_TAG_MISSING;

		values[i] = (CsJson){no_bytes, 0, tag};
		seen |= 1 << tag;
	}
	seen &= 1 << CS_TAG_STRING | 1 << CS_TAG_NUMBER | 1 << CS_TAG_ARRAY | 1 << CS_TAG_OBJECT;
	for (; seen != 0; seen &= seen - 1)
	{
		CsTag tag = __builtin_ctz(seen);
		int	  count = 0;

		for (int i = 0; i < rows.count; i++)
		{
			places[count] = i;
			list[count] = cs_rows_nth(rows, i);
			count += values[i].tag == tag;
		}
		assemble_typed(cursor, tag, &(Typed){{rows.vectorno, list, count}, places}, target, values);
	}
}

void
cs_assemble_json(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values)
{
	CsJson built[CS_VECTOR_NROWS];

	assemble(cursor, rows, (Target){&cursor->arena, false}, built);
	for (int i = 0; i < rows.count; i++)
	{
		values[i] = built[i].tag != CS_TAG_MISSING ? cs_json_to_datum(built[i], &cursor->arena) : 0;
		cs_assemble_check(cursor, (values[i] == 0) == (nulls != NULL && cs_mask_test(nulls, i)));
	}
}
