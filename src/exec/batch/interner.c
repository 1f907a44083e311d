/*
 * interner.c
 *		An open-addressed table of distinct values, and the ways in which values
 *		may be equal.
 *
 * Equal values share a hash, so the first of them is found before the rest.  Hashes decide
 * partitions across parallel workers, so they depend on the value alone.
 */
#include "postgres.h"

#include <math.h>

#include "compat.h"
#include "encoding/block.h"
#include "encoding/decimal.h"
#include "encoding/hash.h"
#include "exec/batch/interner.h"
#include "exec/batch/lanes.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#define MAX_CACHED_NVALUES 4096
#define CODE_BITS UINT64CONST(0xFFFFFFFF)

static CsSameness
sameness_of(Oid function, Oid collation)
{
	switch (function)
	{
		case F_BOOLEQ:
		case F_CHAREQ:
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
		case F_DATE_EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return CS_SAME_LANE;
		case F_FLOAT4EQ:
		case F_FLOAT8EQ:
			return CS_SAME_FLOAT;
		case F_NUMERIC_EQ:
			return CS_SAME_NUMERIC;
		case F_BYTEAEQ:
		case F_UUID_EQ:
			return CS_SAME_BYTES;
		case F_TEXTEQ:
		case F_BPCHAREQ:
			return OidIsValid(collation) && get_collation_isdeterministic(collation) ?
					   CS_SAME_BYTES :
					   CS_SAME_OPERATOR;
		default:
			return CS_SAME_OPERATOR;
	}
}

CsEquality *
cs_equality_create(CsType type, Oid operator, Oid collation)
{
	CsEquality *equality = palloc0(sizeof(CsEquality));
	Oid			function;
	Oid			hash_function;

	equality->type = type;
	equality->collation = collation;
	equality->sameness = cs_type_is_by_value(type) ? CS_SAME_LANE : CS_SAME_BYTES;
	function = OidIsValid(operator) ? get_opcode(operator) : InvalidOid;
	if (type.length == -1 && type.kind != CS_KIND_NUMERIC)
		equality->type.kind = function == F_BPCHAREQ ? CS_KIND_PADDED : CS_KIND_BYTES;
	if (!OidIsValid(function))
		return equality;

	equality->sameness = sameness_of(function, collation);
	if (equality->sameness >= CS_SAME_NUMERIC)
	{
		if (!get_op_hash_functions(operator, & hash_function, NULL))
			elog(ERROR, "could not find hash function for hash operator %u", operator);
		fmgr_info(function, &equality->equal);
		fmgr_info(hash_function, &equality->hash);
	}
	return equality;
}

uint64
cs_hash_decimal(int64 value, int scale)
{
	for (; scale > 0 && value % 10 == 0; scale--)
		value /= 10;
	return cs_hash_lane(value) + scale;
}

/* Trailing zeros may keep a numeric from fitting a decimal though an equal one does. */
static uint64
hash_numeric_value(CsEquality *equality, Datum value)
{
	int64 decimal;
	int	  scale;

	if (cs_decimal_from_numeric(value, &decimal, &scale) ||
		cs_decimal_from_numeric(DirectFunctionCall1(numeric_trim_scale, value), &decimal, &scale))
		return cs_hash_decimal(decimal, scale);
	return cs_hash_lane(DatumGetUInt32(FunctionCall1(&equality->hash, value)));
}

