/*
 * kernel_text.c
 *		LIKE, ILIKE, lengths and splitting.
 *
 * These work on bytes, which is sound where no character's bytes occur inside
 * another's: in UTF-8 and in single-byte encodings.
 */
#include "postgres.h"

#include "common/string.h"
#include "exec/call.h"
#include "exec/lanes.h"
#include "exec/search.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

/* CsKernel.option */
#define NEGATED 1
#define FOLDED 2

/* How ILIKE lowers a string. */
typedef enum Folding
{
	FOLD_ASCII,		   /* only ASCII letters change */
	FOLD_MOSTLY_ASCII, /* others do, but few could then match the pattern */
	FOLD_LOCALE
} Folding;

/* A pattern without _, as the literal pieces between its %s. */
typedef struct Like
{
	bool	 usable;
	Folding	 folding;
	int		 npieces;
	CsBytes *pieces;
} Like;

static inline CsBytes
bytes_of(Datum value)
{
	return (CsBytes){VARDATA(DatumGetPointer(value)), VARSIZE(DatumGetPointer(value)) - VARHDRSZ};
}

static bool
matches_bytewise(Oid collation)
{
	return (GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1) &&
		   OidIsValid(collation) && get_collation_isdeterministic(collation);
}

static CsBytes
lower_in_locale(CsBytes string, Oid collation)
{
	char *lower = str_tolower(string.data, string.length, collation);

	return (CsBytes){lower, strlen(lower)};
}

static void
parse_like(CsCall *call, Like *like, CsBytes pattern)
{
	char *next;

	if (call->kernel->option & FOLDED)
	{
		if (!lc_ctype_is_c(call->collation) && GetDatabaseEncoding() != PG_UTF8)
			return;
		pattern = lower_in_locale(pattern, call->collation);
		like->folding =
			lc_ctype_is_c(call->collation) ? FOLD_ASCII :
			pg_is_ascii(pattern.data) && strcmp(str_tolower("I", 1, call->collation), "i") == 0 ?
											 FOLD_MOSTLY_ASCII :
											 FOLD_LOCALE;
	}
	for (Size i = 0; i < pattern.length; i++)
		like->npieces += pattern.data[i] == '%';
	like->pieces = MemoryContextAllocHuge(call->compiler->context,
										  (like->npieces + 1) * sizeof(CsBytes) + pattern.length);
	next = (char *) (like->pieces + like->npieces + 1);
	like->pieces[0] = (CsBytes){next, 0};
	like->npieces = 1;
	like->usable = call->infallible = true;
	for (Size i = 0; i < pattern.length; i++)
	{
		if (pattern.data[i] == '%')
			like->pieces[like->npieces++] = (CsBytes){next, 0};
		else if (pattern.data[i] == '_')
			like->usable = false;
		else if (pattern.data[i] == '\\' && ++i == pattern.length)
			like->usable = call->infallible = false;
		else
		{
			*next++ = pattern.data[i];
			like->pieces[like->npieces - 1].length++;
		}
	}
}

static inline bool
match_like(const Like *like, CsBytes string)
{
	CsBytes		first = like->pieces[0];
	CsBytes		last = like->pieces[like->npieces - 1];
	const char *end = string.data + string.length - last.length;

	if (like->npieces == 1)
		return string.length == first.length && memcmp(string.data, first.data, first.length) == 0;
	if (string.length < first.length + last.length ||
		(first.length > 0 && memcmp(string.data, first.data, first.length) != 0) ||
		(last.length > 0 && memcmp(end, last.data, last.length) != 0))
		return false;
	string.data += first.length;
	for (int i = 1; i < like->npieces - 1; i++)
	{
		string.data = cs_search((CsBytes){string.data, end - string.data}, like->pieces[i]);
		if (string.data == NULL)
			return false;
		string.data += like->pieces[i].length;
	}
	return true;
}

/*
 * The characters that some locale lowers to ASCII, or that make it lower ASCII
 * differently, are accented Is, combining accents and the kelvin sign.
 */
static inline CsBytes
fold(CsCall *call, const Like *like, CsBytes string, CsScratch *scratch)
{
	uint8 *lower = cs_arena_alloc(&scratch->arena, string.length);
	uint8  special = like->folding == FOLD_LOCALE;

	for (Size i = 0; i < string.length; i++)
	{
		uint8 byte = string.data[i];

		lower[i] = byte + ((uint8) (byte - 'A') < 26 ? 'a' - 'A' : 0);
		special |=
			(byte == 0xC3) | (byte == 0xC4) | (byte == 0xCC) | (byte == 0xCD) | (byte == 0xE2);
	}
	if (special && like->folding != FOLD_ASCII)
		return lower_in_locale(string, call->collation);
	return (CsBytes){(char *) lower, string.length};
}

