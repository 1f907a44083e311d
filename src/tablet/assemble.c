/*
 * assemble.c
 *		Cursors on children, the elements of rows, and arrays and records built from them.
 */
#include "postgres.h"

#include "encoding/decimal.h"
#include "miscadmin.h"
#include "tablet/assemble.h"
#include "tablet/compound.h"

/* Fetches this close together are taken for a scan, which is served more and more rows ahead. */
#define MAX_FETCH_GAP_NROWS 8
#define MAX_AHEAD_NROWS 256
#define MAX_AHEAD_NBYTES (256 * 1024)

typedef struct CsChildCursor
{
	CsCursor *cursor;
	bool	  is_open;
	bool	  is_omitted;
} CsChildCursor;

static CsChildCursor *
find_child(CsCursor *cursor, int chunk)
{
	int nchildren = cursor->chunk->nchildren;

	if (unlikely(cursor->children_capacity < nchildren))
	{
		CsChildCursor *children =
			MemoryContextAllocZero(cursor->context.buffers, nchildren * sizeof(CsChildCursor));

		if (cursor->children != NULL)
		{
			memcpy(children, cursor->children, cursor->children_capacity * sizeof(CsChildCursor));
			pfree(cursor->children);
		}
		cursor->children = children;
		cursor->children_capacity = nchildren;
	}
	for (int i = 0; !cursor->has_children && i < nchildren; i++)
		cursor->children[i].is_open = cursor->children[i].is_omitted = false;
	cursor->has_children = true;
	return &cursor->children[chunk - cursor->chunk->first_child];
}

CsCursor *
cs_assemble_child(CsCursor *cursor, int chunk)
{
	CsChildCursor *child;

	if (chunk == CS_NO_CHUNK)
		return NULL;
	child = find_child(cursor, chunk);
	if (child->cursor == NULL)
		child->cursor = cs_cursor_create(cursor->context.buffers);
	if (!child->is_open)
		cs_cursor_open(child->cursor, cursor->tablet, cursor->context.source, chunk);
	child->is_open = true;
	return child->cursor;
}

CsCursor *
cs_assemble_branch(CsCursor *cursor, CsBranch branch)
{
	return cs_assemble_child(cursor,
							 cs_nested_child(cursor->tablet, cs_cursor_chunkno(cursor), branch));
}

bool
cs_assemble_omits(CsCursor *cursor, int chunk)
{
	return find_child(cursor, chunk)->is_omitted;
}

void
cs_cursor_narrow(CsCursor *cursor, bool (*wants)(void *argument, int parent, int child),
				 void	  *argument)
{
	const CsChunk *parent = cursor->chunk;

	Assert(parent->record->nest == CS_NEST_JSON);
	cursor->nahead = 0;
	for (int chunk = parent->first_child; chunk < parent->first_child + parent->nchildren; chunk++)
	{
		const CsChunkRecord *record = cursor->tablet->chunks[chunk].record;
		bool				 is_omitted =
			(record->branch == CS_BRANCH_MEMBER || record->branch == CS_BRANCH_REST) &&
			!wants(argument, cs_cursor_chunkno(cursor), chunk);

		find_child(cursor, chunk)->is_omitted = is_omitted;
		if (!is_omitted && record->nest == CS_NEST_JSON)
			cs_cursor_narrow(cs_assemble_child(cursor, chunk), wants, argument);
	}
}

void
cs_elements_begin(CsElementWalk *walk, CsCursor *lengths, CsRows owners)
{
	walk->starts = cs_cursor_starts(lengths, owners.vectorno);
	walk->owners = owners;
	walk->nelements = 0;
	walk->owner = 0;
	walk->next = 0;
	for (int i = 0; i < owners.count; i++)
		walk->nelements += cs_elements_count(walk, i);
}

