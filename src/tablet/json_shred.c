/*
 * json_shred.c
 *		Deal the values of jsonb documents out to their paths, and write those.
 *
 * Each document is visited once.  A path gathers a byte for each row, and its
 * values back to back, so that memory follows the data and not rows times paths.
 * Lanes are made for one chunk at a time.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tablet/json_paths.h"
#include "utils/memutils.h"

/* Every path costs time in every row, so there may be this many for each byte of a row. */
#define MAX_NPATHS_PER_BYTE 4

/* A path's own chunk, and those of its branches. */
#define NCHUNKS_PER_PATH 6

/* What a path has in a row: a bit for its tag, or none. */
#define MARK(tag) (1 << (tag))
#define MARK_REST MARK(CS_TAG_MISSING)
#define ANY_MARK 0xFF

#define PREFETCH_NROWS 4
#define PREFETCH_NBYTES 1024

typedef struct Buffer
{
	char *data;
	Size  nbytes;
	Size  capacity;
} Buffer;

typedef struct CsGathered
{
	Buffer marks;
	uint8  all_marks;
	Buffer strings; /* these three hold varlenas, each aligned to four bytes */
	Buffer numbers;
	Buffer rest;
	Buffer lengths;
	Buffer items; /* of the container at hand */
	uint64 nelements;
	uint64 max_nelements;
} CsGathered;

static pg_noinline void
grow(Buffer *buffer, Size nbytes)
{
	Size capacity = Max(nbytes, buffer->capacity * 2) + CS_ARENA_SLACK_NBYTES;

	buffer->data = buffer->data != NULL ? repalloc_huge(buffer->data, capacity) :
										  MemoryContextAllocHuge(CurrentMemoryContext, capacity);
	buffer->capacity = capacity - CS_ARENA_SLACK_NBYTES;
}

static inline char *
extend(Buffer *buffer, Size nbytes)
{
	if (unlikely(buffer->nbytes + nbytes > buffer->capacity))
		grow(buffer, buffer->nbytes + nbytes);
	buffer->nbytes += nbytes;
	return buffer->data + buffer->nbytes - nbytes;
}

static inline void
append_varlena(Buffer *buffer, const char *data, Size nbytes)
{
	char *copy = extend(buffer, INTALIGN(VARHDRSZ + nbytes));

	SET_VARSIZE(copy, VARHDRSZ + nbytes);
	cs_json_copy(copy + VARHDRSZ, data, nbytes);
}

/* Rows that were passed over lack the path.  Clearing ahead spares a call for each gap. */
static inline void
reserve_marks(Buffer *marks, Size nrows)
{
	if (unlikely(nrows > marks->nbytes))
	{
		Size nbytes = nrows - marks->nbytes + CS_VECTOR_NROWS;

		memset(extend(marks, nbytes), 0, nbytes);
	}
}

static inline CsJson *
split(CsGathered *gathered, CsJson container)
{
	CsJson *items;

	gathered->items.nbytes = 0;
	items = (CsJson *) extend(&gathered->items, (cs_json_nitems(container) + 1) * sizeof(CsJson));
	return cs_json_split(container, items) ? items : NULL;
}

/* These two return the row's marks, or zero for bytes that could not be given back. */
static int gather_array(CsArena *scratch, const CsJsonPath *path, CsJson array);
static int gather_object(CsArena *scratch, const CsJsonPath *path, uint32 row, CsJson object);

static pg_attribute_always_inline bool
gather(CsArena *scratch, const CsJsonPath *path, uint32 row, CsJson value)
{
	CsGathered *gathered = path->gathered;
	int			marks = MARK(value.tag);

	if (value.tag == CS_TAG_STRING)
		append_varlena(&gathered->strings, value.data, value.nbytes);
	else if (value.tag == CS_TAG_NUMBER)
		append_varlena(&gathered->numbers, value.data + VARHDRSZ, value.nbytes - VARHDRSZ);
	else if (value.tag == CS_TAG_OBJECT)
		marks = gather_object(scratch, path, row, value);
	else if (value.tag == CS_TAG_ARRAY)
		marks = gather_array(scratch, path, value);
	reserve_marks(&gathered->marks, row + 1);
	gathered->marks.data[row] = (char) marks;
	gathered->all_marks |= marks;
	return marks != 0;
}

static int
gather_array(CsArena *scratch, const CsJsonPath *path, CsJson array)
{
	CsGathered *gathered = path->gathered;
	uint32		count = cs_json_count(array);
	uint64		first = gathered->nelements;
	CsJson	   *items;

	*(uint32 *) extend(&gathered->lengths, sizeof(uint32)) = count;
	if (path->elements == NULL)
	{
		append_varlena(&gathered->rest, array.data, array.nbytes);
		return MARK(CS_TAG_ARRAY) | MARK_REST;
	}

	/* With too many, the documents will be visited again. */
	gathered->nelements += count;
	if (gathered->nelements > gathered->max_nelements)
		return MARK(CS_TAG_ARRAY);
	if ((items = split(gathered, array)) == NULL)
		return 0;
	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!gather(scratch, path->elements, first + i, items[i]))
			return 0;
	}
	return MARK(CS_TAG_ARRAY);
}

