/*
 * alp.h
 *		Floats that were decimals once, stored as integers.
 *
 * The idea is that of ALP (Afroozeh, Kuffo and Boncz, 2023).  Here an integer
 * stands for integer / 10^exponent in IEEE double arithmetic, which is just
 * what parsing that decimal gives.  For any other float, a patch is XORed onto
 * the quotient.  Lanes hold a float's bits, those of a float4 sign-extended.
 */
#ifndef CS_ALP_H
#define CS_ALP_H

#define CS_ALP_MAX_EXPONENT 18
#define CS_ALP_MAX_INTEGER (INT64CONST(1) << 50)

typedef struct CsAlp
{
	uint8 exponent;
	bool  is_float4;
} CsAlp;

/* Pick the exponent from a sample.  False if even that would save little. */
extern bool cs_alp_choose(CsAlp *alp, const int64 *lanes, uint32 count, bool is_float4);

/* Returns whether any patch is not zero. */
extern bool cs_alp_encode(CsAlp alp, const int64 *lanes, uint32 count, int64 *integers,
						  int64 *patches);

/* Replace integers by unpatched lanes.  A greater integer never gives a lesser float. */
extern void cs_alp_decode(CsAlp alp, int64 *values, int count);

#endif
