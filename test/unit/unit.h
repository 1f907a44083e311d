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

/* The suites. */
extern void test_encodings(void);
extern void test_predicates(void);
extern void test_writer(void);
extern void test_damage(void);

#endif
