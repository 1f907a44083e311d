/*
 * unnest.c
 *		unnest(), jsonb_array_elements() and jsonb_array_elements_text() in batches.
 *
 * An output batch lists elements, and for each the row of the input that owns it.  The
 * elements of shredded arrays are only named by their rows in a chunk, so a document's
 * stay lazy.  Other arrays are taken apart.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/nested.h"
#include "exec/node/input.h"
#include "exec/scan/unnest.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "storage/type.h"
#include "utils/arrayaccess.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"

/* Elements are listed this many at a time, so that short arrays cost no branch. */
#define STRIDE 8

/* A batch with this many elements ends where a vector of their chunk does. */
#define MIN_ALIGNED_NROWS 128

/* Work on the elements takes about this many times that on the input. */
#define ELEMENTS_SHARE 3

typedef struct Unnest
{
	CsNode	 node;
	CsInput *input;
	CsExpr	*array;
	List	*fields;
	Oid		 function;
	bool	 keeps_empty;
	int		 element_column;
	CsType	 type; /* of the elements */

	/* The input batch, and for each of its rows that has elements the range of them. */
	CsBatch		   *source;
	const CsVector *arrays;
	const Datum	   *datums; /* unless they are shredded */
	CsMask			empty;	/* rows that are yet to be put out without an element */
	int				nowners;
	uint16			owners[CS_VECTOR_NROWS + 8];
	uint32			firsts[CS_VECTOR_NROWS];
	uint32			ends[CS_VECTOR_NROWS];
	int				next;  /* of the owners */
	uint32			ndone; /* of its elements */
	bool   is_run; /* do the ranges follow each other in a chunk?  Some may then be empty. */
	uint32 run_next;

	/* The output: for each lane, its owner's number and an element. */
	CsBatch			batch;
	uint32			first; /* of the positions */
	bool			is_listed;
	uint16			numbers[CS_VECTOR_NROWS + STRIDE];
	uint32			positions[CS_VECTOR_NROWS + STRIDE];
	const uint16   *rows; /* of the source; NULL until needed */
	bool			has_elements;
	const CsVector *extracted;
	array_iter		iterator;
	CsPlace			place;
	CsFrame			frame;
	CsSpelling		spelling;
} Unnest;

/* List the next elements and count them.  Those of a chunk must ascend, though a join may repeat a row. */
static int
list_elements(Unnest *unnest, int limit)
{
	uint16 *restrict numbers = unnest->numbers;
	uint32 *restrict positions = unnest->positions;
	bool   is_chunk = unnest->datums == NULL;
	int	   number = unnest->next;
	uint32 from = unnest->firsts[number] + unnest->ndone;
	int	   count = 0;

	for (;;)
	{
		int taken = (int) Min(unnest->ends[number] - from, (uint32) (limit - count));
		int i = 0;

		do
		{
			for (int j = 0; j < STRIDE; j++)
			{
				numbers[count + i + j] = number;
				positions[count + i + j] = from + i + j;
			}
		} while ((i += STRIDE) < taken);
		count += taken;
		if (from + taken < unnest->ends[number])
		{
			unnest->next = number;
			unnest->ndone = from + taken - unnest->firsts[number];
			return count;
		}
		if (++number == unnest->nowners || (is_chunk && unnest->firsts[number] < from + taken))
			break;
		from = unnest->firsts[number];
	}
	unnest->next = number;
	unnest->ndone = 0;
	return count;
}

/* The elements of a run are listed only if their owners are asked about. */
static void
need_list(Unnest *unnest)
{
	if (unnest->is_listed)
		return;
	while (unnest->ends[unnest->next] <= unnest->first)
		unnest->next++;
	unnest->ndone = unnest->first - unnest->firsts[unnest->next];
	list_elements(unnest, unnest->batch.nrows);
	unnest->is_listed = true;
}

/* Rows of one vector are the quicker to read. */
static void
begin_frame(Unnest *unnest)
{
	CsBatch *batch = &unnest->batch;
	uint32	 vectorno = unnest->first / CS_VECTOR_NROWS;
	uint16 *restrict rows;

	unnest->frame = (CsFrame){&unnest->place, batch->scratch, cs_dict_next_serial(), batch->nrows,
							  .vectorno = vectorno};
	if (unnest->is_run)
		unnest->frame.rows =
			cs_rows_all(batch->scratch, CS_VECTOR_NROWS).list + unnest->first % CS_VECTOR_NROWS;
	else if (unnest->positions[batch->nrows - 1] / CS_VECTOR_NROWS != vectorno)
		unnest->frame.positions = unnest->positions;
	else
	{
		unnest->frame.rows = rows = cs_scratch_array(batch->scratch, batch->nrows, sizeof(uint16));
		for (int i = 0, nrows = batch->nrows; i < nrows; i++)
			rows[i] = unnest->positions[i] % CS_VECTOR_NROWS;
	}
	if (batch->nrows == CS_VECTOR_NROWS)
		unnest->frame.rows = NULL;
}

