/*
 * check.c
 *		Bind patterns to the chunks of a tablet, and test rows, zones and indexes by them.
 *
 * Binding folds away all that the footer decides.  A pattern allows for every type
 * at every step, yet on regular documents one predicate on one chunk is left.
 */
#include "postgres.h"

#include "exec/expr/check.h"
#include "miscadmin.h"
#include "utils/jsonb.h"

/* Patterns share their parts, so a small one can unfold without end.  The rest of it says maybe. */
#define MAX_NBOUND_PATTERNS 100000

/* With fewer rows than one in so many, only their own elements are tested. */
#define SPARSE_RATIO 8

typedef enum Shape
{
	CONSTANT,
	ALL_OF,
	ANY_OF,
	NOT,
	LEAF,
	SOME_ELEMENT, /* its chunk has the lengths */
	REST_KEY	  /* maybe where the remainder has a key, and otherwise no */
} Shape;

/* What some elements of one vector have been found to be. */
typedef struct Tested
{
	uint32 vectorno;
	CsMask possible;
	CsMask sure;
} Tested;

struct CsCheck
{
	Shape			shape;
	CsMatch			verdict;
	int				nparts;
	const CsCheck **parts;
	int				chunk;
	CsPredicate	   *predicate;
	CsPredicate	   *list; /* the same for an index, or NULL */
	CsSlice			key;
	int				elements;
	Tested		   *latest; /* vector of elements, which the next of rows may share */
};

typedef struct Binder
{
	CsArena		   *arena;
	const CsTablet *tablet;
	int				npatterns;
} Binder;

static const CsCheck constants[] = {
	{CONSTANT, CS_MATCH_NONE}, {CONSTANT, CS_MATCH_MAYBE}, {CONSTANT, CS_MATCH_ALL}};

#define NO (&constants[CS_MATCH_NONE])
#define MAYBE (&constants[CS_MATCH_MAYBE])
#define YES (&constants[CS_MATCH_ALL])

static const CsCheck *bind(Binder *binder, const CsPattern *pattern, int chunk);

static const CsCheck *
create(Binder *binder, CsCheck contents, const CsCheck *const *parts)
{
	CsCheck *check =
		cs_arena_alloc(binder->arena, sizeof(CsCheck) + contents.nparts * sizeof(CsCheck *));

	*check = contents;
	check->parts = (const CsCheck **) (check + 1);
	for (int i = 0; i < contents.nparts; i++)
		check->parts[i] = parts[i];
	return check;
}

static const CsCheck *
doubt(Binder *binder, const CsCheck *check)
{
	if (check->shape == CONSTANT)
		return check == NO ? NO : MAYBE;
	return create(binder, (CsCheck){ALL_OF, .nparts = 2}, (const CsCheck *[]){check, MAYBE});
}

static const CsCheck *
leaf(Binder *binder, int chunk, CsPredicate *predicate, CsPredicate *list)
{
	CsMatch match = chunk == CS_NO_CHUNK ? CS_MATCH_NONE :
										   cs_tablet_match_bounds(binder->tablet, chunk, predicate);

	if (match != CS_MATCH_MAYBE)
		return &constants[match];
	return create(binder, (CsCheck){LEAF, .chunk = chunk, .predicate = predicate, .list = list},
				  NULL);
}

static const CsCheck *
presence(Binder *binder, int chunk)
{
	return leaf(binder, chunk, cs_tags_predicate(CS_TAGS_ANY), NULL);
}

static const CsCheck *
bind_connective(Binder *binder, const CsPattern *pattern, int chunk)
{
	bool			is_and = pattern->kind == CS_PATTERN_ALL_OF;
	const CsCheck  *neutral = is_and ? YES : NO;
	const CsCheck **parts =
		cs_arena_alloc(binder->arena, list_length(pattern->parts) * sizeof(CsCheck *));
	int		  nparts = 0;
	bool	  has_maybe = false;
	ListCell *cell;

	foreach(cell, pattern->parts)
	{
		const CsCheck *part = bind(binder, lfirst(cell), chunk);

		if (part->shape != CONSTANT)
			parts[nparts++] = part;
		else if (part == MAYBE)
			has_maybe = true;
		else if (part != neutral)
			return part;
	}
	if (has_maybe)
		parts[nparts++] = MAYBE;
	if (nparts <= 1)
		return nparts == 0 ? neutral : parts[0];
	return create(binder, (CsCheck){is_and ? ALL_OF : ANY_OF, .nparts = nparts}, parts);
}

