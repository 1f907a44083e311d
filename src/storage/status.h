/*
 * status.h
 *		What became of a table's last compaction.
 */
#ifndef CS_STATUS_H
#define CS_STATUS_H

#include "storage/table.h"

#define CS_STATUS_ERROR_NBYTES 200

typedef struct CsStatus
{
	uint32		checksum;
	uint32		key_hash;	  /* the sort key that it left, */
	uint64		last_serial;  /* the last blob, */
	uint32		nmark_pages;  /* and the marks */
	uint32		is_finished;  /* it put nothing off */
	TimestampTz compacted_at; /* 0 if never */
	TimestampTz failed_at;	  /* 0 unless the last attempt failed */
	uint64		ncompactions;
	uint64		nwritten_rows; /* by all of them */
	char		error[CS_STATUS_ERROR_NBYTES];
} CsStatus;

StaticAssertDecl(sizeof(CsStatus) == 256, "the status is on disk");

/* All zero if there is none, or if it is damaged.  Refreshes the table. */
extern CsStatus cs_status_read(CsTable *table);

/* These need ShareUpdateExclusiveLock. */
extern void cs_status_succeed(CsTable *table, bool is_finished, uint64 nwritten_rows);
extern void cs_status_fail(CsTable *table, const char *message);

/* Did the last compaction put nothing off, and are the tablets and the sort key as it left them? */
extern bool cs_status_is_finished(CsTable *table, const CsStatus *status);

#endif
