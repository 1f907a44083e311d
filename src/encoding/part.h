/*
 * part.h
 *		The pieces that a tablet is made of, and the stream that they go to.
 */
#ifndef CS_PART_H
#define CS_PART_H

/* Bits of a set of encodings.  These numbers are on disk. */
typedef enum CsEncoding
{
	/* of integers */
	CS_ENCODING_CONSTANT = 1 << 0,
	CS_ENCODING_SEQUENCE = 1 << 1,
	CS_ENCODING_PACKED = 1 << 2,
	CS_ENCODING_RUNS = 1 << 3,
	CS_ENCODING_SPARSE = 1 << 4,
	CS_ENCODING_DELTA = 1 << 5,
	CS_ENCODING_SQUEEZED = 1 << 6,
	/* from values to integers */
	CS_ENCODING_DECIMAL = 1 << 8,
	CS_ENCODING_ALP = 1 << 9,
	CS_ENCODING_DICTIONARY = 1 << 10,
	/* of strings */
	CS_ENCODING_PLAIN = 1 << 11,
	CS_ENCODING_FSST = 1 << 12,
	CS_ENCODING_ZSTD = 1 << 13,
	/* of nested values */
	CS_ENCODING_SHREDDED = 1 << 14
} CsEncoding;

/* Sets of encodings that overrule what the data suggests. */
typedef struct CsEncodingChoice
{
	uint16 forced;	/* used wherever they can hold the values */
	uint16 banned;	/* any but packed, plain, constant and sequence */
	bool   is_cold; /* size matters more than speed */
} CsEncodingChoice;

/* What a part is to its chunk.  These numbers are on disk. */
typedef enum CsRole
{
	/* streams of integers */
	CS_ROLE_VALUES = 0,	  /* for each row, its integer or dictionary code */
	CS_ROLE_NULLS = 1,	  /* for each row, 1 if it is null */
	CS_ROLE_RESIDUES = 2, /* for each row, its display scale or ALP patch */
	CS_ROLE_ENTRIES = 3,  /* a dictionary of integers */
	CS_ROLE_OFFSETS = 4,  /* where each string starts, and the last ends */
	CS_ROLE_FRAMES = 5,	  /* likewise for zstd frames */
	CS_ROLE_STARTS = 6,	  /* likewise for the elements of each vector's arrays */
	/* bytes */
	CS_ROLE_BYTES = 7,
	CS_ROLE_SYMBOLS = 8,
	CS_ROLE_ZONES = 9,
	CS_ROLE_BLOOM = 10,
	CS_ROLE_BUCKETS = 11, /* these two are an inverted index */
	CS_ROLE_DIRECTORY = 12
} CsRole;

#define CS_NSTREAM_ROLES (CS_ROLE_STARTS + 1)
#define CS_NROLES (CS_ROLE_DIRECTORY + 1)

/* Roles from here on are aids that a reader may ignore if it does not know them. */
#define CS_FIRST_OPTIONAL_ROLE 128

/* A range of a tablet's bytes, as the footer lists it. */
typedef struct CsPart
{
	uint64 offset;
	uint64 nbytes;
	int64  base;  /* the first value of a sequence */
	uint64 step;  /* of a sequence, or a divisor of all differences */
	uint32 count; /* of integers */
	uint16 chunk;
	uint8  role;
	uint8  encodings; /* that the integers use */
} CsPart;

/* Receives the tablet's bytes in order, a piece at a time. */
typedef void (*CsWriterSink)(void *argument, const void *bytes, Size nbytes);

/* The most that can be reserved at once.  Writes may overshoot it by 64 bytes. */
#define CS_OUTPUT_MAX_RESERVE_NBYTES (64 * 1024)

typedef struct CsOutput
{
	CsWriterSink  sink;
	void		 *argument;
	MemoryContext sink_context; /* current while the sink runs */
	uint64		  offset;		/* of the next byte */
	char		 *buffer;
	Size		  nbuffered;
	int			  chunk; /* that new parts belong to */
	CsPart		 *parts;
	int			  nparts;
	int			  parts_capacity;
} CsOutput;

/* Allocates in the current memory context. */
extern void cs_output_init(CsOutput *output, CsWriterSink sink, void *argument,
						   MemoryContext sink_context);
extern void cs_output_flush(CsOutput *output);
extern void cs_output_write(CsOutput *output, const void *bytes, Size nbytes);

/* Room to write in, of which cs_output_advance() then keeps some. */
extern char *cs_output_reserve(CsOutput *output, Size nbytes);

static inline void
cs_output_advance(CsOutput *output, Size nbytes)
{
	output->nbuffered += nbytes;
	output->offset += nbytes;
}

/* List the bytes written since offset start as a part.  It may move when the next is listed. */
extern CsPart *cs_output_end_part(CsOutput *output, CsRole role, uint64 start);

/* Write some bytes as a part. */
extern void cs_output_part(CsOutput *output, CsRole role, const void *bytes, Size nbytes);

#endif
