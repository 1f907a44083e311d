/*
 * call.h
 *		Functions, operators and whatever else computes a row's value from its
 *		arguments.
 *
 * A kernel computes a strict function for a whole vector.  It never raises an
 * error: where one is possible, or the input has a form that it does not know,
 * it declines.  PostgreSQL's evaluator then takes the rows one by one, as it
 * does for an expression that has no kernel.
 */
#ifndef CS_CALL_H
#define CS_CALL_H

#include "exec/expr/expr.h"

#define CS_KERNEL_MAX_NARGS 4

typedef struct CsCall CsCall;

typedef enum CsRounding
{
	CS_ROUND_TO_ZERO,
	CS_ROUND_DOWN,
	CS_ROUND_UP,
	CS_ROUND_TO_NEAREST /* and halves away from zero */
} CsRounding;

/*
 * A kernel's input: some rows, none of whose arguments is null.  The kernel may
 * clear the rows whose result is null, and if its results are Datums or truths,
 * name others that it leaves to the evaluator.
 */
typedef struct CsArguments
{
	CsScratch	   *scratch;
	int				nrows;
	CsMask			rows;
	const CsVector *vectors[CS_KERNEL_MAX_NARGS];
	CsMask			leftovers;
} CsArguments;

typedef struct CsKernel
{
	Oid function;

	/* Fill in a result but for its nulls; or clear the false rows from *trues. */
	bool (*compute)(CsCall *call, CsArguments *args, CsVector *result);
	bool (*test)(CsCall *call, CsArguments *args, CsMask *trues);
	int option;

	/*
	 * For a function of one varying argument, whose vector comes first in args:
	 * number the classes of values that have the same result, so that one of each
	 * can stand for the rest.  False if that does not pay.
	 */
	bool (*coarsen)(CsCall *call, CsArguments *args, CsVector *result);
} CsKernel;

struct CsCall
{
	CsExpr			expr;
	CsCompiler	   *compiler;
	const CsKernel *kernel;
	int				nargs;
	CsExpr		  **args;
	Oid			   *argtypes;
	Oid				collation;
	bool			infallible; /* can no row raise an error? */
	CsCall		   *rounder;	/* the call that rounds this one's results, if any */

	/* What the kernel has made of its constant arguments. */
	void  *state;
	uint64 generation;

	Expr		*source;   /* until EXPLAIN has been told that it lacks a kernel */
	Expr		*fallback; /* with Vars in place of the arguments */
	ExprState	*fallback_state;
	ExprContext *fallback_econtext;
};

extern CsExpr *cs_call_compile(CsCompiler *compiler, Expr *expr);

/* Likewise, by a caller that may know that the call itself raises no error. */
extern CsExpr *cs_call_compile_trusted(CsCompiler *compiler, Expr *expr, bool infallible);

/* The function that an operator or call runs, and its arguments; or else InvalidOid. */
extern Oid cs_call_function(Node *expr, List **args);

/* Someone who may not run a function is left to the evaluator, which says so. */
extern bool cs_call_is_allowed(Oid function);

/* Is it LIKE, a regular expression's operator or a relative of theirs? */
extern bool cs_call_matches_patterns(Oid function);

/* Zeroed state of that size, made once.  *stale tells whether it must be filled in. */
extern void *cs_call_state(CsCall *call, Size nbytes, bool *stale);

/* False if an argument varies or is null. */
extern bool cs_call_constant(CsCall *call, int argno, Datum *value);

/* Two numeric arguments as decimals, or as decimals of one scale.  False if they do not fit. */
extern bool cs_arguments_decimals(CsArguments *args, CsVector *decimals);
extern bool cs_arguments_align(CsArguments *args, CsVector *decimals);

/* In kernel_integer.c.  Does a kernel round a numeric, and if so how and to what scale? */
extern bool cs_kernel_rounds(const CsKernel *kernel);
extern bool cs_rounding_of(CsCall *call, CsRounding *rounding, int *scale);

/* Set a result's lanes and bounds to the quotients of bounded lanes.  False if one would fail. */
extern bool cs_lanes_divide(CsArguments *args, const CsVector *dividends, const CsVector *divisors,
							CsRounding rounding, CsVector *result);

/* In kernel_quotient.c.  Add the second argument times a sign to the first, or for zero multiply. */
extern bool cs_wide_arithmetic(CsArguments *args, int sign, CsVector *result);

/* Decimals that round to some scale as wide ones do.  False if they do not fit. */
extern bool cs_wide_narrow(CsArguments *args, const CsVector *wide, int scale, CsVector *decimals);

/* In kernel_like.c.  The same call, or one that means the same and is faster. */
extern Expr *cs_like_simplify(Expr *expr);

/* Each family of kernels ends with an entry for InvalidOid. */
extern const CsKernel cs_integer_kernels[];
extern const CsKernel cs_quotient_kernels[];
extern const CsKernel cs_float_kernels[];
extern const CsKernel cs_time_kernels[];
extern const CsKernel cs_text_kernels[];
extern const CsKernel cs_like_kernels[];
extern const CsKernel cs_regex_kernels[];

/* The kernel for a comparison operator, or NULL.  Sets the call's state. */
extern const CsKernel *cs_compare_kernel(CsCall *call, Oid operator);

#endif
