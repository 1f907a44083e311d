/*
 * prefetch.h
 *		Keep bitmap scans from prefetching blocks of row ids.
 */
#ifndef CS_PREFETCH_H
#define CS_PREFETCH_H

#include "am/scan.h"

#if PG_VERSION_NUM < 180000
extern void cs_prefetch_init(void);

/* Call when a bitmap scan begins, and before it reads a block. */
extern void cs_prefetch_note_scan(void);
extern void cs_prefetch_disable(CsTableScan *scan);
#else
#define cs_prefetch_init() ((void) 0)
#define cs_prefetch_note_scan() ((void) 0)
#endif

#endif
