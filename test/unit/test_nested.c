/*
 * test_nested.c
 *		Every chunk of a tree holds what its path holds in the values that were written.
 */
#include "postgres.h"

#include "unit.h"
#include "utils/jsonb.h"

static const CsNesting json_nesting = {CS_NEST_JSON};

static void
expect_chunk(Stored *stored, int chunk, const Sample *sample)
{
	bool has_values = memchr(sample->nulls, false, sample->nrows) != NULL;

	expect(chunk != CS_NO_CHUNK || !has_values);
	if (chunk != CS_NO_CHUNK)
		expect_sample(cs_cursor_create(CurrentMemoryContext), stored, chunk, sample);
}

static void
expect_branch(Stored *stored, int path, const Document **values, uint32 nrows, CsBranch branch)
{
	CsTag  tag = branch == CS_BRANCH_STRINGS ? CS_TAG_STRING :
				 branch == CS_BRANCH_NUMBERS ? CS_TAG_NUMBER :
											   CS_TAG_ARRAY;
	Sample sample = make_sample(tag == CS_TAG_STRING ? text_type :
								tag == CS_TAG_NUMBER ? numeric_type :
													   CS_INT4_TYPE,
								nrows);

	for (uint32 row = 0; row < nrows; row++)
	{
		const Document *value = values[row];

		sample.nulls[row] = value == NULL || (branch != CS_BRANCH_TAGS && value->tag != tag);
		if (!sample.nulls[row])
			sample.values[row] = branch == CS_BRANCH_TAGS	 ? value->tag :
								 branch == CS_BRANCH_LENGTHS ? value->count :
															   value->scalar;
	}
	expect_chunk(stored, cs_nested_child(stored->tablet, path, branch), &sample);
}

static const Document *
find_member(const Document *value, CsSlice key)
{
	for (int i = 0; value != NULL && value->tag == CS_TAG_OBJECT && i < value->count; i++)
		if (cs_slice_equal(key, (CsSlice){value->keys[i], strlen(value->keys[i])}))
			return &value->items[i];
	return NULL;
}

/* Returns the number of paths.  Looks closely at the root, and at some of the others. */
static int
expect_path(Stored *stored, int path, const Document **values, uint32 nrows)
{
	CsKinship kinship = cs_nested_kinship(stored->tablet, path);
	int		  npaths = 1;

	expect(cs_nested_kind(stored->tablet, path) == CS_NEST_JSON);
	if (path == 0 || random_below(4) == 0)
	{
		Sample sample = sample_of_documents(values, nrows);

		expect_chunk(stored, path, &sample);
		for (CsBranch branch = CS_BRANCH_TAGS; branch <= CS_BRANCH_LENGTHS; branch++)
			expect_branch(stored, path, values, nrows, branch);
	}
	for (int chunk = kinship.first_child; chunk < kinship.first_child + kinship.nchildren; chunk++)
	{
		CsKinship		 child = cs_nested_kinship(stored->tablet, chunk);
		const Document **below =
			palloc(cs_nested_nrows(stored->tablet, chunk) * sizeof(Document *));
		uint32 count = 0;

		for (uint32 row = 0; row < nrows; row++)
			if (child.branch == CS_BRANCH_MEMBER)
				below[count++] = find_member(values[row], child.key);
			else if (child.branch == CS_BRANCH_ELEMENTS && values[row] != NULL &&
					 values[row]->tag == CS_TAG_ARRAY)
				for (int i = 0; i < values[row]->count; i++)
					below[count++] = &values[row]->items[i];
		expect(child.branch != CS_BRANCH_MEMBER ||
			   cs_nested_member(stored->tablet, path, child.key) == chunk);
		npaths += count > 0 ? expect_path(stored, chunk, below, count) : 0;
	}
	return npaths;
}

static void
check_documents(void *argument)
{
	uint32			 nrows = 1 + random_below(random_below(3) ? 200 : 1500);
	const Document **documents = random_documents(nrows);
	Sample			 sample = sample_of_documents(documents, nrows);
	Stored			*stored = store_sample(&sample, nested_options(&json_nesting, random_below(2)));

	*(int *) argument += expect_path(stored, 0, documents, nrows);
	cs_tablet_verify(stored->tablet, &stored->source);
}

