/*
 * documents.c
 *		Random jsonb documents, arrays and records, laid out the slow and plain way.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "encoding/hash.h"
#include "unit.h"
#include "utils/array.h"
#include "utils/jsonb.h"

#define NKEYS 40

typedef struct Bytes
{
	char *data;
	Size  nbytes;
	Size  capacity;
} Bytes;

/* NULL appends zeros.  Returns where they start. */
static Size
append(Bytes *bytes, const void *data, Size nbytes)
{
	if (bytes->nbytes + nbytes >= bytes->capacity)
	{
		bytes->capacity = 2 * (bytes->nbytes + nbytes) + 64;
		bytes->data =
			bytes->data ? repalloc(bytes->data, bytes->capacity) : palloc(bytes->capacity);
	}
	if (data != NULL)
		memcpy(bytes->data + bytes->nbytes, data, nbytes);
	else
		memset(bytes->data + bytes->nbytes, 0, nbytes);
	bytes->nbytes += nbytes;
	return bytes->nbytes - nbytes;
}

static void
pad(Bytes *bytes, char align)
{
	append(bytes, NULL,
		   -bytes->nbytes % (align == 'd' ? 8 :
							 align == 'i' ? 4 :
							 align == 's' ? 2 :
											1));
}

static void
append_value(Bytes *bytes, CsType type, Datum value, bool is_packable)
{
	CsSlice slice = type.kind < CS_KIND_NUMERIC ? (CsSlice){(char *) &value, type.length} :
												  cs_slice_of(type, value);

	if (type.length < 0 && is_packable && slice.nbytes < 127)
		append(bytes, &(uint8){(slice.nbytes + 1) * 2 + 1}, 1);
	else
	{
		pad(bytes, type.align);
		append(bytes, &(uint32){(slice.nbytes + 4) * 4}, type.length < 0 ? 4 : 0);
	}
	append(bytes, slice.data, slice.nbytes);
}

static Datum
finish(Bytes *bytes)
{
	SET_VARSIZE(bytes->data, bytes->nbytes);
	return PointerGetDatum(bytes->data);
}

static JEntry
append_json(Bytes *bytes, const Document *value, uint32 flags)
{
	bool is_object = value->tag == CS_TAG_OBJECT;
	int	 nitems = value->count << is_object;
	Size entries;

	if (value->tag == CS_TAG_STRING)
	{
		CsSlice slice = cs_slice_of(text_type, value->scalar);

		append(bytes, slice.data, slice.nbytes);
		return JENTRY_ISSTRING;
	}
	if (value->tag == CS_TAG_NUMBER)
	{
		append_value(bytes, numeric_type, value->scalar, false);
		return JENTRY_ISNUMERIC;
	}
	if (value->tag < CS_TAG_ARRAY)
		return value->tag == CS_TAG_NULL ? JENTRY_ISNULL :
			   value->tag == CS_TAG_TRUE ? JENTRY_ISBOOL_TRUE :
										   JENTRY_ISBOOL_FALSE;
	pad(bytes, 'i');
	append(bytes, &(uint32){value->count | flags | (is_object ? JB_FOBJECT : JB_FARRAY)}, 4);
	entries = append(bytes, NULL, nitems * sizeof(JEntry));
	for (int i = 0; i < nitems; i++)
	{
		Size   start = i % 32 == 0 ? entries + nitems * sizeof(JEntry) : bytes->nbytes;
		JEntry entry = JENTRY_ISSTRING;

		if (is_object && i < value->count)
			append(bytes, value->keys[i], strlen(value->keys[i]));
		else
			entry = append_json(bytes, &value->items[i % value->count], 0);
		((JEntry *) (bytes->data + entries))[i] =
			entry | (bytes->nbytes - start) | (i % 32 == 0 ? JENTRY_HAS_OFF : 0);
	}
	return JENTRY_ISCONTAINER;
}

Datum
make_jsonb(const Document *value)
{
	Bytes bytes = {0};

	append(&bytes, NULL, VARHDRSZ);
	if (value->tag >= CS_TAG_ARRAY)
		append_json(&bytes, value, 0);
	else
		append_json(&bytes, &(Document){CS_TAG_ARRAY, .count = 1, .items = value}, JB_FSCALAR);
	return finish(&bytes);
}

