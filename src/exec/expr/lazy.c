/*
 * lazy.c
 *		Read chunks in the rows of a frame, each once.
 */
#include "postgres.h"

#include "exec/batch/lanes.h"
#include "exec/expr/lazy.h"
#include "exec/expr/pattern.h"

typedef struct Filter
{
	int			 chunk;
	CsPredicate *predicate;
} Filter;

/* The codes of a vector whose rows are the lanes of its frame. */
static const uint32 *
own_lanes(void)
{
	static uint32 lanes[CS_VECTOR_NROWS];

	if (lanes[1] == 0)
		for (int i = 0; i < CS_VECTOR_NROWS; i++)
			lanes[i] = i;
	return lanes;
}

static const CsVector *
read_all(const CsFrame *frame, CsCursor *cursor)
{
	if (frame->positions != NULL)
		return cs_cursor_gather(cursor, frame->positions, frame->nlanes);
	return cs_cursor_read(cursor, frame->vectorno, frame->rows, frame->nlanes);
}

static bool
is_dense(const CsFrame *frame)
{
	return frame->positions == NULL && frame->rows == NULL;
}

/* Set the values of some lanes, or their bits in *nulls. */
static void
read_some(const CsFrame *frame, int chunk, bool is_first, const CsMask *lanes, Datum *values,
		  CsMask *nulls)
{
	CsPlace		   *place = frame->place;
	CsCursor	   *cursor = cs_place_reader(place, cs_place_open(place, chunk, !is_first));
	CsType			type = cs_tablet_summary(place->tablet, chunk)->type;
	CsMask			present = *lanes;
	uint16			list[CS_VECTOR_NROWS + 8];
	uint32			positions[CS_VECTOR_NROWS];
	const CsVector *packed;
	int				count;

	if (is_dense(frame))
		cs_cursor_filter(cursor, frame->vectorno, cs_tags_predicate(CS_TAGS_ANY), &present);
	count = cs_mask_rows(&present, list);
	for (int i = 0; i < count; i++)
		positions[i] = cs_frame_position(frame, list[i]);
	packed = count > 0 ? cs_cursor_gather(cursor, positions, count) : NULL;
	for (int i = 0; i < count; i++)
	{
		if (packed->nulls != NULL && cs_mask_test(packed->nulls, i))
			cs_mask_unset(&present, list[i]);
		else
			values[list[i]] = is_first ? packed->values[i] :
										 cs_lane_copy(frame->scratch, packed->values[i], type);
	}
	cs_mask_or(nulls, lanes);
	cs_mask_remove(nulls, &present);
}

/* Add some lanes to the Datums that have been read, if any have. */
static void
read_more(const CsFrame *frame, int chunk, CsOpenChunk *open, const CsMask *lanes)
{
	CsScratch *scratch = frame->scratch;
	bool	   is_first = open->frame != frame->serial;
	Datum	  *values = is_first ? (Datum *) cs_scratch_lanes(scratch, frame->nlanes) :
								   unconstify(Datum *, open->vector->values);
	CsMask	   nulls = {0};

	if (is_first)
		cs_mask_clear(&open->valid);
	else if (open->vector->nulls != NULL)
		nulls = *open->vector->nulls;
	read_some(frame, chunk, is_first, lanes, values, &nulls);
	cs_mask_or(&open->valid, lanes);
	open->vector = cs_scratch_vector(
		scratch, &(CsVector){.values = values, .nulls = cs_scratch_nulls(scratch, &nulls)});
}

/* Strings without a dictionary, and documents, are too dear to decode for lanes that are out or null. */
static bool
is_read_whole(const CsFrame *frame, int chunk, const CsMask *lanes)
{
	const CsSummary *summary = cs_tablet_summary(frame->place->tablet, chunk);

	return summary->form != CS_FORM_DATUM || summary->type.length != -1 ||
		   cs_mask_is_empty(lanes) ||
		   (cs_mask_count(lanes) >= frame->nlanes * 3 / 4 &&
			summary->nnulls <= cs_nested_nrows(frame->place->tablet, chunk) / 2);
}

static const CsVector *
read_eagerly(const CsFrame *frame, int chunk, const CsMask *lanes)
{
	CsOpenChunk *open = cs_place_open(frame->place, chunk, false);
	CsMask		 missing = *lanes;

	if (open->frame == frame->serial)
		cs_mask_remove(&missing, &open->valid);
	else if (is_read_whole(frame, chunk, lanes))
	{
		open->vector = read_all(frame, cs_place_reader(frame->place, open));
		cs_mask_fill(&open->valid, CS_VECTOR_NROWS);
		cs_mask_clear(&missing);
	}
	if (!cs_mask_is_empty(&missing))
		read_more(frame, chunk, open, &missing);
	open->frame = frame->serial;
	return open->vector;
}

