/*
 * clock.h
 *		Say so when nothing will carry out a table's policies while nobody writes to it.
 */
#ifndef CS_CLOCK_H
#define CS_CLOCK_H

#include "utils/relcache.h"

extern void cs_clock_advise(Relation rel);

#endif
