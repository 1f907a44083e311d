/*
 * regex_syntax.c
 *		Translate the regular expressions on which PCRE2 agrees with PostgreSQL.
 *
 * Nothing is left to PCRE2's idea of a letter or a case: PostgreSQL's engine is
 * asked which single-byte characters each class matches, and they are listed.
 * Without back references a pattern is then a regular language, so both engines
 * agree on whether a string matches, and on where the first match starts.
 *
 * They may differ in where it and its groups end.  PostgreSQL wants each part as
 * long as can be, while PCRE2 takes the first way that works.  Call a pattern a
 * chain if, without its plain parentheses, it is a sequence of anchors and of
 * greedily repeated classes.  Given two ways to share a string among those
 * links, taking the later end for each link is a third.  So one way has all the
 * latest ends, and both engines find it.  The same holds with links that choose
 * among words, if all ways agree on where such a link starts, and if no word
 * comes before a longer one that could also match.
 */
#include "postgres.h"

#include "exec/kernel/regex_syntax.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "shims.h"
#include "utils/pg_locale.h"

#define MAX_PATTERN_NBYTES 1000
#define UNBOUNDED PG_INT32_MAX

/* The only other cases that any locale gives to an ASCII letter. */
#define DOTTED_CAPITAL_I 0x130
#define DOTLESS_SMALL_I 0x131

/* [:cntrl:] reaches this far beyond ASCII, even in the C locale. */
#define LAST_CONTROL 0x9F

typedef struct Class
{
	uint64 bytes[4]; /* its characters of one byte */
	bool   has_wide; /* may it have others? */
} Class;

typedef enum AtomKind
{
	ATOM_CLASS,
	ATOM_ANCHOR,
	ATOM_GROUP
} AtomKind;

typedef struct Atom
{
	AtomKind kind;
	int		 min;
	int		 max;
	Class	 members;
	pg_wchar wide_literal; /* if that is the one member */
	bool	 captures;
	List	*branches; /* of Lists of Atoms */
} Atom;

typedef struct Parser
{
	const pg_wchar *next; /* ends with a zero */
	int				flags;
	Oid				collation;
	pg_wchar		first_wide;
	bool			failed;
	bool			has_lazy;
	StringInfoData	out;
	CsTranslation  *result;
} Parser;

/* A walk along a chain. */
typedef struct Chain
{
	bool  is_settled; /* do all ways agree so far, if the next link is outside rivals? */
	Class rivals;	  /* what would have let the last link go on */
} Chain;

static List *parse_branches(Parser *parser);

static inline bool
class_has(const Class *class, pg_wchar c)
{
	return class->bytes[c / 64] >> c % 64 & 1;
}

static inline void
class_add(Class *class, pg_wchar c)
{
	class->bytes[c / 64] |= UINT64CONST(1) << c % 64;
}

static bool
classes_overlap(const Class *a, const Class *b)
{
	uint64 common = a->has_wide && b->has_wide;

	for (int i = 0; i < lengthof(a->bytes); i++)
		common |= a->bytes[i] & b->bytes[i];
	return common != 0;
}

static void
class_merge(Class *class, const Class *other)
{
	for (int i = 0; i < lengthof(class->bytes); i++)
		class->bytes[i] |= other->bytes[i];
	class->has_wide |= other->has_wide;
}

static bool
is_one_of(pg_wchar c, const char *set)
{
	return c > 0 && c < 128 && strchr(set, c) != NULL;
}

static bool
accept_text(Parser *parser, const char *ascii)
{
	int i = 0;

	for (; ascii[i] != '\0'; i++)
		if (parser->next[i] != ascii[i])
			return false;
	parser->next += i;
	return true;
}

static bool
engine_matches(regex_t *regex, pg_wchar c)
{
	return pg_regexec(regex, &c, 1, 0, NULL, 0, NULL, 0) == REG_OKAY;
}

