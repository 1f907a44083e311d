/*
 * idmap.h
 *		Find a row id's position in a tablet.
 *
 * The map is a sorted array of groups.  A group has a bitmap for the 64 ids
 * from its first one.  If the next group's rank says that it has more rows
 * than bits set, they follow those 64 without a gap.  So a hole costs a group
 * at most, and many holes cost two bits for each id.
 *
 * Rows lie in the order of their ids, so an id's rank is its position.
 */
#ifndef CS_IDMAP_H
#define CS_IDMAP_H

#include "storage/rowid.h"
#include "tablet/writer.h"

typedef struct CsIdGroup
{
	uint64 start; /* first id << 24 | its rank */
	uint64 bits;
} CsIdGroup;

typedef struct CsIdMap
{
	CsRowId			 first_rowid;
	uint32			 nrows;
	uint32			 ngroups; /* zero if the ids are consecutive */
	const CsIdGroup *groups;
} CsIdMap;

/* Write the groups for ascending ids, and count them. */
extern uint32 cs_idmap_write(const CsRowId *rowids, uint32 nrows, CsWriterSink sink,
							 void *argument);

extern bool cs_idmap_search(const CsIdMap *map, CsRowId rowid, uint32 *position);

static inline bool
cs_idmap_find(const CsIdMap *map, CsRowId rowid, uint32 *position)
{
	if (map->ngroups > 0)
		return cs_idmap_search(map, rowid, position);
	*position = rowid - map->first_rowid;
	return rowid - map->first_rowid < map->nrows;
}

#endif
