/*
 * order.h
 *		Keys: integers that sort as the values they stand for.
 *
 * Bounds, zone maps, bloom filters and predicates all work on keys, so that
 * they cannot disagree about NaN, -0 or padding.  An integer or a decimal is
 * its own key.
 */
#ifndef CS_ORDER_H
#define CS_ORDER_H

#include "encoding/simd.h"
#include "encoding/slice.h"
#include "port/pg_bswap.h"

/* One more than the bits of infinity. */
#define CS_KEY_OF_NAN INT64CONST(0x7FF0000000000001)

static inline bool
cs_kind_is_float(CsKind kind)
{
	return kind == CS_KIND_FLOAT4 || kind == CS_KIND_FLOAT8;
}

static inline bool
cs_kind_is_by_value(CsKind kind)
{
	return kind == CS_KIND_INT || cs_kind_is_float(kind);
}

static inline bool
cs_kind_is_bytewise(CsKind kind)
{
	return kind == CS_KIND_BYTES || kind == CS_KIND_PADDED || kind == CS_KIND_FIXED;
}

static pg_attribute_always_inline int64
cs_key_of_lane(CsKind kind, int64 lane)
{
	int64 magnitude;

	if (!cs_kind_is_float(kind))
		return lane;
	if (kind == CS_KIND_FLOAT4)
		lane = Float8GetDatum(DatumGetFloat4(lane));
	magnitude = lane & PG_INT64_MAX;
	return magnitude >= CS_KEY_OF_NAN ? CS_KEY_OF_NAN : lane < 0 ? -magnitude : magnitude;
}

/* keys may be the lanes themselves. */
extern void cs_keys_of_lanes(CsKind kind, const int64 *lanes, uint32 count, int64 *keys);

/*
 * A string's first 15 bytes, padded with zeros, and then its length up to 16.
 * A lesser prefix means a lesser string, and a short string has its own.
 */
typedef uint128 CsPrefix;

#define CS_PREFIX_NBYTES 15

static inline CsPrefix
cs_prefix_of(CsSlice slice)
{
	char bytes[CS_PREFIX_NBYTES + 1] = {0};

	if (slice.nbytes > CS_PREFIX_NBYTES)
		return (CsPrefix) pg_bswap64(cs_load_uint64(slice.data)) << 64 |
			   (pg_bswap64(cs_load_uint64(slice.data + 8)) & ~UINT64CONST(0xFF)) |
			   (CS_PREFIX_NBYTES + 1);
	memcpy(bytes, slice.data, slice.nbytes);
	return (CsPrefix) pg_bswap64(cs_load_uint64(bytes)) << 64 |
		   pg_bswap64(cs_load_uint64(bytes + 8)) | slice.nbytes;
}

static inline bool
cs_prefix_is_whole(CsPrefix prefix)
{
	return (uint8) prefix <= CS_PREFIX_NBYTES;
}

#endif
