/*
 * docket.c
 *		Keep the latest list of rows, and read them through a sheet.
 *
 * The executor gives a fetch nothing but a TID, so the list is the backend's.
 * It only saves work: a row that is not on it is fetched by itself.
 */
#include "postgres.h"

#include "storage/docket.h"
#include "storage/sheet.h"
#include "utils/memutils.h"

/* Fewer rows do not repay setting up a sheet. */
#define MIN_NROWS 8

/* A join above the scan may leave few of the rows.  Under one in so many, they are better fetched singly. */
#define SPARSE_RATIO 16

struct CsDocket
{
	Relation			  rel;
	uint64				 *nread;
	MemoryContext		  context;
	MemoryContextCallback on_reset;
	CsSheet				 *sheet; /* or NULL until a row is read */
	uint64				  tablet_id;
	uint32				  vectorno;
	bool				  is_loaded;
	bool				  is_sparse; /* as the last list that was asked for turned out */
	int					  nasked;
	int					  nrows;
	uint16				  rows[CS_VECTOR_NROWS];
	uint16				  places[CS_VECTOR_NROWS]; /* in rows[], of those that are there */
};

static CsDocket *latest;

static void
withdraw(void *docket)
{
	if (latest == docket)
		latest = NULL;
}

CsDocket *
cs_docket_create(Relation rel, MemoryContext parent, uint64 *nread)
{
	MemoryContext context =
		AllocSetContextCreate(parent, "columnstore docket", ALLOCSET_DEFAULT_SIZES);
	CsDocket *docket = MemoryContextAllocZero(context, sizeof(CsDocket));

	docket->rel = rel;
	docket->nread = nread;
	docket->context = context;
	docket->on_reset = (MemoryContextCallback){withdraw, docket};
	MemoryContextRegisterResetCallback(context, &docket->on_reset);
	return docket;
}

void
cs_docket_free(CsDocket *docket)
{
	MemoryContextDelete(docket->context);
}

bool
cs_docket_suits(const CsEntry *entry, int nrows)
{
	return nrows >= MIN_NROWS && cs_sheet_suits(entry);
}

void
cs_docket_list(CsDocket *docket, const CsEntry *entry, uint32 vectorno, const uint16 *rows,
			   int nrows)
{
	if (docket->nasked > 0)
		docket->is_sparse = docket->nasked * SPARSE_RATIO < docket->nrows;
	docket->nasked = 0;
	docket->tablet_id = entry->data.id;
	docket->vectorno = vectorno;
	docket->is_loaded = false;
	docket->nrows = nrows;
	for (int i = 0; i < nrows; i++)
		docket->places[docket->rows[i] = rows[i]] = (uint16) i;
	latest = docket;
}

bool
cs_docket_read(CsTable *table, const CsRow *row, TupleDesc descriptor, Datum *values, bool *isnull)
{
	CsDocket *docket = latest;
	uint32	  lane = row->position % CS_VECTOR_NROWS;

	if (docket == NULL || docket->rel != table->rel || descriptor != RelationGetDescr(table->rel) ||
		docket->tablet_id != row->entry->data.id ||
		docket->vectorno != row->position / CS_VECTOR_NROWS ||
		docket->places[lane] >= docket->nrows || docket->rows[docket->places[lane]] != lane)
		return false;
	docket->nasked++;
	if (docket->is_sparse)
		return false;
	if (docket->sheet == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(docket->context);

		docket->sheet = cs_sheet_create(descriptor, descriptor->natts, NULL);
		MemoryContextSwitchTo(caller);
	}
	if (!docket->is_loaded)
		cs_sheet_load(docket->sheet, table, row->entry, docket->vectorno, docket->rows,
					  docket->nrows);
	docket->is_loaded = true;
	cs_sheet_read_loaded(docket->sheet, docket->places[lane], values, isnull);
	++*docket->nread;
	return true;
}