static const CsVector *
load_element(Unnest *unnest)
{
	CsBatch		   *batch = &unnest->batch;
	const CsLazy   *lazy = cs_lazy_of(unnest->arrays);
	const CsVector *elements;

	if (unnest->datums != NULL)
		return unnest->extracted;
	begin_frame(unnest);
	elements = cs_lazy_create(
		batch->scratch, &unnest->frame,
		cs_nested_child(cs_lazy_tablet(lazy), lazy->chunk, CS_BRANCH_ELEMENTS), NULL);
	if (unnest->function == F_JSONB_ARRAY_ELEMENTS_TEXT)
		return cs_nested_text(&unnest->spelling, batch, elements, &batch->active);
	return cs_lazy_settle(batch, elements, &batch->active);
}

static const CsVector *
load_column(CsBatch *batch, int column)
{
	Unnest *unnest = batch->owner;
	int64  *ordinals;

	if (column > unnest->element_column + 1)
		return cs_expr_evaluate(list_nth(unnest->fields, column - unnest->element_column - 2),
								batch, &batch->active);
	if (!unnest->has_elements && column < unnest->element_column)
		return cs_batch_column(unnest->source, column);
	if (!unnest->has_elements)
		return cs_expr_nulls(&(CsExpr){.type = column == unnest->element_column ?
												   unnest->type :
												   cs_type_of(INT8OID)},
							 batch);
	if (column == unnest->element_column)
		return load_element(unnest);
	need_list(unnest);
	if (column < unnest->element_column)
	{
		if (unnest->rows == NULL)
		{
			uint16 *rows = cs_scratch_array(batch->scratch, batch->nrows, sizeof(uint16));

			for (int i = 0; i < batch->nrows; i++)
				rows[i] = unnest->owners[unnest->numbers[i]];
			unnest->rows = rows;
		}
		return cs_vector_gather(batch->scratch, cs_batch_column(unnest->source, column),
								unnest->rows, batch->nrows);
	}
	ordinals = cs_scratch_lanes(batch->scratch, batch->nrows);
	for (int i = 0; i < batch->nrows; i++)
		ordinals[i] = unnest->positions[i] - unnest->firsts[unnest->numbers[i]] + 1;
	return cs_scratch_vector(batch->scratch, &(CsVector){.values = (Datum *) ordinals});
}

/* False unless the rows are all arrays whose elements are in a chunk. */
static bool
is_shredded(Unnest *unnest, const CsMask *rows)
{
	const CsLazy *lazy = cs_lazy_of(unnest->arrays);
	CsMask		  others = *rows;

	if (lazy == NULL ||
		cs_nested_child(cs_lazy_tablet(lazy), lazy->chunk, CS_BRANCH_ELEMENTS) == CS_NO_CHUNK)
		return false;
	if (unnest->function == F_UNNEST_ANYARRAY)
		return true;
	cs_nested_keep(unnest->arrays, CS_TAGS_BUT(CS_TAGS(ARRAY)), &others);
	return cs_mask_is_empty(&others);
}

static uint32
count_elements(Oid function, Datum array)
{
	Jsonb *document = (Jsonb *) DatumGetPointer(array);

	if (function == F_UNNEST_ANYARRAY)
		return ArrayGetNItems(ARR_NDIM(DatumGetArrayTypeP(array)),
							  ARR_DIMS(DatumGetArrayTypeP(array)));
	if (JB_ROOT_IS_SCALAR(document) || !JB_ROOT_IS_ARRAY(document))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				JB_ROOT_IS_SCALAR(document) ? errmsg("cannot extract elements from a scalar") :
											  errmsg("cannot extract elements from an object"));
	return JB_ROOT_COUNT(document);
}

static bool
are_adjacent(const Unnest *unnest, int count)
{
	uint32 gaps = 0;

	for (int i = 1; i < count; i++)
		gaps |= unnest->firsts[i] ^ unnest->ends[i - 1];
	return gaps == 0;
}

