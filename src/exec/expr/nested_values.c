/*
 * nested_values.c
 *		Make text, numbers and lengths from the typed chunks of a path.
 *
 * Where a path's rows have one type, the result is that type's chunk as it is stored.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/lanes.h"
#include "exec/expr/nested.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

/* Integers are spelled by a dictionary if their range is short, or not too long and well filled. */
#define SHORT_RANGE (1 << 16)
#define MAX_RANGE (1 << 20)
#define MAX_SPARSENESS 32

/* Integers and powers of ten up to these are exact as floats, so their quotient is rounded once. */
#define MAX_EXACT_DOUBLE (INT64CONST(1) << 53)
#define MAX_EXACT_FLOAT (INT64CONST(1) << 24)
#define MAX_EXACT_FLOAT_SCALE 10

static int
child_of(const CsVector *vector, CsBranch branch)
{
	const CsLazy *lazy = cs_lazy_of(vector);

	return cs_nested_child(cs_lazy_tablet(lazy), lazy->chunk, branch);
}

static int
tags_of(const CsVector *vector)
{
	return cs_tags_of(cs_lazy_tablet(cs_lazy_of(vector)), cs_lazy_of(vector)->chunk);
}

void
cs_nested_keep(const CsVector *vector, int tags, CsMask *rows)
{
	int possible = tags_of(vector);

	if ((tags & possible) == 0)
		cs_mask_clear(rows);
	else
		cs_lazy_filter(vector, child_of(vector, CS_BRANCH_TAGS),
					   cs_tags_predicate((possible & ~tags) == 0 ? CS_TAGS_ANY : tags & possible),
					   rows);
}

static CsMask
rows_with(const CsVector *vector, int tags, const CsMask *rows)
{
	CsMask kept = *rows;

	cs_nested_keep(vector, tags, &kept);
	return kept;
}

/* Null in all the rows but some. */
static const CsVector *
only_in(CsBatch *batch, CsVector vector, const CsMask *present)
{
	CsMask nulls;

	cs_mask_fill(&nulls, batch->nrows);
	cs_mask_remove(&nulls, present);
	vector.nulls = cs_scratch_nulls(batch->scratch, &nulls);
	return cs_scratch_vector(batch->scratch, &vector);
}

static const CsVector *
all_null(CsBatch *batch, CsType type)
{
	return cs_expr_nulls(&(CsExpr){.type = type}, batch);
}

static const CsVector *
read_child(CsBatch *batch, const CsVector *vector, CsBranch branch, CsType type, const CsMask *rows)
{
	int child = child_of(vector, branch);

	if (child == CS_NO_CHUNK || cs_mask_is_empty(rows))
		return all_null(batch, type);
	return cs_lazy_read(batch, vector, child, rows);
}

static Datum
make_text(CsScratch *scratch, const char *bytes, Size nbytes)
{
	char *result = cs_arena_alloc(&scratch->arena, VARHDRSZ + nbytes);

	SET_VARSIZE(result, VARHDRSZ + nbytes);
	memcpy(VARDATA(result), bytes, nbytes);
	return PointerGetDatum(result);
}

/* value / 10^scale, as numeric_out() writes it with that display scale. */
static Datum
spell_decimal(CsScratch *scratch, int64 value, int scale)
{
	char   buffer[MAXINT8LEN + CS_DECIMAL_MAX_SCALE];
	char  *start = buffer + sizeof(buffer);
	uint64 rest = value < 0 ? -(uint64) value : (uint64) value;

	for (int ndigits = 0; rest > 0 || ndigits <= scale; ndigits++, rest /= 10)
	{
		if (ndigits == scale && scale > 0)
			*--start = '.';
		*--start = (char) ('0' + rest % 10);
	}
	if (value < 0)
		*--start = '-';
	return make_text(scratch, start, buffer + sizeof(buffer) - start);
}

static Datum
spell_boolean(CsScratch *scratch, bool value)
{
	return value ? make_text(scratch, "true", 4) : make_text(scratch, "false", 5);
}

static void
spell_entries(CsDict *dict, const uint32 *codes, int ncodes, Datum *values)
{
	CsSpelling *spelling = (CsSpelling *) dict;

	for (int i = 0; i < ncodes; i++)
		values[i] = spelling->is_boolean ?
						spell_boolean(spelling->scratch, codes[i]) :
						spell_decimal(spelling->scratch, spelling->first + codes[i], 0);
}

