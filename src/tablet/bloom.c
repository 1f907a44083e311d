/*
 * bloom.c
 *		Split-block bloom filters.
 *
 * A hash's high half picks a block.  Its low half, multiplied by eight odd
 * numbers, picks one bit in each of the block's eight words.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "encoding/simd.h"
#include "tablet/bloom.h"

#define NBITS_PER_VALUE 12
#define NWORDS 8

/* The fractions of the square roots of the first primes, made odd. */
#define MULTIPLIERS \
	((CsUint32x8){0x6A09E667, 0xBB67AE85, 0x3C6EF373, 0xA54FF53B, 0x510E527F, 0x9B05688D, \
				  0x1F83D9AB, 0x5BE0CD19})
#define BITS_OF(hash) \
	((CsUint32x8){1, 1, 1, 1, 1, 1, 1, 1} << (MULTIPLIERS * (uint32) (hash) >> 27))

static inline Size
block_offset(uint64 hash, Size nbytes)
{
	return ((hash >> 32) * (nbytes / CS_BLOOM_BLOCK_NBYTES) >> 32) * CS_BLOOM_BLOCK_NBYTES;
}

CsBloom
cs_bloom_create(uint32 ndistinct, MemoryContext context)
{
	Size nbytes = TYPEALIGN(CS_BLOOM_BLOCK_NBYTES, (Size) ndistinct * NBITS_PER_VALUE / 8 + 1);

	return (CsBloom){MemoryContextAllocZero(context, nbytes), nbytes};
}

static pg_attribute_always_inline void
add(CsBloom bloom, uint64 hash)
{
	*(CsUint32x8 *) (bloom.blocks + block_offset(hash, bloom.nbytes)) |= BITS_OF(hash);
}

CS_KERNEL(void, add_hashes, (CsBloom bloom, const uint64 *hashes, uint32 count), (bloom, hashes, count))
{
	for (uint32 i = 0; i < count; i++)
		add(bloom, hashes[i]);
}

CS_KERNEL(void, add_keys, (CsBloom bloom, const int64 *keys, uint32 count), (bloom, keys, count))
{
	for (uint32 i = 0; i < count; i++)
		add(bloom, cs_hash_key(keys[i]));
}

void
cs_bloom_add_hashes(CsBloom bloom, const uint64 *hashes, uint32 count)
{
	add_hashes(bloom, hashes, count);
}

void
cs_bloom_add_keys(CsBloom bloom, const int64 *keys, uint32 count)
{
	add_keys(bloom, keys, count);
}

bool
cs_bloom_contains(CsBloom bloom, uint64 hash)
{
	CsUint32x8 missing =
		BITS_OF(hash) & ~*(CsUint32x8 *) (bloom.blocks + block_offset(hash, bloom.nbytes));
	uint32 any = 0;

	for (int i = 0; i < NWORDS; i++)
		any |= missing[i];
	return any == 0;
}

bool
cs_bloom_probe(CsSource *source, const CsPart *part, uint64 hash)
{
	char block[CS_BLOOM_BLOCK_NBYTES];

	source->read(source, part->offset + block_offset(hash, part->nbytes), sizeof(block), block);
	return cs_bloom_contains((CsBloom){block, sizeof(block)}, hash);
}