bool
cs_elements_next(CsElementWalk *walk, CsRows *elements)
{
	uint32 limit = PG_UINT32_MAX; /* the end of the vector of the first element */
	int	   count = 0;

	CHECK_FOR_INTERRUPTS();
	for (; walk->owner < walk->owners.count; walk->owner++)
	{
		int	   row = cs_rows_nth(walk->owners, walk->owner);
		uint32 next = Max(walk->next, walk->starts[row]);
		uint32 end = walk->starts[row + 1];

		if (count == 0)
			limit = TYPEALIGN(CS_VECTOR_NROWS, next + 1);
		for (; next < Min(end, limit); next++)
			walk->list[count++] = next % CS_VECTOR_NROWS;
		walk->next = next;
		if (next < end)
			break;
	}
	*elements = (CsRows){limit / CS_VECTOR_NROWS - 1, walk->list, count};
	return count > 0;
}

const CsMask *
cs_assemble_read(CsCursor *cursor, CsRows rows, bool must_keep, CsArena *arena, Datum *values)
{
	const CsVector *vector = cs_cursor_read(cursor, rows.vectorno, rows.list, rows.count);
	const CsMask   *nulls = vector->nulls;
	CsType			type = cursor->chunk->summary.type;
	CsMask			present;

	cs_mask_fill(&present, rows.count);
	cs_mask_remove(&present, nulls);
	if (vector->form == CS_FORM_DECIMAL)
	{
		memset(values, 0, rows.count * sizeof(Datum));
		cs_mask_foreach(i, &present)
			values[i] = cs_decimal_to_numeric(
				(int64) vector->values[i], vector->scale,
				vector->dscales != NULL ? vector->dscales[i] : vector->scale, arena);
		return nulls;
	}
	if (vector->form == CS_FORM_DATUM)
		memcpy(values, vector->values, rows.count * sizeof(Datum));
	else if (nulls == NULL)
		vector->dict->fetch(vector->dict, vector->codes, rows.count, values);
	else
	{
		uint32 codes[CS_VECTOR_NROWS];
		Datum  entries[CS_VECTOR_NROWS];
		int	   count = 0;

		cs_mask_foreach(i, &present)
			codes[count++] = vector->codes[i];
		vector->dict->fetch(vector->dict, codes, count, entries);
		count = 0;
		cs_mask_foreach(i, &present)
			values[i] = entries[count++];
	}
	if (nulls != NULL)
		cs_mask_foreach(i, nulls)
			values[i] = (Datum) 0;

	/* A small dictionary lasts as long as its tablet. */
	if (must_keep && !cs_kind_is_by_value(type.kind) && cursor->chunk->entries == NULL)
		cs_mask_foreach(i, &present)
			values[i] = cs_datum_of(type, cs_slice_of(type, values[i]), arena);
	return nulls;
}

static void
spread_nulls(const CsMask *nulls, int count, bool *isnull)
{
	memset(isnull, 0, count * sizeof(bool));
	if (nulls != NULL)
		cs_mask_foreach(i, nulls)
			isnull[i] = true;
}

static CsSlice
header_of(Datum header)
{
	return header != 0 ? cs_slice_of(CS_TEXT_TYPE, header) : (CsSlice){0};
}

static void
assemble_arrays(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values)
{
	CsCursor	 *headers = cs_assemble_branch(cursor, CS_BRANCH_HEADERS);
	CsCursor	 *elements = cs_assemble_branch(cursor, CS_BRANCH_ELEMENTS);
	CsArena		 *scratch = &cursor->scratch;
	CsCompound	  parts;
	CsElementWalk walk;
	CsRows		  some;

	cs_elements_begin(&walk, cs_assemble_branch(cursor, CS_BRANCH_LENGTHS), rows);
	parts.items = cs_arena_alloc(scratch, (walk.nelements + 1) * sizeof(Datum));
	parts.isnull = cs_arena_alloc(scratch, (walk.nelements + 1) * sizeof(bool));
	for (uint32 done = 0; cs_elements_next(&walk, &some); done += some.count)
		spread_nulls(cs_assemble_read(elements, some, done + some.count < walk.nelements, scratch,
									  parts.items + done),
					 some.count, parts.isnull + done);
	memset(values, 0, rows.count * sizeof(Datum));
	if (headers != NULL)
		cs_assemble_read(headers, rows, false, scratch, values);
	for (int i = 0; i < rows.count; i++)
	{
		parts.header = header_of(values[i]);
		parts.count = cs_elements_count(&walk, i);
		values[i] = (Datum) 0;
		if (nulls == NULL || !cs_mask_test(nulls, i))
		{
			values[i] =
				cs_compound_build_array(&parts, elements->chunk->summary.type,
										cursor->chunk->record->element_typid, &cursor->arena);
			cs_assemble_check(cursor, values[i] != 0);
		}
		parts.items += parts.count;
		parts.isnull += parts.count;
	}
}

