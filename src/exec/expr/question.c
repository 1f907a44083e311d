/*
 * question.c
 *		The meaning of the operators on jsonb and arrays, and of comparisons, as patterns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "encoding/decimal.h"
#include "exec/batch/lanes.h"
#include "exec/expr/call.h"
#include "exec/expr/compare.h"
#include "exec/expr/question.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "storage/type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

/* Stands for = ANY, which is no function. */
#define EQUALS_ANY InvalidOid

/* Decimals of this many digits order as their doubles do, and no two share one. */
#define DOUBLE_NDIGITS 15

/* An operand that has a pattern for each of its parts is left to the operator beyond this size. */
#define MAX_SPELLED_OUT_NBYTES (64 * 1024)

/* Each function, and the one that it is if the subject comes second. */
static const Oid functions[][2] = {{F_JSONB_CONTAINS},
								   {F_JSONB_CONTAINED, F_JSONB_CONTAINS},
								   {F_JSONB_EXISTS},
								   {F_JSONB_EXISTS_ANY},
								   {F_JSONB_EXISTS_ALL},
								   {F_JSONB_EQ, F_JSONB_EQ},
								   {F_JSONB_PATH_EXISTS_OPR},
								   {F_JSONB_PATH_MATCH_OPR},
								   {F_ARRAYOVERLAP, F_ARRAYOVERLAP},
								   {F_ARRAYCONTAINS, F_ARRAYCONTAINED},
								   {F_ARRAYCONTAINED, F_ARRAYCONTAINS}};

static const CsNumberLimits whole_numbers = {0, PG_INT64_MAX, PG_INT64_MAX};

/* Are the elements stored in the order of an operator?  Returns its relation, or else 0. */
static CsRelation
relate_elements(CsQuestion *question, Oid operator, Oid collation)
{
	Oid			 element = get_base_element_type(exprType((Node *) question->subject));
	CsComparison comparison;

	if (!OidIsValid(element))
		return 0;
	question->element_type = cs_type_of(element);
	if (!OidIsValid(operator))
		operator= lookup_type_cache(element, TYPECACHE_EQ_OPR)->eq_opr;
	if (!cs_comparison_of(operator, collation, &comparison) || comparison.mixes_times ||
		!cs_comparison_suits(&comparison, question->element_type))
		return 0;
	question->operand_type = comparison.left_type;
	return comparison.relation;
}

static bool
parse_list(ScalarArrayOpExpr *list, CsQuestion *question)
{
	*question = (CsQuestion){cs_reading_subject(lsecond(list->args)), EQUALS_ANY,
							 linitial(list->args), .negated = !list->useOr};
	return question->subject != NULL && !contain_var_clause((Node *) question->operand) &&
		   relate_elements(question, list->opno, list->inputcollid) ==
			   (list->useOr ? CS_EQ : CS_NE) &&
		   cs_call_is_allowed(list->opfuncid);
}

bool
cs_question_of(Node *expr, CsQuestion *question)
{
	List *args = NIL;
	Oid	  function = cs_call_function(expr, &args);
	bool  is_second;
	int	  i = 0;

	if (IsA(expr, ScalarArrayOpExpr))
		return parse_list((ScalarArrayOpExpr *) expr, question);
	while (i < lengthof(functions) && functions[i][0] != function)
		i++;
	if (i == lengthof(functions))
		return false;
	is_second = contain_var_clause(lsecond(args));
	*question = (CsQuestion){cs_reading_subject(list_nth(args, is_second)), functions[i][is_second],
							 list_nth(args, !is_second)};
	return question->subject != NULL && OidIsValid(question->function) &&
		   question->function != F_JSONB_CONTAINED &&
		   !contain_var_clause((Node *) question->operand) && cs_call_is_allowed(function) &&
		   (exprType(linitial(args)) == JSONBOID ||
			relate_elements(question, InvalidOid, exprInputCollation(expr)) == CS_EQ);
}

bool
cs_question_may_fail(const CsQuestion *question)
{
	return question->function == F_JSONB_PATH_EXISTS_OPR ||
		   question->function == F_JSONB_PATH_MATCH_OPR;
}

