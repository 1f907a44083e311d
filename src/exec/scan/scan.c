/*
 * scan.c
 *		Make batches of a table's vectors.
 *
 * A vector is judged by its zone maps, then filtered while still encoded, then
 * by the remaining qualifiers.  A column is decoded only when something asks for
 * it.  When few rows are left, they alone are decoded, into a shorter batch.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/tableam.h"
#include "exec/batch/lanes.h"
#include "exec/scan/scan_state.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

/* Decoding one row by itself costs about as much as this many in bulk. */
#define SPARSE_RATIO 8

static const CsVector *
load_missing(CsScan *scan, int column)
{
	CsScratch *scratch = &scan->node.scratch;
	bool	   isnull;
	Datum	   value = getmissingattr(RelationGetDescr(scan->node.state.ss.ss_currentRelation),
									  column + 1, &isnull);
	CsVector   vector;

	cs_vector_repeat(&vector, cs_scratch_lanes(scratch, scan->batch.nrows), scan->batch.nrows,
					 isnull ? 0 : cs_lane_copy(scratch, value, scan->types[column]), isnull,
					 scan->types[column]);
	return cs_scratch_vector(scratch, &vector);
}

static const CsVector *
load_from_log(CsScan *scan, int column)
{
	CsVector vector = {.values = scan->log.rowids};

	if (column != scan->node.rowid_column)
	{
		const CsMask *nulls = &scan->log.nulls[scan->log_columns[column]];

		vector = (CsVector){.values = scan->log.values[scan->log_columns[column]],
							.nulls = cs_mask_is_empty(nulls) ? NULL : nulls};
	}
	return scan->rows ?
			   cs_vector_gather(&scan->node.scratch, &vector, scan->rows, scan->batch.nrows) :
			   cs_scratch_vector(&scan->node.scratch, &vector);
}

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsScan *scan = batch->owner;
	int chunk = column == scan->node.rowid_column ? CS_CHUNK_ROWID : CS_CHUNK_OF_ATTNO(column + 1);

	if (column > scan->node.rowid_column)
		return cs_scan_load_reading(scan, column - scan->node.rowid_column - 1);
	if (scan->place.tablet == NULL)
		return load_from_log(scan, column);
	if (batch->nloaded == 0)
		scan->frame = (CsFrame){&scan->place,
								batch->scratch,
								cs_dict_next_serial(),
								batch->nrows,
								.vectorno = scan->vectorno,
								.rows = scan->rows};
	if (!cs_place_has_column(&scan->place, chunk))
		return load_missing(scan, column);
	return cs_frame_read(&scan->frame, chunk, &batch->active);
}

/* If few rows are active, start the batch again with only those. */
static void
shrink_if_sparse(CsScan *scan)
{
	CsBatch *batch = &scan->batch;
	uint16	*rows;
	int		 nrows;

	if (scan->place.tablet == NULL || cs_mask_count(&batch->active) * SPARSE_RATIO > batch->nrows)
		return;
	rows = cs_arena_alloc(&batch->scratch->arena, (batch->nrows + 8) * sizeof(uint16));
	nrows = cs_mask_rows(&batch->active, rows);
	for (int i = 0; scan->rows != NULL && i < nrows; i++)
		rows[i] = scan->rows[rows[i]];
	scan->rows = rows;
	cs_batch_begin(batch, nrows);
}

static void
read_log(CsScan *scan)
{
	CsLogRows *log = &scan->log;

	if (log->values == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(scan->place.context);

		log->values = palloc(log->ncolumns * sizeof(Datum *));
		log->nulls = palloc(log->ncolumns * sizeof(CsMask));
		log->rowids = palloc(CS_VECTOR_NROWS * sizeof(CsRowId));
		for (int i = 0; i < log->ncolumns; i++)
			log->values[i] = palloc(CS_VECTOR_NROWS * sizeof(Datum));
		MemoryContextSwitchTo(caller_context);
	}
	cs_view_read_log(scan->view, scan->part - scan->ntablets, log);
}