/* The dictionary is kept for as long as it covers the values. */
static CsVector
spell_by_dictionary(CsSpelling *spelling, CsBatch *batch, const int64 *lanes, int64 min, int64 max,
					bool is_boolean)
{
	uint32 *codes = cs_scratch_array(batch->scratch, batch->nrows, sizeof(uint32));

	if (spelling->dict.serial == 0 || spelling->is_boolean != is_boolean || min < spelling->first ||
		(uint64) max - spelling->first >= spelling->dict.nentries)
		*spelling = (CsSpelling){{cs_dict_next_serial(), max - min + 1, spell_entries},
								 .first = min,
								 .is_boolean = is_boolean};
	spelling->scratch = batch->scratch;
	for (int i = 0; i < batch->nrows; i++)
		codes[i] = Min((uint32) (lanes[i] - spelling->first), spelling->dict.nentries - 1);
	return (CsVector){.form = CS_FORM_DICT, .codes = codes, .dict = &spelling->dict};
}

static int64 *
boolean_lanes(CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	CsMask trues = rows_with(vector, CS_TAGS(TRUE), rows);

	return cs_lanes_of_mask(batch->scratch, &trues, batch->nrows);
}

static Datum
spell_number(CsScratch *scratch, const CsVector *numbers, int row)
{
	int dscale;

	if (numbers->form != CS_FORM_DECIMAL)
		return CStringGetTextDatum(
			DatumGetCString(DirectFunctionCall1(numeric_out, numbers->values[row])));
	if (numbers->dscales == NULL)
		return spell_decimal(scratch, CS_LANES(numbers)[row], numbers->scale);
	dscale = numbers->dscales[row];
	return spell_decimal(
		scratch, CS_LANES(numbers)[row] / cs_decimal_powers[numbers->scale - dscale], dscale);
}

static const Datum *
datums_of(CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	CsRows list = cs_rows_of(batch->scratch, rows, batch->nrows);

	return cs_vector_datums(batch->scratch, vector, &list);
}

/* Numbers that are no decimals may have a dictionary. */
static const CsVector *
read_numbers(CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	const CsVector *numbers =
		read_child(batch, vector, CS_BRANCH_NUMBERS, cs_json_number_type, rows);

	if (numbers->form != CS_FORM_DICT)
		return numbers;
	return cs_scratch_vector(batch->scratch, &(CsVector){.values = datums_of(batch, numbers, rows),
														 .nulls = numbers->nulls});
}

/* Set the lanes of the rows that are neither strings nor null. */
static void
spell_rows(CsBatch *batch, const CsVector *vector, const CsMask *rows, Datum *texts)
{
	CsScratch	   *scratch = batch->scratch;
	CsMask			some = rows_with(vector, CS_TAGS(NUMBER), rows);
	const CsVector *numbers = read_numbers(batch, vector, &some);
	MemoryContext	caller_context = MemoryContextSwitchTo(scratch->context);
	const Datum	   *containers;

	cs_mask_foreach(row, &some)
		texts[row] = spell_number(scratch, numbers, row);
	for (int value = false; value <= true; value++)
	{
		Datum word = spell_boolean(scratch, value);

		some = rows_with(vector, value ? CS_TAGS(TRUE) : CS_TAGS(FALSE), rows);
		cs_mask_foreach(row, &some)
			texts[row] = word;
	}
	some = rows_with(vector, CS_TAGS_CONTAINER, rows);
	containers = datums_of(batch, vector, &some);
	cs_mask_foreach(row, &some)
	{
		CHECK_FOR_INTERRUPTS();
		texts[row] =
			jsonb_get_element(DatumGetJsonbP(containers[row]), NULL, 0, &(bool){false}, true);
	}
	MemoryContextSwitchTo(caller_context);
}

static bool
is_same(const CsMask *a, CsMask b)
{
	return memcmp(a, &b, sizeof(CsMask)) == 0;
}

/* The text of rows of which none is a string or null, by a dictionary.  False if that will not do. */
static bool
spell_alike(CsSpelling *spelling, CsBatch *batch, const CsVector *vector, const CsMask *rows,
			CsVector *result)
{
	const CsSummary *summary;

	if (is_same(rows, rows_with(vector, CS_TAGS_BOOLEAN, rows)))
	{
		*result =
			spell_by_dictionary(spelling, batch, boolean_lanes(batch, vector, rows), 0, 1, true);
		return true;
	}
	if (!is_same(rows, rows_with(vector, CS_TAGS(NUMBER), rows)))
		return false;
	summary =
		cs_tablet_summary(cs_lazy_tablet(cs_lazy_of(vector)), child_of(vector, CS_BRANCH_NUMBERS));
	if (summary->form != CS_FORM_DECIMAL || summary->scale != 0 ||
		summary->max - summary->min >=
			Min(Max((uint64) summary->ndistinct * MAX_SPARSENESS, SHORT_RANGE), MAX_RANGE))
		return false;
	*result = spell_by_dictionary(spelling, batch, CS_LANES(read_numbers(batch, vector, rows)),
								  (int64) summary->min, (int64) summary->max, false);
	return true;
}