static void
assemble_records(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values)
{
	int			   nfields = cursor->chunk->nchildren - 1;
	CsArena		  *scratch = &cursor->scratch;
	CsNestedType  *types = cs_arena_alloc(scratch, nfields * sizeof(CsNestedType));
	const CsMask **field_nulls = cs_arena_alloc(scratch, nfields * sizeof(CsMask *));
	Datum		  *fields = cs_arena_alloc(scratch, nfields * sizeof(Datum) * rows.count);
	CsCompound	   parts = {.count = nfields,
							.items = cs_arena_alloc(scratch, nfields * sizeof(Datum)),
							.isnull = cs_arena_alloc(scratch, nfields * sizeof(bool))};

	for (int j = 0; j < nfields; j++)
	{
		CsCursor *field = cs_assemble_child(cursor, cursor->chunk->first_child + 1 + j);

		types[j] = (CsNestedType){field->chunk->summary.type,
								  (field->chunk->record->flags & CS_CHUNK_IS_PACKABLE) != 0};
		field_nulls[j] =
			cs_assemble_read(field, rows, false, scratch, fields + (Size) j * rows.count);
	}
	cs_assemble_read(cs_assemble_branch(cursor, CS_BRANCH_HEADERS), rows, false, scratch, values);
	for (int i = 0; i < rows.count; i++)
	{
		parts.header = header_of(values[i]);
		values[i] = (Datum) 0;
		if (nulls != NULL && cs_mask_test(nulls, i))
			continue;
		for (int j = 0; j < nfields; j++)
		{
			parts.items[j] = fields[(Size) j * rows.count + i];
			parts.isnull[j] = field_nulls[j] != NULL && cs_mask_test(field_nulls[j], i);
		}
		cs_assemble_check(cursor, parts.header.nbytes > 0);
		values[i] = cs_compound_build_record(&parts, types, &cursor->arena);
		cs_assemble_check(cursor, values[i] != 0);
	}
}

void
cs_assemble(CsCursor *cursor, CsRows rows, const CsMask *nulls, Datum *values)
{
	CsNest nest = cursor->chunk->record->nest;

	if (rows.count == 0)
		return;
	CHECK_FOR_INTERRUPTS();
	cs_arena_reset(&cursor->scratch);
	if (nest == CS_NEST_JSON)
		cs_assemble_json(cursor, rows, nulls, values);
	else if (nest == CS_NEST_ARRAY)
		assemble_arrays(cursor, rows, nulls, values);
	else
		assemble_records(cursor, rows, nulls, values);
	cs_arena_reset(&cursor->scratch);
}

Datum
cs_assemble_row(CsCursor *cursor, uint32 row)
{
	const CsSummary *summary = &cursor->chunk->summary;
	uint32			 distance = row - cursor->first_ahead;
	uint32			 count = 1;
	uint16			 list[MAX_AHEAD_NROWS];

	if (distance < cursor->nahead)
		return cursor->vector.values[distance];
	if (cursor->nahead > 0 && distance - cursor->nahead < MAX_FETCH_GAP_NROWS)
	{
		uint64 mean_nbytes = summary->raw_nbytes / Max(cursor->nrows - summary->nnulls, 1);

		count = Min(cursor->next_nahead, MAX_AHEAD_NBYTES / Min(mean_nbytes + 1, MAX_AHEAD_NBYTES));
	}
	cursor->next_nahead = Min(2 * count, MAX_AHEAD_NROWS);
	count =
		Min(count, cs_cursor_vector_nrows(cursor, row / CS_VECTOR_NROWS) - row % CS_VECTOR_NROWS);
	for (uint32 i = 0; i < count; i++)
		list[i] = row % CS_VECTOR_NROWS + i;
	cs_cursor_read(cursor, row / CS_VECTOR_NROWS, list, count);
	cursor->first_ahead = row;
	cursor->nahead = count;
	return cursor->vector.values[0];
}
