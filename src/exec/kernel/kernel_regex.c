/*
 * kernel_regex.c
 *		Run constant regular expressions with PCRE2's JIT.
 *
 * PCRE2 backtracks, and cannot be interrupted.  So it gets only short strings
 * and a limit on its steps, and PostgreSQL's engine takes what it leaves.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "catalog/pg_type.h"
#include "exec/kernel/regex_syntax.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"

/* CsKernel.option */
#define NEGATED 1
#define FOLDED 2
#define FIRST_GROUP 4

/* Compiling costs as much as PostgreSQL takes for this many strings. */
#define MIN_NSTRINGS 100

#define MAX_STRING_NBYTES 4096
#define MAX_NSTEPS 20000

/* PCRE2 is given up when it has run out of steps on more than one string in this many. */
#define MAX_FAILURE_RATIO 100

typedef enum Outcome
{
	NO_MATCH,
	MATCH,
	UNKNOWN
} Outcome;

typedef struct Regex
{
	MemoryContext		  context; /* resetting it frees PCRE2's memory too */
	MemoryContextCallback callback;
	uint64				  nstrings;
	uint64				  nfailures;
	bool				  is_compiled; /* or found unfit */
	bool				  is_global;
	CsTranslation		  translation;

	/* For strings of single-byte characters and for others.  NULL if there is none. */
	pcre2_code			*narrow;
	pcre2_code			*wide;
	pcre2_match_context *limits;
	pcre2_match_data	*match;
	const PCRE2_SIZE	*places;
} Regex;

static void
release(void *argument)
{
	Regex *regex = argument;

	pcre2_code_free(regex->narrow);
	pcre2_code_free(regex->wide);
	pcre2_match_context_free(regex->limits);
	pcre2_match_data_free(regex->match);
	*regex = (Regex){.context = regex->context};
}

/* Of the flags in a function's last argument, c, i and for replacing g are known. */
static bool
parse_flags(CsCall *call, Regex *regex, int *flags)
{
	bool replaces = call->kernel->function == F_REGEXP_REPLACE_TEXT_TEXT_TEXT ||
					call->kernel->function == F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT;
	Datum	constant;
	CsSlice letters;

	*flags = REG_ADVANCED | (call->kernel->option & FOLDED ? REG_ICASE : 0);
	if (call->nargs == 2 + replaces)
		return true;
	if (!cs_call_constant(call, call->nargs - 1, &constant))
		return false;
	letters = cs_text_slice(constant);
	for (Size i = 0; i < letters.nbytes; i++)
	{
		if (letters.data[i] == 'g' && replaces)
			regex->is_global = true;
		else if (letters.data[i] == 'i' || letters.data[i] == 'c')
			*flags = REG_ADVANCED | (letters.data[i] == 'i' ? REG_ICASE : 0);
		else
			return false;
	}
	return true;
}

/* With its start-up optimizations, the JIT of PCRE2 10.42 misses (aa|b|a)\w+[^a]{2} in "aabb". */
static pcre2_code *
compile_code(const char *pattern, uint32 options)
{
	int			error;
	PCRE2_SIZE	offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR) pattern, PCRE2_ZERO_TERMINATED,
					  options | PCRE2_DOTALL | PCRE2_NO_START_OPTIMIZE, &error, &offset, NULL);

	if (code != NULL && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0)
		return code;
	pcre2_code_free(code);
	return NULL;
}

