/*
 * publish.h
 *		Tell logical decoding of changed rows.
 *
 * Whatever inserts, updates or deletes a row calls these if
 * cs_publish_is_needed().  Steps that only move rows do not.
 */
#ifndef CS_PUBLISH_H
#define CS_PUBLISH_H

#include "executor/tuptable.h"
#include "storage/row.h"

/* As for heap, this goes by wal_level: a slot may yet be made, or be on a standby. */
extern bool cs_publish_is_needed(Relation rel);

extern void cs_publish_inserts(Relation rel, TupleTableSlot **slots, int nslots);

/* An update to the slot's values or, without a slot, a deletion. */
extern void cs_publish_ending(CsTable *table, CsRow *row, TupleTableSlot *slot);

#endif