static const CsCheck *
bind_tags(Binder *binder, int wanted, int chunk)
{
	int possible = cs_tags_of(binder->tablet, chunk);
	int tags = wanted & possible;

	if (tags == 0)
		return NO;
	return leaf(binder, cs_nested_child(binder->tablet, chunk, CS_BRANCH_TAGS),
				cs_tags_predicate(tags == possible ? CS_TAGS_ANY : tags), cs_tags_predicate(tags));
}

static const CsCheck *
bind_member(Binder *binder, const CsPattern *pattern, int chunk)
{
	int member = cs_nested_member(binder->tablet, chunk, pattern->key);
	int rest;

	if (member != CS_NO_CHUNK)
		return bind(binder, linitial(pattern->parts), member);
	if ((rest = cs_nested_child(binder->tablet, chunk, CS_BRANCH_REST)) == CS_NO_CHUNK)
		return NO;
	return create(binder, (CsCheck){REST_KEY, .chunk = rest, .key = pattern->key}, NULL);
}

static const CsCheck *
bind_elements(Binder *binder, const CsPattern *pattern, int chunk)
{
	int			   lengths = cs_nested_child(binder->tablet, chunk, CS_BRANCH_LENGTHS);
	int			   elements = cs_nested_child(binder->tablet, chunk, CS_BRANCH_ELEMENTS);
	const CsCheck *part;
	Tested		  *latest;

	if (lengths == CS_NO_CHUNK || cs_tablet_summary(binder->tablet, lengths)->max == 0)
		return NO;
	if (elements == CS_NO_CHUNK)
		return doubt(binder, presence(binder, lengths));
	if ((part = bind(binder, linitial(pattern->parts), elements)) == NO)
		return NO;
	latest = cs_arena_alloc(binder->arena, sizeof(Tested));
	latest->vectorno = CS_NO_VECTOR;
	return create(binder,
				  (CsCheck){SOME_ELEMENT, .nparts = 1, .chunk = lengths, .elements = elements,
							.latest = latest},
				  &part);
}

static const CsCheck *
bind_predicate(Binder *binder, const CsPattern *pattern, int chunk)
{
	if (chunk != CS_NO_CHUNK && pattern->limits != NULL &&
		!cs_numbers_keep_to(cs_tablet_summary(binder->tablet, chunk), pattern->limits))
		return doubt(binder, presence(binder, chunk));
	return leaf(binder, chunk, pattern->predicate, pattern->is_list ? pattern->predicate : NULL);
}

/* The chunk is shredded. */
static const CsCheck *
bind_below(Binder *binder, const CsPattern *pattern, int chunk)
{
	const CsTablet *tablet = binder->tablet;

	switch (pattern->kind)
	{
		case CS_PATTERN_TAGS:
			return bind_tags(binder, pattern->tags, chunk);
		case CS_PATTERN_MEMBER:
			return bind_member(binder, pattern, chunk);
		case CS_PATTERN_FIELD:
			return bind(binder, linitial(pattern->parts),
						cs_nested_field(tablet, chunk, pattern->fieldno));
		case CS_PATTERN_SOME_ELEMENT:
			return bind_elements(binder, pattern, chunk);
		case CS_PATTERN_STRING:
			return bind_predicate(binder, pattern,
								  cs_nested_child(tablet, chunk, CS_BRANCH_STRINGS));
		case CS_PATTERN_NUMBER:
			return bind_predicate(binder, pattern,
								  cs_nested_child(tablet, chunk, CS_BRANCH_NUMBERS));
		default:
			return bind_predicate(binder, pattern,
								  cs_nested_child(tablet, chunk, CS_BRANCH_LENGTHS));
	}
}

static const CsCheck *
bind(Binder *binder, const CsPattern *pattern, int chunk)
{
	const CsCheck *part;
	CsNest		   nest;

	check_stack_depth();
	if (++binder->npatterns > MAX_NBOUND_PATTERNS)
		return MAYBE;
	if (pattern->kind == CS_PATTERN_CONSTANT)
		return &constants[pattern->verdict];
	if (pattern->kind == CS_PATTERN_ALL_OF || pattern->kind == CS_PATTERN_ANY_OF)
		return bind_connective(binder, pattern, chunk);
	if (pattern->kind == CS_PATTERN_NOT)
	{
		part = bind(binder, linitial(pattern->parts), chunk);
		return part->shape == CONSTANT ? &constants[cs_match_negate(part->verdict, true)] :
										 create(binder, (CsCheck){NOT, .nparts = 1}, &part);
	}
	if (chunk == CS_NO_CHUNK)
		return NO;
	if (pattern->kind == CS_PATTERN_VALUE)
		return bind_predicate(binder, pattern, chunk);
	nest = cs_nested_kind(binder->tablet, chunk);
	if (pattern->kind == CS_PATTERN_TAGS && pattern->tags == CS_TAGS_ANY && nest != CS_NEST_JSON)
		return presence(binder, chunk);
	return nest == CS_NEST_NONE ? doubt(binder, presence(binder, chunk)) :
								  bind_below(binder, pattern, chunk);
}