static inline double
float_value(const CsEquality *equality, Datum value)
{
	return equality->type.kind == CS_KIND_FLOAT4 ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

static pg_attribute_always_inline uint64
hash_value(CsEquality *equality, CsSameness sameness, Datum value)
{
	const char *bytes;
	Size		nbytes;
	double		number;

	switch (sameness)
	{
		case CS_SAME_LANE:
			return cs_hash_lane(value);
		case CS_SAME_FLOAT:
			number = float_value(equality, value);
			return cs_hash_lane(isnan(number) ? 1 : cs_lane_from_double(number + 0.0));
		case CS_SAME_NUMERIC:
			return hash_numeric_value(equality, value);
		case CS_SAME_OPERATOR:
			return cs_hash_lane(
				DatumGetUInt32(FunctionCall1Coll(&equality->hash, equality->collation, value)));
		default:
			nbytes = cs_lane_bytes(value, equality->type, &bytes);
			return XXH3_64bits(bytes, nbytes);
	}
}

static pg_attribute_always_inline bool
values_equal(CsEquality *equality, CsSameness sameness, Datum a, Datum b)
{
	const char *a_bytes;
	const char *b_bytes;
	Size		nbytes;

	switch (sameness)
	{
		case CS_SAME_LANE:
			return a == b;
		case CS_SAME_FLOAT:
			return float8_eq(float_value(equality, a), float_value(equality, b));
		case CS_SAME_NUMERIC:
		case CS_SAME_OPERATOR:
			return DatumGetBool(FunctionCall2Coll(&equality->equal, equality->collation, a, b));
		default:
			nbytes = cs_lane_bytes(a, equality->type, &a_bytes);
			return nbytes == cs_lane_bytes(b, equality->type, &b_bytes) &&
				   memcmp(a_bytes, b_bytes, nbytes) == 0;
	}
}

static void
fetch_values(CsDict *dict, const uint32 *codes, int ncodes, Datum *values)
{
	for (int i = 0; i < ncodes; i++)
		values[i] = ((CsInterner *) dict)->values[codes[i]];
}

void
cs_interner_init(CsInterner *interner, CsEquality *equality)
{
	*interner =
		(CsInterner){.dict = {cs_dict_next_serial(), 0, fetch_values}, .equality = equality};
	cs_arena_init(&interner->arena, CurrentMemoryContext);
}

void
cs_interner_reset(CsInterner *interner)
{
	interner->slot_nbits = 0;
	interner->has_spellings = false;
	interner->nexpected = interner->dict.nentries;
	interner->dict.nentries = 0;
	interner->dict.serial = cs_dict_next_serial();
	cs_arena_reset(&interner->arena);
}

void
cs_interner_release(CsInterner *interner)
{
	cs_interner_reset(interner);
	cs_arena_free(&interner->arena);
	cs_block_free(interner->values);
	cs_block_free(interner->hashes);
	cs_block_free(interner->slots);
	*interner = (CsInterner){interner->dict, interner->equality, .arena = interner->arena};
}

static void
reserve(CsInterner *interner, uint64 nvalues)
{
	MemoryContext context = interner->arena.context;

	if (nvalues <= interner->capacity)
		return;
	interner->capacity = Max(nvalues, 2 * (uint64) interner->capacity);
	interner->values =
		cs_block_resize(context, interner->values, interner->capacity * sizeof(Datum));
	interner->hashes =
		cs_block_resize(context, interner->hashes, interner->capacity * sizeof(uint64));
}

/* Make room for nvalues in a table that is at most half full. */
static void
grow(CsInterner *interner, uint64 nvalues)
{
	/* There are likely to be as many values as before the last reset. */
	int	   nbits = pg_ceil_log2_64(2 * Max(nvalues, interner->nexpected));
	uint64 last = (UINT64CONST(1) << nbits) - 1;

	interner->slots =
		cs_block_replace(interner->arena.context, interner->slots, sizeof(uint64) << nbits);
	memset(interner->slots, 0, sizeof(uint64) << nbits);
	interner->slot_nbits = nbits;
	for (uint32 code = 0; code < interner->dict.nentries; code++)
	{
		uint64 slot = interner->hashes[code] >> (64 - nbits);

		while (interner->slots[slot] != 0)
			slot = (slot + 1) & last;
		interner->slots[slot] = (interner->hashes[code] & ~CODE_BITS) | (code + 1);
	}
}

static pg_attribute_always_inline uint32
keep_value(CsInterner *interner, Datum value, uint64 hash)
{
	CsType type = interner->equality->type;
	uint32 code = interner->dict.nentries++;

	if (!cs_type_is_by_value(type))
	{
		Size nbytes = cs_lane_nbytes(value, type);

		value = PointerGetDatum(
			memcpy(cs_arena_alloc(&interner->arena, nbytes), DatumGetPointer(value), nbytes));
	}
	interner->values[code] = value;
	interner->hashes[code] = hash;
	return code;
}

static inline bool
are_identical(CsType type, Datum a, Datum b)
{
	Size nbytes;

	if (cs_type_is_by_value(type))
		return a == b;
	nbytes = cs_lane_nbytes(a, type);
	return nbytes == cs_lane_nbytes(b, type) &&
		   memcmp(DatumGetPointer(a), DatumGetPointer(b), nbytes) == 0;
}

/* Go on from the slot of an equal value to that of an identical one. */
static pg_noinline uint64
find_spelling(CsInterner *interner, uint64 slot, Datum value, uint64 hash)
{
	uint64 *slots = interner->slots;

	while (slots[slot] != 0 && !are_identical(interner->equality->type,
											  interner->values[(uint32) slots[slot] - 1], value))
		slot = (slot + 1) & ((UINT64CONST(1) << interner->slot_nbits) - 1);
	if (slots[slot] == 0)
		slots[slot] = (hash & ~CODE_BITS) | (keep_value(interner, value, hash) + 1);
	interner->has_spellings = true;
	return (uint32) slots[slot] - 1;
}

/* Without branches, so that the misses overlap. */
static void
prefetch_matches(const CsInterner *interner, const CsRows *rows, const int64 *hashes)
{
	int shift = 64 - interner->slot_nbits;

	for (int i = 0; i < rows->count; i++)
	{
		uint64 hash = hashes[rows->list[i]];
		uint64 slot = interner->slots[hash >> shift];
		uint32 code = ((uint32) slot - 1) & -(((slot ^ hash) >> 32 == 0) & (slot != 0));

		__builtin_prefetch(DatumGetPointer(interner->values[code]));
		__builtin_prefetch(DatumGetPointer(interner->values[code]) + 64);
	}
}

static pg_attribute_always_inline void
add_values(CsInterner *interner, CsSameness sameness, const Datum *values, const CsRows *rows,
		   int64 *codes, bool adds)
{
	CsEquality *equality = interner->equality;

	int		shift = 64 - interner->slot_nbits;
	uint64	last = (UINT64CONST(1) << interner->slot_nbits) - 1;
	uint64 *slots = interner->slots;

	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->list[i];

		codes[row] = hash_value(equality, sameness, values[row]);
		__builtin_prefetch(&slots[(uint64) codes[row] >> shift]);
	}
	if (sameness == CS_SAME_BYTES && interner->dict.nentries > MAX_CACHED_NVALUES)
		prefetch_matches(interner, rows, codes);
	for (int i = 0; i < rows->count; i++)
	{
		int	   row = rows->list[i];
		uint64 hash = codes[row];
		uint64 slot = hash >> shift;
		Datum  value = values[row];

		while (
			slots[slot] != 0 &&
			(((slots[slot] ^ hash) & ~CODE_BITS) != 0 ||
			 !values_equal(equality, sameness, interner->values[(uint32) slots[slot] - 1], value)))
			slot = (slot + 1) & last;
		if (adds && slots[slot] == 0)
			slots[slot] = (hash & ~CODE_BITS) | (keep_value(interner, value, hash) + 1);
		codes[row] = (int64) (uint32) slots[slot] - 1;
		if (adds && (sameness != CS_SAME_BYTES || equality->type.kind == CS_KIND_PADDED) &&
			unlikely(!are_identical(equality->type, interner->values[codes[row]], value)))
			codes[row] |= find_spelling(interner, slot, value, hash) << 32;
	}
}

