/*
 * input.h
 *		Read any child plan as batches of its output.
 *
 * The reader must go on to the end: the child may compute rows in advance.
 */
#ifndef CS_INPUT_H
#define CS_INPUT_H

#include "exec/node/node.h"

typedef struct CsInput CsInput;

extern CsInput *cs_input_create(PlanState *child);

/* A batch with at least one active row, which lasts until the next call; or NULL. */
extern CsBatch *cs_input_next(CsInput *input);

extern void cs_input_rescan(CsInput *input);

/* Hand a sieve for a column down to the scans that produce it.  False if none takes it. */
extern bool cs_input_sift(CsInput *input, int column, const CsSieve *sieve);

/* The nodes of ours that give their batches straight to this input. */
extern List *cs_input_nodes(CsInput *input);

/* The share of the child's cost that is left after pruning. */
extern Cost cs_input_estimate(CsInput *input);

#endif
