/*
 * exercise.c
 *		Read a tablet that may be damaged in every way that the server does.
 *
 * Without checksums some damage must go unseen.  Even then, what comes out has
 * to keep the promises that callers index arrays by.
 */
#include "postgres.h"

#include "tablet/inverted.h"
#include "unit.h"

/* A damaged footer can claim millions of constant rows, which would only take time. */
#define MAX_NROWS 100000

typedef struct Exercise
{
	CsTablet   *tablet;
	CsSource   *source;
	CsCursor   *cursor;
	CsSearcher *searcher;
} Exercise;

static void
expect_safe(const CsVector *vector, const CsSummary *summary, int count)
{
	static volatile char last_byte pg_attribute_unused();

	for (int i = 0; i < count; i++)
	{
		int64 lane = vector->form == CS_FORM_DICT ? vector->codes[i] : vector->values[i];

		expect(vector->form != CS_FORM_DICT || lane < vector->dict->nentries);
		if (vector->nulls != NULL && cs_mask_test(vector->nulls, i))
			continue;
		expect(!vector->has_bounds || (vector->min <= lane && lane <= vector->max));
		expect(vector->dscales == NULL || vector->dscales[i] <= vector->scale);
		if (summary->type.kind >= CS_KIND_NUMERIC)
		{
			CsSlice slice = cs_slice_of(summary->type, lane_value(vector, i));

			last_byte = slice.nbytes > 0 ? slice.data[slice.nbytes - 1] : 0;
		}
	}
}

/* Of values that the chunk has, if it has any.  The server makes sure of its numerics. */
static CsPredicate *
random_predicate(Exercise *exercise, int chunk)
{
	const CsSummary *summary = cs_tablet_summary(exercise->tablet, chunk);
	bool			 isnull;
	Datum			 value = cs_cursor_fetch(exercise->cursor,
											 random_below(cs_nested_nrows(exercise->tablet, chunk)), &isnull);

	if (isnull || random_below(5) == 0)
		return cs_predicate_null(random_below(2));
	if (summary->type.kind == CS_KIND_NUMERIC && summary->form != CS_FORM_DECIMAL)
		value = make_numeric(1, 0);
	value = as_constant(summary->type, value);
	return random_below(2) ? cs_predicate_set(summary->type, &value, 1, false) :
							 cs_predicate_range(summary->type, &(CsBound){value, true}, NULL);
}

static void
search(Exercise *exercise, int chunk, CsPredicate *predicate)
{
	uint32	  nvectors = (cs_tablet_nrows(exercise->tablet) - 1) / CS_VECTOR_NROWS + 1;
	CsRowSet *found = cs_rowset_create(CurrentMemoryContext);

	cs_inverted_search(exercise->searcher, exercise->tablet, exercise->source, chunk, predicate,
					   found);
	expect(cs_rowset_next_vector(found, nvectors) == CS_NO_VECTOR);
}

static void
read_vectors(Exercise *exercise, int chunk, CsPredicate **predicates, int npredicates)
{
	static const uint16 some_rows[] = {0, 1, 70, 500, 1000};
	const CsSummary	   *summary = cs_tablet_summary(exercise->tablet, chunk);
	CsCursor		   *cursor = exercise->cursor;
	uint32				nrows = cs_nested_nrows(exercise->tablet, chunk);

	for (uint32 first = 0; first < nrows; first += CS_VECTOR_NROWS)
	{
		uint32		 vectorno = first / CS_VECTOR_NROWS;
		int			 count = Min(nrows - first, CS_VECTOR_NROWS);
		CsPredicate *predicate = predicates[random_below(npredicates)];
		CsMask		 rows;

		cs_mask_fill(&rows, count);
		cs_cursor_match_zone(cursor, vectorno, predicate);
		cs_cursor_filter(cursor, vectorno, predicate, &rows);
		if (count == CS_VECTOR_NROWS)
			expect_safe(cs_cursor_read(cursor, vectorno, some_rows, lengthof(some_rows)), summary,
						lengthof(some_rows));
		expect_safe(cs_cursor_read(cursor, vectorno, NULL, 0), summary, count);
	}
	if (nrows > 1)
		expect_safe(cs_cursor_gather(cursor, (uint32[]){0, nrows - 1}, 2), summary, 2);
}

static void
read_tree(Exercise *exercise, int chunk)
{
	CsTablet	*tablet = exercise->tablet;
	CsKinship	 kinship = cs_nested_kinship(tablet, chunk);
	CsPredicate *predicates[4];

	cs_tablet_encoding_name(tablet, chunk);
	cs_cursor_open(exercise->cursor, tablet, exercise->source, chunk);
	for (int i = 0; i < lengthof(predicates); i++)
	{
		predicates[i] = random_predicate(exercise, chunk);
		cs_tablet_match_bounds(tablet, chunk, predicates[i]);
		cs_tablet_match_bloom(tablet, exercise->source, chunk, predicates[i]);
		if (cs_inverted_answers(tablet, chunk, predicates[i]))
			search(exercise, chunk, predicates[i]);
	}
	read_vectors(exercise, chunk, predicates, lengthof(predicates));
	for (int i = 0; i < kinship.nchildren; i++)
		read_tree(exercise, kinship.first_child + i);
}

static uint64
most_rows(const CsTablet *tablet, int first, int count)
{
	uint64 nrows = 0;

	for (int chunk = first; chunk < first + count; chunk++)
	{
		CsKinship kinship = cs_nested_kinship(tablet, chunk);
		uint64	  below = most_rows(tablet, kinship.first_child, kinship.nchildren);

		nrows = Max(nrows, cs_nested_nrows(tablet, chunk));
		nrows = Max(nrows, below);
	}
	return nrows;
}

void
exercise_tablet(void *argument)
{
	CsSource *source = &((Stored *) argument)->source;
	Exercise  exercise = {cs_tablet_open(source, CurrentMemoryContext), source,
						  cs_cursor_create(CurrentMemoryContext),
						  cs_searcher_create(CurrentMemoryContext)};

	if (most_rows(exercise.tablet, 0, cs_tablet_nchunks(exercise.tablet)) > MAX_NROWS)
		return;
	for (int chunk = 0; chunk < cs_tablet_nchunks(exercise.tablet); chunk++)
		read_tree(&exercise, chunk);
	cs_tablet_verify(exercise.tablet, source);
}

bool
is_refusal(int sqlstate)
{
	return sqlstate == ERRCODE_DATA_CORRUPTED || sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED;
}
