/*
 * test_damage.c
 *		Damaged tablets raise an error or decode safely, and never crash.
 */
#include "postgres.h"

#include "encoding/slice.h"
#include "unit.h"

typedef struct Victim
{
	Sample	sample;
	Stored *stored;
} Victim;

static Victim
make_victim(CsType type)
{
	Victim victim = {random_sample(type)};

	victim.stored = store_sample(&victim.sample, random_options());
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

/* Counts the times that damage was seen. */
static int
batter(Stored *stored, int ntimes)
{
	Size  nbytes = stored->source.nbytes;
	char *sound = memcpy(palloc(nbytes), stored->bytes, nbytes);
	int	  ncaught = 0;

	for (int i = 0; i < ntimes; i++)
	{
		int sqlstate;

		memcpy(stored->bytes, sound, nbytes);
		for (int n = 1 + random_below(2); n > 0; n--)
			damage(stored->bytes, nbytes);
		sqlstate = attempt(exercise_tablet, stored);
		if (sqlstate != 0 && !is_refusal(sqlstate))
		{
			char *message = pstrdup(last_error);

			elog(ERROR, "%s", message);
		}
		ncaught += sqlstate != 0;
	}
	return ncaught;
}

static void
damaged_scalars(void *argument)
{
	int ncaught = 0;

	for (int round = 0; round < 12 * nrounds; round++)
		ncaught += batter(make_victim(*(const CsType *) argument).stored, 50);
	expect(ncaught > 100 * nrounds);
}

static void
damaged_trees(void *unused)
{
	int ncaught = 0;

	for (int round = 0; round < 32 * nrounds; round++)
		ncaught += batter(store_random_nest(round % (CS_NEST_RECORD + 1), 50), 40);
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
		expect(attempt(exercise_tablet, victim.stored) == ERRCODE_DATA_CORRUPTED);
		expect(strstr(last_error, "tablet 7 of columnstore table \"sample\" is damaged") != NULL);
	}
}

static void
unknown_version(void *unused)
{
	Victim victim = make_victim(int8_type);

	victim.stored->bytes[victim.stored->source.nbytes - 8] = 9;
	expect(attempt(exercise_tablet, victim.stored) == ERRCODE_FEATURE_NOT_SUPPORTED);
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
	expect(attempt(exercise_tablet, victim.stored) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its sum") != NULL);
	victim.stored->bytes[record_offset + 32]--;
	victim.stored->bytes[record_offset + 9]++;
	expect(attempt(exercise_tablet, victim.stored) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its bounds") != NULL);
	victim.stored->bytes[record_offset + 9]--;
	memset(victim.stored->bytes + record_offset - summary->bloom_nbytes, 0, 32);
	expect(attempt(exercise_tablet, victim.stored) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its bloom filter") != NULL);
}

/* The values are a sequence, so the tablet starts with the entries: lengths, key and rows. */
static void
verify_sees_wrong_index(void *unused)
{
	Sample	sample = make_sample(int8_type, 2);
	Stored *stored;

	sample.values[1] = 1;
	stored = store_sample(&sample, (CsChunkOptions){.inverted = &(CsIndexPath){0}, .ninverted = 1});
	expect(attempt(exercise_tablet, stored) == 0);
	stored->bytes[7] = stored->bytes[3];
	expect(attempt(exercise_tablet, stored) == ERRCODE_DATA_CORRUPTED &&
		   strstr(last_error, "its inverted index") != NULL);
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
	expect(attempt(exercise_tablet, victim.stored) == ERRCODE_DATA_CORRUPTED);
}

void
test_damage(void)
{
	for (int i = 0; i < NTYPES; i++)
		run_test(psprintf("damaged %s is refused or safe", all_types[i].name), damaged_scalars,
				 (void *) &all_types[i].type);
	run_test("damaged trees and indexes are refused or safe", damaged_trees, NULL);
	run_test("verify sees an index that misses a row", verify_sees_wrong_index, NULL);
	run_test("a truncated tablet is refused by name", truncation, NULL);
	run_test("an unknown version says so", unknown_version, NULL);
	run_test("a failed read leaves the tablet usable", failed_reads, NULL);
	run_test("reported bounds hold when the kind is damaged", floats_taken_for_integers, NULL);
	run_test("verify sees wrong summaries", verify_sees_wrong_summaries, NULL);
}
