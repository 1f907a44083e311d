/*
 * bitpack.c
 *		Pack, unpack and filter integers of any width.
 *
 * Every group of eight values has the same byte offsets and shifts, so they
 * are worked out once for a call.  Each lane of a register is loaded with the
 * eight bytes around its value and shifted by its own amount.  Narrow values
 * share a load, which the processor broadcasts for free.
 */
#include "postgres.h"

#include "encoding/bitpack.h"

/* The widest values of which two, four or eight come from one load. */
#define MAX_PAIR_WIDTH CS_BITPACK_MAX_NARROW_WIDTH
#define MAX_QUAD_WIDTH 16
#define MAX_OCTET_WIDTH 8

/* The first byte of the load that holds a group's value, and the value's place in it. */
#define LOAD_OFFSET(index) ((index) / per_load * per_load * width / 8)
#define LOAD(index) cs_load_uint64(packed + LOAD_OFFSET(index))
#define SHIFT(index) ((index) *width - LOAD_OFFSET(index) * 8)

/* Append values to a bit stream, first joining per_store of them in a word. */
static pg_attribute_always_inline void
pack_groups(const uint64 *values, int ngroups, Size width, char *packed, const int per_store)
{
	for (int group = 0; group < ngroups; group++, values += 8, packed += width)
	{
		uint64 carry = 0;

		for (int i = 0; i < 8; i += per_store)
		{
			Size   shift = i * width % 8;
			uint64 word = 0;

			for (int j = 0; j < per_store; j++)
				word |= values[i + j] << (j * width);
			word = word << shift | carry;
			memcpy(packed + i * width / 8, &word, sizeof(word));

			/* Keep the last byte if it is not full. */
			carry =
				(shift + per_store * width) % 8 ? word >> ((shift + per_store * width) & 56) : 0;
		}
	}
}

CS_KERNEL(void, pack, (const uint64 *values, int ngroups, int width, char *packed), (values, ngroups, width, packed))
{
	if (width <= MAX_OCTET_WIDTH)
		pack_groups(values, ngroups, width, packed, 8);
	else if (width <= MAX_QUAD_WIDTH)
		pack_groups(values, ngroups, width, packed, 4);
	else if (width <= MAX_PAIR_WIDTH)
		pack_groups(values, ngroups, width, packed, 2);
	else
		pack_groups(values, ngroups, width, packed, 1);
}

void
cs_bitpack(const uint64 *values, int nvalues, int width, char *packed)
{
	int	   ngroups = nvalues / 8;
	uint64 last[8] = {0};

	pack(values, ngroups, width, packed);
	if (nvalues % 8 == 0)
		return;
	memcpy(last, values + ngroups * 8, nvalues % 8 * sizeof(uint64));
	pack(last, 1, width, packed + ngroups * width);
}

static pg_attribute_always_inline bool
unpack_groups(const char *packed, int nvalues, const CsFrame *frame, int64 *values,
			  const int per_load, const bool has_step)
{
	const Size		 width = frame->width;
	const uint64	 mask = (UINT64CONST(1) << width) - 1;
	const uint64	 base = frame->base;
	const uint64	 step = frame->step;
	const uint64	 limit = frame->limit;
	const CsUint64x4 low_shifts = {SHIFT(0), SHIFT(1), SHIFT(2), SHIFT(3)};
	const CsUint64x4 high_shifts = {SHIFT(4), SHIFT(5), SHIFT(6), SHIFT(7)};
	CsUint64x4		 room = {0};

	for (const int64 *end = values + nvalues; values < end; values += 8, packed += width)
	{
		CsUint64x4 low = {LOAD(0), LOAD(1), LOAD(2), LOAD(3)};
		CsUint64x4 high = {LOAD(4), LOAD(5), LOAD(6), LOAD(7)};

		low = low >> low_shifts & mask;
		high = high >> high_shifts & mask;
		room |= (limit - low) | (limit - high);
		*(CsUint64x4 *) values = (has_step ? low * step : low) + base;
		*(CsUint64x4 *) (values + 4) = (has_step ? high * step : high) + base;
	}
	return (int64) (room[0] | room[1] | room[2] | room[3]) >= 0;
}

static pg_attribute_always_inline bool
unpack_odd(const char *packed, int nvalues, const CsFrame *frame, int64 *values,
		   const bool has_step)
{
	if (frame->width <= MAX_QUAD_WIDTH)
		return unpack_groups(packed, nvalues, frame, values, 4, has_step);
	if (frame->width <= MAX_PAIR_WIDTH)
		return unpack_groups(packed, nvalues, frame, values, 2, has_step);
	return unpack_groups(packed, nvalues, frame, values, 1, has_step);
}

static pg_attribute_always_inline bool
unpack_words(const char *packed, int nvalues, const CsFrame frame, int64 *restrict values,
			 const bool has_step)
{
	uint64 nover = 0;

	for (int i = 0; i < nvalues; i++)
	{
		uint64 word = cs_load_uint64(packed + i * sizeof(uint64));

		nover += word > frame.limit;
		values[i] = (has_step ? word * frame.step : word) + frame.base;
	}
	return nover == 0;
}

