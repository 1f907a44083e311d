/*
 * type.h
 *		How PostgreSQL's types map to the kinds that tablets know.
 */
#ifndef CS_TYPE_H
#define CS_TYPE_H

#include "encoding/vector.h"

/* How values of a type, or of a domain over it, are stored. */
extern CsType cs_type_of(Oid typid);

#endif
