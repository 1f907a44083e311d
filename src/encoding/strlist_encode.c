/*
 * strlist_encode.c
 *		Choose how to compress a list of strings, and write it.
 *
 * Both compressors are tried on a sample.  FSST is preferred, because it gives
 * one string back without touching the others.  A cold tablet gets zstd, in
 * larger frames, wherever that saves anything.
 */
#include "postgres.h"

#include "encoding/strlist.h"
#include "encoding/zstd_frame.h"

#define SAMPLE_NBYTES (32 * 1024)
#define MIN_SAMPLE_NBYTES (8 * 1024) /* training on more would be most of a small load's time */
#define SAMPLE_PIECE_NBYTES 256
#define SAMPLE_MAX_NPIECES 4096

/* Less than this would not pay for a table of symbols. */
#define MIN_COMPRESSED_NBYTES (8 * 1024)

/* Nor would less than this, or a smaller saving, for the list of frames. */
#define MIN_COLD_NBYTES 512
#define MAX_COLD_SHARE 0.95

/* FSST takes longer strings piece by piece, so that its output has a bound. */
#define FSST_PIECE_NBYTES (CS_OUTPUT_MAX_RESERVE_NBYTES / 2)

/* From this average length on, a frame holds few enough strings to compete with FSST. */
#define LONG_STRING_NBYTES 128

/* FSST would decode a longer string without a check for interrupts, from a second copy in memory. */
#define FSST_MAX_STRING_NBYTES (1024 * 1024)

#define NSAMPLED_FRAMES 4

/* A place in the concatenation of the strings. */
typedef struct Position
{
	const CsSlice *string;
	const CsSlice *end;
	Size		   offset;
} Position;

static void
skip_bytes(Position *position, uint64 nbytes)
{
	position->offset += nbytes;
	while (position->string < position->end && position->offset >= position->string->nbytes)
		position->offset -= position->string++->nbytes;
}

/* Copy out the next frame's worth of bytes. */
static Size
take_frame(Position *position, char *frame, Size max_nbytes)
{
	Size nbytes = 0;

	while (position->string < position->end && nbytes < max_nbytes)
	{
		Size piece_nbytes = Min(position->string->nbytes - position->offset, max_nbytes - nbytes);

		memcpy(frame + nbytes, position->string->data + position->offset, piece_nbytes);
		nbytes += piece_nbytes;
		skip_bytes(position, piece_nbytes);
	}
	return nbytes;
}

/* The share of the bytes that zstd would leave. */
static double
try_zstd(Position position, uint64 nbytes)
{
	char *frame = palloc(CS_FRAME_NBYTES + cs_zstd_bound(CS_FRAME_NBYTES));
	Size  raw_nbytes = 0;
	Size  stored_nbytes = 0;

	while (position.string < position.end)
	{
		Size frame_nbytes = take_frame(&position, frame, CS_FRAME_NBYTES);

		raw_nbytes += frame_nbytes;
		stored_nbytes += cs_zstd_compress(frame, frame_nbytes, false, frame + CS_FRAME_NBYTES);
		skip_bytes(&position, nbytes / NSAMPLED_FRAMES);
	}
	pfree(frame);
	return (double) stored_nbytes / Max(raw_nbytes, 1);
}

/* Train on pieces from evenly spaced bytes, and find the share of the bytes that would be left. */
static double
try_fsst(Position position, uint64 nbytes, CsFsstEncoder **encoder)
{
	CsSlice *sample = palloc(SAMPLE_MAX_NPIECES * sizeof(CsSlice));
	uint64	 thinning = Max(nbytes / SAMPLE_NBYTES, Min(nbytes / MIN_SAMPLE_NBYTES + 1, 10));
	uint64	 average_nbytes = Min(nbytes / (position.end - position.string), SAMPLE_PIECE_NBYTES);
	uint64	 stride = Max(thinning * average_nbytes, nbytes / SAMPLE_MAX_NPIECES + 1);
	char	 out[2 * SAMPLE_PIECE_NBYTES];
	Size	 raw_nbytes = 0;
	Size	 stored_nbytes = 0;
	int		 npieces = 0;

	for (skip_bytes(&position, 0); position.string < position.end && npieces < SAMPLE_MAX_NPIECES;)
	{
		Size	start = position.offset - position.offset % SAMPLE_PIECE_NBYTES;
		CsSlice piece = {position.string->data + start,
						 Min(position.string->nbytes - start, SAMPLE_PIECE_NBYTES)};

		sample[npieces++] = piece;
		skip_bytes(&position, Max(stride, piece.nbytes * thinning / 2));
	}
	*encoder = cs_fsst_train(sample, npieces);
	for (int i = 0; i < npieces; i += 4)
	{
		int64 end;

		cs_fsst_compress(*encoder, &sample[i], 1, out, &end);
		raw_nbytes += sample[i].nbytes;
		stored_nbytes += end;
	}
	pfree(sample);
	return (double) stored_nbytes / Max(raw_nbytes, 1) + (double) sizeof(CsSymbols) / nbytes;
}

