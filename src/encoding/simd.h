/*
 * simd.h
 *		Kernels compiled twice from one source, and chosen at run time.
 */
#ifndef CS_SIMD_H
#define CS_SIMD_H

/* Do kernels run their AVX2 variant?  Set through cs_simd_choose(). */
extern bool cs_simd_avx2;

/* Use AVX2 if it is allowed and both processor and system support it. */
extern void cs_simd_choose(bool allowed);

#ifdef __x86_64__
#define CS_TARGET_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt")))
#else
#define CS_TARGET_AVX2
#endif

/*
 * Registers for loops that compilers do not vectorize by themselves.  They may
 * be loaded from any address.  Passing one by value would depend on the target.
 */
typedef uint64 CsUint64x4 __attribute__((vector_size(32), aligned(1)));
typedef int64  CsInt64x4 __attribute__((vector_size(32), aligned(1)));
typedef uint32 CsUint32x8 __attribute__((vector_size(32), aligned(1)));
typedef int32  CsInt32x8 __attribute__((vector_size(32), aligned(1)));

static pg_attribute_always_inline uint64
cs_load_uint64(const void *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Join the bits that the lanes of two registers have gathered for the halves of a word. */
static pg_attribute_always_inline uint64
cs_join_lane_bits(const CsUint32x8 *low, const CsUint32x8 *high)
{
	CsUint64x4 bits = ((CsUint64x4) *low | (CsUint64x4) *low << 32) >> 32 |
					  ((CsUint64x4) *high | (CsUint64x4) *high >> 32) << 32;

	return bits[0] | bits[1] | bits[2] | bits[3];
}

/*
 * Define a static function whose body follows the macro:
 *
 *		CS_KERNEL(void, negate, (int64 *values, int nrows), (values, nrows))
 *		{
 *			...
 *		}
 *
 * The body, and the always-inline functions that it calls, are compiled for
 * the baseline and for AVX2.  Each call tests cs_simd_avx2, so a kernel should
 * cover a whole vector.
 */
#define CS_KERNEL(type, name, parameters, arguments) \
	static pg_attribute_always_inline type name##_body parameters; \
	static pg_noinline CS_TARGET_AVX2 type name##_avx2 parameters \
	{ \
		return name##_body arguments; \
	} \
	static pg_noinline type name##_portable parameters \
	{ \
		return name##_body arguments; \
	} \
	static inline type name parameters \
	{ \
		return cs_simd_avx2 ? name##_avx2 arguments : name##_portable arguments; \
	} \
	static pg_attribute_always_inline type name##_body parameters

#endif
