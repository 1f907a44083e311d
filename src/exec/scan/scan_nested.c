/*
 * scan_nested.c
 *		Spare a scan the assembly of nested values, and find the summaries of their parts.
 *
 * Within batches a value stays lazy.  But PostgreSQL's projection wants Datums, so the
 * readings in the target list become columns of their own.  And a join's table or a
 * sort wants documents, so these are put together with only what the query looks at.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "exec/expr/question.h"
#include "exec/scan/scan_state.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

/* Beyond this many patterns, the rest of a document is kept. */
#define MAX_NMARKED_PATTERNS 100000

typedef struct Outline
{
	const CsTablet *tablet;
	Bitmapset	   *chunks;
	int				npatterns;
} Outline;

typedef struct Summarized
{
	const Expr *expr;
	CsTerm	   *term; /* or NULL */
	CsSummary	summary;
} Summarized;

static void
mark_whole(Outline *outline, int chunk)
{
	CsKinship kinship = cs_nested_kinship(outline->tablet, chunk);

	outline->chunks = bms_add_member(outline->chunks, chunk);
	for (int i = 0; i < kinship.nchildren; i++)
		mark_whole(outline, kinship.first_child + i);
}

/* A pattern's answer depends on the members that it names, and where it says maybe on everything. */
static void
mark(Outline *outline, const CsPattern *pattern, int chunk)
{
	int		  child = chunk;
	ListCell *cell;

	check_stack_depth();
	outline->chunks = bms_add_member(outline->chunks, chunk);
	if (cs_nested_kind(outline->tablet, chunk) != CS_NEST_JSON)
		return;
	if (++outline->npatterns > MAX_NMARKED_PATTERNS ||
		(pattern->kind == CS_PATTERN_CONSTANT && pattern->verdict == CS_MATCH_MAYBE))
	{
		mark_whole(outline, chunk);
		return;
	}
	if (pattern->kind == CS_PATTERN_MEMBER)
		child = cs_nested_member(outline->tablet, chunk, pattern->key);
	else if (pattern->kind == CS_PATTERN_SOME_ELEMENT)
		child = cs_nested_child(outline->tablet, chunk, CS_BRANCH_ELEMENTS);
	if (child == CS_NO_CHUNK)
		child = cs_nested_child(outline->tablet, chunk, CS_BRANCH_REST);
	if (child != CS_NO_CHUNK)
		foreach(cell, pattern->parts)
			mark(outline, lfirst(cell), child);
}

static bool
is_marked(void *outline, int parent, int child)
{
	return bms_is_member(child, ((Outline *) outline)->chunks);
}

static CsPattern *
pattern_of_use(CsCompiler *compiler, Node *use)
{
	CsPattern *yes = cs_pattern_constant(CS_MATCH_MAYBE);
	CsPattern *no = NULL;
	CsQuestion question;
	Var		  *column;

	if (cs_question_of(use, &question))
	{
		bool  isnull;
		Datum operand = cs_expr_constant(cs_expr_compile(compiler, question.operand), &isnull);

		yes = cs_question_pattern(&question, operand, isnull, &no);
		use = (Node *) question.subject;
	}
	return cs_routes_pattern(cs_routes_to(compiler, (Expr *) use, &column),
							 no != NULL ? cs_pattern_or(yes, no) : yes);
}

/* Uses have no parameters that change, so their patterns are made once. */
static void
narrow_documents(void *argument, CsCursor *cursor, int chunk)
{
	CsScan		 *scan = argument;
	List		 *uses = list_nth(cs_node_plan(&scan->node)->custom_exprs, CS_SCAN_USES);
	Outline		  outline = {scan->place.tablet};
	MemoryContext caller_context = MemoryContextSwitchTo(scan->node.compiler.context);
	ListCell	 *cell;

	foreach(cell, uses)
	{
		int number = foreach_current_index(cell);

		if (number == list_length(scan->use_patterns))
		{
			scan->use_patterns =
				lappend(scan->use_patterns, pattern_of_use(&scan->node.compiler, lfirst(cell)));
			scan->use_chunks = lappend_int(
				scan->use_chunks, CS_CHUNK_OF_ATTNO(cs_plain_use_of(lfirst(cell))->varattno));
		}
		if (list_nth_int(scan->use_chunks, number) == chunk)
			mark(&outline, list_nth(scan->use_patterns, number), chunk);
	}
	if (outline.chunks != NULL)
		cs_cursor_narrow(cursor, is_marked, &outline);
	bms_free(outline.chunks);
	MemoryContextSwitchTo(caller_context);
}

/* Casts and lengths of jsonb may fail, so they are left to each row. */
static Node *
extract_readings(Node *node, CsScan *scan)
{
	CsReading reading;
	int		  number = 0;

	if (node == NULL)
		return NULL;
	if (!cs_reading_of(node, &reading) || cs_reading_may_fail(&reading) ||
		cs_plain_use_of(node) == NULL)
		return expression_tree_mutator(node, extract_readings, scan);
	scan->readings = list_append_unique(scan->readings, node);
	while (!equal(node, list_nth(scan->readings, number)))
		number++;
	return (Node *) makeVar((int) cs_node_plan(&scan->node)->scan.scanrelid,
							(AttrNumber) (scan->node.rowid_column + 2 + number), exprType(node),
							exprTypmod(node), exprCollation(node), 0);
}

static bool
has_whole_row(Node *node, void *context)
{
	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->varattno == InvalidAttrNumber;
	return expression_tree_walker(node, has_whole_row, context);
}