static bool
is_computed(Node *node, void *context)
{
	if (node == NULL || IsA(node, Const))
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN;
	if (IsA(node, List) || IsA(node, RelabelType) ||
		(IsA(node, ArrayExpr) && !((ArrayExpr *) node)->multidims))
		return expression_tree_walker(node, is_computed, context);
	return true;
}

Var *
cs_plain_use_of(Node *expr)
{
	Node	  *inner = expr;
	CsQuestion question;
	CsReading  reading;

	if (cs_question_of(expr, &question))
	{
		if (is_computed((Node *) question.operand, NULL))
			return NULL;
		inner = (Node *) question.subject;
	}
	for (; cs_reading_of(inner, &reading); inner = (Node *) reading.input)
		if (is_computed((Node *) reading.operands, NULL))
			return NULL;
	return inner != expr ? castNode(Var, inner) : NULL;
}

static CsPattern *
one_of(CsPatternKind kind, CsType type, const Datum *values, int nvalues)
{
	return nvalues == 0 ?
			   cs_pattern_constant(CS_MATCH_NONE) :
			   cs_pattern_leaf(kind, cs_predicate_set(type, values, nvalues, false), true);
}

/* A scalar counts as an array of itself. */
static CsPattern *
itself_or_element(CsPattern *scalar)
{
	return cs_pattern_or(scalar, cs_pattern_some_element(scalar));
}

static CsPattern *
containing(JsonbContainer *container)
{
	JsonbIterator	  *iterator = JsonbIteratorInit(container);
	JsonbIteratorToken token;
	JsonbValue		   value;
	CsSlice			   key = {0};
	List			  *parts = NIL;

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		CsPattern *part;

		if (token == WJB_KEY)
			key = (CsSlice){value.val.string.val, value.val.string.len};
		if (token != WJB_VALUE && token != WJB_ELEM)
			continue;
		part =
			value.type == jbvBinary ? containing(value.val.binary.data) : cs_pattern_equal(&value);
		parts = lappend(parts, token == WJB_VALUE ? cs_pattern_member(key, part) :
													cs_pattern_some_element(part));
	}
	return cs_pattern_within(JsonContainerIsObject(container) ? CS_TAGS(OBJECT) : CS_TAGS(ARRAY),
							 cs_pattern_all_of(parts));
}

static CsPattern *
having_any_key(const Datum *keys, int nkeys)
{
	List *ways =
		list_make1(itself_or_element(one_of(CS_PATTERN_STRING, cs_json_string_type, keys, nkeys)));

	for (int i = 0; i < nkeys; i++)
		ways = lappend(ways, cs_pattern_member(cs_slice_of(cs_json_string_type, keys[i]),
											   cs_pattern_constant(CS_MATCH_ALL)));
	return cs_pattern_any_of(ways);
}

static CsPattern *
of_keys(Oid function, ArrayType *array)
{
	List  *parts = NIL;
	int	   nkeys;
	Datum *keys = cs_comparison_operands(array, &nkeys, &(bool){false});

	if (function == F_JSONB_EXISTS_ANY)
		return having_any_key(keys, nkeys);
	for (int i = 0; i < nkeys; i++)
		parts = lappend(parts, having_any_key(&keys[i], 1));
	return cs_pattern_all_of(parts);
}

/* To these operators a null equals nothing. */
static CsPattern *
of_arrays(const CsQuestion *question, ArrayType *array)
{
	CsType type = question->element_type;
	List  *parts = NIL;
	bool   has_nulls;
	int	   nvalues;
	Datum *values = cs_comparison_operands(array, &nvalues, &has_nulls);

	if (question->function == F_ARRAYOVERLAP)
		return cs_pattern_some_element(one_of(CS_PATTERN_VALUE, type, values, nvalues));
	if (question->function == F_ARRAYCONTAINED)
		return cs_pattern_not(cs_pattern_some_element(
			cs_pattern_not(one_of(CS_PATTERN_VALUE, type, values, nvalues))));
	for (int i = 0; i < nvalues; i++)
		parts =
			lappend(parts, cs_pattern_some_element(one_of(CS_PATTERN_VALUE, type, &values[i], 1)));
	return has_nulls ? cs_pattern_constant(CS_MATCH_NONE) : cs_pattern_all_of(parts);
}

