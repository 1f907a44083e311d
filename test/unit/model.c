/*
 * model.c
 *		Tablets in memory, and the naive answers that they are held against.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/decimal.h"
#include "encoding/slice.h"
#include "unit.h"

static void
append_bytes(void *argument, const void *bytes, Size nbytes)
{
	Stored *stored = argument;

	if (stored->source.nbytes + nbytes > stored->capacity)
	{
		stored->capacity = 2 * (stored->source.nbytes + nbytes);
		stored->bytes = repalloc(stored->bytes, stored->capacity);
	}
	memcpy(stored->bytes + stored->source.nbytes, bytes, nbytes);
	stored->source.nbytes += nbytes;
}

static void
read_bytes(CsSource *source, uint64 offset, Size nbytes, void *destination)
{
	Stored *stored = (Stored *) source;

	expect(offset <= source->nbytes && nbytes <= source->nbytes - offset);
	if (stored->nreads_left > 0 && --stored->nreads_left == 0)
	{
		memset(destination, 0x5A, nbytes);
		ereport(ERROR, errcode(ERRCODE_IO_ERROR), errmsg("could not read"));
	}
	memcpy(destination, stored->bytes + offset, nbytes);
	stored->nread += nbytes;
}

Stored
stored_of(char *bytes, Size nbytes)
{
	return (Stored){{.nbytes = nbytes, .table_name = "sample", .tablet_id = 7, .read = read_bytes},
					bytes};
}

Stored *
store_rows(CsWriter *writer, const uint32 *order, uint32 nrows)
{
	Stored *stored = palloc0(sizeof(Stored));

	*stored = stored_of(palloc(0), 0);
	cs_writer_encode(writer, order, nrows, append_bytes, stored);
	stored->tablet = cs_tablet_open(&stored->source, CurrentMemoryContext);
	return stored;
}

Stored *
store_sample(const Sample *sample, CsChunkOptions options)
{
	CsWriter *writer = cs_writer_create(&sample->type, 1);
	Stored	 *stored;

	cs_writer_set_options(writer, 0, options);
	for (uint32 i = 0; i < sample->nrows; i++)
		cs_writer_add(writer, &sample->values[i], &sample->nulls[i]);
	stored = store_rows(writer, NULL, sample->nrows);
	cs_writer_free(writer);
	return stored;
}

CsCursor *
open_cursor(Stored *stored, int chunk)
{
	CsCursor *cursor = cs_cursor_create(CurrentMemoryContext);

	cs_cursor_open(cursor, stored->tablet, &stored->source, chunk);
	return cursor;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define NUMERIC_NPLACES 32

/* Lay out a numeric's signed digits around a fixed point, after a place for the special values. */
static void
spell_numeric(Datum value, int *places)
{
	CsSlice slice = cs_slice_of(numeric_type, value);
	uint16	words[NUMERIC_NPLACES];
	int		weight;

	memcpy(words, slice.data, slice.nbytes);
	memset(places, 0, NUMERIC_NPLACES * sizeof(int));
	places[0] = words[0] == NUMERIC_NAN_HEADER			  ? 2 :
				words[0] == NUMERIC_INFINITY_HEADER		  ? 1 :
				words[0] == NUMERIC_MINUS_INFINITY_HEADER ? -1 :
															0;
	weight = (words[0] & 0x3F) - (words[0] & 0x40);
	for (int i = 1; i < slice.nbytes / 2; i++)
		places[NUMERIC_NPLACES / 2 - weight + i] = words[0] & 0x2000 ? -words[i] : words[i];
}

Datum
as_constant(CsType type, Datum value)
{
	return type.kind == CS_KIND_FLOAT4 ? Float8GetDatum(DatumGetFloat4(value)) : value;
}

