/*
 * sheet.c
 *		Decode a vector of each column as datums, and read rows from those.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "encoding/decimal.h"
#include "storage/sheet.h"
#include "storage/strip.h"

#define MAX_VECTOR_NBYTES (16 * 1024 * 1024)

struct CsSheet
{
	TupleDesc	  descriptor;
	CsFetcher	 *fetcher;
	CsArena		  arena;
	uint64		  tablet_id;
	uint32		  vectorno;
	CsStrip		  strip;
	int			  ncolumns; /* that are decoded */
	CsStripColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

CsSheet *
cs_sheet_create(TupleDesc descriptor, int ncolumns, const Bitmapset *wanted)
{
	CsSheet *sheet = palloc0(offsetof(CsSheet, columns) + ncolumns * sizeof(CsStripColumn));

	sheet->descriptor = descriptor;
	sheet->fetcher = cs_fetcher_create();
	cs_arena_init(&sheet->arena, CurrentMemoryContext);
	cs_strip_init(&sheet->strip, ncolumns);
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
	datums = cs_arena_alloc(&sheet->arena, TYPEALIGN(CS_STRIP_NROWS, nrows) * sizeof(Datum));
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
fill_missing(CsSheet *sheet, CsStripColumn *column)
{
	bool  isnull;
	Datum value = getmissingattr(sheet->descriptor, column->index + 1, &isnull);

	cs_strip_fill(&sheet->strip, column->index, value, isnull);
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
	for (CsStripColumn *column = sheet->columns; column < sheet->columns + sheet->ncolumns;
		 column++)
	{
		const CsVector *vector = cs_fetcher_vector(
			sheet->fetcher, CS_CHUNK_OF_ATTNO(column->index + 1), vectorno, rows, nrows);

		if (vector == NULL)
			fill_missing(sheet, column);
		else
			*column =
				(CsStripColumn){column->index, datums_of(sheet, vector, nrows), vector->nulls};
	}
	sheet->tablet_id = entry->data.id;
	sheet->vectorno = vectorno;
	cs_strip_forget(&sheet->strip);
}

void
cs_sheet_read_loaded(CsSheet *sheet, uint32 number, Datum *values, bool *isnull)
{
	cs_strip_read(&sheet->strip, sheet->columns, sheet->ncolumns, (int) number, values, isnull);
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
