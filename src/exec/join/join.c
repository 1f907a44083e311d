/*
 * join.c
 *		The node that joins by hashing.
 *
 * Where a probe row has at most one match, the output keeps the probe batch's
 * lanes, and its columns pass through untouched.  Otherwise pairs of rows are
 * listed.  Either way a column is fetched only when someone asks for it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/question.h"
#include "exec/join/join.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "storage/type.h"

/* With fewer matches than one in so many lanes, listing them makes for less work above. */
#define SPARSE_RATIO 8

/* Keys that select very few rows leave about this share of the work on the probe side. */
#define PRUNED_SHARE 0.1

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsJoin	*join = batch->owner;
	CsBatch *probe = join->probe;
	bool	 is_probe = column < join->nprobe_columns;
	CsVector nulls;

	if (is_probe && probe != NULL && join->probe_rows != NULL)
		return cs_vector_gather(batch->scratch, cs_batch_column(probe, column), join->probe_rows,
								batch->nrows);
	if (is_probe && probe != NULL)
	{
		probe->active = batch->active;
		return cs_batch_column(probe, column);
	}
	if (!is_probe && join->build_rows != NULL)
		return cs_stored_column_gather(&join->table.store.columns[column - join->nprobe_columns],
									   batch->scratch, join->build_rows, batch->nrows,
									   join->build_absent);
	cs_vector_repeat(
		&nulls, cs_scratch_lanes(batch->scratch, batch->nrows), batch->nrows, 0, true,
		cs_type_of(TupleDescAttr(join->node.slot->tts_tupleDescriptor, column)->atttypid));
	return cs_scratch_vector(batch->scratch, &nulls);
}

static void
begin_output(CsJoin *join, int nlanes, const uint16 *probe_rows, const uint32 *build_rows)
{
	cs_batch_begin(&join->batch, nlanes);
	join->probe_rows = probe_rows;
	join->build_rows = build_rows;
	join->build_absent = NULL;
}

static void
note_matches(CsJoin *join, const uint32 *build_rows, const CsMask *lanes)
{
	if (cs_join_sweeps(join))
		cs_mask_foreach(lane, lanes)
			join->matched[build_rows[lane]] = true;
}

/* Output the probe rows that have matched, or those that have not, if they are wanted alone. */
static bool
output_probe_rows(CsJoin *join)
{
	join->step = CS_JOIN_PROBING;
	if (!(join->outputs & (CS_JOIN_PROBE_MATCHED | CS_JOIN_PROBE_UNMATCHED)))
		return false;
	begin_output(join, join->probe->nrows, NULL, NULL);
	join->batch.active = join->outputs & CS_JOIN_PROBE_MATCHED ? join->found : join->probe->active;
	if (join->outputs & CS_JOIN_PROBE_UNMATCHED)
		cs_mask_remove(&join->batch.active, &join->found);
	return true;
}

/* List the next pairs of a waiting row and one of its candidates, and count them. */
static int
list_pairs(CsJoin *join, uint16 *restrict probe_rows, uint32 *restrict build_rows)
{
	const CsKeyIndex *index = join->table.index;
	bool			  is_unique = cs_key_index_is_unique(index);
	int				  npairs = 0;

	cs_mask_foreach(row, &join->waiting)
	{
		uint32 group = join->groups[row];
		uint32 first;
		uint32 count;

		if (is_unique)
		{
			probe_rows[npairs] = row;
			build_rows[npairs++] = index->is_ascending ? group : index->rows[group];
			continue;
		}
		first = index->starts[group] + join->nextra;
		count = Min(index->starts[group + 1] - first, (uint32) (CS_VECTOR_NROWS - npairs));
		for (uint32 i = 0; i < count; i++, npairs++)
		{
			probe_rows[npairs] = row;
			build_rows[npairs] = index->rows[first + i];
		}
		join->nextra = first + count < index->starts[group + 1] ? join->nextra + count : 0;
		if (join->nextra == 0)
			cs_mask_unset(&join->waiting, row);
		if (npairs == CS_VECTOR_NROWS)
			return npairs;
	}
	cs_mask_clear(&join->waiting);
	return npairs;
}

