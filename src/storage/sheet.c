/*
 * sheet.c
 *		Turn decoded vectors into rows.
 *
 * With many columns, one row's values lie on more cache lines and memory pages
 * than the processor keeps at hand.  So rows are put together a strip at a time.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "encoding/decimal.h"
#include "storage/sheet.h"

#define MAX_VECTOR_NBYTES (16 * 1024 * 1024)
#define STRIP_NROWS 16
#define LOOKAHEAD_NCOLUMNS 6

typedef struct Column
{
	int			  index;
	const Datum	 *values;
	const CsMask *nulls; /* or NULL */
} Column;

struct CsSheet
{
	TupleDesc  descriptor;
	CsFetcher *fetcher;
	CsArena	   arena;
	uint64	   tablet_id;
	uint32	   vectorno;
	uint32	   stripno;
	int		   width;  /* of a row */
	Datum	  *values; /* the strip, row after row */
	bool	  *isnull;
	int		   ncolumns; /* that are decoded */
	Column	   columns[FLEXIBLE_ARRAY_MEMBER];
};

CsSheet *
cs_sheet_create(TupleDesc descriptor, int ncolumns, const Bitmapset *wanted)
{
	CsSheet *sheet =
		palloc0(offsetof(CsSheet, columns) + (ncolumns + LOOKAHEAD_NCOLUMNS) * sizeof(Column));

	sheet->descriptor = descriptor;
	sheet->fetcher = cs_fetcher_create();
	cs_arena_init(&sheet->arena, CurrentMemoryContext);
	sheet->width = ncolumns;
	sheet->values = palloc0(STRIP_NROWS * ncolumns * sizeof(Datum));
	sheet->isnull = memset(palloc(STRIP_NROWS * ncolumns), true, STRIP_NROWS * ncolumns);
	for (int i = 0; i < ncolumns; i++)
		if (!TupleDescAttr(descriptor, i)->attisdropped &&
			(wanted == NULL || bms_is_member(i, wanted)))
			sheet->columns[sheet->ncolumns++].index = i;
	return sheet;
}

bool
cs_sheet_suits(const CsEntry *entry)
{
	return entry->raw_nkilobytes * UINT64CONST(1024) / cs_entry_nvectors(entry) <=
		   MAX_VECTOR_NBYTES;
}

static const Datum *
datums_of(CsSheet *sheet, const CsVector *vector, int nrows)
{
	Datum *datums;

	if (vector->form == CS_FORM_DATUM)
		return vector->values;
	datums = cs_arena_alloc(&sheet->arena, TYPEALIGN(STRIP_NROWS, nrows) * sizeof(Datum));
	if (vector->form == CS_FORM_DICT)
		vector->dict->fetch(vector->dict, vector->codes, nrows, datums);
	for (int i = 0; vector->form == CS_FORM_DECIMAL && i < nrows; i++)
		if (vector->nulls == NULL || !cs_mask_test(vector->nulls, i))
			datums[i] = cs_decimal_to_numeric(
				(int64) vector->values[i], vector->scale,
				vector->dscales != NULL ? vector->dscales[i] : vector->scale, &sheet->arena);
	return datums;
}

/* A column that is newer than the tablet has one value in all rows. */
static void
fill_missing(CsSheet *sheet, Column *column)
{
	for (int i = column->index; i < STRIP_NROWS * sheet->width; i += sheet->width)
		sheet->values[i] = getmissingattr(sheet->descriptor, column->index + 1, &sheet->isnull[i]);
	column->values = NULL;
}

void
cs_sheet_load(CsSheet *sheet, CsTable *table, const CsEntry *entry, uint32 vectorno,
			  const uint16 *rows, int nrows)
{
	if (sheet->tablet_id != entry->data.id)
		cs_fetcher_aim(sheet->fetcher, table, entry);
	sheet->tablet_id = 0;
	cs_arena_reset(&sheet->arena);
	for (Column *column = sheet->columns; column < sheet->columns + sheet->ncolumns; column++)
	{
		const CsVector *vector = cs_fetcher_vector(
			sheet->fetcher, CS_CHUNK_OF_ATTNO(column->index + 1), vectorno, rows, nrows);

		if (vector == NULL)
			fill_missing(sheet, column);
		else
			*column = (Column){column->index, datums_of(sheet, vector, nrows), vector->nulls};
	}
	sheet->tablet_id = entry->data.id;
	sheet->vectorno = vectorno;
	sheet->stripno = PG_UINT32_MAX;
}

/* A vector has lanes for rows past its end. */
static void
load_strip(CsSheet *sheet, uint32 stripno)
{
	uint32 first = stripno * STRIP_NROWS;
	Size   width = sheet->width;

	for (Column *column = sheet->columns; column < sheet->columns + sheet->ncolumns; column++)
	{
		Datum *restrict values = sheet->values + column->index;
		bool *restrict isnull = sheet->isnull + column->index;
		const Datum *lanes = column->values;
		uint64		 nulls;

		if (column[LOOKAHEAD_NCOLUMNS].values != NULL)
		{
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].values + first);
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].values + first + STRIP_NROWS - 1);
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].nulls);
		}
		if (lanes == NULL)
			continue;
		nulls = column->nulls != NULL ? column->nulls->words[first / 64] >> first % 64 : 0;
		for (int i = 0; i < STRIP_NROWS; i++)
		{
			values[i * width] = lanes[first + i];
			isnull[i * width] = nulls >> i & 1;
		}
	}
	sheet->stripno = stripno;
}

void
cs_sheet_read_loaded(CsSheet *sheet, uint32 number, Datum *values, bool *isnull)
{
	Size start = (Size) (number % STRIP_NROWS) * sheet->width;

	if (sheet->stripno != number / STRIP_NROWS)
		load_strip(sheet, number / STRIP_NROWS);
	memcpy(values, sheet->values + start, sheet->width * sizeof(Datum));
	memcpy(isnull, sheet->isnull + start, sheet->width);
}

void
cs_sheet_read(CsSheet *sheet, CsTable *table, const CsEntry *entry, uint32 position, Datum *values,
			  bool *isnull)
{
	uint32 vectorno = position / CS_VECTOR_NROWS;

	if (sheet->tablet_id != entry->data.id || sheet->vectorno != vectorno)
		cs_sheet_load(sheet, table, entry, vectorno, NULL,
					  Min(CS_VECTOR_NROWS, entry->nrows - vectorno * CS_VECTOR_NROWS));
	cs_sheet_read_loaded(sheet, position % CS_VECTOR_NROWS, values, isnull);
}
