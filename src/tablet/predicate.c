/*
 * predicate.c
 *		Build predicates, and restate them in the terms that a chunk stores.
 */
#include "postgres.h"

#include "tablet/match.h"

static CsPredicate *
make_predicate(CsTest test, CsType type, bool negated)
{
	CsPredicate *predicate = palloc0(sizeof(CsPredicate));

	predicate->test = test;
	predicate->negated = negated;
	predicate->type = type;
	predicate->serial = cs_dict_next_serial();
	predicate->context = CurrentMemoryContext;
	return predicate;
}

static CsConstant
make_constant(CsType type, Datum value)
{
	CsConstant constant = {.value = value};
	Size	   nbytes;

	if (cs_kind_is_by_value(type.kind))
		return constant;
	nbytes = type.kind == CS_KIND_FIXED ? type.length : VARSIZE_ANY(DatumGetPointer(value));
	constant.value = PointerGetDatum(memcpy(palloc(nbytes), DatumGetPointer(value), nbytes));
	constant.slice = cs_slice_significant(type.kind, cs_slice_of(type, constant.value));
	constant.prefix = cs_prefix_of(constant.slice);
	return constant;
}

static CsConstant *
make_bound(CsType type, const CsBound *bound)
{
	CsConstant *constant;

	if (bound == NULL)
		return NULL;
	constant = palloc(sizeof(CsConstant));
	*constant = make_constant(type, bound->value);
	constant->inclusive = bound->inclusive;
	return constant;
}

CsPredicate *
cs_predicate_range(CsType type, const CsBound *lower, const CsBound *upper)
{
	CsPredicate *predicate = make_predicate(CS_TEST_RANGE, type, false);

	predicate->lower = make_bound(type, lower);
	predicate->upper = make_bound(type, upper);
	return predicate;
}

static int
compare_constants(const void *a, const void *b)
{
	return cs_slice_compare(((const CsConstant *) a)->slice, ((const CsConstant *) b)->slice);
}

CsPredicate *
cs_predicate_set(CsType type, const Datum *values, int nvalues, bool negated)
{
	CsPredicate *predicate = make_predicate(CS_TEST_SET, type, negated);

	predicate->members = MemoryContextAllocHuge(CurrentMemoryContext, nvalues * sizeof(CsConstant));
	predicate->nmembers = nvalues;
	for (int i = 0; i < nvalues; i++)
		predicate->members[i] = make_constant(type, values[i]);
	if (cs_kind_is_bytewise(type.kind))
		qsort(predicate->members, nvalues, sizeof(CsConstant), compare_constants);
	return predicate;
}

CsPredicate *
cs_predicate_null(bool negated)
{
	return make_predicate(CS_TEST_NULL, (CsType){0}, negated);
}

/* Find the greatest key that is not above a constant, and tell whether they are equal. */
static bool
floor_key(CsKind kind, const CsConstant *constant, int scale, int128 *key)
{
	if (kind == CS_KIND_NUMERIC)
		return cs_decimal_floor(constant->value, scale, key);
	*key = cs_key_of_lane(kind == CS_KIND_INT ? CS_KIND_INT : CS_KIND_FLOAT8, constant->value);
	return true;
}

static CsKeySet
range_keys(const CsPredicate *predicate, int scale)
{
	int128 min = PG_INT64_MIN;
	int128 max = PG_INT64_MAX;
	int128 key;

	if (predicate->lower != NULL)
	{
		bool exact = floor_key(predicate->type.kind, predicate->lower, scale, &key);

		min = Max(min, key + !(exact && predicate->lower->inclusive));
	}
	if (predicate->upper != NULL)
	{
		bool exact = floor_key(predicate->type.kind, predicate->upper, scale, &key);

		max = Min(max, key - (exact && !predicate->upper->inclusive));
	}
	return min <= max ? cs_keyset_range(min, max, false) : cs_keyset_range(1, 0, false);
}

static CsKeySet
set_keys(const CsPredicate *predicate, int scale)
{
	int64 *keys = MemoryContextAllocHuge(predicate->context, predicate->nmembers * sizeof(int64));
	int	   nkeys = 0;

	for (int i = 0; i < predicate->nmembers; i++)
	{
		int128 key;

		if (floor_key(predicate->type.kind, &predicate->members[i], scale, &key) &&
			key == (int64) key)
			keys[nkeys++] = key;
	}
	return cs_keyset_list(keys, nkeys, predicate->negated, predicate->context);
}