static bool
output_pairs(CsJoin *join)
{
	CsScratch *scratch = &join->node.scratch;
	CsBatch	  *batch = &join->batch;
	uint16	  *probe_rows = cs_scratch_array(scratch, CS_VECTOR_NROWS, sizeof(uint16));
	uint32	  *build_rows = cs_scratch_array(scratch, CS_VECTOR_NROWS, sizeof(uint32));
	ListCell  *cell;

	begin_output(join, list_pairs(join, probe_rows, build_rows), probe_rows, build_rows);
	cs_join_table_verify(&join->table, scratch, probe_rows, build_rows, batch->nrows,
						 &batch->active);
	foreach(cell, join->filters)
		cs_expr_filter(lfirst(cell), batch, &batch->active);
	note_matches(join, build_rows, &batch->active);
	if (join->outputs & (CS_JOIN_PROBE_MATCHED | CS_JOIN_PROBE_UNMATCHED))
		cs_mask_foreach(pair, &batch->active)
			cs_mask_set(&join->found, probe_rows[pair]);

	/* One match settles a row that is output alone. */
	if (!(join->outputs & CS_JOIN_PAIRS) && !cs_join_sweeps(join) && join->nextra > 0 &&
		cs_mask_test(&join->found, probe_rows[batch->nrows - 1]))
	{
		cs_mask_remove(&join->waiting, &join->found);
		join->nextra = 0;
	}
	return join->outputs & CS_JOIN_PAIRS;
}

/* Each waiting row has one candidate, whose row then takes the place of its group. */
static bool
output_in_place(CsJoin *join)
{
	const CsKeyIndex *index = join->table.index;
	CsScratch		 *scratch = &join->node.scratch;
	int				  nlanes = join->probe->nrows;
	CsMask			  absent = join->probe->active;

	for (int i = 0; !index->is_ascending && i < nlanes; i++)
		join->groups[i] = index->rows[join->groups[i]];
	cs_join_table_verify(&join->table, scratch, NULL, join->groups, nlanes, &join->waiting);
	note_matches(join, join->groups, &join->waiting);
	join->found = join->waiting;
	if (!(join->outputs & CS_JOIN_PAIRS))
		return output_probe_rows(join);

	begin_output(join, nlanes, NULL, join->groups);
	join->batch.active = join->outputs & CS_JOIN_PROBE_UNMATCHED ? absent : join->found;
	cs_mask_remove(&absent, &join->found);
	if (join->outputs & CS_JOIN_PROBE_UNMATCHED)
		join->build_absent = cs_scratch_nulls(scratch, &absent);
	return true;
}

/* All of a group's rows match or none does, so one that is marked says that the rest are. */
static void
note_groups(CsJoin *join)
{
	const CsKeyIndex *index = join->table.index;

	cs_mask_foreach(row, &join->waiting)
	{
		const uint32 *starts = &index->starts[join->groups[row]];

		for (uint32 i = starts[0]; i < starts[1] && !join->matched[index->rows[i]]; i++)
			join->matched[index->rows[i]] = true;
	}
}

