/*
 * reading.c
 *		Parse operators, subscripts and casts on nested values into steps and an ending.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/string.h"
#include "exec/expr/call.h"
#include "exec/expr/reading.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

/* Each reading checks the chain below it.  No tablet is shredded nearly as deep as this. */
#define MAX_DEPTH 32

static const struct
{
	Oid		 function;
	CsAccess access;
	CsEnding ending;
} functions[] = {
	{F_JSONB_OBJECT_FIELD, CS_ACCESS_KEY, CS_END_VALUE},
	{F_JSONB_OBJECT_FIELD_TEXT, CS_ACCESS_KEY, CS_END_TEXT},
	{F_JSONB_ARRAY_ELEMENT, CS_ACCESS_INDEX, CS_END_VALUE},
	{F_JSONB_ARRAY_ELEMENT_TEXT, CS_ACCESS_INDEX, CS_END_TEXT},
	{F_JSONB_EXTRACT_PATH, CS_ACCESS_PATH, CS_END_VALUE},
	{F_JSONB_EXTRACT_PATH_TEXT, CS_ACCESS_PATH, CS_END_TEXT},
	{F_BOOL_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_INT2_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_INT4_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_INT8_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_FLOAT4_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_FLOAT8_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_NUMERIC_JSONB, CS_ACCESS_NONE, CS_END_CAST},
	{F_JSONB_ARRAY_LENGTH, CS_ACCESS_NONE, CS_END_JSON_LENGTH},
	{F_CARDINALITY, CS_ACCESS_NONE, CS_END_CARDINALITY},
	{F_ARRAY_LENGTH, CS_ACCESS_NONE, CS_END_FIRST_LENGTH},
};

static bool
is_one(Const *constant)
{
	return IsA(constant, Const) && !constant->constisnull &&
		   DatumGetInt32(constant->constvalue) == 1;
}

static bool
parse_call(Node *expr, CsReading *reading)
{
	List *args = NIL;
	Oid	  function = cs_call_function(expr, &args);

	for (int i = 0; i < lengthof(functions); i++)
	{
		if (functions[i].function != function)
			continue;
		*reading = (CsReading){linitial(args), functions[i].access, list_copy_tail(args, 1),
							   functions[i].ending};
		return (function != F_ARRAY_LENGTH || is_one(lsecond(args))) &&
			   cs_call_is_allowed(function);
	}
	return false;
}

static bool
parse_subscripts(SubscriptingRef *ref, CsReading *reading)
{
	bool is_json = ref->refcontainertype == JSONBOID;

	*reading = (CsReading){ref->refexpr, is_json ? CS_ACCESS_SUBSCRIPTS : CS_ACCESS_ELEMENT,
						   ref->refupperindexpr};
	return ref->refassgnexpr == NULL && ref->reflowerindexpr == NIL &&
		   (is_json ||
			(list_length(ref->refupperindexpr) == 1 && type_is_array(ref->refcontainertype)));
}

static bool
parse_cast_of_text(CoerceViaIO *cast, CsReading *reading)
{
	Oid type = cast->resulttype;

	if ((type != BOOLOID && type != INT2OID && type != INT4OID && type != INT8OID &&
		 type != FLOAT4OID && type != FLOAT8OID && type != NUMERICOID) ||
		!parse_call((Node *) cast->arg, reading) || reading->ending != CS_END_TEXT)
		return false;
	reading->ending = CS_END_PARSED;
	return true;
}

static bool
parse(Node *expr, CsReading *reading)
{
	if (IsA(expr, SubscriptingRef))
		return parse_subscripts((SubscriptingRef *) expr, reading);
	if (IsA(expr, CoerceViaIO))
		return parse_cast_of_text((CoerceViaIO *) expr, reading);
	if (!IsA(expr, FieldSelect))
		return parse_call(expr, reading);
	*reading = (CsReading){
		((FieldSelect *) expr)->arg, CS_ACCESS_FIELD,
		list_make1(makeConst(INT4OID, -1, InvalidOid, sizeof(int32),
							 Int32GetDatum(((FieldSelect *) expr)->fieldnum), false, true))};
	return true;
}

static Node *
without_domains(Node *expr)
{
	while (IsA(expr, RelabelType) && getBaseType(exprType((Node *) ((RelabelType *) expr)->arg)) ==
										 getBaseType(exprType(expr)))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return expr;
}

Expr *
cs_reading_subject(Node *expr)
{
	Node	 *subject = without_domains(expr);
	CsReading reading;

	expr = subject;
	for (int depth = 0; !IsA(expr, Var); depth++)
	{
		if (depth == MAX_DEPTH || !parse(expr, &reading) || reading.ending != CS_END_VALUE ||
			contain_var_clause((Node *) reading.operands))
			return NULL;
		expr = without_domains((Node *) reading.input);
	}
	return (Expr *) subject;
}

bool
cs_reading_of(Node *expr, CsReading *reading)
{
	if (!parse(expr, reading) || contain_var_clause((Node *) reading->operands))
		return false;
	reading->type = exprType(expr);
	reading->input = cs_reading_subject((Node *) reading->input);
	return reading->input != NULL;
}

CsRoute *
cs_route_create(CsCompiler *compiler, const CsReading *reading)
{
	CsRoute	 *route = palloc(sizeof(CsRoute));
	ListCell *cell;

	*route = (CsRoute){compiler, reading->access};
	if (reading->access != CS_ACCESS_NONE)
		foreach(cell, reading->operands)
			route->operands = lappend(route->operands, cs_expr_compile(compiler, lfirst(cell)));
	return route;
}

