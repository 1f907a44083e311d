/*
 * query.h
 *		The option compact_query: what its query must be like, and running it.
 *
 * The query has one output for each column that is not generated, under its name.
 */
#ifndef CS_POLICY_QUERY_H
#define CS_POLICY_QUERY_H

#include "storage/definition.h"
#include "utils/tuplestore.h"

/* Store the caller's query, whose outputs are for the table's columns in their order. */
extern void cs_query_store(Relation rel, const char *sql);

/* Its CsDefinitionCheck. */
extern void cs_query_check(Relation rel, const Query *query);

/* Which rows that the query has already made may change when there are new ones? */
typedef enum CsReach
{
	CS_REACH_NONE,	 /* it takes each row alone */
	CS_REACH_BUCKET, /* those with the time that it gives to a new one */
	CS_REACH_ALL
} CsReach;

typedef struct CsQueryShape
{
	CsReach reach;
	bool	may_read_clock; /* so that its result can change while the rows do not */

	/* For CS_REACH_BUCKET: a column of times, and its output, which reads no other. */
	AttrNumber attno;
	Expr	  *bucket;
} CsQueryShape;

extern CsQueryShape cs_query_shape(Relation rel, const Query *query);

/*
 * Run it as its owner.  Both stores hold rows of the table; generated columns are
 * null in the result.  Takes interrupts, and yields.
 */
extern Tuplestorestate *cs_query_run(Relation rel, const CsDefinition *definition,
									 Tuplestorestate *rows);

extern Tuplestorestate *cs_query_begin_store(void);

#endif
