/*
 * logrow.c
 *		Form and deform rows of the log.
 */
#include "postgres.h"

#include "compat.h"
#include "storage/logrow.h"
#include "utils/memutils.h"

static Size
value_nbytes(Form_pg_attribute attribute, Datum value)
{
	if (attribute->attlen == -1)
		return VARHDRSZ + VARSIZE_ANY_EXHDR(DatumGetPointer(value));
	return att_addlength_datum(0, attribute->attlen, value);
}

static Size
align_value(Form_pg_attribute attribute, Size offset)
{
	return attribute->attalign == TYPALIGN_DOUBLE ? DOUBLEALIGN(offset) : INTALIGN(offset);
}

CsLogRow *
cs_logrow_form(TupleDesc descriptor, const Datum *values, const bool *isnull, Size *nbytes)
{
	Size  nulls_offset = sizeof(CsLogRow);
	Size  cells_end = sizeof(CsLogRow);
	Size  values_start;
	Size  end;
	char *bytes;

	for (int i = 0; i < descriptor->natts; i++)
		cs_logrow_next_cell(TupleDescAttr(descriptor, i), &nulls_offset);
	end = values_start = nulls_offset + BITMAPLEN(descriptor->natts);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		if (!cs_logrow_is_in_cell(attribute) && !isnull[i])
			end = align_value(attribute, end) + value_nbytes(attribute, values[i]);
	}
	*nbytes = MAXALIGN(end);
	if (*nbytes > PG_UINT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is too big: size %zu, maximum size %u", *nbytes, PG_UINT32_MAX));

	bytes = palloc_extended(*nbytes, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	((CsLogRow *) bytes)->natts = descriptor->natts;
	((CsLogRow *) bytes)->nulls_offset = nulls_offset;
	end = values_start;
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		char			 *cell = bytes + cs_logrow_next_cell(attribute, &cells_end);

		if (isnull[i])
			bytes[nulls_offset + i / 8] |= 1 << (i % 8);
		else if (attribute->attbyval)
			store_att_byval(cell, values[i], attribute->attlen);
		else if (cs_logrow_is_in_cell(attribute))
			memcpy(cell, DatumGetPointer(values[i]), attribute->attlen);
		else
		{
			Size length = value_nbytes(attribute, values[i]);

			end = align_value(attribute, end);
			*(uint32 *) cell = end;
			if (attribute->attlen == -1)
			{
				SET_VARSIZE(bytes + end, length);
				memcpy(VARDATA(bytes + end), VARDATA_ANY(DatumGetPointer(values[i])),
					   length - VARHDRSZ);
			}
			else
				memcpy(bytes + end, DatumGetPointer(values[i]), length);
			end += length;
		}
	}
	return (CsLogRow *) bytes;
}

void
cs_logrow_deform(const CsLogRow *row, TupleDesc descriptor, int first, int end, Datum *values,
				 bool *isnull)
{
	Size cells_end = sizeof(CsLogRow);

	for (int i = 0; i < first; i++)
		cs_logrow_next_cell(TupleDescAttr(descriptor, i), &cells_end);
	for (int i = first; i < end; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		values[i] = cs_logrow_value(row, descriptor, i, cs_logrow_next_cell(attribute, &cells_end),
									&isnull[i]);
		isnull[i] |= attribute->attisdropped;
	}
}
