/*
 * footer.c
 *		Open a tablet, and answer what its footer can.
 *
 * Everything that the footer claims about sizes and counts is checked here,
 * once, so that cursors can rely on it.
 */
#include "postgres.h"

#include "encoding/hash.h"
#include "encoding/strlist.h"
#include "tablet/bloom.h"
#include "tablet/invert.h"
#include "tablet/json.h"
#include "tablet/match.h"
#include "tablet/writer.h"

StaticAssertDecl(sizeof(CsTrailer) == 24, "CsTrailer is on disk");
StaticAssertDecl(sizeof(CsChunkRecord) == 96, "CsChunkRecord is on disk");

/* With more values than this, a bloom filter would nearly always admit one. */
#define MAX_NPROBES 128

/* Of anything that is read whole and kept. */
#define MAX_LOADED_NBYTES (512 * 1024 * 1024)

static CsTrailer
read_trailer(CsSource *source)
{
	CsTrailer trailer = {0};

	if (source->nbytes >= sizeof(trailer))
		source->read(source, source->nbytes - sizeof(trailer), sizeof(trailer), &trailer);
	if (trailer.magic != CS_TABLET_MAGIC)
		cs_source_damaged(source, "It does not end as a tablet does.");
	if (trailer.version != CS_TABLET_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read tablet " UINT64_FORMAT " of columnstore table \"%s\"",
					   source->tablet_id, source->table_name),
				errdetail("Its format version is %u; the supported version is %u.", trailer.version,
						  CS_TABLET_VERSION),
				errhint("Install the release of columnstore that wrote it, or a newer one."));
	if (trailer.nrows == 0 || trailer.nrows > CS_TABLET_MAX_NROWS ||
		trailer.nchunks > PG_UINT16_MAX || trailer.nparts > trailer.nchunks * (PG_UINT8_MAX + 1) ||
		trailer.nparts > PG_UINT16_MAX * CS_NROLES || trailer.names_nbytes > MAX_LOADED_NBYTES)
		cs_source_damaged(source, "Its footer has an impossible number of rows, chunks or parts.");
	return trailer;
}

static bool
attach_part(CsTablet *tablet, const CsPart *part, uint64 body_nbytes)
{
	CsChunk *chunk;

	if (part->offset > body_nbytes || part->nbytes > body_nbytes - part->offset)
		return false;
	if (part->role >= CS_FIRST_OPTIONAL_ROLE)
		return true;
	if (part->role >= CS_NROLES || part->chunk >= tablet->nchunks)
		return false;
	chunk = &tablet->chunks[part->chunk];
	if (cs_chunk_has(chunk, part->role) ||
		(part->role < CS_NSTREAM_ROLES && !cs_ints_part_is_valid(part)))
		return false;
	chunk->parts[part->role].part = part;
	chunk->summary.nbytes += part->nbytes + sizeof(CsPart);
	if (part->role == CS_ROLE_BUCKETS || part->role == CS_ROLE_DIRECTORY)
		chunk->summary.index_nbytes += part->nbytes + sizeof(CsPart);
	return true;
}

/* Is there a stream of count values in this role if one is wanted, and none otherwise? */
static bool
has_stream(const CsChunk *chunk, CsRole role, bool wanted, uint32 count)
{
	return cs_chunk_has(chunk, role) ? wanted && chunk->parts[role].part->count == count : !wanted;
}

static bool
type_is_valid(const CsChunk *chunk)
{
	const CsChunkRecord *record = chunk->record;
	int					 encodings = record->encodings & ~CS_ENCODING_DICTIONARY;
	int					 length = record->length;
	bool is_list = encodings == CS_ENCODING_PLAIN || encodings == CS_ENCODING_FSST ||
				   encodings == CS_ENCODING_ZSTD;

	if (record->nest != CS_NEST_NONE)
		return record->nest <= CS_NEST_RECORD && record->encodings == CS_ENCODING_SHREDDED &&
			   record->kind == CS_KIND_BYTES && length == -1;
	switch (record->kind)
	{
		case CS_KIND_INT:
			return encodings == 0 && (length == 1 || length == 2 || length == 4 || length == 8);
		case CS_KIND_FLOAT4:
		case CS_KIND_FLOAT8:
			return (encodings == 0 || encodings == CS_ENCODING_ALP) &&
				   length == (record->kind == CS_KIND_FLOAT4 ? 4 : 8) &&
				   record->scale <= CS_ALP_MAX_EXPONENT;
		case CS_KIND_NUMERIC:
			return length == -1 && (is_list || encodings == CS_ENCODING_DECIMAL) &&
				   record->scale <= CS_DECIMAL_MAX_SCALE;
		case CS_KIND_BYTES:
		case CS_KIND_PADDED:
			return length == -1 && is_list;
		case CS_KIND_FIXED:
			return length > 0 && is_list;
		default:
			return false;
	}
}

