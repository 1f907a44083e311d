/*
 * callbacks.h
 *		Each file of this folder fills in its own part of the access method.
 */
#ifndef CS_CALLBACKS_H
#define CS_CALLBACKS_H

#include "access/tableam.h"

extern void cs_am_add_scans(TableAmRoutine *routine);
extern void cs_am_add_probes(TableAmRoutine *routine);
extern void cs_am_add_fetches(TableAmRoutine *routine);
extern void cs_am_add_writes(TableAmRoutine *routine);
extern void cs_am_add_index_builds(TableAmRoutine *routine);
extern void cs_am_add_files(TableAmRoutine *routine);
extern void cs_am_add_rewrite(TableAmRoutine *routine);

#endif
