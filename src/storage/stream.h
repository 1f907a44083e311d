/*
 * stream.h
 *		Read streams, which came with PostgreSQL 17, and as much of them as we use for older releases.
 */
#ifndef CS_STREAM_H
#define CS_STREAM_H

#include "storage/bufmgr.h"

#if PG_VERSION_NUM >= 170000
#include "storage/read_stream.h"
#else

#define READ_STREAM_FULL 0
#define STREAM_NBLOCKS 32

typedef struct ReadStream ReadStream;
typedef BlockNumber (*ReadStreamBlockNumberCB)(ReadStream *stream, void *argument, void *unused);

/* The kernel is told of several blocks before the first of them is read. */
struct ReadStream
{
	Relation				rel;
	ReadStreamBlockNumberCB callback;
	void				   *argument;
	int						next;
	int						count;
	BlockNumber				blocks[STREAM_NBLOCKS];
};

static inline ReadStream *
read_stream_begin_relation(int flags, BufferAccessStrategy strategy, Relation rel, ForkNumber fork,
						   ReadStreamBlockNumberCB callback, void *argument, Size unused)
{
	ReadStream *stream = palloc(sizeof(ReadStream));

	*stream = (ReadStream){rel, callback, argument};
	return stream;
}

static inline Buffer
read_stream_next_buffer(ReadStream *stream, void **unused)
{
	if (stream->next == stream->count)
	{
		BlockNumber block;

		stream->next = stream->count = 0;
		while (stream->count < STREAM_NBLOCKS &&
			   (block = stream->callback(stream, stream->argument, NULL)) != InvalidBlockNumber)
		{
			if (effective_io_concurrency > 0)
				PrefetchBuffer(stream->rel, MAIN_FORKNUM, block);
			stream->blocks[stream->count++] = block;
		}
	}
	return stream->count > 0 ? ReadBuffer(stream->rel, stream->blocks[stream->next++]) :
							   InvalidBuffer;
}

#define read_stream_end(stream) pfree(stream)

#endif
#endif
