/*
 * test_predicates.c
 *		Filters, zone maps, bounds and bloom filters against row-by-row comparison.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/hash.h"
#include "encoding/slice.h"
#include "unit.h"

#define MAX_NMEMBERS 40

typedef struct Condition
{
	CsType type;
	enum
	{
		IS_NULL,
		IN_SET,
		IN_RANGE
	} form;
	bool		 negated;
	int			 nmembers;
	Datum		 members[MAX_NMEMBERS];
	bool		 has_bound[2];
	CsBound		 bounds[2];
	CsPredicate *predicate;
} Condition;

/* Mostly a value of the column or one beside it, and otherwise a stranger. */
static Datum
random_constant(const Sample *sample, const Sample *strangers)
{
	static const int64	extremes[] = {PG_INT64_MIN, PG_INT64_MAX, 0, PG_UINT32_MAX};
	static const double specials[] = {NAN, -0.0, 0.0, INFINITY, -INFINITY, 0.1};
	const Sample	   *from = random_below(5) ? sample : strangers;
	CsType				type = sample->type;
	uint32				row = random_below(from->nrows);
	Datum				value = as_constant(type, from->values[row]);
	bool				is_odd = from->nulls[row] || random_below(10) == 0;
	int					nudge = random_below(4) ? 0 : random_below(2) ? 1 : -1;

	if (type.kind == CS_KIND_INT)
		return is_odd ? extremes[random_below(lengthof(extremes))] : value + nudge;
	if (type.kind == CS_KIND_FLOAT4 || type.kind == CS_KIND_FLOAT8)
		return is_odd ? Float8GetDatum(specials[random_below(lengthof(specials))]) : value + nudge;
	if (type.kind == CS_KIND_NUMERIC && is_odd && random_below(2))
		return make_special_numeric(random_below(2) ? NUMERIC_NAN_HEADER :
													  NUMERIC_MINUS_INFINITY_HEADER);
	if (type.kind == CS_KIND_NUMERIC)
		return is_odd ? make_numeric((int64) random_bits() >> random_below(64), random_below(22)) :
						value;
	if (type.kind == CS_KIND_FIXED)
		return is_odd ? PointerGetDatum(palloc0(type.length)) : value;
	if (is_odd)
		return make_bytes(" ", random_below(2));
	return nudge ? make_bytes(cs_slice_of(type, value).data,
							  random_below(cs_slice_of(type, value).nbytes + 1)) :
				   value;
}

static Condition
random_condition(const Sample *sample, const Sample *strangers)
{
	Condition condition = {.type = sample->type,
						   .form = random_below(12) == 0 ? IS_NULL :
								   random_below(2)		 ? IN_SET :
														   IN_RANGE};

	condition.negated = condition.form != IN_RANGE && random_below(3) == 0;
	condition.nmembers = random_below(2) ? 1 : random_below(random_below(2) ? 5 : MAX_NMEMBERS);
	for (int i = 0; i < condition.nmembers; i++)
		condition.members[i] = random_constant(sample, strangers);
	for (int i = 0; i < 2; i++)
	{
		condition.has_bound[i] = random_below(3) != 0;
		condition.bounds[i].value = random_constant(sample, strangers);
		condition.bounds[i].inclusive = random_below(2);
	}
	if (condition.form == IS_NULL)
		condition.predicate = cs_predicate_null(condition.negated);
	else if (condition.form == IN_SET)
		condition.predicate = cs_predicate_set(sample->type, condition.members, condition.nmembers,
											   condition.negated);
	else
		condition.predicate =
			cs_predicate_range(sample->type, condition.has_bound[0] ? &condition.bounds[0] : NULL,
							   condition.has_bound[1] ? &condition.bounds[1] : NULL);
	return condition;
}

static bool
passes(const Condition *condition, const Sample *sample, uint32 row)
{
	Datum value = as_constant(sample->type, sample->values[row]);

	if (condition->form == IS_NULL)
		return sample->nulls[row] != condition->negated;
	if (sample->nulls[row])
		return false;
	for (int i = 0; condition->form == IN_SET && i < condition->nmembers; i++)
		if (compare_values(sample->type, value, condition->members[i]) == 0)
			return !condition->negated;
	for (int i = 0; condition->form == IN_RANGE && i < 2; i++)
	{
		int order =
			compare_values(sample->type, value, condition->bounds[i].value) * (i == 0 ? 1 : -1);

		if (condition->has_bound[i] &&
			(order < 0 || (order == 0 && !condition->bounds[i].inclusive)))
			return false;
	}
	return condition->form == IN_RANGE || condition->negated;
}

static void
expect_verdict(CsMatch verdict, uint32 npassing, uint32 nrows)
{
	expect(verdict != CS_MATCH_NONE || npassing == 0);
	expect(verdict != CS_MATCH_ALL || npassing == nrows);
}