/* Whoever fetches a whole dictionary expects no nulls in it, so another value stands in for them. */
static void
assemble(CsDict *dict, const uint32 *codes, int ncodes, Datum *values)
{
	CsLazy		   *lazy = (CsLazy *) dict;
	CsMask			lanes = {0};
	Datum			standin = 0;
	const CsVector *vector;

	for (int i = 0; i < ncodes; i++)
		cs_mask_set(&lanes, codes[i]);
	vector = read_eagerly(lazy->frame, lazy->chunk, &lanes);
	cs_mask_remove(&lanes, vector->nulls);
	for (int i = 0; vector->nulls != NULL && standin == 0 && i < ncodes; i++)
		standin = cs_mask_test(&lanes, codes[i]) ? vector->values[codes[i]] : 0;
	for (int i = 0; i < ncodes; i++)
		values[i] = cs_mask_test(&lanes, codes[i]) ? vector->values[codes[i]] : standin;
}

const CsLazy *
cs_lazy_of(const CsVector *vector)
{
	return vector->form == CS_FORM_DICT && vector->dict->fetch == assemble ?
			   (const CsLazy *) vector->dict :
			   NULL;
}

CsVector *
cs_lazy_create(CsScratch *scratch, const CsFrame *frame, int chunk, const uint32 *codes)
{
	static const CsVector blank = {CS_FORM_DICT};
	CsVector			 *vector = cs_scratch_vector(scratch, &blank);
	CsLazy				 *lazy = cs_arena_alloc(&scratch->arena, sizeof(CsLazy));

	lazy->dict = (CsDict){cs_dict_next_serial(), frame->nlanes, assemble};
	lazy->frame = frame;
	lazy->chunk = chunk;
	lazy->is_shredded = cs_nested_kind(frame->place->tablet, chunk) != CS_NEST_NONE;
	vector->codes = codes != NULL ? codes : own_lanes();
	vector->dict = &lazy->dict;
	return vector;
}

const CsVector *
cs_lazy_move(CsScratch *scratch, const CsVector *vector, int chunk)
{
	CsVector *moved = cs_lazy_create(scratch, cs_lazy_of(vector)->frame, chunk, vector->codes);

	moved->nulls = vector->nulls;
	return moved;
}

/* A copy of a loose vector with the nulls that its chunk has in some rows. */
static const CsVector *
add_nulls(CsScratch *scratch, const CsVector *vector, const CsMask *rows)
{
	const CsLazy *lazy = cs_lazy_of(vector);
	CsMask		  present = *rows;
	CsMask		  nulls = *rows;
	CsVector	 *result;

	if (vector->nulls != NULL)
		cs_mask_or(&nulls, vector->nulls);
	if (cs_tablet_summary(cs_lazy_tablet(lazy), lazy->chunk)->nnulls == 0)
		return vector;
	cs_mask_remove(&present, vector->nulls);
	cs_lazy_filter(vector, lazy->chunk, cs_tags_predicate(CS_TAGS_ANY), &present);
	cs_mask_remove(&nulls, &present);
	result = cs_scratch_vector(scratch, vector);
	result->nulls = cs_scratch_nulls(scratch, &nulls);
	return result;
}

const CsVector *
cs_frame_read(const CsFrame *frame, int chunk, const CsMask *lanes)
{
	CsMask all;

	if (cs_nested_kind(frame->place->tablet, chunk) == CS_NEST_NONE)
		return read_eagerly(frame, chunk, lanes);
	cs_mask_fill(&all, frame->nlanes);
	return add_nulls(frame->scratch, cs_lazy_create(frame->scratch, frame, chunk, NULL), &all);
}

const CsVector *
cs_lazy_read(CsBatch *batch, const CsVector *vector, int chunk, const CsMask *rows)
{
	const CsFrame  *frame = cs_lazy_of(vector)->frame;
	CsMask			present = *rows;
	CsMask			nulls;
	const CsVector *values;
	CsVector	   *result;

	cs_mask_remove(&present, vector->nulls);
	if (vector->codes == own_lanes())
		values = read_eagerly(frame, chunk, &present);
	else
	{
		uint16 *list = cs_scratch_array(batch->scratch, batch->nrows, sizeof(uint16));
		CsMask	lanes = {0};

		memset(list, 0, batch->nrows * sizeof(uint16));
		cs_mask_foreach(row, &present)
			cs_mask_set(&lanes, list[row] = vector->codes[row]);
		values = cs_vector_gather(batch->scratch, read_eagerly(frame, chunk, &lanes), list,
								  batch->nrows);
	}
	if (vector->nulls == NULL)
		return values;
	nulls = *vector->nulls;
	if (values->nulls != NULL)
		cs_mask_or(&nulls, values->nulls);
	result = cs_scratch_vector(batch->scratch, values);
	result->nulls = cs_scratch_nulls(batch->scratch, &nulls);
	return result;
}

