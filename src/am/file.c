/*
 * file.c
 *		Create, empty, move and measure a table's file.
 *
 * An empty file is an empty table, so creating and emptying work as for heap.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "am/callbacks.h"
#include "catalog/pg_am.h"
#include "optimizer/plancat.h"
#include "shims.h"
#include "storage/census.h"
#include "storage/insert.h"

/* What the planner assumes of a heap that has never been analyzed. */
#define MIN_UNANALYZED_NPAGES 10
#define HEAP_ROW_OVERHEAD_NBYTES (MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData))

static void
empty_file(Relation rel)
{
	cs_insert_discard(rel);
	GetHeapamTableAmRoutine()->relation_nontransactional_truncate(rel);
}

static void
move_file(Relation rel, const RelFileLocator *node)
{
	cs_insert_flush(rel);
	GetHeapamTableAmRoutine()->relation_copy_data(rel, node);
}

/*
 * A table has a TOAST table wherever heap would, and leaves it empty.  SET ACCESS
 * METHOD gives the new heap one only if the old table has one.
 */
static Oid
toast_method(Relation rel)
{
	return HEAP_TABLE_AM_OID;
}

/*
 * Stored rows are counted.  Marks are known only roughly, and may be locks, so
 * they never take the estimate below the last ANALYZE's.
 */
static void
estimate_size(Relation rel, int32 *widths, BlockNumber *npages, double *nrows,
			  double *all_visible_share)
{
	CsCensus census = cs_census_take(cs_table_get(rel));
	double	 nstored = (double) (census.nrows - census.ndead + cs_insert_nbuffered(rel));

	*npages = RelationGetNumberOfBlocks(rel);
	*nrows = nstored;
	*all_visible_share = 0;
	if (rel->rd_rel->reltuples >= 0)
		*nrows =
			Max(nstored - (double) census.nmarks_estimate, Min(nstored, rel->rd_rel->reltuples));
	else if (!rel->rd_rel->relhassubclass && *npages < MIN_UNANALYZED_NPAGES)
	{
		Size row_nbytes = get_rel_data_width(rel, widths) + HEAP_ROW_OVERHEAD_NBYTES;
		Size page_nrows = (BLCKSZ - SizeOfPageHeaderData) / row_nbytes;

		*npages = MIN_UNANALYZED_NPAGES;
		*nrows = Max(nstored, (double) (page_nrows * MIN_UNANALYZED_NPAGES));
	}
}

void
cs_am_add_files(TableAmRoutine *routine)
{
	routine->relation_set_new_filelocator = GetHeapamTableAmRoutine()->relation_set_new_filelocator;
	routine->relation_nontransactional_truncate = empty_file;
	routine->relation_copy_data = move_file;
	routine->relation_size = table_block_relation_size;
	routine->relation_needs_toast_table = GetHeapamTableAmRoutine()->relation_needs_toast_table;
	routine->relation_toast_am = toast_method;
	routine->relation_estimate_size = estimate_size;
}
