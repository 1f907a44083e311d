/*
 * builder.h
 *		Turn a table's rows into a stored tablet.
 */
#ifndef CS_BUILDER_H
#define CS_BUILDER_H

#include "storage/directory.h"

/* The most memory that the rows of one tablet take while they are collected. */
#define CS_BUILDER_MAX_NBYTES ((Size) 128 * 1024 * 1024)

/* The setting columnstore.tablet_rows. */
extern int cs_tablet_max_nrows;

/* Who inserted a row. */
typedef struct CsOrigin
{
	uint64	  xid;
	CommandId cid;
	bool	  settled; /* known to have committed */
} CsOrigin;

typedef struct CsBuilder CsBuilder;

/* A builder lives in a child of the current memory context, with its own copy of the descriptor. */
extern CsBuilder *cs_builder_create(TupleDesc descriptor);
extern void		  cs_builder_free(CsBuilder *builder);
extern TupleDesc  cs_builder_descriptor(const CsBuilder *builder);

/* Copy a row in.  Varlenas must be plain, with either header.  Ids may come in any order. */
extern void cs_builder_add(CsBuilder *builder, CsRowId rowid, CsOrigin origin, const Datum *values,
						   const bool *isnull);

extern uint32 cs_builder_nrows(const CsBuilder *builder);
extern Size	  cs_builder_nbytes(const CsBuilder *builder);

static inline bool
cs_builder_is_full(const CsBuilder *builder)
{
	return cs_builder_nrows(builder) >= (uint32) cs_tablet_max_nrows ||
		   cs_builder_nbytes(builder) >= CS_BUILDER_MAX_NBYTES;
}

/* Get a row back, from a builder whose ids ascend.  The values point into the builder. */
extern bool cs_builder_find(CsBuilder *builder, CsRowId rowid, CsOrigin *origin, Datum *values,
							bool *isnull);

/*
 * Store the rows, of which there are some, and forget them.  The tablet is an
 * orphan until its entry is in the directory, so only the holder of
 * ShareUpdateExclusiveLock may do this.  After an error the rows are still there.
 */
extern CsEntry cs_builder_store(CsBuilder *builder, CsTable *table);

/* The same for anyone, with the entry added to the directory. */
extern void cs_builder_publish(CsBuilder *builder, CsTable *table);

#endif
