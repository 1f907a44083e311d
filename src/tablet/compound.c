/*
 * compound.c
 *		The binary forms of arrays and records.
 *
 * Both are a header, perhaps a bitmap of the items that are not null, and those
 * items, each at its type's alignment.  A record's header is kept as bytes, never
 * made anew: besides the bitmap it holds a version of the row type.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "tablet/compound.h"
#include "tablet/order.h"
#include "utils/array.h"
#include "utils/memutils.h"

/* An array's header, as far as a usual one goes. */
typedef struct UsualHeader
{
	int32 ndimensions;
	int32 data_offset;
	Oid	  typid;
	int32 length;
	int32 lower_bound;
} UsualHeader;

#define BARE_HEADER_NBYTES offsetof(UsualHeader, length)

static inline Size
align_for(CsType type, Size offset)
{
	Size alignment = type.align == TYPALIGN_INT	   ? ALIGNOF_INT :
					 type.align == TYPALIGN_DOUBLE ? ALIGNOF_DOUBLE :
					 type.align == TYPALIGN_SHORT  ? ALIGNOF_SHORT :
													 1;

	return TYPEALIGN(alignment, offset);
}

/* Read the item at or after *offset, and move past it. */
static inline bool
take_item(const char *value, CsType type, Size *offset, Datum *item)
{
	Size end = VARSIZE(value);
	Size start = *offset;
	Size nbytes = type.length;

	/* Padding is zeros, which no one-byte header is. */
	if (type.length > 0 || start >= end || !VARATT_IS_1B(value + start))
		start = align_for(type, start);
	if (start >= end)
		return false;
	if (type.length < 0)
	{
		if (VARATT_IS_1B(value + start) ?
				VARATT_IS_1B_E(value + start) :
				!VARATT_IS_4B_U(value + start) || end - start < VARHDRSZ ||
					VARSIZE(value + start) < VARHDRSZ)
			return false;
		nbytes = VARSIZE_ANY(value + start);
	}
	if (nbytes > end - start)
		return false;
	*offset = start + nbytes;
	*item = PointerGetDatum(value + start);
	if (cs_kind_is_by_value(type.kind))
		*item = (int64) (cs_load_uint64(value + start) << (64 - 8 * nbytes)) >> (64 - 8 * nbytes);
	return true;
}

/* Write an item into zeroed memory, or without a value only count.  Returns the offset after it. */
static pg_attribute_always_inline Size
put_item(char *value, Size offset, CsType type, bool is_packable, Datum item)
{
	CsSlice slice;

	if (cs_kind_is_by_value(type.kind))
	{
		uint64 bits = item & PG_UINT64_MAX >> (64 - 8 * type.length);

		offset = align_for(type, offset);
		if (value != NULL)
			memcpy(value + offset, &bits, sizeof(bits));
		return offset + type.length;
	}
	slice = cs_slice_of(type, item);
	if (type.length < 0 && is_packable && VARHDRSZ_SHORT + slice.nbytes <= VARATT_SHORT_MAX)
	{
		if (value != NULL)
			SET_VARSIZE_SHORT(value + offset, VARHDRSZ_SHORT + slice.nbytes);
		offset += VARHDRSZ_SHORT;
	}
	else
	{
		varattrib_4b header;

		offset = align_for(type, offset);
		SET_VARSIZE(&header, VARHDRSZ + slice.nbytes);
		if (value != NULL && type.length < 0)
			memcpy(value + offset, &header, VARHDRSZ);
		offset += type.length < 0 ? VARHDRSZ : 0;
	}
	if (value != NULL)
		memcpy(value + offset, slice.data, slice.nbytes);
	return offset + slice.nbytes;
}

static char *
start_value(CsSlice header, Size nbytes, CsArena *arena)
{
	char *value = memset(cs_arena_alloc(arena, nbytes), 0, nbytes);

	SET_VARSIZE(value, nbytes);
	memcpy(value + VARHDRSZ, header.data, header.nbytes);
	return value;
}

/* Trim an array's bytes to its header, and count the elements that it claims. */
static int64
read_header(CsSlice *header, Size *data_offset)
{
	const int32 *words = (const int32 *) header->data;
	int64		 count;

	if (header->nbytes < BARE_HEADER_NBYTES || words[0] < 0 || words[0] > MAXDIM ||
		header->nbytes < BARE_HEADER_NBYTES + 2 * sizeof(int32) * words[0])
		return -1;
	header->nbytes = BARE_HEADER_NBYTES + 2 * sizeof(int32) * words[0];
	count = words[0] > 0;
	for (int i = 0; i < words[0]; i++)
	{
		count *= words[BARE_HEADER_NBYTES / sizeof(int32) + i];
		if (count < 0 || count > MaxAllocSize)
			return -1;
	}
	*data_offset =
		words[1] != 0 ? ARR_OVERHEAD_WITHNULLS(words[0], count) : ARR_OVERHEAD_NONULLS(words[0]);
	return words[1] == 0 || words[1] == *data_offset ? count : -1;
}

static inline bool
has_bitmap(CsSlice header)
{
	return ((const UsualHeader *) header.data)->data_offset != 0;
}

int64
cs_compound_count_elements(Datum array)
{
	CsSlice header = cs_slice_of(CS_TEXT_TYPE, array);
	Size	data_offset = 0;
	int64	count = read_header(&header, &data_offset);

	return data_offset <= VARSIZE(DatumGetPointer(array)) ? count : -1;
}

Oid
cs_compound_element_type(Datum array)
{
	return ARR_ELEMTYPE((const ArrayType *) DatumGetPointer(array));
}

