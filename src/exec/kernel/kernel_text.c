/*
 * kernel_text.c
 *		Measure, cut, join and recase strings.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/kernel/search.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "shims.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/pg_locale.h"

/* A longer result is left to PostgreSQL, which knows what to say if it is too long. */
#define MAX_RESULT_NBYTES (1024 * 1024)

#define MAX_FEW_NVALUES 16384

/* CsKernel.option of the functions that cut. */
typedef enum Cut
{
	SUBSTRING,
	LEFT,
	RIGHT,
	TRIM_START = 4,
	TRIM_END = 8
} Cut;

typedef struct TextState
{
	bool is_bytewise;
	bool is_ascii_only; /* do only ASCII letters have a case? */
	bool has_plain_case;
} TextState;

static const TextState *
state_of(CsCall *call)
{
	bool	   stale;
	TextState *state = cs_call_state(call, sizeof(TextState), &stale);

	if (stale && OidIsValid(call->collation))
		*state = (TextState){cs_search_is_bytewise(call->collation), lc_ctype_is_c(call->collation),
							 cs_search_has_plain_case(call->collation)};
	return state;
}

/* False in the encodings whose characters only PostgreSQL can count. */
static bool
can_count(bool *is_utf8)
{
	*is_utf8 = GetDatabaseEncoding() == PG_UTF8;
	return *is_utf8 || pg_database_encoding_max_length() == 1;
}

static pg_attribute_always_inline int64
count_characters(CsSlice string, bool is_utf8)
{
	int64 count = 0;

	if (!is_utf8)
		return string.nbytes;
	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
		count += __builtin_popcount(cs_search_character_bits(string.data + i, string.nbytes - i));
	return count;
}

/* What follows the first count characters. */
static pg_attribute_always_inline const char *
skip_characters(CsSlice string, int64 count, bool is_utf8)
{
	if (count <= 0 || count >= string.nbytes)
		return count <= 0 ? string.data : cs_slice_end(string);
	if (!is_utf8)
		return string.data + count;
	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
	{
		uint32 bits = cs_search_character_bits(string.data + i, string.nbytes - i);

		if (count >= __builtin_popcount(bits))
		{
			count -= __builtin_popcount(bits);
			continue;
		}
		if ((~bits & ((2U << count) - 1)) == 0)
			return string.data + i + count;
		while (count-- > 0)
			bits &= bits - 1;
		return string.data + i + __builtin_ctz(bits);
	}
	return cs_slice_end(string);
}

static Datum *
create_result(CsArguments *args, CsVector *result)
{
	Datum *values = (Datum *) cs_scratch_lanes(args->scratch, args->nrows);

	result->values = values;
	return values;
}

CS_KERNEL(void, count_all, (Datum *out, const CsStrings *strings, bool is_utf8), (out, strings, is_utf8))
{
	for (int i = 0; i < strings->rows.count; i++)
	{
		int row = strings->rows.list[i];

		out[row] = count_characters(cs_text_slice(strings->datums[row]), is_utf8);
	}
}

/* The option tells whether to count characters. */
static bool
measure(CsCall *call, CsArguments *args, CsVector *result)
{
	const CsVector *vector = args->vectors[0];
	bool			is_utf8 = false;
	Datum		   *out;
	CsStrings		strings;

	call->infallible = true;
	if (call->kernel->option && !can_count(&is_utf8))
		return false;
	out = create_result(args, result);
	if (vector->form == CS_FORM_DICT && vector->dict->measure != NULL &&
		cs_mask_count(&args->rows) == args->nrows &&
		vector->dict->measure(vector->dict, vector->codes, args->nrows, is_utf8, (int64 *) out))
		return true;
	strings = cs_search_strings(args, 0);
	count_all(out, &strings, is_utf8);
	return true;
}

CS_KERNEL(void, locate_all, (Datum *out, const CsStrings *strings, const Datum *sought, bool is_utf8), (out, strings, sought, is_utf8))
{
	for (int i = 0; i < strings->rows.count; i++)
	{
		int			row = strings->rows.list[i];
		CsSlice		string = cs_text_slice(strings->datums[row]);
		const char *found = cs_search(string, cs_text_slice(sought[row]));

		out[row] = found ? 1 + count_characters(cs_slice_between(string.data, found), is_utf8) : 0;
	}
}

