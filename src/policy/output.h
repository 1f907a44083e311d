/*
 * output.h
 *		Insert a policy's rows, as INSERT would into a table without triggers.
 */
#ifndef CS_POLICY_OUTPUT_H
#define CS_POLICY_OUTPUT_H

#include "nodes/execnodes.h"

typedef struct CsInserter
{
	EState		   *estate;
	ResultRelInfo  *target;
	TupleTableSlot *row; /* a slot of the table */
} CsInserter;

extern CsInserter cs_inserter_begin(Relation rel, Snapshot snapshot);
extern void		  cs_inserter_end(CsInserter *inserter);

/* Fill in the generated columns of inserter->row, and check it against the constraints. */
extern void cs_inserter_complete(CsInserter *inserter);

/* Insert inserter->row.  A key that another transaction is inserting is an error, not a wait. */
extern void cs_inserter_insert(CsInserter *inserter);

#endif
