/*
 * hll.c
 *		HyperLogLog, which begins as a set of the hashes themselves.
 *
 * The set is an open-addressed table, at most half full, in which 0 is a free
 * slot.  Past CS_HLL_MAX_NHASHES it gives way to a byte for each value of a hash's
 * top bits: the most leading zeros, plus one, that the other bits have had.
 *
 * The estimate is the one in Otmar Ertl's "New cardinality estimation algorithms
 * for HyperLogLog sketches" (2017), which needs no tables of corrections.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/simd.h"
#include "sketch/hll.h"
#include "sketch/sort.h"
#include "utils/memutils.h"

#define NREGISTERS (1 << CS_HLL_INDEX_NBITS)
#define MAX_RANK (64 - CS_HLL_INDEX_NBITS + 1)
#define SUM_NBITS (63 - CS_HLL_INDEX_NBITS)
#define FIRST_NSLOTS 2

static inline uint32
nslots_of(const CsSketch *sketch)
{
	return (VARSIZE(sketch) - sizeof(CsSketch)) / sizeof(uint64);
}

static CsSketch *
create(MemoryContext context, CsSketchKind kind, Size nbytes)
{
	CsSketch *sketch = MemoryContextAllocZero(context, sizeof(CsSketch) + nbytes);

	SET_VARSIZE(sketch, sizeof(CsSketch) + nbytes);
	sketch->kind = kind;
	return sketch;
}

/* A set's capacity is the number of hashes that it can still take. */
static CsSketch *
create_set(MemoryContext context, uint32 nslots)
{
	CsSketch *set = create(context, CS_SKETCH_HASHES, nslots * sizeof(uint64));

	set->capacity = nslots / 2;
	return set;
}

static CsSketch *
add_set(CsSketch *sketch, const CsSketch *set)
{
	for (uint32 i = 0; i < nslots_of(set); i++)
	{
		uint64 hash = cs_load_uint64((const char *) (set + 1) + i * sizeof(uint64));

		if (hash != 0)
			cs_hll_add(&sketch, hash);
	}
	return sketch;
}

static CsSketch *
outgrow(CsSketch *set, bool to_registers)
{
	MemoryContext context = set != NULL ? GetMemoryChunkContext(set) : CurrentMemoryContext;
	CsSketch	 *larger = to_registers ?
							   create(context, CS_SKETCH_REGISTERS, NREGISTERS) :
							   create_set(context, set != NULL ? 4 * nslots_of(set) : FIRST_NSLOTS);

	if (set != NULL)
	{
		larger = add_set(larger, set);
		pfree(set);
	}
	return larger;
}

CsSketch *
cs_hll_add_to_hashes(CsSketch *sketch, uint64 hash)
{
	uint64 *slots;
	uint32	mask;
	uint32	slot;

	if (sketch == NULL)
		sketch = outgrow(NULL, false);
	slots = (uint64 *) (sketch + 1);
	mask = nslots_of(sketch) - 1;

	/* This one takes the same rank. */
	hash = Max(hash, 1);
	for (slot = hash & mask; slots[slot] != 0; slot = (slot + 1) & mask)
		if (slots[slot] == hash)
			return sketch;
	if (sketch->capacity == 0)
	{
		sketch = outgrow(sketch, nslots_of(sketch) == 2 * CS_HLL_MAX_NHASHES);
		cs_hll_add(&sketch, hash);
		return sketch;
	}
	slots[slot] = hash;
	sketch->capacity--;
	return sketch;
}

CS_KERNEL(void, keep_greater, (uint8 *restrict ranks, const uint8 *others), (ranks, others))
{
	for (int i = 0; i < NREGISTERS; i++)
		ranks[i] = Max(ranks[i], Min(others[i], MAX_RANK));
}

CsSketch *
cs_hll_merge(CsSketch *sketch, const CsSketch *other)
{
	Size nbytes = VARSIZE(other) - sizeof(CsSketch);

	if (VARSIZE(other) <= sizeof(CsSketch) || nbytes % sizeof(uint64) != 0 || nbytes > NREGISTERS ||
		(other->kind != CS_SKETCH_HASHES &&
		 (other->kind != CS_SKETCH_REGISTERS || nbytes != NREGISTERS)))
		cs_sketch_refuse("approx_count_distinct");
	if (other->kind == CS_SKETCH_HASHES)
		return add_set(sketch, other);
	if (sketch == NULL || sketch->kind == CS_SKETCH_HASHES)
		sketch = outgrow(sketch, true);
	keep_greater((uint8 *) (sketch + 1), (const uint8 *) (other + 1));
	return sketch;
}

static uint32
nhashes_of(const CsSketch *set)
{
	return nslots_of(set) / 2 - set->capacity;
}

CsSketch *
cs_hll_copy(const CsSketch *sketch)
{
	const int64 *slots = (const int64 *) (sketch + 1);
	CsSketch	*copy;
	int64		*hashes;
	uint32		 nhashes = 0;

	if (sketch->kind == CS_SKETCH_REGISTERS)
		return memcpy(palloc(VARSIZE(sketch)), sketch, VARSIZE(sketch));
	copy = create(CurrentMemoryContext, CS_SKETCH_HASHES, nhashes_of(sketch) * sizeof(uint64));
	hashes = (int64 *) (copy + 1);
	for (uint32 i = 0; i < nslots_of(sketch); i++)
		if (slots[i] != 0)
			hashes[nhashes++] = slots[i];
	cs_sketch_sort(hashes, (int) nhashes);
	return copy;
}

/* What a share of registers that are still 0 stands for. */
static double
weight_of_empty(double share)
{
	double sum = share;
	double factor = 1;

	for (int i = 0; i < 64; i++)
	{
		share *= share;
		sum += share * factor;
		factor *= 2;
	}
	return sum;
}

/* The sum of 2^-rank over the registers that are not 0, in units of 2^-SUM_NBITS. */
CS_KERNEL(uint64, sum_registers, (const uint8 *ranks, uint32 *nempty), (ranks, nempty))
{
	uint64 sum = 0;
	uint32 nzeros = 0;

	for (int i = 0; i < NREGISTERS; i++)
		sum += (UINT64CONST(1) << SUM_NBITS) >> ranks[i];
	for (int i = 0; i < NREGISTERS; i++)
		nzeros += ranks[i] == 0;
	*nempty = nzeros;
	return sum - ((uint64) nzeros << SUM_NBITS);
}

/* No count that a table can have fills enough registers to need a correction at the top. */
int64
cs_hll_count(const CsSketch *sketch)
{
	uint32 nempty;
	double sum;

	if (sketch == NULL || sketch->kind == CS_SKETCH_HASHES)
		return sketch != NULL ? nhashes_of(sketch) : 0;
	sum = ldexp((double) sum_registers((const uint8 *) (sketch + 1), &nempty), -SUM_NBITS);
	sum += NREGISTERS * weight_of_empty((double) nempty / NREGISTERS);
	return (int64) Min(rint((double) NREGISTERS * NREGISTERS / (2 * M_LN2 * sum)), 0x1p62);
}
