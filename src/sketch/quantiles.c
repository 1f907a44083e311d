/*
 * quantiles.c
 *		A sketch of quantiles after Karnin, Lang and Liberty (2016).
 *
 * Values lie in levels, and each level's count twice as much as those below.  When
 * all places are taken, a level is sorted and every other value of it moves up.  Its
 * least and greatest few stay behind, which keeps the tails accurate.
 *
 * Once there would be too many levels the lowest is given up, and one value is
 * sampled from each stretch of the input.  So most values of a long input cost only
 * a count.  Random bits are hashes of the values, so the same input gives the same sketch.
 */
#include "postgres.h"

#include <math.h>

#include "encoding/hash.h"
#include "encoding/simd.h"
#include "sketch/quantiles.h"
#include "sketch/sort.h"

#define NBYTES(nvalues) (offsetof(CsQuantiles, values) + (nvalues) * sizeof(int64))
#define NKEPT 24 /* at each end of a level */
#define MAX_HEIGHT 44

StaticAssertDecl(NBYTES(0) == 64, "docs/sketches.md gives the layout");

/* A level may be halved if it has this many, from the highest down.  They add up to all places. */
static const int fair_counts[CS_QUANTILES_NLEVELS] = {640, 448, 320, 256, 192,
													  160, 136, 136, 136, 136};

struct CsRanking
{
	int64 min;
	int64 max;
	int	  nvalues;
	struct
	{
		int64  value;
		double rank; /* in units of the lowest level */
	} values[FLEXIBLE_ARRAY_MEMBER];
};

static int
first_of_level(const CsQuantiles *quantiles, int level)
{
	int first = quantiles->nvalues;

	for (; level >= 0; level--)
		first -= quantiles->counts[level];
	return first;
}

static void
set_nvalues(CsQuantiles *quantiles, int nvalues)
{
	quantiles->nvalues = nvalues;
	SET_VARSIZE(quantiles, NBYTES(nvalues));
}

/* Promote every other value of a level, but for nkept at each end.  An odd one stays too. */
static void
halve(CsQuantiles *quantiles, int level, int nkept)
{
	int	   first = first_of_level(quantiles, level);
	int	   count = quantiles->counts[level];
	int	   npromoted = count / 2 - nkept;
	int64 *values = quantiles->values + first;
	int64  least[NKEPT + 1];
	uint64 random;

	if (count == 0)
		return;
	random = cs_hash_key(values[count - 1] ^ (int64) cs_hash_key(values[0] + quantiles->nvalues));
	cs_sketch_sort(values, count);
	nkept += count % 2 == 1 && random & 2;
	memcpy(least, values, nkept * sizeof(int64));
	for (int i = 0; i < npromoted; i++)
		values[i] = values[nkept + 2 * i + (random & 1)];
	memcpy(values + npromoted, least, nkept * sizeof(int64));
	values += npromoted + nkept;
	memmove(values, values + npromoted,
			(quantiles->nvalues - first - 2 * npromoted - nkept) * sizeof(int64));
	quantiles->counts[level] -= 2 * npromoted;
	quantiles->counts[level + 1] += npromoted;
	quantiles->nlevels = Max(quantiles->nlevels, level + 2);
	set_nvalues(quantiles, quantiles->nvalues - npromoted);
}

static void
give_up_lowest_level(CsQuantiles *quantiles)
{
	if (quantiles->height == MAX_HEIGHT)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("too many values for approx_percentile"));
	halve(quantiles, 0, 0);

	/* An odd value would count twice, so every other such is dropped. */
	if (quantiles->counts[0] > 0 && cs_hash_key(quantiles->values[quantiles->nvalues - 1]) & 1)
		quantiles->counts[1]++;
	else
		set_nvalues(quantiles, quantiles->nvalues - quantiles->counts[0]);
	memmove(quantiles->counts, quantiles->counts + 1, (CS_QUANTILES_NLEVELS - 1) * sizeof(uint16));
	quantiles->counts[CS_QUANTILES_NLEVELS - 1] = 0;
	quantiles->nlevels = Max(quantiles->nlevels - 1, 1);
	quantiles->height++;
}

/* Free some places, or add more.  The height may change. */
static pg_noinline CsQuantiles *
make_room(CsQuantiles *quantiles)
{
	int level = 0;

	if (quantiles->sketch.capacity < CS_SKETCH_MAX_NVALUES)
	{
		int capacity = Min(2 * quantiles->sketch.capacity + 8, CS_SKETCH_MAX_NVALUES);

		quantiles = repalloc(quantiles, NBYTES(capacity));
		quantiles->sketch.capacity = capacity;
		return quantiles;
	}
	while (quantiles->counts[level] < fair_counts[quantiles->nlevels - 1 - level])
		level++;
	if (level == CS_QUANTILES_NLEVELS - 1)
		give_up_lowest_level(quantiles);
	else
		halve(quantiles, level, NKEPT);
	return quantiles;
}

/* Pass over a value that stands for weight others, and keep it if the sample falls among those. */
static inline CsQuantiles *
sample(CsQuantiles *quantiles, int64 value, int64 weight)
{
	for (quantiles->nskips -= weight; quantiles->nskips < 0;)
	{
		int64 last = (INT64CONST(1) << quantiles->height) - 1;
		int64 place =
			last > 0 ?
				(int64) cs_hash_key(value ^ (quantiles->nafter * 4096 + quantiles->nvalues)) &
					last :
				0;

		while (quantiles->nvalues == quantiles->sketch.capacity)
			quantiles = make_room(quantiles);
		quantiles->values[quantiles->nvalues] = value;
		quantiles->counts[0]++;
		set_nvalues(quantiles, quantiles->nvalues + 1);
		quantiles->nskips += 1 + quantiles->nafter + place;
		quantiles->nafter = last - place;
	}
	return quantiles;
}

