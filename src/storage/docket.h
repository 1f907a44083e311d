/*
 * docket.h
 *		Rows that a scan has found, and that its UPDATE will fetch whole, one by one.
 *
 * Decoding them together visits each column once and not once for each row.
 */
#ifndef CS_DOCKET_H
#define CS_DOCKET_H

#include "storage/row.h"

typedef struct CsDocket CsDocket;

/* It lives in a child of the context given.  The table, and a count of the rows read, last as long. */
extern CsDocket *cs_docket_create(Relation rel, MemoryContext parent, uint64 *nread);
extern void		 cs_docket_free(CsDocket *docket);

/* Is it worth listing so many rows of one of a tablet's vectors? */
extern bool cs_docket_suits(const CsEntry *entry, int nrows);

/* List such rows, in ascending order, instead of any that were listed.  Nothing is decoded yet. */
extern void cs_docket_list(CsDocket *docket, const CsEntry *entry, uint32 vectorno,
						   const uint16 *rows, int nrows);

/* Decode all columns of a row, or return false if it is not listed.  The values last until the next call. */
extern bool cs_docket_read(CsTable *table, const CsRow *row, TupleDesc descriptor, Datum *values,
						   bool *isnull);

#endif
