/*
 * regex_syntax.h
 *		Translate PostgreSQL's regular expressions for PCRE2.
 */
#ifndef CS_REGEX_SYNTAX_H
#define CS_REGEX_SYNTAX_H

#include "exec/kernel/search.h"

typedef struct CsTranslation
{
	char   *pattern;	 /* for PCRE2_DOTALL, and PCRE2_UTF in a UTF-8 database */
	bool	ascii_only;	 /* does it hold only for ASCII strings? */
	bool	same_places; /* are the match and its groups PostgreSQL's, beyond there being one? */
	int		ngroups;
	CsSieve sieve;
} CsTranslation;

/* Does PostgreSQL accept a pattern?  Raises no error if the collation is bytewise. */
extern bool cs_regex_is_valid(CsSlice pattern, int flags, Oid collation);

/*
 * Translate a valid pattern, whose flags are REG_ADVANCED and perhaps REG_ICASE,
 * in the current context.  False if it has syntax whose agreement is not known.
 */
extern bool cs_regex_translate(CsSlice pattern, int flags, Oid collation, CsTranslation *result);

#endif
