/*
 * topn.h
 *		Drop the rows that cannot be among the first of an ORDER BY with a LIMIT.
 *
 * PostgreSQL still sorts and counts what is left.
 */
#ifndef CS_TOPN_H
#define CS_TOPN_H

#include "exec/expr/condition.h"
#include "utils/sortsupport.h"

/* Beyond this, a sort does as well. */
#define CS_TOPN_MAX_NROWS 200000

typedef struct CsTopN CsTopN;

/* order has three Oids for each key: its operator, its collation, and whether nulls come first. */
extern void cs_order_prepare(SortSupport keys, List *order);

/* One key's part of such an order. */
extern List *cs_order_of(const SortGroupClause *clause, Node *key);

/* The number of rows wanted is the sum of counts. */
extern CsTopN *cs_topn_create(CsCompiler *compiler, List *keys, List *order, List *counts);

/* Forget the rows and work out the count.  False if no rows can be dropped. */
extern bool cs_topn_begin(CsTopN *top);

extern bool cs_topn_is_descending(const CsTopN *top);

/* Compete with the rows of another, which has begun, until one of the two begins again. */
extern void cs_topn_share(CsTopN *top, CsTopN *other);

/* For a scan: what every row that could still enter satisfies, or NULL. */
extern CsCondition *cs_topn_condition(CsTopN *top);

/*
 * Keep active only the rows that are among the first so far.  Each is
 * remembered as position + places[row], or + row if places is NULL.
 */
extern void cs_topn_offer(CsTopN *top, CsBatch *batch, int64 position, const uint16 *places);

/* The positions of the first rows, ascending.  They last until cs_topn_begin(). */
extern const int64 *cs_topn_positions(CsTopN *top, int *npositions);

#endif
