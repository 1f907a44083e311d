/*
 * chunk.c
 *		Turn a column's values into streams of integers and lists of strings.
 *
 * A null row takes the value of a neighbour in its vector.  That lengthens
 * runs and widens no bounds, so nothing further on has to think of nulls.
 */
#include "postgres.h"

#include "common/int.h"
#include "encoding/decimal.h"
#include "encoding/distinct.h"
#include "encoding/hash.h"
#include "encoding/strlist.h"
#include "tablet/chunk.h"

/* A dictionary of integers costs a lookup for each row, so it has to save this much. */
#define MIN_DICTIONARY_SAVING_NBITS 6
#define MAX_DICTIONARY_SHARE 0.75

/* Strings get a dictionary unless more than this share of them are distinct. */
#define MAX_DISTINCT_SHARE 0.8

/* A bloom filter adds little where a value within the bounds is this likely to be there. */
#define MAX_BLOOM_DENSITY 0.25

/* Nor where a value falls in this few zones on average. */
#define MIN_BLOOM_NZONES 1.5

static inline uint32
count_vectors(const CsChunkJob *job)
{
	return cs_ints_nblocks(job->nrows);
}

static inline bool
is_null(const CsChunkJob *job, uint32 row)
{
	return cs_mask_test(&job->nulls[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

static inline bool
is_chosen(const CsChunkJob *job, CsEncoding encoding, bool pays)
{
	return (job->options.encodings.forced & encoding) ||
		   (pays && !(job->options.encodings.banned & encoding));
}

static void
encode_stream(const CsChunkJob *job, const int64 *values, CsRole role)
{
	cs_ints_encode(values, job->nrows, job->options.encodings, role, job->output);
}

CS_KERNEL(void, spread_bits, (const uint64 *words, uint32 nwords, int64 *values), (words, nwords, values))
{
	for (Size i = 0; i < nwords; i++)
		for (int bit = 0; bit < 64; bit += 4)
			*(CsUint64x4 *) (values + i * 64 + bit) =
				words[i] >> bit >> (CsUint64x4){0, 1, 2, 3} & 1;
}

static void
encode_nulls(CsChunkJob *job)
{
	uint32 nwords = (job->nrows + 63) / 64;
	int64 *flags;

	for (uint32 i = 0; i < count_vectors(job); i++)
		job->record->nnulls += cs_mask_count(&job->nulls[i]);
	if (job->record->nnulls == 0 || (job->record->flags & CS_CHUNK_SHARES_NULLS))
		return;
	flags = palloc(nwords * 64 * sizeof(int64));
	spread_bits((const uint64 *) job->nulls, nwords, flags);
	encode_stream(job, flags, CS_ROLE_NULLS);
	pfree(flags);
}

static void
fill_nulls(const CsChunkJob *job, int64 *values)
{
	uint32 next = 0; /* the first row from a vector's start on that is not null */

	if (job->record->nnulls == 0 || job->record->nnulls == job->nrows)
		return;
	for (uint32 first = 0; first < job->nrows; first += CS_VECTOR_NROWS)
	{
		int64 value;

		for (next = Max(next, first); next < job->nrows && is_null(job, next);)
			next++;
		value = next < job->nrows ? values[next] : values[first - 1];
		for (uint32 row = first; row < Min(job->nrows, first + CS_VECTOR_NROWS); row++)
		{
			value ^= (value ^ values[row]) & ((int64) is_null(job, row) - 1);
			values[row] = value;
		}
	}
}

static bool
wants_bloom(const CsChunkJob *job, bool would_help)
{
	if (job->options.bloom != CS_BLOOM_AUTO)
		return job->options.bloom == CS_BLOOM_ON;
	return would_help && job->record->ndistinct > 1 && job->nrows > CS_VECTOR_NROWS;
}

/* Would bounds and zones leave a search for one key to read much of the chunk in vain? */
static bool
zones_miss_keys(const CsChunkJob *job, const CsIntPlan *keys)
{
	double range = (uint64) keys->max - keys->min;
	double covered = 0;

	for (uint32 i = 0; i < count_vectors(job); i++)
		covered += (uint64) keys->blocks[i].max - keys->blocks[i].min;
	return job->record->ndistinct < MAX_BLOOM_DENSITY * range / keys->step &&
		   covered > MIN_BLOOM_NZONES * range;
}

static void
write_key_zones(const CsChunkJob *job, const CsIntPlan *keys)
{
	CsKeyZone *zones;

	/* One zone would repeat the chunk's bounds. */
	if (count_vectors(job) == 1 || keys->min == keys->max)
		return;
	zones = palloc(count_vectors(job) * sizeof(CsKeyZone));
	for (uint32 i = 0; i < count_vectors(job); i++)
		zones[i] = (CsKeyZone){keys->blocks[i].min, keys->blocks[i].max};
	cs_output_part(job->output, CS_ROLE_ZONES, zones, count_vectors(job) * sizeof(CsKeyZone));
}

static void
build_key_bloom(CsChunkJob *job, const CsIntPlan *keys, bool would_help)
{
	if (!wants_bloom(job, would_help))
		return;
	job->bloom = cs_bloom_create(job->record->ndistinct, job->bloom_context);
	cs_bloom_add_keys(job->bloom, keys->values, job->nrows);
}

static bool
dictionary_pays(const CsChunkJob *job, const CsIntPlan *direct, uint64 nbytes)
{
	if (job->options.encodings.is_cold)
		return nbytes < direct->nbytes;
	return nbytes < MAX_DICTIONARY_SHARE * direct->nbytes &&
		   nbytes + job->nrows * MIN_DICTIONARY_SAVING_NBITS / 8 < direct->nbytes;
}

static bool
try_dictionary(CsChunkJob *job, const CsIntPlan *direct)
{
	uint64 ndistinct = job->record->ndistinct;
	uint64 guessed_nbits =
		ndistinct * cs_bitpack_width(((uint64) direct->max - direct->min) / direct->step) +
		(uint64) direct->nruns * cs_bitpack_width(ndistinct / 2);
	int64	 *codes;
	int64	 *entries;
	uint32	  nentries;
	CsIntPlan code_plan;
	CsIntPlan entry_plan;

	if (!is_chosen(job, CS_ENCODING_DICTIONARY, dictionary_pays(job, direct, guessed_nbits / 8)))
		return false;
	codes = palloc(job->nrows * sizeof(int64));
	entries = palloc(job->nrows * sizeof(int64));
	nentries = cs_distinct_integers(direct->values, job->nrows, codes, entries);
	cs_ints_plan(&code_plan, codes, job->nrows, job->options.encodings);
	cs_ints_plan(&entry_plan, entries, nentries, job->options.encodings);
	if (!is_chosen(job, CS_ENCODING_DICTIONARY,
				   dictionary_pays(job, direct, code_plan.nbytes + entry_plan.nbytes)))
		return false;
	cs_ints_write(&code_plan, CS_ROLE_VALUES, job->output);
	cs_ints_write(&entry_plan, CS_ROLE_ENTRIES, job->output);
	job->record->ndistinct = nentries;
	job->record->encodings |= CS_ENCODING_DICTIONARY;
	return true;
}

/* Write integers as they are, or through a dictionary. */
static void
write_integers(CsChunkJob *job, const int64 *values, CsIntPlan *plan)
{
	cs_ints_plan(plan, values, job->nrows, job->options.encodings);
	if (plan->is_sequence)
		job->record->ndistinct = plan->min == plan->max ? 1 : job->nrows;
	else
		job->record->ndistinct = cs_distinct_estimate(values, job->nrows, plan->min, plan->max);
	job->record->ndistinct = Min(job->record->ndistinct, job->nrows - job->record->nnulls);
	if (job->record->ndistinct == 0 || !try_dictionary(job, plan))
		cs_ints_write(plan, CS_ROLE_VALUES, job->output);
}

/* The halves are added apart, so that neither sum can overflow. */
CS_KERNEL(int128, sum_values, (const int64 *values, uint32 count), (values, count))
{
	uint64 low = 0;
	uint64 high = 0;

	for (Size i = 0; i < count; i++)
	{
		low += (uint32) values[i];
		high += (uint64) (values[i] ^ PG_INT64_MIN) >> 32;
	}
	return (int128) high * (INT64CONST(1) << 32) + low + (int128) PG_INT64_MIN * count;
}

/* Null rows are zero. */
static void
encode_integers(CsChunkJob *job, int64 *values)
{
	CsIntPlan plan;

	job->record->sum = sum_values(values, job->nrows);
	fill_nulls(job, values);
	write_integers(job, values, &plan);
	job->record->bounds.lanes = (CsKeyZone){plan.min, plan.max};
	if (job->record->encodings & CS_ENCODING_DICTIONARY)
		write_key_zones(job, &plan);
	build_key_bloom(job, &plan, zones_miss_keys(job, &plan));
}

static int64
lane_of_key(const CsChunkJob *job, const int64 *keys, int64 key)
{
	uint32 row = 0;

	while (keys[row] != key)
		row++;
	return job->lanes[row];
}

static void
encode_floats(CsChunkJob *job)
{
	int64	 *integers = palloc(job->nrows * sizeof(int64));
	int64	 *keys = palloc(job->nrows * sizeof(int64));
	CsIntPlan plan;
	CsIntPlan key_plan;
	CsAlp	  alp;

	fill_nulls(job, job->lanes);
	cs_keys_of_lanes(job->type.kind, job->lanes, job->nrows, keys);
	cs_ints_plan(&key_plan, keys, job->nrows, job->options.encodings);
	job->record->bounds.lanes =
		(CsKeyZone){lane_of_key(job, keys, key_plan.min), lane_of_key(job, keys, key_plan.max)};

	if (is_chosen(job, CS_ENCODING_ALP,
				  cs_alp_choose(&alp, job->lanes, job->nrows, job->type.kind == CS_KIND_FLOAT4)))
	{
		int64 *patches = palloc(job->nrows * sizeof(int64));

		if (cs_alp_encode(alp, job->lanes, job->nrows, integers, patches))
			encode_stream(job, patches, CS_ROLE_RESIDUES);
		job->record->encodings |= CS_ENCODING_ALP;
		job->record->scale = alp.exponent;
		write_integers(job, integers, &plan);
	}
	else
		write_integers(job, job->lanes, &plan);
	write_key_zones(job, &key_plan);

	/* Few people look for one float. */
	build_key_bloom(job, &key_plan, false);
}

/* Returns false, having written nothing, if a value does not fit at the greatest scale. */
static bool
try_decimals(CsChunkJob *job)
{
	int64 *values = palloc(job->nrows * sizeof(int64));
	int64 *dscales = palloc(job->nrows * sizeof(int64));
	uint64 raw_nbytes = 0;
	int	   min_scale = CS_DECIMAL_MAX_SCALE;
	int	   max_scale = 0;

	for (uint32 row = 0; row < job->nrows; row++)
	{
		int scale = 0;

		values[row] = 0;
		if (!is_null(job, row))
		{
			if (!cs_decimal_from_numeric(job->lanes[row], &values[row], &scale))
				return false;
			raw_nbytes += VARSIZE_ANY_EXHDR(DatumGetPointer(job->lanes[row]));
			min_scale = Min(min_scale, scale);
			max_scale = Max(max_scale, scale);
		}
		dscales[row] = scale;
	}
	if (min_scale < max_scale)
	{
		for (uint32 row = 0; row < job->nrows; row++)
			if (pg_mul_s64_overflow(values[row], cs_decimal_powers[max_scale - dscales[row]],
									&values[row]))
				return false;
		fill_nulls(job, dscales);
		encode_stream(job, dscales, CS_ROLE_RESIDUES);
	}
	job->record->encodings = CS_ENCODING_DECIMAL;
	job->record->scale = max_scale;
	job->record->raw_nbytes = raw_nbytes;
	job->decimals = values;
	encode_integers(job, values);
	return true;
}

static void
write_prefix_zones(const CsChunkJob *job, const CsDistinctStrings *distinct, const int64 *codes)
{
	CsPrefix	 *prefixes = palloc(distinct->nentries * sizeof(CsPrefix));
	CsPrefixZone *zones = palloc(count_vectors(job) * sizeof(CsPrefixZone));
	CsPrefixZone *all = &job->record->bounds.prefixes;

	for (uint32 i = 0; i < distinct->nentries; i++)
		prefixes[i] = cs_prefix_of(cs_slice_significant(job->type.kind, distinct->entries[i]));
	*all = (CsPrefixZone){prefixes[0], prefixes[0]};
	for (uint32 i = 0; i < count_vectors(job); i++, codes += CS_VECTOR_NROWS)
	{
		CsPrefixZone zone = {prefixes[codes[0]], prefixes[codes[0]]};

		for (int row = cs_ints_block_count(job->nrows, i) - 1; row > 0; row--)
			zone = (CsPrefixZone){Min(zone.min, prefixes[codes[row]]),
								  Max(zone.max, prefixes[codes[row]])};
		zones[i] = zone;
		*all = (CsPrefixZone){Min(all->min, zone.min), Max(all->max, zone.max)};
	}
	if (count_vectors(job) > 1 && all->min != all->max)
		cs_output_part(job->output, CS_ROLE_ZONES, zones,
					   count_vectors(job) * sizeof(CsPrefixZone));
	pfree(prefixes);
}

static void
build_string_bloom(CsChunkJob *job, const CsDistinctStrings *distinct)
{
	if (!wants_bloom(job, true))
		return;
	for (uint32 i = 0; job->type.kind == CS_KIND_PADDED && i < distinct->nentries; i++)
		distinct->hashes[i] =
			cs_hash_slice(cs_slice_significant(CS_KIND_PADDED, distinct->entries[i]));
	job->bloom = cs_bloom_create(distinct->nentries, job->bloom_context);
	cs_bloom_add_hashes(job->bloom, distinct->hashes, distinct->nentries);
}

static void
write_each_string(CsChunkJob *job)
{
	CsSlice *slices = palloc(job->nrows * sizeof(CsSlice));

	for (uint32 row = 0; row < job->nrows; row++)
		slices[row] =
			is_null(job, row) ? (CsSlice){"", 0} : cs_slice_of(job->type, job->lanes[row]);
	job->record->encodings =
		cs_strlist_encode(slices, job->nrows, job->options.encodings, job->output);
}

static void
encode_strings(CsChunkJob *job)
{
	CsChunkRecord	 *record = job->record;
	uint32			  nvalues = job->nrows - record->nnulls;
	CsDistinctStrings distinct;
	int64			 *codes;

	if (nvalues == 0)
	{
		write_each_string(job);
		return;
	}
	codes = palloc(job->nrows * sizeof(int64));
	fill_nulls(job, job->lanes);
	cs_distinct_strings(job->type, job->lanes, job->nrows, codes, &distinct);
	record->ndistinct = distinct.nentries;
	for (uint32 row = 0; row < job->nrows; row++)
		record->raw_nbytes += distinct.entries[codes[row]].nbytes * !is_null(job, row);
	for (uint32 i = 0; i < distinct.nentries; i++)
	{
		record->longest_nbytes = Max(record->longest_nbytes, distinct.entries[i].nbytes);
		record->empty_code = distinct.entries[i].nbytes == 0 ? i : record->empty_code;
	}

	if (is_chosen(job, CS_ENCODING_DICTIONARY, distinct.nentries <= MAX_DISTINCT_SHARE * nvalues))
	{
		encode_stream(job, codes, CS_ROLE_VALUES);
		record->encodings =
			CS_ENCODING_DICTIONARY | cs_strlist_encode(distinct.entries, distinct.nentries,
													   job->options.encodings, job->output);
	}
	else
		write_each_string(job);
	if (cs_kind_is_bytewise(job->type.kind))
	{
		write_prefix_zones(job, &distinct, codes);
		build_string_bloom(job, &distinct);
	}
}

void
cs_chunk_begin(CsChunkJob *job)
{
	job->record->nrows = job->nrows;
	job->record->kind = job->type.kind;
	job->record->length = job->type.length;
	job->record->align = job->type.align;
	job->record->empty_code = CS_NO_CODE;
	encode_nulls(job);
}

void
cs_chunk_encode(CsChunkJob *job)
{
	CsKind kind = job->type.kind;

	cs_chunk_begin(job);
	if (cs_kind_is_by_value(kind))
		job->record->raw_nbytes = (uint64) (job->nrows - job->record->nnulls) * job->type.length;
	if (kind == CS_KIND_INT)
		encode_integers(job, job->lanes);
	else if (cs_kind_is_float(kind))
		encode_floats(job);
	else if (kind != CS_KIND_NUMERIC || !is_chosen(job, CS_ENCODING_DECIMAL, true) ||
			 !try_decimals(job))
		encode_strings(job);
}
