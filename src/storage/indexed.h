/*
 * indexed.h
 *		The option "inverted": the columns and jsonb paths that tablets index.
 */
#ifndef CS_INDEXED_H
#define CS_INDEXED_H

#include "nodes/parsenodes.h"
#include "tablet/writer.h"
#include "utils/relcache.h"

/* The CsDefinitionCheck of the option. */
extern void cs_indexed_check(Relation rel, const Query *query);

/* Those of one column, in the current memory context.  Returns their number. */
extern int cs_indexed_paths(Relation rel, AttrNumber attno, const CsIndexPath **paths);

#endif
