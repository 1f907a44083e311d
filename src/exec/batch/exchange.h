/*
 * exchange.h
 *		Rows of words, written in any order and read back partition by partition.
 *
 * This is both how parallel workers hand each other rows and how rows are
 * spilled.  They stay in memory up to a limit, and go to a temporary file after.
 */
#ifndef CS_EXCHANGE_H
#define CS_EXCHANGE_H

#include "exec/batch/batch.h"
#include "port/atomics.h"
#include "storage/sharedfileset.h"
#include "utils/dsa.h"

#define CS_EXCHANGE_NBITS 7
#define CS_EXCHANGE_NPARTITIONS (1 << CS_EXCHANGE_NBITS)

typedef struct CsExchange CsExchange;

typedef struct CsExchangeShared
{
	struct
	{
		pg_atomic_uint64 chunks; /* the dsa_pointer of the latest */
		pg_atomic_uint64 nrows;
		pg_atomic_uint64 nbytes;
	} partitions[CS_EXCHANGE_NPARTITIONS];
	pg_atomic_uint32 next_partition;
} CsExchangeShared;

/* What one word of each row holds. */
typedef struct CsWord
{
	int16 length; /* unless 0, the word is 0 or points to a value of this typlen */
	int8  scale;  /* not interpreted */
} CsWord;

/* Bytes that exchanges have taken, for EXPLAIN. */
typedef struct CsExchangeUsage
{
	uint64 memory_nbytes;
	uint64 peak_memory_nbytes;
	uint64 file_nbytes;
} CsExchangeUsage;

/* An exchange of this process alone, in a child of the current context. */
extern CsExchange *cs_exchange_create(int stride, Size budget, CsExchangeUsage *usage);

extern void cs_exchange_init_shared(CsExchangeShared *shared);

/* Make a new exchange part of a shared one.  id is unique within the file set. */
extern void cs_exchange_attach(CsExchange *exchange, CsExchangeShared *shared, dsa_area *area,
							   SharedFileSet *files, int id);

/* Free the rows of a shared exchange that nobody uses now, but not its files. */
extern void cs_exchange_clear_shared(CsExchangeShared *shared, dsa_area *area);

extern void cs_exchange_free(CsExchange *exchange);

/* Copy rows in, with the values that they point to. */
extern void cs_exchange_write(CsExchange *exchange, const int64 *rows, int nrows,
							  const CsWord *words, const uint8 *partitions);

/* There are no more rows to write. */
extern void cs_exchange_finish(CsExchange *exchange);

/* Once all have finished: take some partitions that nobody else has.  False if none is left. */
extern bool cs_exchange_claim(CsExchange *exchange);

/* Or read one partition, whoever else does.  Returns the number of its rows. */
extern uint64 cs_exchange_select(CsExchange *exchange, int partition);

/* Up to CS_VECTOR_NROWS of their rows, which last until the next call; or 0. */
extern int cs_exchange_read(CsExchange *exchange, const int64 **rows, const CsWord **words);

#endif
