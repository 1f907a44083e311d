/*
 * verify.c
 *		Check a tablet's summaries against its values.
 *
 * Decoders catch what would be unsafe.  This catches what would be wrong: a
 * bound, sum, zone or bloom filter that would make a query miss rows.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "miscadmin.h"
#include "tablet/bloom.h"
#include "tablet/verify.h"
#include "utils/memutils.h"

typedef struct Check
{
	CsCursor *cursor;
	CsBloom	  bloom;
	uint32	  nnulls;
	int128	  sum;
	CsKeyZone keys;
} Check;

static void
check_lanes(Check *check, uint32 vectorno, const CsVector *vector, const CsMask *rows)
{
	CsKind	  kind = check->cursor->chunk->summary.type.kind;
	CsKeyZone zone = cs_cursor_key_zone(check->cursor, vectorno);

	cs_mask_foreach(row, rows)
	{
		int64 key = cs_key_of_lane(kind, vector->values[row]);

		cs_verify_require(check->cursor, zone.min <= key && key <= zone.max, "zone map");
		cs_verify_require(check->cursor,
						  check->bloom.nbytes == 0 ||
							  cs_bloom_contains(check->bloom, cs_hash_key(key)),
						  "bloom filter");
		check->keys = (CsKeyZone){Min(check->keys.min, key), Max(check->keys.max, key)};
		check->sum += key;
	}
}

static void
check_strings(Check *check, uint32 vectorno, const CsVector *vector, const CsMask *rows)
{
	const CsChunkRecord *record = check->cursor->chunk->record;
	CsType				 type = check->cursor->chunk->summary.type;
	CsPrefixZone		 zone = cs_cursor_prefix_zone(check->cursor, vectorno);
	const Datum			*values = vector->values;
	Datum				 entries[CS_VECTOR_NROWS];

	if (vector->form == CS_FORM_DICT)
	{
		vector->dict->fetch(vector->dict, vector->codes,
							cs_cursor_vector_nrows(check->cursor, vectorno), entries);
		values = entries;
	}
	cs_mask_foreach(row, rows)
	{
		CsSlice	 slice = cs_slice_of(type, values[row]);
		CsPrefix prefix;

		CHECK_FOR_INTERRUPTS();
		cs_verify_require(check->cursor, slice.nbytes <= record->longest_nbytes, "greatest length");
		cs_verify_require(check->cursor,
						  vector->form != CS_FORM_DICT ||
							  (slice.nbytes == 0) == (vector->codes[row] == record->empty_code),
						  "code for the empty string");
		if (!cs_kind_is_bytewise(type.kind))
			continue;
		slice = cs_slice_significant(type.kind, slice);
		prefix = cs_prefix_of(slice);
		cs_verify_require(check->cursor,
						  record->bounds.prefixes.min <= prefix &&
							  prefix <= record->bounds.prefixes.max,
						  "bounds");
		cs_verify_require(check->cursor, zone.min <= prefix && prefix <= zone.max, "zone map");
		cs_verify_require(check->cursor,
						  check->bloom.nbytes == 0 ||
							  cs_bloom_contains(check->bloom, cs_hash_slice(slice)),
						  "bloom filter");
	}
}

static void
check_chunk(CsTablet *tablet, CsSource *source, int chunkno)
{
	const CsChunk	*chunk = &tablet->chunks[chunkno];
	const CsSummary *summary = &chunk->summary;
	Check			 check = {.keys = {PG_INT64_MAX, PG_INT64_MIN}};

	check.cursor = cs_cursor_create(CurrentMemoryContext);
	cs_cursor_open(check.cursor, tablet, source, chunkno);
	if (cs_chunk_has(chunk, CS_ROLE_BLOOM))
	{
		const CsPart *part = chunk->parts[CS_ROLE_BLOOM].part;

		check.bloom =
			(CsBloom){MemoryContextAllocHuge(CurrentMemoryContext, part->nbytes), part->nbytes};
		source->read(source, part->offset, part->nbytes, check.bloom.blocks);
	}
	for (uint32 vectorno = 0; vectorno < cs_ints_nblocks(chunk->record->nrows); vectorno++)
	{
		const CsVector *vector = cs_cursor_read(check.cursor, vectorno, NULL, 0);
		CsMask			rows;

		CHECK_FOR_INTERRUPTS();
		cs_mask_fill(&rows, cs_cursor_vector_nrows(check.cursor, vectorno));
		cs_mask_remove(&rows, vector->nulls);
		check.nnulls += vector->nulls != NULL ? cs_mask_count(vector->nulls) : 0;
		if (cs_chunk_has_strings(chunk))
			check_strings(&check, vectorno, vector, &rows);
		else if (!cs_chunk_is_shredded(chunk))
			check_lanes(&check, vectorno, vector, &rows);
	}
	cs_verify_require(check.cursor, check.nnulls == summary->nnulls, "count of nulls");
	cs_verify_require(check.cursor, !summary->has_sum || check.sum == summary->sum, "sum");
	cs_verify_require(check.cursor,
					  !summary->has_bounds || (check.keys.min == cs_chunk_keys(chunk).min &&
											   check.keys.max == cs_chunk_keys(chunk).max),
					  "bounds");
}

void
cs_tablet_verify(CsTablet *tablet, CsSource *source)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "columnstore verify chunk",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	/* A fresh copy reads every part again, rather than trusting what is cached. */
	tablet = cs_tablet_open(
		source, AllocSetContextCreate(caller, "columnstore verify tablet", ALLOCSET_DEFAULT_SIZES));
	for (int i = 0; i < tablet->nchunks; i++)
	{
		check_chunk(tablet, source, i);
		MemoryContextReset(context);
	}
	for (int i = 0; i < tablet->ncolumns; i++)
		cs_verify_tree(tablet, source, i, NULL);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	MemoryContextDelete(tablet->context);
}
