/*
 * json.c
 *		The binary form of jsonb, which is on disk and so cannot change.
 *
 * PostgreSQL's own iterator and builder allocate for each container, trust
 * every length, and are not there without a server.
 */
#include "postgres.h"

#include "tablet/json.h"

#define ENTRY_TYPE_SHIFT 28

static const JEntry entry_types[] = {
	[CS_TAG_NULL] = JENTRY_ISNULL,		 [CS_TAG_STRING] = JENTRY_ISSTRING,
	[CS_TAG_NUMBER] = JENTRY_ISNUMERIC,	 [CS_TAG_FALSE] = JENTRY_ISBOOL_FALSE,
	[CS_TAG_TRUE] = JENTRY_ISBOOL_TRUE,	 [CS_TAG_ARRAY] = JENTRY_ISCONTAINER,
	[CS_TAG_OBJECT] = JENTRY_ISCONTAINER};

/* Give a container its tag, if its entries lie within it. */
static inline bool
accept_container(CsJson *value)
{
	uint32 flags;

	if (value->nbytes < sizeof(uint32))
		return false;
	flags = *(const uint32 *) value->data & ~JB_CMASK;
	value->tag = flags == JB_FOBJECT ? CS_TAG_OBJECT : CS_TAG_ARRAY;
	return (flags == JB_FOBJECT || flags == JB_FARRAY) &&
		   cs_json_nitems(*value) < value->nbytes / sizeof(JEntry);
}

static inline bool
skip_padding(CsJson *value)
{
	uint32 npadding = -(uintptr_t) value->data % sizeof(uint32);

	if (value->nbytes < npadding + sizeof(uint32))
		return false;
	value->data += npadding;
	value->nbytes -= npadding;
	return (uint64) ((const uint32 *) value->data)[-1] >> (32 - 8 * npadding) == 0;
}

static inline bool
accept_item(JEntry entry, CsJson *item)
{
	switch (entry & JENTRY_TYPEMASK)
	{
		case JENTRY_ISSTRING:
			return true;
		case JENTRY_ISNUMERIC:
			item->tag = CS_TAG_NUMBER;
			return skip_padding(item) && VARATT_IS_4B_U(item->data) &&
				   VARSIZE(item->data) == item->nbytes && item->nbytes > VARHDRSZ &&
				   item->nbytes % sizeof(uint16) == 0;
		case JENTRY_ISCONTAINER:
			return skip_padding(item) && accept_container(item);
		default:
			item->tag = JBE_ISNULL(entry) ? CS_TAG_NULL : CS_TAG_FALSE + JBE_ISBOOL_TRUE(entry);
			return item->nbytes == 0 && (entry & JENTRY_TYPEMASK) == entry_types[item->tag];
	}
}

bool
cs_json_split(CsJson container, CsJson *items)
{
	const JEntry *entries = (const JEntry *) container.data + 1;
	uint32		  nitems = cs_json_nitems(container);
	uint32		  nkeys = nitems - cs_json_count(container);
	const char	 *data = (const char *) (entries + nitems);
	uint32		  nbytes = container.data + container.nbytes - data;
	uint32		  offset = 0;

	for (uint32 i = 0; i < nitems; i++)
	{
		JEntry entry = entries[i];
		bool   has_offset = i % JB_OFFSET_STRIDE == 0;
		uint32 end = JBE_OFFLENFLD(entry) + (has_offset ? 0 : offset);

		items[i] = (CsJson){data + offset, end - offset, CS_TAG_STRING};
		if (JBE_HAS_OFF(entry) != has_offset || end < offset || end > nbytes ||
			!(i < nkeys ? JBE_ISSTRING(entry) : accept_item(entry, &items[i])))
			return false;
		offset = end;
	}
	return offset == nbytes;
}

