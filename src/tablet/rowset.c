/*
 * rowset.c
 *		Sets of rows on CRoaring, and the two forms in which they are stored.
 *
 * Roaring spends two bytes on each row of a sparse set, and sixteen on any set,
 * which is no less than GIN does.  So it is the stored form of dense sets and of
 * runs, and others are Rice codes of the gaps between their rows.
 *
 * CRoaring allocates with malloc and trusts what it deserializes.  A callback
 * frees a set with its memory context, and stored bitmaps are checked here first.
 */
#include "postgres.h"

#include <roaring/roaring.h>

#include "encoding/simd.h"
#include "port/pg_bitutils.h"
#include "tablet/postings.h"

/* A stored set starts with this many bits: the width of a gap's low part, or ROARING_FORM. */
#define FORM_NBITS 5
#define ROARING_FORM 31
#define MAX_LOW_NBITS 20

/* Roaring is read much faster, so it may be this much larger. */
#define ROARING_ALLOWANCE 1.5
#define MIN_ROARING_NROWS 64

/* Of Roaring's portable format. */
#define COOKIE_WITHOUT_RUNS 12346
#define COOKIE_WITH_RUNS 12347
#define MIN_NCONTAINERS_FOR_OFFSETS 4
#define CONTAINER_NROWS 65536
#define MAX_ARRAY_NROWS 4096

#define AHEAD_NROWS 256
#define NOT_AHEAD PG_UINT32_MAX

struct CsRowSet
{
	roaring_bitmap_t	 *bitmap;
	MemoryContextCallback on_reset;

	/* The next rows from ahead_from on, as far as they have been read.  The iterator follows them. */
	uint32					  ahead_from;
	uint32					  first_ahead;
	uint32					  nahead;
	uint32					  ahead[AHEAD_NROWS];
	roaring_uint32_iterator_t iterator;
};

