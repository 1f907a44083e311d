/*
 * kernel_like.c
 *		LIKE, ILIKE and starts_with() with a constant pattern.
 *
 * A pattern is the literal pieces between its wildcards.  Taking each _ for a %
 * rejects most strings, and PostgreSQL judges the rest.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "exec/kernel/search.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "shims.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

/* CsKernel.option */
#define NEGATED 1
#define FOLDED 2
#define PREFIX 4

/* How a string is lowered. */
typedef enum Folding
{
	FOLD_NONE,
	FOLD_ASCII,		   /* only ASCII letters change */
	FOLD_MOSTLY_ASCII, /* others do, but few could then match the pattern */
	FOLD_LOCALE
} Folding;

typedef struct Like
{
	bool	 usable;
	bool	 has_underscore;
	Folding	 folding;
	int		 npieces;
	CsSlice *pieces;
	CsSieve	 sieve;
} Like;

static CsSlice
lower_in_locale(CsSlice string, Oid collation)
{
	char *lower = str_tolower(string.data, string.nbytes, collation);

	return (CsSlice){lower, strlen(lower)};
}

/* In any locale, an ASCII character other than i and k comes only from lowering one. */
static void
offer_piece(Like *like, CsSlice piece)
{
	const char *start = piece.data;

	for (const char *c = start; like->folding > FOLD_ASCII && c < cs_slice_end(piece); c++)
		if (IS_HIGHBIT_SET(*c) || *c == 'i' || *c == 'k')
		{
			cs_sieve_offer(&like->sieve, cs_slice_between(start, c));
			start = c + 1;
		}
	cs_sieve_offer(&like->sieve, cs_slice_between(start, cs_slice_end(piece)));
}

static bool
parse_like(CsCall *call, Like *like, CsSlice pattern)
{
	bool  literal = call->kernel->option & PREFIX;
	Size  npieces = 2;
	char *next;

	if (call->kernel->option & FOLDED)
	{
		if (!lc_ctype_is_c(call->collation) && GetDatabaseEncoding() != PG_UTF8)
			return false;
		pattern = lower_in_locale(pattern, call->collation);
		like->folding = lc_ctype_is_c(call->collation) ? FOLD_ASCII :
						cs_search_is_ascii(pattern) && cs_search_has_plain_case(call->collation) ?
														 FOLD_MOSTLY_ASCII :
														 FOLD_LOCALE;
	}
	for (Size i = 0; i < pattern.nbytes; i++)
		npieces += pattern.data[i] == '%' || pattern.data[i] == '_';
	like->pieces =
		MemoryContextAllocHuge(call->compiler->context, npieces * sizeof(CsSlice) + pattern.nbytes);
	next = (char *) (like->pieces + npieces);
	like->pieces[like->npieces++] = (CsSlice){next, 0};
	for (Size i = 0; i < pattern.nbytes; i++)
	{
		if (!literal && (pattern.data[i] == '%' || pattern.data[i] == '_'))
		{
			like->pieces[like->npieces++] = (CsSlice){next, 0};
			like->has_underscore |= pattern.data[i] == '_';
			continue;
		}
		if (!literal && pattern.data[i] == '\\' && ++i == pattern.nbytes)
			return false;
		*next++ = pattern.data[i];
		like->pieces[like->npieces - 1].nbytes++;
	}
	if (literal)
		like->pieces[like->npieces++] = (CsSlice){next, 0};

	/* The ends are quick to compare where they are, unless the string must be lowered first. */
	for (int i = 0; i < like->npieces; i++)
		if (like->folding != FOLD_NONE || (i > 0 && i < like->npieces - 1))
			offer_piece(like, like->pieces[i]);
	return true;
}

static inline bool
has_at(const char *place, CsSlice piece)
{
	return piece.nbytes == 0 || (place[piece.nbytes - 1] == piece.data[piece.nbytes - 1] &&
								 memcmp(place, piece.data, piece.nbytes) == 0);
}

static inline bool
match_like(const Like *like, CsSlice string)
{
	CsSlice		first = like->pieces[0];
	CsSlice		last = like->pieces[like->npieces - 1];
	const char *next;
	const char *end;

	if (like->npieces == 1)
		return cs_slice_equal(string, first);
	if (string.nbytes < first.nbytes + last.nbytes)
		return false;
	next = string.data + first.nbytes;
	end = cs_slice_end(string) - last.nbytes;
	if (!has_at(string.data, first) || !has_at(end, last))
		return false;
	for (int i = 1; i < like->npieces - 1; i++)
	{
		next = cs_search(cs_slice_between(next, end), like->pieces[i]);
		if (next == NULL)
			return false;
		next += like->pieces[i].nbytes;
	}
	return true;
}

/*
 * The characters that some locale lowers to ASCII, or that make it lower ASCII
 * differently, are accented Is, combining accents and the kelvin sign.
 */
