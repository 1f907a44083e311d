/*
 * sample.c
 *		Random columns, shaped so that every encoding and edge comes up.
 *
 * A column starts as integers of some shape, which are then mapped to values
 * of the type.  Equal integers mostly give equal values, so runs and repeats
 * carry over.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "encoding/decimal.h"
#include "encoding/hash.h"
#include "unit.h"

const CsType int8_type = {CS_KIND_INT, 8, 'd'};
const CsType float8_type = {CS_KIND_FLOAT8, 8, 'd'};
const CsType numeric_type = {CS_KIND_NUMERIC, -1, 'i'};
const CsType text_type = {CS_KIND_BYTES, -1, 'i'};

const NamedType all_types[NTYPES] = {
	{"char", {CS_KIND_INT, 1, 'c'}},		 {"int2", {CS_KIND_INT, 2, 's'}},
	{"int4", {CS_KIND_INT, 4, 'i'}},		 {"int8", {CS_KIND_INT, 8, 'd'}},
	{"float4", {CS_KIND_FLOAT4, 4, 'i'}},	 {"float8", {CS_KIND_FLOAT8, 8, 'd'}},
	{"numeric", {CS_KIND_NUMERIC, -1, 'i'}}, {"bytea", {CS_KIND_BYTES, -1, 'i'}},
	{"bpchar", {CS_KIND_PADDED, -1, 'i'}},	 {"macaddr", {CS_KIND_FIXED, 6, 'i'}},
	{"uuid", {CS_KIND_FIXED, 16, 'c'}}};

#define PICK(array) ((array)[random_below(lengthof(array))])

/* Short values get either header. */
Datum
make_bytes(const char *data, Size nbytes)
{
	bool  is_short = nbytes + VARHDRSZ_SHORT <= VARATT_SHORT_MAX && random_below(2);
	char *result = palloc(nbytes + (is_short ? VARHDRSZ_SHORT : VARHDRSZ));

	if (is_short)
		SET_VARSIZE_SHORT(result, nbytes + VARHDRSZ_SHORT);
	else
		SET_VARSIZE(result, nbytes + VARHDRSZ);
	memcpy(VARDATA_ANY(result), data, nbytes);
	return PointerGetDatum(result);
}

Datum
make_numeric(int128 value, int scale)
{
	char	space[64] pg_attribute_aligned(8);
	CsArena arena = {.next = space, .end = space + sizeof(space)};

	cs_decimal_to_numeric(value, scale, scale, &arena);
	return make_bytes(VARDATA(space), VARSIZE(space) - VARHDRSZ);
}

Datum
make_special_numeric(uint16 header)
{
	return make_bytes((const char *) &header, sizeof(header));
}

Sample
make_sample(CsType type, uint32 nrows)
{
	return (Sample){type, nrows, palloc0(nrows * sizeof(Datum)), palloc0(nrows * sizeof(bool))};
}

static void
fill_integers(int64 *values, uint32 count, int max_width)
{
	static const int64 extremes[] = {
		PG_INT64_MIN, PG_INT64_MAX, PG_INT64_MIN + 1, PG_INT32_MIN, PG_INT32_MAX, -1, 0};
	static const int64 steps[] = {1, 1, 1, 1, -1, 2, 3, 60000000, INT64CONST(1) << 40};
	int				   width = 1 + random_below(random_below(2) ? max_width : 12);
	int64			   base =
		 random_below(2) ? 0 : (int64) random_bits() >> (64 - max_width + random_below(max_width));
	int64  step = max_width == 64 ? PICK(steps) : 1;
	int	   shape = random_below(8);
	uint64 rarity = UINT64CONST(2) << random_below(10);
	bool   has_extremes = max_width == 64 && random_below(6) == 0;
	int64  value = 0;

	for (uint32 i = 0; i < count; i++)
	{
		int64 fresh = random_bits() >> (64 - width);

		if (shape == 0)
			value = i;
		else if (shape == 1)
			value += fresh >> width / 2;
		else if (shape == 2)
			value = random_below(rarity) == 0 ? fresh : value;
		else if (shape == 3)
			value = random_below(rarity) == 0 ? fresh : 5;
		else if (shape == 4)
			value = cs_hash_key(random_below(rarity * 2)) >> (64 - width);
		else if (shape == 5)
			value = i / CS_VECTOR_NROWS % 2 ? fresh : 0;
		else
			value = fresh;
		values[i] = has_extremes && random_below(500) == 0 ? PICK(extremes) : base + step * value;
	}
}

static Datum
float_value(CsType type, int64 integer, int style, bool has_specials)
{
	static const double specials[] = {NAN, -NAN,	INFINITY,	 -INFINITY,	  -0.0,
									  0.0, DBL_MAX, DBL_MIN / 4, FLT_MIN / 4, M_PI};
	double				value = (double) integer / cs_decimal_powers[style];

	if (has_specials && random_below(40) == 0)
		value = PICK(specials);
	else if (style == 7)
		return type.length == 4 ? (int32) cs_hash_key(integer) : cs_hash_key(integer);
	return type.length == 4 ? (int32) Float4GetDatum(value) : Float8GetDatum(value);
}

