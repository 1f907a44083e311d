/*
 * owner.h
 *		Run stored SQL as a table's owner, the same way in every session.
 */
#ifndef CS_OWNER_H
#define CS_OWNER_H

/* What to go back to. */
typedef struct CsCaller
{
	Oid user;
	int restrictions;
	int guc_level;
} CsCaller;

/*
 * Become the role, in a restricted operation, with search_path = pg_catalog, time
 * zone UTC, and fixed settings for reading and writing values.  Takes some
 * microseconds, and works in parallel mode.  After an error the abort restores all.
 */
extern CsCaller cs_owner_enter(Oid owner);
extern void		cs_owner_leave(CsCaller caller);

/* Change one more setting until then. */
extern void cs_owner_set(const char *name, const char *value);

#endif