static void
documents(void *unused)
{
	int npaths = 0;

	for (int round = 0; round < 20 * nrounds; round++)
		check_documents(&npaths);
	expect(npaths > 40 * nrounds);
}

static void
arrays(void *unused)
{
	for (int round = 0; round < NTYPES * nrounds; round++)
	{
		Sample	elements = random_sample(all_types[round % NTYPES].type);
		uint32 *owners;
		Sample	sample = random_arrays(&elements, &owners);
		Stored *stored =
			store_sample(&sample, nested_options(make_nesting(CS_NEST_ARRAY, &elements, 1), false));

		expect(cs_nested_kind(stored->tablet, 0) == CS_NEST_ARRAY);
		expect_chunk(stored, 0, &sample);
		expect_chunk(stored, cs_nested_child(stored->tablet, 0, CS_BRANCH_ELEMENTS), &elements);
		cs_tablet_verify(stored->tablet, &stored->source);
	}
}

/* The first field is an array of documents, with either header. */
static void
records(void *unused)
{
	for (int round = 0; round < 10 * nrounds; round++)
	{
		Sample	   inner = sample_of_documents(random_documents(300), 300);
		uint32	  *owners;
		Sample	   fields[6] = {random_arrays(&inner, &owners)};
		CsNesting *array = make_nesting(CS_NEST_ARRAY, &inner, 1);
		CsNesting *record;
		Sample	   sample;
		Stored	  *stored;

		for (int i = 1; i < lengthof(fields); i++)
			fields[i] = random_sample(all_types[random_below(NTYPES)].type);
		sample = sample_of_records(fields, lengthof(fields));
		record = make_nesting(CS_NEST_RECORD, fields, lengthof(fields));
		array->items[0].nesting = &json_nesting;
		record->items[0].nesting = array;
		stored = store_sample(&sample, nested_options(record, random_below(2)));
		expect_chunk(stored, 0, &sample);
		for (int i = 0; i < lengthof(fields); i++)
			expect_chunk(stored, cs_nested_field(stored->tablet, 0, i), &fields[i]);
		expect(cs_nested_kind(stored->tablet, cs_nested_field(stored->tablet, 0, 0)) ==
			   CS_NEST_ARRAY);
		expect(cs_nested_field(stored->tablet, 0, lengthof(fields)) == CS_NO_CHUNK);
		cs_tablet_verify(stored->tablet, &stored->source);
	}
}

/* Whether it is shredded or not, no value comes back changed. */
static void
odd_bytes(void *unused)
{
	int nwhole = 0;

	for (int round = 0; round < 150 * nrounds; round++)
	{
		CsNest	nest = 1 + round % 3;
		Sample	items[2] = {make_sample(text_type, 8), make_sample(all_types[1].type, 8)};
		uint32 *owners;
		Sample	sample;
		char   *victim;
		Stored *stored;

		for (int row = 0; row < 8; row++)
			items[0].values[row] = make_bytes("abcdefgh", row);
		sample = nest == CS_NEST_JSON  ? sample_of_documents(random_documents(8), 8) :
				 nest == CS_NEST_ARRAY ? random_arrays(items, &owners) :
										 sample_of_records(items, 2);
		victim = DatumGetPointer(sample.values[0]);
		((uint8 *) VARDATA(victim))[random_below(VARSIZE(victim) - VARHDRSZ)] ^= 1
																				 << random_below(8);
		stored = store_sample(
			&sample, (CsChunkOptions){.encodings = {CS_ENCODING_SHREDDED, CS_ENCODING_DECIMAL},
									  .nesting = make_nesting(nest, items, nest - 1)});
		expect_chunk(stored, 0, &sample);
		nwhole += cs_nested_kind(stored->tablet, 0) == CS_NEST_NONE;
	}
	expect(nwhole > 20 * nrounds);
}

static Document
make_object(int count, int first_key, Document value)
{
	Document *items = palloc(count * sizeof(Document));
	Document  object = {CS_TAG_OBJECT, 0, count, items, palloc(count * sizeof(char *))};

	for (int i = 0; i < count; i++)
	{
		items[i] = value;
		object.keys[i] = psprintf("%07d", first_key + i);
	}
	return object;
}

