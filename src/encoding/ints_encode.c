/*
 * ints_encode.c
 *		Choose an encoding for each block of integers, and write them.
 *
 * One pass over a block gives its exact size in every encoding.  The smallest
 * wins, after a handicap for those that are slower to decode than bit-packing.
 */
#include "postgres.h"

#include "encoding/ints.h"
#include "encoding/zstd_frame.h"

StaticAssertDecl(sizeof(CsBlock) == 24, "CsBlock is on disk");

/* Handicaps, as the bytes that could be read in the extra time. */
#define EXCEPTION_HANDICAP_NBYTES 2
#define RUN_HANDICAP_NBYTES 4
#define MAX_RUNS_HANDICAP_NBYTES 512
#define DELTA_HANDICAP_NBYTES 512

/* A cold block has none of those, but zstd must save this fraction of it. */
#define SQUEEZING_HANDICAP 32

/* No frame with a table of codes is shorter than the first, nor any longer than the second. */
#define MIN_SQUEEZED_NBYTES 48
#define MAX_SQUEEZED_NBYTES (CS_VECTOR_NROWS * sizeof(int64) + 512)

typedef struct BlockStats
{
	int64 min;
	int64 max;
	int64 min_delta;
	int64 max_delta;
	int	  nchanges;
	int	  nexceptions;
} BlockStats;

/* Divides multiples of a number by multiplying with its inverse modulo 2^64. */
typedef struct Divider
{
	int	   shift;
	uint64 inverse; /* of the odd factor */
	uint64 max_quotient;
} Divider;

static Divider
make_divider(uint64 divisor)
{
	Divider divider = {.shift = __builtin_ctzll(divisor), .max_quotient = PG_UINT64_MAX / divisor};
	uint64	odd = divisor >> divider.shift;

	/* Newton's method doubles the correct bits, from three. */
	divider.inverse = odd;
	for (int i = 0; i < 5; i++)
		divider.inverse *= 2 - odd * divider.inverse;
	return divider;
}

static inline bool
divides(const Divider *divider, uint64 number)
{
	uint64 product = number * divider->inverse;

	return (product >> divider->shift | product << (-divider->shift & 63)) <= divider->max_quotient;
}

/* The greatest common divisor of the differences between values, which are not all equal. */
static uint64
common_step(const int64 *values, uint32 count, int64 min, int64 max)
{
	uint64	step = (uint64) max - min;
	Divider divider = make_divider(step);

	for (uint32 i = 0; i < count && step > 1; i++)
	{
		uint64 rest = (uint64) values[i] - min;

		if (divides(&divider, rest))
			continue;
		while (rest != 0)
		{
			uint64 remainder = step % rest;

			step = rest;
			rest = remainder;
		}
		divider = make_divider(step);
	}
	return step;
}

/* Vote among a few values for one that most of the block may have. */
static int64
usual_value(const int64 *values, int count)
{
	int64 candidate = 0;
	int	  lead = 0;

	for (int i = 0; i < count; i += CS_VECTOR_NROWS / 32 + 1)
	{
		candidate = lead == 0 ? values[i] : candidate;
		lead += values[i] == candidate ? 1 : -1;
	}
	return candidate;
}

CS_KERNEL(void, measure, (const int64 *values, int count, BlockStats *stats), (values, count, stats))
{
	int64 usual = usual_value(values, count);
	int64 min = values[0];
	int64 max = values[0];
	int64 min_delta = PG_INT64_MAX;
	int64 max_delta = PG_INT64_MIN;
	int64 nchanges = 0;
	int64 nexceptions = values[0] != usual;

	for (Size i = 1; i < count; i++)
	{
		min = Min(min, values[i]);
		max = Max(max, values[i]);
		nchanges += values[i] != values[i - 1];
		nexceptions += values[i] != usual;
	}
	for (Size i = CS_DELTA_LAG; i < count; i++)
	{
		min_delta = Min(min_delta, values[i] - values[i - CS_DELTA_LAG]);
		max_delta = Max(max_delta, values[i] - values[i - CS_DELTA_LAG]);
	}
	*stats = (BlockStats){min, max, min_delta, max_delta, nchanges, nexceptions};
}

static Size
payload_nbytes(const CsBlock *block, int count)
{
	if (block->encoding == CS_ENCODING_SQUEEZED)
		return block->nplaces;
	if (block->encoding == CS_ENCODING_RUNS || block->encoding == CS_ENCODING_SPARSE)
		return cs_ints_places_nbytes(block->nplaces) +
			   cs_bitpack_nbytes(block->nplaces + 1, block->width);
	return (block->encoding == CS_ENCODING_DELTA ? sizeof(CsDeltaHead) : 0) +
		   cs_bitpack_nbytes(count, block->width);
}

