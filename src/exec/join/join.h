/*
 * join.h
 *		What the files of the join node share.
 *
 * The outer child is the probe side and the inner one the build side.  The scan
 * tuple has the probe side's columns, then the build side's.  A join runs in
 * rounds, each with one table: a single round, unless the build side is too large or
 * is taken piece by piece.
 */
#ifndef CS_JOIN_H
#define CS_JOIN_H

#include "exec/batch/spool.h"
#include "exec/join/join_table.h"
#include "exec/node/input.h"
#include "storage/barrier.h"

typedef enum CsJoinCounter
{
	CS_JOIN_MEMORY_KB,
	CS_JOIN_SPILLED_KB
} CsJoinCounter;

typedef struct CsJoinShared
{
	Barrier			 barrier;
	SharedFileSet	 files;
	CsExchangeShared build;
	CsExchangeShared probe;
	pg_atomic_uint64 nbytes;  /* that the whole table would take */
	pg_atomic_uint64 matches; /* a dsa_pointer to a bit for each of its rows */
} CsJoinShared;

typedef enum CsJoinStep
{
	CS_JOIN_STARTING,
	CS_JOIN_PROBING, /* wants the next probe batch */
	CS_JOIN_PAIRING,
	CS_JOIN_SWEEPING, /* through the build side's rows */
	CS_JOIN_FINISHED
} CsJoinStep;

typedef struct CsJoin
{
	CsNode		node;
	int			outputs; /* CS_JOIN_ bits */
	int			nprobe_columns;
	CsInput	   *probe_input;
	CsInput	   *build_input;
	CsJoinTable table;
	List	   *filters; /* CsExprs that a pair must pass to be a match */

	/* join_build.c */
	bool			is_whole;	  /* does the table have all of the build side? */
	bool			may_be_kept;  /* from one scan to the next */
	List		   *build_sieves; /* handed down to the build side */
	uint64			sifted_as;	  /* the sum of their generations */
	bool			is_attached;  /* to the shared barrier */
	CsBatch		   *next_piece;	  /* the first batch of it, or NULL */
	CsJoinTable		peeked;		  /* the probe side's first rows */
	uint32			max_peeked_nrows;
	uint32			next_peeked_row;
	bool			peeked_all;
	Size			budget;
	List		   *levels;	   /* of partitions; each is part of the one before */
	CsSpool			spools[2]; /* for the probe side and the build side */
	CsExchangeUsage usage;
	Size			peak_nbytes;
	bool		   *matched; /* for each row of the table, if any are output alone */

	/* The current probe batch: its rows that have candidates, and those that have matched. */
	CsJoinStep step;
	CsBatch	  *probe;
	CsMask	   waiting;
	CsMask	   found;
	uint32	  *groups;
	uint32	   nextra; /* candidates of the first waiting row that have been paired */
	uint32	   next_build_row;

	/* The current output: for each lane, its rows on the two sides. */
	CsBatch		  batch;
	const uint16 *probe_rows; /* NULL for the same lane */
	const uint32 *build_rows; /* NULL for none */
	const CsMask *build_absent;
	bool		  ranks;
} CsJoin;

/* Does the join output the build side's rows by themselves, and so need to know which matched? */
static inline bool
cs_join_sweeps(const CsJoin *join)
{
	return join->outputs & (CS_JOIN_BUILD_MATCHED | CS_JOIN_BUILD_UNMATCHED);
}

/* Begin the first round, or the next.  False if there is none. */
extern bool cs_join_first_round(CsJoin *join);
extern bool cs_join_next_round(CsJoin *join);

/* The round's next batch of the probe side, or NULL. */
extern CsBatch *cs_join_next_probe(CsJoin *join);

/* After the last of them: is it for this participant to sweep?  If so, join->matched is complete. */
extern bool cs_join_end_probing(CsJoin *join);

/* Give back files and shared memory. */
extern void cs_join_release(CsNode *node);

extern Size cs_join_shared_nbytes(CsNode *node);
extern void cs_join_share(CsNode *node, ParallelContext *pcxt, bool again);
extern void cs_join_attach(CsNode *node, dsm_segment *segment);

#endif
