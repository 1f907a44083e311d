/*
 * fuzz.c
 *		A libFuzzer target: any bytes, taken for a tablet, are refused or read safely.
 *
 * It starts by writing sound tablets of every kind to the directory in CORPUS.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "unit.h"

#define NSEEDS 400
#define MAX_SEED_NBYTES (16 * 1024)

/* A few bytes can stand for many long values.  The server would run out of memory too. */
#define MAX_MEMORY_NBYTES (256 * 1024 * 1024)

extern int LLVMFuzzerInitialize(int *argc, char ***argv);
extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

static void
write_seed(void *directory)
{
	Stored *stored = store_random_nest(random_below(CS_NEST_RECORD + 1), 8 << random_below(9));
	FILE   *file;

	if (stored->source.nbytes > MAX_SEED_NBYTES)
		return;
	file = fopen(psprintf("%s/seed-%llx", (char *) directory, (long long) random_state), "wb");
	expect(file != NULL && fwrite(stored->bytes, stored->source.nbytes, 1, file) == 1 &&
		   fclose(file) == 0);
}

static void
give_up(void)
{
	fprintf(stderr, "%s\n", last_error);
	abort();
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char *directory = getenv("CORPUS");

	for (int i = 0; directory != NULL && i < NSEEDS; i++)
		if (attempt(write_seed, directory) != 0)
			give_up();
	limit_memory(MAX_MEMORY_NBYTES);
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	Stored stored = stored_of((char *) data, size);
	int	   sqlstate;

	random_state = 0;
	cs_simd_choose(size % 2);
	sqlstate = attempt(exercise_tablet, &stored);
	if (sqlstate != 0 && !is_refusal(sqlstate) && sqlstate != ERRCODE_OUT_OF_MEMORY)
		give_up();
	return 0;
}
