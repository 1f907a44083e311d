/*
 * alp.c
 *		Convert between floats and scaled integers.
 *
 * Adding 1.5 * 2^52 to a double leaves its nearest integer in the low bits.
 * That rounds and converts in both directions with instructions that AVX2 has.
 */
#include "postgres.h"

#include "encoding/alp.h"
#include "encoding/bitpack.h"
#include "encoding/decimal.h"
#include "encoding/mask.h"

#define MAGIC 0x1.8p52
#define MAGIC_BITS INT64CONST(0x4338000000000000)

#define SAMPLE_COUNT 1024

/* A patch also stores its place. */
#define PLACE_NBITS 16

/*
 * Dividing is slow.  Multiplying by the reciprocal and correcting by the exact
 * remainder errs by less than 2^-50 of a last place, while a quotient by 10^18
 * or less is at least 2^-43 of one from a tie.  So both round alike.
 */
static pg_attribute_always_inline int64
to_lane(int64 integer, double power, const bool is_float4, const bool fuses)
{
	double dividend = DatumGetFloat8(integer + MAGIC_BITS) - MAGIC;
	double guess = dividend * (1 / power);
	double value = fuses ? __builtin_fma(__builtin_fma(-guess, power, dividend), 1 / power, guess) :
						   dividend / power;

	return is_float4 ? (int32) Float4GetDatum(value) : (int64) Float8GetDatum(value);
}

static pg_attribute_always_inline void
try_lanes(double power, const int64 *lanes, Size count, int64 *restrict integers,
		  int64 *restrict patches, const bool is_float4)
{
	for (Size i = 0; i < count; i++)
	{
		double value = is_float4 ? DatumGetFloat4(lanes[i]) : DatumGetFloat8(lanes[i]);
		int64  integer = (int64) Float8GetDatum(value * power + MAGIC) - MAGIC_BITS;

		integer = integer < -CS_ALP_MAX_INTEGER || integer > CS_ALP_MAX_INTEGER ? 0 : integer;
		integers[i] = integer;
		patches[i] = lanes[i] ^ to_lane(integer, power, is_float4, false);
	}
}

/* Round each lane to an integer, and note how decoding that would differ. */
CS_KERNEL(void, round_lanes, (CsAlp alp, const int64 *lanes, uint32 count, int64 *integers, int64 *patches),
		  (alp, lanes, count, integers, patches))
{
	if (alp.is_float4)
		try_lanes(cs_decimal_powers[alp.exponent], lanes, count, integers, patches, true);
	else
		try_lanes(cs_decimal_powers[alp.exponent], lanes, count, integers, patches, false);
}

static pg_attribute_always_inline void
decode_lanes(CsAlp alp, int64 *values, int count, const bool fuses)
{
	double power = cs_decimal_powers[alp.exponent];

	if (alp.is_float4)
		for (Size i = 0; i < count; i++)
			values[i] = to_lane(values[i], power, true, fuses);
	else
		for (Size i = 0; i < count; i++)
			values[i] = to_lane(values[i], power, false, fuses);
}

CS_KERNEL(void, decode, (CsAlp alp, int64 *values, int count), (alp, values, count))
{
	if (cs_simd_avx2)
		decode_lanes(alp, values, count, true);
	else
		decode_lanes(alp, values, count, false);
}

void
cs_alp_decode(CsAlp alp, int64 *values, int count)
{
	decode(alp, values, count);
}

static uint32
sample_nbits(CsAlp alp, const int64 *sample, int count, bool *is_exact)
{
	int64 integers[SAMPLE_COUNT];
	int64 patches[SAMPLE_COUNT];
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;
	int	  npatches = 0;

	round_lanes(alp, sample, count, integers, patches);
	for (int i = 0; i < count; i++)
	{
		npatches += patches[i] != 0;
		min = patches[i] == 0 ? Min(min, integers[i]) : min;
		max = patches[i] == 0 ? Max(max, integers[i]) : max;
	}
	*is_exact = npatches == 0;
	return npatches * ((alp.is_float4 ? 32 : 64) + PLACE_NBITS) +
		   (min > max ? 0 : count * cs_bitpack_width(max - min));
}

bool
cs_alp_choose(CsAlp *alp, const int64 *lanes, uint32 count, bool is_float4)
{
	int64  sample[SAMPLE_COUNT];
	int	   nsampled = Min(count, SAMPLE_COUNT);
	uint32 best_nbits = PG_UINT32_MAX;
	bool   is_exact = false;

	for (int i = 0; i < nsampled; i++)
		sample[i] = lanes[(uint64) i * count / nsampled];

	/* Past an exponent that needs no patches, the integers only grow. */
	for (int exponent = 0; !is_exact && exponent <= CS_ALP_MAX_EXPONENT; exponent++)
	{
		CsAlp  other = {exponent, is_float4};
		uint32 nbits = sample_nbits(other, sample, nsampled, &is_exact);

		if (nbits < best_nbits)
		{
			*alp = other;
			best_nbits = nbits;
		}
	}
	return best_nbits <= nsampled * (is_float4 ? 24 : 48);
}

/* The integer under a patch is free, so it repeats a neighbour and widens no block. */
bool
cs_alp_encode(CsAlp alp, const int64 *lanes, uint32 count, int64 *integers, int64 *patches)
{
	bool has_patches = false;

	round_lanes(alp, lanes, count, integers, patches);
	for (uint32 i = 0; i < count; i++)
	{
		uint32 neighbour = i;

		if (likely(patches[i] == 0))
			continue;
		if (i % CS_VECTOR_NROWS != 0)
			neighbour--;
		else
			while (neighbour + 1 < Min(count, i + CS_VECTOR_NROWS) && patches[neighbour] != 0)
				neighbour++;
		patches[i] = integers[i] = integers[neighbour];
		decode(alp, &patches[i], 1);
		patches[i] ^= lanes[i];
		has_patches = true;
	}
	return has_patches;
}
