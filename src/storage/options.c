/*
 * options.c
 *		Work out a table's options from labels, and keep them in its relcache entry.
 *
 * For each option the nearest level that says anything wins: the table, then
 * its partition ancestors.  At one level, a column's label wins over the
 * table's.  A sort key comes whole from one level.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "catalog/pg_type.h"
#include "shims.h"
#include "storage/indexed.h"
#include "storage/options.h"
#include "storage/type.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

/* One allocation, as rd_amcache must be. */
typedef struct Cached
{
	CsOptions options;
	bool	  is_complete;
	int		  nlabels;
	CsLabel	  labels[FLEXIBLE_ARRAY_MEMBER]; /* in force, by attribute number */
} Cached;

bool
cs_options_can_sort(Oid typid)
{
	Oid base = getBaseType(typid);

	switch (base)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case MONEYOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case UUIDOID:
		case BYTEAOID:
		case NAMEOID:
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return true;
		default:
			return type_is_enum(base);
	}
}

static bool
has_exclusion_constraint(Relation rel)
{
	List	 *indexes = RelationGetIndexList(rel);
	bool	  found = false;
	ListCell *cell;

	foreach(cell, indexes)
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, lfirst_oid(cell));

		if (HeapTupleIsValid(tuple))
		{
			found |= ((Form_pg_index) GETSTRUCT(tuple))->indisexclusion;
			ReleaseSysCache(tuple);
		}
	}
	return found;
}

/* Fill in what nearer levels left unset.  An ancestor's columns are matched by name. */
static void
apply_level(Cached *cached, Relation rel, Oid level, bool is_ancestor)
{
	int		 nlabels;
	CsLabel *labels = cs_label_read(level, &nlabels);
	bool	 key_is_decided = false;

	if (labels == NULL)
		return;
	for (int attno = 0; attno < cached->nlabels; attno++)
		key_is_decided |= cached->labels[attno].choices[CS_SETTING_ORDER_BY] != CS_UNSET;
	for (int attno = 0; attno < cached->nlabels; attno++)
	{
		int source = attno;

		if (is_ancestor && attno > 0)
			source = get_attnum(level, NameStr(TupleDescAttr(rel->rd_att, attno - 1)->attname));
		for (CsSetting setting = 0; setting < CS_NSETTINGS; setting++)
		{
			uint8 *choice = &cached->labels[attno].choices[setting];

			if (*choice != CS_UNSET || (setting == CS_SETTING_ORDER_BY && key_is_decided))
				continue;
			if (source < nlabels)
				*choice = labels[source].choices[setting];
			if (*choice == CS_UNSET && setting != CS_SETTING_ORDER_BY)
				*choice = labels[0].choices[setting];
		}
	}
}

static void
collect_sort_key(Cached *cached, TupleDesc descriptor)
{
	CsOptions *options = &cached->options;

	for (int choice = CS_ORDER_CHOICE(0, false); choice < CS_ORDER_CHOICE(CS_MAX_SORT_COLUMNS, 0);
		 choice++)
		for (int attno = 1; attno < cached->nlabels; attno++)
			if (cached->labels[attno].choices[CS_SETTING_ORDER_BY] == choice &&
				options->nsort_columns < CS_MAX_SORT_COLUMNS &&
				!TupleDescAttr(descriptor, attno - 1)->attisdropped &&
				TupleDescAttr(descriptor, attno - 1)->attgenerated != ATTRIBUTE_GENERATED_VIRTUAL &&
				cs_options_can_sort(TupleDescAttr(descriptor, attno - 1)->atttypid))
				options->sort_columns[options->nsort_columns++] =
					(CsSortColumn){attno, CS_ORDER_IS_DESCENDING(choice)};
}

static void
fill(Cached *cached, Relation rel)
{
	ListCell *cell;

	foreach(cell, cs_label_levels(rel))
		apply_level(cached, rel, lfirst_oid(cell), foreach_current_index(cell) > 0);
	collect_sort_key(cached, RelationGetDescr(rel));
	cached->options.auto_compact =
		cached->labels[0].choices[CS_SETTING_AUTO_COMPACT] != CS_TOGGLE_OFF;
	cached->options.has_exclusion_constraint =
		rel->rd_rel->relhasindex && has_exclusion_constraint(rel);
	cached->is_complete = true;
}

/*
 * An invalidation that is read while the answer is worked out may have made it
 * stale.  It frees rd_amcache, which tells us not to keep the answer.
 */
static pg_noinline const Cached *
build(Relation rel)
{
	int			  nlabels = RelationGetNumberOfAttributes(rel) + 1;
	Size		  nbytes = offsetof(Cached, labels) + nlabels * sizeof(CsLabel);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore options", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Cached		 *fresh = palloc0(nbytes);
	Cached		 *kept;

	if (rel->rd_amcache != NULL)
		pfree(rel->rd_amcache);
	rel->rd_amcache = NULL;
	rel->rd_amcache = MemoryContextAllocZero(CacheMemoryContext, nbytes);
	fresh->nlabels = nlabels;
	fill(fresh, rel);
	kept = rel->rd_amcache ? rel->rd_amcache : MemoryContextAlloc(TopTransactionContext, nbytes);
	memcpy(kept, fresh, nbytes);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return kept;
}

static const Cached *
get(Relation rel)
{
	const Cached *cached = rel->rd_amcache;

	return likely(cached != NULL && cached->is_complete) ? cached : build(rel);
}

const CsOptions *
cs_options_of(Relation rel)
{
	return &get(rel)->options;
}

int
cs_options_choice(Relation rel, AttrNumber attno, CsSetting setting)
{
	const Cached *cached = get(rel);
	int			  choice = cached->labels[attno < cached->nlabels ? attno : 0].choices[setting];

	return choice != CS_UNSET ? choice : cs_setting_choice(setting, "auto");
}

CsChunkOptions
cs_options_for_column(Relation rel, AttrNumber attno)
{
	static const CsBloomChoice	  blooms[] = {[CS_TOGGLE_ON] = CS_BLOOM_ON,
											  [CS_TOGGLE_OFF] = CS_BLOOM_OFF,
											  [CS_TOGGLE_AUTO] = CS_BLOOM_AUTO};
	static const CsEncodingChoice encodings[] = {
		[CS_COMPRESSION_AUTO] = {0},
		[CS_COMPRESSION_NONE] = {.banned = CS_ENCODING_RUNS | CS_ENCODING_SPARSE |
										   CS_ENCODING_DELTA | CS_ENCODING_ALP |
										   CS_ENCODING_DICTIONARY | CS_ENCODING_FSST |
										   CS_ENCODING_ZSTD},
		[CS_COMPRESSION_FAST] = {.banned = CS_ENCODING_ZSTD},
		[CS_COMPRESSION_ZSTD] = {.forced = CS_ENCODING_ZSTD}};
	CsChunkOptions options = {.encodings =
								  encodings[cs_options_choice(rel, attno, CS_SETTING_COMPRESSION)],
							  .bloom = blooms[cs_options_choice(rel, attno, CS_SETTING_BLOOM)]};

	options.nesting = cs_nesting_of(TupleDescAttr(RelationGetDescr(rel), attno - 1)->atttypid);
	options.ninverted = cs_indexed_paths(rel, attno, &options.inverted);
	return options;
}
