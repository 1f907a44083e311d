/*
 * strip.c
 *		Transpose the lanes of a few rows.
 */
#include "postgres.h"

#include "storage/strip.h"

#define LOOKAHEAD_NCOLUMNS 6

void
cs_strip_init(CsStrip *strip, int width)
{
	Size ncells = (Size) CS_STRIP_NROWS * width;

	*strip =
		(CsStrip){width, -1, palloc0(ncells * sizeof(Datum)), memset(palloc(ncells), true, ncells)};
}

void
cs_strip_fill(CsStrip *strip, int index, Datum value, bool isnull)
{
	for (int i = index; i < CS_STRIP_NROWS * strip->width; i += strip->width)
	{
		strip->values[i] = value;
		strip->isnull[i] = isnull;
	}
}

static void
load(CsStrip *strip, const CsStripColumn *columns, int ncolumns, int first)
{
	Size width = strip->width;

	for (const CsStripColumn *column = columns; column < columns + ncolumns; column++)
	{
		Datum *restrict values = strip->values + column->index;
		bool *restrict isnull = strip->isnull + column->index;
		const Datum *lanes = column->values;
		uint64		 nulls;

		if (columns + ncolumns - column > LOOKAHEAD_NCOLUMNS &&
			column[LOOKAHEAD_NCOLUMNS].values != NULL)
		{
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].values + first);
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].values + first + CS_STRIP_NROWS - 1);
			__builtin_prefetch(column[LOOKAHEAD_NCOLUMNS].nulls);
		}
		if (lanes == NULL)
			continue;
		nulls = column->nulls != NULL ? column->nulls->words[first / 64] >> first % 64 : 0;
		for (int i = 0; i < CS_STRIP_NROWS; i++)
		{
			values[i * width] = lanes[first + i];
			isnull[i * width] = nulls >> i & 1;
		}
	}
	strip->first = first;
}

void
cs_strip_read(CsStrip *strip, const CsStripColumn *columns, int ncolumns, int lane, Datum *values,
			  bool *isnull)
{
	int	 row = lane % CS_STRIP_NROWS;
	Size start = (Size) row * strip->width;

	if (strip->first != lane - row)
		load(strip, columns, ncolumns, lane - row);
	memcpy(values, strip->values + start, strip->width * sizeof(Datum));
	memcpy(isnull, strip->isnull + start, strip->width);
}
