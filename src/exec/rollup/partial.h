/*
 * partial.h
 *		Split an aggregate into partial states, and an expression that merges them.
 *
 * A state is itself the result of an aggregate: avg(x) has the states sum(x) and
 * count(x).  Both halves are ordinary SQL, which any plan can run.
 */
#ifndef CS_PARTIAL_H
#define CS_PARTIAL_H

#include "nodes/primnodes.h"

/* An expression for the state of some rows, or NULL if there is none. */
typedef Expr *(*CsStateSupplier)(void *argument, Aggref *state);

/*
 * The aggregate's result, from the states that pass filter, which may be NULL.  Its own
 * FILTER goes into the states.  NULL if it cannot be split, or a state was not supplied.
 */
extern Expr *cs_partial_merge(const Aggref *aggref, Expr *filter, CsStateSupplier supplier,
							  void *argument);

/* The state count(arg), or count(*) for NULL. */
extern Aggref *cs_partial_count(Expr *arg, Expr *filter);

/* COALESCE(), for a bigint or a double. */
extern Expr *cs_partial_or(Expr *arg, Datum otherwise);

extern bool cs_partial_is_sum(const Aggref *state);

/* The aggregate whose transition states this one makes or merges, without its arguments; or NULL. */
extern Aggref *cs_partial_original(const Aggref *aggref);

/* Is the result the same however often each row is repeated? */
extern bool cs_partial_ignores_repeats(const Aggref *aggref);

/* A state's value for count rows whose argument is arg.  NULL if that cannot be worked out. */
extern Expr *cs_partial_repeat(const Aggref *state, Expr *arg, Expr *count);

/* What stands for a state in a plan.  It has the state's type and columns, but cannot be run. */
extern Expr *cs_partial_marker(const Aggref *state);

#endif
