/*
 * statistics.h
 *		Statistics for a columnstore table that has not been analyzed.
 */
#ifndef CS_STATISTICS_H
#define CS_STATISTICS_H

#include "utils/selfuncs.h"

/* As get_relation_stats_hook. */
extern bool cs_statistics_from_footers(RangeTblEntry *rte, AttrNumber attno,
									   VariableStatData *variable);

/* Is it a columnstore table whose tablets hold ranges of an integer column that hardly overlap? */
extern bool cs_statistics_is_clustered(Oid relid, AttrNumber attno);

#endif
