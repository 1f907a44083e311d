/*
 * items.c
 *		Read identifiers separated by spaces and commas.
 */
#include "postgres.h"

#include "functions/items.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "parser/scansup.h"

static const char *
skip_spaces(const char *next)
{
	while (scanner_isspace(*next))
		next++;
	return next;
}

/* Returns where the word ends, or NULL if there is none. */
static const char *
read_quoted(const char *next, CsWord *word)
{
	StringInfoData text;

	initStringInfo(&text);
	for (; *next != '"' || *++next == '"'; next++)
	{
		if (*next == '\0')
			return NULL;
		appendStringInfoChar(&text, *next);
	}
	truncate_identifier(text.data, text.len, false);
	*word = (CsWord){text.data, true};
	return text.len > 0 ? next : NULL;
}

static const char *
read_word(const char *start, CsWord *word)
{
	const char *end = start;

	if (*start == '"')
		return read_quoted(start + 1, word);
	while (isalnum((unsigned char) *end) || *end == '_' || *end == '$' || IS_HIGHBIT_SET(*end))
		end++;
	*word = (CsWord){downcase_truncate_identifier(start, (int) (end - start), false), false};
	return end > start ? end : NULL;
}

List *
cs_items_parse(const char *string, const char *option_name)
{
	const char *next = skip_spaces(string);
	List	   *items = NIL;
	List	   *words = NIL;

	for (bool more = *next != '\0'; more;)
	{
		CsWord *word = palloc(sizeof(CsWord));

		CHECK_FOR_INTERRUPTS();
		next = read_word(skip_spaces(next), word);
		if (next == NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("invalid value for option \"%s\": \"%s\"", option_name, string),
					errdetail("It must be a list of names, separated by commas."));
		words = lappend(words, word);
		next = skip_spaces(next);
		more = *next != '\0';
		if (*next == ',' || !more)
		{
			items = lappend(items, words);
			words = NIL;
			next++;
		}
	}
	return items;
}
