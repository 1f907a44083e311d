/*
 * logrow.h
 *		The format of a row in the log.
 *
 * After the header comes one cell for each column, then a bitmap of nulls,
 * then the longer values.  A cell holds the value or the offset of it,
 * and is there for a null too.  So a cell's place depends only on the types of
 * the columns before it, and reading a column costs the same wherever it is.
 * Varlenas are plain and aligned, with four-byte headers.
 */
#ifndef CS_LOGROW_H
#define CS_LOGROW_H

#include "access/htup_details.h"

#define CS_LOGROW_WIDE 0x01	  /* followed by a CsBlob that holds the real row */
#define CS_LOGROW_KILLED 0x02 /* a speculative insertion that was taken back */

typedef struct CsLogRow
{
	uint32		  checksum; /* of the rest, salted with the row id */
	TransactionId xid;
	CommandId	  cid;
	uint32		  speculative_token; /* zero once the insertion is decided */
	uint16		  nbytes;			 /* on the page */
	uint16		  flags;
	uint16		  natts;
	uint16		  nulls_offset;
} CsLogRow;

StaticAssertDecl(sizeof(CsLogRow) == 24, "log rows are on disk");

/* This goes by length alone, because pg_upgrade clears a dropped column's attbyval. */
static inline bool
cs_logrow_is_in_cell(Form_pg_attribute attribute)
{
	return (uint16) attribute->attlen <= 8 && (attribute->attlen & (attribute->attlen - 1)) == 0;
}

/* Given where the cell before ends, return where this column's starts and advance *end. */
static inline Size
cs_logrow_next_cell(Form_pg_attribute attribute, Size *end)
{
	Size width = cs_logrow_is_in_cell(attribute) ? (Size) attribute->attlen : sizeof(uint32);
	Size start = TYPEALIGN(width, *end);

	*end = start + width;
	return start;
}

/* The value of the column with this index and cell.  It points into the row. */
static inline Datum
cs_logrow_value(const CsLogRow *row, TupleDesc descriptor, int index, Size cell, bool *isnull)
{
	Form_pg_attribute attribute = TupleDescAttr(descriptor, index);
	const char		 *bytes = (const char *) row;

	if (unlikely(index >= row->natts))
		return getmissingattr(descriptor, index + 1, isnull);
	*isnull = (bytes[row->nulls_offset + index / 8] >> (index % 8)) & 1;
	if (cs_logrow_is_in_cell(attribute))
		return fetch_att(bytes + cell, attribute->attbyval, attribute->attlen);
	return PointerGetDatum(bytes + *(const uint32 *) (bytes + cell));
}

/* A palloc'd row with its layout filled in.  Varlenas must be plain, with either header. */
extern CsLogRow *cs_logrow_form(TupleDesc descriptor, const Datum *values, const bool *isnull,
								Size *nbytes);

/* The columns from first up to end, by index.  Dropped ones are null. */
extern void cs_logrow_deform(const CsLogRow *row, TupleDesc descriptor, int first, int end,
							 Datum *values, bool *isnull);

#endif