static void
compile(CsCall *call, Regex *regex)
{
	CsTranslation *translation = &regex->translation;
	Datum		   pattern;
	int			   flags;

	regex->is_compiled = true;
	if (!cs_search_is_bytewise(call->collation) || !cs_call_constant(call, 1, &pattern) ||
		!parse_flags(call, regex, &flags) ||
		!cs_regex_is_valid(cs_text_slice(pattern), flags, call->collation))
		return;
	call->infallible = call->kernel->test != NULL;
	if (!cs_regex_translate(cs_text_slice(pattern), flags, call->collation, translation) ||
		(call->kernel->test == NULL && !translation->same_places))
		return;
	regex->limits = pcre2_match_context_create(NULL);
	regex->match = pcre2_match_data_create(translation->ngroups + 1, NULL);
	if (regex->limits == NULL || regex->match == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	pcre2_set_match_limit(regex->limits, MAX_NSTEPS);
	regex->places = pcre2_get_ovector_pointer(regex->match);

	/* A pattern that names wide characters compiles only for UTF-8. */
	regex->narrow = compile_code(translation->pattern, 0);
	if (GetDatabaseEncoding() == PG_UTF8 && (!translation->ascii_only || regex->narrow == NULL))
		regex->wide = compile_code(translation->pattern, PCRE2_UTF);
}

/* NULL if the kernel has nothing to do: it then returns *result. */
static Regex *
prepare(CsCall *call, CsArguments *args, bool *result)
{
	bool   stale;
	Regex *regex = cs_call_state(call, sizeof(Regex), &stale);

	if (regex->context == NULL)
		regex->context = AllocSetContextCreate(
			call->compiler->context, "columnstore regular expression", ALLOCSET_SMALL_SIZES);
	if (stale)
	{
		MemoryContextReset(regex->context);
		regex->callback = (MemoryContextCallback){release, regex};
		MemoryContextRegisterResetCallback(regex->context, &regex->callback);
		call->infallible = false;
	}
	regex->nstrings += cs_mask_count(&args->rows);
	*result = regex->nstrings < MIN_NSTRINGS;
	if (*result)
	{
		args->leftovers = args->rows;
		return NULL;
	}
	if (!regex->is_compiled)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(regex->context);

		compile(call, regex);
		MemoryContextSwitchTo(caller_context);
	}
	if ((regex->narrow == NULL && regex->wide == NULL) ||
		regex->nfailures > regex->nstrings / MAX_FAILURE_RATIO)
		return NULL;
	return regex;
}

/* The code that holds for a string, or NULL. */
static inline const pcre2_code *
code_for(const Regex *regex, CsSlice string)
{
	CHECK_FOR_INTERRUPTS();
	if (string.nbytes > MAX_STRING_NBYTES)
		return NULL;
	if (GetDatabaseEncoding() != PG_UTF8 || cs_search_is_ascii(string))
		return regex->narrow ? regex->narrow : regex->wide;

	/* PCRE2 could read past a broken character. */
	if (regex->translation.ascii_only ||
		pg_encoding_verifymbstr(PG_UTF8, string.data, string.nbytes) != string.nbytes)
		return NULL;
	return regex->wide;
}

static inline Outcome
run(Regex *regex, const pcre2_code *code, CsSlice string, Size start)
{
	int status;

	if (code == NULL)
		return UNKNOWN;
	status = pcre2_jit_match(code, (PCRE2_SPTR) string.data, string.nbytes, start, 0, regex->match,
							 regex->limits);
	regex->nfailures += status < PCRE2_ERROR_NOMATCH;
	return status > 0 ? MATCH : status == PCRE2_ERROR_NOMATCH ? NO_MATCH : UNKNOWN;
}

/* A group of the last match, whose data is NULL if it took no part. */
static inline CsSlice
group_of(const Regex *regex, CsSlice string, int group)
{
	if (group > regex->translation.ngroups || regex->places[2 * (Size) group] == PCRE2_UNSET)
		return (CsSlice){0};
	return cs_slice_between(string.data + regex->places[2 * (Size) group],
							string.data + regex->places[2 * (Size) group + 1]);
}

/* Makes a row's result from its first match: zero for null.  False if it cannot. */
typedef bool (*Builder)(CsCall *call, CsScratch *scratch, const pcre2_code *code, CsSlice string,
						Datum *value);