int
compare_values(CsType type, Datum a, Datum b)
{
	CsSlice x;
	CsSlice y;

	if (type.kind == CS_KIND_INT)
		return ORDER((int64) a, (int64) b);
	if (type.kind == CS_KIND_FLOAT4 || type.kind == CS_KIND_FLOAT8)
	{
		if (isnan(DatumGetFloat8(a)) || isnan(DatumGetFloat8(b)))
			return !!isnan(DatumGetFloat8(a)) - !!isnan(DatumGetFloat8(b));
		return ORDER(DatumGetFloat8(a), DatumGetFloat8(b));
	}
	if (type.kind == CS_KIND_NUMERIC)
	{
		int first[NUMERIC_NPLACES];
		int second[NUMERIC_NPLACES];
		int i = 0;

		spell_numeric(a, first);
		spell_numeric(b, second);
		while (i < NUMERIC_NPLACES - 1 && first[i] == second[i])
			i++;
		return ORDER(first[i], second[i]);
	}
	x = cs_slice_of(type, a);
	y = cs_slice_of(type, b);
	while (type.kind == CS_KIND_PADDED && x.nbytes > 0 && x.data[x.nbytes - 1] == ' ')
		x.nbytes--;
	while (type.kind == CS_KIND_PADDED && y.nbytes > 0 && y.data[y.nbytes - 1] == ' ')
		y.nbytes--;
	for (Size i = 0; i < Min(x.nbytes, y.nbytes); i++)
		if (x.data[i] != y.data[i])
			return ORDER((uint8) x.data[i], (uint8) y.data[i]);
	return ORDER(x.nbytes, y.nbytes);
}

/* a is what came back, which has to be aligned and have a full header. */
bool
same_bits(CsType type, Datum a, Datum b)
{
	if (type.length > 0 && type.kind != CS_KIND_FIXED)
		return a == b;
	return a % MAXIMUM_ALIGNOF == 0 && (type.length > 0 || VARATT_IS_4B_U(DatumGetPointer(a))) &&
		   cs_slice_equal(cs_slice_of(type, a), cs_slice_of(type, b));
}

/* The result lasts until the next call. */
Datum
lane_value(const CsVector *vector, int lane)
{
	static char space[64] pg_attribute_aligned(8);
	CsArena		arena = {.next = space, .end = space + sizeof(space)};
	Datum		value;

	if (vector->form == CS_FORM_DICT)
	{
		vector->dict->fetch(vector->dict, &vector->codes[lane], 1, &value);
		return value;
	}
	if (vector->form == CS_FORM_DECIMAL)
		return cs_decimal_to_numeric(
			(int64) vector->values[lane], vector->scale,
			vector->dscales != NULL ? vector->dscales[lane] : vector->scale, &arena);
	return vector->values[lane];
}

static void
check_lengths(const CsVector *vector, const Datum *entries, int count)
{
	int64 lengths[CS_VECTOR_NROWS];

	for (int in_utf8 = 0; in_utf8 < 2; in_utf8++)
	{
		if (!vector->dict->measure(vector->dict, vector->codes, count, in_utf8, lengths))
			continue;
		for (int i = 0; i < count; i++)
		{
			for (Size j = 0; j < VARSIZE(entries[i]) - VARHDRSZ; j++)
				lengths[i] -= !in_utf8 || (VARDATA(entries[i])[j] & 0xC0) != 0x80;
			expect(lengths[i] == 0);
		}
	}
}

static void
expect_vector(const CsVector *vector, const Sample *sample, uint32 first, const uint16 *rows,
			  int count)
{
	Datum entries[CS_VECTOR_NROWS];
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;
	int	  nnulls = 0;

	if (vector->form == CS_FORM_DICT)
	{
		for (int i = 0; i < count; i++)
			expect(vector->codes[i] < vector->dict->nentries);
		vector->dict->fetch(vector->dict, vector->codes, count, entries);
		if (sample->type.length == -1)
			check_lengths(vector, entries, count);
	}
	for (int i = 0; i < count; i++)
	{
		uint32 row = first + (rows != NULL ? rows[i] : i);
		int64  lane = vector->form == CS_FORM_DICT ? vector->codes[i] : vector->values[i];

		expect(sample->nulls[row] == (vector->nulls != NULL && cs_mask_test(vector->nulls, i)));
		nnulls += sample->nulls[row];
		if (sample->nulls[row])
			continue;
		expect(same_bits(sample->type,
						 vector->form == CS_FORM_DICT ? entries[i] : lane_value(vector, i),
						 sample->values[row]));
		min = Min(min, lane);
		max = Max(max, lane);
	}
	expect(vector->nulls != NULL ? nnulls > 0 && cs_mask_count(vector->nulls) == nnulls :
								   nnulls == 0);
	expect(vector->has_bounds ==
		   (vector->form != CS_FORM_DATUM || sample->type.kind == CS_KIND_INT));
	if (vector->has_bounds && min <= max)
		expect(rows == NULL ? vector->min == min && vector->max == max :
							  vector->min <= min && max <= vector->max);
}