const CsCheck *
cs_check_bind(CsBinding *binding, const CsPattern *pattern, const CsPlace *place, int chunk)
{
	if (binding->visit != place->visit || binding->chunk != chunk)
	{
		binding->visit = 0;
		cs_arena_reset(&binding->arena);
		binding->check = bind(&(Binder){&binding->arena, place->tablet}, pattern, chunk);
		binding->visit = place->visit;
		binding->chunk = chunk;
	}
	return binding->check;
}

CsMatch
cs_check_match(const CsCheck *check, CsPlace *place, CsEvidence evidence)
{
	CsMatch match = check->shape == ALL_OF ? CS_MATCH_ALL : CS_MATCH_NONE;

	switch (check->shape)
	{
		case CONSTANT:
			return check->verdict;
		case ALL_OF:
			for (int i = 0; i < check->nparts && match != CS_MATCH_NONE; i++)
			{
				CsMatch part = cs_check_match(check->parts[i], place, evidence);

				match = Min(match, part);
			}
			return match;
		case ANY_OF:
			for (int i = 0; i < check->nparts && match != CS_MATCH_ALL; i++)
			{
				CsMatch part = cs_check_match(check->parts[i], place, evidence);

				match = Max(match, part);
			}
			return match;
		case NOT:
			return cs_match_negate(cs_check_match(check->parts[0], place, evidence), true);
		case LEAF:
			return cs_place_match(place, check->chunk, check->predicate, evidence);
		default:
			if (cs_place_match(place, check->chunk, cs_tags_predicate(CS_TAGS_ANY), evidence) ==
					CS_MATCH_NONE ||
				(check->shape == SOME_ELEMENT && evidence != CS_BY_ZONE &&
				 cs_check_match(check->parts[0], place, evidence) == CS_MATCH_NONE))
				return CS_MATCH_NONE;
			return CS_MATCH_MAYBE;
	}
}

static void
test_leaf(const CsCheck *check, CsPlace *place, uint32 vectorno, CsMask *rows, CsMask *sure)
{
	CsCursor *cursor = cs_place_cursor(place, check->chunk);
	CsMatch	  match = cs_cursor_match_zone(cursor, vectorno, check->predicate);

	if (match == CS_MATCH_NONE)
		cs_mask_clear(rows);
	if (match != CS_MATCH_MAYBE || cs_cursor_filter(cursor, vectorno, check->predicate, rows))
		*sure = *rows;
}

static void
test_rest(const CsCheck *check, CsPlace *place, uint32 vectorno, CsMask *rows)
{
	CsCursor	   *cursor = cs_place_open(place, check->chunk, true)->cursor;
	uint16			list[CS_VECTOR_NROWS + 8];
	Datum			entries[CS_VECTOR_NROWS];
	const Datum	   *values = entries;
	const CsVector *vector;
	int				count;

	cs_cursor_filter(cursor, vectorno, cs_tags_predicate(CS_TAGS_ANY), rows);
	if ((count = cs_mask_rows(rows, list)) == 0)
		return;
	vector = cs_cursor_read(cursor, vectorno, list, count);
	if (vector->form == CS_FORM_DICT)
		vector->dict->fetch(vector->dict, vector->codes, count, entries);
	else
		values = vector->values;
	for (int i = 0; i < count; i++)
	{
		Jsonb	  *rest = (Jsonb *) DatumGetPointer(values[i]);
		JsonbValue value;

		if (!JsonContainerIsObject(&rest->root) ||
			!getKeyJsonValueFromContainer(&rest->root, check->key.data, (int) check->key.nbytes,
										  &value))
			cs_mask_unset(rows, list[i]);
	}
}

/* Set the rows from first up to end, as far as they lie in the vector that begins at base. */
static void
set_range(CsMask *mask, uint32 base, uint32 first, uint32 end)
{
	first = Max(first, base) - base;
	end = Min(Max(end, base) - base, CS_VECTOR_NROWS);
	for (; first < end; first = (first | 63) + 1)
		mask->words[first / 64] |= (PG_UINT64_MAX >> (64 - Min(end - first, 64))) << first % 64;
}