/*
 * Ask PostgreSQL what a piece of the pattern matches.  Its wide characters are
 * those that are listed, or if negated the others, unless a locale has a say.
 */
static void
probe_class(Parser *parser, const pg_wchar *source, int length, bool negated, bool by_locale,
			Class *class)
{
	regex_t regex;

	if (pg_regcomp(&regex, source, length, parser->flags | REG_NOSUB, parser->collation) !=
		REG_OKAY)
	{
		parser->failed = true;
		return;
	}
	for (pg_wchar c = 1; c < parser->first_wide; c++)
		if (engine_matches(&regex, c))
			class_add(class, c);
	if (parser->flags & REG_ICASE && GetDatabaseEncoding() == PG_UTF8)
		by_locale |= engine_matches(&regex, DOTTED_CAPITAL_I) != negated ||
					 engine_matches(&regex, DOTLESS_SMALL_I) != negated;
	pg_regfree(&regex);
	if (by_locale && GetDatabaseEncoding() == PG_UTF8 && !lc_ctype_is_c(parser->collation))
		class->has_wide = parser->result->ascii_only = true;
}

static void
emit_class(Parser *parser, const Class *class, bool negated, const char *wide_ranges)
{
	int start;

	appendStringInfoString(&parser->out, negated ? "[^" : "[");
	start = parser->out.len;
	for (pg_wchar c = 1; c < parser->first_wide; c++)
		if (class_has(class, c) != negated)
			appendStringInfo(&parser->out, "\\x{%x}", c);
	appendStringInfoString(&parser->out, wide_ranges);

	/* A class may not be empty, and no text has a zero byte. */
	appendStringInfoString(&parser->out, parser->out.len == start ? "\\x{0}]" : "]");
}

/* The character that comes next or that an escape stands for; zero for any other escape. */
static pg_wchar
parse_character(Parser *parser)
{
	static const char letters[] = "nrtf";
	pg_wchar		  c = *parser->next;

	if (c == 0)
		return 0;
	parser->next++;
	if (c != '\\')
		return c;
	if ((c = *parser->next) == 0)
		return 0;
	parser->next++;
	if (is_one_of(c, letters))
		return "\n\r\t\f"[strchr(letters, c) - letters];
	return is_one_of(c, " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~") ? c : 0;
}

/* Skip a named class within brackets, and list the wide characters that it always has. */
static bool
accept_named_class(Parser *parser, StringInfo wide)
{
	if (accept_text(parser, "\\d") || accept_text(parser, "\\s") || accept_text(parser, "\\w"))
		return true;
	if (!accept_text(parser, "[:"))
		return false;

	if (accept_text(parser, "cntrl") && parser->first_wide <= LAST_CONTROL)
		appendStringInfo(wide, "\\x{%x}-\\x{%x}", parser->first_wide, LAST_CONTROL);
	while (*parser->next >= 'a' && *parser->next <= 'z')
		parser->next++;
	parser->failed |= !accept_text(parser, ":]");
	return true;
}

static void
parse_brackets(Parser *parser, Atom *atom)
{
	const pg_wchar *start = parser->next++;
	bool			negated = accept_text(parser, "^");
	bool			by_locale = false;
	StringInfoData	wide;

	initStringInfo(&wide);
	do
	{
		pg_wchar first;
		pg_wchar last;

		if (accept_named_class(parser, &wide))
		{
			by_locale = true;
			continue;
		}
		parser->failed |= accept_text(parser, "[.") || accept_text(parser, "[=");
		first = last = parse_character(parser);
		if (parser->next[0] == '-' && parser->next[1] != ']')
		{
			parser->next++;
			parser->failed |= *parser->next == '[';
			last = parse_character(parser);
		}
		parser->failed |= first == 0 || last < first;
		if (last >= parser->first_wide)
			appendStringInfo(&wide, "\\x{%x}-\\x{%x}", Max(first, parser->first_wide), last);
	} while (!parser->failed && !accept_text(parser, "]"));
	if (parser->failed)
		return;
	atom->members.has_wide = negated || wide.len > 0;
	probe_class(parser, start, parser->next - start, negated,
				by_locale || (wide.len > 0 && parser->flags & REG_ICASE), &atom->members);
	emit_class(parser, &atom->members, negated, wide.data);
}

