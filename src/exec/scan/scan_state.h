/*
 * scan_state.h
 *		What the files of the scan node share.
 *
 * A table is read in parts: its tablets, then the pieces of its log.  A piece is
 * like a tablet of one vector.
 */
#ifndef CS_SCAN_STATE_H
#define CS_SCAN_STATE_H

#include "exec/expr/lazy.h"
#include "exec/scan/scan.h"
#include "storage/docket.h"

#define CS_PART_MAX_NVECTORS 1024
#define CS_SCAN_MAX_NSIEVES 8
#define CS_SCAN_MAX_NKEYED (3 * CS_MAX_SORT_COLUMNS)

typedef enum CsScanCounter
{
	CS_TABLETS_READ,
	CS_TABLETS_SKIPPED_BY_KEY,
	CS_TABLETS_SKIPPED_BY_BOUNDS,
	CS_TABLETS_SKIPPED_BY_BLOOM,
	CS_TABLETS_SKIPPED_BY_INDEX,
	CS_TABLETS_FROM_FOOTER,
	CS_TABLETS_FROM_INDEX,
	CS_TABLETS_FROM_ROLLUP,
	CS_ZONES_READ,
	CS_ZONES_SKIPPED,
	CS_LOG_ROWS,
	CS_ROWS_SIFTED,
	CS_ROWS_FETCHED,
	CS_TABLETS_SEARCHED
} CsScanCounter;

/* A qualifier that tablets can judge. */
typedef struct CsPushed
{
	CsQual		*qual;
	CsCondition *condition;
	bool		 holds;		  /* for all of the current tablet */
	bool		 is_selected; /* do the selected rows all pass? */
	uint32		 nseen;		  /* rows lately filtered */
	uint32		 npassed;
} CsPushed;

typedef struct CsScanSieve
{
	const CsSieve *source;
	int			   column;
	CsCondition	  *condition; /* for pruning */
	bool		   is_reading;
	double		   passed_share; /* of the rows lately sifted */
	uint32		   nskipped;
} CsScanSieve;

typedef struct CsScanShared
{
	pg_atomic_uint64 next;		 /* turn * CS_PART_MAX_NVECTORS + vector */
	int				 split_from; /* ranges from this turn on are shared out in pieces */
	char			 view[FLEXIBLE_ARRAY_MEMBER] pg_attribute_aligned(MAXIMUM_ALIGNOF);
} CsScanShared;

typedef struct CsScan
{
	CsNode		 node;
	CsView		*view; /* NULL until needed */
	int			 ntablets;
	int			 main_first; /* the main run's tablets, for the halves of an ordered scan */
	int			 main_end;
	CsType		*types; /* by column; those not read are unset */
	int			 npushed;
	CsPushed	*pushed; /* the most selective first */
	int			 nkeyed;
	CsCondition *keyed[CS_SCAN_MAX_NKEYED]; /* those on columns of the sort key */
	int			 nsieves;
	CsScanSieve	 sieves[CS_SCAN_MAX_NSIEVES];

	/* An index of its own gives candidates, which come before the ranges. */
	bool				may_index;
	uint64				nvectors_begun;
	uint64				nvectors_to_consider; /* building one */
	struct CsScanIndex *index;
	const uint32	   *candidates;
	uint32				ncandidates;

	/* Ranges are taken in turns.  Parallel workers list the same ones. */
	CsRange *ranges;
	int		 nranges;
	int		 split_from;
	int		 turn;
	int		 part;
	int		 first_vector; /* the range of it that is ours */
	int		 end_vector;
	int		 vectorno;

	/* The rows of the current tablet that inverted indexes leave, and how many at most. */
	CsSearch  search;
	uint64	  searched; /* the visit */
	CsRowSet *selected; /* NULL if no index can tell */
	uint32	  nselected;

	CsPlace	  place;
	CsLogRows log;
	int		 *log_columns; /* each column's index in log */

	/* The batch's lanes are these rows of the vector, or if NULL all of them. */
	CsBatch		  batch;
	const uint16 *rows;
	CsFrame		  frame; /* the same, once a column is loaded */

	/* Readings of the target list are columns after the row id's. */
	List	*readings;
	CsExpr **reading_exprs;
	List	*use_patterns;
	List	*use_chunks;
	List	*summarized; /* the expressions that footers have been asked about */

	bool	  is_target; /* does the statement change the table's rows? */
	CsDocket *docket;

	bool started;
	bool rescanned;

	bool			 ranks;		   /* is the node's top-N in force? */
	bool			 best_is_last; /* in the current tablet */
	double			 best_rank;	   /* of any tablet */
	struct CsRivals *rivals;
	const int64		*winners;
	int				 nwinners;
	int				 next_winner;

	CsFooterReader footer_reader;
	void		  *footer_argument;
	CsTabletTaker  tablet_taker;
	void		  *taker_argument;
} CsScan;

/* scan.c */
extern void		cs_scan_start(CsScan *scan);
extern void		cs_scan_count_rows(CsScan *scan, uint32 nrows);
extern CsBatch *cs_scan_next_batch(CsScan *scan, bool backward);

/* The scan has come to an end.  A partition's leaves its memory to the next. */
extern void cs_scan_release(CsScan *scan);

/* scan_top.c */
extern void cs_scan_join_rivals(CsScan *scan);
extern bool cs_scan_best_is_last(const CsScan *scan);

/* Start, and find the winners.  False, with nothing done, if the top-N can drop no rows. */
extern bool cs_scan_rank(CsScan *scan);

/* Move to the next vector that has winners, and list them.  0 at the end. */
extern int cs_scan_step_to_winners(CsScan *scan, uint16 *rows);

/* scan_parts.c */
extern void cs_scan_open_view(CsScan *scan, const void *shared);
extern void cs_scan_seek(CsScan *scan);
extern void cs_scan_count_skipped(CsScan *scan);

extern Cost cs_scan_estimate(CsNode *node);

/* Make a part current, whatever the qualifiers say of it. */
extern void cs_scan_enter(CsScan *scan, int part);

/* Move to a vector of a part that may have rows to return.  False at the end. */
extern bool cs_scan_step(CsScan *scan, bool backward);

/* scan_nested.c */
extern void			   cs_scan_prepare_nested(CsScan *scan);
extern const CsVector *cs_scan_load_reading(CsScan *scan, int number);

/* What the current tablet's footer says of an expression over the table, or NULL.  Lasts until the next call. */
extern const CsSummary *cs_scan_summarize(CsScan *scan, Expr *expr);

/* scan_sieve.c */
extern bool cs_scan_take_sieve(CsNode *node, int column, const CsSieve *sieve);
extern void cs_scan_bind_sieves(CsScan *scan);

/* Can no row of the current tablet, or vector, pass them? */
extern bool cs_scan_sieves_reject(CsScan *scan, CsEvidence evidence);

/* Filter a batch that has all of a vector by the sieves for readings. */
extern void cs_scan_sift_readings(CsScan *scan);

/* Filter the current batch by one for a column. */
extern void cs_scan_apply_sieve(CsScan *scan, int number);

/* scan_index.c */
extern void cs_scan_consider_index(CsScan *scan);

/* After a seek, let the index stand in for the ranges that it covers. */
extern void cs_scan_use_index(CsScan *scan);

/* Move to the vector of the next candidates, list them and count them. */
extern int cs_scan_next_candidates(CsScan *scan, uint16 *rows);

/* scan.c: begin a batch of the current vector's visible rows.  False if there are none. */
extern bool cs_scan_begin_visible(CsScan *scan);

#endif
