/*
 * unnest_path.h
 *		Paths that take the elements of arrays in batches.
 */
#ifndef CS_UNNEST_PATH_H
#define CS_UNNEST_PATH_H

#include "exec/scan/unnest.h"
#include "nodes/pathnodes.h"

/* For a join whose inner side is a lateral call. */
extern void cs_add_unnest_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
								RelOptInfo *inner, JoinType type, JoinPathExtraData *extra);

/* For a call in the select list.  Must come before our own grouping of the input. */
extern void cs_add_upper_unnest_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
									  RelOptInfo *output);

/* Its argument if the expression is a call that the node can make, or else NULL. */
extern Expr *cs_unnested_array(Node *expr);

#endif
