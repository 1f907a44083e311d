/*
 * wake.h
 *		Hand the tables that a transaction changed to a background worker.
 */
#ifndef CS_WAKE_H
#define CS_WAKE_H

/* The setting columnstore.autocompact. */
extern bool cs_autocompact;

extern void cs_wake_init(void);

#endif