/* The table's columns, one for the row id, and the readings. */
static TupleDesc
widened(TupleDesc table, List *readings)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(table->natts + 1 + list_length(readings));
	ListCell *cell;

	for (int attno = 1; attno <= table->natts; attno++)
		TupleDescCopyEntry(descriptor, (AttrNumber) attno, table, (AttrNumber) attno);
	foreach(cell, lcons(makeBoolConst(false, true), list_copy(readings)))
		TupleDescInitEntry(descriptor,
						   (AttrNumber) (table->natts + 1 + foreach_current_index(cell)), NULL,
						   exprType(lfirst(cell)), exprTypmod(lfirst(cell)), 0);
	return descriptor;
}

static void
project_readings(CsScan *scan)
{
	CsNode	  *node = &scan->node;
	ScanState *state = &node->state.ss;
	Plan	  *plan = state->ps.plan;
	List	  *targetlist = (List *) extract_readings((Node *) plan->targetlist, scan);
	Bitmapset *used = NULL;

	if (scan->readings == NIL)
		return;
	node->slot = ExecAllocTableSlot(&state->ps.state->es_tupleTable,
									widened(node->slot->tts_tupleDescriptor, scan->readings),
									&TTSOpsVirtual);
	ExecStoreAllNullTuple(node->slot)->tts_tableOid = RelationGetRelid(state->ss_currentRelation);
	state->ss_ScanTupleSlot = node->slot;
	state->ps.scandesc = node->slot->tts_tupleDescriptor;
	state->ps.ps_ProjInfo = ExecBuildProjectionInfo(targetlist, state->ps.ps_ExprContext,
													state->ps.ps_ResultTupleSlot, &state->ps, NULL);
	pull_varattnos((Node *) list_make2(targetlist, plan->qual), ((Scan *) plan)->scanrelid, &used);
	node->row_columns = NULL;
	for (int member = -FirstLowInvalidHeapAttributeNumber;
		 (member = bms_next_member(used, member)) >= 0;)
		node->row_columns =
			bms_add_member(node->row_columns, member + FirstLowInvalidHeapAttributeNumber - 1);
	scan->reading_exprs = palloc0(list_length(scan->readings) * sizeof(CsExpr *));
}

void
cs_scan_prepare_nested(CsScan *scan)
{
	PlanState  *state = &scan->node.state.ss.ps;
	CustomScan *plan = cs_node_plan(&scan->node);
	bool		has_nested = false;

	if (list_nth(plan->custom_exprs, CS_SCAN_USES) != NIL)
	{
		scan->place.prepare_document = narrow_documents;
		scan->place.argument = scan;
	}
	if (cs_node_only_picks_columns(&scan->node))
		return;
	for (int i = 0; i < scan->log.ncolumns; i++)
		has_nested |= scan->types[scan->log.attnos[i] - 1].kind == CS_KIND_BYTES;
	if (has_nested && state->ps_ProjInfo != NULL && state->state->es_epq_active == NULL &&
		!contain_subplans((Node *) state->plan->targetlist) &&
		!has_whole_row((Node *) list_make2(state->plan->targetlist, state->plan->qual), NULL))
		project_readings(scan);
}

const CsVector *
cs_scan_load_reading(CsScan *scan, int number)
{
	if (scan->reading_exprs[number] == NULL)
		scan->reading_exprs[number] =
			cs_expr_compile(&scan->node.compiler, list_nth(scan->readings, number));
	return cs_expr_evaluate(scan->reading_exprs[number], &scan->batch, &scan->batch.active);
}

static Node *
refer_to_table(Node *node, void *targetlist)
{
	if (node != NULL && IsA(node, Var))
		return (Node *) list_nth_node(TargetEntry, targetlist, ((Var *) node)->varattno - 1)->expr;
	return expression_tree_mutator(node, refer_to_table, targetlist);
}

/* The expression is over a target list of the scan's, if one is given. */
static const CsSummary *
summarize(CsScan *scan, Expr *expr, List *targetlist)
{
	Summarized *found = NULL;
	ListCell   *cell;

	if (IsA(expr, Var) && targetlist != NIL)
		return summarize(scan, (Expr *) refer_to_table((Node *) expr, targetlist), NIL);
	if (IsA(expr, Var))
		return cs_place_has_column(&scan->place, CS_CHUNK_OF_ATTNO(((Var *) expr)->varattno)) ?
				   cs_tablet_summary(scan->place.tablet,
									 CS_CHUNK_OF_ATTNO(((Var *) expr)->varattno)) :
				   NULL;
	foreach(cell, scan->summarized)
		if (((Summarized *) lfirst(cell))->expr == expr)
			found = lfirst(cell);
	if (found == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(scan->node.compiler.context);
		Node *own = targetlist != NIL ? refer_to_table((Node *) expr, targetlist) : (Node *) expr;

		found = palloc(sizeof(Summarized));
		*found = (Summarized){expr, cs_term_of(&scan->node.compiler, own)};
		if (found->term != NULL && cs_plain_use_of(found->term->reading) == NULL)
			found->term = NULL;
		scan->summarized = lappend(scan->summarized, found);
		MemoryContextSwitchTo(caller_context);
	}
	return found->term != NULL &&
				   cs_place_has_column(&scan->place,
									   CS_CHUNK_OF_ATTNO(found->term->column->varattno)) &&
				   cs_term_summarize(found->term, scan->place.tablet,
									 CS_CHUNK_OF_ATTNO(found->term->column->varattno),
									 &found->summary) ?
			   &found->summary :
			   NULL;
}

const CsSummary *
cs_scan_summarize(CsScan *scan, Expr *expr)
{
	return summarize(scan, expr, NIL);
}

/* A footer says nothing of the rows that an index has selected. */
const CsSummary *
cs_scan_summary(CsNode *node, Expr *expr)
{
	if (((CsScan *) node)->selected != NULL || !contain_var_clause((Node *) expr))
		return NULL;
	return summarize((CsScan *) node, expr, node->state.ss.ps.plan->targetlist);
}
