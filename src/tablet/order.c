/*
 * order.c
 *		Turn a vector of lanes into keys.
 */
#include "postgres.h"

#include "tablet/order.h"

CS_KERNEL(void, convert, (CsKind kind, const int64 *lanes, uint32 count, int64 *keys), (kind, lanes, count, keys))
{
	if (kind == CS_KIND_FLOAT4)
		for (Size i = 0; i < count; i++)
			keys[i] = cs_key_of_lane(CS_KIND_FLOAT4, lanes[i]);
	else
		for (Size i = 0; i < count; i++)
			keys[i] = cs_key_of_lane(CS_KIND_FLOAT8, lanes[i]);
}

void
cs_keys_of_lanes(CsKind kind, const int64 *lanes, uint32 count, int64 *keys)
{
	if (cs_kind_is_float(kind))
		convert(kind, lanes, count, keys);
	else if (keys != lanes)
		memcpy(keys, lanes, count * sizeof(int64));
}
