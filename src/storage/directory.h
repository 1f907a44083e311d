/*
 * directory.h
 *		The list of a table's tablets.
 *
 * It also lists reservations: ranges of ids that a transaction has given to
 * rows that are still in its memory, but may already be in an index.
 */
#ifndef CS_DIRECTORY_H
#define CS_DIRECTORY_H

#include "encoding/mask.h"
#include "storage/blob.h"
#include "storage/sortkey.h"

/* These numbers are on disk. */
typedef enum CsEntryKind
{
	CS_ENTRY_RESERVATION = 0,
	CS_ENTRY_TABLET = 1,
	CS_ENTRY_MAP = 2 /* of a sorted run; see run.h */
} CsEntryKind;

typedef struct CsEntry
{
	CsRowId first_rowid; /* the ranges of tablets may overlap */
	CsRowId last_rowid;
	uint64	min_xid; /* of the inserters, as FullTransactionIds */
	uint64	max_xid;
	uint64	settled_xid; /* rows of older inserters are committed or dead */
	uint64 ended_xid; /* of the transaction that deleted all its rows at once, or 0; see ending.h */
	CsBlob data;	  /* the tablet, then its id map; none in a reservation */
	CsBlob dead;	  /* the rows that nobody can see, if there are any */
	CsBlob rollups;	  /* if it has any; see rollups.h */
	uint64 rollups_stamp;
	uint32 nrows;
	uint32 ndead;
	uint32 nid_groups;
	uint32 raw_nkilobytes; /* the memory that its writer took */
	uint32 kind;
	uint32 recipe; /* see recipe.h */

	/* For the members of a sorted run. */
	uint64	  run_id;		 /* the first id of one of its blobs */
	uint64	  first_ordinal; /* of a tablet */
	CsSortKey key;			 /* of a tablet */
} CsEntry;

StaticAssertDecl(sizeof(CsEntry) == 192, "the directory is on disk");

static inline bool
cs_entry_is_tablet(const CsEntry *entry)
{
	return entry->kind == CS_ENTRY_TABLET;
}

/* The tablets of a run leave that to its maps. */
static inline bool
cs_entry_finds_ids(const CsEntry *entry)
{
	return entry->kind != CS_ENTRY_TABLET || entry->run_id == 0;
}

static inline uint32
cs_entry_nvectors(const CsEntry *entry)
{
	return (entry->nrows + CS_VECTOR_NROWS - 1) / CS_VECTOR_NROWS;
}

/* Masks for consecutive vectors are one long bitmap. */
static inline bool
cs_masks_test(const CsMask *masks, uint32 row)
{
	return cs_mask_test(&masks[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

static inline void
cs_masks_set(CsMask *masks, uint32 row)
{
	cs_mask_set(&masks[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

static inline void
cs_masks_unset(CsMask *masks, uint32 row)
{
	cs_mask_unset(&masks[row / CS_VECTOR_NROWS], row % CS_VECTOR_NROWS);
}

/* Make a tablet, or a run, known to everyone. */
extern void cs_directory_add(CsTable *table, const CsEntry *entries, int nentries);

/* Take ids for rows to be buffered, and if xid is valid, record the reservation. */
extern CsRowId cs_directory_reserve(CsTable *table, uint32 nrows, FullTransactionId xid);

/*
 * Loop over the entries that find ids and whose range includes one, in the directory as it was
 * last loaded.  Start with *place = CS_FIRST_PLACE; NULL follows the last one.
 */
#define CS_FIRST_PLACE PG_UINT32_MAX
extern const CsEntry *cs_directory_next(CsTable *table, CsRowId rowid, uint32 *place);

/* The reservation that includes an id, or NULL. */
extern const CsEntry *cs_directory_reservation(CsTable *table, CsRowId rowid);

/* Read and write a tablet's dead rows, as one mask for each vector. */
extern void cs_entry_read_dead(Relation rel, const CsEntry *entry, CsMask *dead);
extern void cs_entry_write_dead(CsTable *table, CsEntry *entry, const CsMask *dead, uint32 ndead);

#endif
