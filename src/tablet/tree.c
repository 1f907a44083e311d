/*
 * tree.c
 *		Write a tablet's chunks, shredding those that nest, and then its footer.
 */
#include "postgres.h"

#include "encoding/distinct.h"
#include "encoding/hash.h"
#include "miscadmin.h"
#include "tablet/invert.h"
#include "utils/memutils.h"

/* Automatic bloom filters may add this share to a tablet. */
#define BLOOM_BUDGET 0.05

/* A footer is read whole, and cached. */
#define MAX_SHREDDED_NCHUNKS 16384

/* Fewer values would not pay for the records of their chunks. */
#define MIN_SHREDDED_NVALUES 64

/* Values that repeat this often do better in a dictionary if they are long, or are few and not JSON. */
#define MIN_WHOLE_NREPEATS 64
#define MIN_WHOLE_MEAN_NBYTES 256
#define MAX_WHOLE_NDISTINCT 256

typedef struct CsBloomCandidate
{
	CsBloom bloom;
	int		chunk;
	bool	is_automatic;
} CsBloomCandidate;

CsValues
cs_values_create(CsType type, uint32 nrows)
{
	return (CsValues){.type = type,
					  .nrows = nrows,
					  .lanes = palloc(TYPEALIGN(64, nrows) * sizeof(int64)),
					  .nulls = palloc0(cs_ints_nblocks(nrows) * sizeof(CsMask))};
}

CsValues
cs_values_below(const CsValues *parent, CsType type)
{
	CsValues values = cs_values_create(type, parent->nrows);

	values.parent_nulls = parent->nulls;
	values.owners = parent->owners;
	values.depth = parent->depth + 1;
	values.is_indexed = parent->is_indexed;
	return values;
}

CsValues
cs_values_of_elements(const CsValues *lengths, CsType type, uint32 nelements)
{
	CsValues values = cs_values_create(type, nelements);

	values.depth = lengths->depth;
	values.is_indexed = lengths->is_indexed;
	if (lengths->is_indexed)
	{
		uint32 *owners = palloc(nelements * sizeof(uint32));

		values.owners = owners;
		for (uint32 row = 0; row < lengths->nrows; row++)
			for (int64 i = 0; i < lengths->lanes[row]; i++)
				*owners++ = lengths->owners != NULL ? lengths->owners[row] : row;
	}
	return values;
}

void
cs_tree_init(CsTree *tree, uint32 nrows, int ncolumns, CsWriterSink sink, void *argument,
			 MemoryContext sink_context)
{
	*tree = (CsTree){.context = CurrentMemoryContext, .nrows = nrows, .capacity = ncolumns + 1};
	tree->records = palloc(tree->capacity * sizeof(CsChunkRecord));
	tree->candidates = palloc(tree->capacity * sizeof(CsBloomCandidate));
	tree->names = palloc(0);
	cs_output_init(&tree->output, sink, argument, sink_context);
	for (int i = 0; i < ncolumns; i++)
		cs_tree_add(tree, 0, CS_BRANCH_COLUMN);
}

int
cs_tree_room(const CsTree *tree)
{
	return Max(MAX_SHREDDED_NCHUNKS - tree->nchunks, 0);
}

int
cs_tree_add(CsTree *tree, int parent, CsBranch branch)
{
	if (tree->nchunks == PG_UINT16_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot store more than %d chunks in a tablet", PG_UINT16_MAX),
				errhint("Name fewer paths in the option \"inverted\"."));
	if (tree->nchunks == tree->capacity)
	{
		tree->capacity *= 2;
		tree->records = repalloc(tree->records, tree->capacity * sizeof(CsChunkRecord));
		tree->candidates = repalloc(tree->candidates, tree->capacity * sizeof(CsBloomCandidate));
	}
	memset(&tree->records[tree->nchunks], 0, sizeof(CsChunkRecord));
	tree->records[tree->nchunks].parent = parent;
	tree->records[tree->nchunks].branch = branch;
	tree->candidates[tree->nchunks] = (CsBloomCandidate){.chunk = tree->nchunks};
	return tree->nchunks++;
}

