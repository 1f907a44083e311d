/*
 * store.h
 *		Rows kept in memory by column, to be read back in any order.
 *
 * Rows are numbered from 1.  Row 0 can be read, and stands for no row.
 */
#ifndef CS_STORE_H
#define CS_STORE_H

#include "access/tupdesc.h"
#include "exec/batch/keys.h"

#define CS_STORE_MAX_NROWS (PG_INT32_MAX - CS_VECTOR_NROWS)

typedef struct CsStoredColumn
{
	CsType		type;
	CsKeyCoder *coder;	 /* for a by-reference type */
	bool		interns; /* are the lanes codes? */
	int			scale;	 /* of decimals, or -1 */
	int64		min;	 /* of the lanes that are not null; greater than max if there are none */
	int64		max;

	/* Each lane less base, in width bytes. */
	int64	base;
	int		width;
	void   *lanes;
	uint64 *nulls; /* a bit for each row, or NULL if none is null */
	uint32	capacity;
} CsStoredColumn;

typedef struct CsStore
{
	MemoryContext	context;
	int				ncolumns;
	CsStoredColumn *columns;
	uint32			nrows;

	/* For cs_store_read(). */
	CsScratch scratch;
	CsBatch	  batch;
	uint32	  first_row;
} CsStore;

/* These live in the current memory context. */
extern void cs_store_init(CsStore *store, TupleDesc descriptor);
extern void cs_stored_column_init(CsStoredColumn *column, CsType type);

/* Forget the rows. */
extern void cs_store_reset(CsStore *store);
extern void cs_stored_column_reset(CsStoredColumn *column);

/* Copy in a batch's active rows. */
extern void cs_store_add(CsStore *store, CsBatch *batch);

/* Copy some rows of a vector to the rows from first on, of a column of the store or beside it. */
extern void cs_store_put(CsStore *store, CsStoredColumn *column, uint32 first, CsScratch *scratch,
						 const CsVector *vector, const CsRows *rows);

extern Size cs_store_nbytes(const CsStore *store);

/* A vector of the rows that the lanes name.  The lanes in absent, if it is given, are null. */
extern const CsVector *cs_stored_column_gather(CsStoredColumn *column, CsScratch *scratch,
											   const uint32 *numbers, int nlanes,
											   const CsMask *absent);

/* The same for consecutive rows. */
extern const CsVector *cs_stored_column_read(CsStoredColumn *column, CsScratch *scratch,
											 uint32 first, int nlanes);

/* A batch of the rows from first on, or NULL if there are none.  It lasts until the next call. */
extern CsBatch *cs_store_read(CsStore *store, uint32 first);

#endif
