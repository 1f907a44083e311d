/*
 * condition.h
 *		What a tablet can decide about a qualifier without decoding.
 *
 * A condition is a tree of AND and OR over predicates on single columns, and
 * patterns of nested ones.  It holds for every row that passes its qualifier, and perhaps for others.
 */
#ifndef CS_CONDITION_H
#define CS_CONDITION_H

#include "exec/expr/check.h"
#include "exec/expr/expr.h"
#include "storage/view.h"

typedef struct CsCondition CsCondition;

/* NULL if nothing can be made of the qualifier. */
extern CsCondition *cs_condition_compile(CsCompiler *compiler, Expr *qual);

/*
 * The rows that sort no later than a limit, which is set separately.  NULL
 * unless the key is a column that its tablets order as the operator does.
 */
extern CsCondition *cs_condition_of_order(CsCompiler *compiler, Expr *key, Oid operator,
										  Oid collation, bool nulls_first);
extern void			cs_condition_set_limit(CsCondition *condition, Datum value, bool isnull);

/*
 * The rows in which a column or a term is one of some integers; or if those are NULL
 * within two bounds; or else all.  NULL if the key is nothing of the kind.
 */
extern CsCondition *cs_condition_of_keys(CsCompiler *compiler, Expr *key);
extern void			cs_condition_set_keys(CsCondition *condition, const int64 *keys, int nkeys,
										  const int64 *bounds);

/* The column that a condition compares with values, or else InvalidAttrNumber. */
extern AttrNumber cs_condition_column(const CsCondition *condition);

extern bool cs_condition_is_equality(const CsCondition *condition);

/* What such a condition demands until the next rescan, or NULL if no row can meet it. */
extern const CsKeyFilter *cs_condition_key_filter(CsCondition *condition);

/* Judge the tablet, or its current vector.  CS_MATCH_ALL speaks for the qualifier. */
extern CsMatch cs_condition_match(CsCondition *condition, CsPlace *place, CsEvidence evidence);

/* Clear failing rows of the current vector.  True if the rest pass the qualifier. */
extern bool cs_condition_filter(CsCondition *condition, CsPlace *place, CsMask *rows);

/* Find the rows of the tablet that may pass a condition, as cs_search_parts() does. */
extern CsFinding cs_condition_search(CsSearch *search, int depth, CsPlace *place,
									 const void *argument);

#endif