static int
count_rows(const CsPlace *place, int chunk, uint32 vectorno)
{
	return (int) Min(cs_nested_nrows(place->tablet, chunk) - vectorno * CS_VECTOR_NROWS,
					 CS_VECTOR_NROWS);
}

/* The first row from some row on whose elements end after a position. */
static inline int
find_owner(const uint32 *starts, int nrows, int row, uint32 position)
{
	while (row + 16 <= nrows && starts[row + 16] <= position)
		row += 16;
	while (starts[row + 1] <= position)
		row++;
	return row;
}

/* Add the owners of some elements to the masks of a vector of rows.  None is before *row, which moves on. */
static void
add_owners(const CsCheck *check, CsPlace *place, uint32 vectorno, const Tested *tested, int *row,
		   CsMask *possible, CsMask *sure)
{
	const uint32 *starts = cs_cursor_starts(cs_place_cursor(place, check->chunk), vectorno);
	int			  nrows = count_rows(place, check->chunk, vectorno);
	int			  owner = *row;

	cs_mask_foreach(element, &tested->possible)
	{
		owner = find_owner(starts, nrows, owner, tested->vectorno * CS_VECTOR_NROWS + element);
		cs_mask_set(possible, owner);
		sure->words[owner / 64] |= (uint64) cs_mask_test(&tested->sure, element) << owner % 64;
	}
	*row = owner;
}

static void
test_own_elements(const CsCheck *check, CsPlace *place, uint32 vectorno, CsMask *rows, CsMask *sure)
{
	const uint32 *starts = cs_cursor_starts(cs_place_cursor(place, check->chunk), vectorno);
	uint16		  list[CS_VECTOR_NROWS + 8];
	int			  count = cs_mask_rows(rows, list);
	int			  row = list[0];
	int			  next = 0; /* the first in the list with elements yet to test */

	cs_mask_clear(rows);
	for (uint32 from = starts[row]; from < starts[list[count - 1] + 1];)
	{
		Tested tested = {from / CS_VECTOR_NROWS};
		uint32 base = tested.vectorno * CS_VECTOR_NROWS;

		CHECK_FOR_INTERRUPTS();
		from = base + CS_VECTOR_NROWS;
		for (int i = next; i < count && starts[list[i]] < from; i++)
			set_range(&tested.possible, base, starts[list[i]], starts[list[i] + 1]);
		cs_check_test(check->parts[0], place, tested.vectorno, &tested.possible, &tested.sure);
		add_owners(check, place, vectorno, &tested, &row, rows, sure);
		while (next < count - 1 && starts[list[next] + 1] <= from)
			next++;
		from = Max(from, starts[list[next]]);
	}
}

/* The lengths are read only if some element passes. */
static void
test_all_elements(const CsCheck *check, CsPlace *place, uint32 vectorno, CsMask *rows, CsMask *sure)
{
	Tested *latest = check->latest;
	CsMask	possible = {0};
	int		row = 0;
	uint32	from;
	uint32	end;

	cs_cursor_span(cs_place_cursor(place, check->chunk), vectorno, &from, &end);
	for (; from < end; from = (from / CS_VECTOR_NROWS + 1) * CS_VECTOR_NROWS)
	{
		Tested own;

		if (latest->vectorno != from / CS_VECTOR_NROWS)
		{
			CHECK_FOR_INTERRUPTS();
			latest->vectorno = from / CS_VECTOR_NROWS;
			cs_mask_fill(&latest->possible, count_rows(place, check->elements, latest->vectorno));
			cs_check_test(check->parts[0], place, latest->vectorno, &latest->possible,
						  &latest->sure);
		}
		if (cs_mask_is_empty(&latest->possible))
			continue;
		own = (Tested){latest->vectorno, .sure = latest->sure};
		set_range(&own.possible, own.vectorno * CS_VECTOR_NROWS, from, end);
		cs_mask_and(&own.possible, &latest->possible);
		if (!cs_mask_is_empty(&own.possible))
			add_owners(check, place, vectorno, &own, &row, &possible, sure);
	}
	cs_mask_and(sure, rows);
	cs_mask_and(rows, &possible);
}

