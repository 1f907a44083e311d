/*
 * test_inverted.c
 *		An index finds exactly the rows that have a value which passes.
 */
#include "postgres.h"

#include "tablet/inverted.h"
#include "tablet/postings.h"
#include "unit.h"

static void
expect_rows(CsRowSet *set, const bool *expected, uint32 nrows)
{
	uint32 count = 0;
	uint32 next = CS_NO_VECTOR;

	for (int vectorno = (nrows - 1) / CS_VECTOR_NROWS; vectorno >= 0; vectorno--)
	{
		CsMask rows;

		cs_rowset_mask(set, vectorno, &rows);
		for (uint32 i = 0, row = vectorno * CS_VECTOR_NROWS; i < CS_VECTOR_NROWS; i++, row++)
			expect(cs_mask_test(&rows, i) == (row < nrows && expected[row]));
		count += cs_mask_count(&rows);
		next = cs_mask_is_empty(&rows) ? next : vectorno;
		expect(cs_rowset_next_vector(set, vectorno) == next);
	}
	expect(cs_rowset_count(set) == count);

	/* And as a scan goes, which passes some vectors over. */
	for (next = cs_rowset_next_vector(set, 0); next != CS_NO_VECTOR;
		 next = cs_rowset_next_vector(set, next + 1))
	{
		CsMask rows;
		int	   nexpected = 0;

		for (uint32 row = next * CS_VECTOR_NROWS; row < Min(nrows, (next + 1) * CS_VECTOR_NROWS);
			 row++)
			nexpected += expected[row];
		count -= nexpected;
		if (random_below(3) == 0)
			continue;
		cs_rowset_mask(set, next, &rows);
		expect(nexpected > 0 && cs_mask_count(&rows) == nexpected);
	}
	expect(count == 0);
}

/* Search for two values, or from one to the other.  Tells whether the index answered. */
static bool
check_search(CsSearcher *searcher, Stored *stored, int chunk, const Sample *sample,
			 const uint32 *owners, const Datum *constants)
{
	CsType		 type = sample->type;
	uint32		 nrows = cs_tablet_nrows(stored->tablet);
	bool		*expected = palloc0(nrows);
	bool		 is_range = random_below(3) == 0;
	CsRowSet	*found = cs_rowset_create(CurrentMemoryContext);
	CsPredicate *predicate = is_range ? cs_predicate_range(type, &(CsBound){constants[0], true},
														   &(CsBound){constants[1], false}) :
										cs_predicate_set(type, constants, 2, false);

	if (!cs_inverted_answers(stored->tablet, chunk, predicate))
	{
		expect(cs_tablet_summary(stored->tablet, chunk)->nnulls == sample->nrows ||
			   (type.kind == CS_KIND_NUMERIC &&
				cs_tablet_summary(stored->tablet, chunk)->form != CS_FORM_DECIMAL));
		return false;
	}
	for (uint32 row = 0; row < sample->nrows; row++)
		if (!sample->nulls[row])
		{
			int first = compare_values(type, as_constant(type, sample->values[row]), constants[0]);
			int second = compare_values(type, as_constant(type, sample->values[row]), constants[1]);

			expected[owners != NULL ? owners[row] : row] |=
				is_range ? first >= 0 && second < 0 : first == 0 || second == 0;
		}
	cs_inverted_search(searcher, stored->tablet, &stored->source, chunk, predicate, found);
	expect_rows(found, expected, nrows);
	return true;
}

static void
searches(void *in_arrays)
{
	CsSearcher *searcher = cs_searcher_create(CurrentMemoryContext);
	int			nanswered = 0;

	for (int round = 0; round < 2 * NTYPES * nrounds; round++)
	{
		Sample	sample = random_sample(all_types[round % NTYPES].type);
		Sample	other = random_sample(sample.type);
		uint32 *owners = NULL;
		Sample	column = in_arrays ? random_arrays(&sample, &owners) : sample;
		Stored *stored = store_sample(
			&column,
			nested_options(in_arrays ? make_nesting(CS_NEST_ARRAY, &sample, 1) : NULL, true));
		int chunk = in_arrays ? cs_nested_child(stored->tablet, 0, CS_BRANCH_ELEMENTS) : 0;

		for (int i = 0; i < 8; i++)
		{
			const Sample *from = i % 2 ? &sample : &other;
			uint32		  a = random_below(sample.nrows);
			uint32		  b = random_below(from->nrows);

			if (!sample.nulls[a] && !from->nulls[b])
				nanswered += check_search(searcher, stored, chunk, &sample, owners,
										  (Datum[]){as_constant(sample.type, sample.values[a]),
													as_constant(sample.type, from->values[b])});
		}
		expect(!cs_inverted_answers(stored->tablet, chunk, cs_predicate_null(true)));
		cs_tablet_verify(stored->tablet, &stored->source);
	}
	expect(nanswered > 30 * nrounds);
}