static void
parse_literal(Parser *parser, Atom *atom)
{
	const pg_wchar *start = parser->next;
	pg_wchar		c = parse_character(parser);
	bool			is_wide = c >= parser->first_wide;

	parser->failed |= c == 0;
	if (parser->flags & REG_ICASE && c >= 'A')
		probe_class(parser, start, parser->next - start, false, is_wide, &atom->members);
	else if (!is_wide)
		class_add(&atom->members, c);
	if (is_wide && !atom->members.has_wide)
		atom->wide_literal = c;
	atom->members.has_wide |= is_wide;
	emit_class(parser, &atom->members, false, is_wide ? psprintf("\\x{%x}", c) : "");
}

/* \d, \s, \w and their capitals. */
static void
emit_shorthand(Parser *parser, pg_wchar letter, Class *class)
{
	const pg_wchar source[] = {'\\', letter};

	class->has_wide = letter < 'a';
	probe_class(parser, source, lengthof(source), letter < 'a', true, class);
	emit_class(parser, class, letter < 'a', "");
}

/* \m, \M, \y and \Y, by what may lie on either side.  W stands for a character of words. */
static void
emit_word_boundary(Parser *parser, pg_wchar letter)
{
	const char *shape = letter == 'm' ? "(?<!W)(?=W)" :
						letter == 'M' ? "(?<=W)(?!W)" :
						letter == 'y' ? "(?(?<=W)(?!W)|(?=W))" :
										"(?(?<=W)(?=W)|(?!W))";

	for (; *shape != '\0'; shape++)
		if (*shape == 'W')
			emit_shorthand(parser, 'w', &(Class){0});
		else
			appendStringInfoChar(&parser->out, *shape);
}

static void
parse_group(Parser *parser, Atom *atom)
{
	atom->kind = ATOM_GROUP;
	atom->captures = !accept_text(parser, "?:");
	parser->result->ngroups += atom->captures;
	appendStringInfoString(&parser->out, atom->captures ? "(" : "(?:");
	atom->branches = parse_branches(parser);
	parser->failed |= !accept_text(parser, ")");
	appendStringInfoChar(&parser->out, ')');
}

static int
parse_count(Parser *parser)
{
	int count = 0;

	parser->failed |= !is_one_of(*parser->next, "0123456789");
	while (is_one_of(*parser->next, "0123456789") && count < 1000)
		count = count * 10 + *parser->next++ - '0';
	return count;
}

static void
parse_quantifier(Parser *parser, Atom *atom)
{
	pg_wchar c = *parser->next;

	atom->min = atom->max = 1;
	if (!is_one_of(c, "*+?{"))
		return;
	parser->next++;
	atom->min = c == '{' ? parse_count(parser) : c == '+';
	atom->max = c == '{' ? atom->min : c == '?' ? 1 : UNBOUNDED;
	if (c == '{' && accept_text(parser, ","))
		atom->max = *parser->next == '}' ? UNBOUNDED : parse_count(parser);
	parser->failed |=
		(c == '{' && !accept_text(parser, "}")) || atom->kind == ATOM_ANCHOR || atom->max == 0;
	appendStringInfo(&parser->out, atom->max == UNBOUNDED ? "{%d,}" : "{%d,%d}", atom->min,
					 atom->max);
	if (accept_text(parser, "?"))
	{
		parser->has_lazy = true;
		appendStringInfoChar(&parser->out, '?');
	}
}