static void
expect_condition(CsCursor *cursor, Stored *stored, const Sample *sample, const Condition *condition)
{
	bool can_decide = sample->type.kind != CS_KIND_NUMERIC ||
					  cs_tablet_summary(stored->tablet, 0)->form == CS_FORM_DECIMAL;
	uint32 npassing = 0;

	for (uint32 first = 0; first < sample->nrows; first += CS_VECTOR_NROWS)
	{
		int	   count = Min(sample->nrows - first, CS_VECTOR_NROWS);
		CsMask wanted = {0};
		CsMask rows;
		CsMask before;

		for (int i = 0; i < count; i++)
			if (passes(condition, sample, first + i))
				cs_mask_set(&wanted, i);
		npassing += cs_mask_count(&wanted);
		expect_verdict(cs_cursor_match_zone(cursor, first / CS_VECTOR_NROWS, condition->predicate),
					   cs_mask_count(&wanted), count);

		cs_mask_fill(&rows, count);
		for (int n = random_below(2) * random_below(10); n > 0; n--)
			for (int i = 0; i < CS_MASK_NWORDS; i++)
				rows.words[i] &= random_bits();
		before = rows;
		cs_mask_and(&wanted, &rows);
		if (cs_cursor_filter(cursor, first / CS_VECTOR_NROWS, condition->predicate, &rows))
			expect(memcmp(&rows, &wanted, sizeof(rows)) == 0);
		else
			expect(!can_decide && memcmp(&rows, &before, sizeof(rows)) == 0);
	}
	expect_verdict(cs_tablet_match_bounds(stored->tablet, 0, condition->predicate), npassing,
				   sample->nrows);
	expect_verdict(cs_tablet_match_bloom(stored->tablet, &stored->source, 0, condition->predicate),
				   npassing, sample->nrows);
}

/* Conditions outlive a tablet, so that what they remember of one meets the next. */
static void
random_conditions(void *argument)
{
	CsType	  type = *(const CsType *) argument;
	CsCursor *cursor = cs_cursor_create(CurrentMemoryContext);
	Sample	  previous = random_sample(type);
	Condition conditions[6];

	for (int i = 0; i < lengthof(conditions); i++)
		conditions[i] = random_condition(&previous, &previous);
	for (int round = 0; round < 25 * nrounds; round++)
	{
		Sample	sample = random_sample(type);
		Stored *stored = store_sample(&sample, random_options());

		cs_cursor_open(cursor, stored->tablet, &stored->source, 0);
		for (int i = 0; i < 20; i++)
		{
			Condition *condition = &conditions[random_below(lengthof(conditions))];

			if (i % 3 != 0)
				*condition = random_condition(&sample, &previous);
			expect_condition(cursor, stored, &sample, condition);
		}
		previous = sample;
	}
}

static CsPredicate *
equals(CsType type, Datum value)
{
	return cs_predicate_set(type, &value, 1, false);
}

static Datum
numbered_value(CsType type, int64 number)
{
	char digits[32];

	if (type.kind == CS_KIND_NUMERIC)
		return make_numeric(number, 2);
	if (type.kind == CS_KIND_FLOAT8)
		return Float8GetDatum(number / 4.0);
	if (type.kind == CS_KIND_BYTES)
		return make_bytes(digits, snprintf(digits, sizeof(digits), "%012lld", (long long) number));
	return number;
}

static const CsType *const pruned_types[] = {&int8_type, &float8_type, &numeric_type, &text_type};

static void
zones_prune(void *unused)
{
	for (int i = 0; i < 2 * lengthof(pruned_types); i++)
	{
		CsType		 type = *pruned_types[i / 2];
		Sample		 sample = make_sample(type, 4 * CS_VECTOR_NROWS);
		CsBound		 lower = {numbered_value(type, 1500), true};
		CsBound		 upper = {numbered_value(type, 3 * CS_VECTOR_NROWS), false};
		CsPredicate *range = cs_predicate_range(type, &lower, &upper);
		Stored		*stored;
		CsCursor	*cursor;

		for (uint32 row = 0; row < sample.nrows; row++)
			sample.values[row] = numbered_value(type, row);
		stored = store_sample(&sample, (CsChunkOptions){{i % 2 * CS_ENCODING_DICTIONARY}});
		cursor = open_cursor(stored, 0);
		expect(cs_cursor_match_zone(cursor, 0, range) == CS_MATCH_NONE);
		expect(cs_cursor_match_zone(cursor, 1, range) == CS_MATCH_MAYBE);
		expect(cs_cursor_match_zone(cursor, 2, range) == CS_MATCH_ALL);
		expect(cs_cursor_match_zone(cursor, 3, range) == CS_MATCH_NONE);
		expect(cs_tablet_match_bounds(stored->tablet, 0,
									  equals(type, numbered_value(type, 5000))) == CS_MATCH_NONE);
		expect(cs_tablet_match_bounds(stored->tablet, 0, cs_predicate_null(true)) == CS_MATCH_ALL);
	}
}