int
cs_tree_add_member(CsTree *tree, int parent, CsSlice key)
{
	int chunk = cs_tree_add(tree, parent, CS_BRANCH_MEMBER);

	tree->names = repalloc(tree->names, tree->names_nbytes + key.nbytes);
	memcpy(tree->names + tree->names_nbytes, key.data, key.nbytes);
	tree->names_nbytes += key.nbytes;
	tree->records[chunk].key_nbytes = key.nbytes;
	return chunk;
}

/* Only what queries compare with gets bloom filters and indexes. */
static bool
holds_scalars(CsBranch branch)
{
	return branch == CS_BRANCH_COLUMN || branch == CS_BRANCH_STRINGS ||
		   branch == CS_BRANCH_NUMBERS || branch == CS_BRANCH_ELEMENTS || branch == CS_BRANCH_FIELD;
}

static CsChunkJob
make_job(CsTree *tree, int chunk, const CsValues *values)
{
	CsChunkJob job = {.type = values->type,
					  .options = tree->options,
					  .nrows = values->nrows,
					  .lanes = values->lanes,
					  .nulls = values->nulls,
					  .output = &tree->output,
					  .bloom_context = tree->context,
					  .record = &tree->records[chunk]};

	CHECK_FOR_INTERRUPTS();
	if (!holds_scalars(job.record->branch))
		job.options.bloom = CS_BLOOM_OFF;
	if (values->parent_nulls != NULL &&
		memcmp(values->nulls, values->parent_nulls,
			   cs_ints_nblocks(values->nrows) * sizeof(CsMask)) == 0)
		job.record->flags |= CS_CHUNK_SHARES_NULLS;
	tree->output.chunk = chunk;
	return job;
}

void
cs_tree_write_nest(CsTree *tree, int chunk, const CsValues *values, CsNest nest)
{
	CsChunkJob job = make_job(tree, chunk, values);

	cs_chunk_begin(&job);
	job.record->encodings = CS_ENCODING_SHREDDED;
	job.record->nest = nest;
	job.record->ndistinct = values->nrows - job.record->nnulls;
}

void
cs_tree_write_lengths(CsTree *tree, int chunk, CsValues *lengths)
{
	uint32 nvectors = cs_ints_nblocks(lengths->nrows);
	int64 *starts = palloc((nvectors + 1) * sizeof(int64));
	int64  start = 0;

	for (uint32 i = 0; i < nvectors; i++)
	{
		starts[i] = start;
		for (int row = cs_ints_block_count(lengths->nrows, i) - 1; row >= 0; row--)
			start += lengths->lanes[i * CS_VECTOR_NROWS + row];
	}
	starts[nvectors] = start;
	tree->output.chunk = chunk;
	cs_ints_encode(starts, nvectors + 1, (CsEncodingChoice){0}, CS_ROLE_STARTS, &tree->output);
	cs_tree_write(tree, chunk, lengths);
}

static bool
shredding_pays(CsNest nest, uint32 nvalues, uint32 ndistinct, uint64 nbytes)
{
	if (ndistinct > nvalues / MIN_WHOLE_NREPEATS)
		return nvalues >= MIN_SHREDDED_NVALUES;
	return nbytes / nvalues < MIN_WHOLE_MEAN_NBYTES &&
		   (nest == CS_NEST_JSON || ndistinct > MAX_WHOLE_NDISTINCT);
}

