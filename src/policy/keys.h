/*
 * keys.h
 *		The keys of new rows, for finding the few old ones that these compete with.
 */
#ifndef CS_POLICY_KEYS_H
#define CS_POLICY_KEYS_H

#include "policy/rows.h"

typedef struct CsNewKeys CsNewKeys;

/* The descriptor is that of the key's columns.  Lives in the current memory context. */
extern CsNewKeys *cs_new_keys_create(TupleDesc key);
extern void		  cs_new_keys_add(CsNewKeys *keys, const Datum *values, const bool *isnull);

/* True for every key that equals one that was added, and for few others. */
extern bool cs_new_keys_may_have(CsNewKeys *keys, const Datum *values, const bool *isnull);

/* What all those keys pass in one of their columns, or NULL.  Add no more after this. */
extern CsPredicate *cs_new_keys_predicate(CsNewKeys *keys, int column);

#endif
