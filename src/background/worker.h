/*
 * worker.h
 *		What the workers and the launcher have in common.
 */
#ifndef CS_WORKER_H
#define CS_WORKER_H

#include "postmaster/bgworker.h"

/* The postmaster starts it again after an error or a crash, but not after exit status 0. */
extern BackgroundWorker cs_worker_describe(const char *name, const char *function);

extern void cs_worker_take_signals(void);

/* May end early.  Takes interrupts, and reads the settings again if they have changed. */
extern void cs_worker_nap(long milliseconds);

#endif
