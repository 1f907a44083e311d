/*
 * json.h
 *		Take jsonb's containers apart, and put them together.  Private to this folder.
 *
 * A container is a count, an entry for each item, and the items' bytes; an
 * object's items are its keys and then its values.  Numbers and containers are
 * aligned to four bytes, so a container means the same wherever it lies.
 *
 * Splitting accepts only the bytes that building would give back.  Those are
 * the ones that PostgreSQL writes.
 */
#ifndef CS_JSON_H
#define CS_JSON_H

#include "encoding/arena.h"
#include "tablet/nested.h"
#include "utils/jsonb.h"

#define CS_TAG_MISSING (CS_TAG_OBJECT + 1)

/* Building reads this far past the start of any item. */
#define CS_JSON_SLACK_NBYTES 32

/* The bytes of a string, a whole numeric or a container, without padding. */
typedef struct CsJson
{
	const char *data;
	uint32		nbytes;
	uint32		tag;
} CsJson;

static inline CsSlice
cs_json_slice(CsJson value)
{
	return (CsSlice){value.data, value.nbytes};
}

/* Short items are copied at one length, which spares a call.  What follows one may be the copy. */
static inline void
cs_json_copy(char *destination, const char *data, Size nbytes)
{
	char bytes[CS_JSON_SLACK_NBYTES];

	if (likely(nbytes <= sizeof(bytes)))
		memcpy(destination, memcpy(bytes, data, sizeof(bytes)), sizeof(bytes));
	else
		memcpy(destination, data, nbytes);
}

/* The elements of an array, or the pairs of an object. */
static inline uint32
cs_json_count(CsJson container)
{
	return *(const uint32 *) container.data & JB_CMASK;
}

static inline uint32
cs_json_nitems(CsJson container)
{
	return cs_json_count(container) << (container.tag == CS_TAG_OBJECT);
}

/* The order of an object's keys. */
static inline int
cs_json_compare_keys(CsSlice a, CsSlice b)
{
	if (a.nbytes != b.nbytes)
		return a.nbytes < b.nbytes ? -1 : 1;
	for (Size i = 0; i < a.nbytes; i++)
		if (a.data[i] != b.data[i])
			return (uint8) a.data[i] - (uint8) b.data[i];
	return 0;
}

/* These two return false for bytes that they do not accept.  The Datum has a four-byte header. */
extern bool cs_json_from_datum(Datum jsonb, CsJson *value);
extern bool cs_json_split(CsJson container, CsJson *items);

/* An object, or without keys an array.  Its data is NULL if it would be too large for jsonb. */
extern CsJson cs_json_build(const CsJson *keys, const CsJson *values, uint32 count, CsArena *arena);

/* A container must be a whole Datum's, or come from cs_json_build().  Zero if too large. */
extern Datum cs_json_to_datum(CsJson value, CsArena *arena);

#endif
