/*
 * builder.h
 *		Turn a table's rows into a stored tablet.
 */
#ifndef CS_BUILDER_H
#define CS_BUILDER_H

#include "storage/directory.h"
#include "storage/recipe.h"

/* The most memory that the rows of one tablet take while they are collected. */
#define CS_BUILDER_MAX_NBYTES ((Size) 128 * 1024 * 1024)

/* The setting columnstore.tablet_rows. */
extern int cs_tablet_max_nrows;

typedef struct CsBuilder CsBuilder;

/*
 * A builder lives in a child of the current memory context.  It keeps the
 * descriptor and options that the table has now.
 */
extern CsBuilder *cs_builder_create(Relation rel);
extern void		  cs_builder_free(CsBuilder *builder);
extern TupleDesc  cs_builder_descriptor(const CsBuilder *builder);

/* For compaction, which has read the key already and makes cold tablets too. */
extern void cs_builder_set_key(CsBuilder *builder, const CsSortKey *key);
extern void cs_builder_set_recipe(CsBuilder *builder, const CsRecipe *recipe);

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

/* A tablet, or a run of one tablet with its map first. */
typedef struct CsBuilt
{
	int		nentries;
	CsEntry entries[2];
} CsBuilt;

/*
 * Sort and store the rows, of which there are some, and forget them.  The result
 * is an orphan until it is in the directory, so only the holder of
 * ShareUpdateExclusiveLock may do this.  After an error the rows are still there.
 */
extern CsBuilt cs_builder_store(CsBuilder *builder, CsTable *table);

/* The same for anyone, with the result added to the directory. */
extern void cs_builder_publish(CsBuilder *builder, CsTable *table);

/* Store rows that came in the key's order as a tablet of a longer run, yet to be named. */
extern CsEntry cs_builder_store_in_order(CsBuilder *builder, CsTable *table);

#endif
