/*
 * stream.h
 *		Feed rows to aggregates.
 *
 * Aggregates with the same FILTER and DISTINCT argument make up a stream, whose
 * different arguments are each evaluated once.
 */
#ifndef CS_STREAM_H
#define CS_STREAM_H

#include "exec/agg/aggregate.h"
#include "exec/batch/interner.h"

typedef struct CsStream
{
	Expr   *filter_source;
	List   *distinct_sources; /* or NIL */
	CsExpr *filter;
	List   *distinct;
	List   *equalities; /* of the distinct values */
	List   *accumulators;

	/* Their arguments: the different ones, and for each accumulator indexes of those. */
	List *arg_sources;
	List *args;
	List *arg_indexes;

	/* For the current batch. */
	CsMask			 mask;
	CsRows			 rows;
	const CsVector **vectors;
} CsStream;

/* Equality of an expression's values, as for cs_equality_create(). */
extern CsEquality *cs_equality_of(Expr *expr, Oid operator);

/* The stream of an aggregate, which is added to the list if it is new. */
extern CsStream *cs_stream_for(List **streams, CsCompiler *compiler, Aggref *aggref);

/* Give that stream the aggregate, with any new states at *nwords. */
extern CsAggregate *cs_streams_add(List **streams, CsCompiler *compiler, Aggref *aggref,
								   int *nwords);

/* After the last aggregate has been added.  Returns all accumulators. */
extern List *cs_streams_compile(List *streams, CsCompiler *compiler);

/* Filter a batch's rows for each stream, and evaluate its distinct values or else its arguments. */
extern void cs_streams_take(List *streams, CsBatch *batch, const CsRows *rows);

/* Set a stream's vectors, for the rows of its mask. */
extern void cs_stream_evaluate(CsStream *stream, List *args, CsBatch *batch);

/* The update has been pointed at the groups of at least the stream's rows. */
extern void cs_stream_accumulate(CsStream *stream, const CsUpdate *found);

#endif