static bool
parts_are_valid(const CsChunk *chunk)
{
	const CsChunkRecord *record = chunk->record;
	uint32				 nrows = record->nrows;
	const CsPart		*zones = chunk->parts[CS_ROLE_ZONES].part;
	const CsPart		*bloom = chunk->parts[CS_ROLE_BLOOM].part;
	bool				 is_dictionary = cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY);
	bool				 has_strings = cs_chunk_has_strings(chunk);
	bool				 has_residues = cs_chunk_has(chunk, CS_ROLE_RESIDUES) &&
						cs_chunk_uses(chunk, CS_ENCODING_ALP | CS_ENCODING_DECIMAL);
	Size zone_nbytes = has_strings ? sizeof(CsPrefixZone) : sizeof(CsKeyZone);

	if (nrows == 0 || nrows > CS_MAX_NELEMENTS || record->nnulls > nrows ||
		record->ndistinct > nrows || (is_dictionary && record->ndistinct == 0))
		return false;
	if (!has_stream(chunk, CS_ROLE_NULLS, record->nnulls > 0, nrows) ||
		!has_stream(chunk, CS_ROLE_VALUES,
					is_dictionary || !(has_strings || cs_chunk_is_shredded(chunk)), nrows) ||
		!has_stream(chunk, CS_ROLE_STARTS, cs_chunk_has(chunk, CS_ROLE_STARTS),
					cs_ints_nblocks(nrows) + 1) ||
		!has_stream(chunk, CS_ROLE_ENTRIES, is_dictionary && !has_strings, record->ndistinct) ||
		!has_stream(chunk, CS_ROLE_RESIDUES, has_residues, nrows))
		return false;
	if (has_strings &&
		!cs_strlist_parts_are_valid(chunk->parts, is_dictionary ? record->ndistinct : nrows))
		return false;
	return (zones == NULL || zones->nbytes == cs_ints_nblocks(nrows) * zone_nbytes) &&
		   (bloom == NULL || (bloom->nbytes > 0 && bloom->nbytes % CS_BLOOM_BLOCK_NBYTES == 0 &&
							  bloom->nbytes <= PG_INT32_MAX));
}

static bool
index_is_valid(const CsChunk *chunk)
{
	const CsPart *directory = chunk->parts[CS_ROLE_DIRECTORY].part;

	if (directory == NULL || !cs_chunk_has(chunk, CS_ROLE_BUCKETS))
		return directory == NULL && !cs_chunk_has(chunk, CS_ROLE_BUCKETS);
	return !cs_chunk_is_shredded(chunk) &&
		   (chunk->record->kind != CS_KIND_NUMERIC || !cs_chunk_has_strings(chunk)) &&
		   directory->nbytes >= cs_invert_directory_nbytes(directory->count, 0) &&
		   directory->nbytes <= MAX_LOADED_NBYTES;
}

static void
summarize(CsChunk *chunk)
{
	const CsChunkRecord *record = chunk->record;
	CsSummary			*summary = &chunk->summary;
	bool				 is_decimal = cs_chunk_uses(chunk, CS_ENCODING_DECIMAL);

	summary->type = (CsType){record->kind, record->length, record->align};
	if (is_decimal)
		summary->form = CS_FORM_DECIMAL;
	else if (cs_chunk_has_strings(chunk) && cs_chunk_uses(chunk, CS_ENCODING_DICTIONARY))
		summary->form = CS_FORM_DICT;
	summary->nnulls = record->nnulls;
	summary->ndistinct = record->ndistinct;
	if (!cs_chunk_has_strings(chunk) && !cs_chunk_is_shredded(chunk))
	{
		summary->has_bounds = record->nnulls < record->nrows;
		summary->min = record->bounds.lanes.min;
		summary->max = record->bounds.lanes.max;
		summary->has_sum = !cs_kind_is_float(record->kind);
		summary->sum = record->sum;
	}
	summary->scale = is_decimal ? record->scale : 0;
	summary->has_dscales = is_decimal && cs_chunk_has(chunk, CS_ROLE_RESIDUES);
	summary->nbytes += sizeof(CsChunkRecord) + record->key_nbytes;
	summary->raw_nbytes = record->raw_nbytes;
	summary->bloom_nbytes =
		cs_chunk_has(chunk, CS_ROLE_BLOOM) ? chunk->parts[CS_ROLE_BLOOM].part->nbytes : 0;
}