static bool
test_like(CsCall *call, CsArguments *args, CsMask *trues)
{
	bool		  stale;
	Like		 *like = cs_call_state(call, sizeof(Like), &stale);
	MemoryContext caller_context = MemoryContextSwitchTo(args->scratch->context);
	Datum		  pattern;

	if (stale)
	{
		if (like->pieces != NULL)
			pfree(like->pieces);
		*like = (Like){0};
		call->infallible = false;
		if (matches_bytewise(call->collation) && cs_call_constant(call, 1, &pattern))
			parse_like(call, like, bytes_of(pattern));
	}
	if (like->usable)
	{
		CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
		const Datum *strings = cs_vector_datums(args->scratch, args->vectors[0], &rows);

		for (int i = 0; i < rows.count; i++)
		{
			CsBytes string = bytes_of(strings[rows.list[i]]);

			if (call->kernel->option & FOLDED)
				string = fold(call, like, string, args->scratch);
			if (match_like(like, string) == (call->kernel->option & NEGATED))
				cs_mask_unset(trues, rows.list[i]);
		}
	}
	MemoryContextSwitchTo(caller_context);
	return like->usable;
}

/* The option tells whether to count characters. */
static bool
measure(CsCall *call, CsArguments *args, CsVector *result)
{
	bool		 multibyte = call->kernel->option && pg_database_encoding_max_length() > 1;
	CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	const Datum *strings;
	int64		*out = cs_scratch_lanes(args->scratch, args->nrows);

	call->infallible = true;
	if (multibyte && GetDatabaseEncoding() != PG_UTF8)
		return false;
	strings = cs_vector_datums(args->scratch, args->vectors[0], &rows);
	for (int i = 0; i < rows.count; i++)
	{
		CsBytes string = bytes_of(strings[rows.list[i]]);

		out[rows.list[i]] = multibyte ? cs_count_utf8(string) : string.length;
	}
	result->values = (Datum *) out;
	return true;
}

static bool
split(CsCall *call, CsArguments *args, CsVector *result)
{
	CsRows		 rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	Datum		*out = (Datum *) cs_scratch_lanes(args->scratch, args->nrows);
	const Datum *strings;
	CsBytes		 separator;
	Datum		 constant;
	Datum		 field;

	if (!cs_call_constant(call, 1, &constant) || !cs_call_constant(call, 2, &field) ||
		DatumGetInt32(field) <= 0 || (separator = bytes_of(constant)).length == 0 ||
		!matches_bytewise(call->collation))
		return false;
	strings = cs_vector_datums(args->scratch, args->vectors[0], &rows);
	for (int i = 0; i < rows.count; i++)
	{
		CsBytes		rest = bytes_of(strings[rows.list[i]]);
		const char *end = rest.data + rest.length;
		const char *found = cs_search(rest, separator);
		text	   *part;

		for (int n = DatumGetInt32(field); n > 1 && rest.length > 0; n--)
		{
			rest.data = found ? found + separator.length : end;
			rest.length = end - rest.data;
			found = cs_search(rest, separator);
		}
		rest.length = (found ? found : end) - rest.data;
		part = cs_arena_alloc(&args->scratch->arena, VARHDRSZ + rest.length);
		SET_VARSIZE(part, VARHDRSZ + rest.length);
		memcpy(VARDATA(part), rest.data, rest.length);
		out[rows.list[i]] = PointerGetDatum(part);
	}
	result->values = out;
	return true;
}

const CsKernel cs_text_kernels[] = {{F_TEXTLIKE, NULL, test_like, 0},
									{F_TEXTNLIKE, NULL, test_like, NEGATED},
									{F_TEXTICLIKE, NULL, test_like, FOLDED},
									{F_TEXTICNLIKE, NULL, test_like, FOLDED | NEGATED},
									{F_BPCHARLIKE, NULL, test_like, 0},
									{F_BPCHARNLIKE, NULL, test_like, NEGATED},
									{F_LENGTH_TEXT, measure, NULL, true},
									{F_CHAR_LENGTH_TEXT, measure, NULL, true},
									{F_CHARACTER_LENGTH_TEXT, measure, NULL, true},
									{F_OCTET_LENGTH_TEXT, measure, NULL, false},
									{F_OCTET_LENGTH_BYTEA, measure, NULL, false},
									{F_LENGTH_BYTEA, measure, NULL, false},
									{F_SPLIT_PART, split},
									{InvalidOid}};
