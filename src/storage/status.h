/*
 * status.h
 *		What became of a table's last compaction, and of its policies.
 */
#ifndef CS_STATUS_H
#define CS_STATUS_H

#include "storage/label.h"
#include "storage/table.h"

#define CS_STATUS_ERROR_NBYTES 192

/* The rows that a policy has dealt with: of these inserters, and before this time. */
typedef struct CsWatermark
{
	uint64 hash;	/* of the policy's options */
	uint64 xmin;	/* those before it, */
	uint64 own_xid; /* and the policy's own transaction */
	int64  time;
} CsWatermark;

typedef struct CsStatus
{
	uint32		checksum;
	uint32		key_hash;		 /* the sort key that it left, */
	uint64		last_serial;	 /* the last blob, */
	uint32		nmark_pages;	 /* and the marks */
	uint16		is_finished;	 /* it put nothing off */
	uint16		is_policy_error; /* which a compaction does not clear */
	TimestampTz compacted_at;	 /* 0 if never */
	TimestampTz failed_at;		 /* 0 unless the last attempt failed */
	uint64		ncompactions;
	uint64		nwritten_rows;		 /* by all of them */
	TimestampTz policies_rest_until; /* after a run that failed or was long */
	CsWatermark watermarks[2];		 /* of keep_latest and compact_query */
	char		error[CS_STATUS_ERROR_NBYTES];
} CsStatus;

StaticAssertDecl(sizeof(CsStatus) == 320, "the status is on disk");

/* All zero if there is none, or if it is damaged.  Refreshes the table. */
extern CsStatus cs_status_read(CsTable *table);

/* These need ShareUpdateExclusiveLock. */
extern void cs_status_succeed(CsTable *table, bool is_finished, uint64 nwritten_rows);
extern void cs_status_fail(CsTable *table, const char *message);

/* The message is that of the first policy that failed, or NULL. */
extern void cs_status_end_policies(CsTable *table, const char *message);

extern void cs_status_rest_policies(CsTable *table, TimestampTz until);

/* Does nothing if the table's storage is no longer the one with this nonce. */
extern void cs_status_set_watermark(CsTable *table, uint64 nonce, CsTextKind policy,
									const CsWatermark *watermark);

static inline CsWatermark *
cs_status_watermark(CsStatus *status, CsTextKind policy)
{
	return &status->watermarks[policy == CS_TEXT_COMPACT_QUERY];
}

/* Did the last compaction put nothing off, and are the tablets and the sort key as it left them? */
extern bool cs_status_is_finished(CsTable *table, const CsStatus *status);

#endif