/* Set the rows that match, and their values if there is a builder. */
static pg_attribute_always_inline void
match_all(CsCall *call, CsArguments *args, const CsStrings *strings, Builder build, Datum *values,
		  CsMask *matches)
{
	Regex		 *regex = call->state;
	CsMask		  sieved;
	CsRows		  rows = cs_sieve_apply(&regex->translation.sieve, args->scratch, strings, &sieved);
	MemoryContext caller_context = MemoryContextSwitchTo(args->scratch->context);

	cs_mask_clear(matches);
	for (int i = 0; i < rows.count; i++)
	{
		int				  row = rows.list[i];
		CsSlice			  string = cs_text_slice(strings->datums[row]);
		const pcre2_code *code = code_for(regex, string);
		Outcome			  outcome = run(regex, code, string, 0);

		if (outcome == NO_MATCH)
			continue;
		if (outcome == UNKNOWN ||
			(build != NULL && !build(call, args->scratch, code, string, &values[row])))
			cs_mask_set(&args->leftovers, row);
		else if (build != NULL && values[row] == 0)
			continue;
		cs_mask_set(matches, row);
	}
	MemoryContextSwitchTo(caller_context);
}

static bool
test_match(CsCall *call, CsArguments *args, CsMask *trues)
{
	bool	  done;
	CsStrings strings;
	CsMask	  matches;

	if (prepare(call, args, &done) == NULL)
		return done;
	strings = cs_search_strings(args, 0);
	match_all(call, args, &strings, NULL, NULL, &matches);
	if (call->kernel->option & NEGATED)
		cs_mask_remove(trues, &matches);
	else
		*trues = matches;
	return true;
}

static bool
build_substring(CsCall *call, CsScratch *scratch, const pcre2_code *code, CsSlice string,
				Datum *value)
{
	Regex  *regex = call->state;
	CsSlice part = group_of(regex, string,
							call->kernel->option & FIRST_GROUP && regex->translation.ngroups > 0);

	*value = part.data ? cs_text_copy(scratch, part) : 0;
	return true;
}

static bool
build_array(CsCall *call, CsScratch *scratch, const pcre2_code *code, CsSlice string, Datum *value)
{
	Regex *regex = call->state;
	int	   count = Max(regex->translation.ngroups, 1);
	Datum *parts = cs_arena_alloc(&scratch->arena, count * sizeof(Datum));
	bool  *nulls = cs_arena_alloc(&scratch->arena, count * sizeof(bool));
	int	   lower_bound = 1;

	for (int i = 0; i < count; i++)
	{
		CsSlice part = group_of(regex, string, i + (regex->translation.ngroups > 0));

		nulls[i] = part.data == NULL;
		parts[i] = nulls[i] ? 0 : cs_text_copy(scratch, part);
	}
	*value = PointerGetDatum(construct_md_array(parts, nulls, 1, &count, &lower_bound, TEXTOID, -1,
												false, TYPALIGN_INT));
	return true;
}

/* A replaced string on its way. */
typedef struct Output
{
	Size nbytes;
	char data[2 * MAX_STRING_NBYTES + CS_ARENA_SLACK_NBYTES];
} Output;

static pg_attribute_always_inline bool
append(Output *output, CsSlice slice)
{
	if (slice.nbytes > sizeof(output->data) - CS_ARENA_SLACK_NBYTES - output->nbytes)
		return false;
	if (slice.nbytes > 0)
		cs_search_copy(output->data + output->nbytes, slice);
	output->nbytes += slice.nbytes;
	return true;
}

/* \1 to \9 and \& stand for parts of the match, and \\ for a backslash. */
static inline bool
append_substitute(Output *output, const Regex *regex, CsSlice string, CsSlice substitute)
{
	for (Size i = 0; i < substitute.nbytes; i++)
	{
		CsSlice piece = {&substitute.data[i], 1};
		char	escaped = *piece.data == '\\' && i + 1 < substitute.nbytes ? piece.data[1] : '\0';

		if (escaped == '&' || (escaped >= '1' && escaped <= '9'))
		{
			piece = group_of(regex, string, escaped == '&' ? 0 : escaped - '0');
			i++;
		}
		i += escaped == '\\';
		if (!append(output, piece))
			return false;
	}
	return true;
}