static Atom *
parse_atom(Parser *parser)
{
	Atom	*atom = palloc0(sizeof(Atom));
	pg_wchar escaped = *parser->next == '\\' ? parser->next[1] : 0;

	if (accept_text(parser, "("))
		parse_group(parser, atom);
	else if (*parser->next == '[')
		parse_brackets(parser, atom);
	else if (accept_text(parser, "."))
	{
		atom->members = (Class){{PG_UINT64_MAX, PG_UINT64_MAX, PG_UINT64_MAX, PG_UINT64_MAX}, true};
		appendStringInfoChar(&parser->out, '.');
	}
	else if (is_one_of(*parser->next, "^$") || is_one_of(escaped, "AZ"))
	{
		atom->kind = ATOM_ANCHOR;
		appendStringInfoString(&parser->out,
							   *parser->next == '^' || escaped == 'A' ? "\\A" : "\\z");
		parser->next += escaped ? 2 : 1;
	}
	else if (is_one_of(escaped, "mMyY"))
	{
		atom->kind = ATOM_ANCHOR;
		emit_word_boundary(parser, escaped);
		parser->next += 2;
	}
	else if (is_one_of(escaped, "dswDSW"))
	{
		emit_shorthand(parser, escaped, &atom->members);
		parser->next += 2;
	}
	else if (is_one_of(*parser->next, "*+?{"))
		parser->failed = true;
	else
		parse_literal(parser, atom);
	parse_quantifier(parser, atom);
	return atom;
}

static List *
parse_branches(Parser *parser)
{
	List *branches = NIL;

	check_stack_depth();
	for (;;)
	{
		List *atoms = NIL;

		while (!parser->failed && *parser->next != 0 && !is_one_of(*parser->next, "|)"))
			atoms = lappend(atoms, parse_atom(parser));
		branches = lappend(branches, atoms);
		if (parser->failed || !accept_text(parser, "|"))
			return branches;
		appendStringInfoChar(&parser->out, '|');
	}
}

/* Add an atom to a list, without parentheses that neither repeat nor choose. */
static List *
flatten(List *links, Atom *atom)
{
	ListCell *cell;

	if (atom->kind != ATOM_GROUP || atom->min != 1 || atom->max != 1 ||
		list_length(atom->branches) > 1)
		return lappend(links, atom);
	foreach(cell, (List *) linitial(atom->branches))
		links = flatten(links, lfirst(cell));
	return links;
}

static bool
is_word(List *atoms)
{
	ListCell *cell;

	foreach(cell, atoms)
	{
		Atom *atom = lfirst(cell);

		if (atom->kind != ATOM_CLASS || atom->min != 1 || atom->max != 1)
			return false;
	}
	return atoms != NIL;
}

/* Could two words match at one place? */
static bool
words_overlap(List *a, List *b)
{
	for (int i = 0; i < Min(list_length(a), list_length(b)); i++)
		if (!classes_overlap(&((Atom *) list_nth(a, i))->members,
							 &((Atom *) list_nth(b, i))->members))
			return false;
	return true;
}

/* Pass a link, given what it may begin with. */
static void
advance(Chain *chain, const Atom *link, const Class *initials)
{
	chain->is_settled &= !classes_overlap(&chain->rivals, initials);
	if (link->min > 0)
		chain->rivals = (Class){0};
	if (link->min < link->max)
		class_merge(&chain->rivals, initials);
}

static bool
advance_over_words(Chain *chain, const Atom *link)
{
	Class initials = {0};
	bool  ends_vary = false;

	for (int i = 0; i < list_length(link->branches); i++)
	{
		List *word = list_nth(link->branches, i);

		if (!is_word(word))
			return false;
		class_merge(&initials, &((Atom *) linitial(word))->members);
		for (int j = 0; j < i; j++)
		{
			List *earlier = list_nth(link->branches, j);

			if (list_length(earlier) == list_length(word) || !words_overlap(earlier, word))
				continue;
			if (list_length(earlier) < list_length(word))
				return false;
			ends_vary = true;
		}
	}

	/* Only a link that must match can settle the one before. */
	if (link->max > 1 ||
		(link->min == 0 &&
		 memcmp(chain->rivals.bytes, (Class){0}.bytes, sizeof(initials.bytes)) != 0) ||
		(link->min == 0 && chain->rivals.has_wide))
		return false;
	advance(chain, link, &initials);
	if (!chain->is_settled)
		return false;
	chain->is_settled = !ends_vary;
	return true;
}