static Size
cost(const CsBlock *block, int count, CsEncodingChoice choice)
{
	Size nbytes = payload_nbytes(block, count);

	if (choice.forced & block->encoding)
		return 0;
	if (choice.is_cold)
		return block->encoding == CS_ENCODING_SQUEEZED ? nbytes + nbytes / SQUEEZING_HANDICAP :
														 nbytes;
	if (block->encoding == CS_ENCODING_RUNS)
		return nbytes + Min(block->nplaces * RUN_HANDICAP_NBYTES, MAX_RUNS_HANDICAP_NBYTES);
	if (block->encoding == CS_ENCODING_DELTA)
		return nbytes + DELTA_HANDICAP_NBYTES;
	return nbytes + block->nplaces * EXCEPTION_HANDICAP_NBYTES;
}

static void
consider(CsBlock *best, int count, CsEncodingChoice choice, CsEncoding encoding, int nplaces,
		 int width)
{
	CsBlock other = {.min = best->min,
					 .max = best->max,
					 .nplaces = nplaces,
					 .encoding = encoding,
					 .width = width};

	if (!(choice.banned & encoding) && cost(&other, count, choice) < cost(best, count, choice))
		*best = other;
}

static CsBlock
choose_encoding(const BlockStats *stats, int count, uint64 step, CsEncodingChoice choice)
{
	uint64	range = (uint64) stats->max - stats->min;
	int		width = cs_bitpack_width(range / step);
	CsBlock best = {
		.min = stats->min, .max = stats->max, .encoding = CS_ENCODING_PACKED, .width = width};

	if (range == 0)
	{
		best.encoding = CS_ENCODING_CONSTANT;
		return best;
	}
	consider(&best, count, choice, CS_ENCODING_RUNS, stats->nchanges, width);
	consider(&best, count, choice, CS_ENCODING_SPARSE, stats->nexceptions, width);

	/* Differences that wrap around are not multiples of the step. */
	if (count > CS_DELTA_LAG && range <= PG_INT64_MAX)
		consider(&best, count, choice, CS_ENCODING_DELTA, 0,
				 cs_bitpack_width(((uint64) stats->max_delta - stats->min_delta) / step));
	return best;
}

/* Bit-pack values that are a multiple of the step above base. */
CS_KERNEL(void, pack_frame, (const int64 *values, int count, int64 base, const Divider *step, int width, char *out),
		  (values, count, base, step, width, out))
{
	uint64 reduced[CS_VECTOR_NROWS];

	for (Size i = 0; i < count; i++)
		reduced[i] = ((uint64) values[i] - base) >> step->shift;
	if (step->inverse != 1)
		for (Size i = 0; i < count; i++)
			reduced[i] *= step->inverse;
	cs_bitpack(reduced, count, width, out);
}

/* Returns the frame's length.  out has room for MAX_SQUEEZED_NBYTES. */
static int
squeeze(const int64 *values, int count, int64 min, const Divider *step, int width, char *out)
{
	char packed[CS_VECTOR_NROWS * sizeof(int64) + CS_WINDOW_SLACK_NBYTES];

	Assert(cs_zstd_bound(sizeof(packed)) <= MAX_SQUEEZED_NBYTES);
	pack_frame(values, count, min, step, width, packed);
	return (int) cs_zstd_compress(packed, cs_bitpack_nbytes(count, width), true, out);
}

/* zstd finds the values that are frequent or that come again, which no other encoding does. */
static void
consider_squeezing(CsBlock *best, const int64 *values, int count, uint64 step,
				   CsEncodingChoice choice)
{
	char	frame[MAX_SQUEEZED_NBYTES];
	Divider divider = make_divider(step);
	int		width = cs_ints_whole_bytes(cs_bitpack_width(((uint64) best->max - best->min) / step));

	if (payload_nbytes(best, count) > MIN_SQUEEZED_NBYTES && !(choice.banned & CS_ENCODING_ZSTD))
		consider(best, count, choice, CS_ENCODING_SQUEEZED,
				 squeeze(values, count, best->min, &divider, width, frame), width);
}

static bool
is_sequence(const int64 *values, uint32 count)
{
	int64 step = count > 1 ? values[1] - values[0] : 0;

	if (values[0] + (int128) step * (count - 1) != values[count - 1])
		return false;
	for (uint32 i = 2; i < count && step != 0; i++)
		if (values[i] - values[i - 1] != step)
			return false;
	return true;
}

void
cs_ints_plan(CsIntPlan *plan, const int64 *values, uint32 count, CsEncodingChoice choice)
{
	uint32		nblocks = cs_ints_nblocks(count);
	BlockStats *stats = palloc(nblocks * sizeof(BlockStats));

	*plan = (CsIntPlan){
		.values = values, .count = count, .min = values[0], .max = values[0], .step = 1};
	plan->blocks = palloc(nblocks * sizeof(CsBlock));
	for (uint32 i = 0; i < nblocks; i++)
	{
		measure(values + i * CS_VECTOR_NROWS, cs_ints_block_count(count, i), &stats[i]);
		plan->min = Min(plan->min, stats[i].min);
		plan->max = Max(plan->max, stats[i].max);
		plan->nruns += stats[i].nchanges + 1;
	}
	plan->is_sequence =
		plan->min == plan->max || (values[0] != values[1] && is_sequence(values, count));
	if (!plan->is_sequence)
		plan->step = common_step(values, count, plan->min, plan->max);
	for (uint32 i = 0; i < nblocks; i++)
	{
		plan->blocks[i] =
			choose_encoding(&stats[i], cs_ints_block_count(count, i), plan->step, choice);
		if (choice.is_cold)
			consider_squeezing(&plan->blocks[i], values + i * CS_VECTOR_NROWS,
							   cs_ints_block_count(count, i), plan->step, choice);
		plan->blocks[i].offset = plan->nbytes;
		plan->nbytes += payload_nbytes(&plan->blocks[i], cs_ints_block_count(count, i));
	}
	plan->nbytes = plan->is_sequence ? 0 : plan->nbytes + nblocks * sizeof(CsBlock);
	pfree(stats);
}

