/*
 * select.h
 *		Read and print a SELECT whose only table is "rows".
 */
#ifndef CS_SELECT_H
#define CS_SELECT_H

#include "access/tupdesc.h"
#include "nodes/parsenodes.h"

#define CS_SELECT_TABLE "rows"

/* A longer text is refused before it is parsed. */
#define CS_SELECT_MAX_NBYTES (1024 * 1024)

/*
 * Analyze one SELECT, in which "rows" has these columns, and refuse all that no
 * definition may have.  Adds the numbers of the columns that it reads to *used.
 */
extern Query *cs_select_analyze(const char *sql, TupleDesc columns, Bitmapset **used);

/* Its text for the present search path, with these names for the columns of "rows". */
extern char *cs_select_print(const Query *query, TupleDesc columns);

/* The length of a list of expressions.  Any other text raises an error. */
extern int cs_select_count_expressions(const char *list);

/* The range table entries of "rows", at all levels. */
extern List *cs_select_find_rows(Query *query);

/* The targets that are not junk. */
extern List *cs_select_outputs(const Query *query);

/* Give the outputs these names, which are String nodes. */
extern void cs_select_name_outputs(Query *query, const List *names);

#endif
