/*
 * viewer.c
 *		Heap's rules of visibility, applied to transactions instead of tuples.
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "storage/viewer.h"
#include "storage/xact.h"
#include "utils/snapmgr.h"

void
cs_viewer_init(CsViewer *viewer, Relation rel, const CsMeta *meta, Snapshot snapshot)
{
	*viewer = (CsViewer){.rel = rel, .snapshot = snapshot, .folded_xid = meta->folded_xid.value};
	if (snapshot->snapshot_type == SNAPSHOT_MVCC)
	{
		viewer->xmin = cs_xact_widen(snapshot->xmin);
		viewer->serializable = CheckForSerializableConflictOutNeeded(rel, snapshot);
	}
	else if (snapshot->snapshot_type == SNAPSHOT_HISTORIC_MVCC)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read columnstore table \"%s\" during logical decoding",
					   RelationGetRelationName(rel)));
}

bool
cs_viewer_sees_all(const CsViewer *viewer, const CsEntry *entry)
{
	return entry->max_xid < entry->settled_xid &&
		   (viewer->snapshot->snapshot_type != SNAPSHOT_MVCC || entry->max_xid < viewer->xmin);
}

static void
report_conflict(CsViewer *viewer, TransactionId xid)
{
	if (cs_xact_state(xid) == CS_XACT_ABORTED)
		return;
	xid = SubTransGetTopmostTransaction(xid);
	if (TransactionIdFollowsOrEquals(xid, TransactionXmin))
		CheckForSerializableConflictOut(viewer->rel, xid, viewer->snapshot);
}

static CsSight
judge_by_snapshot(CsViewer *viewer, CsOrigin origin)
{
	TransactionId xid = (TransactionId) origin.xid;
	CsSight		  sight;

	if (origin.xid < viewer->xmin)
		return origin.settled || cs_xact_committed(xid) ? CS_SEEN : CS_UNDONE;
	if (origin.xid == viewer->last_xid)
		return viewer->last_sight;
	if (TransactionIdIsCurrentTransactionId(xid))
		return origin.cid < viewer->snapshot->curcid ? CS_SEEN : CS_UNSEEN;
	if (XidInMVCCSnapshot(xid, viewer->snapshot))
	{
		sight = CS_UNSEEN;
		if (viewer->serializable)
			report_conflict(viewer, xid);
	}
	else
		sight = cs_xact_committed(xid) ? CS_SEEN : CS_UNDONE;
	viewer->last_xid = origin.xid;
	viewer->last_sight = sight;
	return sight;
}

CsSight
cs_viewer_judge_insertion(CsViewer *viewer, CsOrigin origin)
{
	SnapshotType type = viewer->snapshot->snapshot_type;
	CsXactState	 state;

	if (type == SNAPSHOT_MVCC)
		return judge_by_snapshot(viewer, origin);
	state = origin.settled ? CS_XACT_COMMITTED : cs_xact_state((TransactionId) origin.xid);
	if (state == CS_XACT_RUNNING && type == SNAPSHOT_DIRTY)
		viewer->snapshot->xmin = (TransactionId) origin.xid;
	return state == CS_XACT_ABORTED							 ? CS_UNDONE :
		   state == CS_XACT_RUNNING && type == SNAPSHOT_SELF ? CS_UNSEEN :
															   CS_SEEN;
}

bool
cs_viewer_sees_ending(CsViewer *viewer, const CsMark *mark)
{
	SnapshotType type = viewer->snapshot->snapshot_type;
	uint64		 xid = cs_xact_widen(mark->xid);
	CsXactState	 state;

	if (xid < viewer->folded_xid || type == SNAPSHOT_ANY)
		return false;
	if (type == SNAPSHOT_MVCC)
		return judge_by_snapshot(viewer, (CsOrigin){xid, mark->cid}) == CS_SEEN;
	state = cs_xact_state(mark->xid);
	if (type == SNAPSHOT_NON_VACUUMABLE)
	{
		if (state != CS_XACT_COMMITTED ||
			!GlobalVisTestIsRemovableXid(viewer->snapshot->vistest, mark->xid))
			return false;
		viewer->latest_removable = Max(viewer->latest_removable, xid);
		return true;
	}
	if (state == CS_XACT_RUNNING && type == SNAPSHOT_DIRTY)
		viewer->snapshot->xmax = mark->xid;
	return state == CS_XACT_COMMITTED || state == CS_XACT_OURS;
}
