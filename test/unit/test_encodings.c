/*
 * test_encodings.c
 *		Every encoding is chosen when it should be, and gives back every bit.
 */
#include "postgres.h"

#include "encoding/alp.h"
#include "encoding/bitpack.h"
#include "encoding/decimal.h"
#include "encoding/hash.h"
#include "encoding/slice.h"
#include "unit.h"

#define NROWS 20000

static void
expect_filter(const char *packed, const uint64 *values, int nwords, const CsFrame *frame)
{
	for (int round = 0; round < 8 && frame->width <= CS_BITPACK_MAX_NARROW_WIDTH; round++)
	{
		uint64 min = round < 2 ? 0 : random_below(frame->limit + 1);
		uint64 max = round > 5 ? frame->limit : min + random_below(frame->limit + 1 - min);
		CsMask rows;

		cs_mask_fill(&rows, nwords * 64);
		cs_bitpack_filter(packed, nwords, frame->width, min, max, round % 2, rows.words);
		for (int i = 0; i < nwords * 64; i++)
			expect(cs_mask_test(&rows, i) == ((min <= values[i] && values[i] <= max) != round % 2));
	}
}

static void
every_width(void *unused)
{
	for (int width = 1; width <= 64; width++)
	{
		int		count = 1 + random_below(CS_VECTOR_NROWS);
		CsFrame frame = {random_bits(), width % 2 ? 1 : random_bits(),
						 PG_UINT64_MAX >> (64 - width)};
		uint64	values[CS_VECTOR_NROWS];
		int64	wide[CS_VECTOR_NROWS];
		uint32	narrow[CS_VECTOR_NROWS];
		char   *packed;

		frame.width = cs_bitpack_width(frame.limit);
		packed = palloc(cs_bitpack_nbytes(count, frame.width) + 8);
		for (int i = 0; i < count; i++)
			values[i] = random_bits() & frame.limit;
		values[random_below(count)] = frame.limit;
		cs_bitpack(values, count, frame.width, packed);
		expect(cs_bitunpack(packed, count, &frame, wide));
		expect(width > CS_BITPACK_MAX_NARROW_WIDTH ||
			   cs_bitunpack_narrow(packed, count, &frame, narrow));
		for (int i = 0; i < count; i++)
		{
			expect(cs_bitpack_get(packed, i * frame.width, frame.width) == values[i]);
			expect(wide[i] == frame.base + frame.step * values[i]);
			expect(width > CS_BITPACK_MAX_NARROW_WIDTH ||
				   narrow[i] == (uint32) (frame.base + values[i]));
		}
		expect_filter(packed, values, count / 64, &frame);
		frame.limit--;
		expect(!cs_bitunpack(packed, count, &frame, wide));
		expect(width > CS_BITPACK_MAX_NARROW_WIDTH ||
			   !cs_bitunpack_narrow(packed, count, &frame, narrow));
	}
}

/* The two variants of the kernel reach the quotient in different ways. */
static void
alp_divides(void *unused)
{
	for (int round = 0; round < 500 * nrounds; round++)
	{
		CsAlp alp = {round % (CS_ALP_MAX_EXPONENT + 1), false};
		int64 integers[CS_VECTOR_NROWS];
		int64 lanes[CS_VECTOR_NROWS];

		for (int i = 0; i < CS_VECTOR_NROWS; i++)
			lanes[i] = integers[i] = (int64) random_bits() >> (13 + random_below(51));
		cs_alp_decode(alp, lanes, CS_VECTOR_NROWS);
		for (int i = 0; i < CS_VECTOR_NROWS; i++)
			expect(lanes[i] ==
				   Float8GetDatum((double) integers[i] / cs_decimal_powers[alp.exponent]));
	}
}

static Datum
text_of(const char *string)
{
	return make_bytes(string, strlen(string));
}

static Datum
address(uint64 page)
{
	return text_of(psprintf("https://www.example.org/catalog/%u/item?id=%u", (uint32) page % 40,
							(uint32) cs_hash_key(page) % 100000));
}

static Datum
noise(void)
{
	uint64 words[] = {random_bits(), random_bits(), random_bits()};

	return make_bytes((const char *) words, sizeof(words));
}

/* Long values that repeat stretches too varied for a table of symbols. */
static Datum
document(uint32 row)
{
	uint64 words[40] = {row};

	for (int i = 1; i < lengthof(words); i++)
		words[i] = cs_hash_key(row / 200 * 100 + i);
	return make_bytes((const char *) words, sizeof(words));
}

