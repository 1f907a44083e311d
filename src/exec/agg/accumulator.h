/*
 * accumulator.h
 *		The running states that aggregates are computed from.
 *
 * A state is a few 64-bit words in its group's row, of which some may point to
 * values.  Any two states can be merged, so a group may be begun by several
 * workers, or several times.  Aggregates share accumulators: avg(x) and sum(x)
 * have one between them.
 */
#ifndef CS_ACCUMULATOR_H
#define CS_ACCUMULATOR_H

#include "exec/batch/lanes.h"
#include "nodes/execnodes.h"
#include "tablet/reader.h"
#include "utils/sortsupport.h"

/* Some rows and the states that they go into. */
typedef struct CsUpdate
{
	CsScratch		*scratch;
	ExprContext		*memory; /* what states point to lives in its per-tuple memory */
	CsArena			*arena;	 /* or here */
	int64			*states;
	const uint32	*offsets; /* a row's state is at states + offsets[row] */
	bool			 single;  /* are all offsets 0? */
	uint64			 epoch;	  /* while it is the same, a state keeps its address and its group */
	CsRows			 rows;
	const CsVector **vectors; /* the arguments */
} CsUpdate;

typedef struct CsAccumulator CsAccumulator;

typedef struct CsAccumulatorKind
{
	int	 nwords;
	bool takes_nulls; /* or else rows with a null argument are left out */

	/* Optional: states start as zeros otherwise. */
	void (*initialize)(CsAccumulator *accumulator, void *state);

	/* These run in the scratch context.  Row i's other state is at others + i * stride. */
	void (*update)(CsAccumulator *accumulator, CsUpdate *update);
	void (*merge)(CsAccumulator *accumulator, CsUpdate *update, const int64 *others, int stride);

	/* Optional: make a state, which is not used again, fit to be copied and merged. */
	void (*flatten)(CsAccumulator *accumulator, ExprContext *memory, void *state);

	/*
	 * Optional: take the nvalues values of a chunk from its summary into the one
	 * state, or return false.  With no update, just say whether it would.
	 */
	bool (*absorb)(CsAccumulator *accumulator, CsUpdate *update, const CsSummary *summary,
				   uint32 nvalues);
} CsAccumulatorKind;

struct CsAccumulator
{
	const CsAccumulatorKind *kind;
	int						 variant;
	List					*args;	 /* Exprs */
	CsType					 type;	 /* of the first */
	int						 offset; /* among the group's states, in words */
	int						 nwords;
	int16 *references; /* if given, for each word the length of the type it points to, or 0 */
	void  *extra;
};

/* Loop over an update's rows.  The locals keep stores from forcing reloads. */
#define CS_FOR_EACH_STATE(type, state, row, update, ...) \
	do \
	{ \
		int64		 *states_ = (update)->states; \
		const uint32 *offsets_ = (update)->offsets; \
		const uint16 *list_ = (update)->rows.list; \
		Size		  count_ = (update)->rows.count; \
		if (count_ == (update)->rows.nlanes) \
		{ \
			_Pragma("GCC unroll 4") for (Size row = 0; row < count_; row++) \
			{ \
				type *state = (type *) (states_ + offsets_[row]); \
				__VA_ARGS__; \
			} \
			break; \
		} \
		_Pragma("GCC unroll 4") for (Size i_ = 0; i_ < count_; i_++) \
		{ \
			Size  row = list_[i_]; \
			type *state = (type *) (states_ + offsets_[row]); \
			__VA_ARGS__; \
		} \
	} while (0)

#define CS_NWORDS(type) (sizeof(type) / sizeof(int64))

/* A by-reference value for a state to keep, or to pfree. */
static inline Datum
cs_update_copy(CsUpdate *update, Datum value, CsType type)
{
	Size nbytes = cs_lane_nbytes(value, type);

	return PointerGetDatum(memcpy(MemoryContextAlloc(update->memory->ecxt_per_tuple_memory, nbytes),
								  DatumGetPointer(value), nbytes));
}

/* Say that a state's first word points to a value of some type, or is 0. */
static inline void
cs_accumulator_refer(CsAccumulator *accumulator, CsType type)
{
	accumulator->references = palloc0(accumulator->nwords * sizeof(int16));
	accumulator->references[0] = cs_type_is_by_value(type) ? 0 : type.length;
}

/* accumulate_sums.c: count has one word, its result. */
typedef struct CsIntegerSum
{
	int64 count;
	int64 sum; /* wraps, as PostgreSQL's does */
} CsIntegerSum;

/* The sum is rest + sum / 10^scale. */
typedef struct CsDecimalSum
{
	Datum  rest; /* a numeric, or 0 */
	int64  count;
	int128 sum;
	int32  scale;
	int32  dscale;
} CsDecimalSum;

