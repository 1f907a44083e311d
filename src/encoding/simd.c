/*
 * simd.c
 *		Decide which variant of the kernels runs.
 */
#include "postgres.h"

#include "encoding/simd.h"

bool cs_simd_avx2 = false;

void
cs_simd_choose(bool allowed)
{
#ifdef __x86_64__
	/*
	 * The compiler's probe also asks whether the system saves AVX registers.
	 * Every processor with BMI2 has LZCNT, for which not all compilers have a
	 * probe.
	 */
	__builtin_cpu_init();
	cs_simd_avx2 = allowed && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
				   __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("bmi") &&
				   __builtin_cpu_supports("bmi2");
#else
	cs_simd_avx2 = false;
#endif
}