/* Write the places of a block of runs or exceptions, and collect its values. */
CS_KERNEL(void, write_places, (const CsBlock *block, const int64 *values, int count, int64 *kept, char *out),
		  (block, values, count, kept, out))
{
	bool   is_runs = block->encoding == CS_ENCODING_RUNS;
	uint16 places[CS_VECTOR_NROWS + 8];
	CsMask mask = {0};

	kept[0] = is_runs ? values[0] : usual_value(values, count);
	for (int first = 0; first < count - is_runs; first += 64)
	{
		const int64 *some = values + first;
		uint64		 n = Min(count - is_runs - first, 64);
		uint64		 bits = 0;

		for (uint64 i = 0; i < n; i++)
			bits |= (uint64) (some[i] != (is_runs ? some[i + 1] : kept[0])) << i;
		mask.words[first / 64] = bits;
	}
	cs_mask_rows(&mask, places);
	for (int i = 0; i < block->nplaces; i++)
		kept[i + 1] = values[places[i] + is_runs];
	if (cs_ints_places_nbytes(block->nplaces) == sizeof(CsMask))
		memcpy(out, &mask, sizeof(CsMask));
	else
		memcpy(out, places, block->nplaces * sizeof(uint16));
}

static void
write_deltas(const CsBlock *block, const int64 *values, int count, const Divider *step, char *out)
{
	int64		deltas[CS_VECTOR_NROWS];
	CsDeltaHead head = {.min_delta = PG_INT64_MAX};

	for (int i = CS_DELTA_LAG; i < count; i++)
	{
		deltas[i] = values[i] - values[i - CS_DELTA_LAG];
		head.min_delta = Min(head.min_delta, deltas[i]);
	}
	for (int i = 0; i < CS_DELTA_LAG; i++)
	{
		head.first[i] = values[i];
		deltas[i] = head.min_delta;
	}
	memcpy(out, &head, sizeof(head));
	pack_frame(deltas, count, head.min_delta, step, block->width, out + sizeof(head));
}

static void
write_block(const CsBlock *block, const int64 *values, int count, const Divider *step,
			CsOutput *output)
{
	Size  nbytes = payload_nbytes(block, count);
	char *out = cs_output_reserve(output, Max(nbytes, MAX_SQUEEZED_NBYTES));
	int64 kept[CS_VECTOR_NROWS];

	if (block->encoding == CS_ENCODING_PACKED)
		pack_frame(values, count, block->min, step, block->width, out);
	else if (block->encoding == CS_ENCODING_DELTA)
		write_deltas(block, values, count, step, out);
	else if (block->encoding == CS_ENCODING_SQUEEZED)
		squeeze(values, count, block->min, step, block->width, out);
	else if (block->encoding != CS_ENCODING_CONSTANT)
	{
		write_places(block, values, count, kept, out);
		pack_frame(kept, block->nplaces + 1, block->min, step, block->width,
				   out + cs_ints_places_nbytes(block->nplaces));
	}
	cs_output_advance(output, nbytes);
}

void
cs_ints_write(const CsIntPlan *plan, CsRole role, CsOutput *output)
{
	uint32	nblocks = cs_ints_nblocks(plan->count);
	uint64	start = output->offset;
	Divider step = make_divider(plan->step);
	uint8	encodings = 0;
	CsPart *part;

	if (plan->is_sequence)
	{
		part = cs_output_end_part(output, role, start);
		part->count = plan->count;
		part->base = plan->values[0];
		part->step = plan->count > 1 ? plan->values[1] - plan->values[0] : 0;
		part->encodings = part->step == 0 ? CS_ENCODING_CONSTANT : CS_ENCODING_SEQUENCE;
		return;
	}
	for (uint32 i = 0; i < nblocks; i++)
	{
		write_block(&plan->blocks[i], plan->values + i * CS_VECTOR_NROWS,
					cs_ints_block_count(plan->count, i), &step, output);
		encodings |= plan->blocks[i].encoding;
	}
	cs_output_write(output, plan->blocks, nblocks * sizeof(CsBlock));
	part = cs_output_end_part(output, role, start);
	part->count = plan->count;
	part->step = plan->step;
	part->encodings = encodings;
}

void
cs_ints_encode(const int64 *values, uint32 count, CsEncodingChoice choice, CsRole role,
			   CsOutput *output)
{
	CsIntPlan plan;

	cs_ints_plan(&plan, values, count, choice);
	cs_ints_write(&plan, role, output);
}
