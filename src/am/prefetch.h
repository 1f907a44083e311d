/*
 * prefetch.h
 *		Keep bitmap scans from prefetching the blocks that TIDs name.
 */
#ifndef CS_PREFETCH_H
#define CS_PREFETCH_H

#include "access/tableam.h"
#include "executor/execdesc.h"

/* A bitmap scan was begun, while the executor started a query. */
extern void cs_prefetch_note_scan(void);

/* The executor has started a query. */
extern void cs_prefetch_note_query(QueryDesc *query);

/* Turn prefetching off in the plan node that runs a scan. */
extern void cs_prefetch_disable(TableScanDesc scan);

#endif
