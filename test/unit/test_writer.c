/*
 * test_writer.c
 *		Tablets of many columns, orders and sizes, and writers that meet errors.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "encoding/simd.h"
#include "miscadmin.h"
#include "unit.h"

#define MAX_NCHUNKS 1603

typedef struct Table
{
	int		  nchunks;
	uint32	  nrows;
	Sample	  columns[MAX_NCHUNKS];
	CsWriter *writer;
	uint32	  next_row;
} Table;

static Table *
random_table(int nchunks, uint32 nrows)
{
	Table *table = palloc0(sizeof(Table));
	CsType types[MAX_NCHUNKS];

	table->nchunks = nchunks;
	table->nrows = nrows;
	for (int i = 0; i < nchunks; i++)
	{
		types[i] = all_types[i % NTYPES].type;
		table->columns[i] = table->columns[i % (2 * NTYPES)];
		while (table->columns[i].nrows < nrows)
			table->columns[i] = random_sample(types[i]);
		table->columns[i].nrows = nrows;
	}
	table->writer = cs_writer_create(types, nchunks);
	return table;
}

static void
add_rows(void *argument)
{
	Table *table = argument;
	Datum  values[MAX_NCHUNKS];
	bool   nulls[MAX_NCHUNKS];

	for (; table->next_row < table->nrows; table->next_row++)
	{
		for (int i = 0; i < table->nchunks; i++)
		{
			values[i] = table->columns[i].values[table->next_row];
			nulls[i] = table->columns[i].nulls[table->next_row];
		}
		cs_writer_add(table->writer, values, nulls);
	}
}

static void
expect_table(Table *table, const uint32 *order, uint32 nrows)
{
	Stored	 *stored = store_rows(table->writer, order, nrows);
	CsCursor *cursor = cs_cursor_create(CurrentMemoryContext);

	expect(cs_tablet_nchunks(stored->tablet) == table->nchunks &&
		   cs_tablet_nrows(stored->tablet) == nrows);
	for (int i = 0; i < table->nchunks; i++)
	{
		Sample sample = make_sample(table->columns[i].type, nrows);

		for (uint32 row = 0; row < nrows; row++)
		{
			sample.values[row] = table->columns[i].values[order != NULL ? order[row] : row];
			sample.nulls[row] = table->columns[i].nulls[order != NULL ? order[row] : row];
		}
		expect_sample(cursor, stored, i, &sample);
	}
	cs_tablet_verify(stored->tablet, &stored->source);
}

static void
orders_and_prefixes(void *unused)
{
	Table *table = random_table(2 * NTYPES, 2100);
	uint32 order[1500];

	add_rows(table);
	expect(cs_writer_nrows(table->writer) == table->nrows &&
		   cs_writer_nbytes(table->writer) > table->nrows * 2 * NTYPES * 8);
	for (int i = 0; i < table->nchunks; i++)
	{
		uint32 row = random_below(table->nrows);
		bool   isnull;
		Datum  value = cs_writer_value(table->writer, i, row, &isnull);

		expect(isnull == table->columns[i].nulls[row]);
		expect(isnull || same_bits(table->columns[i].type, value, table->columns[i].values[row]));
	}
	for (int i = 0; i < lengthof(order); i++)
		order[i] = i * 11 % table->nrows;
	expect_table(table, order, lengthof(order));
	expect_table(table, NULL, 1030);
}

static void
reuse_after_reset(void *unused)
{
	Table *first = random_table(NTYPES, 1500);
	Table *second = random_table(NTYPES, 700);

	add_rows(first);
	cs_writer_reset(first->writer);
	expect(cs_writer_nrows(first->writer) == 0 && cs_writer_nbytes(first->writer) == 0);
	second->writer = first->writer;
	add_rows(second);
	expect_table(second, NULL, second->nrows);
}

static void
fewest_and_most_columns(void *unused)
{
	for (int nchunks = 0; nchunks <= MAX_NCHUNKS; nchunks += MAX_NCHUNKS)
	{
		Table *table = random_table(nchunks, 3);

		add_rows(table);
		expect_table(table, NULL, table->nrows);
	}
}

static void
most_rows(void *unused)
{
	Sample	sample = make_sample(int8_type, CS_TABLET_MAX_NROWS);
	Stored *stored;
	bool	isnull;

	for (uint32 row = 0; row < sample.nrows; row++)
		sample.values[row] = row * UINT64CONST(0x9E3779B97F4A7C15);
	stored = store_sample(&sample, (CsChunkOptions){{CS_ENCODING_DICTIONARY}});
	expect(cs_tablet_summary(stored->tablet, 0)->ndistinct == CS_TABLET_MAX_NROWS);
	expect(cs_cursor_fetch(open_cursor(stored, 0), sample.nrows - 1, &isnull) ==
		   sample.values[sample.nrows - 1]);
	cs_tablet_verify(stored->tablet, &stored->source);
}

static void
narrow_values_are_sign_extended(void *unused)
{
	Sample sample = make_sample((CsType){CS_KIND_INT, 4, 'i'}, 1);
	bool   isnull;

	sample.values[0] = PG_UINT32_MAX;
	expect((int64) cs_cursor_fetch(open_cursor(store_sample(&sample, (CsChunkOptions){0}), 0), 0,
								   &isnull) == -1);
}

static void
encode_all(void *argument)
{
	Table *table = argument;

	store_rows(table->writer, NULL, table->nrows);
}

static void
errors_lose_no_rows(void *unused)
{
	Table *table = random_table(NTYPES, 2100);
	int	   nfailures = 0;

	for (; table->next_row < table->nrows; nfailures++)
	{
		fail_allocation(2);
		attempt(add_rows, table);
		expect(cs_writer_nrows(table->writer) == table->next_row);
	}
	expect(nfailures > 10);
	fail_allocation(40);
	expect(attempt(encode_all, table) == ERRCODE_OUT_OF_MEMORY);
	InterruptPending = true;
	expect(attempt(encode_all, table) == ERRCODE_QUERY_CANCELED);
	expect_table(table, NULL, table->nrows);
}

static void
automatic_blooms(void *unused)
{
	CsType	  types[] = {int8_type, int8_type, int8_type, int8_type, int8_type};
	CsWriter *writer = cs_writer_create(types, lengthof(types));
	bool	  nulls[lengthof(types)] = {0};
	Stored	 *stored;

	/* Scattered and repeating, sorted, dense, and two that the budget cannot hold. */
	for (uint32 row = 0; row < 30000; row++)
		cs_writer_add(writer,
					  (Datum[]){cs_hash_key(row / 4), row * 1000 + random_below(999),
								random_below(500), random_bits(), random_bits()},
					  nulls);
	stored = store_rows(writer, NULL, cs_writer_nrows(writer));
	for (int i = 0; i < lengthof(types); i++)
		expect((cs_tablet_summary(stored->tablet, i)->bloom_nbytes > 0) == (i == 0));
}

static void
bytes_do_not_depend_on_kernels(void *unused)
{
	Table  *table = random_table(2 * NTYPES, 2500);
	Stored *first;
	Stored *second;

	add_rows(table);
	first = store_rows(table->writer, NULL, table->nrows);
	cs_simd_choose(!cs_simd_avx2);
	second = store_rows(table->writer, NULL, table->nrows);
	expect(first->source.nbytes == second->source.nbytes &&
		   memcmp(first->bytes, second->bytes, first->source.nbytes) == 0);
}

void
test_writer(void)
{
	run_test("rows are encoded in any order or in part", orders_and_prefixes, NULL);
	run_test("a reset writer starts afresh", reuse_after_reset, NULL);
	run_test("a tablet has from no columns to 1,600 and the hidden ones", fewest_and_most_columns,
			 NULL);
	run_test("a tablet holds its greatest number of rows", most_rows, NULL);
	run_test("narrow values are sign-extended", narrow_values_are_sign_extended, NULL);
	run_test("errors while adding or encoding lose no rows", errors_lose_no_rows, NULL);
	run_test("automatic bloom filters go where they help and fit", automatic_blooms, NULL);
	run_test("the bytes do not depend on the kernels", bytes_do_not_depend_on_kernels, NULL);
}