static void
blooms_prune(void *unused)
{
	for (int i = 0; i < lengthof(pruned_types); i++)
	{
		CsType	type = *pruned_types[i];
		Sample	sample = make_sample(type, 5000);
		Stored *stored;
		int		nadmitted = 0;

		for (uint32 row = 0; row < sample.nrows; row++)
			sample.values[row] = numbered_value(type, random_below(1000000) * 2);
		stored = store_sample(&sample, (CsChunkOptions){.bloom = CS_BLOOM_ON});
		for (int probe = 0; probe < 2000; probe++)
			nadmitted += cs_tablet_match_bloom(
							 stored->tablet, &stored->source, 0,
							 equals(type, numbered_value(type, probe * 1000 + 1))) != CS_MATCH_NONE;
		expect(nadmitted < 30);
	}
}

static void
expect_found(CsType type, Datum stored_value, Datum constant)
{
	Sample		 sample = make_sample(type, 1);
	CsPredicate *predicate = equals(type, constant);
	CsMask		 rows = {{1}};
	Stored		*stored;

	sample.values[0] = stored_value;
	stored = store_sample(&sample, (CsChunkOptions){.bloom = CS_BLOOM_ON});
	expect(cs_tablet_summary(stored->tablet, 0)->bloom_nbytes > 0);
	expect(cs_tablet_match_bounds(stored->tablet, 0, predicate) == CS_MATCH_ALL);
	expect(cs_tablet_match_bloom(stored->tablet, &stored->source, 0, predicate) == CS_MATCH_MAYBE);
	expect(cs_cursor_filter(open_cursor(stored, 0), 0, predicate, &rows) && rows.words[0] == 1);
}

static void
equal_but_not_identical(void *unused)
{
	expect_found(float8_type, Float8GetDatum(-0.0), Float8GetDatum(0.0));
	expect_found(float8_type, Float8GetDatum(-NAN) + 5, Float8GetDatum(NAN));
	expect_found((CsType){CS_KIND_FLOAT4, 4, 'i'}, Float4GetDatum(0.5), Float8GetDatum(0.5));
	expect_found(numeric_type, make_numeric(10, 1), make_numeric(100, 2));
	expect_found(numeric_type, make_numeric(1000, 3), make_numeric(1, 0));
	expect_found((CsType){CS_KIND_PADDED, -1, 'i'}, make_bytes("a  ", 3), make_bytes("a ", 2));
}

static void
other_kind_is_not_judged(void *unused)
{
	Sample		 sample = make_sample(text_type, 1);
	CsPredicate *predicate = equals((CsType){CS_KIND_PADDED, -1, 'i'}, make_bytes("a", 1));
	CsMask		 rows = {{1}};
	Stored		*stored;

	sample.values[0] = make_bytes("a ", 2);
	stored = store_sample(&sample, (CsChunkOptions){.bloom = CS_BLOOM_ON});
	expect(cs_tablet_match_bounds(stored->tablet, 0, predicate) == CS_MATCH_MAYBE);
	expect(cs_tablet_match_bloom(stored->tablet, &stored->source, 0, predicate) == CS_MATCH_MAYBE);
	expect(cs_cursor_match_zone(open_cursor(stored, 0), 0, predicate) == CS_MATCH_MAYBE);
	expect(!cs_cursor_filter(open_cursor(stored, 0), 0, predicate, &rows) && rows.words[0] == 1);
}

/* The value is xxHash's own published one. */
static void
hash_is_fixed(void *unused)
{
	expect(cs_hash_slice((CsSlice){"", 0}) == UINT64CONST(0x2D06800538D394C2));
	expect(cs_hash_key(0x0102) == cs_hash_slice((CsSlice){"\2\1\0\0\0\0\0\0", 8}));
}

void
test_predicates(void)
{
	for (int i = 0; i < NTYPES; i++)
		run_test(psprintf("predicates on %s agree with the model", all_types[i].name),
				 random_conditions, (void *) &all_types[i].type);
	run_test("zones prune sorted columns", zones_prune, NULL);
	run_test("bloom filters prune absent values", blooms_prune, NULL);
	run_test("values that are equal but not identical are found", equal_but_not_identical, NULL);
	run_test("a chunk of another kind is not judged", other_kind_is_not_judged, NULL);
	run_test("the hash is fixed", hash_is_fixed, NULL);
}
