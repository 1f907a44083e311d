/*
 * random.c
 *		Random numbers that depend only on their seed.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "unit.h"

int64 random_state;

uint64
random_bits(void)
{
	return cs_hash_key(random_state++);
}

uint64
random_below(uint64 limit)
{
	return (uint128) random_bits() * limit >> 64;
}
