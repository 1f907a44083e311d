/*
 * insert.h
 *		Send new rows to the log, or through a buffer into tablets.
 */
#ifndef CS_INSERT_H
#define CS_INSERT_H

#include "storage/builder.h"
#include "storage/logrow.h"

typedef enum CsRoute
{
	CS_ROUTE_ANY,	/* the log, until this transaction has written many rows */
	CS_ROUTE_LOG,	/* others must be able to read the values at once */
	CS_ROUTE_BUFFER /* many more rows are expected */
} CsRoute;

/*
 * Insert a row of the table's descriptor, whose values may be toasted.  A
 * speculative insertion has a token, and goes to the log.
 */
extern CsRowId cs_insert(Relation rel, CsOrigin origin, Datum *values, bool *isnull, CsRoute route,
						 uint32 speculative_token);

/* Make varlenas plain and dropped columns null, in copies of the arrays if need be. */
extern void cs_insert_flatten(TupleDesc descriptor, Datum **values, bool **isnull);

/* A palloc'd copy of a row that this backend has buffered, or NULL. */
extern CsLogRow *cs_insert_find(Relation rel, CsRowId rowid);

extern uint32 cs_insert_nbuffered(Relation rel);

/* Write the buffered rows of one table, or of all. */
extern void cs_insert_flush(Relation rel);
extern void cs_insert_flush_all(void);

/* Forget the buffered rows of a table whose file is emptied. */
extern void cs_insert_discard(Relation rel);

extern void cs_insert_before_commit(void);
extern void cs_insert_abort_subtransaction(SubTransactionId subid);
extern void cs_insert_end_transaction(void);

#endif
