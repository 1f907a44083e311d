/*
 * am.h
 *		The table access method, as the layers above see it.
 */
#ifndef CS_AM_H
#define CS_AM_H

#include "access/tableam.h"

typedef void (*CsVacuumFunction)(Relation rel, struct VacuumParams *params,
								 BufferAccessStrategy strategy);

/* Install the callbacks and hooks.  VACUUM belongs to a higher layer. */
extern void cs_am_init(CsVacuumFunction vacuum);

extern bool cs_am_is_columnstore(Relation rel);

#endif
