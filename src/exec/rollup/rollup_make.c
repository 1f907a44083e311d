/*
 * rollup_make.c
 *		Roll up a stored tablet.
 *
 * The tablet is read back, even if its rows were in memory a moment ago: only a few
 * columns are wanted, and their dictionaries make the grouping quick.
 */
#include "postgres.h"

#include "exec/batch/lanes.h"
#include "exec/rollup/roller.h"
#include "exec/rollup/rollup.h"
#include "exec/scan/tablet_batches.h"
#include "nodes/nodeFuncs.h"
#include "storage/builder.h"
#include "storage/owner.h"
#include "storage/type.h"
#include "utils/rel.h"

/* A rollup of more than one vector must have this many rows of the tablet for each of its own. */
#define MIN_REDUCTION 2

typedef struct Making
{
	CsRoller *roller;
	CsWriter *writer;
	int		  ncolumns;
	uint32	  max_nrows;
} Making;

static void
write_batch(Making *making, CsBatch *batch)
{
	CsRows		  rows = cs_rows_all(batch->scratch, batch->nrows);
	const Datum **columns = cs_scratch_array(batch->scratch, making->ncolumns, sizeof(Datum *));
	Datum		 *values = cs_scratch_array(batch->scratch, making->ncolumns, sizeof(Datum));
	bool		 *isnull = cs_scratch_array(batch->scratch, making->ncolumns, sizeof(bool));

	for (int i = 0; i < making->ncolumns; i++)
		columns[i] = cs_vector_datums(batch->scratch, cs_batch_column(batch, i), &rows);
	for (int row = 0; row < batch->nrows; row++)
	{
		for (int i = 0; i < making->ncolumns; i++)
		{
			const CsMask *nulls = batch->columns[i]->nulls;

			values[i] = columns[i][row];
			isnull[i] = nulls != NULL && cs_mask_test(nulls, row);
		}
		cs_writer_add(making->writer, values, isnull);
	}
}

static bool
is_too_large(const Making *making)
{
	return cs_writer_nrows(making->writer) + cs_roller_ngroups(making->roller) >
			   making->max_nrows ||
		   cs_writer_nbytes(making->writer) > CS_BUILDER_MAX_NBYTES;
}

static void
write_groups(Making *making)
{
	CsBatch *batch;

	while ((batch = cs_roller_next(making->roller)) != NULL)
		write_batch(making, batch);
}

static bool
roll_up(Making *making, CsTable *table, const CsEntry *entry)
{
	TupleDesc		 descriptor = RelationGetDescr(table->rel);
	CsScratch		*scratch = palloc(sizeof(CsScratch));
	CsTabletBatches *reader = cs_tablet_batches_create(descriptor->natts, descriptor, scratch);
	CsMask			*dead = palloc(cs_entry_nvectors(entry) * sizeof(CsMask));
	CsBatch			*batch;

	cs_scratch_init(scratch);
	cs_entry_read_dead(table->rel, entry, dead);
	cs_tablet_batches_open(reader, cs_tablets_open(table, entry));
	while ((batch = cs_tablet_batches_next(reader)) != NULL)
	{
		cs_mask_remove(&batch->active, dead++);
		if (!cs_mask_is_empty(&batch->active))
			cs_roller_add(making->roller, batch);
		if (is_too_large(making))
			return false;
		if (cs_roller_is_full(making->roller))
			write_groups(making);
	}
	write_groups(making);
	return !is_too_large(making);
}

CsWriter *
cs_rollup_make(void *argument, CsTable *table, const CsEntry *entry)
{
	const CsRollup *rollup = argument;
	List		   *columns = list_concat_copy(rollup->keys, rollup->states);
	CsType		   *types = palloc(list_length(columns) * sizeof(CsType));
	CsCaller		caller = cs_owner_enter(rollup->owner);
	Making			making = {cs_roller_create(rollup->keys, rollup->states),
							  .ncolumns = list_length(columns),
							  Max((entry->nrows - entry->ndead) / MIN_REDUCTION, CS_VECTOR_NROWS)};
	bool			fits;

	for (int i = 0; i < making.ncolumns; i++)
		types[i] = cs_type_of(exprType(list_nth(columns, i)));
	making.writer = cs_writer_create(types, making.ncolumns);
	for (int i = 0; i < making.ncolumns; i++)
		cs_writer_set_options(making.writer, i,
							  (CsChunkOptions){{.banned = CS_ENCODING_ZSTD}, CS_BLOOM_OFF});

	fits = roll_up(&making, table, entry);
	cs_roller_free(making.roller);
	cs_owner_leave(caller);
	return fits ? making.writer : NULL;
}
