/*
 * node_explain.c
 *		What EXPLAIN says of our nodes.
 */
#include "postgres.h"

#include "exec/node/node.h"
#include "nodes/makefuncs.h"
#include "utils/ruleutils.h"

static char *
deparse(void *expr, List *context, ExplainState *es)
{
	return deparse_expression(expr, context, CS_EXPLAIN_NRELATIONS(es) > 1 || es->verbose, false);
}

void
cs_node_explain_exprs(const char *label, List *exprs, List *context, ExplainState *es)
{
	List	 *texts = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		texts = lappend(texts, deparse(lfirst(cell), context, es));
	if (texts != NIL)
		ExplainPropertyList(label, texts, es);
}

void
cs_node_explain_counters(const char *label, const char *const *names, const uint64 *counters,
						 ExplainState *es)
{
	StringInfoData line;

	initStringInfo(&line);
	for (int i = 0; names[i] != NULL; i++)
	{
		if (es->format != EXPLAIN_FORMAT_TEXT)
			ExplainPropertyUInteger(psprintf("%s %s", label, names[i]), NULL, counters[i], es);
		else if (i == 0 || counters[i] > 0)
			appendStringInfo(&line, "%s%s: " UINT64_FORMAT, i == 0 ? "" : "  ", names[i],
							 counters[i]);
	}
	if (es->format == EXPLAIN_FORMAT_TEXT)
		appendStringInfo(es->str, "%*s%s %s\n", es->indent * 2, "", label, line.data);
}

void
cs_node_explain_memory(CsNode *node, ExplainState *es)
{
	static const char *const names[] = {"Peak kB", "Spilled kB", NULL};

	if (es->analyze && es->summary)
		cs_node_explain_counters("Memory", names, node->counters, es);
}

void
cs_node_explain(CustomScanState *state, List *ancestors, ExplainState *es)
{
	CsNode	   *node = (CsNode *) state;
	CustomScan *plan = cs_node_plan(node);
	List	   *context = set_deparse_context_plan(es->deparse_cxt, &plan->scan.plan, ancestors);
	List	   *quals = list_nth(plan->custom_exprs, CS_EXPRS_QUALS);

	if (quals != NIL)
		ExplainPropertyText("Vectorized Filter", deparse(make_ands_explicit(quals), context, es),
							es);
	cs_node_explain_exprs("Top-N Key", list_nth(plan->custom_exprs, CS_EXPRS_TOP_KEYS), context,
						  es);
	node->methods->explain(node, context, es);
	cs_node_explain_exprs("No Kernel For", cs_compiler_fallbacks(&node->compiler), context, es);
}