static inline int
compare_with_member(CsJson key, const CsJsonPath *member)
{
	if (key.nbytes == member->key.nbytes && key.nbytes - 1 < sizeof(uint64) &&
		(cs_load_uint64(key.data) ^ cs_load_uint64(member->key.data)) << (64 - 8 * key.nbytes) == 0)
		return 0;
	return cs_json_compare_keys(cs_json_slice(key), member->key);
}

static int
gather_object(CsArena *scratch, const CsJsonPath *path, uint32 row, CsJson object)
{
	const CsJsonPath *member = path->members;
	const CsJsonPath *end = member + path->nmembers;
	uint32			  count = cs_json_count(object);
	uint32			  nrest = 0;
	CsJson			 *keys = split(path->gathered, object);
	CsJson			 *values;

	if (keys == NULL)
		return 0;
	values = keys + count;
	for (uint32 i = 0; i < count; i++)
	{
		int order = -1;

		while (member < end && (order = compare_with_member(keys[i], member)) > 0)
			member++;
		if (order == 0)
		{
			if (!gather(scratch, member++, row, values[i]))
				return 0;
			continue;
		}
		if (i > 0 && cs_json_compare_keys(cs_json_slice(keys[i - 1]), cs_json_slice(keys[i])) >= 0)
			return 0;
		keys[nrest] = keys[i];
		values[nrest++] = values[i];
	}
	if (nrest == 0)
		return MARK(CS_TAG_OBJECT);
	if (nrest < count)
	{
		cs_arena_reset(scratch);
		object = cs_json_build(keys, values, nrest, scratch);
	}
	if (object.data == NULL)
		return 0;
	append_varlena(&path->gathered->rest, object.data, object.nbytes);
	return MARK(CS_TAG_OBJECT) | MARK_REST;
}

/* Start afresh.  Returns the number of paths that share this one's rows. */
static int
prepare(CsJsonPath *path, uint64 nbytes)
{
	int npaths = 1;

	path->gathered = palloc0(sizeof(CsGathered));
	for (int i = 0; i < path->nmembers; i++)
		npaths += prepare(&path->members[i], nbytes);
	if (path->elements != NULL)
	{
		uint64 affordable = MAX_NPATHS_PER_BYTE * nbytes / prepare(path->elements, nbytes);

		path->gathered->max_nelements = Min(affordable, CS_MAX_NELEMENTS);
	}
	return npaths;
}

/* Leave whole the arrays that had too many elements.  Tells whether there were any. */
static bool
prune(CsJsonPath *path)
{
	bool pruned = path->gathered->nelements > path->gathered->max_nelements;

	if (pruned)
		path->elements = NULL;
	if (path->elements != NULL)
		pruned = prune(path->elements);
	for (int i = 0; i < path->nmembers; i++)
		pruned |= prune(&path->members[i]);
	return pruned;
}

static bool
gather_documents(CsArena *scratch, const CsJsonPath *root, const CsValues *documents)
{
	cs_arena_init(scratch, CurrentMemoryContext);
	for (uint32 row = 0; row < documents->nrows; row++)
	{
		CsJson value;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; row + PREFETCH_NROWS < documents->nrows && i < PREFETCH_NBYTES; i += 64)
			__builtin_prefetch(DatumGetPointer(documents->lanes[row + PREFETCH_NROWS] + i));
		if (!cs_values_is_null(documents, row) &&
			!(cs_json_from_datum(documents->lanes[row], &value) &&
			  gather(scratch, root, row, value)))
			return false;
	}
	return true;
}

/* Make null the rows that have none of some marks. */
static void
find_nulls(const CsGathered *gathered, uint8 marks, CsValues *values)
{
	const uint64 ones = PG_UINT64_MAX / 0xFF;
	uint8		*bytes = (uint8 *) values->nulls;

	for (uint32 row = 0; row < values->nrows; row += 8)
	{
		uint64 found = cs_load_uint64(gathered->marks.data + row) & marks * ones;

		/* Carry any bit of a byte into its top one, and multiply the eight together. */
		found = (found | ((found & 0x7F * ones) + 0x7F * ones)) >> 7 & ones;
		bytes[row / 8] = ~(found * UINT64CONST(0x0102040810204080) >> 56) &
						 0xFF >> (8 - Min(values->nrows - row, 8));
	}
}

/* Fill the lanes of a branch, from what was gathered for the rows with a mark. */
static void
fill(const CsGathered *gathered, CsBranch branch, uint8 mark, const Buffer *buffer,
	 CsValues *values)
{
	const uint8 *marks = (const uint8 *) gathered->marks.data;
	const char	*next = buffer->data;
	int64		*lanes = values->lanes;

	find_nulls(gathered, mark, values);
	if (branch == CS_BRANCH_TAGS)
		for (uint32 row = 0; row < values->nrows; row++)
			lanes[row] = __builtin_ctz(marks[row] | (marks[row] == 0));
	else
		for (uint32 row = 0; row < values->nrows; row++)
		{
			int64 present = -(int64) ((marks[row] & mark) != 0);

			if (branch == CS_BRANCH_LENGTHS)
			{
				lanes[row] = *(const uint32 *) next & present;
				next += sizeof(uint32) & present;
			}
			else
			{
				lanes[row] = PointerGetDatum(next) & present;
				next += INTALIGN(VARSIZE(next)) & present;
			}
		}
}

