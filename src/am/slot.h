/*
 * slot.h
 *		A slot that decodes a row's columns when they are asked for.
 */
#ifndef CS_SLOT_H
#define CS_SLOT_H

#include "executor/tuptable.h"
#include "storage/row.h"
#include "storage/sheet.h"

extern const TupleTableSlotOps cs_slot_ops;

/*
 * Store a row in a slot of any kind, which takes over the row's copy.  That must
 * have been allocated in the slot's memory context.
 */
extern void cs_slot_store(TupleTableSlot *base, Relation rel, CsRow *row);

/* Decode the first columns of a tablet's row that was just stored in one of our slots. */
extern void cs_slot_decode(TupleTableSlot *base, CsSheet *sheet, int ncolumns);

/* Find and store a row if the snapshot sees it.  See cs_row_is_visible(). */
extern bool cs_slot_fetch(TupleTableSlot *slot, Relation rel, CsRowId rowid, Snapshot snapshot,
						  bool *dead);

/* Of the stored row in one of our slots. */
extern CsOrigin cs_slot_origin(TupleTableSlot *base);

/* The slot's values have been inserted.  locker is what its xmax shows. */
extern void cs_slot_set_inserted(TupleTableSlot *base, Relation rel, CsRowId rowid, CsOrigin origin,
								 TransactionId locker);

#endif
