/*
 * chain.h
 *		Arrays of fixed-size items on linked pages.
 *
 * A chain only grows, so an old CsChain still describes a prefix of it.  To
 * drop or change an item, a new chain is written.
 */
#ifndef CS_CHAIN_H
#define CS_CHAIN_H

#include "storage/table.h"

/* Read into items[] those that an earlier state of the chain, if given, lacks. */
extern void cs_chain_read(Relation rel, const CsChain *chain, const CsChain *known,
						  Size item_nbytes, void *items);

/* All items, palloc'd. */
extern void *cs_chain_read_all(Relation rel, const CsChain *chain, Size item_nbytes);

extern void cs_chain_visit(Relation rel, const CsChain *chain, CsRunVisitor visitor,
						   void *argument);

/* The rest needs the structure lock.  A new chain is an orphan until something points to it. */
extern CsChain cs_chain_write(CsTable *table, const void *items, uint32 nitems, Size item_nbytes);

/*
 * Appending to one of the metapage's lists is part of a larger change.  The
 * first step makes room and locks the metapage and the last page of the list.
 * The second adds both to the change, and returns the metapage.
 */
typedef struct CsAppend
{
	CsListKind kind;
	Buffer	   meta;
	Buffer	   tail;
} CsAppend;

extern CsAppend cs_chain_prepare_append(CsTable *table, CsListKind kind);
extern CsMeta  *cs_chain_append(CsChange *change, CsAppend append, const void *item);

#endif
