/*
 * harmless.h
 *		What may be computed for rows that the query would discard.
 */
#ifndef CS_HARMLESS_H
#define CS_HARMLESS_H

#include "nodes/nodes.h"

/* Could an expression, an aggregate or a join tree raise an error for some rows but not for others? */
extern bool cs_may_fail(Node *node);

#endif
