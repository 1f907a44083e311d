/*
 * main.c
 *		Run the unit tests and report them in TAP.
 *
 *		unit SEED ROUNDS [PART OF A NAME]
 *
 * A test's random numbers depend only on the seed and its name.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "encoding/simd.h"
#include "unit.h"

int nrounds;

static const char *wanted = "";
static uint64	   seed;
static int		   ntests;
static int		   nfailed;

void
run_test(const char *name, void (*test)(void *), void *argument)
{
	for (int avx2 = 0; avx2 <= 1 && strstr(name, wanted) != NULL; avx2++)
	{
		bool passed;

		cs_simd_choose(avx2);
		if (avx2 && !cs_simd_avx2)
			continue;
		random_state = XXH3_64bits_withSeed(name, strlen(name), seed * 2 + avx2);
		passed = attempt(test, argument) == 0;
		nfailed += !passed;
		printf("%sok %d - %s (%s)\n", passed ? "" : "not ", ++ntests, name,
			   avx2 ? "AVX2" : "portable");
		if (!passed)
			printf("#%s\n", last_error);
		fflush(stdout);
	}
}

static void
run_suites(void *unused)
{
	test_encodings();
	test_predicates();
	test_writer();
	test_nested();
	test_inverted();
	test_damage();
}

int
main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
	{
		fprintf(stderr, "usage: %s SEED ROUNDS [PART OF A NAME]\n", argv[0]);
		return 2;
	}
	wanted = argc > 3 ? argv[3] : wanted;
	seed = strtoull(argv[1], NULL, 10);
	nrounds = strtol(argv[2], NULL, 10);
	nfailed += attempt(run_suites, NULL) != 0;
	printf("1..%d\n", ntests);
	return nfailed > 0;
}