extern const CsAccumulatorKind cs_accumulate_count;
extern const CsAccumulatorKind cs_accumulate_integer_sum;
extern const CsAccumulatorKind cs_accumulate_decimal_sum;

/* As a numeric, in the scratch memory or the current context. */
extern Datum cs_decimal_sum_value(const CsDecimalSum *state, CsScratch *scratch);

/* accumulate_floats.c: Youngs and Cramer's state, as in PostgreSQL. */
typedef struct CsMoments
{
	int64  count;
	double sum;
	double squares; /* of the distances from the mean */
} CsMoments;

/* Variants.  They differ in what they work out, and in when they overflow. */
typedef enum CsMomentsVariant
{
	CS_MOMENTS_SUM,
	CS_MOMENTS_MEAN,
	CS_MOMENTS_VARIANCE
} CsMomentsVariant;

extern const CsAccumulatorKind cs_accumulate_moments;

/* Up to this size, neither a sum of doubles nor one of their squares can overflow. */
#define CS_HUGE_DOUBLE 1e120

/* Keep the rows whose doubles are beyond a limit either way, or NaN. */
extern void cs_doubles_keep_huge(CsMask *rows, const int64 *lanes, double limit);

/* accumulate_extremes.c: the variant is true for the greatest. */
typedef struct CsExtremeLane
{
	int64 value; /* floats in integer order; complemented for the greatest */
	int64 seen;
} CsExtremeLane;

typedef struct CsExtremeValue
{
	Datum value;   /* or 0 */
	int64 decimal; /* if scale > 0, one that is no better, at scale - 1 */
	int64 scale;
} CsExtremeValue;

extern const CsAccumulatorKind cs_accumulate_extreme_lane;
extern const CsAccumulatorKind cs_accumulate_extreme_value;

extern void cs_extreme_prepare(CsAccumulator *accumulator, Oid operator, Oid collation);

/*
 * accumulate_list.c: all values.  Floats are in integer order, unless the variant is true: then
 * values are as they came, and those by reference take as many lanes as they need.
 */
typedef struct CsLaneList
{
	int32 vl_len_;
	int64 lanes[FLEXIBLE_ARRAY_MEMBER];
} CsLaneList;

extern const CsAccumulatorKind cs_accumulate_list;

#define CS_LIST_NWORDS 2

extern int64 cs_list_length(const CsLaneList *list);
extern void	 cs_list_append(void *state, CsUpdate *update, Datum value, CsType type);
extern void	 cs_list_merge(CsAccumulator *accumulator, CsUpdate *update, const int64 *others,
						   int stride);

/* The value that was appended at *lane, which moves on to the next. */
extern Datum cs_list_read(const int64 **lane, CsType type);

/* The values of the variant, sorted, in the current context. */
extern Datum *cs_list_sort(const CsLaneList *list, CsType type, SortSupport order, int64 *nvalues);

/* Of several values that are as frequent, the first. */
extern Datum cs_sorted_mode(const Datum *values, int64 nvalues, SortSupport order);

/* These two reorder the list. */
extern int64 cs_list_select(CsLaneList *list, int64 rank);
extern int64 cs_list_mode(CsLaneList *list, bool descending);

/* accumulate_first.c: its arguments in the first row.  order is as for cs_order_prepare(). */
#define CS_FIRST_MAX_NVALUES 64

extern const CsAccumulatorKind cs_accumulate_first;

extern void	 cs_first_prepare(CsAccumulator *accumulator, List *order);
extern Datum cs_first_value(const void *state, int column, bool *isnull);

/* accumulate_rows.c: all rows, for the aggregate's own functions to take at the end. */
#define CS_ROWS_MAX_NARGS 64

extern const CsAccumulatorKind cs_accumulate_rows;

extern void cs_rows_prepare(CsAccumulator *accumulator, Aggref *aggref, ExprContext *econtext);

/* The result lasts until the next call. */
extern Datum cs_rows_finalize(CsAccumulator *accumulator, const CsLaneList *list, bool *isnull);

/* accumulate_generic.c: an aggregate's own functions. */
#define CS_GENERIC_NWORDS 2
extern const CsAccumulatorKind cs_accumulate_generic;

/* Its row of pg_aggregate, for ReleaseSysCache(). */
extern HeapTuple cs_aggregate_lookup(const Aggref *aggref);

extern bool	 cs_generic_is_mergeable(const Aggref *aggref);
extern void	 cs_generic_prepare(CsAccumulator *accumulator, Aggref *aggref, ExprContext *econtext);
extern void	 cs_generic_take(CsAccumulator *accumulator, ExprContext *memory, void *state,
							 const NullableDatum *args);
extern Datum cs_generic_finalize(CsAccumulator *accumulator, ExprContext *memory, void *words,
								 bool *isnull);

#endif
