/*
 * planner.h
 *		Offer the batch engine's plans to PostgreSQL's planner.
 */
#ifndef CS_PLANNER_H
#define CS_PLANNER_H

/* Define the settings and install the hooks.  Reads no catalog. */
extern void cs_planner_init(void);

#endif
