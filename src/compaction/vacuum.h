/*
 * vacuum.h
 *		VACUUM for columnstore tables.
 */
#ifndef CS_VACUUM_H
#define CS_VACUUM_H

#include "commands/vacuum.h"

/* The access method's relation_vacuum. */
extern void cs_vacuum(Relation rel, VacuumParams *params, BufferAccessStrategy strategy);

#endif
