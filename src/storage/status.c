/*
 * status.c
 *		The record of compactions, in the last bytes of the metapage.
 *
 * It has a checksum of its own, so that the many readers of the metapage
 * neither check nor copy it.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "storage/definition.h"
#include "storage/options.h"
#include "storage/status.h"
#include "utils/timestamp.h"

#define STATUS_OFFSET (BLCKSZ - sizeof(CsStatus))

static uint32
checksum_of(const CsStatus *status)
{
	return cs_checksum(&status->key_hash, sizeof(CsStatus) - offsetof(CsStatus, key_hash));
}

static uint32
hash_sort_key(Relation rel)
{
	const CsOptions *options = cs_options_of(rel);
	int16			 key[CS_MAX_SORT_COLUMNS] = {0};

	for (int i = 0; i < options->nsort_columns; i++)
		key[i] = options->sort_columns[i].attno * (options->sort_columns[i].descending ? -1 : 1);
	return cs_checksum(key, sizeof(key));
}

CsStatus
cs_status_read(CsTable *table)
{
	CsStatus status = {0};
	Buffer	 buffer;

	cs_table_refresh(table, 0);
	if (table->meta.magic == 0)
		return status;
	buffer = cs_page_read(table->rel, CS_META_BLOCK, CS_PAGE_META, BUFFER_LOCK_SHARE);
	memcpy(&status, BufferGetPage(buffer) + STATUS_OFFSET, sizeof(CsStatus));
	UnlockReleaseBuffer(buffer);
	return status.checksum == checksum_of(&status) ? status : (CsStatus){0};
}

static void
write_status(CsTable *table, CsStatus *status)
{
	CsChange change;
	Buffer	 buffer;
	char	*page;

	if (table->meta.magic == 0)
		return;
	status->checksum = checksum_of(status);
	buffer = cs_meta_lock(table);
	cs_change_begin(&change, table->rel);
	page = cs_change_page(&change, buffer, sizeof(CsPageHeader));
	((PageHeader) page)->pd_upper = STATUS_OFFSET;
	cs_change_wrote(&change, memcpy(page + STATUS_OFFSET, status, sizeof(CsStatus)),
					sizeof(CsStatus));
	cs_change_finish(&change);
}

static void
set_error(CsStatus *status, const char *message, bool is_policy_error)
{
	status->failed_at = message != NULL ? GetCurrentTimestamp() : 0;
	status->is_policy_error = message != NULL && is_policy_error;
	memset(status->error, 0, sizeof(status->error));
	if (message != NULL)
		memcpy(status->error, message,
			   pg_mbcliplen(message, (int) strlen(message), sizeof(status->error) - 1));
}

static bool
has_policies(Relation rel)
{
	for (CsTextKind kind = CS_TEXT_TTL; kind <= CS_TEXT_COLD_AFTER; kind++)
		if (cs_definition_of(rel, kind) != NULL)
			return true;
	return false;
}

void
cs_status_succeed(CsTable *table, bool is_finished, uint64 nwritten_rows)
{
	CsStatus status = cs_status_read(table);

	status.key_hash = hash_sort_key(table->rel);
	status.last_serial = table->meta.last_serial;
	status.nmark_pages = table->meta.lists[CS_LIST_MARKS].nitems;
	status.is_finished = is_finished;
	status.compacted_at = GetCurrentTimestamp();
	status.ncompactions++;
	status.nwritten_rows += nwritten_rows;
	if (!status.is_policy_error || !has_policies(table->rel))
		set_error(&status, NULL, false);
	write_status(table, &status);
}

void
cs_status_fail(CsTable *table, const char *message)
{
	CsStatus status = cs_status_read(table);

	status.is_finished = false;
	set_error(&status, message, false);
	write_status(table, &status);
}

void
cs_status_end_policies(CsTable *table, const char *message)
{
	CsStatus status = cs_status_read(table);

	if (message == NULL && !status.is_policy_error)
		return;
	set_error(&status, message, true);
	write_status(table, &status);
}

void
cs_status_rest_policies(CsTable *table, TimestampTz until)
{
	CsStatus status = cs_status_read(table);

	status.policies_rest_until = until;
	write_status(table, &status);
}

void
cs_status_set_watermark(CsTable *table, uint64 nonce, CsTextKind policy,
						const CsWatermark *watermark)
{
	CsStatus status = cs_status_read(table);

	*cs_status_watermark(&status, policy) = *watermark;
	if (table->meta.nonce == nonce)
		write_status(table, &status);
}

bool
cs_status_is_finished(CsTable *table, const CsStatus *status)
{
	return status->is_finished && status->last_serial == table->meta.last_serial &&
		   status->key_hash == hash_sort_key(table->rel);
}
