/*
 * filter.c
 *		Apply predicates to zones and to encoded vectors.
 *
 * Wherever it can be, a predicate is restated as a set of the integers that a
 * stream holds.  The entries of a dictionary of strings are tested once each:
 * all at the start if they are few, and otherwise as rows come to use them.
 */
#include "postgres.h"

#include "tablet/cursor.h"
#include "tablet/match.h"
#include "utils/memutils.h"

typedef enum Verdict
{
	VERDICT_UNKNOWN = 0,
	VERDICT_FAILS,
	VERDICT_PASSES
} Verdict;

CsMatch
cs_cursor_match_zone(CsCursor *cursor, uint32 vectorno, CsPredicate *predicate)
{
	CsMatch	  nulls = cs_cursor_match_nulls(cursor, vectorno);
	CsKeyZone zone;

	if (predicate->test == CS_TEST_NULL)
		return cs_match_negate(nulls, predicate->negated);
	if (!cs_match_applies(predicate, cursor->chunk))
		return cs_match_with_nulls(CS_MATCH_MAYBE, nulls);
	if (cs_chunk_has_strings(cursor->chunk))
		return cs_match_with_nulls(
			cs_match_prefixes(predicate, cs_cursor_prefix_zone(cursor, vectorno)), nulls);
	zone = cs_cursor_key_zone(cursor, vectorno);
	return cs_match_with_nulls(
		cs_keyset_match(cs_match_keys(predicate, cursor->chunk), zone.min, zone.max), nulls);
}

static void
filter_lanes(CsCursor *cursor, uint32 vectorno, CsPredicate *predicate, CsMask *rows)
{
	const CsChunk  *chunk = cursor->chunk;
	const CsKeySet *keys = cs_match_keys(predicate, chunk);
	CsKind			kind = chunk->summary.type.kind;
	int				count = cs_cursor_vector_nrows(cursor, vectorno);
	int64			lanes[CS_VECTOR_NROWS] pg_attribute_aligned(32);

	if (!cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY))
	{
		const CsKeySet *stored = cs_kind_is_float(kind) ? NULL : keys;

		if (cs_chunk_uses(chunk, CS_ENCODING_ALP) && !cs_cursor_has_patches(cursor, vectorno))
			stored = cs_match_alp_keys(predicate, chunk);
		if (stored != NULL)
		{
			cs_ints_filter(&cursor->values, vectorno, stored, rows);
			return;
		}
	}
	cs_cursor_decode_lanes(cursor, vectorno, NULL, 0, lanes);
	cs_keys_of_lanes(kind, lanes, count, lanes);
	cs_keyset_filter(keys, lanes, count, rows);
}

static int64 *
allocate_codes(CsCursor *cursor, Size count)
{
	if (cursor->verdict_context == NULL)
		cursor->verdict_context = AllocSetContextCreate(
			cursor->context.buffers, "columnstore verdicts", ALLOCSET_START_SMALL_SIZES);
	return MemoryContextAlloc(cursor->verdict_context, count * sizeof(int64));
}

/* List whichever are fewer, the codes that pass or those that fail. */
static CsKeySet
test_all_entries(CsCursor *cursor, const CsPredicate *predicate, const Datum *entries)
{
	int	   nentries = cursor->dict.nentries;
	int	   npassing = 0;
	int	   nfailing = 0;
	int64 *codes = allocate_codes(cursor, 2 * (Size) nentries);

	for (int code = 0; code < nentries; code++)
		codes[cs_match_value(predicate, entries[code]) ? npassing++ : nentries + nfailing++] = code;
	if (npassing <= nfailing)
		return cs_keyset_list(codes, npassing, false, cursor->verdict_context);
	return cs_keyset_list(codes + nentries, nfailing, true, cursor->verdict_context);
}

/* Entries differ in their bytes, so once each member of a set has turned up, the rest are known. */
static void
complete_verdicts(CsCursor *cursor, CsVerdicts *verdicts, const CsPredicate *predicate)
{
	char		found = predicate->negated ? VERDICT_FAILS : VERDICT_PASSES;
	const char *next = verdicts->by_code;
	int64	   *codes = allocate_codes(cursor, predicate->nmembers);

	for (int i = 0; i < predicate->nmembers; i++, next++)
	{
		next = memchr(next, found, verdicts->by_code + cursor->dict.nentries - next);
		codes[i] = next - verdicts->by_code;
	}
	verdicts->passing =
		cs_keyset_list(codes, predicate->nmembers, predicate->negated, cursor->verdict_context);
	verdicts->is_complete = true;
}

static bool
compares_with_empty(const CsPredicate *predicate)
{
	return predicate->type.kind == CS_KIND_BYTES && predicate->nmembers == 1 &&
		   predicate->members[0].slice.nbytes == 0;
}

