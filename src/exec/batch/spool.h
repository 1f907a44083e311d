/*
 * spool.h
 *		Send batches through an exchange.
 */
#ifndef CS_SPOOL_H
#define CS_SPOOL_H

#include "access/tupdesc.h"
#include "exec/batch/exchange.h"

typedef struct CsSpool
{
	int			  ncolumns;
	int			  stride; /* a word for each column, then their null bits */
	CsType		 *types;
	CsScratch	  scratch;
	CsBatch		  batch;
	const int64	 *rows;
	const CsWord *words;
} CsSpool;

extern void cs_spool_init(CsSpool *spool, TupleDesc descriptor);

/* Write a batch's active rows to the partitions given by lane, or if that is NULL to the first. */
extern void cs_spool_write(CsSpool *spool, CsExchange *exchange, CsBatch *batch,
						   const uint8 *partitions);

/* The next rows of the partitions being read, or NULL.  They last until the next call. */
extern CsBatch *cs_spool_read(CsSpool *spool, CsExchange *exchange);

#endif
