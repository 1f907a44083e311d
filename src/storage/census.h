/*
 * census.h
 *		Count what a table holds.
 */
#ifndef CS_CENSUS_H
#define CS_CENSUS_H

#include "storage/table.h"
#include "utils/snapshot.h"

typedef struct CsCensus
{
	uint64 nrows; /* in tablets and the log, whoever can see them */
	uint64 ndead; /* of those, the ones that compaction has found dead */
	uint64 nlog_rows;
	uint64 nlongest_run_rows;
	uint64 nmarks_estimate;
	uint32 ntablets;
	uint32 nsorted_runs;
} CsCensus;

/* Refreshes the table, and reads its lists alone. */
extern CsCensus cs_census_take(CsTable *table);

/* What a snapshot makes of the rows that are not known to be dead. */
typedef struct CsHeadcount
{
	uint64 nvisible;
	uint64 nended; /* deleted or aborted */
} CsHeadcount;

/* Reads the marks and the log. */
extern CsHeadcount cs_census_count(Relation rel, Snapshot snapshot);

#endif