static bool
build_replaced(CsCall *call, CsScratch *scratch, const pcre2_code *code, CsSlice string,
			   Datum *value)
{
	Regex	   *regex = call->state;
	const char *rest = string.data;
	Outcome		outcome = MATCH;
	Datum		substitute;
	Output		output;

	output.nbytes = 0;
	cs_call_constant(call, 2, &substitute);
	while (outcome == MATCH)
	{
		CsSlice match = group_of(regex, string, 0);
		Size	next = regex->places[1];

		if (!append(&output, cs_slice_between(rest, match.data)) ||
			!append_substitute(&output, regex, string, cs_text_slice(substitute)))
			return false;
		rest = cs_slice_end(match);
		if (!regex->is_global || (match.nbytes == 0 && next == string.nbytes))
			break;
		outcome =
			run(regex, code, string,
				next + (match.nbytes == 0 ? pg_encoding_mblen(GetDatabaseEncoding(), rest) : 0));
	}
	if (outcome == UNKNOWN || !append(&output, cs_slice_between(rest, cs_slice_end(string))))
		return false;
	*value = cs_text_copy(scratch, (CsSlice){output.data, output.nbytes});
	return true;
}

/* Without a match, the result is null or else the string itself. */
static pg_attribute_always_inline bool
build_all(CsCall *call, CsArguments *args, Builder build, bool keeps_string, CsVector *result)
{
	Datum	 *values = (Datum *) cs_scratch_lanes(args->scratch, args->nrows);
	bool	  done;
	CsStrings strings;
	CsMask	  matches;

	result->values = values;
	if (prepare(call, args, &done) == NULL)
		return done;
	strings = cs_search_strings(args, 0);
	if (keeps_string)
		memcpy(values, strings.datums, args->nrows * sizeof(Datum));
	match_all(call, args, &strings, build, values, &matches);
	if (!keeps_string)
		args->rows = matches;
	return true;
}

static bool
extract_substring(CsCall *call, CsArguments *args, CsVector *result)
{
	return build_all(call, args, build_substring, false, result);
}

static bool
extract_groups(CsCall *call, CsArguments *args, CsVector *result)
{
	return build_all(call, args, build_array, false, result);
}

static bool
replace_matches(CsCall *call, CsArguments *args, CsVector *result)
{
	return cs_expr_is_constant(call->args[2]) &&
		   build_all(call, args, build_replaced, true, result);
}

const CsKernel cs_regex_kernels[] = {{F_TEXTREGEXEQ, NULL, test_match},
									 {F_TEXTREGEXNE, NULL, test_match, NEGATED},
									 {F_TEXTICREGEXEQ, NULL, test_match, FOLDED},
									 {F_TEXTICREGEXNE, NULL, test_match, FOLDED | NEGATED},
									 {F_BPCHARREGEXEQ, NULL, test_match},
									 {F_BPCHARREGEXNE, NULL, test_match, NEGATED},
									 {F_BPCHARICREGEXEQ, NULL, test_match, FOLDED},
									 {F_BPCHARICREGEXNE, NULL, test_match, FOLDED | NEGATED},
									 {F_REGEXP_LIKE_TEXT_TEXT, NULL, test_match},
									 {F_REGEXP_LIKE_TEXT_TEXT_TEXT, NULL, test_match},
									 {F_SUBSTRING_TEXT_TEXT, extract_substring, NULL, FIRST_GROUP},
									 {F_REGEXP_SUBSTR_TEXT_TEXT, extract_substring},
									 {F_REGEXP_MATCH_TEXT_TEXT, extract_groups},
									 {F_REGEXP_MATCH_TEXT_TEXT_TEXT, extract_groups},
									 {F_REGEXP_REPLACE_TEXT_TEXT_TEXT, replace_matches},
									 {F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT, replace_matches},
									 {InvalidOid}};
