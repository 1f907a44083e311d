/*
 * reading.h
 *		Recognize the expressions that read a part of a nested column.
 *
 * A reading takes some steps into its input, and then ends in a value.  The input
 * is a column or another reading.
 */
#ifndef CS_READING_H
#define CS_READING_H

#include "exec/expr/expr.h"
#include "exec/expr/pattern.h"

typedef enum CsAccess
{
	CS_ACCESS_NONE,
	CS_ACCESS_KEY,		  /* -> text */
	CS_ACCESS_INDEX,	  /* -> integer, which takes a scalar for an array of one */
	CS_ACCESS_PATH,		  /* #> */
	CS_ACCESS_SUBSCRIPTS, /* of jsonb */
	CS_ACCESS_ELEMENT,	  /* a subscript of an SQL array */
	CS_ACCESS_FIELD
} CsAccess;

typedef enum CsEnding
{
	CS_END_VALUE,
	CS_END_TEXT,
	CS_END_PARSED, /* the text, cast to a number or a boolean */
	CS_END_CAST,   /* the jsonb, likewise */
	CS_END_JSON_LENGTH,
	CS_END_CARDINALITY,
	CS_END_FIRST_LENGTH /* array_length(..., 1) */
} CsEnding;

typedef struct CsReading
{
	Expr	*input;
	CsAccess access;
	List	*operands; /* of the access; they have no Vars */
	CsEnding ending;
	Oid		 type;
} CsReading;

/* A step of a path may name both a member and an element. */
typedef struct CsStep
{
	Datum key; /* text, or 0 */
	bool  has_index;
	int32 index; /* from 0, or back from the end if negative; also a field's number */
} CsStep;

/* The steps of an access, which parameters may change. */
typedef struct CsRoute
{
	CsCompiler	 *compiler;
	CsAccess	  access;
	List		 *operands;
	uint64		  generation;
	MemoryContext context;
	int			  nsteps; /* -1 if the result is always null */
	CsStep		 *steps;
	CsStep		  only;
} CsRoute;

/* Is it a column, or a value inside one?  Returns it without relabeling, or else NULL. */
extern Expr *cs_reading_subject(Node *expr);

extern bool cs_reading_of(Node *expr, CsReading *reading);

static inline bool
cs_reading_may_fail(const CsReading *reading)
{
	return reading->ending == CS_END_PARSED || reading->ending == CS_END_CAST ||
		   reading->ending == CS_END_JSON_LENGTH;
}

/* What PostgreSQL charges each row for the readings in an expression, which a batch does once. */
extern Cost cs_readings_cost(Node *expr);

extern CsRoute *cs_route_create(CsCompiler *compiler, const CsReading *reading);

/* Bring the steps up to date. */
extern void cs_route_bind(CsRoute *route);

/* The routes that lead from a column to a subject or to where a reading ends, in order. */
extern List *cs_routes_to(CsCompiler *compiler, Expr *subject, Var **column);

/* What it takes of a column for the value at the end of some routes to be there and to fit. */
extern CsPattern *cs_routes_pattern(List *routes, CsPattern *pattern);

/* The chunk that has the value at their end in each row of a column's chunk, or else CS_NO_CHUNK. */
extern int cs_routes_chunk(List *routes, const CsTablet *tablet, int chunk);

#endif
