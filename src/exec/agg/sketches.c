/*
 * sketches.c
 *		Put values into sketches, one by one or a batch at a time.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "encoding/hash.h"
#include "encoding/simd.h"
#include "exec/agg/percentile.h"
#include "exec/agg/sketches.h"
#include "exec/batch/cache.h"
#include "exec/batch/interner.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "sketch/hll.h"
#include "sketch/quantiles.h"
#include "storage/type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

struct CsHasher
{
	CsEquality *equality;
	FmgrInfo   *extended; /* for a type that hashes itself: 32 bits are too few for a large count */
	CsCache		cache;	  /* of a dictionary's entries */
	CsScratch  *scratch;

	/* A bit for each entry of one dictionary that one state has taken. */
	uint64 *seen;
	Size	nseen;
	uint64	seen_serial;
	uint64	seen_epoch;
	int64  *seen_state;
};

/* These hashes are mixed again on their way into a sketch. */
static void
hash_datums(CsHasher *hasher, const Datum *values, const CsRows *rows, uint64 *hashes)
{
	if (hasher->extended == NULL)
		cs_equality_hash(hasher->equality, values, rows, hashes);
	else
		for (int i = 0; i < rows->count; i++)
			hashes[rows->list[i]] =
				DatumGetUInt64(FunctionCall2Coll(hasher->extended, hasher->equality->collation,
												 values[rows->list[i]], UInt64GetDatum(0)));
}

static bool
hash_vector(void *argument, const CsVector *vector, const CsRows *rows, int64 *hashes,
			CsMask *nulls)
{
	CsHasher *hasher = argument;

	hash_datums(hasher, cs_vector_datums(hasher->scratch, vector, rows), rows, (uint64 *) hashes);
	return true;
}

/* A type that can be sorted but not hashed, such as money, goes by its bytes. */
CsHasher *
cs_hasher_create(Oid type, Oid collation)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC |
														TYPECACHE_HASH_EXTENDED_PROC_FINFO);
	CsHasher	   *hasher = palloc0(sizeof(CsHasher));

	if (!OidIsValid(entry->eq_opr))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("could not identify an equality operator for type %s", format_type_be(type)));
	hasher->equality = cs_equality_create(
		cs_type_of(type), OidIsValid(entry->hash_proc) ? entry->eq_opr : InvalidOid, collation);
	if (hasher->equality->sameness == CS_SAME_OPERATOR && OidIsValid(entry->hash_extended_proc))
		hasher->extended = &entry->hash_extended_proc_finfo;
	cs_cache_init(&hasher->cache, hash_vector, hasher);
	return hasher;
}

uint64
cs_hasher_hash(CsHasher *hasher, Datum value)
{
	uint64 hash = value = cs_lane_from_datum(value, hasher->equality->type);

	if (hasher->equality->sameness != CS_SAME_LANE)
		hash_datums(hasher, &value, &(CsRows){.list = (uint16[]){0}, .count = 1, .nlanes = 1},
					&hash);
	return cs_hash_key((int64) hash);
}

/* A row like the one before it adds nothing.  Mixing ahead lets the sketches' cache misses overlap. */
CS_KERNEL(void, add_hashes, (CsUpdate *update, const int64 *hashes), (update, hashes))
{
	uint64		  mixed[CS_VECTOR_NROWS];
	uint32		  offsets[CS_VECTOR_NROWS];
	const uint16 *list = update->rows.list;
	int64		 *states = update->states;
	int64		  last_hash = ~hashes[list[0]];
	uint32		  last_offset = 0;
	int			  count = 0;

	for (int i = 0; i < update->rows.count; i++)
	{
		int64  hash = hashes[list[i]];
		uint32 offset = update->offsets[list[i]];

		mixed[count] = hash;
		offsets[count] = offset;
		count += ((hash ^ last_hash) | (offset ^ last_offset)) != 0;
		last_hash = hash;
		last_offset = offset;
	}
	for (int i = 0; i < count; i++)
		mixed[i] = cs_hash_key((int64) mixed[i]);
	for (int i = 0; i < count; i++)
		cs_hll_add((CsSketch **) (states + offsets[i]), mixed[i]);
}

/* With one group, an entry of a dictionary need be taken only once. */
static CsRows
rows_of_new_entries(CsHasher *hasher, const CsUpdate *update, CsMask *mask)
{
	const CsVector *vector = update->vectors[0];
	Size			nentries = vector->dict->nentries;
	uint16		   *list = cs_scratch_array(update->scratch, update->rows.count, sizeof(uint16));
	int				count = 0;

	if (hasher->seen_serial != vector->dict->serial || hasher->seen_epoch != update->epoch ||
		hasher->seen_state != update->states || hasher->nseen < nentries)
	{
		if (hasher->seen != NULL)
			pfree(hasher->seen);
		hasher->nseen = 2 * nentries;
		hasher->seen = MemoryContextAllocZero(hasher->cache.context,
											  hasher->nseen / 64 * sizeof(uint64) + sizeof(uint64));
		hasher->seen_serial = vector->dict->serial;
		hasher->seen_epoch = update->epoch;
		hasher->seen_state = update->states;
	}
	for (int i = 0; i < update->rows.count; i++)
	{
		uint32 code = vector->codes[update->rows.list[i]];
		uint64 word = hasher->seen[code / 64];

		list[count] = update->rows.list[i];
		count += !(word >> code % 64 & 1);
		hasher->seen[code / 64] = word | UINT64CONST(1) << code % 64;
	}
	for (int i = 0; i < count; i++)
		cs_mask_set(mask, list[i]);
	return (CsRows){mask, list, count, update->rows.nlanes};
}

