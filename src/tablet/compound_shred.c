/*
 * compound_shred.c
 *		Write arrays as lengths and elements, and records as fields.
 *
 * Each value is split and at once built again.  One that does not come back
 * the same, such as a record with a compressed field, leaves its chunk whole.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tablet/compound.h"
#include "tablet/tree.h"

typedef struct Splitter
{
	CsValues headers;
	bool	 has_headers;
	CsArena	 kept;
	CsArena	 rebuilt;
} Splitter;

static void
start_splitter(Splitter *splitter, const CsValues *values)
{
	*splitter = (Splitter){.headers = cs_values_below(values, CS_TEXT_TYPE)};
	cs_arena_init(&splitter->kept, CurrentMemoryContext);
	cs_arena_init(&splitter->rebuilt, CurrentMemoryContext);
}

static void
set_value(CsValues *values, uint32 row, Datum value, bool isnull)
{
	values->lanes[row] = isnull ? 0 : (int64) value;
	if (isnull)
		cs_values_set_null(values, row);
}

static void
keep_header(Splitter *splitter, uint32 row, CsSlice header)
{
	set_value(&splitter->headers, row,
			  header.nbytes > 0 ? cs_datum_of(CS_TEXT_TYPE, header, &splitter->kept) : 0,
			  header.nbytes == 0);
	splitter->has_headers |= header.nbytes > 0;
}

static bool
came_back(Splitter *splitter, Datum value, Datum rebuilt)
{
	bool is_same = rebuilt != 0 && cs_slice_equal(cs_slice_of(CS_TEXT_TYPE, value),
												  cs_slice_of(CS_TEXT_TYPE, rebuilt));

	cs_arena_reset(&splitter->rebuilt);
	CHECK_FOR_INTERRUPTS();
	return is_same;
}

/* Items that are shredded in turn must be aligned, and have full headers. */
static void
write_items(Splitter *splitter, CsTree *tree, int chunk, const CsNestedType *type, CsValues *items)
{
	items->nesting = type->nesting;
	for (uint32 row = 0; type->nesting != NULL && row < items->nrows; row++)
		if (!cs_values_is_null(items, row) && VARATT_IS_1B(DatumGetPointer(items->lanes[row])))
			items->lanes[row] = (int64) cs_datum_of(
				CS_TEXT_TYPE, cs_slice_of(CS_TEXT_TYPE, items->lanes[row]), &splitter->kept);
	cs_tree_write(tree, chunk, items);
}

/* Returns the number of elements, or zero if they cannot be shredded. */
static uint32
measure_arrays(const CsValues *arrays, CsValues *lengths, Oid *typid)
{
	int64 total = 0;

	for (uint32 row = 0; row < arrays->nrows; row++)
	{
		bool  isnull = cs_values_is_null(arrays, row);
		int64 count = isnull ? 0 : cs_compound_count_elements(arrays->lanes[row]);

		if (count < 0)
			return 0;
		if (!isnull)
			*typid = cs_compound_element_type(arrays->lanes[row]);
		set_value(lengths, row, count, isnull);
		total += count;
	}
	return total <= CS_MAX_NELEMENTS ? total : 0;
}

bool
cs_shred_arrays(CsTree *tree, int chunk, const CsValues *values)
{
	const CsNestedType *element = &values->nesting->items[0];
	CsValues			lengths = cs_values_below(values, CS_INT4_TYPE);
	Oid					typid = InvalidOid;
	uint32				nelements = measure_arrays(values, &lengths, &typid);
	CsValues			elements;
	CsCompound			parts;
	Splitter			splitter;
	int					first_child;

	if (nelements == 0 || cs_tree_room(tree) == 0)
		return false;
	start_splitter(&splitter, values);
	elements = cs_values_of_elements(&lengths, element->type, nelements);
	parts = (CsCompound){.items = (Datum *) elements.lanes, .isnull = palloc(nelements)};
	for (uint32 row = 0, first = 0; row < values->nrows; row++)
	{
		parts.header = (CsSlice){0};
		parts.items = (Datum *) elements.lanes + first;
		parts.count = lengths.lanes[row];
		if (!cs_values_is_null(values, row) &&
			!(cs_compound_split_array(values->lanes[row], element->type, typid, &parts) &&
			  came_back(&splitter, values->lanes[row],
						cs_compound_build_array(&parts, element->type, typid, &splitter.rebuilt))))
			return false;
		keep_header(&splitter, row, parts.header);
		for (uint32 i = 0; i < parts.count; i++, first++)
			if (parts.isnull[i])
				cs_values_set_null(&elements, first);
	}
	cs_arena_free(&splitter.rebuilt);

	cs_tree_write_nest(tree, chunk, values, CS_NEST_ARRAY);
	tree->records[chunk].element_typid = typid;
	first_child = cs_tree_add(tree, chunk, CS_BRANCH_LENGTHS);
	cs_tree_add(tree, chunk, CS_BRANCH_ELEMENTS);
	if (splitter.has_headers)
		cs_tree_write(tree, cs_tree_add(tree, chunk, CS_BRANCH_HEADERS), &splitter.headers);
	cs_tree_write_lengths(tree, first_child, &lengths);
	write_items(&splitter, tree, first_child + 1, element, &elements);
	return true;
}

bool
cs_shred_records(CsTree *tree, int chunk, const CsValues *values, uint64 nbytes)
{
	const CsNestedType *types = values->nesting->items;
	int					nfields = values->nesting->nitems;
	CsValues		   *fields = palloc(nfields * sizeof(CsValues));
	CsCompound			parts = {.count = nfields,
								 .items = palloc0(nfields * sizeof(Datum)),
								 .isnull = palloc0(nfields * sizeof(bool))};
	Splitter			splitter;
	int					first_child;

	/* Nulls take a bit in a record, but a lane here. */
	if (nfields >= cs_tree_room(tree) || (uint64) nfields * values->nrows > nbytes)
		return false;
	start_splitter(&splitter, values);
	for (int i = 0; i < nfields; i++)
		fields[i] = cs_values_below(values, types[i].type);
	for (uint32 row = 0; row < values->nrows; row++)
	{
		bool isnull = cs_values_is_null(values, row);

		parts.header = (CsSlice){0};
		if (!isnull && !(cs_compound_split_record(values->lanes[row], types, &parts) &&
						 came_back(&splitter, values->lanes[row],
								   cs_compound_build_record(&parts, types, &splitter.rebuilt))))
			return false;
		keep_header(&splitter, row, parts.header);
		for (int i = 0; i < nfields; i++)
			set_value(&fields[i], row, parts.items[i], isnull || parts.isnull[i]);
	}
	cs_arena_free(&splitter.rebuilt);

	cs_tree_write_nest(tree, chunk, values, CS_NEST_RECORD);
	first_child = cs_tree_add(tree, chunk, CS_BRANCH_HEADERS);
	for (int i = 0; i < nfields; i++)
	{
		int field = cs_tree_add(tree, chunk, CS_BRANCH_FIELD);

		tree->records[field].flags = types[i].is_packable ? CS_CHUNK_IS_PACKABLE : 0;
	}
	cs_tree_write(tree, first_child, &splitter.headers);
	for (int i = 0; i < nfields; i++)
		write_items(&splitter, tree, first_child + 1 + i, &types[i], &fields[i]);
	return true;
}