/* Store 64 objects with keys from first_key * row on, and count their paths. */
static int
count_paths(int nkeys, int first_key, Document value)
{
	Document		objects[64];
	const Document *documents[lengthof(objects)];
	Sample			sample;

	for (int row = 0; row < lengthof(objects); row++)
	{
		objects[row] =
			first_key == 0 && row > 0 ? objects[0] : make_object(nkeys, first_key * row, value);
		documents[row] = &objects[row];
	}
	sample = sample_of_documents(documents, lengthof(objects));
	return expect_path(store_sample(&sample, nested_options(&json_nesting, false)), 0, documents,
					   lengthof(objects));
}

static void
limits(void *unused)
{
	Document deep = {CS_TAG_TRUE};

	expect(count_paths(CS_MAX_NPATHS + 20, 0, deep) == 1 + CS_MAX_NPATHS);
	expect(count_paths(10, 10, deep) == 1);
	for (int i = 0; i < 2 * CS_MAX_NEST_DEPTH; i++)
		deep = make_object(1, 0, deep);
	expect(count_paths(1, 0, deep) == 1 + CS_MAX_NEST_DEPTH);
}

/* Row 1 escapes the sample, and its many scalars would each cost a lane in every path. */
static void
unsampled_elements(void *unused)
{
	Document		 wide = make_object(100, 0, (Document){CS_TAG_NULL});
	Document		 usual = {CS_TAG_ARRAY, 0, 1, &wide};
	Document		 empty = {CS_TAG_ARRAY};
	Document		 huge = {CS_TAG_ARRAY, 0, 50000, palloc0(50000 * sizeof(Document))};
	const Document **documents = palloc(2000 * sizeof(Document *));
	Sample			 sample;
	Stored			*stored;

	for (int row = 0; row < 2000; row++)
		documents[row] = row == 1 ? &huge : row < 40 ? &usual : &empty;
	sample = sample_of_documents(documents, 2000);
	stored = store_sample(&sample, (CsChunkOptions){.nesting = &json_nesting});
	expect(expect_path(stored, 0, documents, 2000) == 1);
	sample.nulls[1] = true;
	stored = store_sample(&sample, (CsChunkOptions){.nesting = &json_nesting});
	expect(cs_nested_child(stored->tablet, 0, CS_BRANCH_ELEMENTS) != CS_NO_CHUNK);
}

static bool
is_first_member(void *tablet, int parent, int child)
{
	return child == cs_nested_child(tablet, parent, CS_BRANCH_MEMBER);
}

static void
little_is_read(void *unused)
{
	const uint32 nrows = 40 * CS_VECTOR_NROWS;
	Document	 items[2] = {{CS_TAG_NUMBER}, {CS_TAG_NUMBER}};
	Document	 object = {CS_TAG_OBJECT, 0, 2, items, (const char *[]){"a", "b"}};
	Sample		 sample = make_sample(text_type, nrows);
	Stored		*stored;
	CsCursor	*cursor;
	bool		 isnull;

	for (uint32 row = 0; row < nrows; row++)
	{
		items[0].scalar = make_numeric(random_below(16), 0);
		items[1].scalar = make_numeric(random_bits() >> 8, 0);
		sample.values[row] = make_jsonb(&object);
	}
	stored = store_sample(&sample, (CsChunkOptions){.nesting = &json_nesting});
	cursor = open_cursor(stored, 0);
	stored->nread = 0;
	expect(same_bits(text_type, cs_cursor_fetch(cursor, 7777, &isnull), sample.values[7777]));
	expect(stored->nread < stored->source.nbytes / 30);

	cs_cursor_narrow(cursor, is_first_member, stored->tablet);
	for (uint32 row = 0; row < nrows; row++)
		expect(JB_ROOT_COUNT(DatumGetPointer(cs_cursor_fetch(cursor, row, &isnull))) == 1);
	expect(stored->nread < stored->source.nbytes / 8);
	object.count = 1;
	expect(same_bits(text_type, cs_cursor_fetch(cursor, nrows - 1, &isnull), make_jsonb(&object)));
}

void
test_nested(void)
{
	run_test("documents and their paths come back", documents, NULL);
	run_test("arrays and their elements come back", arrays, NULL);
	run_test("records and their fields come back", records, NULL);
	run_test("bytes that PostgreSQL would not write come back", odd_bytes, NULL);
	run_test("paths and depth are limited, and ids are no paths", limits, NULL);
	run_test("elements that the sample missed stay whole", unsampled_elements, NULL);
	run_test("one row or one path is read without the others", little_is_read, NULL);
}
