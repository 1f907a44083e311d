/*
 * verify_tree.c
 *		Check that a query would find in children and indexes what the values hold.
 *
 * Assembling a value reads each child only in the rows that need it.  A query
 * on a child reads all of its rows, so here they must all agree.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tablet/assemble.h"
#include "tablet/invert.h"
#include "tablet/json.h"
#include "tablet/verify.h"
#include "utils/memutils.h"

static CsMask
present_rows(CsCursor *cursor, uint32 vectorno)
{
	CsMask rows;

	cs_mask_fill(&rows, cs_cursor_vector_nrows(cursor, vectorno));
	cs_cursor_filter_nulls(cursor, vectorno, false, &rows);
	return rows;
}

/* A child has values in some rows: in all of them, or at least in no others. */
static void
check_presence(CsCursor *parent, CsCursor *child, uint32 vectorno, const CsMask *allowed,
			   bool in_all)
{
	CsMask present = child != NULL ? present_rows(child, vectorno) : (CsMask){{0}};
	bool   is_equal = memcmp(&present, allowed, sizeof(CsMask)) == 0;

	cs_mask_remove(&present, allowed);
	cs_verify_require(parent, in_all ? is_equal : cs_mask_is_empty(&present), "children");
}

/* Members and fields. */
static void
check_many(CsCursor *parent, CsBranch branch, uint32 vectorno, const CsMask *allowed)
{
	int end = parent->chunk->first_child + parent->chunk->nchildren;

	for (int chunk = cs_nested_child(parent->tablet, cs_cursor_chunkno(parent), branch);
		 chunk != CS_NO_CHUNK && chunk < end; chunk++)
		check_presence(parent, cs_assemble_child(parent, chunk), vectorno, allowed, false);
}

/* Queries trust LENGTHS without the arrays, and look in REST only for keys that are no members. */
static void
check_rest(CsCursor *path, uint32 vectorno, const CsMask *by_tag)
{
	CsCursor *rest = cs_assemble_branch(path, CS_BRANCH_REST);
	CsCursor *lengths = cs_assemble_branch(path, CS_BRANCH_LENGTHS);
	CsMask	  rows = rest != NULL ? present_rows(rest, vectorno) : (CsMask){{0}};

	cs_mask_foreach(i, &rows)
	{
		uint32	row = vectorno * CS_VECTOR_NROWS + i;
		bool	isnull;
		CsJson	value;
		CsJson *items;

		cs_verify_require(path,
						  cs_json_from_datum(cs_cursor_fetch(rest, row, &isnull), &value) &&
							  value.tag >= CS_TAG_ARRAY && cs_mask_test(&by_tag[value.tag], i),
						  "remainder");
		if (value.tag == CS_TAG_ARRAY)
		{
			cs_verify_require(path, cs_cursor_fetch(lengths, row, &isnull) == cs_json_count(value),
							  "remainder");
			continue;
		}
		items =
			MemoryContextAllocHuge(CurrentMemoryContext, cs_json_nitems(value) * sizeof(CsJson));
		cs_verify_require(path, cs_json_split(value, items), "remainder");
		for (uint32 j = 0; j < cs_json_count(value); j++)
			cs_verify_require(path,
							  cs_nested_member(path->tablet, cs_cursor_chunkno(path),
											   cs_json_slice(items[j])) == CS_NO_CHUNK,
							  "remainder");
		pfree(items);
	}
}

static void
check_path(CsCursor *path, uint32 vectorno, const CsMask *present)
{
	CsCursor	   *tags = cs_assemble_branch(path, CS_BRANCH_TAGS);
	const CsVector *vector = cs_cursor_read(tags, vectorno, NULL, 0);
	CsMask			by_tag[CS_TAG_MISSING] = {0};

	check_presence(path, tags, vectorno, present, true);
	cs_mask_foreach(row, present)
	{
		cs_verify_require(path, path->chunk->record->tags >> vector->values[row] & 1, "types");
		cs_mask_set(&by_tag[vector->values[row]], row);
	}
	check_presence(path, cs_assemble_branch(path, CS_BRANCH_STRINGS), vectorno,
				   &by_tag[CS_TAG_STRING], true);
	check_presence(path, cs_assemble_branch(path, CS_BRANCH_NUMBERS), vectorno,
				   &by_tag[CS_TAG_NUMBER], true);
	check_presence(path, cs_assemble_branch(path, CS_BRANCH_LENGTHS), vectorno,
				   &by_tag[CS_TAG_ARRAY], true);
	check_many(path, CS_BRANCH_MEMBER, vectorno, &by_tag[CS_TAG_OBJECT]);
	check_rest(path, vectorno, by_tag);
}

