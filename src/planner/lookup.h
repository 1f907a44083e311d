/*
 * lookup.h
 *		What the planner must know of finding rows by key, in an index or in sorted runs.
 */
#ifndef CS_LOOKUP_H
#define CS_LOOKUP_H

#include "nodes/pathnodes.h"
#include "storage/options.h"

/* The share of a table that a search by its sort key leaves, under some RestrictInfos. */
extern Selectivity cs_lookup_share(PlannerInfo *root, RelOptInfo *rel, const CsOptions *options,
								   List *clauses);

/* The sets of other relations from which a nested loop could pass the first key column. */
extern List *cs_lookup_sources(PlannerInfo *root, RelOptInfo *rel, const CsOptions *options);

/* The order of a sorted run, read either way, as far as the query has a use for it. */
extern List *cs_lookup_pathkeys(PlannerInfo *root, RelOptInfo *rel, Oid relid,
								const CsOptions *options, bool reversed);

/* Add to the costs of a table's index paths what it takes to fetch and decode their rows. */
extern void cs_lookup_cost_index_paths(RelOptInfo *rel, Bitmapset *used);

/* The share of a table's rows that its inverted indexes leave. */
extern Selectivity cs_lookup_indexed_share(PlannerInfo *root, RelOptInfo *rel, Relation table);

#endif