/* As #> reads one. */
static CsStep
step_of_text(Datum name)
{
	char  *string = TextDatumGetCString(name);
	char  *end;
	CsStep step = {name};

	errno = 0;
	step.index = strtoint(string, &end, 10);
	step.has_index = end != string && *end == '\0' && errno == 0;
	return step;
}

/* Sets the steps and returns their number. */
static int
bind_path(CsRoute *route)
{
	int	   count = list_length(route->operands);
	Datum *names = palloc(count * sizeof(Datum));
	bool  *nulls = palloc(count * sizeof(bool));

	for (int i = 0; i < count; i++)
	{
		CsExpr *operand = list_nth(route->operands, i);

		names[i] = cs_expr_constant(operand, &nulls[i]);
		if (nulls[i])
			return -1;
		if (operand->type.kind == CS_KIND_INT)
			names[i] = CStringGetTextDatum(psprintf("%d", DatumGetInt32(names[i])));
	}
	if (route->access == CS_ACCESS_PATH)
		deconstruct_array(DatumGetArrayTypeP(names[0]), TEXTOID, -1, false, TYPALIGN_INT, &names,
						  &nulls, &count);
	route->steps = palloc(count * sizeof(CsStep));
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			return -1;
		route->steps[i] = step_of_text(names[i]);
	}
	return count;
}

static int
bind_step(CsRoute *route)
{
	bool  isnull;
	Datum value = cs_expr_constant(linitial(route->operands), &isnull);

	route->steps = &route->only;
	if (route->access == CS_ACCESS_KEY)
		route->only = (CsStep){value};
	else if (route->access == CS_ACCESS_INDEX)
		route->only = (CsStep){0, true, DatumGetInt32(value)};
	else
		route->only =
			(CsStep){0, true, DatumGetInt32(value) > 0 ? DatumGetInt32(value) - 1 : INT_MAX};
	return isnull ? -1 : 1;
}

void
cs_route_bind(CsRoute *route)
{
	if (route->generation == route->compiler->generation || route->access == CS_ACCESS_NONE)
		return;
	if (route->access == CS_ACCESS_PATH || route->access == CS_ACCESS_SUBSCRIPTS)
	{
		MemoryContext caller_context = cs_compiler_rebind(route->compiler, &route->context);

		route->nsteps = bind_path(route);
		MemoryContextSwitchTo(caller_context);
	}
	else
		route->nsteps = bind_step(route);
	route->generation = route->compiler->generation;
}

List *
cs_routes_to(CsCompiler *compiler, Expr *subject, Var **column)
{
	List	 *routes = NIL;
	CsReading reading;

	for (; cs_reading_of((Node *) subject, &reading); subject = reading.input)
		routes = lcons(cs_route_create(compiler, &reading), routes);
	*column = castNode(Var, subject);
	return routes;
}

/* A pattern cannot tell which element fits. */
static CsPattern *
step_pattern(CsAccess access, const CsStep *step, CsPattern *pattern)
{
	List *ways = NIL;

	if (access == CS_ACCESS_FIELD)
		return cs_pattern_field(step->index, pattern);
	if (step->key != 0)
		ways = list_make1(cs_pattern_member(cs_slice_of(cs_json_string_type, step->key), pattern));
	if (step->has_index)
		ways = lappend(ways, cs_pattern_doubt(cs_pattern_some_element(pattern)));
	if (access == CS_ACCESS_INDEX)
		ways = lappend(
			ways, cs_pattern_doubt(cs_pattern_within(CS_TAGS_BUT(CS_TAGS_CONTAINER), pattern)));
	return cs_pattern_any_of(ways);
}

CsPattern *
cs_routes_pattern(List *routes, CsPattern *pattern)
{
	pattern = cs_pattern_within(CS_TAGS_ANY, pattern);
	for (int r = list_length(routes) - 1; r >= 0; r--)
	{
		CsRoute *route = list_nth(routes, r);

		cs_route_bind(route);
		if (route->nsteps < 0)
			return cs_pattern_constant(CS_MATCH_NONE);
		for (int i = route->nsteps - 1; i >= 0; i--)
			pattern = step_pattern(route->access, &route->steps[i], pattern);
	}
	return pattern;
}

int
cs_routes_chunk(List *routes, const CsTablet *tablet, int chunk)
{
	ListCell *cell;

	foreach(cell, routes)
	{
		CsRoute *route = lfirst(cell);

		cs_route_bind(route);
		if (route->nsteps < 0)
			return CS_NO_CHUNK;
		for (int i = 0; i < route->nsteps && chunk != CS_NO_CHUNK; i++)
		{
			const CsStep *step = &route->steps[i];

			if (route->access == CS_ACCESS_FIELD)
				chunk = cs_nested_field(tablet, chunk, step->index);
			else
				chunk = step->has_index ?
							CS_NO_CHUNK :
							cs_nested_member(tablet, chunk,
											 cs_slice_of(cs_json_string_type, step->key));
		}
	}
	return chunk;
}

static bool
count_steps(Node *node, int *nsteps)
{
	CsReading reading;

	if (node == NULL)
		return false;
	if (cs_reading_of(node, &reading))
		*nsteps += reading.ending == CS_END_PARSED ? 2 : IsA(node, OpExpr) || IsA(node, FuncExpr);
	return expression_tree_walker(node, count_steps, nsteps);
}

Cost
cs_readings_cost(Node *expr)
{
	int nsteps = 0;

	count_steps(expr, &nsteps);
	return nsteps * cpu_operator_cost;
}