static void write_path(CsTree *tree, int chunk, const CsJsonPath *path, CsValues *own);

static void
write_elements(CsTree *tree, int chunk, const CsJsonPath *path, CsValues *lengths)
{
	CsValues elements;

	lengths->is_indexed = path->leads_to_index;
	elements = cs_values_of_elements(lengths, CS_TEXT_TYPE, path->gathered->nelements);
	cs_tree_write_lengths(tree, chunk, lengths);
	write_path(tree, chunk + 1, path->elements, &elements);
	pfree(elements.lanes);
}

/* own has the path's rows.  Its lanes serve each chunk that has the same. */
static void
write_path(CsTree *tree, int chunk, const CsJsonPath *path, CsValues *own)
{
	CsGathered *gathered = path->gathered;
	const struct
	{
		CsBranch branch;
		uint8	 mark;
		CsType	 type;
		Buffer	*buffer;
	} branches[] = {{CS_BRANCH_TAGS, ANY_MARK, CS_INT4_TYPE, &gathered->marks},
					{CS_BRANCH_STRINGS, MARK(CS_TAG_STRING), CS_TEXT_TYPE, &gathered->strings},
					{CS_BRANCH_NUMBERS, MARK(CS_TAG_NUMBER), CS_NUMERIC_TYPE, &gathered->numbers},
					{CS_BRANCH_LENGTHS, MARK(CS_TAG_ARRAY), CS_INT4_TYPE, &gathered->lengths},
					{CS_BRANCH_REST, MARK_REST, CS_TEXT_TYPE, &gathered->rest}};
	int		 children[lengthof(branches)] = {0};
	int		 first_member;
	CsValues child = *own;

	reserve_marks(&gathered->marks, own->nrows + sizeof(uint64));
	find_nulls(gathered, ANY_MARK, own);
	cs_tree_write_nest(tree, chunk, own, CS_NEST_JSON);
	tree->records[chunk].tags = gathered->all_marks & ~MARK_REST;
	for (int i = 0; i < lengthof(branches); i++)
	{
		if (branches[i].branch == CS_BRANCH_TAGS || (gathered->all_marks & branches[i].mark))
			children[i] = cs_tree_add(tree, chunk, branches[i].branch);
		if (branches[i].branch == CS_BRANCH_LENGTHS && path->elements != NULL)
			cs_tree_add(tree, chunk, CS_BRANCH_ELEMENTS);
	}
	first_member = tree->nchunks;
	for (int i = 0; i < path->nmembers; i++)
		cs_tree_add_member(tree, chunk, path->members[i].key);

	child.nesting = NULL;
	child.parent_nulls = own->nulls;
	child.nulls = palloc0(cs_ints_nblocks(own->nrows) * sizeof(CsMask));
	for (int i = 0; i < lengthof(branches); i++)
	{
		if (children[i] == 0)
			continue;
		child.type = branches[i].type;
		child.is_indexed =
			path->is_indexed &&
			(branches[i].branch != CS_BRANCH_TAGS ||
			 (gathered->all_marks & (MARK(CS_TAG_NULL) | MARK(CS_TAG_FALSE) | MARK(CS_TAG_TRUE))));
		fill(gathered, branches[i].branch, branches[i].mark, branches[i].buffer, &child);
		if (branches[i].branch == CS_BRANCH_LENGTHS && path->elements != NULL)
			write_elements(tree, children[i], path, &child);
		else
			cs_tree_write(tree, children[i], &child);
	}
	child.type = own->type;
	for (int i = 0; i < path->nmembers; i++)
		write_path(tree, first_member + i, &path->members[i], &child);
	pfree(child.nulls);
}

bool
cs_shred_json(CsTree *tree, int chunk, const CsValues *values, uint64 nbytes)
{
	uint64		  affordable = MAX_NPATHS_PER_BYTE * nbytes / values->nrows;
	int			  room = cs_tree_room(tree) / NCHUNKS_PER_PATH;
	CsArena		  scratch;
	CsJsonPath	 *root;
	MemoryContext context;
	MemoryContext caller;
	bool		  is_sound;
	CsValues	  own = *values;

	if (room == 0)
		return false;
	root = cs_json_choose_paths(values, &tree->options, Min(affordable, Min(room, CS_MAX_NPATHS)));
	if (root == NULL)
		return false;
	context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore shred", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	do
	{
		MemoryContextReset(context);
		prepare(root, nbytes);
		is_sound = gather_documents(&scratch, root, values);
	} while (is_sound && prune(root));
	if (is_sound)
		write_path(tree, chunk, root, &own);
	MemoryContextSwitchTo(caller);
	return is_sound;
}
