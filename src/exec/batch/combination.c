/*
 * combination.c
 *		Pack a few columns into one integer, and unpack them.
 */
#include "postgres.h"

#include "encoding/simd.h"
#include "exec/batch/combination.h"
#include "exec/batch/lanes.h"

/* More combinations of entries than this would seldom repeat. */
#define MAX_NCOMBINATIONS 65536

static inline int
nbits_of(const CsCombination *combination)
{
	return 63 / combination->ncolumns;
}

/* What is added to a code or an integer to make it positive. */
static inline int64
bias_of(const CsCombination *combination)
{
	return INT64CONST(1) << (nbits_of(combination) - 1);
}

CS_KERNEL(void, add_field, (uint64 *restrict keys, const CsVector *vector, const CsMask *present, int64 bias, int shift), (keys, vector, present, bias, shift))
{
	const uint32 *codes = vector->form == CS_FORM_DICT ? vector->codes : NULL;
	const int64	 *lanes = CS_LANES(vector);

	for (int w = 0; w < CS_MASK_NWORDS; w++)
		for (int64 word = present->words[w], j = 0, i = w * INT64CONST(64); word != 0 && j < 64;
			 j++, i++)
			keys[i] |= (uint64) (((codes ? codes[i] : lanes[i]) + bias) & CS_LANE_SELECTED(word, j))
					   << shift;
}

bool
cs_combination_pack(CsCombination *combination, CsBatch *batch, const CsRows *rows, bool *changed,
					CsVector *keys)
{
	int64 *lanes = cs_scratch_lanes(batch->scratch, batch->nrows);
	int64  bias = bias_of(combination);
	uint64 ncombinations = 1;

	cs_lanes_fill(lanes, batch->nrows, 0);
	for (int i = 0; i < combination->ncolumns; i++)
	{
		const CsVector *vector = cs_batch_column(batch, combination->columns[i]);
		uint64			serial = vector->form == CS_FORM_DICT ? vector->dict->serial : 0;
		CsMask			present = *rows->mask;

		*changed |= serial != combination->serials[i];
		combination->serials[i] = serial;
		combination->vectors[i] = vector;
		if (serial != 0 ? (ncombinations *= vector->dict->nentries) > MAX_NCOMBINATIONS :
						  !vector->has_bounds || vector->min <= -bias || vector->max >= bias)
			return false;
		cs_mask_remove(&present, vector->nulls);
		add_field((uint64 *) lanes, vector, &present, bias, i * nbits_of(combination));
	}
	*keys = (CsVector){.values = (Datum *) lanes};
	return true;
}

const CsVector *
cs_combination_unpack(const CsCombination *combination, CsScratch *scratch, int column,
					  const CsVector *keys, int nrows)
{
	int64	*lanes = cs_scratch_lanes(scratch, nrows);
	uint32	*codes = cs_scratch_array(scratch, nrows, sizeof(uint32));
	int64	 bias = bias_of(combination);
	CsMask	 nulls = {0};
	CsVector vector;
	int		 i = 0;

	while (combination->columns[i] != column)
		i++;
	for (int row = 0; row < nrows; row++)
	{
		int64 field = keys->values[row] >> i * nbits_of(combination) & (2 * bias - 1);

		if (field == 0)
			cs_mask_set(&nulls, row);
		codes[row] = lanes[row] = field == 0 ? 0 : field - bias;
	}
	vector = (CsVector){.values = (Datum *) lanes};
	if (combination->serials[i] != 0)
		vector =
			(CsVector){.form = CS_FORM_DICT, .codes = codes, .dict = combination->vectors[i]->dict};
	vector.nulls = cs_scratch_nulls(scratch, &nulls);
	return cs_scratch_vector(scratch, &vector);
}
