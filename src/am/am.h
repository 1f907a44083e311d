/*
 * am.h
 *		The table access method.
 */
#ifndef CS_AM_H
#define CS_AM_H

#include "utils/relcache.h"

extern bool cs_am_is_columnstore(Relation rel);

#endif