/* Filter by one pushed qualifier, and move it forward if it rejects more than the one before. */
static void
filter_encoded(CsScan *scan, int index)
{
	CsPushed *pushed = &scan->pushed[index];
	CsMask	 *rows = &scan->batch.active;
	bool	  sampled = scan->npushed > 1 && scan->vectorno % 8 == 0;

	pushed->nseen += sampled ? cs_mask_count(rows) - pushed->nseen / 8 : 0;
	pushed->qual->satisfied = cs_condition_filter(pushed->condition, &scan->place, rows);
	pushed->npassed += sampled ? cs_mask_count(rows) - pushed->npassed / 8 : 0;
	if (sampled && index > 0 &&
		2 * (uint64) pushed->npassed * pushed[-1].nseen <
			(uint64) pushed[-1].npassed * pushed->nseen)
	{
		CsPushed earlier = pushed[-1];

		pushed[-1] = *pushed;
		*pushed = earlier;
	}
}

static int
vector_nrows(const CsScan *scan)
{
	return Min(CS_VECTOR_NROWS,
			   cs_tablet_nrows(scan->place.tablet) - scan->vectorno * CS_VECTOR_NROWS);
}

/* Begin a batch on the current vector of a tablet.  False if no row can pass. */
static bool
begin_vector(CsScan *scan)
{
	CsBatch		*batch = &scan->batch;
	CsCondition *contender = scan->ranks ? cs_topn_condition(scan->node.top) : NULL;
	CsMatch		 match = CS_MATCH_MAYBE;
	CsMask		 selected;

	scan->place.vectorno = scan->vectorno;
	if (scan->selected != NULL)
	{
		cs_rowset_mask(scan->selected, scan->vectorno, &selected);
		if (cs_mask_is_empty(&selected))
			return false;
	}
	if (contender != NULL)
		match = cs_condition_match(contender, &scan->place, CS_BY_ZONE);
	if (cs_scan_sieves_reject(scan, CS_BY_ZONE))
		match = CS_MATCH_NONE;
	for (CsPushed *pushed = scan->pushed;
		 pushed < scan->pushed + scan->npushed && match != CS_MATCH_NONE; pushed++)
	{
		match = pushed->holds ? CS_MATCH_ALL :
								cs_condition_match(pushed->condition, &scan->place, CS_BY_ZONE);
		pushed->qual->satisfied = match == CS_MATCH_ALL;
	}
	scan->node.counters[match == CS_MATCH_NONE ? CS_ZONES_SKIPPED : CS_ZONES_READ]++;
	if (match == CS_MATCH_NONE)
		return false;

	cs_batch_begin(batch, vector_nrows(scan));
	if (scan->selected != NULL)
		cs_mask_and(&batch->active, &selected);
	scan->nvectors_begun++;
	if (contender != NULL)
		cs_condition_filter(contender, &scan->place, &batch->active);
	for (int i = 0; i < scan->npushed && !cs_mask_is_empty(&batch->active); i++)
		if (!scan->pushed[i].qual->satisfied)
			filter_encoded(scan, i);
	cs_scan_sift_readings(scan);
	if (cs_mask_is_empty(&batch->active))
		return false;
	cs_view_keep_visible(scan->view, scan->part, scan->vectorno,
						 Min(scan->end_vector - scan->first_vector, scan->nselected),
						 &batch->active);
	return !cs_mask_is_empty(&batch->active);
}

static bool
begin_log_piece(CsScan *scan)
{
	read_log(scan);
	for (int i = 0; i < scan->npushed; i++)
		scan->pushed[i].qual->satisfied = false;
	scan->nvectors_begun++;
	scan->node.counters[CS_LOG_ROWS] += scan->log.nrows;
	cs_batch_begin(&scan->batch, scan->log.nrows);
	return scan->log.nrows > 0;
}

bool
cs_scan_begin_visible(CsScan *scan)
{
	cs_scratch_reset(&scan->node.scratch);
	scan->rows = NULL;
	if (scan->place.tablet == NULL)
		return begin_log_piece(scan);
	cs_batch_begin(&scan->batch, vector_nrows(scan));
	cs_view_keep_visible(scan->view, scan->part, scan->vectorno, CS_PART_MAX_NVECTORS,
						 &scan->batch.active);
	return !cs_mask_is_empty(&scan->batch.active);
}

static void
begin_candidates(CsScan *scan)
{
	uint16 *rows = cs_scratch_array(&scan->node.scratch,
									(int) Min(scan->ncandidates, CS_VECTOR_NROWS), sizeof(uint16));

	cs_batch_begin(&scan->batch, cs_scan_next_candidates(scan, rows));
	scan->rows = rows;
	if (scan->place.tablet == NULL)
		read_log(scan);
	for (int i = 0; i < scan->npushed; i++)
		scan->pushed[i].qual->satisfied = false;
}

