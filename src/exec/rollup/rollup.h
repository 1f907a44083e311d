/*
 * rollup.h
 *		A table's rollups, as the keys and states that its tablets store.
 */
#ifndef CS_ROLLUP_H
#define CS_ROLLUP_H

#include "storage/definition.h"
#include "storage/rollups.h"

/* Its chunks are the keys and then the states, of which the first is count(*). */
typedef struct CsRollup
{
	uint64 fingerprint;
	char  *name;
	Oid	   owner;

	/* Simplified as the planner's are.  Their Vars have the number 1. */
	List *keys;
	List *states;
} CsRollup;

/* Tell storage how rollups are checked and made. */
extern void cs_rollup_init(void);

/* The definition must have a query. */
extern CsRollup *cs_rollup_of(const CsDefinition *definition);

/* Those in force that can be used.  The caller holds a lock on the table. */
extern List *cs_rollups_of(Relation rel);

/* The keys or the aggregates of a definition's query, as they were written. */
extern List *cs_rollup_outputs(const Query *query, bool keys);

/* In rollup_check.c: raise an error unless the query can be a rollup. */
extern void cs_rollup_check(Relation rel, const Query *query);

/* In rollup_make.c: see CsRollupMaker.  The argument is a CsRollup. */
extern CsWriter *cs_rollup_make(void *argument, CsTable *table, const CsEntry *entry);

#endif
