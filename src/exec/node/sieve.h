/*
 * sieve.h
 *		A join's keys, as a filter for the scans below it.
 *
 * A sieve is handed down when the plan starts, and filled before those scans do.
 * Using it is optional: the join itself drops whatever it would have.
 */
#ifndef CS_SIEVE_H
#define CS_SIEVE_H

typedef struct CsSieve
{
	/* An integer column passes if it may be in here.  NULL passes all rows, nulls too. */
	const struct CsKeyIndex *index;
	uint64					 generation; /* goes up whenever it is filled */

	/* While it is handed down: a reading that takes the place of its column, or NULL. */
	struct Expr *reading;
} CsSieve;

#endif