static CsEncoding
choose_encoding(Position all, uint64 nbytes, CsEncodingChoice choice, CsFsstEncoder **encoder)
{
	bool	   is_long = nbytes / (all.end - all.string) >= LONG_STRING_NBYTES;
	CsEncoding best = CS_ENCODING_PLAIN;
	double	   share = 1;

	if (nbytes == 0 || (choice.forced & CS_ENCODING_PLAIN))
		return CS_ENCODING_PLAIN;
	if (choice.forced & CS_ENCODING_ZSTD)
		return CS_ENCODING_ZSTD;
	if (choice.is_cold &&
		!((choice.banned & CS_ENCODING_ZSTD) || (choice.forced & CS_ENCODING_FSST)) &&
		nbytes >= MIN_COLD_NBYTES && try_zstd(all, nbytes) < MAX_COLD_SHARE)
		return CS_ENCODING_ZSTD;
	if (nbytes < MIN_COMPRESSED_NBYTES && !(choice.forced & CS_ENCODING_FSST))
		return CS_ENCODING_PLAIN;
	if (!(choice.banned & ~choice.forced & CS_ENCODING_FSST))
	{
		double fsst_share = try_fsst(all, nbytes, encoder);

		if (choice.forced & CS_ENCODING_FSST)
			return CS_ENCODING_FSST;
		if (fsst_share < 0.85)
		{
			best = CS_ENCODING_FSST;
			share = fsst_share;
		}
	}
	if (!(choice.banned & CS_ENCODING_ZSTD) && (is_long || best == CS_ENCODING_PLAIN) &&
		try_zstd(all, nbytes) < share * (best == CS_ENCODING_PLAIN ? 0.75 : 0.6))
		best = CS_ENCODING_ZSTD;
	return best;
}

static void
write_zstd(Position position, uint64 nbytes, bool is_cold, CsOutput *output)
{
	Size	frame_nbytes = is_cold ? CS_COLD_FRAME_NBYTES : CS_FRAME_NBYTES;
	uint32	nframes = (nbytes + frame_nbytes - 1) / frame_nbytes;
	int64  *starts = palloc((nframes + 1) * sizeof(int64));
	char   *frame = palloc(frame_nbytes + cs_zstd_bound(frame_nbytes));
	char   *stored = frame + frame_nbytes;
	uint64	start = output->offset;
	CsPart *part;

	starts[0] = 0;
	for (uint32 i = 0; i < nframes; i++)
	{
		cs_output_write(
			output, stored,
			cs_zstd_compress(frame, take_frame(&position, frame, frame_nbytes), is_cold, stored));
		starts[i + 1] = output->offset - start;
	}
	pfree(frame);
	part = cs_output_end_part(output, CS_ROLE_BYTES, start);
	part->base = nbytes;
	part->step = frame_nbytes;
	cs_ints_encode(starts, nframes + 1, (CsEncodingChoice){0}, CS_ROLE_FRAMES, output);
}

static void
write_batch(const CsFsstEncoder *encoder, const CsSlice *strings, int count, CsOutput *output,
			int64 *ends)
{
	cs_fsst_compress(encoder, strings, count, cs_output_reserve(output, 2 * FSST_PIECE_NBYTES),
					 ends);
	cs_output_advance(output, ends[count - 1]);
}

/* Replaces the offsets by those of the compressed strings. */
static void
write_fsst(const CsFsstEncoder *encoder, const CsSlice *strings, uint32 count, CsOutput *output,
		   int64 *offsets)
{
	uint64 start = output->offset;

	for (uint32 first = 0, end; first < count; first = end)
	{
		Size nbytes = strings[first].nbytes;

		for (end = first + 1; end < Min(count, first + CS_FSST_MAX_BATCH) &&
							  nbytes + strings[end].nbytes <= FSST_PIECE_NBYTES;)
			nbytes += strings[end++].nbytes;
		if (nbytes <= FSST_PIECE_NBYTES)
			write_batch(encoder, strings + first, end - first, output, offsets + first + 1);
		else
			for (Size done = 0; done < nbytes; done += FSST_PIECE_NBYTES)
				write_batch(
					encoder,
					&(CsSlice){strings[first].data + done, Min(nbytes - done, FSST_PIECE_NBYTES)},
					1, output, offsets + end);
		for (uint32 i = first + 1; i <= end; i++)
			offsets[i] += output->offset - start - offsets[end];
	}
	cs_output_end_part(output, CS_ROLE_BYTES, start);
	cs_output_part(output, CS_ROLE_SYMBOLS, cs_fsst_symbols(encoder), sizeof(CsSymbols));
}

static void
write_plain(const CsSlice *strings, uint32 count, CsOutput *output)
{
	uint64 start = output->offset;

	for (uint32 i = 0; i < count; i++)
		cs_output_write(output, strings[i].data, strings[i].nbytes);
	cs_output_end_part(output, CS_ROLE_BYTES, start);
}

CsEncoding
cs_strlist_encode(const CsSlice *strings, uint32 count, CsEncodingChoice choice, CsOutput *output)
{
	int64		  *offsets = palloc((count + 1) * sizeof(int64));
	Position	   all = {strings, strings + count, 0};
	CsFsstEncoder *encoder = NULL;
	CsEncoding	   encoding;

	offsets[0] = 0;
	for (uint32 i = 0; i < count; i++)
	{
		offsets[i + 1] = offsets[i] + strings[i].nbytes;
		if (strings[i].nbytes > FSST_MAX_STRING_NBYTES)
			choice.banned |= CS_ENCODING_FSST;
	}
	encoding = choose_encoding(all, offsets[count], choice, &encoder);
	if (encoding == CS_ENCODING_ZSTD)
		write_zstd(all, offsets[count], choice.is_cold, output);
	else if (encoding == CS_ENCODING_FSST)
		write_fsst(encoder, strings, count, output, offsets);
	else
		write_plain(strings, count, output);
	cs_ints_encode(offsets, count + 1, choice, CS_ROLE_OFFSETS, output);
	return encoding;
}
