/*
 * compare.c
 *		Comparison operators: which they are, and their kernel.
 *
 * Integers, decimals and floats all become integers in the same order, so two
 * loops serve them all.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "encoding/simd.h"
#include "exec/batch/lanes.h"
#include "exec/batch/zone.h"
#include "exec/expr/call.h"
#include "exec/expr/compare.h"
#include "shims.h"
#include "storage/type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

/* No zone is as far as this from UTC, or changes by as much. */
#define ZONE_MARGIN (8 * USECS_PER_DAY)

/* Types of one family compare with each other.  Returns InvalidOid for no family. */
static Oid
family_of(Oid type, CsKind *kind)
{
	*kind = CS_KIND_INT;
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return INT8OID;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return TIMESTAMPOID;
		case BOOLOID:
		case TIMEOID:
		case MONEYOID:
		case ANYENUMOID:
			return type;
		case FLOAT4OID:
		case FLOAT8OID:
			*kind = CS_KIND_FLOAT8;
			return FLOAT8OID;
		case NUMERICOID:
			*kind = CS_KIND_NUMERIC;
			return type;
		case TEXTOID:
		case BYTEAOID:
			*kind = CS_KIND_BYTES;
			return type;
		case BPCHAROID:
			*kind = CS_KIND_PADDED;
			return type;
		case UUIDOID:
			*kind = CS_KIND_FIXED;
			return type;
		default:
			return InvalidOid;
	}
}

bool
cs_comparison_of(Oid operator, Oid collation, CsComparison *comparison)
{
	static const char *const names[] = {[CS_LT] = "<", [CS_EQ] = "=",  [CS_LE] = "<=",
										[CS_GT] = ">", [CS_NE] = "<>", [CS_GE] = ">="};
	HeapTuple				 tuple;
	Form_pg_operator		 form;
	Oid						 family;
	bool					 orders;

	if (operator>= FirstGenbkiObjectId || !HeapTupleIsValid(
			tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator))))
		return false;
	form = (Form_pg_operator) GETSTRUCT(tuple);
	*comparison = (CsComparison){.left_type = form->oprleft, .right_type = form->oprright};
	for (int relation = CS_LT; relation <= CS_GE; relation++)
		if (strcmp(NameStr(form->oprname), names[relation]) == 0)
			comparison->relation = relation;
	ReleaseSysCache(tuple);

	family = family_of(comparison->left_type, &comparison->kind);
	if (comparison->relation == 0 || !OidIsValid(family) ||
		family != family_of(comparison->right_type, &comparison->kind))
		return false;
	comparison->mixes_times =
		family == TIMESTAMPOID && comparison->left_type != comparison->right_type;
	orders = comparison->relation != CS_EQ && comparison->relation != CS_NE;
	if (family == TEXTOID || family == BPCHAROID)
		return OidIsValid(collation) &&
			   (orders ? lc_collate_is_c(collation) : get_collation_isdeterministic(collation));
	return family != ANYENUMOID || !orders;
}

CsRelation
cs_relation_commuted(CsRelation relation)
{
	return (relation & CS_EQ) | (relation & CS_LT ? CS_GT : 0) | (relation & CS_GT ? CS_LT : 0);
}

void
cs_comparison_commute(CsComparison *comparison)
{
	Oid left_type = comparison->left_type;

	comparison->relation = cs_relation_commuted(comparison->relation);
	comparison->left_type = comparison->right_type;
	comparison->right_type = left_type;
}

Datum
cs_comparison_operand(Datum lane, Oid type)
{
	return type == FLOAT4OID ? Float8GetDatum(DatumGetFloat4(lane)) : lane;
}

Datum *
cs_comparison_operands(ArrayType *array, int *count, bool *has_nulls)
{
	CsType type = cs_type_of(ARR_ELEMTYPE(array));
	Datum *values;
	bool  *nulls;
	int	   nelements;

	deconstruct_array(array, ARR_ELEMTYPE(array), type.length, cs_type_is_by_value(type),
					  type.align, &values, &nulls, &nelements);
	*count = 0;
	for (int i = 0; i < nelements; i++)
		if (!nulls[i])
			values[(*count)++] =
				cs_comparison_operand(cs_lane_from_datum(values[i], type),
									  type.kind == CS_KIND_FLOAT4 ? FLOAT4OID : InvalidOid);
	*has_nulls = *count < nelements;
	return values;
}

