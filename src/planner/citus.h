/*
 * citus.h
 *		Tell which queries Citus will distribute.
 *
 * It turns such a query back into SQL for the shards, and reads it again as
 * planning leaves it.  So we may not rewrite it, before or during planning.
 */
#ifndef CS_CITUS_H
#define CS_CITUS_H

#include "nodes/parsenodes.h"

/* In this database. */
extern bool cs_citus_is_installed(void);

/* Does a query, at any level, read a table that Citus manages?  Shards do not count. */
extern bool cs_citus_distributes(Query *query);

#endif
