/*
 * board.h
 *		Where writers leave requests, and workers share out the databases.
 *
 * After cs_board_attach() nothing here raises an error.
 */
#ifndef CS_BOARD_H
#define CS_BOARD_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#define CS_BOARD_NREQUESTS 1024
#define CS_NEVER PG_INT64_MAX

/* The setting columnstore.autocompact_workers. */
extern int cs_max_nworkers;

/* False if shared memory has no room for it. */
extern bool cs_board_attach(void);

/* For sessions and the launcher.  Both start a worker if one is needed and can be had. */

/* Say that these tables have changed.  Takes no lock if that is known already. */
extern void cs_board_post(const List *relids);

/* Have a database surveyed, if it has not been since the server started, or again. */
extern void cs_board_introduce(Oid oid, bool again);

/* For workers. */

/* Count this process as a worker until it leaves or exits.  False if it is not needed. */
extern bool cs_board_join(void);

/*
 * Claim the database that has been due the longest.  If none is due, returns
 * InvalidOid, and in *due_at when one will be, or CS_NEVER.
 */
extern Oid cs_board_claim(TimestampTz *due_at);

typedef struct CsRequests
{
	bool needs_survey; /* any table may have work */
	bool is_crowded;   /* another database has long been waiting for a worker */
	int	 nrelids;
	Oid	 relids[CS_BOARD_NREQUESTS];
} CsRequests;

/* Take the requests for the claimed database, and start a worker for others that are due. */
extern void cs_board_take(CsRequests *requests);

/*
 * Give up the database, and have it surveyed at that time.  Returns false if
 * work is left for which no other worker could be started.
 */
extern bool cs_board_leave(TimestampTz survey_at);

#endif
