/*
 * nested_estimates.h
 *		Estimates for the parts of nested columns, of which ANALYZE knows nothing.
 */
#ifndef CS_NESTED_ESTIMATES_H
#define CS_NESTED_ESTIMATES_H

#include "nodes/pathnodes.h"

/* Correct the rows of a table under conditions on paths, or of a lateral unnesting. */
extern void cs_estimate_nested_rows(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

/* How many rows a call that cs_unnested_array() takes gives for one row. */
extern double cs_estimate_elements(PlannerInfo *root, Node *call);

#endif
