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

#endif
