/*
 * decimal.c
 *		Conversion between numeric and scaled integers.
 *
 * PostgreSQL keeps numeric's layout private, but it is on disk and so cannot
 * change.  A 16-bit word tells the form by its top two bits:
 *
 *		10	short: sign, six bits of display scale, seven of signed weight
 *		0s	long: sign, 14 bits of display scale; an int16 weight follows
 *		11	NaN or an infinity
 *
 * Base-10000 digits follow, without zeros at either end.  The first one counts
 * 10000^weight.
 */
#include "postgres.h"

#include "compat.h"
#include "encoding/decimal.h"

#define DIGIT_BASE 10000
#define DIGIT_NPLACES 4

#define FORM_MASK 0xC000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define MINUS_INFINITY 0xF000
#define LONG_NEGATIVE 0x4000
#define SHORT_NEGATIVE 0x2000
#define SHORT_DSCALE_SHIFT 7
#define SHORT_DSCALE_MASK 0x3F
#define SHORT_WEIGHT_MASK 0x7F

/* An int128 has 39 places, which may start and end inside a digit. */
#define MAX_NDIGITS 12

#define BEYOND_INT64 ((int128) 1 << 64)

const int64 cs_decimal_powers[CS_DECIMAL_MAX_SCALE + 1] = {1,
														   10,
														   100,
														   1000,
														   10000,
														   100000,
														   1000000,
														   10000000,
														   100000000,
														   1000000000,
														   10000000000,
														   100000000000,
														   1000000000000,
														   10000000000000,
														   100000000000000,
														   1000000000000000,
														   10000000000000000,
														   100000000000000000,
														   1000000000000000000};

/* Behind a one-byte varlena header, the words are not aligned. */
static inline uint16
read_word(const char *data, int index)
{
	uint16 word;

	memcpy(&word, data + index * sizeof(word), sizeof(word));
	return word;
}

/* Add up digits, of which the first counts 10^exponent, and drop the fraction. */
static inline bool
sum_digits(const char *digits, int ndigits, int exponent, int128 *sum)
{
	bool exact = true;
	int	 nzeros = 0;

	*sum = 0;
	for (int i = 0; i < ndigits && *sum < BEYOND_INT64; i++, exponent -= DIGIT_NPLACES)
	{
		uint32 digit = read_word(digits, i);

		nzeros = Max(exponent, 0);
		if (exponent >= 0)
			*sum = *sum * DIGIT_BASE + digit;
		else if (exponent > -DIGIT_NPLACES)
		{
			uint32 divisor = cs_decimal_powers[-exponent];

			*sum = *sum * cs_decimal_powers[DIGIT_NPLACES + exponent] + digit / divisor;
			exact = digit % divisor == 0;
		}
		else
			return false;
	}
	if (*sum >= BEYOND_INT64 || nzeros > CS_DECIMAL_MAX_SCALE)
	{
		*sum = BEYOND_INT64;
		return false;
	}
	*sum *= cs_decimal_powers[nzeros];
	return exact;
}

bool
cs_decimal_floor(Datum numeric, int scale, int128 *floor)
{
	const char *data = VARDATA_ANY(DatumGetPointer(numeric));
	int			nwords = VARSIZE_ANY_EXHDR(DatumGetPointer(numeric)) / sizeof(uint16);
	uint16		header = read_word(data, 0);
	bool		is_short = (header & FORM_MASK) == FORM_SHORT;
	int			nheader_words = is_short ? 1 : 2;
	int			weight;
	bool		exact;

	if ((header & FORM_MASK) == FORM_SPECIAL)
	{
		*floor = header == MINUS_INFINITY ? -BEYOND_INT64 : BEYOND_INT64;
		return false;
	}
	weight = is_short ? (int8) (header << 1) >> 1 : (int16) read_word(data, 1);
	exact = sum_digits(data + nheader_words * sizeof(uint16), nwords - nheader_words,
					   weight * DIGIT_NPLACES + scale, floor);
	if (header & (is_short ? SHORT_NEGATIVE : LONG_NEGATIVE))
		*floor = -*floor - !exact;
	return exact;
}

bool
cs_decimal_from_numeric(Datum numeric, int64 *value, int *scale)
{
	uint16 header = read_word(VARDATA_ANY(DatumGetPointer(numeric)), 0);
	int128 wide;

	/* PostgreSQL gives the short form to every value that could fit. */
	*scale = (header >> SHORT_DSCALE_SHIFT) & SHORT_DSCALE_MASK;
	if ((header & FORM_MASK) != FORM_SHORT || *scale > CS_DECIMAL_MAX_SCALE ||
		!cs_decimal_floor(numeric, *scale, &wide))
		return false;
	*value = (int64) wide;
	return *value == wide;
}

/* Take the last places off a number, avoiding 128-bit division where possible. */
static pg_attribute_always_inline uint16
take_places(uint128 *number, uint32 divisor)
{
	uint128 quotient = *number >> 64 ? *number / divisor : (uint64) *number / divisor;
	uint16	remainder = *number - quotient * divisor;

	*number = quotient;
	return remainder;
}

Datum
cs_decimal_to_numeric(int128 value, int scale, int dscale, CsArena *arena)
{
	uint128 rest = value < 0 ? -(uint128) value : (uint128) value;
	uint16	digits[MAX_NDIGITS]; /* least significant first */
	int		ndigits = 0;
	int		nzeros = 0;
	int		weight;
	Size	nbytes;
	char   *result;
	uint16 *words;

	if (scale % DIGIT_NPLACES == 1)
		digits[ndigits++] = take_places(&rest, 10) * 1000;
	else if (scale % DIGIT_NPLACES == 2)
		digits[ndigits++] = take_places(&rest, 100) * 100;
	else if (scale % DIGIT_NPLACES == 3)
		digits[ndigits++] = take_places(&rest, 1000) * 10;
	while (rest != 0)
		digits[ndigits++] = take_places(&rest, DIGIT_BASE);
	while (nzeros < ndigits && digits[nzeros] == 0)
		nzeros++;
	weight = value == 0 ? 0 : ndigits - 1 - (scale + DIGIT_NPLACES - 1) / DIGIT_NPLACES;

	nbytes = VARHDRSZ + (1 + ndigits - nzeros) * sizeof(uint16);
	result = cs_arena_alloc(arena, nbytes);
	SET_VARSIZE(result, nbytes);
	words = (uint16 *) VARDATA(result);
	*words++ = FORM_SHORT | (value < 0 ? SHORT_NEGATIVE : 0) | dscale << SHORT_DSCALE_SHIFT |
			   (weight & SHORT_WEIGHT_MASK);
	while (ndigits > nzeros)
		*words++ = digits[--ndigits];
	return PointerGetDatum(result);
}