const CsKeySet *
cs_match_keys(CsPredicate *predicate, const CsChunk *chunk)
{
	int scale = chunk->summary.scale;

	if (unlikely(predicate->keys[scale] == NULL))
	{
		CsKeySet *keys = MemoryContextAlloc(predicate->context, sizeof(CsKeySet));

		*keys = predicate->test == CS_TEST_RANGE ? range_keys(predicate, scale) :
												   set_keys(predicate, scale);
		predicate->keys[scale] = keys;
	}
	return predicate->keys[scale];
}

/* The least integer whose float has a key above the given one, or if inclusive equal to it. */
static int64
first_alp_integer(CsAlp alp, int64 key, bool inclusive)
{
	int64 low = -CS_ALP_MAX_INTEGER;
	int64 high = CS_ALP_MAX_INTEGER + 1;

	while (low < high)
	{
		int64 middle = low + (high - low) / 2;
		int64 found = middle;

		cs_alp_decode(alp, &found, 1);
		found = cs_key_of_lane(alp.is_float4 ? CS_KIND_FLOAT4 : CS_KIND_FLOAT8, found);
		if (found > key || (inclusive && found == key))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const CsKeySet *
cs_match_alp_keys(CsPredicate *predicate, const CsChunk *chunk)
{
	const CsKeySet *keys = cs_match_keys(predicate, chunk);
	CsAlp			alp = cs_chunk_alp(chunk);

	if (keys->keys != NULL)
		return NULL;
	if (!predicate->has_alp_keys || predicate->alp.exponent != alp.exponent)
	{
		predicate->alp_keys =
			cs_keyset_range(first_alp_integer(alp, keys->min, true),
							first_alp_integer(alp, keys->max, false) - 1, keys->negated);
		predicate->alp = alp;
		predicate->has_alp_keys = true;
	}
	return &predicate->alp_keys;
}

bool
cs_match_value(const CsPredicate *predicate, Datum value)
{
	CsConstant probe = {
		.slice = cs_slice_significant(predicate->type.kind, cs_slice_of(predicate->type, value))};
	const CsConstant *lower = predicate->lower;
	const CsConstant *upper = predicate->upper;

	if (predicate->test == CS_TEST_RANGE)
		return (lower == NULL ||
				cs_slice_compare(probe.slice, lower->slice) >= !lower->inclusive) &&
			   (upper == NULL || cs_slice_compare(upper->slice, probe.slice) >= !upper->inclusive);
	if (predicate->nmembers == 1)
		return cs_slice_equal(probe.slice, predicate->members[0].slice) != predicate->negated;
	return (bsearch(&probe, predicate->members, predicate->nmembers, sizeof(CsConstant),
					compare_constants) != NULL) != predicate->negated;
}

/* Is every string with prefix a above every one with prefix b, or if inclusive at least equal? */
static inline bool
surely_above(CsPrefix a, CsPrefix b, bool inclusive)
{
	return a > b || (inclusive && a == b && cs_prefix_is_whole(a));
}

CsMatch
cs_match_prefixes(const CsPredicate *predicate, CsPrefixZone zone)
{
	const CsConstant *lower = predicate->lower;
	const CsConstant *upper = predicate->upper;
	int				  low = 0;
	int				  high = predicate->nmembers;

	if (predicate->test == CS_TEST_RANGE)
	{
		if ((lower != NULL && surely_above(lower->prefix, zone.max, !lower->inclusive)) ||
			(upper != NULL && surely_above(zone.min, upper->prefix, !upper->inclusive)))
			return CS_MATCH_NONE;
		if ((lower == NULL || surely_above(zone.min, lower->prefix, lower->inclusive)) &&
			(upper == NULL || surely_above(upper->prefix, zone.max, upper->inclusive)))
			return CS_MATCH_ALL;
		return CS_MATCH_MAYBE;
	}
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (predicate->members[middle].prefix >= zone.min)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == predicate->nmembers || predicate->members[low].prefix > zone.max)
		return cs_match_negate(CS_MATCH_NONE, predicate->negated);
	if (zone.min == zone.max && cs_prefix_is_whole(zone.min))
		return cs_match_negate(CS_MATCH_ALL, predicate->negated);
	return CS_MATCH_MAYBE;
}
