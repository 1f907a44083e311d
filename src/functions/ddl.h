/*
 * ddl.h
 *		Refuse DDL that would break a stored definition.
 */
#ifndef CS_DDL_H
#define CS_DDL_H

/* Install the hook, and the checks of the options that are definitions. */
extern void cs_ddl_init(void);

#endif
