/*
 * tablet_batches.h
 *		Read whole tablets as batches, outside any plan.
 */
#ifndef CS_TABLET_BATCHES_H
#define CS_TABLET_BATCHES_H

#include "exec/batch/batch.h"
#include "storage/tablets.h"

typedef struct CsTabletBatches CsTabletBatches;

/*
 * With a descriptor the columns are a table's, and otherwise the first ncolumns chunks.
 * The reader lives in the current memory context, and pins its tablets until that goes.
 */
extern CsTabletBatches *cs_tablet_batches_create(int ncolumns, TupleDesc descriptor,
												 CsScratch *scratch);

extern void cs_tablet_batches_open(CsTabletBatches *reader, CsOpenTablet *open);

/* The rows of the tablet's next vector, or NULL.  Resets the scratch memory. */
extern CsBatch *cs_tablet_batches_next(CsTabletBatches *reader);

/* Give back the memory for decoding, until another tablet is opened. */
extern void cs_tablet_batches_release(CsTabletBatches *reader);

/* Skip the rest of the tablet. */
extern void cs_tablet_batches_close(CsTabletBatches *reader);

#endif
