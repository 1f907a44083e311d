/*
 * changed.h
 *		The tables that the current transaction has given compaction work to do.
 */
#ifndef CS_CHANGED_H
#define CS_CHANGED_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Cheap enough to call for each row.  Ignores the tables that no worker compacts. */
extern void cs_changed_note(Relation rel);

/* For any relation, locked or not, and all its partitions. */
extern void cs_changed_note_tree(Oid relid);

/* Take back what cs_changed_note() did in this transaction. */
extern void cs_changed_forget(Oid relid);

/* Their OIDs, in TopTransactionContext.  Starts a new list, and so is called as a transaction ends. */
extern List *cs_changed_take(void);

#endif
