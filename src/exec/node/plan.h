/*
 * plan.h
 *		What the planner tells our plan nodes.
 *
 * Children hang from lefttree and righttree, where PostgreSQL passes on changed
 * parameters and resolves names for EXPLAIN.  plan.qual holds the qualifiers
 * that must go row by row, after those in custom_exprs.
 */
#ifndef CS_PLAN_H
#define CS_PLAN_H

#include "nodes/extensible.h"

/* The lists in custom_exprs, all over the node's scan tuple. */
typedef enum CsPlanExprs
{
	CS_EXPRS_QUALS,
	CS_EXPRS_TOP_KEYS, /* these two are for cs_topn_create() */
	CS_EXPRS_TOP_COUNTS,

	CS_JOIN_PROBE_KEYS,
	CS_JOIN_BUILD_KEYS,
	CS_JOIN_FILTERS, /* what else a pair must pass to be a match */

	CS_ROLLUP_EDGE_TIMES = CS_EXPRS_TOP_COUNTS + 1 /* one for each of CS_ROLLUP_EDGES */
} CsPlanExprs;

/* The lists in custom_private.  Each kind of node continues them. */
typedef enum CsPlanPrivate
{
	CS_PRIVATE_FLAGS, /* an integer; for rivals in a top-N, also the parameter where they meet */
	CS_PRIVATE_TOP_ORDER,

	/*
	 * For either half of an ordered scan: the parameter through which they share
	 * a view, then the sort key's column numbers, negated where they descend.
	 */
	CS_SCAN_HALF,

	CS_JOIN_OUTPUTS = CS_PRIVATE_TOP_ORDER + 1, /* one integer, of the bits below */
	CS_JOIN_OPERATORS,
	CS_JOIN_COLLATIONS,
	CS_JOIN_NUMBERS, /* the processes that each have a table, its own cost, and the probe rows to peek at */

	/*
	 * An aggregation's scan tuple has its keys, then its aggregates, then its
	 * GroupingFuncs.
	 */
	CS_AGG_KEYS = CS_PRIVATE_TOP_ORDER + 1, /* Vars of the child's output */
	CS_AGG_OPERATORS,						/* for equality, or InvalidOid */
	CS_AGG_AGGREGATES,						/* Aggrefs over the child's output */
	CS_AGG_SETS,							/* lists of key numbers; one list for plain GROUP BY */
	CS_AGG_GROUPINGS,						/* for each set, the GroupingFuncs' values */
	CS_AGG_NGROUPS,							/* an estimate, and the cost without the child */
	CS_AGG_FIRSTS,		/* for DISTINCT ON, Vars that take the place of aggregates */
	CS_AGG_FIRST_ORDER, /* of the leading ones, as for cs_order_prepare() */

	/* A rollup's scan tuple has keys, then states, then what only the qualifiers need. */
	CS_ROLLUP_KEYS = CS_PRIVATE_TOP_ORDER + 1, /* these two are over the child's output */
	CS_ROLLUP_STATES,
	CS_ROLLUP_IDENTITY,		 /* name, fingerprint and number of chunks; NIL if none is stored */
	CS_ROLLUP_SOURCES,		 /* the scan tuple, as a target list over the stored chunks */
	CS_ROLLUP_LOCAL_BUCKETS, /* those that must also be buckets in the session's time zone */
	CS_ROLLUP_EDGES /* those whose times are compared with one that must not be inside a bucket */
} CsPlanPrivate;

/* The integers that describe a bucket or an edge. */
typedef enum CsBucketField
{
	CS_BUCKET_CHUNK,
	CS_BUCKET_GRAIN,
	CS_EDGE_IS_ZONED,
	CS_EDGE_IS_AFTER /* the time that is compared, as for <= and > */
} CsBucketField;

/* Whatever is above the node will ask for all its rows. */
#define CS_PLAN_DRAINED 1
/* The node has the workers of the Gather above it to itself. */
#define CS_PLAN_OWNS_WORKERS 2
/* A scan reads only the largest sorted run, in order or in reverse; or else all but that run. */
#define CS_PLAN_MAIN_RUN 4
#define CS_PLAN_REVERSED 8
#define CS_PLAN_OTHER_ROWS 16
/* The node is one of many under an Append. */
#define CS_PLAN_MEMBER 32
/* A join takes its build side piece by piece, and scans the probe side for each. */
#define CS_PLAN_PIECEWISE 64
/* A join's keys are expected to leave few vectors of the probe side. */
#define CS_PLAN_PRUNES 128

/* What a join outputs: pairs that match, and the rows of either side by themselves. */
#define CS_JOIN_PAIRS 1
#define CS_JOIN_PROBE_MATCHED 2
#define CS_JOIN_PROBE_UNMATCHED 4
#define CS_JOIN_BUILD_MATCHED 8
#define CS_JOIN_BUILD_UNMATCHED 16

extern const CustomScanMethods cs_scan_methods;
extern const CustomScanMethods cs_join_methods;
extern const CustomScanMethods cs_agg_methods;
extern const CustomScanMethods cs_rollup_methods;

/* Would a node that owns its workers launch them, given the cost for each participant? */
extern bool cs_workers_pay(Cost work, int nworkers);

/* columnstore.memory_budget, in kB */
extern int cs_memory_budget;

#endif
