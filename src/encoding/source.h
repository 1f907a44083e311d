/*
 * source.h
 *		Where decoders get their bytes, and how they report damage.
 */
#ifndef CS_SOURCE_H
#define CS_SOURCE_H

/* The bytes of one tablet. */
typedef struct CsSource
{
	uint64		nbytes;
	const char *table_name; /* for error messages */
	uint64		tablet_id;

	/* Copy out a range, which lies within nbytes, or raise an error. */
	void (*read)(struct CsSource *source, uint64 offset, Size nbytes, void *destination);
} CsSource;

/* Raise ERRCODE_DATA_CORRUPTED.  detail is a full sentence. */
extern void cs_source_damaged(const CsSource *source, const char *detail)
	__attribute__((noreturn, cold));

/* Decoders may read this far past what a window gives them. */
#define CS_WINDOW_SLACK_NBYTES 64

/*
 * A buffer over one range of a source.  It reads just what is asked for until
 * requests come in order, and from then on more and more ahead.
 */
typedef struct CsWindow
{
	CsSource	 *source;
	uint64		  origin; /* of the range; other offsets count from here */
	uint64		  nbytes;
	uint64		  start; /* what the buffer holds */
	uint64		  end;
	Size		  ahead_nbytes;
	uint32		  njumps; /* reads that did not follow on from the last */
	char		 *buffer;
	Size		  capacity;
	MemoryContext context;
} CsWindow;

/* Grow a buffer, without keeping its contents, to hold nbytes and the slack. */
extern void cs_buffer_reserve(MemoryContext context, char **buffer, Size *capacity, Size nbytes);

/* The window is zeroed before its first use, and keeps its buffer after that. */
static inline void
cs_window_open(CsWindow *window, MemoryContext context, CsSource *source, uint64 origin,
			   uint64 nbytes)
{
	window->context = context;
	window->source = source;
	window->origin = origin;
	window->nbytes = nbytes;
	window->start = window->end = 0;
	window->ahead_nbytes = 0;
	window->njumps = 0;
}

extern const char *cs_window_fill(CsWindow *window, uint64 offset, Size nbytes);

/* Bytes that last until the next call.  A request outside the range is damage. */
static inline const char *
cs_window_get(CsWindow *window, uint64 offset, Size nbytes)
{
	if (likely(offset >= window->start && offset < window->end && nbytes <= window->end - offset))
		return window->buffer + (offset - window->start);
	return cs_window_fill(window, offset, nbytes);
}

/* Copy a range out, past the buffer if it is large. */
extern void cs_window_copy(CsWindow *window, uint64 offset, Size nbytes, char *destination);

#endif