/* A path's habits follow from its hash, so that the documents of a column resemble each other. */
static Document
random_value(uint64 path, int depth)
{
	uint64	  habit = cs_hash_key(path);
	bool	  is_odd = random_below(habit & 1 ? 3 : 300) == 0;
	uint64	  dice = is_odd ? random_bits() : habit >> 8;
	Document  value = {dice % (depth >= 3 ? 5 : 7)};
	Document *items;

	if (depth == 0 && !is_odd)
		value.tag = habit % 5 == 0 ? CS_TAG_ARRAY : CS_TAG_OBJECT;
	if (value.tag == CS_TAG_FALSE || value.tag == CS_TAG_TRUE)
		value.tag = CS_TAG_FALSE + random_below(2);
	if (value.tag == CS_TAG_STRING)
	{
		const char *string = psprintf("%.*d", (int) (habit >> 16 & 3) * 14,
									  (int) random_below(habit & 2 ? 5 : 9999));

		value.scalar = make_bytes(string, strlen(string));
	}
	if (value.tag == CS_TAG_NUMBER)
		value.scalar =
			make_numeric(((int64) random_below(2000) - 1000) * (habit % 11 ? 1 : (int128) 1 << 60),
						 habit & 2 ? random_below(3) : 0);
	if (value.tag < CS_TAG_ARRAY)
		return value;
	value.items = items = palloc(NKEYS * sizeof(Document));
	if (value.tag == CS_TAG_ARRAY)
	{
		for (int n = random_below(random_below(50) ? 4 : NKEYS); n > 0; n--)
			items[value.count++] = random_value(habit, depth + 1);
		return value;
	}
	value.keys = palloc(NKEYS * sizeof(char *));
	for (int i = 0; i < (habit % 7 == 0 && depth == 0 ? NKEYS / 2 : 5); i++)
	{
		static const int rarities[] = {1, 1, 2, 10, 200};

		if (random_below(rarities[cs_hash_key(habit + i) % lengthof(rarities)]) != 0)
			continue;
		value.keys[value.count] = i == 0 ? "" : psprintf("%0*d", 1 + i / 2, i);
		items[value.count++] = random_value(habit + i + 1, depth + 1);
	}
	return value;
}

const Document **
random_documents(uint32 nrows)
{
	const Document **documents = palloc0(nrows * sizeof(Document *));
	Document		*values = palloc(nrows * sizeof(Document));
	uint64			 root = random_bits();

	for (uint32 row = 0; row < nrows; row++)
	{
		values[row] = random_value(root, 0);
		documents[row] = root % 2 && random_below(9) == 0 && row > 0 ? NULL : &values[row];
	}
	return documents;
}

Sample
sample_of_documents(const Document **documents, uint32 nrows)
{
	Sample sample = make_sample(text_type, nrows);

	for (uint32 row = 0; row < nrows; row++)
	{
		sample.nulls[row] = documents[row] == NULL;
		sample.values[row] = documents[row] != NULL ? make_jsonb(documents[row]) : 0;
	}
	return sample;
}

/* One array in ten has another bound, a second dimension, or a bitmap without need. */
static Datum
make_array(const Sample *elements, uint32 first, int count)
{
	int	  oddity = random_below(30);
	int	  ndimensions = count == 0 ? 0 : oddity == 0 ? 2 : 1;
	bool  has_bitmap = count > 0 && (oddity == 1 || memchr(elements->nulls + first, true, count));
	Bytes bytes = {0};
	Size  bitmap;

	append(
		&bytes,
		(int32[]){0, ndimensions, has_bitmap ? ARR_OVERHEAD_WITHNULLS(ndimensions, count) : 0, 23},
		16);
	append(&bytes, (int32[]){count, 1}, 4 * ndimensions);
	append(&bytes, (int32[]){oddity == 2 ? -7 : 1, 1}, 4 * ndimensions);
	bitmap = append(&bytes, NULL, has_bitmap ? (count + 7) / 8 : 0);
	pad(&bytes, 'd');
	for (int i = 0; i < count; i++)
		if (!elements->nulls[first + i])
		{
			if (has_bitmap)
				((uint8 *) bytes.data)[bitmap + i / 8] |= 1 << i % 8;
			append_value(&bytes, elements->type, elements->values[first + i], false);
			pad(&bytes, elements->type.align);
		}
	return finish(&bytes);
}

