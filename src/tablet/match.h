/*
 * match.h
 *		The inside of a predicate, and how it meets a chunk.  Private to this folder.
 */
#ifndef CS_MATCH_H
#define CS_MATCH_H

#include "encoding/decimal.h"
#include "tablet/layout.h"

typedef enum CsTest
{
	CS_TEST_NULL,
	CS_TEST_RANGE,
	CS_TEST_SET
} CsTest;

typedef struct CsConstant
{
	Datum	 value;
	CsSlice	 slice; /* for bytewise kinds, the significant bytes */
	CsPrefix prefix;
	bool	 inclusive; /* of a bound */
} CsConstant;

struct CsPredicate
{
	CsTest		  test;
	bool		  negated;
	CsType		  type;
	uint64		  serial; /* an address could be used again */
	MemoryContext context;

	CsConstant *lower; /* of a range; either may be NULL */
	CsConstant *upper;
	CsConstant *members; /* of a set; in order for bytewise kinds */
	int			nmembers;

	/* The condition on keys, made when first needed.  Only decimals have a scale. */
	CsKeySet *keys[CS_DECIMAL_MAX_SCALE + 1];

	/* The same on the integers of the latest ALP chunk. */
	bool	 has_alp_keys;
	CsAlp	 alp;
	CsKeySet alp_keys;
};

/* Was the chunk written in the order that a range or set compares in? */
static inline bool
cs_match_applies(const CsPredicate *predicate, const CsChunk *chunk)
{
	const CsType *type = &chunk->summary.type;

	if (cs_chunk_is_shredded(chunk) ||
		(type->kind == CS_KIND_NUMERIC && cs_chunk_has_strings(chunk)))
		return false;
	return type->kind == predicate->type.kind &&
		   (type->kind != CS_KIND_FIXED || type->length == predicate->type.length);
}

/* For a chunk of integers, floats or decimals. */
extern const CsKeySet *cs_match_keys(CsPredicate *predicate, const CsChunk *chunk);

/* For ALP's integers where they have no patch.  NULL if the predicate is a list. */
extern const CsKeySet *cs_match_alp_keys(CsPredicate *predicate, const CsChunk *chunk);

/* For bytewise kinds. */
extern bool	   cs_match_value(const CsPredicate *predicate, Datum value);
extern CsMatch cs_match_prefixes(const CsPredicate *predicate, CsPrefixZone zone);

/* Complete a verdict on the values of some rows, given which of the rows are null. */
static inline CsMatch
cs_match_with_nulls(CsMatch values, CsMatch nulls)
{
	return Min(values, cs_match_negate(nulls, true));
}

#endif