bool
cs_prefix_bounds(CsSlice prefix, CsBound *bounds)
{
	if (prefix.nbytes == 0 || (uint8) prefix.data[prefix.nbytes - 1] == PG_UINT8_MAX)
		return false;
	for (int i = 0; i < 2; i++)
		bounds[i] = (CsBound){
			PointerGetDatum(cstring_to_text_with_len(prefix.data, (int) prefix.nbytes)), i == 0};
	VARDATA(DatumGetPointer(bounds[1].value))[prefix.nbytes - 1]++;
	return true;
}

/*
 * PostgreSQL promotes a date to a timestamp, and a timestamp to a timestamptz.
 * Where the left operand is the one promoted, the conversion is run backwards.
 */
bool
cs_comparison_convert(CsComparison *comparison, Datum *right, int64 *slack)
{
	int64 value = (int64) *right;
	int	  overflow = 0;

	*slack = 0;
	if (comparison->right_type == DATEOID)
		value = comparison->left_type == TIMESTAMPOID ?
					date2timestamp_opt_overflow(value, &overflow) :
					date2timestamptz_opt_overflow(value, &overflow);
	else if (comparison->left_type == TIMESTAMPTZOID)
		value = timestamp2timestamptz_opt_overflow(value, &overflow);
	else if (value < MIN_TIMESTAMP + 2 * ZONE_MARGIN || value > END_TIMESTAMP - 2 * ZONE_MARGIN)
		return false;
	else if (comparison->right_type == TIMESTAMPTZOID)
	{
		int64 offset;

		if (cs_zone_offset(session_timezone, value - ZONE_MARGIN, &offset) <= value + ZONE_MARGIN)
			*slack = 2 * ZONE_MARGIN;
		value += offset;
	}

	if (comparison->left_type == DATEOID)
	{
		/* Between two midnights, no date is equal. */
		if (value % USECS_PER_DAY != 0 && *slack == 0)
		{
			if (comparison->relation == CS_EQ || comparison->relation == CS_NE)
				return false;
			comparison->relation = comparison->relation & CS_LT ? CS_LE : CS_GT;
		}
		value = cs_floor_divide(value, USECS_PER_DAY);
		*slack /= USECS_PER_DAY;
	}
	*right = (Datum) value;
	return overflow == 0;
}

CS_KERNEL(void, keep_equal, (CsMask *rows, const int64 *left, const int64 *right), (rows, left, right))
{
	CS_MASK_KEEP(rows, i, left[i] == right[i]);
}

CS_KERNEL(void, keep_less, (CsMask *rows, const int64 *left, const int64 *right), (rows, left, right))
{
	CS_MASK_KEEP(rows, i, left[i] < right[i]);
}

static void
compare_lanes(CsRelation relation, const CsVector *left, const CsVector *right, CsMask *trues)
{
	bool   negated = relation == CS_LE || relation == CS_GE || relation == CS_NE;
	CsMask kept = *trues;

	if (left->has_bounds && right->has_bounds && (left->max < right->min || left->min > right->max))
	{
		if (!(relation & (left->max < right->min ? CS_LT : CS_GT)))
			cs_mask_clear(trues);
		return;
	}
	if (relation == CS_EQ || relation == CS_NE)
		keep_equal(&kept, CS_LANES(left), CS_LANES(right));
	else if (relation == CS_LT || relation == CS_GE)
		keep_less(&kept, CS_LANES(left), CS_LANES(right));
	else
		keep_less(&kept, CS_LANES(right), CS_LANES(left));
	if (negated)
		cs_mask_remove(trues, &kept);
	else
		*trues = kept;
}

