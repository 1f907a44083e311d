/*
 * attempt.h
 *		A compaction outside VACUUM, with the precautions that VACUUM takes.
 */
#ifndef CS_ATTEMPT_H
#define CS_ATTEMPT_H

#include "compaction/compact.h"

/*
 * The caller holds ShareUpdateExclusiveLock, in a transaction that does nothing
 * else.  In the background it is throttled as autovacuum is, and yields.
 * Returns NULL, or the error, which unless it is an interruption has been
 * recorded in the table's status.
 */
extern ErrorData *cs_attempt_compaction(Relation rel, const CsCompactOptions *options,
										bool in_background);

/* Was it a cancel or a wait for a lock, and so no fault of the table? */
extern bool cs_attempt_was_interrupted(const ErrorData *error);

/* Its message and detail. */
extern const char *cs_attempt_describe(const ErrorData *error);

/* Put a fault in the table's status, if its metapage allows.  Needs the same lock. */
extern void cs_attempt_record_failure(Relation rel, const ErrorData *error);

/* Report the error as a warning that arose in this context. */
extern void cs_attempt_warn(ErrorData *error, char *context);

/* As cs_guard(), but damage gives a warning, and any other error is raised again. */
extern void cs_attempt_inspection(void (*inspect)(void *argument), void *argument);

#endif
