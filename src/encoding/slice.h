/*
 * slice.h
 *		The bytes of a by-reference value, without a header.
 */
#ifndef CS_SLICE_H
#define CS_SLICE_H

#include "compat.h"
#include "encoding/arena.h"
#include "encoding/vector.h"

typedef struct CsSlice
{
	const char *data;
	Size		nbytes;
} CsSlice;

/* A varlena must be plain, with either header. */
static inline CsSlice
cs_slice_of(CsType type, Datum value)
{
	const char *pointer = DatumGetPointer(value);

	if (type.kind == CS_KIND_FIXED)
		return (CsSlice){pointer, type.length};
	return (CsSlice){VARDATA_ANY(pointer), VARSIZE_ANY_EXHDR(pointer)};
}

/* The opposite: a copy, which if it is a varlena has a four-byte header. */
static inline Datum
cs_datum_of(CsType type, CsSlice slice, CsArena *arena)
{
	Size  header_nbytes = type.kind == CS_KIND_FIXED ? 0 : VARHDRSZ;
	char *copy = cs_arena_alloc(arena, header_nbytes + slice.nbytes);

	if (header_nbytes > 0)
		SET_VARSIZE(copy, VARHDRSZ + slice.nbytes);
	memcpy(copy + header_nbytes, slice.data, slice.nbytes);
	return PointerGetDatum(copy);
}

/* The bytes that count when values are compared. */
static inline CsSlice
cs_slice_significant(CsKind kind, CsSlice slice)
{
	while (kind == CS_KIND_PADDED && slice.nbytes > 0 && slice.data[slice.nbytes - 1] == ' ')
		slice.nbytes--;
	return slice;
}

static inline int
cs_slice_compare(CsSlice a, CsSlice b)
{
	int order = memcmp(a.data, b.data, Min(a.nbytes, b.nbytes));

	return order != 0 ? order : (a.nbytes > b.nbytes) - (a.nbytes < b.nbytes);
}

static inline bool
cs_slice_equal(CsSlice a, CsSlice b)
{
	return a.nbytes == b.nbytes && memcmp(a.data, b.data, a.nbytes) == 0;
}

#endif