/* A null element leaves it unknown, and so does a null operand unless there is no element. */
static CsPattern *
of_list(const CsQuestion *question, Datum operand, bool isnull, CsPattern **no)
{
	Datum	   value = isnull ? 0 : cs_comparison_operand(operand, question->operand_type);
	CsPattern *equal = one_of(CS_PATTERN_VALUE, question->element_type, &value, !isnull);
	CsPattern *found = cs_pattern_some_element(equal);
	CsPattern *absent = cs_pattern_not(cs_pattern_some_element(
		isnull ? cs_pattern_constant(CS_MATCH_ALL) :
				 cs_pattern_or(equal, cs_pattern_not(cs_pattern_tags(CS_TAGS_ANY)))));

	*no = question->negated ? found : absent;
	return question->negated ? absent : found;
}

CsPattern *
cs_question_pattern(const CsQuestion *question, Datum operand, bool isnull, CsPattern **no)
{
	JsonbValue scalar;
	CsPattern *yes;

	*no = NULL;
	if (question->function == EQUALS_ANY)
		return of_list(question, operand, isnull, no);
	if (isnull)
		return *no = cs_pattern_constant(CS_MATCH_NONE);
	if (question->function != F_ARRAYOVERLAP && question->function != F_ARRAYCONTAINED &&
		VARSIZE(DatumGetPointer(operand)) > MAX_SPELLED_OUT_NBYTES)
		return cs_pattern_constant(CS_MATCH_MAYBE);
	switch (question->function)
	{
		case F_JSONB_CONTAINS:
			if (JsonbExtractScalar(&DatumGetJsonbP(operand)->root, &scalar))
				return itself_or_element(cs_pattern_equal(&scalar));
			return containing(&DatumGetJsonbP(operand)->root);
		case F_JSONB_EQ:
			if (JsonbExtractScalar(&DatumGetJsonbP(operand)->root, &scalar))
				return cs_pattern_equal(&scalar);
			return cs_pattern_doubt(containing(&DatumGetJsonbP(operand)->root));
		case F_JSONB_EXISTS:
			return having_any_key(&operand, 1);
		case F_JSONB_EXISTS_ANY:
		case F_JSONB_EXISTS_ALL:
			return of_keys(question->function, DatumGetArrayTypeP(operand));
		case F_JSONB_PATH_EXISTS_OPR:
		case F_JSONB_PATH_MATCH_OPR:
			if (cs_pattern_of_jsonpath(DatumGetJsonPathP(operand),
									   question->function == F_JSONB_PATH_MATCH_OPR, &yes, no))
				return yes;
			return *no = cs_pattern_constant(CS_MATCH_MAYBE);
		default:
			return of_arrays(question, DatumGetArrayTypeP(operand));
	}
}

static bool
is_cast(const CsTerm *term)
{
	return term->ending == CS_END_PARSED || term->ending == CS_END_CAST;
}

/* The stored numbers that a cast leaves as they are.  False if it is to numeric(p, s) with an odd scale. */
static bool
set_limits(CsTerm *term)
{
	int32 typmod = term->typmod;
	int	  precision = (typmod - VARHDRSZ) >> 16;
	int	  scale = (typmod - VARHDRSZ) & 0xFFFF;

	term->limits = whole_numbers;
	if (term->type == INT2OID || term->type == INT4OID)
		term->limits.max_whole = term->type == INT2OID ? PG_INT16_MAX : PG_INT32_MAX;
	else if (term->type != INT8OID)
		term->limits.max_scale = typmod < 0 ? CS_DECIMAL_MAX_SCALE : scale;
	if (term->type == FLOAT8OID)
		term->limits.max_digits = cs_decimal_powers[DOUBLE_NDIGITS] - 1;
	if (typmod >= 0 && scale <= precision && precision - scale <= CS_DECIMAL_MAX_SCALE)
		term->limits.max_whole = cs_decimal_powers[precision - scale] - 1;
	return typmod < 0 || scale <= precision;
}

