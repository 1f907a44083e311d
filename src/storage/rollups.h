/*
 * rollups.h
 *		The rollups that are stored beside a tablet.
 *
 * Each is a small tablet of keys and partial aggregates, over the rows that were
 * not dead when it was made.  It is named by a fingerprint of its definition, and
 * is of use to a snapshot that sees exactly those rows.  A tablet's rollups share
 * a blob, which compaction replaces when definitions change or more rows die.
 */
#ifndef CS_ROLLUPS_H
#define CS_ROLLUPS_H

#include "storage/tablets.h"

/* These numbers are on disk. */
typedef enum CsRollupOutcome
{
	CS_ROLLUP_STORED = 0,
	CS_ROLLUP_TOO_LARGE = 1, /* to be worth keeping */
	CS_ROLLUP_FAILED = 2	 /* an expression or an aggregate raised an error */
} CsRollupOutcome;

/* The blob holds the rollups, then one of these for each, then the number of those. */
typedef struct CsRollupItem
{
	uint64 fingerprint;
	uint64 offset;
	uint64 nbytes;
	uint32 nrows;
	uint32 ndead; /* of the tablet, when this was made */
	uint32 outcome;
	uint32 unused;
} CsRollupItem;

StaticAssertDecl(sizeof(CsRollupItem) == 40, "rollup items are on disk");

/* What the batch engine does for storage. */
typedef struct CsRollupMaker
{
	/* The table's rollups, each of which begins with its uint64 fingerprint. */
	List *(*list)(Relation rel);

	/* A writer that holds the rollup of a tablet, or NULL if it is too large. */
	CsWriter *(*make)(void *rollup, CsTable *table, const CsEntry *entry);
} CsRollupMaker;

extern void cs_rollups_set_maker(const CsRollupMaker *maker);

/* A hash of the table's rollups, or 0 if it has none.  Reads the catalog. */
extern uint64 cs_rollups_signature(Relation rel);

static inline uint64
cs_rollups_stamp(const CsEntry *entry, uint64 signature)
{
	return signature != 0 ? signature + entry->ndead : 0;
}

/* Would cs_rollups_write() change the entry? */
static inline bool
cs_rollups_are_stale(const CsEntry *entry, uint64 signature)
{
	return cs_entry_is_tablet(entry) && entry->rollups_stamp != cs_rollups_stamp(entry, signature);
}

/* Are they by the present definitions, though perhaps from before some rows died? */
static inline bool
cs_rollups_are_current(const CsEntry *entry, uint64 signature)
{
	return signature != 0 && entry->rollups_stamp - signature <= entry->ndead;
}

/*
 * Give a stored tablet the table's rollups, in a new blob that is an orphan until the
 * entry is in the directory.  An error in a definition only costs the tablet that rollup.
 */
extern void cs_rollups_write(CsTable *table, CsEntry *entry);

/*
 * Are a definition's functions being run?  The tablet's rows may then still be in a write
 * buffer, so those functions must get an error if they come to one.
 */
extern bool cs_rollups_are_running;

/* False if the tablet has no such rollup, or only one from before some of its rows died. */
extern bool cs_rollups_find(CsTable *table, const CsEntry *entry, uint64 fingerprint,
							CsRollupItem *item);

/* Open one that was stored.  It lasts as the result of cs_tablets_open() does. */
extern CsOpenTablet *cs_rollups_open(CsTable *table, const CsEntry *entry,
									 const CsRollupItem *item);

/* Decode a tablet's rollups, and raise an error if they are damaged. */
extern void cs_rollups_verify(CsTable *table, const CsEntry *entry);

#endif
