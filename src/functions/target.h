/*
 * target.h
 *		The tables that the SQL functions are given, and the caller's rights on them.
 */
#ifndef CS_TARGET_H
#define CS_TARGET_H

#include "access/attnum.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

/*
 * NULL if the table is gone or is not a columnstore table, and if its rows are out
 * of reach: in another session's temporary table, or an unlogged one on a standby.
 */
extern Relation cs_target_open(Oid relid, LOCKMODE mode);

/* Open any table of the caller's own for a command that changes its options, and lock out others. */
extern Relation cs_target_open_owned(Oid relid, const char *command);

/* It must be a columnstore table or a partitioned one. */
extern void cs_target_check_kind(Oid relid);

/* The OIDs of a columnstore table, or of the columnstore partitions of a table.  Takes no lock. */
extern List *cs_target_expand(Oid relid);

/* Visit each of those that cs_target_open() gives, under AccessShareLock. */
extern void cs_target_visit(Oid relid, void (*visit)(Relation rel, void *argument), void *argument);

/* As for VACUUM: the owner of the table or of the database, or a holder of MAINTAIN. */
extern bool cs_target_may_maintain(Oid relid);
extern void cs_target_check_maintain(Oid relid);

/* The same for a partition of a table that passed, with a warning that it is skipped if not. */
extern bool cs_target_admit_partition(Oid relid);

/* May the caller read all rows, in one column or for InvalidAttrNumber in all? */
extern bool cs_target_may_read(Oid relid, AttrNumber attno);

/* May the caller see why a policy failed?  Its error may quote any row's values. */
extern bool cs_target_may_see_failures(Oid relid);

/* If not, what to raise in its place.  An interruption stays as it is. */
extern ErrorData *cs_target_hide_failure(Relation rel, ErrorData *error);

/* Anyone who may read the table, or all statistics. */
extern void cs_target_check_inspect(Oid relid);

#endif