CsTerm *
cs_term_of(CsCompiler *compiler, Node *expr)
{
	List	 *args;
	int32	  typmod = -1;
	CsReading reading;
	CsTerm	  term;

	if (cs_call_function(expr, &args) == F_NUMERIC_NUMERIC_INT4 && (typmod = exprTypmod(expr)) >= 0)
		expr = linitial(args);
	if (!cs_reading_of(expr, &reading) || reading.ending == CS_END_FIRST_LENGTH)
		return NULL;
	term = (CsTerm){expr, typmod, .ending = reading.ending,
					.may_fail = cs_reading_may_fail(&reading), .type = reading.type};
	if (is_cast(&term) ? term.type == FLOAT4OID || !set_limits(&term) : typmod >= 0)
		return NULL;
	term.stored =
		is_cast(&term) && term.type != BOOLOID ? cs_json_number_type : cs_type_of(term.type);
	term.routes = cs_routes_to(compiler, (Expr *) expr, &term.column);
	return memcpy(palloc(sizeof(CsTerm)), &term, sizeof(CsTerm));
}

static Datum
parse_numeric(const char *digits)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(digits), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

Datum
cs_term_operand(const CsTerm *term, Datum value)
{
	if (!is_cast(term) || term->type == NUMERICOID || term->type == BOOLOID)
		return value;
	if (term->type == FLOAT8OID)
		return parse_numeric(double_to_shortest_decimal(DatumGetFloat8(value)));
	return NumericGetDatum(int64_to_numeric((int64) value));
}

static CsPattern *
or_maybe(CsPattern *pattern, int tags)
{
	return cs_pattern_or(pattern, cs_pattern_doubt(cs_pattern_tags(tags)));
}

/* The values other than strings whose text is one of some. */
static CsPattern *
spelled_as(const Datum *texts, int ntexts)
{
	Datum	  *numbers = palloc(ntexts * sizeof(Datum));
	int		   nnumbers = 0;
	int		   sure = 0;
	int		   unsure = 0;
	CsPattern *whole;

	for (int i = 0; i < ntexts; i++)
	{
		char *string = TextDatumGetCString(texts[i]);
		int64 number = strtoll(string, NULL, 10);

		if (strcmp(string, psprintf(INT64_FORMAT, number)) == 0)
			numbers[nnumbers++] = NumericGetDatum(int64_to_numeric(number));
		else if (strcmp(string, "true") == 0 || strcmp(string, "false") == 0)
			sure |= string[0] == 't' ? CS_TAGS(TRUE) : CS_TAGS(FALSE);
		else if (string[0] == '[' || string[0] == '{')
			unsure |= CS_TAGS_CONTAINER;
		else if (string[strspn(string, "-.0123456789")] == '\0')
			unsure |= CS_TAGS(NUMBER);
	}
	whole = one_of(CS_PATTERN_NUMBER, cs_json_number_type, numbers, nnumbers);
	whole->limits = &whole_numbers;
	return or_maybe(cs_pattern_or(whole, cs_pattern_tags(sure)), unsure);
}

/* A cast of the text makes null of JSON's null.  Whatever else is not of its type may fail. */
static CsPattern *
of_cast(const CsTerm *term, CsPattern *pattern)
{
	int own = term->type == BOOLOID ? CS_TAGS_BOOLEAN : CS_TAGS(NUMBER);

	pattern->limits = &term->limits;
	return or_maybe(pattern,
					CS_TAGS_BUT(own | (term->ending == CS_END_PARSED ? CS_TAGS(NULL) : 0)));
}

