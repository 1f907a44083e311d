/*
 * tablet_batches.c
 *		Decode a tablet's chunks as a batch asks for them.
 *
 * Tablets stay pinned, because whoever takes the batches may keep their dictionaries.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "exec/batch/lanes.h"
#include "exec/expr/lazy.h"
#include "exec/scan/tablet_batches.h"
#include "miscadmin.h"
#include "storage/type.h"
#include "utils/memutils.h"

struct CsTabletBatches
{
	CsBatch				  batch;
	TupleDesc			  descriptor;
	CsPlace				  place;
	CsFrame				  frame;
	uint32				  next_vectorno;
	List				 *pinned;
	MemoryContextCallback on_reset;
};

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsTabletBatches *reader = batch->owner;
	int				 chunk = reader->descriptor != NULL ? CS_CHUNK_OF_ATTNO(column + 1) : column;
	CsVector		 vector;
	CsType			 type;
	Datum			 missing;
	bool			 isnull;

	if (cs_place_has_column(&reader->place, chunk))
		return cs_frame_read(&reader->frame, chunk, &batch->active);
	if (reader->descriptor == NULL)
		cs_source_damaged(reader->place.source, "A rollup has too few columns.");
	type = cs_type_of(TupleDescAttr(reader->descriptor, column)->atttypid);
	missing = getmissingattr(reader->descriptor, column + 1, &isnull);
	cs_vector_repeat(&vector, cs_scratch_lanes(batch->scratch, batch->nrows), batch->nrows,
					 isnull ? 0 : cs_lane_copy(batch->scratch, missing, type), isnull, type);
	return cs_scratch_vector(batch->scratch, &vector);
}

static void
unpin(void *argument)
{
	ListCell *cell;

	foreach(cell, ((CsTabletBatches *) argument)->pinned)
		((CsOpenTablet *) lfirst(cell))->npins--;
}

CsTabletBatches *
cs_tablet_batches_create(int ncolumns, TupleDesc descriptor, CsScratch *scratch)
{
	CsTabletBatches *reader = palloc0(sizeof(CsTabletBatches));

	cs_batch_init(&reader->batch, ncolumns, scratch, load_column, reader);
	reader->descriptor = descriptor;
	reader->place.context = AllocSetContextCreate(CurrentMemoryContext, "columnstore cursors",
												  ALLOCSET_START_SMALL_SIZES);
	reader->on_reset = (MemoryContextCallback){unpin, reader};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &reader->on_reset);
	return reader;
}

void
cs_tablet_batches_open(CsTabletBatches *reader, CsOpenTablet *open)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(reader));

	/* One that has no pin yet cannot be in the list. */
	if (open->npins == 0 || !list_member_ptr(reader->pinned, open))
	{
		reader->pinned = lappend(reader->pinned, open);
		open->npins++;
	}
	MemoryContextSwitchTo(caller);
	cs_place_enter(&reader->place, open->tablet, &open->source);
	reader->next_vectorno = 0;
}

CsBatch *
cs_tablet_batches_next(CsTabletBatches *reader)
{
	uint32 first = reader->next_vectorno * CS_VECTOR_NROWS;

	if (reader->place.tablet == NULL || first >= cs_tablet_nrows(reader->place.tablet))
		return NULL;
	CHECK_FOR_INTERRUPTS();
	reader->place.vectorno = reader->next_vectorno++;
	cs_scratch_reset(reader->batch.scratch);
	cs_batch_begin(&reader->batch,
				   (int) Min(cs_tablet_nrows(reader->place.tablet) - first, CS_VECTOR_NROWS));
	reader->frame = (CsFrame){&reader->place, reader->batch.scratch, cs_dict_next_serial(),
							  reader->batch.nrows, .vectorno = reader->place.vectorno};
	return &reader->batch;
}

void
cs_tablet_batches_release(CsTabletBatches *reader)
{
	cs_place_release(&reader->place);
	cs_tablet_batches_close(reader);
}

void
cs_tablet_batches_close(CsTabletBatches *reader)
{
	reader->place.tablet = NULL;
}