void
cs_scan_count_rows(CsScan *scan, uint32 nrows)
{
	Relation rel = scan->node.state.ss.ss_currentRelation;

	if (pgstat_should_count_relation(rel))
		CS_TUPLES_RETURNED(rel->pgstat_info) += nrows;
}

CsBatch *
cs_scan_next_batch(CsScan *scan, bool backward)
{
	while (scan->ncandidates > 0 || cs_scan_step(scan, backward))
	{
		CHECK_FOR_INTERRUPTS();
		cs_scratch_reset(&scan->node.scratch);
		scan->rows = NULL;
		if (scan->ncandidates > 0)
			begin_candidates(scan);
		else if (!(scan->place.tablet != NULL ? begin_vector(scan) : begin_log_piece(scan)))
			continue;
		cs_scan_count_rows(scan, scan->batch.nrows);
		shrink_if_sparse(scan);
		for (int i = 0; i < scan->nsieves; i++)
		{
			cs_scan_apply_sieve(scan, i);
			shrink_if_sparse(scan);
		}
		if (cs_mask_is_empty(&scan->batch.active) || !cs_node_filter(&scan->node, &scan->batch))
			continue;
		shrink_if_sparse(scan);
		return &scan->batch;
	}
	return NULL;
}

/* The winners that lie in one vector. */
static CsBatch *
next_winners(CsScan *scan)
{
	uint16 *rows;
	int		nrows;

	cs_scratch_reset(&scan->node.scratch);
	scan->rows = rows = cs_scratch_array(&scan->node.scratch, CS_VECTOR_NROWS, sizeof(uint16));
	if ((nrows = cs_scan_step_to_winners(scan, rows)) == 0)
		return NULL;
	if (scan->place.tablet == NULL)
		read_log(scan);
	cs_batch_begin(&scan->batch, nrows);
	return &scan->batch;
}

void
cs_scan_start(CsScan *scan)
{
	cs_scan_open_view(scan, NULL);
	cs_scan_bind_sieves(scan);
	cs_scan_consider_index(scan);
	cs_scan_seek(scan);
	cs_scan_count_skipped(scan);
	cs_scan_use_index(scan);
	pgstat_count_heap_scan(scan->node.state.ss.ss_currentRelation);
	scan->turn = scan->node.flags & CS_PLAN_REVERSED ? scan->nranges : -1;
	scan->part = -1;
	scan->first_vector = scan->end_vector = 0;
}

void
cs_scan_release(CsScan *scan)
{
	if (!(scan->node.flags & CS_PLAN_MEMBER) || scan->rescanned)
		return;
	if (scan->docket != NULL)
		cs_docket_free(scan->docket);
	scan->docket = NULL;
	cs_place_release(&scan->place);
	scan->log.values = NULL;
	cs_arena_free(&scan->node.scratch.arena);
	cs_compiler_release(&scan->node.compiler);
}

/* Tell the table which rows the statement is about to fetch. */
static void
list_on_docket(CsScan *scan, CsBatch *batch)
{
	const CsEntry *entry = cs_view_entry(scan->view, scan->part);
	uint16		   rows[CS_VECTOR_NROWS + 8];
	int			   nrows = cs_mask_rows(&batch->active, rows);

	if (!cs_docket_suits(entry, nrows))
		return;
	for (int i = 0; scan->rows != NULL && i < nrows; i++)
		rows[i] = scan->rows[rows[i]];
	if (scan->docket == NULL)
		scan->docket = cs_docket_create(scan->node.state.ss.ss_currentRelation,
										scan->node.state.ss.ps.state->es_query_cxt,
										&scan->node.counters[CS_ROWS_FETCHED]);
	cs_docket_list(scan->docket, entry, scan->vectorno, rows, nrows);
}

static CsBatch *
produce(CsNode *node, bool backward)
{
	CsScan	*scan = (CsScan *) node;
	CsBatch *batch;

	if (!scan->started && (node->top == NULL || !cs_scan_rank(scan)))
		cs_scan_start(scan);
	scan->started = true;
	batch = scan->ranks ? next_winners(scan) : cs_scan_next_batch(scan, backward);
	if (batch == NULL)
		cs_scan_release(scan);
	else if (scan->is_target && scan->place.tablet != NULL)
		list_on_docket(scan, batch);
	return batch;
}

