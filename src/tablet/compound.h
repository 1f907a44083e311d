/*
 * compound.h
 *		Take SQL arrays and records apart, and put them together.  Private to this folder.
 *
 * Splitting stays within a value's bytes, but does not promise that building
 * gives them back: the writer tries.
 */
#ifndef CS_COMPOUND_H
#define CS_COMPOUND_H

#include "encoding/arena.h"
#include "tablet/writer.h"

/* An array or a record.  By-value items are lanes, and varlenas have either header. */
typedef struct CsCompound
{
	/* What follows the varlena header; of an array, without its bitmap.  Empty for a usual array. */
	CsSlice header;
	uint32	count;
	Datum  *items;
	bool   *isnull;
} CsCompound;

/* Datums have four-byte headers.  Returns -1 if the array's header is impossible. */
extern int64 cs_compound_count_elements(Datum array);
extern Oid	 cs_compound_element_type(Datum array);

/*
 * Set the header and the items, of which the caller has set the count.  A usual
 * array is empty or has one dimension from 1, and has elements of type typid.
 */
extern bool cs_compound_split_array(Datum array, CsType element, Oid typid, CsCompound *parts);
extern bool cs_compound_split_record(Datum record, const CsNestedType *fields, CsCompound *parts);

/* These return zero if the parts do not make a value. */
extern Datum cs_compound_build_array(const CsCompound *parts, CsType element, Oid typid,
									 CsArena *arena);
extern Datum cs_compound_build_record(const CsCompound *parts, const CsNestedType *fields,
									  CsArena *arena);

#endif
