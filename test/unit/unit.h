/*
 * unit.h
 *		What the unit tests share: checks, random columns and tablets in memory.
 */
#ifndef CS_UNIT_H
#define CS_UNIT_H

#include "tablet/reader.h"
#include "tablet/writer.h"

/* shim.c: stands in for the server. */

/* Run a function in a memory context of its own.  Returns the SQLSTATE that it raised, or zero. */
extern int	attempt(void (*function)(void *), void *argument);
extern char last_error[1024];

/* Make the nth allocation from now raise an error; zero for none. */
extern void fail_allocation(int nth);

/* Make allocations raise an error while they would add up to more than this. */
extern void limit_memory(Size nbytes);

#define expect(condition) \
	do \
	{ \
		if (!(condition)) \
			elog(ERROR, "%s:%d: %s", __FILE__, __LINE__, #condition); \
	} while (0)

/* main.c */

extern int nrounds;

/* Run a test with each variant of the kernels, and print its TAP line. */
extern void run_test(const char *name, void (*test)(void *), void *argument);

/* random.c */

extern int64  random_state;
extern uint64 random_bits(void);
extern uint64 random_below(uint64 limit);

/* sample.c */

typedef struct Sample
{
	CsType type;
	uint32 nrows;
	Datum *values;
	bool  *nulls;
} Sample;

typedef struct NamedType
{
	const char *name;
	CsType		type;
} NamedType;

#define NTYPES 11
extern const NamedType all_types[NTYPES];
extern const CsType	   int8_type;
extern const CsType	   float8_type;
extern const CsType	   numeric_type;
extern const CsType	   text_type;

extern Datum make_bytes(const char *data, Size nbytes);
extern Datum make_numeric(int128 value, int scale);
extern Datum make_special_numeric(uint16 header);
#define NUMERIC_NAN_HEADER 0xC000
#define NUMERIC_INFINITY_HEADER 0xD000
#define NUMERIC_MINUS_INFINITY_HEADER 0xF000

/* All rows zero and not null. */
extern Sample make_sample(CsType type, uint32 nrows);

/* Of a random length, shape and pattern of nulls. */
extern Sample		  random_sample(CsType type);
extern CsChunkOptions random_options(void);

/* model.c */

/* A tablet in memory. */
typedef struct Stored
{
	CsSource  source;
	char	 *bytes;
	Size	  capacity;
	uint64	  nread;	   /* bytes that have been asked for */
	int		  nreads_left; /* before one fails, if not zero */
	CsTablet *tablet;
} Stored;

extern Stored	 stored_of(char *bytes, Size nbytes); /* not opened */
extern Stored	*store_rows(CsWriter *writer, const uint32 *order, uint32 nrows);
extern Stored	*store_sample(const Sample *sample, CsChunkOptions options);
extern CsCursor *open_cursor(Stored *stored, int chunk);

/* Order values the slow and plain way.  Floats are compared as float8s. */
extern int	 compare_values(CsType type, Datum a, Datum b);
extern Datum as_constant(CsType type, Datum value);
extern bool	 same_bits(CsType type, Datum a, Datum b);

/* One lane of a vector of any form, as a Datum. */
extern Datum lane_value(const CsVector *vector, int lane);

/* Check that a chunk gives back a sample, in every way of reading it. */
extern void expect_sample(CsCursor *cursor, Stored *stored, int chunk, const Sample *sample);

/* documents.c */

typedef struct Document
{
	CsTag				   tag;
	Datum				   scalar; /* a text or a numeric */
	int					   count;
	const struct Document *items;
	const char			 **keys; /* of an object, in jsonb's order */
} Document;

extern Datum make_jsonb(const Document *value);

/* NULL stands for SQL's null. */
extern const Document **random_documents(uint32 nrows);
extern Sample			sample_of_documents(const Document **documents, uint32 nrows);

/* Arrays that hold all of some elements in order, and each element's row. */
extern Sample random_arrays(const Sample *elements, uint32 **owners);

/* Cuts up to eight fields to one length, and makes them null where the record is. */
extern Sample sample_of_records(Sample *fields, int nfields);

extern CsNesting	 *make_nesting(CsNest nest, const Sample *items, int nitems);
extern CsChunkOptions nested_options(const CsNesting *nesting, bool is_indexed);
extern Stored		 *store_random_nest(CsNest nest, uint32 max_nrows);

/* exercise.c */

/* Open and read all of a Stored. */
extern void exercise_tablet(void *argument);

/* Is this how a reader turns down a tablet? */
extern bool is_refusal(int sqlstate);

/* The suites. */
extern void test_encodings(void);
extern void test_predicates(void);
extern void test_writer(void);
extern void test_nested(void);
extern void test_inverted(void);
extern void test_damage(void);

#endif