static void
expect_gather(CsCursor *cursor, const Sample *sample)
{
	uint32 first = random_below(sample->nrows);
	uint32 rows[CS_VECTOR_NROWS];
	uint16 offsets[CS_VECTOR_NROWS];
	int	   count = 0;

	for (uint32 row = first; row < sample->nrows && count < CS_VECTOR_NROWS;
		 row += 1 + random_below(9))
	{
		rows[count] = row;
		offsets[count++] = row - first;
	}
	expect_vector(cs_cursor_gather(cursor, rows, count), sample, first, offsets, count);
}

static void
expect_row(CsCursor *cursor, const Sample *sample, uint32 row)
{
	bool  isnull;
	Datum value = cs_cursor_fetch(cursor, row, &isnull);

	expect(isnull == sample->nulls[row]);
	expect(isnull || same_bits(sample->type, value, sample->values[row]));
}

static void
expect_summary(const CsSummary *summary, const Sample *sample)
{
	CsVector bounds = {.form = summary->form, .values = &summary->min, .scale = summary->scale};
	bool	 found[2] = {false, false};
	uint32	 nnulls = 0;
	int128	 sum = 0;

	for (uint32 row = 0; row < sample->nrows; row++)
	{
		nnulls += sample->nulls[row];
		sum += sample->nulls[row] ? 0 : (int64) sample->values[row];
		for (int i = 0; i < 2 && summary->has_bounds && !sample->nulls[row]; i++)
		{
			int order = compare_values(sample->type, as_constant(sample->type, sample->values[row]),
									   as_constant(sample->type, lane_value(&bounds, i)));

			expect(i == 0 ? order >= 0 : order <= 0);
			found[i] |= summary->form == CS_FORM_DECIMAL ? order == 0 :
														   sample->values[row] == bounds.values[i];
		}
	}
	expect(summary->nnulls == nnulls);
	expect(summary->has_bounds == (nnulls < sample->nrows && (sample->type.kind <= CS_KIND_FLOAT8 ||
															  summary->form == CS_FORM_DECIMAL)));
	expect(!summary->has_bounds || (found[0] && found[1]));
	expect(sample->type.kind != CS_KIND_INT || (summary->has_sum && summary->sum == sum));
}

void
expect_sample(CsCursor *cursor, Stored *stored, int chunk, const Sample *sample)
{
	const CsSummary *summary = cs_tablet_summary(stored->tablet, chunk);

	expect(cs_nested_nrows(stored->tablet, chunk) == sample->nrows);
	expect_summary(summary, sample);
	for (int i = 0; i < 20; i++)
	{
		cs_cursor_open(cursor, stored->tablet, &stored->source, chunk);
		expect_row(cursor, sample, i == 0 ? sample->nrows - 1 : random_below(sample->nrows));
		expect_row(cursor, sample, random_below(sample->nrows));
	}
	for (uint32 first = 0; first < sample->nrows; first += CS_VECTOR_NROWS)
	{
		int				count = Min(sample->nrows - first, CS_VECTOR_NROWS);
		const CsVector *vector;

		for (int rarity = 2048; rarity > 0; rarity /= 4)
		{
			uint16 rows[CS_VECTOR_NROWS];
			int	   nrows = 0;

			for (int i = 0; i < count; i++)
				if (random_below(rarity) == 0)
					rows[nrows++] = i;
			expect_vector(cs_cursor_read(cursor, first / CS_VECTOR_NROWS, rows, nrows), sample,
						  first, rows, nrows);
		}
		vector = cs_cursor_read(cursor, first / CS_VECTOR_NROWS, NULL, 0);
		expect(vector->form == summary->form);
		expect_vector(vector, sample, first, NULL, count);
	}
	expect_gather(cursor, sample);
	cs_cursor_open(cursor, stored->tablet, &stored->source, chunk);
	for (uint32 row = 0; row < sample->nrows; row++)
		expect_row(cursor, sample, row);
}
