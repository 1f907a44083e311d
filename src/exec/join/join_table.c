/*
 * join_table.c
 *		Turn a join's keys into integers, and choose which to index.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "exec/batch/exchange.h"
#include "exec/batch/lanes.h"
#include "exec/expr/compare.h"
#include "exec/join/join_table.h"
#include "nodes/nodeFuncs.h"
#include "storage/type.h"

/* One of several keys is indexed alone if it leaves no more candidates than this. */
#define MAX_CANDIDATES 2

static const CsType integer_type = {CS_KIND_INT, sizeof(int64), TYPALIGN_DOUBLE};

static bool
find_entries(void *argument, const CsVector *keys, const CsRows *rows, int64 *codes, CsMask *nulls)
{
	CsJoinKey *key = argument;

	cs_interner_find(&key->interner, key->scratch, cs_vector_datums(key->scratch, keys, rows), rows,
					 codes);
	return true;
}

static void
init_key(CsJoinTable *table, CsJoinKey *key, Expr *build, Oid operator, Oid collation)
{
	CsComparison comparison;

	if (!cs_comparison_of(operator, collation, &comparison) || comparison.kind != CS_KIND_INT)
		key->equality = cs_equality_create(key->build->type, operator, collation);
	if (key->equality != NULL && key->equality->sameness == CS_SAME_LANE)
		key->equality = NULL;
	if (key->equality != NULL)
	{
		cs_interner_init(&key->interner, key->equality);
		cs_cache_init(&key->cache, find_entries, key);
	}
	cs_stored_column_init(&key->derived, integer_type);
	key->column = key->equality == NULL && IsA(build, Var) ?
					  &table->store.columns[((Var *) build)->varattno - 1] :
					  &key->derived;
}

void
cs_join_table_init(CsJoinTable *table, CsCompiler *compiler, TupleDesc descriptor, List *probe_keys,
				   List *build_keys, List *operators, List *collations)
{
	cs_store_init(&table->store, descriptor);
	cs_stored_column_init(&table->hashes, integer_type);
	table->nkeys = list_length(build_keys);
	table->keys = palloc0(table->nkeys * sizeof(CsJoinKey));
	for (int k = 0; k < table->nkeys; k++)
	{
		if (probe_keys != NIL)
			table->keys[k].probe = cs_expr_compile(compiler, list_nth(probe_keys, k));
		table->keys[k].build = cs_expr_compile(compiler, list_nth(build_keys, k));
		init_key(table, &table->keys[k], list_nth(build_keys, k), list_nth_oid(operators, k),
				 list_nth_oid(collations, k));
	}
}

void
cs_join_table_reset(CsJoinTable *table)
{
	cs_store_reset(&table->store);
	cs_stored_column_reset(&table->hashes);
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
	{
		cs_stored_column_reset(&key->derived);
		key->index.column = NULL;
		key->sieve.index = NULL;
		if (key->equality != NULL)
		{
			cs_interner_reset(&key->interner);
			cs_cache_clear(&key->cache);
		}
	}
}

Size
cs_join_table_nbytes(const CsJoinTable *table)
{
	const CsJoinKey *key = table->keys;
	bool			 is_plain = table->nkeys == 1 && key->column != &key->derived;

	return cs_store_nbytes(&table->store) * (key->equality != NULL ? 2 : 1) +
		   cs_key_index_estimate(is_plain ? key->column : NULL, table->store.nrows);
}

static void
derive_key(CsStore *store, CsJoinKey *key)
{
	CsBatch *batch;

	for (uint32 first = 1; (batch = cs_store_read(store, first)) != NULL; first += CS_VECTOR_NROWS)
	{
		CsScratch *scratch = batch->scratch;
		CsVector   vector = *cs_expr_evaluate(key->build, batch, &batch->active);
		CsRows	   rows = cs_rows_of(scratch, &batch->active, batch->nrows);

		if (key->equality != NULL)
		{
			CsRows present = cs_rows_without(scratch, &rows, vector.nulls);
			int64 *codes = cs_scratch_lanes(scratch, batch->nrows);

			cs_interner_add(&key->interner, scratch, cs_vector_datums(scratch, &vector, &present),
							&present, codes);
			for (int i = 0; i < batch->nrows; i++)
				codes[i] = (uint32) codes[i];
			vector = (CsVector){.values = (Datum *) codes, .nulls = vector.nulls};
		}
		cs_store_put(store, &key->derived, first, scratch, &vector, &rows);
	}
}

/* Hash the keys' current lanes together. */
static int64 *
combine_lanes(const CsJoinTable *table, CsScratch *scratch, int nlanes)
{
	int64 *hashes = cs_scratch_lanes(scratch, nlanes);

	for (int k = 0; k < table->nkeys; k++)
		for (int i = 0; i < nlanes; i++)
			hashes[i] = (int64) cs_hash_lane((k == 0 ? 0 : hashes[i]) ^ table->keys[k].lanes[i]);
	return hashes;
}

static void
derive_hashes(CsJoinTable *table)
{
	CsStore *store = &table->store;
	CsBatch *batch;

	for (uint32 first = 1; (batch = cs_store_read(store, first)) != NULL; first += CS_VECTOR_NROWS)
	{
		CsRows rows = cs_rows_of(batch->scratch, &batch->active, batch->nrows);
		CsMask nulls = {0};

		for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
		{
			const CsVector *vector =
				cs_stored_column_read(key->column, batch->scratch, first, batch->nrows);

			key->lanes = CS_LANES(vector);
			if (vector->nulls != NULL)
				cs_mask_or(&nulls, vector->nulls);
		}
		cs_store_put(
			store, &table->hashes, first, batch->scratch,
			&(CsVector){.values = (Datum *) combine_lanes(table, batch->scratch, batch->nrows),
						.nulls = &nulls},
			&rows);
	}
}