static bool
take_probe_batch(CsJoin *join)
{
	CsBatch *probe = join->probe;
	bool	 is_unique = cs_key_index_is_unique(join->table.index);
	bool	 keeps_unmatched = join->outputs & CS_JOIN_PROBE_UNMATCHED;
	bool	 keys_decide = join->filters == NIL && join->table.nkeys == 1;

	memset(join->groups, 0, probe->nrows * sizeof(uint32));
	join->waiting = probe->active;
	cs_join_table_probe(&join->table, probe, &join->waiting, join->groups);
	if (!keeps_unmatched)
		probe->active = join->waiting;
	if (cs_mask_is_empty(&join->waiting) ||
		(keys_decide && !(join->outputs & CS_JOIN_PAIRS) && !(cs_join_sweeps(join) && is_unique)))
	{
		if (cs_join_sweeps(join))
			note_groups(join);
		join->found = join->waiting;
		return output_probe_rows(join);
	}
	if (is_unique && join->filters == NIL &&
		(keeps_unmatched || cs_mask_count(&join->waiting) * SPARSE_RATIO > probe->nrows))
		return output_in_place(join);
	cs_mask_clear(&join->found);
	join->nextra = 0;
	join->step = CS_JOIN_PAIRING;
	return false;
}

static void
output_build_rows(CsJoin *join)
{
	uint32 *build_rows = cs_scratch_array(&join->node.scratch, CS_VECTOR_NROWS, sizeof(uint32));
	bool	wanted = join->outputs & CS_JOIN_BUILD_MATCHED;
	int		count = 0;

	for (; join->next_build_row <= join->table.store.nrows && count < CS_VECTOR_NROWS;
		 join->next_build_row++)
	{
		build_rows[count] = join->next_build_row;
		count += join->matched[join->next_build_row] == wanted;
	}
	begin_output(join, count, NULL, build_rows);
}

/* True if the step has made an output batch, perhaps an empty one. */
static bool
take_step(CsJoin *join)
{
	switch (join->step)
	{
		case CS_JOIN_STARTING:
			join->ranks = join->node.top != NULL && cs_topn_begin(join->node.top);
			join->step = cs_join_first_round(join) ? CS_JOIN_PROBING : CS_JOIN_FINISHED;
			return false;
		case CS_JOIN_PROBING:
			if ((join->probe = cs_join_next_probe(join)) != NULL)
				return take_probe_batch(join);
			join->next_build_row = cs_join_end_probing(join) ? 1 : PG_UINT32_MAX;
			join->step = CS_JOIN_SWEEPING;
			return false;
		case CS_JOIN_PAIRING:
			return cs_mask_is_empty(&join->waiting) ? output_probe_rows(join) : output_pairs(join);
		default:
			if (join->next_build_row > join->table.store.nrows)
			{
				join->step = cs_join_next_round(join) ? CS_JOIN_PROBING : CS_JOIN_FINISHED;
				return false;
			}
			output_build_rows(join);
			return true;
	}
}

static CsBatch *
produce(CsNode *node, bool backward)
{
	CsJoin	*join = (CsJoin *) node;
	CsBatch *batch = &join->batch;

	while (join->step != CS_JOIN_FINISHED)
	{
		CHECK_FOR_INTERRUPTS();
		cs_scratch_reset(&node->scratch);
		if (!take_step(join) || cs_mask_is_empty(&batch->active) || !cs_node_filter(node, batch))
			continue;
		if (join->ranks)
			cs_topn_offer(node->top, batch, 0, NULL);
		if (!cs_mask_is_empty(&batch->active))
			return batch;
	}
	return NULL;
}

static List *
exprs_of(CsNode *node, CsPlanExprs which)
{
	return list_nth(cs_node_plan(node)->custom_exprs, which);
}

/* The column of the scan tuple that an expression is, or -1. */
static int
column_of(const Node *expr)
{
	return IsA(expr, Var) ? ((const Var *) expr)->varattno - 1 : -1;
}

/* Rows that a sieve keeps from either side could only come out with a value that fails it, or a null. */
static bool
sift_side(CsJoin *join, int column, const CsSieve *sieve)
{
	if (column < join->nprobe_columns)
		return cs_input_sift(join->probe_input, column, sieve);
	if (!cs_input_sift(join->build_input, column - join->nprobe_columns, sieve))
		return false;
	join->build_sieves = lappend(join->build_sieves, unconstify(CsSieve *, sieve));
	return true;
}

