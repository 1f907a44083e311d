/*
 * node.h
 *		What all our plan nodes share.
 *
 * A node produces batches of its scan tuple.  The code here filters them, and
 * either hands their rows to PostgreSQL or projects them for a parent that
 * takes batches.
 */
#ifndef CS_NODE_H
#define CS_NODE_H

#include "access/parallel.h"
#include "exec/node/plan.h"
#include "exec/node/sieve.h"
#include "exec/node/topn.h"
#include "shims.h"
#include "storage/strip.h"

#define CS_NODE_NCOUNTERS 16

typedef struct CsNode CsNode;

typedef struct CsNodeMethods
{
	CustomExecMethods exec; /* filled in by CS_NODE_EXEC_METHODS */

	void (*begin)(CsNode *node, int eflags);
	void (*rescan)(CsNode *node);
	void (*end)(CsNode *node);
	void (*explain)(CsNode *node, List *context, ExplainState *es);

	/* The next batch that has been through cs_node_filter(), or NULL at the end. */
	CsBatch *(*produce)(CsNode *node, bool backward);

	/* Take on a sieve for a column of the scan tuple.  False if it is of no use. */
	bool (*sift)(CsNode *node, int column, const CsSieve *sieve);

	/* The share of the plan's cost that is left after pruning. */
	Cost (*estimate)(CsNode *node);

	/*
	 * For a parallel-aware node, whose shared memory is CsNode.shared.  The
	 * leader calls share again before each rescan.  All call release when the
	 * memory is about to go.
	 */
	Size (*shared_nbytes)(CsNode *node);
	void (*share)(CsNode *node, ParallelContext *pcxt, bool again);
	void (*attach)(CsNode *node, dsm_segment *segment);
	void (*release)(CsNode *node);
} CsNodeMethods;

typedef struct CsQual
{
	Expr	  *source;
	CsExpr	  *expr;
	ExprState *state;	  /* for one row; made when first needed */
	bool	   satisfied; /* by all of the current batch */
} CsQual;

/* A target list over another batch. */
typedef struct CsProjection
{
	CsBatch	 batch;
	CsBatch *source;
	CsExpr **targets;
} CsProjection;

struct CsNode
{
	CustomScanState		 state;
	const CsNodeMethods *methods;
	int					 flags;
	CsScratch			 scratch;
	CsCompiler			 compiler;
	int					 nquals;
	CsQual				*quals;
	int					 first_unchecked; /* quals from here on are left to each row */
	CsTopN				*top;

	/* The columns of the scan tuple that go into slots. */
	TupleTableSlot *slot;
	Bitmapset	   *row_columns;
	int				rowid_column; /* or -1 */
	const Datum	   *rowids;
	CsStripColumn  *sources; /* one for each of row_columns */
	int				nsources;
	bool			uses_strip; /* for this batch */
	CsStrip			strip;
	CsBatch		   *batch;
	CsRows			rows;
	int				position; /* in rows */

	/* If the parent takes batches. */
	CsProjection *projection;
	CsBatch		**delivery; /* where to leave them when called for a slot */

	void				*shared;
	int					 nparticipants;
	struct CsNodeShared *common;
	uint64				 counters[CS_NODE_NCOUNTERS]; /* summed over workers */
};

#define cs_node_plan(node) ((CustomScan *) (node)->state.ss.ps.plan)
#define cs_node_private(node, which) ((List *) list_nth(cs_node_plan(node)->custom_private, which))

extern Node *cs_node_create(Size nbytes, const CsNodeMethods *methods);

/* NULL if the plan state is not one of ours. */
extern CsNode *cs_node_of(PlanState *state);

/* Apply the qualifiers that are not satisfied already.  False if no row is left. */
extern bool cs_node_filter(CsNode *node, CsBatch *batch);

/* Is its target list just some columns of its scan tuple? */
extern bool cs_node_only_picks_columns(const CsNode *node);

/* Ask for batches in place of rows.  False if the target list does not allow it. */
extern bool		cs_node_take_batches(CsNode *node);
extern CsBatch *cs_node_next_batch(CsNode *node);

extern CsProjection *cs_projection_create(CsCompiler *compiler, List *targetlist);
extern CsBatch		*cs_projection_apply(CsProjection *projection, CsBatch *source);

/* Show a list of expressions, unless it is empty. */
extern void cs_node_explain_exprs(const char *label, List *exprs, List *context, ExplainState *es);

/* Show counters on one line.  The names end with NULL. */
extern void cs_node_explain_counters(const char *label, const char *const *names,
									 const uint64 *counters, ExplainState *es);

/* For a node whose counters are its peak and its spilled kilobytes. */
extern void cs_node_explain_memory(CsNode *node, ExplainState *es);

/* The executor's callbacks. */
extern void			   cs_node_begin(CustomScanState *state, EState *estate, int eflags);
extern TupleTableSlot *cs_node_exec(CustomScanState *state);
extern void			   cs_node_end(CustomScanState *state);
extern void			   cs_node_rescan(CustomScanState *state);
extern Size			   cs_node_estimate_dsm(CustomScanState *state, ParallelContext *pcxt);
extern void cs_node_initialize_dsm(CustomScanState *state, ParallelContext *pcxt, void *coordinate);
extern void cs_node_reinitialize_dsm(CustomScanState *state, ParallelContext *pcxt,
									 void *coordinate);
extern void cs_node_initialize_worker(CustomScanState *state, shm_toc *toc, void *coordinate);
extern void cs_node_shutdown(CustomScanState *state);
extern void cs_node_explain(CustomScanState *state, List *ancestors, ExplainState *es);

#define CS_NODE_EXEC_METHODS(name) \
	{ \
		name, cs_node_begin, cs_node_exec, cs_node_end, cs_node_rescan, NULL, NULL, \
			cs_node_estimate_dsm, cs_node_initialize_dsm, cs_node_reinitialize_dsm, \
			cs_node_initialize_worker, cs_node_shutdown, cs_node_explain \
	}

#endif
