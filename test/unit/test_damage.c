/*
 * test_damage.c
 *		Damaged tablets raise an error or decode safely, and never crash.
 *
 * Without checksums some damage must go unseen.  Even then, what comes out has
 * to keep the promises that callers index arrays by.
 */
#include "postgres.h"

#include "encoding/slice.h"
#include "unit.h"

typedef struct Victim
{
	Sample		 sample;
	Stored		*stored;
	CsPredicate *predicates[3];
} Victim;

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

static void
read_everything(void *argument)
{
	static const uint16 some_rows[] = {0, 1, 70, 500, 1000};
	Victim			   *victim = argument;
	CsSource		   *source = &victim->stored->source;
	CsTablet		   *tablet = cs_tablet_open(source, CurrentMemoryContext);
	CsCursor		   *cursor = cs_cursor_create(CurrentMemoryContext);
	uint32				nrows = cs_tablet_nrows(tablet);
	bool				isnull;

	for (int chunk = 0; chunk < cs_tablet_nchunks(tablet); chunk++)
	{
		const CsSummary *summary = cs_tablet_summary(tablet, chunk);

		cs_tablet_encoding_name(tablet, chunk);
		cs_cursor_open(cursor, tablet, source, chunk);
		for (int i = 0; i < 8; i++)
			cs_cursor_fetch(cursor, random_below(nrows), &isnull);
		for (uint32 first = 0; first < nrows; first += CS_VECTOR_NROWS)
		{
			int			 count = Min(nrows - first, CS_VECTOR_NROWS);
			CsPredicate *predicate = victim->predicates[random_below(lengthof(victim->predicates))];
			CsMask		 rows;

			cs_mask_fill(&rows, count);
			cs_tablet_match_bounds(tablet, chunk, predicate);
			cs_tablet_match_bloom(tablet, source, chunk, predicate);
			cs_cursor_match_zone(cursor, first / CS_VECTOR_NROWS, predicate);
			cs_cursor_filter(cursor, first / CS_VECTOR_NROWS, predicate, &rows);
			if (count == CS_VECTOR_NROWS)
				expect_safe(
					cs_cursor_read(cursor, first / CS_VECTOR_NROWS, some_rows, lengthof(some_rows)),
					summary, lengthof(some_rows));
			expect_safe(cs_cursor_read(cursor, first / CS_VECTOR_NROWS, NULL, 0), summary, count);
		}
	}
	cs_tablet_verify(tablet, source);
}

static Victim
make_victim(CsType type)
{
	Victim victim = {random_sample(type)};
	Datum  constants[10];
	int	   nconstants = 0;

	victim.stored = store_sample(&victim.sample, random_options());
	for (int i = 0; i < lengthof(constants); i++)
	{
		uint32 row = random_below(victim.sample.nrows);

		if (!victim.sample.nulls[row])
			constants[nconstants++] = as_constant(type, victim.sample.values[row]);
	}
	victim.predicates[0] = cs_predicate_set(type, constants, nconstants, false);
	victim.predicates[1] =
		cs_predicate_range(type, nconstants > 0 ? &(CsBound){constants[0], true} : NULL, NULL);
	victim.predicates[2] = cs_predicate_null(false);
	return victim;
}

/* Most blows fall near the end, where the descriptions are. */
static void
damage(char *bytes, Size nbytes)
{
	Size reach = random_below(3) ? 128 << random_below(4) : nbytes;
	Size place = nbytes - 1 - random_below(Min(nbytes, reach));
	int	 way = random_below(4);

	if (way == 0)
		bytes[place] ^= 1 << random_below(8);
	else if (way == 1)
		bytes[place] += random_below(2) ? 1 : -1;
	else if (way == 2)
		bytes[place] = random_bits();
	else
		memset(bytes + place, random_below(2) ? 0 : 0xFF, Min(nbytes - place, 8));
}

static void
fuzz(void *argument)
{
	int ncaught = 0;

	for (int round = 0; round < 12 * nrounds; round++)
	{
		Victim victim = make_victim(*(const CsType *) argument);
		Size   nbytes = victim.stored->source.nbytes;
		char  *sound = memcpy(palloc(nbytes), victim.stored->bytes, nbytes);

		for (int i = 0; i < 50; i++)
		{
			int sqlstate;

			memcpy(victim.stored->bytes, sound, nbytes);
			for (int n = 1 + random_below(2); n > 0; n--)
				damage(victim.stored->bytes, nbytes);
			sqlstate = attempt(read_everything, &victim);
			if (sqlstate != 0 && sqlstate != ERRCODE_DATA_CORRUPTED &&
				sqlstate != ERRCODE_FEATURE_NOT_SUPPORTED)
			{
				char *message = pstrdup(last_error);

				elog(ERROR, "%s", message);
			}
			ncaught += sqlstate != 0;
		}
	}
	expect(ncaught > 100 * nrounds);
}

