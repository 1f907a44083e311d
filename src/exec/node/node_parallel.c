/*
 * node_parallel.c
 *		A node's part in a parallel query.
 *
 * Gather launches its workers before it runs its child, but after the child has
 * set up shared memory.  That is the moment at which a node that has the workers
 * to itself prunes its tablets, and sends the workers away if little is left.
 */
#include "postgres.h"

#include "exec/node/node.h"
#include "optimizer/optimizer.h"

/* Each worker takes over about this much of a participant's work. */
#define WORKER_GAIN 0.7

/* Starting workers and waiting for them to exit costs this many times parallel_setup_cost. */
#define MIN_SETUPS_OF_WORK 5

typedef struct CsNodeShared
{
	dsm_handle		 segment;
	int				 nparticipants;
	pg_atomic_uint64 counters[CS_NODE_NCOUNTERS];
} CsNodeShared;

bool
cs_workers_pay(Cost work, int nworkers)
{
	return work * WORKER_GAIN * nworkers >= MIN_SETUPS_OF_WORK * parallel_setup_cost;
}

static void
use_shared(CsNode *node, CsNodeShared *common)
{
	node->common = common;
	node->nparticipants = common->nparticipants;
	node->shared = (char *) common + MAXALIGN(sizeof(CsNodeShared));
}

Size
cs_node_estimate_dsm(CustomScanState *state, ParallelContext *pcxt)
{
	CsNode *node = (CsNode *) state;

	return add_size(MAXALIGN(sizeof(CsNodeShared)), node->methods->shared_nbytes(node));
}

void
cs_node_initialize_dsm(CustomScanState *state, ParallelContext *pcxt, void *coordinate)
{
	CsNode		 *node = (CsNode *) state;
	CsNodeShared *common = coordinate;

	if (node->flags & CS_PLAN_OWNS_WORKERS &&
		!cs_workers_pay(node->methods->estimate(node), pcxt->nworkers))
		ReinitializeParallelWorkers(pcxt, 0);
	if (pcxt->seg == NULL || pcxt->nworkers_to_launch == 0)
		return;

	common->segment = dsm_segment_handle(pcxt->seg);
	common->nparticipants = pcxt->nworkers_to_launch + 1;
	for (int i = 0; i < CS_NODE_NCOUNTERS; i++)
		pg_atomic_init_u64(&common->counters[i], 0);
	use_shared(node, common);
	node->methods->share(node, pcxt, false);
}

void
cs_node_reinitialize_dsm(CustomScanState *state, ParallelContext *pcxt, void *coordinate)
{
	CsNode *node = (CsNode *) state;

	if (node->shared != NULL)
		node->methods->share(node, pcxt, true);
}

void
cs_node_initialize_worker(CustomScanState *state, shm_toc *toc, void *coordinate)
{
	CsNode *node = (CsNode *) state;

	use_shared(node, coordinate);
	node->methods->attach(node, dsm_find_mapping(node->common->segment));
}

/* This is also called after each FETCH of a cursor, which has no shared memory. */
void
cs_node_shutdown(CustomScanState *state)
{
	CsNode *node = (CsNode *) state;

	if (node->shared == NULL)
		return;
	if (node->methods->release != NULL)
		node->methods->release(node);
	for (int i = 0; i < CS_NODE_NCOUNTERS; i++)
		node->counters[i] = pg_atomic_add_fetch_u64(&node->common->counters[i], node->counters[i]);
	node->shared = NULL;
	node->nparticipants = 1;
}