/* Data that calls for an encoding, and the most that a row of it may take. */
#define NATURAL_CASES \
	CASE("constant", int8_type, 0.1, 42) \
	CASE("sequence", int8_type, 0.1, 1000 - 3 * (int64) row) \
	CASE("bitpack", int8_type, 10.3, 7 + random_below(1024) * 60000000) \
	CASE("runs", int8_type, 1.5, cs_hash_key(row / 100)) \
	CASE("sparse", int8_type, 0.7, random_below(100) == 0 ? random_below(1000) : 0) \
	CASE("delta", int8_type, 5, (int64) row * 1000 + random_below(8)) \
	CASE("dictionary+bitpack", int8_type, 9.5, cs_hash_key(random_below(200))) \
	CASE("alp+bitpack", float8_type, 14.7, Float8GetDatum(random_below(16384) / 100.0)) \
	CASE("decimal+bitpack", numeric_type, 14.5, make_numeric(random_below(16384), 2)) \
	CASE("dictionary+bitpack", text_type, 3.8, \
		 text_of(psprintf("kind %d", (int) random_below(8)))) \
	CASE("dictionary+fsst+bitpack", text_type, 45, address(random_below(NROWS / 4))) \
	CASE("fsst", text_type, 130, address(row)) \
	CASE("zstd", text_type, 150, document(row)) \
	CASE("plain", text_type, 193, noise())

static void
expect_encoding(const Sample *sample, CsChunkOptions options, const char *name, double max_nbits)
{
	Stored	   *stored = store_sample(sample, options);
	const char *found = cs_tablet_encoding_name(stored->tablet, 0);
	double		nbits = stored->source.nbytes * 8.0 / sample->nrows;

	if (strcmp(found, name) != 0 || nbits > max_nbits)
		elog(ERROR, "wanted %s in %g bits a row, got %s in %g", name, max_nbits, found, nbits);
	expect_sample(open_cursor(stored, 0), stored, 0, sample);
	cs_tablet_verify(stored->tablet, &stored->source);
}

static void
natural_choices(void *unused)
{
	Sample sample;

#define CASE(name, type, max_nbits, value) \
	sample = make_sample(type, NROWS); \
	for (uint32 row = 0; row < NROWS; row++) \
		sample.values[row] = (value); \
	expect_encoding(&sample, (CsChunkOptions){.bloom = CS_BLOOM_OFF}, name, max_nbits);
	NATURAL_CASES
#undef CASE
}

typedef struct Forcing
{
	const char		*name;
	CsEncodingChoice choice;
	CsKind			 min_kind;
	CsKind			 max_kind;
} Forcing;

static const Forcing forcings[] = {
	{"bitpack", {CS_ENCODING_PACKED}, CS_KIND_INT, CS_KIND_FIXED},
	{"runs", {CS_ENCODING_RUNS}, CS_KIND_INT, CS_KIND_FIXED},
	{"sparse", {CS_ENCODING_SPARSE}, CS_KIND_INT, CS_KIND_FIXED},
	{"delta", {CS_ENCODING_DELTA}, CS_KIND_INT, CS_KIND_FIXED},
	{"dictionary", {CS_ENCODING_DICTIONARY}, CS_KIND_INT, CS_KIND_FIXED},
	{"alp", {CS_ENCODING_ALP}, CS_KIND_FLOAT4, CS_KIND_FLOAT8},
	{"decimal", {CS_ENCODING_DECIMAL}, CS_KIND_NUMERIC, CS_KIND_NUMERIC},
	{"plain",
	 {CS_ENCODING_PLAIN, CS_ENCODING_DICTIONARY | CS_ENCODING_DECIMAL},
	 CS_KIND_NUMERIC,
	 CS_KIND_FIXED},
	{"fsst", {CS_ENCODING_FSST, CS_ENCODING_DECIMAL}, CS_KIND_NUMERIC, CS_KIND_FIXED},
	{"zstd", {CS_ENCODING_ZSTD, CS_ENCODING_DECIMAL}, CS_KIND_NUMERIC, CS_KIND_FIXED}};

/* Not every sample can use an encoding, so go on until enough have. */
static void
forced_encoding(void *argument)
{
	const Forcing *forcing = argument;
	CsCursor	  *cursor = cs_cursor_create(CurrentMemoryContext);

	for (int i = 0; i < NTYPES; i++)
	{
		CsType type = all_types[i].type;
		int	   nused = 0;

		if (type.kind < forcing->min_kind || type.kind > forcing->max_kind)
			continue;
		for (int ntried = 0; nused < 2 * nrounds; ntried++)
		{
			Sample	sample = random_sample(type);
			Stored *stored = store_sample(&sample, (CsChunkOptions){forcing->choice});

			expect(ntried < 100 * nrounds);
			expect_sample(cursor, stored, 0, &sample);
			nused += strstr(cs_tablet_encoding_name(stored->tablet, 0), forcing->name) != NULL;
		}
	}
}

