/*
 * memo.h
 *		Evaluate a function once for each distinct value.
 */
#ifndef CS_MEMO_H
#define CS_MEMO_H

#include "exec/expr/call.h"

/*
 * Returns the call, or a node that remembers its results where that may pay.
 * A slow call is one that always goes row by row.
 */
extern CsExpr *cs_memo_wrap(CsCall *call, Expr *expr, bool slow);

/* A memo over an expression that branches, or uses its one column often.  NULL for others. */
extern CsExpr *cs_memo_compile(CsCompiler *compiler, Expr *expr);

#endif
