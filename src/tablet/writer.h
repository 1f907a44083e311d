/*
 * writer.h
 *		Collect rows and encode them as one tablet.
 */
#ifndef CS_WRITER_H
#define CS_WRITER_H

#include "encoding/part.h"
#include "tablet/nested.h"

#define CS_TABLET_MAX_NROWS (1024 * 1024)

/* Past these, values stay whole: paths for each jsonb column, levels, and elements of a path. */
#define CS_MAX_NPATHS 256
#define CS_MAX_NEST_DEPTH 12
#define CS_MAX_NELEMENTS (16 * 1024 * 1024)

typedef struct CsWriter CsWriter;

typedef enum CsBloomChoice
{
	CS_BLOOM_AUTO, /* where it would help, within 5% of the tablet */
	CS_BLOOM_ON,
	CS_BLOOM_OFF
} CsBloomChoice;

/* An array's element, or a record's field. */
typedef struct CsNestedType
{
	CsType					type;
	bool					is_packable; /* a record gives it a one-byte header if it is short */
	const struct CsNesting *nesting;
} CsNestedType;

/* What the values of a varlena type are made of. */
typedef struct CsNesting
{
	CsNest		 nest;
	int			 nitems;
	CsNestedType items[FLEXIBLE_ARRAY_MEMBER];
} CsNesting;

/*
 * What to index: with no keys a column, or else a path of a jsonb column, which
 * passes through arrays.  All that is shredded below it is indexed too.
 */
typedef struct CsIndexPath
{
	int				   nkeys;
	const char *const *keys;
} CsIndexPath;

/* Zeros leave everything to the writer.  What options point to must last as long as they hold. */
typedef struct CsChunkOptions
{
	CsEncodingChoice   encodings;
	CsBloomChoice	   bloom;
	const CsNesting	  *nesting; /* NULL to keep values whole */
	const CsIndexPath *inverted;
	int				   ninverted;
} CsChunkOptions;

/*
 * The writer lives in a child of the current memory context.  It starts small
 * and grows with its rows, because a load may keep one for each partition.
 */
extern CsWriter *cs_writer_create(const CsType *types, int nchunks);
extern void		 cs_writer_free(CsWriter *writer);

/* Options hold until they are set again. */
extern void cs_writer_set_options(CsWriter *writer, int chunk, CsChunkOptions options);

/* Likewise, make the encodings of every chunk cold, whatever its options say. */
extern void cs_writer_set_cold(CsWriter *writer, bool is_cold);

/*
 * Copy a row in.  Varlenas must be plain, with either header.  If this raises
 * an error, the writer is as it was before the call.
 */
extern void cs_writer_add(CsWriter *writer, const Datum *values, const bool *isnull);

/* A value that was added, as a Datum that may be allocated in the current context. */
extern Datum cs_writer_value(CsWriter *writer, int chunk, uint32 row, bool *isnull);

extern uint32 cs_writer_nrows(const CsWriter *writer);

/* The memory that the rows take, and that shredding arrays will.  Cheap enough for each row. */
extern Size cs_writer_nbytes(const CsWriter *writer);

/*
 * Encode the first nrows > 0 rows, or if order is given the rows order[0] to
 * order[nrows - 1].  The writer keeps its rows, also after an error.
 */
extern void cs_writer_encode(CsWriter *writer, const uint32 *order, uint32 nrows, CsWriterSink sink,
							 void *argument);

/* Forget the rows, but keep the memory for the next tablet. */
extern void cs_writer_reset(CsWriter *writer);

#endif