/* Many buckets have the same head, and keys differ in length, also by bytes of zero. */
static void
similar_keys(void *unused)
{
	Sample		sample = make_sample(text_type, 20000);
	CsSearcher *searcher = cs_searcher_create(CurrentMemoryContext);
	Stored	   *stored;

	for (uint32 row = 0; row < sample.nrows; row++)
	{
		char key[400] = "shared";
		int	 nbytes = 6 + random_below(2) * (random_below(4) ? 20 : 300);

		for (int n = random_below(9); n > 0; n--)
			key[nbytes++] = (char) (random_below(3) * 100);
		sample.values[row] = make_bytes(key, nbytes);
	}
	stored = store_sample(&sample, nested_options(NULL, true));
	for (int i = 0; i < 30 * nrounds; i++)
	{
		Datum outside = make_bytes(i % 2 ? "sharez" : "shared", random_below(7));
		Datum constants[] = {sample.values[random_below(sample.nrows)],
							 sample.values[random_below(sample.nrows)]};

		if (i % 3 == 0)
			constants[random_below(2)] = outside;
		expect(check_search(searcher, stored, 0, &sample, NULL, constants));
	}
	cs_tablet_verify(stored->tablet, &stored->source);

	stored->nread = 0;
	cs_inverted_search(
		searcher, stored->tablet, &stored->source, 0,
		cs_predicate_set(text_type, (Datum[]){make_bytes("sharedd\0d\0d\0", 12)}, 1, false),
		cs_rowset_create(CurrentMemoryContext));
	expect(stored->nread > 0 && stored->nread < 4096);
}

/* A rare path gets a chunk when it is named, and only what lies below it an index. */
static void
named_paths(void *unused)
{
	const uint32 nrows = 3000;
	Document	 items[2] = {{CS_TAG_NUMBER}, {CS_TAG_NUMBER}};
	Document	 object = {CS_TAG_OBJECT, 0, 2, items, (const char *[]){"a", "b"}};
	Document	 array = {CS_TAG_ARRAY, 0, 1, &object};
	Sample		 sample = make_sample(text_type, nrows);
	Datum		 seven = make_numeric(700, 2);
	CsPredicate *predicate = cs_predicate_set(numeric_type, &seven, 1, false);
	CsRowSet	*found = cs_rowset_create(CurrentMemoryContext);
	bool		*expected = palloc0(nrows);
	Stored		*stored;
	int			 numbers[2];

	for (uint32 row = 0; row < nrows; row++)
	{
		items[0].scalar = items[1].scalar = make_numeric(row % 1000, 0);
		object.count = row % 1000 == 7 || row == 9 ? 2 : 1;
		array.count = row % 3 != 0;
		expected[row] = row % 1000 == 7 && array.count > 0;
		sample.values[row] = make_jsonb(&array);
	}
	stored = store_sample(&sample, (CsChunkOptions){.nesting = &(CsNesting){CS_NEST_JSON},
													.inverted = &(CsIndexPath){1, object.keys + 1},
													.ninverted = 1});
	for (int i = 0; i < 2; i++)
	{
		int elements = cs_nested_child(stored->tablet, 0, CS_BRANCH_ELEMENTS);
		int member = cs_nested_member(stored->tablet, elements, (CsSlice){object.keys[i], 1});

		numbers[i] = cs_nested_child(stored->tablet, member, CS_BRANCH_NUMBERS);
		expect(cs_inverted_answers(stored->tablet, numbers[i], predicate) == i);
	}
	cs_inverted_search(cs_searcher_create(CurrentMemoryContext), stored->tablet, &stored->source,
					   numbers[1], predicate, found);
	expect_rows(found, expected, nrows);
}

/* Each 65,536 rows are sparse, dense or in runs, so that all of Roaring's containers come up. */
static uint32
random_rows(bool *is_member, uint32 *rows, uint32 nrows)
{
	uint32 count = 0;
	int	   style = 0;

	for (uint32 row = 0; row < nrows; row++)
	{
		style = row % 65536 == 0 ? random_below(4) : style;
		is_member[row] =
			row == nrows - 1 || (style == 0 ? random_below(3) == 0 :
								 style == 1 ? row / 500 % 2 :
											  random_below(style == 2 ? 300 : 30000) == 0);
		if (is_member[row])
			rows[count++] = row;
	}
	return count;
}

static void
stored_sets(void *unused)
{
	CsRowSet *set = cs_rowset_create(CurrentMemoryContext);
	CsRowSet *other = cs_rowset_create(CurrentMemoryContext);
	CsArena	  arena;
	int		  nbitmaps = 0;

	cs_arena_init(&arena, CurrentMemoryContext);
	for (int round = 0; round < 12 * nrounds; round++)
	{
		uint32	nrows = 1 + random_below(300000);
		bool   *is_member = palloc(nrows);
		uint32 *rows = palloc(nrows * sizeof(uint32));
		uint32	count = random_rows(is_member, rows, nrows);
		CsSlice stored = cs_postings_encode(rows, count, other, &arena);

		nbitmaps += stored.data[0] == 31;
		cs_rowset_clear(set);
		expect(!cs_postings_decode(stored, nrows - 1, set));
		expect(cs_postings_decode(stored, nrows, set));
		expect_rows(set, is_member, nrows);

		/* What is accepted after damage is still a set that CRoaring can work with. */
		for (int i = 0; i < 20; i++)
		{
			uint8 *byte =
				(uint8 *) stored.data + random_below(Min(stored.nbytes, i % 2 ? 50 : nrows));
			uint8 sound = *byte;

			*byte = random_bits();
			cs_rowset_clear(other);
			cs_postings_decode(stored, nrows, other);
			expect(cs_rowset_next_vector(other, (nrows - 1) / CS_VECTOR_NROWS + 1) == CS_NO_VECTOR);
			cs_rowset_and(other, set);
			expect(cs_rowset_count(other) <= count);
			cs_rowset_or(other, set);
			expect(cs_postings_equal(other, set));
			*byte = sound;
		}
	}
	expect(nbitmaps > 0);
}

void
test_inverted(void)
{
	run_test("an index of a column finds its rows", searches, NULL);
	run_test("an index of elements finds their arrays", searches, (void *) "in arrays");
	run_test("an index tells similar keys apart", similar_keys, NULL);
	run_test("named paths are indexed", named_paths, NULL);
	run_test("stored sets come back, or are refused", stored_sets, NULL);
}
