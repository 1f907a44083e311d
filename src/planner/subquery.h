/*
 * subquery.h
 *		Turn subqueries that PostgreSQL would run row by row into joins.
 */
#ifndef CS_SUBQUERY_H
#define CS_SUBQUERY_H

#include "nodes/parsenodes.h"

/* Rewrite a query and those within it in place, wherever they read columnstore tables. */
extern void cs_subqueries_to_joins(Query *query, bool is_cursor);

#endif
