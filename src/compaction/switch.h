/*
 * switch.h
 *		Replace a table's directory and the start of its log, in one step.
 *
 * Everything in this folder needs ShareUpdateExclusiveLock on the table, and a
 * transaction that has changed nothing else.
 */
#ifndef CS_SWITCH_H
#define CS_SWITCH_H

#include "storage/directory.h"
#include "storage/space.h"

/* Pages that old versions of the lists point to. */
typedef struct CsRetired
{
	CsRun	 run;
	CsSwitch when; /* zero for the metapage's last_switch */
} CsRetired;

/* The changes of one switch, in the memory context of their making.  Start it zeroed. */
typedef struct CsEdit
{
	List	  *removed_ids; /* of tablets */
	List	  *added;		/* CsEntries */
	uint32	   nlog_pages;	/* to drop from the start of the log */
	bool	   moves_lists; /* write the directory anew even if it is unchanged */
	CsRunArray retired;
	uint64	   nvanished;		 /* rows that are gone, or newly marked dead */
	uint64	   latest_removable; /* the last of their deleters */
	uint64	   folded_xid;		 /* if all older outcomes are now in the directory */
} CsEdit;

extern void cs_edit_add(CsEdit *edit, const CsEntry *entry);

/* The blobs of the old entry that the new one, if given, does not share are retired. */
extern void cs_edit_replace(CsEdit *edit, Relation rel, const CsEntry *old, const CsEntry *new);

/* Make the changes known, and start the edit afresh. */
extern void cs_switch(CsTable *table, CsEdit *edit);

#endif
