/*
 * grouper.h
 *		Group any number of rows within a memory budget, alone or in parallel.
 *
 * Rows are grouped in a table that fits the cache.  Whenever it fills up, its
 * groups go to an exchange.  At the end each partition of the exchange is merged
 * in the same table, and partitioned again if it is still too large.
 */
#ifndef CS_GROUPER_H
#define CS_GROUPER_H

#include "exec/agg/groups.h"
#include "exec/batch/exchange.h"

typedef struct CsGrouper
{
	CsGroups  groups;
	CsScratch scratch;
	Size	  budget;
	double	  ngroups_expected;
	double	  nrows_expected;

	uint32 max_ngroups;	  /* before the table is flushed */
	int	   nappends_left; /* fillings that will not look for duplicates */

	bool flushes_dictionaries; /* whenever a key comes to a new one */

	/* Groupers on some of the keys, which take this one's groups in place of its rows. */
	List *coarser;
	List *coarser_keys;

	/*
 * If not 0, groups that agree in so many leading keys go to the same participant,
 * and cs_grouper_next() returns false once between such families of groups.
 */
	int	 nfamily_keys;
	bool paused;

	List  *exchanges; /* the last partitions part of the one before */
	bool   emitting;
	uint32 nemitted;

	Size			peak_nbytes;
	CsExchangeUsage usage;
} CsGrouper;

/* Consecutive finished groups. */
typedef struct CsGroupRange
{
	int64 *rows;
	int	   count;
} CsGroupRange;

extern CsGrouper *cs_grouper_create(List *equalities, List *accumulators, int nwords,
									double ngroups_expected, double nrows_expected, EState *estate);

/* Start afresh. */
extern void cs_grouper_begin(CsGrouper *grouper, Size budget);

/* Give back memory and files, until the next start. */
extern void cs_grouper_end(CsGrouper *grouper);

/* Can states be merged straight from one grouper into another? */
extern bool cs_grouper_can_pass_states(List *accumulators);

/* Let another, with the same accumulators and those keys, be fed by this one.  Finish it later. */
extern void cs_grouper_feed(CsGrouper *grouper, CsGrouper *coarser, List *keys);

/* Go through an exchange that the caller will attach to a shared one. */
extern CsExchange *cs_grouper_share(CsGrouper *grouper);

/* As cs_groups_find().  The states must be updated before the next call. */
extern void cs_grouper_find(CsGrouper *grouper, const CsVector **keys, CsUpdate *update);

/* There are no more rows.  In parallel, all must get this far before any goes on. */
extern void cs_grouper_finish(CsGrouper *grouper);

/* Some groups that nobody else gets.  They last until the next call. */
extern bool cs_grouper_next(CsGrouper *grouper, CsGroupRange *range);

/* After cs_grouper_next() has returned false: was that just a pause? */
static inline bool
cs_grouper_has_more(const CsGrouper *grouper)
{
	return grouper->emitting || grouper->exchanges != NIL;
}

extern const CsVector *cs_grouper_key(CsGrouper *grouper, CsScratch *scratch,
									  const CsGroupRange *range, int key);

#endif
