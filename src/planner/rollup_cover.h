/*
 * rollup_cover.h
 *		What one rollup can tell of a table's rows.
 *
 * An expression's source is the same value, computed from the rollup's chunks.  Where
 * only the bucket of a time matters, the time's source is the start of its bucket.
 */
#ifndef CS_ROLLUP_COVER_H
#define CS_ROLLUP_COVER_H

#include "access/attmap.h"
#include "exec/rollup/rollup.h"

typedef struct CsCover
{
	const CsRollup *rollup;
	Index			relid;
	List		   *chunks; /* its keys and states, with the relation's Vars */

	/* What has been asked of it in place: the parts that have sources, and those. */
	List *parts;
	List *sources;

	/* What must be checked for each tablet, as in plan.h. */
	List *local_buckets;
	List *edges;
	List *edge_times;
} CsCover;

/* attnos leads from the rollup's columns to the relation's, or is NULL if they are the same. */
extern CsCover *cs_cover_create(const CsRollup *rollup, Index relid, const AttrMap *attnos);

/* NULL unless the expression is a key, a state, or determined by a key's bucket. */
extern Expr *cs_cover_source(CsCover *cover, Node *expr);

/* Are all of the relation's columns in an expression keys? */
extern bool cs_cover_has_columns(const CsCover *cover, Node *expr);

/* Can an expression be evaluated as it is, above the relation, if its columns have sources? */
extern bool cs_cover_above(CsCover *cover, Node *expr);

/* The same for the relation's own RestrictInfos, in which any key may have a source. */
extern bool cs_cover_restrictions(CsCover *cover, List *restrictions);

/* The source of one of the parts, or NULL. */
extern Expr *cs_cover_part(const CsCover *cover, Node *part);

#endif
