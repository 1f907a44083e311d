/*
 * spool.c
 *		Turn vectors into rows of words, and back.
 */
#include "postgres.h"

#include "exec/batch/lanes.h"
#include "exec/batch/spool.h"
#include "storage/type.h"

static const CsVector *
load_column(CsBatch *batch, int column)
{
	CsSpool		*spool = batch->owner;
	Size		 stride = spool->stride;
	const int64 *null_bits = spool->rows + spool->ncolumns + column / 64;
	CsVector	 vector = cs_vector_of_words(batch->scratch, spool->rows + column, null_bits,
											 column % 64, stride, batch->nrows);

	if (spool->types[column].kind == CS_KIND_NUMERIC && spool->words[column].length == 0)
	{
		vector.form = CS_FORM_DECIMAL;
		vector.scale = Max(spool->words[column].scale, 0);
	}
	return cs_scratch_vector(batch->scratch, &vector);
}

void
cs_spool_init(CsSpool *spool, TupleDesc descriptor)
{
	*spool = (CsSpool){descriptor->natts, descriptor->natts + descriptor->natts / 64 + 1,
					   palloc(descriptor->natts * sizeof(CsType))};
	for (int i = 0; i < spool->ncolumns; i++)
		spool->types[i] = cs_type_of(TupleDescAttr(descriptor, i)->atttypid);
	cs_scratch_init(&spool->scratch);
	cs_batch_init(&spool->batch, spool->ncolumns, &spool->scratch, load_column, spool);
}

void
cs_spool_write(CsSpool *spool, CsExchange *exchange, CsBatch *batch, const uint8 *partitions)
{
	CsScratch *scratch = batch->scratch;
	CsRows	   rows = cs_rows_of(scratch, &batch->active, batch->nrows);
	Size	   stride = spool->stride;
	int64 *restrict out = cs_scratch_array(scratch, rows.count, stride * sizeof(int64));
	CsWord *words = memset(cs_arena_alloc(&scratch->arena, stride * sizeof(CsWord)), 0,
						   stride * sizeof(CsWord));
	uint8	listed[CS_VECTOR_NROWS];

	for (Size word = spool->ncolumns; word < stride; word++)
		for (int i = 0; i < rows.count; i++)
			out[i * stride + word] = 0;
	for (int c = 0; c < spool->ncolumns; c++)
	{
		const CsVector *vector = cs_batch_column(batch, c);
		bool			is_decimal = vector->form == CS_FORM_DECIMAL && vector->dscales == NULL;
		const Datum	   *values =
			   is_decimal ? vector->values : cs_vector_datums(scratch, vector, &rows);

		if (is_decimal)
			words[c].scale = (int8) vector->scale;
		else if (!cs_type_is_by_value(spool->types[c]))
			words[c].length = spool->types[c].length;
		for (int i = 0; i < rows.count; i++)
			out[i * stride + c] = (int64) values[rows.list[i]];
		for (int i = 0; vector->nulls != NULL && i < rows.count; i++)
		{
			uint64 isnull = cs_mask_test(vector->nulls, rows.list[i]);

			out[i * stride + c] &= (int64) isnull - 1;
			out[i * stride + spool->ncolumns + c / 64] |= (int64) (isnull << c % 64);
		}
	}
	for (int i = 0; i < rows.count; i++)
		listed[i] = partitions != NULL ? partitions[rows.list[i]] : 0;
	cs_exchange_write(exchange, out, rows.count, words, listed);
}

CsBatch *
cs_spool_read(CsSpool *spool, CsExchange *exchange)
{
	int nrows = cs_exchange_read(exchange, &spool->rows, &spool->words);

	cs_scratch_reset(&spool->scratch);
	cs_batch_begin(&spool->batch, nrows);
	return nrows > 0 ? &spool->batch : NULL;
}