Sample
random_arrays(const Sample *elements, uint32 **owners)
{
	Sample sample = make_sample(text_type, 2 * elements->nrows + 2);
	int	   longest = random_below(4) ? 6 : 1500;
	uint32 row = 0;

	*owners = palloc(elements->nrows * sizeof(uint32));
	for (uint32 first = 0; first < elements->nrows; row += 2)
	{
		int count = 1 + random_below(Min(longest, elements->nrows - first));

		sample.values[row] = make_array(elements, first, count);
		sample.values[row + 1] = make_array(elements, first, 0);
		sample.nulls[row + 1] = random_below(2);
		while (count-- > 0)
			(*owners)[first++] = row;
	}
	sample.nrows = row;
	return sample;
}

/* A record of a row of some columns.  It may end early, like one from before fields were added. */
static Datum
make_record(const Sample *fields, int nfields, uint32 row)
{
	HeapTupleHeaderData header = {0};
	uint8				bitmap = 0;
	Bytes				bytes = {0};

	while (nfields > 0 && fields[nfields - 1].nulls[row] && random_below(2))
		nfields--;
	for (int i = 0; i < nfields; i++)
		bitmap |= !fields[i].nulls[row] << i;
	header.t_infomask = bitmap != (1 << nfields) - 1 ? HEAP_HASNULL : 0;
	header.t_infomask2 = nfields;
	header.t_hoff = MAXALIGN(SizeofHeapTupleHeader + 1);
	header.t_ctid.ip_posid = random_below(3);
	append(&bytes, &header, SizeofHeapTupleHeader);
	append(&bytes, header.t_infomask != 0 ? &bitmap : NULL, 1);
	for (int i = 0; i < nfields; i++)
		if (!fields[i].nulls[row])
			append_value(&bytes, fields[i].type, fields[i].values[row], i % 2 == 0);
	return finish(&bytes);
}

Sample
sample_of_records(Sample *fields, int nfields)
{
	uint32 nrows = PG_UINT32_MAX;
	Sample sample;

	for (int i = 0; i < nfields; i++)
		nrows = Min(nrows, fields[i].nrows);
	sample = make_sample(text_type, nrows);
	for (uint32 row = 0; row < nrows; row++)
	{
		sample.nulls[row] = row % 10 == 9;
		for (int i = 0; i < nfields; i++)
		{
			fields[i].nrows = nrows;
			fields[i].nulls[row] |= sample.nulls[row];
		}
		sample.values[row] = make_record(fields, nfields, row);
	}
	return sample;
}

CsNesting *
make_nesting(CsNest nest, const Sample *items, int nitems)
{
	CsNesting *nesting = palloc0(offsetof(CsNesting, items) + nitems * sizeof(CsNestedType));

	nesting->nest = nest;
	nesting->nitems = nitems;
	for (int i = 0; i < nitems; i++)
		nesting->items[i] = (CsNestedType){items[i].type, nest == CS_NEST_RECORD && i % 2 == 0};
	return nesting;
}

CsChunkOptions
nested_options(const CsNesting *nesting, bool is_indexed)
{
	static const CsIndexPath whole_column = {0};
	CsChunkOptions			 options = random_options();

	options.encodings.forced |= CS_ENCODING_SHREDDED;
	options.nesting = nesting;
	options.inverted = &whole_column;
	options.ninverted = is_indexed;
	return options;
}

Stored *
store_random_nest(CsNest nest, uint32 max_nrows)
{
	Sample	items[3];
	int		nitems = nest == CS_NEST_RECORD ? lengthof(items) : nest != CS_NEST_JSON;
	uint32 *owners;
	Sample	sample;

	for (int i = 0; i < nitems; i++)
	{
		items[i] = random_sample(all_types[random_below(NTYPES)].type);
		items[i].nrows = Min(items[i].nrows, max_nrows);
	}
	sample = nest == CS_NEST_JSON	? sample_of_documents(random_documents(max_nrows), max_nrows) :
			 nest == CS_NEST_ARRAY	? random_arrays(items, &owners) :
			 nest == CS_NEST_RECORD ? sample_of_records(items, nitems) :
									  items[0];
	return store_sample(
		&sample, nested_options(nest != CS_NEST_NONE ? make_nesting(nest, items, nitems) : NULL,
								random_below(3) > 0));
}