const CsVector *
cs_nested_text(CsSpelling *spelling, CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	const CsVector *strings =
		read_child(batch, vector, CS_BRANCH_STRINGS, cs_json_string_type, rows);
	CsMask	 others = rows_with(vector, CS_TAGS_BUT(CS_TAGS(NULL) | CS_TAGS(STRING)), rows);
	CsMask	 present = *rows;
	CsVector result;

	if (cs_mask_is_empty(&others))
		return strings;
	cs_mask_remove(&present, strings->nulls);
	if (!cs_mask_is_empty(&present) || !spell_alike(spelling, batch, vector, &others, &result))
	{
		Datum *texts = (Datum *) cs_scratch_lanes(batch->scratch, batch->nrows);

		cs_lanes_blend((int64 *) texts, (const int64 *) datums_of(batch, strings, &present),
					   &present);
		spell_rows(batch, vector, &others, texts);
		result = (CsVector){.values = texts};
	}
	cs_mask_or(&present, &others);
	return only_in(batch, result, &present);
}

static void
convert_entries(CsDict *dict, const uint32 *codes, int ncodes, Datum *values)
{
	CsSpelling	 *spelling = (CsSpelling *) ((char *) dict - offsetof(CsSpelling, json));
	MemoryContext caller_context = MemoryContextSwitchTo(spelling->scratch->context);

	if (spelling->texts != &spelling->dict)
		spelling->texts->fetch(spelling->texts, codes, ncodes, values);
	for (int i = 0; i < ncodes; i++)
	{
		JsonbValue value = {jbvBool, {.boolean = codes[i]}};

		if (spelling->texts != &spelling->dict)
			value = (JsonbValue){jbvString,
								 {.string = {(int) VARSIZE_ANY_EXHDR(DatumGetPointer(values[i])),
											 VARDATA_ANY(DatumGetPointer(values[i]))}}};
		else if (!spelling->is_boolean)
			value =
				(JsonbValue){jbvNumeric, {.numeric = int64_to_numeric(spelling->first + codes[i])}};
		values[i] = JsonbPGetDatum(JsonbValueToJsonb(&value));
	}
	MemoryContextSwitchTo(caller_context);
}

const CsVector *
cs_nested_entries(CsSpelling *spelling, CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	int		 tags = tags_of(vector);
	CsMask	 present = rows_with(vector, CS_TAGS_ANY, rows);
	CsVector result;

	if (cs_mask_is_empty(&present))
		return NULL;
	if (tags == CS_TAGS(STRING) &&
		cs_tablet_summary(cs_lazy_tablet(cs_lazy_of(vector)), child_of(vector, CS_BRANCH_STRINGS))
				->form == CS_FORM_DICT)
		result = *read_child(batch, vector, CS_BRANCH_STRINGS, cs_json_string_type, &present);
	else if ((tags & ~(CS_TAGS_BOOLEAN | CS_TAGS(NUMBER))) != 0 ||
			 !spell_alike(spelling, batch, vector, &present, &result))
		return NULL;
	if (spelling->texts_serial != result.dict->serial)
		spelling->json = (CsDict){cs_dict_next_serial(), result.dict->nentries, convert_entries};
	spelling->texts = result.dict;
	spelling->texts_serial = result.dict->serial;
	spelling->scratch = batch->scratch;
	result.dict = &spelling->json;
	return only_in(batch, result, &present);
}

/* Text with a point is no integer, while a cast of jsonb rounds. */
static CsVector
to_integers(CsEnding ending, Oid type, CsBatch *batch, const CsVector *decimals, CsMask *rows)
{
	int64	 limit = type == INT2OID ? PG_INT16_MAX : type == INT4OID ? PG_INT32_MAX : PG_INT64_MAX;
	int64	 unit = cs_decimal_powers[decimals->scale];
	CsVector result = {
		.values = decimals->values, .has_bounds = true, decimals->min, decimals->max};
	int64 *lanes;

	if (unit == 1 && decimals->min >= -limit - 1 && decimals->max <= limit)
		return result;
	lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	cs_mask_foreach(row, rows)
	{
		int64 lane = CS_LANES(decimals)[row];
		int	  dscale = decimals->dscales != NULL ? decimals->dscales[row] : decimals->scale;

		lanes[row] = lane / unit + lane % unit * 2 / unit;
		if (lanes[row] < -limit - 1 || lanes[row] > limit ||
			(ending == CS_END_PARSED && dscale > 0))
			cs_mask_unset(rows, row);
	}
	return (CsVector){.values = (Datum *) lanes};
}