static roaring_bitmap_t *
allocated(roaring_bitmap_t *bitmap)
{
	if (bitmap == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return bitmap;
}

/* The bitmap, for a change that leaves the iterator invalid. */
static roaring_bitmap_t *
changed(CsRowSet *set)
{
	set->ahead_from = NOT_AHEAD;
	return set->bitmap;
}

static void
free_bitmap(void *argument)
{
	roaring_bitmap_free(((CsRowSet *) argument)->bitmap);
}

CsRowSet *
cs_rowset_create(MemoryContext context)
{
	CsRowSet *set = MemoryContextAlloc(context, sizeof(CsRowSet));

	set->bitmap = allocated(roaring_bitmap_create());
	set->ahead_from = NOT_AHEAD;
	set->on_reset = (MemoryContextCallback){free_bitmap, set};
	MemoryContextRegisterResetCallback(context, &set->on_reset);
	return set;
}

void
cs_rowset_clear(CsRowSet *set)
{
	if (!roaring_bitmap_is_empty(set->bitmap))
		roaring_bitmap_clear(changed(set));
}

void
cs_rowset_and(CsRowSet *set, const CsRowSet *other)
{
	roaring_bitmap_and_inplace(changed(set), other->bitmap);
}

void
cs_rowset_or(CsRowSet *set, const CsRowSet *other)
{
	if (set != other)
		roaring_bitmap_or_inplace(changed(set), other->bitmap);
}

uint32
cs_rowset_count(const CsRowSet *set)
{
	return roaring_bitmap_get_cardinality(set->bitmap);
}

static bool
read_ahead(CsRowSet *set)
{
	set->first_ahead = 0;
	set->nahead = roaring_read_uint32_iterator(&set->iterator, set->ahead, AHEAD_NROWS);
	return set->nahead > 0;
}

/* Make the first row ahead the least from one on.  False if there is none. */
static bool
seek(CsRowSet *set, uint32 row)
{
	bool goes_back = row < set->ahead_from;

	set->ahead_from = row;
	if (goes_back)
		roaring_init_iterator(set->bitmap, &set->iterator);
	if (goes_back || set->nahead == 0 || set->ahead[set->nahead - 1] < row)
	{
		if (set->iterator.has_value && set->iterator.current_value < row)
			roaring_move_uint32_iterator_equalorlarger(&set->iterator, row);
		return read_ahead(set);
	}
	while (set->ahead[set->first_ahead] < row)
		set->first_ahead++;
	return true;
}

uint32
cs_rowset_next_vector(CsRowSet *set, uint32 vectorno)
{
	return seek(set, vectorno * CS_VECTOR_NROWS) ? set->ahead[set->first_ahead] / CS_VECTOR_NROWS :
												   CS_NO_VECTOR;
}

void
cs_rowset_mask(CsRowSet *set, uint32 vectorno, CsMask *rows)
{
	uint32 end = (vectorno + 1) * CS_VECTOR_NROWS;

	cs_mask_clear(rows);
	for (bool has_rows = seek(set, vectorno * CS_VECTOR_NROWS); has_rows;
		 has_rows = read_ahead(set))
	{
		uint32 i = set->first_ahead;

		for (uint32 count = set->nahead; i < count && set->ahead[i] < end; i++)
			cs_mask_set(rows, set->ahead[i] % CS_VECTOR_NROWS);
		set->first_ahead = i;
		if (i < set->nahead)
			break;
	}
	set->ahead_from = end;
}

void
cs_postings_add(CsRowSet *set, const uint32 *rows, uint32 count)
{
	roaring_bitmap_add_many(changed(set), count, rows);
}

bool
cs_postings_equal(const CsRowSet *set, const CsRowSet *other)
{
	return roaring_bitmap_equals(set->bitmap, other->bitmap);
}

static inline uint32
gap_before(const uint32 *rows, uint32 i)
{
	return i == 0 ? rows[0] : rows[i] - rows[i - 1] - 1;
}

static uint64
count_code_bits(const uint32 *rows, uint32 count, int low_nbits)
{
	uint64 nbits = FORM_NBITS + (uint64) count * (low_nbits + 1);

	for (uint32 i = 0; i < count; i++)
		nbits += gap_before(rows, i) >> low_nbits;
	return nbits;
}

static inline void
put_bits(char *out, uint64 place, uint64 bits)
{
	uint64 word = cs_load_uint64(out + place / 8) | bits << place % 8;

	memcpy(out + place / 8, &word, sizeof(word));
}

/*
 * The gaps' high parts go forwards, as zeros and a one, and their low parts
 * backwards from the end.  Apart, neither has to wait for the other to be read.
 */
static void
write_codes(const uint32 *rows, uint32 count, int low_nbits, char *out, uint64 end)
{
	uint64 place = FORM_NBITS;

	out[0] = (char) low_nbits;
	for (uint32 i = 0; i < count; i++)
	{
		uint32 gap = gap_before(rows, i);

		place += gap >> low_nbits;
		((uint8 *) out)[place / 8] |= 1 << place % 8;
		place++;
		end -= low_nbits;
		put_bits(out, end, gap & ((1 << low_nbits) - 1));
	}
}

CsSlice
cs_postings_encode(const uint32 *rows, uint32 count, CsRowSet *scratch, CsArena *arena)
{
	int	   low_nbits = pg_leftmost_one_pos32((rows[count - 1] + 1) / count);
	uint64 nbits = count_code_bits(rows, count, low_nbits);
	Size   nbytes;
	char  *result;

	if (low_nbits > 0 && count_code_bits(rows, count, low_nbits - 1) < nbits)
		nbits = count_code_bits(rows, count, --low_nbits);
	if (count >= MIN_ROARING_NROWS)
	{
		cs_rowset_clear(scratch);
		cs_postings_add(scratch, rows, count);
		roaring_bitmap_run_optimize(changed(scratch));
		nbytes = roaring_bitmap_portable_size_in_bytes(scratch->bitmap);
		if (8 * nbytes <= ROARING_ALLOWANCE * nbits)
		{
			result = cs_arena_alloc(arena, 1 + nbytes);
			result[0] = ROARING_FORM;
			return (CsSlice){result,
							 1 + roaring_bitmap_portable_serialize(scratch->bitmap, result + 1)};
		}
	}
	nbytes = (nbits + 7) / 8;
	result = memset(cs_arena_alloc(arena, nbytes + sizeof(uint64)), 0, nbytes + sizeof(uint64));
	write_codes(rows, count, low_nbits, result, nbytes * 8);
	return (CsSlice){result, nbytes};
}

static bool
read_codes(CsSlice stored, int low_nbits, uint32 nrows, CsRowSet *set)
{
	int64  end = (int64) stored.nbytes * 8; /* of what is not yet taken for low parts */
	int64  nskipped = FORM_NBITS;			/* bits so far that are no high part */
	uint64 low_sum = 0;						/* and one for each row */
	uint32 rows[CS_VECTOR_NROWS];
	uint32 count = 0;

	for (int64 first = 0; first < end; first += 64)
	{
		uint64 word = cs_load_uint64(stored.data + first / 8) &
					  (first > 0 ? PG_UINT64_MAX : PG_UINT64_MAX << FORM_NBITS);
		uint64 row = 0;

		for (; word != 0 && first + __builtin_ctzll(word) < (end -= low_nbits); word &= word - 1)
		{
			low_sum += cs_load_uint64(stored.data + (uint64) end / 8) >> (uint64) end % 8 &
					   ((1 << low_nbits) - 1);
			row = ((first + __builtin_ctzll(word) - nskipped++) << low_nbits) + low_sum++;
			rows[count++] = row;
		}
		if (row >= nrows)
			return false;
		if (count > lengthof(rows) - 64)
		{
			cs_postings_add(set, rows, count);
			count = 0;
		}
	}
	cs_postings_add(set, rows, count);
	return true;
}

/* Take the next bytes of a slice, or return NULL. */
static const char *
take(CsSlice *rest, Size nbytes)
{
	if (nbytes > rest->nbytes)
		return NULL;
	rest->data += nbytes;
	rest->nbytes -= nbytes;
	return rest->data - nbytes;
}

static inline uint32
nth_uint16(const char *words, uint32 i)
{
	return (uint16) cs_load_uint64(words + i * sizeof(uint16));
}

/* Does the next container have count rows, in ascending order? */
static bool
container_is_valid(CsSlice *rest, bool has_runs, uint32 count)
{
	const char *words;
	uint32		next = 0;
	uint32		nruns;

	if (!has_runs && count > MAX_ARRAY_NROWS)
		return (words = take(rest, CONTAINER_NROWS / 8)) != NULL &&
			   pg_popcount(words, CONTAINER_NROWS / 8) == count;
	if (!has_runs)
	{
		words = take(rest, count * sizeof(uint16));
		for (uint32 i = 1; words != NULL && i < count; i++)
			next |= nth_uint16(words, i - 1) >= nth_uint16(words, i);
		return words != NULL && next == 0;
	}
	if ((words = take(rest, sizeof(uint16))) == NULL)
		return false;
	nruns = nth_uint16(words, 0);
	words = take(rest, 2 * sizeof(uint16) * nruns);
	for (uint32 i = 0; words != NULL && i < nruns; i++)
	{
		uint32 start = nth_uint16(words, 2 * i);
		uint32 length = nth_uint16(words, 2 * i + 1) + 1;

		if (start < next || start + length > CONTAINER_NROWS)
			return false;
		next = start + length + 1;
		count -= length;
	}
	return words != NULL && count == 0;
}

static bool
bitmap_is_valid(CsSlice rest)
{
	const char *cookie = take(&rest, sizeof(uint32));
	const char *run_flags = NULL;
	const char *heads;
	uint32		ncontainers;

	if (cookie != NULL && nth_uint16(cookie, 0) == COOKIE_WITH_RUNS)
	{
		ncontainers = nth_uint16(cookie, 1) + 1;
		if ((run_flags = take(&rest, (ncontainers + 7) / 8)) == NULL)
			return false;
	}
	else if (take(&rest, sizeof(uint32)) != NULL &&
			 (uint32) cs_load_uint64(cookie) == COOKIE_WITHOUT_RUNS)
		ncontainers = cs_load_uint64(cookie) >> 32;
	else
		return false;
	if (ncontainers == 0 || (heads = take(&rest, ncontainers * sizeof(uint32))) == NULL ||
		((run_flags == NULL || ncontainers >= MIN_NCONTAINERS_FOR_OFFSETS) &&
		 take(&rest, ncontainers * sizeof(uint32)) == NULL))
		return false;
	for (uint32 i = 0; i < ncontainers; i++)
		if ((i > 0 && nth_uint16(heads, 2 * i - 2) >= nth_uint16(heads, 2 * i)) ||
			!container_is_valid(&rest, run_flags != NULL && (run_flags[i / 8] >> i % 8 & 1),
								nth_uint16(heads, 2 * i + 1) + 1))
			return false;
	return rest.nbytes == 0;
}

/* Nothing can raise an error while the second bitmap exists. */
static bool
read_bitmap(CsSlice stored, uint32 nrows, CsRowSet *set)
{
	roaring_bitmap_t *bitmap;
	bool			  is_within;

	if (!bitmap_is_valid(stored))
		return false;
	bitmap = allocated(roaring_bitmap_portable_deserialize_safe(stored.data, stored.nbytes));
	is_within = roaring_bitmap_maximum(bitmap) < nrows;
	if (is_within)
		roaring_bitmap_or_inplace(changed(set), bitmap);
	roaring_bitmap_free(bitmap);
	return is_within;
}

bool
cs_postings_decode(CsSlice stored, uint32 nrows, CsRowSet *set)
{
	int form = stored.nbytes > 0 ? stored.data[0] & ((1 << FORM_NBITS) - 1) : -1;

	if (form == ROARING_FORM)
		return read_bitmap((CsSlice){stored.data + 1, stored.nbytes - 1}, nrows, set);
	return form >= 0 && form <= MAX_LOW_NBITS && read_codes(stored, form, nrows, set);
}