static CsPattern *
of_booleans(const Datum *values, int nvalues)
{
	int tags = 0;

	for (int i = 0; i < nvalues; i++)
		tags |= DatumGetBool(values[i]) ? CS_TAGS(TRUE) : CS_TAGS(FALSE);
	return nvalues > 0 ? cs_pattern_tags(tags) : cs_pattern_doubt(cs_pattern_tags(CS_TAGS_BOOLEAN));
}

static CsPattern *
of_ending(const CsTerm *term, CsPredicate *predicate, const Datum *values, int nvalues)
{
	bool	   is_list = nvalues > 0;
	CsPattern *strings;

	switch (term->ending)
	{
		case CS_END_VALUE:
			return cs_pattern_leaf(CS_PATTERN_VALUE, predicate, is_list);
		case CS_END_TEXT:
			strings = cs_pattern_leaf(CS_PATTERN_STRING, predicate, is_list);
			return is_list ? cs_pattern_or(strings, spelled_as(values, nvalues)) :
							 or_maybe(strings, CS_TAGS_BUT(CS_TAGS(NULL) | CS_TAGS(STRING)));
		case CS_END_JSON_LENGTH:
			return or_maybe(cs_pattern_leaf(CS_PATTERN_LENGTH, predicate, false),
							CS_TAGS_BUT(CS_TAGS(ARRAY)));
		case CS_END_CARDINALITY:
			return cs_pattern_leaf(CS_PATTERN_LENGTH, predicate, false);
		default:
			return of_cast(term, term->type == BOOLOID ?
									 of_booleans(values, nvalues) :
									 cs_pattern_leaf(CS_PATTERN_NUMBER, predicate, is_list));
	}
}

CsPattern *
cs_term_pattern(const CsTerm *term, CsPredicate *predicate, const Datum *values, int nvalues)
{
	return cs_routes_pattern(term->routes, of_ending(term, predicate, values, nvalues));
}

CsPattern *
cs_term_presence(const CsTerm *term)
{
	if (term->ending == CS_END_VALUE || term->ending == CS_END_TEXT)
		return cs_routes_pattern(
			term->routes,
			cs_pattern_tags(CS_TAGS_BUT(term->ending == CS_END_TEXT ? CS_TAGS(NULL) : 0)));
	if (term->type == BOOLOID)
		return cs_term_pattern(term, NULL, (Datum[]){false, true}, 2);
	return cs_term_pattern(term, cs_tags_predicate(CS_TAGS_ANY), NULL, 0);
}

bool
cs_term_summarize(const CsTerm *term, const CsTablet *tablet, int chunk, CsSummary *summary)
{
	CsBranch branch = term->ending == CS_END_TEXT ? CS_BRANCH_STRINGS :
					  is_cast(term)				  ? CS_BRANCH_NUMBERS :
													CS_BRANCH_LENGTHS;
	int		 tags = branch == CS_BRANCH_STRINGS ? CS_TAGS(STRING) :
					branch == CS_BRANCH_NUMBERS ? CS_TAGS(NUMBER) :
												  CS_TAGS(ARRAY);

	if (term->ending == CS_END_TEXT || term->ending == CS_END_PARSED)
		tags |= CS_TAGS(NULL);
	chunk = cs_routes_chunk(term->routes, tablet, chunk);
	if (chunk != CS_NO_CHUNK && term->ending != CS_END_VALUE)
		chunk = cs_nested_kind(tablet, chunk) == CS_NEST_JSON &&
						(cs_tags_of(tablet, chunk) & ~tags) != 0 ?
					CS_NO_CHUNK :
					cs_nested_child(tablet, chunk, branch);
	if (chunk == CS_NO_CHUNK)
		return false;
	*summary = *cs_tablet_summary(tablet, chunk);
	if (!is_cast(term))
		return true;
	if (term->type == BOOLOID || term->type == FLOAT8OID ||
		!cs_numbers_keep_to(summary, &term->limits))
		return false;
	if (term->type == NUMERICOID)
		return term->typmod < 0 ||
			   (summary->scale == term->limits.max_scale && !summary->has_dscales);
	summary->type.kind = CS_KIND_INT;
	summary->form = CS_FORM_DATUM;
	return true;
}
