/*
 * vector.h
 *		Up to CS_VECTOR_NROWS values of one column: what decoders produce and
 *		what the batch engine computes on.
 *
 * Every value has a 64-bit lane, so one kernel serves all integer widths.
 * Arrays have room for CS_VECTOR_NROWS lanes however few are in use; kernels
 * may read the spare ones.  A vector does not know its length.
 */
#ifndef CS_VECTOR_H
#define CS_VECTOR_H

#include "encoding/mask.h"

/* How values are stored, ordered and hashed.  These numbers are on disk. */
typedef enum CsKind
{
	CS_KIND_INT = 0,	/* any by-value type, as a sign-extended integer */
	CS_KIND_FLOAT4 = 1, /* NaN is the greatest value, and -0 = 0 */
	CS_KIND_FLOAT8 = 2,
	CS_KIND_NUMERIC = 3, /* by value: 1.0 = 1.00 */
	CS_KIND_BYTES = 4,	 /* any other varlena, bytewise */
	CS_KIND_PADDED = 5,	 /* char(n): bytewise without trailing spaces */
	CS_KIND_FIXED = 6	 /* fixed length by reference, bytewise */
} CsKind;

typedef struct CsType
{
	CsKind kind;
	int16  length; /* as pg_type.typlen */
	char   align;  /* as pg_type.typalign */
} CsType;

#define CS_INT4_TYPE ((CsType){CS_KIND_INT, 4, 'i'})
#define CS_INT8_TYPE ((CsType){CS_KIND_INT, 8, 'd'})
#define CS_NUMERIC_TYPE ((CsType){CS_KIND_NUMERIC, -1, 'i'})
#define CS_TEXT_TYPE ((CsType){CS_KIND_BYTES, -1, 'i'})

/*
 * The distinct values of a by-reference column.  Entries differ in their
 * bytes, but may be equal under the column's operators.
 */
typedef struct CsDict
{
	uint64 serial; /* unique within the process, never zero */
	uint32 nentries;

	/*
	 * Give the Datums of some entries, decoding only those.  They stay valid
	 * as long as the vector that led to the dictionary.
	 */
	void (*fetch)(struct CsDict *dict, const uint32 *codes, int ncodes, Datum *values);

	/* Count the bytes or UTF-8 characters of varlenas without decoding.  May be NULL, or refuse. */
	bool (*measure)(struct CsDict *dict, const uint32 *codes, int ncodes, bool in_utf8,
					int64 *lengths);

	/*
	 * Optional: the same dictionary, to last as long as its tablet is open.  spare is NULL
	 * or one kept before, which is reused.  Its Datums last until forget is called.
	 */
	struct CsDict *(*keep)(struct CsDict *dict, struct CsDict *spare, MemoryContext context);
	void (*forget)(struct CsDict *dict);
	uint32 mean_nbytes; /* of the values, if it can be kept */
} CsDict;

typedef enum CsForm
{
	/*
	 * values[] are Datums, those narrower than 64 bits sign-extended.  A
	 * varlena is plain, with a four-byte header, and aligned for its type.
	 */
	CS_FORM_DATUM,
	/* values[] are int64s that stand for the numeric value / 10^scale. */
	CS_FORM_DECIMAL,
	/* codes[] are entries of dict. */
	CS_FORM_DICT,
	/* wide[] are like decimals, within CS_WIDE_LIMIT and with dscales.  Only kernels make them. */
	CS_FORM_WIDE
} CsForm;

typedef struct CsVector
{
	CsForm form;

	/*
	 * NULL if no row is null.  A null row's lane holds anything, except that
	 * its code is a valid one.
	 */
	const CsMask *nulls;
	const Datum	 *values;
	const uint32 *codes;
	CsDict		 *dict;
	const int128 *wide;

	/* Decimals print with scale digits, or with dscales[row] <= scale if given. */
	int			 scale;
	const uint8 *dscales;

	/* Integers, decimals or codes of the rows that are not null lie in here. */
	bool  has_bounds;
	int64 min;
	int64 max;
} CsVector;

/* A new value for CsDict.serial. */
extern uint64 cs_dict_next_serial(void);

#endif