/* A scalar alone is stored as an array of one. */
bool
cs_json_from_datum(Datum jsonb, CsJson *value)
{
	CsJson root = {VARDATA(DatumGetPointer(jsonb)), VARSIZE(DatumGetPointer(jsonb)) - VARHDRSZ,
				   CS_TAG_ARRAY};

	if (root.nbytes >= 2 * sizeof(uint32) &&
		*(const uint32 *) root.data == (JB_FSCALAR | JB_FARRAY | 1))
		return cs_json_split(root, value) && value->tag < CS_TAG_ARRAY;
	*value = root;
	return root.nbytes <= JENTRY_OFFLENMASK && accept_container(value);
}

/* Append items, whose entries are numbered from first on.  Returns the new end of the data. */
static pg_attribute_always_inline Size
put_items(const CsJson *items, uint32 count, JEntry *entries, uint32 first, char *data, Size offset,
		  const bool are_keys)
{
	for (uint32 i = 0; i < count; i++)
	{
		CsJson item = items[i];
		JEntry type = are_keys ? JENTRY_ISSTRING : entry_types[item.tag];
		Size   start = offset;

		if (!are_keys)
		{
			/* The types of numbers and containers, and only those, end in 01. */
			Size mask = (type >> ENTRY_TYPE_SHIFT & 3) == 1 ? sizeof(uint32) - 1 : 0;

			memset(data + offset, 0, sizeof(uint32));
			offset += -offset & mask;
		}
		cs_json_copy(data + offset, item.data, item.nbytes);
		offset += item.nbytes;
		entries[first + i] = type | (offset - start);
	}
	return offset;
}

CsJson
cs_json_build(const CsJson *keys, const CsJson *values, uint32 count, CsArena *arena)
{
	uint32	nkeys = keys != NULL ? count : 0;
	Size	head_nbytes = (1 + (Size) nkeys + count) * sizeof(JEntry);
	Size	nbytes = head_nbytes;
	uint32	offset = 0;
	char   *result;
	JEntry *entries;

	for (uint32 i = 0; i < nkeys; i++)
		nbytes += keys[i].nbytes;
	for (uint32 i = 0; i < count; i++)
		nbytes += values[i].nbytes;
	if (nbytes > JENTRY_OFFLENMASK)
		return (CsJson){0};
	result = cs_arena_alloc(arena, VARHDRSZ + nbytes + count * (sizeof(uint32) - 1));
	entries = (JEntry *) (result + VARHDRSZ) + 1;
	entries[-1] = count | (keys != NULL ? JB_FOBJECT : JB_FARRAY);
	nbytes = put_items(keys, nkeys, entries, 0, result + VARHDRSZ + head_nbytes, 0, true);
	nbytes = head_nbytes + put_items(values, count, entries, nkeys, result + VARHDRSZ + head_nbytes,
									 nbytes, false);

	/* Some entries hold where their item ends instead of its length. */
	for (uint32 i = 0, summed = 0; i < nkeys + count; i += JB_OFFSET_STRIDE)
	{
		while (summed <= i)
			offset += JBE_OFFLENFLD(entries[summed++]);
		entries[i] = (entries[i] & JENTRY_TYPEMASK) | JENTRY_HAS_OFF | offset;
	}
	SET_VARSIZE(result, VARHDRSZ + nbytes);
	arena->next = result + MAXALIGN(VARHDRSZ + nbytes);
	return (CsJson){nbytes <= JENTRY_OFFLENMASK ? result + VARHDRSZ : NULL, nbytes,
					keys != NULL ? CS_TAG_OBJECT : CS_TAG_ARRAY};
}

Datum
cs_json_to_datum(CsJson value, CsArena *arena)
{
	if (value.tag < CS_TAG_ARRAY)
	{
		value = cs_json_build(NULL, &value, 1, arena);
		if (value.data == NULL)
			return (Datum) 0;
		*(uint32 *) value.data |= JB_FSCALAR;
	}
	return PointerGetDatum(value.data - VARHDRSZ);
}
