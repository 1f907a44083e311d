/*
 * items.h
 *		Split the text of an option into items, such as those of: site, "Seen at" DESC
 */
#ifndef CS_ITEMS_H
#define CS_ITEMS_H

#include "nodes/pg_list.h"

/* An identifier, folded and truncated as in SQL. */
typedef struct CsWord
{
	char *text;
	bool  is_quoted;
} CsWord;

/* A list of items, each a list of one or more CsWords.  The name is for error messages. */
extern List *cs_items_parse(const char *string, const char *option_name);

#endif