static bool
locate(CsCall *call, CsArguments *args, CsVector *result)
{
	bool	  is_utf8;
	CsStrings strings;

	if (!state_of(call)->is_bytewise || !can_count(&is_utf8))
		return false;
	strings = cs_search_strings(args, 0);
	locate_all(create_result(args, result), &strings, cs_search_strings(args, 1).datums, is_utf8);
	return true;
}

/* False on a negative length. */
CS_KERNEL(bool, cut_all, (Datum *out, CsArguments *args, const CsStrings *strings, Cut cut, bool has_length, bool is_utf8), (out, args, strings, cut, has_length, is_utf8))
{
	for (int i = 0; i < strings->rows.count; i++)
	{
		int		row = strings->rows.list[i];
		CsSlice string = cs_text_slice(strings->datums[row]);
		int64	n = CS_LANES(args->vectors[1])[row];
		int64	first = 0;
		int64	end = PG_INT64_MAX;

		/* Releases differ on this one. */
		if (cut == RIGHT && n == PG_INT32_MIN)
			return false;
		if (cut == LEFT)
			end = n < 0 ? count_characters(string, is_utf8) + n : n;
		else if (cut == RIGHT)
			first = n < 0 ? -n : count_characters(string, is_utf8) - n;
		else
			first = n - 1;
		if (has_length && (end = first + CS_LANES(args->vectors[2])[row]) < first)
			return false;
		string = cs_slice_between(string.data, skip_characters(string, end, is_utf8));
		out[row] =
			cs_text_copy(args->scratch, cs_slice_between(skip_characters(string, first, is_utf8),
														 cs_slice_end(string)));
	}
	return true;
}

static bool
cut(CsCall *call, CsArguments *args, CsVector *result)
{
	bool	  is_utf8;
	CsStrings strings;

	if (!can_count(&is_utf8))
		return false;
	strings = cs_search_strings(args, 0);
	return cut_all(create_result(args, result), args, &strings, call->kernel->option,
				   call->nargs == 3, is_utf8);
}

/* In every server encoding, an ASCII byte is a whole character. */
static bool
trim(CsCall *call, CsArguments *args, CsVector *result)
{
	Datum	 *out = create_result(args, result);
	bool	  is_trimmed[256] = {0};
	CsSlice	  set = {" ", 1};
	Datum	  constant;
	CsStrings strings;

	if (call->nargs == 2 && (!cs_call_constant(call, 1, &constant) ||
							 !cs_search_is_ascii(set = cs_text_slice(constant))))
		return false;
	for (Size i = 0; i < set.nbytes; i++)
		is_trimmed[(uint8) set.data[i]] = true;
	strings = cs_search_strings(args, 0);
	cs_mask_foreach(row, &args->rows)
	{
		const char *start = cs_text_slice(strings.datums[row]).data;
		const char *end = cs_slice_end(cs_text_slice(strings.datums[row]));

		while (call->kernel->option & TRIM_START && start < end && is_trimmed[(uint8) *start])
			start++;
		while (call->kernel->option & TRIM_END && start < end && is_trimmed[(uint8) end[-1]])
			end--;
		out[row] = end - start == cs_text_slice(strings.datums[row]).nbytes ?
					   strings.datums[row] :
					   cs_text_copy(args->scratch, cs_slice_between(start, end));
	}
	return true;
}

/* A constant second argument that can be sought by its bytes. */
static bool
separator_of(CsCall *call, CsSlice *separator)
{
	Datum constant;

	if (!state_of(call)->is_bytewise || !cs_call_constant(call, 1, &constant))
		return false;
	*separator = cs_text_slice(constant);
	return separator->nbytes > 0;
}

static pg_attribute_always_inline int64
count_occurrences(CsSlice string, CsSlice sought)
{
	int64 count = 0;

	for (const char *found; (found = cs_search(string, sought)) != NULL; count++)
		string = cs_slice_between(found + sought.nbytes, cs_slice_end(string));
	return count;
}

