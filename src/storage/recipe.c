/*
 * recipe.c
 *		Judge tablets, stored and new, by the table's indexes and its cold_after.
 */
#include "postgres.h"

#include "storage/recipe.h"
#include "storage/tablets.h"
#include "utils/timestamp.h"

CsRecipe
cs_recipe_of(Relation rel)
{
	const CsDefinition *inverted = cs_definition_of(rel, CS_TEXT_INVERTED);

	if (inverted == NULL || inverted->query == NULL)
		return (CsRecipe){0};
	return (CsRecipe){Max((uint32) inverted->hash, 2) & ~CS_RECIPE_COLD};
}

CsRecipe
cs_recipe_with_cold(Relation rel)
{
	CsRecipe recipe = cs_recipe_of(rel);

	recipe.cold = cs_age_cutoff(rel, CS_TEXT_COLD_AFTER, GetCurrentTimestamp());
	return recipe;
}

static bool
holds_cold_rows(const CsCutoff *cutoff, CsWriter *writer)
{
	bool has_times = false;

	for (uint32 row = 0; cutoff->attno != 0 && row < cs_writer_nrows(writer); row++)
	{
		bool  isnull;
		Datum value = cs_writer_value(writer, CS_CHUNK_OF_ATTNO(cutoff->attno), row, &isnull);

		if (!isnull && cs_age_time(cutoff, value) >= cutoff->time)
			return false;
		has_times |= !isnull;
	}
	return has_times;
}

uint32
cs_recipe_apply(const CsRecipe *recipe, CsWriter *writer)
{
	bool is_cold = holds_cold_rows(&recipe->cold, writer);

	cs_writer_set_cold(writer, is_cold);
	return recipe->hash | (is_cold ? CS_RECIPE_COLD : 0);
}

static bool
is_due_to_cool(const CsRecipe *recipe, CsTable *table, const CsEntry *entry)
{
	CsTimeSpan span;

	if (recipe->cold.attno == 0 || !cs_entry_is_tablet(entry) || (entry->recipe & CS_RECIPE_COLD))
		return false;
	span = cs_age_span(table, entry, &recipe->cold);
	return span.has_times && span.max < recipe->cold.time;
}

uint32
cs_recipe_count_cooling(const CsRecipe *recipe, CsTable *table)
{
	const CsList *directory = &table->lists[CS_LIST_DIRECTORY];
	uint32		  ntablets = 0;

	cs_table_refresh(table, CS_LOAD(CS_LIST_DIRECTORY));
	for (uint32 i = 0; i < directory->chain.nitems; i++)
		ntablets += is_due_to_cool(recipe, table, (CsEntry *) directory->items + i);
	return ntablets;
}

bool
cs_recipe_is_stale(const CsRecipe *recipe, CsTable *table, const CsEntry *entry)
{
	return (cs_entry_is_tablet(entry) && recipe->hash != 0 &&
			(entry->recipe & ~CS_RECIPE_COLD) != recipe->hash) ||
		   is_due_to_cool(recipe, table, entry);
}