static void
truncation(void *unused)
{
	Victim victim = make_victim(text_type);
	char  *end = victim.stored->bytes + victim.stored->source.nbytes;
	Size   nbytes = victim.stored->source.nbytes;

	for (Size kept = 0; kept < Min(nbytes, 300); kept++)
	{
		victim.stored->source.nbytes = kept;
		victim.stored->bytes = end - kept;
		expect(attempt(read_everything, &victim) == ERRCODE_DATA_CORRUPTED);
		expect(strstr(last_error, "tablet 7 of columnstore table \"sample\" is damaged") != NULL);
	}
}

static void
unknown_version(void *unused)
{
	Victim victim = make_victim(int8_type);

	victim.stored->bytes[victim.stored->source.nbytes - 8] = 9;
	expect(attempt(read_everything, &victim) == ERRCODE_FEATURE_NOT_SUPPORTED);
	expect(strstr(last_error, "format version is 9") != NULL);
}

static void
verify_shared_tablet(void *argument)
{
	Victim *victim = argument;

	expect_sample(cs_cursor_create(CurrentMemoryContext), victim->stored, 0, &victim->sample);
}

static void
failed_reads(void *unused)
{
	for (int i = 0; i < NTYPES * nrounds; i++)
	{
		Victim victim = make_victim(all_types[i % NTYPES].type);

		for (int nreads = 1; nreads < 5; nreads++)
		{
			int sqlstate;

			victim.stored->nreads_left = nreads;
			sqlstate = attempt(verify_shared_tablet, &victim);
			expect(sqlstate == (victim.stored->nreads_left == 0 ? ERRCODE_IO_ERROR : 0));
		}
		victim.stored->nreads_left = 0;
		verify_shared_tablet(&victim);
	}
}

/* The parts of a tablet follow each other in the order that the writer makes them. */
static void
verify_sees_wrong_summaries(void *unused)
{
	Victim			 victim = make_victim(int8_type);
	const CsSummary *summary;
	Size			 record_offset;

	victim.sample = make_sample(int8_type, 3000);
	for (uint32 row = 0; row < victim.sample.nrows; row++)
		victim.sample.values[row] = random_below(1000);
	victim.stored = store_sample(&victim.sample, (CsChunkOptions){.bloom = CS_BLOOM_ON});
	summary = cs_tablet_summary(victim.stored->tablet, 0);
	record_offset = victim.stored->source.nbytes - 24 - 2 * sizeof(CsPart) - 96;

	victim.stored->bytes[record_offset + 32]++;
	expect(attempt(read_everything, &victim) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its sum") != NULL);
	victim.stored->bytes[record_offset + 32]--;
	victim.stored->bytes[record_offset + 9]++;
	expect(attempt(read_everything, &victim) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its bounds") != NULL);
	victim.stored->bytes[record_offset + 9]--;
	memset(victim.stored->bytes + record_offset - summary->bloom_nbytes, 0, 32);
	expect(attempt(read_everything, &victim) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its bloom filter") != NULL);
}

/* Floats have zones of their own, which say nothing of their bits as integers. */
static void
floats_taken_for_integers(void *unused)
{
	Victim victim = make_victim(int8_type);
	Size   record_offset;

	victim.sample = make_sample(float8_type, 3000);
	for (uint32 row = 0; row < victim.sample.nrows; row++)
		victim.sample.values[row] = Float8GetDatum(1.0 + row);
	victim.stored =
		store_sample(&victim.sample, (CsChunkOptions){.encodings.banned = CS_ENCODING_ALP});
	record_offset = victim.stored->source.nbytes - 24 - 2 * sizeof(CsPart) - 96;
	victim.stored->bytes[record_offset + 72] = CS_KIND_INT;
	victim.stored->bytes[record_offset - 3 * 16 + 6]++;
	expect(attempt(read_everything, &victim) == ERRCODE_DATA_CORRUPTED);
}

void
test_damage(void)
{
	for (int i = 0; i < NTYPES; i++)
		run_test(psprintf("damaged %s is refused or safe", all_types[i].name), fuzz,
				 (void *) &all_types[i].type);
	run_test("a truncated tablet is refused by name", truncation, NULL);
	run_test("an unknown version says so", unknown_version, NULL);
	run_test("a failed read leaves the tablet usable", failed_reads, NULL);
	run_test("reported bounds hold when the kind is damaged", floats_taken_for_integers, NULL);
	run_test("verify sees wrong summaries", verify_sees_wrong_summaries, NULL);
}