static bool
sift(CsNode *node, int column, const CsSieve *sieve)
{
	CsJoin *join = (CsJoin *) node;
	bool	is_used = sift_side(join, column, sieve);

	/* The other side's key is equal. */
	for (int k = 0; k < join->table.nkeys &&
					!(join->outputs & (CS_JOIN_PROBE_UNMATCHED | CS_JOIN_BUILD_UNMATCHED));
		 k++)
	{
		int probe = column_of(list_nth(exprs_of(node, CS_JOIN_PROBE_KEYS), k));
		int build = column_of(list_nth(exprs_of(node, CS_JOIN_BUILD_KEYS), k));

		if (join->table.keys[k].equality == NULL && probe == column && build >= 0)
			is_used |= sift_side(join, build, sieve);
	}
	return is_used;
}

static Node *
renumber_columns(Node *node, int *nskipped)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, renumber_columns, nskipped);
	node = copyObject(node);
	((Var *) node)->varattno -= *nskipped;
	return node;
}

/* Offer a table's keys to the other side's scans, where those keys are columns or parts of them. */
static bool
hand_sieves_down(CsJoin *join, CsJoinTable *table, List *other_keys)
{
	bool is_used = false;

	for (int k = 0; k < table->nkeys; k++)
	{
		Node *key = list_nth(other_keys, k);
		Node *column = cs_plain_use_of(key) != NULL ? (Node *) cs_plain_use_of(key) : key;

		table->keys[k].sieve.reading = column != key ? (Expr *) key : NULL;
		if (table->keys[k].equality == NULL && column_of(column) >= 0)
			is_used |= sift_side(join, column_of(column), &table->keys[k].sieve);
	}
	return is_used;
}

static void
begin(CsNode *node, int eflags)
{
	CsJoin	  *join = (CsJoin *) node;
	PlanState *state = &node->state.ss.ps;
	List	  *probe_keys = exprs_of(node, CS_JOIN_PROBE_KEYS);
	List	  *build_keys = exprs_of(node, CS_JOIN_BUILD_KEYS);
	ListCell  *cell;

	outerPlanState(state) =
		ExecInitNode(outerPlan(state->plan), state->state, eflags & ~EXEC_FLAG_REWIND);
	innerPlanState(state) =
		ExecInitNode(innerPlan(state->plan), state->state, eflags & ~EXEC_FLAG_REWIND);
	join->probe_input = cs_input_create(outerPlanState(state));
	join->build_input = cs_input_create(innerPlanState(state));
	join->outputs = linitial_int(cs_node_private(node, CS_JOIN_OUTPUTS));
	join->nprobe_columns = ExecGetResultType(outerPlanState(state))->natts;
	join->may_be_kept =
		!state->plan->parallel_aware && bms_is_empty(pull_paramids((Expr *) build_keys));
	join->groups = palloc(CS_VECTOR_NROWS * sizeof(uint32));
	cs_join_table_init(
		&join->table, &node->compiler, ExecGetResultType(innerPlanState(state)), probe_keys,
		(List *) renumber_columns((Node *) build_keys, &join->nprobe_columns),
		cs_node_private(node, CS_JOIN_OPERATORS), cs_node_private(node, CS_JOIN_COLLATIONS));
	foreach(cell, exprs_of(node, CS_JOIN_FILTERS))
		join->filters = lappend(join->filters, cs_expr_compile(&node->compiler, lfirst(cell)));
	cs_batch_init(&join->batch, node->slot->tts_tupleDescriptor->natts, &node->scratch, load_column,
				  join);

	if (!(join->outputs & CS_JOIN_PROBE_UNMATCHED))
		hand_sieves_down(join, &join->table, probe_keys);
	join->max_peeked_nrows = lthird_int(cs_node_private(node, CS_JOIN_NUMBERS));
	if (join->max_peeked_nrows > 0)
	{
		cs_join_table_init(&join->peeked, &node->compiler, ExecGetResultType(outerPlanState(state)),
						   NIL, probe_keys, cs_node_private(node, CS_JOIN_OPERATORS),
						   cs_node_private(node, CS_JOIN_COLLATIONS));
		if (!hand_sieves_down(join, &join->peeked, build_keys))
			join->max_peeked_nrows = 0;
	}
}