static bool
is_chain(List *links)
{
	Chain	  chain = {.is_settled = true};
	ListCell *cell;

	foreach(cell, links)
	{
		Atom *link = lfirst(cell);

		if (link->kind == ATOM_CLASS)
			advance(&chain, link, &link->members);
		else if (link->kind == ATOM_GROUP && !advance_over_words(&chain, link))
			return false;
	}
	return true;
}

/* The byte that is a class's only member but for case, or zero. */
static uint8
only_byte(const Class *class)
{
	uint8 only = 0;

	for (int c = 1; c < 256; c++)
	{
		if (!class_has(class, c))
			continue;
		if (only != 0 && c != pg_ascii_tolower(only))
			return 0;
		only = c;
	}
	return class->has_wide ? 0 : only;
}

/* Offer the literals that every match has, but for one that an anchor pins to the start. */
static void
offer_literals(List *links, CsSieve *sieve)
{
	StringInfoData literal;
	bool		   is_pinned = links != NIL && ((Atom *) linitial(links))->kind == ATOM_ANCHOR;
	ListCell	  *cell;

	initStringInfo(&literal);
	foreach(cell, links)
	{
		Atom *link = lfirst(cell);
		char  bytes[MAX_MULTIBYTE_CHAR_LEN + 1] = {0};

		if (link->kind == ATOM_ANCHOR)
			continue;
		if (link->kind == ATOM_CLASS && link->min > 0 && link->wide_literal != 0)
			pg_wchar2mb_with_len(&link->wide_literal, bytes, 1);
		else if (link->kind == ATOM_CLASS && link->min > 0)
			bytes[0] = only_byte(&link->members);
		appendStringInfoString(&literal, bytes);
		if (!is_pinned)
			cs_sieve_offer(sieve, (CsSlice){literal.data, literal.len});
		if (bytes[0] == '\0' || link->max > 1)
		{
			resetStringInfo(&literal);
			is_pinned = false;
		}
	}
}

static pg_wchar *
widen(CsSlice pattern, int *length)
{
	pg_wchar *wide = palloc((pattern.nbytes + 1) * sizeof(pg_wchar));

	*length = pg_mb2wchar_with_len(pattern.data, wide, pattern.nbytes);
	return wide;
}

bool
cs_regex_is_valid(CsSlice pattern, int flags, Oid collation)
{
	int		  length;
	pg_wchar *wide;
	regex_t	  regex;

	if (pattern.nbytes > MAX_PATTERN_NBYTES)
		return false;
	wide = widen(pattern, &length);
	if (pg_regcomp(&regex, wide, length, flags, collation) != REG_OKAY)
		return false;
	pg_regfree(&regex);
	return true;
}

bool
cs_regex_translate(CsSlice pattern, int flags, Oid collation, CsTranslation *result)
{
	int	   length;
	Parser parser = {.next = widen(pattern, &length),
					 .flags = flags,
					 .collation = collation,
					 .first_wide = GetDatabaseEncoding() == PG_UTF8 ? 128 : 256,
					 .result = result};
	Atom   whole = {ATOM_GROUP, 1, 1};
	List  *links;

	*result = (CsTranslation){0};
	initStringInfo(&parser.out);
	if (accept_text(&parser, "(?i)"))
		parser.flags |= REG_ICASE;
	whole.branches = parse_branches(&parser);
	if (parser.failed || *parser.next != 0)
		return false;
	links = flatten(NIL, &whole);
	result->pattern = parser.out.data;
	result->same_places = !parser.has_lazy && is_chain(links);
	offer_literals(links, &result->sieve);
	return true;
}
