/*
 * check.h
 *		Which tables may have which policies.
 */
#ifndef CS_POLICY_CHECK_H
#define CS_POLICY_CHECK_H

#include "storage/definition.h"

/* Set the CsDefinitionChecks of the policies' options. */
extern void cs_check_init(void);

/* Is the policy set, and a time column too if it needs one? */
extern bool cs_policy_is_in_force(Relation rel, CsTextKind policy);

/*
 * Raise an error if a policy that is in force has an option that cannot be used,
 * would bypass a trigger or a foreign key, or could not be published.
 */
extern void cs_check_policy(Relation rel, CsTextKind policy);

/* Only the latter, for every policy of a table and of its partitions.  Locks them. */
extern void cs_check_triggers(Oid relid);

/* Raise an error if the table has an option of its own, but not the one that it needs. */
extern void cs_check_needs(Relation rel, CsTextKind option);

#endif
