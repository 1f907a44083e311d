/*
 * invert.c
 *		Sort the rows of a chunk by their keys, and write them as an index.
 *
 * Only the distinct keys are sorted.  The rows are then dealt out to them, which
 * keeps each key's rows in order.
 */
#include "postgres.h"

#include "encoding/distinct.h"
#include "miscadmin.h"
#include "tablet/invert.h"
#include "tablet/postings.h"

/* The prefix is kept in memory with the directory. */
#define MAX_PREFIX_NBYTES 256

#define MAX_VARINT_NBYTES 5

typedef struct Entry
{
	uint64 head;
	uint32 code;
} Entry;

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE Entry
#define ST_COMPARE_ARG_TYPE CsSlice
#define ST_COMPARE(a, b, keys) \
	((a)->head < (b)->head ? -1 : \
	 (a)->head > (b)->head ? 1 : \
							 cs_slice_compare((keys)[(a)->code], (keys)[(b)->code]))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Move the lanes that are not null to the front, list their rows of the tablet, and count them. */
static uint32
drop_nulls(CsValues *values, uint32 *owners)
{
	uint32 count = 0;

	for (uint32 row = 0; row < values->nrows; row++)
	{
		values->lanes[count] = values->lanes[row];
		owners[count] = values->owners != NULL ? values->owners[row] : row;
		count += !cs_values_is_null(values, row);
	}
	return count;
}

/* Give each of count lanes the code of a key.  Strings that differ in padding get equal keys. */
static CsSlice *
number_keys(CsValues *values, uint32 count, int64 *codes, uint32 *nkeys)
{
	CsKind			  kind = values->type.kind;
	CsDistinctStrings distinct;
	int64			 *integers;

	if (cs_kind_is_bytewise(kind))
	{
		cs_distinct_strings(values->type, values->lanes, count, codes, &distinct);
		*nkeys = distinct.nentries;
		for (uint32 i = 0; i < *nkeys; i++)
			distinct.entries[i] = cs_slice_significant(kind, distinct.entries[i]);
		return distinct.entries;
	}
	integers = palloc(count * sizeof(int64));
	cs_keys_of_lanes(kind, values->lanes, count, values->lanes);
	*nkeys = cs_distinct_integers(values->lanes, count, codes, integers);
	distinct.entries = palloc(*nkeys * sizeof(CsSlice));
	for (uint32 i = 0; i < *nkeys; i++)
	{
		integers[i] = (int64) cs_invert_integer(integers[i]);
		distinct.entries[i] = (CsSlice){(const char *) &integers[i], sizeof(int64)};
	}
	return distinct.entries;
}

/* List the keys in order, and return each code's place among them. */
static uint32 *
rank_keys(CsInversion *inversion, CsSlice *keys, uint32 nkeys)
{
	Entry  *entries = palloc(nkeys * sizeof(Entry));
	uint32 *ranks = palloc(nkeys * sizeof(uint32));
	CsSlice prefix = {keys[0].data, Min(keys[0].nbytes, MAX_PREFIX_NBYTES)};

	for (uint32 i = 0; i < nkeys; i++)
		prefix.nbytes = cs_slice_shared_nbytes(prefix, keys[i]);
	for (uint32 i = 0; i < nkeys; i++)
		entries[i] = (Entry){cs_invert_head(cs_slice_after(keys[i], prefix.nbytes)), i};
	sort_entries(entries, nkeys, keys);
	inversion->prefix_nbytes = prefix.nbytes;
	inversion->keys = palloc(nkeys * sizeof(CsSlice));
	for (uint32 i = 0; i < nkeys; i++)
	{
		CsSlice key = keys[entries[i].code];

		if (i == 0 || entries[i].head != entries[i - 1].head ||
			!cs_slice_equal(key, inversion->keys[inversion->nkeys - 1]))
			inversion->keys[inversion->nkeys++] = key;
		ranks[entries[i].code] = inversion->nkeys - 1;
	}
	pfree(entries);
	return ranks;
}

/* starts holds where each key's rows end.  A row that has a key twice is listed once. */
static void
drop_repeats(CsInversion *inversion)
{
	uint32 count = 0;

	for (uint32 i = 0, next = 0; i < inversion->nkeys; i++)
	{
		uint32 end = inversion->starts[i];

		inversion->starts[i] = count;
		for (uint32 last = PG_UINT32_MAX; next < end; next++)
		{
			uint32 row = inversion->rows[next];

			inversion->rows[count] = row;
			count += row != last;
			last = row;
		}
	}
	inversion->starts[inversion->nkeys] = count;
}