static CsVector
to_floats(Oid type, CsBatch *batch, const CsVector *decimals, CsMask *rows)
{
	const int64 *restrict in = CS_LANES(decimals);
	int64 *restrict lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	int64 limit = type == FLOAT8OID ? MAX_EXACT_DOUBLE : MAX_EXACT_FLOAT;
	int64 unit = cs_decimal_powers[decimals->scale];

	if (type == FLOAT4OID && decimals->scale > MAX_EXACT_FLOAT_SCALE)
		cs_mask_clear(rows);
	else if (decimals->min < -limit || decimals->max > limit)
		cs_mask_foreach(row, rows)
			if (in[row] < -limit || in[row] > limit)
				cs_mask_unset(rows, row);
	if (type == FLOAT4OID)
		cs_mask_foreach(row, rows)
			lanes[row] = (int32) Float4GetDatum((float) in[row] / (float) unit);
	else
		for (int i = 0, nrows = batch->nrows; i < nrows; i++)
			lanes[i] = cs_lane_from_double((double) in[i] / (double) unit);
	return (CsVector){.values = (Datum *) lanes};
}

/* Leaves in *done the rows that get a value. */
static CsVector
cast_numbers(CsEnding ending, Oid type, CsBatch *batch, const CsVector *vector, CsMask *done,
			 CsMask *left)
{
	const CsVector *numbers = read_numbers(batch, vector, done);
	CsVector		result;

	cs_mask_remove(done, numbers->nulls);
	if (type == NUMERICOID)
		return *numbers;
	cs_mask_or(left, done);
	if (!cs_vector_decimals(batch->scratch, numbers, done, batch->nrows, &result))
	{
		cs_mask_clear(done);
		return (CsVector){.values = numbers->values};
	}
	result = type == FLOAT4OID || type == FLOAT8OID ?
				 to_floats(type, batch, &result, done) :
				 to_integers(ending, type, batch, &result, done);
	cs_mask_remove(left, done);
	return result;
}

static CsVector
read_lengths(CsEnding ending, CsBatch *batch, const CsVector *vector, CsMask *done, CsMask *left)
{
	const CsVector *lengths =
		read_child(batch, vector, CS_BRANCH_LENGTHS, (CsType){CS_KIND_INT}, done);

	cs_mask_remove(done, lengths->nulls);
	if (ending != CS_END_FIRST_LENGTH)
		return *lengths;
	if (child_of(vector, CS_BRANCH_HEADERS) != CS_NO_CHUNK)
	{
		*left = *done;
		cs_lazy_filter(vector, child_of(vector, CS_BRANCH_HEADERS), cs_tags_predicate(CS_TAGS_ANY),
					   left);
		cs_mask_remove(done, left);
	}
	cs_mask_foreach(row, done)
		if (lengths->values[row] == 0)
			cs_mask_unset(done, row);
	return *lengths;
}

const CsVector *
cs_nested_scalar(CsEnding ending, Oid type, CsBatch *batch, const CsVector *vector, CsMask *rows)
{
	bool	 is_cast = ending == CS_END_PARSED || ending == CS_END_CAST;
	int		 own = !is_cast ? CS_TAGS(ARRAY) : type == BOOLOID ? CS_TAGS_BOOLEAN : CS_TAGS(NUMBER);
	CsMask	 done = *rows;
	CsVector result;

	if (is_cast || ending == CS_END_JSON_LENGTH)
		cs_nested_keep(vector, CS_TAGS_BUT(own | (ending == CS_END_PARSED ? CS_TAGS(NULL) : 0)),
					   rows);
	else
		cs_mask_clear(rows);
	if (!is_cast)
		result = read_lengths(ending, batch, vector, &done, rows);
	else if (type != BOOLOID)
		result = cast_numbers(ending, type, batch, vector, &done, rows);
	else
	{
		cs_nested_keep(vector, own, &done);
		result = (CsVector){
			.values = (Datum *) boolean_lanes(batch, vector, &done), .has_bounds = true, .max = 1};
	}
	return only_in(batch, result, &done);
}
