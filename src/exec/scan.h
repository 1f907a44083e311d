/*
 * scan.h
 *		The node that reads a columnstore table.
 */
#ifndef CS_SCAN_H
#define CS_SCAN_H

#include "exec/node.h"

/* Some rows, and for each column of the node's output its summary or NULL. */
typedef bool (*CsFooterReader)(void *argument, const CsSummary *const *summaries, uint32 nrows);

/*
 * If the node is a scan, offer the reader each tablet whose rows are all visible
 * and all pass.  A tablet that it accepts is not scanned.
 */
extern void cs_scan_offer_footers(CsNode *node, CsFooterReader reader, void *argument);

#endif
