/*
 * table.h
 *		The metapage, and what a backend remembers of a table.
 *
 * Callers hold a lock on the table.  A CsTable, and every array that it has
 * ever pointed to, lasts until the end of the transaction.
 */
#ifndef CS_TABLE_H
#define CS_TABLE_H

#include "datatype/timestamp.h"
#include "storage/rowid.h"
#include "storage/wal.h"

#define CS_STORAGE_MAGIC 0x534C4F43 /* "COLS" */
#define CS_STORAGE_VERSION 1

/* Items of one size on linked pages; see chain.h.  All zero when empty. */
typedef struct CsChain
{
	uint32		owner;
	BlockNumber head;
	BlockNumber tail;
	uint32		nitems;
} CsChain;

/* The chains that describe a table.  Each item begins with a row id. */
typedef enum CsListKind
{
	CS_LIST_DIRECTORY, /* CsEntry */
	CS_LIST_LOG,	   /* CsLogEntry, for the closed pages of the log */
	CS_LIST_MARKS,	   /* CsMarkEntry */
	CS_NLISTS
} CsListKind;

#define CS_LOAD(kind) (1 << (kind))
#define CS_LOAD_ALL (CS_LOAD(CS_NLISTS) - 1)

/* When a compaction replaced the directory. */
typedef struct CsSwitch
{
	FullTransactionId next_xid; /* no reader of the old one has a later xmin */
	TimestampTz		  time;
	FullTransactionId folded_xid; /* for the metapage, when those readers are gone */
} CsSwitch;

typedef struct CsMeta
{
	uint32			  magic;
	uint32			  version;
	uint64			  nonce;	   /* tells this table from an earlier one in the same file */
	uint64			  last_serial; /* names blobs and chains */
	CsRowId			  next_rowid;  /* or the first id of log_tail, if there is one */
	BlockNumber		  log_tail;	   /* the log page that takes new rows */
	BlockNumber		  free_head;
	CsChain			  lists[CS_NLISTS];
	CsChain			  retired; /* CsRetired */
	CsSwitch		  last_switch;
	FullTransactionId folded_xid; /* nobody needs the marks or outcomes of older xids */
	uint64			  nvanished;  /* rows that died since the indexes were cleaned */
} CsMeta;

StaticAssertDecl(sizeof(CsMeta) == 144, "the metapage is on disk");

/* A backend's copy of a chain.  Items once read never move or change. */
typedef struct CsList
{
	CsChain chain; /* how much has been read */
	void   *items;
	uint32	capacity;
	uint32 *order; /* see cs_list_search() */
	uint32	nordered;
} CsList;

typedef struct CsTable
{
	Oid			   relid;
	Relation	   rel;
	RelFileLocator node;
	uint64		   serial; /* unique in this backend; changes with the storage */
	Buffer		   meta_hint;
	CsMeta		   meta; /* as last read; all zero for an empty file */
	CsList		   lists[CS_NLISTS];

	/* Kept by changed.c: the last of its lists to name the table. */
	uint64 changed_serial;

	/* Kept by directory.c: the greatest id up to each place of the directory's order. */
	CsRowId *reach;
	CsChain	 reach_chain;

	struct CsLogIndex *log_index; /* kept by logindex.c */
} CsTable;

/* Reads nothing. */
extern CsTable *cs_table_get(Relation rel);

/* Make the next refresh read everything again, tablets included. */
extern void cs_table_forget(CsTable *table);

/* Read the metapage, and bring the lists named by CS_LOAD() bits up to it. */
extern void cs_table_refresh(CsTable *table, int lists);

/* Has a switch replaced the directory that was last loaded?  Takes no lock, so a page may be locked. */
extern bool cs_table_has_switched(CsTable *table);

extern Size cs_list_item_nbytes(CsListKind kind);

/*
 * Count the items whose row id is at most rowid.  Afterwards list->order has
 * the numbers of all items, by ascending row id.
 */
extern uint32 cs_list_search(CsTable *table, CsListKind kind, CsRowId rowid);

/* Memory for what a CsTable points to. */
extern void *cs_table_alloc(Size nbytes);

/*
 * The structure lock is needed to allocate pages and to change the metapage.
 * Taking it creates the metapage if need be and refreshes table->meta.  Its
 * holder takes no other heavyweight lock, and so reads no catalog.
 */
extern void cs_table_lock(CsTable *table);
extern void cs_table_unlock(CsTable *table);

/* Lock the metapage for a change, and add it to one. */
extern Buffer  cs_meta_lock(CsTable *table);
extern CsMeta *cs_change_meta(CsChange *change, Buffer buffer);

/* A new name for a blob or chain.  Needs the structure lock. */
extern uint64 cs_table_next_serial(CsTable *table);

extern void cs_table_end_transaction(void);

#endif