static void
drop_empty(Unnest *unnest, const CsRows *rows)
{
	int nowners = 0;

	for (int i = 0; i < rows->count; i++)
	{
		uint32 first = unnest->firsts[i];
		uint32 end = unnest->ends[i];

		unnest->owners[nowners] = rows->list[i];
		unnest->firsts[nowners] = first;
		unnest->ends[nowners] = end;
		nowners += first < end;
	}
	unnest->nowners = nowners;
}

static void
take_batch(Unnest *unnest, CsBatch *source)
{
	CsMask present = source->active;
	CsRows rows;

	unnest->source = source;
	unnest->arrays = cs_expr_evaluate(unnest->array, source, &source->active);
	cs_mask_remove(&present, unnest->arrays->nulls);
	rows = cs_rows_of(source->scratch, &present, source->nrows);
	if (is_shredded(unnest, &present))
	{
		unnest->datums = NULL;
		cs_lazy_extents(unnest->arrays, &unnest->place, &rows, unnest->firsts, unnest->ends);
	}
	else
	{
		unnest->datums = cs_vector_datums(source->scratch, unnest->arrays, &rows);
		for (int i = 0; i < rows.count; i++)
		{
			unnest->firsts[i] = 0;
			unnest->ends[i] = count_elements(unnest->function, unnest->datums[rows.list[i]]);
		}
	}
	unnest->next = 0;
	unnest->ndone = 0;
	unnest->is_run = unnest->datums == NULL && rows.count > 0 && are_adjacent(unnest, rows.count);
	if (unnest->is_run)
	{
		memcpy(unnest->owners, rows.list, rows.count * sizeof(uint16));
		unnest->nowners = rows.count;
		unnest->run_next = unnest->firsts[0];
	}
	else
		drop_empty(unnest, &rows);
	if (!unnest->keeps_empty)
		return;
	unnest->empty = source->active;
	for (int i = 0; i < unnest->nowners; i++)
		if (unnest->firsts[i] < unnest->ends[i])
			cs_mask_unset(&unnest->empty, unnest->owners[i]);
}

static Datum
extract_element(Unnest *unnest, Datum array, uint32 index, bool *isnull)
{
	CsType type = unnest->type;
	Jsonb *element;
	Datum  value;

	if (unnest->function == F_UNNEST_ANYARRAY)
	{
		if (index == 0)
			array_iter_setup(&unnest->iterator, DatumGetAnyArrayP(array));
		value = array_iter_next(&unnest->iterator, isnull, (int) index, type.length,
								cs_type_is_by_value(type), type.align);
		return *isnull ? 0 : cs_lane_copy(&unnest->node.scratch, value, type);
	}
	element = JsonbValueToJsonb(getIthJsonbValueFromContainer(&DatumGetJsonbP(array)->root, index));
	return jsonb_get_element(element, NULL, 0, isnull,
							 unnest->function == F_JSONB_ARRAY_ELEMENTS_TEXT);
}

/* An array is read in order, so this cannot wait until someone asks. */
static const CsVector *
extract_elements(Unnest *unnest, int count)
{
	CsScratch	 *scratch = &unnest->node.scratch;
	Datum		 *values = (Datum *) cs_scratch_lanes(scratch, count);
	CsMask		  nulls = {0};
	MemoryContext caller_context = MemoryContextSwitchTo(scratch->context);

	for (int i = 0; i < count; i++)
	{
		bool isnull;

		values[i] = extract_element(unnest, unnest->datums[unnest->owners[unnest->numbers[i]]],
									unnest->positions[i], &isnull);
		if (isnull)
			cs_mask_set(&nulls, i);
	}
	MemoryContextSwitchTo(caller_context);
	return cs_scratch_vector(
		scratch, &(CsVector){.values = values, .nulls = cs_scratch_nulls(scratch, &nulls)});
}

/* Settle which elements the next batch has, and count them. */
static int
choose_elements(Unnest *unnest)
{
	int room;

	unnest->first =
		unnest->is_run ? unnest->run_next : unnest->firsts[unnest->next] + unnest->ndone;
	unnest->is_listed = !unnest->is_run;
	room = CS_VECTOR_NROWS - (int) (unnest->first % CS_VECTOR_NROWS);
	if (!unnest->is_run)
		return list_elements(unnest, room >= MIN_ALIGNED_NROWS ? room : CS_VECTOR_NROWS);
	unnest->run_next = Min(unnest->first + room, unnest->ends[unnest->nowners - 1]);
	return (int) (unnest->run_next - unnest->first);
}

