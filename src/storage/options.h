/*
 * options.h
 *		The options in force for a table: its own, or else its ancestors'.
 *
 * Callers hold a lock on the table.  These functions may read the catalog.
 */
#ifndef CS_OPTIONS_H
#define CS_OPTIONS_H

#include "storage/label.h"
#include "tablet/writer.h"
#include "utils/relcache.h"

#define CS_MAX_SORT_COLUMNS 4

/* Nulls come last, or first if descending. */
typedef struct CsSortColumn
{
	AttrNumber attno;
	bool	   descending;
} CsSortColumn;

typedef struct CsOptions
{
	/* Columns that were dropped, or changed to a type that cannot be sorted, are left out. */
	int			 nsort_columns;
	CsSortColumn sort_columns[CS_MAX_SORT_COLUMNS];
	bool		 auto_compact;

	/* Not an option, but a table has only one place for what is cached. */
	bool has_exclusion_constraint;
} CsOptions;

/* Cheap when cached.  Valid until invalidations are next read, as by taking a lock. */
extern const CsOptions *cs_options_of(Relation rel);

extern CsChunkOptions cs_options_for_column(Relation rel, AttrNumber attno);

/* The choice of bloom or compression for a column, or at 0 for columns without their own. */
extern int cs_options_choice(Relation rel, AttrNumber attno, CsSetting setting);

/*
 * May a sort key have this type?  The order of its CsKind is then that of its
 * default B-tree, except for enums and for strings under most collations.
 */
extern bool cs_options_can_sort(Oid typid);

#endif