static CsSlice
make_usual_header(const CsCompound *parts, Oid typid, UsualHeader *header)
{
	bool has_nulls = memchr(parts->isnull, true, parts->count) != NULL;

	*header =
		(UsualHeader){parts->count > 0, has_nulls ? ARR_OVERHEAD_WITHNULLS(1, parts->count) : 0,
					  typid, parts->count, 1};
	return (CsSlice){(const char *) header,
					 parts->count > 0 ? sizeof(UsualHeader) : BARE_HEADER_NBYTES};
}

bool
cs_compound_split_array(Datum array, CsType element, Oid typid, CsCompound *parts)
{
	CsSlice		 header = cs_slice_of(CS_TEXT_TYPE, array);
	Size		 offset = 0;
	const uint8 *bitmap;
	UsualHeader	 usual;

	if (read_header(&header, &offset) != parts->count)
		return false;
	bitmap = has_bitmap(header) ? (const uint8 *) header.data + header.nbytes : NULL;
	for (uint32 i = 0; i < parts->count; i++)
	{
		parts->items[i] = (Datum) 0;
		parts->isnull[i] = bitmap != NULL && att_isnull(i, bitmap);
		if (!parts->isnull[i] &&
			!take_item(DatumGetPointer(array), element, &offset, &parts->items[i]))
			return false;
	}
	parts->header =
		cs_slice_equal(header, make_usual_header(parts, typid, &usual)) ? (CsSlice){0} : header;
	return true;
}

static pg_attribute_always_inline Size
put_elements(char *array, Size offset, const CsCompound *parts, CsType element)
{
	for (uint32 i = 0; i < parts->count; i++)
		if (!parts->isnull[i])
			offset = put_item(array, offset, element, false, parts->items[i]);
	return align_for(element, offset);
}

Datum
cs_compound_build_array(const CsCompound *parts, CsType element, Oid typid, CsArena *arena)
{
	UsualHeader usual;
	CsSlice		header =
		parts->header.nbytes > 0 ? parts->header : make_usual_header(parts, typid, &usual);
	Size  data_offset = 0;
	Size  nbytes;
	char *array;

	if (read_header(&header, &data_offset) != parts->count ||
		(!has_bitmap(header) && memchr(parts->isnull, true, parts->count) != NULL))
		return (Datum) 0;
	nbytes = put_elements(NULL, data_offset, parts, element);
	if (!AllocSizeIsValid(nbytes))
		return (Datum) 0;
	array = start_value(header, nbytes, arena);
	for (uint32 i = 0; has_bitmap(header) && i < parts->count; i++)
		((uint8 *) array)[VARHDRSZ + header.nbytes + i / 8] |= !parts->isnull[i] << i % 8;
	put_elements(array, data_offset, parts, element);
	return PointerGetDatum(array);
}

/* The fields that a record has, and which of them are null.  header is aligned as in a record. */
static bool
read_record_header(CsSlice header, uint32 *nfields, const uint8 **bitmap)
{
	HeapTupleHeader tuple = (HeapTupleHeader) (header.data - VARHDRSZ);

	if (VARHDRSZ + header.nbytes < SizeofHeapTupleHeader ||
		tuple->t_hoff > VARHDRSZ + header.nbytes)
		return false;
	*nfields = HeapTupleHeaderGetNatts(tuple);
	*bitmap = tuple->t_infomask & HEAP_HASNULL ? tuple->t_bits : NULL;
	return tuple->t_hoff ==
		   MAXALIGN(SizeofHeapTupleHeader + (*bitmap != NULL ? BITMAPLEN(*nfields) : 0));
}

bool
cs_compound_split_record(Datum record, const CsNestedType *fields, CsCompound *parts)
{
	uint32		 nfields;
	const uint8 *bitmap;
	Size		 offset;

	parts->header = cs_slice_of(CS_TEXT_TYPE, record);
	if (!read_record_header(parts->header, &nfields, &bitmap) || nfields > parts->count)
		return false;
	offset = ((HeapTupleHeader) DatumGetPointer(record))->t_hoff;
	parts->header.nbytes = offset - VARHDRSZ;
	for (uint32 i = 0; i < parts->count; i++)
	{
		parts->items[i] = (Datum) 0;
		parts->isnull[i] = i >= nfields || (bitmap != NULL && att_isnull(i, bitmap));
		if (!parts->isnull[i] &&
			!take_item(DatumGetPointer(record), fields[i].type, &offset, &parts->items[i]))
			return false;
	}
	return true;
}

static pg_attribute_always_inline Size
put_fields(char *record, const CsCompound *parts, const CsNestedType *fields)
{
	Size offset = VARHDRSZ + parts->header.nbytes;

	for (uint32 i = 0; i < parts->count; i++)
		if (!parts->isnull[i])
			offset =
				put_item(record, offset, fields[i].type, fields[i].is_packable, parts->items[i]);
	return offset;
}

Datum
cs_compound_build_record(const CsCompound *parts, const CsNestedType *fields, CsArena *arena)
{
	Size		 nbytes = put_fields(NULL, parts, fields);
	uint32		 nfields;
	const uint8 *bitmap;
	char		*record;

	if (!read_record_header(parts->header, &nfields, &bitmap) || nfields > parts->count ||
		!AllocSizeIsValid(nbytes))
		return (Datum) 0;
	for (uint32 i = 0; i < parts->count; i++)
		if (parts->isnull[i] != (i >= nfields || (bitmap != NULL && att_isnull(i, bitmap))))
			return (Datum) 0;
	record = start_value(parts->header, nbytes, arena);
	put_fields(record, parts, fields);
	return PointerGetDatum(record);
}
