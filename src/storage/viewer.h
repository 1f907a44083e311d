/*
 * viewer.h
 *		Which insertions and deletions a snapshot sees.
 */
#ifndef CS_VIEWER_H
#define CS_VIEWER_H

#include "storage/directory.h"
#include "storage/marks.h"
#include "utils/snapshot.h"

typedef enum CsSight
{
	CS_SEEN,
	CS_UNSEEN,
	CS_UNDONE /* it is known to have aborted */
} CsSight;

typedef struct CsViewer
{
	Relation rel;
	Snapshot snapshot;
	uint64	 xmin;			   /* of an MVCC snapshot */
	uint64	 folded_xid;	   /* older marks are in the directory's dead rows, or void */
	bool	 serializable;	   /* what is not seen is reported as a conflict */
	uint64	 latest_removable; /* of the endings that a non-vacuumable snapshot has seen */

	/* The last answer for another transaction, under an MVCC snapshot. */
	uint64	last_xid;
	CsSight last_sight;
} CsViewer;

/* meta is the version of the table whose rows will be judged. */
extern void cs_viewer_init(CsViewer *viewer, Relation rel, const CsMeta *meta, Snapshot snapshot);

/* Does the snapshot see every insertion in a tablet, whoever made it? */
extern bool cs_viewer_sees_all(const CsViewer *viewer, const CsEntry *entry);

/* Both set a dirty snapshot's xmin or xmax, as heap does. */
extern CsSight cs_viewer_judge_insertion(CsViewer *viewer, CsOrigin origin);
extern bool	   cs_viewer_sees_ending(CsViewer *viewer, const CsMark *mark);

#endif