static CsVerdicts *
find_verdicts(CsCursor *cursor, const CsPredicate *predicate)
{
	uint32		 empty_code = cursor->chunk->record->empty_code;
	CsVerdicts	*verdicts;
	const Datum *entries;

	for (int i = 0; i < cursor->nverdicts; i++)
		if (cursor->verdicts[i].serial == predicate->serial)
			return &cursor->verdicts[i];
	if (cursor->nverdicts == CS_CURSOR_NVERDICTS)
		cursor->nverdicts = 0;
	if (cursor->nverdicts == 0 && cursor->verdict_context != NULL)
		MemoryContextReset(cursor->verdict_context);

	verdicts = &cursor->verdicts[cursor->nverdicts];
	verdicts->is_complete = true;
	if (compares_with_empty(predicate))
		verdicts->passing = cs_keyset_range(empty_code, empty_code, predicate->negated);
	else if ((entries = cs_cursor_small_dictionary(cursor)) != NULL)
		verdicts->passing = test_all_entries(cursor, predicate, entries);
	else
	{
		verdicts->is_complete = false;
		verdicts->nfound = 0;
		cs_buffer_reserve(cursor->context.buffers, &verdicts->by_code, &verdicts->capacity,
						  cursor->dict.nentries);
		memset(verdicts->by_code, VERDICT_UNKNOWN, cursor->dict.nentries);
	}
	verdicts->serial = predicate->serial;
	cursor->nverdicts++;
	return verdicts;
}

/* Keep the rows that are known to pass, and set apart those that have no verdict yet. */
CS_KERNEL(void, apply_verdicts, (const char *by_code, const uint32 *codes, CsMask *rows, CsMask *untested), (by_code, codes, rows, untested))
{
	for (int w = 0; w < CS_MASK_NWORDS; w++, codes += 64)
	{
		uint64 passing = 0;
		uint64 failing = 0;

		for (uint64 rest = rows->words[w]; rest != 0; rest &= rest - 1)
		{
			int verdict = by_code[codes[__builtin_ctzll(rest)]];

			passing |= rest & -rest & -(uint64) (verdict == VERDICT_PASSES);
			failing |= rest & -rest & -(uint64) (verdict == VERDICT_FAILS);
		}
		untested->words[w] = rows->words[w] & ~(passing | failing);
		rows->words[w] = passing;
	}
}

static void
filter_codes(CsCursor *cursor, uint32 vectorno, const CsPredicate *predicate, CsMask *rows)
{
	CsVerdicts *verdicts = find_verdicts(cursor, predicate);
	char	   *by_code = verdicts->by_code;
	uint32		codes[CS_VECTOR_NROWS] pg_attribute_aligned(32);
	uint32		unknown[CS_VECTOR_NROWS];
	Datum		values[CS_VECTOR_NROWS];
	int			nunknown = 0;
	CsMask		untested;

	if (verdicts->is_complete)
	{
		cs_ints_filter(&cursor->values, vectorno, &verdicts->passing, rows);
		return;
	}
	cs_ints_read_narrow(&cursor->values, vectorno, NULL, 0, codes);
	apply_verdicts(by_code, codes, rows, &untested);
	if (cs_mask_is_empty(&untested))
		return;
	cs_mask_foreach(row, &untested)
	{
		unknown[nunknown] = codes[row];
		nunknown += by_code[codes[row]] == VERDICT_UNKNOWN;
		by_code[codes[row]] = Max(by_code[codes[row]], VERDICT_FAILS);
	}

	/* An error would leave entries marked that were never tested. */
	verdicts->serial = 0;
	cs_arena_reset(&cursor->scratch);
	cs_strlist_fetch(&cursor->strings, unknown, nunknown, &cursor->scratch, values);
	for (int i = 0; i < nunknown; i++)
	{
		bool passes = cs_match_value(predicate, values[i]);

		by_code[unknown[i]] = passes ? VERDICT_PASSES : VERDICT_FAILS;
		verdicts->nfound += passes != predicate->negated;
	}
	if (predicate->type.kind != CS_KIND_PADDED && predicate->nmembers > 0 &&
		verdicts->nfound == predicate->nmembers)
		complete_verdicts(cursor, verdicts, predicate);
	verdicts->serial = predicate->serial;

	cs_mask_foreach(row, &untested)
		rows->words[row / 64] |= (uint64) (by_code[codes[row]] == VERDICT_PASSES) << row % 64;
}

static void
filter_strings(CsCursor *cursor, uint32 vectorno, const CsPredicate *predicate, CsMask *rows)
{
	uint32 indexes[CS_VECTOR_NROWS];
	Datum  values[CS_VECTOR_NROWS];
	int	   count = 0;

	cs_mask_foreach(row, rows)
		indexes[count++] = vectorno * CS_VECTOR_NROWS + row;
	cs_arena_reset(&cursor->scratch);
	cs_strlist_fetch(&cursor->strings, indexes, count, &cursor->scratch, values);
	for (int i = 0; i < count; i++)
		if (!cs_match_value(predicate, values[i]))
			cs_mask_unset(rows, indexes[i] % CS_VECTOR_NROWS);
}

bool
cs_cursor_filter(CsCursor *cursor, uint32 vectorno, CsPredicate *predicate, CsMask *rows)
{
	if (predicate->test == CS_TEST_NULL)
	{
		cs_cursor_filter_nulls(cursor, vectorno, !predicate->negated, rows);
		return true;
	}
	if (!cs_match_applies(predicate, cursor->chunk))
		return false;
	cs_cursor_filter_nulls(cursor, vectorno, false, rows);
	if (cs_mask_is_empty(rows))
		return true;
	if (cursor->vector.form == CS_FORM_DICT)
		filter_codes(cursor, vectorno, predicate, rows);
	else if (cs_chunk_has_strings(cursor->chunk))
		filter_strings(cursor, vectorno, predicate, rows);
	else
		filter_lanes(cursor, vectorno, predicate, rows);
	return true;
}