static bool
compare_times(CsCall *call, CsArguments *args, CsMask *trues)
{
	CsComparison comparison = *(CsComparison *) call->state;
	int			 varying = cs_expr_is_constant(call->args[0]);
	CsVector	 left = cs_vector_bounded(args->vectors[varying], &args->rows, false);
	CsVector	 right;
	Datum		 value;
	int64		 slack;

	if (varying == 1)
		cs_comparison_commute(&comparison);
	if (!cs_call_constant(call, 1 - varying, &value) ||
		!cs_comparison_convert(&comparison, &value, &slack) ||
		(slack != 0 && left.max >= (int64) value - slack && left.min <= (int64) value + slack))
		return false;
	cs_vector_repeat(&right, cs_scratch_lanes(args->scratch, args->nrows), args->nrows, value,
					 false, call->args[varying]->type);
	compare_lanes(comparison.relation, &left, &right, trues);
	return true;
}

static void
compare_bytes(CsCall *call, CsArguments *args, CsMask *trues)
{
	const CsComparison *comparison = call->state;
	CsType				type = call->args[0]->type;
	CsRows				rows = cs_rows_of(args->scratch, &args->rows, args->nrows);
	const Datum		   *left = cs_vector_datums(args->scratch, args->vectors[0], &rows);
	const Datum		   *right = cs_vector_datums(args->scratch, args->vectors[1], &rows);

	type.kind = comparison->kind;
	for (int i = 0; i < rows.count; i++)
	{
		int order = cs_lane_compare_bytes(left[rows.list[i]], right[rows.list[i]], type);

		if (!(comparison->relation & (order < 0 ? CS_LT : order > 0 ? CS_GT : CS_EQ)))
			cs_mask_unset(trues, rows.list[i]);
	}
}

/* Replace wide decimals by lanes that compare as they do.  False if they cannot have one scale. */
static bool
subtract_wide(CsArguments *args, CsVector *sides)
{
	int64 *signs = cs_scratch_lanes(args->scratch, args->nrows);
	int64 *zeros = cs_scratch_lanes(args->scratch, args->nrows);
	int	   scale = Max(sides[0].scale, sides[1].scale);

	for (int a = 0; a < 2; a++)
		if (sides[a].form != CS_FORM_WIDE && sides[a].form != CS_FORM_DECIMAL)
			return false;
	cs_mask_foreach(row, &args->rows)
	{
		int128 values[2];

		for (int a = 0; a < 2; a++)
			if (__builtin_mul_overflow(sides[a].form == CS_FORM_WIDE ? sides[a].wide[row] :
																	   CS_LANES(&sides[a])[row],
									   (int128) cs_wide_power(scale - sides[a].scale), &values[a]))
				return false;
		signs[row] = (values[0] > values[1]) - (values[0] < values[1]);
	}
	cs_lanes_fill(zeros, args->nrows, 0);
	sides[0] = (CsVector){.values = (Datum *) signs};
	sides[1] = (CsVector){.values = (Datum *) zeros};
	return true;
}

static bool
compare(CsCall *call, CsArguments *args, CsMask *trues)
{
	const CsComparison *comparison = call->state;
	CsVector			sides[2] = {*args->vectors[0], *args->vectors[1]};

	switch (comparison->kind)
	{
		case CS_KIND_INT:
			if (comparison->mixes_times)
				return compare_times(call, args, trues);
			break;
		case CS_KIND_FLOAT8:
			for (int a = 0; a < 2; a++)
				sides[a] = (CsVector){
					.values = (Datum *) cs_vector_float_order(
						args->scratch, &sides[a], call->args[a]->type, args->nrows, true)};
			break;
		case CS_KIND_NUMERIC:
			if (sides[0].form == CS_FORM_WIDE || sides[1].form == CS_FORM_WIDE)
			{
				if (!subtract_wide(args, sides))
					return false;
			}
			else if (!cs_arguments_align(args, sides))
				return false;
			break;
		default:
			compare_bytes(call, args, trues);
			return true;
	}
	compare_lanes(comparison->relation, &sides[0], &sides[1], trues);
	return true;
}

const CsKernel *
cs_compare_kernel(CsCall *call, Oid operator)
{
	static const CsKernel kernel = {.test = compare};
	CsComparison		  comparison;

	if (!cs_comparison_of(operator, call->collation, &comparison))
		return NULL;
	call->state = memcpy(palloc(sizeof(comparison)), &comparison, sizeof(comparison));
	call->infallible = true;
	return &kernel;
}