/* One block often holds several separators of a single byte. */
static pg_attribute_always_inline CsSlice
field_by_byte(CsSlice string, uint8 separator, int64 number)
{
	const char *start = string.data;

	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
	{
		CsBytes16 hits =
			(CsBytes16) (cs_search_load(string.data + i, string.nbytes - i) == separator);

		for (uint32 bits = cs_search_bits(hits, string.nbytes - i); bits != 0; bits &= bits - 1)
		{
			if (--number == 0)
				return cs_slice_between(start, string.data + i + __builtin_ctz(bits));
			start = string.data + i + __builtin_ctz(bits) + 1;
		}
	}
	return cs_slice_between(number == 1 ? start : cs_slice_end(string), cs_slice_end(string));
}

static inline CsSlice
field_of(CsSlice string, CsSlice separator, int64 number)
{
	const char *end = cs_slice_end(string);

	if (number < 0)
		number += count_occurrences(string, separator) + 2;
	if (separator.nbytes == 1 && number > 0)
		return field_by_byte(string, separator.data[0], number);
	for (; number > 0 && string.nbytes > 0; number--)
	{
		const char *found = cs_search(string, separator);

		if (number == 1)
			return cs_slice_between(string.data, found ? found : end);
		string = cs_slice_between(found ? found + separator.nbytes : end, end);
	}
	return cs_slice_between(end, end);
}

static bool
split(CsCall *call, CsArguments *args, CsVector *result)
{
	Datum	 *out = create_result(args, result);
	CsStrings strings;
	CsSlice	  separator;
	Datum	  number;

	if (!separator_of(call, &separator) || !cs_call_constant(call, 2, &number) ||
		DatumGetInt32(number) == 0)
		return false;
	strings = cs_search_strings(args, 0);
	for (int i = 0; i < strings.rows.count; i++)
	{
		int row = strings.rows.list[i];

		CHECK_FOR_INTERRUPTS();
		out[row] = cs_text_copy(args->scratch, field_of(cs_text_slice(strings.datums[row]),
														separator, DatumGetInt32(number)));
	}
	return true;
}

static bool
replace(CsCall *call, CsArguments *args, CsVector *result)
{
	Datum	 *out = create_result(args, result);
	CsStrings strings;
	CsSlice	  sought;
	Datum	  substitute;

	if (!separator_of(call, &sought) || !cs_call_constant(call, 2, &substitute))
		return false;
	strings = cs_search_strings(args, 0);
	cs_mask_foreach(row, &args->rows)
	{
		CsSlice rest = cs_text_slice(strings.datums[row]);
		int64	count;
		Size	nbytes;
		char   *next;

		CHECK_FOR_INTERRUPTS();
		out[row] = strings.datums[row];
		if (rest.nbytes > MAX_RESULT_NBYTES)
			return false;
		if ((count = count_occurrences(rest, sought)) == 0)
			continue;
		nbytes = rest.nbytes + count * (cs_text_slice(substitute).nbytes - sought.nbytes);
		if (nbytes > MAX_RESULT_NBYTES)
			return false;
		out[row] = PointerGetDatum(cs_text_create(args->scratch, nbytes));
		for (next = VARDATA(out[row]); count > 0; count--)
		{
			const char *found = cs_search(rest, sought);

			next = cs_search_copy(next, cs_slice_between(rest.data, found));
			next = cs_search_copy(next, cs_text_slice(substitute));
			rest = cs_slice_between(found + sought.nbytes, cs_slice_end(rest));
		}
		cs_search_copy(next, rest);
	}
	return true;
}

static bool
concatenate(CsCall *call, CsArguments *args, CsVector *result)
{
	Datum		*out = create_result(args, result);
	const Datum *heads = cs_search_strings(args, 0).datums;
	const Datum *tails = cs_search_strings(args, 1).datums;

	cs_mask_foreach(row, &args->rows)
	{
		CsSlice head = cs_text_slice(heads[row]);
		CsSlice tail = cs_text_slice(tails[row]);
		text   *both;

		if (head.nbytes + tail.nbytes > MAX_RESULT_NBYTES)
			return false;
		both = cs_text_create(args->scratch, head.nbytes + tail.nbytes);
		cs_search_copy(cs_search_copy(VARDATA(both), head), tail);
		out[row] = PointerGetDatum(both);
	}
	return true;
}