static void
random_columns(void *argument)
{
	CsCursor *cursor = cs_cursor_create(CurrentMemoryContext);

	for (int i = 0; i < 25 * nrounds; i++)
	{
		Sample	sample = random_sample(*(const CsType *) argument);
		Stored *stored = store_sample(&sample, i % 2 ? random_options() : (CsChunkOptions){0});

		expect_sample(cursor, stored, 0, &sample);
		cs_tablet_verify(stored->tablet, &stored->source);
	}
}

static void
long_values(void *unused)
{
	static const uint16 encodings[] = {0, CS_ENCODING_PLAIN, CS_ENCODING_FSST, CS_ENCODING_ZSTD};
	static const Size	lengths[] = {0, 32767, 32768, 32769, 1, 65536, 1200000};
	Sample				sample = make_sample(text_type, lengthof(lengths) + 3);
	char			   *data = palloc(1200000);

	for (int i = 0; i < 1200000; i++)
		data[i] = random_below(50) == 0 ? random_bits() : 'a' + i % 7;
	for (uint32 row = 0; row < sample.nrows; row++)
		sample.values[row] = make_bytes(data, lengths[row % lengthof(lengths)]);
	for (int i = 0; i < 2 * lengthof(encodings); i++)
	{
		Stored *stored = store_sample(
			&sample, (CsChunkOptions){{encodings[i / 2], i % 2 * CS_ENCODING_DICTIONARY}});

		expect_sample(open_cursor(stored, 0), stored, 0, &sample);
	}
}

static void
long_entry_is_shared(void *unused)
{
	Sample			sample = make_sample(text_type, 40);
	Datum			long_value = make_bytes(palloc0(100000), 100000);
	Datum			entries[40];
	const CsVector *vector;

	for (uint32 row = 0; row < sample.nrows; row++)
		sample.values[row] = row % 2 ? long_value : text_of("short");
	vector = cs_cursor_read(open_cursor(store_sample(&sample, (CsChunkOptions){0}), 0), 0, NULL, 0);
	vector->dict->fetch(vector->dict, vector->codes, sample.nrows, entries);
	expect(entries[1] == entries[39] && same_bits(text_type, entries[1], long_value));
}

static void
lookups_read_little(void *unused)
{
	Sample samples[] = {make_sample(text_type, 100000), make_sample(int8_type, 100000)};

	for (uint32 row = 0; row < 100000; row++)
	{
		samples[0].values[row] = address(random_below(40000));
		samples[1].values[row] = cs_hash_key(random_below(20000));
	}
	for (int i = 0; i < lengthof(samples); i++)
	{
		Stored *stored = store_sample(&samples[i], (CsChunkOptions){0});
		bool	isnull;

		expect(strstr(cs_tablet_encoding_name(stored->tablet, 0), "dictionary") != NULL);
		expect(same_bits(samples[i].type, cs_cursor_fetch(open_cursor(stored, 0), 77777, &isnull),
						 samples[i].values[77777]));
		expect(stored->nread < 12000 && stored->source.nbytes > 300000);

		/* A scan reads nothing more than about twice. */
		cs_tablet_verify(stored->tablet, &stored->source);
		expect(stored->nread < 3 * stored->source.nbytes);
	}
}

static void
distinct_estimates(void *unused)
{
	for (int64 ndistinct = 1; ndistinct <= NROWS; ndistinct *= 7)
	{
		Sample		   sample = make_sample(int8_type, NROWS);
		CsChunkOptions options = {.encodings.banned = CS_ENCODING_DICTIONARY};

		for (uint32 row = 0; row < NROWS; row++)
			sample.values[row] = row * INT64CONST(7919) % NROWS % ndistinct * 1000000;
		expect(llabs(cs_tablet_summary(store_sample(&sample, options)->tablet, 0)->ndistinct -
					 ndistinct) <= ndistinct / 30 + 1);
	}
}

void
test_encodings(void)
{
	run_test("bit-packing at every width", every_width, NULL);
	run_test("ALP decodes to the exact quotient", alp_divides, NULL);
	run_test("data picks its encoding", natural_choices, NULL);
	for (int i = 0; i < lengthof(forcings); i++)
		run_test(psprintf("forced %s round-trips", forcings[i].name), forced_encoding,
				 (void *) &forcings[i]);
	for (int i = 0; i < NTYPES; i++)
		run_test(psprintf("random %s round-trips", all_types[i].name), random_columns,
				 (void *) &all_types[i].type);
	run_test("long values round-trip", long_values, NULL);
	run_test("a long dictionary entry is decoded once", long_entry_is_shared, NULL);
	run_test("lookups read little of a dictionary", lookups_read_little, NULL);
	run_test("distinct estimates are close", distinct_estimates, NULL);
}