static void
require_chunk(CsSource *source, int chunk, bool condition)
{
	if (!condition)
		cs_source_damaged(source,
						  psprintf("The footer's description of chunk %d is impossible.", chunk));
}

/* Children follow their parents, so from the back each has its whole size when it is added. */
static void
complete_trees(CsTablet *tablet, CsSource *source)
{
	for (int i = tablet->nchunks - 1; i >= 0; i--)
	{
		CsChunk	  *chunk = &tablet->chunks[i];
		CsBranch   branch = chunk->record->branch;
		CsSummary *parent;

		require_chunk(source, i,
					  cs_nested_is_complete(chunk) &&
						  (!cs_chunk_has(chunk, CS_ROLE_STARTS) || i + 1 < tablet->nchunks));
		if (branch == CS_BRANCH_COLUMN)
			continue;
		parent = &tablet->chunks[chunk->record->parent].summary;
		parent->nbytes += chunk->summary.nbytes;
		parent->bloom_nbytes += chunk->summary.bloom_nbytes;
		parent->index_nbytes += chunk->summary.index_nbytes;
	}
}

CsTablet *
cs_tablet_open(CsSource *source, MemoryContext context)
{
	CsTrailer trailer = read_trailer(source);
	Size footer_nbytes = trailer.nchunks * sizeof(CsChunkRecord) + trailer.nparts * sizeof(CsPart) +
						 trailer.names_nbytes;
	Size		   tablet_nbytes = offsetof(CsTablet, chunks) + trailer.nchunks * sizeof(CsChunk);
	uint64		   body_nbytes = source->nbytes - sizeof(trailer) - footer_nbytes;
	CsTablet	  *tablet;
	CsChunkRecord *records;
	const CsPart  *parts;
	CsSlice		   names;

	if (footer_nbytes > source->nbytes - sizeof(trailer))
		cs_source_damaged(source, "Its footer is longer than the tablet.");
	tablet =
		memset(MemoryContextAlloc(context, tablet_nbytes + footer_nbytes + CS_JSON_SLACK_NBYTES), 0,
			   tablet_nbytes);
	tablet->context = context;
	tablet->nrows = trailer.nrows;
	tablet->nchunks = trailer.nchunks;
	records = (CsChunkRecord *) ((char *) tablet + tablet_nbytes);
	parts = (const CsPart *) (records + trailer.nchunks);
	names = (CsSlice){(const char *) (parts + trailer.nparts), trailer.names_nbytes};
	if (footer_nbytes > 0)
		source->read(source, body_nbytes, footer_nbytes, records);

	for (uint32 i = 0; i < trailer.nparts; i++)
		if (!attach_part(tablet, &parts[i], body_nbytes))
			cs_source_damaged(source,
							  psprintf("The footer's description of part %u is impossible.", i));
	for (int i = 0; i < tablet->nchunks; i++)
	{
		CsChunk *chunk = &tablet->chunks[i];

		chunk->record = &records[i];
		chunk->key = names.data;
		require_chunk(source, i,
					  records[i].key_nbytes <= names.nbytes && type_is_valid(chunk) &&
						  cs_nested_link(tablet, i) && parts_are_valid(chunk) &&
						  index_is_valid(chunk));
		names = (CsSlice){names.data + records[i].key_nbytes, names.nbytes - records[i].key_nbytes};
		summarize(chunk);
	}
	complete_trees(tablet, source);
	return tablet;
}

uint32
cs_tablet_nrows(const CsTablet *tablet)
{
	return tablet->nrows;
}

int
cs_tablet_nchunks(const CsTablet *tablet)
{
	return tablet->ncolumns;
}

const CsSummary *
cs_tablet_summary(const CsTablet *tablet, int chunk)
{
	Assert(chunk < tablet->nchunks);
	return &tablet->chunks[chunk].summary;
}