const CsVector *
cs_lazy_settle(CsBatch *batch, const CsVector *vector, const CsMask *rows)
{
	const CsLazy *lazy = cs_lazy_of(vector);

	if (lazy == NULL)
		return vector;
	return lazy->is_shredded ? add_nulls(batch->scratch, vector, rows) :
							   cs_lazy_read(batch, vector, lazy->chunk, rows);
}

/* Are the rows of a lazy vector those of a vector of its chunk? */
static bool
is_whole_vector(const CsVector *vector)
{
	return vector->codes == own_lanes() && is_dense(cs_lazy_of(vector)->frame);
}

void
cs_lazy_test(const CsVector *vector, CsVectorTest test, const void *argument, CsMask *rows,
			 CsMask *sure)
{
	const CsFrame *frame = cs_lazy_of(vector)->frame;
	uint16		   list[CS_VECTOR_NROWS + 8];
	uint32		   positions[CS_VECTOR_NROWS];
	int			   count;

	if (is_whole_vector(vector))
	{
		test(argument, frame->place, frame->vectorno, rows, sure);
		return;
	}
	count = cs_mask_rows(rows, list);
	for (int i = 0; i < count; i++)
		positions[i] = cs_frame_position(frame, vector->codes[list[i]]);
	cs_mask_clear(rows);
	cs_mask_clear(sure);
	for (int first = 0, end; first < count; first = end)
	{
		uint32 vectorno = positions[first] / CS_VECTOR_NROWS;
		CsMask possible = {0};
		CsMask passed;

		for (end = first; end < count && positions[end] / CS_VECTOR_NROWS == vectorno; end++)
			cs_mask_set(&possible, positions[end] % CS_VECTOR_NROWS);
		test(argument, frame->place, vectorno, &possible, &passed);
		for (int i = cs_mask_is_empty(&possible) ? end : first; i < end; i++)
		{
			uint32 row = positions[i] % CS_VECTOR_NROWS;

			rows->words[list[i] / 64] |= (uint64) cs_mask_test(&possible, row) << list[i] % 64;
			sure->words[list[i] / 64] |= (uint64) cs_mask_test(&passed, row) << list[i] % 64;
		}
	}
}

static void
apply_filter(const void *argument, CsPlace *place, uint32 vectorno, CsMask *rows, CsMask *sure)
{
	const Filter *filter = argument;

	if (!cs_cursor_filter(cs_place_cursor(place, filter->chunk), vectorno, filter->predicate, rows))
		elog(ERROR, "chunk is not of its predicate's kind");
	*sure = *rows;
}

void
cs_lazy_filter(const CsVector *vector, int chunk, CsPredicate *predicate, CsMask *rows)
{
	CsMatch match = cs_tablet_match_bounds(cs_lazy_tablet(cs_lazy_of(vector)), chunk, predicate);
	CsMask	sure;

	if (match == CS_MATCH_NONE)
		cs_mask_clear(rows);
	else if (match == CS_MATCH_MAYBE && !cs_mask_is_empty(rows))
		cs_lazy_test(vector, apply_filter, &(Filter){chunk, predicate}, rows, &sure);
}

void
cs_lazy_extents(const CsVector *arrays, CsPlace *place, const CsRows *rows, uint32 *firsts,
				uint32 *ends)
{
	const CsLazy *lazy = cs_lazy_of(arrays);
	CsFrame		  frame = *lazy->frame;
	const uint32 *starts = NULL;
	uint32		  vectorno = PG_UINT32_MAX;
	CsCursor	 *lengths;

	cs_place_follow(place, frame.place);
	lengths =
		cs_place_cursor(place, cs_nested_child(place->tablet, lazy->chunk, CS_BRANCH_LENGTHS));
	if (is_whole_vector(arrays))
	{
		starts = cs_cursor_starts(lengths, frame.vectorno);
		for (int i = 0, count = rows->count; i < count; i++)
		{
			int row = rows->list[i];

			firsts[i] = starts[row];
			ends[i] = starts[row + 1];
		}
		return;
	}
	for (int i = 0; i < rows->count; i++)
	{
		uint32 position = cs_frame_position(&frame, arrays->codes[rows->list[i]]);

		if (unlikely(position / CS_VECTOR_NROWS != vectorno))
			starts = cs_cursor_starts(lengths, vectorno = position / CS_VECTOR_NROWS);
		firsts[i] = starts[position % CS_VECTOR_NROWS];
		ends[i] = starts[position % CS_VECTOR_NROWS + 1];
	}
}
