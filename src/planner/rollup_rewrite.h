/*
 * rollup_rewrite.h
 *		Rewrite a query so that it takes partial states from one table.
 *
 * Afterwards each row of that table's relation stands for any number of the table's
 * rows.  It has some of their columns, and a PlaceHolderVar for each state and for each
 * key that is an expression.  The aggregates above merge the states.
 */
#ifndef CS_ROLLUP_REWRITE_H
#define CS_ROLLUP_REWRITE_H

#include "nodes/pathnodes.h"
#include "planner/rollup_cover.h"

/* All in terms of the topmost relation. */
typedef struct CsRewrite
{
	const RelOptInfo *rel; /* tells it from what another extension keeps in fdw_private */
	bool			  is_done;
	List			 *placeholders;
	List			 *meanings; /* for each of those, a key or an Aggref */
	List			 *in_place; /* what is evaluated above the relation, for cs_cover_above() */
} CsRewrite;

/* Could the query be rewritten for this base relation, given a fit rollup? */
extern bool cs_rewrite_is_possible(PlannerInfo *root, RelOptInfo *rel);

/* Rewrite it for the first rollup that is fit.  Either way cs_rewrite_of() then has a result. */
extern void cs_rewrite_query(PlannerInfo *root, RelOptInfo *rel, List *covers);

/* NULL if that has not been tried for this base relation. */
extern CsRewrite *cs_rewrite_of(PlannerInfo *root, RelOptInfo *rel);

/* How many of the query's PlaceHolderVars come from a rewrite. */
extern int cs_rewrite_nplaceholders(PlannerInfo *root);

#endif