CS_KERNEL(bool, unpack, (const char *packed, int nvalues, const CsFrame *frame, int64 *values),
		  (packed, nvalues, frame, values))
{
	if (frame->width == 64)
		return frame->step == 1 ? unpack_words(packed, nvalues, *frame, values, false) :
								  unpack_words(packed, nvalues, *frame, values, true);
	return frame->step == 1 ? unpack_odd(packed, nvalues, frame, values, false) :
							  unpack_odd(packed, nvalues, frame, values, true);
}

bool
cs_bitunpack(const char *packed, int nvalues, const CsFrame *frame, int64 *values)
{
	return unpack(packed, nvalues, frame, values);
}

/* Each 64-bit lane yields two neighbours, which become its two halves. */
static pg_attribute_always_inline bool
unpack_pairs(const char *packed, int nvalues, const CsFrame *frame, uint32 *values,
			 const int per_load)
{
	const Size		 width = frame->width;
	const uint64	 mask = (UINT64CONST(1) << width) - 1;
	const uint32	 base = frame->base;
	const uint32	 limit = frame->limit;
	const CsUint64x4 shifts = {SHIFT(0), SHIFT(2), SHIFT(4), SHIFT(6)};
	const CsUint64x4 spread = (CsUint64x4){32, 32, 32, 32} - width;
	CsUint32x8		 room = {0};
	uint32			 any = 0;

	for (const uint32 *end = values + nvalues; values < end; values += 8, packed += width)
	{
		CsUint64x4 pairs = (CsUint64x4){LOAD(0), LOAD(2), LOAD(4), LOAD(6)} >> shifts;
		CsUint32x8 group = (CsUint32x8) ((pairs & mask) | (pairs << spread & mask << 32));

		room |= limit - group;
		*(CsUint32x8 *) values = group + base;
	}
	for (int i = 0; i < 8; i++)
		any |= room[i];
	return (int32) any >= 0;
}

CS_KERNEL(bool, unpack_narrow, (const char *packed, int nvalues, const CsFrame *frame, uint32 *values),
		  (packed, nvalues, frame, values))
{
	if (frame->width <= MAX_OCTET_WIDTH)
		return unpack_pairs(packed, nvalues, frame, values, 8);
	if (frame->width <= MAX_QUAD_WIDTH)
		return unpack_pairs(packed, nvalues, frame, values, 4);
	return unpack_pairs(packed, nvalues, frame, values, 2);
}

bool
cs_bitunpack_narrow(const char *packed, int nvalues, const CsFrame *frame, uint32 *values)
{
	return unpack_narrow(packed, nvalues, frame, values);
}

/*
 * A lane's two values are left either side of its middle, and the bounds are
 * shifted to match.  Moving min to the least integer leaves one comparison.
 */
static pg_attribute_always_inline void
filter_pairs(const char *all, int nwords, Size width, uint64 min, uint64 max, uint64 flip,
			 uint64 *words, const int per_load)
{
	const uint64	 both = (UINT64CONST(1) << 32) + (UINT64CONST(1) << (32 - width));
	const uint64	 mask = both * ((UINT64CONST(1) << width) - 1);
	const CsUint64x4 shifts = {SHIFT(0), SHIFT(2), SHIFT(4), SHIFT(6)};
	const CsUint64x4 spread = (CsUint64x4){32, 32, 32, 32} - width;
	const CsInt32x8	 bias = PG_INT32_MIN - (CsInt32x8) ((CsUint64x4){min, min, min, min} * both);
	const CsInt32x8	 top = (CsInt32x8) ((CsUint64x4){max, max, max, max} * both) + bias;

	for (int word = 0; word < nwords; word++)
	{
		const char *packed = all + word * width * 8;
		CsUint32x8	outside[2] = {0};

		if (words[word] == 0)
			continue;
#pragma GCC unroll 8
		for (int group = 0; group < 8; group++, packed += width)
		{
			CsUint64x4 pairs =
				(CsUint64x4){LOAD(0), LOAD(2), LOAD(4), LOAD(6)} >> shifts << spread & mask;

			outside[group / 4] |= (CsUint32x8) ((CsInt32x8) pairs + bias > top) &
								  (CsUint32x8){1, 2, 4, 8, 16, 32, 64, 128} << group % 4 * 8;
		}
		words[word] &= cs_join_lane_bits(&outside[0], &outside[1]) ^ flip;
	}
}

CS_KERNEL(void, filter, (const char *packed, int nwords, int width, uint32 min, uint32 max, uint64 flip, uint64 *words),
		  (packed, nwords, width, min, max, flip, words))
{
	if (width <= MAX_OCTET_WIDTH)
		filter_pairs(packed, nwords, width, min, max, flip, words, 8);
	else if (width <= MAX_QUAD_WIDTH)
		filter_pairs(packed, nwords, width, min, max, flip, words, 4);
	else
		filter_pairs(packed, nwords, width, min, max, flip, words, 2);
}

void
cs_bitpack_filter(const char *packed, int nwords, int width, uint32 min, uint32 max, bool negated,
				  uint64 *words)
{
	filter(packed, nwords, width, min, max, negated ? 0 : PG_UINT64_MAX, words);
}
