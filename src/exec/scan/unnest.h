/*
 * unnest.h
 *		The node that gives a row for each element of its child's arrays.
 *
 * Its scan tuple is the child's output, the element, and for a lateral call its ordinality
 * and any fields of it.
 */
#ifndef CS_UNNEST_H
#define CS_UNNEST_H

#include "exec/node/plan.h"

/* In custom_exprs, the array and then the fields; in custom_private, the function and whether the join is a left one. */
#define CS_UNNEST_ARRAY (CS_EXPRS_TOP_COUNTS + 1)
#define CS_UNNEST_FUNCTION (CS_PRIVATE_TOP_ORDER + 1)

extern const CustomScanMethods cs_unnest_methods;

#endif
