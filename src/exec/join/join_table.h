/*
 * join_table.h
 *		The rows of a join's build side, and the search for those that match.
 *
 * Each key is first made an integer.  One of those, or a hash of all, is indexed;
 * the candidates that it gives are then compared on the others.
 */
#ifndef CS_JOIN_TABLE_H
#define CS_JOIN_TABLE_H

#include "exec/batch/keyindex.h"
#include "exec/expr/expr.h"
#include "exec/node/sieve.h"

typedef struct CsJoinKey
{
	CsExpr *probe; /* over a batch of either side's columns */
	CsExpr *build;

	/* Unless integers stand for themselves. */
	CsEquality *equality;
	CsInterner	interner;
	CsCache		cache;
	CsScratch  *scratch;

	CsStoredColumn *column; /* the build side's integers: one of its columns, or else derived */
	CsStoredColumn	derived;
	CsKeyIndex		index;
	CsSieve			sieve;
	const int64	   *lanes; /* the current probe batch's */
} CsJoinKey;

typedef struct CsJoinTable
{
	CsStore	   store;
	int		   nkeys;
	CsJoinKey *keys;

	CsKeyIndex	  *index; /* a key's, or that of the hashes */
	CsStoredColumn hashes;
	CsKeyIndex	   hash_index;
} CsJoinTable;

/* The Vars of each list of keys number that side's columns.  A table without probe keys only fills sieves. */
extern void cs_join_table_init(CsJoinTable *table, CsCompiler *compiler, TupleDesc descriptor,
							   List *probe_keys, List *build_keys, List *operators,
							   List *collations);

/* Forget the rows.  They are then added to table->store. */
extern void cs_join_table_reset(CsJoinTable *table);

/* What the rows so far will take once they are indexed. */
extern Size cs_join_table_nbytes(const CsJoinTable *table);

/* Index the rows.  Without lists_rows, only whether a key has a match can be asked. */
extern void cs_join_table_finish(CsJoinTable *table, bool lists_rows);

/* Let the keys' sieves stand for the rows now in the table, or withdraw them. */
extern void cs_join_table_offer_sieves(CsJoinTable *table, bool offer);

/* Narrow *rows to those of a probe batch that have candidates, and set their groups in table->index. */
extern void cs_join_table_probe(CsJoinTable *table, CsBatch *batch, CsMask *rows, uint32 *groups);

/* Of some pairs of a probe row (the lane itself if NULL) and a candidate, keep those that match. */
extern void cs_join_table_verify(CsJoinTable *table, CsScratch *scratch, const uint16 *probe_rows,
								 const uint32 *build_rows, int npairs, CsMask *pairs);

/* Choose an exchange's partition for each lane of a batch of either side. */
extern void cs_join_table_partition(CsJoinTable *table, CsBatch *batch, bool is_build, uint64 seed,
									uint8 *partitions);

#endif