void
cs_join_table_finish(CsJoinTable *table, bool lists_rows)
{
	CsStore *store = &table->store;

	table->index = NULL;
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
	{
		if (key->column == &key->derived)
			derive_key(store, key);
		if (key > table->keys && !cs_key_index_would_be_dense(key->column, store->nrows))
			continue;
		cs_key_index_build(&key->index, store, key->column);
		if (table->index == NULL || key->index.ngroups > table->index->ngroups)
			table->index = &key->index;
	}
	if (table->nkeys > 1 && table->index->nkeyed > MAX_CANDIDATES * (uint64) table->index->ngroups)
	{
		derive_hashes(table);
		table->index = &table->hash_index;
		cs_key_index_build(table->index, store, &table->hashes);
	}
	if (lists_rows || table->nkeys > 1)
		cs_key_index_list_rows(table->index, &store->scratch);
}

void
cs_join_table_offer_sieves(CsJoinTable *table, bool offer)
{
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
		key->sieve = (CsSieve){offer && key->index.column != NULL ? &key->index : NULL,
							   key->sieve.generation + 1};
}

/* A value that the build side lacks gets a code that it lacks too. */
static const int64 *
code_probe_values(CsJoinKey *key, CsScratch *scratch, const CsVector *vector, const CsMask *mask,
				  int nlanes)
{
	CsRows rows = cs_rows_of(scratch, mask, nlanes);
	int64 *codes = cs_scratch_lanes(scratch, nlanes);

	key->scratch = scratch;
	if (vector->form == CS_FORM_DICT ||
		(vector->form == CS_FORM_DECIMAL && vector->dscales == NULL &&
		 !cs_cache_is_futile(&key->cache)))
		cs_cache_lookup(&key->cache, scratch, vector, &rows, codes, NULL);
	else
		find_entries(key, vector, &rows, codes, NULL);
	return codes;
}

void
cs_join_table_probe(CsJoinTable *table, CsBatch *batch, CsMask *rows, uint32 *groups)
{
	const int64 *indexed = NULL;

	if (table->index->ngroups == 0)
		cs_mask_clear(rows);
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
	{
		const CsVector *vector = cs_expr_evaluate(key->probe, batch, rows);

		cs_mask_remove(rows, vector->nulls);
		if (cs_mask_is_empty(rows))
			return;
		key->lanes = key->equality == NULL ?
						 CS_LANES(vector) :
						 code_probe_values(key, batch->scratch, vector, rows, batch->nrows);
		if (table->index == &key->index)
			indexed = key->lanes;
	}
	cs_key_index_find(table->index,
					  indexed != NULL ? indexed :
										combine_lanes(table, batch->scratch, batch->nrows),
					  rows, groups);
}

void
cs_join_table_verify(CsJoinTable *table, CsScratch *scratch, const uint16 *probe_rows,
					 const uint32 *build_rows, int npairs, CsMask *pairs)
{
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
	{
		const CsVector *stored;
		CsMask			same = {0};

		if (table->index == &key->index || cs_mask_is_empty(pairs))
			continue;
		stored = cs_stored_column_gather(key->column, scratch, build_rows, npairs, NULL);
		for (int i = 0; i < npairs; i++)
			same.words[i / 64] |=
				(uint64) (CS_LANES(stored)[i] == key->lanes[probe_rows ? probe_rows[i] : i])
				<< i % 64;
		cs_mask_and(pairs, &same);
		cs_mask_remove(pairs, stored->nulls);
	}
}

/* Rows with a null key match nothing, and go anywhere. */
void
cs_join_table_partition(CsJoinTable *table, CsBatch *batch, bool is_build, uint64 seed,
						uint8 *partitions)
{
	CsScratch *scratch = batch->scratch;
	CsMask	   present = batch->active;
	uint64	   hashes[CS_VECTOR_NROWS];

	cs_lanes_fill((int64 *) hashes, batch->nrows, (int64) seed);
	for (CsJoinKey *key = table->keys; key < table->keys + table->nkeys; key++)
	{
		const CsVector *vector =
			cs_expr_evaluate(is_build ? key->build : key->probe, batch, &present);
		const int64 *lanes = CS_LANES(vector);

		cs_mask_remove(&present, vector->nulls);
		if (key->equality != NULL)
		{
			CsRows		  rows = cs_rows_of(scratch, &present, batch->nrows);
			MemoryContext caller_context = MemoryContextSwitchTo(scratch->context);

			lanes = cs_scratch_lanes(scratch, batch->nrows);
			cs_equality_hash(key->equality, cs_vector_datums(scratch, vector, &rows), &rows,
							 (uint64 *) lanes);
			MemoryContextSwitchTo(caller_context);
		}
		for (int i = 0; i < batch->nrows; i++)
			hashes[i] = cs_hash_lane(hashes[i] ^ lanes[i]);
	}
	for (int i = 0; i < batch->nrows; i++)
		partitions[i] = (cs_mask_test(&present, i) ? hashes[i] >> 20 : i) % CS_EXCHANGE_NPARTITIONS;
}
