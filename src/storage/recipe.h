/*
 * recipe.h
 *		How a tablet is built beyond its rows, and when it is stale.
 *
 * A tablet's entry records its recipe: a hash of the table's inverted indexes,
 * and whether it was compressed as a cold tablet.  Compaction rewrites the
 * tablets that lack something of what they would now be given.
 */
#ifndef CS_RECIPE_H
#define CS_RECIPE_H

#include "storage/age.h"
#include "tablet/writer.h"

/* The other bits of an entry's recipe are the hash. */
#define CS_RECIPE_COLD ((uint32) 1)

typedef struct CsRecipe
{
	uint32	 hash; /* zero if nothing is indexed */
	CsCutoff cold; /* a tablet is cold if all its times are old */
} CsRecipe;

/*
 * Read it before the columns' options, so that a change in between leaves a tablet
 * stale.  With this one no tablet is cold, which keeps loads fast.
 */
extern CsRecipe cs_recipe_of(Relation rel);

/* The same with the option cold_after, for compaction. */
extern CsRecipe cs_recipe_with_cold(Relation rel);

/* Prepare a writer that holds a tablet's rows for encoding.  Returns the entry's recipe. */
extern uint32 cs_recipe_apply(const CsRecipe *recipe, CsWriter *writer);

/* The tablets that are old enough to be cold, but not compressed so.  Reads footers. */
extern uint32 cs_recipe_count_cooling(const CsRecipe *recipe, CsTable *table);

/* Is it one of those, or does it lack an index? */
extern bool cs_recipe_is_stale(const CsRecipe *recipe, CsTable *table, const CsEntry *entry);

#endif