/* Begin an output batch.  False if the input batch is used up. */
static bool
begin_output(Unnest *unnest)
{
	CsBatch *batch = &unnest->batch;

	unnest->rows = NULL;
	unnest->has_elements = unnest->is_run ? unnest->run_next < unnest->ends[unnest->nowners - 1] :
											unnest->next < unnest->nowners;
	if (unnest->has_elements)
	{
		cs_batch_begin(batch, choose_elements(unnest));
		if (unnest->datums != NULL)
			unnest->extracted = extract_elements(unnest, batch->nrows);
		return true;
	}
	if (cs_mask_is_empty(&unnest->empty))
		return false;
	cs_batch_begin(batch, unnest->source->nrows);
	batch->active = unnest->empty;
	cs_mask_clear(&unnest->empty);
	return true;
}

static CsBatch *
produce(CsNode *node, bool backward)
{
	Unnest	*unnest = (Unnest *) node;
	CsBatch *source;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		cs_scratch_reset(&node->scratch);
		if (begin_output(unnest))
		{
			if (cs_node_filter(node, &unnest->batch))
				return &unnest->batch;
		}
		else if ((source = cs_input_next(unnest->input)) != NULL)
			take_batch(unnest, source);
		else
			return NULL;
	}
}

static Expr *
array_of(CsNode *node)
{
	return linitial(list_nth(cs_node_plan(node)->custom_exprs, CS_UNNEST_ARRAY));
}

static Oid
element_type(Unnest *unnest)
{
	return TupleDescAttr(unnest->node.slot->tts_tupleDescriptor, unnest->element_column)->atttypid;
}

static void
begin(CsNode *node, int eflags)
{
	Unnest	  *unnest = (Unnest *) node;
	PlanState *state = &node->state.ss.ps;
	ListCell  *cell;

	outerPlanState(state) =
		ExecInitNode(outerPlan(state->plan), state->state, eflags & ~EXEC_FLAG_REWIND);
	unnest->input = cs_input_create(outerPlanState(state));
	unnest->array = cs_expr_compile(&node->compiler, array_of(node));
	for_each_from(cell, list_nth(cs_node_plan(node)->custom_exprs, CS_UNNEST_ARRAY), 1)
		unnest->fields = lappend(unnest->fields, cs_expr_compile(&node->compiler, lfirst(cell)));
	unnest->function = linitial_int(cs_node_private(node, CS_UNNEST_FUNCTION));
	unnest->keeps_empty = lsecond_int(cs_node_private(node, CS_UNNEST_FUNCTION));
	unnest->element_column = ExecGetResultType(outerPlanState(state))->natts;
	unnest->type = cs_type_of(element_type(unnest));
	unnest->place.context = CurrentMemoryContext;
	cs_batch_init(&unnest->batch, node->slot->tts_tupleDescriptor->natts, &node->scratch,
				  load_column, unnest);
}

static void
rescan(CsNode *node)
{
	Unnest *unnest = (Unnest *) node;

	unnest->next = unnest->nowners = 0;
	unnest->is_run = false;
	cs_mask_clear(&unnest->empty);
	cs_input_rescan(unnest->input);
}

static void
end(CsNode *node)
{
	ExecEndNode(outerPlanState(node));
}

static bool
sift(CsNode *node, int column, const CsSieve *sieve)
{
	Unnest *unnest = (Unnest *) node;

	return column < unnest->element_column && cs_input_sift(unnest->input, column, sieve);
}

static Cost
estimate(CsNode *node)
{
	return cs_input_estimate(((Unnest *) node)->input) * (1 + ELEMENTS_SHARE);
}

static void
explain(CsNode *node, List *context, ExplainState *es)
{
	Unnest *unnest = (Unnest *) node;

	if (unnest->keeps_empty)
		ExplainPropertyText("Join Type", "Left", es);
	cs_node_explain_exprs(
		"Function Call",
		list_make1(makeFuncExpr(unnest->function, element_type(unnest), list_make1(array_of(node)),
								InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL)),
		context, es);
}

static const CsNodeMethods methods = {
	.exec = CS_NODE_EXEC_METHODS("ColumnstoreUnnest"),
	.begin = begin,
	.rescan = rescan,
	.end = end,
	.explain = explain,
	.produce = produce,
	.sift = sift,
	.estimate = estimate,
};

static Node *
create_state(CustomScan *plan)
{
	return cs_node_create(sizeof(Unnest), &methods);
}

const CustomScanMethods cs_unnest_methods = {"ColumnstoreUnnest", create_state};
