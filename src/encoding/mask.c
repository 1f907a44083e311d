/*
 * mask.c
 *		Count, list and spread the rows of a mask.
 */
#include "postgres.h"

#include "encoding/mask.h"
#include "encoding/simd.h"

/* The positions of the set bits of each nibble, as four uint16s. */
static const uint64 nibble_rows[16] = {
	0x0, 0x0,	  0x1,	   0x10000,		0x2,	 0x20000,	  0x20001,	   0x200010000,
	0x3, 0x30000, 0x30001, 0x300010000, 0x30002, 0x300020000, 0x300020001, 0x3000200010000};

#define EACH_UINT16 UINT64CONST(0x0001000100010001)

CS_KERNEL(int, count_rows, (const CsMask *mask), (mask))
{
	int nrows = 0;

	for (int i = 0; i < CS_MASK_NWORDS; i++)
		nrows += __builtin_popcountll(mask->words[i]);
	return nrows;
}

int
cs_mask_count(const CsMask *mask)
{
	return count_rows(mask);
}

/*
 * Both loops write four places whether or not they have four rows, because a
 * branch for each row would be mispredicted.
 */
CS_KERNEL(int, list_rows, (const CsMask *mask, uint16 *rows), (mask, rows))
{
	int nrows = 0;

	for (int i = 0; i < CS_MASK_NWORDS; i++)
	{
		uint64	bits = mask->words[i];
		int		nbits = __builtin_popcountll(bits);
		uint16 *out = rows + nrows;

		nrows += nbits;
		if (nbits <= 16)
		{
			for (; bits != 0; out += 4)
				for (int j = 0; j < 4; j++, bits &= bits - 1)
					out[j] = i * 64 + __builtin_ctzll(bits | UINT64CONST(1) << 63);
			continue;
		}
		for (int j = 0; j < 64; j += 4, bits >>= 4)
		{
			uint64 four = nibble_rows[bits & 15] + (i * 64 + j) * EACH_UINT16;

			memcpy(out, &four, sizeof(four));
			out += __builtin_popcountll(bits & 15);
		}
	}
	return nrows;
}

int
cs_mask_rows(const CsMask *mask, uint16 *rows)
{
	return list_rows(mask, rows);
}

static inline uint64
deposit_word(uint64 bits, uint64 places)
{
	uint64 result = 0;

#ifdef __x86_64__
	/* The intrinsic could not be named in a body that is also compiled for the baseline. */
	if (cs_simd_avx2)
	{
		__asm__ __volatile__("pdep %2, %1, %0" : "=r"(result) : "r"(bits), "r"(places));
		return result;
	}
#endif
	for (; places != 0 && bits != 0; places &= places - 1, bits >>= 1)
		result |= places & -places & -(bits & 1);
	return result;
}

CS_KERNEL(void, deposit, (const CsMask *bits, const CsMask *places, CsMask *result), (bits, places, result))
{
	uint32 nused = 0;

	for (int i = 0; i < CS_MASK_NWORDS; i++)
	{
		uint64 next = bits->words[nused / 64] >> nused % 64;

		if (nused % 64 != 0)
			next |= bits->words[nused / 64 + 1] << (64 - nused % 64);
		result->words[i] = deposit_word(next, places->words[i]);
		nused += __builtin_popcountll(places->words[i]);
	}
}

void
cs_mask_deposit(const CsMask *bits, const CsMask *places, CsMask *result)
{
	deposit(bits, places, result);
}