static void
rescan(CsNode *node)
{
	CsJoin *join = (CsJoin *) node;

	cs_join_release(node);
	join->is_whole &= join->may_be_kept && innerPlanState(node)->chgParam == NULL;
	join->step = CS_JOIN_STARTING;
	if (!join->is_whole)
		cs_input_rescan(join->build_input);
	cs_input_rescan(join->probe_input);
}

static void
end(CsNode *node)
{
	cs_join_release(node);
	ExecEndNode(outerPlanState(node));
	ExecEndNode(innerPlanState(node));
}

static Cost
estimate(CsNode *node)
{
	CsJoin *join = (CsJoin *) node;
	Cost	inputs =
		cs_input_estimate(join->probe_input) * (node->flags & CS_PLAN_PRUNES ? PRUNED_SHARE : 1) +
		cs_input_estimate(join->build_input);

	return inputs + Min(lsecond_int(cs_node_private(node, CS_JOIN_NUMBERS)), 50 * inputs);
}

static const char *
type_name(int outputs)
{
	static const char *const names[] = {
		[CS_JOIN_PAIRS] = "Inner",
		[CS_JOIN_PAIRS | CS_JOIN_PROBE_UNMATCHED] = "Left",
		[CS_JOIN_PAIRS | CS_JOIN_BUILD_UNMATCHED] = "Right",
		[CS_JOIN_PAIRS | CS_JOIN_PROBE_UNMATCHED | CS_JOIN_BUILD_UNMATCHED] = "Full",
		[CS_JOIN_PROBE_MATCHED] = "Semi",
		[CS_JOIN_PROBE_UNMATCHED] = "Anti",
		[CS_JOIN_BUILD_MATCHED] = "Right Semi",
		[CS_JOIN_BUILD_UNMATCHED] = "Right Anti"};

	return names[outputs];
}

static void
explain(CsNode *node, List *context, ExplainState *es)
{
	CsJoin *join = (CsJoin *) node;
	List   *conditions = NIL;

	for (int k = 0; k < join->table.nkeys && !cs_expr_is_constant(join->table.keys[k].build); k++)
		conditions = lappend(
			conditions,
			make_opclause(list_nth_oid(cs_node_private(node, CS_JOIN_OPERATORS), k), BOOLOID, false,
						  list_nth(exprs_of(node, CS_JOIN_PROBE_KEYS), k),
						  list_nth(exprs_of(node, CS_JOIN_BUILD_KEYS), k), InvalidOid, InvalidOid));
	ExplainPropertyText("Join Type", type_name(join->outputs), es);
	if (node->flags & CS_PLAN_PIECEWISE)
		ExplainPropertyBool("Piece by Piece", true, es);
	cs_node_explain_exprs("Hash Cond", conditions, context, es);
	cs_node_explain_exprs("Join Filter", exprs_of(node, CS_JOIN_FILTERS), context, es);
	cs_join_release(node);
	cs_node_explain_memory(node, es);
}

static const CsNodeMethods methods = {
	.exec = CS_NODE_EXEC_METHODS("ColumnstoreJoin"),
	.begin = begin,
	.rescan = rescan,
	.end = end,
	.explain = explain,
	.produce = produce,
	.sift = sift,
	.estimate = estimate,
	.shared_nbytes = cs_join_shared_nbytes,
	.share = cs_join_share,
	.attach = cs_join_attach,
	.release = cs_join_release,
};

static Node *
create_state(CustomScan *plan)
{
	return cs_node_create(sizeof(CsJoin), &methods);
}

const CustomScanMethods cs_join_methods = {"ColumnstoreJoin", create_state};
