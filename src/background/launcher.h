/*
 * launcher.h
 *		The clock for policies, when the library is preloaded.
 */
#ifndef CS_LAUNCHER_H
#define CS_LAUNCHER_H

/* Registers the launcher if the library is being preloaded. */
extern void cs_launcher_init(void);

extern bool cs_launcher_exists(void);

#endif
