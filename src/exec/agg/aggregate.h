/*
 * aggregate.h
 *		SQL's aggregates, as results worked out from accumulators.
 */
#ifndef CS_AGGREGATE_H
#define CS_AGGREGATE_H

#include "exec/agg/accumulator.h"
#include "exec/expr/expr.h"

typedef struct CsAggregate CsAggregate;

/* How the batch engine would compute an aggregate. */
typedef enum CsAggregateSupport
{
	CS_AGGREGATE_UNSUPPORTED,
	CS_AGGREGATE_SUPPORTED,
	CS_AGGREGATE_COLLECTING, /* it keeps all of a group's values in memory */
	CS_AGGREGATE_SHOWS_ORDER /* likewise, and the order of the rows may show in its result */
} CsAggregateSupport;

extern CsAggregateSupport cs_aggregate_support(Aggref *aggref);

/* What a row costs beyond an ordinary kernel, in units of cpu_operator_cost. */
extern double cs_aggregate_extra_cost(const Aggref *aggref);

/*
 * What must be made distinct first, and by which operators: nothing, its argument, or the
 * fields of a row that it counts.
 */
extern List *cs_aggregate_distinct_keys(const Aggref *aggref, List **operators);

/*
 * The aggregate takes args in place of its own arguments, and its DISTINCT and
 * FILTER are left to the caller.  It uses those accumulators of a list that fit,
 * and adds others at *nwords.
 */
extern CsAggregate *cs_aggregate_create(CsCompiler *compiler, Aggref *aggref, List *args,
										List **accumulators, int *nwords);

/* For DISTINCT ON: a CsAggregate for each argument, whose value is that of the first row. */
extern List *cs_aggregate_create_first(List *args, List *order, List **accumulators, int *nwords);

/* The results for some groups, whose states are at states + row * stride. */
extern const CsVector *cs_aggregate_finalize(CsAggregate *aggregate, CsScratch *scratch,
											 ExprContext *memory, int64 *states, int stride,
											 const CsRows *rows);

#endif