static inline bool
may_lower_to_ascii(CsSlice string)
{
	uint32 bits = 0;

	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
	{
		CsBytes16 block = cs_search_load(string.data + i, string.nbytes - i);

		bits |= cs_search_bits((CsBytes16) ((block == 0xC3) | (block == 0xC4) | (block == 0xCC) |
											(block == 0xCD) | (block == 0xE2)),
							   string.nbytes - i);
	}
	return bits != 0;
}

static inline CsSlice
fold(CsCall *call, const Like *like, CsSlice string, CsScratch *scratch)
{
	char *lower;

	if (like->folding == FOLD_LOCALE ||
		(like->folding == FOLD_MOSTLY_ASCII && may_lower_to_ascii(string)))
		return lower_in_locale(string, call->collation);
	lower = cs_arena_alloc(&scratch->arena, string.nbytes);
	cs_search_change_case(lower, string, 'A');
	return (CsSlice){lower, string.nbytes};
}

static void
match_all(CsCall *call, const Like *like, CsArguments *args, CsMask *matches)
{
	CsStrings strings = cs_search_strings(args, 0);
	CsMask	  sieved;
	CsRows	  rows = cs_sieve_apply(&like->sieve, args->scratch, &strings, &sieved);

	cs_mask_clear(matches);
	for (int i = 0; i < rows.count; i++)
	{
		int		row = rows.list[i];
		CsSlice string = cs_text_slice(strings.datums[row]);

		CHECK_FOR_INTERRUPTS();
		if (like->folding != FOLD_NONE)
			string = fold(call, like, string, args->scratch);
		matches->words[row / 64] |= (uint64) match_like(like, string) << row % 64;
	}
}

static bool
test_like(CsCall *call, CsArguments *args, CsMask *trues)
{
	bool		  stale;
	Like		 *like = cs_call_state(call, sizeof(Like), &stale);
	MemoryContext caller_context = MemoryContextSwitchTo(args->scratch->context);
	Datum		  pattern;
	CsMask		  matches;

	if (stale)
	{
		if (like->pieces != NULL)
			pfree(like->pieces);
		*like = (Like){0};
		like->usable = cs_search_is_bytewise(call->collation) &&
					   cs_call_constant(call, 1, &pattern) &&
					   parse_like(call, like, cs_text_slice(pattern));
		call->infallible = like->usable;
	}
	if (like->usable)
	{
		match_all(call, like, args, &matches);
		if (like->has_underscore)
			args->leftovers = matches;
		if (call->kernel->option & NEGATED)
			cs_mask_remove(trues, &matches);
		else
			*trues = matches;
	}
	MemoryContextSwitchTo(caller_context);
	return like->usable;
}

/* In UTF-8, ILIKE lowers both sides.  Unlike lower(), it need not lower what the sieve rejects. */
Expr *
cs_like_simplify(Expr *expr)
{
	OpExpr	 *like = (OpExpr *) expr;
	FuncExpr *lower;
	Const	 *constant;
	CsSlice	  pattern;

	if (!IsA(like, OpExpr) || (like->opfuncid != F_TEXTLIKE && like->opfuncid != F_TEXTNLIKE))
		return expr;
	lower = linitial(like->args);
	constant = lsecond(like->args);
	if (!IsA(lower, FuncExpr) || lower->funcid != F_LOWER_TEXT ||
		lower->inputcollid != like->inputcollid || !IsA(constant, Const) || constant->constisnull ||
		GetDatabaseEncoding() != PG_UTF8 || !cs_search_is_bytewise(like->inputcollid) ||
		!cs_call_is_allowed(F_LOWER_TEXT) || !cs_call_is_allowed(like->opfuncid) ||
		!cs_call_is_allowed(F_TEXTICLIKE) || !cs_call_is_allowed(F_TEXTICNLIKE))
		return expr;
	pattern = cs_text_slice(PointerGetDatum(PG_DETOAST_DATUM(constant->constvalue)));
	if (!cs_slice_equal(pattern, lower_in_locale(pattern, like->inputcollid)))
		return expr;
	like = memcpy(palloc(sizeof(OpExpr)), like, sizeof(OpExpr));
	like->args = list_make2(linitial(lower->args), constant);
	like->opno =
		like->opfuncid == F_TEXTLIKE ? OID_TEXT_ICLIKE_OP : get_negator(OID_TEXT_ICLIKE_OP);
	like->opfuncid = get_opcode(like->opno);
	return (Expr *) like;
}

const CsKernel cs_like_kernels[] = {{F_TEXTLIKE, NULL, test_like},
									{F_TEXTNLIKE, NULL, test_like, NEGATED},
									{F_TEXTICLIKE, NULL, test_like, FOLDED},
									{F_TEXTICNLIKE, NULL, test_like, FOLDED | NEGATED},
									{F_BPCHARLIKE, NULL, test_like},
									{F_BPCHARNLIKE, NULL, test_like, NEGATED},
									{F_BPCHARICLIKE, NULL, test_like, FOLDED},
									{F_BPCHARICNLIKE, NULL, test_like, FOLDED | NEGATED},
									{F_STARTS_WITH, NULL, test_like, PREFIX},
									{InvalidOid}};
