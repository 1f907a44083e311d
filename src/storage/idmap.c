/*
 * idmap.c
 *		Write and search the map from row ids to positions.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/idmap.h"

#define RANK_NBITS 24
#define FIRST_ROWID(group) ((group)->start >> RANK_NBITS)
#define RANK(group) ((uint32) (group)->start & ((1 << RANK_NBITS) - 1))

StaticAssertDecl(CS_TABLET_MAX_NROWS < (1 << RANK_NBITS), "a rank must fit");

uint32
cs_idmap_write(const CsRowId *rowids, uint32 nrows, CsWriterSink sink, void *argument)
{
	uint32 ngroups = 0;

	if (rowids[nrows - 1] - rowids[0] == nrows - 1)
		return 0;
	for (uint32 rank = 0; rank < nrows; ngroups++)
	{
		CsRowId	  first = rowids[rank];
		CsIdGroup group = {first << RANK_NBITS | rank, 0};

		for (; rank < nrows && rowids[rank] - first < 64; rank++)
			group.bits |= UINT64CONST(1) << (rowids[rank] - first);
		for (CsRowId next = first + 64; rank < nrows && rowids[rank] == next; next++)
			rank++;
		sink(argument, &group, sizeof(group));
	}
	return ngroups;
}

bool
cs_idmap_search(const CsIdMap *map, CsRowId rowid, uint32 *position)
{
	const CsIdGroup *group = map->groups;
	uint64			 offset;
	uint64			 rank;

	if (rowid < map->first_rowid)
		return false;
	for (uint32 count = map->ngroups; count > 1; count -= count / 2)
		group += FIRST_ROWID(&group[count / 2]) <= rowid ? count / 2 : 0;

	offset = rowid - FIRST_ROWID(group);
	if (offset < 64)
	{
		*position = RANK(group) + pg_popcount64(group->bits & ((UINT64CONST(1) << offset) - 1));
		return (group->bits >> offset) & 1;
	}
	rank = RANK(group) + pg_popcount64(group->bits) + (offset - 64);
	*position = rank;
	return rank < (group + 1 < map->groups + map->ngroups ? RANK(group + 1) : map->nrows);
}