static void
choose_columns(CsScan *scan, TupleDesc descriptor)
{
	CustomScan *plan = cs_node_plan(&scan->node);
	AttrNumber *attnos = palloc(descriptor->natts * sizeof(AttrNumber));
	Bitmapset  *used = NULL;

	pull_varattnos(
		(Node *) list_make3(plan->scan.plan.targetlist, plan->scan.plan.qual, plan->custom_exprs),
		plan->scan.scanrelid, &used);
	scan->types = palloc0((descriptor->natts + 1) * sizeof(CsType));
	scan->log_columns = palloc(descriptor->natts * sizeof(int));
	scan->log.attnos = attnos;
	for (int i = 0; i < descriptor->natts; i++)
	{
		if (TupleDescAttr(descriptor, i)->attisdropped ||
			(!bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, used) &&
			 !bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used)))
			continue;
		scan->types[i] = cs_type_of(TupleDescAttr(descriptor, i)->atttypid);
		scan->log_columns[i] = scan->log.ncolumns;
		attnos[scan->log.ncolumns++] = i + 1;
	}
}

static void
choose_keyed(CsScan *scan, const CsOptions *options)
{
	for (int column = 0; column < options->nsort_columns; column++)
		for (int i = 0; i < scan->npushed && scan->nkeyed < CS_SCAN_MAX_NKEYED; i++)
			if (cs_condition_column(scan->pushed[i].condition) ==
				options->sort_columns[column].attno)
				scan->keyed[scan->nkeyed++] = scan->pushed[i].condition;
}

static void
begin(CsNode *node, int eflags)
{
	CsScan		   *scan = (CsScan *) node;
	Relation		rel = node->state.ss.ss_currentRelation;
	int				natts = RelationGetDescr(rel)->natts;
	ResultRelInfo **targets = node->state.ss.ps.state->es_result_relations;

	choose_columns(scan, RelationGetDescr(rel));
	node->rowid_column = natts;
	scan->is_target = targets != NULL && targets[cs_node_plan(node)->scan.scanrelid - 1] != NULL;
	node->slot->tts_tableOid = RelationGetRelid(rel);
	cs_scan_prepare_nested(scan);
	cs_batch_init(&scan->batch, natts + 1 + list_length(scan->readings), &node->scratch,
				  load_column, scan);
	scan->place.context = node->flags & CS_PLAN_MEMBER && !(eflags & EXEC_FLAG_EXPLAIN_ONLY) ?
							  AllocSetContextCreate(CurrentMemoryContext, "columnstore cursors",
													ALLOCSET_START_SMALL_SIZES) :
							  CurrentMemoryContext;
	scan->search.context = CurrentMemoryContext;

	scan->pushed = palloc(node->nquals * sizeof(CsPushed));
	for (CsQual *qual = node->quals; qual < node->quals + node->nquals; qual++)
	{
		scan->pushed[scan->npushed] =
			(CsPushed){qual, cs_condition_compile(&node->compiler, qual->source)};
		if (scan->pushed[scan->npushed].condition == NULL)
			continue;
		scan->npushed++;

		/* Tablets have their own kernels for a list. */
		if (IsA(qual->source, ScalarArrayOpExpr))
			node->compiler.fallbacks = list_delete_ptr(node->compiler.fallbacks, qual->source);
	}
	if (scan->npushed > 0)
		choose_keyed(scan, cs_options_of(rel));
	scan->may_index = !node->state.ss.ps.plan->parallel_aware && !(eflags & EXEC_FLAG_BACKWARD) &&
					  !(node->flags & (CS_PLAN_MAIN_RUN | CS_PLAN_OTHER_ROWS));
	cs_scan_join_rivals(scan);
}

static void
rescan(CsNode *node)
{
	((CsScan *) node)->rescanned |= ((CsScan *) node)->started;
	((CsScan *) node)->started = false;
}

static void
end(CsNode *node)
{
	if (((CsScan *) node)->view != NULL)
		cs_view_close(((CsScan *) node)->view);
}

static Size
shared_nbytes(CsNode *node)
{
	cs_scan_open_view((CsScan *) node, NULL);
	return add_size(offsetof(CsScanShared, view), cs_view_shared_nbytes());
}

