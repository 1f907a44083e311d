/*
 * place.c
 *		Hand out cursors on the chunks of one tablet after another.
 *
 * The chunks of nested columns are numbered differently in each tablet.  So the
 * cursors are pooled, and never outnumber the chunks that one tablet needs.
 */
#include "postgres.h"

#include "exec/expr/place.h"
#include "utils/memutils.h"

void
cs_place_enter(CsPlace *place, CsTablet *tablet, CsSource *source)
{
	place->tablet = tablet;
	place->source = source;
	place->visit = cs_dict_next_serial();
	place->nused = 0;
}

void
cs_place_follow(CsPlace *place, const CsPlace *leader)
{
	if (place->visit == leader->visit)
		return;
	cs_place_enter(place, leader->tablet, leader->source);
	place->visit = leader->visit;
}

void
cs_place_release(CsPlace *place)
{
	MemoryContextReset(place->context);
	place->pool = NIL;
	place->nkeys = 0;
	cs_place_enter(place, place->tablet, place->source);
}

static pg_noinline CsOpenChunk *
open_anew(CsPlace *place, int key)
{
	MemoryContext caller_context = MemoryContextSwitchTo(place->context);
	CsOpenChunk	 *open;

	if (key >= place->nkeys)
	{
		CsOpenChunk **by_key = palloc0(2 * (key + 8) * sizeof(CsOpenChunk *));

		for (int i = 0; i < place->nkeys; i++)
			by_key[i] = place->by_key[i];
		place->by_key = by_key;
		place->nkeys = 2 * (key + 8);
	}
	if (place->nused == list_length(place->pool))
	{
		open = palloc(sizeof(CsOpenChunk));
		open->cursor = cs_cursor_create(place->context);
		place->pool = lappend(place->pool, open);
	}
	MemoryContextSwitchTo(caller_context);

	open = place->by_key[key] = list_nth(place->pool, place->nused++);
	open->visit = open->frame = 0;
	cs_cursor_open(open->cursor, place->tablet, place->source, key / 2);
	open->key = key;
	open->has_read = false;
	open->visit = place->visit;
	return open;
}

CsOpenChunk *
cs_place_open(CsPlace *place, int chunk, bool spare)
{
	int			 key = 2 * chunk + spare;
	CsOpenChunk *open = key < place->nkeys ? place->by_key[key] : NULL;

	return open != NULL && open->visit == place->visit && open->key == key ? open :
																			 open_anew(place, key);
}

CsCursor *
cs_place_reader(CsPlace *place, CsOpenChunk *open)
{
	if (!open->has_read && place->prepare_document != NULL &&
		cs_nested_kind(place->tablet, open->key / 2) == CS_NEST_JSON)
		place->prepare_document(place->argument, open->cursor, open->key / 2);
	open->has_read = true;
	return open->cursor;
}

CsMatch
cs_place_match(CsPlace *place, int chunk, CsPredicate *predicate, CsEvidence evidence)
{
	CsMatch match;

	if (evidence == CS_BY_ZONE)
		return cs_cursor_match_zone(cs_place_cursor(place, chunk), place->vectorno, predicate);
	match = cs_tablet_match_bounds(place->tablet, chunk, predicate);
	if (evidence == CS_BY_BLOOM && match == CS_MATCH_MAYBE)
		match = cs_tablet_match_bloom(place->tablet, place->source, chunk, predicate);
	return match;
}
