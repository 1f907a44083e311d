/*
 * sketch.h
 *		What all sketches share: each is one varlena without pointers, so that it
 *		can be copied, sent to another process or stored as a bytea.
 *
 * NULL is the sketch of no values.  A function that adds to a sketch returns it,
 * perhaps moved.  A new one is allocated in the current memory context, and stays
 * in that.  Only those may be added to; a copy can be read or merged into another.
 */
#ifndef CS_SKETCH_H
#define CS_SKETCH_H

#include "compat.h"

/* How each begins. */
typedef struct CsSketch
{
	int32  vl_len_;
	uint16 kind;
	uint16 capacity; /* as its kind counts; of no meaning in a copy */
} CsSketch;

/* These numbers are on disk. */
typedef enum CsSketchKind
{
	CS_SKETCH_HASHES = 0xC501,
	CS_SKETCH_REGISTERS = 0xC502,
	CS_SKETCH_QUANTILES = 0xC503
} CsSketchKind;

/* Merge a plain varlena with a four-byte header, which may be any bytes: they are checked. */
typedef CsSketch *(*CsSketchMerge)(CsSketch *sketch, const CsSketch *other);

static inline __attribute__((noreturn)) void
cs_sketch_refuse(const char *aggregate)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("value is not a state of %s", aggregate));
}

#endif