static void
check_children(CsCursor *cursor)
{
	CsNest	  nest = cursor->chunk->record->nest;
	CsCursor *headers = cs_assemble_branch(cursor, CS_BRANCH_HEADERS);

	for (uint32 vectorno = 0; vectorno < cs_ints_nblocks(cursor->nrows); vectorno++)
	{
		CsMask present = present_rows(cursor, vectorno);

		CHECK_FOR_INTERRUPTS();
		check_presence(cursor, headers, vectorno, &present, nest == CS_NEST_RECORD);
		check_many(cursor, CS_BRANCH_FIELD, vectorno, &present);
		if (nest == CS_NEST_JSON)
			check_path(cursor, vectorno, &present);
		else if (nest == CS_NEST_ARRAY)
			check_presence(cursor, cs_assemble_branch(cursor, CS_BRANCH_LENGTHS), vectorno,
						   &present, true);
	}
}

/* Every element belongs to a row.  Returns their rows of the tablet. */
static const uint32 *
find_owners(CsCursor *lengths, const uint32 *owners)
{
	uint32	nelements = lengths->chunk[1].record->nrows;
	uint32 *found = palloc(nelements * sizeof(uint32));
	uint32	next = 0;

	for (uint32 row = 0; row < lengths->nrows; row++)
	{
		const uint32 *starts =
			cs_cursor_starts(lengths, row / CS_VECTOR_NROWS) + row % CS_VECTOR_NROWS;

		cs_verify_require(lengths, starts[0] == next, "elements");
		while (next < starts[1])
			found[next++] = owners != NULL ? owners[row] : row;
	}
	cs_verify_require(lengths, next == nelements, "elements");
	return found;
}

static void
check_index(CsCursor *cursor, const uint32 *owners)
{
	CsValues	values = cs_values_create(cursor->chunk->summary.type, cursor->nrows);
	CsInversion inversion;
	CsArena		arena;

	values.owners = owners;
	cs_arena_init(&arena, CurrentMemoryContext);
	for (uint32 vectorno = 0; vectorno < cs_ints_nblocks(cursor->nrows); vectorno++)
	{
		CsRows rows = {vectorno, NULL, cs_cursor_vector_nrows(cursor, vectorno)};
		int64 *lanes = values.lanes + vectorno * CS_VECTOR_NROWS;

		CHECK_FOR_INTERRUPTS();
		cs_mask_fill(&values.nulls[vectorno], rows.count);
		cs_cursor_filter_nulls(cursor, vectorno, true, &values.nulls[vectorno]);
		if (cs_chunk_has_strings(cursor->chunk))
			cs_assemble_read(cursor, rows, true, &arena, (Datum *) lanes);
		else
			cs_cursor_decode_lanes(cursor, vectorno, NULL, 0, lanes);
	}
	inversion = cs_invert(&values);
	cs_verify_require(cursor,
					  cs_inverted_holds(cursor->tablet, cursor->context.source,
										cs_cursor_chunkno(cursor), &inversion),
					  "inverted index");
}

void
cs_verify_tree(CsTablet *tablet, CsSource *source, int chunk, const uint32 *owners)
{
	const CsChunk *parent = &tablet->chunks[chunk];
	MemoryContext  context;
	MemoryContext  caller;
	CsCursor	  *cursor;

	if (parent->nchildren == 0 && !cs_chunk_has(parent, CS_ROLE_BUCKETS))
		return;
	context = AllocSetContextCreate(CurrentMemoryContext, "columnstore verify tree",
									ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	cursor = cs_cursor_create(context);
	cs_cursor_open(cursor, tablet, source, chunk);
	if (cs_chunk_is_shredded(parent))
		check_children(cursor);
	else
		check_index(cursor, owners);
	for (int child = parent->first_child; child < parent->first_child + parent->nchildren; child++)
		cs_verify_tree(tablet, source, child,
					   tablet->chunks[child].record->branch == CS_BRANCH_ELEMENTS ?
						   find_owners(cs_assemble_child(cursor, child - 1), owners) :
						   owners);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
