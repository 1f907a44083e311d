/*
 * type.h
 *		How PostgreSQL's types map to the kinds that tablets know.
 */
#ifndef CS_TYPE_H
#define CS_TYPE_H

#include "tablet/writer.h"

/* How values of a type, or of a domain over it, are stored. */
extern CsType cs_type_of(Oid typid);

/* What a type can be shredded into, palloc'd.  NULL if nothing, as for InvalidOid. */
extern const CsNesting *cs_nesting_of(Oid typid);

#endif
