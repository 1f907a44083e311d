/*
 * nested.h
 *		Expressions that read the chunks of a lazy vector.
 */
#ifndef CS_EXEC_NESTED_H
#define CS_EXEC_NESTED_H

#include "exec/expr/lazy.h"
#include "exec/expr/reading.h"

/* NULL unless the expression is a reading or a question. */
extern CsExpr *cs_nested_compile(CsCompiler *compiler, Expr *expr);

/* A dictionary that spells a range of integers, or the two booleans.  Starts as zeros. */
typedef struct CsSpelling
{
	CsDict	   dict;
	CsScratch *scratch;
	int64	   first;
	bool	   is_boolean;

	/* The jsonb values whose texts are the entries of that dictionary, or of a chunk's. */
	CsDict	json;
	CsDict *texts;
	uint64	texts_serial;
} CsSpelling;

/*
 * In nested_values.c.  These take a lazy vector, perhaps loose, and rows in which
 * it is not known to be null.  This one gives what ->> would.
 */
extern const CsVector *cs_nested_text(CsSpelling *spelling, CsBatch *batch, const CsVector *vector,
									  const CsMask *rows);

/* The same values as jsonb with a true dictionary, if they are alike and it pays; or else NULL. */
extern const CsVector *cs_nested_entries(CsSpelling *spelling, CsBatch *batch,
										 const CsVector *vector, const CsMask *rows);

/* A cast or a length.  The rows that it leaves in *rows are for the evaluator, and may fail there. */
extern const CsVector *cs_nested_scalar(CsEnding ending, Oid type, CsBatch *batch,
										const CsVector *vector, CsMask *rows);

/* Keep the rows whose value has one of some tags. */
extern void cs_nested_keep(const CsVector *vector, int tags, CsMask *rows);

#endif