/* The option is the first letter of the case to leave. */
static bool
change_case(CsCall *call, CsArguments *args, CsVector *result)
{
	const TextState *state = state_of(call);
	Datum			*out = create_result(args, result);
	CsStrings		 strings;

	if (!state->has_plain_case)
		return false;
	call->infallible = state->is_ascii_only || GetDatabaseEncoding() == PG_UTF8;
	strings = cs_search_strings(args, 0);
	cs_mask_foreach(row, &args->rows)
	{
		CsSlice string = cs_text_slice(strings.datums[row]);

		if (!state->is_ascii_only && !cs_search_is_ascii(string))
		{
			cs_mask_set(&args->leftovers, row);
			continue;
		}
		out[row] = PointerGetDatum(cs_text_create(args->scratch, string.nbytes));
		cs_search_change_case(VARDATA(out[row]), string, call->kernel->option);
	}
	return true;
}

/* A cast to text goes by the name of its type's output function. */
static bool
print_integers(CsCall *call, CsArguments *args, CsVector *result)
{
	Datum *out = create_result(args, result);

	if (call->expr.type.length != -1)
		return false;
	cs_mask_foreach(row, &args->rows)
	{
		text *digits = cs_text_create(args->scratch, MAXINT8LEN + 1);

		SET_VARSIZE(digits, VARHDRSZ + pg_lltoa(CS_LANES(args->vectors[0])[row], VARDATA(digits)));
		out[row] = PointerGetDatum(digits);
	}
	return true;
}

/* Integers from a small range are printed once each, and so make a dictionary. */
static bool
keep_if_few(CsCall *call, CsArguments *args, CsVector *result)
{
	*result = cs_vector_bounded(args->vectors[0], &args->rows, false);
	return (uint64) result->max - result->min < MAX_FEW_NVALUES;
}

const CsKernel cs_text_kernels[] = {{F_INT2OUT, print_integers, .coarsen = keep_if_few},
									{F_INT4OUT, print_integers, .coarsen = keep_if_few},
									{F_INT8OUT, print_integers, .coarsen = keep_if_few},
									{F_LENGTH_TEXT, measure, NULL, true},
									{F_TEXTLEN, measure, NULL, true},
									{F_CHAR_LENGTH_TEXT, measure, NULL, true},
									{F_CHARACTER_LENGTH_TEXT, measure, NULL, true},
									{F_OCTET_LENGTH_TEXT, measure, NULL, false},
									{F_OCTET_LENGTH_BPCHAR, measure, NULL, false},
									{F_OCTET_LENGTH_BYTEA, measure, NULL, false},
									{F_LENGTH_BYTEA, measure, NULL, false},
									{F_POSITION_TEXT_TEXT, locate},
									{F_STRPOS, locate},
									{F_SUBSTR_TEXT_INT4, cut, NULL, SUBSTRING},
									{F_SUBSTR_TEXT_INT4_INT4, cut, NULL, SUBSTRING},
									{F_SUBSTRING_TEXT_INT4, cut, NULL, SUBSTRING},
									{F_SUBSTRING_TEXT_INT4_INT4, cut, NULL, SUBSTRING},
									{F_LEFT, cut, NULL, LEFT},
									{F_RIGHT, cut, NULL, RIGHT},
									{F_LTRIM_TEXT, trim, NULL, TRIM_START},
									{F_LTRIM_TEXT_TEXT, trim, NULL, TRIM_START},
									{F_RTRIM_TEXT, trim, NULL, TRIM_END},
									{F_RTRIM_TEXT_TEXT, trim, NULL, TRIM_END},
									{F_TEXT_BPCHAR, trim, NULL, TRIM_END},
									{F_BTRIM_TEXT, trim, NULL, TRIM_START | TRIM_END},
									{F_BTRIM_TEXT_TEXT, trim, NULL, TRIM_START | TRIM_END},
									{F_SPLIT_PART, split},
									{F_REPLACE, replace},
									{F_TEXTCAT, concatenate},
									{F_LOWER_TEXT, change_case, NULL, 'A'},
									{F_UPPER_TEXT, change_case, NULL, 'a'},
									{InvalidOid}};
