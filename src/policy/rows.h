/*
 * rows.h
 *		Go through the rows that a run sees, decoding only the columns that it asks for.
 */
#ifndef CS_POLICY_ROWS_H
#define CS_POLICY_ROWS_H

#include "policy/run.h"
#include "tablet/predicate.h"

typedef struct CsRows CsRows;

/* False to pass over a tablet. */
typedef bool (*CsTabletFilter)(void *argument, CsTable *table, const CsEntry *entry);

/*
 * The filter may be NULL.  A preview of another policy does not meet the rows that
 * ttl, which goes first, would have removed.
 */
extern CsRows *cs_rows_open(const CsPolicyRun *run, Relation rel, CsTabletFilter filter,
							void *argument);
extern void	   cs_rows_close(CsRows *rows);

/* Before the first row: rows that fail the predicate may be passed over. */
extern void cs_rows_narrow(CsRows *rows, AttrNumber attno, CsPredicate *predicate);

/* Move to the next row, if there is one.  Takes interrupts, and yields. */
extern bool cs_rows_next(CsRows *rows);

extern CsRowId cs_rows_id(CsRows *rows);

/* Of the inserter, in 64 bits. */
extern uint64 cs_rows_xid(CsRows *rows);

/* It lasts until the next row. */
extern Datum cs_rows_value(CsRows *rows, AttrNumber attno, bool *isnull);

/* Is its time before the cutoff, which must have a column? */
extern bool cs_rows_is_old(CsRows *rows, const CsCutoff *cutoff);

/* Might a tablet have such a row? */
extern bool cs_tablet_may_be_old(CsTable *table, const CsEntry *entry, const CsCutoff *cutoff);

#endif
