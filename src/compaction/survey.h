/*
 * survey.h
 *		Find a database's columnstore tables.
 */
#ifndef CS_SURVEY_H
#define CS_SURVEY_H

#include "nodes/pg_list.h"

/* Their OIDs.  Takes no lock on them. */
extern List *cs_survey_tables(void);

#endif
