/*
 * part.c
 *		Gather encoded bytes for a sink, and list the parts that they form.
 */
#include "postgres.h"

#include "encoding/part.h"
#include "miscadmin.h"

#define BUFFER_NBYTES (2 * CS_OUTPUT_MAX_RESERVE_NBYTES)
#define SLACK_NBYTES 64

StaticAssertDecl(sizeof(CsPart) == 40, "CsPart is on disk");

void
cs_output_init(CsOutput *output, CsWriterSink sink, void *argument, MemoryContext sink_context)
{
	*output = (CsOutput){.sink = sink, .argument = argument, .sink_context = sink_context};
	output->buffer = palloc(BUFFER_NBYTES + SLACK_NBYTES);
	output->parts_capacity = CS_NROLES;
	output->parts = palloc(output->parts_capacity * sizeof(CsPart));
}

void
cs_output_flush(CsOutput *output)
{
	MemoryContext caller = MemoryContextSwitchTo(output->sink_context);

	CHECK_FOR_INTERRUPTS();
	if (output->nbuffered > 0)
		output->sink(output->argument, output->buffer, output->nbuffered);
	output->nbuffered = 0;
	MemoryContextSwitchTo(caller);
}

char *
cs_output_reserve(CsOutput *output, Size nbytes)
{
	Assert(nbytes <= CS_OUTPUT_MAX_RESERVE_NBYTES);
	if (output->nbuffered + nbytes > BUFFER_NBYTES)
		cs_output_flush(output);
	return output->buffer + output->nbuffered;
}

void
cs_output_write(CsOutput *output, const void *bytes, Size nbytes)
{
	for (Size done = 0; done < nbytes; done += CS_OUTPUT_MAX_RESERVE_NBYTES)
	{
		Size piece_nbytes = Min(nbytes - done, CS_OUTPUT_MAX_RESERVE_NBYTES);

		memcpy(cs_output_reserve(output, piece_nbytes), (const char *) bytes + done, piece_nbytes);
		cs_output_advance(output, piece_nbytes);
	}
}

CsPart *
cs_output_end_part(CsOutput *output, CsRole role, uint64 start)
{
	CsPart *part;

	if (output->nparts == output->parts_capacity)
	{
		output->parts_capacity *= 2;
		output->parts = repalloc(output->parts, output->parts_capacity * sizeof(CsPart));
	}
	part = &output->parts[output->nparts++];
	*part = (CsPart){
		.offset = start, .nbytes = output->offset - start, .chunk = output->chunk, .role = role};
	return part;
}

void
cs_output_part(CsOutput *output, CsRole role, const void *bytes, Size nbytes)
{
	cs_output_write(output, bytes, nbytes);
	cs_output_end_part(output, role, output->offset - nbytes);
}
