/*
 * status.c
 *		The record of compactions, in the last bytes of the metapage.
 *
 * It has a checksum of its own, so that the many readers of the metapage
 * neither check nor copy it.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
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

void
cs_status_succeed(CsTable *table, bool is_finished, uint64 nwritten_rows)
{
	CsStatus old = cs_status_read(table);

	write_status(table, &(CsStatus){.key_hash = hash_sort_key(table->rel),
									.last_serial = table->meta.last_serial,
									.nmark_pages = table->meta.lists[CS_LIST_MARKS].nitems,
									.is_finished = is_finished,
									.compacted_at = GetCurrentTimestamp(),
									.ncompactions = old.ncompactions + 1,
									.nwritten_rows = old.nwritten_rows + nwritten_rows});
}

void
cs_status_fail(CsTable *table, const char *message)
{
	CsStatus status = cs_status_read(table);

	status.is_finished = false;
	status.failed_at = GetCurrentTimestamp();
	memset(status.error, 0, sizeof(status.error));
	memcpy(status.error, message,
		   pg_mbcliplen(message, (int) strlen(message), sizeof(status.error) - 1));
	write_status(table, &status);
}

bool
cs_status_is_finished(CsTable *table, const CsStatus *status)
{
	return status->is_finished && status->last_serial == table->meta.last_serial &&
		   status->key_hash == hash_sort_key(table->rel);
}
