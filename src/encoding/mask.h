/*
 * mask.h
 *		One bit for each row of a vector.
 *
 * Bits past the vector's last row are always zero, so that masks combine and
 * count without knowing the number of rows.
 */
#ifndef CS_MASK_H
#define CS_MASK_H

#define CS_VECTOR_NROWS 1024
#define CS_MASK_NWORDS (CS_VECTOR_NROWS / 64)

typedef struct CsMask
{
	uint64 words[CS_MASK_NWORDS];
} CsMask;

/* Loop over the set rows in order.  The body may clear the current row. */
#define cs_mask_foreach(row, mask) \
	for (CsMaskWalk row##_walk = {(mask)->words[0], 0}; row##_walk.word >= 0; \
		 row##_walk.word = -1) \
		for (int row; cs_mask_step((mask), &row##_walk, &row);)

typedef struct CsMaskWalk
{
	uint64 bits;
	int	   word;
} CsMaskWalk;

static pg_attribute_always_inline bool
cs_mask_step(const CsMask *mask, CsMaskWalk *walk, int *row)
{
	while (walk->bits == 0)
	{
		if (++walk->word == CS_MASK_NWORDS)
			return false;
		walk->bits = mask->words[walk->word];
	}
	*row = walk->word * 64 + __builtin_ctzll(walk->bits);
	walk->bits &= walk->bits - 1;
	return true;
}

static inline bool
cs_mask_test(const CsMask *mask, unsigned row)
{
	return (mask->words[row / 64] >> (row % 64)) & 1;
}

static inline void
cs_mask_set(CsMask *mask, unsigned row)
{
	mask->words[row / 64] |= UINT64CONST(1) << (row % 64);
}

static inline void
cs_mask_unset(CsMask *mask, unsigned row)
{
	mask->words[row / 64] &= ~(UINT64CONST(1) << (row % 64));
}

static inline void
cs_mask_clear(CsMask *mask)
{
	for (int i = 0; i < CS_MASK_NWORDS; i++)
		mask->words[i] = 0;
}

/* Set the first nrows bits, and only those. */
static inline void
cs_mask_fill(CsMask *mask, int nrows)
{
	for (int i = 0; i < CS_MASK_NWORDS; i++)
		mask->words[i] = i < nrows / 64 ? PG_UINT64_MAX : 0;
	if (nrows % 64 != 0)
		mask->words[nrows / 64] = (UINT64CONST(1) << (nrows % 64)) - 1;
}

static inline void
cs_mask_and(CsMask *mask, const CsMask *other)
{
	for (int i = 0; i < CS_MASK_NWORDS; i++)
		mask->words[i] &= other->words[i];
}

static inline void
cs_mask_or(CsMask *mask, const CsMask *other)
{
	for (int i = 0; i < CS_MASK_NWORDS; i++)
		mask->words[i] |= other->words[i];
}

/* Clear the rows set in other, which may be NULL for none. */
static inline void
cs_mask_remove(CsMask *mask, const CsMask *other)
{
	if (other == NULL)
		return;
	for (int i = 0; i < CS_MASK_NWORDS; i++)
		mask->words[i] &= ~other->words[i];
}

static inline bool
cs_mask_is_empty(const CsMask *mask)
{
	uint64 any = 0;

	for (int i = 0; i < CS_MASK_NWORDS; i++)
		any |= mask->words[i];
	return any == 0;
}

extern int cs_mask_count(const CsMask *mask);

/* List the set rows in order and count them.  rows has CS_VECTOR_NROWS + 8 places. */
extern int cs_mask_rows(const CsMask *mask, uint16 *rows);

/* Give the nth set row of places the nth bit of bits, and clear the other rows. */
extern void cs_mask_deposit(const CsMask *bits, const CsMask *places, CsMask *result);

#endif
