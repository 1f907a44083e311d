/*
 * stream.c
 *		Evaluate the filters and arguments of aggregates, and update their states.
 */
#include "postgres.h"

#include "exec/agg/stream.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "storage/type.h"

CsEquality *
cs_equality_of(Expr *expr, Oid operator)
{
	return cs_equality_create(cs_type_of(exprType((Node *) expr)), operator,
							  exprCollation((Node *) expr));
}

CsStream *
cs_stream_for(List **streams, CsCompiler *compiler, Aggref *aggref)
{
	List	 *operators;
	List	 *distinct = cs_aggregate_distinct_keys(aggref, &operators);
	CsStream *stream;
	ListCell *cell;

	foreach(cell, *streams)
	{
		stream = lfirst(cell);
		if (equal(stream->filter_source, aggref->aggfilter) &&
			equal(stream->distinct_sources, distinct))
			return stream;
	}
	stream = palloc(sizeof(CsStream));
	*stream = (CsStream){aggref->aggfilter, distinct};
	if (aggref->aggfilter != NULL)
		stream->filter = cs_expr_compile(compiler, aggref->aggfilter);
	for (int i = 0; i < list_length(distinct); i++)
	{
		stream->distinct =
			lappend(stream->distinct, cs_expr_compile(compiler, list_nth(distinct, i)));
		stream->equalities = lappend(
			stream->equalities, cs_equality_of(list_nth(distinct, i), list_nth_oid(operators, i)));
	}
	*streams = lappend(*streams, stream);
	return stream;
}

CsAggregate *
cs_streams_add(List **streams, CsCompiler *compiler, Aggref *aggref, int *nwords)
{
	CsStream *stream = cs_stream_for(streams, compiler, aggref);
	List	 *args = get_tlist_exprs(aggref->args, true);

	/* A row, whose fields have been made distinct, is never null. */
	if (stream->distinct != NIL && !equal(stream->distinct_sources, args))
		args = NIL;
	else if (stream->distinct != NIL)
		args = list_make1(
			makeVar(OUTER_VAR, 1, exprType(linitial(args)), -1, exprCollation(linitial(args)), 0));
	return cs_aggregate_create(compiler, aggref, args, &stream->accumulators, nwords);
}

static void
compile_args(CsStream *stream, CsCompiler *compiler)
{
	ListCell *cell;
	ListCell *arg;

	foreach(cell, stream->accumulators)
	{
		List *indexes = NIL;

		foreach(arg, ((CsAccumulator *) lfirst(cell))->args)
		{
			int index = 0;

			while (index < list_length(stream->args) &&
				   !equal(list_nth(stream->arg_sources, index), lfirst(arg)))
				index++;
			if (index == list_length(stream->args))
			{
				stream->arg_sources = lappend(stream->arg_sources, lfirst(arg));
				stream->args = lappend(stream->args, cs_expr_compile(compiler, lfirst(arg)));
			}
			indexes = lappend_int(indexes, index);
		}
		stream->arg_indexes = lappend(stream->arg_indexes, indexes);
	}
	stream->vectors =
		palloc((list_length(stream->args) + list_length(stream->distinct)) * sizeof(CsVector *));
}

List *
cs_streams_compile(List *streams, CsCompiler *compiler)
{
	List	 *accumulators = NIL;
	ListCell *cell;

	foreach(cell, streams)
	{
		compile_args(lfirst(cell), compiler);
		accumulators = list_concat(accumulators, ((CsStream *) lfirst(cell))->accumulators);
	}
	return accumulators;
}

void
cs_stream_evaluate(CsStream *stream, List *args, CsBatch *batch)
{
	for (int a = 0; a < list_length(args); a++)
		stream->vectors[a] = cs_expr_evaluate(list_nth(args, a), batch, &stream->mask);
}

void
cs_streams_take(List *streams, CsBatch *batch, const CsRows *rows)
{
	ListCell *cell;

	foreach(cell, streams)
	{
		CsStream *stream = lfirst(cell);

		stream->mask = batch->active;
		stream->rows = *rows;
		if (stream->filter != NULL)
		{
			cs_expr_filter(stream->filter, batch, &stream->mask);
			stream->rows = cs_rows_of(batch->scratch, &stream->mask, batch->nrows);
		}
		cs_stream_evaluate(stream, stream->distinct != NIL ? stream->distinct : stream->args,
						   batch);
	}
}

void
cs_stream_accumulate(CsStream *stream, const CsUpdate *found)
{
	MemoryContext caller_context = MemoryContextSwitchTo(found->scratch->context);

	for (int i = 0; i < list_length(stream->accumulators) && stream->rows.count > 0; i++)
	{
		CsAccumulator  *accumulator = list_nth(stream->accumulators, i);
		List		   *indexes = list_nth(stream->arg_indexes, i);
		const CsVector *vectors[FUNC_MAX_ARGS];
		CsUpdate		update = *found;

		update.states += accumulator->offset;
		update.rows = stream->rows;
		update.vectors = vectors;
		for (int a = 0; a < list_length(indexes); a++)
			vectors[a] = stream->vectors[list_nth_int(indexes, a)];
		if (indexes != NIL && !accumulator->kind->takes_nulls)
			update.rows = cs_rows_without(update.scratch, &stream->rows, vectors[0]->nulls);
		if (update.rows.count > 0)
			accumulator->kind->update(accumulator, &update);
	}
	MemoryContextSwitchTo(caller_context);
}
