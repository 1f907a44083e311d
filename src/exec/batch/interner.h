/*
 * interner.h
 *		Give dense codes to distinct values.
 *
 * Grouping and joining work on integers alone.  Whatever is not an integer is
 * interned first, so this is the one place where values are hashed and compared.
 */
#ifndef CS_INTERNER_H
#define CS_INTERNER_H

#include "exec/batch/batch.h"
#include "fmgr.h"

typedef enum CsSameness
{
	CS_SAME_LANE,  /* by value, and bit for bit */
	CS_SAME_BYTES, /* by reference, and by cs_lane_bytes() */
	CS_SAME_FLOAT,
	CS_SAME_NUMERIC,
	CS_SAME_OPERATOR /* ask the operator and its hash function */
} CsSameness;

typedef struct CsEquality
{
	CsType	   type;
	CsSameness sameness;
	Oid		   collation;
	FmgrInfo   equal;
	FmgrInfo   hash;
} CsEquality;

typedef struct CsInterner
{
	CsDict		dict; /* nentries counts the values */
	CsEquality *equality;
	Datum	   *values;
	uint64	   *hashes;
	uint64		capacity;
	uint32		nexpected;
	uint64	   *slots; /* the top half of a hash over a code + 1, or 0 */

	int slot_nbits;

	bool	has_spellings; /* are any values equal? */
	CsArena arena;		   /* the values' bytes */
} CsInterner;

/* Equality by a hashable operator, or if that is invalid by representation. */
extern CsEquality *cs_equality_create(CsType type, Oid operator, Oid collation);

static inline uint64
cs_hash_lane(uint64 lane)
{
	uint128 product =
		(uint128) (lane ^ UINT64CONST(0x2D358DCCAA6C78A5)) * UINT64CONST(0x9E3779B97F4A7C15);

	return (uint64) product ^ (uint64) (product >> 64);
}

/* The hash that an interner gives to the numeric value / 10^scale. */
extern uint64 cs_hash_decimal(int64 value, int scale);

/* Allocates in the current context, but not until it is used. */
extern void cs_interner_init(CsInterner *interner, CsEquality *equality);

/* Forget the values but keep the memory.  The dictionary gets a new serial. */
extern void cs_interner_reset(CsInterner *interner);

/* Reset it and give back its memory.  It may be all zeros. */
extern void cs_interner_release(CsInterner *interner);

/*
 * Set codes[row] for some rows of Datums, copying the values that are new.  A value that
 * equals an earlier one without being identical, as 1.00 does 1.0, is kept too.  It gets the
 * earlier one's code, with its own in the upper 32 bits.
 */
extern void cs_interner_add(CsInterner *interner, CsScratch *scratch, const Datum *values,
							const CsRows *rows, int64 *codes);

/* Set codes[row] to the code of the first equal value, or to -1. */
extern void cs_interner_find(CsInterner *interner, CsScratch *scratch, const Datum *values,
							 const CsRows *rows, int64 *codes);

/* Set hashes[row] to the hash that an interner would give to values[row]. */
extern void cs_equality_hash(CsEquality *equality, const Datum *values, const CsRows *rows,
							 uint64 *hashes);

/* Codes of the interner as a vector. */
extern CsVector cs_interner_vector(CsInterner *interner, CsScratch *scratch, const int64 *codes,
								   int nrows);

/* The memory that the values need. */
extern Size cs_interner_nbytes(const CsInterner *interner);

#endif