void
cs_interner_add(CsInterner *interner, CsScratch *scratch, const Datum *values, const CsRows *rows,
				int64 *codes)
{
	uint64		  nvalues = (uint64) interner->dict.nentries + rows->count;
	CsSameness	  sameness = interner->equality->sameness;
	MemoryContext caller_context;

	if (rows->count == 0)
		return;
	reserve(interner, nvalues);
	if (2 * nvalues > UINT64CONST(1) << interner->slot_nbits)
		grow(interner, nvalues);
	caller_context = MemoryContextSwitchTo(scratch->context);
	if (sameness == CS_SAME_BYTES)
		add_values(interner, CS_SAME_BYTES, values, rows, codes, true);
	else if (sameness == CS_SAME_FLOAT)
		add_values(interner, CS_SAME_FLOAT, values, rows, codes, true);
	else
		add_values(interner, sameness, values, rows, codes, true);
	MemoryContextSwitchTo(caller_context);
}

void
cs_interner_find(CsInterner *interner, CsScratch *scratch, const Datum *values, const CsRows *rows,
				 int64 *codes)
{
	MemoryContext caller_context = MemoryContextSwitchTo(scratch->context);

	if (interner->dict.nentries == 0)
		cs_lanes_fill(codes, rows->nlanes, -1);
	else if (interner->equality->sameness == CS_SAME_BYTES)
		add_values(interner, CS_SAME_BYTES, values, rows, codes, false);
	else
		add_values(interner, interner->equality->sameness, values, rows, codes, false);
	MemoryContextSwitchTo(caller_context);
}

void
cs_equality_hash(CsEquality *equality, const Datum *values, const CsRows *rows, uint64 *hashes)
{
	for (int i = 0; i < rows->count; i++)
		hashes[rows->list[i]] = hash_value(equality, equality->sameness, values[rows->list[i]]);
}

CsVector
cs_interner_vector(CsInterner *interner, CsScratch *scratch, const int64 *codes, int nrows)
{
	uint32 nentries = interner->dict.nentries;
	/* Dictionaries are for by-reference types. */
	if (cs_type_is_by_value(interner->equality->type))
	{
		int64 *lanes = cs_scratch_lanes(scratch, nrows);

		for (int i = 0; i < nrows; i++)
			lanes[i] = (uint64) codes[i] < nentries ? interner->values[codes[i]] : 0;
		return (CsVector){.values = (Datum *) lanes};
	}
	return cs_vector_of_codes(scratch, &interner->dict, codes, nrows);
}

Size
cs_interner_nbytes(const CsInterner *interner)
{
	return cs_arena_nbytes(&interner->arena) + (Size) interner->dict.nentries * 2 * sizeof(uint64) +
		   (sizeof(uint64) << interner->slot_nbits);
}
