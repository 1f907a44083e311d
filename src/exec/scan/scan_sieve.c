/*
 * scan_sieve.c
 *		Prune and filter a scan by the keys of the joins above it.
 */
#include "postgres.h"

#include "exec/batch/keyindex.h"
#include "exec/batch/lanes.h"
#include "exec/scan/scan_state.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

/* Up to this many keys prune as a list; more do so as a range. */
#define MAX_LISTED_NKEYS 2048

/* A sieve that passes more than this share is tried on one vector in RETRY_NVECTORS only. */
#define MAX_PASSED_SHARE 0.6
#define RETRY_NVECTORS 32

static Node *
refer_to(Node *node, void *column)
{
	return node != NULL && IsA(node, Var) ? column :
											expression_tree_mutator(node, refer_to, column);
}

bool
cs_scan_take_sieve(CsNode *node, int column, const CsSieve *sieve)
{
	CsScan			 *scan = (CsScan *) node;
	Form_pg_attribute attribute = TupleDescAttr(node->slot->tts_tupleDescriptor, column);
	Node *key = (Node *) makeVar(1, attribute->attnum, attribute->atttypid, -1, InvalidOid, 0);
	CsCondition *condition;

	if (sieve->reading != NULL)
		key = refer_to((Node *) sieve->reading, key);
	if (scan->nsieves == CS_SCAN_MAX_NSIEVES ||
		(condition = cs_condition_of_keys(&node->compiler, (Expr *) key)) == NULL)
		return false;
	scan->sieves[scan->nsieves++] = (CsScanSieve){sieve, column, condition, sieve->reading != NULL};
	return true;
}

void
cs_scan_bind_sieves(CsScan *scan)
{
	for (CsScanSieve *sieve = scan->sieves; sieve < scan->sieves + scan->nsieves; sieve++)
	{
		const CsKeyIndex *index = sieve->source->index;
		int64			 *keys =
			   index != NULL && index->ngroups <= MAX_LISTED_NKEYS ? cs_key_index_values(index) : NULL;

		if (index == NULL)
			cs_condition_set_keys(sieve->condition, NULL, 0, NULL);
		else
			cs_condition_set_keys(sieve->condition, keys, (int) index->ngroups,
								  (int64[]){index->column->min, index->column->max});
		if (keys != NULL)
			pfree(keys);
		sieve->passed_share = 0;
	}
}

bool
cs_scan_sieves_reject(CsScan *scan, CsEvidence evidence)
{
	for (CsScanSieve *sieve = scan->sieves; sieve < scan->sieves + scan->nsieves; sieve++)
		if (cs_condition_match(sieve->condition, &scan->place, evidence) == CS_MATCH_NONE)
			return true;
	return false;
}

/* A cast may fail, so its rows are judged by what is stored. */
void
cs_scan_sift_readings(CsScan *scan)
{
	for (CsScanSieve *sieve = scan->sieves; sieve < scan->sieves + scan->nsieves; sieve++)
	{
		if (!sieve->is_reading)
			continue;
		scan->node.counters[CS_ROWS_SIFTED] += cs_mask_count(&scan->batch.active);
		cs_condition_filter(sieve->condition, &scan->place, &scan->batch.active);
		scan->node.counters[CS_ROWS_SIFTED] -= cs_mask_count(&scan->batch.active);
	}
}

void
cs_scan_apply_sieve(CsScan *scan, int number)
{
	CsScanSieve	   *sieve = &scan->sieves[number];
	CsBatch		   *batch = &scan->batch;
	const CsVector *keys;
	int				nbefore;
	int				nafter;

	if (sieve->source->index == NULL || sieve->is_reading ||
		(sieve->passed_share > MAX_PASSED_SHARE && ++sieve->nskipped % RETRY_NVECTORS != 0) ||
		(nbefore = cs_mask_count(&batch->active)) == 0)
		return;
	keys = cs_batch_column(batch, sieve->column);
	cs_mask_remove(&batch->active, keys->nulls);
	cs_key_index_sift(sieve->source->index, CS_LANES(keys), &batch->active);
	nafter = cs_mask_count(&batch->active);
	scan->node.counters[CS_ROWS_SIFTED] += nbefore - nafter;
	sieve->passed_share += ((double) nafter / nbefore - sieve->passed_share) / 4;

	/* The sieve that passes the fewest rows works its way to the front. */
	if (number > 0 && sieve->passed_share < 0.7 * sieve[-1].passed_share)
	{
		CsScanSieve earlier = sieve[-1];

		sieve[-1] = *sieve;
		*sieve = earlier;
	}
}