static CsQuantiles *
widen(CsSketch *sketch, int64 min, int64 max)
{
	CsQuantiles *quantiles = (CsQuantiles *) sketch;

	if (quantiles == NULL)
	{
		quantiles = palloc(NBYTES(8));
		*quantiles =
			(CsQuantiles){{.kind = CS_SKETCH_QUANTILES, .capacity = 8}, min, max, .nlevels = 1};
	}
	quantiles->min = Min(quantiles->min, min);
	quantiles->max = Max(quantiles->max, max);
	return quantiles;
}

CsSketch *
cs_quantiles_take(CsSketch *sketch, int64 value)
{
	return &sample(widen(sketch, value, value), value, 1)->sketch;
}

/* Add values that stand for 2^height each, and may not be aligned. */
static CsQuantiles *
add_level(CsQuantiles *quantiles, int height, const char *values, int count)
{
	while (count > 0)
	{
		int level = height - quantiles->height;
		int ntaken = 0;

		if (level >= CS_QUANTILES_NLEVELS)
			give_up_lowest_level(quantiles);
		else if (level < 0)
		{
			quantiles = sample(quantiles, (int64) cs_load_uint64(values), INT64CONST(1) << height);
			ntaken = 1;
		}
		else if ((ntaken = Min(count, quantiles->sketch.capacity - quantiles->nvalues)) == 0)
			quantiles = make_room(quantiles);
		else
		{
			int end = first_of_level(quantiles, level - 1);

			memmove(quantiles->values + end + ntaken, quantiles->values + end,
					(quantiles->nvalues - end) * sizeof(int64));
			memcpy(quantiles->values + end, values, ntaken * sizeof(int64));
			quantiles->counts[level] += ntaken;
			quantiles->nlevels = Max(quantiles->nlevels, level + 1);
			set_nvalues(quantiles, quantiles->nvalues + ntaken);
		}
		values += ntaken * sizeof(int64);
		count -= ntaken;
	}
	return quantiles;
}

CsSketch *
cs_quantiles_merge(CsSketch *sketch, const CsSketch *other)
{
	CsQuantiles	 header = {0};
	const char	*values = (const char *) other + NBYTES(0);
	CsQuantiles *quantiles;

	memcpy(&header, other, Min(VARSIZE(other), NBYTES(0)));
	if (header.sketch.kind != CS_SKETCH_QUANTILES || header.nvalues == 0 ||
		VARSIZE(other) != NBYTES(header.nvalues) ||
		first_of_level(&header, CS_QUANTILES_NLEVELS - 1) != 0 || header.height > MAX_HEIGHT)
		cs_sketch_refuse("approx_percentile");
	quantiles = widen(sketch, header.min, header.max);
	for (int level = CS_QUANTILES_NLEVELS - 1; level >= 0; level--)
	{
		quantiles = add_level(quantiles, header.height + level, values, header.counts[level]);
		values += header.counts[level] * sizeof(int64);
	}
	return &quantiles->sketch;
}

CsSketch *
cs_quantiles_copy(const CsSketch *sketch)
{
	CsQuantiles *copy = memcpy(palloc(VARSIZE(sketch)), sketch, VARSIZE(sketch));

	copy->nskips = copy->nafter = copy->sketch.capacity = 0;
	return &copy->sketch;
}

CsRanking *
cs_quantiles_rank(const CsSketch *sketch)
{
	CsQuantiles *sorted = (CsQuantiles *) cs_quantiles_copy(sketch);
	CsRanking	*ranking =
		palloc(offsetof(CsRanking, values) + sorted->nvalues * sizeof(ranking->values[0]));
	int64 *next[CS_QUANTILES_NLEVELS];
	double rank = 0;

	*ranking = (CsRanking){sorted->min, sorted->max, sorted->nvalues};
	for (int level = 0; level < CS_QUANTILES_NLEVELS; level++)
	{
		next[level] = sorted->values + first_of_level(sorted, level);
		cs_sketch_sort(next[level], sorted->counts[level]);
	}
	for (int i = 0; i < ranking->nvalues; i++)
	{
		int least = sorted->nlevels - 1;

		for (int level = least - 1; level >= 0; level--)
			if (sorted->counts[least] == 0 ||
				(sorted->counts[level] > 0 && *next[level] < *next[least]))
				least = level;
		sorted->counts[least]--;
		ranking->values[i].value = *next[least]++;
		ranking->values[i].rank = rank += 1 << least;
	}
	pfree(sorted);
	return ranking;
}

int64
cs_ranking_value(const CsRanking *ranking, double fraction)
{
	int	   low = 0;
	int	   high = ranking->nvalues - 1;
	double rank = ceil(fraction * ranking->values[high].rank);

	if (fraction == 0 || fraction == 1)
		return fraction == 0 ? ranking->min : ranking->max;
	while (low < high)
	{
		int middle = (low + high) / 2;

		if (ranking->values[middle].rank < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return ranking->values[low].value;
}