void
cs_check_test(const void *argument, CsPlace *place, uint32 vectorno, CsMask *rows, CsMask *sure)
{
	const CsCheck *check = argument;
	CsMask		   given = *rows;
	CsMask		   possible;
	CsMask		   passed;

	cs_mask_clear(sure);
	if (cs_mask_is_empty(rows))
		return;
	check_stack_depth();
	switch (check->shape)
	{
		case CONSTANT:
			if (check == NO)
				cs_mask_clear(rows);
			if (check == YES)
				*sure = *rows;
			break;
		case ALL_OF:
			*sure = given;
			for (int i = 0; i < check->nparts; i++)
			{
				cs_check_test(check->parts[i], place, vectorno, rows, &passed);
				cs_mask_and(sure, &passed);
			}
			break;
		case ANY_OF:
			cs_mask_clear(rows);
			for (int i = 0; i < check->nparts; i++)
			{
				possible = given;
				cs_mask_remove(&possible, sure);
				cs_check_test(check->parts[i], place, vectorno, &possible, &passed);
				cs_mask_or(rows, &possible);
				cs_mask_or(sure, &passed);
			}
			break;
		case NOT:
			possible = *sure = given;
			cs_check_test(check->parts[0], place, vectorno, &possible, &passed);
			cs_mask_remove(sure, &possible);
			cs_mask_remove(rows, &passed);
			break;
		case LEAF:
			test_leaf(check, place, vectorno, rows, sure);
			break;
		case SOME_ELEMENT:
			if (cs_mask_count(rows) * SPARSE_RATIO < CS_VECTOR_NROWS)
				test_own_elements(check, place, vectorno, rows, sure);
			else
				test_all_elements(check, place, vectorno, rows, sure);
			break;
		case REST_KEY:
			test_rest(check, place, vectorno, rows);
			break;
	}
}

CsRowSet *
cs_search_set(CsSearch *search, int depth)
{
	while (list_length(search->sets) <= depth)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(search->context);

		search->sets = lappend(search->sets, cs_rowset_create(search->context));
		MemoryContextSwitchTo(caller_context);
	}
	return list_nth(search->sets, depth);
}

CsFinding
cs_search_chunk(CsSearch *search, int depth, CsPlace *place, int chunk, CsPredicate *predicate)
{
	if (!cs_inverted_answers(place->tablet, chunk, predicate))
		return CS_FOUND_NOTHING;
	if (search->searcher == NULL)
		search->searcher = cs_searcher_create(search->context);
	cs_rowset_clear(cs_search_set(search, depth));
	cs_inverted_search(search->searcher, place->tablet, place->source, chunk, predicate,
					   cs_search_set(search, depth));
	return CS_FOUND_EXACTLY;
}

CsFinding
cs_search_parts(CsSearch *search, int depth, CsPlace *place, bool is_and,
				CsFinding (*search_part)(CsSearch *, int, CsPlace *, const void *),
				const void *const *parts, int nparts)
{
	bool has_rows = false;
	bool is_exact = true;

	check_stack_depth();
	for (int i = 0; i < nparts; i++)
	{
		CsFinding finding = search_part(search, depth + has_rows, place, parts[i]);

		is_exact &= finding == CS_FOUND_EXACTLY;
		if (finding == CS_FOUND_NOTHING && !is_and)
			return CS_FOUND_NOTHING;
		if (finding == CS_FOUND_NOTHING)
			continue;
		if (has_rows)
			(is_and ? cs_rowset_and : cs_rowset_or)(cs_search_set(search, depth),
													cs_search_set(search, depth + 1));
		has_rows = true;
		if (is_and && cs_rowset_count(cs_search_set(search, depth)) == 0)
			return CS_FOUND_EXACTLY;
	}
	return !has_rows ? CS_FOUND_NOTHING : is_exact ? CS_FOUND_EXACTLY : CS_FOUND_CANDIDATES;
}

/* An index gives rows, so it cannot tell whether two conditions hold for the same element. */
static bool
has_conjunction(const CsCheck *check)
{
	for (int i = 0; i < check->nparts; i++)
		if (check->shape == ALL_OF || has_conjunction(check->parts[i]))
			return true;
	return false;
}

CsFinding
cs_check_search(CsSearch *search, int depth, CsPlace *place, const void *argument)
{
	const CsCheck *check = argument;
	CsFinding	   finding;

	switch (check->shape)
	{
		case ALL_OF:
		case ANY_OF:
			return cs_search_parts(search, depth, place, check->shape == ALL_OF, cs_check_search,
								   (const void *const *) check->parts, check->nparts);
		case LEAF:
			return check->list != NULL ?
					   cs_search_chunk(search, depth, place, check->chunk, check->list) :
					   CS_FOUND_NOTHING;
		case SOME_ELEMENT:
			finding = cs_check_search(search, depth, place, check->parts[0]);
			return has_conjunction(check) ? Min(finding, CS_FOUND_CANDIDATES) : finding;
		default:
			return CS_FOUND_NOTHING;
	}
}