static bool
try_shredding(CsTree *tree, int chunk, const CsValues *values)
{
	CsEncodingChoice choice = tree->options.encodings;
	CsNest			 nest = values->nesting->nest;
	bool   is_forced = tree->options.ninverted > 0 || (choice.forced & CS_ENCODING_SHREDDED);
	int64 *hashes = palloc(values->nrows * sizeof(int64));
	uint32 nvalues = 0;
	uint32 ndistinct;
	uint64 nbytes = 0;

	for (uint32 row = 0; row < values->nrows; row++)
		if (!cs_values_is_null(values, row))
		{
			CsSlice slice = cs_slice_of(values->type, values->lanes[row]);

			CHECK_FOR_INTERRUPTS();
			hashes[nvalues++] = (int64) cs_hash_slice(slice);
			nbytes += slice.nbytes;
		}
	ndistinct = cs_distinct_estimate(hashes, nvalues, PG_INT64_MIN, PG_INT64_MAX);
	pfree(hashes);
	if (nvalues == 0 || values->depth >= CS_MAX_NEST_DEPTH)
		return false;
	if (!is_forced && ((choice.banned & CS_ENCODING_SHREDDED) ||
					   !shredding_pays(nest, nvalues, ndistinct, nbytes)))
		return false;
	if (!(nest == CS_NEST_JSON	? cs_shred_json(tree, chunk, values, nbytes) :
		  nest == CS_NEST_ARRAY ? cs_shred_arrays(tree, chunk, values) :
								  cs_shred_records(tree, chunk, values, nbytes)))
		return false;
	tree->records[chunk].raw_nbytes = nbytes;
	tree->records[chunk].ndistinct = ndistinct;
	return true;
}

static void
write_whole(CsTree *tree, int chunk, CsValues *values)
{
	CsChunkJob job = make_job(tree, chunk, values);
	bool	   is_indexed = values->is_indexed && values->nesting == NULL &&
					  (holds_scalars(job.record->branch) || job.record->branch == CS_BRANCH_TAGS);

	if (is_indexed && job.options.bloom == CS_BLOOM_AUTO)
		job.options.bloom = CS_BLOOM_OFF;
	cs_chunk_encode(&job);
	tree->candidates[chunk] =
		(CsBloomCandidate){job.bloom, chunk, job.options.bloom == CS_BLOOM_AUTO};
	if (!is_indexed || (values->type.kind == CS_KIND_NUMERIC && job.decimals == NULL))
		return;
	if (job.decimals != NULL)
		memcpy(values->lanes, job.decimals, values->nrows * sizeof(int64));
	cs_invert_write(values, &tree->output);
}

void
cs_tree_write(CsTree *tree, int chunk, CsValues *values)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "columnstore encode chunk",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	if (values->nesting == NULL || !try_shredding(tree, chunk, values))
	{
		MemoryContextReset(context);
		write_whole(tree, chunk, values);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

static int
compare_candidates(const void *a, const void *b)
{
	const CsBloomCandidate *first = a;
	const CsBloomCandidate *second = b;

	if (first->bloom.nbytes != second->bloom.nbytes)
		return first->bloom.nbytes < second->bloom.nbytes ? -1 : 1;
	return first->chunk - second->chunk;
}

/* Taking the smallest first lets the budget serve the most chunks. */
static void
write_blooms(CsTree *tree)
{
	uint64 budget_nbytes = tree->output.offset * BLOOM_BUDGET;

	qsort(tree->candidates, tree->nchunks, sizeof(CsBloomCandidate), compare_candidates);
	for (int i = 0; i < tree->nchunks; i++)
	{
		const CsBloomCandidate *candidate = &tree->candidates[i];
		CsBloom					bloom = candidate->bloom;

		if (bloom.nbytes == 0 || (candidate->is_automatic && bloom.nbytes > budget_nbytes))
			continue;
		budget_nbytes -= candidate->is_automatic ? bloom.nbytes : 0;
		tree->output.chunk = candidate->chunk;
		cs_output_part(&tree->output, CS_ROLE_BLOOM, bloom.blocks, bloom.nbytes);
	}
}

void
cs_tree_finish(CsTree *tree)
{
	CsOutput *output = &tree->output;
	CsTrailer trailer = {.nrows = tree->nrows,
						 .nchunks = tree->nchunks,
						 .names_nbytes = tree->names_nbytes,
						 .version = CS_TABLET_VERSION,
						 .magic = CS_TABLET_MAGIC};

	write_blooms(tree);
	trailer.nparts = output->nparts;
	cs_output_write(output, tree->records, tree->nchunks * sizeof(CsChunkRecord));
	cs_output_write(output, output->parts, output->nparts * sizeof(CsPart));
	cs_output_write(output, tree->names, tree->names_nbytes);
	cs_output_write(output, &trailer, sizeof(trailer));
	cs_output_flush(output);
}
