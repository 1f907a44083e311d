/*
 * lazy.h
 *		Vectors of shredded values that have not been put together.
 *
 * A lazy vector has CS_FORM_DICT.  Its dictionary is a frame of rows of a shredded
 * chunk, and assembles those that are fetched.  So it passes through projections
 * and joins like any other, while expressions that know of it read only the
 * chunks below that they need.
 */
#ifndef CS_LAZY_H
#define CS_LAZY_H

#include "exec/batch/batch.h"
#include "exec/expr/place.h"

/* Ascending rows of a chunk, and of those that have the same rows, as lanes. */
typedef struct CsFrame
{
	CsPlace	  *place;
	CsScratch *scratch; /* is not reset while the frame is in use */
	uint64	   serial;
	int		   nlanes;

	/* Rows from anywhere in the chunk; or else some of one vector; or else all of it. */
	const uint32 *positions;
	uint32		  vectorno;
	const uint16 *rows;
} CsFrame;

typedef struct CsLazy
{
	CsDict		   dict; /* its codes are the frame's lanes */
	const CsFrame *frame;
	int			   chunk;
	bool		   is_shredded; /* false only while the vector is loose */
} CsLazy;

/* Of some rows of a vector, keep those that may pass.  Returns in *sure those that do. */
typedef void (*CsVectorTest)(const void *argument, CsPlace *place, uint32 vectorno, CsMask *rows,
							 CsMask *sure);

static inline uint32
cs_frame_position(const CsFrame *frame, int lane)
{
	if (frame->positions != NULL)
		return frame->positions[lane];
	return frame->vectorno * CS_VECTOR_NROWS + (frame->rows != NULL ? frame->rows[lane] : lane);
}

/* A chunk's values in at least some lanes, lazy if it is shredded.  They last as the frame does. */
extern const CsVector *cs_frame_read(const CsFrame *frame, int chunk, const CsMask *lanes);

/* NULL if the vector is not lazy. */
extern const CsLazy *cs_lazy_of(const CsVector *vector);

#define cs_lazy_tablet(lazy) ((lazy)->frame->place->tablet)

/*
 * Another chunk in the rows of a lazy vector, still lazy whatever it is.  The
 * result is loose: it has only the vector's nulls, and not the chunk's.
 */
extern const CsVector *cs_lazy_move(CsScratch *scratch, const CsVector *vector, int chunk);

/* Likewise for a new frame, whose lanes are given by codes. */
extern CsVector *cs_lazy_create(CsScratch *scratch, const CsFrame *frame, int chunk,
								const uint32 *codes);

/* Make a loose vector fit for any use, in some rows of a batch.  Others are returned as they are. */
extern const CsVector *cs_lazy_settle(CsBatch *batch, const CsVector *vector, const CsMask *rows);

/* The values of a chunk that is not shredded, in some rows of a lazy vector. */
extern const CsVector *cs_lazy_read(CsBatch *batch, const CsVector *vector, int chunk,
									const CsMask *rows);

/* Test some rows of a lazy vector, of which those that are null must have been left out. */
extern void cs_lazy_test(const CsVector *vector, CsVectorTest test, const void *argument,
						 CsMask *rows, CsMask *sure);

/* Likewise keep those in which a chunk with the same rows passes a predicate of its kind. */
extern void cs_lazy_filter(const CsVector *vector, int chunk, CsPredicate *predicate, CsMask *rows);

/* Where in their chunk the elements of the i'th of some rows begin and end.  The place follows the vector's. */
extern void cs_lazy_extents(const CsVector *arrays, CsPlace *place, const CsRows *rows,
							uint32 *firsts, uint32 *ends);

#endif