static const int64 *
hashes_of(CsHasher *hasher, CsUpdate *update, CsMask *spare_mask)
{
	const CsVector *vector = update->vectors[0];
	const CsRows   *rows = &update->rows;
	int64		   *hashes;

	if (hasher->equality->sameness == CS_SAME_LANE)
		return (const int64 *) cs_vector_datums(update->scratch, vector, rows);
	hashes = cs_scratch_lanes(update->scratch, rows->nlanes);
	hasher->scratch = update->scratch;
	if (vector->form == CS_FORM_DICT && update->single)
		update->rows = rows_of_new_entries(hasher, update, spare_mask);
	if (vector->form == CS_FORM_DECIMAL)
		for (int i = 0; i < rows->count; i++)
			hashes[rows->list[i]] =
				(int64) cs_hash_decimal(CS_LANES(vector)[rows->list[i]], vector->scale);
	else if (vector->form == CS_FORM_DICT && !update->single)
		cs_cache_lookup(&hasher->cache, update->scratch, vector, rows, hashes, spare_mask);
	else if (rows->count > 0)
		hash_vector(hasher, vector, rows, hashes, NULL);
	return hashes;
}

static void
update_distinct(CsAccumulator *accumulator, CsUpdate *update)
{
	CsMask		  mask = {0};
	const int64	 *hashes = hashes_of(accumulator->extra, update, &mask);
	MemoryContext caller_context = MemoryContextSwitchTo(update->memory->ecxt_per_tuple_memory);

	if (update->rows.count > 0)
		add_hashes(update, hashes);
	MemoryContextSwitchTo(caller_context);
}

int64
cs_sketch_key(double value)
{
	return cs_float_flip(cs_lane_from_double(isnan(value) ? NAN : value));
}

static void
update_quantiles(CsAccumulator *accumulator, CsUpdate *update)
{
	const int64	 *keys = cs_vector_float_order(update->scratch, update->vectors[0],
											   accumulator->type, update->rows.nlanes, false);
	MemoryContext caller_context = MemoryContextSwitchTo(update->memory->ecxt_per_tuple_memory);

	CS_FOR_EACH_STATE(CsSketch *, sketch, row, update, cs_quantiles_add(sketch, keys[row]));
	MemoryContextSwitchTo(caller_context);
}

static Datum
find_percentile(const void *ranking, double fraction)
{
	return cs_float_flip(cs_ranking_value(ranking, fraction));
}

Datum
cs_sketch_percentiles(const CsSketch *sketch, Datum fractions, bool is_array)
{
	CsRanking *ranking = cs_quantiles_rank(sketch);
	Datum	   result =
		cs_percentiles(fractions, is_array ? FLOAT8OID : InvalidOid, find_percentile, ranking);

	pfree(ranking);
	return result;
}

static void
merge_states(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride)
{
	CsSketchMerge merge = accumulator->variant ? cs_quantiles_merge : cs_hll_merge;
	MemoryContext caller_context = MemoryContextSwitchTo(update->memory->ecxt_per_tuple_memory);

	CS_FOR_EACH_STATE(CsSketch *, sketch, row, update, {
		if (others[row * stride] != 0)
			*sketch = merge(*sketch, (const CsSketch *) others[row * stride]);
	});
	MemoryContextSwitchTo(caller_context);
}

static void
update_stored(CsAccumulator *accumulator, CsUpdate *update)
{
	merge_states(
		accumulator, update,
		(const int64 *) cs_vector_datums(update->scratch, update->vectors[0], &update->rows), 1);
}

static const CsAccumulatorKind distinct = {1, .update = update_distinct, .merge = merge_states};
static const CsAccumulatorKind quantiles = {1, .update = update_quantiles, .merge = merge_states};
static const CsAccumulatorKind stored = {1, .update = update_stored, .merge = merge_states};

/* Only a superuser can make an aggregate whose state is internal, so the name tells enough. */
const CsSketchAggregate *
cs_sketch_aggregate(const Aggref *aggref)
{
	static const CsSketchAggregate known[] = {
		{"approx_count_distinct", &distinct, false},
		{"approx_count_distinct_state", &distinct, false, cs_hll_copy},
		{"approx_count_distinct_merge", &stored, false},
		{"approx_percentile", &quantiles, true},
		{"approx_percentile_state", &quantiles, true, cs_quantiles_copy},
		{"approx_percentile_merge", &stored, true}};
	const char *name;

	if (aggref->aggtranstype != INTERNALOID || aggref->aggdistinct != NIL || aggref->args == NIL ||
		(list_length(aggref->args) > 1 && contain_var_clause(lsecond(aggref->args))) ||
		get_func_namespace(aggref->aggfnoid) != get_namespace_oid("columnstore", true))
		return NULL;
	name = get_func_name(aggref->aggfnoid);
	for (int i = 0; i < lengthof(known); i++)
		if (strcmp(name, known[i].name) == 0)
			return &known[i];
	return NULL;
}

void
cs_sketch_prepare(CsAccumulator *accumulator, const Aggref *aggref)
{
	cs_accumulator_refer(accumulator, cs_type_of(BYTEAOID));
	if (accumulator->kind == &distinct)
		accumulator->extra =
			cs_hasher_create(linitial_oid(aggref->aggargtypes), aggref->inputcollid);
}

Datum
cs_sketch_result(const CsSketchAggregate *aggregate, const CsSketch *sketch,
				 NullableDatum fractions, bool is_array, bool *isnull)
{
	if (aggregate->copy == NULL && !aggregate->is_quantiles)
		return Int64GetDatum(cs_hll_count(sketch));
	if ((*isnull = sketch == NULL || fractions.isnull))
		return 0;
	return aggregate->copy != NULL ? PointerGetDatum(aggregate->copy(sketch)) :
									 cs_sketch_percentiles(sketch, fractions.value, is_array);
}