CsInversion
cs_invert(CsValues *values)
{
	uint32	   *owners = palloc(values->nrows * sizeof(uint32));
	uint32		count = drop_nulls(values, owners);
	int64	   *codes = palloc(count * sizeof(int64));
	CsInversion inversion = {0};
	uint32		ncodes;
	CsSlice	   *keys;
	uint32	   *ranks;

	if (count == 0)
		return inversion;
	keys = number_keys(values, count, codes, &ncodes);
	ranks = rank_keys(&inversion, keys, ncodes);
	inversion.starts = palloc0((inversion.nkeys + 1) * sizeof(uint32));
	inversion.rows = palloc(count * sizeof(uint32));
	for (uint32 i = 0; i < count; i++)
	{
		codes[i] = ranks[codes[i]];
		inversion.starts[codes[i] + 1]++;
	}
	for (uint32 i = 0; i < inversion.nkeys; i++)
		inversion.starts[i + 1] += inversion.starts[i];
	for (uint32 i = 0; i < count; i++)
		inversion.rows[inversion.starts[codes[i]]++] = owners[i];
	drop_repeats(&inversion);
	pfree(owners);
	pfree(codes);
	return inversion;
}

static void
write_varint(CsOutput *output, Size value)
{
	uint8 *bytes = (uint8 *) cs_output_reserve(output, MAX_VARINT_NBYTES);
	int	   count = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[count++] = value | 0x80;
	bytes[count++] = value;
	cs_output_advance(output, count);
}

static void
write_entry(CsOutput *output, CsSlice key, Size shared_nbytes, CsSlice rows)
{
	CsSlice suffix = cs_slice_after(key, shared_nbytes);
	uint8	lengths = Min(shared_nbytes, CS_LONG_LENGTH) << 4 | Min(suffix.nbytes, CS_LONG_LENGTH);

	cs_output_write(output, &lengths, sizeof(lengths));
	write_varint(output, rows.nbytes);
	if (shared_nbytes >= CS_LONG_LENGTH)
		write_varint(output, shared_nbytes - CS_LONG_LENGTH);
	if (suffix.nbytes >= CS_LONG_LENGTH)
		write_varint(output, suffix.nbytes - CS_LONG_LENGTH);
	cs_output_write(output, suffix.data, suffix.nbytes);
	cs_output_write(output, rows.data, rows.nbytes);
}

void
cs_invert_write(CsValues *values, CsOutput *output)
{
	CsInversion inversion = cs_invert(values);
	uint64	   *heads = palloc(inversion.nkeys * sizeof(uint64));
	uint32	   *offsets = palloc((inversion.nkeys + 1) * sizeof(uint32));
	uint32		nbuckets = 0;
	uint64		start = output->offset;
	CsSlice		last = {0};
	CsRowSet   *scratch;
	CsArena		arena;

	if (inversion.nkeys == 0)
		return;
	scratch = cs_rowset_create(CurrentMemoryContext);
	cs_arena_init(&arena, CurrentMemoryContext);
	for (uint32 i = 0; i < inversion.nkeys; i++)
	{
		CsSlice key = cs_slice_after(inversion.keys[i], inversion.prefix_nbytes);
		Size	shared_nbytes = cs_slice_shared_nbytes(last, key);
		Size	offset = output->offset - start;
		CsSlice rows =
			cs_postings_encode(inversion.rows + inversion.starts[i],
							   inversion.starts[i + 1] - inversion.starts[i], scratch, &arena);

		if (i == 0 || offset + key.nbytes - shared_nbytes + rows.nbytes >=
						  offsets[nbuckets - 1] + CS_BUCKET_NBYTES)
		{
			heads[nbuckets] = cs_invert_head(key);
			offsets[nbuckets++] = offset;
			shared_nbytes = 0;
		}
		write_entry(output, key, shared_nbytes, rows);
		last = key;
		cs_arena_reset(&arena);
	}
	offsets[nbuckets] = cs_output_end_part(output, CS_ROLE_BUCKETS, start)->nbytes;
	start = output->offset;
	cs_output_write(output, heads, nbuckets * sizeof(uint64));
	cs_output_write(output, offsets, (nbuckets + 1) * sizeof(uint32));
	cs_output_write(output, inversion.keys[0].data, inversion.prefix_nbytes);
	cs_output_end_part(output, CS_ROLE_DIRECTORY, start)->count = nbuckets;
}