char *
cs_tablet_encoding_name(const CsTablet *tablet, int chunk)
{
	static const struct
	{
		CsEncoding	encoding;
		const char *name;
	} names[] = {{CS_ENCODING_SHREDDED, "shredded"}, {CS_ENCODING_DECIMAL, "decimal"},
				 {CS_ENCODING_ALP, "alp"},			 {CS_ENCODING_DICTIONARY, "dictionary"},
				 {CS_ENCODING_PLAIN, "plain"},		 {CS_ENCODING_FSST, "fsst"},
				 {CS_ENCODING_ZSTD, "zstd"},		 {CS_ENCODING_PACKED, "bitpack"},
				 {CS_ENCODING_RUNS, "runs"},		 {CS_ENCODING_SPARSE, "sparse"},
				 {CS_ENCODING_DELTA, "delta"},		 {CS_ENCODING_SQUEEZED, "squeezed"},
				 {CS_ENCODING_SEQUENCE, "sequence"}, {CS_ENCODING_CONSTANT, "constant"}};
	const CsChunk *described = &tablet->chunks[chunk];
	const CsPart  *values = described->parts[CS_ROLE_VALUES].part;
	int	  encodings = described->record->encodings | (values != NULL ? values->encodings : 0);
	char *result = NULL;

	if (described->summary.nnulls == described->record->nrows)
		return pstrdup("null");
	if (encodings & CS_ENCODING_DICTIONARY)
		encodings &= ~CS_ENCODING_PLAIN;
	for (int i = 0; i < lengthof(names); i++)
		if (encodings & names[i].encoding)
			result =
				result == NULL ? pstrdup(names[i].name) : psprintf("%s+%s", result, names[i].name);
	return result != NULL ? result : pstrdup("unknown");
}

CsMatch
cs_tablet_match_bounds(const CsTablet *tablet, int chunk, CsPredicate *predicate)
{
	const CsChunk *judged = &tablet->chunks[chunk];
	uint32		   nnulls = judged->summary.nnulls;
	CsMatch		   nulls = nnulls == 0					   ? CS_MATCH_NONE :
						   nnulls == judged->record->nrows ? CS_MATCH_ALL :
															 CS_MATCH_MAYBE;
	CsKeyZone	   keys;

	if (predicate->test == CS_TEST_NULL)
		return cs_match_negate(nulls, predicate->negated);
	if (!cs_match_applies(predicate, judged))
		return cs_match_with_nulls(CS_MATCH_MAYBE, nulls);
	if (cs_chunk_has_strings(judged))
		return cs_match_with_nulls(cs_match_prefixes(predicate, judged->record->bounds.prefixes),
								   nulls);
	keys = cs_chunk_keys(judged);
	return cs_match_with_nulls(
		cs_keyset_match(cs_match_keys(predicate, judged), keys.min, keys.max), nulls);
}

static bool
may_hold_strings(const CsChunk *chunk, CsSource *source, const CsPredicate *predicate)
{
	if (predicate->test != CS_TEST_SET || predicate->nmembers > MAX_NPROBES)
		return true;
	for (int i = 0; i < predicate->nmembers; i++)
		if (cs_bloom_probe(source, chunk->parts[CS_ROLE_BLOOM].part,
						   cs_hash_slice(predicate->members[i].slice)))
			return true;
	return false;
}

static bool
may_hold_keys(const CsChunk *chunk, CsSource *source, CsPredicate *predicate)
{
	CsKeyZone bounds = cs_chunk_keys(chunk);
	CsKeySet  set = cs_keyset_narrow(cs_match_keys(predicate, chunk), bounds.min, bounds.max);
	uint64	  last = set.keys != NULL ? set.nkeys - 1 : (uint64) set.max - set.min;

	if (set.min > set.max)
		return false;
	if (last >= MAX_NPROBES)
		return true;
	for (int i = 0; i <= last; i++)
		if (cs_bloom_probe(source, chunk->parts[CS_ROLE_BLOOM].part,
						   cs_hash_key(set.keys != NULL ? set.keys[i] : set.min + i)))
			return true;
	return false;
}

CsMatch
cs_tablet_match_bloom(CsTablet *tablet, CsSource *source, int chunk, CsPredicate *predicate)
{
	const CsChunk *judged = &tablet->chunks[chunk];

	if (predicate->test == CS_TEST_NULL || predicate->negated ||
		!cs_chunk_has(judged, CS_ROLE_BLOOM) || !cs_match_applies(predicate, judged))
		return CS_MATCH_MAYBE;
	if (cs_chunk_has_strings(judged))
		return may_hold_strings(judged, source, predicate) ? CS_MATCH_MAYBE : CS_MATCH_NONE;
	return may_hold_keys(judged, source, predicate) ? CS_MATCH_MAYBE : CS_MATCH_NONE;
}
