/*
 * sort.c
 *		A merge sort without branches on the values, which could not be predicted.
 *
 * Runs of one length are merged from both ends at once.  Neither end can then
 * run off its input, and the processor overlaps the two.
 */
#include "postgres.h"

#include "sketch/sort.h"

static inline void
merge_equal(const int64 *left, int length, int64 *restrict out)
{
	const int64 *right = left + length;
	const int64 *left_last = right - 1;
	const int64 *right_last = left_last + length;

	for (int i = 0; i < length; i++)
	{
		bool right_is_less = *right < *left;
		bool left_is_greater = *left_last > *right_last;

		out[i] = Min(*left, *right);
		out[2 * length - 1 - i] = Max(*left_last, *right_last);
		right += right_is_less;
		left += !right_is_less;
		left_last -= left_is_greater;
		right_last -= !left_is_greater;
	}
}

static inline void
merge_unequal(const int64 *left, const int64 *middle, const int64 *end, int64 *restrict out)
{
	const int64 *right = middle;

	while (left < middle && right < end)
	{
		bool right_is_less = *right < *left;

		*out++ = Min(*left, *right);
		right += right_is_less;
		left += !right_is_less;
	}
	memcpy(out, left < middle ? left : right, (middle - left + end - right) * sizeof(int64));
}

void
cs_sketch_sort(int64 *values, int nvalues)
{
	int64  spare[CS_SKETCH_MAX_NVALUES];
	int64 *from = values;
	int64 *to = spare;

	Assert(nvalues <= CS_SKETCH_MAX_NVALUES);
	for (int length = 1; length < nvalues; length *= 2)
	{
		int64 *filled = to;
		int	   first = 0;

		for (; first + 2 * length <= nvalues; first += 2 * length)
			if (length >= 8 && from[first + length - 1] <= from[first + length])
				memcpy(to + first, from + first, sizeof(int64) * 2 * length);
			else
				merge_equal(from + first, length, to + first);
		merge_unequal(from + first, from + Min(first + length, nvalues), from + nvalues,
					  to + first);
		to = from;
		from = filled;
	}
	if (from != values)
		memcpy(values, from, nvalues * sizeof(int64));
}
