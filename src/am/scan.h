/*
 * scan.h
 *		The state of the access method's scans.  Private to this folder.
 */
#ifndef CS_AM_SCAN_H
#define CS_AM_SCAN_H

#include "access/relscan.h"
#include "storage/row.h"
#include "storage/sheet.h"
#include "storage/view.h"

typedef struct CsTableScan
{
	TableScanDescData base;
	MemoryContext	  context;

	/* Scans in physical order go through parts: the tablets, then the pieces of the log. */
	CsView *view;
	int		nparts;
	int		part;
	int		position;
	int		first_position; /* of the rows of the part that are this scan's to read */
	int		end_position;

	const CsEntry		  *entry;	/* or NULL in the log */
	const CsMask		  *visible; /* or NULL for all */
	const CsLogRow *const *log_rows;
	const CsRowId		  *log_rowids;

	/* The first columns, which the caller has asked of every row, are decoded ahead of it. */
	int		  nrows_seen;
	int		  nsheet_columns;
	TupleDesc sheet_descriptor;
	CsSheet	 *sheet;
	bool	  suits_sheet; /* the part does */

	/* ANALYZE numbers all stored rows, and maps each block to a slice of them. */
	uint64		nrows;
	BlockNumber nblocks;
	uint64		part_start;
	uint32		part_nrows;
	double		nended_share; /* of the rows of the part */
	uint64		slice_start;
	uint64		slice_end;

	/* A sample scan skips the blocks before a stretch that may hold rows. */
	BlockNumber stretch_first;
	BlockNumber stretch_end;

	/* Bitmap and sample scans probe the ids of one block. */
	BlockNumber	  block;
	int			  nprobed;
	int			  noffsets;
	OffsetNumber *offsets; /* or NULL for all */
	bool		  prefetch_is_off;
	OffsetNumber  extracted[CS_ROWIDS_PER_BLOCK];
} CsTableScan;

/* Say that the caller reads no columns but these, by index, and with this descriptor. */
extern void cs_am_scan_narrow(CsTableScan *scan, TupleDesc descriptor, const Bitmapset *columns);

#endif
