/*
 * guard.h
 *		Go on after an error in work on one table.
 */
#ifndef CS_GUARD_H
#define CS_GUARD_H

/*
 * Run work in a subtransaction that is always rolled back, which also frees what
 * it allocated.  It has an active snapshot.  Returns NULL, or its error in the
 * caller's memory context.
 */
extern ErrorData *cs_guard(void (*work)(void *argument), void *argument);

/* The same, but work that succeeds is kept, with its memory and the command's progress report. */
extern ErrorData *cs_guard_keeping(void (*work)(void *argument), void *argument);

/* As cs_guard(), for work whose error is of no interest.  A cancel is raised again. */
extern bool cs_guard_succeeds(void (*work)(void *argument), void *argument);

#endif
