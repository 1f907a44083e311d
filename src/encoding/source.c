/*
 * source.c
 *		Buffered reads from a tablet's bytes.
 *
 * A read has a fixed price besides that of its bytes, so a scan should make
 * few large ones and a lookup one small one.  A window finds out which it is
 * serving from the requests themselves.
 */
#include "postgres.h"

#include "encoding/source.h"
#include "miscadmin.h"

/* Skipping this much costs about as much as another read. */
#define MAX_GAP_NBYTES 1024
#define MIN_AHEAD_NBYTES 1024
#define MAX_AHEAD_NBYTES (16 * 1024)
#define MIN_BUFFER_NBYTES (256 - CS_WINDOW_SLACK_NBYTES)

/* How much to read between checks for interrupts. */
#define PIECE_NBYTES (1024 * 1024)

void
cs_source_damaged(const CsSource *source, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("tablet " UINT64_FORMAT " of columnstore table \"%s\" is damaged",
				   source->tablet_id, source->table_name),
			errdetail_internal("%s", detail));
}

void
cs_buffer_reserve(MemoryContext context, char **buffer, Size *capacity, Size nbytes)
{
	if (*buffer != NULL && nbytes <= *capacity)
		return;
	if (*buffer != NULL)
		pfree(*buffer);
	*buffer = NULL;
	*capacity = Max(nbytes + nbytes / 4, MIN_BUFFER_NBYTES);
	*buffer = MemoryContextAllocHuge(context, *capacity + CS_WINDOW_SLACK_NBYTES);
}

static void
check_range(const CsWindow *window, uint64 offset, Size nbytes)
{
	if (offset > window->nbytes || nbytes > window->nbytes - offset)
		cs_source_damaged(window->source, "An offset points outside its part.");
}

static void
read_range(CsWindow *window, uint64 offset, Size nbytes, char *destination)
{
	for (Size done = 0; done < nbytes; done += PIECE_NBYTES)
	{
		if (done > 0)
			CHECK_FOR_INTERRUPTS();
		window->source->read(window->source, window->origin + offset + done,
							 Min(nbytes - done, PIECE_NBYTES), destination + done);
	}
}

const char *
cs_window_fill(CsWindow *window, uint64 offset, Size nbytes)
{
	uint64 start = window->start;
	uint64 end = window->end;
	Size   nkept = 0;

	check_range(window, offset, nbytes);
	if (nbytes == 0)
	{
		static const char nothing[CS_WINDOW_SLACK_NBYTES];

		return nothing;
	}
	if (end > start && offset >= start && offset <= end + MAX_GAP_NBYTES)
		window->ahead_nbytes = Min(window->ahead_nbytes * 2 + MIN_AHEAD_NBYTES, MAX_AHEAD_NBYTES);
	else
	{
		window->ahead_nbytes = 0;
		window->njumps++;
	}
	nbytes = Min(nbytes + window->ahead_nbytes, window->nbytes - offset);

	/* The window is empty if the read fails. */
	window->start = window->end = 0;
	if (offset >= start && offset < end && nbytes <= window->capacity)
	{
		nkept = end - offset;
		memmove(window->buffer, window->buffer + (offset - start), nkept);
	}
	cs_buffer_reserve(window->context, &window->buffer, &window->capacity, nbytes);
	read_range(window, offset + nkept, nbytes - nkept, window->buffer + nkept);
	window->start = offset;
	window->end = offset + nbytes;
	return window->buffer;
}

void
cs_window_copy(CsWindow *window, uint64 offset, Size nbytes, char *destination)
{
	if (nbytes <= MAX_AHEAD_NBYTES)
		memcpy(destination, cs_window_get(window, offset, nbytes), nbytes);
	else
	{
		check_range(window, offset, nbytes);
		read_range(window, offset, nbytes, destination);
	}
}
