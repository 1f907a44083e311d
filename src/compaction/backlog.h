/*
 * backlog.h
 *		How much a table has for compaction to do.
 */
#ifndef CS_BACKLOG_H
#define CS_BACKLOG_H

#include "storage/status.h"

typedef struct CsBacklog
{
	bool   has_work; /* if not, compaction would change nothing */
	double size;	 /* 1 where it starts to cost readers more than a compaction would */
} CsBacklog;

/* Reads the metapage and the lists, and with cold_after some footers. */
extern CsBacklog cs_backlog_of(CsTable *table, const CsStatus *status);

#endif