static Datum
numeric_value(int64 integer, int style, bool has_specials)
{
	static const uint16 specials[] = {NUMERIC_NAN_HEADER, NUMERIC_INFINITY_HEADER,
									  NUMERIC_MINUS_INFINITY_HEADER};
	int					nzeros = style >= 6 ? random_below(3) : 0;

	if (has_specials && random_below(300) == 0)
		return random_below(2) ? make_special_numeric(PICK(specials)) :
								 make_numeric((int128) integer * PG_INT64_MAX, random_below(30));
	return make_numeric((int128) integer * cs_decimal_powers[nzeros],
						(style == 5 ? 18 : style % 6) + nzeros);
}

static Datum
string_value(CsType type, int64 integer, int style)
{
	static const char *const words[] = {
		"a",		   " ",			  "an",		  "column",	  "store",
		"http://www.", "/index.html", "\xff\xff", "\xd0\xb4", "0"};
	char   data[700];
	uint64 bits = cs_hash_key(integer);
	Size   nbytes = 0;
	Size   wanted = type.kind == CS_KIND_FIXED ? type.length :
												 bits % (style < 2	? 4 :
														 style == 7 ? 600 :
																	  40);

	if (style == 2)
		nbytes = snprintf(data, sizeof(data), "%0*lld", (int) (bits % 3 + 14), (long long) integer);
	for (; nbytes < wanted; bits = cs_hash_key(bits))
	{
		if (style == 0)
			data[nbytes++] = "\0 a\xff"[bits >> 62];
		else if (style == 3)
			data[nbytes++] = bits >> 56;
		else
			nbytes += strlcpy(data + nbytes, words[(bits >> 32) % lengthof(words)], 20);
	}
	if (type.kind == CS_KIND_FIXED)
		return PointerGetDatum(memcpy(palloc(type.length), data, type.length));
	for (int n = type.kind == CS_KIND_PADDED ? random_below(3) : 0; n > 0; n--)
		data[nbytes++] = ' ';
	return make_bytes(data, nbytes);
}

static void
fill_nulls(Sample *sample)
{
	int pattern = random_below(12);

	for (uint32 i = 0; i < sample->nrows; i++)
	{
		sample->nulls[i] =
			(pattern == 0 && random_below(2)) || (pattern == 1 && random_below(100) == 0) ||
			(pattern == 2 && random_below(100) != 0) || (pattern == 3 && i / 1100 % 2 == 0) ||
			(pattern == 4 && i > sample->nrows / 2) || (pattern == 5 && sample->nrows % 3 == 0);
		if (sample->nulls[i])
			sample->values[i] = random_bits();
	}
}

Sample
random_sample(CsType type)
{
	static const uint32 lengths[] = {1,	   2,	 3,	   5,	 8,	   63,	 64,   65,
									 1023, 1024, 1025, 1028, 2047, 2048, 2049, 3073};
	Sample sample = make_sample(type, random_below(2) ? PICK(lengths) : 1 + random_below(5000));
	int	   style = random_below(8);
	bool   has_specials = random_below(3) == 0;

	fill_integers((int64 *) sample.values, sample.nrows,
				  type.kind == CS_KIND_INT || random_below(4) == 0 ? 64 : 24);
	for (uint32 i = 0; i < sample.nrows; i++)
	{
		int64 integer = sample.values[i];

		if (type.kind == CS_KIND_INT)
			sample.values[i] =
				(int64) ((uint64) integer << (64 - 8 * type.length)) >> (64 - 8 * type.length);
		else if (type.kind == CS_KIND_FLOAT4 || type.kind == CS_KIND_FLOAT8)
			sample.values[i] = float_value(type, integer, style, has_specials);
		else if (type.kind == CS_KIND_NUMERIC)
			sample.values[i] = numeric_value(integer, style, has_specials);
		else
			sample.values[i] = string_value(type, integer, style);
	}
	fill_nulls(&sample);
	return sample;
}

CsChunkOptions
random_options(void)
{
	static const uint16 for_integers[] = {
		0, 0, CS_ENCODING_PACKED, CS_ENCODING_RUNS, CS_ENCODING_SPARSE, CS_ENCODING_DELTA};
	static const uint16 for_values[] = {0, 0, CS_ENCODING_DICTIONARY, CS_ENCODING_ALP,
										CS_ENCODING_DICTIONARY | CS_ENCODING_ALP};
	static const uint16 for_strings[] = {0, CS_ENCODING_PLAIN, CS_ENCODING_FSST, CS_ENCODING_ZSTD};
	static const uint16 banned[] = {
		0, 0, 0, 0, CS_ENCODING_DICTIONARY, CS_ENCODING_ALP | CS_ENCODING_DECIMAL};
	CsChunkOptions options = {.bloom = random_below(2) ? CS_BLOOM_ON : CS_BLOOM_AUTO};

	options.encodings.forced = PICK(for_integers);
	options.encodings.forced |= PICK(for_values);
	options.encodings.forced |= PICK(for_strings);
	options.encodings.banned = PICK(banned);
	options.encodings.is_cold = random_below(4) == 0;
	return options;
}