static void
share(CsNode *node, ParallelContext *pcxt, bool again)
{
	CsScan		 *scan = (CsScan *) node;
	CsScanShared *shared = node->shared;

	pg_atomic_init_u64(&shared->next, 0);
	shared->split_from = Min(scan->split_from, scan->ntablets - node->nparticipants);
	if (!again)
		cs_view_share(scan->view, shared->view);
}

static void
attach(CsNode *node, dsm_segment *segment)
{
	cs_scan_open_view((CsScan *) node, ((CsScanShared *) node->shared)->view);
}

static void
explain(CsNode *node, List *context, ExplainState *es)
{
	static const char *const tablets[] = {"Read",
										  "Skipped by Key",
										  "Skipped by Bounds",
										  "Skipped by Bloom",
										  "Skipped by Index",
										  "Answered by Footer",
										  "Answered by Index",
										  "Answered by Rollup",
										  NULL};
	static const char *const zones[] = {"Read", "Skipped by Bounds", NULL};
	CsScan					*scan = (CsScan *) node;
	TupleDesc				 descriptor = RelationGetDescr(node->state.ss.ss_currentRelation);
	List					*names = NIL;

	for (int i = 0; i < scan->log.ncolumns; i++)
		names = lappend(
			names,
			unconstify(char *, quote_identifier(NameStr(
								   TupleDescAttr(descriptor, scan->log.attnos[i] - 1)->attname))));
	if (names != NIL)
		ExplainPropertyList("Columns", names, es);
	cs_node_explain_exprs("Paths", list_nth(cs_node_plan(node)->custom_exprs, CS_SCAN_USES),
						  context, es);
	if (node->flags & (CS_PLAN_MAIN_RUN | CS_PLAN_OTHER_ROWS))
		ExplainPropertyText("Reads",
							node->flags & CS_PLAN_OTHER_ROWS ? "all but the main run" :
							node->flags & CS_PLAN_REVERSED	 ? "the main run, backward" :
															   "the main run",
							es);
	if (!es->analyze)
		return;
	cs_node_explain_counters("Tablets", tablets, &node->counters[CS_TABLETS_READ], es);
	cs_node_explain_counters("Zones", zones, &node->counters[CS_ZONES_READ], es);
	if (node->counters[CS_LOG_ROWS] > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyUInteger("Log Rows", NULL, node->counters[CS_LOG_ROWS], es);
	if (node->counters[CS_TABLETS_SEARCHED] > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyUInteger("Inverted Index Searches", NULL,
								node->counters[CS_TABLETS_SEARCHED], es);
	if (node->counters[CS_ROWS_FETCHED] > 0)
		ExplainPropertyUInteger("Rows Fetched Together", NULL, node->counters[CS_ROWS_FETCHED], es);
	if (scan->index != NULL)
		ExplainPropertyBool("Indexed in Memory", true, es);
	if (scan->nsieves > 0)
		ExplainPropertyUInteger("Rows Removed by Join Keys", NULL, node->counters[CS_ROWS_SIFTED],
								es);
}

static const CsNodeMethods methods = {
	.exec = CS_NODE_EXEC_METHODS("ColumnstoreScan"),
	.begin = begin,
	.rescan = rescan,
	.end = end,
	.explain = explain,
	.produce = produce,
	.sift = cs_scan_take_sieve,
	.estimate = cs_scan_estimate,
	.shared_nbytes = shared_nbytes,
	.share = share,
	.attach = attach,
};

static Node *
create_state(CustomScan *plan)
{
	return cs_node_create(sizeof(CsScan), &methods);
}

const CustomScanMethods cs_scan_methods = {"ColumnstoreScan", create_state};

void
cs_scan_offer_footers(CsNode *node, CsFooterReader reader, void *argument)
{
	if (node->methods == &methods && node->top == NULL && node->state.ss.ps.qual == NULL)
	{
		((CsScan *) node)->footer_reader = reader;
		((CsScan *) node)->footer_argument = argument;
	}
}

void
cs_scan_offer_tablets(CsNode *node, CsTabletTaker taker, void *argument)
{
	if (node->methods == &methods)
	{
		((CsScan *) node)->tablet_taker = taker;
		((CsScan *) node)->taker_argument = argument;
		((CsScan *) node)->may_index = false;
	}
}
