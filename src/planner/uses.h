/*
 * uses.h
 *		What a query needs of a table's documents.
 */
#ifndef CS_USES_H
#define CS_USES_H

#include "nodes/pathnodes.h"

/*
 * The readings and questions that are all that the query does with some jsonb columns
 * of a relation, of those in used.  A column that none of them has is needed whole.
 */
extern List *cs_document_uses(PlannerInfo *root, RelOptInfo *rel, Bitmapset *used);

#endif
