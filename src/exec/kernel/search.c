/*
 * search.c
 *		Sieve many strings at once for a piece of a pattern.
 *
 * Decoded strings lie back to back.  Searching all their bytes in one loop,
 * headers and padding included, spares a mispredicted branch for each string.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/kernel/search.h"
#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

/* Setting this bit merges the cases of a letter, and a few other pairs of bytes. */
#define CASE_BIT 0x20

#define MIN_PIECE_NBYTES 3
#define MAX_PIECE_NBYTES 32
#define WINDOW_NBYTES 128

bool
cs_search_is_bytewise(Oid collation)
{
	return (GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1) &&
		   OidIsValid(collation) && get_collation_isdeterministic(collation);
}

/* Only Turkic languages do otherwise. */
bool
cs_search_has_plain_case(Oid collation)
{
	char *lower = str_tolower("I", 1, collation);
	char *upper = str_toupper("i", 1, collation);
	bool  plain = strcmp(lower, "i") == 0 && strcmp(upper, "I") == 0;

	pfree(lower);
	pfree(upper);
	return plain;
}

CsStrings
cs_search_strings(CsArguments *args, int argno)
{
	CsRows rows = cs_rows_of(args->scratch, &args->rows, args->nrows);

	return (CsStrings){rows, cs_vector_datums(args->scratch, args->vectors[argno], &rows)};
}

/* The bytes that begin characters of one alphabet are all alike, so they are passed over. */
void
cs_sieve_offer(CsSieve *sieve, CsSlice piece)
{
	const uint8 *bytes = (const uint8 *) piece.data;
	int			 nbytes = Min(piece.nbytes, MAX_PIECE_NBYTES);
	int			 middle;

	if (nbytes > MIN_PIECE_NBYTES && bytes[0] >= 0xC0)
	{
		bytes++;
		nbytes--;
	}
	if (nbytes < MIN_PIECE_NBYTES || nbytes <= sieve->nbytes)
		return;
	middle = nbytes / 2 + (bytes[nbytes / 2] >= 0xC0);
	*sieve =
		(CsSieve){nbytes,
				  middle,
				  {bytes[0] | CASE_BIT, bytes[middle] | CASE_BIT, bytes[nbytes - 1] | CASE_BIT}};
}

/* The first window from start in which the piece may begin, or that begins past last. */
CS_KERNEL(const char *, find_window, (const CsSieve *sieve, const char *start, const char *last), (sieve, start, last))
{
	const CsSieve own = *sieve;

	for (; start <= last; start += WINDOW_NBYTES)
	{
		const uint8 *firsts = (const uint8 *) start;
		const uint8 *middles = firsts + own.middle;
		const uint8 *lasts = firsts + own.nbytes - 1;
		uint8		 found = 0;

#pragma GCC unroll 4
		for (Size i = 0; i < WINDOW_NBYTES; i++)
			found |= -(uint8) ((uint8) (((firsts[i] ^ own.bytes[0]) | (middles[i] ^ own.bytes[1]) |
										 (lasts[i] ^ own.bytes[2])) &
										~CASE_BIT) == 0);
		if (found)
			break;
	}
	return start;
}

static inline const char *
start_of(const CsStrings *strings, int index)
{
	return DatumGetPointer(strings->datums[strings->rows.list[index]]);
}

/* Set the candidates among strings from first to end, which are neighbours in memory. */
static void
sieve_neighbours(const CsSieve *sieve, const CsStrings *strings, int first, int end, CsMask *rows)
{
	const char *start = start_of(strings, first);
	const char *limit = start_of(strings, end - 1) + VARSIZE(start_of(strings, end - 1));
	const char *last = limit - WINDOW_NBYTES - sieve->nbytes;

	for (; first < end; start += WINDOW_NBYTES)
	{
		start = find_window(sieve, start, last);
		while (first + 1 < end && start_of(strings, first + 1) <= start)
			first++;
		for (; first < end && (start > last || start_of(strings, first) < start + WINDOW_NBYTES);
			 first++)
			cs_mask_set(rows, strings->rows.list[first]);
		if (first < end)
			start = start_of(strings, first) - WINDOW_NBYTES;
	}
}

CsRows
cs_sieve_apply(const CsSieve *sieve, CsScratch *scratch, const CsStrings *strings, CsMask *rows)
{
	int first = 0;

	if (sieve->nbytes == 0)
		return strings->rows;
	cs_mask_clear(rows);
	for (int i = 1; i <= strings->rows.count; i++)
	{
		const char *previous = start_of(strings, i - 1);

		if (i < strings->rows.count &&
			start_of(strings, i) == previous + MAXALIGN(VARSIZE(previous)))
			continue;
		sieve_neighbours(sieve, strings, first, i, rows);
		first = i;
	}
	return cs_rows_of(scratch, rows, strings->rows.nlanes);
}
