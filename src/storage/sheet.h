/*
 * sheet.h
 *		Read rows of tablets in order, decoding a vector of each column at a time.
 */
#ifndef CS_SHEET_H
#define CS_SHEET_H

#include "storage/tablets.h"

typedef struct CsSheet CsSheet;

/*
 * A sheet reads the first ncolumns columns.  Given a set of wanted indexes, it
 * reads the others as null.  It lives in the current memory context.
 */
extern CsSheet *cs_sheet_create(TupleDesc descriptor, int ncolumns, const Bitmapset *wanted);

/* False if a vector of the tablet's rows would take much memory. */
extern bool cs_sheet_suits(const CsEntry *entry);

/* The values last until the next call. */
extern void cs_sheet_read(CsSheet *sheet, CsTable *table, const CsEntry *entry, uint32 position,
						  Datum *values, bool *isnull);

/*
 * Instead of that, a sheet may be given the rows to decode, as for cs_cursor_read().
 * They are then read by their numbers among those.
 */
extern void cs_sheet_load(CsSheet *sheet, CsTable *table, const CsEntry *entry, uint32 vectorno,
						  const uint16 *rows, int nrows);
extern void cs_sheet_read_loaded(CsSheet *sheet, uint32 number, Datum *values, bool *isnull);

#endif
